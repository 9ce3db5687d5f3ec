//! What the threads of one launch share.

use std::sync::{
    OnceLock,
    atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
};

use refkern_ir::{Sources, Span, Types, Verified};
use refkern_runtime::{
    Error, ErrorKind,
    backend::{Launch, SlowNotice, Watchdog},
};

use super::{
    objects::{Objects, describe},
    races::{Replay, Snapshot, Suspicions},
};
use crate::compiled::Compiled;

/// The most that one launch may print.
pub const OUTPUT_BYTES: usize = 64 << 20;

pub struct Run<'a> {
    pub compiled: &'a Compiled,
    pub launch: &'a Launch<'a>,
    pub module: &'a Verified,
    pub sources: &'a Sources,
    pub types: &'a Types,
    pub objects: &'a Objects,
    /// Present in checked mode.
    pub suspicions: Option<&'a Suspicions>,
    pub snapshot: &'a Snapshot<'a>,
    pub replay: Option<&'a Replay>,
    pub watchdog: &'a Watchdog,
    pub slow_notice: Option<&'a SlowNotice>,
    /// The kernel's name in its source.
    pub kernel: Span,
    pub threads: u64,
    /// What there is to deal out: work-groups if the variant is grouped, and otherwise gangs.
    pub units: u64,
    pub next_unit: AtomicU64,
    /// The work-groups that counted code has begun.
    pub counted: AtomicU64,
    pub printed: AtomicUsize,
    pub failure: OnceLock<Error>,
}

impl Run<'_> {
    /// The next units for a thread: many while many are left, so that threads seldom meet here
    /// and keep to long runs of memory, and few near the end, so that they finish together.
    pub fn claim(&self) -> Option<std::ops::Range<u64>> {
        let share = |next: u64| ((self.units - next) / (8 * self.threads)).max(1);
        let advance = |next| (next < self.units).then(|| next + share(next));
        let first = self.next_unit.fetch_update(Relaxed, Relaxed, advance).ok()?;
        Some(first..first + share(first))
    }

    /// Whether to run a unit, which counted code does only if it is in the sample.
    pub fn begins(&self, unit: u64) -> bool {
        let Some(counting) = self.launch.counting.filter(|_| self.compiled.variant.is_probed)
        else {
            return true;
        };
        let is_included = counting.includes(unit, self.units);
        if let Some(progress) = counting.progress.as_ref().filter(|_| is_included) {
            progress(self.counted.fetch_add(1, Relaxed), counting.counted(self.units));
        }
        is_included
    }

    /// What messages call the object with this index.
    pub fn describe(&self, object: usize) -> String {
        describe(self.module, self.launch, self.compiled, object)
    }

    /// Where the frames start in a thread's memory.
    pub fn frames_offset(&self) -> usize {
        self.objects.local_bytes << u32::from(self.launch.checked)
    }

    /// Stops the launch with an error.
    pub fn fail(&self, error: Error) {
        self.failure.get_or_init(|| error);
        self.watchdog.stop();
    }

    /// Says where the kernel is, if the watchdog is asking.
    pub fn answer(&self, span: Option<Span>) {
        if self.watchdog.take_question()
            && let Some(notice) = self.slow_notice
        {
            notice.tell(span.and_then(|span| self.sources.locate(span)));
        }
    }

    pub fn count_output(&self, bytes: usize) {
        if self.printed.fetch_add(bytes, Relaxed) + bytes > OUTPUT_BYTES {
            let message = format!("the kernel printed more than the limit of {OUTPUT_BYTES} bytes");
            self.fail(Error::new(ErrorKind::Limit, message));
        }
    }
}
