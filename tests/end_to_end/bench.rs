//! `refkern bench`. The figures are checked against each other, never against a clock.

use approx::assert_relative_eq;

use crate::support::refkern;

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
