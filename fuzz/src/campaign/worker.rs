//! refkern's engines in a process of their own, so that a crash of the JIT is one seed's failure.

use std::{
    ffi::OsString,
    io::{self, BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
};

use refkern_case::Case;
use refkern_runtime::{Error, ErrorKind, Result};

use super::record::{FailureKind, Symptom};
use crate::SelfCheck;

/// What is wrong with a case, if anything is.
pub(super) fn examine(check: &SelfCheck, seed: u64, case: &Case) -> Option<Symptom> {
    let found = check.check(case, seed).err()?;
    Some(Symptom::new(FailureKind::WrongResult, found.to_string()))
}

/// What [`Campaign::engines_worker`](super::Campaign::engines_worker) must call, with its standard
/// input and output. It returns when the campaign has no more use for it.
pub fn serve_engines(requests: impl BufRead, mut replies: impl Write) -> io::Result<()> {
    let check = SelfCheck::new().map_err(io::Error::other)?;
    for request in requests.lines() {
        let (seed, text): (u64, String) = serde_json::from_str(&request?)?;
        let case = Case::parse(format!("seed-{seed}.toml"), &text).map_err(io::Error::other)?;
        writeln!(replies, "{}", serde_json::to_string(&examine(&check, seed, &case))?)?;
        replies.flush()?;
    }
    Ok(())
}

pub(super) struct Worker {
    command: Command,
    running: Option<Child>,
}

impl Worker {
    pub fn new(program: &Path, args: &[OsString]) -> Worker {
        let mut command = Command::new(program);
        // In a group of its own, or Ctrl-C would look like a crash.
        command.args(args).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        Worker { command, running: None }
    }

    pub fn examine(&mut self, seed: u64, case: &Case) -> Result<Option<Symptom>> {
        let broken = |why: io::Error| {
            Error::new(ErrorKind::Internal, format!("the engines' process: {why}"))
        };
        let mut child =
            self.running.take().map_or_else(|| self.command.spawn(), Ok).map_err(broken)?;
        if let Ok(symptom) = ask(&mut child, seed, case) {
            self.running = Some(child);
            return Ok(symptom);
        }
        let status = child.wait().map_err(broken)?;
        Ok(Some(Symptom::new(FailureKind::Crash, format!("the engines: ended with {status}"))))
    }
}

fn ask(child: &mut Child, seed: u64, case: &Case) -> io::Result<Option<Symptom>> {
    let (Some(requests), Some(replies)) = (&mut child.stdin, &mut child.stdout) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    requests.write_all((serde_json::to_string(&(seed, case.to_string()))? + "\n").as_bytes())?;
    let mut reply = String::new();
    BufReader::new(replies).read_line(&mut reply)?;
    Ok(serde_json::from_str(&reply)?)
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Waiting closes its input first, which ends it.
        self.running.iter_mut().for_each(|child| drop(child.wait()));
    }
}
