//! Comparisons and classifications, which may hold, fail or do either.

use refkern_ir::{Op, Scalar};

use super::{Floats, Outcome};
use crate::sets::value::{Bits, Range, Set};

/// What a test may come to.
#[derive(Clone, Copy)]
pub(crate) struct Truth {
    pub may_hold: bool,
    pub may_fail: bool,
}

impl Truth {
    pub const EITHER: Truth = Truth { may_hold: true, may_fail: true };

    pub fn known(holds: bool) -> Truth {
        Truth { may_hold: holds, may_fail: !holds }
    }

    /// As a `bool`, or as a component of a vector, in which true is -1.
    #[inline]
    pub fn set(self, scalar: Scalar) -> Set {
        let start = match self.may_hold && (!self.may_fail || scalar != Scalar::Bool) {
            true => scalar.mask(),
            false => 0,
        };
        Set::Bits {
            size: scalar.size() as u8,
            start,
            span: (self.may_hold && self.may_fail).into(),
        }
    }
}

/// The ways in which two values may stand to one another.
#[derive(Clone, Copy, Default)]
pub(crate) struct Orders {
    less: bool,
    equal: bool,
    greater: bool,
    unordered: bool,
}

impl Orders {
    /// Of two ranges, each given by its ends.
    #[inline]
    pub fn of<T: PartialOrd + Copy>(x: (T, T), y: (T, T)) -> Orders {
        let equal = x.0 <= y.1 && y.0 <= x.1;
        Orders { less: x.0 < y.1, equal, greater: x.1 > y.0, unordered: false }
    }

    #[inline]
    pub fn truth(self, op: Op) -> Truth {
        const LESS: u8 = 1;
        const EQUAL: u8 = 2;
        const GREATER: u8 = 4;
        const UNORDERED: u8 = 8;
        let accepted = match op {
            Op::Lt => LESS,
            Op::Le => LESS | EQUAL,
            Op::Eq => EQUAL,
            Op::Ge => GREATER | EQUAL,
            Op::Gt => GREATER,
            Op::Ne => !EQUAL,
            Op::Islessgreater => LESS | GREATER,
            Op::Isordered => !UNORDERED,
            _ => UNORDERED,
        };
        let possible = (LESS * u8::from(self.less))
            | (EQUAL * u8::from(self.equal))
            | (GREATER * u8::from(self.greater))
            | (UNORDERED * u8::from(self.unordered));
        Truth { may_hold: possible & accepted != 0, may_fail: possible & !accepted != 0 }
    }
}

#[inline]
pub(crate) fn integers(op: Op, scalar: Scalar, x: Set, y: Set) -> Truth {
    let size = scalar.size() as u8;
    let (x, y) = (x.bits(size), y.bits(size));
    let mut orders = Orders::of(x.ends(scalar), y.ends(scalar));
    orders.equal &= x.contains(y.start) || y.contains(x.start);
    orders.truth(op)
}

/// What is left of two integers where a comparison of them has this outcome.
pub(crate) fn narrowed(op: Op, holds: bool, scalar: Scalar, x: Set, y: Set) -> [Set; 2] {
    let size = scalar.size() as u8;
    let (a, b) = (x.bits(size).ends(scalar), y.bits(size).ends(scalar));
    let below = |a: (i128, i128), b: (i128, i128), gap| {
        ((a.0, a.1.min(b.1 - gap)), (b.0.max(a.0 + gap), b.1))
    };
    let swapped = |(b, a)| (a, b);
    let (a, b) = match (op, holds) {
        (Op::Lt, true) | (Op::Ge, false) => below(a, b, 1),
        (Op::Le, true) | (Op::Gt, false) => below(a, b, 0),
        (Op::Gt, true) | (Op::Le, false) => swapped(below(b, a, 1)),
        (Op::Ge, true) | (Op::Lt, false) => swapped(below(b, a, 0)),
        (Op::Eq, true) | (Op::Ne, false) => {
            let both = (a.0.max(b.0), a.1.min(b.1));
            (both, both)
        }
        _ => return [x, y],
    };
    [(x, a), (y, b)].map(|(set, (low, high))| {
        let is_narrower = low <= high && high - low < set.bits(size).span.into();
        if is_narrower && set.pointer().is_none() {
            Bits::between(size, low, high).into()
        } else {
            set
        }
    })
}

impl Floats<'_> {
    /// `is_same` says that both operands are one value.
    pub fn test(self, op: Op, x: Set, y: Set, is_same: bool) -> Outcome<Truth> {
        if self.assumes_finite() || self.lacks_infinities() {
            self.finite([x, y])?;
        }
        let (a, b) = (self.operand(x), self.operand(y));
        let among = |class: Range| {
            let sizes = a.magnitudes();
            let inside = sizes.within(class);
            Truth { may_hold: inside.has_numbers(), may_fail: inside != sizes }
        };
        Ok(match op {
            Op::Isnan => Truth { may_hold: a.nan, may_fail: a.has_numbers() },
            Op::Isinf => among(Range::point(f64::INFINITY)),
            Op::Isfinite => among(Range::new(0.0, f64::MAX)),
            Op::Isnormal => among(Range::new(self.format.least_normal(), f64::MAX)),
            Op::Signbit => match x.exact() {
                Some(bits) if a.nan => Truth::known(bits & self.format.sign_bit() != 0),
                _ if a.nan => Truth::EITHER,
                _ => Truth {
                    may_hold: a.low.is_sign_negative(),
                    may_fail: a.high.is_sign_positive(),
                },
            },
            _ => {
                let mut orders = match a.has_numbers() && b.has_numbers() {
                    true if is_same => Orders { equal: true, ..Orders::default() },
                    true => Orders::of((a.low, a.high), (b.low, b.high)),
                    false => Orders::default(),
                };
                orders.unordered = a.nan || b.nan;
                orders.truth(op)
            }
        })
    }
}
