//! The command on old CPUs, short of memory, out of time, and when its own code fails.

#[path = "../../src/bin/refkern/own_failure/mod.rs"]
mod own_failure;

use std::{env, panic, process::Command, thread};

use self::own_failure::Endings;
use crate::support::{Ran, Scratch, cases_in, command, refkern, refkern_under};

#[test]
#[cfg(target_arch = "x86_64")]
fn no_call_depends_on_where_code_is_mapped() {
    let listing = refkern(&["emit", "examples/saxpy.toml", "--to", "asm"]).exits(0).stdout;
    let calls: Vec<_> = listing.lines().filter(|line| line.trim().starts_with("call")).collect();
    assert!(!calls.is_empty() && calls.iter().all(|call| call.contains("*%r")), "{calls:?}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn cases_give_their_results_without_ssse3() {
    let on = |level: &str, args: &[&str]| Ran::of(command(args).env("REFKERN_ISA", level));
    let scratch = Scratch::new();
    let shorts = scratch.case(
        "shorts.toml",
        "kernel void k(global short *o) { o[get_global_id(0)] = get_global_id(0); }",
        &format!(
            "global = [64]; [[arg]]; type = 'short'; len = 64; expect = {:?}",
            Vec::from_iter(0..64)
        ),
    );
    on("sse2", &["emit", &shorts, "--to", "asm"]).exits(0).prints("X86Pshufb");
    on("sse9", &["run", &shorts]).exits(2).warns("REFKERN_ISA");
    let clean = cases_in("tests/cases/clean");
    let clean = Vec::from_iter(clean.iter().map(|path| path.to_str().unwrap()));
    on("sse2", &[&["run", &shorts], &clean[..]].concat()).exits(0);
    on("sse2", &["run", "--no-check", &shorts]).exits(0).prints("64 elements as expected");
}

#[test]
fn a_lack_of_memory_is_an_error() {
    let scratch = Scratch::new();
    let source = "kernel void k(global int *p) { p[get_global_id(0)] = 1; }";
    let large =
        scratch.case("large.toml", source, "global = [4]; [[arg]]; type = 'int'; len = 500000000");
    let ran =
        refkern_under("-v 1000000", &["run", "--threads", "2", &large, "examples/saxpy.toml"]);
    ran.exits(2).warns("cannot allocate").prints("as expected");
    let ran = refkern_under("-v 500000", &["run", "--threads", "1000", "examples/saxpy.toml"]);
    ran.exits(2).warns("error: ");
}

#[test]
fn the_time_limit_covers_the_jit() {
    // Short to read, and long to compile once the calls are inlined.
    let mut source =
        "void f0(global int *p, int i) { p[p[i] & 3] += p[i] / (i + 1); }\n".to_owned();
    for level in 1..=7 {
        let call = format!("f{}(p, i);", level - 1).repeat(4);
        source += &format!("void f{level}(global int *p, int i) {{ {call} }}\n");
    }
    source += "kernel void k(global int *p) { f7(p, get_global_id(0)); }";
    let scratch = Scratch::new();
    let case = scratch.case("a.toml", &source, "global = [1]; [[arg]]; type = 'int'; len = 4");
    let ran = refkern(&["run", "--timeout", "1ms", &case]).exits(1);
    ran.warns("error[timeout]: the kernel was still being compiled");
}

#[test]
fn the_time_limit_covers_the_front_end() {
    let scratch = Scratch::new();
    // Nothing is ever written to this source, so reading it has no end.
    Ran::of(Command::new("mkfifo").arg(scratch.path("k.cl"))).exits(0);
    let case = scratch.write("a.toml", "file = 'k.cl'\nglobal = [1]");
    thread::scope(|scope| {
        for start in [&["run"][..], &["bench"], &["reduce", "--device=cpu"]] {
            let args = [start, &["--timeout", "1ms", &case]].concat();
            scope.spawn(move || refkern(&args).exits(1).warns("a.toml:1: the program was still"));
        }
    });
}

/// Runs the calling test again in a process that guards `work` as the command does.
fn guarded(survives_panics: bool, work: fn()) -> Ran {
    const INSIDE: &str = "INSIDE_GUARD_TEST";
    if env::var_os(INSIDE).is_some() {
        let endings = Endings { bug: 4, out_of_memory: 2, survives_panics };
        let status = own_failure::guard(endings, || {
            work();
            1
        });
        std::process::exit(status.into());
    }
    let mut again = Command::new(env::current_exe().unwrap());
    again.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    Ran::of(again.env(INSIDE, "1").env("RUST_BACKTRACE", "0"))
}

#[test]
fn a_panic_on_any_thread_ends_the_command_before_anyone_is_blamed() {
    let ran = guarded(false, || {
        thread::spawn(|| panic!("a slip")).join().unwrap_err();
        println!("the driver crashed");
    });
    assert!(!ran.exits(4).warns("a slip").warns("bug in refkern").stdout.contains("driver"));
}

#[test]
fn a_panic_that_is_survived_still_decides_the_status() {
    let ran = guarded(true, || {
        panic::catch_unwind(|| panic!("a slip")).unwrap_err();
        println!("the next seed");
    });
    ran.exits(4).prints("the next seed");
}

#[test]
fn an_allocation_that_cannot_fail_ends_with_a_message() {
    let ran = guarded(false, || drop(std::hint::black_box(vec![1u8; 1 << 60])));
    ran.exits(2).warns("error: out of memory");
}

#[test]
fn a_thread_that_cannot_start_is_no_bug() {
    let ran =
        guarded(false, || drop(thread::Builder::new().stack_size(1 << 60).spawn(|| ()).unwrap()));
    ran.exits(2).warns("error: out of memory");
}
