//! What the fuzz targets share.

use refkern_frontend::{Diagnostics, parse_ir};
use refkern_ir::Verified;

/// The bytes before the first NUL, and those after it.
pub fn split(input: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

/// Panics unless a refusal says why, or an accepted module expands, prints and parses again.
pub fn check(outcome: Result<Verified, Diagnostics>) {
    let module = match outcome {
        Ok(module) => module,
        Err(errors) => return assert!(!errors.to_string().is_empty(), "refused with no reason"),
    };
    check_round_trip(&module);
    match module.expanded() {
        Ok(expanded) => check_round_trip(&expanded),
        // Expansion adds statements and variables, which may carry a module past a limit.
        Err(error) => assert!(error.message.contains("limit"), "does not expand: {error}"),
    }
}

fn check_round_trip(module: &Verified) {
    let text = module.to_string();
    match parse_ir("printed.rk", &text) {
        Ok(read) => assert_eq!(read.to_string(), text, "prints differently once read"),
        Err(errors) => panic!("what was printed does not parse:\n{errors}"),
    }
}
