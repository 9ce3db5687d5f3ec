//! `refkern bench`. The figures are checked against each other, never against a clock.

use approx::assert_relative_eq;

use crate::support::{Scratch, opencl_device, refkern};

const BENCH: [&str; 7] = ["bench", "--device", "interpreter", "--rounds", "2", "--compiles", "1"];
const CASES: [&str; 2] = ["examples/saxpy.toml", "tests/cases/clean/vec3_fourth_lane.toml"];

#[test]
fn ratios_and_their_summaries_follow_from_the_times() {
    let [first, second, summary] =
        refkern(&[&BENCH[..], &CASES, &["--json"]].concat()).exits(0).json();
    for measure in ["launch", "first_result"] {
        let (time, ratio) = (format!("{measure}_s"), format!("{measure}_ratio"));
        let [a, b] = [&first, &second].map(|line| {
            let figure = |device: usize, key: &str| line["devices"][device][key].as_f64().unwrap();
            assert_relative_eq!(
                figure(1, &ratio),
                figure(0, &time) / figure(1, &time),
                max_relative = 1e-9
            );
            figure(1, &ratio)
        });
        for (name, expected) in [("geometric_mean", (a * b).sqrt()), ("median", (a + b) / 2.0)] {
            assert_relative_eq!(
                summary[name][0][&ratio].as_f64().unwrap(),
                expected,
                max_relative = 1e-9
            );
        }
    }
}

#[test]
fn the_table_leaves_out_a_faulty_kernel() {
    let ran = refkern(&[&BENCH[..], &["examples/off_by_one.toml", CASES[0]]].concat());
    let ran = ran.exits(2).warns("cannot be timed").prints("| saxpy ").prints("| geometric mean ");
    assert!(!ran.stdout.contains("off_by_one"), "{}", ran.stdout);
}

#[test]
fn checked_mode_is_timed_against_fast_mode() {
    let racy = Scratch::new();
    let source = "kernel void k(global int *p) { p[0] = get_global_id(0); }";
    let racy = racy.case("racy.toml", source, "global = [2]; [[arg]]; type = 'int'; len = 1");
    refkern(&[&BENCH[..], &[&racy]].concat()).exits(0);
    let ran = refkern(&[&BENCH[..], &[CASES[0], &racy, "--checked", "--json"]].concat());
    let [line, refused, _] = ran.exits(2).json();
    assert!(refused["error"].as_str().unwrap().contains("data-race"), "{refused}");
    let [checked, fast] = [&line["devices"][0], &line["devices"][1]];
    assert_eq!([&checked["device"], &fast["device"]], ["checked", "cpu"]);
    let ratio = checked["launch_s"].as_f64().unwrap() / fast["launch_s"].as_f64().unwrap();
    assert_relative_eq!(fast["launch_ratio"].as_f64().unwrap(), ratio, max_relative = 1e-9);
}

#[test]
fn a_peer_that_fails_loses_only_its_own_figure() {
    let Some(peer) = opencl_device("a peer's failure") else { return };
    let scratch = Scratch::new();
    let source = "#ifndef __REFKERN__\n#error only refkern\n#endif\nkernel void k() {}";
    let refused = scratch.case("refused.toml", source, "global = [1]");
    let flags = [&refused, CASES[0], "--device", &peer, "--isolate", "--json"];
    let [first, second, summary] = refkern(&[&BENCH[..], &flags].concat()).exits(1).json();
    assert_eq!(first["devices"][2]["failure"], "build");
    assert!(
        first["devices"][1]["launch_ratio"].is_f64() && first["devices"][2]["launch_s"].is_null()
    );
    assert_eq!([&summary["median"][0]["cases"], &summary["median"][1]["cases"]], [2, 1]);
    assert_eq!(summary["median"][1]["launch_ratio"], second["devices"][2]["launch_ratio"]);
}

#[test]
fn scaling_is_timed_and_drawn() {
    let scratch = Scratch::new();
    let chart = scratch.path("chart.svg");
    let flags = ["--scaling", "--json", "--plot", &chart];
    let [line, _] = refkern(&[&BENCH[..], &CASES[..1], &flags].concat()).exits(0).json();
    assert_eq!(line["devices"][1]["device"], "one thread");
    let svg = std::fs::read_to_string(chart).unwrap();
    assert!(["saxpy", "one thread", "interpreter"].iter().all(|name| svg.contains(name)), "{svg}");
}

#[test]
fn emitted_code_is_timed_against_its_source() {
    refkern(&[&BENCH[..], &CASES, &["--emitted", "--device", "cpu"]].concat())
        .exits(2)
        .warns("one --device");
    let Some(device) = opencl_device("emitted_code_is_timed_against_its_source") else { return };
    let args = ["bench", CASES[0], "--emitted", "--device", &device, "--compiles", "1", "--json"];
    let [line, _] = refkern(&args).exits(0).json();
    assert_eq!(
        [0, 1].map(|at| line["devices"][at]["device"].as_str().unwrap()),
        ["emitted", &device]
    );
}

#[test]
fn a_name_stays_text_in_the_table() {
    let scratch = Scratch::new();
    let name = "*a_b* <i>[c](d) `e`\\|\n&lt;.toml";
    let case = scratch.case(name, "kernel void k() {}", "global = [1]");
    let ran = refkern(&["bench", &case, "--rounds", "1", "--compiles", "1"]).exits(0);
    ran.prints(r"| \*a_b\* \<i\>\[c\](d) \`e\`\\\|&#10;\&lt; |");
}
