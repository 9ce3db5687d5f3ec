//! The memory that the sets take.

use std::{
    fs,
    process::{Command, Output},
};

const MIB: u64 = 1 << 20;

/// Judges a launch whose every value has a range, in so much address space.
fn judged_within(bytes: u64, values: u64) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let case = folder.path().join("large.toml");
    let source =
        "kernel void k(global float *y) { y[get_global_id(0)] = 1 / (get_global_id(0) + 0.5f); }";
    let text = format!(
        "source = '{source}'\nglobal = [{values}]\n[[arg]]\ntype = 'float'\nlen = {values}"
    );
    fs::write(&case, text).unwrap();
    let kibibytes = bytes >> 10;
    let script =
        format!(r#"ulimit -v {kibibytes} && exec "$0" diff --device cpu --sets --threads 1 "$1""#);
    let mut command = Command::new("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_refkern")]).arg(&case);
    // Each further arena of glibc's would take 64 MiB of the cap.
    command.env("MALLOC_ARENA_MAX", "1").output().unwrap()
}

/// The least room, to 8 MiB, in which the runs of the device and of the reference succeed, and what
/// is said there of the sets.
fn least_room(values: u64) -> (u64, Output) {
    let mut tries = (12..100).map(|step| (step * 8 * MIB, judged_within(step * 8 * MIB, values)));
    let reaches_sets = |output: &Output| {
        output.status.success() || String::from_utf8_lossy(&output.stderr).contains("sets")
    };
    tries.find(|(_, output)| reaches_sets(output)).unwrap()
}

#[test]
fn a_set_takes_at_most_24_bytes_and_a_lack_of_them_is_an_error() {
    let values = 4 * MIB;
    let (room, output) = least_room(values);
    let told = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{told}");
    assert!(told.contains("not enough memory for the permitted sets"), "{told}");
    let output = judged_within(room + 24 * values, values);
    assert!(String::from_utf8_lossy(&output.stdout).contains("(100%)"), "{output:?}");
}
