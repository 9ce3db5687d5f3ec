//! File tests of the JIT's passes: each folder here is a pass, and each file in it a case.
//!
//! Comments say what the lane IR must look like. `# after: PASS` starts a section about that pass's
//! last run, or with `PASS 1` its first. The [`filecheck`] directives that follow, such as `check:`
//! and `not:`, are matched in order. `# mode: checked` asks for checked mode's code. Gangs have
//! 8 lanes.

use std::{fs, path::Path};

use filecheck::{CheckerBuilder, NO_VARIABLES};
use refkern_case::Case;
use refkern_cpu_backend::{CpuOptions, Inspector, Listing, Pass};
use refkern_runtime::{Device, LaunchOptions};

/// The lane IR after each run of the pass.
fn runs(case: &Case, pass: Pass, checked: bool) -> Vec<String> {
    let mut options = CpuOptions::default();
    options.gang_width = Some(8);
    let device = Device::new(Inspector::new(options, Listing::LaneIr(pass)).unwrap());
    let kernel = case.build(&case.compile().unwrap(), &device).unwrap();
    let launched = case.load(&kernel).unwrap().launch(&LaunchOptions::new().checked(checked));
    let listing = String::from_utf8(launched.unwrap().report.output).unwrap();
    listing.split("; after ").skip(1).map(str::to_owned).collect()
}

/// What is wrong with the listings of the case at `path`, which must test its folder's pass.
fn failures(path: &Path, tested: Pass) -> Vec<String> {
    let (text, case) = (fs::read_to_string(path).unwrap(), Case::read(path).unwrap());
    let (mut failures, mut passes) = (Vec::new(), Vec::new());
    for section in text.split("# after: ").skip(1) {
        let mut head = section.lines().next().unwrap().split(' ');
        let pass = head.next().unwrap().parse().unwrap();
        let runs = runs(&case, pass, text.contains("# mode: checked"));
        let run = head.next().map_or(runs.len(), |number| number.parse().unwrap());
        assert!(run > 0, "{}: {pass:?} did not run", path.display());
        let checker = CheckerBuilder::new().text(section).unwrap().finish();
        assert!(!checker.is_empty(), "{}: nothing is checked after {pass:?}", path.display());
        if let (false, explanation) = checker.explain(&runs[run - 1], NO_VARIABLES).unwrap() {
            failures.push(format!("{}:\n{explanation}", path.display()));
        }
        passes.push(pass);
    }
    assert!(passes.contains(&tested), "{} does not test {tested:?}", path.display());
    failures
}

#[test]
fn each_pass_does_what_its_files_say() {
    let mut all = Vec::new();
    for pass in Pass::ALL {
        let folder = Path::new("tests/passes").join(pass.name());
        let files = fs::read_dir(&folder).unwrap_or_else(|_| panic!("{pass:?} has no tests"));
        all.extend(files.flat_map(|file| failures(&file.unwrap().path(), pass)));
    }
    assert!(all.is_empty(), "{}", all.join("\n"));
}
