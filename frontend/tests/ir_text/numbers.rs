//! Literals give exactly the bits that IEEE 754 and two's complement say.

use refkern_frontend::parse_ir;
use refkern_ir::{Constant, Global, Module, Scalar};

use crate::parse;

fn bits(ty: &str, literal: &str) -> Option<u64> {
    let module = parse_ir("test.rk", &format!("const @x: {ty} = {literal}")).ok()?;
    let Constant::Bits(bits) = module.globals.values().next()?.init else { return None };
    Some(bits)
}

#[test]
fn literals_have_their_values() {
    for (ty, literal, expected) in [
        ("i8", "-128", 0x80),
        ("i8", "0xff", 0xff),
        ("u32", "0x1f32", 0x1f32),
        ("i64", "-9223372036854775808i64", 1 << 63),
        ("u64", "18446744073709551615_u64", u64::MAX),
        ("f32", "0.1", 0x3dcc_cccd),
        ("f32", "-0", 0x8000_0000),
        ("f32", "1e+2f32", 0x42c8_0000),
        ("f32", "0x1p-149f32", 1),
        ("f32", "-0x1.fffffep127", 0xff7f_ffff),
        ("f32", "-nan:0x1f32", 0xff80_1f32),
        // Just above a tie: rounding through f64 would go down to the even neighbour.
        ("f32", "1.00000005960464477539062500001", 0x3f80_0001),
        ("f64", "0x1.0000000000001p0", 0x3ff0_0000_0000_0001),
        ("f16", "1.00048828125", 0x3c00),
        ("f16", "1.00048828125000000000001", 0x3c01),
        ("f16", "1.00146484375", 0x3c02),
        ("f16", "1.00146484374999999999999", 0x3c01),
        ("f16", "65519.99999999999999999", 0x7bff),
        ("f16", "2.98023223876953125000001e-8", 1),
        ("f16", "0.0", 0),
        ("f16", "+nan", 0x7e00),
    ] {
        assert_eq!(bits(ty, literal), Some(expected), "{literal} as {ty}");
    }
}

#[test]
fn literals_that_do_not_fit_are_refused() {
    for (ty, literals) in [
        ("i8", &["128", "-129", "0x100", "1.0", "1u8", "0x", "1_0"][..]),
        ("u64", &["-1", "18446744073709551616"]),
        ("f16", &["65520", "0x1.001p0", "+nan:0x400", "+nan:0x0"]),
        ("f32", &["1e39", "0x1p-150", "0x10", "1e", "1.2.3", "+infinity", "+nan1"]),
        ("bool", &["1"]),
    ] {
        for literal in literals {
            assert_eq!(bits(ty, literal), None, "{literal} as {ty}");
        }
    }
}

#[test]
fn printed_numbers_read_back_bit_for_bit() {
    for scalar in Scalar::ALL {
        // An odd multiplier visits every 16-bit pattern, and scatters over the wider ones.
        let patterns = (0..1u64 << 16).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let init = Constant::List(patterns.map(|n| Constant::Bits(n & scalar.mask())).collect());
        let mut module = Module::default();
        let ty = module.types.array(scalar, 1 << 16);
        let id = module.globals.push(Global::new("all", ty, init.clone()));
        assert!(parse(&module.to_string()).globals[id].init == init, "{scalar}");
    }
}
