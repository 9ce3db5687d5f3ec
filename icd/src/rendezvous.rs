//! Where the platform, in any process, finds one of the sockets of `refkern exec`.

use std::{
    env,
    ffi::{OsStr, OsString},
    hash::{BuildHasher, RandomState},
    io,
    os::unix::{
        ffi::OsStrExt,
        net::{SocketAddr, UnixListener, UnixStream},
    },
    path::{Path, PathBuf},
};

pub const KEY_BYTES: usize = 16;

pub struct Rendezvous {
    /// Any user may connect to the socket, so each connection starts with these random bytes.
    pub key: Vec<u8>,
    pub folder: PathBuf,
}

impl Rendezvous {
    /// Starts to listen. `folder` is absolute, has a random name, and is this process's own.
    pub fn open(folder: &Path) -> io::Result<(Rendezvous, UnixListener)> {
        let key = format!("{:0KEY_BYTES$x}", RandomState::new().hash_one(folder));
        let place = Rendezvous { key: key.into(), folder: folder.to_owned() };
        let listener = UnixListener::bind_addr(&place.address()?)?;
        Ok((place, listener))
    }

    pub fn from_env(variable: &str) -> Option<Rendezvous> {
        let value = env::var_os(variable)?;
        let (key, folder) = value.as_bytes().split_at_checked(KEY_BYTES)?;
        Some(Rendezvous { key: key.to_vec(), folder: OsStr::from_bytes(folder).into() })
    }

    pub fn to_env(&self) -> OsString {
        [OsStr::from_bytes(&self.key), self.folder.as_os_str()].join(OsStr::new(""))
    }

    pub fn connect(&self) -> io::Result<UnixStream> {
        UnixStream::connect_addr(&self.address()?)
    }

    fn address(&self) -> io::Result<SocketAddr> {
        let folder = &self.folder;
        cfg_select! {
            target_os = "linux" => {
                use std::os::linux::net::SocketAddrExt;
                SocketAddr::from_abstract_name(folder.file_name().unwrap_or_default().as_bytes())
            }
            _ => { SocketAddr::from_pathname(folder.join("socket")) }
        }
    }
}
