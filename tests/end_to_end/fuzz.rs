//! `refkern fuzz`, and the commands in its guide.

use std::{
    fs,
    path::Path,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use serde_json::Value;

use crate::support::{Ran, Scratch, command, pocl, refkern};

const GUIDE: &str = include_str!("../../docs/fuzzing.md");

fn totals(ran: &Ran) -> Value {
    serde_json::from_str(ran.stdout.lines().last().unwrap()).unwrap()
}

fn tried(totals: &Value) -> u64 {
    totals["kernels"].as_u64().unwrap() + totals["discarded"].as_u64().unwrap()
}

/// An endless campaign that has written to its journal.
fn under_way(out: &str) -> Child {
    let mut fuzz =
        command(&["fuzz", "--device", "interpreter", "--jobs", "1", "--json", "--out", out]);
    let mut child = fuzz.stdout(Stdio::piped()).spawn().unwrap();
    let has_line = |entry: fs::DirEntry| fs::read(entry.path()).unwrap().ends_with(b"\n");
    let journals = || fs::read_dir(Path::new(out).join("journal")).into_iter().flatten().flatten();
    while !journals().any(has_line) {
        assert_eq!(child.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(20));
    }
    child
}

/// The highest seed in the whole lines of a campaign's journals.
fn highest_seed(out: &str) -> u64 {
    let mut seeds = Vec::new();
    for journal in fs::read_dir(Path::new(out).join("journal")).unwrap() {
        let text = fs::read_to_string(journal.unwrap().path()).unwrap();
        for line in text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            let by_fate = line["seeds"].as_object().unwrap().values();
            seeds.extend(by_fate.flat_map(|list| list.as_array().unwrap()).map(Value::as_u64));
        }
    }
    seeds.into_iter().flatten().max().unwrap()
}

#[test]
fn a_killed_campaign_resumes() {
    let scratch = Scratch::new();
    let out = scratch.path("out");
    let mut child = under_way(&out);
    child.kill().unwrap();
    child.wait().unwrap();

    let resume = |count: u64| {
        let count = count.to_string();
        totals(
            &refkern(&[
                "fuzz",
                "--device",
                "interpreter",
                "--json",
                "--out",
                &out,
                "--count",
                &count,
            ])
            .exits(0),
        )
    };
    let compared = |totals: &Value| totals["kernels"].as_u64().unwrap();
    let before = resume(0);
    assert!(tried(&before) > 0);
    // A batch's seeds end in any order, so the kill may have left gaps.
    let count = highest_seed(&out) + 4;
    let after = resume(count);
    assert_eq!(tried(&after), count);
    assert_eq!(compared(&after["run"]), compared(&after) - compared(&before));
}

#[test]
fn ctrl_c_ends_a_run_with_its_counts() {
    let scratch = Scratch::new();
    let child = under_way(&scratch.path("out"));
    let interrupt = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    let totals: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success() && tried(&totals) > 0, "{output:?}");
    assert!(totals["failures"] == 0 && totals["seconds"].is_f64(), "{totals}");
}

#[test]
fn a_driver_that_refuses_every_kernel_is_one_failure() {
    let Some(device) = pocl("a campaign on a broken driver") else { return };
    let scratch = Scratch::new();
    let fuzz = |flags: &[&str]| {
        let mut fuzz =
            command(&["fuzz", "--device", &device, "--count", "2", "--no-reduce", "--json"]);
        let broken = ("POCL_EXTRA_BUILD_FLAGS", "-Dkernel=nonsense");
        Ran::of(fuzz.args(flags).args(["--out", &scratch.path("out")]).envs([broken]))
    };
    let [failure, totals] = fuzz(&[]).exits(1).json();
    assert_eq!((&failure["kind"], &totals["failing_seeds"]), (&"refusal".into(), &2.into()));
    assert!(fs::read_to_string(failure["report"].as_str().unwrap()).unwrap().contains("nonsense"));
    refkern(&["run", failure["case"].as_str().unwrap()]).exits(0);
    let [_, totals] = fuzz(&["--known", &scratch.write("known", "refusal")]).exits(0).json();
    assert_eq!((&totals["failures"], &totals["known_failures"]), (&0.into(), &1.into()));
}

#[test]
fn a_failure_s_c_program_shows_it_without_refkern() {
    let Some(device) = pocl("a failure's C program") else { return };
    let scratch = Scratch::new();
    let broken = ("POCL_EXTRA_BUILD_FLAGS", "-Dget_global_id=get_global_offset");
    let mut fuzz = command(&["fuzz", "--device", &device, "--count", "1", "--no-reduce", "--json"]);
    fuzz.args([
        "--without",
        "floats,opencl-c-3,images,barriers,structs",
        "--out",
        &scratch.path("out"),
    ]);
    let [failure, _] = Ran::of(fuzz.envs([broken])).exits(1).json();
    let source = Path::new(failure["case"].as_str().unwrap()).with_extension("c");
    let report = fs::read_to_string(failure["report"].as_str().unwrap()).unwrap();
    assert!(report.contains(&fs::read_to_string(&source).unwrap()), "{report}");
    let program = scratch.path("show");
    Ran::of(
        Command::new("cc").args(["-Wall", "-Werror", "-o", &program]).arg(source).arg("-lOpenCL"),
    )
    .exits(0);
    Ran::of(&mut Command::new(&program)).exits(0);
    Ran::of(Command::new(&program).envs([broken])).exits(1).prints("but must be");
}

#[test]
fn the_engines_agree() {
    let scratch = Scratch::new();
    let ran = refkern(&["fuzz", "--engines", "--count", "4", "--out", &scratch.path("out")]);
    ran.exits(0).prints("4 kernels compared");
}

#[test]
fn bad_input_is_named() {
    let scratch = Scratch::new();
    let fuzz = |flags: &[&str]| {
        refkern(&[&["fuzz", "--out", &scratch.path("out")], flags].concat()).exits(2)
    };
    fuzz(&["--device", "cpu", "--shard", "3/2"]).warns("a shard is I/N");
    fuzz(&["--device", "cpu", "--known", "nowhere.txt"]).warns("nowhere.txt");
    fuzz(&["--device", "cpu", "--without", "nothing"]).warns("\"nothing\" is no built-in");
    fuzz(&["--device", "cpu", "--without", "convert_banana"]).warns("is no built-in");
    fuzz(&["--device", "cpu", "--count", "0"]).warns("there is no campaign");
    fuzz(&["--merge", &scratch.path("missing")]).warns("campaign.toml");
    assert!(!Path::new(&scratch.path("out")).exists());
}

/// The guide's scripts, made short and put on a device that every machine has.
#[test]
fn the_guide_s_commands_work() {
    let blocks = ["```sh\n", "```bash\n"].into_iter().flat_map(|fence| GUIDE.split(fence).skip(1));
    let blocks = blocks.map(|rest| rest.split("```").next().unwrap());
    let steps = GUIDE.lines().filter_map(|line| line.trim().strip_prefix("- run: "));
    let mut script = blocks.chain(steps).collect::<Vec<_>>().join("\n");
    for (long, short) in [
        ("--device opencl", "--device interpreter"),
        ("--device gpu", "--device interpreter"),
        ("--count 100000", "--count 4"),
        ("--time ", "--count 4 --time "),
        ("${{ github.run_number }}", "7"),
        ("${{ matrix.shard }}", "1"),
    ] {
        assert!(script.contains(long), "the guide has no {long}");
        script = script.replace(long, short);
    }
    let scratch = Scratch::new();
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("refkern() {{ \"$REFKERN\" \"$@\"; }}\n{script}")]);
    shell.env("REFKERN", env!("CARGO_BIN_EXE_refkern")).current_dir(scratch.path(""));
    shell.envs([("SLURM_ARRAY_TASK_ID", "5"), ("SLURM_ARRAY_TASK_COUNT", "32")]);
    let merged = "4 kernels compared, 0 new failures; 0 undecided, 0 unconfirmed, 0 discarded\nThe campaign is in all.";
    Ran::of(&mut shell).exits(0).prints(merged);
}
