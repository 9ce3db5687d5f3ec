//! What C leaves to a compiler: the order of operands, the bytes beside a member, and how a float
//! is chosen.

use std::collections::HashSet;

use fastrand::Rng;
use refkern::ir::{Expr, Op, OperandMark, Scalar, Shape, Stmt, StmtKind, Type, Value};

use super::{Frame, Item, component_type};
use crate::engine::number::Component;

impl<'a> Item<'a> {
    /// Takes the operands that follow a first mark from `rest`, and gives them in any order.
    pub(super) fn take_operands(&self, rest: &mut &'a [Stmt]) -> Vec<&'a [Stmt]> {
        let (mut operands, mut start, mut depth) = (Vec::new(), 0, 0);
        for (at, stmt) in rest.iter().enumerate() {
            let StmtKind::Unsequenced(mark) = stmt.kind else { continue };
            match (mark, depth) {
                (OperandMark::First, _) => depth += 1,
                (_, 0) => {
                    operands.push(&rest[start..at]);
                    start = at + 1;
                    if mark == OperandMark::End {
                        break;
                    }
                }
                (OperandMark::End, _) => depth -= 1,
                (OperandMark::Next, _) => {}
            }
        }
        *rest = &rest[start..];
        let code = self.machine.code;
        // Work-items that meet must come to their collectives in one order.
        let mut fixed = Rng::with_seed(code.habits.seed ^ rest.len() as u64);
        if are_independent(&operands) {
            match code.module.effects(code.kernel).converges() {
                true => fixed.shuffle(&mut operands),
                false => self.machine.order.borrow_mut().shuffle(&mut operands),
            }
        }
        operands
    }

    /// Before a store to a part, puts garbage in the rest of a union, in the padding that follows
    /// a member, and in a 3-vector's fourth component.
    pub(super) fn spoil_neighbours(&self, frame: &Frame<'_>, mut pointer: Value) {
        let code = self.machine.code;
        let types = &code.module.types;
        if !code.habits.is_erratic {
            return;
        }
        loop {
            let (whole, field) = match code.definitions.get(&(frame.id, pointer)) {
                Some(&Expr::Field { pointer, field }) => (pointer, field),
                Some(&Expr::Element { pointer, .. }) => (pointer, 0),
                _ => return,
            };
            let ty = self.pointee(frame, whole).1;
            let (start, end) = match (ty, types.field(ty, field)) {
                (Type::Struct(id), Some(member)) => {
                    let end = match types.field(ty, field + 1) {
                        _ if types.structs[id].is_union => {
                            types.structs[id].fields.iter().map(|f| self.size(f.ty)).max().unwrap()
                        }
                        Some(next) => next.offset.into(),
                        None => 0,
                    };
                    (u64::from(member.offset) + self.size(member.ty), end)
                }
                _ => (types.access_size(ty), self.size(ty)),
            };
            if start < end {
                self.machine.spoil(frame.bits(whole) + start, end - start);
            }
            pointer = whole;
        }
    }

    /// Flushes what a choice gives, and remembers what a comparison was given.
    pub(super) fn choose(
        &mut self,
        frame: &Frame<'_>,
        op: Op,
        args: &[Value],
        ty: Type,
        result: &mut [Component],
    ) {
        if op == Op::Choose {
            result
                .iter_mut()
                .for_each(|component| *component = self.flushed(component_type(ty), *component));
        } else if op.info().result == Shape::Truth && frame.scalar(args[0]).is_float() {
            for &arg in args {
                self.compared
                    .extend(frame.components(arg).iter().map(|l| (frame.scalar(arg), l.bits)));
            }
        }
    }

    /// What becomes of a number that is stored.
    pub(super) fn picked(&self, scalar: Scalar, component: Component) -> Component {
        let number = (scalar, component.bits);
        if self.compared.contains(&number) && !self.computed.contains(&number) {
            self.flushed(scalar, component)
        } else {
            component
        }
    }

    fn flushed(&self, scalar: Scalar, component: Component) -> Component {
        if !scalar.is_float() {
            return component;
        }
        let bits = self.machine.dice.borrow_mut().flush(scalar, component.bits);
        if bits == component.bits { component } else { bits.into() }
    }
}

/// In `i = i++` one operand stores what another computes, and they cannot change places.
fn are_independent(operands: &[&[Stmt]]) -> bool {
    let mut earlier = HashSet::new();
    for operand in operands {
        let mut uses_earlier = false;
        let mut check = |stmt: &Stmt| {
            uses_earlier |= stmt.kind.operands().iter().any(|value| earlier.contains(value));
        };
        for stmt in *operand {
            check(stmt);
            stmt.kind.blocks().for_each(|block| block.visit(&mut check));
        }
        if uses_earlier {
            return false;
        }
        earlier.extend(operand.iter().filter_map(|stmt| match stmt.kind {
            StmtKind::Let(value, _) => Some(value),
            StmtKind::Call { result, .. } => result,
            _ => None,
        }));
    }
    true
}
