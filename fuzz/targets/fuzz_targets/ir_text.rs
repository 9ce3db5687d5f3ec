//! IR text.
#![no_main]

use refkern_frontend::parse_ir;
use refkern_fuzz_targets::check;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    check(parse_ir("input.rk", &String::from_utf8_lossy(input)));
});
