//! The macros that exist before the source is read.

use crate::opencl::{builtins, language::Language, options::BuildOptions};

/// A macro whose expansion is computed.
#[derive(Clone, Copy)]
pub enum Dynamic {
    Line,
    File,
    Counter,
    Pragma,
    HasInclude,
    HasFeature,
}

impl Dynamic {
    pub fn from_name(name: &str) -> Option<Dynamic> {
        Some(match name {
            "__LINE__" => Dynamic::Line,
            "__FILE__" => Dynamic::File,
            "__COUNTER__" => Dynamic::Counter,
            "_Pragma" => Dynamic::Pragma,
            "__has_include" => Dynamic::HasInclude,
            "__has_attribute" | "__has_builtin" | "__has_extension" | "__has_feature" => {
                Dynamic::HasFeature
            }
            _ => return None,
        })
    }

    /// Whether C99 does not have it.
    pub fn is_extension(self) -> bool {
        matches!(self, Dynamic::Counter | Dynamic::HasInclude | Dynamic::HasFeature)
    }
}

/// refkern's answer to `question(name)`, where that is `__has_builtin` or one of its kin.
pub fn has_feature(question: &str, name: &str) -> bool {
    let known = match question {
        "__has_builtin" => return builtins::is_known(name),
        "__has_attribute" => {
            "aligned always_inline ext_vector_type intel_reqd_sub_group_size noinline overloadable \
             packed reqd_work_group_size vec_type_hint vector_size work_group_size_hint"
        }
        "__has_extension" | "__has_feature" => {
            "c_alignas c_alignof c_generic_selections c_static_assert"
        }
        _ => return false,
    };
    known.split(' ').any(|feature| feature == name.trim_matches('_'))
}

/// What follows the name in a predefined macro's definition. As there, a `(` with no space before
/// it starts a list of parameters.
pub fn text(name: &str, language: Language, options: &BuildOptions) -> Option<&'static str> {
    match name {
        "__OPENCL_C_VERSION__" => Some(match options.version {
            100 => "100",
            110 => "110",
            200 => "200",
            300 => "300",
            _ => "120",
        }),
        "__FAST_RELAXED_MATH__" if options.fast_relaxed_math => Some("1"),
        "__IMAGE_SUPPORT__" if language.has_images() => Some("1"),
        _ => universal(name)
            .or_else(|| of_images(name))
            .or_else(|| later(name))
            .or_else(|| chosen(name))
            .or_else(|| of_atomics(name, options.version))
            .or_else(|| of_extensions(name, language)),
    }
}

/// Whether the specification has every compiler with these extensions define the macro.
pub fn is_promised(name: &str, language: Language) -> bool {
    universal(name).or_else(|| of_extensions(name, language)).is_some()
}

/// The macros that every compiler has, with the same meaning.
pub fn universal(name: &str) -> Option<&'static str> {
    language(name).or_else(|| integers(name)).or_else(|| floats(name))
}

/// Whether the specification gives the macro's value, but not how that is written.
pub fn has_open_spelling(name: &str) -> bool {
    let is_flag_or_version = name.starts_with("__opencl_c_") || name.starts_with("CL_VERSION_");
    !is_flag_or_version
        && integers(name).or_else(|| floats(name)).or_else(|| optional(name)).is_some()
}

/// The macros that mean the same in every compiler that has them.
pub fn optional(name: &str) -> Option<&'static str> {
    later(name).or_else(|| doubles(name)).or_else(|| halves(name))
}

/// The macros that every compiler has from OpenCL C 2.0 on, and none before.
pub fn of_atomics(name: &str, version: u32) -> Option<&'static str> {
    match name {
        "ATOMIC_VAR_INIT" if version >= 200 => Some("(x) (x)"),
        "ATOMIC_FLAG_INIT" if version >= 200 => Some("0"),
        _ => None,
    }
}

/// Those of the extensions and the optional features.
fn of_extensions(name: &str, language: Language) -> Option<&'static str> {
    let offered = |extension, text: Option<_>| text.filter(|_| language.has(extension));
    offered("cl_khr_fp64", doubles(name))
        .or_else(|| offered("cl_khr_fp16", halves(name)))
        .or_else(|| offered(name, Some("1")))
}

fn language(name: &str) -> Option<&'static str> {
    Some(match name {
        "CL_VERSION_1_0" => "100",
        "CL_VERSION_1_1" => "110",
        "CL_VERSION_1_2" => "120",
        "__kernel_exec" | "kernel_exec" => {
            "(X, type) __kernel __attribute__((work_group_size_hint(X, 1, 1), vec_type_hint(type)))"
        }
        _ => return None,
    })
}

/// Those of versions after OpenCL C 1.2.
fn later(name: &str) -> Option<&'static str> {
    Some(match name {
        "CL_VERSION_2_0" => "200",
        "CL_VERSION_3_0" => "300",
        "NULL" => " ((void *)0)",
        "__opencl_c_int64" => "1",
        _ => return None,
    })
}

/// Those whose values are refkern's choice.
fn chosen(name: &str) -> Option<&'static str> {
    Some(match name {
        // The device's version of OpenCL, not the language's.
        "__OPENCL_VERSION__" => "300",
        "__ENDIAN_LITTLE__" | "__REFKERN__" | "__STDC__" => "1",
        "__SIZEOF_INT128__" => "16",
        "__STDC_HOSTED__" => "0",
        "__STDC_VERSION__" => "199901L",
        // Fixed, so that a source always gives the same program.
        "__DATE__" => r#""Jan  1 1970""#,
        "__TIME__" => r#""00:00:00""#,
        "CLK_LOCAL_MEM_FENCE" => "1",
        "CLK_GLOBAL_MEM_FENCE" => "2",
        "CLK_IMAGE_MEM_FENCE" => "4",
        "FP_ILOGB0" => " (-2147483647 - 1)",
        "FP_ILOGBNAN" => "2147483647",
        _ => return None,
    })
}

/// A sampler's flags have the values of [`Sampler::bits`](refkern_ir::Sampler::bits), and orders and
/// types those that the host has for them.
pub fn of_images(name: &str) -> Option<&'static str> {
    Some(match name.strip_prefix("CLK_")? {
        "NORMALIZED_COORDS_FALSE" | "ADDRESS_NONE" => "0",
        "NORMALIZED_COORDS_TRUE" => "1",
        "ADDRESS_CLAMP_TO_EDGE" => "2",
        "ADDRESS_CLAMP" => "4",
        "ADDRESS_REPEAT" => "6",
        "ADDRESS_MIRRORED_REPEAT" => "8",
        "FILTER_NEAREST" => "0x10",
        "FILTER_LINEAR" => "0x20",
        "R" => "0x10b0",
        "A" => "0x10b1",
        "RG" => "0x10b2",
        "RA" => "0x10b3",
        "RGB" => "0x10b4",
        "RGBA" => "0x10b5",
        "BGRA" => "0x10b6",
        "ARGB" => "0x10b7",
        "INTENSITY" => "0x10b8",
        "LUMINANCE" => "0x10b9",
        "Rx" => "0x10ba",
        "RGx" => "0x10bb",
        "RGBx" => "0x10bc",
        "DEPTH" => "0x10bd",
        "DEPTH_STENCIL" => "0x10be",
        "sRGB" => "0x10bf",
        "sRGBx" => "0x10c0",
        "sRGBA" => "0x10c1",
        "sBGRA" => "0x10c2",
        "ABGR" => "0x10c3",
        "SNORM_INT8" => "0x10d0",
        "SNORM_INT16" => "0x10d1",
        "UNORM_INT8" => "0x10d2",
        "UNORM_INT16" => "0x10d3",
        "UNORM_SHORT_565" => "0x10d4",
        "UNORM_SHORT_555" => "0x10d5",
        "UNORM_INT_101010" => "0x10d6",
        "SIGNED_INT8" => "0x10d7",
        "SIGNED_INT16" => "0x10d8",
        "SIGNED_INT32" => "0x10d9",
        "UNSIGNED_INT8" => "0x10da",
        "UNSIGNED_INT16" => "0x10db",
        "UNSIGNED_INT32" => "0x10dc",
        "HALF_FLOAT" => "0x10dd",
        "FLOAT" => "0x10de",
        "UNORM_INT24" => "0x10df",
        "UNORM_INT_101010_2" => "0x10e0",
        _ => return None,
    })
}

fn integers(name: &str) -> Option<&'static str> {
    Some(match name {
        "CHAR_BIT" => "8",
        "CHAR_MAX" | "SCHAR_MAX" => "127",
        "CHAR_MIN" | "SCHAR_MIN" => " (-128)",
        "UCHAR_MAX" => "255",
        "SHRT_MAX" => "32767",
        "SHRT_MIN" => " (-32768)",
        "USHRT_MAX" => "65535",
        "INT_MAX" => "2147483647",
        "INT_MIN" => " (-2147483647 - 1)",
        "UINT_MAX" => "0xffffffffU",
        "LONG_MAX" => "0x7fffffffffffffffL",
        "LONG_MIN" => " (-0x7fffffffffffffffL - 1)",
        "ULONG_MAX" => "0xffffffffffffffffUL",
        _ => return None,
    })
}

fn floats(name: &str) -> Option<&'static str> {
    Some(match name {
        "INFINITY" | "HUGE_VALF" => " (__refkern_inff())",
        "NAN" => r#" (__refkern_nanf(""))"#,
        "FLT_DIG" => "6",
        "FLT_MANT_DIG" => "24",
        "FLT_MAX_10_EXP" => "+38",
        "FLT_MAX_EXP" => "+128",
        "FLT_MIN_10_EXP" => "-37",
        "FLT_MIN_EXP" => "-125",
        "FLT_RADIX" => "2",
        "FLT_MAX" | "MAXFLOAT" => "0x1.fffffep127f",
        "FLT_MIN" => "0x1p-126f",
        "FLT_EPSILON" => "0x1p-23f",
        "M_E_F" => "2.71828182845904f",
        "M_LOG2E_F" => "1.44269504088896f",
        "M_LOG10E_F" => "0.43429448190325f",
        "M_LN2_F" => "0.69314718055994f",
        "M_LN10_F" => "2.30258509299404f",
        "M_PI_F" => "3.14159265358979f",
        "M_PI_2_F" => "1.57079632679489f",
        "M_PI_4_F" => "0.78539816339744f",
        "M_1_PI_F" => "0.31830988618379f",
        "M_2_PI_F" => "0.63661977236758f",
        "M_2_SQRTPI_F" => "1.12837916709551f",
        "M_SQRT2_F" => "1.41421356237309f",
        "M_SQRT1_2_F" => "0.70710678118654f",
        _ => return None,
    })
}

fn doubles(name: &str) -> Option<&'static str> {
    Some(match name {
        "__opencl_c_fp64" => "1",
        "HUGE_VAL" => " (__refkern_inf())",
        "DBL_DIG" => "15",
        "DBL_MANT_DIG" => "53",
        "DBL_MAX_10_EXP" => "+308",
        "DBL_MAX_EXP" => "+1024",
        "DBL_MIN_10_EXP" => "-307",
        "DBL_MIN_EXP" => "-1021",
        "DBL_RADIX" => "2",
        "DBL_MAX" => "0x1.fffffffffffffp1023",
        "DBL_MIN" => "0x1p-1022",
        "DBL_EPSILON" => "0x1p-52",
        "M_E" => "2.718281828459045235360287",
        "M_LOG2E" => "1.442695040888963407359924",
        "M_LOG10E" => "0.434294481903251827651128",
        "M_LN2" => "0.693147180559945309417232",
        "M_LN10" => "2.302585092994045684017991",
        "M_PI" => "3.141592653589793238462643",
        "M_PI_2" => "1.570796326794896619231321",
        "M_PI_4" => "0.785398163397448309615660",
        "M_1_PI" => "0.318309886183790671537767",
        "M_2_PI" => "0.636619772367581343075535",
        "M_2_SQRTPI" => "1.128379167095512573896158",
        "M_SQRT2" => "1.414213562373095048801688",
        "M_SQRT1_2" => "0.707106781186547524400844",
        _ => return None,
    })
}

fn halves(name: &str) -> Option<&'static str> {
    Some(match name {
        "HALF_DIG" => "3",
        "HALF_MANT_DIG" => "11",
        "HALF_MAX_10_EXP" => "+4",
        "HALF_MAX_EXP" => "+16",
        "HALF_MIN_10_EXP" => "-4",
        "HALF_MIN_EXP" => "-13",
        "HALF_RADIX" => "2",
        "HALF_MAX" => "0x1.ffcp15h",
        "HALF_MIN" => "0x1p-14h",
        "HALF_EPSILON" => "0x1p-10h",
        "M_E_H" => "2.71828182h",
        "M_LOG2E_H" => "1.44269504h",
        "M_LOG10E_H" => "0.43429448h",
        "M_LN2_H" => "0.69314718h",
        "M_LN10_H" => "2.30258509h",
        "M_PI_H" => "3.14159265h",
        "M_PI_2_H" => "1.57079632h",
        "M_PI_4_H" => "0.78539816h",
        "M_1_PI_H" => "0.31830988h",
        "M_2_PI_H" => "0.63661977h",
        "M_2_SQRTPI_H" => "1.12837916h",
        "M_SQRT2_H" => "1.41421356h",
        "M_SQRT1_2_H" => "0.70710678h",
        _ => return None,
    })
}
