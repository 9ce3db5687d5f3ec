//! Every case in `tests/cases/` and `bench/small/`, on both engines.

use std::{fs, path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use refkern::{
    Device, FindingKind, LaunchOptions, Program, Report,
    case::{Case, Loaded},
    frontend, opencl,
};

use crate::support::{ENGINES, cases_in};

const CORRECT: [&str; 5] = [
    "tests/cases/valid",
    "tests/cases/images",
    "tests/cases/clean",
    "tests/cases/language",
    "tests/cases/found",
];

/// The faults that fast mode finds.
const FOUND: [FindingKind; 4] = [
    FindingKind::OutOfBounds,
    FindingKind::ConstWrite,
    FindingKind::BarrierDivergence,
    FindingKind::Trap,
];
/// Faults of those kinds that do the host no harm, and so are left to checked mode.
const HARMLESS: [&str; 2] = ["barrier_flags_differ.toml", "oob_member_into_next.toml"];

/// Checks every case, and then fails with all that went wrong.
fn check_each(folders: &[&str], check: impl Fn(&Case) -> Result<()>) {
    let paths = folders.iter().flat_map(|folder| cases_in(folder));
    let failure = |path: &Path| {
        let error = Case::read(path).map_err(Into::into).and_then(|case| check(&case)).err()?;
        Some(format!("{}: {error:#}", path.display()))
    };
    let failures: Vec<String> = paths.filter_map(|path| failure(&path)).collect();
    assert!(failures.is_empty(), "{} cases failed:\n{}", failures.len(), failures.join("\n"));
}

fn engines() -> [Device; 2] {
    ENGINES.map(|name| refkern::open_device(name).unwrap())
}

fn launch<'a>(
    case: &'a Case,
    program: &Program,
    device: &Device,
    checked: bool,
) -> Result<(Loaded<'a>, Report)> {
    let options = LaunchOptions::new().time_limit(Duration::from_secs(120)).checked(checked);
    let loaded = case.load(&case.build(program, device)?)?;
    let report = loaded.launch(&options)?.report;
    Ok((loaded, report))
}

/// Checks that the correct cases give their `expect`, once `trip` has remade their programs.
fn check_after(trip: impl Fn(&mut Case, Program) -> Result<Program>) {
    let engines = engines();
    check_each(&CORRECT, |original| {
        let mut case = original.clone();
        let program = trip(&mut case, original.compile()?)?;
        for device in &engines {
            let on = || format!("on {}", device.info().name);
            let (loaded, report) = launch(&case, &program, device, true).with_context(on)?;
            ensure!(report.findings.is_empty(), "{}: {}", on(), report.findings[0]);
            let mismatches = loaded.mismatches()?;
            ensure!(mismatches.is_empty(), "{}: {mismatches:?}", on());
        }
        Ok(())
    });
}

#[test]
fn correct_cases_give_what_they_expect() {
    check_after(|case, program| {
        ensure!(case.buffers().any(|(_, buffer)| buffer.expect.is_some()), "nothing is expected");
        Ok(program)
    });
}

#[test]
fn correct_cases_survive_the_emitter() {
    check_after(|case, program| {
        let module = program.module();
        let kernel = module.kernel(case.kernel_name(&program)?).context("no kernel")?;
        case.kernel = Some(opencl::emitted_name(module, kernel)?);
        let source = opencl::emit_source(module, &opencl::EmitOptions::for_refkern())?;
        Ok(refkern::compile(&source.name, &source.text, &source.options)?)
    });
}

#[test]
fn correct_cases_survive_ir_text() {
    check_after(|_, program| {
        Ok(frontend::parse_ir("printed.rk", &program.module().to_string())?.into())
    });
}

#[test]
fn the_engines_agree_on_the_benchmarks() {
    let [jit, interpreter] = engines();
    check_each(&["bench/small"], |case| {
        let program = case.compile()?;
        let (expected, report) = launch(case, &program, &interpreter, false)?;
        ensure!(report.findings.is_empty(), "interpreter: {}", report.findings[0]);
        for checked in [false, true] {
            let (got, report) = launch(case, &program, &jit, checked)?;
            ensure!(report.findings.is_empty(), "JIT: {}", report.findings[0]);
            for (position, _) in case.buffers() {
                ensure!(*got.read(position)? == *expected.read(position)?, "arg{position} differs");
            }
        }
        Ok(())
    });
}

/// The finding that a faulty case names in its first line: `# finding: data-race, line 3 and 5`.
fn named_finding(case: &Case) -> Result<(FindingKind, Vec<u32>)> {
    let text = fs::read_to_string(&case.path)?;
    let label = text.lines().next().and_then(|line| line.strip_prefix("# finding: "));
    let (kind, lines) = label.and_then(|label| label.split_once(", line ")).context("no label")?;
    Ok((kind.parse()?, lines.split(" and ").map(str::parse).collect::<Result<_, _>>()?))
}

#[test]
fn fast_mode_finds_what_keeps_the_host_safe_and_nothing_else() {
    let engines = engines();
    check_each(&["tests/cases/faulty"], |case| {
        let (kind, lines) = named_finding(case)?;
        let program = case.compile()?;
        for device in &engines {
            let findings = launch(case, &program, device, false)?.1.findings;
            let found: Vec<_> =
                findings.iter().map(|finding| (finding.kind, finding.lines())).collect();
            let is_harmless = HARMLESS.iter().any(|name| case.path.ends_with(name));
            let is_due = FOUND.contains(&kind) && !is_harmless;
            ensure!(
                (if is_due {
                    found.contains(&(kind, lines.clone()))
                } else {
                    !is_harmless || found.is_empty()
                }) && found.iter().all(|(other, _)| *other == kind),
                "{} found {found:?}, not {kind} at {lines:?}",
                device.info().name
            );
        }
        Ok(())
    });
}
