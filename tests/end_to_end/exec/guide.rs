//! Runs the commands of `docs/exec.md`, `docs/ci.md` and `docs/sycl.md`.

use crate::transcript::follow;

#[test]
fn the_guide_is_true() {
    if super::host("the guide").is_some() {
        follow(include_str!("../../../docs/exec.md"));
    }
}

#[test]
fn the_guide_to_ci_is_true() {
    if super::host("the guide to CI").is_some() {
        follow(include_str!("../../../docs/ci.md"));
    }
}

#[test]
#[ignore = "it needs icpx, CMake and a python with dpnp; docs/sycl.md says how to run it"]
fn the_sycl_guide_is_true() {
    follow(include_str!("../../../docs/sycl.md"));
}
