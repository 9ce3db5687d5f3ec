//! Prints the nanoseconds an element that each fast path takes, beside the scalar function.

use refkern_ir::{Op, Scalar};
use refkern_math::{evaluate, lane_fns};
use std::{hint::black_box, time::Instant};

const COUNT: usize = 4096;
const LANES: usize = 16;

fn nanoseconds_each(mut pass: impl FnMut()) -> f64 {
    let timed = |_| {
        let start = Instant::now();
        pass();
        start.elapsed()
    };
    (0..500).map(timed).min().unwrap_or_default().as_secs_f64() * 1e9 / COUNT as f64
}

fn main() {
    let x: Vec<f32> = (0..COUNT).map(|i| 0.01 + (i * 2741 % COUNT) as f32 * 0.00213).collect();
    let mut out = vec![0f32; COUNT];
    println!("function  scalar  portable  AVX2");
    for &op in Op::ALL.iter().filter(|&&op| !lane_fns(op, Scalar::F32).is_empty()) {
        let count = op.info().operands.len();
        let scalar = nanoseconds_each(|| {
            for value in &x {
                black_box(evaluate(op, Scalar::F32, &[value.to_bits().into(); 2][..count]));
            }
        });
        print!("{:8}{scalar:8.2}", op.name());
        for form in lane_fns(op, Scalar::F32) {
            let vector = nanoseconds_each(|| {
                for (out, x) in out.chunks_exact_mut(LANES).zip(x.chunks_exact(LANES)) {
                    let (out, x) = (out.as_mut_ptr().cast(), x.as_ptr().cast());
                    // SAFETY: both chunks have `LANES` elements.
                    unsafe { form(out, x, x, LANES) };
                }
            });
            print!("{vector:8.2}");
        }
        println!();
    }
}
