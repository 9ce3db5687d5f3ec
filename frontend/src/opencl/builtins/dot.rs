//! The dot products of `cl_khr_integer_dot_product`.

use refkern_ir::Scalar;

use super::Call;
use crate::opencl::{
    check::Checker,
    language::Needs,
    report::Result,
    tree::{Expr, Exprs, Intrinsic},
    types::Kind,
};

#[derive(Clone, Copy)]
pub struct Dot {
    accumulates: bool,
    /// The types of the bytes, where each operand is four of them in a `uint`.
    packed: Option<[Scalar; 2]>,
}

impl Dot {
    pub const PLAIN: Dot = Dot { accumulates: false, packed: None };

    /// The function whose name is this after `dot_`.
    pub fn from_name(name: &str) -> Option<Dot> {
        use Scalar::{I8, U8};
        if name == "acc_sat" {
            return Some(Dot { accumulates: true, packed: None });
        }
        let (rest, accumulates) =
            name.strip_prefix("acc_sat_").map_or((name, false), |s| (s, true));
        let packed = match rest.strip_prefix("4x8packed_")? {
            "uu_uint" => [U8, U8],
            "ss_int" => [I8, I8],
            "us_int" => [U8, I8],
            "su_int" => [I8, U8],
            _ => return None,
        };
        Some(Dot { accumulates, packed: Some(packed) })
    }

    pub fn needs(self) -> Needs<'static> {
        match self.packed {
            Some(_) => &["__opencl_c_integer_dot_product_input_4x8bit_packed"],
            None => &["__opencl_c_integer_dot_product_input_4x8bit"],
        }
    }
}

impl Checker<'_> {
    /// Whether a call's first two arguments are vectors of four bytes.
    pub(super) fn takes_bytes(&self, call: Call) -> bool {
        let is_bytes =
            |&arg: &Expr| matches!(self.kind(arg), Kind::Vector(Scalar::I8 | Scalar::U8, 4));
        call.args.get(..2).is_some_and(|factors| factors.iter().all(is_bytes))
    }

    pub(super) fn dot(&mut self, dot: Dot, call: Call) -> Result<Expr> {
        let has_factors = dot.packed.is_some() || self.takes_bytes(call);
        if !has_factors || call.args.len() != 2 + usize::from(dot.accumulates) {
            return self.mismatch(call);
        }
        self.require(dot.needs(), call.span, format_args!("'{}' on bytes", call.name))?;
        let mut args = Exprs::from(call.args);
        for (arg, byte) in args.iter_mut().zip(dot.packed.into_iter().flatten()) {
            let word = self.convert(*arg, Kind::UINT)?;
            *arg = self.bitcast(word, Kind::Vector(byte, 4));
        }
        let is_signed = args[..2].iter().any(|&factor| self.kind(factor).is_signed());
        let result = if is_signed { Kind::INT } else { Kind::UINT };
        if let Some(accumulator) = args.get_mut(2) {
            *accumulator = self.convert(*accumulator, result)?;
        }
        Ok(self.intrinsic(Intrinsic::Dot, &args, result, call.span))
    }
}
