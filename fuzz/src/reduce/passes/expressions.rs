//! Replacing an expression by a constant or by one of its parts.

use super::Edit;
use crate::reduce::{
    draft::{Draft, integer},
    syntax::{Effects, Kind, Node, Path},
};

pub fn literal(text: &str) -> Node {
    Node::leaf(Kind::Literal, text)
}

/// Every expression that is not the target of an assignment, the outermost first.
pub fn operands(unit: &Node) -> Vec<(Path, &Node)> {
    unit.find(|node, parent| {
        let is_target = parent.is_update() && std::ptr::eq(node, &parent.children[0]);
        node.is_expression()
            && !matches!(parent.kind, Kind::Specifiers | Kind::Tokens | Kind::Statement)
            && !holds_fence_flags(node, parent)
            && !is_target
    })
}

/// The numbers that these stand for are each implementation's own.
fn holds_fence_flags(node: &Node, parent: &Node) -> bool {
    let takes_flags = parent.text.ends_with("barrier") || parent.text.ends_with("mem_fence");
    let is_flag = |part: &Node| part.kind == Kind::Name && part.text.starts_with("CLK_");
    parent.kind == Kind::Call && takes_flags || node.kind != Kind::Call && node.all().any(is_flag)
}

pub fn simpler(draft: &Draft) -> Vec<Edit<'_>> {
    let (mut edits, effects) = (Vec::new(), Effects::of(&draft.unit));
    let is_candidate = |node: &Node, parent: &Node| {
        (node.is_expression() || node.kind == Kind::List)
            && !matches!(parent.kind, Kind::Specifiers | Kind::Tokens)
    };
    for (path, node) in draft.unit.find(is_candidate) {
        let parent = draft.unit.at(&path[..path.len() - 1]);
        let is_statement = parent.kind == Kind::Statement;
        let mut forms = match parent.kind {
            _ if is_statement || holds_fence_flags(node, parent) => Vec::new(),
            // C has no empty arrays.
            Kind::Dimension => vec![literal("1")],
            _ => constants(node),
        };
        forms.extend(parts(node).filter(|part| !is_statement || effects.within(part)).cloned());
        forms.extend(shortened(node));
        edits.extend(forms.into_iter().map(|new| Edit::splice(draft, &path, [new])));
    }
    edits
}

fn constants(node: &Node) -> Vec<Node> {
    let digits = ["0", "1"].map(literal);
    match node.kind {
        Kind::List => vec![Node::of(Kind::List, [literal("0")])],
        Kind::Vector => {
            digits.map(|digit| Node::of(Kind::Vector, [node.children[0].clone(), digit])).into()
        }
        _ => digits.into(),
    }
}

/// Operands, and theirs, since one's type often does not fit where its own operand's does.
fn parts(node: &Node) -> impl Iterator<Item = &Node> {
    let below = node.children.iter().flat_map(|child| &child.children);
    let is_telling = |part: &&Node| part.is_expression() && integer(part).is_none_or(|n| n > 1);
    node.children.iter().chain(below).filter(is_telling)
}

fn shortened(node: &Node) -> Vec<Node> {
    match (node.kind, &node.children[..]) {
        (Kind::Binary, operands) if node.is_assignment() && node.text.len() > 1 => {
            vec![Node::new(Kind::Binary, "=", operands)]
        }
        (Kind::Vector, [ty, components @ ..]) if components.len() > 1 => components
            .iter()
            .map(|component| Node::of(Kind::Vector, [ty.clone(), component.clone()]))
            .collect(),
        (Kind::List, items) if items.len() > 1 => {
            [items.len() / 2, items.len() - 1].map(|len| Node::of(Kind::List, &items[..len])).into()
        }
        _ => Vec::new(),
    }
}

pub fn smaller_numbers(draft: &Draft) -> Vec<Edit<'_>> {
    let mut edits = Vec::new();
    for (path, node) in draft.unit.find(|node, _| integer(node).is_some_and(|value| value > 2)) {
        let (value, digits) =
            (integer(node).unwrap_or(0), node.text.trim_end_matches(['u', 'U', 'l', 'L']));
        let suffix = &node.text[digits.len()..];
        // Halving a long constant would take many questions, and tell the reader little.
        let steps =
            if value <= 256 { vec![2, value / 2, value - 1] } else { vec![2, 1 << value.ilog2()] };
        let forms = steps.into_iter().map(|less| match less {
            0..0x10000 => format!("{less}{suffix}"),
            _ => format!("{less:#x}{suffix}"),
        });
        edits.extend(forms.map(|text| Edit::splice(draft, &path, [literal(&text)])));
    }
    edits
}
