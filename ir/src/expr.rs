//! Expressions: the statements that give a value.

use smallvec::SmallVec;

use crate::{Among, Collective, GlobalId, ImageQuery, Op, Ordering, Sampler, Value, VariableId};

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// What a `Let` evaluates. "The result type" is the type of the value that it defines.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Expr {
    /// A scalar's bits.
    Const(u64),
    /// All bytes zero, of any type; for a pointer, null.
    Zero,
    /// An entry of the op table.
    Op(Op, Values),
    /// The nearest number of the result type, component by component. Float to integer always
    /// saturates, with NaN as 0; `saturate` makes that portable, and clamps integers where they
    /// would wrap. `bool` converts to 0 or 1, and anything but zero converts to true.
    Convert(Value, Conversion),
    /// The same bytes as another type of the same size: between numbers and their vectors (a
    /// 3-vector's fourth component reads as zero), between pointers of one space, which keeps the
    /// object, or between a pointer and `u64`. A pointer made from a number finds its object by its
    /// address, as a loaded one does.
    Bitcast(Value),
    /// The pointer in the result type's space, with the same target and object. One of the two
    /// spaces is generic, and the other is private, local or global. Null stays null. A generic
    /// pointer whose object lies in another space gives null if `or_null`; otherwise that is a
    /// fault, and the pointer still keeps its object.
    CastSpace { pointer: Value, or_null: bool },
    /// A number or a vector that a built-in leaves undefined if the `bool` `when` holds. The bits
    /// stay those of `value`, but it is an `invalid-argument` fault here, which `why` explains, if
    /// they have an effect.
    Poison { value: Value, when: Value, why: Box<str> },
    /// An exchange of values between work-items.
    Collective { op: Collective, among: Among, operands: Values },
    /// A vector with this scalar in every component.
    Splat(Value),
    /// A vector of the components of these scalars and vectors, in order.
    Compose(Values),
    /// The chosen components of a vector; one component gives a scalar.
    Swizzle(Value, SmallVec<[u8; 16]>),
    /// `vector` with the distinct `components` replaced by those of `part`, a scalar for one
    /// component.
    Insert { vector: Value, components: SmallVec<[u8; 16]>, part: Value },
    /// Component i is the component of `first` then `second` that component i of `mask` picks,
    /// modulo their count. No operand has three components, and `mask` is unsigned and of the same
    /// component size.
    Shuffle { first: Value, second: Option<Value>, mask: Value },
    /// The contents of a whole variable.
    Get(VariableId),
    /// A pointer to a variable.
    Address(VariableId),
    /// A pointer to a global, in its space.
    GlobalAddress(GlobalId),
    /// C's `pointer + index`, for an integer of any type. The sum wraps at 64 bits, and may leave
    /// the object; only an access is checked.
    Offset { pointer: Value, index: Value },
    /// C's `&(*pointer)[index]`, where the pointer's target is an array or a vector.
    Element { pointer: Value, index: Value },
    /// C's `&pointer->field`.
    Field { pointer: Value, field: u32 },
    /// What the pointer points to. A load that is partly out of bounds gives zero. `vload4` is a
    /// load of a vector with the alignment of its component.
    Load { pointer: Value, access: Access },
    /// Updates a 32 or 64-bit number in one step, and gives its old value. Floats have `Add`,
    /// `Sub`, `Exchange`, and `Min` and `Max` as `fmin` and `fmax` of the old value and the operand.
    /// `compare` is present exactly for `CompareExchange`. An atomic that is out of bounds or
    /// misaligned is a finding; it gives zero and changes nothing. The pointer is global, local or
    /// generic. If it leads to private memory, that is a fault, and the atomic is carried out.
    Atomic {
        op: AtomicOp,
        pointer: Value,
        value: Value,
        compare: Option<Value>,
        ordering: Ordering,
    },
    /// Reads what `Atomic` updates, in one step. It cannot release.
    AtomicLoad { pointer: Value, ordering: Ordering },
    /// Copies `count` elements once for the whole work-group, between global and local memory.
    /// On the global side they lie `stride` elements apart; both numbers are `u64`. Gives an
    /// event that stands for this copy and for those of `event`. The copy happens, element by
    /// element, when the group's first work-item gets here.
    AsyncCopy { to: Value, from: Value, count: Value, stride: Value, event: Value },
    /// A constant sampler.
    Sampler(Sampler),
    /// The colour at some coordinates, as one of the image's [colours](crate::ImageType::colours).
    /// The [coordinates](crate::ImageKind::coordinates) are of `i32`, or with a sampler of `f32` too.
    /// `docs/images.md` has the formulas, and says what each fault gives.
    ReadImage { image: Value, sampler: Option<Value>, coordinates: Value },
    /// An `i32` that describes an image.
    QueryImage { image: Value, query: ImageQuery },
    /// OpenCL's `printf`, which gives the `i32` 0. The arguments are numbers, vectors and
    /// pointers; the text of a `%s` is part of `format`.
    Printf { format: Box<[u8]>, args: Values },
}

impl Expr {
    /// The values that this expression reads.
    pub fn operands(&self) -> Values {
        use Expr::*;
        let list = Values::from_slice;
        match self {
            Const(_) | Zero | Get(_) | Address(_) | GlobalAddress(_) | Sampler(_) => Values::new(),
            QueryImage { image, .. } => list(&[*image]),
            ReadImage { image, sampler, coordinates } => {
                [Some(*image), *sampler, Some(*coordinates)].into_iter().flatten().collect()
            }
            Op(_, args) | Compose(args) | Printf { args, .. } => args.clone(),
            Collective { operands, .. } => operands.clone(),
            CastSpace { pointer, .. } => list(&[*pointer]),
            Poison { value, when, .. } => list(&[*value, *when]),
            Convert(a, _) | Bitcast(a) | Splat(a) | Swizzle(a, _) => list(&[*a]),
            Field { pointer, .. } | Load { pointer, .. } | AtomicLoad { pointer, .. } => {
                list(&[*pointer])
            }
            Insert { vector, part, .. } => list(&[*vector, *part]),
            Offset { pointer, index } | Element { pointer, index } => list(&[*pointer, *index]),
            Shuffle { first, second, mask } => {
                [Some(*first), *second, Some(*mask)].into_iter().flatten().collect()
            }
            Atomic { pointer, value, compare, .. } => {
                [Some(*pointer), *compare, Some(*value)].into_iter().flatten().collect()
            }
            AsyncCopy { to, from, count, stride, event } => {
                list(&[*to, *from, *count, *stride, *event])
            }
        }
    }

    /// Calls `change` on each of the [`operands`](Self::operands).
    pub(crate) fn change_operands(&mut self, mut change: impl FnMut(&mut Value)) {
        use Expr::*;
        match self {
            Const(_) | Zero | Get(_) | Address(_) | GlobalAddress(_) | Sampler(_) => {}
            QueryImage { image, .. } => change(image),
            Op(_, args) | Compose(args) | Printf { args, .. } => args.iter_mut().for_each(change),
            Collective { operands, .. } => operands.iter_mut().for_each(change),
            CastSpace { pointer, .. } => change(pointer),
            Convert(a, _) | Bitcast(a) | Splat(a) | Swizzle(a, _) => change(a),
            Field { pointer, .. } | Load { pointer, .. } | AtomicLoad { pointer, .. } => {
                change(pointer)
            }
            Insert { vector: a, part: b, .. }
            | Poison { value: a, when: b, .. }
            | Offset { pointer: a, index: b }
            | Element { pointer: a, index: b } => [a, b].into_iter().for_each(change),
            Shuffle { first: a, second: b, mask: c }
            | ReadImage { image: a, sampler: b, coordinates: c }
            | Atomic { pointer: a, compare: b, value: c, .. } => {
                [Some(a), b.as_mut(), Some(c)].into_iter().flatten().for_each(change);
            }
            AsyncCopy { to, from, count, stride, event } => {
                [to, from, count, stride, event].into_iter().for_each(change);
            }
        }
    }
}

/// How a load or a store reaches memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// The alignment that the address must have, where that is less than the type's own.
    pub align: Option<u32>,
    /// C's `volatile`. OpenCL C 1.x has no atomic load, so such a load of an aligned 32 or 64-bit
    /// scalar counts as one.
    pub volatile: bool,
    /// It is one piece of a larger copy, so a store of bytes that nobody wrote is no fault. Where
    /// the statement before it takes the piece as component 0 of a vector, that vector is the whole
    /// copy, and some of it must be defined.
    pub raw: bool,
    /// It is a `vload_half` or a `vstore_half`. On every device their conversions keep subnormals,
    /// and by default round to nearest. Like a span, this is left out of IR text.
    pub converts_half: bool,
}

impl Access {
    /// An access that needs only `align` bytes of alignment.
    pub fn aligned(align: u32) -> Access {
        Access { align: Some(align), ..Access::default() }
    }
}

/// The options of a conversion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Conversion {
    /// OpenCL's `_sat`; only to integers.
    pub saturate: bool,
    /// By default toward zero for integers, and to nearest even for floats.
    pub rounding: Option<Rounding>,
}

/// A rounding mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// To nearest, ties to even.
    Even,
    /// Toward zero.
    Zero,
    /// Toward positive infinity.
    Up,
    /// Toward negative infinity.
    Down,
}

impl Rounding {
    /// Every rounding mode.
    pub const ALL: [Rounding; 4] = [Rounding::Even, Rounding::Zero, Rounding::Up, Rounding::Down];

    /// The name in IR text and in OpenCL C.
    pub fn name(self) -> &'static str {
        ["rte", "rtz", "rtp", "rtn"][self as usize]
    }
}

/// What an atomic makes of the old value and its operand. Arithmetic wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum AtomicOp {
    Add,
    Sub,
    Min,
    Max,
    And,
    Or,
    Xor,
    Exchange,
    /// Stores the operand if the old value equals `compare`.
    CompareExchange,
}

impl AtomicOp {
    /// Every atomic operation.
    pub const ALL: [AtomicOp; 9] = {
        use AtomicOp::*;
        [Add, Sub, Min, Max, And, Or, Xor, Exchange, CompareExchange]
    };

    /// The name in IR text, and after OpenCL's `atomic_`.
    pub fn name(self) -> &'static str {
        ["add", "sub", "min", "max", "and", "or", "xor", "xchg", "cmpxchg"][self as usize]
    }
}
