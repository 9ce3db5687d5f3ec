//! What a device's compiler takes beyond OpenCL C 1.2.

use refkern_ir::ImageFormat;
use refkern_runtime::DeviceInfo;

/// The features that OpenCL C 3.0 made optional, and that the generator uses.
const CORE_OF_2_0: [&str; 7] = [
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_generic_address_space",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_work_group_collective_functions",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Language {
    /// The value of `-cl-std` for its latest version, if that is after 1.2.
    pub standard: Option<&'static str>,
    /// Features and extensions.
    offered: Vec<String>,
    /// The sizes that a kernel can require.
    pub sub_group_sizes: Vec<u32>,
    pub formats: Vec<ImageFormat>,
}

impl Language {
    pub fn of(device: &DeviceInfo) -> Language {
        let lists = |version: &str| device.language_versions.iter().any(|own| own == version);
        let (standard, features) = match (lists("3.0"), lists("2.0")) {
            (true, _) => (Some("CL3.0"), device.features.clone()),
            (false, true) => (Some("CL2.0"), CORE_OF_2_0.map(str::to_owned).into()),
            (false, false) => (None, Vec::new()),
        };
        Language {
            standard,
            offered: [features, device.extensions.clone()].concat(),
            sub_group_sizes: device.sub_group_sizes.clone(),
            formats: device.images.iter().flat_map(|images| images.formats.clone()).collect(),
        }
    }

    /// Whether it has this feature or extension.
    pub fn offers(&self, name: &str) -> bool {
        self.offered.iter().any(|offered| offered == name)
    }
}
