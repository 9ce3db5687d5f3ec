//! `refkern fuzz`: a campaign of generated kernels on one device.

mod display;

use std::{
    env,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use refkern::{
    DeviceInfo, DeviceOptions,
    fuzz::{
        Features,
        campaign::{Campaign, Known, Shard, Summary},
    },
    opencl::KernelCode,
};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};

use crate::{
    options::{DEVICE_HELP, ENGINES, ENGINES_WORKER, isolated, own_executable, parse_time},
    output::Status,
};
use display::Display;

/// No program is built twice, so a driver's cache would only fill the disk.
const NO_CACHES: [(&str, &str); 5] = [
    ("POCL_KERNEL_CACHE", "0"),
    ("CUDA_CACHE_DISABLE", "1"),
    ("NEO_CACHE_PERSISTENT", "0"),
    ("AMD_COMGR_CACHE", "0"),
    ("MESA_SHADER_CACHE_DISABLE", "true"),
];

/// Compilers free and allocate small blocks all the time, and glibc keeps only 7 of each size at
/// hand. Other C libraries ignore this.
const QUICK_MALLOC: (&str, &str) = (
    "GLIBC_TUNABLES",
    "glibc.malloc.tcache_count=4000:glibc.malloc.top_pad=16777216:glibc.malloc.hugetlb=1",
);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true))]
pub struct Args {
    #[arg(long, value_name = "D", group = "subject", help = DEVICE_HELP)]
    device: Option<String>,
    /// In place of a device, hold refkern's own engines against one another
    #[arg(long, group = "subject")]
    engines: bool,
    /// Send the device each kernel as SPIR-V, which refkern writes
    #[arg(long, conflicts_with_all = ["engines", "merge"])]
    spirv: bool,
    /// Run nothing, and add the results of these folders to --out
    #[arg(long, value_name = "DIR", group = "subject", num_args = 1.., requires = "out",
          conflicts_with_all = ["seed", "count", "time", "shard", "without", "jobs", "batch", "timeout", "stop_at_hang", "reduce_time", "no_reduce"])]
    merge: Vec<PathBuf>,
    /// Keep the results here, and go on from those that are there [default: fuzz-DRIVER]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The first seed
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Try this many seeds, all shards together; with 0, only reduce what was found
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Stop after this long, such as 60s or 8h [default: at --count, or at Ctrl-C]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    time: Option<Duration>,
    /// Take one of N equal parts of the seeds, numbered from 0 or from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// A list of known failures, one cause or a few of its words to a line
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
    /// Keep these built-ins or groups of features out of the kernels
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    without: Vec<String>,
    /// How many copies of the driver work at once [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The most kernels in one program
    #[arg(long, value_name = "N", default_value_t = Campaign::new("").batch)]
    batch: NonZeroUsize,
    /// A build or a launch that takes longer is a hang
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = parse_time)]
    timeout: Duration,
    /// End at the first launch that hangs, and never try it again: for a shared GPU
    #[arg(long)]
    stop_at_hang: bool,
    /// Reduce each failure for at most this long
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = parse_time)]
    reduce_time: Duration,
    /// Leave failures as they are found
    #[arg(long, conflicts_with = "reduce_time")]
    no_reduce: bool,
    /// Print a JSON line for each cause, and a last one with the counts
    #[arg(long)]
    json: bool,
}

impl Args {
    fn narrow(&self, features: Features) -> Result<Features> {
        Ok(self.without.iter().try_fold(features, |all, name| all.without(name))?)
    }
}

pub fn main(args: &Args) -> Result<Status> {
    let mut campaign = campaign(args)?;
    let display = Display::new(args.json, args.time)?;
    let summary = match &args.device {
        Some(name) => on_device(name, args, &mut campaign, &display)?,
        None if args.engines => {
            campaign.features = Some(args.narrow(Features::default())?);
            campaign.engines_worker = Some((own_executable()?, vec![ENGINES_WORKER.into()]));
            require_work(&campaign)?;
            campaign.run_on_engines(|summary| display.update(summary))?
        }
        None => campaign.merge(&args.merge)?,
    };
    display.finish(&summary, &campaign.folder)?;
    let run = summary.run;
    ensure!(
        run.compared() > 0 || run.discarded == 0,
        "every kernel was discarded; is --timeout too short?"
    );
    Ok(if summary.new_failures().next().is_some() { Status::Fault } else { Status::Well })
}

fn campaign(args: &Args) -> Result<Campaign> {
    let mut campaign = Campaign::new(args.out.clone().unwrap_or("fuzz-engines".into()));
    (campaign.first_seed, campaign.count, campaign.time) = (args.seed, args.count, args.time);
    campaign.shard = args.shard.unwrap_or_default();
    campaign.jobs = args.jobs.unwrap_or(campaign.jobs);
    (campaign.batch, campaign.launch_limit) = (args.batch, args.timeout);
    campaign.reduce_limit = if args.no_reduce { Duration::ZERO } else { args.reduce_time };
    campaign.stop_at_hang = args.stop_at_hang;
    campaign.known = args.known.as_ref().map(Known::read).transpose()?.unwrap_or_default();
    for signal in [SIGINT, SIGTERM] {
        // The first lets the kernels in hand finish; the second does not wait for a hung driver.
        flag::register_conditional_default(signal, campaign.stop.clone())?;
        flag::register(signal, campaign.stop.clone())?;
    }
    Ok(campaign)
}

fn on_device(
    name: &str,
    args: &Args,
    campaign: &mut Campaign,
    display: &Display,
) -> Result<Summary> {
    let scratch = tempfile::tempdir().context("cannot make a folder for the driver's files")?;
    let options = device_options(args, scratch.path())?;
    let open = || refkern::open_device_with(name, &options);
    let info = open()?.info().clone();
    ensure!(
        !args.spirv || !info.spirv_versions.is_empty(),
        "--spirv: {} takes no SPIR-V",
        info.name
    );
    campaign.sends_spirv = args.spirv;
    campaign.features = Some(args.narrow(Features::for_device(&info))?);
    campaign.folder = args.out.clone().unwrap_or_else(|| default_folder(&info, args.spirv));
    require_work(campaign)?;
    Ok(campaign.run(open, |summary| display.update(summary))?)
}

fn require_work(campaign: &Campaign) -> Result<()> {
    let folder = &campaign.folder;
    ensure!(
        campaign.count != Some(0) || folder.exists(),
        "--count 0: there is no campaign in {}",
        folder.display()
    );
    Ok(())
}

fn default_folder(device: &DeviceInfo, is_spirv: bool) -> PathBuf {
    let title = match ENGINES.contains(&device.name.as_str()) {
        true => format!("fuzz {}", device.name),
        false => format!("fuzz {} {}", device.platform, device.driver),
    };
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words
        .chain(is_spirv.then_some("spirv"))
        .collect::<Vec<_>>()
        .join("-")
        .to_ascii_lowercase()
        .into()
}

fn device_options(args: &Args, scratch: &Path) -> Result<DeviceOptions> {
    let mut options = isolated(if args.spirv { KernelCode::Spirv } else { KernelCode::Original })?;
    options.cpu.threads = Some(1);
    if let Some(worker) = &mut options.opencl.worker {
        worker.build_limit = args.timeout;
        worker.env.extend(NO_CACHES.map(|(name, value)| (name.into(), value.into())));
        let (name, value) = QUICK_MALLOC;
        worker.env.push((name.into(), env::var_os(name).unwrap_or(value.into())));
        // A driver that crashes leaves its files behind.
        worker.env.extend(["POCL_CACHE_DIR", "TMPDIR"].map(|name| (name.into(), scratch.into())));
    }
    Ok(options)
}
