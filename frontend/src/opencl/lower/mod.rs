//! The typed tree to the IR. Nothing is optimised, and no code is copied.

mod body;
mod built;
mod bytes;
mod data;
mod expression;
mod flow;
mod int128;
mod labels;
mod operands;
mod place;
mod statement;

use cranelift_entity::{EntityRef, SecondaryMap};
use refkern_ir::{
    self as ir, Span,
    link::Part,
    structure::{Graph, Node},
};
use rustc_hash::FxHashMap;

use self::{body::BodyLowering, data::Data};
use super::{
    lex::Symbols,
    linkage::Linkages,
    report::Result,
    tree::{Body, Function, FunctionId, Unit},
};

pub fn lower(unit: &Unit, linkages: &Linkages, symbols: &Symbols) -> Result<Part> {
    let needed = needed_functions(unit, linkages);
    let mut function_ids = SecondaryMap::new();
    for (index, &id) in needed.iter().enumerate() {
        function_ids[id] = Some(ir::FunctionId::new(index));
    }
    let mut data = Data::new(unit, linkages, symbols);
    for id in needed {
        let function = &unit.functions[id];
        let lowered = match &function.body {
            Some(body) => BodyLowering::new(unit, symbols, &mut data, &function_ids, body)?
                .function(function, body)?,
            None => data.declaration(function),
        };
        let lowered = data.part.module.functions.push(lowered);
        data.part.functions.extend(linkages.of_function(unit, function).map(|s| (lowered, s)));
    }
    Ok(data.finish())
}

/// The functions that the program or other units may use, and all that those call. The ones that
/// are only declared come last.
fn needed_functions(unit: &Unit, linkages: &Linkages) -> Vec<FunctionId> {
    let roots = unit.functions.iter().filter(|(_, function)| linkages.is_needed(unit, function));
    let mut pending: Vec<FunctionId> = roots.map(|(id, _)| id).collect();
    let mut is_needed = SecondaryMap::new();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut is_needed[id], true) {
            pending.extend(unit.functions[id].body.iter().flat_map(|body| &body.calls));
        }
    }
    let mut needed: Vec<_> = unit.functions.keys().filter(|&id| is_needed[id]).collect();
    needed.sort_by_key(|&id| unit.functions[id].body.is_none());
    needed
}

/// The first irreducible loop that can be reached in any function, even one that nothing calls.
/// A function that cannot be lowered is passed over, since [`lower`] reports it if it is needed.
pub fn irreducible_loop(unit: &Unit, symbols: &Symbols) -> Option<Span> {
    let is_nested =
        |&(switch, label): &_| unit.labels[label].position.is_some_and(|at| at.block != switch);
    let may_have_one = |body: &&Body| !body.gotos.is_empty() || body.cases.iter().any(is_nested);
    let linkages = Linkages::new(&[], symbols);
    let mut data = Data::new(unit, &linkages, symbols);
    // Which function a call leads to makes no difference here.
    let function_ids = SecondaryMap::with_default(Some(ir::FunctionId::new(0)));
    unit.functions.values().find_map(|function: &Function| {
        let body = function.body.as_ref().filter(may_have_one)?;
        let lowering = BodyLowering::new(unit, symbols, &mut data, &function_ids, body).ok()?;
        reachable_irreducible_loop(lowering.function(function, body).ok()?)
    })
}

fn reachable_irreducible_loop(mut function: ir::Function) -> Option<Span> {
    let spans: FxHashMap<_, _> = function.irreducible_loops.iter().copied().collect();
    // Structuring leaves out the code that nothing leads to.
    let (label, body) = (function.labels.push(String::new()), std::mem::take(&mut function.body));
    let graph =
        Graph { nodes: vec![Node { label, body, span: function.span }], scopes: Vec::new() };
    let mut found = None;
    graph.structure(&mut function).ok()?.visit(&mut |stmt| {
        if let ir::StmtKind::Loop { label, .. } = stmt.kind {
            found = found.or(spans.get(&label).copied());
        }
    });
    found
}
