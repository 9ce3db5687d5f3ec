//! Programs: compiling, linking and binaries.
//!
//! The front end reads and folds floats, so it never runs in the host's floating-point mode.

mod binary;
mod executable;
mod pointer_sources;
mod variables;

use std::sync::{Arc, Mutex, Weak};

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
    error::{Result, ensure},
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

object!(Program, "program", CL_INVALID_PROGRAM);

/// What a program was made from.
pub enum Origin {
    Source(String),
    /// A module, and its bytes as they were given.
    Il(Spirv, Vec<u8>),
    /// A binary, or other programs by linking.
    Binary,
}

struct State {
    build: Build,
    constants: Constants,
    /// Every kernel object holds it, so it tells whether any is left.
    kernels: Weak<()>,
}

/// What the last build, compilation or link left.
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
        Program::of(context.devices.clone(), context, origin, None)
    }

    pub fn from_binary(
        context: Arc<Context>,
        devices: Vec<Device>,
        binary: Option<Binary>,
    ) -> Arc<Self> {
        Program::of(devices, context, Origin::Binary, binary)
    }

    fn of(
        devices: Vec<Device>,
        context: Arc<Context>,
        origin: Origin,
        binary: Option<Binary>,
    ) -> Arc<Self> {
        let (options, log) = Default::default();
        let binary = binary.map(Arc::new);
        let build = Build { status: CL_BUILD_NONE, options, log, binary, executable: None };
        let state =
            Mutex::new(State { build, constants: Constants::default(), kernels: Weak::new() });
        Arc::new(Program { handle: Handle::new(), context, devices, origin, state })
    }

    pub fn source(&self) -> Option<&str> {
        if let Origin::Source(source) = &self.origin { Some(source) } else { None }
    }

    /// Sets a specialisation constant for later builds.
    pub fn specialise(&self, id: u32, value: &[u8]) {
        lock(&self.state).constants.set(id, value);
    }

    pub fn last_build(&self) -> Build {
        lock(&self.state).build.clone()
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

    /// Keeps what a step gave. If it failed, gives the errors.
    pub fn record(&self, options: &str, outcome: Outcome) -> Option<Diagnostics> {
        let build = &mut lock(&self.state).build;
        (build.options, build.executable) = (options.to_owned(), None);
        match outcome {
            Ok(Product { binary, executable, warnings }) => {
                (build.status, build.log) = (CL_BUILD_SUCCESS, warnings.to_string());
                (build.binary, build.executable) = (Some(binary.into()), executable.map(Arc::new));
                None
            }
            Err(errors) => {
                (build.status, build.log) = (CL_BUILD_ERROR, errors.to_string());
                build.binary.take_if(|_| !matches!(self.origin, Origin::Binary));
                Some(errors)
            }
        }
    }

    /// `None` if there is nothing to compile.
    pub fn build(&self, options: &str) -> Option<Outcome> {
        let (_mode, settings) = (IeeeMode::enter(), self.settings());
        let compiled = match &self.origin {
            Origin::Source(source) => {
                frontend::compile_with(SOURCE_NAME, source, options, &settings)
            }
            Origin::Il(module, _) => spirv::compile(module, &self.constants(), options, &settings),
            Origin::Binary => return None,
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
            Origin::Binary => return None,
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
