//! Lowers a [late](super::late) value where it is used, under the guard of that use.

use refkern_ir::{Expr, Space, StmtKind, Type, Value};
use spirv::Op;

use super::{
    Body, coerce,
    late::{Late, Source, only_computes},
    optimised::REACH,
    values::retarget,
};
use crate::spirv::{
    binary::{Id, Instruction},
    error::{Result, ensure},
    limits,
};

impl<'a> Body<'a, '_> {
    /// Lowers an instruction, and the late values that it needs.
    pub(super) fn with_late_operands(&mut self, instruction: Instruction) -> Result<()> {
        if instruction.is(Op::Load)
            && let Some(&(guard, truth)) = self.guarded_loads.get(&instruction.word(1)?)
            && self.compute_early(guard, &mut { REACH })?
        {
            return self.load_if(instruction, guard, truth);
        }
        if self.late.is_empty() {
            return self.instruction(instruction);
        }
        let is_late =
            |position| instruction.word(position).is_ok_and(|id| self.late.contains_key(&id));
        let value = match instruction.op {
            _ if !self.is_choice(instruction) => None,
            Some(Op::Select) if is_late(3) || is_late(4) => {
                let [condition, then, otherwise] = instruction.take(2)?;
                Some(self.choose_by_branch(instruction, condition, [then, otherwise])?)
            }
            Some(op @ (Op::LogicalAnd | Op::LogicalOr)) if is_late(2) != is_late(3) => {
                let [x, y] = instruction.take(2)?;
                let (guard, rest) = if is_late(2) { (y, x) } else { (x, y) };
                let arms = if op == Op::LogicalAnd { [rest, guard] } else { [guard, rest] };
                Some(self.choose_by_branch(instruction, guard, arms)?)
            }
            _ => None,
        };
        if let Some(value) = value {
            return self.define(instruction, value);
        }
        let own = instruction.word(1).ok().filter(|&id| self.defines(instruction, id));
        for &id in instruction.words.iter().filter(|&&id| Some(id) != own) {
            self.compute_if_late(id)?;
        }
        self.instruction(instruction)
    }

    pub(super) fn compute_if_late(&mut self, id: Id) -> Result<()> {
        let Some(&Late { definition, source, .. }) = self.late.get(&id) else { return Ok(()) };
        ensure!(self.depth < limits::DEPTH, "%{id} is used before it is defined");
        self.program.spend(1)?;
        self.depth += 1;
        match source {
            Some(source) => {
                self.load_again(source).and_then(|value| self.define(definition, value))?
            }
            None => refkern_ir::with_stack(|| self.with_late_operands(definition))?,
        }
        self.depth -= 1;
        Ok(())
    }

    /// Gives whether a value can be had ahead of its definition, within so many instructions.
    fn compute_early(&mut self, id: Id, budget: &mut usize) -> Result<bool> {
        if self.late.contains_key(&id) || *budget == 0 {
            return Ok(false);
        }
        if self.values.contains_key(&id) || self.unit.constants.contains_key(&id) {
            return Ok(true);
        }
        *budget -= 1;
        let definition =
            self.unit.index.definition(id).filter(|own| own.op.is_some_and(only_computes));
        let Some(definition) = definition else { return Ok(false) };
        let count = if definition.is(Op::CompositeExtract) { 1 } else { 3 };
        for &operand in definition.rest(2).iter().take(count) {
            if !self.compute_early(operand, budget)? {
                return Ok(false);
            }
        }
        self.instruction(definition).map(|()| true)
    }

    fn load_if(&mut self, load: Instruction, guard: Id, truth: bool) -> Result<()> {
        let (ty, condition) = (self.result_type(load)?.ir, self.value_as(guard, Type::BOOL)?);
        let unused = self.b.zero(ty);
        let loaded = self.b.variable("", unused);
        let (mut then, ()) = self.capture(|body| {
            let value = body.load(load).and_then(|value| coerce(&mut body.b, value, ty))?;
            body.b.set(loaded, value);
            Ok(())
        })?;
        let otherwise = if truth { Default::default() } else { std::mem::take(&mut then) };
        self.b.push(StmtKind::If { condition, then, otherwise });
        let value = self.b.get(loaded);
        self.define(load, value)
    }

    fn load_again(&mut self, Source { place, load }: Source) -> Result<Value> {
        let (ty, start) = (self.result_type(load)?, self.pointer(place.variable)?);
        let (moved, access) =
            (self.moved(start, place.offset, ty.ir), self.access(load.word(2)?, load.rest(3), ty)?);
        let pointer = retarget(&mut self.b, moved, ty.ir);
        self.expr(Expr::Load { pointer, access }, None)
    }

    fn choose_by_branch(&mut self, choice: Instruction, guard: Id, arms: [Id; 2]) -> Result<Value> {
        self.compute_if_late(guard)?;
        let (ty, condition) = (self.result_type(choice)?.ir, self.value_as(guard, Type::BOOL)?);
        let chosen = self.b.declare("", ty, Space::Private);
        let mut arm = |id: Id| {
            self.capture(|body| {
                body.compute_if_late(id)?;
                let value = body.value_as(id, ty)?;
                body.b.set(chosen, value);
                Ok(())
            })
        };
        let (then, otherwise) = (arm(arms[0])?.0, arm(arms[1])?.0);
        self.b.push(StmtKind::If { condition, then, otherwise });
        Ok(self.b.get(chosen))
    }
}
