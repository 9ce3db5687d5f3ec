//! Channels against the "Conversion Rules" of the OpenCL C specification.

use refkern_ir::ImageFormat;
use refkern_math::{from_srgb, read_channel, to_srgb, write_channel, write_texel};

fn format(name: &str) -> ImageFormat {
    name.parse().unwrap()
}

#[test]
fn normalised_reads_are_exact_at_the_ends() {
    for (name, bits, wanted) in [
        ("R UNORM_INT8", 0, 0.0f32),
        ("R UNORM_INT8", 255, 1.0),
        ("R UNORM_INT8", 51, 0.2),
        ("R UNORM_INT16", 65535, 1.0),
        ("R SNORM_INT8", 0x80, -1.0),
        ("R SNORM_INT8", 0x81, -1.0),
        ("R SNORM_INT8", 127, 1.0),
        ("R SNORM_INT16", 0x8000, -1.0),
        ("R HALF_FLOAT", 1, 2f32.powi(-24)),
    ] {
        assert_eq!(read_channel(format(name), 0, bits), wanted.to_bits(), "{name} {bits}");
    }
    assert_eq!(read_channel(format("R SIGNED_INT8"), 0, 0xfe), -2i32 as u32);
}

#[test]
fn writes_round_to_even_and_saturate() {
    for (name, component, wanted) in [
        ("R UNORM_INT8", 0.5f32.to_bits(), 128),
        ("R UNORM_INT8", f32::NAN.to_bits(), 0),
        ("R UNORM_INT8", f32::INFINITY.to_bits(), 255),
        ("R UNORM_INT16", (-0.1f32).to_bits(), 0),
        ("R SNORM_INT8", (-1f32).to_bits(), 0x81),
        ("R SNORM_INT8", (-2f32).to_bits(), 0x80),
        ("R HALF_FLOAT", 65520f32.to_bits(), 0x7c00),
        ("R SIGNED_INT8", -129i32 as u32, 0x80),
        ("R UNSIGNED_INT16", 1 << 31, 0xffff),
    ] {
        assert_eq!(write_channel(format(name), 0, component), wanted, "{name} {component:#x}");
    }
}

#[test]
fn each_order_stores_its_components() {
    for (order, wanted) in [
        ("A", &[4][..]),
        ("RA", &[1, 4]),
        ("BGRA", &[3, 2, 1, 4]),
        ("ARGB", &[4, 1, 2, 3]),
        ("ABGR", &[4, 3, 2, 1]),
    ] {
        assert_eq!(write_texel(format(&format!("{order} UNSIGNED_INT8")), [1, 2, 3, 4]), wanted);
    }
}

#[test]
fn srgb_codes_survive_a_round_trip() {
    assert!((0..=255).all(|code| to_srgb(from_srgb(code)) == code));
    assert_eq!([0, 255].map(from_srgb), [0.0, 1.0]);
    // Half the light is code 188, and alpha stays linear.
    assert_eq!(
        write_texel(format("sRGBA UNORM_INT8"), [0.5f32.to_bits(); 4]),
        [188, 188, 188, 128]
    );
    assert_eq!([f32::NAN, -1.0, 7.0].map(to_srgb), [0, 0, 255]);
}
