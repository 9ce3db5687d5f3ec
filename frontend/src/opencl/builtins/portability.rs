//! The calls of built-ins that the specification lacks, or has only in some versions.

use refkern_ir::{Among, AtomicOp, Op, Scalar, Space};

use super::{Builtin, Call};
use crate::opencl::{
    check::Checker,
    language::{CORE, GENERIC_SPACE, Needs, SUB_GROUPS},
    tree::Expr,
    types::{Kind, Type},
};

impl Builtin {
    /// What the language must have for this built-in to exist, if 1.2 is not enough.
    pub fn needs(self) -> Option<Needs<'static>> {
        use Op::*;
        Some(match self {
            Builtin::Op(Ctz | EnqueuedLocalSize) | Builtin::ScopedBarrier(Among::WorkGroup) => CORE,
            Builtin::OrderedAtomic(_) | Builtin::AtomicInit | Builtin::OrderedFence => CORE,
            Builtin::Op(SubGroupId | SubGroupLocalId | SubGroupSize | MaxSubGroupSize)
            | Builtin::Op(NumSubGroups | EnqueuedNumSubGroups)
            | Builtin::ScopedBarrier(_) => SUB_GROUPS,
            Builtin::Op(BitfieldInsert | BitfieldExtractSigned | BitfieldExtractUnsigned)
            | Builtin::Op(BitReverse) => &["cl_khr_extended_bit_ops"],
            Builtin::ToSpace(_) | Builtin::GetFence => &[GENERIC_SPACE],
            Builtin::Group(function) => function.needs,
            Builtin::Dot(dot) => dot.needs(),
            _ => return None,
        })
    }

    /// The first version of OpenCL C that has this built-in under this name. An earlier one takes
    /// it with a note.
    pub fn first_version(self, name: &str) -> u32 {
        match self {
            Builtin::Op(Op::GlobalLinearId | Op::LocalLinearId | Op::EnqueuedNumSubGroups) => 200,
            Builtin::Op(Op::Popcount) | Builtin::Printf => 120,
            Builtin::Op(Op::GlobalOffset | Op::Minmag | Op::Maxmag)
            | Builtin::Shuffle { .. }
            | Builtin::AsyncCopy { is_strided: true } => 110,
            _ if name.starts_with("atomic_") => 110,
            _ => 100,
        }
    }
}

/// The operands that the specification lets be scalars beside a vector: all of them, or none.
fn scalar_operands(op: Op) -> &'static [usize] {
    match op {
        Op::Min | Op::Max | Op::Fmin | Op::Fmax | Op::Ldexp => &[1],
        Op::Clamp | Op::BitfieldExtractSigned | Op::BitfieldExtractUnsigned => &[1, 2],
        Op::BitfieldInsert => &[2, 3],
        Op::Mix => &[2],
        Op::Step => &[0],
        Op::Smoothstep => &[0, 1],
        _ => &[],
    }
}

impl Checker<'_> {
    /// Notes a call of `op` for the type `generic` that is none of the specification's forms.
    pub(super) fn note_form(&mut self, op: Op, generic: Kind, args: &[Expr], call: Call) {
        let scalars = (0..args.len()).filter(|&index| !self.kind(args[index]).is_vector());
        let has_scalars = generic.is_vector() && scalars.clone().next().is_some();
        if has_scalars && !scalars.eq(scalar_operands(op).iter().copied()) {
            self.note_widening(call);
        }
        let is_new_form = op == Op::Clamp || (has_scalars && matches!(op, Op::Min | Op::Max));
        if is_new_form && generic.scalar().is_some_and(Scalar::is_int) {
            self.require_version(110, call.span, format_args!("this form of '{}'", call.name));
        }
    }

    pub(super) fn note_widening(&mut self, call: Call) {
        self.extension(
            call.span,
            format_args!("a scalar in place of this vector of '{}'", call.name),
        );
    }

    /// Notes a pointer to `target` whose qualifiers the built-in's parameter lacks.
    pub(super) fn note_qualifiers(&mut self, target: Type, is_written: bool, call: Call) {
        if target.qualifiers.is_volatile || (is_written && target.qualifiers.is_const) {
            let message = format!("'{}' drops the qualifiers of this pointer", call.name);
            self.report.unportable(call.span, message);
        }
    }

    /// Notes a pointer to anything but numbers or vectors.
    pub(super) fn note_element(&mut self, target: Type, call: Call) {
        if target.kind.scalar().is_none_or(|component| component == Scalar::Bool) {
            let (name, ty) = (call.name, self.describe(target.kind));
            self.extension(call.span, format_args!("'{name}' on '{ty}'"));
        }
        self.require_type(target.kind, call.span);
    }

    pub(super) fn note_atomic(&mut self, op: AtomicOp, mut target: Type, call: Call) {
        target.qualifiers.is_volatile = false;
        self.note_qualifiers(target, true, call);
        let is_long = matches!(target.kind, Kind::LONG | Kind::ULONG);
        let is_core = call.name.starts_with("atomic_");
        let is_offered = if is_core { !is_long } else { target.kind.is_integer() };
        if target.space() == Space::Generic {
            self.plain_extension(call.span, format_args!("'{}' on a generic pointer", call.name));
        } else if !is_offered {
            let (name, ty) = (call.name, self.describe(target.kind));
            self.extension(call.span, format_args!("'{name}' on '{ty}'"));
        } else if !is_core {
            use AtomicOp::{And, Max, Min, Or, Xor};
            let set = if matches!(op, Min | Max | And | Or | Xor) { "extended" } else { "base" };
            let extension = match is_long {
                true => format!("cl_khr_int64_{set}_atomics"),
                false => format!("cl_khr_{}_int32_{set}_atomics", target.space().name()),
            };
            self.require_pragma(&extension, call.span, format_args!("'{}'", call.name));
        }
    }
}
