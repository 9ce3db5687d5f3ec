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
use refkern_frontend::{self as frontend, Compiled, Diagnostics, Object, Settings};
use refkern_runtime::backend::IeeeMode;
pub use variables::Variables;

use super::{
    context::Context,
    error::{Result, ensure},
    handle::{Handle, object},
    lock,
};

/// What messages call a program's own text.
const SOURCE_NAME: &str = "<source>";

pub struct Program {
    handle: Handle<Program>,
    pub context: Arc<Context>,
    /// `None` if it was made from a binary, or by linking.
    pub source: Option<String>,
    state: Mutex<State>,
}

object!(Program, "program", CL_INVALID_PROGRAM);

struct State {
    build: Build,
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
    pub fn new(context: Arc<Context>, source: Option<String>, binary: Option<Binary>) -> Arc<Self> {
        let (options, log) = Default::default();
        let binary = binary.map(Arc::new);
        let build = Build { status: CL_BUILD_NONE, options, log, binary, executable: None };
        let state = Mutex::new(State { build, kernels: Weak::new() });
        Arc::new(Program { handle: Handle::new(), context, source, state })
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
                build.binary.take_if(|_| self.source.is_some());
                Some(errors)
            }
        }
    }

    pub fn build(&self, source: &str, options: &str) -> Outcome {
        let _mode = IeeeMode::enter();
        frontend::compile_with(SOURCE_NAME, source, options, &self.settings()).map(Product::from)
    }

    /// `headers` are names and texts.
    pub fn compile(&self, source: &str, options: &str, headers: Vec<(String, String)>) -> Outcome {
        let _mode = IeeeMode::enter();
        let mut settings = self.settings();
        settings.headers = headers;
        let (object, warnings) = frontend::compile_object(SOURCE_NAME, source, options, &settings)?;
        Ok(Product { binary: Binary::Object(object), executable: None, warnings })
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
