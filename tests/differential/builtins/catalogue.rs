//! A call of each overload of each OpenCL C built-in, with operands that give it a defined result.

use refkern::ir::{Class, Form, Op, Rounding, Scalar, Shape, Type};

use crate::table::{self, Domain};

/// A statement that sets `r` from `a`, `b` and `c`. `SPACE` is some address space, where the
/// work-item owns element `slot` of the array at `memory`, for elements of up to 128 bytes.
#[derive(Clone, Debug)]
pub struct Call {
    pub code: String,
    pub operands: Vec<Type>,
    pub result: Type,
    pub domain: Domain,
    /// The op whose error is permitted; none is for the rest.
    pub op: Option<Op>,
    /// The extensions and features that a device must have, beyond the types.
    pub needs: Vec<String>,
}

pub fn name(ty: Type) -> String {
    use Scalar::*;
    let component = match ty.scalar().unwrap() {
        I8 => "char",
        U8 => "uchar",
        I16 => "short",
        U16 => "ushort",
        I32 | Bool => "int",
        U32 => "uint",
        I64 => "long",
        U64 => "ulong",
        F16 => "half",
        F32 => "float",
        F64 => "double",
    };
    format!("{component}{}", width(ty))
}

fn width(ty: Type) -> String {
    if ty.components() == 1 { String::new() } else { ty.components().to_string() }
}

fn component_of(ty: Type) -> Type {
    ty.scalar().unwrap().into()
}

pub fn exact(code: String, operands: &[Type], result: Type) -> Call {
    Call {
        code,
        operands: operands.into(),
        result,
        domain: Domain::Any,
        op: None,
        needs: Vec::new(),
    }
}

pub fn calls() -> Vec<Call> {
    let mut calls = Vec::new();
    for t in table::types() {
        Op::ALL.iter().for_each(|&op| functions(op, t, &mut calls));
        table::types().for_each(|to| conversions(t, to, &mut calls));
        transfers(t, &mut calls);
        atomics(t, &mut calls);
    }
    calls
}

fn functions(op: Op, t: Type, calls: &mut Vec<Call>) {
    use Op::*;
    let (info, is_float) = (op.info(), Class::Float.contains(t));
    if !info.class.contains(t) || info.form == Form::Indexer {
        return;
    }
    let operands = Vec::from_iter(info.operands.iter().map(|shape| shape.resolve(t).unwrap()));
    let result = op.result_type(&operands).unwrap();
    let result = if result == Type::BOOL { Type::I32 } else { result };
    let (this, ints) = (name(t), name(t.with_scalar(Scalar::I32)));
    let through = |ty: &str, call: &str, last: &str| {
        format!("SPACE {ty} *p = (SPACE {ty} *)memory + slot; r = {last}; {call}")
    };
    let stored = |ty: &str, call: &str| through(ty, &format!("{call}; r = *p;"), "0");
    let returned = |ty: &str, call: &str| through(ty, "", call);
    let plain = |function: &str| {
        format!("r = {function}({});", ["a", "b", "c"][..operands.len()].join(", "))
    };
    let codes = match op {
        Eq | Ne | Lt | Le | Gt | Ge if is_float => {
            let names =
                ["isequal", "isnotequal", "isless", "islessequal", "isgreater", "isgreaterequal"];
            vec![plain(names[op as usize - Eq as usize])]
        }
        // These are operators.
        Add | Sub | Mul | Neg | AddNowrap | SubNowrap | MulNowrap | NegNowrap | Div | Rem | And
        | Or | Xor | Not | Shl | Shr | Eq | Ne | Lt | Le | Gt | Ge | Choose => return,
        // These are not in OpenCL C 1.2.
        Ctz
        | BitReverse
        | BitfieldInsert
        | BitfieldExtractSigned
        | BitfieldExtractUnsigned
        | DotBytes
        | DotMixedBytes => return,
        Fract | Modf => vec![returned(&this, &format!("{}(a, p)", info.name))],
        Floor => vec![plain("floor"), stored(&this, "fract(a, p)")],
        Trunc => vec![plain("trunc"), stored(&this, "modf(a, p)")],
        Sin => vec![plain("sin"), returned(&this, "sincos(a, p)")],
        Cos => vec![plain("cos"), stored(&this, "sincos(a, p)")],
        Frexp => vec![returned(&ints, "frexp(a, p)")],
        FrexpExponent => vec![stored(&ints, "frexp(a, p)")],
        Lgamma => vec![plain("lgamma"), returned(&ints, "lgamma_r(a, p)")],
        LgammaSign => vec![stored(&ints, "lgamma_r(a, p)")],
        Remainder => vec![plain("remainder"), returned(&ints, "remquo(a, b, p)")],
        RemquoQuotient => vec![stored(&ints, "remquo(a, b, p)") + " r %= 128;"],
        Mul24 | Mad24 => vec![format!("a >>= 17; b >>= 17; {}", plain(info.name))],
        Clamp => vec!["r = clamp(a, min(b, c), max(b, c));".into()],
        Mix => vec![format!("c = fabs(c); c /= 8; {}", plain("mix"))],
        Smoothstep => vec!["r = smoothstep(-fabs(a), fabs(b), c);".into()],
        _ => vec![plain(info.name)],
    };
    let scalar_operands: &[usize] = match op {
        Min | Max | Fmin | Fmax | Ldexp => &[1],
        Clamp => &[1, 2],
        Mix => &[2],
        Step => &[0],
        Smoothstep => &[0, 1],
        _ => &[],
    };
    let mut other = operands.clone();
    scalar_operands.iter().for_each(|&at| other[at] = component_of(other[at]));
    if op == Select {
        other[2] = Shape::Unsigned.resolve(t).unwrap();
    }
    // The properties and the audit try the math functions' edge cases.
    let takes_any =
        !is_float || info.result == Shape::Truth || matches!(op, Select | Bitselect | Sign | Fabs);
    let domain = if takes_any { Domain::Any } else { Domain::Moderate };
    let overloads = if other == operands { vec![other] } else { vec![operands, other] };
    for (code, operands) in codes.iter().flat_map(|code| overloads.iter().map(move |o| (code, o))) {
        calls.push(Call { domain, op: Some(op), ..exact(code.clone(), operands, result) });
    }
}

fn roundings() -> impl Iterator<Item = String> {
    Rounding::ALL.iter().map(|mode| format!("_{}", mode.name())).chain([String::new()])
}

fn conversions(from: Type, to: Type, calls: &mut Vec<Call>) {
    let (source, target, to_name) = (from.scalar().unwrap(), to.scalar().unwrap(), name(to));
    for mode in roundings().filter(|_| from.components() == to.components()) {
        let mut call = exact(format!("r = convert_{to_name}{mode}(a);"), &[from], to);
        if target.is_int() {
            calls.push(exact(format!("r = convert_{to_name}_sat{mode}(a);"), &[from], to));
        }
        if source.is_float() && target.is_int() {
            call.domain = Domain::Moderate;
            call.code.insert_str(0, if target.is_signed() { "" } else { "a = fabs(a); " });
        }
        calls.push(call);
    }
    if table::size(from) == table::size(to) && (from.components() != 3 || to.components() == 3) {
        calls.push(exact(format!("r = as_{to_name}(a);"), &[from], to));
    }
    if source == target && from.components().is_multiple_of(2) && to.components().is_multiple_of(2)
    {
        let mask = to.with_scalar(target.unsigned());
        calls.push(exact("r = shuffle(a, b);".into(), &[from, mask], to));
        calls.push(exact("r = shuffle2(a, b, c);".into(), &[from, from, mask], to));
    }
}

/// Each form of load and store, against the same done one scalar at a time.
fn transfers(t: Type, calls: &mut Vec<Call>) {
    let (n, components) = (width(t), usize::from(t.components()));
    let padded = components.next_power_of_two();
    let by_component = |step: usize, statement: &str| {
        let one = |i: usize| {
            let component = if components == 1 { String::new() } else { format!(".s{i:x}") };
            statement
                .replace("COMPONENT", &component)
                .replace("CELL", &format!("p[slot * {step} + {i}]"))
        };
        String::from_iter((0..components).map(one))
    };
    let mut add = |cell: Type, code: String, from: Type, to: Type| {
        let cell = name(cell);
        calls.push(exact(format!("SPACE {cell} *p = (SPACE {cell} *)memory; {code}"), &[from], to))
    };
    let (read, write, whole) =
        ("rCOMPONENT = CELL;", "CELL = aCOMPONENT;", format!("((SPACE {} *)p)[slot]", name(t)));
    add(component_of(t), format!("{whole} = a; {}", by_component(padded, read)), t, t);
    add(component_of(t), format!("{} r = {whole};", by_component(padded, write)), t, t);
    if components > 1 {
        add(
            component_of(t),
            format!("vstore{n}(a, slot, p); {}", by_component(components, read)),
            t,
            t,
        );
        add(
            component_of(t),
            format!("{} r = vload{n}(slot, p);", by_component(components, write)),
            t,
            t,
        );
    }
    let (bits, halves) = (t.with_scalar(Scalar::U16), t.with_scalar(Scalar::F16));
    for (aligned, step) in [("", components), ("a", padded)].into_iter().take(components.min(2)) {
        if t.scalar() == Some(Scalar::F32) {
            let load = format!("r = vload{aligned}_half{n}(slot, (SPACE half *)p);");
            add(Type::U16, by_component(step, write) + &load, bits, t);
        }
        for mode in roundings().filter(|_| Class::Float.contains(t) && t != halves) {
            let store = format!("vstore{aligned}_half{n}{mode}(a, slot, (SPACE half *)p);");
            // A NaN may have any sign and payload.
            let read = by_component(step, "rCOMPONENT = (CELL & 0x7fff) > 0x7c00 ? 0x7e00 : CELL;");
            add(Type::U16, store + &read, t, bits);
        }
    }
}

fn atomics(t: Type, calls: &mut Vec<Call>) {
    let all =
        ["xchg(p, b)", "add(p, b)", "sub(p, b)", "min(p, b)", "max(p, b)", "and(p, b)", "or(p, b)"];
    let all =
        [&all[..], &["xor(p, b)", "inc(p)", "dec(p)", "cmpxchg(p, c & 1 ? a : c, b)"]].concat();
    let (prefixes, functions): (&[&str], _) = match t {
        Type::I32 | Type::U32 => (&["atomic", "atom"], &all[..]),
        Type::I64 | Type::U64 => (&["atom"], &all[..]),
        Type::F32 => (&["atomic"], &all[..1]),
        _ => return,
    };
    let this = name(t);
    for (prefix, function) in prefixes.iter().flat_map(|p| functions.iter().map(move |f| (p, f))) {
        let code = format!(
            "volatile SPACE {this} *p = (SPACE {this} *)memory + slot; *p = a; r.x = {prefix}_{function}; r.y = *p;"
        );
        calls.push(exact(code, &[t; 3], Type::with_components(t.scalar().unwrap(), 2)));
    }
}
