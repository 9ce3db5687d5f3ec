//! Vectors, arrays and structs as values, and selection.

use refkern_ir::{Access, Expr, Op, Scalar, Space, StmtKind, Type, Value, VariableId};

use super::{
    Body, Form, coerce,
    values::{retarget, with_sign},
};
use crate::spirv::{
    binary::{Id, Instruction},
    error::{Result, ensure},
    types::{Kind, Ty},
};

impl<'a> Body<'a, '_> {
    /// One component of a vector, or a scalar itself.
    pub(super) fn component(&mut self, value: Value, component: u8) -> Value {
        if self.b.type_of(value).components() == 1 {
            value
        } else {
            self.b.swizzle(value, &[component])
        }
    }

    /// A vector of several parts, or the only one.
    pub(super) fn composed(&mut self, parts: &[Value]) -> Result<Value> {
        if let [only] = *parts { Ok(only) } else { self.expr(Expr::Compose(parts.into()), None) }
    }

    /// `condition ? then : otherwise`; component by component for a vector of conditions.
    pub(super) fn choose(
        &mut self,
        condition: Value,
        then: Value,
        otherwise: Value,
    ) -> Result<Value> {
        let count = self.b.type_of(condition).components();
        if count == 1 {
            return self.op(Op::Choose, &[condition, then, otherwise]);
        }
        let has_count =
            [then, otherwise].iter().all(|&arm| self.b.type_of(arm).components() == count);
        ensure!(has_count, "its operands differ in their counts of components");
        let mut parts = Vec::new();
        for at in 0..count {
            let mut operands =
                [condition, then, otherwise].map(|vector| self.component(vector, at));
            operands[0] = self.b.convert(operands[0], Scalar::Bool);
            parts.push(self.op(Op::Choose, &operands)?);
        }
        self.composed(&parts)
    }

    pub(super) fn select(&mut self, instruction: Instruction) -> Result<()> {
        let [condition, then, otherwise] = instruction.take(2)?;
        if let Some(known) = self.known(condition)? {
            return self.copy_object(instruction, if known != 0 { then } else { otherwise });
        }
        let mut ty = self.result_type(instruction)?.ir;
        let condition = self.value(condition)?;
        if let (Type::Pointer(..), Form::Value(first), Form::Value(second)) =
            (ty, self.get(then)?.form, self.get(otherwise)?.form)
            && self.space_of(first) == self.space_of(second)
        {
            ty = self.b.type_of(first);
        }
        let (then, otherwise) = (self.value_as(then, ty)?, self.value_as(otherwise, ty)?);
        let value = if ty.is_aggregate() {
            let (condition, chosen) =
                (coerce(&mut self.b, condition, Type::BOOL)?, self.b.variable("", otherwise));
            self.b.if_then(condition, |b| b.set(chosen, then));
            self.b.get(chosen)
        } else {
            self.choose(condition, then, otherwise)?
        };
        self.define(instruction, value)
    }

    /// A vector or a component from which another is built. An optimiser leaves undefined what it
    /// does not need, and may then compute with all components; so that is zero.
    pub(super) fn defined_part(&mut self, id: Id) -> Result<Value> {
        let val = self.get(id)?;
        if matches!(val.form, Form::Undefined) {
            Ok(self.b.zero(val.ty.ir))
        } else {
            self.plain(id)
        }
    }

    /// A scalar or a vector, as it lies in a vector of type `ty`.
    fn as_component(&mut self, ty: &Ty, part: Value) -> Result<Value> {
        let own = self.b.type_of(part);
        if own == Type::BOOL {
            let masks = [self.b.constant(-1i8), self.b.constant(0i8)];
            return self.op(Op::Choose, &[part, masks[0], masks[1]]);
        }
        coerce(&mut self.b, part, with_sign(own, ty.is_truths()))
    }

    pub(super) fn vector_of(&mut self, ty: &Ty, parts: &[Value]) -> Result<Value> {
        ensure!(parts.len() <= 16, "it has too many parts");
        let parts =
            parts.iter().map(|&part| self.as_component(ty, part)).collect::<Result<Vec<_>>>()?;
        let vector = self.composed(&parts)?;
        coerce(&mut self.b, vector, ty.ir)
    }

    pub(super) fn aggregate_of(&mut self, ty: &Ty, parts: &[Value]) -> Result<Value> {
        ensure!(parts.len() == ty.len() as usize, "it has {} parts, not {}", parts.len(), ty.len());
        let variable = self.b.declare("", ty.ir, Space::Private);
        for (index, &part) in (0..).zip(parts) {
            let (own, offset) = self.unit.part(ty, index)?;
            self.put(variable, offset, own, part)?;
        }
        Ok(self.b.get(variable))
    }

    fn place_in(&mut self, variable: VariableId, offset: u64, ty: Type) -> Value {
        let whole = self.b.address(variable);
        let place = self.moved(whole, offset as i64, ty);
        retarget(&mut self.b, place, ty)
    }

    fn put(&mut self, variable: VariableId, offset: u64, ty: &Ty, value: Value) -> Result<()> {
        if ty.size > 0 {
            let (value, pointer) =
                (coerce(&mut self.b, value, ty.ir)?, self.place_in(variable, offset, ty.ir));
            self.b.push(StmtKind::Store { pointer, value, access: Access::aligned(1) });
        }
        Ok(())
    }

    pub(super) fn construct(&mut self, instruction: Instruction) -> Result<Value> {
        let (ty, ids) = (self.result_type(instruction)?, self.unit.continued(instruction, 2));
        if matches!(ty.kind, Kind::Vector(_)) {
            let parts = ids.map(|id| self.defined_part(id)).collect::<Result<Vec<_>>>()?;
            return self.vector_of(ty, &parts);
        }
        let parts = ids.map(|id| self.value(id)).collect::<Result<Vec<_>>>()?;
        self.aggregate_of(ty, &parts)
    }

    /// Follows indices through arrays and structs. Gives the type and the offset of what they lead
    /// to, and the component if that is a vector and one more index is left.
    fn descend(&self, mut ty: &'a Ty, indices: &[u32]) -> Result<(&'a Ty, u64, Option<u8>)> {
        let mut offset = 0;
        for (position, &index) in indices.iter().enumerate() {
            let (part, within) = self.unit.part(ty, index)?;
            if matches!(ty.kind, Kind::Vector(_)) && position + 1 == indices.len() {
                return Ok((ty, offset, Some(index as u8)));
            }
            (ty, offset) = (part, offset + within);
        }
        Ok((ty, offset, None))
    }

    fn read_part(&mut self, variable: VariableId, offset: u64, ty: &Ty) -> Value {
        if ty.size == 0 {
            return self.b.zero(ty.ir);
        }
        let place = self.place_in(variable, offset, ty.ir);
        self.load_unaligned(place, ty.ir)
    }

    fn read_component(&mut self, ty: &Ty, vector: Value, component: u8) -> Value {
        let value = self.b.swizzle(vector, &[component]);
        if ty.is_truths() { self.b.convert(value, Scalar::Bool) } else { value }
    }

    pub(super) fn extract(&mut self, instruction: Instruction) -> Result<Value> {
        let id = instruction.word(2)?;
        let (whole, mut value) = (self.get(id)?.ty, self.value(id)?);
        let (ty, offset, component) = self.descend(whole, instruction.rest(3))?;
        if !matches!(whole.kind, Kind::Vector(_)) {
            let variable = self.b.variable("", value);
            value = self.read_part(variable, offset, ty);
        }
        Ok(component.map_or(value, |component| self.read_component(ty, value, component)))
    }

    pub(super) fn insert(&mut self, instruction: Instruction) -> Result<Value> {
        let [part, id] = instruction.take(2)?;
        let (whole, mut part) = (self.get(id)?.ty, self.value(part)?);
        let (ty, offset, component) = self.descend(whole, instruction.rest(4))?;
        if let (Kind::Vector(_), Some(component)) = (&whole.kind, component) {
            let vector = self.defined_part(id)?;
            return self.with_component(ty, vector, component, part);
        }
        let value = self.value(id)?;
        let variable = self.b.variable("", value);
        if let Some(component) = component {
            let vector = self.read_part(variable, offset, ty);
            part = self.with_component(ty, vector, component, part)?;
        }
        self.put(variable, offset, ty, part)?;
        Ok(self.b.get(variable))
    }

    fn with_component(
        &mut self,
        ty: &Ty,
        vector: Value,
        component: u8,
        part: Value,
    ) -> Result<Value> {
        let part = self.as_component(ty, part)?;
        self.expr(Expr::Insert { vector, components: [component][..].into(), part }, None)
    }

    pub(super) fn shuffle(&mut self, instruction: Instruction) -> Result<Value> {
        let [first, second] = instruction.take(2)?;
        let (ty, picks) = (self.result_type(instruction)?, instruction.rest(4));
        let scalar = ty.ir.scalar().filter(|_| picks.len() == ty.len() as usize);
        let scalar = scalar.ok_or("its result is no vector of that many components")?;
        let vectors = [self.defined_part(first)?, self.defined_part(second)?];
        let [count, more] = vectors.map(|vector| u32::from(self.b.type_of(vector).components()));
        if picks.iter().all(|&pick| pick < count) {
            return self.expr(
                Expr::Swizzle(vectors[0], picks.iter().map(|&pick| pick as u8).collect()),
                None,
            );
        }
        let mut parts = Vec::new();
        for &pick in picks {
            ensure!(
                pick == u32::MAX || pick < count + more,
                "the vectors have no component {pick}"
            );
            parts.push(match pick {
                u32::MAX => self.b.zero(scalar.into()),
                _ if pick < count => self.component(vectors[0], pick as u8),
                _ => self.component(vectors[1], (pick - count) as u8),
            });
        }
        self.composed(&parts)
    }

    /// For each component of a vector, whether an index names it; and whether it names none.
    fn matches(&mut self, ty: &Ty, index: Id) -> Result<(Vec<Value>, Value)> {
        ensure!(matches!(ty.kind, Kind::Vector(_)), "its operand is no vector");
        let index = self.resized(index, Scalar::U64)?;
        let mut compare = |op, number: u32| {
            let number = self.b.constant(u64::from(number));
            self.b.op(op, &[index, number])
        };
        Ok(((0..ty.len()).map(|at| compare(Op::Eq, at)).collect(), compare(Op::Ge, ty.len())))
    }

    fn undefined_beyond(&mut self, value: Value, when: Value) -> Result<Value> {
        self.expr(Expr::Poison { value, when, why: "the index is beyond the vector".into() }, None)
    }

    pub(super) fn extract_dynamic(&mut self, instruction: Instruction) -> Result<Value> {
        let [id, index] = instruction.take(2)?;
        let (ty, vector) = (self.get(id)?.ty, self.value(id)?);
        let (matches, is_beyond) = self.matches(ty, index)?;
        let mut chosen = self.read_component(ty, vector, 0);
        for (component, is_named) in (0..).zip(matches).skip(1) {
            let own = self.read_component(ty, vector, component);
            chosen = self.op(Op::Choose, &[is_named, own, chosen])?;
        }
        self.undefined_beyond(chosen, is_beyond)
    }

    pub(super) fn insert_dynamic(&mut self, instruction: Instruction) -> Result<Value> {
        let [id, part, index] = instruction.take(2)?;
        let (ty, vector, part) = (self.get(id)?.ty, self.defined_part(id)?, self.value(part)?);
        let ((matches, is_beyond), part) = (self.matches(ty, index)?, self.as_component(ty, part)?);
        let mut parts = Vec::new();
        for (component, is_named) in (0..).zip(matches) {
            let own = self.component(vector, component);
            parts.push(self.op(Op::Choose, &[is_named, part, own])?);
        }
        let vector = self.composed(&parts)?;
        self.undefined_beyond(vector, is_beyond)
    }
}
