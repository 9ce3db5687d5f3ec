//! Pointers: the scalars that make one up, its arithmetic, and what checked mode asks of it beyond
//! the bounds of its object.

use cranelift_codegen::ir::condcodes::IntCC;
use refkern_ir::{Expr, FunctionId, Module, Scalar, Space, StmtKind, Type};

use super::Lowering;
use crate::lanes::{Fault, PointerFault, Pure, Purpose, Routine, Ty, Val, Vals};

/// A step whose bytes do not fit in this many bits, with the sign, counts as wrapping. Two steps
/// that fit cannot wrap together.
const STEP_BITS: u32 = 63;

/// The size that a struct's last member counts as having, since it may run on.
const RUNS_ON: u64 = 1 << 62;

/// All but the object and the offset are zero in a pointer that has nothing more to keep to.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub object: Val,
    pub offset: Val,
    /// Whether a step on the way here wrapped.
    wrapped: Val,
    /// The stamp of the loop iteration in which its variable was declared.
    pub stamp: Val,
    /// The bytes from the start of the array member that it was taken from, and that member's size.
    in_member: Val,
    member_size: Val,
}

/// Which of a pointer's further scalars a kernel has use for. Fast mode has use for none.
#[derive(Clone, Copy, Default)]
pub struct Tracked {
    wraps: bool,
    pub stamps: bool,
    members: bool,
}

impl Tracked {
    pub fn for_checks(module: &Module, kernel: FunctionId) -> Tracked {
        let (mut takes_address, mut keeps_pointer, mut loops) = (false, false, false);
        let mut tracked = Tracked { wraps: true, ..Tracked::default() };
        for function in module.reachable(kernel).into_iter().map(|id| &module.functions[id]) {
            function.body.visit(&mut |stmt| match stmt.kind {
                StmtKind::Let(_, Expr::Address(_)) => takes_address = true,
                StmtKind::Let(value, Expr::Field { .. }) => {
                    let target = module.types.pointee(function.type_of(value));
                    tracked.members |= matches!(target, Some((_, Type::Array(..))));
                }
                StmtKind::Set(_, value) | StmtKind::Store { value, .. } => {
                    keeps_pointer |=
                        matches!(function.type_of(value), Type::Pointer(space, _) if space.may_be(Space::Private));
                }
                StmtKind::Loop { .. } => loops = true,
                _ => {}
            });
        }
        tracked.stamps = takes_address && keeps_pointer && loops;
        tracked
    }
}

impl Pointer {
    /// The arguments that an effect takes for it.
    pub fn place(self) -> [Val; 2] {
        [self.object, self.offset]
    }
}

/// Making pointers, and taking them apart.
impl Lowering<'_> {
    pub(super) fn start_of(&mut self, object: Val) -> Pointer {
        let (zero, wrapped) = (self.b.int64(0), self.b.constant(Ty::Bool, 0));
        let stamp = self.b.constant(Ty::I32, 0);
        Pointer { object, offset: zero, wrapped, stamp, in_member: zero, member_size: zero }
    }

    /// The scalars of a value of a pointer type: the object, the offset and what is tracked.
    pub(super) fn scalars_of(&self, pointer: Pointer) -> Vals {
        let mut scalars = Vals::from_slice(&pointer.place());
        scalars.extend(self.tracked.wraps.then_some(pointer.wrapped));
        scalars.extend(self.tracked.stamps.then_some(pointer.stamp));
        if self.tracked.members {
            scalars.extend([pointer.in_member, pointer.member_size]);
        }
        scalars
    }

    pub(super) fn pointer_of(&mut self, scalars: &[Val]) -> Pointer {
        let mut pointer = Pointer { offset: scalars[1], ..self.start_of(scalars[0]) };
        let Tracked { wraps, stamps, members } = self.tracked;
        let Pointer { wrapped, stamp, in_member, member_size, .. } = &mut pointer;
        let fields =
            [(wraps, wrapped), (stamps, stamp), (members, in_member), (members, member_size)];
        let tracked = fields.into_iter().filter(|(is_tracked, _)| *is_tracked);
        tracked.zip(&scalars[2..]).for_each(|((_, field), &scalar)| *field = scalar);
        pointer
    }

    pub(super) fn address_of(&mut self, pointer: Pointer) -> Val {
        self.b.pure(Pure::AddressOf, Ty::I64, &pointer.place())
    }

    pub(super) fn object_at(&mut self, address: Val) -> Val {
        self.b.pure(Pure::Call(Routine::FindObject), Ty::I32, &[address])
    }

    /// The pointer into `object` that has this address.
    pub(super) fn pointer_into(&mut self, object: Val, address: Val) -> Pointer {
        let start = self.start_of(object);
        let start_address = self.address_of(start);
        let offset = self.internally(|this| this.b.binary(Pure::Sub, address, start_address));
        Pointer { offset, ..start }
    }

    pub(super) fn pointer_at(&mut self, address: Val) -> Pointer {
        let object = self.object_at(address);
        self.pointer_into(object, address)
    }
}

/// Arithmetic.
impl Lowering<'_> {
    /// `pointer + index`, in elements of `step` bytes.
    pub(super) fn advance(&mut self, from: Pointer, index: Val, ty: Scalar, step: u64) -> Pointer {
        let index = self.resize_int(index, ty, Scalar::I64);
        let mut to = Pointer { offset: self.b.add_scaled(from.offset, index, step), ..from };
        if self.tracked.wraps && step != 0 {
            let bits = STEP_BITS - step.next_power_of_two().ilog2();
            let wraps = self.b.pure(Pure::Exceeds { bits }, Ty::Bool, &[index]);
            to.wrapped = self.b.binary(Pure::Or, from.wrapped, wraps);
        }
        if self.b.values.constant(from.member_size) != Some(0) {
            to.in_member = self.b.add_scaled(from.in_member, index, step);
        }
        to
    }

    /// A pointer to a field of the struct or union `whole`.
    pub(super) fn field(&mut self, from: Pointer, whole: Type, index: u32) -> Pointer {
        let types = &self.module.types;
        let field = types.field(whole, index).expect("the field is verified");
        let start = self.b.int64(field.offset.into());
        let mut to = self.advance(from, start, Scalar::U64, 1);
        let Type::Struct(id) = whole else { unreachable!("the field is verified") };
        let is_last = types[id].fields.last().is_none_or(|last| last.offset <= field.offset);
        if !self.tracked.members
            || !types.limits_pointers(field.ty)
            || is_last && !matches!(field.ty, Type::Array(..))
        {
            return to;
        }
        // An index that has left an enclosing member stays at fault.
        let (has_left, far, zero) =
            (self.leaves_member(to, 1), self.b.int64(1 << 63), self.b.int64(0));
        to.member_size =
            if is_last { self.room_left(to, has_left) } else { self.b.int64(types.size(field.ty)) };
        to.in_member = self.b.select(has_left, far, zero);
        to
    }

    /// How far a last member runs on: to the end of the enclosing member, if there is one.
    fn room_left(&mut self, pointer: Pointer, has_left: Val) -> Val {
        let is_free = self.b.compare_with(IntCC::Equal, pointer.member_size, 0);
        let has_no_end = self.b.binary(Pure::Or, is_free, has_left);
        let (endless, rest) = (
            self.b.int64(RUNS_ON),
            self.b.binary(Pure::Sub, pointer.member_size, pointer.in_member),
        );
        self.b.select(has_no_end, endless, rest)
    }

    pub(super) fn cast(&mut self, pointer: Pointer, from: Type, to: Type) -> Pointer {
        if self.module.types.cast_keeps_member(from, to) {
            return pointer;
        }
        let zero = self.b.int64(0);
        Pointer { in_member: zero, member_size: zero, ..pointer }
    }
}

/// Checks.
impl Lowering<'_> {
    /// Checks an access that may well lie in its object. Gives whether it reaches bytes that are
    /// not its own, so that what it loads can be excused.
    pub(super) fn check_pointer(&mut self, pointer: Pointer, bytes: u64, purpose: Purpose) -> Val {
        let Pointer { offset, in_member, member_size, .. } = pointer;
        let fault = |fault| Fault::Pointer { fault, bytes, purpose };
        let (is_stale, has_left) = (self.is_stale(pointer), self.leaves_member(pointer, bytes));
        self.check(fault(PointerFault::Wrapped), pointer.wrapped, &[offset]);
        self.check(fault(PointerFault::Stale), is_stale, &[pointer.stamp]);
        self.check(fault(PointerFault::LeftMember), has_left, &[in_member, member_size]);
        self.b.binary(Pure::Or, is_stale, has_left)
    }

    fn leaves_member(&mut self, pointer: Pointer, bytes: u64) -> Val {
        self.internally(|Lowering { b, .. }| {
            let is_member = b.compare_with(IntCC::NotEqual, pointer.member_size, 0);
            if b.values.constant(is_member) == Some(0) {
                return is_member;
            }
            let spare = bytes.saturating_sub(1);
            let at_least = b.with(Pure::UMax, pointer.member_size, spare);
            let starts = b.with(Pure::Sub, at_least, spare);
            let is_outside =
                b.compare(IntCC::UnsignedGreaterThanOrEqual, pointer.in_member, starts);
            b.binary(Pure::And, is_outside, is_member)
        })
    }

    /// Whether its variable was declared in an iteration that is over.
    fn is_stale(&mut self, pointer: Pointer) -> Val {
        self.internally(|Lowering { b, stamps, .. }| {
            let mut is_stale = b.compare_with(IntCC::NotEqual, pointer.stamp, 0);
            for &stamp in stamps.iter().rev() {
                if b.values.constant(is_stale) == Some(0) {
                    break;
                }
                let differs = b.compare(IntCC::NotEqual, pointer.stamp, stamp);
                is_stale = b.binary(Pure::And, is_stale, differs);
            }
            is_stale
        })
    }
}
