//! Every op and conversion at every type, against the interpreter's reading of the IR.

use refkern_ir::{
    Accuracy, Builder, Conversion, Expr, Module, Op, Rounding, Scalar, Shape, Space, Type, Value,
};
use refkern_oracle::compare;

use crate::{
    peer_bugs,
    routes::{Outcome, Route, left_out, on_both_routes, reference, run, try_run},
};

on_both_routes!(every_op_means_the_same, every_conversion_means_the_same);

const ITEMS: usize = 24;
/// Bytes for one operand or result of one work-item: the largest vector.
const SLOT: usize = 128;
/// Three of any bits, and then three for which every op is defined.
const OPERANDS: usize = 6;

/// A kernel that stores many results, each with the error that it is permitted.
struct Sheet<'m> {
    b: Builder<'m>,
    pointers: [Value; 2],
    results: Vec<(String, Type, u64)>,
}

impl Sheet<'_> {
    fn slot(&mut self, buffer: usize, index: usize, ty: Type) -> Value {
        let b = &mut self.b;
        let (id, size) = (b.global_id(0), b.constant(SLOT as u64));
        let (within, start) =
            (b.op(Op::Mul, &[id, size]), b.constant((index * ITEMS * SLOT) as u64));
        let offset = b.op(Op::Add, &[start, within]);
        let (bytes, pointer) =
            (b.offset(self.pointers[buffer], offset), b.types().pointer(Space::Global, ty));
        b.bitcast(bytes, pointer)
    }

    fn operand(&mut self, position: usize, is_tame: bool, ty: Type) -> Value {
        let pointer = self.slot(1, position + if is_tame { 3 } else { 0 }, ty);
        self.b.load(pointer)
    }

    fn record(&mut self, name: String, value: Value, ulps: u64) {
        let ty = self.b.type_of(value);
        let pointer = self.slot(0, self.results.len(), ty);
        self.b.store(pointer, value);
        self.results.push((name, ty, ulps));
    }
}

/// One component of an operand. Tame ones rise from each operand to the next, and are not zero.
fn component(random: &mut fastrand::Rng, scalar: Scalar, operand: usize) -> u64 {
    let sign = 1 << (scalar.bits() - 1);
    let Some(rank) = operand.checked_sub(3) else {
        let edges =
            [0, 1, u64::MAX, sign, sign - 1, random.u64(..), random.u64(..), random.u64(..)];
        return edges[random.usize(..edges.len())];
    };
    let float = 0.1 + 0.3 * rank as f64 + 0.2 * random.f64();
    match scalar {
        Scalar::F16 => half::f16::from_f64(float).to_bits().into(),
        Scalar::F32 => (float as f32).to_bits().into(),
        Scalar::F64 => float.to_bits(),
        _ if rank == 0 && scalar.is_signed() => random.i64(-9..-1) as u64,
        _ => 1 + 4 * rank as u64 + random.u64(..4),
    }
}

/// Fails with the results that differ from the interpreter's by more than they may.
fn agree(route: &Route, scalar: Scalar, write: impl Fn(&mut Sheet, Type)) -> Outcome {
    let mut module = Module::default();
    let mut b = Builder::kernel(&mut module, "k");
    let pointers = ["out", "in"].map(|name| b.pointer_param(name, Space::Global, Type::U8));
    let mut sheet = Sheet { b, pointers, results: Vec::new() };
    let widths: &[u8] = if scalar == Scalar::Bool { &[1] } else { &[1, 3] };
    widths
        .iter()
        .for_each(|&components| write(&mut sheet, Type::with_components(scalar, components)));
    let Sheet { b, results, .. } = sheet;
    b.finish();
    let module = module.verify().unwrap();
    assert!(!results.is_empty());

    let (mut random, size) = (fastrand::Rng::with_seed(1), scalar.size() as usize);
    let components = (0..OPERANDS * ITEMS * SLOT).step_by(size);
    let components = components.map(|at| component(&mut random, scalar, at / (ITEMS * SLOT)));
    let input: Vec<u8> =
        components.flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect();
    let bytes = results.len() * ITEMS * SLOT;
    let wanted = run(&reference(&module, "k"), ITEMS, bytes, &input);
    let got = try_run(&route.try_kernel(&module, "k")?, ITEMS, bytes, &input)?;
    let outputs = wanted.chunks(ITEMS * SLOT).zip(got.chunks(ITEMS * SLOT));
    let judged = results.iter().zip(outputs).filter_map(|((name, ty, ulps), (wanted, got))| {
        let worst = compare(ty.scalar()?, wanted, got).unwrap().worst?;
        let is_allowed = *ulps > 0 && worst.distance.is_some_and(|distance| distance <= *ulps);
        (!is_allowed).then(|| format!("{name}: {worst:x?}"))
    });
    let wrong = Vec::from_iter(judged);
    if wrong.is_empty() { Ok(()) } else { Err(wrong.join("\n").into()) }
}

fn ulps(op: Op, scalar: Scalar) -> u64 {
    match op.accuracy(scalar) {
        Accuracy::Exact | Accuracy::Rounded => 0,
        Accuracy::Ulp(ulps) => ulps.ceil() as u64 + 1,
        // No bound in ulps: a few percent still tells a wrong function or order of operands.
        _ => match scalar {
            Scalar::F16 => 1 << 7,
            Scalar::F32 => 1 << 19,
            _ => 1 << 48,
        },
    }
}

fn write_ops(sheet: &mut Sheet, t: Type, ops: &[Op], route: &Route) {
    use Op::*;
    let scalar = t.scalar().unwrap();
    for &op in ops.iter().filter(|op| op.info().class.contains(t)) {
        let result = op.info().result.resolve(t).unwrap().scalar().unwrap();
        if !route.computes_with(result) {
            continue;
        }
        let is_partial = matches!(op, Div | Rem | Clamp | Mul24 | Mad24)
            || matches!(op, AddNowrap | SubNowrap | MulNowrap | NegNowrap);
        let operands = op.info().operands.iter().enumerate().map(|(position, shape)| {
            let ty = shape.resolve(t).unwrap();
            if *shape == Shape::Ints {
                let three = sheet.b.constant(3i32);
                return sheet.b.splat(three, t.components());
            }
            if *shape == Shape::U32 {
                // A bit field's offset and its count, which must fit the narrowest type.
                return sheet.b.constant(position as u32 + 1);
            }
            let is_tame = is_partial || ty.scalar().unwrap().is_float();
            sheet.operand(position, is_tame, ty)
        });
        let operands: Vec<Value> = operands.collect();
        let result = sheet.b.op(op, &operands);
        sheet.record(format!("{} of {t:?}", op.name()), result, ulps(op, scalar));
    }
}

fn every_op_means_the_same(route: &Route) {
    let (scalars, lacking): (Vec<_>, Vec<_>) =
        Scalar::ALL.into_iter().partition(|&scalar| route.computes_with(scalar));
    lacking.iter().for_each(|scalar| left_out(&format!("{scalar} ops, which the device lacks")));
    let mut wrong = Vec::new();
    for scalar in scalars {
        let name = |op: Op| format!("{}({scalar})", op.name());
        let mut check = |name: &str, ops: &[Op]| {
            let outcome = agree(route, scalar, |sheet, t| write_ops(sheet, t, ops, route));
            wrong.extend(peer_bugs::complaint(route, name, outcome));
        };
        // A known bug gets a kernel of its own, since it may stop the build.
        let (known, others): (Vec<Op>, Vec<Op>) =
            Op::ALL.iter().partition(|&&op| peer_bugs::is_known(route, &name(op)));
        check(&format!("ops of {scalar}"), &others);
        known.into_iter().for_each(|op| check(&name(op), &[op]));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn write_conversions(sheet: &mut Sheet, from: Type, targets: &[Scalar]) {
    let is_float = from.scalar().unwrap().is_float();
    for &to in targets.iter().filter(|&&to| from.components() == 1 || to != Scalar::Bool) {
        for rounding in [None].into_iter().chain(Rounding::ALL.map(Some)) {
            // Rounding between integers changes nothing, and only adds to the time to build.
            if rounding.is_some() && !is_float && !to.is_float() {
                continue;
            }
            for saturate in [false, true].into_iter().filter(|&saturate| !saturate || to.is_int()) {
                let (conversion, to) = (Conversion { saturate, rounding }, from.with_scalar(to));
                let operand = sheet.operand(1, is_float, from);
                let result = sheet.b.typed(to, Expr::Convert(operand, conversion));
                sheet.record(format!("{from:?} to {to:?}, {conversion:?}"), result, 0);
            }
        }
    }
}

fn every_conversion_means_the_same(route: &Route) {
    // Halves convert on any device.
    let is_offered = |&scalar: &Scalar| scalar == Scalar::F16 || route.computes_with(scalar);
    let scalars: Vec<_> = Scalar::ALL.into_iter().filter(is_offered).collect();
    let write = |sheet: &mut Sheet, from| write_conversions(sheet, from, &scalars);
    let wrong = Vec::from_iter(scalars.iter().filter_map(|&s| agree(route, s, write).err()));
    assert!(wrong.is_empty(), "{wrong:#?}");
}
