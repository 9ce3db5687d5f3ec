//! Orders and scopes that are chosen as the kernel runs. The IR's are fixed, so each that is valid
//! gets a branch.

use refkern_ir::{
    Builder, FENCE_LOCAL, MemoryOrder, MemoryScope, Op, Ordering, Space, StmtKind, Type, Value,
};

use super::undefined_if;

/// An order or a scope, as the source gives it.
#[derive(Clone, Copy)]
pub struct Operand<'a, T> {
    /// A 32-bit integer.
    pub value: Value,
    /// Its bits, if it is a constant.
    pub known: Option<u32>,
    /// What each number stands for, with the strongest last. Any other number is a fault, and then
    /// the strongest that is valid stands in.
    pub meanings: &'a [(u32, T)],
}

/// What an order is for, which decides the orders that are valid.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Load,
    Store,
    /// A fence, or an atomic that reads and writes.
    Any,
    /// The failure of a compare-exchange that succeeds with this order.
    Failure(MemoryOrder),
}

impl Purpose {
    pub fn allows(self, order: MemoryOrder) -> bool {
        use MemoryOrder::*;
        match (self, order) {
            (Purpose::Any, _) | (_, Relaxed) | (Purpose::Load | Purpose::Store, SeqCst) => true,
            (Purpose::Load, Acquire) | (Purpose::Store, Release) => true,
            (Purpose::Failure(success), Acquire) => success != Relaxed,
            (Purpose::Failure(success), SeqCst) => success == SeqCst,
            _ => false,
        }
    }

    /// Why an order that it does not allow is wrong.
    pub fn objection(self) -> &'static str {
        match self {
            Purpose::Load => "the order of an atomic load must be relaxed, acquire or seq_cst",
            Purpose::Store => "the order of an atomic store must be relaxed, release or seq_cst",
            Purpose::Any => "this is no memory order",
            Purpose::Failure(_) => {
                "the order for failure must not release, or be stronger than the order for success"
            }
        }
    }
}

/// The operands that make up an [`Ordering`].
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub order: Operand<'a, MemoryOrder>,
    /// Only for a compare-exchange.
    pub failure: Option<Operand<'a, MemoryOrder>>,
    pub scope: Operand<'a, MemoryScope>,
}

/// Has `write` append an operation for each ordering that the operands may give. It gives a value
/// of type `result`, if there is one.
pub fn with_ordering(
    b: &mut Builder,
    purpose: Purpose,
    Operands { order, failure, scope }: Operands,
    result: Option<Type>,
    write: &dyn Fn(&mut Builder, Ordering) -> Option<Value>,
) -> Option<Value> {
    with_scope(b, scope, result, &|b, scope| {
        with_order(b, purpose, order, result, &|b, order| {
            let Some(failure) = failure else { return write(b, Ordering::new(order, scope)) };
            with_order(b, Purpose::Failure(order), failure, result, &|b, failure| {
                let mut ordering = Ordering::new(order, scope);
                ordering.failure = failure;
                write(b, ordering)
            })
        })
    })
}

/// As [`with_ordering`], for a scope alone.
pub fn with_scope(
    b: &mut Builder,
    scope: Operand<MemoryScope>,
    result: Option<Type>,
    write: &dyn Fn(&mut Builder, MemoryScope) -> Option<Value>,
) -> Option<Value> {
    dispatch(b, scope, "this is no memory scope", result, write)
}

/// As [`with_ordering`], for an order alone.
pub fn with_order(
    b: &mut Builder,
    purpose: Purpose,
    order: Operand<MemoryOrder>,
    result: Option<Type>,
    write: &dyn Fn(&mut Builder, MemoryOrder) -> Option<Value>,
) -> Option<Value> {
    let mut valid = order.meanings.to_vec();
    valid.retain(|&(_, order)| purpose.allows(order));
    dispatch(b, Operand { meanings: &valid, ..order }, purpose.objection(), result, write)
}

/// Has `write` append an operation for each meaning that the operand may have. `objection` explains
/// the fault if it has none.
pub fn dispatch<T: Copy>(
    b: &mut Builder,
    Operand { value, known, meanings }: Operand<T>,
    objection: &str,
    result: Option<Type>,
    write: &dyn Fn(&mut Builder, T) -> Option<Value>,
) -> Option<Value> {
    if let Some(&(_, meaning)) = meanings.iter().find(|&&(number, _)| Some(number) == known) {
        return write(b, meaning);
    }
    let (&(_, strongest), others) = meanings.split_last()?;
    let is = |b: &mut Builder, value, number: u32| {
        let number = b.bits(b.type_of(value), number.into());
        b.op(Op::Eq, &[value, number])
    };
    let mut is_valid = b.constant(false);
    for &(number, _) in meanings {
        let matches = is(b, value, number);
        is_valid = b.op(Op::Or, &[is_valid, matches]);
    }
    let is_invalid = b.op(Op::Not, &[is_valid]);
    let value = undefined_if(b, value, is_invalid, objection);
    let variable = result.map(|ty| b.declare("", ty, Space::Private));
    let arm = |b: &mut Builder, meaning| {
        if let Some((variable, value)) = variable.zip(write(b, meaning)) {
            b.set(variable, value);
        }
    };
    b.block(|b, done| {
        // With one valid meaning there is no choice, but only a branch gives the fault an effect.
        for &(number, meaning) in if others.is_empty() { meanings } else { others } {
            let matches = is(b, value, number);
            b.if_then(matches, |b| {
                arm(b, meaning);
                b.break_to(done);
            });
        }
        arm(b, strongest);
    });
    variable.map(|variable| b.get(variable))
}

/// A work-group's barrier. It orders global memory only within its scope, and local memory for the
/// whole group.
pub fn work_group_barrier(b: &mut Builder, flags: Value, scope: MemoryScope) {
    if scope >= MemoryScope::WorkGroup {
        return b.push(StmtKind::Barrier { flags, scope });
    }
    let local = b.constant(FENCE_LOCAL);
    let local = b.op(Op::And, &[flags, local]);
    b.push(StmtKind::Barrier { flags: local, scope: MemoryScope::WorkGroup });
    if scope == MemoryScope::SubGroup {
        b.push(StmtKind::SubGroupBarrier { flags, scope });
    }
}
