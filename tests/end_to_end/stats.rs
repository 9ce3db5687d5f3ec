//! `refkern stats`. Each expected count is worked out from its definition.

use std::fs;

use serde_json::Value;

use crate::{
    exec::host,
    support::{Scratch, refkern},
    transcript::follow,
};

const BUFFER: &str = "[[arg]]; type = 'int32'; len = 4096; iota = true";

/// `body` starts at line 3.
fn count(body: &str, sizes: &str, flags: &[&str]) -> Value {
    let (scratch, keys) =
        (Scratch::new(), format!("options = '-cl-std=CL2.0'; {sizes}; {BUFFER}; {BUFFER}"));
    let source = format!(
        "kernel void k(global int *out, global int *in) {{ local int t[2048];\n\
         int i = get_global_linear_id();\n{body}\n}}"
    );
    let case = scratch.case("k.toml", &source, &keys);
    let [line] =
        refkern(&[&["stats", &case, "--json", "--no-check"], flags].concat()).exits(0).json();
    line
}

/// One count for each line of the body.
fn column(stats: &Value, key: &str) -> Vec<u64> {
    let lines = stats["lines"].as_array().unwrap().iter();
    lines
        .filter(|line| line["line"].as_u64() > Some(2))
        .map(|line| line[key].as_u64().unwrap())
        .collect()
}

#[test]
fn the_guide_is_true() {
    follow(include_str!("../../docs/stats.md"));
}

#[test]
fn lines_and_divergence() {
    let body = "int s = 0;\n\
                for (int k = 0; k < i % 4; k++)\n\
                s += k;\n\
                if (i < 40 && i % 2)\n\
                s++; else s--;\n\
                if (i > 99)\n\
                s = 7;\n\
                out[i] = s;";
    let stats = count(body, "global = [64]; local = [64]", &[]);
    assert_eq!(column(&stats, "executions"), [64, 64 + 96, 96, 64, 64, 64, 0, 64]);
    assert_eq!(column(&stats, "divergent"), [0, 2 * 3, 0, 2, 0, 0, 0, 0]);
}

#[test]
fn coverage_of_a_source_within_a_case_has_the_case_s_lines() {
    let scratch = Scratch::new();
    let text = "global = [3]\nsource = '''\nkernel void k() {\n  int i = get_global_id(0);\n}'''";
    let (case, coverage) = (scratch.write("k.toml", text), scratch.path("k.info"));
    refkern(&["stats", &case, "--lcov", &coverage]).exits(0);
    let coverage = fs::read_to_string(coverage).unwrap();
    assert!(coverage.contains(&format!("SF:{case}\nDA:4,3\n")), "{coverage}");
}

#[test]
fn sectors() {
    let body = "int s = in[i];\n\
                s += in[i + 1];\n\
                s += in[i * 8];\n\
                s += in[5];\n\
                s += vload4(i, in).x;\n\
                if (i % 32 < 8) s += in[i];\n\
                int *generic_pointer = i % 2 ? (int *)(in + i) : (int *)(t + i); *generic_pointer = s;";
    let stats = count(body, "global = [64]; local = [32]", &[]);
    assert_eq!(column(&stats, "sectors"), [8, 10, 64, 2, 32, 2, 8]);
    assert_eq!(column(&stats, "fewest_sectors"), [8, 8, 8, 2, 32, 2, 4]);
    let wide =
        count(body, "global = [64]; local = [64]", &["--warp", "64", "--sector-bytes", "128"]);
    assert_eq!(column(&wide, "sectors")[..4], [2, 3, 16, 1]);
}

#[test]
fn warps_run_on_across_rows_and_end_with_their_group() {
    let body = "out[get_global_id(1) * 64 + get_global_id(0)] = 1;";
    // Rows of 24 fill three sectors. The warps have 24 + 8, and then 16 work-items.
    assert_eq!(column(&count(body, "global = [24, 2]; local = [24, 2]", &[]), "sectors"), [4 + 2]);
    assert_eq!(column(&count("out[i] = 1;", "global = [16]; local = [4]", &[]), "sectors"), [4]);
}

#[test]
fn bank_conflicts() {
    let body = "t[i] = 1;\nt[2 * i] = 1;\nt[32 * i] = 1;\nt[33 * i] = 1;\nout[i] = t[0];\n\
                ((local long *)t)[i] = 1;\n((local char *)t)[i] = 1;";
    assert_eq!(
        column(&count(body, "global = [32]; local = [32]", &[]), "bank_conflicts"),
        [0, 1, 31, 0, 0, 0, 0]
    );
}

#[test]
fn operations_and_intensity() {
    let stats =
        count("float x = in[i]; out[i] = fma(x, x, x) + exp(x);", "global = [8]; local = [8]", &[]);
    let totals = &stats["totals"];
    assert_eq!([&totals["float_ops"], &totals["math_calls"], &totals["bytes_moved"]], [24, 8, 64]);
    assert_eq!(totals["arithmetic_intensity"], 0.5);
}

#[test]
fn a_sample_says_that_it_is_one() {
    let stats = count("out[i] = 1;", "global = [4096]; local = [32]", &["--sample", "10"]);
    assert_eq!((&stats["sampled"], column(&stats, "executions")), (&Value::Bool(true), vec![320]));
}

#[test]
fn source_stays_text_in_the_page() {
    let scratch = Scratch::new();
    let source = "kernel void k(global int *p) { p[0 /*</code><script>*/] = 1; }";
    let (case, page) = (
        scratch.case("<b>.toml", source, &format!("global = [1]; {BUFFER}")),
        scratch.path("page.html"),
    );
    refkern(&["stats", &case, "--html", &page]).exits(0);
    let page = fs::read_to_string(page).unwrap();
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("<b>"));
}

#[test]
fn a_program_is_counted_and_keeps_its_results() {
    let Some(host) = host("a program's statistics") else { return };
    let scratch = Scratch::new();
    let source = "kernel void k(global int *p) {\n  p[get_global_id(0)] += 3;\n}";
    let twice = ["sh", "-c", r#""$0" "$1"; "$0" "$1""#, host, source];
    refkern(&[&["exec", "--stats", &scratch.path("out")][..], &twice].concat())
        .exits(0)
        .prints("3 3 3 3");
    let read = |name: &str| fs::read_to_string(scratch.path(&format!("out/{name}"))).unwrap();
    assert!(read("coverage.info").contains("DA:2,8\n") && read("k.txt").contains("+= 3;"));
    assert_eq!(serde_json::from_str::<Value>(&read("k.json")).unwrap()["launches"], 2);
}
