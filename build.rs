//! Links the `refkern-icd` target as a shared library.
//!
//! Cargo and maturin install only executable targets. Passing the platform off as one puts it
//! beside the command, for the price of one more link.

use std::{env, fs, io, path::Path};

/// A loader needs only the first two, and any other OpenCL name would capture the host program's
/// calls. The rest are for the Python package.
const EXPORTS: [&str; 7] = [
    "clGetExtensionFunctionAddress",
    "clIcdGetPlatformIDsKHR",
    "refkern_call",
    "refkern_free",
    "refkern_interrupt_new",
    "refkern_interrupt_raise",
    "refkern_interrupt_free",
];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let cfg = |name| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    if cfg("OS") != "linux" || cfg("ENV") != "gnu" || cfg("FEATURE").contains("crt-static") {
        return Ok(());
    }
    let script = Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("exports.map");
    fs::write(&script, format!("{{ global: {}; local: *; }};", EXPORTS.join("; ")))?;
    let link = |argument: &str| println!("cargo::rustc-link-arg-bin=refkern-icd={argument}");
    link("-shared");
    // Its threads outlive any call, so it must stay when a loader closes it.
    link("-Wl,-z,nodelete");
    // Unlike `-Wl,`, this leaves the commas in a path alone.
    link("-Xlinker");
    link(&format!("--version-script={}", script.display()));
    EXPORTS.iter().for_each(|name| link(&format!("-Wl,--undefined={name}")));
    Ok(())
}
