//! Which launches may go on after their calls have returned.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use super::{Launch, Pointer};
use crate::core::platform::Platform;

/// A smaller launch always ends inside its call.
const MANY_ITEMS: usize = 1 << 18;
/// A launch that is no longer than this would feel the start of a thread.
const QUICK: Duration = Duration::from_millis(2);

impl Launch {
    fn items(&self) -> usize {
        self.sizes.global.iter().fold(1, |all, &size| all.saturating_mul(size))
    }

    /// Whether it is large, and its kernel is not known to be quick at that size. Under a time limit
    /// none counts, so that the call can tell of a time-out.
    pub fn may_take_long(&self, platform: &Platform) -> bool {
        self.items() >= MANY_ITEMS
            && self.items() > self.entry.quick_items.load(Relaxed)
            && platform.settings.time_limit.is_none()
    }

    pub(super) fn note_duration(&self, duration: Duration) {
        if duration <= QUICK {
            self.entry.quick_items.fetch_max(self.items(), Relaxed);
        } else {
            self.entry.quick_items.fetch_min(self.items().saturating_sub(1), Relaxed);
        }
    }

    /// Whether the host could disturb its checks. Those hold bytes back, and put bytes back, as if
    /// the host stood still.
    pub(super) fn needs_the_host_still(&self, platform: &Platform) -> bool {
        let is_open = |Pointer { area, .. }: &Pointer| {
            !area.storage.is_tracked || area.storage.is_mapped() || area.storage.has_canaries()
        };
        platform.settings.checked && self.pointers().filter(|p| p.is_used()).any(is_open)
    }
}
