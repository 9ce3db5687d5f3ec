//! What the command tells its caller: text, JSON lines and the exit status.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Error, Result};
use refkern::{ErrorKind, case, diff};
use serde_json::{Value, json};

/// How a command ended. Of several cases' statuses, the greatest is the command's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Well,
    Undecided,
    Fault,
    BadInput,
    Bug,
}

impl Status {
    pub fn code(self) -> u8 {
        match self {
            Status::Well => 0,
            Status::Fault => 1,
            Status::BadInput => 2,
            Status::Undecided => 3,
            Status::Bug => 4,
        }
    }
}

/// Writes to standard output. If the reader has left, the work goes on for its exit status.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Writes one line to standard output.
pub fn print_line(line: impl std::fmt::Display) -> Result<()> {
    print(format!("{line}\n"))
}

/// Writes one line to standard error, in colour only where that is a terminal.
pub fn warn(line: impl std::fmt::Display) {
    // There is nowhere left to report a failure.
    let _ = writeln!(anstream::stderr(), "{line}");
}

fn runtime_cause(error: &Error) -> Option<&refkern::Error> {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(case::Error::Device { cause, .. }), _) | (_, Some(diff::Error::Runtime(cause))) => {
            Some(cause)
        }
        _ => error.downcast_ref(),
    }
}

/// The runtime's error behind `error`, if it is the device's doing and not the input's.
pub fn driver_failure(error: &Error) -> Option<&refkern::Error> {
    let cause = runtime_cause(error)?;
    use ErrorKind::{Build, Crash, Device, Hang, OutOfResources};
    matches!(cause.kind(), Build | Device | OutOfResources | Crash | Hang).then_some(cause)
}

/// Shows an error, and gives the status that it deserves.
pub fn report_error(error: &Error) -> Status {
    match error.downcast_ref() {
        Some(case::Error::Compile(diagnostics)) => warn(diagnostics),
        _ => warn(format_args!("error: {error:#}")),
    }
    let is_late = matches!(error.downcast_ref(), Some(case::Error::Timeout { .. }));
    if runtime_cause(error).is_some_and(|cause| cause.kind() == ErrorKind::Internal) {
        Status::Bug
    } else if is_late || driver_failure(error).is_some() {
        Status::Fault
    } else {
        Status::BadInput
    }
}

/// Gives each case to `handle`, so that one case's error does not lose the others' results.
pub fn each_case(
    paths: &[PathBuf],
    json: bool,
    mut handle: impl FnMut(&Path) -> Result<Status>,
) -> Result<Status> {
    let mut worst = Status::Well;
    for path in paths {
        let status = handle(path).or_else(|error| {
            if json {
                let mut line = json!({ "case": path.to_string_lossy() });
                add_error(&mut line, &error);
                print_line(line)?;
            }
            anyhow::Ok(report_error(&error))
        })?;
        worst = worst.max(status);
    }
    Ok(worst)
}

/// Adds the keys that describe an error to a JSON object.
pub fn add_error(line: &mut Value, error: &Error) {
    line["error"] = format!("{error:#}").into();
    if matches!(error.downcast_ref(), Some(case::Error::Compile(_))) {
        line["does_not_compile"] = true.into();
    }
    if let Some(failure) = driver_failure(error) {
        line["failure"] = json!(failure.kind());
    }
}

/// "1 finding", "2 findings".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A time in a unit that suits it.
pub fn shown(time: Duration) -> String {
    format!("{time:.1?}")
}
