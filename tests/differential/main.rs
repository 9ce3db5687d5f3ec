//! The JIT against the interpreter, and refkern against an OpenCL device.
//!
//! Each test takes a seeded sample. With `REFKERN_TEST_ALL` set it tries every combination, or
//! some thousands of kernels. `REFKERN_TEST_SEEDS=7..8` runs only those of its kernels.
//! `REFKERN_TEST_DEVICE` chooses the device, as for the properties.

mod builtins;
#[path = "../properties/deviations.rs"]
mod deviations;
#[allow(dead_code, reason = "the properties use the rest")]
#[path = "../properties/engines.rs"]
mod engines;
mod groups;
mod images;
mod kernels;
mod launch;
mod older_cpus;
mod operations;
mod regressions;
mod shapes;
mod table;

use std::{
    env,
    panic::{self, AssertUnwindSafe},
};

use rayon::prelude::*;

fn tries_everything() -> bool {
    env::var_os("REFKERN_TEST_ALL").is_some()
}

/// Runs `check` on each seed below `count`, in parallel, and then fails with all that went wrong.
fn each(count: usize, check: impl Fn(usize) -> Result<(), String> + Sync) {
    let mut seeds = 0..count;
    if let Ok(range) = env::var("REFKERN_TEST_SEEDS") {
        let (first, end) = range.split_once("..").expect("a range, such as 7..8");
        seeds = first.parse().unwrap()..count.min(end.parse().unwrap());
    }
    let total = seeds.len();
    assert!(total > 0);
    let failure = |seed: usize| {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| check(seed)));
        let why = outcome.unwrap_or_else(|_| Err("panicked".into())).err()?;
        // At once, in case a later kernel brings the process down.
        println!("seed {seed}: {why}");
        Some(seed)
    };
    // A launch waits for other threads, so it must not take those of a shared pool.
    let pool = rayon::ThreadPoolBuilder::new().build().unwrap();
    let failures: Vec<usize> = pool.install(|| seeds.par_bridge().filter_map(failure).collect());
    assert!(failures.is_empty(), "of {total} seeds, these failed: {failures:?}");
}
