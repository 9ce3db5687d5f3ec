//! The environment variables that configure the platform. `docs/platform.md` lists them.
//! What it reports back is in [`record`](crate::record).

use std::{env, ffi::OsString, fmt::Display, num::NonZeroU64, path::PathBuf, time::Duration};

use refkern_runtime::{Allow, Error, ErrorKind, Result, stats::Model};
use serde::{Deserialize, Serialize};

const CHECK: &str = "REFKERN_CHECK";
const AS: &str = "REFKERN_AS";
const LIKE: &str = "REFKERN_LIKE";
const ALLOW: &str = "REFKERN_ALLOW";
const TIMEOUT: &str = "REFKERN_TIMEOUT";
const THREADS: &str = "REFKERN_THREADS";
const SUB_GROUP_SIZE: &str = "REFKERN_SUB_GROUP_SIZE";
const RECORDS: &str = "REFKERN_RECORDS";
const QUIET: &str = "REFKERN_QUIET";
const REPEAT: &str = "REFKERN_REPEAT";
const STATS: &str = "REFKERN_STATS";
const CAPTURE: &str = "REFKERN_CAPTURE";

/// How the platform behaves. By default every check is on, and findings go to standard error.
/// Paths should be absolute, since programs change folder.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// Whether to run every check, or only those that keep the host safe.
    pub checked: bool,
    /// Whether the device says that it is a GPU, and without a profile has a GPU's limits.
    pub as_gpu: bool,
    /// The file or the name of a profile whose limits and extensions the device keeps to.
    pub like: Option<PathBuf>,
    /// Findings to leave out.
    pub allow: Vec<Allow>,
    /// How long one launch may run, and how long the JIT may compile for it.
    pub time_limit: Option<Duration>,
    /// Threads for one launch; by default one for each core.
    pub threads: Option<usize>,
    /// Work-items in a sub-group, for kernels that require no size; by default the device's.
    pub sub_group_size: Option<u32>,
    /// A file to append [`Record`](crate::record::Record)s to. Many processes may share it.
    pub records: Option<PathBuf>,
    /// Whether to keep records off standard error.
    pub quiet: bool,
    /// A folder to save launches in, as case files.
    pub capture: Option<PathBuf>,
    /// Whether to tell a fault in every command that has it, and not only in the first.
    pub repeats: bool,
    /// How to count each launch, if that is wanted.
    pub stats: Option<StatsSettings>,
}

/// How launches are counted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StatsSettings {
    /// The GPU to assume.
    pub model: Model,
    /// Count only this many work-groups of each launch.
    pub sample: Option<NonZeroU64>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            checked: true,
            as_gpu: false,
            like: None,
            allow: Vec::new(),
            time_limit: None,
            threads: None,
            sub_group_size: None,
            records: None,
            quiet: false,
            capture: None,
            repeats: false,
            stats: None,
        }
    }
}

impl Settings {
    /// Every variable and its value, for [`Command::envs`](std::process::Command::envs).
    pub fn to_env(&self) -> Vec<(&'static str, OsString)> {
        let switch = |on: bool| u8::from(on).to_string().into();
        let path = |path: &Option<PathBuf>| path.clone().unwrap_or_default().into();
        let allowed: Vec<String> = self.allow.iter().map(Allow::to_string).collect();
        let limit = self.time_limit.map(|limit| humantime::format_duration(limit).to_string());
        vec![
            (CHECK, switch(self.checked)),
            (AS, if self.as_gpu { "gpu" } else { "cpu" }.into()),
            (LIKE, path(&self.like)),
            (ALLOW, allowed.join(",").into()),
            (TIMEOUT, limit.unwrap_or_default().into()),
            (THREADS, self.threads.map(|count| count.to_string()).unwrap_or_default().into()),
            (SUB_GROUP_SIZE, self.sub_group_size.map(|n| n.to_string()).unwrap_or_default().into()),
            (RECORDS, path(&self.records)),
            (QUIET, switch(self.quiet)),
            (CAPTURE, path(&self.capture)),
            (REPEAT, switch(self.repeats)),
            (
                STATS,
                self.stats
                    .and_then(|own| serde_json::to_string(&own).ok())
                    .unwrap_or_default()
                    .into(),
            ),
        ]
    }

    /// The settings of this process. An empty variable counts as unset.
    pub fn from_env() -> Result<Settings> {
        let value = |name| env::var_os(name).filter(|value| !value.is_empty());
        let either = |name, [no, yes]: [&str; 2]| {
            parsed(name, value(name), |text| match text {
                _ if text == no || text == yes => Ok(text == yes),
                _ => Err(format!("it must be {no} or {yes}")),
            })
        };
        let list = |text: &str| text.split(',').map(|name| name.trim().parse()).collect();
        Ok(Settings {
            checked: either(CHECK, ["0", "1"])?.unwrap_or(true),
            as_gpu: either(AS, ["cpu", "gpu"])?.unwrap_or(false),
            like: value(LIKE).map(PathBuf::from),
            allow: parsed::<Vec<Allow>, Error>(ALLOW, value(ALLOW), list)?.unwrap_or_default(),
            time_limit: parsed(TIMEOUT, value(TIMEOUT), humantime::parse_duration)?,
            threads: parsed(THREADS, value(THREADS), str::parse)?,
            sub_group_size: parsed(SUB_GROUP_SIZE, value(SUB_GROUP_SIZE), parse_sub_group_size)?,
            records: value(RECORDS).map(PathBuf::from),
            quiet: either(QUIET, ["0", "1"])?.unwrap_or(false),
            capture: value(CAPTURE).map(PathBuf::from),
            repeats: either(REPEAT, ["0", "1"])?.unwrap_or(false),
            stats: parsed(STATS, value(STATS), |text| serde_json::from_str(text))?,
        })
    }
}

/// Reads a sub-group size, from the variable or from the command's flag.
pub fn parse_sub_group_size(text: &str) -> Result<u32, &'static str> {
    let size = text.parse().ok().filter(|size| refkern_ir::SUB_GROUP_SIZES.contains(size));
    size.ok_or("it must be 1, 2, 4, 8, 16, 32 or 64")
}

fn parsed<T, Why: Display>(
    name: &str,
    value: Option<OsString>,
    parse: impl Fn(&str) -> Result<T, Why>,
) -> Result<Option<T>> {
    let Some(value) = value else { return Ok(None) };
    let refusal = |why| Error::new(ErrorKind::Argument, format!("{name} is {value:?}: {why}"));
    parse(&value.to_string_lossy()).map(Some).map_err(refusal)
}
