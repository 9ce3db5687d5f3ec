//! Sets that do not fit in memory.

use std::{fs, process::Command};

/// Its buffer has 16 MiB, and its sets need about a gibibyte.
const CASE: &str = "
source = 'kernel void k(global uchar *y) { y[get_global_id(0)] = 1; }'
global = [16777216]
[[arg]]
type = 'uchar'
len = 16777216
fill = 0";

#[test]
fn a_lack_of_memory_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let case = folder.path().join("large.toml");
    fs::write(&case, CASE).unwrap();
    let script = r#"ulimit -v 600000 && exec "$0" diff --device cpu --sets --threads 1 "$1""#;
    let mut command = Command::new("sh");
    command.args(["-c", script, env!("CARGO_BIN_EXE_refkern")]).arg(&case);
    // Each further arena of glibc's would take 64 MiB of the cap.
    let output = command.env("MALLOC_ARENA_MAX", "1").output().unwrap();
    let told = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{told}");
    assert!(told.contains("not enough memory for the permitted sets"), "{told}");
}
