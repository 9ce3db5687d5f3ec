//! What each id stands for, and its conversion to the form that a use needs.
//!
//! Casts are put off until then. So an integer keeps the sign of the op that made it, and a pointer
//! keeps its target and its named space though SPIR-V has made it generic.

use refkern_ir::{Builder, Expr, Op, Scalar, Space, Span, Type, Value, VariableId, with_stack};
use spirv::{BuiltIn, Decoration};

use super::Body;
use crate::spirv::{
    binary::{Id, Instruction},
    constants::Folded,
    error::{Result, ensure, refuse},
    limits,
    program::Item,
    types::{Kind, Ty},
};

#[derive(Clone, Copy)]
pub struct Val<'a> {
    pub ty: &'a Ty,
    pub form: Form,
}

#[derive(Clone, Copy)]
pub enum Form {
    Value(Value),
    Bits(u64),
    Undefined,
    /// A pointer to a whole variable.
    Variable(VariableId),
    /// A pointer, this many bytes into a built-in variable.
    BuiltIn(BuiltIn, u64),
    /// A generic pointer, and the place of its cast to a named space. An optimiser may have moved
    /// that ahead of its guard, so it is carried out by the accesses.
    Narrowed(Value, Span),
}

/// The same value as another type of the same size.
pub fn coerce(b: &mut Builder, value: Value, to: Type) -> Result<Value> {
    let from = b.type_of(value);
    let is_number = |ty: Type| ty.scalar().is_some_and(|scalar| scalar != Scalar::Bool);
    let has_one_size = b.module.types.size(from) == b.module.types.size(to);
    Ok(match (from, to) {
        _ if from == to => value,
        (Type::Pointer(..), Type::Pointer(space, _)) => {
            let moved = in_space(b, value, space, true);
            b.bitcast(moved, to)
        }
        _ if has_one_size && is_number(from) && is_number(to) => b.bitcast(value, to),
        _ if has_one_size && (from.is_aggregate() || to.is_aggregate()) => {
            let copy = b.variable("", value);
            b.function.variables[copy].align = b.module.types.align(to);
            let address = b.address(copy);
            let pointer = retarget(b, address, to);
            b.load(pointer)
        }
        _ => refuse!(
            "an operand is {}, not {}",
            b.module.types.describe(from),
            b.module.types.describe(to)
        ),
    })
}

/// A pointer in another space, with the same target. What the IR cannot cast goes by its address.
pub fn in_space(b: &mut Builder, pointer: Value, to: Space, or_null: bool) -> Value {
    let Type::Pointer(from, target) = b.type_of(pointer) else { return pointer };
    let ty = Type::Pointer(to, target);
    match (from, to) {
        _ if from == to => pointer,
        (Space::Generic, Space::Private | Space::Local | Space::Global) => {
            b.typed(ty, Expr::CastSpace { pointer, or_null })
        }
        (Space::Private | Space::Local | Space::Global, Space::Generic) => {
            b.cast_space(pointer, to)
        }
        _ => {
            let address = b.bitcast(pointer, Type::U64);
            b.bitcast(address, ty)
        }
    }
}

/// A pointer with another target.
pub fn retarget(b: &mut Builder, pointer: Value, target: impl Into<Type>) -> Value {
    let Type::Pointer(space, _) = b.type_of(pointer) else { return pointer };
    let ty = b.types().pointer(space, target);
    b.bitcast(pointer, ty)
}

pub fn with_sign(ty: Type, is_signed: bool) -> Type {
    match ty.scalar().filter(|scalar| scalar.is_int()) {
        Some(scalar) => ty.with_scalar(if is_signed { scalar.signed() } else { scalar.unsigned() }),
        None => ty,
    }
}

impl<'a> Body<'a, '_> {
    pub(super) fn bind(&mut self, id: Id, ty: &'a Ty, form: Form) {
        self.values.insert(id, Val { ty, form });
    }

    pub(super) fn result_type(&self, instruction: Instruction) -> Result<&'a Ty> {
        self.unit.ty(instruction.word(0)?)
    }

    /// Makes `value` the result of an instruction.
    pub(super) fn define(&mut self, instruction: Instruction, mut value: Value) -> Result<()> {
        let (ty, own) = (self.result_type(instruction)?, self.b.type_of(value));
        let fits = match (own, ty.ir) {
            (Type::Pointer(..), Type::Pointer(..)) => true,
            _ => with_sign(own, false) == with_sign(ty.ir, false),
        };
        let describe = |ty| self.b.module.types.describe(ty);
        ensure!(fits, "it gives {}, but its result is {}", describe(own), describe(ty.ir));
        if ty.has_odd_width() {
            let mask = self.b.bits(own, ty.mask());
            value = self.op(Op::And, &[value, mask])?;
        }
        self.bind(instruction.word(1)?, ty, Form::Value(value));
        Ok(())
    }

    /// Appends an expression, and refuses one that breaks the IR's rules.
    pub(super) fn expr(&mut self, expr: Expr, stated: Option<Type>) -> Result<Value> {
        let ty = self.b.module.result_type(&self.b.function, &expr, stated)?;
        Ok(self.b.typed(ty, expr))
    }

    pub(super) fn op(&mut self, op: Op, operands: &[Value]) -> Result<Value> {
        self.expr(Expr::Op(op, operands.into()), None)
    }

    pub(super) fn get(&mut self, id: Id) -> Result<Val<'a>> {
        if let Some(&known) = self.values.get(&id) {
            return Ok(known);
        }
        let unit = self.unit;
        let is_outside = |own: &Instruction| {
            own.is(spirv::Op::SpecConstantOp) || unit.constants.contains_key(&id)
        };
        let Some(definition) = unit.index.definition(id).filter(is_outside) else {
            refuse!("%{id} is no value, or is used before it is defined");
        };
        let limit = limits::DEPTH;
        ensure!(self.depth < limit, "constants nest deeper than the limit of {limit}");
        self.depth += 1;
        let made = with_stack(|| self.in_prologue(|body| body.constant(definition)));
        made.map_err(|error| error.at(definition, unit.span(definition)))?;
        self.depth -= 1;
        self.values.get(&id).copied().ok_or_else(|| format!("%{id} has no value").into())
    }

    /// Binds a constant or a module-scope variable.
    fn constant(&mut self, definition: Instruction) -> Result<()> {
        let (id, ty) = (definition.word(1)?, self.result_type(definition)?);
        let form = match self.unit.constants.get(&id) {
            _ if definition.is(spirv::Op::Variable) => self.module_variable(id)?,
            _ if definition.is(spirv::Op::Undef) => Form::Undefined,
            Some(&Folded::Bits(bits)) if matches!(ty.kind, Kind::Bool | Kind::Number) => {
                Form::Bits(bits)
            }
            _ if definition.is(spirv::Op::SpecConstantOp) => {
                let words = [definition.take::<2>(0)?.as_slice(), definition.rest(3)].concat();
                let restated = definition.restated(definition.word(2)?, &words);
                ensure!(!restated.is(spirv::Op::FunctionCall), "a constant cannot call a function");
                return self.instruction(restated);
            }
            Some(Folded::Parts(parts)) if matches!(ty.kind, Kind::Vector(_)) => {
                // An optimiser leaves undefined the components that it does not need.
                let parts = parts
                    .iter()
                    .map(|&part| self.defined_part(part))
                    .collect::<Result<Vec<_>>>()?;
                Form::Value(self.vector_of(ty, &parts)?)
            }
            Some(Folded::Parts(_)) if ty.size > 0 => {
                let global = self.program.aggregate(self.b.module, (self.number, id), ty)?;
                let address = self.b.global_address(global);
                Form::Value(self.b.load(address))
            }
            Some(&Folded::Sampler(sampler)) => Form::Value(self.b.expr(Expr::Sampler(sampler))),
            _ => Form::Value(self.b.zero(ty.ir)),
        };
        self.bind(id, ty, form);
        Ok(())
    }

    fn module_variable(&mut self, id: Id) -> Result<Form> {
        if let Some(number) = self.unit.index.number(id, Decoration::BuiltIn) {
            let built_in = BuiltIn::from_u32(number);
            return Ok(Form::BuiltIn(
                built_in.ok_or_else(|| format!("the built-in {number} is unknown"))?,
                0,
            ));
        }
        let item = self.program.variable((self.number, id))?;
        if matches!(self.program.declaration(item)?.0, Space::Local | Space::Private) {
            return self.handed_variable(item);
        }
        let global = self.program.global(self.b.module, item)?;
        Ok(Form::Value(self.b.global_address(global)))
    }

    /// A module-scope local or private variable. A kernel declares it, and hands it to its helpers.
    pub(super) fn handed_variable(&mut self, item: Item) -> Result<Form> {
        if let Some(&known) = self.handed_forms.get(&item) {
            return Ok(known);
        }
        let (unit, (space, ty, initial)) =
            (&self.program.units[item.0], self.program.declaration(item)?);
        let form = if self.b.function.kernel.is_none() {
            Form::Value(self.b.pointer_param("", space, ty.ir))
        } else {
            self.in_prologue(|body| {
                let variable = body.b.declare(&unit.shown_name(item.1), ty.ir, space);
                body.b.function.variables[variable].align = unit.alignment(item.1);
                // The OpenCL environment gives local memory no initial value.
                if let Some(initial) = initial.filter(|_| space == Space::Private) {
                    let global = body.program.aggregate(body.b.module, (item.0, initial), ty)?;
                    let address = body.b.global_address(global);
                    let value = body.b.load(address);
                    body.b.set(variable, value);
                }
                Ok(Form::Variable(variable))
            })?
        };
        self.handed.push(item);
        Ok(*self.handed_forms.entry(item).or_insert(form))
    }

    /// An id's value, with whatever sign, or target and space, it has at hand.
    pub(super) fn value(&mut self, id: Id) -> Result<Value> {
        let val = self.get(id)?;
        self.materialise(val)
    }

    pub(super) fn materialise(&mut self, Val { ty, form }: Val) -> Result<Value> {
        Ok(match form {
            Form::Value(value) | Form::Narrowed(value, _) => value,
            Form::Bits(bits) => self.b.bits(ty.ir, bits),
            Form::Undefined => self.undefined(ty.ir),
            Form::Variable(variable) => self.b.address(variable),
            Form::BuiltIn(built_in, offset) => self.built_in_address(built_in, offset)?,
        })
    }

    pub(super) fn undefined(&mut self, ty: Type) -> Value {
        let variable = self.b.declare("undefined", ty, Space::Private);
        self.b.get(variable)
    }

    /// An id's value as a type of the same size.
    pub(super) fn value_as(&mut self, id: Id, to: Type) -> Result<Value> {
        let val = self.get(id)?;
        match val.form {
            Form::Bits(bits) if with_sign(to, false) == val.ty.ir => Ok(self.b.bits(to, bits)),
            _ => {
                let value = self.materialise(val)?;
                coerce(&mut self.b, value, to)
            }
        }
    }

    /// An id's value, with the IR's type for its own.
    pub(super) fn plain(&mut self, id: Id) -> Result<Value> {
        let ty = self.get(id)?.ty;
        self.value_as(id, ty.ir)
    }

    /// An id's value; an integer is read as signed or as unsigned.
    pub(super) fn number(&mut self, id: Id, is_signed: bool) -> Result<Value> {
        let ty = self.get(id)?.ty;
        let to = with_sign(ty.ir, is_signed);
        let value = self.value_as(id, to)?;
        if !is_signed || !ty.has_odd_width() {
            return Ok(value);
        }
        let unused = self.b.bits(to, (to.scalar().map_or(0, Scalar::bits) - ty.width).into());
        let raised = self.op(Op::Shl, &[value, unused])?;
        self.op(Op::Shr, &[raised, unused])
    }

    /// An integer, resized as an unsigned one.
    pub(super) fn resized(&mut self, id: Id, to: Scalar) -> Result<Value> {
        let val = self.get(id)?;
        ensure!(val.ty.width > 0 && val.ty.ir.components() == 1, "%{id} is no integer");
        if let Form::Bits(bits) = val.form {
            return Ok(self.b.bits(to.into(), bits));
        }
        let value = self.number(id, false)?;
        Ok(self.b.convert(value, to))
    }

    /// The bits of a scalar that is known before the kernel runs.
    pub(super) fn known(&mut self, id: Id) -> Result<Option<u64>> {
        Ok(if let Form::Bits(bits) = self.get(id)?.form { Some(bits) } else { None })
    }
}
