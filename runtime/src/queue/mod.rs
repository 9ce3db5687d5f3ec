//! Queues: where commands are submitted.

mod operand;
mod transfer;

use std::{borrow::Borrow, fmt, sync::Arc};

pub use operand::{Input, Output};

use crate::{
    Arg, Device, Error, ErrorKind, Event, Kernel, LaunchOptions, NdRange, Report, Result,
    error::refuse,
    kernel::Binding,
    scheduler::{self, Claims, Failures, Line, Ticket, Work},
};

/// Runs commands on a device, asynchronously. Clones are the same queue.
///
/// A call that is refused changes nothing. A command that fails later also fails those that
/// depend on it and, in an in-order queue, those submitted after it until its error has been
/// given to the caller. Commands that conflict over an allocation never run at once, though
/// without a dependency either may come first.
#[derive(Clone)]
pub struct Queue {
    device: Device,
    line: Arc<Line>,
    after: Vec<Arc<Ticket>>,
    is_blocking: bool,
}

impl Queue {
    pub(crate) fn new(device: &Device, is_in_order: bool) -> Queue {
        let line = Arc::new(Line::new(is_in_order, Failures::Kept));
        Queue { device: device.clone(), line, after: Vec::new(), is_blocking: false }
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The same queue, through which commands also wait for `events`, of any queue or device:
    /// `queue.after([&upload]).launch(..)`.
    #[must_use]
    pub fn after(&self, events: impl IntoIterator<Item = impl Borrow<Event>>) -> Queue {
        let mut queue = self.clone();
        queue.after.extend(events.into_iter().map(|event| Arc::clone(&event.borrow().0)));
        queue
    }

    /// The same queue, through which launches, copies and fills run on the calling thread, and
    /// have ended when the call returns.
    #[must_use]
    pub fn blocking(&self) -> Queue {
        Queue { is_blocking: true, ..self.clone() }
    }

    /// Runs a kernel over `range`, with the default [`LaunchOptions`]. Its findings are in the
    /// report that [`Event::wait`] gives.
    pub fn launch(
        &self,
        kernel: &Kernel,
        range: impl Into<NdRange>,
        args: &[Arg],
    ) -> Result<Event> {
        self.launch_with(kernel, range, args, &LaunchOptions::default())
    }

    /// Runs a kernel over `range`.
    pub fn launch_with(
        &self,
        kernel: &Kernel,
        range: impl Into<NdRange>,
        args: &[Arg],
        options: &LaunchOptions,
    ) -> Result<Event> {
        if *kernel.device() != self.device {
            let (name, device) = (kernel.name(), &kernel.device().info().name);
            refuse!(Argument, "kernel `{name}` was compiled for another device, {device}");
        }
        let binding = Binding::new(kernel, args, options)?;
        let range: NdRange = range.into();
        let is_local_free = range.is_local_free(kernel);
        let Some(grid) = kernel.grid(range)? else { return self.do_nothing() };
        let claims = binding.claims();
        let job = move |started: &mut _| binding.run(grid, is_local_free, started);
        self.submit(claims, Work::Device(Box::new(job)))
    }

    /// Runs `task` on another thread when its turn comes. An error or a panic fails its event.
    /// Buffers do not know that it will use them, so wait for its event before reading its work.
    pub fn host_task(
        &self,
        task: impl FnOnce() -> Result<(), Box<dyn std::error::Error>> + Send + 'static,
    ) -> Result<Event> {
        let job = move |_: &mut _| match task() {
            Ok(()) => Ok(Report::default()),
            Err(why) => Err(Error::new(ErrorKind::Host, format!("a host task failed: {why}"))),
        };
        self.submit(Claims::new(), Work::HostTask(Box::new(job)))
    }

    /// Waits for all the commands submitted so far. Gives the first error among them that the
    /// caller has not been given yet.
    pub fn finish(&self) -> Result<()> {
        scheduler::wait(&self.line.unfinished())?;
        self.line.failure.deliver()
    }

    /// A command with no work, which still keeps its place and its dependencies.
    fn do_nothing(&self) -> Result<Event> {
        self.submit(Claims::new(), Work::Device(Box::new(|_| Ok(Report::default()))))
    }

    fn submit(&self, claims: Claims, work: Work) -> Result<Event> {
        let Queue { line, after, .. } = self;
        match work {
            Work::Device(job) if self.is_blocking => scheduler::run_here(line, after, claims, job),
            work => scheduler::submit(line, after, claims, work),
        }
        .map(Event)
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut queue = f.debug_struct("Queue");
        queue.field("device", &self.device).field("is_in_order", &self.line.is_in_order).finish()
    }
}
