//! Running a case's steps.

use refkern_runtime::{self as runtime, Event, LaunchOptions, Queue, Report};

use crate::{Action, Arg, Error, Launched, Loaded, Order, Result, Rows};

impl Loaded<'_> {
    /// Submits every step, and only then waits, so that the device orders them.
    pub(crate) fn run_steps(&self, options: &LaunchOptions) -> Result<Launched> {
        let (case, device) = (self.case, self.kernel.device());
        let queue = |order: &Order| match order {
            Order::InOrder => device.queue(),
            Order::OutOfOrder => device.out_of_order_queue(),
        };
        let queues = Vec::from_iter(case.queues.iter().map(queue));
        let refused = |position, cause| self.step_refusal(position, cause);
        let mut events: Vec<Event> = Vec::new();
        for (position, step) in case.steps.iter().enumerate() {
            let queue = queues[step.queue].after(step.after.iter().map(|&other| &events[other]));
            let event = self.submit(&queue, &step.action, options);
            events.push(event.map_err(|cause| refused(position, cause))?);
        }

        let (prepare_time, run_time) = Default::default();
        let mut all = Launched { report: Report::default(), prepare_time, run_time };
        for (position, event) in events.iter().enumerate() {
            let report = event.wait().map_err(|cause| refused(position, cause))?;
            all.report.findings.extend(report.findings);
            all.report.output.extend(report.output);
            all.run_time += event.timing().map(|timing| timing.duration()).unwrap_or_default();
        }
        Ok(all)
    }

    /// Runs only the step at `position`, and waits. Steps that are run so, first to last, give the
    /// sequence's results.
    pub fn run_step(&self, position: usize, options: &LaunchOptions) -> Result<Report> {
        let Some(step) = self.case.steps.get(position) else {
            return Err(self.case.step_error(position, "there is no such step"));
        };
        let event = self.submit(&self.queue.blocking(), &step.action, options);
        event.and_then(|event| event.wait()).map_err(|cause| self.step_refusal(position, cause))
    }

    fn step_refusal(&self, position: usize, cause: runtime::Error) -> Error {
        let cause = runtime::Error::new(cause.kind(), format!("step {position}: {cause}"));
        self.case.place_of_step(position).refusal(cause)
    }

    fn submit(
        &self,
        queue: &Queue,
        action: &Action,
        options: &LaunchOptions,
    ) -> runtime::Result<Event> {
        let count = |elements: u64| elements as usize;
        match *action {
            Action::Launch { ref args, ref range } => {
                let args = Vec::from_iter(args.iter().map(|&position| self.args[position].clone()));
                let own = range
                    .as_ref()
                    .map(|sizes| self.case.range_with(&sizes.global, &sizes.local, &sizes.offset));
                queue.launch_with(&self.kernel, own.unwrap_or(self.case.range()), &args, options)
            }
            Action::Copy { from, to, width, height } => {
                let ((source, size), (target, _)) = (self.start_of(from)?, self.start_of(to)?);
                let bytes = |elements| count(elements).saturating_mul(size);
                queue.memcpy2d(
                    &target,
                    bytes(to.pitch),
                    &source,
                    bytes(from.pitch),
                    bytes(width),
                    count(height),
                )
            }
            Action::Fill { to, bits, width, height } => {
                let (target, size) = self.start_of(to)?;
                let [pitch, width, height] = [to.pitch, width, height].map(count);
                match size {
                    1 => queue.fill2d(&target, pitch, bits as u8, width, height),
                    2 => queue.fill2d(&target.cast()?, pitch, bits as u16, width, height),
                    4 => queue.fill2d(&target.cast()?, pitch, bits as u32, width, height),
                    _ => queue.fill2d(&target.cast()?, pitch, bits, width, height),
                }
            }
        }
    }

    /// A buffer from its first row on, and the size of its elements.
    fn start_of(&self, rows: Rows) -> runtime::Result<(runtime::Buffer<u8>, usize)> {
        let (Arg::Buffer(buffer), Some(memory)) =
            (&self.case.args[rows.buffer], &self.memories[rows.buffer])
        else {
            unreachable!("the steps were checked when the case was loaded");
        };
        let size = buffer.scalar.size() as usize;
        Ok((memory.slice((rows.offset as usize).saturating_mul(size)..)?, size))
    }
}
