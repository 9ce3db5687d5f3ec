//! `refkern bench`: times cases on the JIT beside other devices, interleaved in one run.

mod markdown;
mod plot;
mod report;

use std::{
    path::PathBuf,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, bail, ensure};
use refkern::{
    Device, DeviceOptions, LaunchOptions, Program,
    case::{Case, Loaded},
    opencl::KernelCode,
};

use self::report::Report;
use crate::{
    check_flags::AllowFlags,
    destination::Destination,
    options::{DEVICE_HELP, ENGINES, LaunchFlags, SubGroupFlag, isolated},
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
    /// Time the JIT on one thread too, in the same mode
    #[arg(long)]
    scaling: bool,
    /// In place of the JIT, time refkern's emitted code, unpinned, on the one peer, by its clock
    #[arg(long, requires = "peers", conflicts_with_all = ["checked", "scaling"])]
    emitted: bool,
    /// Draw the ratios in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Run OpenCL peers in worker processes, so that a crash or a hang loses only one figure
    #[arg(long)]
    isolate: bool,
    #[command(flatten)]
    allow: AllowFlags,
    #[command(flatten)]
    sub_groups: SubGroupFlag,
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
    /// Whether launches are timed by the device's own clock, which leaves out the driver's
    /// overhead.
    by_device_clock: bool,
}

/// A contender's times for one case, or why there are none.
type Outcome = Result<Times>;

pub fn main(args: &Args) -> Result<Status> {
    let contenders = contenders(args)?;
    let plot = args.plot.as_deref().map(|path| Destination::new("--plot", path)).transpose()?;
    if let Some(plot) = &plot {
        ensure!(
            contenders.len() > 1,
            "--plot draws ratios, and needs --device, --checked or --scaling"
        );
        plot.spare_cases(&args.cases, |path| args.launch.read_case(path))?;
    }
    let mut report = Report::begin(&contenders, args.json)?;
    let status = output::each_case(&args.cases, args.json, |path| {
        let case = args.sub_groups.apply(args.launch.read_case(path)?);
        let row = measure(&case, &contenders, args)?;
        let failures = row.iter().filter_map(|outcome| outcome.as_ref().err());
        let status = failures.map(output::report_error).max().unwrap_or(Status::Well);
        report.add(path, row)?;
        Ok(status)
    })?;
    report.finish()?;
    if let Some(plot) = plot.filter(|_| !report.rows.is_empty()) {
        plot.write(plot::plot(&report)?)?;
    }
    Ok(status)
}

fn contenders(args: &Args) -> Result<Vec<Contender>> {
    let contender = |name: &str, device: &str, code, checked| {
        // By default a peer runs as its users run it: with nothing of refkern's in the way.
        let mut options = if args.isolate { isolated(code)? } else { DeviceOptions::default() };
        options.opencl.code = code;
        let device = args.launch.open(device, options)?;
        let options = args.allow.apply(args.launch.launch_options()).checked(checked);
        anyhow::Ok(Contender {
            name: name.to_owned(),
            device,
            options,
            by_device_clock: args.emitted,
        })
    };
    let (mut contenders, original) = (Vec::new(), KernelCode::Original);
    match &args.peers[..] {
        [peer] if args.emitted && ENGINES.contains(&&*peer.to_ascii_lowercase()) => {
            bail!("--emitted needs an OpenCL device, not `{peer}`")
        }
        [peer] if args.emitted => {
            contenders.push(contender("emitted", peer, KernelCode::Unpinned, false)?)
        }
        _ if args.emitted => bail!("--emitted takes one --device, not {}", args.peers.len()),
        _ => {
            contenders.extend(
                args.checked.then(|| contender("checked", "cpu", original, true)).transpose()?,
            );
            contenders.push(contender("cpu", "cpu", original, false)?);
        }
    }
    if args.scaling {
        let mut alone = DeviceOptions::default();
        alone.cpu.threads = Some(1);
        let (device, options) =
            (refkern::open_device_with("cpu", &alone)?, contenders[0].options.clone());
        contenders.push(Contender {
            name: "one thread".to_owned(),
            device,
            options,
            by_device_clock: false,
        });
    }
    for name in &args.peers {
        contenders.push(contender(name, name, original, args.checked)?);
    }
    Ok(contenders)
}

/// Takes turns between the contenders, so that a drift in the machine's speed touches all alike.
/// One that fails drops out of this case, unless it is the first, which every ratio needs.
fn measure(case: &Case, contenders: &[Contender], args: &Args) -> Result<Vec<Outcome>> {
    let untimed = Times { launch: Duration::MAX, first_result: Duration::MAX };
    let mut row: Vec<Outcome> = contenders.iter().map(|_| Ok(untimed)).collect();
    let mut loaded: Vec<Option<Loaded<'_>>> = contenders.iter().map(|_| None).collect();
    // The wall clock would count against a peer the copies that refkern makes of its images.
    let has_images = case.buffers().any(|(_, buffer)| buffer.image.is_some());
    for turn in 0..u64::from(args.compiles) + u64::from(args.rounds) {
        for (at, Contender { name, device, options, by_device_clock }) in
            contenders.iter().enumerate()
        {
            let Ok(best) = &mut row[at] else { continue };
            let timed = match loaded[at].take().filter(|_| turn >= args.compiles.into()) {
                Some(mut ready) => launch_again(case, &mut ready, options).map(|(wall, device)| {
                    let time = if *by_device_clock || has_images { device } else { wall };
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
    let time = build_time + launch(case, &loaded, options)?.0;
    Ok((loaded, time))
}

/// The same program, with an unused function whose name no compile cache has seen.
fn never_cached(program: &Program) -> Result<Program> {
    let source =
        program.source().context("a peer needs OpenCL C to compile, not IR text or SPIR-V")?;
    let (process, now) = (std::process::id(), SystemTime::UNIX_EPOCH.elapsed()?.as_nanos());
    let text = format!("{}\n\nint unused_{process}_{now}(void) {{ return 0; }}\n", source.text);
    Ok(Program::with_source(program.module().clone(), &source.name, &text, &source.options))
}

/// As [`launch`], from the initial values of the program's variables.
fn launch_again(
    case: &Case,
    loaded: &mut Loaded<'_>,
    options: &LaunchOptions,
) -> Result<(Duration, Duration)> {
    if !loaded.kernel().may_write_variables() {
        return launch(case, loaded, options);
    }
    loaded.reset_variables()?;
    // For that a driver builds the program again, which is no part of a launch.
    let launched = loaded.launch(options)?;
    Ok((launched.run_time, launched.report.device_time.unwrap_or(launched.run_time)))
}

/// The time by the wall clock, and by the device's.
fn launch(
    case: &Case,
    loaded: &Loaded<'_>,
    options: &LaunchOptions,
) -> Result<(Duration, Duration)> {
    let started = Instant::now();
    let launched = loaded.launch(options)?;
    let time = started.elapsed();
    if let Some(finding) = launched.report.findings.first() {
        bail!("{}: a kernel with a finding cannot be timed: {finding}", case.path.display());
    }
    Ok((time, launched.report.device_time.unwrap_or(launched.run_time)))
}
