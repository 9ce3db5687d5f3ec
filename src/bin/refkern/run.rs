//! `refkern run`: launches cases, and reports findings and mismatches.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use refkern::{
    Device, Finding, FindingKind, Report,
    case::{Case, Mismatch},
    opencl::KernelCode,
};
use refkern_report::Fault;
use serde_json::{Value, json};

use crate::{
    check_flags::{AllowFlags, LikeFlags},
    destination::Destination,
    findings,
    gate::{Gate, GateFlags},
    options::{DEVICE_HELP, LaunchFlags, SubGroupFlag, isolated},
    output::{self, Status, counted, print, print_line, shown, warn},
};

#[derive(clap::Args)]
pub struct Args {
    /// Case files
    #[arg(required = true, value_name = "CASE")]
    cases: Vec<PathBuf>,
    #[arg(long, value_name = "D", default_value = "cpu", help = DEVICE_HELP)]
    device: String,
    /// Send an OpenCL device the original source, not refkern's pinned code
    #[arg(long)]
    original: bool,
    /// Run only the checks that keep the host safe
    #[arg(long)]
    no_check: bool,
    #[command(flatten)]
    allow: AllowFlags,
    #[command(flatten)]
    gate: GateFlags,
    #[command(flatten)]
    like: LikeFlags,
    #[command(flatten)]
    sub_groups: SubGroupFlag,
    #[command(flatten)]
    launch: LaunchFlags,
    /// Write the buffers to this file, as the arrays arg0, arg1, ...
    #[arg(long, value_name = "OUT.npz")]
    save: Option<PathBuf>,
    /// Launch N more times, and report the fastest; results and findings are the first launch's
    #[arg(long, value_name = "N", default_value_t = 0)]
    repeat: u32,
    /// Print one JSON object for each case
    #[arg(long)]
    json: bool,
}

/// What running one case gave.
struct Outcome {
    report: Report,
    /// The findings that `--known` lists, which are no longer in the report.
    known: Vec<Finding>,
    mismatches: Vec<Mismatch>,
    /// How many elements had an `expect`.
    compared: u64,
    compile_time: Duration,
    launch_time: Duration,
    /// What went wrong once the results were in.
    late_error: Option<anyhow::Error>,
}

pub fn main(args: &Args) -> Result<Status> {
    let count = args.cases.len();
    ensure!(
        args.save.is_none() || count == 1,
        "--save holds one case's results, not {count} cases'"
    );
    let code = if args.original { KernelCode::Original } else { KernelCode::Pinned };
    let device = args.launch.open(&args.device, args.like.apply(isolated(code)?)?)?;
    let mut gate = args.gate.open(|destination| {
        destination.spare(args.like.profile())?;
        destination.spare_cases(&args.cases, |path| args.launch.read_case(path))
    })?;
    let status = output::each_case(&args.cases, args.json, |path| {
        let case = args.sub_groups.apply(args.launch.read_case(path)?);
        let outcome = run(&case, &device, args, &mut gate)?;
        match args.json {
            true => print_line(outcome.to_json(path, &device))?,
            false => outcome.show(&case)?,
        }
        let is_well = outcome.report.findings.is_empty() && outcome.mismatches.is_empty();
        let status = if is_well { Status::Well } else { Status::Fault };
        Ok(outcome.late_error.as_ref().map_or(status, output::report_error))
    })?;
    gate.close(!matches!(status, Status::Well | Status::Fault)).map(|()| status)
}

fn run(case: &Case, device: &Device, args: &Args, gate: &mut Gate) -> Result<Outcome> {
    let started = Instant::now();
    let (program, warnings) = args.like.compile(case, device)?;
    let kernel = case.build(&program, device)?;
    let build_time = started.elapsed();
    warnings.iter().for_each(|warning| warn(format_args!("{warning}\n")));

    // A path that cannot be written is reported after the results, which are still worth having.
    if let Some(Ok(destination)) = args.save.as_ref().map(|path| Destination::new("--save", path)) {
        destination.spare(case.files())?;
        destination.spare(args.like.profile().into_iter().chain(args.gate.input()))?;
        destination.spare_sources(&program)?;
    }

    let mut loaded = case.load(&kernel)?;
    let options = args.allow.apply(args.launch.launch_options()).checked(!args.no_check);
    let mut first = loaded.launch(&options)?;
    let name = refkern::frontend::spirv::demangle(kernel.name());
    let is_known = |finding: &mut Finding| gate.knows(&Fault::new(finding, Some(&name)));
    let mut outcome = Outcome {
        known: first.report.findings.extract_if(.., is_known).collect(),
        report: first.report,
        mismatches: Vec::new(),
        compared: 0,
        compile_time: build_time + first.prepare_time,
        launch_time: first.run_time,
        late_error: None,
    };
    let mut finish = || {
        // A kernel that was stopped has no results to compare, and would be stopped again.
        let repeats = if was_stopped(&outcome.report) { None } else { Some(args.repeat) };
        if repeats.is_some() {
            outcome.mismatches = loaded.mismatches()?;
            let variables = case.variables.iter().map(|variable| &variable.value);
            let all = case.buffers().map(|(_, buffer)| buffer).chain(variables);
            outcome.compared = all.filter(|one| one.expect.is_some()).map(|one| one.len).sum();
        }
        args.save.as_ref().map_or(Ok(()), |path| loaded.save(path))?;
        for _ in 0..repeats.unwrap_or(0) {
            loaded.reset_variables()?;
            let again = loaded.launch(&options)?;
            if was_stopped(&again.report) {
                break;
            }
            outcome.launch_time = outcome.launch_time.min(again.run_time);
        }
        anyhow::Ok(())
    };
    outcome.late_error = finish().err();
    Ok(outcome)
}

fn mismatch_to_json(mismatch: &Mismatch) -> Value {
    let worst = mismatch.worst.iter().map(|own| {
        let (got, expected) = (own.got.to_string(), own.expected.to_string());
        json!({ "index": own.index, "got": got, "expected": expected, "ulp": own.ulp })
    });
    json!({
        "name": mismatch.variable.clone().unwrap_or_else(|| format!("arg{}", mismatch.position)),
        "count": mismatch.count,
        "worst": worst.collect::<Value>(),
        "spread": mismatch.spread.to_string(),
    })
}

fn was_stopped(report: &Report) -> bool {
    report.findings.iter().any(|finding| finding.kind == FindingKind::Timeout)
}

impl Outcome {
    fn mismatch_count(&self) -> u64 {
        self.mismatches.iter().map(|mismatch| mismatch.count).sum()
    }

    fn show(&self, case: &Case) -> Result<()> {
        print(&self.report.output)?;
        if self.report.output.last().is_some_and(|&last| last != b'\n') {
            print("\n")?;
        }
        for finding in &self.report.findings {
            findings::show(finding, case.global.len());
        }
        let path = case.path.display();
        for Mismatch { position, variable, count, index, got, expected, worst, spread, .. } in
            &self.mismatches
        {
            let others = match count - 1 {
                0 => String::new(),
                others => format!(" (and {others} more)"),
            };
            let name = variable.clone().unwrap_or_else(|| format!("arg{position}"));
            warn(format_args!(
                "mismatch: {path}: {name}[{index}] is {got}, not {expected}{others}"
            ));
            worst.iter().for_each(|element| warn(format_args!("  {name}{element}")));
            if *count > 1 {
                warn(format_args!("  spread: {spread}"));
            }
        }
        let findings = match self.report.findings.len() as u64 {
            0 => "no findings".to_owned(),
            count => counted(count, "finding"),
        };
        let known = match self.known.len() {
            0 => String::new(),
            count => format!(" besides {count} known"),
        };
        let compared = counted(self.compared, "element");
        let results = match self.mismatch_count() {
            _ if self.compared == 0 => String::new(),
            0 => format!(", {compared} as expected"),
            wrong => format!(", {wrong} of {compared} not as expected"),
        };
        let (compile, launch) = (shown(self.compile_time), shown(self.launch_time));
        print_line(format_args!(
            "{path}: {findings}{known}{results} (compile {compile}, launch {launch})"
        ))
    }

    fn to_json(&self, path: &Path, device: &Device) -> Value {
        let mut line = json!({
            "case": path.to_string_lossy(),
            "device": device.info().name,
            "findings": findings::to_json(&self.report.findings),
            "known": findings::to_json(&self.known),
            "mismatches": self.mismatch_count(),
            "compared": self.compared,
            "mismatched": self.mismatches.iter().map(mismatch_to_json).collect::<Value>(),
            "output": String::from_utf8_lossy(&self.report.output),
            "compile_s": self.compile_time.as_secs_f64(),
            "launch_s": self.launch_time.as_secs_f64(),
        });
        if let Some(error) = &self.late_error {
            output::add_error(&mut line, error);
        }
        line
    }
}
