//! Runs the Python package's own tests on the executables that were just built.

use std::{env, path::Path, process::Command};

use crate::support::{Ran, leave_out};

#[test]
fn the_package_and_its_plugin_pass_their_tests() {
    let libraries = env::var("REFKERN_TEST_PYTHONPATH").unwrap_or_default();
    let path = format!("{}/python:{libraries}", env!("CARGO_MANIFEST_DIR"));
    let python = |args: &[&str]| {
        let mut command = Command::new("env");
        command.arg("python3").args(args).env("PYTHONPATH", &path).env("PYOPENCL_NO_CACHE", "1");
        Ran::of(
            command.env("REFKERN_BIN", Path::new(env!("CARGO_BIN_EXE_refkern")).parent().unwrap()),
        )
    };
    if python(&["-c", "import numpy, pyopencl, pytest, xdist"]).status != 0 {
        return leave_out("the Python package's tests", "they need python/tests/requirements.txt");
    }
    python(&["-m", "pytest", "-q", "-p", "no:cacheprovider", "python/tests"]).exits(0);
}
