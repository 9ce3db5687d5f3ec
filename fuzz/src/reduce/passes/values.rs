//! Replacing an expression by a value that it really has. A failure that needs certain operands
//! then no longer needs the code that computed them.
//!
//! The expression is wrapped in a call of an overloaded function that prints its type and its
//! bits, and the interpreter runs that.

use std::{
    fmt::Write,
    sync::{Arc, LazyLock, OnceLock},
    time::Duration,
};

use refkern_case::{Number, Source};
use refkern_interpreter::Interpreter;
use refkern_ir::Scalar;
use refkern_runtime::{Device, LaunchOptions};

use super::{
    Edit,
    expressions::{literal, operands},
};
use crate::reduce::{
    draft::{Draft, work_items},
    syntax::{Kind, Node, Path},
};

const PROBE: &str = "refkern_probe";
/// How many of an expression's values are tried.
const TRIED: usize = 3;
const MOST_WORK_ITEMS: u64 = 1024;
const TIME_LIMIT: Duration = Duration::from_millis(200);

const TYPES: [(&str, Scalar); 11] = {
    use Scalar::*;
    [
        ("char", I8),
        ("uchar", U8),
        ("short", I16),
        ("ushort", U16),
        ("int", I32),
        ("uint", U32),
        ("long", I64),
        ("ulong", U64),
        ("half", F16),
        ("float", F32),
        ("double", F64),
    ]
};

static OVERLOADS: LazyLock<String> = LazyLock::new(|| {
    let mut text = String::from("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n");
    for (name, scalar) in TYPES {
        let (bits, length) = match scalar.size() {
            1 => ("uchar", "hh"),
            2 => ("ushort", "h"),
            4 => ("uint", "hl"),
            _ => ("ulong", "l"),
        };
        for components in ["", "2", "3", "4", "8", "16"] {
            let (format, cast) = match components {
                "" => ("l".to_owned(), "(ulong)"),
                _ => (format!("v{components}{length}"), ""),
            };
            // Writing to a string cannot fail.
            let _ = writeln!(
                text,
                "__attribute__((overloadable)) {name}{components} {PROBE}({name}{components} x) {{ printf(\
                 \"\\n{PROBE} {name} %{format}x\\n\", {cast}as_{bits}{components}(x)); return x; }}"
            );
        }
    }
    text
});

pub fn known(draft: &Draft) -> Vec<Edit<'_>> {
    let mut edits = Vec::new();
    if work_items(&draft.case) > MOST_WORK_ITEMS {
        return edits;
    }
    let is_computed = |node: &Node| {
        node.all().any(|part| matches!(part.kind, Kind::Name | Kind::Call | Kind::Binary))
    };
    for (path, node) in operands(&draft.unit).into_iter().filter(|(_, node)| is_computed(node)) {
        let seen = Arc::new(OnceLock::new());
        for choice in 0..TRIED {
            let (seen, path) = (seen.clone(), path.clone());
            edits.push(Edit::fallible(("value", node, choice), move |edited| {
                let values = seen.get_or_init(|| observe(draft, &path).unwrap_or_default());
                values.get(choice).map(|value| *edited.unit.at_mut(&path) = value.clone())
            }));
        }
    }
    edits
}

/// The last, the first and a middle one of the distinct values that the expression at `path` takes.
fn observe(draft: &Draft, path: &Path) -> Option<Vec<Node>> {
    let mut probed = draft.clone();
    *probed.unit.at_mut(path) = Node::new(Kind::Call, PROBE, [draft.unit.at(path).clone()]);
    let mut case = probed.case;
    case.source = Source::Inline(OVERLOADS.clone() + &probed.unit.source());
    let kernel = case.build(&case.compile().ok()?, &Device::new(Interpreter::new())).ok()?;
    let options = LaunchOptions::new().checked(false).time_limit(TIME_LIMIT);
    let output = case.load(&kernel).ok()?.launch(&options).ok()?.report.output;
    let output = String::from_utf8_lossy(&output);
    let mut seen = std::collections::HashSet::new();
    let lines = output.lines().filter_map(|line| line.strip_prefix(PROBE));
    let distinct: Vec<_> = lines.filter(|&line| seen.insert(line)).collect();
    let picks = [distinct.len().checked_sub(1)?, 0, distinct.len() / 2];
    picks.iter().take(distinct.len()).map(|&index| constant(distinct[index])).collect()
}

/// The constant for a line such as `float 3f800000,0`.
fn constant(line: &str) -> Option<Node> {
    let (name, components) = line.trim().split_once(' ')?;
    let scalar = TYPES.iter().find(|(known, _)| *known == name)?.1;
    let components = components.split(',').map(|hex| u64::from_str_radix(hex, 16).ok());
    let mut components: Vec<_> =
        components.map(|bits| Some(number(scalar, bits?))).collect::<Option<_>>()?;
    let ty = |name: &str| {
        let specifiers = Node::of(Kind::Specifiers, [Node::leaf(Kind::Word, name)]);
        Node::of(Kind::Type, [specifiers, Node::of(Kind::Declarator, [])])
    };
    if let count @ 2.. = components.len() {
        if components.iter().all(|component| *component == components[0]) {
            components.truncate(1);
        }
        return Some(Node::of(
            Kind::Vector,
            [vec![ty(&format!("{name}{count}"))], components].concat(),
        ));
    }
    let is_named = components[0].all().any(|part| part.kind == Kind::Name);
    let needs_cast = scalar.size() < 4 || scalar == Scalar::F64 && is_named;
    components
        .pop()
        .map(|only| if needs_cast { Node::of(Kind::Cast, [ty(name), only]) } else { only })
}

fn number(scalar: Scalar, bits: u64) -> Node {
    let name = |text| Node::leaf(Kind::Name, text);
    let suffix = match scalar {
        Scalar::U32 => "u",
        Scalar::I64 => "L",
        Scalar::U64 => "UL",
        Scalar::F16 | Scalar::F32 => "f",
        _ => "",
    };
    let (is_negative, magnitude) = match Number::from_bits(scalar, bits) {
        Number::Integer(_) if scalar == Scalar::I32 && bits == 1 << 31 => return name("INT_MIN"),
        Number::Integer(_) if scalar == Scalar::I64 && bits == 1 << 63 => return name("LONG_MIN"),
        Number::Integer(whole @ 0x10000..) if !scalar.is_signed() => {
            (false, literal(&format!("{whole:#x}{suffix}")))
        }
        Number::Integer(whole) => (whole < 0, literal(&format!("{}{suffix}", whole.abs()))),
        Number::Float(value) if value.is_nan() => return name("NAN"),
        Number::Float(value) if value.is_infinite() => (value < 0.0, name("INFINITY")),
        Number::Float(value) => {
            (value.is_sign_negative(), literal(&format!("{:?}{suffix}", value.abs())))
        }
    };
    if is_negative { Node::new(Kind::Prefix, "-", [magnitude]) } else { magnitude }
}
