//! Programs: compiling, linking and binaries.
//!
//! The front end reads and folds floats, so it never runs in the host's floating-point mode.

mod binary;
mod executable;
mod pointer_sources;
mod variables;

use std::{
    mem,
    sync::{Arc, Mutex, Weak},
};

pub use binary::Binary;
pub use executable::{Entry, Executable, ParamKind};
use opencl_sys::{CL_BUILD_ERROR, CL_BUILD_NONE, CL_BUILD_SUCCESS, cl_build_status};
pub use pointer_sources::PointerSource;
use refkern_frontend::{
    self as frontend, Compiled, Diagnostics, Object, Settings,
    spirv::{self, Constants, Spirv},
};
use refkern_runtime::backend::IeeeMode;
pub use variables::Variables;

use super::{
    context::Context,
    device::Device,
    error::{Result, ensure, error},
    handle::{Handle, object},
    lock,
};

/// What messages call a program's own text.
const SOURCE_NAME: &str = "<source>";

pub struct Program {
    handle: Handle<Program>,
    pub context: Arc<Context>,
    pub devices: Vec<Device>,
    pub origin: Origin,
    state: Mutex<State>,
}

object!(Program, "program", CL_INVALID_PROGRAM, |program| &program.context);

/// What a program was made from.
pub enum Origin {
    Source(String),
    /// A module, and its bytes as they were given.
    Il(Spirv, Vec<u8>),
    Binary,
    /// Other programs.
    Link,
}

struct State {
    /// One for each device.
    builds: Vec<Build>,
    constants: Constants,
    /// Every kernel object holds it, so it tells whether any is left.
    kernels: Weak<()>,
}

/// What the last build, compilation or link left for one device.
#[derive(Clone)]
pub struct Build {
    pub status: cl_build_status,
    pub options: String,
    pub log: String,
    pub binary: Option<Arc<Binary>>,
    pub executable: Option<Arc<Executable>>,
}

/// What a step that succeeded gives.
pub struct Product {
    binary: Binary,
    executable: Option<Executable>,
    warnings: Diagnostics,
}

pub type Outcome = Result<Product, Diagnostics>;

impl Program {
    /// For all the context's devices.
    pub fn new(context: Arc<Context>, origin: Origin) -> Arc<Self> {
        let devices = context.devices.iter().map(|device| (device.clone(), None)).collect();
        Program::on(context, origin, devices)
    }

    /// For these devices, each with the binary that it starts from.
    pub fn on(
        context: Arc<Context>,
        origin: Origin,
        devices: Vec<(Device, Option<Binary>)>,
    ) -> Arc<Self> {
        let unbuilt = |(device, binary): (Device, Option<Binary>)| {
            let ((options, log), binary) = (Default::default(), binary.map(Arc::new));
            (device, Build { status: CL_BUILD_NONE, options, log, binary, executable: None })
        };
        let (devices, builds) = devices.into_iter().map(unbuilt).unzip();
        let state =
            Mutex::new(State { builds, constants: Constants::default(), kernels: Weak::new() });
        Arc::new(Program { handle: Handle::new(), context, devices, origin, state })
    }

    /// The place among its devices of this one, or of the nearest that this is a part of.
    pub fn place_of(&self, device: &Device) -> Result<usize> {
        let place = device.places_in(&self.devices).next();
        place.ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not one of the program's"))
    }

    pub fn source(&self) -> Option<&str> {
        if let Origin::Source(source) = &self.origin { Some(source) } else { None }
    }

    /// Sets a specialisation constant for later builds.
    pub fn specialise(&self, id: u32, value: &[u8]) {
        lock(&self.state).constants.set(id, value);
    }

    /// One for each of its devices. A sub-device that has none of its own takes its parent's.
    pub fn builds(&self) -> Vec<Build> {
        let builds = &lock(&self.state).builds;
        let is_made = |build: &&Build| build.status != CL_BUILD_NONE || build.binary.is_some();
        let nearest = |(device, own): (&Device, &Build)| {
            let mut lineage = device.places_in(&self.devices).map(|place| &builds[place]);
            lineage.find(is_made).unwrap_or(own).clone()
        };
        self.devices.iter().zip(builds).map(nearest).collect()
    }

    pub fn build_for(&self, device: &Device) -> Result<Build> {
        Ok(self.builds().swap_remove(self.place_of(device)?))
    }

    /// Something for a kernel object to hold while it lives.
    pub fn attach_kernel(&self) -> Arc<()> {
        let kernels = &mut lock(&self.state).kernels;
        let token = kernels.upgrade().unwrap_or_default();
        *kernels = Arc::downgrade(&token);
        token
    }

    pub fn must_have_no_kernels(&self) -> Result {
        let is_free = lock(&self.state).kernels.strong_count() == 0;
        ensure!(is_free, CL_INVALID_OPERATION, "the program still has kernel objects");
        Ok(())
    }

    /// Keeps what a step gave, for the devices at these places. If it failed, gives the errors.
    pub fn record(&self, places: &[usize], options: &str, outcome: Outcome) -> Option<Diagnostics> {
        let (status, log, binary, executable, errors) = match outcome {
            Ok(Product { binary, executable, warnings }) => {
                let (binary, executable) = (Some(Arc::new(binary)), executable.map(Arc::new));
                (CL_BUILD_SUCCESS, warnings.to_string(), binary, executable, None)
            }
            Err(errors) => (CL_BUILD_ERROR, errors.to_string(), None, None, Some(errors)),
        };
        let new = Build { status, options: options.to_owned(), log, binary, executable };
        let builds = &mut lock(&self.state).builds;
        for &place in places {
            let old = mem::replace(&mut builds[place], new.clone());
            if errors.is_some() && matches!(self.origin, Origin::Binary) {
                builds[place].binary = old.binary;
            }
        }
        errors
    }

    /// `None` if there is nothing to compile.
    pub fn build(&self, options: &str) -> Option<Outcome> {
        let (_mode, settings) = (IeeeMode::enter(), self.settings());
        let compiled = match &self.origin {
            Origin::Source(source) => {
                frontend::compile_with(SOURCE_NAME, source, options, &settings)
            }
            Origin::Il(module, _) => spirv::compile(module, &self.constants(), options, &settings),
            Origin::Binary | Origin::Link => return None,
        };
        Some(compiled.map(Product::from))
    }

    /// Likewise. `headers` are names and texts.
    pub fn compile(&self, options: &str, headers: Vec<(String, String)>) -> Option<Outcome> {
        let _mode = IeeeMode::enter();
        let mut settings = self.settings();
        settings.headers = headers;
        let compiled = match &self.origin {
            Origin::Source(source) => {
                frontend::compile_object(SOURCE_NAME, source, options, &settings)
            }
            Origin::Il(module, _) => {
                spirv::compile_object(module, &self.constants(), options, &settings)
            }
            Origin::Binary | Origin::Link => return None,
        };
        let product = |(object, warnings)| Product {
            binary: Binary::Object(object),
            executable: None,
            warnings,
        };
        Some(compiled.map(product))
    }

    fn constants(&self) -> Constants {
        lock(&self.state).constants.clone()
    }

    fn settings(&self) -> Settings {
        let (mut settings, info) = (Settings::default(), self.context.platform.device.info());
        settings.restrict(&info.extensions, &info.features);
        settings
    }
}

pub fn check_options(options: &str) -> Result<(), Diagnostics> {
    let _mode = IeeeMode::enter();
    frontend::check_options(options).map(drop)
}

pub fn link(objects: &[&Object]) -> Outcome {
    let _mode = IeeeMode::enter();
    frontend::link(objects).map(Product::from)
}

pub fn link_library(objects: &[&Object]) -> Outcome {
    let _mode = IeeeMode::enter();
    let binary = Binary::Library(frontend::link_library(objects)?);
    Ok(Product { binary, executable: None, warnings: Diagnostics::default() })
}

impl From<Compiled> for Product {
    fn from(compiled: Compiled) -> Product {
        let executable = Some(Executable::new(&compiled, SOURCE_NAME));
        Product {
            binary: Binary::Executable(compiled.object),
            executable,
            warnings: compiled.warnings,
        }
    }
}
