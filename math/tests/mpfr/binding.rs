//! The little of MPFR 4.2 that the tests need.

use refkern_ir::{Rounding, Scalar};
use std::ffi::{c_int, c_long, c_ulong, c_void};

/// An `mpfr_t`.
#[repr(C)]
pub struct Big {
    precision: c_long,
    sign: c_int,
    exponent: c_long,
    limbs: *mut c_void,
}

/// The sign of a rounded result minus the true one.
pub type Ternary = c_int;
/// An `mpfr_rnd_t`.
pub type Mode = c_int;
pub const NEAREST: Mode = 0;

pub fn mode(rounding: Rounding) -> Mode {
    match rounding {
        Rounding::Even => NEAREST,
        Rounding::Zero => 1,
        Rounding::Up => 2,
        Rounding::Down => 3,
    }
}

// A `Big` is always initialised, so functions of references to it are safe to call.
macro_rules! declare {
    ($($($name:ident)* : $parameters:tt;)*) => {
        #[link(name = "mpfr")]
        unsafe extern "C" {
            $($(pub safe fn $name $parameters -> Ternary;)*)*
        }
    };
}

declare! {
    mpfr_set mpfr_abs mpfr_sqrt mpfr_rec_sqrt mpfr_cbrt mpfr_exp mpfr_exp2 mpfr_exp10 mpfr_expm1
    mpfr_log mpfr_log2 mpfr_log10 mpfr_log1p mpfr_sin mpfr_cos mpfr_tan mpfr_sinpi mpfr_cospi
    mpfr_tanpi mpfr_asin mpfr_acos mpfr_atan mpfr_asinpi mpfr_acospi mpfr_atanpi mpfr_sinh
    mpfr_cosh mpfr_tanh mpfr_asinh mpfr_acosh mpfr_atanh mpfr_erf mpfr_erfc mpfr_gamma mpfr_frac
    mpfr_rint mpfr_rint_floor mpfr_rint_ceil mpfr_rint_trunc mpfr_rint_round mpfr_rint_roundeven:
        (out: &mut Big, x: &Big, mode: Mode);
    mpfr_add mpfr_sub mpfr_mul mpfr_div mpfr_dim mpfr_fmod mpfr_remainder mpfr_hypot mpfr_pow
    mpfr_powr mpfr_atan2 mpfr_atan2pi:
        (out: &mut Big, x: &Big, y: &Big, mode: Mode);
    mpfr_pow_si mpfr_rootn_si mpfr_mul_2si: (out: &mut Big, x: &Big, n: c_long, mode: Mode);
    mpfr_fma: (out: &mut Big, x: &Big, y: &Big, z: &Big, mode: Mode);
    mpfr_remquo: (out: &mut Big, quotient: &mut c_long, x: &Big, y: &Big, mode: Mode);
    mpfr_lgamma: (out: &mut Big, sign: &mut c_int, x: &Big, mode: Mode);
    mpfr_frexp: (exponent: &mut c_long, out: &mut Big, x: &Big, mode: Mode);
    mpfr_const_pi: (out: &mut Big, mode: Mode);
    mpfr_set_d: (out: &mut Big, x: f64, mode: Mode);
    mpfr_set_si: (out: &mut Big, x: c_long, mode: Mode);
    mpfr_set_ui: (out: &mut Big, x: c_ulong, mode: Mode);
    mpfr_check_range mpfr_subnormalize: (x: &mut Big, ternary: Ternary, mode: Mode);
    mpfr_set_emin mpfr_set_emax: (exponent: c_long);
}

#[link(name = "mpfr")]
unsafe extern "C" {
    fn mpfr_init2(x: *mut Big, precision: c_long);
    fn mpfr_clear(x: *mut Big);
    safe fn mpfr_get_d(x: &Big, mode: Mode) -> f64;
    pub safe fn mpfr_get_si(x: &Big, mode: Mode) -> c_long;
    pub safe fn mpfr_get_ui(x: &Big, mode: Mode) -> c_ulong;
}

impl Big {
    pub fn new(precision: c_long) -> Big {
        let mut big = std::mem::MaybeUninit::uninit();
        // SAFETY: `mpfr_init2` fills every field.
        unsafe {
            mpfr_init2(big.as_mut_ptr(), precision);
            big.assume_init()
        }
    }

    /// What `compute` leaves in a number of 320 bits.
    pub fn precise(compute: impl FnOnce(&mut Big) -> Ternary) -> Big {
        let mut big = Big::new(320);
        compute(&mut big);
        big
    }

    pub fn of(value: f64) -> Big {
        let mut big = Big::new(64);
        mpfr_set_d(&mut big, value, NEAREST);
        big
    }

    pub fn to_f64(&self) -> f64 {
        mpfr_get_d(self, NEAREST)
    }

    /// `floor(log2(|self|))`, of a finite number other than zero.
    pub fn log2(&self) -> i64 {
        self.exponent - 1
    }
}

impl Drop for Big {
    fn drop(&mut self) {
        // SAFETY: the number was initialised, and is not used again.
        unsafe { mpfr_clear(self) }
    }
}

/// A float type's precision and greatest exponent.
pub fn limits(scalar: Scalar) -> (i64, i64) {
    match scalar {
        Scalar::F16 => (11, 15),
        Scalar::F32 => (24, 127),
        _ => (53, 1023),
    }
}

/// What `compute` gives when rounded once to `scalar`, with its overflow and its subnormals.
pub fn rounded(scalar: Scalar, mode: Mode, compute: impl FnOnce(&mut Big) -> Ternary) -> f64 {
    let (precision, max_exponent) = limits(scalar);
    let mut result = Big::new(precision);
    let ternary = compute(&mut result);
    // The exponent range belongs to the thread.
    mpfr_set_emin(3 - max_exponent - precision);
    mpfr_set_emax(max_exponent + 1);
    let ternary = mpfr_check_range(&mut result, ternary, mode);
    mpfr_subnormalize(&mut result, ternary, mode);
    mpfr_set_emin(1 - (1 << 30));
    mpfr_set_emax((1 << 30) - 1);
    result.to_f64()
}
