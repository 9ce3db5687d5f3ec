//! The typed tree to the IR. Nothing is optimised, and no code is copied.

mod body;
mod bytes;
mod data;
mod expression;
mod flow;
mod int128;
mod jumps;
mod meetings;
mod operands;
mod place;
mod statement;

use cranelift_entity::SecondaryMap;
use refkern_ir::{self as ir, Module};

use self::{body::BodyLowering, data::Data};
use super::{
    lex::Symbols,
    link::Links,
    report::Result,
    tree::{FunctionId, Unit},
};

pub fn lower(unit: &Unit, links: &Links, symbols: &Symbols) -> Result<Module> {
    let is_kept = kept_functions(unit, links);
    let kept = || {
        unit.functions
            .iter()
            .filter_map(|(id, f)| Some((id, f, f.body.as_ref().filter(|_| is_kept[id])?)))
    };
    meetings::check(unit, links, kept().map(|(.., body)| body))?;
    let mut function_ids = SecondaryMap::new();
    for (index, (id, ..)) in (0..).zip(kept()) {
        function_ids[id] = Some(ir::FunctionId::from_u32(index));
    }
    for declared in unit.functions.keys() {
        function_ids[declared] = function_ids[links.function(declared)];
    }
    let mut data = Data::new(unit, links, symbols);
    for (_, function, body) in kept() {
        let lowered = BodyLowering::new(unit, symbols, &mut data, &function_ids, body)?
            .function(function, body)?;
        data.module.functions.push(lowered);
    }
    data.finish()
}

/// All but the `static` and `inline` functions that nothing calls.
fn kept_functions(unit: &Unit, links: &Links) -> SecondaryMap<FunctionId, bool> {
    let roots = unit.functions.iter().filter(|(_, function)| {
        function.body.is_some() && (function.is_kernel || !function.is_internal)
    });
    let mut pending: Vec<FunctionId> = roots.map(|(id, _)| id).collect();
    let mut is_kept = SecondaryMap::new();
    while let Some(id) = pending.pop().map(|id| links.function(id)) {
        if !std::mem::replace(&mut is_kept[id], true) {
            let calls = unit.functions[id].body.iter().flat_map(|body| &body.calls);
            pending.extend(calls.map(|&(callee, _)| callee));
        }
    }
    is_kept
}
