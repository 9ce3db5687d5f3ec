//! Removing what an edit has left dead.

use super::{
    draft::Draft,
    syntax::{Effects, Kind, Node, Uses},
};

/// Removes functions, declarations and labels that nothing names, and statements that do nothing.
pub fn sweep(draft: &mut Draft) {
    let (uses, effects) = (Uses::within(&draft.unit), Effects::of(&draft.unit));
    let mut sweeper = Sweeper { uses, effects, kernel: draft.case.kernel.as_deref() };
    while sweeper.within(&mut draft.unit) {}
}

struct Sweeper<'a> {
    uses: Uses,
    effects: Effects,
    kernel: Option<&'a str>,
}

impl Sweeper<'_> {
    /// Goes backward, so that one pass removes a whole chain. Says whether anything went.
    fn within(&mut self, node: &mut Node) -> bool {
        let (is_list, mut any) = (matches!(node.kind, Kind::Unit | Kind::Block), false);
        for index in (0..node.children.len()).rev() {
            if is_list && self.is_dead(&node.children[index]) {
                self.uses.forget(&node.children.remove(index));
                any = true;
            } else if !node.children[index].is_expression() {
                any |= self.within(&mut node.children[index]);
            }
        }
        any
    }

    fn is_dead(&self, node: &Node) -> bool {
        match node.kind {
            Kind::Function => node.name() != self.kernel && is_unused(node, &self.uses),
            Kind::Declaration => is_unused(node, &self.uses) && !self.effects.within(node),
            Kind::Statement => !self.effects.within(node),
            Kind::Label => self.uses.of(&node.text) == 0,
            Kind::Block => node.children.is_empty(),
            _ => false,
        }
    }
}

/// Whether nothing else mentions any name that a declaration or a function brings in.
pub fn is_unused(declaration: &Node, uses: &Uses) -> bool {
    let record = declaration.defined_record();
    let enumerators = record.and_then(|record| record.child(Kind::Enumerators));
    let declarators =
        declaration.children.iter().chain(enumerators.iter().flat_map(|e| &e.children));
    let mut names = declarators.filter_map(|declarator| declarator.child(Kind::Binding));
    let tag = record.and_then(|record| record.child(Kind::Tag));
    names.all(|name| uses.of(&name.text) == 0)
        && tag.is_none_or(|tag| uses.of(&tag.text) == Uses::within(declaration).of(&tag.text))
}
