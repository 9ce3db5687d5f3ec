//! SPIR-V. An input is a module.
#![no_main]

use refkern_frontend::{
    Settings,
    spirv::{Constants, Spirv, compile},
};
use refkern_fuzz_targets::check;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut settings = Settings::default();
    settings.read_files = false;
    let compiled = Spirv::read("input.spv", input)
        .and_then(|module| compile(&module, &Constants::default(), "", &settings));
    check(compiled.map(|compiled| compiled.module));
});
