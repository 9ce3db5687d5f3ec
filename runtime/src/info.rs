//! What a device is, and what it can do.

use serde::{Deserialize, Serialize};

/// A device's identity, limits and capabilities. The runtime checks every call against them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The device's name.
    pub name: String,
    /// The platform's name.
    pub platform: String,
    /// The driver's version.
    pub driver: String,
    /// The sort of hardware.
    pub kind: DeviceKind,
    /// How many work-groups can run at once: threads, or a GPU's multiprocessors.
    pub compute_units: u32,
    /// The most work-items in a launch.
    pub max_work_items: u64,
    /// The most work-items in a group.
    pub max_group_size: u64,
    /// The largest local size in each dimension.
    pub max_local_size: [u64; 3],
    /// Groups run best when their size is a multiple of this.
    pub preferred_group_multiple: u64,
    /// The most local memory for one group, variables and arguments together.
    pub max_local_bytes: u64,
    /// The largest buffer that is sure to work as a `constant` argument.
    pub max_constant_bytes: u64,
    /// The largest allocation.
    pub max_allocation_bytes: u64,
    /// Whether allocations have addresses, so that pointers to them can be stored in memory.
    pub has_addresses: bool,
    /// The OpenCL extensions on offer.
    pub extensions: Vec<String>,
    /// What `half` arithmetic does, where the device has it.
    pub half: Option<FloatSupport>,
    /// What `float` arithmetic does.
    pub single: FloatSupport,
    /// What `double` arithmetic does, where the device has it.
    pub double: Option<FloatSupport>,
}

/// A sort of hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DeviceKind {
    /// The host's processor.
    Cpu,
    /// A graphics processor.
    Gpu,
    /// Anything else.
    Other,
}

/// What a device promises of one float type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FloatSupport {
    /// Subnormal numbers are kept.
    pub subnormals: bool,
    /// Division and square root can be correctly rounded.
    pub exact_divide_sqrt: bool,
    /// `fma` is done in hardware.
    pub fma: bool,
}

impl FloatSupport {
    /// All of IEEE 754.
    pub const FULL: FloatSupport =
        FloatSupport { subnormals: true, exact_divide_sqrt: true, fma: true };
}

impl DeviceInfo {
    /// A device with the limits and capabilities of refkern's own engines. Change what differs.
    pub fn new(name: impl Into<String>, kind: DeviceKind) -> DeviceInfo {
        DeviceInfo {
            name: name.into(),
            platform: "refkern".to_owned(),
            driver: env!("CARGO_PKG_VERSION").to_owned(),
            kind,
            compute_units: 1,
            max_work_items: 1 << 40,
            max_group_size: 4096,
            max_local_size: [4096; 3],
            preferred_group_multiple: 32,
            max_local_bytes: 4 << 20,
            max_constant_bytes: 1 << 36,
            max_allocation_bytes: 1 << 36,
            has_addresses: true,
            extensions: refkern_ir::EXTENSIONS.iter().map(|&name| name.to_owned()).collect(),
            half: Some(FloatSupport::FULL),
            single: FloatSupport::FULL,
            double: Some(FloatSupport::FULL),
        }
    }

    /// Whether the device offers this OpenCL extension.
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|offered| offered == name)
    }
}
