//! The platform and its one device, started on first use.

use std::{
    sync::{Arc, LazyLock},
    time::Instant,
};

use refkern_cpu_backend::{CpuBackend, CpuOptions};
use refkern_runtime::profile;
use refkern_runtime::{Device, Queue, backend::IeeeMode};

use super::{
    error::{Result, error},
    reporter::Reporter,
};
use crate::{judging::Client, record::Content, settings::Settings};

/// Programs size their work by what is stated, and every group's share is cleared. This is more
/// than any GPU has, and what Intel's runtime states for a CPU.
const LOCAL_BYTES: u64 = 256 << 10;

pub struct Platform {
    pub settings: Settings,
    pub device: Device,
    /// Makes the copies that are a command's work, on the command's own thread.
    pub copier: Queue,
    pub reporter: Reporter,
    /// Under `exec --device`, the way to that device.
    pub judge: Option<Client>,
    /// The host's physical memory.
    pub memory_bytes: u64,
    pub cache_bytes: u64,
    pub cache_line_bytes: u64,
    started: Instant,
}

impl Platform {
    /// The platform, unless its settings are wrong, which it says once.
    pub fn get() -> Result<&'static Platform> {
        static PLATFORM: LazyLock<Result<Platform>> = LazyLock::new(|| {
            let settings = Settings::from_env();
            let reporter = || Reporter::new(&settings.clone().unwrap_or_default());
            let started = settings.clone().and_then(|settings| Platform::new(settings, reporter()));
            started.map_err(|why| {
                reporter().trouble(format!("the platform cannot start: {why}"));
                error!(CL_PLATFORM_NOT_FOUND_KHR, "{why}")
            })
        });
        PLATFORM.as_ref().map_err(Clone::clone)
    }

    fn new(settings: Settings, reporter: Reporter) -> refkern_runtime::Result<Platform> {
        // Threads inherit the mode of their maker.
        let _mode = IeeeMode::enter();
        let mut options = CpuOptions::default();
        options.threads = settings.threads;
        let backend = CpuBackend::new(options)?;
        let device = match &settings.like {
            Some(path) => Device::like(Arc::new(backend), &profile::find(path)?),
            None if settings.as_gpu => Device::like(Arc::new(backend), &profile::gpu_sized()),
            None => Device::new(backend),
        };
        settings.sub_group_size.map_or(Ok(()), |size| device.info().check_sub_group_size(size))?;
        let [cache_bytes, cache_line_bytes] = cache_sizes();
        reporter.tell(Content::Loaded);
        Ok(Platform {
            copier: device.out_of_order_queue().blocking(),
            memory_bytes: system_value(libc::_SC_PHYS_PAGES) * system_value(libc::_SC_PAGESIZE),
            cache_bytes,
            cache_line_bytes,
            started: Instant::now(),
            settings,
            device,
            reporter,
            judge: Client::from_env(),
        })
    }

    /// For the kernels that require none.
    pub fn sub_group_size(&self) -> u32 {
        self.settings.sub_group_size.unwrap_or(self.device.info().sub_group_size)
    }

    pub fn max_allocation_bytes(&self) -> u64 {
        // The other half is the host's, and the checks'.
        self.device.info().max_allocation_bytes.min(self.memory_bytes / 2)
    }

    /// A profile may give more, up to the JIT's own limit.
    pub fn max_local_bytes(&self) -> u64 {
        if self.settings.like.is_some() || self.settings.as_gpu {
            self.device.info().max_local_bytes
        } else {
            LOCAL_BYTES
        }
    }

    /// The clock of host and device alike, in nanoseconds. It never reads zero.
    pub fn time_of(&self, instant: Instant) -> u64 {
        instant.duration_since(self.started).as_nanos() as u64 + 1
    }
}

/// The sizes of the host's largest cache and of its lines, or 0 where they are unknown.
fn cache_sizes() -> [u64; 2] {
    cfg_select! {
        target_env = "gnu" => {
            let largest = system_value(libc::_SC_LEVEL3_CACHE_SIZE).max(system_value(libc::_SC_LEVEL2_CACHE_SIZE));
            [largest, system_value(libc::_SC_LEVEL1_DCACHE_LINESIZE)]
        }
        _ => { [0, 0] }
    }
}

/// What `sysconf` says, or 0 where it does not know.
fn system_value(name: libc::c_int) -> u64 {
    // SAFETY: `sysconf` takes any number.
    unsafe { libc::sysconf(name) }.try_into().unwrap_or(0)
}
