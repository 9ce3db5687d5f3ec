//! Findings that the user has chosen not to hear of.

use std::{fmt, str::FromStr};

use crate::{Error, Finding, FindingKind, error::refuse};

const HAND_OFF: &str = "hand-off";

/// What [`LaunchOptions::allow`](crate::LaunchOptions::allow) silences. A [`FindingKind`] converts
/// to one, and so does a kind's name or `hand-off`, by `parse`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Allow {
    /// Every finding of a kind. A `timeout` is never silenced, since the kernel did not finish.
    Kind(FindingKind),
    /// Only the races that are [hand-offs](Finding::hand_off).
    HandOff,
}

impl Allow {
    /// Whether this silences `finding`.
    pub fn covers(self, finding: &Finding) -> bool {
        match self {
            Allow::Kind(kind) => kind == finding.kind && kind != FindingKind::Timeout,
            Allow::HandOff => finding.hand_off,
        }
    }
}

impl From<FindingKind> for Allow {
    fn from(kind: FindingKind) -> Allow {
        Allow::Kind(kind)
    }
}

impl fmt::Display for Allow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Allow::Kind(kind) => kind.name(),
            Allow::HandOff => HAND_OFF,
        })
    }
}

impl FromStr for Allow {
    type Err = Error;

    fn from_str(name: &str) -> Result<Allow, Error> {
        match name.parse() {
            _ if name == HAND_OFF => Ok(Allow::HandOff),
            Ok(FindingKind::Timeout) => {
                refuse!(Argument, "a `timeout` cannot be allowed; raise the time limit instead")
            }
            Ok(kind) => Ok(Allow::Kind(kind)),
            Err(unknown) => refuse!(Argument, "{unknown}; `{HAND_OFF}` can be allowed too"),
        }
    }
}
