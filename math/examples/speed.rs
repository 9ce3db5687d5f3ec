//! Prints the nanoseconds an element that each vector form takes, beside the scalar function.
//!
//! The arguments are the lanes in a call (16) and the names of functions (all).

use refkern_ir::{Op, Scalar};
use refkern_math::{LaneFn, evaluate, lane_fns};
use std::{hint::black_box, time::Instant};

const COUNT: usize = 4096;

fn nanoseconds_each(mut pass: impl FnMut()) -> f64 {
    let timed = |_| {
        let start = Instant::now();
        pass();
        start.elapsed()
    };
    (0..200).map(timed).min().unwrap_or_default().as_secs_f64() * 1e9 / COUNT as f64
}

/// Operands spread over the usual part of the function's domain.
fn operands(op: Op, scalar: Scalar, stride: usize) -> Vec<u64> {
    let (start, length) = match op {
        Op::Asin | Op::Acos | Op::Atanh => (-0.99, 1.98),
        Op::Acosh => (1.01, 8.7),
        _ => (0.01, 8.7),
    };
    let values = (0..COUNT).map(|i| start + length * (i * stride % COUNT) as f64 / COUNT as f64);
    let bits =
        |v: f64| if scalar == Scalar::F32 { (v as f32).to_bits().into() } else { v.to_bits() };
    values.map(bits).collect()
}

fn time_form(form: LaneFn, operands: &[Vec<u64>], size: usize, lanes: usize) -> f64 {
    let pack = |values: &Vec<u64>| -> Vec<u8> {
        values.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect()
    };
    let packed: Vec<Vec<u8>> = operands.iter().map(pack).collect();
    match lanes * size {
        16 => time_calls::<16>(form, &packed, lanes),
        32 => time_calls::<32>(form, &packed, lanes),
        64 => time_calls::<64>(form, &packed, lanes),
        128 => time_calls::<128>(form, &packed, lanes),
        _ => time_calls::<256>(form, &packed, lanes),
    }
}

/// Like a compiled kernel, it copies each call's operands to the stack 16 bytes at a time.
fn time_calls<const BYTES: usize>(form: LaneFn, operands: &[Vec<u8>], lanes: usize) -> f64 {
    #[repr(align(64))]
    struct Stack<const BYTES: usize>([[u8; BYTES]; 3]);
    let Stack([x, y, out]) = &mut Stack([[0; BYTES]; 3]);
    let (firsts, seconds) = (operands[0].as_chunks().0, operands.get(1).map(|y| y.as_chunks().0));
    nanoseconds_each(|| {
        for (call, first) in firsts.iter().enumerate() {
            *x = *first;
            if let Some(seconds) = seconds {
                *y = seconds[call];
            }
            // SAFETY: each array has `lanes` elements.
            unsafe { form(out.as_mut_ptr(), x.as_ptr(), y.as_ptr(), lanes) };
        }
    })
}

fn main() {
    let mut arguments = std::env::args().skip(1);
    let lanes = arguments.next().map_or(16, |lanes| lanes.parse().unwrap_or(0));
    assert!([4, 8, 16, 32].contains(&lanes), "a call has 4, 8, 16 or 32 lanes");
    let names: Vec<String> = arguments.collect();
    println!("function  type  scalar  vector forms, slowest first");
    for scalar in [Scalar::F32, Scalar::F64] {
        for &op in Op::ALL.iter().filter(|&&op| !lane_fns(op, scalar).is_empty()) {
            if !names.is_empty() && !names.iter().any(|name| name == op.name()) {
                continue;
            }
            let count = op.info().operands.len();
            let inputs = [2741, 1237].map(|stride| operands(op, scalar, stride));
            let one_lane = nanoseconds_each(|| {
                for (&x, &y) in inputs[0].iter().zip(&inputs[1]) {
                    black_box(evaluate(op, scalar, &[x, y][..count]));
                }
            });
            print!("{:10}{scalar}{one_lane:9.2}", op.name());
            for form in lane_fns(op, scalar) {
                print!(
                    "{:8.2}",
                    time_form(form, &inputs[..count], scalar.bits() as usize / 8, lanes)
                );
            }
            println!();
        }
    }
}
