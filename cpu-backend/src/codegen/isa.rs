//! The instructions that machine code may use, and routines for those that the host lacks.

use std::{env, sync::OnceLock};

use cranelift_codegen::{
    ir::LibCall,
    isa::{self, OwnedTargetIsa},
    settings::{self, Configurable},
};
use refkern_runtime::{Error, ErrorKind, Result};

use super::code::failure;

/// Names the last of [`X86_LEVELS`] to use, so that a new CPU can test the code for an old one.
const LAST_LEVEL: &str = "REFKERN_ISA";

/// The steps by which x86-64 grew, and Cranelift's flags for what each added.
const X86_LEVELS: [(&str, &[&str]); 6] = [
    ("sse2", &[]),
    ("ssse3", &["has_sse3", "has_ssse3"]),
    ("sse4.1", &["has_sse41"]),
    ("sse4.2", &["has_sse42", "has_popcnt"]),
    ("avx", &["has_avx"]),
    ("avx2", &["has_avx2", "has_fma", "has_bmi1", "has_bmi2", "has_lzcnt"]),
];

pub(super) fn host(quick: bool) -> Result<OwnedTargetIsa> {
    static ISAS: [OnceLock<Result<OwnedTargetIsa>>; 2] = [OnceLock::new(), OnceLock::new()];
    let build = || {
        let mut flags = settings::builder();
        let chosen = [
            // Our own passes have folded, shared and hoisted, knowing what is uniform.
            ("opt_level", "none"),
            ("regalloc_algorithm", if quick { "single_pass" } else { "backtracking" }),
            ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
            ("unwind_info", "false"),
            ("use_colocated_libcalls", "false"),
        ];
        chosen.iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(failure)?;
        let flags = settings::Flags::new(flags);
        let whole = builder(true)?.finish(flags.clone()).map_err(failure)?;
        match env::var(LAST_LEVEL) {
            Ok(level) if !level.is_empty() => up_to(&level, &whole)?.finish(flags).map_err(failure),
            _ => Ok(whole),
        }
    };
    ISAS[usize::from(quick)].get_or_init(build).clone()
}

fn builder(with_extensions: bool) -> Result<isa::Builder> {
    cranelift_native::builder_with_options(with_extensions).map_err(|why| {
        Error::new(ErrorKind::Unsupported, format!("the JIT cannot run on this host: {why}"))
    })
}

/// Those of the host's extensions that came no later than `level`.
fn up_to(level: &str, host: &OwnedTargetIsa) -> Result<isa::Builder> {
    let Some(last) = X86_LEVELS.iter().position(|(name, _)| name.eq_ignore_ascii_case(level))
    else {
        let names = X86_LEVELS.map(|(name, _)| name).join(", ");
        let message = format!("{LAST_LEVEL} is {level:?}; it must be one of {names}");
        return Err(Error::new(ErrorKind::Argument, message));
    };
    let mut older = builder(false)?;
    for flag in host.isa_flags().into_iter().filter(|flag| flag.as_bool() == Some(true)) {
        if X86_LEVELS[..=last].iter().any(|(_, added)| added.contains(&flag.name)) {
            older.enable(flag.name).map_err(failure)?;
        }
    }
    Ok(older)
}

/// All that Cranelift calls in place of an instruction. Left to itself it would look for each by
/// name in the process, and panic where there is none.
pub(super) fn routines() -> impl Iterator<Item = (LibCall, *const u8)> {
    macro_rules! method {
        ($float:ident::$name:ident($($operand:ident),*)) => {{
            extern "C" fn routine($($operand: $float),*) -> $float {
                $float::$name($($operand),*)
            }
            routine as *const u8
        }};
    }
    [
        (LibCall::CeilF32, method!(f32::ceil(x))),
        (LibCall::CeilF64, method!(f64::ceil(x))),
        (LibCall::FloorF32, method!(f32::floor(x))),
        (LibCall::FloorF64, method!(f64::floor(x))),
        (LibCall::TruncF32, method!(f32::trunc(x))),
        (LibCall::TruncF64, method!(f64::trunc(x))),
        (LibCall::NearestF32, method!(f32::round_ties_even(x))),
        (LibCall::NearestF64, method!(f64::round_ties_even(x))),
        (LibCall::FmaF32, method!(f32::mul_add(x, y, z))),
        (LibCall::FmaF64, method!(f64::mul_add(x, y, z))),
        #[cfg(target_arch = "x86_64")]
        (LibCall::X86Pshufb, x86::pshufb as *const u8),
    ]
    .into_iter()
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::__m128i;

    /// SSSE3's shuffle: each pick chooses one of the bytes, or zero if its high bit is set.
    #[allow(improper_ctypes_definitions, reason = "the C convention passes it in an SSE register")]
    pub extern "C" fn pshufb(bytes: __m128i, picks: __m128i) -> __m128i {
        let [bytes, picks]: [[u8; 16]; 2] = bytemuck::cast([bytes, picks]);
        let choose = |pick: u8| if pick < 0x80 { bytes[usize::from(pick % 16)] } else { 0 };
        bytemuck::cast(picks.map(choose))
    }
}
