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
    diff::{self, DiffOptions, Failure, Judge, Judgement},
    opencl::KernelCode,
};

pub use self::bound::{BoundFlags, bound_hints};
use crate::{
    check_flags::{AllowFlags, LikeFlags},
    destination::Destination,
    judged_device::{CodeFlags, JudgedDevice},
    options::{DEVICE_HELP, LaunchFlags, SubGroupFlag},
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
    #[command(flatten)]
    code: CodeFlags,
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
    let mut session = Session::open(args)?;
    let plot = args.plot.as_deref().map(|path| plot_file(path, args)).transpose()?;
    let mut plotted = Vec::new();
    let status = output::each_case(&args.cases, args.json, |path| {
        let (judgement, code) =
            session.judge(&args.sub_groups.apply(args.launch.read_case(path)?))?;
        match args.json {
            true => print_line(json::line(path, &judgement, code))?,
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
    device: Option<JudgedDevice>,
    options: DiffOptions,
}

impl<'a> Session<'a> {
    fn open(args: &'a Args) -> Result<Session<'a>> {
        let engine = args.like.apply(Default::default())?;
        let mut options = DiffOptions::default();
        options.like = engine.like.clone();
        options.allow = args.allow.allow.clone();
        options.time_limit = Some(args.launch.timeout);
        options.threads = args.launch.threads.map(|threads| threads.get().into());
        options.always = args.sets;
        args.bounds.state(&mut options)?;
        let device = args
            .device
            .as_ref()
            .map(|name| JudgedDevice::open(name, args.launch.clone(), args.code));
        let device = device.transpose()?;
        Ok(Session { args, reference: args.launch.open("cpu", engine)?, device, options })
    }

    /// Gives too what the device was sent, if there is a device.
    fn judge(&mut self, case: &Case) -> Result<(Judgement, Option<KernelCode>)> {
        let style = ProgressStyle::with_template("judging {wide_bar} {percent:>3}% {eta:>4}")?;
        let bar = ProgressBar::no_length().with_style(style);
        let mut options = self.options.clone();
        let shown = bar.clone();
        options.progress = Some(Arc::new(move |done, all| {
            shown.set_length(all);
            shown.set_position(done);
        }));
        let judge = |options| Judge::new(self.reference.clone(), options);
        let judgement = match (&mut self.device, &self.args.against) {
            (Some(device), _) => {
                options.code = device.code_for(case);
                let mut judged = judge(options.clone()).device(case, &device.taking(options.code)?);
                if let Ok(Some(Failure::Driver(error))) = judged.as_ref().map(Judgement::failure)
                    && let Some(code) = device.after_refusal(options.code, error)
                {
                    options.code = code;
                    judged = judge(options.clone()).device(case, &device.taking(code)?);
                }
                judged
            }
            (None, Some(saved)) => judge(options.clone()).saved(case, saved),
            (None, None) => unreachable!("clap requires one of them"),
        };
        bar.finish_and_clear();
        // A compiler's diagnostics are shown as they are for `run`.
        let code = self.device.is_some().then_some(options.code);
        judgement.map(|judgement| (judgement, code)).map_err(|error| match error {
            diff::Error::Case(error) => error.into(),
            diff::Error::Runtime(error) => error.into(),
            other => other.into(),
        })
    }
}
