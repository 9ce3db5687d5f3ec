//! The device that is judged, and what its compiler is given of each case.

use anyhow::{Result, ensure};
use refkern::{Device, DeviceInfo, Error, ErrorKind, case::Case, opencl::KernelCode};

use crate::{
    options::{LaunchFlags, isolated},
    output::warn,
};

#[derive(Clone, Copy, Default, clap::Args)]
pub struct CodeFlags {
    /// Send the device refkern's pinned code, not the program as it was written
    #[arg(long, requires = "device")]
    pinned: bool,
    /// Send the device SPIR-V, which refkern writes unless the case names a module
    #[arg(long, requires = "device", conflicts_with = "pinned")]
    spirv: bool,
}

impl CodeFlags {
    fn stated(self) -> Option<KernelCode> {
        self.pinned.then_some(KernelCode::Pinned).or(self.spirv.then_some(KernelCode::Spirv))
    }
}

/// One device, which is opened once for each sort of code that it gets.
pub struct JudgedDevice {
    name: String,
    launch: LaunchFlags,
    stated: Option<KernelCode>,
    opened: Vec<(KernelCode, Device)>,
}

impl JudgedDevice {
    pub fn open(name: &str, launch: LaunchFlags, flags: CodeFlags) -> Result<JudgedDevice> {
        let (name, stated) = (name.to_owned(), flags.stated());
        let mut device = JudgedDevice { name, launch, stated, opened: Vec::new() };
        device.taking(stated.unwrap_or(KernelCode::Original))?;
        let info = device.info();
        ensure!(
            !flags.spirv || !info.spirv_versions.is_empty(),
            "--spirv: {} takes no SPIR-V",
            info.name
        );
        Ok(device)
    }

    pub fn info(&self) -> &DeviceInfo {
        self.opened[0].1.info()
    }

    /// Unless a flag says otherwise, a program goes as it was written wherever it can.
    pub fn code_for(&self, case: &Case) -> KernelCode {
        let goes_as_module = || {
            case.spirv_file().is_some()
                && !self.info().spirv_versions.is_empty()
                && case.compile().is_ok_and(|program| case.can_run_as_module(&program, self.info()))
        };
        match self.stated {
            Some(code) => code,
            None if case.can_run_as_written() => KernelCode::Original,
            None if goes_as_module() => KernelCode::Spirv,
            None => KernelCode::Pinned,
        }
    }

    /// What to send next if `error` is the driver's refusal of a module, which may need what the
    /// driver lacks. The user is told.
    pub fn after_refusal(&self, code: KernelCode, error: &Error) -> Option<KernelCode> {
        let may_change = code == KernelCode::Spirv && self.stated.is_none();
        (may_change && error.kind() == ErrorKind::Build).then(|| {
            warn(format_args!("the driver refused the module, and gets emitted code: {error}"));
            KernelCode::Pinned
        })
    }

    pub fn taking(&mut self, code: KernelCode) -> Result<Device> {
        if let Some((_, device)) = self.opened.iter().find(|own| own.0 == code) {
            return Ok(device.clone());
        }
        Ok(self.opened.push_mut((code, self.another(code)?)).1.clone())
    }

    /// The device in a driver's process of its own.
    pub fn another(&self, code: KernelCode) -> Result<Device> {
        self.launch.open(&self.name, isolated(code)?)
    }
}
