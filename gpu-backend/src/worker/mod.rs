//! A driver in a process of its own, whose crash or hang is only an error.
//!
//! The parent sends each request to the *worker* and waits for the reply. When a worker dies, the
//! next request starts another. The parent remembers how it opened the device and built each
//! kernel, and repeats those requests as the new worker needs them.

mod exhaustion;
mod process;
mod serve;
mod status;
mod wire;

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    io,
    path::PathBuf,
    time::Duration,
};

use refkern_runtime::{Error, ErrorKind, Result};

use crate::protocol::{Driver, Id, Reply, Request};
use process::Process;
pub use serve::serve;
pub use status::{WORKER_OUT_OF_MEMORY, WORKER_PANICKED};

/// How to start a worker: a program that calls [`serve`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WorkerCommand {
    /// The executable.
    pub program: PathBuf,
    /// Its arguments.
    pub args: Vec<OsString>,
    /// Variables that it gets beside this process's own, such as `OCL_ICD_VENDORS`.
    pub env: Vec<(OsString, OsString)>,
    /// How long a build may take; 60 s by default.
    pub build_limit: Duration,
    /// How long anything else may take, except a launch, which has its own; 60 s by default.
    pub reply_limit: Duration,
}

impl WorkerCommand {
    /// A worker that is started as `program` with `args`.
    pub fn new(
        program: impl Into<PathBuf>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> WorkerCommand {
        let (args, minute) = (args.into_iter().map(Into::into).collect(), Duration::from_secs(60));
        let program = program.into();
        WorkerCommand { program, args, env: Vec::new(), build_limit: minute, reply_limit: minute }
    }
}

/// Keeps a worker running. A new one gets the device and the kernels again, but not the memory.
pub(crate) struct Supervisor {
    command: WorkerCommand,
    process: Option<Process>,
    opening: Option<Request>,
    builds: HashMap<Id, Request>,
    /// The kernels that the running worker has.
    built: HashSet<Id>,
}

impl Driver for Supervisor {
    fn call(&mut self, request: &Request, input: &[u8], output: &mut [u8]) -> Result<Reply> {
        if let Request::Release(id) = request {
            self.builds.remove(id);
            self.built.remove(id);
            if self.process.is_none() {
                return Ok(Reply::Done);
            }
        }
        if let Some(opening) = self.opening.clone().filter(|_| self.process.is_none()) {
            self.ask(&opening, &[], &mut []).inspect_err(|_| self.process = None)?;
        }
        if let Some(kernel) = request.kernel()
            && !self.built.contains(&kernel)
            && let Some(build) = self.builds.get(&kernel).cloned()
        {
            self.call(&build, &[], &mut [])?;
        }
        let reply = self.ask(request, input, output)?;
        match request {
            Request::Open { .. } => self.opening = Some(request.clone()),
            Request::Build { kernel, .. } => {
                self.builds.insert(*kernel, request.clone());
                self.built.insert(*kernel);
            }
            _ => {}
        }
        Ok(reply)
    }
}

/// NVIDIA's driver reports a kernel's fault as a lack of resources.
fn may_be_fault(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Device | ErrorKind::OutOfResources)
}

impl Supervisor {
    pub fn new(command: WorkerCommand) -> Supervisor {
        let (process, opening, builds, built) = Default::default();
        Supervisor { command, process, opening, builds, built }
    }

    fn ask(&mut self, request: &Request, input: &[u8], output: &mut [u8]) -> Result<Reply> {
        let (limit, task) = match request {
            Request::Launch(dispatch) => (dispatch.time_limit, "running a kernel"),
            Request::Build { .. } => (Some(self.command.build_limit), "building a kernel"),
            Request::List | Request::Open { .. } => (Some(self.command.reply_limit), "starting"),
            _ => (Some(self.command.reply_limit), "handling memory"),
        };
        let mut process = self.process.take().map_or_else(|| self.start(), Ok)?;
        let is_launch = matches!(request, Request::Launch(_));
        let (kind, message) = match (process.exchange(request, (input, output), limit), limit) {
            // After a kernel's fault a GPU's context refuses everything, so this worker ends too.
            (Ok(Err(error)), _) if is_launch && may_be_fault(&error) => {
                (error.kind(), error.to_string())
            }
            (Ok(reply), _) => {
                self.process = Some(process);
                return reply;
            }
            (Err(error), Some(limit)) if error.kind() == io::ErrorKind::WouldBlock => {
                if is_launch {
                    return Ok(Reply::TimedOut(limit));
                }
                (ErrorKind::Hang, format!("the OpenCL driver was still {task} after {limit:?}"))
            }
            (Err(error), _) => {
                let ended = process.stop();
                if let Ok(ended) = ended
                    && let Some(own) = status::own_failure(ended, &process.log())
                {
                    return Err(own);
                }
                let cause = match ended {
                    Ok(status) if error.kind() != io::ErrorKind::Other => status.to_string(),
                    _ => error.to_string(),
                };
                (ErrorKind::Crash, format!("the OpenCL driver crashed while {task}: {cause}"))
            }
        };
        Err(match process.log() {
            log if log.is_empty() => Error::new(kind, message),
            log => Error::new(kind, format!("{message}\nIts log ends:\n{log}")),
        })
    }

    fn start(&mut self) -> Result<Process> {
        self.built.clear();
        Process::start(&self.command).map_err(|error| {
            let program = self.command.program.display();
            Error::new(ErrorKind::NoDevice, format!("cannot start the worker {program}: {error}"))
        })
    }
}
