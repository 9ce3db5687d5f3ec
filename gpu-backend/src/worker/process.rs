//! One worker process, as its parent sees it.
//!
//! Its standard input is a socket that carries messages both ways. Its standard output and error go
//! to files, so whatever a driver prints can neither block it nor be taken for a message.

use std::{
    fs::File,
    io::{self, BufReader, Read},
    os::{
        fd::OwnedFd,
        unix::{fs::FileExt, net::UnixStream, process::CommandExt},
    },
    process::{Child, Command, ExitStatus},
    time::Duration,
};

use refkern_runtime::Result;

use super::{WorkerCommand, wire};
use crate::protocol::{Reply, Request};

/// How much of each of the driver's streams an error quotes, from the end.
const LOG_BYTES: u64 = 8 << 10;

pub(super) struct Process {
    child: Child,
    socket: BufReader<UnixStream>,
    has_greeted: bool,
    stdout: File,
    stderr: File,
}

impl Process {
    pub fn start(command: &WorkerCommand) -> io::Result<Process> {
        // Appending lets the parent empty them while the worker has them open.
        let capture = || tempfile::Builder::new().append(true).tempfile().map(|f| f.into_file());
        let ((ours, theirs), stdout, stderr) = (UnixStream::pair()?, capture()?, capture()?);
        let child = Command::new(&command.program)
            .args(&command.args)
            .envs(command.env.iter().cloned())
            // Ctrl-C is for the parent; here it would look like a driver's crash.
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?)
            .spawn()?;
        Ok(Process { child, socket: BufReader::new(ours), has_greeted: false, stdout, stderr })
    }

    /// The driver's own result, unless the worker dies or is silent for longer than `limit`.
    pub fn exchange(
        &mut self,
        request: &Request,
        (input, output): (&[u8], &mut [u8]),
        limit: Option<Duration>,
    ) -> io::Result<Result<Reply>> {
        // Sockets refuse a limit of zero.
        let limit = limit.map(|limit| limit.max(Duration::from_micros(1)));
        self.socket.get_ref().set_read_timeout(limit)?;
        self.socket.get_ref().set_write_timeout(limit)?;
        if self.has_greeted {
            [&self.stdout, &self.stderr].into_iter().try_for_each(clear)?;
        } else {
            self.await_greeting()?;
        }
        wire::send(self.socket.get_ref(), request, input)?;
        let mut reply: Result<Reply> = wire::receive(&mut self.socket)?;
        match &mut reply {
            Ok(Reply::Ran { output: printed, .. }) => *printed = tail(&self.stdout, u64::MAX)?,
            Ok(_) => self.socket.read_exact(output)?,
            Err(_) => {}
        }
        Ok(reply)
    }

    fn await_greeting(&mut self) -> io::Result<()> {
        let mut greeting = [0; wire::GREETING.len()];
        self.socket.read_exact(&mut greeting)?;
        self.has_greeted = greeting == wire::GREETING;
        if !self.has_greeted {
            return Err(io::Error::other("it is no worker of this version of refkern"));
        }
        Ok(())
    }

    /// The end of what the driver has printed since the last request began.
    pub fn log(&self) -> String {
        let streams = [&self.stdout, &self.stderr].map(|f| tail(f, LOG_BYTES).unwrap_or_default());
        String::from_utf8_lossy(&streams.concat()).trim().to_owned()
    }

    /// Ends the process. One that is already ending keeps its own status.
    pub fn stop(&mut self) -> io::Result<ExitStatus> {
        self.child.kill()?;
        self.child.wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.stop();
    }
}

fn clear(file: &File) -> io::Result<()> {
    if file.metadata()?.len() > 0 { file.set_len(0) } else { Ok(()) }
}

fn tail(file: &File, most: u64) -> io::Result<Vec<u8>> {
    let len = file.metadata()?.len();
    let mut bytes = vec![0; len.min(most) as usize];
    file.read_exact_at(&mut bytes, len.saturating_sub(most))?;
    Ok(bytes)
}
