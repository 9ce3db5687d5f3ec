//! The state of lowering one function, and the means to emit its statements.

use cranelift_entity::SecondaryMap;
use refkern_ir::{self as ir, Op, Scalar, Span, StmtKind, Value, VariableId, limits, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{data::Data, labels::Labels, operands::Activity, place::Place};
use crate::opencl::{
    lex::Symbols,
    report::{Result, fail, past_limit},
    tree::{Body, Expr, Function, FunctionId, LabelId, LocalId, Unit},
    types::Kind,
};

/// Something that a `break` in the IR can leave.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    /// A loop or a `switch`.
    Break,
    /// A loop's body.
    Continue,
    /// A long chain of `else if` or `?:`.
    Chain,
    /// The loop that a built-in becomes.
    Counting,
}

pub struct BodyLowering<'a, 'm> {
    pub unit: &'a Unit,
    pub data: &'m mut Data<'a>,
    pub function_ids: &'m SecondaryMap<FunctionId, Option<ir::FunctionId>>,
    pub symbols: &'a Symbols,
    pub function: ir::Function,
    pub labels: Labels,
    /// The label of the node that each of the source's labels starts.
    pub node_labels: FxHashMap<LabelId, ir::Label>,
    /// How many `break`s have been emitted.
    pub jumps: usize,
    pub locals: FxHashMap<LocalId, Place>,
    /// What each `Once` gave.
    pub evaluated: FxHashMap<Expr, Place>,
    /// The source's variables that are assigned to, or whose address is taken.
    pub changeable: FxHashSet<VariableId>,
    pub activity: Activity,
    /// The statements of every open block, innermost last, and the slots reserved among them.
    out: Vec<Option<ir::Stmt>>,
    /// Each gets its label when something first leaves by it.
    exits: Vec<(Exit, Option<ir::Label>)>,
    depth: usize,
}

impl<'a, 'm> BodyLowering<'a, 'm> {
    pub fn new(
        unit: &'a Unit,
        symbols: &'a Symbols,
        data: &'m mut Data<'a>,
        function_ids: &'m SecondaryMap<FunctionId, Option<ir::FunctionId>>,
        body: &Body,
    ) -> Result<Self> {
        Ok(BodyLowering {
            unit,
            data,
            function_ids,
            symbols,
            function: ir::Function::new(""),
            labels: Labels::find(unit, body)?,
            node_labels: FxHashMap::default(),
            jumps: 0,
            locals: FxHashMap::default(),
            evaluated: FxHashMap::default(),
            changeable: FxHashSet::default(),
            activity: Activity::default(),
            out: Vec::new(),
            exits: Vec::new(),
            depth: 0,
        })
    }

    pub fn function(mut self, function: &Function, body: &Body) -> Result<ir::Function> {
        self.function.name = self.symbols[function.name].into();
        self.function.span = function.span;
        self.function.contracts = body.contracts;
        self.function.result =
            (function.result != Kind::Void).then(|| self.data.ty(function.result));
        if function.is_kernel {
            let kernel = self.function.kernel.insert(ir::Kernel::default());
            kernel.required_local_size = function.required_local_size;
            kernel.required_sub_group_size = function.required_sub_group_size;
            kernel.allows_non_uniform_groups = self.unit.allows_non_uniform_groups;
        }
        body.params.iter().for_each(|&param| self.parameter(param));
        self.block(body.block)?;
        self.function.body = self.take_from(0);
        Ok(self.function)
    }

    fn parameter(&mut self, id: LocalId) {
        let local = &self.unit.locals[id];
        let value = self.function.new_value(self.data.ty(local.ty.kind));
        self.function.values[value].name = Some(self.symbols[local.name].into());
        let mut param = ir::Param::new(value);
        param.is_const =
            self.unit.types.target(local.ty.kind).is_some_and(|to| to.qualifiers.is_const);
        param.is_restrict = local.ty.kind.is_pointer() && local.ty.qualifiers.is_restrict;
        self.function.params.push(param);
        if local.may_change || local.ty.kind.is_aggregate() {
            let variable = self.declare(id);
            self.emit(StmtKind::Set(variable, value), local.span);
        } else {
            self.locals.insert(id, Place::Value(value));
        }
    }

    pub fn declare(&mut self, id: LocalId) -> VariableId {
        let variable = self.new_variable(id);
        self.emit(StmtKind::Declare(variable), self.unit.locals[id].span);
        variable
    }

    /// A local's variable, which something must then declare.
    pub fn new_variable(&mut self, id: LocalId) -> VariableId {
        let local = &self.unit.locals[id];
        let (ty, align) = self.data.object(local.ty.kind, local.align);
        let mut variable = ir::Variable::new(&self.symbols[local.name], ty, local.ty.space());
        (variable.align, variable.span, variable.scope_end) = (align, local.span, local.scope_end);
        let variable = self.function.variables.push(variable);
        self.locals.insert(id, Place::Variable(variable));
        if local.may_change {
            self.changeable.insert(variable);
        }
        variable
    }

    pub fn temporary(&mut self, name: &str, ty: ir::Type, span: Span) -> VariableId {
        let mut variable = ir::Variable::new(name, ty, ir::Space::Private);
        variable.span = span;
        let variable = self.function.variables.push(variable);
        self.emit(StmtKind::Declare(variable), span);
        variable
    }

    pub fn emit(&mut self, kind: StmtKind, span: Span) {
        self.count_activity(&kind);
        self.out.push(Some(ir::Stmt { kind, span }));
    }

    /// Keeps a slot for a statement that may turn out to be needed here.
    pub fn reserve(&mut self) -> usize {
        self.out.push(None);
        self.out.len() - 1
    }

    /// Puts a statement in a slot of a block that is still open.
    pub fn fill(&mut self, slot: usize, kind: StmtKind, span: Span) {
        self.out[slot] = Some(ir::Stmt { kind, span });
    }

    /// Where the next statement will go.
    pub fn emitted(&self) -> usize {
        self.out.len()
    }

    /// Emits statements that have been emitted before, and taken back.
    pub fn append(&mut self, block: ir::Block) {
        self.out.extend(block.0.into_iter().map(Some));
    }

    pub fn take_from(&mut self, start: usize) -> ir::Block {
        ir::Block(self.out.drain(start..).flatten().collect())
    }

    pub fn define(&mut self, expr: ir::Expr, ty: ir::Type, span: Span) -> Value {
        let value = self.function.new_value(ty);
        self.emit(StmtKind::Let(value, expr), span);
        value
    }

    pub fn constant(&mut self, scalar: Scalar, bits: u64, span: Span) -> Value {
        self.define(ir::Expr::Const(bits), scalar.into(), span)
    }

    pub fn get(&mut self, variable: VariableId, span: Span) -> Value {
        self.define(ir::Expr::Get(variable), self.function.variables[variable].ty, span)
    }

    /// The verifier reports operands that the op does not take.
    pub fn op(&mut self, op: Op, operands: &[Value], span: Span) -> Value {
        let types: SmallVec<[_; 3]> = operands.iter().map(|&x| self.function.type_of(x)).collect();
        let ty = op.result_type(&types).unwrap_or(ir::Type::BOOL);
        self.define(ir::Expr::Op(op, operands.into()), ty, span)
    }

    pub fn convert(&mut self, scalar: Value, to: Scalar, span: Span) -> Value {
        if self.function.type_of(scalar) == to.into() {
            return scalar;
        }
        self.define(ir::Expr::Convert(scalar, ir::Conversion::default()), to.into(), span)
    }

    pub fn offset(&mut self, pointer: Value, index: Value, span: Span) -> Value {
        self.define(ir::Expr::Offset { pointer, index }, self.function.type_of(pointer), span)
    }

    /// The statements that `fill` emits, as a block.
    pub fn nested(
        &mut self,
        span: Span,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<ir::Block> {
        if self.depth >= limits::NESTING {
            return past_limit(span, "the nesting of control flow", limits::NESTING);
        }
        let start = self.out.len();
        self.depth += 1;
        with_stack(|| fill(self))?;
        self.depth -= 1;
        Ok(self.take_from(start))
    }

    pub fn when(
        &mut self,
        condition: Value,
        span: Span,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.either(condition, span, fill, |_| Ok(()))
    }

    pub fn either(
        &mut self,
        condition: Value,
        span: Span,
        then: impl FnOnce(&mut Self) -> Result<()>,
        otherwise: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (then, otherwise) = (self.nested(span, then)?, self.nested(span, otherwise)?);
        self.emit(StmtKind::If { condition, then, otherwise }, span);
        Ok(())
    }

    /// Emits what `fill` does, within a labelled block only if something leaves by `exit`.
    pub fn leavable(
        &mut self,
        exit: Exit,
        span: Span,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let start = self.out.len();
        self.exits.push((exit, None));
        with_stack(|| fill(self))?;
        if let Some((_, Some(label))) = self.exits.pop() {
            let body = self.take_from(start);
            self.emit(StmtKind::Block { label, body }, span);
        }
        Ok(())
    }

    /// Emits what `fill` does, within a block only if a pointer could outlive one of its variables.
    pub fn scoped(&mut self, span: Span, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.out.len();
        fill(self)?;
        let body = self.take_from(start);
        let declared = body.0.iter().filter_map(|stmt| match stmt.kind {
            StmtKind::Declare(id) => Some(id),
            _ => None,
        });
        let declared: FxHashSet<VariableId> = declared.collect();
        let mut may_dangle = false;
        if !declared.is_empty() {
            body.visit(&mut |stmt| {
                if let StmtKind::Let(_, ir::Expr::Address(id)) = stmt.kind {
                    may_dangle |= declared.contains(&id);
                }
            });
        }
        let is_private = |&id: &VariableId| self.function.variables[id].space == ir::Space::Private;
        if may_dangle && declared.iter().all(is_private) {
            let label = self.new_label();
            self.emit(StmtKind::Block { label, body }, span);
        } else {
            self.append(body);
        }
        Ok(())
    }

    pub fn repeat(
        &mut self,
        exit: Exit,
        span: Span,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let label = self.new_label();
        let body = self.with_exit(exit, label, |this| this.nested(span, fill))?;
        self.emit(StmtKind::Loop { label, body }, span);
        Ok(())
    }

    pub fn new_label(&mut self) -> ir::Label {
        self.function.labels.push(String::new())
    }

    /// Runs `fill`, in which leaving by `exit` is a `break` to `label`.
    pub fn with_exit<T>(
        &mut self,
        exit: Exit,
        label: ir::Label,
        fill: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.exits.push((exit, Some(label)));
        let result = fill(self)?;
        self.exits.pop();
        Ok(result)
    }

    pub fn jump(&mut self, label: ir::Label, span: Span) {
        self.jumps += 1;
        self.emit(StmtKind::Break(label), span);
    }

    pub fn leave(&mut self, exit: Exit, span: Span) -> Result<()> {
        let Some((_, label)) = self.exits.iter_mut().rfind(|(open, _)| *open == exit) else {
            return fail(span, "there is nothing here to jump out of");
        };
        let label = *label.get_or_insert_with(|| self.function.labels.push(String::new()));
        self.jump(label, span);
        Ok(())
    }
}
