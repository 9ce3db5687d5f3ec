use bytemuck::cast_slice;
use half::f16;

use super::parse;
use crate::{Arg, Buffer, Case, Mismatch, Number, SavedResults};

/// The buffer that `keys` describe, as the argument at `position`.
fn buffer(position: usize, keys: &str) -> (Case, Buffer) {
    let before = "[[arg]]\nlocal_bytes = 4\n".repeat(position);
    let case = parse(&format!("{before}[[arg]]\n{}", keys.replace("; ", "\n"))).unwrap();
    let Arg::Buffer(buffer) = case.args[position].clone() else { panic!("no buffer") };
    (case, buffer)
}

#[track_caller]
fn assert_holds<T: bytemuck::Pod>(position: usize, keys: &str, expected: &[T]) {
    let (case, buffer) = buffer(position, keys);
    let mut raw = vec![0; buffer.bytes() as usize];
    case.fill(position, &buffer, &mut raw).unwrap();
    assert_eq!(raw, cast_slice::<T, u8>(expected), "{keys}");
}

/// The values come from an implementation of the format's definition in NumPy.
#[test]
fn random_follows_its_definition() {
    let random = |name: &str, range: &str| format!("type = '{name}'; len = 4; random = {range}");
    let singles =
        [0.7666215896606445, -0.1369440108537674, -0.9471324682235718, 0.9417639374732971];
    assert_holds(0, &random("float", "[-1.0, 1.0]"), &singles.map(|x: f64| x as f32));
    let doubles = [5.773975357929738, 7.521372133311336, 9.717276847471263, 4.582502366293777];
    assert_holds::<f64>(1, &random("float64", "[0.25, 10.0]"), &doubles);
    let halves = [9.1171875, 24.921875, 9.5625, 26.546875].map(f16::from_f64);
    assert_holds(2, &random("half", "[-50, 50]"), &halves);
    assert_holds::<i8>(3, &random("int8", "[-128, 128]"), &[-99, 51, 28, -110]);
    let words = [1853088626, 3832858218, 3689880060, 2112154380];
    assert_holds::<u32>(4, &random("uint", "[0, 4294967296]"), &words);
    assert_holds::<i64>(
        5,
        &random("int64", "[-9223372036854775808, 9223372036854775808]"),
        &[-2088760876700418048, 4654242949169098752, -4930645613996163072, -7390883339679975424],
    );
    assert_holds::<u64>(
        6,
        &random("ulong", "[0, 18446744073709551616]"),
        &[13647215125184110592, 8233034982601381888, 1039343067777869824, 1946848145997617152],
    );
}

#[test]
fn numbers_keep_their_bits() {
    let keys =
        "type = 'uint64'; data = [18446744073709551615, 0xffff_ffff_ffff_fffe, 9007199254740993]";
    assert_holds(0, keys, &[u64::MAX, u64::MAX - 1, (1 << 53) + 1]);
    assert_holds(0, "type = 'long'; len = 2; fill = -9223372036854775808", &[i64::MIN; 2]);
    assert_holds(
        0,
        "type = 'float'; data = [-0.0, +inf, 1]",
        &[0x8000_0000u32, 0x7f80_0000, 0x3f80_0000],
    );
    // The second lies just above a tie, which rounding through a float would lose.
    let keys = "type = 'half'; data = [1.00048828125, 1.0004882812500002, 65504, 6e-8]";
    assert_holds::<u16>(0, keys, &[0x3c00, 0x3c01, 0x7bff, 1]);
}

#[test]
fn iota_counts_and_wraps() {
    assert_holds(0, "type = 'float'; len = 3; iota = true", &[0f32, 1.0, 2.0]);
    let wrapped: Vec<u8> = (0..=255).chain(0..2).collect();
    assert_holds(0, "type = 'uchar'; len = 258; iota = true", &wrapped);
}

#[test]
fn arrays_are_read_in_row_major_order_however_they_were_saved() {
    let expected: Vec<i16> = (0..24).map(|index| index * 100).collect();
    for name in ["row_major", "column_major", "big_endian"] {
        assert_holds(0, &format!("type = 'short'; file = '{name}.npy'"), &expected);
    }
    let mut saved = SavedResults::open("src/tests/arrays/compressed.npz").unwrap();
    let (_, shorts) = buffer(0, "type = 'short'; len = 24");
    assert_eq!(saved.read(0, &shorts).unwrap().unwrap(), cast_slice::<i16, u8>(&expected));
    assert_eq!(saved.read(1, &shorts).unwrap(), None);
    let error = saved.read(0, &buffer(0, "type = 'short'; len = 23").1).unwrap_err();
    assert!(
        error.to_string().ends_with("arg0: holds 24 elements, but the buffer has 23"),
        "{error}"
    );
}

#[test]
fn comparison_tells_zeros_apart_but_not_nans() {
    let (case, buffer) = buffer(0, "type = 'float'; len = 4; expect = [nan, 0.0, 1.0, nan]");
    let compare = |bits: [u32; 4]| case.compare(0, &buffer, cast_slice(&bits)).unwrap();
    assert_eq!(compare([0xffc0_0001, 0, 0x3f80_0000, 0x7f80_0001]), None);
    let Mismatch { count, index, got, .. } =
        compare([0x7fc0_0000, 0x8000_0000, 0x3f80_0001, 0x7f80_0000]).unwrap();
    assert_eq!((count, index, got.to_bits(buffer.scalar)), (3, 1, Some(0x8000_0000)));
    assert_eq!(Number::from_bits(buffer.scalar, 0x3dcc_cccd).to_string(), "0.1");
}
