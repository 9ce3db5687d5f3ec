//! Which optional parts of OpenCL C a compilation has: by its version, and by what the device offers.

use refkern_ir::{EXTENSIONS, FEATURES};

use super::options::{BuildOptions, Settings};

pub const ACQ_REL: &str = "__opencl_c_atomic_order_acq_rel";
pub const SEQ_CST: &str = "__opencl_c_atomic_order_seq_cst";
pub const ALL_DEVICES_SCOPE: &str = "__opencl_c_atomic_scope_all_devices";
pub const DEVICE_SCOPE: &str = "__opencl_c_atomic_scope_device";
pub const GENERIC_SPACE: &str = "__opencl_c_generic_address_space";
pub const PROGRAM_VARIABLES: &str = "__opencl_c_program_scope_global_variables";
pub const READ_WRITE_IMAGES: &str = "__opencl_c_read_write_images";
pub const WORK_GROUP_COLLECTIVES: &str = "__opencl_c_work_group_collective_functions";

/// What is optional in 3.0, and part of the core in 2.0.
const CORE_OF_2: [&str; 7] = [
    ACQ_REL,
    SEQ_CST,
    ALL_DEVICES_SCOPE,
    DEVICE_SCOPE,
    GENERIC_SPACE,
    PROGRAM_VARIABLES,
    WORK_GROUP_COLLECTIVES,
];

/// The extensions that clang has only from OpenCL C 2.0 on, by how their names start.
const EXTENSIONS_OF_2: [&str; 5] = [
    "cl_ext_float_atomics",
    "cl_khr_extended_bit_ops",
    "cl_khr_integer_dot_product",
    "cl_khr_subgroup",
    "cl_khr_work_group_uniform_arithmetic",
];

/// What something takes beyond OpenCL C 1.2: any one of these features and extensions, or if there
/// are none, the core of 2.0 or 3.0.
pub type Needs<'a> = &'a [&'a str];

pub const CORE: Needs = &[];
pub const SUB_GROUPS: Needs = &["__opencl_c_subgroups", "cl_khr_subgroups", "cl_intel_subgroups"];

#[derive(Clone, Copy)]
pub struct Language<'a> {
    /// As `__OPENCL_C_VERSION__` gives it.
    pub version: u32,
    settings: &'a Settings,
}

impl<'a> Language<'a> {
    pub fn new(settings: &'a Settings, options: &BuildOptions) -> Self {
        Language { version: options.version, settings }
    }

    /// Whether it has this feature or extension, and so defines its macro.
    pub fn has(self, name: &str) -> bool {
        let is_listed = || self.settings.features.iter().any(|feature| feature == name);
        match name.strip_prefix("__opencl_c_") {
            None => {
                let is_later = EXTENSIONS_OF_2.iter().any(|start| name.starts_with(start));
                self.settings.has_extension(name) && (self.version >= 200 || !is_later)
            }
            Some("fp64") => self.has("cl_khr_fp64"),
            Some("int64") => true,
            Some(rest) if rest.starts_with("ext_fp") => {
                let has_type = !rest.starts_with("ext_fp64") || self.has("cl_khr_fp64");
                has_type && self.has("cl_ext_float_atomics") && is_listed()
            }
            Some(rest) if rest.starts_with("integer_dot_product") => {
                self.has("cl_khr_integer_dot_product") && is_listed()
            }
            Some(rest) if rest.contains("image") => self.version >= 200 && is_listed(),
            Some(_) if self.version == 200 => CORE_OF_2.contains(&name),
            Some(_) => self.version >= 300 && is_listed(),
        }
    }

    /// Whether the device has images, in any version of the language.
    pub fn has_images(self) -> bool {
        Language { version: 300, ..self }.has("__opencl_c_images")
    }

    /// A compiler that defines the macro of an extension has its functions, whatever the version.
    fn is_promised(self, name: &str) -> bool {
        (EXTENSIONS.contains(&name) || FEATURES.contains(&name))
            && matches!(self.settings.answers.get(name), Some(Some(_)))
    }

    pub fn meets(self, needs: Needs) -> bool {
        match needs {
            [] => self.version >= 200,
            _ => needs.iter().any(|name| self.has(name) || self.is_promised(name)),
        }
    }

    /// What is missing, to follow the word "needs"; `None` if nothing is.
    pub fn lacks(self, needs: Needs) -> Option<String> {
        if self.meets(needs) {
            None
        } else if (Language { version: 300, ..self }).meets(needs) {
            Some("OpenCL C 2.0 or later; build with '-cl-std=CL3.0'".into())
        } else {
            Some(format!("{}, which the device lacks", needs.join(" or ")))
        }
    }

    /// Why the device need not take this version at all.
    pub fn objection(self) -> Option<String> {
        let (number, listed) =
            (format!("{}.0", self.version / 100), &self.settings.language_versions);
        if self.version >= 200 && !listed.is_empty() && !listed.contains(&number) {
            return Some(format!("OpenCL C {number} on a device that does not list it"));
        }
        let device = Language { version: 300, ..self };
        let missing =
            CORE_OF_2.into_iter().find(|name| self.version == 200 && !device.has(name))?;
        Some(format!("OpenCL C 2.0 on a device without {missing}"))
    }
}
