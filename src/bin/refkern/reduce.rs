//! `refkern reduce`: shrinks a case on which a device fails.

use std::{
    fs,
    num::NonZero,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError, atomic::AtomicBool},
    time::{Duration, Instant},
};

use anyhow::{Error, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use refkern::{
    DeviceKind,
    case::Case,
    diff::{DiffOptions, Judge},
    fuzz::reduce::{Progress, ReduceError, ReduceOptions, Reduced, Symptom, reduce_on},
};
use serde_json::json;
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};

use crate::{
    check_flags::AllowFlags,
    destination::Destination,
    judged_device::{CodeFlags, JudgedDevice},
    options::{DEVICE_HELP, LaunchFlags, SubGroupFlag, parse_time},
    output::{Status, counted, print, print_line, shown, warn},
};

/// Later candidates are wasted whenever an earlier one is kept, so more would gain little.
const MOST_JOBS: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// The case file, which is never changed
    case: PathBuf,
    #[arg(long, value_name = "D", help = DEVICE_HELP)]
    device: String,
    /// Keep the smallest case so far in this file [default: print the last]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Stop with the smallest case so far after this long
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_time)]
    time: Duration,
    /// How many candidates to try at once [default: one for each core, up to 8; 2 on a GPU]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<u8>>,
    #[command(flatten)]
    code: CodeFlags,
    #[command(flatten)]
    allow: AllowFlags,
    #[command(flatten)]
    sub_groups: SubGroupFlag,
    #[command(flatten)]
    launch: LaunchFlags,
    /// Print one JSON object
    #[arg(long, requires = "out")]
    json: bool,
}

pub fn main(args: &Args) -> Result<Status> {
    let (case, started) =
        (args.sub_groups.apply(args.launch.read_case(&args.case)?), Instant::now());
    let out = args.out.as_deref().map(|out| destination(out, &case)).transpose()?;
    let reduced = reduce(args, &case, out.as_ref())?;
    match &out {
        Some(out) => out.write(reduced.case.to_string())?,
        None => print(reduced.case.to_string())?,
    }
    let symptom = reduced.symptom.as_ref().map(ToString::to_string).unwrap_or_default();
    if args.json {
        return print_line(json!({
            "case": args.case.to_string_lossy(),
            "out": args.out.as_deref().map(Path::to_string_lossy),
        "kind": reduced.symptom.as_ref().map(Symptom::kind),
        "symptom": symptom,
            "lines": reduced.lines,
            "tests": reduced.tests,
            "complete": reduced.is_complete,
            "seconds": started.elapsed().as_secs_f64(),
        }))
        .map(|()| Status::Well);
    }
    warn(format_args!(
        "{}: {symptom} in {}, after {} in {}{}",
        args.out.as_ref().unwrap_or(&args.case).display(),
        counted(reduced.lines as u64, "line"),
        counted(reduced.tests, "test"),
        shown(started.elapsed()),
        if reduced.is_complete { "" } else { "; stopped early, so reduce the result to go on" },
    ));
    Ok(Status::Well)
}

fn reduce(args: &Args, case: &Case, out: Option<&Destination>) -> Result<Reduced> {
    let mut device = JudgedDevice::open(&args.device, args.launch.clone(), args.code)?;
    let mut judging = DiffOptions::default();
    judging.code = device.code_for(case);
    judging.allow.clone_from(&args.allow.allow);
    judging.time_limit = Some(args.launch.timeout);
    let mut devices = vec![device.taking(judging.code)?];
    let most = if devices[0].info().kind == DeviceKind::Gpu { 2 } else { MOST_JOBS };
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    for _ in 1..args.jobs.map_or(cores.min(most), |jobs| jobs.get().into()) {
        devices.push(device.another(judging.code)?);
    }
    let judge = Judge::new(args.launch.open("cpu", Default::default())?, judging);

    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // The second one ends the process.
        flag::register_conditional_default(signal, stop.clone())?;
        flag::register(signal, stop.clone())?;
    }
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")?;
    let bar =
        ProgressBar::new_spinner().with_style(style).with_message("running the case as it is");
    bar.enable_steady_tick(Duration::from_millis(200));
    let has_warned = Mutex::new(false);
    let follow = |progress: &Progress<'_>| {
        let lines = counted(progress.lines as u64, "line");
        let items = counted(progress.work_items, "work-item");
        bar.set_message(format!("{lines}, {items}, after {}", counted(progress.tests, "test")));
        if let Some(Err(error)) =
            out.filter(|_| progress.is_new).map(|out| out.write(progress.best.to_string()))
            && !std::mem::replace(
                &mut has_warned.lock().unwrap_or_else(PoisonError::into_inner),
                true,
            )
        {
            bar.suspend(|| warn(format_args!("warning: {error:#}")));
        }
    };
    let mut options = ReduceOptions::default();
    (options.time_budget, options.stop) = (Some(args.time), Some(&*stop));
    options.progress = Some(&follow);
    let reduced = reduce_on(case, &judge, &devices, &options);
    bar.finish_and_clear();
    reduced.map_err(|error| match error {
        ReduceError::Case(error) => error.into(),
        ReduceError::Judge(refkern::diff::Error::Case(error)) => error.into(),
        ReduceError::Judge(error) => error.into(),
        other => Error::new(other).context(format!(
            "{} on {}",
            case.path.display(),
            devices[0].info().name
        )),
    })
}

/// The file to write, which can be neither the case nor its source or data.
fn destination(out: &Path, case: &Case) -> Result<Destination> {
    let destination = Destination::new("--out", out)?;
    ensure!(destination.spare([&case.path]).is_ok(), "--out: {} is the case itself", out.display());
    if let Ok(existing) = fs::metadata(out) {
        ensure!(
            existing.is_file() && (existing.len() == 0 || Case::read(out).is_ok()),
            "--out: {} exists and is no case file, so it is not overwritten",
            out.display()
        );
    }
    destination.spare_cases(std::slice::from_ref(&case.path), |_| Ok(case.clone()))?;
    Ok(destination)
}
