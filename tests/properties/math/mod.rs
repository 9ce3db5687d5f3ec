//! Every primitive and library op on floats. The JIT must give the interpreter's bits; a device
//! must stay within the op's permitted error, and get its exact cases right.

mod judge;

use std::collections::HashSet;

use proptest::{collection::vec, prelude::*, sample::select, test_runner::TestCaseResult};
use refkern::{
    Kernel, MemoryKind, NdRange, Program, args,
    ir::{Builder, Form, Module, Op, Scalar, Shape, Space, Type},
};

use crate::{
    check,
    engines::{self, Engine, left_out},
};
use judge::Sample;

on_every_engine!(float_ops_agree, double_ops_agree);

/// Three floats' bits, and the integer that `ldexp` and its like take.
type Operands = [u64; 4];

/// Every launch has this many work-items, so that a device compiles each kernel once. No gang
/// width divides it.
const BATCH: usize = 7 * 53;
const OPS_IN_A_KERNEL: usize = 20;

fn float_ops_agree(engines: &[Engine]) {
    ops_agree(engines, Scalar::F32);
}

fn double_ops_agree(engines: &[Engine]) {
    match engines.iter().find(|engine| engine.device.info().double.is_none()) {
        Some(engine) => left_out("double", format_args!("{engine} lacks cl_khr_fp64")),
        None => ops_agree(engines, Scalar::F64),
    }
}

fn ops_agree(engines: &[Engine], scalar: Scalar) {
    let is_tested = |op: &Op| {
        let info = op.info();
        matches!(info.form, Form::Primitive | Form::Library)
            && info.class.contains(scalar.into())
            && info.operands[0] == Shape::T
    };
    let ops: Vec<Op> = Op::ALL.iter().copied().filter(is_tested).collect();
    assert!(
        [Op::Ceil, Op::Copysign, Op::Cospi, Op::Fmax, Op::Fmin].iter().all(|op| ops.contains(op))
    );
    let suites: Vec<Suite<'_>> =
        ops.chunks(OPS_IN_A_KERNEL).map(|ops| Suite::new(engines, ops, scalar)).collect();

    // All the ops' failures at once, so that one run shows them all.
    let edges = edge_operands(scalar);
    let failures: Vec<String> = suites.iter().flat_map(|s| s.failures(&edges).unwrap()).collect();
    assert!(failures.is_empty(), "on edge values:\n{}", failures.join("\n"));

    let number = || number(scalar);
    let integer = prop_oneof![4 => -8..9i32, 2 => -1100..1100i32, 1 => any::<i32>()];
    let operands =
        [number().boxed(), number().boxed(), number().boxed(), integer.prop_map(int_bits).boxed()];
    check(12, vec(operands, 1..=BATCH), |operands| -> TestCaseResult {
        let failures = suites.iter().map(|suite| suite.failures(&operands));
        let failures = failures.collect::<Result<Vec<_>, _>>()?.concat();
        prop_assert!(failures.is_empty(), "\n{}", failures.join("\n"));
        Ok(())
    });
}

fn float_bits(scalar: Scalar, value: f64) -> u64 {
    if scalar == Scalar::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

fn int_bits(value: i32) -> u64 {
    (value as u32).into()
}

fn edges(scalar: Scalar) -> Vec<u64> {
    let (max, normal, epsilon) = match scalar {
        Scalar::F32 => (f32::MAX.into(), f32::MIN_POSITIVE.into(), f32::EPSILON.into()),
        _ => (f64::MAX, f64::MIN_POSITIVE, f64::EPSILON),
    };
    let small =
        [0.0, normal * epsilon, normal, 0.25, 0.5 - epsilon / 4.0, 0.5, 1.0 - epsilon / 2.0];
    let large =
        [1.0, 1.5, 2.0, 2.5, 3.0, 0.5 / epsilon + 0.5, 1.0 / epsilon + 1.0, max, f64::INFINITY];
    let signed = small.into_iter().chain(large).flat_map(|value| [value, -value]);
    signed.chain([f64::NAN]).map(|value| float_bits(scalar, value)).collect()
}

/// Every pair of edge values, and every edge value with each edge integer.
fn edge_operands(scalar: Scalar) -> Vec<Operands> {
    const INTEGERS: [i32; 11] = [0, 1, -1, 2, -2, 3, -3, 130, -1080, i32::MAX, i32::MIN];
    let edges = edges(scalar);
    let pairs = (0..edges.len()).flat_map(|x| (0..edges.len()).map(move |y| (x, y)));
    let third = |x: usize, y: usize| edges[(5 * x + 3 * y) % edges.len()];
    pairs
        .map(|(x, y)| [edges[x], edges[y], third(x, y), int_bits(INTEGERS[y % INTEGERS.len()])])
        .collect()
}

/// Signalling NaNs are left out, since a device may treat them as quiet or not.
fn number(scalar: Scalar) -> impl Strategy<Value = u64> {
    let bits = move |value: f64| float_bits(scalar, value);
    let any_number = move |raw: u64| match judge::real(scalar, raw & scalar.mask()) {
        nan if nan.is_nan() => bits(f64::NAN),
        _ => raw & scalar.mask(),
    };
    prop_oneof![
        3 => (-1.0..1.0).prop_map(bits),
        3 => (-100.0..100.0).prop_map(bits),
        1 => (-400..400).prop_map(move |quarters| bits(f64::from(quarters) / 4.0)),
        2 => any::<u64>().prop_map(any_number),
        1 => select(edges(scalar)),
    ]
}

/// Some ops, compiled for the reference and for each engine.
struct Suite<'a> {
    ops: &'a [Op],
    scalar: Scalar,
    reference: Kernel,
    kernels: Vec<(&'a Engine, Kernel)>,
}

impl<'a> Suite<'a> {
    fn new(engines: &'a [Engine], ops: &'a [Op], scalar: Scalar) -> Suite<'a> {
        let (program, interpreter) = (program(ops, scalar), engines::interpreter());
        let others = engines.iter().filter(|engine| engine.device != interpreter.device);
        let kernels = others.map(|engine| (engine, engine.kernel(&program, "apply"))).collect();
        Suite { ops, scalar, reference: interpreter.kernel(&program, "apply"), kernels }
    }

    /// A line for each engine and op that fails, with its first few wrong results.
    fn failures(&self, operands: &[Operands]) -> Result<Vec<String>, TestCaseError> {
        let (reference, mut failures) =
            (self.run(engines::interpreter(), &self.reference, operands)?, Vec::new());
        for (engine, kernel) in &self.kernels {
            let results = self.run(engine, kernel, operands)?;
            for (column, &op) in self.ops.iter().enumerate() {
                let samples = operands.iter().enumerate().map(|(row, &operands)| {
                    let at = row * self.ops.len() + column;
                    Sample {
                        op,
                        scalar: self.scalar,
                        operands,
                        wanted: reference[at],
                        got: results[at],
                    }
                });
                let mut seen = HashSet::new();
                let wrong = samples.filter(|sample| !sample.is_acceptable_from(engine));
                let wrong = wrong.map(|s| s.to_string()).filter(|text| seen.insert(text.clone()));
                let wrong = Vec::from_iter(wrong.take(12)).join("; ");
                failures.extend((!wrong.is_empty()).then(|| format!("{engine}: {wrong}")));
            }
        }
        Ok(failures)
    }

    fn run(
        &self,
        engine: &Engine,
        kernel: &Kernel,
        operands: &[Operands],
    ) -> Result<Vec<u64>, TestCaseError> {
        let (device, mut results) = (&engine.device, Vec::new());
        for batch in operands.chunks(BATCH) {
            let padded = Vec::from_iter(batch.iter().copied().cycle().take(BATCH));
            let out = device.alloc::<u64>(MemoryKind::Device, BATCH * self.ops.len())?;
            let args = args![device.alloc_from(MemoryKind::Device, &padded)?, &out];
            engine.expect_clean(&device.queue().launch(
                kernel,
                NdRange::new([BATCH]).local([53]),
                args,
            )?)?;
            results.extend(out.slice(..batch.len() * self.ops.len())?.to_vec()?);
        }
        Ok(results)
    }
}

/// Each work-item applies every op to its operands, and stores the results' bits in a row.
fn program(ops: &[Op], scalar: Scalar) -> Program {
    let mut module = Module::default();
    let mut b = Builder::kernel(&mut module, "apply");
    let [input, output] = [("in", 4), ("out", ops.len() as u64)].map(|(name, row)| {
        let (pointer, id, row) =
            (b.pointer_param(name, Space::Global, Type::U64), b.global_id(0), b.constant(row));
        let first = b.op(Op::Mul, &[id, row]);
        b.offset(pointer, first)
    });
    let operands = [(0u32, scalar), (1, scalar), (2, scalar), (3, Scalar::I32)].map(|(at, ty)| {
        let at = b.constant(at);
        let wide = b.load_at(input, at);
        let bits = b.convert(wide, ty.unsigned());
        b.bitcast(bits, ty.into())
    });
    for (at, &op) in (0u32..).zip(ops) {
        let shapes = op.info().operands.iter().enumerate();
        let taken = Vec::from_iter(
            shapes.map(|(i, &shape)| operands[if shape == Shape::Ints { 3 } else { i }]),
        );
        let mut result = b.op(op, &taken);
        if let Some(ty) = b.type_of(result).scalar().filter(|&ty| ty != Scalar::Bool) {
            result = b.bitcast(result, ty.unsigned().into());
        }
        let (at, wide) = (b.constant(at), b.convert(result, Scalar::U64));
        b.store_at(output, at, wide);
    }
    b.finish();
    Program::new(module.verify().unwrap())
}
