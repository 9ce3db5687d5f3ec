//! OpenCL C. An input is a source, then optionally NUL and build options, then NUL and `a.h`.
#![no_main]

use refkern_frontend::{Settings, compile_with};
use refkern_fuzz_targets::{check, split};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (source, rest) = split(input);
    let (options, header) = split(rest);
    let [source, options, header] = [source, options, header].map(String::from_utf8_lossy);
    let mut settings = Settings::default();
    settings.read_files = false;
    settings.headers.push(("a.h".into(), header.into()));
    check(compile_with("input.cl", &source, &options, &settings).map(|compiled| compiled.module));
});
