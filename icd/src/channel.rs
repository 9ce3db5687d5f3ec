//! How records get from the platform, in any process, to `refkern exec`.
//!
//! Each goes over a connection of its own to a socket, which needs no disk, no folder, no
//! particular user and no descriptor that the program might close. A process that cannot reach the
//! socket, as from a network sandbox, appends to a file. If that fails too, as when it has no
//! descriptor left, it sets a flag in memory that it has shared with `exec` since it started.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::{
        fs::FileExt,
        net::{UnixListener, UnixStream},
    },
    path::Path,
};

use memmap2::MmapRaw;

use crate::{record::Record, rendezvous::Rendezvous};

const VARIABLE: &str = "REFKERN_CHANNEL";
const RECORDS: &str = "records.jsonl";
const LOSS_FLAG: &str = "lost";

/// The platform's end.
pub(crate) struct Sender {
    place: Rendezvous,
    loss_flag: Option<MmapRaw>,
}

impl Sender {
    /// The way to the `exec` that this process runs under, if it does.
    pub fn from_env() -> Option<Sender> {
        let place = Rendezvous::from_env(VARIABLE)?;
        let flag = File::options().read(true).write(true).open(place.folder.join(LOSS_FLAG));
        let loss_flag = flag.and_then(|file| MmapRaw::map_raw(&file)).ok();
        Some(Sender { place, loss_flag: loss_flag.filter(|map| map.len() > 0) })
    }

    pub fn send(&self, record: &Record) -> io::Result<()> {
        let by_socket = || {
            let line = [&self.place.key[..], &serde_json::to_vec(record)?, b"\n"].concat();
            self.place.connect()?.write_all(&line)
        };
        // A new file would be one that `exec` is not reading.
        let by_file =
            |_| record.append(File::options().append(true).open(self.place.folder.join(RECORDS))?);
        let sent = by_socket().or_else(by_file);
        if let (Err(_), Some(flag)) = (&sent, &self.loss_flag) {
            // SAFETY: the mapping is writable and not empty, and nothing holds a reference into it.
            unsafe { flag.as_mut_ptr().write_volatile(1) };
        }
        sent
    }
}

/// `exec`'s end.
pub struct Receiver {
    place: Rendezvous,
    listener: UnixListener,
    /// Oldest first, each with as much of its line as has come.
    connections: Vec<(UnixStream, Vec<u8>)>,
    file: (File, Vec<u8>),
    loss_flag: File,
}

impl Receiver {
    /// Starts to listen. `folder` is absolute, has a random name, and is this process's own.
    pub fn new(folder: &Path) -> io::Result<Receiver> {
        let (place, listener) = Rendezvous::open(folder)?;
        listener.set_nonblocking(true)?;
        let create = |name: &str, contents: &[u8]| {
            fs::write(folder.join(name), contents)?;
            File::open(folder.join(name))
        };
        Ok(Receiver {
            place,
            listener,
            connections: Vec::new(),
            file: (create(RECORDS, &[])?, Vec::new()),
            loss_flag: create(LOSS_FLAG, &[0])?,
        })
    }

    /// The variable that leads a process's platform here.
    pub fn to_env(&self) -> (&'static str, OsString) {
        (VARIABLE, self.place.to_env())
    }

    /// Gives `each` every record that has come since the last call, as a line of JSON.
    pub fn receive(&mut self, mut each: impl FnMut(&[u8])) -> io::Result<()> {
        // Gives whether more is to come.
        let mut read = |(connection, line): &mut (UnixStream, Vec<u8>)| {
            let outcome = connection.read_to_end(line);
            if !line.ends_with(b"\n") {
                return outcome.is_err_and(|why| why.kind() == io::ErrorKind::WouldBlock);
            }
            if let Some(record) = line.strip_prefix(&self.place.key[..]) {
                each(record);
            }
            false
        };
        self.connections.retain_mut(&mut read);
        loop {
            let mut connection = match self.listener.accept() {
                Ok((connection, _)) => (connection, Vec::new()),
                Err(why) if why.kind() == io::ErrorKind::WouldBlock => break,
                Err(why) => return Err(why),
            };
            connection.0.set_nonblocking(true)?;
            if read(&mut connection) {
                self.connections.push(connection);
            }
        }
        let (file, text) = &mut self.file;
        file.read_to_end(text)?;
        let whole = text.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        text[..whole].split_inclusive(|&byte| byte == b'\n').for_each(each);
        text.drain(..whole);
        Ok(())
    }

    /// Whether some process had a record that it could not send.
    pub fn has_lost_records(&self) -> io::Result<bool> {
        let mut flag = [0];
        self.loss_flag.read_exact_at(&mut flag, 0)?;
        Ok(flag != [0])
    }
}
