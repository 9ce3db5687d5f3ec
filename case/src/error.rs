//! What can be wrong with a case, and where in its file.

use std::{
    fmt::{self, Display},
    ops::Range,
    path::{Path, PathBuf},
    time::Duration,
};

use refkern_frontend::Diagnostics;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a case cannot be read, compiled or launched.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file is missing, or something in it is wrong.
    #[error("{place}: {message}")]
    #[non_exhaustive]
    Input {
        /// Where.
        place: FileLine,
        /// What.
        message: String,
    },
    /// The program is refused.
    #[error(transparent)]
    Compile(#[from] Diagnostics),
    /// The device refused the case, or failed.
    #[error("{place}: {cause}")]
    #[non_exhaustive]
    Device {
        /// The part of the case that the device was given.
        place: FileLine,
        /// What the device said.
        cause: refkern_runtime::Error,
    },
    /// Compiling took longer than the case's [`compile_limit`](crate::Case::compile_limit).
    #[error("{place}: the program was still being compiled at the time limit of {limit:?}")]
    #[non_exhaustive]
    Timeout {
        /// Where the case gives its program.
        place: FileLine,
        /// How long it had.
        limit: Duration,
    },
}

impl Error {
    pub(crate) fn in_file(file: &Path, cause: impl Display) -> Error {
        FileLine { file: file.to_owned(), line: None }.error(cause)
    }
}

/// A file, or one line of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileLine {
    /// The file's path.
    pub file: PathBuf,
    /// The line, from 1.
    pub line: Option<usize>,
}

impl FileLine {
    pub(crate) fn error(self, cause: impl Display) -> Error {
        Error::Input { place: self, message: cause.to_string() }
    }

    pub(crate) fn refusal(self, cause: refkern_runtime::Error) -> Error {
        Error::Device { place: self, cause }
    }
}

impl Display for FileLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// The text of a case file, while it is being read.
pub(crate) struct Text<'a> {
    file: &'a Path,
    newlines: Vec<usize>,
}

impl<'a> Text<'a> {
    pub fn new(file: &'a Path, text: &str) -> Text<'a> {
        Text { file, newlines: text.match_indices('\n').map(|(at, _)| at).collect() }
    }

    pub fn line(&self, span: &Range<usize>) -> usize {
        self.newlines.partition_point(|&at| at < span.start) + 1
    }

    pub fn error(&self, span: Option<Range<usize>>, cause: impl Display) -> Error {
        FileLine { file: self.file.to_owned(), line: span.map(|span| self.line(&span)) }
            .error(cause)
    }
}

/// Where a case's parts were in its file, for errors that only a launch can find.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lines {
    pub keys: Vec<(&'static str, usize)>,
    pub args: Vec<usize>,
    pub constants: Vec<usize>,
    pub variables: Vec<usize>,
    pub steps: Vec<usize>,
}

impl crate::Case {
    /// The line of the first of these top-level keys that the file has.
    pub(crate) fn place_of(&self, keys: &[&str]) -> FileLine {
        let line = |key: &&str| self.lines.keys.iter().find(|(known, _)| known == key);
        FileLine {
            file: self.path.clone(),
            line: keys.iter().find_map(line).map(|&(_, line)| line),
        }
    }

    pub(crate) fn place_of_step(&self, position: usize) -> FileLine {
        FileLine { file: self.path.clone(), line: self.lines.steps.get(position).copied() }
    }

    pub(crate) fn place_of_constant(&self, position: usize) -> FileLine {
        FileLine { file: self.path.clone(), line: self.lines.constants.get(position).copied() }
    }

    pub(crate) fn place_of_variable(&self, position: usize) -> FileLine {
        FileLine { file: self.path.clone(), line: self.lines.variables.get(position).copied() }
    }

    pub(crate) fn place_of_arg(&self, position: usize) -> FileLine {
        FileLine { file: self.path.clone(), line: self.lines.args.get(position).copied() }
    }
}
