//! `refkern diff`: is what a device computed wrong, or only different?

mod bound;
mod json;
mod plot;
mod report;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use refkern::{
    Device,
    case::Case,
    diff::{self, DiffOptions, Judge, Judgement},
    opencl::KernelCode,
};

pub use self::bound::{BoundFlags, bound_hints};
use crate::{
    check_flags::{AllowFlags, LikeFlags},
    destination::Destination,
    options::{DEVICE_HELP, LaunchFlags, SubGroupFlag, isolated},
    output::{self, Status, print_line},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("judged").required(true))]
pub struct Args {
    /// Case files
    #[arg(required = true, value_name = "CASE")]
    cases: Vec<PathBuf>,
    #[arg(long, value_name = "D", group = "judged", help = DEVICE_HELP)]
    device: Option<String>,
    /// Judge these saved results, with the arrays arg0, arg1, ...
    #[arg(long, value_name = "OUT.npz", group = "judged")]
    against: Option<PathBuf>,
    /// Send the device refkern's pinned code, not the original source
    #[arg(long, conflicts_with = "against")]
    pinned: bool,
    #[command(flatten)]
    bounds: BoundFlags,
    /// Compute the permitted sets even if all bits are equal, and say how much they decide
    #[arg(long)]
    sets: bool,
    /// Draw where the violations lie
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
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

pub fn main(args: &Args) -> Result<Status> {
    let count = args.cases.len();
    ensure!(
        args.against.is_none() || count == 1,
        "--against holds one case's results, not {count} cases'"
    );
    let session = Session::open(args)?;
    let plot = args.plot.as_deref().map(|path| plot_file(path, args)).transpose()?;
    let mut plotted = Vec::new();
    let status = output::each_case(&args.cases, args.json, |path| {
        let judgement = session.judge(&args.sub_groups.apply(args.launch.read_case(path)?))?;
        match args.json {
            true => print_line(json::line(path, &judgement))?,
            false => report::show(path, &judgement)?,
        }
        let status = report::status(&judgement);
        if plot.is_some() {
            plotted.push((path.display().to_string(), judgement));
        }
        Ok(status)
    })?;
    if let Some(plot) = plot.filter(|_| !plotted.is_empty()) {
        let titled: Vec<_> = plotted.iter().map(|(title, judged)| (&title[..], judged)).collect();
        plot.write(plot::plot(&titled))?;
    }
    Ok(status)
}

/// Done first, so that a wrong path does not cost the whole run.
fn plot_file(path: &Path, args: &Args) -> Result<Destination> {
    let is_svg = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("svg"));
    ensure!(is_svg, "--plot: the name {} must end in .svg", path.display());
    let plot = Destination::new("--plot", path)?;
    plot.spare(&args.against)?;
    plot.spare(args.like.profile())?;
    plot.spare_cases(&args.cases, |path| args.launch.read_case(path))?;
    Ok(plot)
}

/// What the cases of one command share.
struct Session<'a> {
    args: &'a Args,
    reference: Device,
    device: Option<Device>,
    options: DiffOptions,
}

impl<'a> Session<'a> {
    fn open(args: &'a Args) -> Result<Session<'a>> {
        let engine = args.like.apply(Default::default())?;
        let mut options = DiffOptions::default();
        options.code = if args.pinned { KernelCode::Pinned } else { KernelCode::Original };
        options.like = engine.like.clone();
        options.allow = args.allow.allow.clone();
        options.time_limit = Some(args.launch.timeout);
        options.threads = args.launch.threads.map(|threads| threads.get().into());
        options.always = args.sets;
        args.bounds.state(&mut options)?;
        let device =
            args.device.as_ref().map(|name| args.launch.open(name, isolated(options.code)?));
        let device = device.transpose()?;
        Ok(Session { args, reference: args.launch.open("cpu", engine)?, device, options })
    }

    fn judge(&self, case: &Case) -> Result<Judgement> {
        let style = ProgressStyle::with_template("judging {wide_bar} {percent:>3}% {eta:>4}")?;
        let bar = ProgressBar::no_length().with_style(style);
        let mut options = self.options.clone();
        let shown = bar.clone();
        options.progress = Some(Arc::new(move |done, all| {
            shown.set_length(all);
            shown.set_position(done);
        }));
        let mut device = self.device.clone();
        if let Some(name) = &self.args.device
            && options.code == KernelCode::Original
            && !case.can_run_as_written()
        {
            options.code = KernelCode::Pinned;
            device = Some(self.args.launch.open(name, isolated(options.code)?)?);
        }
        let judge = Judge::new(self.reference.clone(), options);
        let judgement = match (&device, &self.args.against) {
            (Some(device), _) => judge.device(case, device),
            (None, Some(saved)) => judge.saved(case, saved),
            (None, None) => unreachable!("clap requires one of them"),
        };
        bar.finish_and_clear();
        // A compiler's diagnostics are shown as they are for `run`.
        judgement.map_err(|error| match error {
            diff::Error::Case(error) => error.into(),
            diff::Error::Runtime(error) => error.into(),
            other => other.into(),
        })
    }
}
