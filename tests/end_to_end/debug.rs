//! `refkern debug`.

use std::fs::File;

use crate::{
    support::{ENDLESS, Ran, Scratch, command},
    transcript::follow,
};

const BUFFER: &str = "[[arg]]; type = 'int32'; len = 8; iota = true";

/// `; ` separates the commands.
fn debug(case: &str, flags: &[&str], commands: &str) -> Ran {
    let scratch = Scratch::new();
    let input = File::open(scratch.write("input", commands.replace("; ", "\n"))).unwrap();
    Ran::of(command(&["debug", case]).args(flags).stdin(input)).exits(0)
}

fn debug_source(source: &str, commands: &str) -> Ran {
    let scratch = Scratch::new();
    debug(
        &scratch.case("k.toml", source, &format!("global = [8]; local = [4]; {BUFFER}")),
        &[],
        commands,
    )
}

/// What `print` showed.
fn values(ran: &Ran) -> Vec<&str> {
    let shown = ran
        .stdout
        .lines()
        .filter(|line| !line.starts_with(['>', 'W', ' ']) && !line.contains(" | "));
    shown.filter_map(|line| Some(line.split_once(" = ")?.1)).collect()
}

/// The lines that it stopped at.
fn stops(ran: &Ran) -> Vec<u32> {
    ran.stdout
        .lines()
        .filter_map(|line| line.strip_prefix('>')?.split_whitespace().next()?.parse().ok())
        .collect()
}

#[test]
fn the_guide_is_true() {
    follow(include_str!("../../docs/debugging.md"));
}

#[test]
fn steps_go_forwards_and_back() {
    let run = |commands| stops(&debug("examples/sum.toml", &[], commands));
    assert_eq!(
        run("item 1; break 12; run; step; step; finish; back; back 2"),
        [12, 13, 3, 10, 3, 12]
    );
    assert_eq!(run("item 9; break 12; run; next; next; next"), [12, 13, 10, 11]);
}

#[test]
fn breakpoints_have_work_items_and_conditions() {
    let commands = "break 13 if step == 2 && me == 1; break 9 item 12; run; print get_global_id(0); c; p get_global_id(0); c; p get_global_id(0)";
    assert_eq!(values(&debug("examples/sum.toml", &[], commands)), ["1", "12", "9"]);
}

#[test]
fn work_items_are_switched_at_a_barrier() {
    let commands = "item 0; break 11; run; next; p part; item 3; p me; p part[0]; item 0; p part[0]; item 13; p part[me]";
    let ran = debug("examples/sum.toml", &[], commands);
    assert_eq!(values(&ran), ["{0, 1, 2, 3, 4, 5, 6, 7}", "3", "4", "0", "13"]);
}

#[test]
fn values_have_their_names_types_and_undefined_bits() {
    let source = "typedef struct { short a; float2 v; } S;\n\
                  kernel void k(global int *p) {\n\
                  int i = -1; S s; s.v.y = 0.1f; uint bits; ((uchar *)&bits)[0] = 0xAB;\n\
                  { int i = 5; p[get_global_id(0)] += i; }\n\
                  uint big = i; int row[2]; row[1] = 7; int *q = row + 1;\n\
                  p[get_global_id(0)] += *q; }";
    let commands = "break 6; run; p i; p big; p s; p s.v.yy; p bits; p *q; p q[-1] + 1; p p[1..3]; p i < big; p p[8]";
    let expected = [
        "-1",
        "4294967295",
        "{a = <undefined>, v = (<undefined>, 0.1)}",
        "(0.1, 0.1)",
        "<partly undefined: 0x??????ab>",
        "7",
        "<undefined>",
        "{1, 2}",
        "0",
        "<out of bounds>",
    ];
    assert_eq!(values(&debug_source(source, commands)), expected);
}

#[test]
fn pointers_count_in_elements() {
    let source =
        "kernel void k(global int *p) {\nglobal int *mid = p + 4, *end = p + 8;\n*p = 0;\n}";
    let commands =
        "break 3; run; p end - mid; p *(mid - 1); p *(1 + mid); p mid + 4 == end; p end < p";
    assert_eq!(values(&debug_source(source, commands)), ["4", "3", "5", "1", "0"]);
}

#[test]
fn a_watchpoint_runs_back_to_another_work_item_s_store() {
    let source =
        "kernel void k(global int *p) {\nint s = 1;\ns += 4;\np[7 - get_global_id(0)] = s;\n}";
    let ran = debug_source(source, "run; watch p[2]; rc").prints("p[2] = 5, and was 2");
    ran.prints("Work-item [5], which is [1] in group [1], is at");
    assert_eq!(stops(&debug_source(source, "item 3; watch s; run; c; c")), [2, 3]);
}

#[test]
fn a_run_stops_before_each_finding_once() {
    let source =
        "kernel void k(global int *p) {\nint i = get_global_id(0);\np[0] = i;\np[i + 2] = 1;\n}";
    let ran = debug_source(source, "run; p i; p p[0]; c; p i; c");
    assert_eq!((stops(&ran), values(&ran)), (vec![3, 4], vec!["1", "0", "6"]));
    ran.prints("error[data-race]").prints("error[out-of-bounds]").prints("The launch has ended.");
}

#[test]
fn an_endless_loop_stops_at_the_time_limit() {
    let scratch = Scratch::new();
    let case = scratch.case("k.toml", ENDLESS, &format!("global = [1]; {BUFFER}"));
    assert_eq!(stops(&debug(&case, &["--timeout", "50ms"], "run")), [2]);
}

#[test]
fn a_bad_command_is_refused_and_the_next_is_obeyed() {
    let commands = "frob; item 99; break 999; print (; print nothing; watch nothing; back; list";
    let ran = debug("examples/sum.toml", &[], commands).prints("local int part[8];");
    assert_eq!(ran.stderr.lines().count(), 6, "{}", ran.stderr);
}

#[test]
fn a_module_s_debug_information_gives_lines_and_variables() {
    let scratch = Scratch::new();
    let module = std::fs::canonicalize("frontend/tests/spirv/modules/twins_O0.spv").unwrap();
    let buffer = "[[arg]]\ntype = 'uint32'\nlen = 32\niota = true\n";
    let case = format!(
        "file = {module:?}\nkernel = 'read_in_a_loop'\nglobal = [16]\nlocal = [16]\n{buffer}{buffer}"
    );
    let ran = debug(
        &scratch.write("k.toml", case),
        &[],
        "item 0; break 18 if k == 2; run; p r; p in[5]; bt",
    );
    assert_eq!(values(&ran), ["0", "5"], "{ran:?}");
    ran.prints("twins.cl:18");
}
