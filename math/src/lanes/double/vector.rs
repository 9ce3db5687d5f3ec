//! Eight doubles in two AVX registers, whose independent chains hide each other's latency.
//!
//! Everything here needs AVX2 and FMA. It is private to [`super`], which checks for them before it
//! gives out a function, and it is always inlined so that it is compiled with them.

use std::arch::x86_64::*;
use std::mem::transmute;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Sub};

/// A mask is a `Vector` too, with all of a lane's bits set or none.
#[derive(Clone, Copy)]
pub(super) struct Vector(pub [__m256d; 2]);

/// Applies an expression of intrinsics to each half of the named vectors.
macro_rules! halves {
    ($($name:ident = $vector:expr),* => $half:expr) => {{
        $(let $name: Vector = $vector.into();)*
        // SAFETY: the processor has AVX2 and FMA; see the module's comment.
        unsafe { Vector([{ $(let $name = $name.0[0];)* $half }, { $(let $name = $name.0[1];)* $half }]) }
    }};
}

macro_rules! operators {
    ($($operator:ident $method:ident $intrinsic:ident;)*) => {$(
        impl<T: Into<Vector>> $operator<T> for Vector {
            type Output = Vector;

            #[inline(always)]
            fn $method(self, other: T) -> Vector {
                halves!(a = self, b = other => $intrinsic(a, b))
            }
        }
    )*};
}

operators! {
    Add add _mm256_add_pd;
    Sub sub _mm256_sub_pd;
    Mul mul _mm256_mul_pd;
    Div div _mm256_div_pd;
    BitAnd bitand _mm256_and_pd;
    BitOr bitor _mm256_or_pd;
    BitXor bitxor _mm256_xor_pd;
}

impl Neg for Vector {
    type Output = Vector;

    #[inline(always)]
    fn neg(self) -> Vector {
        self ^ -0.0
    }
}

impl From<f64> for Vector {
    #[inline(always)]
    fn from(value: f64) -> Vector {
        Vector::of([value; 8])
    }
}

macro_rules! comparisons {
    ($($method:ident $predicate:ident;)*) => {$(
        #[inline(always)]
        pub fn $method(self, other: impl Into<Vector>) -> Vector {
            halves!(a = self, b = other => _mm256_cmp_pd::<$predicate>(a, b))
        }
    )*};
}

impl Vector {
    #[inline(always)]
    pub fn of(lanes: [f64; 8]) -> Vector {
        // SAFETY: both types are 64 bytes, of any bits.
        Vector(unsafe { transmute::<[f64; 8], [__m256d; 2]>(lanes) })
    }

    #[inline(always)]
    pub fn lanes(self) -> [f64; 8] {
        // SAFETY: both types are 64 bytes, of any bits.
        unsafe { transmute::<[__m256d; 2], [f64; 8]>(self.0) }
    }

    comparisons! {
        equals _CMP_EQ_OQ;
        differs _CMP_NEQ_UQ;
        below _CMP_LT_OQ;
        above _CMP_GT_OQ;
    }

    #[inline(always)]
    pub fn is_nan(self) -> Vector {
        self.differs(self)
    }

    /// `yes` in the lanes whose sign bit is set, and `no` in the others.
    #[inline(always)]
    pub fn select(self, yes: impl Into<Vector>, no: impl Into<Vector>) -> Vector {
        halves!(mask = self, yes = yes, no = no => _mm256_blendv_pd(no, yes, mask))
    }

    /// Whether every lane's sign bit is set.
    #[inline(always)]
    pub fn all(self) -> bool {
        // SAFETY: the processor has AVX2; see the module's comment.
        unsafe { _mm256_movemask_pd(_mm256_and_pd(self.0[0], self.0[1])) == 0xf }
    }

    /// `self · factor + addend`, rounded once.
    #[inline(always)]
    pub fn mul_add(self, factor: impl Into<Vector>, addend: impl Into<Vector>) -> Vector {
        halves!(a = self, b = factor, c = addend => _mm256_fmadd_pd(a, b, c))
    }

    #[inline(always)]
    pub fn abs(self) -> Vector {
        self & f64::from_bits(u64::MAX >> 1)
    }

    /// ±1, by the sign bit.
    #[inline(always)]
    pub fn signum(self) -> Vector {
        self & -0.0 | 1.0
    }

    #[inline(always)]
    pub fn sqrt(self) -> Vector {
        halves!(a = self => _mm256_sqrt_pd(a))
    }

    #[inline(always)]
    pub fn trunc(self) -> Vector {
        halves!(a = self => _mm256_round_pd::<{ _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC }>(a))
    }

    #[inline(always)]
    pub fn add_to_bits(self, addend: u64) -> Vector {
        halves!(a = self => _mm256_castsi256_pd(
            _mm256_add_epi64(_mm256_castpd_si256(a), _mm256_set1_epi64x(addend as i64))
        ))
    }

    #[inline(always)]
    pub fn shift_left<const BITS: i32>(self) -> Vector {
        halves!(a = self => _mm256_castsi256_pd(_mm256_slli_epi64::<BITS>(_mm256_castpd_si256(a))))
    }

    #[inline(always)]
    pub fn shift_right<const BITS: i32>(self) -> Vector {
        halves!(a = self => _mm256_castsi256_pd(_mm256_srli_epi64::<BITS>(_mm256_castpd_si256(a))))
    }

    /// Two adjacent columns of the rows that the lanes' low bits name. Any bits name some row.
    ///
    /// Plain loads are faster than the gather instructions on most processors.
    #[inline(always)]
    pub fn look_up<const COLUMNS: usize, const ROWS: usize>(
        self,
        table: &[[f64; COLUMNS]; ROWS],
        column: usize,
    ) -> [Vector; 2] {
        assert!(column + 2 <= COLUMNS);
        let lanes = self.lanes();
        let pair = |lane: usize| {
            // SAFETY: it is a reference. Going through memory spares the busy vector units.
            let bits =
                unsafe { std::ptr::read_volatile(std::ptr::from_ref(&lanes[lane]).cast::<u64>()) };
            let row = (bits as usize % ROWS.next_power_of_two()).min(ROWS - 1);
            table[row][column..].as_ptr()
        };
        // SAFETY: each pointer is to two columns of a row, and the processor has AVX2.
        let [even, odd] = unsafe {
            [
                Vector([
                    _mm256_loadu2_m128d(pair(2), pair(0)),
                    _mm256_loadu2_m128d(pair(6), pair(4)),
                ]),
                Vector([
                    _mm256_loadu2_m128d(pair(3), pair(1)),
                    _mm256_loadu2_m128d(pair(7), pair(5)),
                ]),
            ]
        };
        [
            halves!(a = even, b = odd => _mm256_unpacklo_pd(a, b)),
            halves!(a = even, b = odd => _mm256_unpackhi_pd(a, b)),
        ]
    }
}
