//! The memory that the sets take.

use std::{
    fs,
    process::{Command, Output},
};

const VALUES: u64 = 1 << 23;
/// For the command itself.
const SPARE_BYTES: u64 = 400 << 20;
/// The buffer's own: its inputs, the reference's results and the device's.
const BYTES_OF_COPIES: u64 = 4 * 4;

/// Judges a launch whose every value has a range, with so many bytes for each value's set.
fn judged_within(bytes_of_a_set: u64, values: u64) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let case = folder.path().join("large.toml");
    let source =
        "kernel void k(global float *y) { y[get_global_id(0)] = 1 / (get_global_id(0) + 0.5f); }";
    let text = format!(
        "source = '{source}'\nglobal = [{values}]\n[[arg]]\ntype = 'float'\nlen = {values}"
    );
    fs::write(&case, text).unwrap();
    let kibibytes = (SPARE_BYTES + values * (BYTES_OF_COPIES + bytes_of_a_set)) >> 10;
    let script =
        format!(r#"ulimit -v {kibibytes} && exec "$0" diff --device cpu --sets --threads 1 "$1""#);
    let mut command = Command::new("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_refkern")]).arg(&case);
    // Each further arena of glibc's would take 64 MiB of the cap.
    command.env("MALLOC_ARENA_MAX", "1").output().unwrap()
}

#[test]
fn a_set_takes_at_most_24_bytes() {
    let output = judged_within(24, VALUES);
    assert!(String::from_utf8_lossy(&output.stdout).contains("(100%)"), "{output:?}");
}

#[test]
fn a_lack_of_memory_is_an_error() {
    let output = judged_within(0, 4 * VALUES);
    let told = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{told}");
    assert!(told.contains("not enough memory for the permitted sets"), "{told}");
}
