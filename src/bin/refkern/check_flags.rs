//! The flags that say what counts as a fault: `--allow` and `--like`.

use std::path::Path;

use anyhow::{Context, Result};
use refkern::{
    Allow, Device, DeviceInfo, DeviceOptions, LaunchOptions, Program, case::Case,
    frontend::Diagnostics,
};

use crate::options::isolated;

#[derive(clap::Args)]
pub struct AllowFlags {
    /// Do not report this kind of finding, or with `hand-off` those races; once for each
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    pub allow: Vec<Allow>,
}

impl AllowFlags {
    pub fn apply(&self, options: LaunchOptions) -> LaunchOptions {
        self.allow.iter().copied().fold(options, LaunchOptions::allow)
    }
}

#[derive(clap::Args)]
pub struct LikeFlags {
    /// Keep to the limits and extensions of this device, or of a profile: a .toml file, or a name that `devices` lists
    #[arg(long, value_name = "D")]
    like: Option<String>,
}

impl LikeFlags {
    pub fn apply(&self, mut options: DeviceOptions) -> Result<DeviceOptions> {
        options.like = self.like.as_deref().map(describe).transpose().context("--like")?;
        Ok(options)
    }

    /// The file that `--like` names, if it names one.
    pub fn profile(&self) -> Option<&Path> {
        self.like.as_deref().map(Path::new).filter(|path| names_a_profile(path))
    }

    /// Compiles a case for a device that was opened with these flags.
    pub fn compile(&self, case: &Case, device: &Device) -> Result<(Program, Diagnostics)> {
        Ok(match self.like {
            Some(_) => case.compile_for(device.info())?,
            None => case.compile_with_warnings()?,
        })
    }
}

pub fn names_a_profile(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// The limits in a profile, or of the device of this name.
pub fn describe(name: &str) -> Result<DeviceInfo> {
    if names_a_profile(Path::new(name)) {
        return Ok(refkern::profile::read(name)?);
    }
    if let Some(shipped) = refkern::profile::named(name) {
        return Ok(shipped);
    }
    Ok(refkern::open_device_with(name, &isolated(Default::default())?)?.info().clone())
}
