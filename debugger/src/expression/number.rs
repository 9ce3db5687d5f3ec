//! C's arithmetic on scalars that may have undefined bits.

use refkern_interpreter::{Contents, primitives::apply_primitive};
use refkern_ir::{Op, Scalar};

use crate::Result;

#[derive(Clone, Copy)]
pub struct Number {
    pub scalar: Scalar,
    pub bits: u64,
    pub undefined: u64,
}

impl Number {
    pub fn new(scalar: Scalar, bits: u64) -> Number {
        Number { scalar, bits: bits & scalar.mask(), undefined: 0 }
    }

    pub fn truth(holds: bool) -> Number {
        Number::new(Scalar::I32, holds.into())
    }

    pub fn of(scalar: Scalar, contents: &Contents) -> Number {
        let word =
            |bytes: &[u8]| bytes.iter().rev().fold(0, |all, &byte| all << 8 | u64::from(byte));
        Number { scalar, bits: word(&contents.bytes), undefined: word(&contents.undefined) }
    }

    /// An index, or a dimension.
    pub fn integer(self) -> Result<i64> {
        match self {
            Number { undefined: 1.., .. } => Err("the index is undefined".to_owned()),
            _ if self.scalar.is_float() => Err("an index must be an integer".to_owned()),
            _ => Ok(self.to(Scalar::I64).bits as i64),
        }
    }

    /// What is undefined is not true.
    pub fn is_true(self) -> bool {
        self.undefined == 0 && self.to(Scalar::Bool).bits != 0
    }

    fn to(self, scalar: Scalar) -> Number {
        let bits = refkern_math::convert(self.scalar, scalar, Default::default(), self.bits);
        Number::new(scalar, bits).spoiled_by(self)
    }

    fn spoiled_by(self, other: Number) -> Number {
        if other.undefined == 0 { self } else { Number { undefined: self.scalar.mask(), ..self } }
    }

    fn promoted(self) -> Number {
        if self.scalar.is_float() || self.scalar.size() >= 4 { self } else { self.to(Scalar::I32) }
    }

    pub fn unary(self, operator: &str) -> Result<Number> {
        let x = self.promoted();
        Ok(match operator {
            "!" => Number::truth(!x.is_true()),
            "-" => Number::new(x.scalar, apply_primitive(Op::Neg, x.scalar, &[x.bits])),
            _ if x.scalar.is_float() => return Err(format!("`{operator}` takes an integer")),
            _ => Number::new(x.scalar, !x.bits),
        }
        .spoiled_by(x))
    }

    pub fn binary(self, operator: &str, other: Number) -> Result<Number> {
        let (x, y) = (self.promoted(), other.promoted());
        let rank = |scalar: &Scalar| (scalar.is_float(), scalar.size(), !scalar.is_signed());
        let common = std::cmp::max_by_key(x.scalar, y.scalar, rank);
        let scalar =
            if matches!(operator, "<<" | ">>") && !common.is_float() { x.scalar } else { common };
        let (x, y) = (x.to(scalar), y.to(scalar));
        let order = match scalar.is_float() {
            true => x.real().partial_cmp(&y.real()),
            false if scalar.is_signed() => {
                Some(scalar.sign_extend(x.bits).cmp(&scalar.sign_extend(y.bits)))
            }
            false => Some(x.bits.cmp(&y.bits)),
        };
        let apply = |op| Number::new(scalar, apply_primitive(op, scalar, &[x.bits, y.bits]));
        let result = match operator {
            "==" => Number::truth(order.is_some_and(|order| order.is_eq())),
            "!=" => Number::truth(order.is_none_or(|order| order.is_ne())),
            "<" => Number::truth(order.is_some_and(|order| order.is_lt())),
            "<=" => Number::truth(order.is_some_and(|order| order.is_le())),
            ">" => Number::truth(order.is_some_and(|order| order.is_gt())),
            ">=" => Number::truth(order.is_some_and(|order| order.is_ge())),
            "+" => apply(Op::Add),
            "-" => apply(Op::Sub),
            "*" => apply(Op::Mul),
            "/" | "%" if !scalar.is_float() && y.bits == 0 && y.undefined == 0 => {
                return Err("division by zero".to_owned());
            }
            "/" => apply(Op::Div),
            _ if scalar.is_float() => return Err(format!("`{operator}` takes integers")),
            "%" => apply(Op::Rem),
            "&" => apply(Op::And),
            "|" => apply(Op::Or),
            "^" => apply(Op::Xor),
            "<<" => apply(Op::Shl),
            _ => apply(Op::Shr),
        };
        Ok(result.spoiled_by(x).spoiled_by(y))
    }

    fn real(self) -> f64 {
        f64::from_bits(self.to(Scalar::F64).bits)
    }
}
