//! `--known`, `--save-known` and `--sarif`.

use std::fs;

use serde_json::Value;

use crate::support::{Scratch, refkern};

const KEYS: &str = "global = [4]; [[arg]]; type = 'int32'; len = 8; iota = true";

fn kernel(scratch: &Scratch, body: &str) -> String {
    let source = format!("kernel void k(global int *p) {{\nint i = get_global_id(0);\n{body}\n}}");
    scratch.case("k.toml", &source, KEYS)
}

#[test]
fn a_known_finding_survives_moving_and_hides_no_other() {
    let scratch = Scratch::new();
    let known = scratch.path("known.toml");
    refkern(&["run", &kernel(&scratch, "p[0] = 2 * i;"), "--save-known", &known]).exits(1);
    let run = |body| refkern(&["run", &kernel(&scratch, body), "--known", &known]);

    let moved = run("\n\n    p[0]=2*i; // known").exits(0).prints("no findings besides 1 known");
    assert_eq!(moved.stderr, "");
    run("p[0] = 2 * i;\np[1] = i;").exits(1).prints("1 finding besides 1 known");
    // A race of the known store with another access is new, and the saved `*` is no wildcard.
    run("p[0] = 2 * i;\np[i + 4] = p[0];").exits(1).warns("the other access");
    run("p[0] = 2 + 3 * i;").exits(1).warns("known.toml:5: stale entry");
    run("p[i] = 1;").exits(0).warns("stale entry");
}

#[test]
fn a_known_finding_survives_a_formatter() {
    let scratch = Scratch::new();
    let known = scratch.path("known.toml");
    refkern(&["run", &kernel(&scratch, "if (i) p[i + 8] = 1;"), "--save-known", &known]).exits(1);
    for body in ["if (i)\n  p[i + 8] = 1;", "if (i) /* ours */ p[i + 8] = 1; /* bug"] {
        let case = kernel(&scratch, &format!("{body}\n/* */"));
        refkern(&["run", &case, "--known", &known]).exits(0);
    }
}

#[test]
fn a_known_finding_in_a_helper_hides_no_other_caller() {
    let scratch = Scratch::new();
    let known = scratch.path("known.toml");
    let case = |sum: &str| {
        let source = format!(
            "int at(global int *p, int i) {{ return p[i]; }}
            kernel void k(global int *p) {{ int sum = {sum}; }}"
        );
        scratch.case("k.toml", &source, KEYS)
    };
    refkern(&["run", &case("at(p, 8)"), "--save-known", &known]).exits(1);
    for device in ["cpu", "interpreter"] {
        let run = |sum| refkern(&["run", &case(sum), "--known", &known, "--device", device]);
        run("at(p, 8) + at(p, 0)").exits(0);
        run("at(p, 8) + at(p, -7)").exits(1).warns("also through");
    }
}

#[test]
fn a_run_that_fails_leaves_the_known_findings_alone() {
    let scratch = Scratch::new();
    let known = scratch.write("known.toml", "# Ours.");
    refkern(&["run", &kernel(&scratch, "p[0] = ;"), "--save-known", &known]).exits(2);
    assert_eq!(fs::read_to_string(known).unwrap(), "# Ours.");
}

#[test]
fn entries_may_be_written_by_hand() {
    let scratch = Scratch::new();
    let case = kernel(&scratch, "p[0] = i;\np[i + 8] = 1;");
    let text = "\u{feff}# Ours.\r\n[[finding]]\r\nkind = '*-race'\r\nsource = 'p[0]*'\r\nreason = 'harmless'";
    let known = scratch.write("known.toml", text);
    let [line] = refkern(&["run", &case, "--known", &known, "--json"]).exits(1).json();
    assert_eq!(
        [&line["findings"][0]["kind"], &line["known"][0]["kind"]],
        ["out-of-bounds", "data-race"]
    );

    refkern(&["run", &case, "--known", &known, "--save-known", &known]).exits(1);
    assert!(fs::read_to_string(&known).unwrap().starts_with("# Ours.\n"));
    refkern(&["run", &case, "--known", &known]).exits(0);

    for (text, why) in [
        ("\n[[finding]]\nkind = 'race'", "line 2: `race` is no kind"),
        ("[[finding]]\nreason = 'all'", "an entry needs"),
        ("[[finding]]\nkernal = 'k'", "kernal"),
        ("refkern_known = 2", "version 2"),
    ] {
        refkern(&["run", &case, "--known", &scratch.write("bad.toml", text)]).exits(2).warns(why);
    }
    refkern(&["run", &case, "--save-known", &case]).exits(2).warns("would overwrite");
}

#[test]
fn sarif_points_into_the_file_that_holds_the_source() {
    let scratch = Scratch::new();
    let (case, log) = (kernel(&scratch, "  p[0] = i;\np[i + 8] = 1;"), scratch.path("log.sarif"));
    let known = scratch.write("known.toml", "[[finding]]\nkind = 'data-race'");
    refkern(&["run", &case, "--sarif", &log, "--known", &known]).exits(1);
    let log: Value = serde_json::from_str(&fs::read_to_string(log).unwrap()).unwrap();
    let [race, overrun] = [0, 1].map(|at| &log["runs"][0]["results"][at]);
    assert!(race["suppressions"].is_array() && overrun["suppressions"].is_null());
    let place = &race["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], format!("file://{case}"));
    let line = fs::read_to_string(case).unwrap().lines().position(|line| line == "  p[0] = i;");
    assert_eq!(
        [&place["region"]["startLine"], &place["region"]["startColumn"]],
        [line.unwrap() + 1, 3]
    );
}
