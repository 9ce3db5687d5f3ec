//! `refkern bench`: times cases on the JIT beside other devices, interleaved in one run.

mod report;

use std::{
    path::PathBuf,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, bail};
use refkern::{
    Device, DeviceOptions, LaunchOptions, Program,
    case::{Case, Loaded},
    opencl::KernelCode,
};

use self::report::Report;
use crate::{
    check_flags::AllowFlags,
    options::{DEVICE_HELP, LaunchFlags, isolated},
    output::{self, Status},
};

#[derive(clap::Args)]
pub struct Args {
    /// Case files
    #[arg(required = true, value_name = "CASE")]
    cases: Vec<PathBuf>,
    #[arg(long = "device", value_name = "D", help = format!("A peer, once for each: {DEVICE_HELP}"))]
    peers: Vec<String>,
    /// Launches to take the fastest of
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Compilations, each with its first launch, to take the fastest of
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    compiles: u32,
    /// Time the JIT with every check on, and give its ratios to its own fast mode and the peers
    #[arg(long)]
    checked: bool,
    /// Run OpenCL peers in worker processes, so that a crash or a hang loses only one figure
    #[arg(long)]
    isolate: bool,
    #[command(flatten)]
    allow: AllowFlags,
    #[command(flatten)]
    launch: LaunchFlags,
    /// Print one JSON object for each case, and a last one of means and medians
    #[arg(long)]
    json: bool,
}

/// The fastest times of one case on one device.
#[derive(Clone, Copy)]
struct Times {
    /// From the call that enqueues a launch to the return of its wait.
    launch: Duration,
    /// From source text to the end of a first launch, without making the buffers.
    first_result: Duration,
}

/// One column of the benchmark. Ratios are the first one's times over the others'.
struct Contender {
    name: String,
    device: Device,
    options: LaunchOptions,
}

/// A contender's times for one case, or why there are none.
type Outcome = Result<Times>;

pub fn main(args: &Args) -> Result<Status> {
    let contenders = contenders(args)?;
    let mut report = Report::begin(&contenders, args.json)?;
    let status = output::each_case(&args.cases, args.json, |path| {
        let row = measure(&Case::read(path)?, &contenders, args)?;
        let failures = row.iter().filter_map(|outcome| outcome.as_ref().err());
        let status = failures.map(output::report_error).max().unwrap_or(Status::Well);
        report.add(path, row)?;
        Ok(status)
    })?;
    report.finish()?;
    Ok(status)
}

fn contenders(args: &Args) -> Result<Vec<Contender>> {
    // By default a peer runs as its users run it: with nothing of refkern's in the way.
    let mut device_options = DeviceOptions::default();
    device_options.opencl.code = KernelCode::Original;
    if args.isolate {
        device_options = isolated(KernelCode::Original)?;
    }
    let contender = |name: &str, device: &str, checked| {
        let device = args.launch.open(device, device_options.clone())?;
        let options = args.allow.apply(args.launch.launch_options()).checked(checked);
        Ok(Contender { name: name.to_owned(), device, options })
    };
    let checked = args.checked.then(|| contender("checked", "cpu", true));
    let peers = args.peers.iter().map(|name| contender(name, name, args.checked));
    checked.into_iter().chain([contender("cpu", "cpu", false)]).chain(peers).collect()
}

/// Takes turns between the contenders, so that a drift in the machine's speed touches all alike.
/// One that fails drops out of this case, unless it is the first, which every ratio needs.
fn measure(case: &Case, contenders: &[Contender], args: &Args) -> Result<Vec<Outcome>> {
    let untimed = Times { launch: Duration::MAX, first_result: Duration::MAX };
    let mut row: Vec<Outcome> = contenders.iter().map(|_| Ok(untimed)).collect();
    let mut loaded: Vec<Option<Loaded<'_>>> = contenders.iter().map(|_| None).collect();
    for turn in 0..u64::from(args.compiles) + u64::from(args.rounds) {
        for (at, Contender { name, device, options }) in contenders.iter().enumerate() {
            let Ok(best) = &mut row[at] else { continue };
            let timed = match loaded[at].take().filter(|_| turn >= args.compiles.into()) {
                Some(ready) => launch(case, &ready, options).map(|time| {
                    best.launch = best.launch.min(time);
                    ready
                }),
                None => first_result(case, device, options).map(|(fresh, time)| {
                    best.first_result = best.first_result.min(time);
                    fresh
                }),
            };
            match timed {
                Ok(ready) => loaded[at] = Some(ready),
                Err(error) if at == 0 => return Err(error),
                Err(error) => row[at] = Err(error.context(format!("`{name}` was not timed"))),
            }
        }
    }
    Ok(row)
}

fn first_result<'a>(
    case: &'a Case,
    device: &Device,
    options: &LaunchOptions,
) -> Result<(Loaded<'a>, Duration)> {
    let mut started = Instant::now();
    let mut program = case.compile()?;
    if device.info().platform != "refkern" {
        program = never_cached(&program).with_context(|| case.path.display().to_string())?;
        // The driver has a front end of its own.
        started = Instant::now();
    }
    let kernel = case.build(&program, device)?;
    let build_time = started.elapsed();
    let loaded = case.load(&kernel)?;
    let time = build_time + launch(case, &loaded, options)?;
    Ok((loaded, time))
}

/// The same program, with an unused function whose name no compile cache has seen.
fn never_cached(program: &Program) -> Result<Program> {
    let source = program.source().context("a peer needs OpenCL C to compile, not IR text")?;
    let (process, now) = (std::process::id(), SystemTime::UNIX_EPOCH.elapsed()?.as_nanos());
    let text = format!("{}\n\nint unused_{process}_{now}(void) {{ return 0; }}\n", source.text);
    Ok(Program::with_source(program.module().clone(), &source.name, &text, &source.options))
}

fn launch(case: &Case, loaded: &Loaded<'_>, options: &LaunchOptions) -> Result<Duration> {
    let started = Instant::now();
    let launched = loaded.launch(options)?;
    let time = started.elapsed();
    if let Some(finding) = launched.report.findings.first() {
        bail!("{}: a kernel with a finding cannot be timed: {finding}", case.path.display());
    }
    Ok(time)
}
