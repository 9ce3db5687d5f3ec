//! Makes a program of a part: drops what nothing uses, and refuses what nothing defines.

use std::mem;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};

use super::{LinkError, Linkage, Part, Symbol, renumber::Renumbering};
use crate::{Expr, FunctionId, GlobalId, Module, Span, StmtKind};

#[derive(Clone, Copy)]
enum Item {
    Function(FunctionId),
    Global(GlobalId),
}

impl Part {
    /// The kernels and the exported functions, with all that they use, in their present order.
    ///
    /// # Errors
    /// If one of those uses an import.
    ///
    /// # Panics
    /// If the part has an id that is not its module's.
    pub fn finish(self) -> Result<Module, LinkError> {
        let mut used_functions = SecondaryMap::<FunctionId, bool>::new();
        let mut used_globals = SecondaryMap::<GlobalId, bool>::new();
        let roots = self.module.functions.iter().filter(|&(id, function)| {
            match self.functions.get(&id).map(|symbol| symbol.linkage) {
                Some(Linkage::Export) => true,
                Some(Linkage::Import) => false,
                Some(Linkage::Inline) | None => function.kernel.is_some(),
            }
        });
        let mut pending: Vec<_> = roots.map(|(id, f)| (Item::Function(id), f.span)).collect();
        // Reversed, so that the error is about the first use.
        pending.reverse();
        while let Some((item, span)) = pending.pop() {
            let (is_used, symbol, name) = match item {
                Item::Function(id) => (
                    &mut used_functions[id],
                    self.functions.get(&id),
                    &self.module.functions[id].name,
                ),
                Item::Global(id) => {
                    (&mut used_globals[id], self.globals.get(&id), &self.module.globals[id].name)
                }
            };
            if let Some(Symbol { linkage: Linkage::Import, .. }) = symbol {
                let message = format!("'{name}' is declared but never defined");
                return Err(LinkError { message, span, conflict: None });
            }
            if !mem::replace(is_used, true) {
                pending.extend(uses(&self.module, item).into_iter().rev());
            }
        }

        let mut module = self.module;
        let functions = retain(&mut module.functions, &used_functions);
        let globals = retain(&mut module.globals, &used_globals);
        let ids = Renumbering { functions: &functions, globals: &globals };
        module.functions.values_mut().for_each(|function| ids.function(function));
        module.globals.values_mut().for_each(|global| ids.constant(&mut global.init));
        Ok(module)
    }
}

/// What an item refers to, and where.
fn uses(module: &Module, item: Item) -> Vec<(Item, Span)> {
    let mut found = Vec::new();
    match item {
        Item::Function(id) => module.functions[id].body.visit(&mut |stmt| match stmt.kind {
            StmtKind::Call { function, .. } => found.push((Item::Function(function), stmt.span)),
            StmtKind::Let(_, Expr::GlobalAddress(id)) => found.push((Item::Global(id), stmt.span)),
            _ => {}
        }),
        Item::Global(id) => {
            let global = &module.globals[id];
            let addresses = global.init.addresses().into_iter();
            found.extend(addresses.map(|id| (Item::Global(id), global.span)));
        }
    }
    found
}

/// Keeps the items that are used, and gives the new id of each of those by its old one.
fn retain<Id: EntityRef, T>(
    items: &mut PrimaryMap<Id, T>,
    is_used: &SecondaryMap<Id, bool>,
) -> Vec<Id> {
    let mut ids = Vec::new();
    for (id, item) in mem::take(items) {
        ids.push(items.next_key());
        if is_used[id] {
            items.push(item);
        }
    }
    ids
}
