//! A case in the form that edits change, and the measure that they must lower.

use refkern_case::{Action, Arg, Case, Contents, Elements, Source, Step};
use refkern_runtime::MemoryKind;

use super::syntax::{Kind, Node};

#[derive(Clone)]
pub struct Draft {
    pub unit: Node,
    /// All but the source.
    pub case: Case,
}

/// The steps, the code, its numbers, the options, the launch and the data, in order of importance.
/// Each accepted edit lowers it, so that the search ends.
pub type Size = [u64; 11];

impl Draft {
    pub fn to_case(&self) -> Case {
        let mut case = self.case.clone();
        case.source = Source::Inline(self.unit.source());
        case
    }

    pub fn is_kernel(&self, item: &Node) -> bool {
        item.parameters().is_some() && item.name() == self.case.kernel.as_deref()
    }

    pub fn size(&self) -> Size {
        let case = &self.case;
        let numbers = self.unit.all().filter_map(integer);
        [
            total(case.steps.iter().map(step_weight)) + case.queues.len() as u64,
            weight(&self.unit),
            total(numbers),
            case.options.len() as u64,
            work_items(case),
            case.global.len() as u64,
            total(case.local.iter().flatten().copied()),
            total(case.offset.iter().flatten().map(|offset| offset.saturating_add(1))),
            total(case.args.iter().map(bytes)),
            case.buffers().filter(|(_, buffer)| buffer.memory != Some(MemoryKind::Shared)).count()
                as u64,
            total(case.args.iter().map(intricacy)),
        ]
    }
}

fn total(numbers: impl Iterator<Item = u64>) -> u64 {
    numbers.fold(0, u64::saturating_add)
}

pub fn work_items(case: &Case) -> u64 {
    case.global.iter().copied().fold(1, u64::saturating_mul)
}

/// The value of an integer literal.
pub fn integer(node: &Node) -> Option<u64> {
    let digits = (node.kind == Kind::Literal).then(|| node.text.to_ascii_lowercase())?;
    let digits = digits.trim_end_matches(['u', 'l']);
    digits.strip_prefix("0x").map_or(digits.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok())
}

/// Roughly how much there is to read.
pub fn weight(node: &Node) -> u64 {
    use Kind::*;
    let own = |node: &Node| match node.kind {
        Function => 40,
        Record | If | For | Do | Headed | Line => 20,
        Declaration | Statement | Jump | Goto | Label | Case | Parameters => 10,
        Literal if matches!(&*node.text, "0" | "1") => 1,
        Literal => 2 + node.text.len() as u64 / 8,
        Binary if node.is_assignment() => node.text.len() as u64,
        Word => {
            1 + super::syntax::vector_type(&node.text)
                .map_or(0, |(_, components)| components as u64)
        }
        Name | Call => 4,
        Empty | Initializer | Specifiers | Declarator => 0,
        _ => 2,
    };
    node.all().map(own).sum()
}

fn step_weight(step: &Step) -> u64 {
    let own = match step.action {
        Action::Copy { width, height, .. } | Action::Fill { width, height, .. } => {
            width.saturating_mul(height)
        }
        Action::Launch { ref range, .. } => range.is_some().into(),
        _ => 0,
    };
    // Deleting a step hands its events on, and must still count as a gain.
    (1 << 32) + own.min(1 << 24) + step.after.len() as u64
}

fn bytes(arg: &Arg) -> u64 {
    match arg {
        Arg::Buffer(buffer) => buffer.len.saturating_mul(buffer.scalar.size().into()),
        Arg::Local(bytes) => *bytes,
        _ => 1,
    }
}

fn intricacy(arg: &Arg) -> u64 {
    let of = |scalar, bits: u64| match refkern_case::Number::from_bits(scalar, bits) {
        _ if bits == 0 => 1,
        number => 1 + number.to_string().len() as u64,
    };
    match arg {
        Arg::Value(scalar, elements) => elements.iter().map(|&bits| of(*scalar, bits)).sum(),
        Arg::Sampler(sampler) => sampler.bits().into(),
        Arg::Buffer(buffer) => match &buffer.contents {
            Contents::Unwritten => 0,
            Contents::Fill(bits) => of(buffer.scalar, *bits),
            Contents::Iota => 3,
            Contents::Elements(Elements::List(list)) => {
                3 + list.iter().map(|&bits| of(buffer.scalar, bits)).sum::<u64>()
            }
            _ => u64::from(u32::MAX),
        },
        _ => 0,
    }
}
