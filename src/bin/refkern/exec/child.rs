//! Runs the program, and stands in for it towards whoever sends signals.

use std::{os::unix::process::ExitStatusExt, process::Command, thread, time::Duration};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::{
    consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2},
    iterator::{SignalsInfo, exfiltrator::WithRawSiginfo},
    low_level::signal_name,
};

use crate::output::warn;

const PAUSE: Duration = Duration::from_millis(10);

/// Gives the exit status as a shell would. Calls `meanwhile` often, and last after the end.
pub fn run(command: &mut Command, mut meanwhile: impl FnMut()) -> Result<u8> {
    let program = command.get_program().display().to_string();
    // If our parent ignored it, so do we, and the system would discard the child's status.
    signal_hook::flag::register(SIGCHLD, std::sync::Arc::default())?;
    let mut child = command.spawn().with_context(|| format!("cannot run {program}"))?;
    // Only now, so that the child inherits the signals that `nohup` and the like ignore.
    let mut signals =
        SignalsInfo::<WithRawSiginfo>::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
    let status = loop {
        let ended = child.try_wait()?;
        meanwhile();
        if let Some(status) = ended {
            break status;
        }
        // A positive code means the terminal, which has signalled the child too.
        let sent = signals.pending().filter(|info| info.si_code <= 0);
        for signal in sent.filter_map(|info| Signal::from_named_raw(info.si_signo)) {
            // It fails only for a child that has changed its user.
            let _ = kill_process(Pid::from_child(&child), signal);
        }
        thread::sleep(PAUSE);
    };
    let Some(signal) = status.signal() else { return Ok(status.code().unwrap_or(1) as u8) };
    warn(format_args!(
        "refkern: {program} was ended by {}",
        signal_name(signal).unwrap_or("a signal")
    ));
    Ok(128 + signal as u8)
}
