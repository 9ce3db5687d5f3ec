//! Folds the slots of a work-group's collective in place, in the order that the IR gives.

use bytemuck::Pod;
use refkern_ir::{Combine, Fold, Scalar};

/// Gives the bits of the last slot's result, and for a reduction leaves the slots undefined.
/// Narrow integers lie in 32-bit slots, extended by their own sign.
pub fn fold(slots: &mut [u8], fold: Fold, combine: Combine, scalar: Scalar) -> u64 {
    macro_rules! integers {
        ($ty:ty) => {{
            let slots: &mut [$ty] = bytemuck::cast_slice_mut(slots);
            (match combine {
                Combine::Add => in_sequence(slots, fold, <$ty>::wrapping_add),
                Combine::Mul => in_sequence(slots, fold, <$ty>::wrapping_mul),
                Combine::Min => in_sequence(slots, fold, <$ty>::min),
                Combine::Max => in_sequence(slots, fold, <$ty>::max),
                Combine::And => in_sequence(slots, fold, |x, y| x & y),
                Combine::Or => in_sequence(slots, fold, |x, y| x | y),
                Combine::Xor => in_sequence(slots, fold, |x, y| x ^ y),
            }) as u64
        }};
    }
    macro_rules! floats {
        ($ty:ty) => {{
            let slots: &mut [$ty] = bytemuck::cast_slice_mut(slots);
            let result = match combine {
                Combine::Add => in_tree(slots, fold, |x, y| x + y),
                Combine::Mul => in_tree(slots, fold, |x, y| x * y),
                Combine::Min => {
                    in_tree(slots, fold, |x, y| if y < x || x.is_nan() { y } else { x })
                }
                _ => in_tree(slots, fold, |x, y| if y > x || x.is_nan() { y } else { x }),
            };
            result.to_bits().into()
        }};
    }
    match scalar {
        Scalar::I8 | Scalar::I16 | Scalar::I32 => integers!(i32),
        Scalar::Bool | Scalar::U8 | Scalar::U16 | Scalar::U32 => integers!(u32),
        Scalar::I64 => integers!(i64),
        Scalar::U64 => integers!(u64),
        Scalar::F32 => floats!(f32),
        Scalar::F64 => floats!(f64),
        Scalar::F16 => {
            let join = |x: u32, y: u32| join_halves(combine, x.into(), y.into()) as u32;
            in_tree(bytemuck::cast_slice_mut(slots), fold, join).into()
        }
    }
}

/// Joins the bits of two floats of 32 or 64 bits.
pub fn join(combine: Combine, scalar: Scalar, x: u64, y: u64) -> u64 {
    let (mut words, mut longs) = ([x as u32, y as u32], [x, y]);
    let pair = match scalar.size() {
        4 => bytemuck::cast_slice_mut(&mut words),
        _ => bytemuck::cast_slice_mut(&mut longs),
    };
    fold(pair, Fold::Reduce, combine, scalar)
}

/// A `float` has enough bits that rounding twice does no harm.
fn join_halves(combine: Combine, x: u64, y: u64) -> u64 {
    let convert = |from, to, bits| refkern_math::convert(from, to, Default::default(), bits);
    let [x, y] = [x, y].map(|bits| convert(Scalar::F16, Scalar::F32, bits));
    convert(Scalar::F32, Scalar::F16, join(combine, Scalar::F32, x, y))
}

/// For a `join` whose order does not matter.
fn in_sequence<T: Pod>(slots: &mut [T], fold: Fold, join: impl Fn(T, T) -> T) -> T {
    let (mut so_far, rest) = (slots[0], &mut slots[1..]);
    if fold == Fold::Reduce {
        return rest.iter().fold(so_far, |so_far, &next| join(so_far, next));
    }
    for slot in rest {
        so_far = join(so_far, *slot);
        *slot = so_far;
    }
    so_far
}

fn in_tree<T: Pod>(slots: &mut [T], fold: Fold, join: impl Fn(T, T) -> T) -> T {
    if fold == Fold::Reduce { reduce_tree(slots, join) } else { scan_tree(slots, join) }
}

fn reduce_tree<T: Pod>(slots: &mut [T], join: impl Fn(T, T) -> T) -> T {
    let mut count = slots.len();
    // Three levels at a time, while they come out even.
    while count.is_multiple_of(8) {
        count /= 8;
        for run in 0..count {
            let [a, b, c, d, e, f, g, h] = slots.as_chunks().0[run];
            slots[run] = join(join(join(a, b), join(c, d)), join(join(e, f), join(g, h)));
        }
    }
    while count > 1 {
        for pair in 0..count / 2 {
            slots[pair] = join(slots[2 * pair], slots[2 * pair + 1]);
        }
        if count % 2 == 1 {
            slots[count / 2] = slots[count - 1];
        }
        count = count.div_ceil(2);
    }
    slots[0]
}

/// At each level, the upper half of a run takes the lower half's last value.
fn scan_tree<T: Pod>(slots: &mut [T], join: impl Fn(T, T) -> T) -> T {
    let level = |slots: &mut [T], half: usize| {
        for run in slots.chunks_mut(2 * half).filter(|run| run.len() > half) {
            let below = run[half - 1];
            run[half..].iter_mut().for_each(|slot| *slot = join(below, *slot));
        }
    };
    // Short runs of a known length unroll.
    let (runs, rest) = slots.as_chunks_mut::<16>();
    for run in runs {
        [1, 2, 4, 8].into_iter().for_each(|half| level(run, half));
    }
    [1, 2, 4, 8].into_iter().for_each(|half| level(rest, half));
    let mut half = 16;
    while half < slots.len() {
        level(slots, half);
        half *= 2;
    }
    slots[slots.len() - 1]
}
