//! The worker's own side.

use std::{
    io::{self, BufReader, Read, Write},
    os::{
        fd::{AsFd, AsRawFd},
        unix::net::UnixStream,
    },
    ptr, thread,
};

use super::{exhaustion, wire};
use crate::{
    driver::InProcess,
    protocol::{Driver, Request},
};

/// Drives an OpenCL device for the process that started this one with a
/// [`WorkerCommand`](crate::WorkerCommand). It returns only with an error: when the parent is done
/// or gone it ends the process, even if a kernel is still running.
pub fn serve() -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.peer_addr().map_err(|_| io::Error::other("an OpenCL worker cannot be run by hand"))?;
    let is_memory_limited = exhaustion::watch();
    let watched = socket.try_clone()?;
    thread::Builder::new().spawn(move || end_with_parent(&watched, is_memory_limited))?;
    (&socket).write_all(wire::GREETING)?;
    let (mut incoming, mut driver) = (BufReader::new(&socket), InProcess::default());
    loop {
        let request: Request = wire::receive(&mut incoming)?;
        let (mut input, mut output) = match request {
            Request::Write(region) => (vec![0; region.bytes()], Vec::new()),
            Request::Read(region) => (Vec::new(), vec![0; region.bytes()]),
            _ => (Vec::new(), Vec::new()),
        };
        incoming.read_exact(&mut input)?;
        let reply = driver.call(&request, &input, &mut output);
        // SAFETY: null stands for every stream. A kernel's output may still be in C's buffer.
        unsafe { libc::fflush(ptr::null_mut()) };
        wire::send(&socket, &reply, if reply.is_ok() { &output } else { &[] })?;
    }
}

/// It also renews the watch on memory, since another thread would take memory of its own.
fn end_with_parent(socket: &UnixStream, is_memory_limited: bool) {
    // With no events asked for, only a hang-up wakes it.
    let mut watch = libc::pollfd { fd: socket.as_raw_fd(), events: 0, revents: 0 };
    let milliseconds = if is_memory_limited { 1 } else { -1 };
    // SAFETY: there is one record.
    while unsafe { libc::poll(&mut watch, 1, milliseconds) } < 1 {
        if is_memory_limited {
            exhaustion::renew_watch();
        }
    }
    // SAFETY: it only ends the process. It skips the handlers in which a hung driver would wait.
    unsafe { libc::_exit(0) }
}
