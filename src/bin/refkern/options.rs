//! The flags that subcommands share, and the devices that they describe.

use std::{num::NonZeroU16, path::Path, time::Duration};

use anyhow::{Context, Result};
use refkern::{
    Device, DeviceOptions, LaunchOptions,
    case::Case,
    opencl::{KernelCode, WorkerCommand},
};
use refkern_icd::settings::parse_sub_group_size;

/// The hidden subcommand that drives an OpenCL device for its parent.
pub const WORKER: &str = "opencl-worker";
/// The one that runs refkern's engines for `fuzz --engines`.
pub const ENGINES_WORKER: &str = "engines-worker";

/// Drivers' compilers take seconds to start on a busy host.
const LEAST_BUILD_LIMIT: Duration = Duration::from_secs(5);

/// The names of refkern's own devices: the JIT and the interpreter.
pub const ENGINES: [&str; 2] = ["cpu", "interpreter"];

pub const DEVICE_HELP: &str =
    "cpu, interpreter, gpu, opencl, or part of an OpenCL device's or platform's name";

pub fn own_executable() -> Result<std::path::PathBuf> {
    std::env::current_exe().context("cannot find refkern's own executable")
}

/// Options under which an OpenCL driver runs in a worker, so that its crash or hang is a result.
pub fn isolated(code: KernelCode) -> Result<DeviceOptions> {
    let mut options = DeviceOptions::default();
    options.opencl.worker = Some(WorkerCommand::new(own_executable()?, [WORKER]));
    options.opencl.code = code;
    Ok(options)
}

#[derive(Clone, clap::Args)]
pub struct LaunchFlags {
    /// Threads for the JIT [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroU16>,
    /// Stop compiling, or a launch, after this long, such as 10s, 500ms or 2m
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = parse_time)]
    pub timeout: Duration,
}

#[derive(clap::Args)]
pub struct SubGroupFlag {
    /// Work-items in a sub-group, for kernels that require no size: 1, 2, 4, 8, 16, 32 or 64
    #[arg(long, value_name = "N", value_parser = parse_sub_group_size)]
    pub sub_group_size: Option<u32>,
}

impl SubGroupFlag {
    /// The flag takes the place of the case's own key.
    pub fn apply(&self, mut case: Case) -> Case {
        case.sub_group_size = self.sub_group_size.or(case.sub_group_size);
        case
    }
}

pub fn parse_time(text: &str) -> Result<Duration> {
    let time = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds)?,
        Err(_) => humantime::parse_duration(text)?,
    };
    anyhow::ensure!(!time.is_zero(), "a time must be more than zero");
    Ok(time)
}

impl LaunchFlags {
    pub fn launch_options(&self) -> LaunchOptions {
        LaunchOptions::new().time_limit(self.timeout)
    }

    /// Reads a case, which will be compiled under these flags' time limit.
    pub fn read_case(&self, path: &Path) -> Result<Case> {
        let mut case = Case::read(path)?;
        case.compile_limit = Some(self.timeout);
        Ok(case)
    }

    /// Opens a device with these flags' threads and time limit.
    pub fn open(&self, name: &str, mut options: DeviceOptions) -> Result<Device> {
        options.cpu.threads = self.threads.map(|threads| threads.get().into());
        if let Some(worker) = &mut options.opencl.worker {
            worker.build_limit = self.timeout.max(LEAST_BUILD_LIMIT);
        }
        Ok(refkern::open_device_with(name, &options)?)
    }
}
