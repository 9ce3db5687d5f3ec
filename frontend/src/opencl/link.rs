//! Joins what one translation unit declares to what another defines.

use refkern_ir::{GlobalId, Span};
use rustc_hash::FxHashMap;

use super::{
    lex::{Symbol, Symbols},
    report::{Report, Result},
    tree::{Function, FunctionId, Unit},
    types::{Kind, RecordId, Types},
};

/// What stands for each declaration. Anything that is not listed stands for itself.
#[derive(Default)]
pub struct Links {
    functions: FxHashMap<FunctionId, FunctionId>,
    globals: FxHashMap<GlobalId, GlobalId>,
    /// Each unit has its own copy of a struct that crosses between them, but the IR has one.
    records: FxHashMap<RecordId, RecordId>,
}

impl Links {
    pub fn resolve(unit: &Unit, symbols: &Symbols, report: &mut Report) -> Result<Links> {
        let mut linker = Linker { unit, symbols, report, links: Links::default() };
        linker.functions()?;
        linker.globals()?;
        Ok(linker.links)
    }

    pub fn function(&self, id: FunctionId) -> FunctionId {
        *self.functions.get(&id).unwrap_or(&id)
    }

    pub fn global(&self, id: GlobalId) -> GlobalId {
        *self.globals.get(&id).unwrap_or(&id)
    }

    pub fn record(&self, mut id: RecordId) -> RecordId {
        while let Some(&next) = self.records.get(&id) {
            id = next;
        }
        id
    }

    /// Whether each pair is one type. If all are, their records are one from now on.
    fn unify(&mut self, types: &Types, mut pairs: Vec<(Kind, Kind)>) -> bool {
        let mut joined = Vec::new();
        while let Some(pair) = pairs.pop() {
            let agrees = match pair {
                (Kind::Pointer(a), Kind::Pointer(b)) => {
                    pairs.push((types[a].kind, types[b].kind));
                    types[a].space() == types[b].space()
                }
                (Kind::Array(a, m), Kind::Array(b, n)) => {
                    pairs.push((types[a].kind, types[b].kind));
                    m == n
                }
                (Kind::Record(a), Kind::Record(b)) => {
                    let (a, b) = (self.record(a), self.record(b));
                    let (from, to) =
                        if types.records[a].layout.is_some() { (b, a) } else { (a, b) };
                    from == to || {
                        // Joined before their members are compared, which may lead back to them.
                        self.records.insert(from, to);
                        joined.push(from);
                        have_same_shape(types, from, to, &mut pairs)
                    }
                }
                (a, b) => a == b,
            };
            if !agrees {
                joined.iter().for_each(|id| _ = self.records.remove(id));
                return false;
            }
        }
        true
    }
}

/// Whether two records agree in all but their members' types, which go into `pairs`.
fn have_same_shape(types: &Types, a: RecordId, b: RecordId, pairs: &mut Vec<(Kind, Kind)>) -> bool {
    let (a, b) = (&types.records[a], &types.records[b]);
    let (Some(of_a), Some(of_b)) = (a.layout, b.layout) else {
        return a.is_union == b.is_union && a.name == b.name;
    };
    let members = a.members.iter().zip(&b.members);
    pairs.extend(members.clone().map(|(a, b)| (a.ty.kind, b.ty.kind)));
    (a.is_union, a.members.len(), of_a.size) == (b.is_union, b.members.len(), of_b.size)
        && of_a.align == of_b.align
        && members.clone().all(|(a, b)| (a.name, a.offset) == (b.name, b.offset))
}

struct Linker<'a> {
    unit: &'a Unit,
    symbols: &'a Symbols,
    report: &'a mut Report,
    links: Links,
}

impl Linker<'_> {
    fn functions(&mut self) -> Result<()> {
        let all = &self.unit.functions;
        let (mut defined, declared): (Vec<_>, Vec<_>) =
            all.keys().filter(|&id| !all[id].is_static).partition(|&id| all[id].body.is_some());
        // An inline definition serves other units only where there is no ordinary one.
        let is_inline = |function: &Function| function.is_internal && !function.is_kernel;
        defined.sort_by_key(|&id| is_inline(&all[id]));
        let mut by_name = FxHashMap::<Symbol, Vec<FunctionId>>::default();
        for id in defined {
            let (function, earlier) = (&all[id], by_name.entry(all[id].name).or_default());
            match self.namesake(function, earlier) {
                None => earlier.push(id),
                Some(_) if is_inline(function) => {}
                Some(first) => self.defined_twice(function.name, function.span, all[first].span)?,
            }
        }
        for id in declared {
            let function = &all[id];
            let candidates = by_name.get(&function.name).map_or(&[][..], Vec::as_slice);
            let Some(found) = self.namesake(function, candidates) else { continue };
            let results = vec![(function.result, all[found].result)];
            if self.have_same_params(function, &all[found])
                && self.links.unify(&self.unit.types, results)
            {
                self.links.functions.insert(id, found);
            } else {
                self.mismatch(function.name, function.span, all[found].span)?;
            }
        }
        Ok(())
    }

    /// The one among functions of this one's name that is no other overload.
    fn namesake(&self, function: &Function, candidates: &[FunctionId]) -> Option<FunctionId> {
        let signature = |function: &Function| -> Vec<String> {
            function.params.iter().map(|param| self.unit.types.describe(param.kind)).collect()
        };
        candidates.iter().copied().find(|&id| {
            let other = &self.unit.functions[id];
            !(function.is_overloadable || other.is_overloadable)
                || signature(function) == signature(other)
        })
    }

    fn have_same_params(&mut self, a: &Function, b: &Function) -> bool {
        let pairs = a.params.iter().zip(&b.params).map(|(a, b)| (a.kind, b.kind)).collect();
        a.params.len() == b.params.len() && self.links.unify(&self.unit.types, pairs)
    }

    fn globals(&mut self) -> Result<()> {
        let (all, types) = (&self.unit.globals, &self.unit.types);
        let (defined, declared): (Vec<_>, Vec<_>) = all
            .iter()
            .filter(|(_, global)| global.is_external)
            .partition(|(_, g)| g.value.is_some());
        let mut by_name = FxHashMap::default();
        for (id, global) in defined {
            let first = *by_name.entry(global.name).or_insert(id);
            if first != id {
                self.defined_twice(global.name, global.span, all[first].span)?;
            }
        }
        for (id, global) in declared {
            let Some(&found) = by_name.get(&global.name) else { continue };
            let pair = match (global.ty.kind, all[found].ty.kind) {
                (Kind::Array(a, None), Kind::Array(b, _)) => (types[a].kind, types[b].kind),
                pair => pair,
            };
            if self.links.unify(types, vec![pair]) {
                self.links.globals.insert(id, found);
            } else {
                self.mismatch(global.name, global.span, all[found].span)?;
            }
        }
        Ok(())
    }

    fn defined_twice(&mut self, name: Symbol, second: Span, first: Span) -> Result<()> {
        let message = format!("'{}' is defined in more than one object", &self.symbols[name]);
        self.report.conflict(second, message, first, "it is also defined here")
    }

    fn mismatch(&mut self, name: Symbol, declaration: Span, definition: Span) -> Result<()> {
        let message = format!("'{}' is defined with another type", &self.symbols[name]);
        self.report.conflict(declaration, message, definition, "this is its definition")
    }
}
