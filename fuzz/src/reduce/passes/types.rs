//! Making types plainer: fewer qualifiers, members, typedefs, dimensions and components.

use std::collections::BTreeSet;

use super::Edit;
use crate::reduce::{
    draft::Draft,
    names::is_swizzle,
    syntax::{Kind, Node, Uses, vector_type},
};

pub fn without_qualifiers(draft: &Draft) -> Vec<Edit<'_>> {
    const OPTIONAL: [&str; 7] =
        ["const", "volatile", "restrict", "private", "generic", "static", "inline"];
    let found = draft.unit.find(|node, parent| {
        matches!(parent.kind, Kind::Specifiers | Kind::Declarator | Kind::Record)
            && (node.kind == Kind::Tokens
                || node.kind == Kind::Word && OPTIONAL.contains(&node.text.trim_matches('_')))
    });
    // A function that is `inline` and not `static` may have no definition that a call can link to.
    let leaves_inline = |path: &[usize], node: &Node| {
        &*node.text == "static" && draft.unit.at(&path[..path.len() - 2]).has_specifier("inline")
    };
    let optional = found.iter().filter(|(path, node)| !leaves_inline(path, node));
    optional.map(|(path, _)| Edit::splice(draft, path, [])).collect()
}

pub fn without_members(draft: &Draft) -> Vec<Edit<'_>> {
    let uses = Uses::within(&draft.unit);
    let found = draft.unit.find(|node, parent| {
        let name = node.name().or(node.child(Kind::Binding).map(|name| &*name.text));
        matches!(parent.kind, Kind::Members | Kind::Enumerators)
            && parent.children.len() > 1
            && name.is_none_or(|name| uses.of(name) == 0)
    });
    let edits = found.into_iter().map(|(path, member)| {
        Edit::fallible(member, move |draft| {
            let (&position, list) = path.split_last()?;
            let count = Some(draft.unit.at(list).children.len()).filter(|&count| count > 1)?;
            let owner = draft.unit.at(&list[..list.len().saturating_sub(3)]).clone();
            draft.unit.splice(&path, []);
            draft.unit.rewrite(&mut |node| drop_item(node, &owner, position, count));
            Some(())
        })
    });
    edits.collect()
}

/// Takes a deleted member's item out of the initializer of a variable of `owner`'s type.
fn drop_item(node: &mut Node, owner: &Node, position: usize, count: usize) {
    let is_typed = || node.children[0].children.iter().any(|part| names(part, owner));
    if node.kind != Kind::Declaration || !node.is_plain() || !is_typed() {
        return;
    }
    let list =
        node.children[1].child_mut(Kind::Initializer).and_then(|it| it.child_mut(Kind::List));
    if let Some(list) =
        list.filter(|list| (position.max(1) + 1..=count).contains(&list.children.len()))
    {
        list.children.remove(position);
    }
}

/// Whether a specifier is the typedef's name, or the record's tag, that `definition` declares.
fn names(specifier: &Node, definition: &Node) -> bool {
    let tag = definition.defined_record().and_then(|record| record.child(Kind::Tag));
    match specifier.kind {
        Kind::Name => {
            definition.has_specifier("typedef") && definition.name() == Some(&specifier.text)
        }
        Kind::Record => tag.is_some() && specifier.children.iter().eq(tag),
        _ => false,
    }
}

pub fn plainer(draft: &Draft) -> Vec<Edit<'_>> {
    let mut edits = Vec::new();
    for (path, node) in draft.unit.find(|node, _| node.kind == Kind::Declaration) {
        edits.extend(unnamed(path.clone(), node));
        edits.extend(without_dimension(path, node));
    }
    // A pointer cast could come to reach an object through a type that it does not have.
    let is_pointer_cast = |node: &Node| node.kind == Kind::Cast && !node.children[0].is_plain();
    if !draft.unit.all().any(is_pointer_cast) {
        let words = draft.unit.all().filter(|node| node.kind == Kind::Word);
        let widths: BTreeSet<_> =
            words.filter_map(|word| Some(vector_type(&word.text)?.1)).collect();
        for from in widths {
            for to in [1, 2, 4].into_iter().filter(|&to| to < from) {
                let change =
                    move |draft: &mut Draft| draft.unit.rewrite(&mut |node| narrow(node, from, to));
                edits.push(Edit::new(("components", from, to), change));
            }
        }
    }
    edits
}

/// Puts what a typedef stands for in its place, or a record's only member in the record's.
fn unnamed(path: Vec<usize>, definition: &Node) -> Option<Edit<'_>> {
    let only = match definition.defined_record() {
        Some(record) => match &record.child(Kind::Members)?.children[..] {
            [only] if definition.has_specifier("typedef") || definition.name().is_none() => {
                Some(only)
            }
            _ => return None,
        },
        None => (definition.has_specifier("typedef") && definition.is_plain()).then_some(None)?,
    };
    let meaning = only.unwrap_or(definition);
    let words = meaning.children[0].children.iter().filter(|word| &*word.text != "typedef");
    let words: Vec<_> = words.cloned().collect();
    let parts = meaning.children.get(1)?.children.iter().filter(|part| part.kind != Kind::Binding);
    let (dimensions, stars): (Vec<_>, Vec<_>) =
        parts.cloned().partition(|p| p.kind == Kind::Dimension);
    let member = only.and_then(Node::name);
    Some(Edit::new(definition, move |draft| {
        draft.unit.splice(&path, []);
        draft.unit.rewrite(&mut |node| match node.kind {
            Kind::Declaration | Kind::Type | Kind::Function => {
                let named =
                    node.children[0].children.iter().position(|part| names(part, definition));
                let (Some(at), [specifiers, declarator, ..]) = (named, &mut node.children[..])
                else {
                    return;
                };
                specifiers.splice(&[at], words.iter().cloned());
                let parts = &mut declarator.children;
                let end = parts.iter().take_while(|part| part.kind != Kind::Initializer).count();
                parts.splice(end..end, dimensions.iter().cloned());
                parts.splice(..0, stars.iter().cloned());
                if let Some(value) =
                    declarator.child_mut(Kind::Initializer).filter(|_| member.is_some())
                {
                    unbrace(value, dimensions.is_empty());
                }
            }
            Kind::Member if member == Some(&node.text) => *node = node.children.remove(0),
            Kind::Arrow if member == Some(&node.text) => {
                *node = Node::new(Kind::Prefix, "*", &node.children[..])
            }
            _ => {}
        });
    }))
}

/// Makes the first item of an initializer's list the whole.
fn unbrace(initializer: &mut Node, may_be_bare: bool) {
    let first = initializer.child(Kind::List).and_then(|list| list.children.first());
    if let Some(first) = first.filter(|first| may_be_bare || first.kind == Kind::List) {
        initializer.children = vec![first.clone()];
    }
}

/// Makes an array one of its elements.
fn without_dimension(path: Vec<usize>, declaration: &Node) -> Option<Edit<'_>> {
    let name = declaration.name()?;
    let at = declaration
        .children
        .get(1)?
        .children
        .iter()
        .position(|part| part.kind == Kind::Dimension)?;
    Some(Edit::new(("dimension", declaration), move |draft| {
        let declarator = &mut draft.unit.at_mut(&path).children[1];
        declarator.children.remove(at);
        declarator.child_mut(Kind::Initializer).into_iter().for_each(|value| unbrace(value, true));
        draft.unit.rewrite(&mut |node| {
            if node.kind == Kind::Index && &*node.children[0].text == name {
                *node = node.children.remove(0);
            }
        });
    }))
}

/// Turns vectors of `from` components into ones of `to`, as far as that goes without knowing types.
fn narrow(node: &mut Node, from: usize, to: usize) {
    let suffix = if to == 1 { String::new() } else { to.to_string() };
    match node.kind {
        Kind::Word | Kind::Call => {
            let narrowed = |piece: &str| match vector_type(piece) {
                Some((component, components)) if components == from => {
                    format!("{component}{suffix}")
                }
                _ => piece.to_owned(),
            };
            node.text = node.text.split('_').map(narrowed).collect::<Vec<_>>().join("_").into();
        }
        Kind::Vector => {
            let components = node.children[0].all().find_map(|word| vector_type(&word.text));
            let components = components.map_or(1, |(_, components)| components);
            node.children.truncate(1 + components);
            node.kind = if components == 1 { Kind::Cast } else { Kind::Vector };
        }
        Kind::Member if to == 1 && is_swizzle(&node.text) => *node = node.children.remove(0),
        Kind::Member if node.text.starts_with('s') && is_swizzle(&node.text) => {
            let components = node.text[1..].chars().filter_map(|digit| digit.to_digit(16));
            let components: String =
                components.map(|component| (component as usize % to).to_string()).collect();
            node.text = format!(
                "s{}",
                if components.len() == from { &components[..to] } else { &components }
            )
            .into();
        }
        _ => {}
    }
}
