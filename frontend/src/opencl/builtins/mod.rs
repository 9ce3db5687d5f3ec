//! The built-in functions. Each is known by its name, so there is no prelude to parse.

mod atomic;
mod clang;
mod conversion;
mod dot;
mod generic;
mod group;
mod image;
mod memory;
mod portability;
mod predeclared;
mod printf;
mod table;
mod unsupported;
mod work_group;

pub use predeclared::{ORDERS, Predeclared, SCOPES, WIDE_ATOMICS};
use refkern_ir::{Among, AtomicOp, Conversion, Op, Rounding, Scalar, Space, Span};
pub use unsupported::unsupported;

use self::{
    atomic::AtomicFunction, clang::Clang, dot::Dot, group::GroupFunction, image::ImageFunction,
    memory::Transfer,
};
use super::{
    check::Checker,
    language::GENERIC_SPACE,
    parse::Parser,
    report::Result,
    tree::{Expr, Intrinsic},
    types::{Kind, numeric_type},
};

#[derive(Clone, Copy)]
pub enum Builtin {
    Op(Op),
    /// A comparison of floats, such as `isless`.
    Relation(Op),
    /// It returns the first op's result, and stores the second's through its last argument.
    TwoResults(Op, Op),
    Convert(Kind, Conversion),
    Reinterpret(Kind),
    Transfer(Transfer),
    Atomic(AtomicOp),
    /// `atomic_inc` or `atomic_dec`.
    AtomicStep(AtomicOp),
    /// An atomic of OpenCL C 2.0.
    OrderedAtomic(AtomicFunction),
    AtomicInit,
    OrderedFence,
    /// `work_group_barrier` or `sub_group_barrier`.
    ScopedBarrier(Among),
    Group(GroupFunction),
    /// `to_global` or one of its kin.
    ToSpace(Space),
    GetFence,
    Dot(Dot),
    Image(ImageFunction),
    Shuffle {
        vectors: usize,
    },
    Barrier,
    Fence {
        loads: bool,
        stores: bool,
    },
    AsyncCopy {
        is_strided: bool,
    },
    WaitEvents,
    Prefetch,
    Printf,
    Clang(Clang),
}

/// A call of a built-in, whose arguments are already operands.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub name: &'a str,
    pub args: &'a [Expr],
    pub span: Span,
}

impl Builtin {
    pub fn from_name(name: &str) -> Option<Builtin> {
        use Builtin::*;
        Some(match name {
            "barrier" => Barrier,
            "mem_fence" => Fence { loads: true, stores: true },
            "read_mem_fence" => Fence { loads: true, stores: false },
            "write_mem_fence" => Fence { loads: false, stores: true },
            "async_work_group_copy" => AsyncCopy { is_strided: false },
            "async_work_group_strided_copy" => AsyncCopy { is_strided: true },
            "wait_group_events" => WaitEvents,
            "prefetch" => Prefetch,
            "printf" => Printf,
            "atomic_init" => AtomicInit,
            "atomic_work_item_fence" => OrderedFence,
            "work_group_barrier" => ScopedBarrier(Among::WorkGroup),
            "sub_group_barrier" => ScopedBarrier(Among::SubGroup),
            "to_global" => ToSpace(Space::Global),
            "to_local" => ToSpace(Space::Local),
            "to_private" => ToSpace(Space::Private),
            "get_fence" => GetFence,
            "shuffle" => Shuffle { vectors: 1 },
            "shuffle2" => Shuffle { vectors: 2 },
            _ if name.starts_with("vload") || name.starts_with("vstore") => {
                Transfer(memory::Transfer::from_name(name)?)
            }
            _ if let Some(function) = AtomicFunction::from_name(name) => OrderedAtomic(function),
            _ if let Some(function) = GroupFunction::from_name(name) => Group(function),
            _ if let Some(function) = ImageFunction::from_name(name) => Image(function),
            _ => match name.split_once('_') {
                Some(("dot", rest)) => Dot(dot::Dot::from_name(rest)?),
                Some(("convert", rest)) => conversion::from_name(rest)?,
                Some(("as", "size_t" | "uintptr_t")) => Reinterpret(Kind::ULONG),
                Some(("as", "ptrdiff_t" | "intptr_t")) => Reinterpret(Kind::LONG),
                Some(("as", rest)) => Reinterpret(numeric_type(rest)?),
                Some(("atomic" | "atom", "inc")) => AtomicStep(AtomicOp::Add),
                Some(("atomic" | "atom", "dec")) => AtomicStep(AtomicOp::Sub),
                Some(("atomic" | "atom", rest)) => {
                    Atomic(AtomicOp::ALL.into_iter().find(|op| op.name() == rest)?)
                }
                Some(("", _)) => Clang(clang::Clang::from_name(name)?),
                _ => table::from_name(name)?,
            },
        })
    }
}

/// The answer of `__has_builtin`.
pub fn is_known(name: &str) -> bool {
    name.starts_with("__builtin_")
        && (Clang::from_name(name).is_some() || Parser::is_special_form(name))
}

/// Whether this is a `__builtin_` that gives the same result on every driver that has it.
pub fn has_one_meaning(name: &str) -> bool {
    match Clang::from_name(name) {
        Some(Clang::Expect | Clang::Prefetch | Clang::Bytes(_)) => true,
        Some(Clang::Bits(_, kind)) => !kind.is_int128(),
        _ => name == "__builtin_offsetof",
    }
}

/// Splits a suffix such as `_rtz` from a name.
fn split_rounding(name: &str) -> (&str, Option<Rounding>) {
    let split =
        |mode: Rounding| Some((name.strip_suffix(mode.name())?.strip_suffix('_')?, Some(mode)));
    Rounding::ALL.into_iter().find_map(split).unwrap_or((name, None))
}

impl Checker<'_> {
    /// The built-in of this name, if the language has one.
    pub fn builtin(&self, name: &str) -> Option<Builtin> {
        let is_offered =
            |builtin: &Builtin| builtin.needs().is_none_or(|needs| self.language.meets(needs));
        Builtin::from_name(name).filter(is_offered)
    }

    /// Why an undeclared name is refused, if it belongs to a part of OpenCL C that is absent.
    pub fn absence(&self, name: &str) -> Option<String> {
        let lack = match Builtin::from_name(name) {
            Some(builtin) => builtin.needs().and_then(|needs| self.language.lacks(needs)),
            None if matches!(name, "generic" | "__generic") => {
                self.language.lacks(&[GENERIC_SPACE])
            }
            None => Predeclared::lack(name, self.language),
        };
        lack.map(|lack| format!("'{name}' needs {lack}")).or_else(|| unsupported(name))
    }

    pub fn call_builtin(&mut self, builtin: Builtin, call: Call) -> Result<Expr> {
        let first_version = builtin.first_version(call.name);
        self.require_version(first_version, call.span, format_args!("'{}'", call.name));
        let result = self.builtin_result(builtin, call)?;
        if !matches!(builtin, Builtin::Clang(_)) {
            self.folding.calls.insert(result);
        }
        Ok(result)
    }

    fn builtin_result(&mut self, builtin: Builtin, call: Call) -> Result<Expr> {
        match builtin {
            Builtin::Op(Op::Dot) if self.takes_bytes(call) => self.dot(Dot::PLAIN, call),
            Builtin::Op(op) => self.table_op(op, op.info().class, call),
            Builtin::Relation(op) => self.table_op(op, refkern_ir::Class::Float, call),
            Builtin::TwoResults(returned, stored) => self.two_results(returned, stored, call),
            Builtin::Convert(to, how) => self.explicit_conversion(to, how, call),
            Builtin::Reinterpret(to) => {
                let [value] = self.arguments(call)?;
                self.reinterpret(value, to, call.span)
            }
            Builtin::Transfer(transfer) => self.transfer(transfer, call),
            Builtin::Atomic(op) => self.atomic(op, false, call),
            Builtin::AtomicStep(op) => self.atomic(op, true, call),
            Builtin::OrderedAtomic(function) => self.ordered_atomic(function, call),
            Builtin::AtomicInit => self.atomic_init(call),
            Builtin::OrderedFence => self.ordered_fence(call),
            Builtin::ScopedBarrier(among) => self.scoped_barrier(among, call),
            Builtin::Group(function) => self.group_function(function, call),
            Builtin::ToSpace(space) => self.pointer_or_null(space, call),
            Builtin::GetFence => self.get_fence(call),
            Builtin::Dot(dot) => self.dot(dot, call),
            Builtin::Image(function) => self.image_function(function, call),
            Builtin::Shuffle { vectors } => self.shuffle(vectors, call),
            Builtin::Barrier => self.ordering(Intrinsic::Barrier, call),
            Builtin::Fence { loads, stores } => {
                self.ordering(Intrinsic::Fence { loads, stores }, call)
            }
            Builtin::AsyncCopy { is_strided } => self.async_copy(is_strided, call),
            Builtin::WaitEvents => self.wait_events(call),
            Builtin::Prefetch => self.prefetch(call),
            Builtin::Printf => self.printf(call),
            Builtin::Clang(builtin) => self.clang_builtin(builtin, call),
        }
    }

    fn mismatch<T>(&self, call: Call) -> Result<T> {
        self.no_overload(call.name, call.args, call.span)
    }

    fn arguments<const N: usize>(&self, call: Call) -> Result<[Expr; N]> {
        call.args.try_into().or_else(|_| self.mismatch(call))
    }

    /// An order, a scope or a size as a `uint`, which is a literal if it is constant.
    fn selector(&mut self, arg: Expr) -> Result<Expr> {
        let arg = self.convert(arg, Kind::UINT)?;
        let known = self.try_integer(arg);
        Ok(known.map_or(arg, |value| self.literal(Scalar::U32, value as u64, self.span(arg))))
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Expr], result: Kind, span: Span) -> Expr {
        self.value(super::tree::ExprKind::Intrinsic(intrinsic, args.into()), result, span)
    }
}
