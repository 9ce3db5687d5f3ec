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
    options::{DEVICE_HELP, LaunchFlags},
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
    /// Time the JIT with every check on, not only those that keep the host safe
    #[arg(long)]
    checked: bool,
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

pub fn main(args: &Args) -> Result<Status> {
    // A peer runs as its own users run it: in this process, with nothing of refkern's in the way.
    let mut options = DeviceOptions::default();
    options.opencl.code = KernelCode::Original;
    let names: Vec<&str> =
        ["cpu"].into_iter().chain(args.peers.iter().map(String::as_str)).collect();
    let devices = names.iter().map(|name| args.launch.open(name, options.clone()));
    let devices = devices.collect::<Result<Vec<_>, _>>()?;

    let mut report = Report::begin(&names, &devices, args.json)?;
    let status = output::each_case(&args.cases, args.json, |path| {
        report.add(path, measure(&Case::read(path)?, &devices, args)?)?;
        Ok(Status::Well)
    })?;
    report.finish()?;
    Ok(status)
}

/// Takes turns between the devices, so that a drift in the machine's speed touches all alike.
fn measure(case: &Case, devices: &[Device], args: &Args) -> Result<Vec<Times>> {
    let options = args.launch.launch_options().checked(args.checked);
    let mut best =
        vec![Times { launch: Duration::MAX, first_result: Duration::MAX }; devices.len()];
    let mut loaded = Vec::new();
    for _ in 0..args.compiles {
        loaded.clear();
        for (device, best) in devices.iter().zip(&mut best) {
            let (fresh, time) = first_result(case, device, &options)?;
            best.first_result = best.first_result.min(time);
            loaded.push(fresh);
        }
    }
    for _ in 0..args.rounds {
        for (loaded, best) in loaded.iter().zip(&mut best) {
            best.launch = best.launch.min(launch(case, loaded, &options)?);
        }
    }
    Ok(best)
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
