//! The operands and results of *probes*: small computations, many to a kernel, that each
//! work-item makes once. Every operand and result is a column with one value for each work-item.

use fastrand::Rng;
use refkern::{
    NdRange,
    ir::{Conversion, Scalar, Type, Types},
};

use crate::launch::Launch;

/// A row has whole gangs of every width, and a part of one.
pub const ROW: usize = 37;
pub const ROWS: usize = 12;
pub const ITEMS: usize = ROW * ROWS;

pub fn numbers() -> impl Iterator<Item = Scalar> + Clone {
    Scalar::ALL.into_iter().filter(|&scalar| scalar != Scalar::Bool)
}

/// Every scalar and vector of numbers.
pub fn types() -> impl Iterator<Item = Type> + Clone {
    numbers().flat_map(|scalar| {
        [1, 2, 3, 4, 8, 16].map(|components| Type::with_components(scalar, components))
    })
}

pub fn size(ty: Type) -> usize {
    Types::default().size(ty) as usize
}

pub fn real(scalar: Scalar, bits: u64) -> f64 {
    f64::from_bits(refkern::math::convert(scalar, Scalar::F64, Conversion::default(), bits))
}

pub fn nearest(scalar: Scalar, value: f64) -> u64 {
    refkern::math::convert(Scalar::F64, scalar, Conversion::default(), value.to_bits())
}

/// The values that operands take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    /// Half of them are edge values.
    Any,
    /// Magnitudes from 1/16 to 8, where no function overflows on the way.
    Moderate,
}

impl Domain {
    pub fn draw(self, scalar: Scalar, rng: &mut Rng) -> u64 {
        let sign = if rng.bool() { 1.0 } else { -1.0 };
        let bits = match (self, scalar.is_float(), rng.u8(..8)) {
            (Domain::Moderate, _, 0) => nearest(scalar, sign * f64::from(rng.u8(1..32)) / 4.0),
            (Domain::Moderate, ..) => nearest(scalar, sign * (rng.f64() * 7.0 - 4.0).exp2()),
            (_, _, 0 | 1) => rng.u64(..),
            (_, true, 2 | 3) => Domain::Moderate.draw(scalar, rng),
            (_, true, 4) => {
                let limit = rng.choice([7, 8, 15, 16, 23, 24, 31, 32, 52, 63, 64]).unwrap();
                let step = rng.choice([0.0, 0.0, -0.5, -1.0]).unwrap();
                (nearest(scalar, sign * (2f64.powi(limit) + step)) + rng.u64(..3)).wrapping_sub(1)
            }
            (_, true, 5) => {
                // Beside zero and infinity: the least subnormal, the greatest number, and NaN.
                let edge = nearest(scalar, sign * rng.choice([0.0, f64::INFINITY]).unwrap());
                (edge + rng.u64(..3)).wrapping_sub(1)
            }
            (_, true, _) => {
                let edges = [0.0, 0.0, 0.5, 1.0, 1.5, 2.5, f64::INFINITY, f64::NAN];
                nearest(scalar, sign * rng.choice(edges).unwrap())
            }
            (_, false, 2) => rng.u64(..) >> rng.u32(..64),
            (_, false, 3) => rng.i64(-70..70) as u64,
            (_, false, 4 | 5) => {
                let power = 1u64 << rng.u32(..scalar.bits());
                (if sign > 0.0 { power } else { power.wrapping_neg() })
                    .wrapping_add_signed(rng.i64(-1..2))
            }
            (_, false, _) => {
                rng.choice([0, 1, !0, scalar.mask() >> 1, !(scalar.mask() >> 1)]).unwrap()
            }
        };
        bits & scalar.mask()
    }
}

#[derive(Clone, Copy)]
pub struct Column {
    pub ty: Type,
    pub offset: usize,
}

impl Column {
    pub fn scalar(self) -> Scalar {
        self.ty.scalar().unwrap()
    }

    pub fn get(self, buffer: &[u8], item: usize, component: u8) -> u64 {
        let bytes = self.scalar().size() as usize;
        let start = self.offset
            + item * size(self.ty)
            + usize::from(component % self.ty.components()) * bytes;
        buffer[start..start + bytes].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    /// Each work-item and component with two results that differ, and the results. NaNs are all
    /// equal.
    pub fn differences<'a>(
        self,
        got: &'a [u8],
        wanted: &'a [u8],
    ) -> impl Iterator<Item = (usize, u8, [u64; 2])> + 'a {
        let is_nan = move |bits| self.scalar().is_float() && real(self.scalar(), bits).is_nan();
        let range = self.offset..self.offset + ITEMS * size(self.ty);
        let items = if got[range.clone()] == wanted[range] { 0 } else { ITEMS };
        let places = (0..items).flat_map(move |item| {
            (0..self.ty.components()).map(move |component| (item, component))
        });
        places
            .map(move |(item, component)| {
                (item, component, [got, wanted].map(|b| self.get(b, item, component)))
            })
            .filter(move |&(.., [x, y])| x != y && !(is_nan(x) && is_nan(y)))
    }
}

#[derive(Default)]
pub struct Table {
    pub input: Vec<u8>,
    output_bytes: usize,
}

impl Table {
    pub fn operand(&mut self, ty: Type, domain: Domain, rng: &mut Rng) -> Column {
        let column = Column { ty, offset: self.input.len() };
        let bytes = column.scalar().size() as usize;
        for _ in 0..ITEMS * size(ty) / bytes {
            self.input.extend(&domain.draw(column.scalar(), rng).to_le_bytes()[..bytes]);
        }
        self.input.resize(self.input.len().next_multiple_of(128), 0);
        column
    }

    pub fn result(&mut self, ty: Type) -> Column {
        let column = Column { ty, offset: self.output_bytes };
        self.output_bytes += (ITEMS * size(ty)).next_multiple_of(128);
        column
    }

    /// The kernel takes the results' buffer and then the operands'.
    pub fn launch(&self) -> Launch {
        let mut input = self.input.clone();
        input.push(0);
        let range = NdRange::new([ROW, ROWS]).local([ROW, 1]);
        Launch { range, buffers: vec![vec![0; self.output_bytes], input] }
    }
}
