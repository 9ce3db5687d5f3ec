//! `refkern run`.

use std::process::Stdio;

use refkern::case::{Buffer, Contents};
use refkern::ir::Scalar;
use refkern_case::SavedResults;
use serde_json::json;

use crate::support::{ENDLESS, ENGINES, Ran, Scratch, command, refkern};

const INCREMENT: &str = "kernel void k(global int *p) { p[get_global_id(0)] += 1; }";

#[test]
fn a_correct_case_exits_0() {
    refkern(&["run", "examples/saxpy.toml"]).exits(0).prints("no findings, 6 elements as expected");
    let [line] =
        refkern(&["run", "examples/saxpy.toml", "--json", "--threads", "3"]).exits(0).json();
    assert_eq!((&line["findings"], &line["mismatches"]), (&json!([]), &json!(0)));
    assert!(line["compile_s"].is_f64() && line["launch_s"].is_f64(), "{line}");
}

#[test]
fn a_finding_shows_its_line_and_its_work_item() {
    refkern(&["run", "examples/off_by_one.toml"])
        .exits(1)
        .warns("error[out-of-bounds]: ")
        .warns("--> examples/off_by_one.cl:4:")
        .warns("4 |     out[i] = in[i + 1] - in[i];")
        .warns("work-item [999]");
    for flags in [&["--no-check"][..], &["--device", "interpreter"]] {
        let [line] = refkern(&[&["run", "examples/off_by_one.toml", "--json"], flags].concat())
            .exits(1)
            .json();
        let [finding] = &line["findings"].as_array().unwrap()[..] else { panic!("{line}") };
        assert_eq!((&finding["kind"], &finding["lines"]), (&json!("out-of-bounds"), &json!([4])));
    }
}

#[test]
fn a_mismatch_exits_1_and_names_the_element() {
    let scratch = Scratch::new();
    let keys = "global = [4]; [[arg]]; type = 'int'; data = [0, 1, 2, 3]; expect = [1, 2, 0, 0]";
    let case = scratch.case("a.toml", INCREMENT, keys);
    refkern(&["run", &case]).exits(1).warns("arg0[2] is 3, not 0 (and 1 more)");
    assert_eq!(refkern(&["run", &case, "--json"]).exits(1).json::<1>()[0]["mismatches"], 2);
}

#[test]
fn repeats_keep_and_save_the_first_launch() {
    let scratch = Scratch::new();
    let keys = "global = [2]; [[arg]]; type = 'int'; data = [5, 7]; expect = [6, 8]";
    let (case, saved) = (scratch.case("a.toml", INCREMENT, keys), scratch.path("out.npz"));
    refkern(&["run", &case, "--repeat", "3", "--save", &saved]).exits(0);
    let buffer = Buffer::new(Scalar::I32, 2, Contents::Unwritten);
    let raw = SavedResults::open(&saved).unwrap().read(0, &buffer).unwrap();
    assert_eq!(raw, Some(vec![6, 0, 0, 0, 8, 0, 0, 0]));

    refkern(&["run", &case, &case, "--save", &saved]).exits(2).warns("one case's results");
    let unwritable = scratch.path("absent/out.npz");
    refkern(&["run", &case, "--save", &unwritable])
        .exits(2)
        .prints("as expected")
        .warns(&unwritable);
}

#[test]
fn an_alias_points_into_its_target() {
    let source =
        "kernel void k(global int *part, global int *whole) { part[1] = whole[0] + part[-1]; }";
    let keys = "global = [1]; [[arg]]; alias = 1; offset = 2; expect = [30, 30]; \
        [[arg]]; type = 'int'; data = [10, 20, 30, 40]; expect = [10, 20, 30, 30]";
    refkern(&["run", &Scratch::new().case("a.toml", source, keys)])
        .exits(0)
        .prints("6 elements as expected");
}

#[test]
fn an_endless_loop_is_a_timeout() {
    let scratch = Scratch::new();
    let case = scratch.case("a.toml", ENDLESS, "global = [64]; [[arg]]; type = 'int'; data = [0]");
    for engine in ENGINES {
        let args =
            ["run", &case, "--device", engine, "--timeout", "100ms", "--repeat", "10000", "--json"];
        let [line] = refkern(&args).exits(1).json();
        let finding = &line["findings"][0];
        assert_eq!(
            (&finding["kind"], &finding["lines"]),
            (&json!("timeout"), &json!([2])),
            "{engine}"
        );
    }
}

#[test]
fn printf_goes_to_standard_output_or_into_the_json() {
    let scratch = Scratch::new();
    let source = r#"kernel void k() { printf("\"%d\"\n", (int)get_global_id(0)); }"#;
    let case = scratch.case("a.toml", source, "global = [3]");
    let expected = "\"0\"\n\"1\"\n\"2\"\n";
    assert!(refkern(&["run", &case]).exits(0).stdout.starts_with(expected));
    assert_eq!(refkern(&["run", &case, "--json"]).exits(0).json::<1>()[0]["output"], expected);
}

#[test]
fn one_bad_case_does_not_lose_the_others() {
    let cases = ["examples/off_by_one.toml", "absent.toml", "examples/saxpy.toml"];
    let ran =
        refkern(&[&["run", "--json"], &cases[..]].concat()).exits(2).warns("error: absent.toml: ");
    let lines = ran.json::<3>();
    assert_eq!(lines.each_ref().map(|line| line["case"].as_str().unwrap()), cases);
    assert_eq!(lines.each_ref().map(|line| line["error"].is_string()), [false, true, false]);
}

#[test]
fn a_case_that_does_not_suit_its_kernel_is_refused_at_its_line() {
    let scratch = Scratch::new();
    scratch.write("k.cl", "kernel void k(global int *p, int n) {}\nkernel void other() {}");
    let buffer = "[[arg]]; type = 'int'; len = 4";
    let rows = [
        ("global = [4]".to_owned(), ":1: `kernel` must name one of k, other"),
        (
            "kernel = 'kk'; global = [4]".into(),
            ":2: `kernel` is \"kk\", but the program has k, other",
        ),
        (
            "kernel = 'other'; global = [4]; local = [3]".into(),
            ":4: local size [3] does not divide",
        ),
        (format!("kernel = 'k'; global = [4]; {buffer}"), ":4: kernel `k` takes 2 arguments"),
        (
            format!("kernel = 'k'; global = [4]; {buffer}; {buffer}"),
            ":7: argument 1 of kernel `k` (`n`: ",
        ),
        (
            format!("kernel = 'k'; global = [4]; {buffer}; [[arg]]; type = 'long'; value = 1"),
            "must have 4 bytes, not 8",
        ),
        (
            format!("kernel = 'k'; global = [4]; {buffer}000000000000000"),
            ":4: argument 0: a buffer of 16000000000000000 bytes is past",
        ),
    ];
    for (keys, expected) in rows {
        let case = scratch.write("a.toml", format!("file = 'k.cl'; {keys}").replace("; ", "\n"));
        refkern(&["run", &case]).exits(2).warns(&case).warns(expected);
    }
    let case = scratch.write("a.toml", "global = [1]\nfile = 'absent.cl'");
    refkern(&["run", &case]).exits(2).warns("a.toml:2: `file` names ");
}

#[test]
fn bad_flags_exit_2() {
    for [flag, value] in
        [["--threads", "0"], ["--timeout", "soon"], ["--timeout", "0s"], ["--device", "abacus"]]
    {
        refkern(&["run", "examples/saxpy.toml", flag, value]).exits(2).warns(value);
    }
}

#[test]
fn a_source_in_place_counts_its_own_lines_and_includes_from_its_folder() {
    let scratch = Scratch::new();
    let keys = "about = 'two lines'; global = [1]; [[arg]]; type = 'int'; data = [0]";
    let broken =
        scratch.case("a.toml", "kernel void k(global int *p) {\n  p[0] = absent;\n}", keys);
    refkern(&["run", &broken]).exits(2).warns("a.toml (source):2:10").warns("p[0] = absent;");

    scratch.write("sub/far.h", "#define FAR 1");
    let source = "#include \"far.h\"\nkernel void k(global int *p) {\n  p[FAR] = 0;\n}";
    let [line] =
        refkern(&["run", &scratch.case("sub/a.toml", source, keys), "--json"]).exits(1).json();
    assert_eq!(line["findings"][0]["lines"], json!([3]));
}

#[test]
fn a_warning_is_shown_and_is_no_fault() {
    let scratch = Scratch::new();
    let case = scratch.case("a.toml", "#warning look here\nkernel void k() {}", "global = [1]");
    refkern(&["run", &case]).exits(0).warns("warning: ").warns("look here");
}

#[test]
fn files_read_the_same_however_an_editor_saved_them() {
    let source =
        "#define AT(i) \\\n  p[i]\nkernel void k(global int *p) {\n  AT(0) = 7; AT(1) = 8;\n}\n";
    let arg = "[[arg]]\ntype = 'int'\nlen = 1\nexpect = [7]\n";
    let savings: [fn(&str, &str) -> Vec<u8>; 5] = [
        |comment, text| format!("{comment}\n{text}").replace('\n', "\r").into(),
        |comment, text| format!("{comment}\n{text}").replace('\n', "\r\n").into(),
        |comment, text| format!("\u{feff}{comment}\n{text}").into(),
        |comment, text| [comment.as_bytes(), b" caf\xe9\n", text.as_bytes()].concat(),
        |comment, text| {
            format!("\u{feff}{comment}\n{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
        },
    ];
    let scratch = Scratch::new();
    for save in savings {
        scratch.write("k.cl", save("//", source));
        for program in ["file = 'k.cl'".to_owned(), format!("source = '''\n//\n{source}'''")] {
            let case =
                scratch.write("a.toml", save("#", &format!("global = [1]\n{program}\n{arg}")));
            let [line] = refkern(&["run", &case, "--json"]).exits(1).json();
            assert_eq!(
                (&line["findings"][0]["lines"], &line["mismatches"]),
                (&json!([5]), &json!(0))
            );
        }
    }
}

#[test]
fn a_closed_pipe_changes_nothing_else() {
    for (case, status) in [("examples/saxpy.toml", 0), ("examples/off_by_one.toml", 1)] {
        let closed = || Stdio::from(std::io::pipe().unwrap().1);
        Ran::of(command(&["run", case]).stdout(closed()).stderr(closed())).exits(status);
    }
}
