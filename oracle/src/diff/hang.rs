//! Telling a device that hangs from one that is only slow.

use std::time::Duration;

use refkern_runtime::{DeviceInfo, Finding};

use crate::{
    Verdict,
    diff::{Failure, Judge, Result, inputs::read_all, judge::ReferenceRun},
    sets::Dealing,
};

/// Simulators are thousands of times slower than the reference.
const SLOWEST_DEVICE: u32 = 10_000;
/// Some drivers compile at the first launch.
const LEAST_LIMIT: Duration = Duration::from_secs(1);
const RETIMINGS: usize = 5;

impl Judge {
    /// What to make of a launch that was stopped at the time limit.
    pub(super) fn weigh_time_out(
        &self,
        run: &ReferenceRun<'_>,
        device: &DeviceInfo,
        finding: Finding,
    ) -> Result<Failure> {
        let limit = self.options.time_limit.unwrap_or_default();
        let mut reference_time = run.time;
        // A busy host can make one short run look long.
        for _ in 0..RETIMINGS {
            if (limit / SLOWEST_DEVICE..limit / 10).contains(&reference_time) {
                let again = run.case.load(run.kernel)?.launch(&self.options.launch(true))?;
                reference_time = reference_time.min(again.run_time);
            }
        }
        // On a conforming device a loop may wait for an atomic, or for a float, that never comes.
        // Either shows as a doubt.
        let is_hang = limit >= LEAST_LIMIT
            && reference_time <= limit / SLOWEST_DEVICE
            && self.verdict_on_reference(run, device)?.doubts.is_empty();
        Ok(Failure::TimedOut { finding: Box::new(finding), reference_time, is_hang })
    }

    /// It has no violation, but has every doubt about the launch.
    pub(super) fn verdict_on_reference(
        &self,
        run: &ReferenceRun<'_>,
        device: &DeviceInfo,
    ) -> Result<Verdict> {
        let own = read_all(run.case, &run.results)?;
        let own: Vec<_> = own.iter().map(|bytes| Some(&bytes[..])).collect();
        self.hold(run, &own, Some(device), (true, Dealing::ByLocalId))
    }
}
