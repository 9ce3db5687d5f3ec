//! Every op alone, on exact operands and on operands that are already in doubt.

use fastrand::Rng;
use refkern::{
    case::{Case, Source},
    frontend::parse_ir,
    ir::{Form, Op, Scalar, Type, Types},
};

use super::{Setting, Tally, seeds, values};
use crate::engine::number::{decode, encode, ulp};

const ITEMS: u64 = 32;

#[derive(Clone, Copy, Debug)]
enum Operands {
    Exact,
    /// Each is one of two values.
    Either,
    /// Each lies somewhere in a range, narrow or wide.
    Noisy,
}

/// A kernel that applies `formula` to `%x0`, `%x1` and so on. Its doubts all come from `exp`.
fn kernel(formula: &str, types: &[Type], result: Type, operands: Operands) -> String {
    let name = |ty: Type| Types::default().describe(ty);
    let (mut params, mut body) = (String::new(), String::new());
    for (n, &ty) in types.iter().enumerate() {
        params += &format!(", %a{n}: *global {0}, %b{n}: *global {0}", name(ty));
        let [a, b] = ["a", "b"].map(|buffer| format!("load(offset(%{buffer}{n}, %i))"));
        let operand = match operands {
            Operands::Exact => a,
            Operands::Either => format!("choose(lt(exp(%t), exp(%t)), {a}, {b})"),
            Operands::Noisy => {
                let (steps, component) =
                    ("mul(sub(exp(%t), exp(%t)), load(%unit))", ty.scalar().unwrap());
                let noise = match component.is_float() {
                    true => format!("convert<{component}>({steps})"),
                    false => format!("convert<{component}>(convert<i32>({steps}))"),
                };
                let noise = if ty.components() > 1 {
                    format!("splat<{}>({noise})", name(ty))
                } else {
                    noise
                };
                format!("add({a}, mul({noise}, {b}))")
            }
        };
        body += &format!("  %x{n} = {operand}\n");
    }
    format!(
        "kernel @k(%out: *global {}, %unit: *global f32, %half: *global f32{params}) {{\n  \
         %i = global_id(0)\n  %t = load(%half)\n{body}  store(offset(%out, %i), {formula})\n}}",
        name(result)
    )
}

fn try_formula(tally: &mut Tally, formula: &str, types: &[Type], result: Type, seed: u64) {
    // A different setting and sort of operand come up for each formula under one seed.
    let mut rng = Rng::with_seed(
        formula.bytes().fold(seed, |hash, byte| hash.wrapping_mul(31) ^ u64::from(byte)),
    );
    for operands in [Operands::Exact, Operands::Either, Operands::Noisy] {
        let len = |ty: Type| ITEMS * u64::from(ty.components()).next_power_of_two();
        let mut case = Case::new("op.toml", Source::Inline(String::new()), [ITEMS]);
        case.args = vec![
            values::buffer(result.scalar().unwrap(), len(result), || 0),
            values::buffer(Scalar::F32, 1, || encode(Scalar::F32, 2f64.powi(23))),
            values::buffer(Scalar::F32, 1, || encode(Scalar::F32, 0.5)),
        ];
        let chance = [0.1, 0.6, 0.9][rng.usize(..3)];
        for &ty in types {
            let scalar = ty.scalar().unwrap();
            let first: Vec<u64> =
                (0..len(ty)).map(|_| values::mixed(&mut rng, scalar, chance)).collect();
            let second = first.iter().map(|&bits| match operands {
                Operands::Noisy if scalar.is_int() => rng.u64(..4),
                Operands::Noisy => {
                    let steps = [0.5, 1.0, 30.0, 1e4, 1e6][rng.usize(..5)];
                    encode(scalar, (ulp(scalar, decode(scalar, bits)) * steps).min(1e4))
                }
                _ => values::mixed(&mut rng, scalar, chance),
            });
            for mut column in [first.clone().into_iter(), second.collect::<Vec<_>>().into_iter()] {
                case.args.push(values::buffer(scalar, len(ty), || column.next().unwrap()));
            }
        }
        let text = kernel(formula, types, result, operands);
        let program = parse_ir("op.rk", &text).unwrap_or_else(|why| panic!("{why}")).into();
        let name = format!("{formula} of {operands:?} {}", Types::default().describe(types[0]));
        case.about = Some(text);
        tally.try_case(&name, &case, &program, Setting::of_seed(rng.u64(..1 << 16)), seed);
    }
}

fn try_ops(scalars: &[Scalar], seed: u64, tally: &mut Tally) {
    let wanted = std::env::var("REFKERN_TEST_OP").ok();
    for (index, &op) in Op::ALL.iter().enumerate() {
        let info = op.info();
        let is_left_out =
            info.form == Form::Indexer || op == Op::Choose || op.name().ends_with("_nowrap");
        if is_left_out || wanted.as_ref().is_some_and(|name| name != op.name()) {
            continue;
        }
        // Truths are vectors, so that they can be stored.
        let widths = [[1, 2, 3], [4, 3, 2], [1, 3, 4]][(seed as usize + index) % 3];
        for &scalar in scalars {
            let signature = widths.into_iter().find_map(|components| {
                let t = Some(Type::with_components(scalar, components))
                    .filter(|&t| info.class.contains(t))?;
                let types: Vec<Type> =
                    info.operands.iter().map(|shape| shape.resolve(t)).collect::<Option<_>>()?;
                Some((op.result_type(&types).filter(|&ty| ty != Type::BOOL)?, types))
            });
            let Some((result, types)) = signature else { continue };
            let operands: Vec<String> = (0..types.len()).map(|n| format!("%x{n}")).collect();
            try_formula(
                tally,
                &format!("{}({})", op.name(), operands.join(", ")),
                &types,
                result,
                seed,
            );
        }
    }
}

#[test]
fn every_float_op_stays_in_its_set() {
    let mut tally = Tally::default();
    seeds(1, 60)
        .for_each(|seed| try_ops(&[Scalar::F16, Scalar::F32, Scalar::F64], seed, &mut tally));
    tally.is_sound(10_000, 0.4);
}

#[test]
fn every_integer_op_stays_in_its_set() {
    use Scalar::*;
    let mut tally = Tally::default();
    for seed in seeds(1, 60) {
        try_ops(
            &[[I32, U8], [U32, I64], [I8, U64], [I16, U16]][seed as usize % 4],
            seed,
            &mut tally,
        );
    }
    // An integer that differs is never decided, so only the count shows that there were doubts.
    tally.is_sound(0, 0.0);
    assert!(tally.elements.undecided > 0);
}

#[test]
fn every_conversion_stays_in_its_set() {
    use Scalar::*;
    let mut tally = Tally::default();
    let scalars = [F16, F32, F64, I8, U16, I32, U32, I64, U64];
    for seed in seeds(1, 60) {
        let mut rng = Rng::with_seed(seed);
        for (from, to) in scalars.into_iter().flat_map(|from| scalars.map(|to| (from, to))) {
            let saturation = if to.is_int() && rng.bool() { ".sat" } else { "" };
            let rounding = ["", ".rte", ".rtz", ".rtp", ".rtn"][rng.usize(..5)];
            let formula = format!("convert{saturation}{rounding}<{to}>(%x0)");
            try_formula(&mut tally, &formula, &[from.into()], to.into(), seed);
            if from.size() == to.size() && from != to {
                try_formula(
                    &mut tally,
                    &format!("bitcast<{to}>(%x0)"),
                    &[from.into()],
                    to.into(),
                    seed,
                );
            }
        }
    }
    tally.is_sound(200, 0.1);
}
