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
            && !is_opaque(node, parent)
            && !is_target
    })
}

/// Whether this is or makes a fence's flags, an order or a scope. The numbers that those stand for
/// are each implementation's own.
fn is_opaque(node: &Node, parent: &Node) -> bool {
    let name = if parent.kind == Kind::Call { &*parent.text } else { "" };
    let plain_args = match name.strip_prefix("atomic_").filter(|_| name.ends_with("_explicit")) {
        Some(rest) if rest.starts_with("load") || rest.starts_with("flag") => 1,
        Some(rest) if rest.starts_with("compare") => 3,
        Some(_) => 2,
        None if ["barrier", "mem_fence", "item_fence"].iter().any(|end| name.ends_with(end)) => 0,
        None => parent.children.len(),
    };
    parent.children.iter().skip(plain_args).any(|arg| std::ptr::eq(arg, node))
        || has_opaque_name(node)
}

/// What a call gives does not depend on the numbers.
fn has_opaque_name(node: &Node) -> bool {
    match node.kind {
        Kind::Name => ["CLK_", "memory_order_", "memory_scope_"]
            .iter()
            .any(|start| node.text.starts_with(start)),
        Kind::Call => false,
        _ => node.children.iter().any(has_opaque_name),
    }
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
            _ if is_statement || is_opaque(node, parent) => Vec::new(),
            // C has no empty arrays.
            Kind::Dimension => vec![literal("1")],
            _ => constants(node),
        };
        let suits = |part: &&Node| {
            (!is_statement || effects.within(part))
                && has_opaque_name(part) == has_opaque_name(node)
        };
        forms.extend(parts(node).filter(suits).cloned());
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
