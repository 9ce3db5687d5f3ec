//! Every case in `tests/cases/` and `bench/small/`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use refkern::{Allow, Device, Finding, FindingKind, LaunchOptions, case::Case};

use crate::{
    engines::{self, Sites, checked, judge, sites},
    expect_none,
};

fn cases_in(folder: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    paths.retain(|path| path.extension() == Some("toml".as_ref()));
    assert!(!paths.is_empty(), "{folder} has no cases");
    paths
}

fn check_folder(folder: &str, is_right: impl Fn(&Path, &[Finding]) -> bool) {
    expect_none(cases_in(folder).iter().flat_map(|path| {
        let case = Case::read(path).unwrap();
        let program = case.compile().unwrap();
        let launch = |device: &Device| {
            Ok(case.load(&case.build(&program, device)?)?.launch(&checked())?.report.findings)
        };
        judge(&path.display().to_string(), launch, |found| is_right(path, found))
    }));
}

/// The finding that a faulty case names in its first line: `# finding: data-race, line 3 and 5`.
fn named_finding(path: &Path) -> (FindingKind, Vec<u32>) {
    let text = fs::read_to_string(path).unwrap();
    let label = text.lines().next().and_then(|line| line.strip_prefix("# finding: "));
    let (kind, lines) = label.and_then(|label| label.split_once(", line ")).expect("a label");
    (kind.parse().unwrap(), lines.split(" and ").map(|line| line.parse().unwrap()).collect())
}

#[test]
fn faulty_cases_give_their_finding_and_no_other_kind() {
    check_folder("tests/cases/faulty", |path, found| {
        let named = named_finding(path);
        sites(found).contains(&named) && found.iter().all(|finding| finding.kind == named.0)
    });
}

/// What a line such as `# flags: --allow hand-off` asks for.
fn flagged_options(text: &str) -> LaunchOptions {
    let flags = text.lines().find_map(|line| line.strip_prefix("# flags: "));
    match flags.and_then(|flags| flags.split_once(' ')) {
        Some(("--allow", name)) => checked().allow(name.parse::<Allow>().unwrap()),
        Some(("--timeout", time)) => checked().time_limit(humantime::parse_duration(time).unwrap()),
        // The engines have several thread counts.
        Some(("--threads", _)) | None => checked(),
        Some((flag, _)) => panic!("no test knows the flag {flag}"),
    }
}

#[test]
fn race_cases_give_their_finding_or_else_what_they_expect() {
    let mut failures = Vec::new();
    for path in cases_in("tests/cases/races") {
        let (text, case) = (fs::read_to_string(&path).unwrap(), Case::read(&path).unwrap());
        let (program, options) = (case.compile().unwrap(), flagged_options(&text));
        for engine in engines::all() {
            let loaded = case.load(&case.build(&program, &engine.device).unwrap()).unwrap();
            let found = sites(&loaded.launch(&options).unwrap().report.findings);
            let is_right = if text.starts_with("# finding: ") {
                let (kind, lines) = named_finding(&path);
                found.iter().any(|site| site.0 == kind && site.1.contains(&lines[0]))
            } else {
                found.is_empty() && loaded.mismatches().unwrap().is_empty()
            };
            if !is_right {
                failures.push(format!("{}: {} found {found:?}", path.display(), engine.name));
            }
        }
    }
    expect_none(failures);
}

#[test]
fn modern_cases_give_just_their_finding_or_else_what_they_expect() {
    let mut failures = Vec::new();
    for path in cases_in("tests/cases/modern") {
        let (text, case) = (fs::read_to_string(&path).unwrap(), Case::read(&path).unwrap());
        let is_faulty = text.starts_with("# finding: ");
        let wanted = Sites::from_iter(is_faulty.then(|| named_finding(&path)));
        let (program, modes) =
            (case.compile().unwrap(), &[true, false][..2 - usize::from(is_faulty)]);
        for (engine, &mode) in
            engines::all().flat_map(|own| modes.iter().map(move |mode| (own, mode)))
        {
            let loaded = case.load(&case.build(&program, &engine.device).unwrap()).unwrap();
            let found = sites(&loaded.launch(&checked().checked(mode)).unwrap().report.findings);
            let mismatches = loaded.mismatches().unwrap();
            if found != wanted || !mismatches.is_empty() {
                let name = path.display();
                failures.push(format!("{name}: {} found {found:?}, {mismatches:?}", engine.name));
            }
        }
    }
    expect_none(failures);
}

#[test]
fn correct_cases_give_no_finding() {
    for folder in ["tests/cases/clean", "tests/cases/valid", "tests/cases/language"] {
        check_folder(folder, |_, found| found.is_empty());
    }
}

#[test]
fn benchmarks_give_no_finding() {
    check_folder("bench/small", |_, found| found.is_empty());
}
