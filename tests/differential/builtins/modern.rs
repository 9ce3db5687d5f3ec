//! The calls that OpenCL C 3.0 and its extensions add, but for the group functions.

use refkern::ir::{MemoryOrder, Scalar, Type};

use super::catalogue::{self, Call, exact, name};
use crate::table::{self, Domain};

const GENERIC: &str = "__opencl_c_generic_address_space";

pub fn calls() -> Vec<Call> {
    let mut calls = Vec::new();
    for t in table::types() {
        bits(t, &mut calls);
        atomics(t, &mut calls);
    }
    dots(&mut calls);
    let flag = "SPACE atomic_flag *p = (SPACE atomic_flag *)memory + slot; atomic_flag_clear(p); \
                if (a & 1) atomic_flag_test_and_set(p); \
                if (b & 1) atomic_flag_clear_explicit(p, memory_order_release); \
                r = atomic_flag_test_and_set_explicit(p, memory_order_acquire, memory_scope_work_group);";
    calls.push(needing(exact(flag.into(), &[Type::I32; 2], Type::I32), &ORDERS));
    // Whatever takes a pointer in a named space takes a generic one too, but for the 1.x atomics.
    let older = catalogue::calls().into_iter().filter(|call| !call.code.contains("atom"));
    let pointed = calls.iter().cloned().chain(older).filter(|call| call.code.contains("SPACE"));
    let generic = Vec::from_iter(pointed.map(|call| {
        needing(
            Call { code: call.code.replace("SPACE", "/* SPACE */ generic"), ..call },
            &[GENERIC],
        )
    }));
    calls.extend(generic);
    calls
}

const ORDERS: [&str; 3] = [
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_device",
];

fn needing(mut call: Call, needs: &[&str]) -> Call {
    call.needs.extend(needs.iter().map(|&need| need.to_owned()));
    call
}

fn bits(t: Type, calls: &mut Vec<Call>) {
    let scalar = t.scalar().unwrap();
    if scalar.is_float() {
        return;
    }
    calls.push(exact("r = ctz(a);".into(), &[t], t));
    let field = format!("uint at = c.x % {0}, count = c.y % ({0} - at); ", scalar.bits() + 1);
    let operands = [t, t, Type::Vector(Scalar::U32, 2)];
    for (call, result) in [
        ("bit_reverse(a)", scalar),
        ("bitfield_insert(a, b, at, count)", scalar),
        ("bitfield_extract_signed(a, at, count)", scalar.signed()),
        ("bitfield_extract_unsigned(a, at, count)", scalar.unsigned()),
    ] {
        let call = exact(format!("{field}r = {call};"), &operands, t.with_scalar(result));
        calls.push(needing(call, &["cl_khr_extended_bit_ops"]));
    }
}

fn dots(calls: &mut Vec<Call>) {
    let signs = [("u", Scalar::U8), ("s", Scalar::I8)];
    for ((x, first), (y, second)) in signs.into_iter().flat_map(|x| signs.map(|y| (x, y))) {
        let word = if first.is_signed() || second.is_signed() { Type::I32 } else { Type::U32 };
        let vectors = [Type::Vector(first, 4), Type::Vector(second, 4), word];
        let packed = format!("_4x8packed_{x}{y}_{}", name(word));
        for (suffix, operands, needs) in [
            ("", vectors, "__opencl_c_integer_dot_product_input_4x8bit"),
            (
                &packed,
                [Type::U32, Type::U32, word],
                "__opencl_c_integer_dot_product_input_4x8bit_packed",
            ),
        ] {
            for call in [format!("dot{suffix}(a, b)"), format!("dot_acc_sat{suffix}(a, b, c)")] {
                calls.push(needing(exact(format!("r = {call};"), &operands, word), &[needs]));
            }
        }
    }
}

fn atomics(t: Type, calls: &mut Vec<Call>) {
    let Type::Scalar(scalar) = t else { return };
    if scalar.size() < 4 {
        return;
    }
    let keys = ["add", "sub", "min", "max", "and", "or", "xor"];
    let keys = &keys[..if scalar.is_float() { 4 } else { 7 }];
    let mut functions = Vec::from_iter(keys.iter().map(|key| format!("fetch_{key}")));
    functions.extend(["exchange", "load", "store", "compare_exchange_strong"].map(String::from));
    functions.push("compare_exchange_weak".into());
    let this = name(t);
    for (index, function) in functions.iter().enumerate() {
        let mut needs = Vec::from(ORDERS.map(String::from));
        needs.extend((scalar.size() == 8).then(|| "cl_khr_int64_extended_atomics".into()));
        if scalar.is_float() && function.starts_with("fetch_") {
            let set = if function.contains("_m") { "min_max" } else { "add" };
            let feature =
                |space| format!("__opencl_c_ext_fp{}_{space}_atomic_{set}", scalar.bits());
            needs.extend(["global", "local"].map(feature));
        }
        let order = match &function[..] {
            "load" => "memory_order_acquire".to_owned(),
            "store" => "memory_order_release".to_owned(),
            _ if function.starts_with("compare") => {
                "memory_order_acq_rel, memory_order_relaxed".to_owned()
            }
            _ => format!("memory_order_{}", MemoryOrder::ALL[index % 5].name()),
        };
        for (suffix, rest) in [
            ("", String::new()),
            ("_explicit", format!(", {order}")),
            ("_explicit", format!(", {order}, memory_scope_work_group")),
        ] {
            let call = |arguments| format!("atomic_{function}{suffix}({arguments}{rest})");
            let statement = match &function[..] {
                "load" => format!("r.x = {};", call("p")),
                "store" => format!("{}; r.x = 0;", call("p, b")),
                // A weak one may fail for no reason, and then leaves `seen` as it was.
                _ if function.starts_with("compare") => format!(
                    "{this} wanted = id & 2 ? a : c, seen = wanted; bool done; \
                     do done = {}; while (!done && seen == wanted); r.x = done ? b : seen;",
                    call("p, &seen, b")
                ),
                _ => format!("r.x = {};", call("p, b")),
            };
            let code = format!(
                "SPACE atomic_{this} *p = (SPACE atomic_{this} *)memory + slot; atomic_init(p, a); \
                 {statement} r.y = atomic_load(p);"
            );
            let domain = if scalar.is_float() { Domain::Moderate } else { Domain::Any };
            let call = exact(code, &[t; 3], Type::with_components(scalar, 2));
            calls.push(Call { domain, needs: needs.clone(), ..call });
        }
    }
}
