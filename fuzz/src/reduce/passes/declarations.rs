//! Getting rid of variables.

use super::{Edit, expressions::literal};
use crate::reduce::{
    draft::Draft,
    syntax::{Effects, Kind, Node, Path, is_type_word, vector_type},
};

/// Putting a variable's value in its place must leave an expression that fits on a line.
const LONGEST_EXPRESSION: usize = 88;

fn variables(unit: &Node) -> Vec<(Path, &Node)> {
    unit.find(|node, parent| {
        node.kind == Kind::Declaration
            && parent.kind != Kind::Members
            && node.children.len() == 2
            && node.name().is_some()
            && node.parameters().is_none()
            && !node.has_specifier("typedef")
    })
}

fn is_pointer(declaration: &Node) -> bool {
    declaration.children[1].children.iter().any(|part| part.is(Kind::Word, "*"))
}

pub fn with_initializer(declaration: &Node, value: Node) -> Node {
    let mut new = Node::of(Kind::Declaration, &declaration.children[..]);
    new.children[1].children.retain(|part| part.kind != Kind::Initializer);
    new.children[1].children.push(Node::of(Kind::Initializer, [value]));
    new
}

fn is_number(declaration: &Node) -> bool {
    let words = &declaration.children[0].children;
    declaration.is_plain() && words.iter().any(|word| is_type_word(&word.text))
}

pub fn zero_for(declaration: &Node) -> Node {
    match is_number(declaration) {
        true => literal("0"),
        false => Node::of(Kind::List, [literal("0")]),
    }
}

/// Cuts off all that fed each variable.
pub fn zeroed(draft: &Draft) -> Vec<Edit<'_>> {
    let is_computed = |value: &Node| value.all().count() > 2;
    let computed = variables(&draft.unit).into_iter().filter(|(_, declaration)| {
        declaration.initializer().is_some_and(is_computed) && !is_pointer(declaration)
    });
    computed
        .map(|(path, old)| Edit::splice(draft, &path, [with_initializer(old, zero_for(old))]))
        .collect()
}

/// Puts a variable's value, or an earlier variable, in its place; or joins it with an assignment.
pub fn merged(draft: &Draft) -> Vec<Edit<'_>> {
    let (all, effects, mut edits) = (variables(&draft.unit), Effects::of(&draft.unit), Vec::new());
    for (index, (path, declaration)) in all.iter().enumerate() {
        let name = declaration.name().unwrap_or("");
        let uses = draft.unit.find(|node, _| node.is(Kind::Name, name));
        let uses: Vec<Path> = uses.into_iter().map(|(path, _)| path).collect();
        let mut values = Vec::new();
        if let Some(value) = declaration.initializer().filter(|value| value.is_expression()) {
            values
                .extend([Some(value.clone()), converted(declaration, value)].into_iter().flatten());
        }
        let is_alike =
            |other: &&Node| other.is_plain() && other.children[0] == declaration.children[0];
        let earlier = all[..index].iter().rev().map(|(_, other)| *other).find(is_alike);
        let earlier = earlier.filter(|_| declaration.is_plain()).and_then(Node::name);
        values.extend(earlier.map(|name| Node::leaf(Kind::Name, name)));

        values.retain(|value| uses.iter().all(|at| fits(&draft.unit, at, value, &effects)));
        edits.extend(values.into_iter().map(|value| replaced(path, declaration, &uses, value)));
        edits.extend(uses.first().and_then(|first| joined(draft, path, declaration, first)));
    }
    edits
}

/// A cast to a struct is no C.
fn converted(declaration: &Node, value: &Node) -> Option<Node> {
    if !is_number(declaration) && !is_pointer(declaration) {
        return None;
    }
    let mut ty = Node::of(Kind::Type, &declaration.children[..]);
    ty.children[1].children.retain(|part| !matches!(part.kind, Kind::Binding | Kind::Initializer));
    let is_vector = |word: &Node| vector_type(&word.text).is_some();
    let is_vector = ty.is_plain() && ty.children[0].children.iter().any(is_vector);
    Some(Node::of(if is_vector { Kind::Vector } else { Kind::Cast }, [ty, value.clone()]))
}

/// Whether `value` may stand at `path` with no doubt about the order of evaluation.
fn fits(unit: &Node, path: &[usize], value: &Node, effects: &Effects) -> bool {
    let is_operand = |node: &Node| node.is_expression() || node.kind == Kind::List;
    let (mut len, has_effect) = (path.len(), effects.within(value));
    while is_operand(unit.at(&path[..len - 1])) {
        len -= 1;
        let parent = unit.at(&path[..len]);
        for (index, beside) in parent.children.iter().enumerate().filter(|&(i, _)| i != path[len]) {
            let is_target = index == 0 && parent.is(Kind::Binary, "=");
            let reads = || !is_target && beside.all().any(|node| node.kind == Kind::Name);
            if effects.within(beside) && value.kind != Kind::Literal || has_effect && reads() {
                return false;
            }
        }
    }
    value.children.is_empty()
        || unit.at(&path[..len]).spelled().len() + value.spelled().len() <= LONGEST_EXPRESSION
}

fn replaced<'a>(path: &Path, declaration: &Node, uses: &[Path], value: Node) -> Edit<'a> {
    let (path, uses) = (path.clone(), uses.to_vec());
    Edit::new((declaration, uses.len(), value.clone()), move |draft| {
        uses.iter().for_each(|at| *draft.unit.at_mut(at) = value.clone());
        remove(&mut draft.unit, &path);
    })
}

fn remove(unit: &mut Node, path: &[usize]) {
    let is_clause = unit.at(&path[..path.len() - 1]).kind == Kind::For;
    unit.splice(path, is_clause.then(|| Node::leaf(Kind::Empty, "")));
}

/// Moves a declaration to its first use, where that assigns it.
fn joined<'a>(draft: &Draft, path: &Path, declaration: &Node, first: &Path) -> Option<Edit<'a>> {
    let [ref statement @ .., 0, 0] = first[..] else { return None };
    let (path, statement) = (path.clone(), statement.to_vec());
    let assignment = draft.unit.at(&first[..first.len() - 1]);
    let is_later = statement > path && !statement.starts_with(&path);
    let value = assignment.children.get(1).filter(|_| assignment.is_assignment() && is_later)?;
    let old = draft.unit.at(&statement).kind;
    let name = declaration.name().filter(|_| matches!(old, Kind::Statement | Kind::For))?;
    let mut value = value.clone();
    let before = declaration.initializer().filter(|before| before.is_expression());
    if &*assignment.text != "=" {
        let operator = &assignment.text[..assignment.text.len() - 1];
        value = Node::new(Kind::Binary, operator, [Node::leaf(Kind::Name, name), value]);
    }
    let effects = Effects::of(&draft.unit);
    if value.all().any(|node| node.is(Kind::Name, name)) {
        let before = before.filter(|before| !effects.within(before) && !effects.within(&value))?;
        value.rewrite(&mut |node| {
            if node.is(Kind::Name, name) {
                *node = before.clone();
            }
        });
    }
    if value.spelled().len() > LONGEST_EXPRESSION {
        return None;
    }
    let new = with_initializer(declaration, value);
    let place = if old == Kind::For { first[..first.len() - 1].to_vec() } else { statement };
    Some(Edit::new(new.clone(), move |draft| {
        *draft.unit.at_mut(&place) = new.clone();
        remove(&mut draft.unit, &path);
    }))
}
