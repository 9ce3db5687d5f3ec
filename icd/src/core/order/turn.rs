//! What a command's work is told.

use std::time::Instant;

use super::{Clock, Tick, background::Caller};
use crate::core::platform::Platform;

/// A command, as its work sees it.
pub struct Turn<'a> {
    pub platform: &'static Platform,
    /// The function that enqueued it, for reports.
    pub call: &'static str,
    pub tick: &'a Tick,
    pub clock: &'a Clock,
    pub is_blocking: bool,
    /// Present if the work may let its call return before it ends.
    pub caller: Option<&'a Caller>,
    /// The work may move it forward, to leave preparation out of the profile.
    pub started: &'a mut Instant,
}

impl Turn<'_> {
    pub fn is_checked(&self) -> bool {
        self.platform.settings.checked
    }
}
