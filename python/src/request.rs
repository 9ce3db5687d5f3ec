//! What Python asks for, and how a request fails.

use std::{fmt::Display, path::PathBuf, time::Duration};

use refkern_case::{Case, Source};
use refkern_report::Fault;
use refkern_runtime::{DeviceInfo, ErrorKind, Program, profile};
use serde::{Deserialize, Serialize};

use crate::{arguments::Given, review::Records, save::Saving};

#[derive(Deserialize)]
#[serde(tag = "request", rename_all = "kebab-case")]
pub enum Request {
    Run(Launch),
    Save(Saving),
    Review(Records),
    /// Tells `refkern exec` and the pytest plugin of a launch's findings.
    PassOn {
        findings: Vec<Fault>,
    },
    /// Waits for the platform's launches that have outlived their calls.
    Settle,
}

#[derive(Deserialize)]
pub struct Launch {
    /// OpenCL C, unless there is a `file`.
    pub source: String,
    pub file: Option<PathBuf>,
    pub options: String,
    pub kernel: Option<String>,
    pub global: Vec<u64>,
    pub local: Option<Vec<u64>>,
    pub offset: Option<Vec<u64>>,
    pub sub_group_size: Option<u32>,
    pub args: Vec<Given>,
    pub like: Option<PathBuf>,
    pub checked: bool,
    pub allow: Vec<String>,
    pub timeout: Option<f64>,
}

impl Launch {
    pub fn time_limit(&self) -> Result<Option<Duration>, Failure> {
        let limit =
            |seconds| Duration::try_from_secs_f64(seconds).ok().filter(|own| !own.is_zero());
        let refusal = || Failure::argument("the timeout must be more than zero seconds");
        self.timeout.map(|seconds| limit(seconds).ok_or_else(refusal)).transpose()
    }

    pub fn model(&self) -> Result<Option<DeviceInfo>, Failure> {
        Ok(self.like.as_deref().map(profile::find).transpose()?)
    }

    /// The launch without its arguments.
    pub fn case(&self, path: impl Into<PathBuf>) -> Case {
        let source =
            self.file.clone().map_or_else(|| Source::Inline(self.source.clone()), Source::File);
        let mut case = Case::new(path, source, self.global.clone());
        (case.kernel, case.options) = (self.kernel.clone(), self.options.clone());
        (case.local, case.offset) = (self.local.clone(), self.offset.clone());
        case.sub_group_size = self.sub_group_size;
        case
    }

    /// The program, and the name of its kernel.
    pub fn compile(&self, model: Option<&DeviceInfo>) -> Result<(Program, String), Failure> {
        let (case, Launch { source, options, .. }) = (self.case(""), self);
        let program = match (&self.file, model) {
            (Some(_), Some(model)) => case.compile_for(model)?.0,
            (Some(_), None) => case.compile()?,
            (None, Some(model)) => refkern_case::compile_for(model, "<source>", source, options)
                .map_err(Failure::compile)?,
            (None, None) => {
                refkern_case::compile("<source>", source, options).map_err(Failure::compile)?
            }
        };
        let name = case.kernel_name(&program)?.to_owned();
        Ok((program, name))
    }
}

/// Python raises the exception that `class` names.
#[derive(Serialize)]
pub struct Failure {
    class: &'static str,
    message: String,
}

impl Failure {
    pub fn argument(why: impl Display) -> Failure {
        Failure { class: "ArgumentError", message: why.to_string() }
    }

    pub fn other(why: impl Display) -> Failure {
        Failure { class: "Error", message: why.to_string() }
    }

    pub fn bug() -> Failure {
        Failure::other("refkern has a bug")
    }

    fn compile(why: impl Display) -> Failure {
        Failure { class: "CompileError", message: why.to_string() }
    }
}

impl From<refkern_runtime::Error> for Failure {
    fn from(error: refkern_runtime::Error) -> Failure {
        match error.kind() {
            ErrorKind::Argument | ErrorKind::Range | ErrorKind::NoKernel => {
                Failure::argument(error)
            }
            _ => Failure::other(error),
        }
    }
}

/// The case is only a means here, so its own place is left out.
impl From<refkern_case::Error> for Failure {
    fn from(error: refkern_case::Error) -> Failure {
        match error {
            refkern_case::Error::Compile(why) => Failure::compile(why),
            refkern_case::Error::Device { cause, .. } => cause.into(),
            refkern_case::Error::Input { message, .. } => Failure::argument(message),
            other => Failure::other(other),
        }
    }
}
