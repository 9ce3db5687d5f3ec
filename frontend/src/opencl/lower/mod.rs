//! The typed tree to the IR. Nothing is optimised, and no code is copied.

mod body;
mod data;
mod expression;
mod flow;
mod jumps;
mod place;
mod reducible;
mod statement;

use cranelift_entity::SecondaryMap;
use refkern_ir::{self as ir, Module};

use self::{body::BodyLowering, data::Data};
use super::{
    lex::Symbols,
    report::Result,
    tree::{FunctionId, Unit},
};

pub fn lower(unit: &Unit, symbols: &Symbols) -> Result<Module> {
    let is_kept = kept_functions(unit);
    let kept = || {
        unit.functions
            .iter()
            .filter_map(|(id, f)| Some((id, f, f.body.as_ref().filter(|_| is_kept[id])?)))
    };
    let mut function_ids = SecondaryMap::new();
    for (index, (id, ..)) in (0..).zip(kept()) {
        function_ids[id] = Some(ir::FunctionId::from_u32(index));
    }
    let mut data = Data::new(unit, symbols);
    for (_, function, body) in kept() {
        let lowered = BodyLowering::new(unit, symbols, &mut data, &function_ids, body)?
            .function(function, body)?;
        data.module.functions.push(lowered);
    }
    data.finish()
}

/// All but the `static` and `inline` functions that nothing calls.
fn kept_functions(unit: &Unit) -> SecondaryMap<FunctionId, bool> {
    let roots =
        unit.functions.iter().filter(|(_, function)| function.is_kernel || !function.is_internal);
    let mut pending: Vec<FunctionId> = roots.map(|(id, _)| id).collect();
    let mut is_kept = SecondaryMap::new();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut is_kept[id], true) {
            pending.extend(unit.functions[id].body.iter().flat_map(|body| &body.callees));
        }
    }
    is_kept
}
