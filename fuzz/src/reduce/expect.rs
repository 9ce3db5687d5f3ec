//! Stating what a reduced case must compute.

use refkern_case::{Arg, Case, Elements, bytes_of, elements_of};
use refkern_ir::Scalar;
use refkern_oracle::diff::Judge;
use refkern_runtime::{Kernel, LaunchOptions};

/// A longer list would bury the kernel.
const LONGEST: u64 = 4096;

/// Gives an `expect` to each buffer that the kernel may write and that has only one right result.
pub fn add_expectations(case: &mut Case, kernel: &Kernel, judge: &Judge) -> Option<()> {
    let plain = case.clone();
    let (before, after) = (plain.load(kernel).ok()?, plain.load(kernel).ok()?);
    after.launch(&LaunchOptions::new().time_limit(judge.options().time_limit)).ok()?;
    let mut buffers = Vec::new();
    for (position, buffer) in plain.buffers().filter(|(_, buffer)| !buffer.is_alias()) {
        buffers.push((
            position,
            buffer.scalar,
            elements_of(buffer.scalar, &after.read(position).ok()?),
        ));
    }

    // A set is a range and perhaps NaN, so it is one value if all of that value's neighbours
    // violate.
    let mut is_fixed: Vec<_> =
        buffers.iter().map(|(.., list)| list.len() as u64 <= LONGEST).collect();
    for side in 0..4 {
        let versions: Vec<Vec<u8>> = (buffers.iter())
            .map(|&(_, scalar, ref list)| {
                bytes_of(scalar, list.iter().map(|&bits| neighbour(scalar, bits, side)))
            })
            .collect();
        let results: Vec<_> =
            buffers.iter().zip(&versions).map(|(own, raw)| (own.0, &raw[..])).collect();
        let judgement = judge.results(&plain, &results).ok()?;
        for ((fixed, (.., list)), judged) in
            is_fixed.iter_mut().zip(&buffers).zip(&judgement.verdict()?.buffers)
        {
            *fixed &= judged.elements.violating == list.len() as u64;
        }
    }

    let module = kernel.program().module();
    let params = &module.functions[module.kernel(kernel.name())?].params;
    let is_changed =
        |position| before.read(position).ok().as_deref() != after.read(position).ok().as_deref();
    let any_changed = buffers.iter().any(|own| is_changed(own.0));
    for ((position, _, list), is_fixed) in buffers.into_iter().zip(is_fixed) {
        let is_output = is_changed(position)
            || !any_changed && !params.get(position).is_some_and(|param| param.is_const);
        if let (true, Arg::Buffer(buffer)) = (is_fixed && is_output, &mut case.args[position]) {
            buffer.expect = Some(Elements::List(list));
        }
    }
    Some(())
}

/// The number above, the number below, the other sign and NaN; for a NaN, numbers.
fn neighbour(scalar: Scalar, bits: u64, side: u64) -> u64 {
    let sign = 1 << (scalar.bits() - 1);
    let infinity = refkern_case::Number::Float(f64::INFINITY).to_bits(scalar).unwrap_or(u64::MAX);
    match side {
        _ if scalar.is_float() && bits & !sign > infinity => {
            [0, sign, infinity, sign | infinity][side as usize]
        }
        0 => bits.wrapping_add(1),
        1 => bits.wrapping_sub(1),
        3 if scalar.is_float() => scalar.mask(),
        _ => bits ^ sign,
    }
}
