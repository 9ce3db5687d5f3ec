//! Telling where a kernel is, once its launch has run for long.

use std::{fmt, sync::Arc, time::Duration};

use refkern_ir::Location;

/// Whom to tell, and when.
#[derive(Clone)]
pub struct SlowNotice {
    /// How long a launch may run before it is told of.
    pub after: Duration,
    listener: Arc<dyn Fn(Option<Location>) + Send + Sync>,
}

impl SlowNotice {
    /// The listener is called at most once for a launch, on one of its threads. It gets the loop that
    /// is running, or else the kernel.
    pub fn new(
        after: Duration,
        listener: impl Fn(Option<Location>) + Send + Sync + 'static,
    ) -> SlowNotice {
        SlowNotice { after, listener: Arc::new(listener) }
    }

    /// Calls the listener.
    pub fn tell(&self, place: Option<Location>) {
        (self.listener)(place);
    }
}

impl fmt::Debug for SlowNotice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SlowNotice").field("after", &self.after).finish_non_exhaustive()
    }
}
