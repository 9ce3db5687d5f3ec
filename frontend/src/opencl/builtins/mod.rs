//! The built-in functions. Each is known by its name, so there is no prelude to parse.

mod clang;
mod conversion;
mod memory;
mod portability;
mod printf;
mod table;
mod unsupported;
mod work_group;

use refkern_ir::{AtomicOp, Conversion, Op, Rounding, Span};
pub use unsupported::unsupported;

use self::{clang::Clang, memory::Transfer};
use super::{
    check::Checker,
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
            "shuffle" => Shuffle { vectors: 1 },
            "shuffle2" => Shuffle { vectors: 2 },
            _ if name.starts_with("vload") || name.starts_with("vstore") => {
                Transfer(memory::Transfer::from_name(name)?)
            }
            _ => match name.split_once('_') {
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

    fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Expr], result: Kind, span: Span) -> Expr {
        self.value(super::tree::ExprKind::Intrinsic(intrinsic, args.into()), result, span)
    }
}
