//! Seeded properties that hold on every engine: the interpreter, the JIT at each gang width, and
//! the OpenCL device that `REFKERN_TEST_DEVICE` names (by default, the first).
//!
//! With no such device, its tests say that they were left out; they fail instead if the device was
//! named, or `REFKERN_REQUIRE_DEVICE` is set. The test binary needs no other file, so it can be
//! carried to a machine with a GPU.

/// Makes two tests of each `fn(&[Engine])`: one for refkern's own engines, one for the device.
macro_rules! on_every_engine {
    ($($property:ident),* $(,)?) => {$(
        mod $property {
            #[test]
            fn on_own_engines() {
                super::$property(crate::engines::own());
            }

            #[test]
            fn on_the_device() {
                crate::engines::with_device(module_path!(), super::$property);
            }
        }
    )*};
}

mod deviations;
mod engines;
mod excuses;
mod images;
mod launches;
mod linear_algebra;
mod math;
mod transfers;
mod usm;

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestCaseResult, TestRunner},
};

/// Tries `property` on the same `cases` inputs every time, and panics with a shrunken failure.
#[track_caller]
fn check<S: Strategy>(cases: u32, inputs: S, property: impl Fn(S::Value) -> TestCaseResult) {
    let (rng_seed, max_shrink_time) = (RngSeed::Fixed(1), 20_000);
    let config =
        Config { cases, rng_seed, max_shrink_time, failure_persistence: None, ..Config::default() };
    if let Err(failure) = TestRunner::new(config).run(&inputs, property) {
        panic!("{failure}");
    }
}
