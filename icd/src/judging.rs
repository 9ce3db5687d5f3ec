//! What the platform and `refkern exec --device` say to each other.
//!
//! The device's driver is not in the program's process, which sees no platform but refkern. So the
//! platform writes each launch as a case, and `exec` runs and judges it. A connection carries one
//! request and its reply. Each is a line of JSON, and then the blocks of bytes that the line lists.

use std::{
    ffi::OsString,
    io::{self, BufRead, BufReader, Read, Write},
    ops::Range,
    os::unix::net::{UnixListener, UnixStream},
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tempfile::TempDir;

use crate::{
    record::Verdict,
    rendezvous::{KEY_BYTES, Rendezvous},
};

/// It is set only where launches are judged.
pub const VARIABLE: &str = "REFKERN_JUDGE";
/// How long a connection may keep others waiting before it has shown the key.
const KEY_TIME: Duration = Duration::from_secs(10);

/// The bytes that follow a request or a reply.
pub type Blocks = Vec<Vec<u8>>;

/// What the platform asks.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Is the launch that is about to run to be judged? The reply is its number if so.
    Choose {
        /// The kernel's name, demangled.
        kernel: String,
    },
    /// The reply is the largest work-group that the device takes for the kernel, if it can tell.
    GroupSize(Subject),
    /// The reply is a [`Ruling`]. The blocks are what a checked run left in each buffer that is no
    /// alias, in the order of the arguments.
    Launch(Subject),
    /// The reply is a [`Ruling`], unless the device is one of refkern's engines.
    Transfer(refkern_gpu_backend::TransferCall),
    /// As `Launch`, but memory holds pointers, and more memory is reached through them.
    LaunchWithPointers {
        /// The launch, without the further memory.
        subject: Subject,
        /// Where the program has each of the case's buffers, and then each further allocation.
        /// The blocks are what the run left in all of those, and then what the further ones held
        /// before.
        addresses: Vec<Range<u64>>,
        /// Whether the last of those holds the program's variables.
        has_variables: bool,
    },
}

/// A case that the platform has written.
#[derive(Serialize, Deserialize)]
pub struct Subject {
    /// The same for every case of one kernel of one program.
    pub fingerprint: u64,
    /// Its file.
    pub case: PathBuf,
}

/// The judgement on a launch. If the program is to have the device's results, blocks follow: what
/// the kernel printed, and then each buffer, unless they are all as the checked run left them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ruling {
    /// The judgement in one word.
    pub verdict: Verdict,
    /// Why, in one line.
    pub reason: String,
    /// The further lines that `diff` shows.
    pub details: Vec<String>,
    /// Whether the case shows a violation, a crash or a hang.
    pub is_worth_saving: bool,
}

impl Ruling {
    /// The ruling on a command with so many bytes, if judging it could exhaust the host's memory.
    pub(crate) fn if_too_large(bytes: usize, memory_bytes: u64) -> Option<Ruling> {
        // The platform, the judge and the driver each hold inputs and results.
        const COPIES: u64 = 10;
        (bytes as u64 > memory_bytes / COPIES).then(|| {
            let reason = format!("its {bytes} bytes are more than a tenth of the host's memory, so it runs only on the reference");
            Ruling::new(Verdict::Undecided, reason)
        })
    }

    /// One that has no more to it than its reason.
    pub fn new(verdict: Verdict, reason: impl Into<String>) -> Ruling {
        Ruling { verdict, reason: reason.into(), details: Vec::new(), is_worth_saving: false }
    }
}

fn send(mut to: &UnixStream, message: &impl Serialize, blocks: &[&[u8]]) -> io::Result<()> {
    let lengths = Vec::from_iter(blocks.iter().map(|block| block.len()));
    to.write_all((serde_json::to_string(&(message, lengths))? + "\n").as_bytes())?;
    blocks.iter().try_for_each(|block| to.write_all(block))
}

fn receive<Message: DeserializeOwned>(from: &UnixStream) -> io::Result<(Message, Blocks)> {
    let (mut from, mut line) = (BufReader::new(from), String::new());
    from.read_line(&mut line)?;
    let (message, lengths): (Message, Vec<usize>) = serde_json::from_str(&line)?;
    let blocks = lengths.into_iter().map(|length| {
        let mut block = Vec::new();
        block.try_reserve_exact(length)?;
        block.resize(length, 0);
        from.read_exact(&mut block).map(|()| block)
    });
    Ok((message, blocks.collect::<io::Result<_>>()?))
}

/// The platform's end.
pub(crate) struct Client(Rendezvous);

impl Client {
    pub fn from_env() -> Option<Client> {
        Rendezvous::from_env(VARIABLE).map(Client)
    }

    /// A folder for one case and its files.
    pub fn scratch(&self) -> io::Result<TempDir> {
        tempfile::tempdir_in(&self.0.folder)
    }

    pub fn ask<Reply: DeserializeOwned>(
        &self,
        request: &Request,
        blocks: &[&[u8]],
    ) -> io::Result<(Reply, Blocks)> {
        let mut connection = self.0.connect()?;
        connection.write_all(&self.0.key)?;
        send(&connection, request, blocks)?;
        receive(&connection)
    }
}

/// `exec`'s end.
pub struct Server {
    place: Rendezvous,
    listener: UnixListener,
}

/// The way back to whoever made a request.
pub struct Asker(UnixStream);

impl Server {
    /// Starts to listen. `folder` is absolute, has a random name, and is this server's own.
    pub fn new(folder: &Path) -> io::Result<Server> {
        Rendezvous::open(folder).map(|(place, listener)| Server { place, listener })
    }

    /// The value of [`VARIABLE`] that leads a process's platform here.
    pub fn to_env(&self) -> OsString {
        self.place.to_env()
    }

    /// Waits for a request and its blocks. `None` is a stranger, or a process that has ended.
    pub fn accept(&self) -> io::Result<Option<(Request, Blocks, Asker)>> {
        let (mut connection, mut key) = (self.listener.accept()?.0, [0; KEY_BYTES]);
        connection.set_read_timeout(Some(KEY_TIME))?;
        if connection.read_exact(&mut key).is_err() || key[..] != self.place.key {
            return Ok(None);
        }
        connection.set_read_timeout(None)?;
        Ok(receive(&connection).ok().map(|(request, blocks)| (request, blocks, Asker(connection))))
    }
}

impl Asker {
    /// If the process has ended meanwhile, nobody needs the reply.
    pub fn reply(self, reply: &impl Serialize, blocks: &[&[u8]]) {
        send(&self.0, reply, blocks).ok();
    }
}
