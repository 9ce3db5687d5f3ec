//! A function's parameters and its result.

use refkern_ir::{Param, Space, Type, Value};
use spirv::{
    Decoration, FunctionParameterAttribute as Attribute, NonsemanticShaderDebuginfo100Op as Debug,
    Op,
};

use super::{Body, Form, coerce};
use crate::spirv::{
    binary::{Id, Instruction},
    error::Result,
    types::{Kind, Ty},
};

impl<'a> Body<'a, '_> {
    /// `header` is the `OpFunction` and all that comes before its first block.
    pub(super) fn signature(&mut self, header: &[Instruction<'a>]) -> Result<()> {
        let result = self.unit.ty(header[0].word(0)?)?;
        self.b.function.result = (result.size > 0).then(|| self.passed_type(result.ir));
        for &instruction in &header[1..] {
            if instruction.is(Op::FunctionParameter) {
                self.at(instruction, |body| body.parameter(instruction))?;
            }
        }
        Ok(())
    }

    /// The IR passes no arrays, so one goes in a struct.
    fn passed_type(&mut self, ty: Type) -> Type {
        match ty {
            Type::Array(..) => self.b.types().natural_struct("array", &[("elements", ty)]),
            _ => ty,
        }
    }

    fn parameter(&mut self, instruction: Instruction) -> Result<()> {
        let [ty, id] = instruction.take(0)?;
        let (ty, index) = (self.unit.ty(ty)?, self.unit.index);
        let is_kernel = self.b.function.kernel.is_some();
        let is_by_value = index.has_attribute(id, Attribute::ByVal);
        let form = match ty.kind {
            Kind::Pointer(Space::Private, _) if is_kernel && is_by_value => {
                let target = self.unit.pointee(ty)?;
                let passed = self.passed_type(target.ir);
                let value = self.add_parameter(id, passed);
                self.own_copy(id, value)
            }
            Kind::Pointer(space, _) if is_kernel => {
                // Cases and emitted code show what a kernel's buffers hold.
                let space = if space == Space::Generic { Space::Global } else { space };
                let target = self.unit.pointee(ty)?.ir;
                let pointer = self.b.types().pointer(space, target);
                Form::Value(self.add_parameter(id, pointer))
            }
            Kind::Pointer(..) if is_by_value && !index.has_attribute(id, Attribute::NoWrite) => {
                let (pointer, target) = (self.add_parameter(id, ty.ir), self.unit.pointee(ty)?);
                let value = self.load_unaligned(pointer, target.ir);
                self.own_copy(id, value)
            }
            _ => Form::Value(self.plain_parameter(id, ty)?),
        };
        self.bind(id, ty, form);
        Ok(())
    }

    fn plain_parameter(&mut self, id: Id, ty: &Ty) -> Result<Value> {
        let passed = self.passed_type(ty.ir);
        let value = self.add_parameter(id, passed);
        coerce(&mut self.b, value, ty.ir)
    }

    fn add_parameter(&mut self, id: Id, ty: Type) -> Value {
        let (index, function) = (self.unit.index, &mut self.b.function);
        let mut param = Param::new(function.new_value(ty));
        let numbered =
            || function.kernel.is_some().then(|| format!("arg{}", function.params.len()));
        function.values[param.value].name = index.name(id).or_else(numbered).map(Into::into);
        if matches!(ty, Type::Pointer(..)) {
            param.is_restrict =
                index.has_attribute(id, Attribute::NoAlias) || index.has(id, Decoration::Restrict);
            param.is_const = index.has_attribute(id, Attribute::NoWrite);
        }
        let value = param.value;
        function.params.push(param);
        value
    }

    fn own_copy(&mut self, id: Id, value: Value) -> Form {
        let name = self.b.function.values[value].name.clone().unwrap_or_default();
        let variable = self.b.variable(&name, value);
        self.b.function.variables[variable].align = self.unit.alignment(id);
        Form::Variable(variable)
    }

    pub(super) fn is_parameter(&self, id: Id) -> bool {
        self.unit.index.definition(id).is_some_and(|own| own.is(Op::FunctionParameter))
    }

    /// Keeps the source's own name and type for what a debugger shows: the user's variables, and a
    /// kernel's parameters. Other values may be out of date by the time that someone looks.
    pub(super) fn describe_variable(&mut self, id: Id, debug: Instruction) {
        let form = |id| self.values.get(&id).map(|val| val.form);
        let (id, is_kernel) = (self.uncast(id), self.b.function.kernel.is_some());
        let (own, spilled) = (form(id), self.spilled_parameters.get(&id).and_then(|&id| form(id)));
        let is_declared = self.unit.debug_op(debug) == Some(Debug::DebugDeclare);
        let (places, sources) = (&mut self.program.places[self.number], &mut self.b.module.sources);
        if !is_kernel && !places.is_at_users_line(self.unit, sources, self.cursor) {
            return;
        }
        let Some(mut source) = places.types.variable(self.unit, debug, &self.last_lines) else {
            return;
        };
        let function = &mut self.b.function;
        let value = match (own, spilled) {
            (_, Some(Form::Value(value))) if source.name.starts_with("_arg_") => value,
            (Some(Form::Variable(variable)), _) if is_declared => {
                return function.variables[variable].source = Some(source.into());
            }
            (Some(Form::Value(value)), _)
                if is_declared || is_kernel && source.name.starts_with("_arg_") =>
            {
                source.is_pointed_to = is_declared;
                value
            }
            _ => return,
        };
        if let Some(param) = function.params.iter_mut().find(|param| param.value == value) {
            source.name = source.name.trim_start_matches("_arg_").to_owned();
            param.source.get_or_insert(source.into());
        }
    }

    /// Gives a variable or a kernel's parameter the name that debug information has for it.
    pub(super) fn name(&mut self, id: Id, name: impl Fn() -> Option<String>) {
        // SYCL's kernels are given what a lambda captures under such names.
        let name = || name().map(|name| name.trim_start_matches("_arg_").to_owned());
        let form = |id| self.values.get(&id).map(|val| val.form);
        if let Some(Form::Variable(variable)) = form(id)
            && self.b.function.variables[variable].name.is_empty()
        {
            self.b.function.variables[variable].name = name().unwrap_or_default();
        }
        let id = self.spilled_parameters.get(&self.uncast(id)).copied().unwrap_or(id);
        if let Some(Form::Value(value)) = form(id)
            && self.b.function.kernel.is_some()
            && self.is_parameter(id)
            && self.named_parameters.insert(id)
            && let Some(name) = name()
        {
            self.b.function.values[value].name = Some(name.into());
        }
    }
}
