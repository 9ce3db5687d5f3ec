//! The numbers of commands and locks.

use std::sync::atomic::{AtomicU64, Ordering};

/// Names a command or a lock. Ids only grow, so they also tell what came first.
pub(crate) type Id = u64;

pub(super) fn new_id() -> Id {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::SeqCst)
}
