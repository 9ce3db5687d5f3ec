//! Getting rid of functions, parameters and results.

use super::{
    Edit,
    declarations::{with_initializer, zero_for},
    steps::remove_kernel_argument,
};
use crate::reduce::{
    draft::Draft,
    syntax::{Kind, Node, Uses},
};

/// Each definition's position, its name and the definition.
fn functions(unit: &Node) -> impl Iterator<Item = (usize, &str, &Node)> {
    let items = unit.children.iter().enumerate().filter(|(_, item)| item.kind == Kind::Function);
    items.filter_map(|(index, item)| Some((index, item.name()?, item)))
}

fn parameters(function: &Node) -> &[Node] {
    function.parameters().map_or(&[], |list| &list.children)
}

/// Puts the body of a function that has one call before that call's statement.
pub fn inlined(draft: &Draft) -> Vec<Edit<'_>> {
    let mut edits = Vec::new();
    for (index, name, function) in functions(&draft.unit) {
        let [(ref path, call)] = draft.unit.find(|node, _| node.is(Kind::Call, name))[..] else {
            continue;
        };
        let is_statement = |&len: &usize| draft.unit.at(&path[..len - 1]).kind == Kind::Block;
        let Some(len) = (1..path.len()).rfind(is_statement) else { continue };
        let arguments = parameters(function).iter().zip(&call.children);
        let mut body: Vec<_> =
            arguments.map(|(to, from)| with_initializer(to, from.clone())).collect();
        body.extend(function.children[2].children.iter().cloned());
        let mut result = Node::leaf(Kind::Literal, "0");
        if let Some(value) =
            body.pop_if(|last| last.kind == Kind::Jump).and_then(|mut last| last.children.pop())
        {
            body.push(with_initializer(&result_variable(function), value));
            result = Node::leaf(Kind::Name, name);
        }
        let path = path.clone();
        edits.push(Edit::new((function, call), move |draft| {
            *draft.unit.at_mut(&path) = result.clone();
            let statement = draft.unit.at(&path[..len]).clone();
            draft.unit.splice(&path[..len], body.iter().cloned().chain([statement]));
            draft.unit.children.remove(index);
            draft.unit.children.retain(|item| item.name() != Some(name));
        }));
    }
    edits
}

/// A variable with the function's name and its result's type.
fn result_variable(function: &Node) -> Node {
    let mut variable = Node::of(Kind::Declaration, &function.children[..2]);
    let is_for_functions = |part: &Node| {
        matches!(part.kind, Kind::Parameters | Kind::Tokens)
            || matches!(&*part.text, "static" | "inline")
    };
    variable
        .children
        .iter_mut()
        .for_each(|half| half.children.retain(|part| !is_for_functions(part)));
    variable
}

/// A helper's parameter that is still in use becomes a variable.
pub fn without_parameters(draft: &Draft) -> Vec<Edit<'_>> {
    let mut edits = Vec::new();
    for (index, name, function) in functions(&draft.unit) {
        let (uses, is_kernel) = (Uses::within(function), draft.is_kernel(function));
        for (position, parameter) in parameters(function).iter().enumerate() {
            let is_used = parameter.name().is_some_and(|name| uses.of(name) > 0);
            if is_used && (is_kernel || !parameter.is_plain()) {
                continue;
            }
            edits.push(Edit::fallible((name, parameter, is_used), move |draft| {
                if is_used {
                    let variable = with_initializer(parameter, zero_for(parameter));
                    draft.unit.children[index].children[2].children.insert(0, variable);
                }
                draft.unit.rewrite(&mut |node| remove_position(node, name, position));
                if is_kernel { remove_kernel_argument(&mut draft.case, position) } else { Some(()) }
            }));
        }
    }
    edits
}

fn remove_position(node: &mut Node, function: &str, position: usize) {
    let list = match node.kind {
        Kind::Call if &*node.text == function => Some(node),
        Kind::Declarator
            if node.child(Kind::Binding).is_some_and(|name| &*name.text == function) =>
        {
            node.child_mut(Kind::Parameters)
        }
        _ => None,
    };
    if let Some(list) = list.filter(|list| position < list.children.len()) {
        list.children.remove(position);
    }
}

pub fn without_results(draft: &Draft) -> Vec<Edit<'_>> {
    let with_results =
        functions(&draft.unit).filter(|(.., function)| !function.has_specifier("void"));
    let edits = with_results.map(|(index, _, function)| {
        let mut new = function.clone();
        new.children[0].children = vec![Node::leaf(Kind::Word, "void")];
        new.children[1].children.retain(|part| part.kind != Kind::Word);
        new.rewrite(&mut |node| node.children.retain(|_| node.kind != Kind::Jump));
        new.children[2].children.pop_if(|last| last.kind == Kind::Jump);
        Edit::splice(draft, &vec![index], [new])
    });
    edits.collect()
}
