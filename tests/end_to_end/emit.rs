//! `refkern emit`.

use crate::support::{Scratch, refkern};

#[test]
fn emitted_text_runs_with_the_options_applied() {
    let scratch = Scratch::new();
    let source = scratch.write("k.cl", "kernel void k(global int *p) { p[0] = VALUE; }");
    refkern(&["emit", &source, "--to", "ir"]).exits(2).warns("VALUE");
    for (form, file) in [("ir", "emitted.rk"), ("opencl", "emitted.cl")] {
        let emitted =
            refkern(&["emit", &source, "--to", form, "--options", "-D VALUE=42"]).exits(0);
        scratch.write(file, emitted.stdout);
        let case =
            format!("file = '{file}'\nglobal = [1]\n[[arg]]\ntype = 'int'\nlen = 1\nexpect = [42]");
        refkern(&["run", &scratch.write("a.toml", case)]).exits(0).prints("1 element as expected");
    }
}

#[test]
fn machine_code_is_shown_for_a_case_and_for_a_source() {
    for input in ["examples/saxpy.toml", "bench/kernels/saxpy.cl"] {
        refkern(&["emit", input, "--to", "asm"]).exits(0).prints("kernel \"saxpy\"").prints("mul");
    }
}
