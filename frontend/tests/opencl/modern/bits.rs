//! Bitfields, and dot products of bytes.

use refkern_runtime::FindingKind::InvalidArgument;

use super::{assert_finds, assert_gives, assert_portable};

#[test]
fn each_function_has_its_value() {
    for (call, expected) in [
        ("ctz(40u)", 3),
        ("ctz((uchar)0)", 8),
        ("bit_reverse((uchar)6)", 0x60),
        ("bitfield_insert(0xffffu, 0x12u, 4, 8)", 0xf12f),
        ("bitfield_insert(1u, 7u, 32, 0)", 1),
        ("bitfield_extract_signed(0xf80u, 4, 8)", -8i32 as u32),
        ("bitfield_extract_unsigned((int2)(0, -128), 4, 8).y", 0xf8),
        ("dot((uchar4)(255), (uchar4)(1, 2, 3, 4))", 2550),
        ("dot((uchar4)(255), (char4)(-1, 0, 0, 0))", -255i32 as u32),
        ("dot_4x8packed_su_int(0xff, 0x80)", -128i32 as u32),
        ("dot_4x8packed_us_int(0xff, 0x80)", -32640i32 as u32),
        ("dot_acc_sat((char4)(2), (char4)(3), INT_MAX - 5)", i32::MAX as u32),
        ("dot_acc_sat_4x8packed_uu_uint(0x0102, 0x0304, 1)", 12),
    ] {
        assert_gives("", &format!("*out = {call};"), &[expected]);
        assert_portable(&[("", &format!("{call};"))]);
    }
}

#[test]
fn a_bitfield_past_the_width_is_a_fault_if_it_is_used() {
    assert_finds("", "out[i] = bitfield_extract_unsigned(i, 28, i);", &[InvalidArgument]);
    assert_finds("", "out[i] = bitfield_insert(i, i, 2, -1);", &[InvalidArgument]);
    assert_finds("", "uint x = bitfield_extract_unsigned(i, 28, i); if (i < 5) out[i] = x;", &[]);
}
