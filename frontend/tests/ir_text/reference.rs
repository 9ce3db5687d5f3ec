//! `docs/ir.md` keeps in step with the code.

use refkern_ir::{Accuracy, Op, Scalar};

use crate::parse;

const REFERENCE: &str = include_str!("../../../docs/ir.md");

fn accuracy(op: Op, scalar: Scalar) -> String {
    match op.accuracy(scalar) {
        Accuracy::Exact => "exact".to_owned(),
        Accuracy::Rounded => "rounded".to_owned(),
        Accuracy::Ulp(ulps) => ulps.to_string(),
        Accuracy::UlpByComponents(base, each) => format!("{base} + {each}n"),
        Accuracy::Absolute(distance) => format!("±{distance:e}"),
        Accuracy::Products => "products".to_owned(),
        Accuracy::FusedOrNot => "fused or not".to_owned(),
        Accuracy::Unbounded => "any".to_owned(),
    }
}

fn row(op: Op) -> String {
    let info = op.info();
    let operands: Vec<String> = info.operands.iter().map(|shape| format!("{shape:?}")).collect();
    let mut errors = [Scalar::F16, Scalar::F32, Scalar::F64].map(|s| accuracy(op, s)).to_vec();
    if errors.iter().all(|error| *error == errors[0]) {
        errors.truncate(1);
    }
    let signature = format!("{}({}) -> {:?}", info.name, operands.join(", "), info.result);
    let (errors, summary) = (errors.join(" / "), info.summary.replace('|', "\\|"));
    format!("| `{signature}` | {:?} | {:?} | {errors} | {summary} |\n", info.class, info.form)
}

#[test]
fn the_op_table_is_the_codes() {
    let table: String = Op::ALL.iter().copied().map(row).collect();
    assert!(REFERENCE.ends_with(&format!("--- |\n{table}")), "the table must be:\n{table}");
}

#[test]
fn the_examples_are_valid() {
    let blocks = REFERENCE.split("```rk\n").skip(1).filter_map(|rest| rest.split("```").next());
    let modules: Vec<_> = blocks.map(parse).collect();
    assert!(modules.len() >= 3);
}
