//! Puts back under its guard a load that an optimiser has moved ahead of it.
//!
//! LLVM knows that a variable can always be read, so it turns `if (c) x = shared;` into a load and a
//! select. Where `c` is false, that load may race with a store though the source has no race.

use refkern_ir::{Space, StmtKind, Type};
use rustc_hash::FxHashMap;
use spirv::Op::{self, *};

use super::{Body, arithmetic};
use crate::spirv::{
    binary::{Id, Instruction},
    error::Result,
};

/// How many instructions may lie between the load and the select.
const REACH: usize = 32;

impl<'a> Body<'a, '_> {
    /// Finds the loads of module-scope variables that only a nearby select uses.
    pub(super) fn find_guarded_loads(&mut self, code: &[Instruction<'a>]) {
        let mut uses = FxHashMap::<Id, usize>::default();
        for (at, select) in code.iter().enumerate().filter(|(_, one)| one.is(Select)) {
            let condition = select.word(2).and_then(|id| self.unit.type_of(id));
            if !condition.is_ok_and(|ty| ty.ir == Type::BOOL) {
                continue;
            }
            let before =
                code[..at].iter().rev().take(REACH).take_while(|&&one| self.only_reads(one));
            for load in before.filter(|one| one.is(Load)) {
                if let &[_, id, pointer, ..] = load.words
                    && select.rest(3).contains(&id)
                    && self.is_fixed_place(pointer)
                {
                    uses.insert(id, 0);
                }
            }
        }
        if uses.is_empty() {
            return;
        }
        for instruction in
            code.iter().filter(|&&one| self.unit.debug_op(one).is_none() && !one.is(Line))
        {
            for word in instruction.words {
                uses.entry(*word).and_modify(|count| *count += 1);
            }
        }
        // The load and the select name it once each.
        self.guarded_loads =
            uses.into_iter().filter(|&(_, count)| count == 2).map(|(id, _)| id).collect();
    }

    fn only_reads(&self, instruction: Instruction) -> bool {
        let is_pure = |op: Op| {
            arithmetic::plain_op(op).is_some()
                || matches!(
                    op,
                    Load | Select
                        | Bitcast
                        | UConvert
                        | SConvert
                        | CompositeExtract
                        | Line
                        | NoLine
                )
        };
        instruction.op.is_some_and(is_pure) || self.unit.debug_op(instruction).is_some()
    }

    /// Lowers a select of which one arm is such a load, and says whether it is one.
    pub(super) fn select_by_branch(&mut self, select: Instruction) -> Result<bool> {
        let [condition, then, otherwise] = select.take(2)?;
        if !self.guarded_loads.contains(&then) && !self.guarded_loads.contains(&otherwise) {
            return Ok(false);
        }
        let (ty, condition) = (self.result_type(select)?.ir, self.value_as(condition, Type::BOOL)?);
        let chosen = self.b.declare("", ty, Space::Private);
        let mut arm = |id: Id| {
            self.capture(|body| {
                if let Some(load) =
                    body.unit.index.definition(id).filter(|_| body.guarded_loads.contains(&id))
                {
                    let value = body.load(load)?;
                    body.define(load, value)?;
                }
                let value = body.value_as(id, ty)?;
                body.b.set(chosen, value);
                Ok(())
            })
        };
        let (then, otherwise) = (arm(then)?.0, arm(otherwise)?.0);
        self.b.push(StmtKind::If { condition, then, otherwise });
        let value = self.b.get(chosen);
        self.define(select, value).map(|()| true)
    }
}
