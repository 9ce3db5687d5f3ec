//! `refkern exec`: runs a program with refkern as its only OpenCL platform.

mod child;
mod judge;
mod relay;
mod stats;
mod verdicts;

use std::{
    env,
    ffi::OsString,
    fs,
    num::NonZeroU16,
    path::{self, Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result};
use refkern::{DeviceInfo, DeviceKind, diff::DiffOptions};
use refkern_icd::{
    channel::Receiver,
    judging,
    settings::{Settings, StatsSettings},
};
use tempfile::TempDir;

use self::{
    judge::{JudgeFlags, Running},
    relay::Relay,
    stats::StatsFolder,
};
use crate::{
    check_flags::{AllowFlags, LikeFlags},
    destination::Destination,
    gate::GateFlags,
    icd,
    options::{LaunchFlags, SubGroupFlag, parse_time},
    output::warn,
    stats::CountingFlags,
};

/// The status of a process whose libraries the system could not find.
const NOT_LOADED: u8 = 127;
/// Says which devices the SYCL runtime may list.
const SYCL_DEVICES: &str = "SYCL_DEVICE_ALLOWLIST";

#[derive(clap::Args)]
pub struct Args {
    /// Check only bounds and barriers, which is faster
    #[arg(long)]
    no_check: bool,
    /// The type that the device says it is; a GPU has a GPU's limits too
    #[arg(long = "as", value_name = "TYPE", default_value = "cpu", value_parser = ["cpu", "gpu"])]
    device_type: String,
    #[command(flatten)]
    like: LikeFlags,
    #[command(flatten)]
    judge: JudgeFlags,
    #[command(flatten)]
    allow: AllowFlags,
    #[command(flatten)]
    sub_groups: SubGroupFlag,
    /// Stop a launch, or compiling for it, after this long, such as 10s or 2m [default: never, but
    /// 60s on a judged device]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    timeout: Option<Duration>,
    /// Threads for a launch [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroU16>,
    /// Save launches in this folder, as case files
    #[arg(long, value_name = "DIR")]
    capture: Option<PathBuf>,
    /// Write findings to this file as JSON lines, in place of standard error
    #[arg(long, value_name = "FILE")]
    findings: Option<PathBuf>,
    #[command(flatten)]
    gate: GateFlags,
    /// Count what each line of each kernel does, and write that in this folder
    #[arg(long, value_name = "DIR")]
    stats: Option<PathBuf>,
    #[command(flatten)]
    counting: CountingFlags,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// Gives the exit status.
pub fn main(args: &Args) -> Result<u8> {
    let temporary = temporary_folder()?;
    let scratch = temporary.path();
    // Some loaders join a file's name to the folder's with nothing between.
    let vendors = scratch.join("vendors/");
    icd::install(&vendors)?;
    let judge = start_judge(args)?;
    let device = judge.as_ref().map(|judge| &judge.device);
    let settings = settings(args, device, scratch)?;
    let findings = args.findings.as_deref().map(|path| findings_file(args, path)).transpose()?;
    let gate = args.gate.open(|destination| spare_inputs(args, destination))?;
    let stats = args.stats.as_deref().map(StatsFolder::new).transpose()?;
    let channel = Receiver::new(scratch).context("cannot listen for the platform's records")?;

    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]).envs(settings.to_env()).envs([channel.to_env()]);
    command.env(judging::VARIABLE, judge.as_ref().map(|own| &*own.address).unwrap_or_default());
    let mut relay = Relay::new(channel, findings, gate, stats);
    command.env("OCL_ICD_VENDORS", vendors).env_remove("OCL_ICD_FILENAMES");
    // DPC++ comes with a list that hides every OpenCL device but Intel's.
    if env::var_os(SYCL_DEVICES).is_none() {
        command.env(SYCL_DEVICES, "BackendName:opencl");
    }
    let status = child::run(&mut command, || relay.pass_on())?;

    if status == NOT_LOADED && !relay.was_loaded() {
        warn(
            "refkern: if libOpenCL.so.1 is missing, install an OpenCL loader: ocl-icd-libopencl1 on Debian and Ubuntu, ocl-icd on Fedora, Arch and conda-forge",
        );
    }
    let ours = relay.finish(settings.checked, device);
    Ok(if status == 0 || status == 1 && ours.has_failed { ours.status.code() } else { status })
}

/// Its path is absolute, since programs change folder.
fn temporary_folder() -> Result<TempDir> {
    let make = |place| tempfile::Builder::new().prefix("refkern-exec-").tempdir_in(place);
    path::absolute(env::temp_dir()).and_then(make).context("cannot make a temporary folder")
}

fn start_judge(args: &Args) -> Result<Option<Running>> {
    let mut options = DiffOptions::default();
    options.allow.clone_from(&args.allow.allow);
    options.threads = args.threads.map(|threads| threads.get().into());
    options.time_limit = args.timeout.or(options.time_limit);
    let timeout = options.time_limit.unwrap_or(Duration::MAX);
    args.judge.start(LaunchFlags { threads: args.threads, timeout }, options)
}

fn findings_file(args: &Args, path: &Path) -> Result<Destination> {
    let destination = Destination::new("--findings", path)?;
    destination.spare(args.gate.input())?;
    spare_inputs(args, &destination).map(|()| destination)
}

fn spare_inputs(args: &Args, destination: &Destination) -> Result<()> {
    destination.spare(args.like.profile())?;
    destination.spare(&args.command)
}

/// `judged` is the device of `--device`.
fn settings(args: &Args, judged: Option<&DeviceInfo>, scratch: &Path) -> Result<Settings> {
    let mut settings = Settings::default();
    settings.checked = !args.no_check;
    settings.as_gpu =
        args.device_type == "gpu" || judged.is_some_and(|device| device.kind == DeviceKind::Gpu);
    settings.allow.clone_from(&args.allow.allow);
    settings.time_limit = args.timeout;
    settings.threads = args.threads.map(|threads| threads.get().into());
    settings.sub_group_size = args.sub_groups.sub_group_size;
    // A test runner would hide what the platform itself wrote to standard error.
    settings.quiet = true;
    let counting = StatsSettings { model: args.counting.model()?, sample: args.counting.sample };
    settings.stats = args.stats.as_ref().map(|_| counting);
    if let Some(model) = args.like.apply(Default::default())?.like.or(judged.cloned()) {
        refkern::profile::save(&model, settings.like.insert(scratch.join("like.toml")))?;
    }
    if let Some(folder) = &args.capture {
        let made = fs::create_dir_all(folder).and_then(|()| path::absolute(folder));
        settings.capture = Some(made.with_context(|| format!("--capture {}", folder.display()))?);
    }
    Ok(settings)
}
