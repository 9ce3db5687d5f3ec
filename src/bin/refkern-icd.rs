//! The OpenCL platform and the Python package's calls, which `build.rs` links as a shared library.

use refkern_icd as _;
use refkern_python as _;

const NO_PROGRAM: &str = "refkern-icd is an OpenCL platform. Use it through `refkern exec`.\n";

/// Reached only on targets where `build.rs` makes no library.
fn main() {
    eprint!("{NO_PROGRAM}");
    std::process::exit(2);
}

/// Where the library starts if somebody runs it. Nothing has been loaded or relocated then, so it
/// can only make system calls: `write` to standard error, and `exit`.
#[cfg(all(
    target_arch = "x86_64",
    target_os = "linux",
    target_env = "gnu",
    not(target_feature = "crt-static")
))]
mod entry {
    use super::NO_PROGRAM;

    static TEXT: [u8; NO_PROGRAM.len()] = *NO_PROGRAM.as_bytes().first_chunk().unwrap();

    // SAFETY: it reads only `TEXT`, relative to itself, and never returns. A shared library has
    // no other `_start`.
    #[unsafe(naked)]
    #[unsafe(no_mangle)]
    extern "C" fn _start() -> ! {
        std::arch::naked_asm!(
            "mov eax, 1; mov edi, 2; lea rsi, [rip + {text}]; mov edx, {length}; syscall",
            "mov eax, 60; syscall",
            text = sym TEXT,
            length = const NO_PROGRAM.len(),
        )
    }
}
