//! Loops over the scalar function, for the ops that cost less than choosing them anew in each lane.
//!
//! A dearer op is better left to the caller, which can skip its idle lanes.

use super::LaneFn;
use crate::{format::Format, scalar::evaluate_in};
use refkern_ir::{Op, Scalar};

pub(super) fn form(op: Op, scalar: Scalar) -> Option<LaneFn> {
    macro_rules! by_name {
        ($($name:ident $operands:literal)*) => {
            match (op, scalar) {
                $((Op::$name, Scalar::F32) => Some(each::<{ Op::$name as usize }, $operands, 4>),
                (Op::$name, Scalar::F64) => Some(each::<{ Op::$name as usize }, $operands, 8>),)*
                _ => None,
            }
        };
    }
    by_name!(Fdim 2 Fract 1 Frexp 1 Logb 1 Modf 1 Nextafter 2)
}

unsafe extern "C" fn each<const OP: usize, const OPERANDS: usize, const BYTES: usize>(
    out: *mut u8,
    x: *const u8,
    y: *const u8,
    lanes: usize,
) {
    let format = if BYTES == 4 { Format::Single } else { Format::Double };
    for lane in 0..lanes {
        // SAFETY: the caller keeps the contract of `LaneFn`, and the lane is within `lanes`.
        unsafe {
            let operands: [u64; OPERANDS] = std::array::from_fn(|index| match BYTES {
                4 => [x, y][index].cast::<u32>().add(lane).read_unaligned().into(),
                _ => [x, y][index].cast::<u64>().add(lane).read_unaligned(),
            });
            let bits = evaluate_in(format, const { Op::ALL[OP] }, &operands)
                .expect("each of these ops has a scalar form");
            match BYTES {
                4 => out.cast::<u32>().add(lane).write_unaligned(bits as u32),
                _ => out.cast::<u64>().add(lane).write_unaligned(bits),
            }
        }
    }
}
