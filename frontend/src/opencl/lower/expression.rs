//! Expressions, evaluated from left to right; an assignment's value comes before its target.

use refkern_ir::{self as ir, AtomicOp, Op, Span, StmtKind, Value, Values, VariableId, with_stack};

use super::{body::BodyLowering, statement::Arm};
use crate::{
    lowering::bits,
    opencl::{
        report::{Result, fail},
        tree::{Expr, ExprKind, FunctionId, Intrinsic},
        types::Kind,
    },
};

impl BodyLowering<'_, '_> {
    pub fn value(&mut self, expr: Expr) -> Result<Value> {
        let place = self.place(expr)?;
        Ok(self.load(&place, self.unit.nodes[expr].span))
    }

    /// Evaluates an expression of any type, `void` too, for its effects.
    pub fn discard(&mut self, expr: Expr) -> Result<()> {
        let node = &self.unit.nodes[expr];
        with_stack(|| match node.kind {
            ExprKind::Literal(_) | ExprKind::Zero | ExprKind::Local(_) => Ok(()),
            ExprKind::Value(inner) => self.discard(inner),
            ExprKind::Sequence(ref effects, last) => {
                effects.iter().chain([&last]).try_for_each(|&effect| self.discard(effect))
            }
            ExprKind::Redeclared { function, call, builtin } => {
                self.discard(if self.data.is_defined(function) { call } else { builtin })
            }
            _ if node.ty.kind != Kind::Void => self.value(expr).map(drop),
            ExprKind::Conditional { .. } => self.conditional(expr, None),
            ExprKind::Call(callee, ref args) => self.call(callee, args, None, node.span),
            ExprKind::Statements(block) => self.scoped(node.span, |this| this.block(block)),
            ExprKind::Unsequenced(ref effects) => self.discard_all(effects, node.span),
            ExprKind::Initialize(part, value) => self.initialize(part, value, node.span),
            ExprKind::Intrinsic(Intrinsic::Bytes(op), ref args) => {
                self.write_bytes(op, args, node.span)
            }
            ExprKind::Intrinsic(Intrinsic::PrintString(layout), ref args) => {
                self.print_string(args[0], layout, node.span)
            }
            ExprKind::Intrinsic(Intrinsic::Ordered(form), ref args) => {
                self.ordered(form, args, None, node.span).map(drop)
            }
            ExprKind::Intrinsic(Intrinsic::Group(form), ref args) => {
                self.group(form, args, node.span).map(drop)
            }
            ExprKind::Intrinsic(ref intrinsic, ref args) => {
                self.intrinsic_statement(intrinsic, args, node.span)
            }
            ref other => other.operands().iter().try_for_each(|&operand| self.discard(operand)),
        })
    }

    /// The value of an expression that names no place.
    pub fn compute(&mut self, expr: Expr) -> Result<Value> {
        let node = &self.unit.nodes[expr];
        let (ty, span) = (self.data.ty(node.ty.kind), node.span);
        let kind_of = |operand: Expr| self.unit.nodes[operand].ty.kind;
        let lowered = match node.kind {
            ExprKind::Op(op, ref operands)
                if let Some(kind @ Kind::Int128 { .. }) = operands.first().map(|&x| kind_of(x)) =>
            {
                let operands = self.values(operands, span)?;
                return Ok(self.operation(op, kind, &operands, span));
            }
            ExprKind::Convert(inner, _)
                if node.ty.kind.is_int128() || kind_of(inner).is_int128() =>
            {
                let (from, value) = (kind_of(inner), self.value(inner)?);
                return Ok(self.convert_int128(value, from, node.ty.kind, span));
            }
            ExprKind::Redeclared { function, call, builtin } => {
                return self.value(if self.data.is_defined(function) { call } else { builtin });
            }
            ExprKind::Op(
                op @ (Op::BitfieldInsert | Op::BitfieldExtractSigned | Op::BitfieldExtractUnsigned),
                ref operands,
            ) => {
                let operands = self.values(operands, span)?;
                return Ok(self.built(span, |b| bits::bitfield(b, op, &operands)));
            }
            ExprKind::Intrinsic(Intrinsic::Dot, ref args) => {
                let args = self.values(args, span)?;
                return Ok(
                    self.built(span, |b| bits::dot(b, args[0], args[1], args.get(2).copied()))
                );
            }
            ExprKind::Intrinsic(Intrinsic::Ordered(form), ref args) => {
                return self
                    .ordered(form, args, Some(ty), span)?
                    .map_or_else(|| no_value(span), Ok);
            }
            ExprKind::Intrinsic(Intrinsic::Group(form), ref args) => {
                return self.group(form, args, span)?.map_or_else(|| no_value(span), Ok);
            }
            ExprKind::CastSpace { pointer, or_null } => {
                ir::Expr::CastSpace { pointer: self.value(pointer)?, or_null }
            }
            ExprKind::Undefined(name) => ir::Expr::Get(self.temporary(name, ty, span)),
            ExprKind::Literal(bits) => ir::Expr::Const(bits),
            ExprKind::Zero => ir::Expr::Zero,
            ExprKind::Op(op, ref operands) => ir::Expr::Op(op, self.values(operands, span)?),
            ExprKind::Convert(inner, how) => ir::Expr::Convert(self.value(inner)?, how),
            ExprKind::Splat(component) => ir::Expr::Splat(self.value(component)?),
            ExprKind::Compose(ref parts) => ir::Expr::Compose(self.values(parts, span)?),
            ExprKind::Offset(pointer, index) => {
                let operands = self.values(&[pointer, index], span)?;
                ir::Expr::Offset { pointer: operands[0], index: operands[1] }
            }
            ExprKind::Intrinsic(ref intrinsic, ref args) => {
                intrinsic_value(intrinsic, self.values(args, span)?, span)?
            }
            ExprKind::Value(inner) => return self.value(inner),
            ExprKind::AddressOf(place) => return self.address(place),
            ExprKind::Bitcast(inner) => {
                return self.value(inner).map(|value| self.bitcast(value, ty, span));
            }
            ExprKind::Sequence(ref effects, last) => {
                effects.iter().try_for_each(|&effect| self.discard(effect))?;
                return self.value(last);
            }
            ExprKind::Assign(target, value) => {
                let (value, place) =
                    self.both(span, |this| this.value(value), |this| this.place(target))?;
                match self.unit.nodes[target].ty.kind {
                    Kind::Int128 { .. } => self.store_int128(&place, value, span),
                    _ => self.store(&place, value, span),
                }
                return Ok(value);
            }
            ExprKind::Call(callee, ref args) => {
                let result = self.function.new_value(ty);
                return self.call(callee, args, Some(result), span).and(Ok(result));
            }
            ExprKind::Logical { decided_by, left, right } => {
                ir::Expr::Get(self.logical(decided_by, left, right, span)?)
            }
            ExprKind::Conditional { .. } => {
                let result = self.temporary("", ty, span);
                self.conditional(expr, Some(result))?;
                ir::Expr::Get(result)
            }
            _ => return no_value(span),
        };
        Ok(self.define(lowered, ty, span))
    }

    pub fn bitcast(&mut self, value: Value, to: ir::Type, span: Span) -> Value {
        if self.function.type_of(value) == to {
            value
        } else {
            self.define(ir::Expr::Bitcast(value), to, span)
        }
    }

    /// Evaluates an expression into a variable, or else for its effects.
    pub fn evaluate_into(&mut self, result: Option<VariableId>, expr: Expr) -> Result<()> {
        let Some(result) = result else { return self.discard(expr) };
        let value = self.value(expr)?;
        self.emit(StmtKind::Set(result, value), self.unit.nodes[expr].span);
        Ok(())
    }

    fn logical(
        &mut self,
        decided_by: bool,
        left: Expr,
        right: Expr,
        span: Span,
    ) -> Result<VariableId> {
        let first = self.value(left)?;
        let result = self.temporary("", ir::Type::BOOL, span);
        self.emit(StmtKind::Set(result, first), span);
        let is_open = if decided_by { self.op(Op::Not, &[first], span) } else { first };
        self.when(is_open, span, |this| this.evaluate_into(Some(result), right))?;
        Ok(result)
    }

    fn conditional(&mut self, mut expr: Expr, result: Option<VariableId>) -> Result<()> {
        let mut arms = Vec::new();
        while let ExprKind::Conditional { condition, then, otherwise } = self.unit.nodes[expr].kind
        {
            arms.push((condition, Arm::Expr(then, result)));
            expr = otherwise;
        }
        self.branches(&arms, Some(Arm::Expr(expr, result)))
    }

    fn call(
        &mut self,
        callee: FunctionId,
        args: &[Expr],
        result: Option<Value>,
        span: Span,
    ) -> Result<()> {
        let function = self.function_ids[callee].expect("all that a lowered function calls is too");
        let args = self.values(args, span)?;
        self.emit(StmtKind::Call { result, function, args }, span);
        Ok(())
    }

    fn intrinsic_statement(
        &mut self,
        intrinsic: &Intrinsic,
        args: &[Expr],
        span: Span,
    ) -> Result<()> {
        let kind = match (intrinsic, &self.values(args, span)?[..]) {
            (&Intrinsic::Trap(message), []) => StmtKind::Trap { message: message.into() },
            (Intrinsic::Barrier, &[flags]) => {
                StmtKind::Barrier { flags, scope: ir::MemoryScope::WorkGroup }
            }
            (&Intrinsic::Fence { loads, stores }, &[flags]) => {
                StmtKind::Fence { flags, ordering: ir::Ordering::implicit_fence(loads, stores) }
            }
            (Intrinsic::WaitEvents, &[count, events]) => StmtKind::WaitEvents { count, events },
            (Intrinsic::WriteImage, &[image, coordinates, colour]) => {
                StmtKind::WriteImage { image, coordinates, colour }
            }
            _ => return fail(span, "this is not a statement"),
        };
        self.emit(kind, span);
        Ok(())
    }
}

fn intrinsic_value(intrinsic: &Intrinsic, args: Values, span: Span) -> Result<ir::Expr> {
    Ok(match (intrinsic, &args[..]) {
        (&Intrinsic::Atomic(op), &[pointer, .., value]) => {
            let compare = (op == AtomicOp::CompareExchange).then_some(args[1]);
            ir::Expr::Atomic {
                op,
                pointer,
                value,
                compare,
                ordering: ir::Ordering::IMPLICIT_ATOMIC,
            }
        }
        (Intrinsic::AsyncCopy, &[to, from, count, stride, event]) => {
            ir::Expr::AsyncCopy { to, from, count, stride, event }
        }
        (Intrinsic::Shuffle, &[first, ref second @ .., mask]) => {
            ir::Expr::Shuffle { first, second: second.first().copied(), mask }
        }
        (&Intrinsic::Sampler(sampler), []) => ir::Expr::Sampler(sampler),
        (Intrinsic::ReadImage, &[image, ref sampler @ .., coordinates]) => {
            ir::Expr::ReadImage { image, sampler: sampler.first().copied(), coordinates }
        }
        (&Intrinsic::QueryImage(query), &[image]) => ir::Expr::QueryImage { image, query },
        (Intrinsic::Printf(format), _) => ir::Expr::Printf { format: format.clone(), args },
        _ => return no_value(span),
    })
}

fn no_value<T>(span: Span) -> Result<T> {
    fail(span, "this has no value")
}
