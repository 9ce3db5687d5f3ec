//! Judging a device: building the kernel there, running it, and telling whose fault an error is.

use std::borrow::Cow;

use refkern_case::{self as case, Case};
use refkern_runtime::{Device, ErrorKind, Kernel, Program};

use crate::diff::{
    Error, Failure, Judge, Judgement, Outcome, Result,
    dealing::{self, Maker},
    grouping,
    inputs::read_all,
    judge::{ReferenceRun, is_timeout},
    limits,
    reading::Reading,
};

impl Judge {
    /// Runs the case on `device`, and judges its results.
    ///
    /// If the source tests macros that it does not define, the device is first asked for them, and
    /// the reference reads the source with those answers.
    pub fn device(&self, case: &Case, device: &Device) -> Result<Judgement> {
        let reading = match case.opencl_source()? {
            Some(source) if self.sends_source() => self.read_on(case, &source, device)?,
            _ => self.plain_reading(case.compile_for(self.reference.info())?.0, device.info()),
        };
        self.build_and_judge(case, &reading, device)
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

    fn build_and_judge(
        &self,
        case: &Case,
        reading: &Reading,
        device: &Device,
    ) -> Result<Judgement> {
        let reference = case.build(&reading.program, &self.reference)?;
        let failure = match case.build(&reading.program, device) {
            Ok(kernel) => return self.run_and_judge(case, reading, &reference, &kernel),
            Err(error) => driver_failure(error)?,
        };
        // A driver is right to refuse what needs an extension that it lacks.
        let module = reading.program.module();
        if let Some(id) = module.kernel(reference.name())
            && let Some(why) = limits::lacking_extension(module, id, device.info())
        {
            return Err(Error::unsuited(case, why));
        }
        // A refusal counts against the device only if the kernel proves to be free of faults.
        self.after_reference(case, &reference, |_| {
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
        let mut case = Cow::Borrowed(case);
        if case.local.is_none() && grouping::may_vary(reference) {
            case.to_mut().local = grouping::common_local_size(&case, judged, reference);
        }
        let mut own = Cow::Borrowed(&*case);
        if let Some(size) = dealing::size_on_device(&case, judged) {
            own.to_mut().sub_group_size = Some(size);
        }
        self.after_reference(&own, reference, |run| self.launch(run, reading, &case, judged))
    }

    fn launch(
        &self,
        run: &ReferenceRun<'_>,
        reading: &Reading,
        case: &Case,
        kernel: &Kernel,
    ) -> Result<Outcome> {
        let (device, maker) = (kernel.device(), Maker::Device(kernel, case));
        let launched = case.load(kernel).and_then(|results| {
            let findings = results.launch(&self.options.launch(false))?.report.findings;
            let actual = if findings.is_empty() { read_all(case, &results)? } else { Vec::new() };
            Ok((findings, actual))
        });
        let failure = match launched {
            Ok((findings, actual)) => match &findings[..] {
                [] => {
                    let actual: Vec<_> = actual.iter().map(|bytes| Some(&bytes[..])).collect();
                    return self.judge_results(run, reading, &actual, maker);
                }
                [first, ..] if findings.iter().all(is_timeout) => {
                    self.weigh_time_out(run, device.info(), first.clone())?
                }
                _ => Failure::Faulted(findings),
            },
            Err(error) => driver_failure(error)?,
        };
        // With other sub-groups than the reference's, the kernel may have a fault.
        Ok(match self.judge_failure(case, reading, device, failure)? {
            Outcome::Failed(failure) => match self.other_dealing(run, maker)? {
                Some((_, doubt)) => Outcome::Excused(failure, vec![doubt]),
                None => Outcome::Failed(failure),
            },
            excused => excused,
        })
    }
}

/// The error as a failure if it is the device's doing, and as an error if it is the input's.
fn driver_failure(error: case::Error) -> Result<Failure> {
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
