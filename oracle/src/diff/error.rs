//! Why nothing could be judged.

use refkern_case::Case;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The input or the set-up is wrong. What is the device's doing is a
/// [`Failure`](crate::diff::Failure).
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The case cannot be compiled or launched, or is past a device's limits.
    #[error(transparent)]
    Case(#[from] refkern_case::Error),
    /// The results, the options or the device do not suit the case.
    #[error("{0}")]
    Unsuited(String),
    /// The reference or the oracle refused.
    #[error(transparent)]
    Runtime(#[from] refkern_runtime::Error),
}

impl Error {
    pub(super) fn unsuited(case: &Case, why: impl std::fmt::Display) -> Error {
        Error::Unsuited(format!("{}: {why}", case.path.display()))
    }
}
