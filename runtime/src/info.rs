//! What a device is, and what it can do.

use refkern_ir::{FunctionId, Module, SUB_GROUP_SIZES, Space, Verified};
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Grid, ImageLimits, Result, error::refuse};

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
    /// The size of a sub-group, unless the kernel or the launch asks for another.
    #[serde(default = "default_sub_group_size")]
    pub sub_group_size: u32,
    /// The sizes that a kernel can require; none on a device that lacks the attribute.
    #[serde(default)]
    pub sub_group_sizes: Vec<u32>,
    /// Whether a local size need not divide the global size, for a kernel that allows that.
    #[serde(default)]
    pub has_non_uniform_groups: bool,
    /// The optional features of OpenCL C 3.0 on offer, such as `__opencl_c_subgroups`.
    #[serde(default)]
    pub features: Vec<String>,
    /// The versions of OpenCL C that its compiler takes, such as `1.2`.
    #[serde(default)]
    pub language_versions: Vec<String>,
    /// The versions of SPIR-V that its driver takes, such as `1.2`.
    #[serde(default)]
    pub spirv_versions: Vec<String>,
    /// The most local memory for one group, variables and arguments together.
    pub max_local_bytes: u64,
    /// The largest buffer that is sure to work as a `constant` argument.
    pub max_constant_bytes: u64,
    /// The most `constant` pointers that a kernel is sure to be able to take.
    #[serde(default = "unlimited")]
    pub max_constant_args: u64,
    /// The most bytes that a kernel's parameters may have together.
    #[serde(default = "unlimited")]
    pub max_parameter_bytes: u64,
    /// The largest allocation.
    pub max_allocation_bytes: u64,
    /// Whether allocations have addresses, so that pointers to them can be stored in memory.
    pub has_addresses: bool,
    /// Whether it keeps only to OpenCL's embedded profile, whose arithmetic is looser.
    #[serde(default)]
    pub is_embedded: bool,
    /// The OpenCL extensions on offer.
    pub extensions: Vec<String>,
    /// What `half` arithmetic does, where the device has it.
    pub half: Option<FloatSupport>,
    /// What `float` arithmetic does.
    pub single: FloatSupport,
    /// What `double` arithmetic does, where the device has it.
    pub double: Option<FloatSupport>,
    /// Its formats and its largest images, where the device has images.
    pub images: Option<ImageLimits>,
}

/// More than any kernel has.
fn unlimited() -> u64 {
    u32::MAX.into()
}

fn default_sub_group_size() -> u32 {
    16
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
    /// Results are rounded to nearest. If not, they may be rounded toward zero.
    #[serde(default)]
    pub rounds_to_nearest: bool,
    /// Infinities and NaN are computed as IEEE 754 says.
    #[serde(default)]
    pub infinities_and_nan: bool,
}

impl FloatSupport {
    /// All of IEEE 754.
    pub const FULL: FloatSupport = FloatSupport {
        subnormals: true,
        exact_divide_sqrt: true,
        fma: true,
        rounds_to_nearest: true,
        infinities_and_nan: true,
    };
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
            sub_group_size: default_sub_group_size(),
            sub_group_sizes: SUB_GROUP_SIZES.to_vec(),
            has_non_uniform_groups: true,
            features: refkern_ir::FEATURES.iter().map(|&name| name.to_owned()).collect(),
            language_versions: ["1.0", "1.1", "1.2", "2.0", "3.0"].map(str::to_owned).into(),
            spirv_versions: Vec::new(),
            max_local_bytes: 4 << 20,
            max_constant_bytes: 1 << 36,
            max_constant_args: unlimited(),
            max_parameter_bytes: unlimited(),
            max_allocation_bytes: 1 << 36,
            has_addresses: true,
            is_embedded: false,
            extensions: refkern_ir::EXTENSIONS.iter().map(|&name| name.to_owned()).collect(),
            half: Some(FloatSupport::FULL),
            single: FloatSupport::FULL,
            double: Some(FloatSupport::FULL),
            images: Some(ImageLimits::default()),
        }
    }

    /// Whether the device offers this OpenCL extension.
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|offered| offered == name)
    }

    /// Whether the device offers this optional feature of OpenCL C 3.0.
    pub fn has_feature(&self, name: &str) -> bool {
        self.features.iter().any(|offered| offered == name)
    }

    /// [`sub_group_size`](Self::sub_group_size), unless that is no size that the IR has.
    pub(crate) fn usual_sub_group_size(&self) -> u32 {
        let size = Some(self.sub_group_size).filter(|size| SUB_GROUP_SIZES.contains(size));
        size.unwrap_or_else(default_sub_group_size)
    }

    /// Fails if the grid has non-uniform groups and the device has none, or if the kernel depends
    /// on a sub-group size that is not among those that the device lists.
    pub fn check_grid(&self, module: &Verified, kernel: FunctionId, grid: &Grid) -> Result<()> {
        let name = &self.name;
        if !grid.is_uniform() && !self.has_non_uniform_groups {
            let dims = grid.dims as usize;
            let (local, global) = (&grid.local[..dims], &grid.global[..dims]);
            refuse!(
                Range,
                "local size {local:?} does not divide global size {global:?}, and {name} has no \
                 non-uniform groups"
            );
        }
        let attributes = module.functions[kernel].kernel.as_ref();
        let is_required = attributes.is_some_and(|kernel| kernel.required_sub_group_size.is_some());
        if is_required || module.effects(kernel).observes_sub_groups {
            self.check_sub_group_size(grid.sub_group_size)?;
        }
        Ok(())
    }

    /// Fails with [`ErrorKind::Unsupported`] unless the driver takes this version of SPIR-V.
    pub fn check_spirv_version(&self, (major, minor): (u8, u8)) -> Result<()> {
        let DeviceInfo { name, spirv_versions: versions, .. } = self;
        if versions.is_empty() {
            refuse!(Unsupported, "{name} takes no SPIR-V");
        }
        if !versions.contains(&format!("{major}.{minor}")) {
            let versions = versions.join(", ");
            refuse!(Unsupported, "{name} takes SPIR-V {versions}, but not {major}.{minor}");
        }
        Ok(())
    }

    /// Fails if the device lists its sub-group sizes, and this is not one.
    pub fn check_sub_group_size(&self, size: u32) -> Result<()> {
        let DeviceInfo { name, sub_group_sizes: sizes, .. } = self;
        if !sizes.is_empty() && !sizes.contains(&size) && size != self.sub_group_size {
            refuse!(Limit, "{name} has no sub-groups of {size}; its sizes are {sizes:?}");
        }
        Ok(())
    }

    /// Fails with [`ErrorKind::Limit`] if the kernel takes more `constant` pointers, or more bytes
    /// of parameters, than the device promises to pass.
    pub fn check_parameters(&self, module: &Module, kernel: FunctionId) -> Result<()> {
        let (kernel, types) = (&module.functions[kernel], &module.types);
        let (mut constants, mut bytes) = (0, 0);
        for param in &kernel.params {
            let ty = kernel.type_of(param.value);
            constants += u64::from(matches!(types.pointee(ty), Some((Space::Constant, _))));
            bytes += types.size(ty);
        }
        let needs = [
            (constants, "constant arguments", self.max_constant_args),
            (bytes, "bytes of parameters", self.max_parameter_bytes),
        ];
        for (count, what, limit) in needs {
            if count > limit {
                let (kernel, device) = (&kernel.name, &self.name);
                let message = format!(
                    "kernel `{kernel}` has {count} {what}, past {device}'s limit of {limit}"
                );
                return Err(Error::new(ErrorKind::Limit, message));
            }
        }
        Ok(())
    }
}
