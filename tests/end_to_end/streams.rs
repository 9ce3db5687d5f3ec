//! Files that are named by an open descriptor, and archives that go wrong.

use std::{fs, process::Command};

use crate::support::{Ran, Scratch, refkern, refkern_under};

const SAXPY: &str = "examples/saxpy.toml";

#[test]
fn a_redirected_stream_is_added_to() {
    let scratch = Scratch::new();
    let (log, profile) = (scratch.path("log"), scratch.path("cpu.toml"));
    refkern(&["devices", "--device", "cpu", "--save", &profile]).exits(0);
    let profile = fs::read_to_string(profile).unwrap();
    for (name, number, redirect) in [("stdout", 1, ">"), ("stderr", 2, ">"), ("fd/3", 3, ">>")] {
        fs::write(&log, "").unwrap();
        let script = format!(
            r#"exec {number}{redirect} "$1"; echo first >&{number}; ln -sf /dev/{name} "$1.toml"
               "$0" devices --device cpu --save "$1.toml" && echo last >&{number}"#
        );
        Ran::of(Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_refkern"), &log]))
            .exits(0);
        let text = fs::read_to_string(&log).unwrap();
        let is_whole = text.starts_with("first\n") && text.ends_with("last\n");
        assert!(is_whole && text.contains(&profile), "{name}: {text}");
    }
}

#[test]
fn an_archive_that_cannot_be_written_gives_one_error() {
    let scratch = Scratch::new();
    let ran = refkern_under("-f 0", &["run", SAXPY, "--save", &scratch.path("out.npz")]);
    let ran = ran.exits(2).warns("File too large");
    assert!(!ran.stderr.contains("ZipWriter"), "{}", ran.stderr);
}

#[test]
fn an_entry_that_is_named_as_a_buffer_but_is_no_array_is_refused() {
    let scratch = Scratch::new();
    let path = scratch.path("out.npz");
    refkern(&["run", SAXPY, "--save", &path]).exits(0);
    refkern(&["diff", SAXPY, "--against", &path]).exits(0);
    let mut bytes = fs::read(&path).unwrap();
    while let Some(at) = bytes.windows(8).position(|name| name == b"arg1.npy") {
        bytes[at..at + 8].copy_from_slice(b"arg00001");
    }
    fs::write(&path, bytes).unwrap();
    refkern(&["diff", SAXPY, "--against", &path]).exits(2).warns("\"arg00001\" is no array");
}
