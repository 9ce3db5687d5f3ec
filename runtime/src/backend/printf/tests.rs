//! Scalars are held to the C library's `snprintf`, and vectors to OpenCL's own examples.

use std::ffi::{CString, c_char, c_int};

use super::*;

unsafe extern "C" {
    fn snprintf(out: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
}

macro_rules! by_libc {
    ($format:expr, $value:expr) => {{
        let (mut out, format) = (vec![0u8; 1024], CString::new($format.as_str()).unwrap());
        // SAFETY: the size is the buffer's, and the format takes one argument of this type.
        let len = unsafe { snprintf(out.as_mut_ptr().cast(), out.len(), format.as_ptr(), $value) };
        String::from_utf8_lossy(&out[..len as usize]).into_owned()
    }};
}

fn ours(format: &str, args: &[(Type, Vec<u64>)]) -> String {
    String::from_utf8(format_printf(format.as_bytes(), args)).unwrap()
}

fn formats(conversions: &[&str]) -> Vec<String> {
    let mut formats = Vec::new();
    for flags in ["", "-", "+", " ", "0", "#", "+0", "-0", "#0"] {
        for field in ["", "12", ".0", ".1", ".", "14.3", ".17"] {
            formats.extend(conversions.iter().map(|c| format!("[%{flags}{field}{c}]")));
        }
    }
    formats
}

#[test]
fn integers_match_the_c_library() {
    for value in [0i64, 1, -1, 8, 200, -129, 70_000, i32::MIN.into(), i64::MIN, i64::MAX] {
        for format in formats(&["d", "i", "u", "o", "x", "X", "hd", "hhd", "hu", "hhx"]) {
            let arg = (Type::I32, vec![u64::from(value as u32)]);
            assert_eq!(ours(&format, &[arg]), by_libc!(format, value as i32), "{format} {value}");
        }
        for format in formats(&["ld", "lu", "lx", "lo"]) {
            let arg = (Type::I64, vec![value as u64]);
            assert_eq!(ours(&format, &[arg]), by_libc!(format, value), "{format} {value}");
        }
    }
}

#[test]
#[cfg(target_env = "gnu")]
fn floats_match_the_c_library() {
    let ordinary = [0.0, -0.0, 0.5, 1.5, 2.5, -0.125, 0.1, 9.9999, 1e-4, 9.9e-5, 1e5, 1234567.0];
    let extreme = [1e100, f64::MAX, f64::MIN_POSITIVE, 5e-324, f64::NEG_INFINITY, f64::NAN];
    for value in ordinary.into_iter().chain(extreme) {
        for format in formats(&["f", "F", "e", "E", "g", "G", "a", "A"]) {
            let arg = (Type::F64, vec![value.to_bits()]);
            assert_eq!(ours(&format, &[arg]), by_libc!(format, value), "{format} {value}");
        }
    }
}

#[test]
fn vectors_are_separated_by_commas() {
    let floats = [1.0f32, 2.0, 3.0, 4.0].map(|component| component.to_bits().into()).to_vec();
    let floats = (Type::Vector(Scalar::F32, 4), floats);
    assert_eq!(ours("f4 = %2.2v4hlf\n", &[floats]), "f4 = 1.00,2.00,3.00,4.00\n");
    let bytes = (Type::Vector(Scalar::U8, 4), vec![0xfa, 0xfb, 0xfc, 0xfd]);
    assert_eq!(ours("uc = %#v4hhx", &[bytes]), "uc = 0xfa,0xfb,0xfc,0xfd");
    let halves = (Type::Vector(Scalar::F16, 2), vec![0x3c00, 0xc100]);
    assert_eq!(ours("%v2hg", &[halves]), "1,-2.5");
}

#[test]
fn characters_stars_and_faulty_formats() {
    let int = |value: i32| (Type::I32, vec![u64::from(value as u32)]);
    assert_eq!(ours("%3c|%-3c|100%%", &[int(65), int(66)]), "  A|B  |100%");
    assert_eq!(ours("%*.*d|", &[int(-5), int(3), int(7)]), "007  |");
    assert_eq!(ours("%d %d %y %v5d %", &[int(1)]), "1 %d %y %v5d %");
    assert_eq!(ours("%99999999999999999999d", &[int(1)]).len(), 1 << 15);
}
