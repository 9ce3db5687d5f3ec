//! One function: its signature, its statements and its flow of control.

mod convert;
mod expr;
mod groups;
mod images;
mod memory;
mod ops;
mod ordered;

use std::collections::HashMap;

use refkern_ir::{
    Block, Function, FunctionId, Label, Space, Stmt, StmtKind, Type, Value, VariableId, with_stack,
};
use spirv::{Decoration, FunctionParameterAttribute as Attribute, Op, OpenclStd100Op as Std};

use super::{
    Result, Writer,
    binary::{Id, OPENCL_STD, Words},
    types::storage_class,
};

struct Body<'w, 'a> {
    w: &'w mut Writer<'a>,
    id: FunctionId,
    function: &'a Function,
    /// SPIR-V wants all variables at the start.
    prologue: Words,
    code: Words,
    /// Whether the block that is being written has no last instruction yet.
    is_open: bool,
    values: HashMap<Value, Id>,
    /// The bits of the values that are constants.
    known: HashMap<Value, u64>,
    variables: HashMap<VariableId, Id>,
    /// Where a `break` to each label goes, if there is one.
    exits: HashMap<Label, Id>,
    /// The caller's variable, for a result that is an array or a struct.
    result: Option<Id>,
}

pub fn write(w: &mut Writer<'_>, function: FunctionId, id: Id, is_entry: bool) -> Result<()> {
    let mut body = Body {
        id: function,
        function: &w.module.functions[function],
        w,
        prologue: Words::default(),
        code: Words::default(),
        is_open: true,
        values: HashMap::new(),
        known: HashMap::new(),
        variables: HashMap::new(),
        exits: HashMap::new(),
        result: None,
    };
    body.signature(id, is_entry);
    body.block(&body.function.body)?;
    if body.is_open {
        let zero = body.function.result.map(|ty| body.zero(ty));
        body.leave(zero);
    }
    let Body { w, mut prologue, code, .. } = body;
    prologue.append(code);
    prologue.add(Op::FunctionEnd, &[]);
    w.binary.add_function(prologue);
    Ok(())
}

impl Body<'_, '_> {
    fn signature(&mut self, id: Id, is_entry: bool) {
        let function = self.function;
        let hidden = function.result.filter(|ty| ty.is_aggregate());
        let result = match function.result.filter(|_| hidden.is_none()) {
            Some(ty) => self.w.ty(ty),
            None => self.w.void(),
        };
        let params = function.params.iter().map(|param| function.type_of(param.value));
        let types = Vec::from_iter(hidden.into_iter().chain(params).map(|ty| self.w.ty(ty)));
        let ty = self.w.binary.declare(Op::TypeFunction, None, &[&[result], &types[..]].concat());
        self.prologue.add(Op::Function, &[result, id, 0, ty]);
        if !is_entry {
            // A driver takes a function with the name of a built-in for that one.
            self.w.binary.name(id, &format!("{}.{id}", function.name));
        }
        let mut ids = Vec::new();
        for ty in types {
            self.prologue.add(Op::FunctionParameter, &[ty, *ids.push_mut(self.w.binary.id())]);
        }
        self.result = hidden.map(|_| ids.remove(0));
        for (param, id) in function.params.iter().zip(ids) {
            let (ty, binary) = (function.type_of(param.value), &mut self.w.binary);
            self.values.insert(param.value, id);
            binary.name(id, function.values[param.value].name.as_deref().unwrap_or(""));
            if is_entry && ty.is_aggregate() {
                binary.decorate(id, Decoration::FuncParamAttr, &[Attribute::ByVal as u32]);
                binary.decorate(id, Decoration::Alignment, &[self.w.module.types.align(ty)]);
            } else if param.is_restrict {
                binary.decorate(id, Decoration::FuncParamAttr, &[Attribute::NoAlias as u32]);
            }
        }
        self.prologue.add(Op::Label, &[self.w.binary.id()]);
    }

    fn get(&self, value: Value) -> Id {
        self.values[&value]
    }

    fn type_of(&self, value: Value) -> Type {
        self.function.type_of(value)
    }

    /// An instruction whose result has a type that the IR may lack.
    fn raw(&mut self, op: Op, ty: Id, operands: &[Id]) -> Id {
        let id = self.w.binary.id();
        self.code.add(op, &[&[ty, id], operands].concat());
        id
    }

    fn value(&mut self, op: Op, ty: Type, operands: &[Id]) -> Id {
        let ty = self.w.ty(ty);
        self.raw(op, ty, operands)
    }

    /// An instruction of `OpenCL.std`, whose result is void if it has no type.
    fn library(&mut self, code: Std, ty: Option<Type>, operands: &[Id]) -> Id {
        let ty = match ty {
            Some(ty) => self.w.ty(ty),
            None => self.w.void(),
        };
        self.raw(Op::ExtInst, ty, &[&[OPENCL_STD, code as u32], operands].concat())
    }

    /// A new private variable.
    fn room(&mut self, ty: Type, align: u32) -> Id {
        let (pointer, id) = (self.w.pointer(Space::Private, ty), self.w.binary.id());
        self.prologue.add(Op::Variable, &[pointer, id, storage_class(Space::Private)]);
        let align = self.w.module.types.align(ty).max(align);
        self.w.binary.decorate(id, Decoration::Alignment, &[align]);
        id
    }

    fn start(&mut self, label: Id) {
        self.code.add(Op::Label, &[label]);
        self.is_open = true;
    }

    fn end(&mut self, op: Op, operands: &[Id]) {
        if std::mem::take(&mut self.is_open) {
            self.code.add(op, operands);
        }
    }

    /// Goes on at this label, from here too if the block is open.
    fn land(&mut self, label: Option<Id>) {
        if let Some(label) = label {
            self.end(Op::Branch, &[label]);
            self.start(label);
        }
    }

    fn leave(&mut self, value: Option<Id>) {
        if let (Some(to), Some(from), Some(ty)) = (self.result, value, self.function.result) {
            self.store(to, from, ty, Default::default());
        }
        match value.filter(|_| self.result.is_none()) {
            Some(value) => self.end(Op::ReturnValue, &[value]),
            None => self.end(Op::Return, &[]),
        }
    }

    fn block(&mut self, block: &Block) -> Result<()> {
        for stmt in &block.0 {
            if self.is_open {
                with_stack(|| self.statement(stmt))?;
            }
        }
        Ok(())
    }

    fn statement(&mut self, stmt: &Stmt) -> Result<()> {
        match stmt.kind {
            StmtKind::Let(value, ref expr) => {
                let id = self.expr(value, expr)?;
                self.values.insert(value, id);
            }
            StmtKind::Declare(variable) => {
                let own = &self.function.variables[variable];
                let id = match own.space {
                    Space::Local => self.w.local(self.id, variable),
                    _ => self.room(own.ty, own.align),
                };
                if own.space != Space::Local {
                    self.w.binary.name(id, &own.name);
                }
                self.variables.insert(variable, id);
            }
            StmtKind::Set(variable, value) => {
                let to = self.variables[&variable];
                self.store(to, self.get(value), self.type_of(value), Default::default());
            }
            StmtKind::Store { pointer, value, access } => {
                self.store_through(pointer, value, access)
            }
            StmtKind::AtomicStore { pointer, value, ordering } => {
                self.atomic_store(pointer, value, ordering)
            }
            StmtKind::WriteImage { image, coordinates, colour } => {
                let operands = [image, coordinates, colour].map(|value| self.get(value));
                self.code.add(Op::ImageWrite, &operands);
            }
            StmtKind::Call { result, function, ref args } => self.call(result, function, args),
            StmtKind::If { condition, ref then, ref otherwise } => {
                let ([yes, no], mut after) = ([(); 2].map(|()| self.w.binary.id()), None);
                self.end(Op::BranchConditional, &[self.get(condition), yes, no]);
                for (label, side) in [(yes, then), (no, otherwise)] {
                    self.start(label);
                    self.block(side)?;
                    if self.is_open {
                        let after = *after.get_or_insert_with(|| self.w.binary.id());
                        self.end(Op::Branch, &[after]);
                    }
                }
                self.land(after);
            }
            StmtKind::Block { label, ref body } => {
                self.block(body)?;
                let exit = self.exits.remove(&label);
                self.land(exit);
            }
            StmtKind::Loop { label, ref body } => {
                let header = self.w.binary.id();
                self.land(Some(header));
                self.block(body)?;
                self.end(Op::Branch, &[header]);
                let exit = self.exits.remove(&label);
                self.land(exit);
            }
            StmtKind::Break(label) => {
                let exit = *self.exits.entry(label).or_insert_with(|| self.w.binary.id());
                self.end(Op::Branch, &[exit]);
            }
            StmtKind::Return(value) => self.leave(value.map(|value| self.get(value))),
            StmtKind::Barrier { flags, scope } => {
                self.barrier(spirv::Scope::Workgroup, flags, scope)
            }
            StmtKind::SubGroupBarrier { flags, scope } => {
                self.barrier(spirv::Scope::Subgroup, flags, scope)
            }
            StmtKind::Fence { flags, ordering } => self.fence(flags, ordering),
            StmtKind::WaitEvents { count, events } => self.wait(count, events),
            StmtKind::Trap { .. } => self.end(Op::Unreachable, &[]),
            StmtKind::Unsequenced(_) => {}
        }
        Ok(())
    }

    fn call(&mut self, result: Option<Value>, function: FunctionId, args: &[Value]) {
        let ty = result.map(|value| self.type_of(value));
        let room = ty.filter(|ty| ty.is_aggregate()).map(|ty| self.room(ty, 1));
        let mut operands = vec![self.w.helper(function)];
        operands.extend(room.into_iter().chain(args.iter().map(|&arg| self.get(arg))));
        let returned = match ty.filter(|_| room.is_none()) {
            Some(ty) => self.w.ty(ty),
            None => self.w.void(),
        };
        let id = self.raw(Op::FunctionCall, returned, &operands);
        self.values.extend(result.zip(Some(room.unwrap_or(id))));
    }
}
