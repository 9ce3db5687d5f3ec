//! The atomics, fences and collectives of OpenCL C 2.0, which the shared lowering writes.

use std::mem;

use refkern_ir::{
    self as ir, Among, Builder, Collective, Fold, MemoryScope, Ordering, Span, StmtKind, Value,
};

use super::body::BodyLowering;
use crate::{
    lowering::{
        atomic, ballot, group,
        ordering::{self, Operand, Operands, Purpose},
    },
    opencl::{
        builtins::{ORDERS, SCOPES},
        report::Result,
        tree::{Expr, Group, Ordered},
    },
};

const CLUSTER_SIZES: [(u32, u32); 7] =
    [(64, 64), (32, 32), (16, 16), (8, 8), (4, 4), (2, 2), (1, 1)];

impl BodyLowering<'_, '_> {
    /// Emits what `write` appends to a builder.
    pub fn built<T>(&mut self, span: Span, write: impl FnOnce(&mut Builder) -> T) -> T {
        let function = mem::replace(&mut self.function, ir::Function::new(""));
        let mut builder = Builder::new(&mut self.data.part.module, function);
        builder.span = span;
        let (block, result) = builder.capture(write);
        self.function = builder.function;
        block.visit(&mut |stmt| self.count_activity(&stmt.kind));
        self.append(block);
        result
    }

    /// An argument that chooses among `meanings`.
    fn choice<'m, T>(&self, arg: Expr, value: Value, meanings: &'m [(u32, T)]) -> Operand<'m, T> {
        Operand { value, known: self.unit.literal(arg).map(|bits| bits as u32), meanings }
    }

    pub fn ordered(
        &mut self,
        form: Ordered,
        args: &[Expr],
        result: Option<ir::Type>,
        span: Span,
    ) -> Result<Option<Value>> {
        let (values, last) = (self.values(args, span)?, args.len() - 1);
        let (first, scope) = (values[0], self.choice(args[last], values[last], &SCOPES));
        if let Ordered::Barrier(among) = form {
            let write = |b: &mut Builder, scope| barrier(b, among, first, scope);
            return Ok(self.built(span, |b| ordering::with_scope(b, scope, None, &write)));
        }
        let order = |at: usize| self.choice(args[at], values[at], &ORDERS);
        if let Ordered::CompareExchange { is_weak } = form {
            let operands = Operands { order: order(3), failure: Some(order(4)), scope };
            let (expected, desired) = (values[1], values[2]);
            let result =
                self.built(span, |b| compare_exchange(b, first, expected, desired, operands));
            self.function.weak_exchanges.extend(result.filter(|_| is_weak).zip(Some(span)));
            return Ok(result);
        }
        let operands = Operands { order: order(last - 1), failure: None, scope };
        let purpose = match form {
            Ordered::Load => Purpose::Load,
            Ordered::Store => Purpose::Store,
            _ => Purpose::Any,
        };
        Ok(self.built(span, |b| {
            let first = atomic::operand_pointer(b, first);
            let write = |b: &mut Builder, ordering| access(b, form, first, values[1], ordering);
            ordering::with_ordering(b, purpose, operands, result, &write)
        }))
    }

    pub fn group(&mut self, form: Group, args: &[Expr], span: Span) -> Result<Option<Value>> {
        let values = self.values(args, span)?;
        let in_clusters = |this: &mut Self, op: &dyn Fn(u32) -> Collective| {
            let last = args.len() - 1;
            let size = this.choice(args[last], values[last], &CLUSTER_SIZES);
            let why =
                "the size of a cluster must be a power of two, and at most the sub-group size";
            let write = |b: &mut Builder, size| {
                Some(b.collective(Among::Active, op(size), &values[..last]))
            };
            this.built(span, |b| {
                let ty = b.type_of(values[0]);
                ordering::dispatch(b, size, why, Some(ty), &write)
            })
        };
        Ok(match form {
            Group::ClusteredReduce(combine) => {
                in_clusters(self, &|size| Collective::Fold(Fold::Clustered(size), combine))
            }
            Group::ClusteredRotate => in_clusters(self, &|size| Collective::Rotate(Some(size))),
            _ => self.built(span, |b| group_function(b, form, &values)),
        })
    }
}

fn group_function(b: &mut Builder, form: Group, args: &[Value]) -> Option<Value> {
    Some(match form {
        Group::Collective(among, op) => b.collective(among, op, args),
        Group::WorkGroupBroadcast => group::work_group_broadcast(b, args[0], &args[1..]),
        Group::Ballot => ballot::ballot(b, args[0]),
        Group::InverseBallot => ballot::inverse(b, args[0]),
        Group::BallotBit => ballot::bit_extract(b, args[0], args[1]),
        Group::BallotCount(fold) => ballot::bit_count(b, fold, args[0]),
        Group::BallotFind { is_highest } => ballot::find(b, is_highest, args[0]),
        Group::Mask(mask) => ballot::mask(b, mask),
        Group::BlockRead(components) => group::block_read(b, args[0], components),
        Group::BlockWrite(_) => {
            group::block_write(b, args[0], args[1]);
            return None;
        }
        Group::ClusteredReduce(_) | Group::ClusteredRotate => return None,
    })
}

fn barrier(b: &mut Builder, among: Among, flags: Value, scope: MemoryScope) -> Option<Value> {
    match among {
        Among::SubGroup => b.push(StmtKind::SubGroupBarrier { flags, scope }),
        _ => ordering::work_group_barrier(b, flags, scope),
    }
    None
}

/// `first` is a fence's flags or an atomic's object; `value` is what an atomic writes.
fn access(
    b: &mut Builder,
    form: Ordered,
    first: Value,
    value: Value,
    ordering: Ordering,
) -> Option<Value> {
    let statement = match form {
        Ordered::Load => return Some(b.expr(ir::Expr::AtomicLoad { pointer: first, ordering })),
        Ordered::Update(op) => return Some(b.ordered_atomic(op, first, value, ordering)),
        Ordered::TestAndSet => {
            return Some(atomic::test_and_set(b, first, ir::Type::I32, ordering));
        }
        Ordered::Store => StmtKind::AtomicStore { pointer: first, value, ordering },
        Ordered::Fence => StmtKind::Fence { flags: first, ordering },
        Ordered::Barrier(_) | Ordered::CompareExchange { .. } => return None,
    };
    b.push(statement);
    None
}

/// The weak form never fails without cause, so it is the strong one.
fn compare_exchange(
    b: &mut Builder,
    object: Value,
    expected: Value,
    desired: Value,
    operands: Operands,
) -> Option<Value> {
    let (object, wanted) = (atomic::operand_pointer(b, object), b.load(expected));
    let write = |b: &mut Builder, ordering| {
        Some(atomic::compare_exchange(b, object, wanted, desired, ordering))
    };
    let ty = b.type_of(desired);
    let old = ordering::with_ordering(b, Purpose::Any, operands, Some(ty), &write)?;
    let is_exchanged = atomic::are_identical(b, old, wanted);
    b.if_else(is_exchanged, |_| {}, |b| b.store(expected, old));
    Some(is_exchanged)
}
