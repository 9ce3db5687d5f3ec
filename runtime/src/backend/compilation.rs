//! Compiling under a time limit.
//!
//! A compiler cannot be stopped halfway. So it runs on a thread of its own, and whoever has waited
//! long enough leaves it behind.

use std::{
    panic::resume_unwind,
    ptr::NonNull,
    sync::{
        LazyLock,
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use super::{HostMemory, HostSpan, Launch, LaunchArg, LaunchMemory, Shadow};
use crate::{
    Error, Result,
    memory::{AddressMap, Definedness},
};

/// A limit that suits a launch may be too short for any compiler on a busy host.
const LEAST_LIMIT: Duration = Duration::from_secs(1);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// A compiler at work on another thread.
#[derive(Debug)]
pub struct Compilation<T> {
    started: Instant,
    /// Nothing is ever sent; it is closed when the work ends.
    end: Receiver<()>,
    thread: JoinHandle<T>,
}

impl<T: Send + 'static> Compilation<T> {
    /// Starts the work, and its clock.
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> Result<Compilation<T>> {
        let (open, end) = mpsc::channel();
        let builder = thread::Builder::new().name("refkern-compile".into()).stack_size(STACK_BYTES);
        let thread = builder.spawn(move || {
            let _open = open;
            work()
        });
        let thread = thread.map_err(Error::no_thread)?;
        Ok(Compilation { started: Instant::now(), end, thread })
    }

    /// The result; or the compilation again, if it outlasts its [`compile_limit`].
    pub fn wait(self, time_limit: Option<Duration>) -> Result<T, Compilation<T>> {
        if let Some(limit) = time_limit.map(compile_limit) {
            let left = limit.saturating_sub(self.started.elapsed());
            if self.end.recv_timeout(left) == Err(RecvTimeoutError::Timeout) {
                return Err(self);
            }
        }
        Ok(self.thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

/// How long compiling may take where a launch has this time limit.
pub fn compile_limit(time_limit: Duration) -> Duration {
    time_limit.max(LEAST_LIMIT)
}

/// A launch without its memory's contents, which a [`Compilation`] can keep after the launch ends.
#[derive(Debug)]
pub struct LaunchOutline {
    launch: Launch<'static>,
    memories: Vec<LaunchMemory<'static>>,
    args: Vec<LaunchArg>,
}

impl LaunchOutline {
    /// The outline of this launch.
    pub fn of(launch: &Launch<'_>) -> LaunchOutline {
        static NO_ADDRESSES: LazyLock<AddressMap> = LazyLock::new(AddressMap::default);
        static NO_MEMORY: LazyLock<HostMemory> =
            LazyLock::new(|| HostMemory::wrapping(HostSpan { start: NonNull::dangling(), len: 0 }));
        static RECORDS: LazyLock<[Definedness; 2]> =
            LazyLock::new(|| [Definedness::new(1, true), Definedness::new(1, false)]);
        static UNCLEAN_AND_CLEAN: LazyLock<[Shadow<'static>; 2]> =
            LazyLock::new(|| RECORDS.each_ref().map(Shadow::new));

        let memories = launch.memories.iter().map(|memory| LaunchMemory {
            memory: &*NO_MEMORY,
            bytes: &[],
            shadow: &UNCLEAN_AND_CLEAN[usize::from(memory.shadow.is_clean())],
            ..*memory
        });
        LaunchOutline {
            launch: Launch {
                memories: &[],
                args: &[],
                addresses: &NO_ADDRESSES,
                slow_notice: None,
                interrupt: None,
                counting: None,
                ..*launch
            },
            memories: memories.collect(),
            args: launch.args.to_vec(),
        }
    }

    /// The launch, to compile for and not to run. Its shadows can only tell whether they are clean.
    pub fn launch(&self) -> Launch<'_> {
        Launch { memories: &self.memories, args: &self.args, ..self.launch }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_compilation_is_left_behind_and_can_still_be_collected() -> Result<()> {
        let (release, gate) = mpsc::channel();
        let mut compilation = Compilation::start(move || gate.recv())?;
        compilation.started -= LEAST_LIMIT;
        let late = compilation.wait(Some(Duration::ZERO)).expect_err("it is held up");
        release.send(7).unwrap();
        assert_eq!(late.wait(Some(Duration::MAX)).ok(), Some(Ok(7)));
        Ok(())
    }
}
