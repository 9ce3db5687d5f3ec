//! Failures that the user has seen enough of.

use std::path::Path;

use super::{error::Error, folder::read_text, record::words};
use crate::Features;

/// A list of known failures. An entry with a colon matches the very cause that it is, and any other
/// each cause that has all of its words. One that is only a name for [`Features::without`] also
/// keeps that out of new kernels.
#[derive(Clone, Debug, Default)]
pub struct Known {
    entries: Vec<String>,
}

impl Known {
    /// One entry a line; `#` starts a comment.
    pub fn parse(text: &str) -> Known {
        let uncommented = text.lines().filter_map(|line| line.split('#').next());
        let entries = uncommented.map(str::trim).filter(|entry| words(entry).next().is_some());
        Known { entries: entries.map(str::to_owned).collect() }
    }

    /// Reads a file for [`parse`](Self::parse).
    pub fn read(path: impl AsRef<Path>) -> Result<Known, Error> {
        Ok(Known::parse(&read_text(path.as_ref())?))
    }

    pub(super) fn matches(&self, cause: &str) -> bool {
        let is_in_cause = |wanted: &str| words(cause).any(|word| word == wanted);
        self.entries.iter().any(|entry| match entry.contains(':') {
            true => words(entry).eq(words(cause)),
            false => words(entry).all(is_in_cause),
        })
    }

    /// A kernel that meets a known failure can tell nothing else.
    pub(super) fn narrow(&self, features: Features) -> Features {
        self.entries.iter().fold(features, |all, entry| all.clone().without(entry).unwrap_or(all))
    }
}
