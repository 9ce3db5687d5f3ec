//! How the macros that the source does not define vary between conforming compilers.

use super::predefined::{self, Dynamic};
use crate::opencl::{Answer, builtins, lex::Keyword, options::BuildOptions};

/// What a source learns of a macro.
#[derive(Clone, Copy, PartialEq)]
pub enum Interest {
    /// Whether it is defined.
    Defined,
    /// Whether it is other than zero.
    Truth,
    Value,
}

/// Macros with a prefix here are the specification's, or some driver's.
const PREFIXES: [&str; 6] = ["CL_VERSION_", "CLANG_", "CLK_", "LLVM_", "POCL_", "cl_"];
/// Names that C does not reserve, and that drivers define all the same.
const NAMES: &str = "ATOMIC_FLAG_INIT ATOMIC_VAR_INIT CL_COMPLETE CL_QUEUED CL_RUNNING \
    CL_SUBMITTED IMG_RO_AQ IMG_RW_AQ IMG_WO_AQ INTTYPE MAX_WORK_DIM i386 linux unix";
/// Sources that are shared with these languages test these. No compiler of OpenCL C has them.
const OTHER_LANGUAGES: [&str; 5] =
    ["__cplusplus", "__CUDACC__", "__CUDA_ARCH__", "__HIPCC__", "__METAL_VERSION__"];
const GUARD_ENDINGS: [&str; 7] = ["_H", "_CL", "_CLH", "_HPP", "_INC", "_INCLUDED", "_GUARD"];

/// Whether the specification settles what the source learns.
pub fn is_settled(name: &str, interest: Interest, version: u32) -> bool {
    match name {
        "__OPENCL_VERSION__"
        | "__OPENCL_C_VERSION__"
        | "FP_ILOGB0"
        | "FP_ILOGBNAN"
        | "CLK_LOCAL_MEM_FENCE"
        | "CLK_GLOBAL_MEM_FENCE"
        | "__FILE__" => interest != Interest::Value,
        "true" | "false" => interest != Interest::Defined,
        "__LINE__" | "_Pragma" => true,
        _ => {
            predefined::universal(name).or(predefined::of_atomics(name, version)).is_some()
                || OTHER_LANGUAGES.contains(&name)
        }
    }
}

/// Whether the name's value in code, outside any condition, is up to the compiler.
pub fn has_own_value(name: &str) -> bool {
    matches!(name, "__OPENCL_VERSION__" | "__OPENCL_C_VERSION__" | "FP_ILOGB0" | "FP_ILOGBNAN")
        || name.starts_with("__STDC_")
        || name.starts_with("__clang_")
        || name.starts_with("__SIZEOF_")
        || is_flag(name)
}

/// Whether a macro of this name is 1 wherever it is defined.
fn is_flag(name: &str) -> bool {
    const PREFIXES: [&str; 5] = ["cl_khr_", "cl_ext_", "cles_khr_", "__opencl_c_", "FP_FAST_"];
    matches!(name, "__IMAGE_SUPPORT__" | "__EMBEDDED_PROFILE__" | "__REFKERN__" | "__clang__")
        || refkern_ir::EXTENSIONS.contains(&name)
        || name == "__ENDIAN_LITTLE__"
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether the name is the language's, so that a driver's macro of that name must mean the same.
pub fn is_in_language(name: &str) -> bool {
    Keyword::from_text(name).is_some() || builtins::Builtin::from_name(name).is_some()
}

/// As [`Question::possible`](crate::Question::possible).
pub fn possible(text: &str, interest: Interest, options: &BuildOptions) -> Option<Vec<Answer>> {
    let one_of = |values: &[&str]| Some(values.iter().map(|&value| Some(value.into())).collect());
    let optional = |value: &str| Some(vec![None, Some(value.into())]);
    match text {
        "__OPENCL_VERSION__" => one_of(&["100", "110", "120", "200", "210", "220", "300", "310"]),
        "__OPENCL_C_VERSION__" if options.is_version_stated => {
            one_of(&[&options.version.to_string()])
        }
        // The specification says 1.x, but PoCL takes the newest that it has.
        "__OPENCL_C_VERSION__" => one_of(&["110", "120", "200", "300"]),
        "FP_ILOGB0" => one_of(&["(-2147483647 - 1)", "(-2147483647)"]),
        "FP_ILOGBNAN" => one_of(&["2147483647", "(-2147483647 - 1)"]),
        "__FAST_RELAXED_MATH__" if options.fast_relaxed_math => one_of(&["1"]),
        "__FAST_RELAXED_MATH__" => Some(vec![None]),
        _ if text.contains('(') => one_of(&["0", "1"]),
        _ if !may_be_predefined(text) => Some(vec![None]),
        _ if interest != Interest::Value
            || is_flag(text)
            || is_in_language(text)
            || predefined::optional(text).is_some() =>
        {
            optional("1")
        }
        _ => None,
    }
}

fn may_be_predefined(name: &str) -> bool {
    let is_reserved = matches!(name.as_bytes(), [b'_', b'_' | b'A'..=b'Z', ..]);
    // Many an include guard takes a reserved name. Only clang's own headers have such macros.
    let core = name.trim_matches('_');
    let is_guard = GUARD_ENDINGS.iter().any(|ending| core.ends_with(ending))
        && !["OPENCL_H", "OPENCL_BASE_H"].contains(&core);
    let has_prefix = PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    (is_reserved || has_prefix) && !is_guard
        || NAMES.split(' ').any(|known| known == name)
        || is_flag(name)
        || is_in_language(name)
        || crate::opencl::types::numeric_type(name).is_some()
        || builtins::unsupported(name).is_some()
        || builtins::Predeclared::from_name(name).is_some()
        || predefined::optional(name).is_some()
        || Dynamic::from_name(name).is_some()
}
