//! Programs that make it hard for the platform to record what it finds.

use std::fs;

use super::{OVERRUN, SOUND, host};
use crate::support::{Ran, Scratch, command, refkern};

#[test]
fn a_finding_needs_no_file() {
    let Some(host) = host("a finding needs no file") else { return };
    for hardships in [&["no-file-size"][..], &["close-descriptors"], &["delete-files"]] {
        let ran = refkern(&[&["exec", host, OVERRUN], hardships].concat());
        ran.exits(1).warns("1 finding (1 out-of-bounds)");
    }
}

#[test]
fn a_finding_that_cannot_be_sent_fails_the_run() {
    let Some(host) = host("a finding that cannot be sent") else { return };
    let ran = refkern(&["exec", host, OVERRUN, "no-descriptors"]);
    ran.exits(2).warns("out-of-bounds").warns("could not pass on");
    refkern(&["exec", host, SOUND, "no-descriptors"]).exits(0);
}

#[test]
fn a_launch_that_is_not_saved_fails_the_run() {
    let Some(host) = host("a launch that is not saved") else { return };
    let scratch = Scratch::new();
    let (cases, findings) = (scratch.path("cases"), scratch.path("findings.jsonl"));
    let flags = ["exec", "--capture", &cases, "--findings", &findings];
    let ran = refkern(&[&flags[..], &[host, SOUND, "no-file-size"]].concat());
    ran.exits(2).warns("was not saved").prints("0 3 6 9");
    assert_eq!(fs::read_dir(&cases).unwrap().count(), 0);
}

#[test]
fn the_platforms_trouble_is_not_the_programs_failure() {
    let Some(host) = host("the platform's trouble") else { return };
    let script = r#"REFKERN_THREADS=many "$0" "$1" || exit 1"#;
    let ran = Ran::of(&mut command(&["exec", "sh", "-c", script, host, SOUND]));
    ran.exits(2).warns("the platform cannot start");
}
