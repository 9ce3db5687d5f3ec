//! Every case in `tests/cases/` and `bench/small/`.

use std::{fs, path::Path};

use refkern::{Device, Finding, FindingKind, case::Case};

use crate::{
    engines::{checked, judge, sites},
    expect_none,
};

fn check_folder(folder: &str, is_right: impl Fn(&Path, &[Finding]) -> bool) {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    paths.retain(|path| path.extension() == Some("toml".as_ref()));
    assert!(!paths.is_empty(), "{folder} has no cases");
    expect_none(paths.iter().flat_map(|path| {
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
