//! `refkern stats`: what each line of a kernel does.

use std::{
    num::NonZeroU64,
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use refkern::{
    Device, Finding,
    case::Case,
    stats::{Counting, Model, Stats},
};
use refkern_report::stats::{html, json, lcov, text};

use crate::{
    check_flags::{AllowFlags, LikeFlags},
    destination::Destination,
    findings,
    options::{LaunchFlags, SubGroupFlag},
    output::{self, Status, print, print_line},
};

#[derive(clap::Args)]
pub struct Args {
    /// Case files
    #[arg(required = true, value_name = "CASE")]
    cases: Vec<PathBuf>,
    #[command(flatten)]
    counting: CountingFlags,
    /// Write a page with a heat map, and a picture of each access
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the coverage of all the cases as an lcov tracefile
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
    /// Do not look for races, undefined values and overflows
    #[arg(long)]
    no_check: bool,
    #[command(flatten)]
    allow: AllowFlags,
    #[command(flatten)]
    like: LikeFlags,
    #[command(flatten)]
    sub_groups: SubGroupFlag,
    #[command(flatten)]
    launch: LaunchFlags,
    /// Print one JSON object for each case
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct CountingFlags {
    /// Count only N work-groups of each launch, spread evenly over it
    #[arg(long, value_name = "N")]
    pub sample: Option<NonZeroU64>,
    /// Work-items in a warp, for statistics
    #[arg(long, value_name = "N", default_value_t = Model::default().warp)]
    warp: u32,
    /// Bytes in a sector of global memory, for statistics
    #[arg(long, value_name = "N", default_value_t = Model::default().sector_bytes)]
    sector_bytes: u32,
    /// Banks of local memory, for statistics
    #[arg(long, value_name = "N", default_value_t = Model::default().banks)]
    banks: u32,
    /// Bytes in a bank, for statistics
    #[arg(long, value_name = "N", default_value_t = Model::default().bank_bytes)]
    bank_bytes: u32,
}

impl CountingFlags {
    pub fn model(&self) -> Result<Model> {
        let CountingFlags { warp, sector_bytes, banks, bank_bytes, .. } = *self;
        let model = Model { warp, sector_bytes, banks, bank_bytes };
        Ok(model.check().map(|()| model)?)
    }
}

pub fn main(args: &Args) -> Result<Status> {
    args.counting.model()?;
    let open = |flag, path: &Option<PathBuf>| {
        path.as_deref().map(|path| file(flag, path, args)).transpose()
    };
    let (page, tracefile) = (open("--html", &args.html)?, open("--lcov", &args.lcov)?);
    let device = args.launch.open("cpu", args.like.apply(Default::default())?)?;
    let mut all = Vec::new();
    let status = output::each_case(&args.cases, args.json, |path| {
        let case = args.sub_groups.apply(args.launch.read_case(path)?);
        let (stats, found) = count(&case, &device, args)?;
        if args.json {
            let mut line = json(&stats);
            (line["case"], line["findings"]) =
                (path.to_string_lossy().into(), findings::to_json(&found));
            print_line(line)?;
        } else {
            found.iter().for_each(|finding| findings::show(finding, case.global.len()));
            print(text(&stats))?;
        }
        let status =
            if found.is_empty() && !stats.timed_out { Status::Well } else { Status::Fault };
        all.push(stats);
        Ok(status)
    })?;
    if !all.is_empty() {
        page.map_or(Ok(()), |file| file.write(html(&all)))?;
        tracefile.map_or(Ok(()), |file| file.write(lcov(&all)))?;
    }
    Ok(status)
}

fn file(flag: &'static str, path: &Path, args: &Args) -> Result<Destination> {
    let destination = Destination::new(flag, path)?;
    destination.spare(args.like.profile())?;
    destination.spare_cases(&args.cases, |path| args.launch.read_case(path))?;
    Ok(destination)
}

/// The counts of all the case's launches together, and their findings.
fn count(case: &Case, device: &Device, args: &Args) -> Result<(Stats, Vec<Finding>)> {
    let (program, _) = args.like.compile(case, device)?;
    let (sender, launches) = mpsc::channel();
    let mut counting = Counting::new(args.counting.model()?, move |stats| _ = sender.send(stats));
    counting.sample = args.counting.sample;
    let style = ProgressStyle::with_template("counting {wide_bar} {percent:>3}% {eta:>4}")?;
    let bar = ProgressBar::no_length().with_style(style);
    if !bar.is_hidden() {
        let shown = bar.clone();
        counting.progress = Some(Arc::new(move |done, all| {
            if done % all.div_ceil(1000) == 0 {
                shown.set_length(all);
                shown.set_position(done);
            }
        }));
    }
    let options = args.allow.apply(args.launch.launch_options()).checked(!args.no_check);
    let launched = case.load(&case.build(&program, device)?)?.launch(&options.counting(counting));
    bar.finish_and_clear();
    let findings = launched?.report.findings;
    let sum = launches.try_iter().reduce(|mut sum: Stats, later| {
        sum.add(later);
        sum
    });
    let why = "nothing was counted: no work-item ran, or compiling passed the time limit";
    let mut stats = sum.with_context(|| format!("{}: {why}", case.path.display()))?;
    stats.kernel = refkern::frontend::spirv::demangle(&stats.kernel).to_string();
    Ok((stats, findings))
}
