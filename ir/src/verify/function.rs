//! Checks within one function: its signature, scopes and statements.

use std::hash::Hash;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::{
    Breach,
    data::{check_alignment, check_object},
    ensure,
    typing::Typing,
};
use crate::{
    Block, Expr, Function, FunctionId, Label, MemoryOrder, Module, Ordering, Space, StmtKind, Type,
    Value, VariableId, limits, with_stack,
};

pub(super) fn check(
    module: &mut Module,
    functions: &PrimaryMap<FunctionId, Function>,
    function: &Function,
) -> Result<(), Breach> {
    let mut checker = Checker { module, functions, function, scopes: Scopes::default() };
    let signature = checker.signature().map_err(|message| (function.span, message));
    signature
        .and_then(|()| checker.block(&function.body, 0))
        .map_err(|(span, message)| (span, format!("in `{}`: {message}", function.name)))
}

/// Something that is introduced once, and visible to the end of a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Value(Value),
    Variable(VariableId),
    Label(Label),
}

impl Name {
    fn kind(self) -> &'static str {
        match self {
            Name::Value(_) => "value",
            Name::Variable(_) => "variable",
            Name::Label(_) => "label",
        }
    }
}

#[derive(Default)]
struct Scopes {
    is_visible: FxHashMap<Name, bool>,
    open: Vec<Name>,
}

impl Scopes {
    fn introduce(&mut self, name: Name) -> Result<(), String> {
        self.open.push(name);
        ensure!(self.is_visible.insert(name, true).is_none(), "a {} is defined twice", name.kind());
        Ok(())
    }

    fn require(&self, name: Name) -> Result<(), String> {
        let visible = self.is_visible.get(&name) == Some(&true);
        ensure!(visible, "a {} is used where it is not in scope", name.kind());
        Ok(())
    }

    fn close_from(&mut self, mark: usize) {
        self.is_visible.extend(self.open.drain(mark..).map(|name| (name, false)));
    }
}

struct Checker<'a> {
    module: &'a mut Module,
    functions: &'a PrimaryMap<FunctionId, Function>,
    function: &'a Function,
    scopes: Scopes,
}

impl Checker<'_> {
    fn define(&mut self, value: Value) -> Result<Type, String> {
        let info = self.function.values.get(value).ok_or("a value belongs to another function")?;
        check_object(&self.module.types, info.ty)?;
        self.scopes.introduce(Name::Value(value))?;
        Ok(info.ty)
    }

    fn signature(&mut self) -> Result<(), String> {
        let function = self.function;
        for param in &function.params {
            let ty = self.define(param.value)?;
            let refused = match ty {
                Type::Array(..) => true,
                Type::BOOL | Type::Event | Type::Pointer(Space::Private | Space::Generic, _) => {
                    function.kernel.is_some()
                }
                _ => false,
            };
            ensure!(!refused, "a parameter cannot be {}", self.module.types.describe(ty));
        }
        if let Some(result) = function.result {
            ensure!(function.kernel.is_none(), "a kernel returns nothing");
            ensure!(!matches!(result, Type::Array(..)), "a function cannot return an array");
            check_object(&self.module.types, result)?;
        }
        let required = function.kernel.as_ref().and_then(|kernel| kernel.required_local_size);
        ensure!(required.is_none_or(|size| !size.contains(&0)), "the required local size is 0");
        if let Some(size) = function.kernel.as_ref().and_then(|k| k.required_sub_group_size) {
            let is_offered = crate::SUB_GROUP_SIZES.contains(&size);
            ensure!(is_offered, "the sub-group size {size} is not a power of two from 1 to 64");
        }
        Ok(())
    }

    fn block(&mut self, block: &Block, depth: usize) -> Result<(), Breach> {
        let block_mark = self.scopes.open.len();
        for stmt in &block.0 {
            let at_stmt = |message| (stmt.span, message);
            self.stmt(&stmt.kind, depth).map_err(at_stmt)?;
            let label_mark = self.scopes.open.len();
            if let StmtKind::Block { label, .. } | StmtKind::Loop { label, .. } = stmt.kind {
                self.scopes.introduce(Name::Label(label)).map_err(at_stmt)?;
            }
            for nested in stmt.kind.blocks() {
                with_stack(|| self.block(nested, depth + 1))?;
            }
            self.scopes.close_from(label_mark);
        }
        self.scopes.close_from(block_mark);
        Ok(())
    }

    fn stmt(&mut self, kind: &StmtKind, depth: usize) -> Result<(), String> {
        let limit = limits::NESTING;
        ensure!(depth <= limit, "statements nest deeper than the limit of {limit}");
        kind.operands().iter().try_for_each(|&value| self.scopes.require(Name::Value(value)))?;
        let function = self.function;
        let typing = Typing { types: &mut self.module.types, function };
        match *kind {
            StmtKind::Let(value, ref expr) => {
                if let Expr::Get(variable) | Expr::Address(variable) = *expr {
                    self.scopes.require(Name::Variable(variable))?;
                }
                let stated = self.define(value)?;
                self.module.result_type(function, expr, Some(stated)).map(drop)
            }
            StmtKind::Declare(variable) => self.declare(variable, depth),
            StmtKind::Set(variable, value) => {
                self.scopes.require(Name::Variable(variable))?;
                typing.expect(value, function.variables[variable].ty, "the value set")
            }
            StmtKind::Store { pointer, value, access } => {
                let (space, ty) = typing.target(pointer)?;
                ensure!(space != Space::Constant, "constant memory cannot be stored to");
                typing.access(access)?;
                typing.expect(value, ty, "the value stored")
            }
            StmtKind::AtomicStore { pointer, value, ordering } => {
                let acquires = matches!(ordering.order, MemoryOrder::Acquire | MemoryOrder::AcqRel);
                ensure!(!acquires, "a store cannot acquire");
                typing.expect(value, typing.atomic_target(pointer, ordering)?, "the value stored")
            }
            StmtKind::WriteImage { image, coordinates, colour } => {
                typing.write_image(image, coordinates, colour)
            }
            StmtKind::Call { result, function: callee, ref args } => {
                let callee = self.functions.get(callee).ok_or("there is no such function")?;
                let (name, wanted) = (&callee.name, callee.params.len());
                ensure!(args.len() == wanted, "`{name}` takes {wanted} arguments");
                for (&arg, param) in args.iter().zip(&callee.params) {
                    // The callee's own check reports a parameter that is not its value.
                    if let Some(info) = callee.values.get(param.value) {
                        typing.expect(arg, info.ty, "the argument")?;
                    }
                }
                let result = result.map(|value| self.define(value)).transpose()?;
                ensure!(result == callee.result, "the result is not what `{name}` returns");
                Ok(())
            }
            StmtKind::If { condition, .. } => typing.expect(condition, Type::BOOL, "a condition"),
            StmtKind::Block { label, .. } | StmtKind::Loop { label, .. } => {
                ensure!(function.labels.is_valid(label), "a label belongs to another function");
                Ok(())
            }
            StmtKind::Break(label) => self.scopes.require(Name::Label(label)),
            StmtKind::Return(value) => match (value, function.result) {
                (Some(value), Some(result)) => typing.expect(value, result, "the value returned"),
                (None, None) => Ok(()),
                (None, Some(_)) => Err("a value must be returned".into()),
                (Some(_), None) => Err("no value can be returned".into()),
            },
            StmtKind::Barrier { flags, .. } | StmtKind::SubGroupBarrier { flags, .. } => {
                typing.expect(flags, Type::U32, "the flags")
            }
            StmtKind::Fence { flags, ordering } => {
                let implicit =
                    Ordering::implicit_fence(ordering.order.acquires(), ordering.order.releases());
                let is_stated = !ordering.is_implicit || ordering == implicit;
                ensure!(is_stated, "an implicit fence acquires or releases, at work-group scope");
                typing.expect(flags, Type::U32, "the flags")
            }
            StmtKind::WaitEvents { count, events } => {
                let is_list = matches!(
                    typing.target(events)?,
                    (Space::Private | Space::Generic, Type::Event)
                );
                ensure!(is_list, "the events to wait for must be in private memory");
                typing.expect(count, Type::I32, "the count")
            }
            StmtKind::Trap { .. } | StmtKind::Unsequenced(_) => Ok(()),
        }
    }

    fn declare(&mut self, id: VariableId, depth: usize) -> Result<(), String> {
        let variable = self.function.variables.get(id).ok_or("there is no such variable")?;
        check_object(&self.module.types, variable.ty)?;
        check_alignment(variable.align)?;
        let outermost = depth == 0 && self.function.kernel.is_some();
        ensure!(
            variable.space == Space::Private || (variable.space == Space::Local && outermost),
            "`{}` must be private, or local in the outermost block of a kernel",
            variable.name
        );
        self.scopes.introduce(Name::Variable(id))
    }
}
