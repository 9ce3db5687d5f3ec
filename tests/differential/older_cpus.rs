//! The comparisons of operations and of accesses again, in code for CPUs with fewer instructions.
#![cfg(target_arch = "x86_64")]

use std::{env, process::Command};

/// The JIT reads its level once, so each level needs a process of its own.
fn agree_up_to(level: &str, tests: &[&str]) {
    let mut again = Command::new(env::current_exe().unwrap());
    let output = again.args(tests).env("REFKERN_ISA", level).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{text}");
    for test in tests {
        assert!(text.contains(&format!("test {test}")), "no test is called {test}:\n{text}");
    }
}

#[test]
fn code_for_older_cpus_agrees() {
    // The oldest lacks all that the others lack.
    agree_up_to("sse2", &["operations::", "kernels::shortcuts_agree", "shapes::"]);
    if crate::tries_everything() {
        for level in ["sse2", "ssse3", "sse4.1", "sse4.2", "avx"] {
            agree_up_to(level, &["operations::", "kernels::shortcuts_agree", "shapes::"]);
        }
    }
}
