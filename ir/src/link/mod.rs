//! Joins what one module declares to what another defines.
//!
//! [`link`] puts [`Part`]s together into a larger one, which may still lack definitions.
//! [`Part::finish`] then makes a program of it. Recursion is left to the verifier.

mod finish;
mod renumber;
mod structs;

use std::{collections::BTreeMap, mem};

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use self::{renumber::Renumbering, structs::Structs};
use crate::{Function, FunctionId, GlobalId, Module, Span, Type};

/// A module that may use what it does not define. The spans of parts that are linked together point
/// into one [`Sources`](crate::Sources), and the result has the first part's.
#[derive(Clone, Debug, Default)]
pub struct Part {
    /// An imported function has its signature here, and an imported global its type. Their
    /// contents are ignored.
    pub module: Module,
    /// A function that is not listed is the part's own.
    pub functions: BTreeMap<FunctionId, Symbol>,
    /// A global that is not listed is the part's own.
    pub globals: BTreeMap<GlobalId, Symbol>,
}

/// How other parts know a function or a global.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Symbol {
    /// Overloads have different ones. Messages show the function's or the global's own name.
    pub name: String,
    /// Who defines it.
    pub linkage: Linkage,
    /// What the source's type says beyond the IR's, such as `void *` against `uchar *`. A
    /// declaration must have the same text as its definition.
    pub source_type: String,
    /// It is an imported array, and its definition may have any length.
    pub has_any_length: bool,
}

impl Symbol {
    /// A symbol whose type in the IR says everything.
    pub fn new(name: impl Into<String>, linkage: Linkage) -> Symbol {
        Symbol { name: name.into(), linkage, source_type: String::new(), has_any_length: false }
    }
}

/// Who defines a [`Symbol`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// This part does, and no other may.
    Export,
    /// This part does, and others may too. Each uses its own definition. An import gets the exported
    /// one, or else the first.
    Inline,
    /// Another part does.
    Import,
}

/// Why parts do not make a program.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct LinkError {
    /// What is wrong, with the name.
    pub message: String,
    /// The second definition, the declaration or the use.
    pub span: Span,
    /// The definition that it conflicts with, and a note to show there.
    pub conflict: Option<(Span, &'static str)>,
}

/// Joins parts, in order.
///
/// # Errors
/// Every name that is exported twice, and every import whose definition has another type.
///
/// # Panics
/// If a part has an id that is not its module's.
pub fn link(mut parts: Vec<Part>) -> Result<Part, Vec<LinkError>> {
    let mut linker = Linker { parts: &parts, structs: Structs::new(&parts), errors: Vec::new() };
    let functions = linker.resolve::<FunctionId>();
    let globals = linker.resolve::<GlobalId>();
    if !linker.errors.is_empty() {
        return Err(linker.errors);
    }
    let mut joined = Part::default();
    let types = linker.structs.merge(&mut joined.module.types);
    if let Some(first) = parts.first_mut() {
        joined.module.sources = mem::take(&mut first.module.sources);
    }
    let function_ids = number(parts.iter().map(|part| part.module.functions.len()), &functions);
    let global_ids = number(parts.iter().map(|part| part.module.globals.len()), &globals);
    for (index, (part, types)) in parts.into_iter().zip(&types).enumerate() {
        let ids = Renumbering { functions: &function_ids[index], globals: &global_ids[index] };
        let Part { module, functions: mut function_symbols, globals: mut global_symbols } = part;
        for (id, mut function) in module.functions {
            ids.function(&mut function);
            types.function(&mut function);
            let new = joined.module.functions.push(function);
            let symbol = function_symbols.remove(&id);
            if let Some(symbol) = symbol.filter(|_| !functions.contains_key(&(index, id))) {
                joined.functions.insert(new, symbol);
            }
        }
        for (id, mut global) in module.globals {
            ids.constant(&mut global.init);
            global.ty = types.ty(global.ty);
            let new = joined.module.globals.push(global);
            let symbol = global_symbols.remove(&id);
            if let Some(symbol) = symbol.filter(|_| !globals.contains_key(&(index, id))) {
                joined.globals.insert(new, symbol);
            }
        }
    }
    renumber::cast_addresses(&mut joined.module);
    Ok(joined)
}

/// The definition of each import that has one. Both are given with the index of their part.
type Resolved<Id> = FxHashMap<(usize, Id), (usize, Id)>;

/// For each part, what its ids stand for once all parts' lists, of these lengths, are one.
fn number<Id: Linked>(
    lengths: impl Iterator<Item = usize>,
    resolved: &Resolved<Id>,
) -> Vec<Vec<Id>> {
    let (mut ids, mut start) = (Vec::<Vec<Id>>::new(), 0);
    for length in lengths {
        ids.push((start..start + length).map(Id::new).collect());
        start += length;
    }
    for (&(part, import), &(owner, definition)) in resolved {
        ids[part][import.index()] = ids[owner][definition.index()];
    }
    ids
}

/// The id of a function or of a global.
trait Linked: EntityRef + std::hash::Hash + 'static {
    fn symbols(part: &Part) -> &BTreeMap<Self, Symbol>;
    fn name_and_span(self, module: &Module) -> (&str, Span);
    /// A function's result and parameters, or a global's type.
    fn types(self, module: &Module) -> Vec<Option<Type>>;
}

impl Linked for FunctionId {
    fn symbols(part: &Part) -> &BTreeMap<Self, Symbol> {
        &part.functions
    }

    fn name_and_span(self, module: &Module) -> (&str, Span) {
        (&module.functions[self].name, module.functions[self].span)
    }

    fn types(self, module: &Module) -> Vec<Option<Type>> {
        let function: &Function = &module.functions[self];
        let params = function.params.iter().map(|param| Some(function.type_of(param.value)));
        [function.result].into_iter().chain(params).collect()
    }
}

impl Linked for GlobalId {
    fn symbols(part: &Part) -> &BTreeMap<Self, Symbol> {
        &part.globals
    }

    fn name_and_span(self, module: &Module) -> (&str, Span) {
        (&module.globals[self].name, module.globals[self].span)
    }

    fn types(self, module: &Module) -> Vec<Option<Type>> {
        vec![Some(module.globals[self].ty)]
    }
}

struct Linker<'a> {
    parts: &'a [Part],
    structs: Structs<'a>,
    errors: Vec<LinkError>,
}

impl Linker<'_> {
    fn resolve<Id: Linked>(&mut self) -> Resolved<Id> {
        let parts = self.parts;
        let with_linkage = |linkage: Linkage| {
            let all = parts.iter().enumerate().flat_map(|(index, part)| {
                Id::symbols(part).iter().map(move |(&id, symbol)| ((index, id), symbol))
            });
            all.filter(move |(_, symbol)| symbol.linkage == linkage)
        };
        let mut definitions = FxHashMap::default();
        for (this, symbol) in with_linkage(Linkage::Export).chain(with_linkage(Linkage::Inline)) {
            let (first, _) = *definitions.entry(&symbol.name).or_insert((this, symbol));
            if first != this && symbol.linkage == Linkage::Export {
                self.conflict(this, "in more than one object", first, "it is also defined here");
            }
        }
        let mut resolved = Resolved::default();
        for (import, symbol) in with_linkage(Linkage::Import) {
            let Some(&(definition, defined)) = definitions.get(&symbol.name) else { continue };
            if symbol.source_type == defined.source_type
                && self.have_one_type(import, definition, symbol.has_any_length)
            {
                resolved.insert(import, definition);
            } else {
                self.conflict(import, "with another type", definition, "this is its definition");
            }
        }
        resolved
    }

    fn have_one_type<Id: Linked>(
        &mut self,
        a: (usize, Id),
        b: (usize, Id),
        any_length: bool,
    ) -> bool {
        let [ours, theirs] = [a, b].map(|(part, id)| {
            let module = &self.parts[part].module;
            let compared = |ty| match ty {
                Type::Array(element, _) if any_length => (part, Type::Array(element, 1)),
                _ => (part, ty),
            };
            id.types(module).into_iter().map(|ty| ty.map(compared)).collect::<Vec<_>>()
        });
        ours.iter().map(Option::is_some).eq(theirs.iter().map(Option::is_some))
            && self
                .structs
                .unify(ours.into_iter().flatten().zip(theirs.into_iter().flatten()).collect())
    }

    fn conflict<Id: Linked>(
        &mut self,
        this: (usize, Id),
        how: &str,
        other: (usize, Id),
        note: &'static str,
    ) {
        let [(name, span), (_, other)] =
            [this, other].map(|(part, id)| id.name_and_span(&self.parts[part].module));
        let message = format!("'{name}' is defined {how}");
        self.errors.push(LinkError { message, span, conflict: Some((other, note)) });
    }
}
