//! Integer ops against Rust's own at each width, and against 128-bit arithmetic.

use refkern_ir::{Op, Scalar, Type};

use super::components::{apply, combinations};

fn edges(scalar: Scalar) -> Vec<u64> {
    let (top, root) = (1 << (scalar.bits() - 1), 1 << (scalar.bits() / 2));
    let positive =
        [0, 1, 2, 7, 33, root - 1, root, root / 2, top / 2, top - 1, top, 0x9e37_79b9_7f4a_7c15];
    positive
        .into_iter()
        .flat_map(|n: u64| [n, n.wrapping_neg()])
        .map(|n| n & scalar.mask())
        .collect()
}

fn check(op: Op, scalar: Scalar, expected: impl Fn(u64, u64, u64) -> u64) {
    if !op.info().class.contains(scalar.into()) {
        return;
    }
    let columns = combinations(&edges(scalar), op.info().operands.len());
    let mask = op.info().result.resolve(scalar.into()).and_then(Type::scalar).unwrap().mask();
    for (row, actual) in apply(op, scalar.into(), &columns).into_iter().enumerate() {
        let [x, y, z] = [0, 1, 2].map(|c| columns.get(c).map_or(0, |column| column[row]));
        assert_eq!(actual, expected(x, y, z) & mask, "{op:?} of {scalar} {x:#x} {y:#x} {z:#x}");
    }
}

macro_rules! integer_tests {
    ($($name:ident: $int:ty, $wide:ty, $scalar:ident;)*) => {$(
        #[test]
        fn $name() {
            const BITS: u32 = <$int>::BITS;
            let wide = |n: $int| <$wide>::from(n);
            let check = |op, expected: &dyn Fn($int, $int, $int) -> $wide| {
                check(op, Scalar::$scalar, |x, y, z| expected(x as _, y as _, z as _) as u64)
            };
            for op in [Op::Add, Op::AddNowrap] {
                check(op, &|x, y, _| wide(x.wrapping_add(y)));
            }
            for op in [Op::Sub, Op::SubNowrap] {
                check(op, &|x, y, _| wide(x.wrapping_sub(y)));
            }
            for op in [Op::Mul, Op::MulNowrap, Op::Mul24] {
                check(op, &|x, y, _| wide(x.wrapping_mul(y)));
            }
            for op in [Op::Neg, Op::NegNowrap] {
                check(op, &|x, _, _| wide(x.wrapping_neg()));
            }
            check(Op::Div, &|x, y, _| if y == 0 { 0 } else { wide(x.wrapping_div(y)) });
            check(Op::Rem, &|x, y, _| wide(if y == 0 { x } else { x.wrapping_rem(y) }));
            check(Op::Min, &|x, y, _| wide(x.min(y)));
            check(Op::Max, &|x, y, _| wide(x.max(y)));
            check(Op::MulHi, &|x, y, _| (wide(x) * wide(y)) >> BITS);
            check(Op::And, &|x, y, _| wide(x & y));
            check(Op::Or, &|x, y, _| wide(x | y));
            check(Op::Xor, &|x, y, _| wide(x ^ y));
            check(Op::Not, &|x, _, _| wide(!x));
            check(Op::Shl, &|x, y, _| wide(x.wrapping_shl(y as u32)));
            check(Op::Shr, &|x, y, _| wide(x.wrapping_shr(y as u32)));
            check(Op::Rotate, &|x, y, _| wide(x.rotate_left(y as u32)));
            check(Op::Clz, &|x, _, _| x.leading_zeros().into());
            check(Op::Ctz, &|x, _, _| x.trailing_zeros().into());
            check(Op::BitReverse, &|x, _, _| wide(x.reverse_bits()));
            check(Op::Popcount, &|x, _, _| x.count_ones().into());
            check(Op::Eq, &|x, y, _| (x == y).into());
            check(Op::Ne, &|x, y, _| (x != y).into());
            check(Op::Lt, &|x, y, _| (x < y).into());
            check(Op::Le, &|x, y, _| (x <= y).into());
            check(Op::Gt, &|x, y, _| (x > y).into());
            check(Op::Ge, &|x, y, _| (x >= y).into());

            check(Op::Abs, &|x, _, _| x.abs_diff(0).into());
            check(Op::AbsDiff, &|x, y, _| x.abs_diff(y).into());
            check(Op::AddSat, &|x, y, _| wide(x.saturating_add(y)));
            check(Op::SubSat, &|x, y, _| wide(x.saturating_sub(y)));
            check(Op::Hadd, &|x, y, _| (wide(x) + wide(y)) >> 1);
            check(Op::Rhadd, &|x, y, _| (wide(x) + wide(y) + 1) >> 1);
            check(Op::MadHi, &|x, y, z| ((wide(x) * wide(y)) >> BITS) + wide(z));
            check(Op::Mad24, &|x, y, z| wide(x) * wide(y) + wide(z));
            check(Op::MadSat, &|x, y, z| {
                (wide(x) * wide(y) + wide(z)).clamp(wide(<$int>::MIN), wide(<$int>::MAX))
            });
            check(Op::Upsample, &|x, y, _| wide(x) << BITS | wide(y) & ((1 << BITS) - 1));
            check(Op::Clamp, &|x, y, z| wide(x.max(y).min(z)));
            check(Op::Bitselect, &|x, y, z| wide(x ^ ((x ^ y) & z)));
            check(Op::Select, &|x, y, z| wide(if z != 0 { y } else { x }));
        }
    )*};
}

integer_tests! {
    ops_of_i8: i8, i128, I8;
    ops_of_u8: u8, u128, U8;
    ops_of_i16: i16, i128, I16;
    ops_of_u16: u16, u128, U16;
    ops_of_i32: i32, i128, I32;
    ops_of_u32: u32, u128, U32;
    ops_of_i64: i64, i128, I64;
    ops_of_u64: u64, u128, U64;
}

#[test]
fn vectors_select_and_reduce_by_their_top_bits() {
    let t = Type::Vector(Scalar::I8, 3);
    let conditions = vec![0x80, 0x7f, 0, 0x80, 0xff, 0x81, 1, 0x7f, 0];
    let selected = apply(Op::Select, t, &[vec![5; 9], vec![6; 9], conditions.clone()]);
    assert_eq!(selected, [6, 5, 5, 6, 6, 6, 5, 5, 5]);
    let conditions = [conditions];
    assert_eq!(apply(Op::Any, t, &conditions), [1, 1, 0]);
    assert_eq!(apply(Op::All, t, &conditions), [0, 1, 0]);
    assert_eq!(apply(Op::Any, Type::I8, &conditions), [1, 0, 0, 1, 1, 1, 0, 0, 0]);
}

#[test]
fn bitfields_are_moved_bit_by_bit() {
    for scalar in Scalar::ALL.into_iter().filter(|scalar| scalar.is_int()) {
        let (width, edges) = (u64::from(scalar.bits()), edges(scalar));
        let fields = (0..=width).flat_map(|at| (0..=width - at).map(move |count| (at, count)));
        let (offsets, counts): (Vec<u64>, Vec<u64>) = fields.unzip();
        let column = |step: usize| {
            let mixed = |row: usize| edges[row * step % edges.len()].wrapping_mul(row as u64 | 1);
            Vec::from_iter((0..offsets.len()).map(|row| mixed(row) & scalar.mask()))
        };
        let (bases, fields) = (column(1), column(7));
        let run = |op, values: &[&Vec<u64>]| {
            let columns = values.iter().copied().chain([&offsets, &counts]).cloned();
            apply(op, scalar.into(), &Vec::from_iter(columns))
        };
        let inserted = run(Op::BitfieldInsert, &[&bases, &fields]);
        let signed = run(Op::BitfieldExtractSigned, &[&bases]);
        let unsigned = run(Op::BitfieldExtractUnsigned, &[&bases]);
        for row in 0..offsets.len() {
            let (base, field, at, count) = (bases[row], fields[row], offsets[row], counts[row]);
            let of_bits =
                |bit: &dyn Fn(u64) -> u64| (0..width).map(|n| (bit(n) & 1) << n).sum::<u64>();
            let wanted = [
                of_bits(&|n| {
                    if (at..at + count).contains(&n) { field >> (n - at) } else { base >> n }
                }),
                of_bits(&|n| if count == 0 { 0 } else { base >> (at + n.min(count - 1)) }),
                of_bits(&|n| if n < count { base >> (at + n) } else { 0 }),
            ];
            let got = [inserted[row], signed[row], unsigned[row]];
            assert_eq!(got, wanted, "{count} bits at {at} of the {scalar} {base:#x}");
        }
    }
}

#[test]
fn dot_products_of_bytes_do_not_wrap() {
    let mut columns = combinations(&edges(Scalar::U8), 2);
    for (column, extremes) in columns.iter_mut().zip([[0x80, 0xff, 0x80], [0x80, 0xff, 0xff]]) {
        column.truncate(column.len() / 4 * 4);
        column.extend(extremes.into_iter().flat_map(|byte| [byte; 4]));
    }
    let (signed, unsigned) = (|x: u64| i32::from(x as i8), |x: u64| x as i32);
    let check = |op, scalar, first: fn(u64) -> i32, second: fn(u64) -> i32| {
        let products = columns[0].iter().zip(&columns[1]).map(|(&x, &y)| first(x) * second(y));
        let products = Vec::from_iter(products);
        let sums = products.chunks(4).map(|four| u64::from(four.iter().sum::<i32>() as u32));
        assert_eq!(apply(op, Type::Vector(scalar, 4), &columns), Vec::from_iter(sums), "{op:?}");
    };
    check(Op::DotBytes, Scalar::I8, signed, signed);
    check(Op::DotBytes, Scalar::U8, unsigned, unsigned);
    check(Op::DotMixedBytes, Scalar::I8, signed, unsigned);
}
