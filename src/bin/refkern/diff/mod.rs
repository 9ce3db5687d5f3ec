//! `refkern diff`: compares what a device computed with what the JIT computes.

mod grouping;
mod subject;
mod verdict;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use refkern::{
    Device, FindingKind, Kernel, LaunchOptions, Program,
    case::{Buffer, Case, Loaded, SavedResults},
    opencl::KernelCode,
    oracle::compare,
};

use self::{
    subject::Subject,
    verdict::{Compared, Judgement},
};
use crate::{
    check_flags::{AllowFlags, LikeFlags},
    options::{DEVICE_HELP, LaunchFlags},
    output::{self, Status, driver_failure, print_line},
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
    allow: AllowFlags,
    #[command(flatten)]
    like: LikeFlags,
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
    let jit = args.launch.open("cpu", args.like.apply(Default::default())?)?;
    let code = if args.pinned { KernelCode::Pinned } else { KernelCode::Original };
    let subject = args.device.as_ref().map(|name| Subject::open(name, &args.launch, code));
    let subject = subject.transpose()?;
    // These give any value, but leave the rest of the kernel defined.
    let options = (args.allow.apply(args.launch.launch_options()))
        .allow(FindingKind::DivideByZero)
        .allow(FindingKind::InvalidConversion);

    output::each_case(&args.cases, args.json, |path| {
        let mut case = Case::read(path)?;
        let program = args.like.compile(&case, &jit)?.0;
        let judgement = match (&subject, &args.against) {
            (Some(subject), _) => judge_device(&mut case, program, &jit, subject, &options)?,
            (None, Some(saved)) => {
                judge_saved(&case, &case.build(&program, &jit)?, saved, &options)?
            }
            (None, None) => unreachable!("clap requires one of them"),
        };
        match args.json {
            true => print_line(judgement.to_json(&case))?,
            false => judgement.show(&case)?,
        }
        Ok(judgement.status())
    })
}

/// Runs the reference, and if it has no finding, lets `judge` use its results.
fn judge_with(
    case: &Case,
    reference: &Kernel,
    options: &LaunchOptions,
    judge: impl FnOnce(&Loaded<'_>) -> Result<Judgement>,
) -> Result<Judgement> {
    let results = case.load(reference)?;
    let findings = results.launch(options)?.report.findings;
    if findings.is_empty() { judge(&results) } else { Ok(Judgement::Undefined(findings)) }
}

/// The buffers to compare. An alias is compared as part of its target.
fn own_buffers(case: &Case) -> impl Iterator<Item = (usize, &Buffer)> {
    case.buffers().filter(|(_, buffer)| !buffer.is_alias())
}

fn judge_device(
    case: &mut Case,
    program: Program,
    jit: &Device,
    subject: &Subject<'_>,
    options: &LaunchOptions,
) -> Result<Judgement> {
    let reference = &case.build(&subject.reread(program)?, jit)?;
    // A refusal counts against the device only if the kernel proves to be free of faults.
    let kernel = subject.build(case, reference.program());
    if let (None, Ok(kernel)) = (&case.local, &kernel) {
        case.local = grouping::common_local_size(case, kernel, reference);
    }
    let case = &*case;
    let run = |expected: &Loaded<'_>| {
        let results = case.load(&kernel?)?;
        let findings = results.launch(options)?.report.findings;
        if !findings.is_empty() {
            return Ok(Judgement::Unfinished(findings));
        }
        let compared = own_buffers(case).map(|(position, &Buffer { scalar, .. })| {
            let comparison = compare(scalar, &expected.read(position)?, &results.read(position)?)?;
            Ok(Compared { position, scalar, comparison })
        });
        compared.collect::<Result<_>>().map(Judgement::Compared)
    };
    judge_with(case, reference, options, |expected| {
        run(expected).or_else(|error| match driver_failure(&error) {
            Some(failure) => Ok(Judgement::Failed(failure.clone())),
            None => Err(error),
        })
    })
}

fn judge_saved(
    case: &Case,
    reference: &Kernel,
    path: &Path,
    options: &LaunchOptions,
) -> Result<Judgement> {
    let mut saved = SavedResults::open(path)?;
    ensure!(
        case.local.is_some() || !grouping::may_vary(reference),
        "{}: the kernel's results may depend on its local size, so `local` must give the one that made {}",
        case.path.display(),
        path.display()
    );
    judge_with(case, reference, options, |expected| {
        let (mut compared, mut absent) = (Vec::new(), Vec::new());
        for (position, buffer) in own_buffers(case) {
            let Some(results) = saved.read(position, buffer)? else {
                absent.push(position);
                continue;
            };
            let comparison = compare(buffer.scalar, &expected.read(position)?, &results)?;
            compared.push(Compared { position, scalar: buffer.scalar, comparison });
        }
        if !absent.is_empty() {
            let initial = case.load(reference)?;
            for position in absent {
                let is_unchanged = *initial.read(position)? == *expected.read(position)?;
                let path = path.display();
                ensure!(
                    is_unchanged,
                    "{path}: it has no array arg{position}, which the kernel changes"
                );
            }
            ensure!(!compared.is_empty(), "{}: it has no array for any buffer", path.display());
        }
        Ok(Judgement::Compared(compared))
    })
}
