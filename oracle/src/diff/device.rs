//! Judging a device: building the kernel there, running it, and telling whose fault an error is.

use std::borrow::{Borrow, Cow};

use refkern_case::{self as case, Case};
use refkern_runtime::{Device, ErrorKind, Finding, Kernel, Program};

use crate::diff::{
    DeviceResults, Error, Failure, Judge, Judgement, Outcome, Result,
    dealing::{self, Maker},
    grouping,
    inputs::read_all,
    judge::{ReferenceRun, is_timeout},
    limits,
    reading::Reading,
};

/// How a launch on the judged device ended.
pub(super) enum DeviceRun {
    Ended(DeviceResults),
    /// With one finding at least.
    Stopped(Vec<Finding>),
    Failed(Failure),
}

impl Judge {
    /// Runs the case on `device`, and judges its results.
    ///
    /// If the source tests macros that it does not define, the device is first asked for them, and
    /// the reference reads the source with those answers.
    pub fn device(&self, case: &Case, device: &Device) -> Result<Judgement> {
        self.build_and_judge(case, &self.read_for_device(case, device)?, device)
    }

    /// As [`device`](Self::device), with the case's kernel taken from a program that is already
    /// compiled, and may hold other cases' kernels too.
    pub fn program(&self, case: &Case, program: &Program, device: &Device) -> Result<Judgement> {
        let reading = match self.source_to_ask_about(program) {
            Some(source) => self.read_on(case, source, device)?,
            None => self.plain_reading(program.clone(), device.info()),
        };
        self.build_and_judge(case, &reading, device)
    }

    /// As [`device`](Self::device), with the kernel already built for the
    /// [reference](Self::reference) and for the device to judge.
    pub fn kernels(&self, case: &Case, reference: &Kernel, judged: &Kernel) -> Result<Judgement> {
        let (program, device) = (reference.program(), judged.device());
        if self.source_to_ask_about(program).is_some() {
            return self.program(case, program, device);
        }
        let reading = self.plain_reading(program.clone(), device.info());
        self.run_and_judge(case, &reading, reference, judged)
    }

    pub(super) fn read_for_device(&self, case: &Case, device: &Device) -> Result<Reading> {
        match case.opencl_source()? {
            Some(source) if self.sends_source() => self.read_on(case, &source, device),
            _ => Ok(self.plain_reading(case.compile_for(self.reference.info())?.0, device.info())),
        }
    }

    pub(super) fn build_for_device(
        &self,
        case: &Case,
        program: &Program,
        device: &Device,
    ) -> case::Result<Kernel> {
        match self.options.sends_module(case) && case.can_run_as_module(program, device.info()) {
            true => case.build_module(program, device),
            false => case.build(program, device),
        }
    }

    fn build_and_judge(
        &self,
        case: &Case,
        reading: &Reading,
        device: &Device,
    ) -> Result<Judgement> {
        let reference = case.build(&reading.program, &self.reference)?;
        match self.build_for_device(case, &reading.program, device) {
            Ok(kernel) => self.run_and_judge(case, reading, &reference, &kernel),
            Err(error) => {
                self.judge_refusal(case, reading, &reference, device, driver_failure(error)?)
            }
        }
    }

    pub(super) fn judge_refusal(
        &self,
        case: &Case,
        reading: &Reading,
        reference: &Kernel,
        device: &Device,
        failure: Failure,
    ) -> Result<Judgement> {
        // A driver is right to refuse what needs an extension that it lacks.
        let module = reading.program.module();
        if let Some(id) = module.kernel(reference.name())
            && let Some(why) = limits::lacking_extension(module, id, device.info())
        {
            return Err(Error::unsuited(case, why));
        }
        // A refusal counts against the device only if the kernel proves to be free of faults.
        self.after_reference(case, reference, |_| {
            self.judge_failure(case, reading, device, failure)
        })
    }

    fn run_and_judge(
        &self,
        case: &Case,
        reading: &Reading,
        reference: &Kernel,
        judged: &Kernel,
    ) -> Result<Judgement> {
        let case = &*with_common_local_size(case, reference, judged);
        self.judge_run(case, reading, (reference, judged), || self.run_on_device(case, judged))
    }

    pub(super) fn run_on_device(&self, case: &Case, kernel: &Kernel) -> Result<DeviceRun> {
        let launched = case.load(kernel).and_then(|results| {
            let report = results.launch(&self.options.launch(false))?.report;
            if !report.findings.is_empty() {
                return Ok(DeviceRun::Stopped(report.findings));
            }
            let (buffers, output) = (read_all(case, &results)?, report.output);
            Ok(DeviceRun::Ended(DeviceResults { buffers, output }))
        });
        launched.or_else(|error| driver_failure(error).map(DeviceRun::Failed))
    }

    /// Asks for the device's run only if the reference's has no finding.
    pub(super) fn judge_run<Run: Borrow<DeviceRun>>(
        &self,
        case: &Case,
        reading: &Reading,
        (reference, judged): (&Kernel, &Kernel),
        device_run: impl FnOnce() -> Result<Run>,
    ) -> Result<Judgement> {
        let mut own = Cow::Borrowed(case);
        if let Some(size) = dealing::size_on_device(case, judged) {
            own.to_mut().sub_group_size = Some(size);
        }
        self.after_reference(&own, reference, |run| {
            self.weigh_run(run, reading, (case, judged), device_run()?.borrow())
        })
    }

    fn weigh_run(
        &self,
        run: &ReferenceRun<'_>,
        reading: &Reading,
        (case, kernel): (&Case, &Kernel),
        device_run: &DeviceRun,
    ) -> Result<Outcome> {
        let (device, maker) = (kernel.device(), Maker::Device(kernel, case));
        let failure = match device_run {
            DeviceRun::Ended(results) => {
                let actual = Vec::from_iter(results.buffers.iter().map(|bytes| Some(&bytes[..])));
                return self.judge_results(run, reading, &actual, maker);
            }
            DeviceRun::Stopped(findings) if findings.iter().all(is_timeout) => {
                self.weigh_time_out(run, device.info(), findings[0].clone())?
            }
            DeviceRun::Stopped(findings) => Failure::Faulted(findings.clone()),
            DeviceRun::Failed(failure) => failure.clone(),
        };
        // With other sub-groups than the reference's, or another rounding, the kernel may have a fault.
        Ok(match self.judge_failure(case, reading, device, failure)? {
            Outcome::Failed(failure) => match self.other_dealing(run, maker)? {
                Some((_, doubt)) => Outcome::Excused(failure, vec![doubt]),
                None if matches!(failure, Failure::TimedOut { .. }) => Outcome::Failed(failure),
                None => match self.verdict_on_reference(run, device.info())?.possible_fault {
                    Some(doubt) => Outcome::Excused(failure, vec![doubt]),
                    None => Outcome::Failed(failure),
                },
            },
            excused => excused,
        })
    }
}

/// The case, with a local size if it has none and its results may depend on one.
pub(super) fn with_common_local_size<'a>(
    case: &'a Case,
    reference: &Kernel,
    judged: &Kernel,
) -> Cow<'a, Case> {
    let mut case = Cow::Borrowed(case);
    if case.local.is_none() && grouping::may_vary(reference) {
        case.to_mut().local = grouping::common_local_size(&case, judged, reference);
    }
    case
}

/// The error as a failure if it is the device's doing, and as an error if it is the input's.
pub(super) fn driver_failure(error: case::Error) -> Result<Failure> {
    use ErrorKind::{Build, Crash, Device, Hang, OutOfResources};
    match error {
        case::Error::Device { cause, .. }
            if matches!(cause.kind(), Build | Device | Crash | Hang | OutOfResources) =>
        {
            Ok(Failure::Driver(cause))
        }
        other => Err(other.into()),
    }
}
