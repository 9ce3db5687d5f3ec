//! What stops a campaign. A device's failures are its results, not errors.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

pub(super) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a campaign cannot start or go on. All that it found until then is in its folder.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file of the campaign's cannot be read or written, or does not fit this campaign.
    #[error("{}: {message}", path.display())]
    #[non_exhaustive]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        message: String,
    },
    /// The device cannot be opened, or cannot run any kernel.
    #[error(transparent)]
    Device(#[from] refkern_runtime::Error),
}

impl Error {
    pub(super) fn in_file(path: &Path, cause: impl Display) -> Error {
        Error::File { path: path.to_owned(), message: cause.to_string() }
    }
}

pub(super) trait InFile<T> {
    /// Names the file that an error is about.
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::in_file(path, cause))
    }
}
