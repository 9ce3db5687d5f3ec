//! Messages on the socket between a worker and its parent.
//!
//! Each is its length and its `postcard` encoding. The rows of a `Write` follow their request as
//! they are, and those of a `Read` their reply.

use std::io::{self, Read, Write};

use serde::{Serialize, de::DeserializeOwned};

/// The worker's first words; another version may encode messages differently.
pub(super) const GREETING: &[u8] =
    concat!("refkern OpenCL worker ", env!("CARGO_PKG_VERSION"), "\n").as_bytes();

pub(super) fn send(mut to: impl Write, message: &impl Serialize, rows: &[u8]) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 8]).map_err(io::Error::other)?;
    let len = frame.len() as u64 - 8;
    frame[..8].copy_from_slice(&len.to_le_bytes());
    to.write_all(&frame)?;
    to.write_all(rows)
}

pub(super) fn receive<T: DeserializeOwned>(mut from: impl Read) -> io::Result<T> {
    let mut len = [0; 8];
    from.read_exact(&mut len)?;
    // The buffer grows with what arrives, since a broken driver can overwrite any length.
    let mut frame = Vec::new();
    from.take(u64::from_le_bytes(len)).read_to_end(&mut frame)?;
    postcard::from_bytes(&frame).map_err(io::Error::other)
}
