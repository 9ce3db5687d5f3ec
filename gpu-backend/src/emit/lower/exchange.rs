//! Collectives through local memory, in which each work-item has one *slot* of 64 bits.
//!
//! They hold barriers, so the whole work-group must run each of them together.

use std::collections::HashMap;

use refkern_ir::{
    Among, AtomicOp, Builder, Collective, Combine, Expr, FENCE_LOCAL, Fold, FunctionId, Op, Scalar,
    Space, Span, Stmt, StmtKind, Type, Value, Variable, VariableId,
};

use super::{
    fold,
    indexers::{group_size, linear_id},
};

/// The aligned runs of local linear ids that exchange values; `None` for the whole work-group.
pub(super) type Width = Option<u32>;

/// A helper function, which takes a pointer to local memory first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Routine {
    Fold(Fold, Combine, Scalar, Width),
    Shuffle(Width),
    Any,
}

/// The local memory and the helper functions of one kernel's collectives.
#[derive(Default)]
pub(super) struct Exchange {
    pub sub_group_size: Width,
    /// How many slots to declare; without a number they are a parameter.
    pub capacity: Option<u32>,
    pub slots: Option<Value>,
    votes: Option<Value>,
    /// The statements that define those two, for the kernel's outermost block.
    pub declarations: Vec<Stmt>,
    routines: HashMap<Routine, FunctionId>,
}

impl Exchange {
    pub fn new(sub_group_size: Width, capacity: Option<u32>) -> Exchange {
        Exchange { sub_group_size, capacity, ..Exchange::default() }
    }

    /// A primitive collective of scalars, among the work-items for which `active` holds, or all.
    pub fn collective(
        &mut self,
        b: &mut Builder,
        (op, among): (Collective, Among),
        operands: &[Value],
        active: Option<Value>,
    ) -> Value {
        let width = self.sub_group_size.filter(|_| among != Among::WorkGroup);
        let x = operands[0];
        match op {
            Collective::Fold(Fold::Clustered(size), combine) => {
                self.fold(b, (Fold::Reduce, combine), width.min(Some(size)), x, active)
            }
            Collective::Fold(fold, combine) => self.fold(b, (fold, combine), width, x, active),
            Collective::Ballot => {
                let (bit, id) = (b.convert(x, Scalar::U64), own_id(b, width));
                let id = b.convert(id, Scalar::U64);
                let bit = b.op(Op::Shl, &[bit, id]);
                self.fold(b, (Fold::Reduce, Combine::Or), width, bit, active)
            }
            _ => {
                let (slots, bits) = (self.slots(b), to_bits(b, x));
                let bits = self.call(b, Routine::Shuffle(width), &[slots, bits, operands[1]]);
                from_bits(b, bits, scalar_of(b, x))
            }
        }
    }

    /// Whether `holds` is true in any work-item of the group.
    pub fn any(&mut self, b: &mut Builder, holds: Value) -> Value {
        let votes = self.votes.unwrap_or_else(|| {
            self.declare(b, "votes", Type::U32, |b, variable| b.address(variable))
        });
        self.votes = Some(votes);
        self.call(b, Routine::Any, &[votes, holds])
    }

    fn fold(
        &mut self,
        b: &mut Builder,
        (fold, combine): (Fold, Combine),
        width: Width,
        mut x: Value,
        active: Option<Value>,
    ) -> Value {
        let scalar = scalar_of(b, x);
        if let Some(active) = active {
            let neutral = b.bits(scalar.into(), neutral(combine, scalar));
            x = b.op(Op::Choose, &[active, x, neutral]);
        }
        let slots = self.slots(b);
        let result = self.call(b, Routine::Fold(fold, combine, scalar, width), &[slots, x]);
        if fold != Fold::Exclusive || neutral(combine, scalar) == combine.identity(scalar) {
            return result;
        }
        let follows_another = match active {
            Some(active) => self.fold(b, (Fold::Exclusive, Combine::Or), width, active, None),
            None => {
                let id = own_id(b, width);
                b.convert(id, Scalar::Bool)
            }
        };
        let identity = b.bits(scalar.into(), combine.identity(scalar));
        b.op(Op::Choose, &[follows_another, result, identity])
    }

    fn slots(&mut self, b: &mut Builder) -> Value {
        let slots = self.slots.unwrap_or_else(|| match self.capacity {
            None => b.pointer_param("slots", Space::Local, Type::U64),
            Some(capacity) => {
                let array = b.types().array(Type::U64, capacity);
                self.declare(b, "slots", array, |b, variable| {
                    let (whole, zero) = (b.address(variable), b.constant(0u32));
                    b.element(whole, zero)
                })
            }
        });
        *self.slots.insert(slots)
    }

    fn declare(
        &mut self,
        b: &mut Builder,
        name: &str,
        ty: Type,
        address: impl FnOnce(&mut Builder, VariableId) -> Value,
    ) -> Value {
        let (block, pointer) = b.capture(|b| {
            let variable = b.function.variables.push(Variable::new(name, ty, Space::Local));
            b.push(StmtKind::Declare(variable));
            address(b, variable)
        });
        self.declarations.extend(block.0);
        pointer
    }

    fn call(&mut self, b: &mut Builder, routine: Routine, args: &[Value]) -> Value {
        let span = b.span;
        let id = *self.routines.entry(routine).or_insert_with(|| routine.define(b, span));
        b.call(id, args).expect("every routine has a result")
    }
}

impl Routine {
    fn define(self, caller: &mut Builder, span: Span) -> FunctionId {
        let among = |width: Width| width.map_or("group".to_owned(), |size| format!("{size}"));
        let (name, result) = match self {
            Routine::Fold(fold, combine, scalar, width) => {
                let (fold, ty) = (Collective::Fold(fold, combine).name(), scalar.opencl_name());
                (format!("{fold}_{}_{ty}_in_{}", combine.name(), among(width)), scalar.into())
            }
            Routine::Shuffle(width) => (format!("shuffle_in_{}", among(width)), Type::U64),
            Routine::Any => ("any_in_group".to_owned(), Type::BOOL),
        };
        let mut b = Builder::helper(caller.module, &name, Some(result));
        b.span = span;
        let result = match self {
            Routine::Fold(fold, combine, scalar, width) => {
                fold::write(&mut b, fold, combine, scalar, width)
            }
            Routine::Shuffle(width) => write_shuffle(&mut b, width),
            Routine::Any => write_any(&mut b),
        };
        b.ret(Some(result));
        b.finish()
    }
}

/// The value from an id that takes no part is undefined, so any will do.
fn write_shuffle(b: &mut Builder, width: Width) -> Value {
    let (slots, x) = (b.pointer_param("slots", Space::Local, Type::U64), b.param("x", Type::U64));
    let mut source = b.param("source", Type::U32);
    let (id, items) = (linear_id(b), group_size(b, Op::LocalSize));
    let id = b.named("id", id);
    b.store_at(slots, id, x);
    b.barrier(FENCE_LOCAL);
    if let Some(width) = width {
        let within = b.constant(width - 1);
        source = b.op(Op::Bitselect, &[id, source, within]);
    }
    let exists = b.op(Op::Lt, &[source, items]);
    let source = b.op(Op::Choose, &[exists, source, id]);
    let result = b.load_at(slots, source);
    b.barrier(FENCE_LOCAL);
    b.named("result", result)
}

fn write_any(b: &mut Builder) -> Value {
    let (votes, holds) =
        (b.pointer_param("votes", Space::Local, Type::U32), b.param("x", Type::BOOL));
    let (id, zero) = (linear_id(b), b.constant(0u32));
    let is_first = b.op(Op::Eq, &[id, zero]);
    b.if_then(is_first, |b| b.store(votes, zero));
    b.barrier(FENCE_LOCAL);
    let vote = b.convert(holds, Scalar::U32);
    b.if_then(holds, |b| _ = b.atomic(AtomicOp::Or, votes, vote));
    b.barrier(FENCE_LOCAL);
    let result = b.load(votes);
    b.barrier(FENCE_LOCAL);
    b.convert(result, Scalar::Bool)
}

/// The bits of a value that a join passes over. For floats that is not always the identity:
/// `-0.0 + 0.0` loses its sign, and `fmin(NaN, INFINITY)` its NaN.
pub(super) fn neutral(combine: Combine, scalar: Scalar) -> u64 {
    match combine {
        Combine::Add if scalar.is_float() => 1 << (scalar.bits() - 1),
        Combine::Min | Combine::Max if scalar.is_float() => scalar.mask() >> 1,
        _ => combine.identity(scalar),
    }
}

fn own_id(b: &mut Builder, width: Width) -> Value {
    let id = linear_id(b);
    let Some(width) = width else { return id };
    let width = b.constant(width);
    b.op(Op::Rem, &[id, width])
}

fn scalar_of(b: &Builder, value: Value) -> Scalar {
    b.type_of(value).scalar().unwrap_or(Scalar::U64)
}

pub(super) fn to_bits(b: &mut Builder, x: Value) -> Value {
    let scalar = scalar_of(b, x);
    let integer = if scalar.is_float() { b.bitcast(x, scalar.unsigned().into()) } else { x };
    b.convert(integer, Scalar::U64)
}

pub(super) fn from_bits(b: &mut Builder, bits: Value, scalar: Scalar) -> Value {
    if !scalar.is_float() {
        return b.convert(bits, scalar);
    }
    let integer = b.convert(bits, scalar.unsigned());
    b.typed(scalar.into(), Expr::Bitcast(integer))
}
