//! The runtime's API, on backends whose kernels are Rust closures.

mod backends;
mod findings;
mod launches;
mod memory;
mod ordering;
mod shadow;
mod tasks;
mod transfers;

use std::fmt::Debug;

use refkern_runtime::{ErrorKind, Result};

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.expect_err("the call should fail");
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.message().contains(words), "`{error}` lacks `{words}`");
}
