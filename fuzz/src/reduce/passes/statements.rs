//! Deleting statements, and taking them out of branches and loops.

use super::Edit;
use crate::reduce::{
    draft::Draft,
    sweep::is_unused,
    syntax::{Kind, Node, Uses},
};

fn is_listed(_: &Node, parent: &Node) -> bool {
    matches!(parent.kind, Kind::Unit | Kind::Block)
}

/// How many blocks enclose the node at `path`.
fn depth_of(unit: &Node, path: &[usize]) -> usize {
    (0..path.len()).filter(|&len| unit.at(&path[..len]).kind == Kind::Block).count()
}

pub fn greatest_depth(draft: &Draft) -> usize {
    let statements = draft.unit.find(is_listed);
    statements.iter().map(|(path, _)| depth_of(&draft.unit, path)).max().unwrap_or(0)
}

/// What is in use stays, so that any run of these edits is likely to compile.
pub fn deleted(draft: &Draft, depth: usize, in_kernel: bool) -> Vec<Edit<'_>> {
    let (unit, uses) = (&draft.unit, Uses::within(&draft.unit));
    let can_go = |path: &[usize], node: &Node| match node.kind {
        Kind::Function => !draft.is_kernel(node) && is_unused(node, &uses),
        Kind::Declaration => node.parameters().is_some() || is_unused(node, &uses),
        Kind::Line => !enables_what_is_used(&node.text, unit),
        Kind::Label => uses.of(&node.text) == 0,
        Kind::Jump if depth == 1 && !node.children.is_empty() => {
            path[path.len() - 1] + 1 < unit.at(&path[..path.len() - 1]).children.len()
        }
        _ => true,
    };
    let statements = unit.find(is_listed).into_iter().filter(|(path, node)| {
        depth_of(unit, path) == depth
            && draft.is_kernel(&unit.children[path[0]]) == in_kernel
            && can_go(path, node)
    });
    statements.map(|(path, _)| Edit::splice(draft, &path, [])).collect()
}

/// Our front end needs no pragma for an extension, but another compiler may.
fn enables_what_is_used(line: &str, unit: &Node) -> bool {
    let has = |is_use: fn(&Node) -> bool| unit.all().any(is_use);
    line.contains("cl_khr_fp16")
        && has(|node| node.kind == Kind::Word && node.text.starts_with("half"))
        || line.contains("cl_khr_int64")
            && has(|node| node.kind == Kind::Call && node.text.starts_with("atom_"))
}

pub fn unwrapped(draft: &Draft) -> Vec<Edit<'_>> {
    let mut edits = Vec::new();
    for (path, node) in draft.unit.find(is_listed) {
        edits.extend(contents(node).into_iter().map(|new| Edit::splice(draft, &path, new)));
    }
    edits
}

/// What may stand for a compound statement.
fn contents(node: &Node) -> Vec<Vec<Node>> {
    let when = |test: &Node, body: &Node| vec![Node::of(Kind::If, [test.clone(), body.clone()])];
    let statement = |part: &Node| match part.kind {
        Kind::Declaration => vec![part.clone()],
        Kind::Empty => Vec::new(),
        _ => vec![Node::of(Kind::Statement, [part.clone()])],
    };
    match (node.kind, &node.children[..]) {
        (Kind::Block, inner) => vec![inner.to_vec()],
        (Kind::If, [test, then]) => vec![then.children.clone(), statement(test)],
        (Kind::If, [test, then, otherwise]) => {
            let negated = Node::new(Kind::Prefix, "!", [test.clone()]);
            let (first, second) = (then.children.clone(), otherwise.children.clone());
            vec![first, second, when(test, then), when(&negated, otherwise)]
        }
        (Kind::For, [first, test, step, body]) => {
            let with = |index: usize| {
                let mut shorter = node.clone();
                shorter.children[index] = Node::leaf(Kind::Empty, "");
                vec![shorter]
            };
            let once = [statement(first), without_exits(body).children].concat();
            let mut forms =
                vec![once, [statement(first), when(test, &without_exits(body))].concat()];
            forms.extend(
                [(0, first), (2, step)]
                    .iter()
                    .filter(|c| c.1.kind != Kind::Empty)
                    .map(|c| with(c.0)),
            );
            forms
        }
        (Kind::Headed, [_, body]) if &*node.text == "switch" => {
            let arms =
                body.children.split(|next| next.kind == Kind::Case).filter(|arm| !arm.is_empty());
            arms.map(|arm| without_exits(&Node::of(Kind::Block, arm)).children).collect()
        }
        (Kind::Headed, [test, body]) | (Kind::Do, [body, test]) => {
            vec![without_exits(body).children, when(test, &without_exits(body))]
        }
        _ => Vec::new(),
    }
}

/// A loop's body without its own `break`s and `continue`s.
fn without_exits(node: &Node) -> Node {
    if !matches!(node.kind, Kind::Block | Kind::If) {
        return node.clone();
    }
    let stays = |next: &&Node| next.kind != Kind::Jump || &*next.text == "return";
    Node::of(node.kind, node.children.iter().filter(stays).map(without_exits).collect::<Vec<_>>())
}
