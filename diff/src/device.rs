//! Judging a device: building the kernel there, running it, and telling whose fault an error is.

use std::borrow::Cow;

use refkern_case::{self as case, Case};
use refkern_gpu_backend::{KernelCode, required_extensions};
use refkern_runtime::{Device, ErrorKind, Kernel, Program};

use crate::{
    Error, Failure, Judge, Judgement, Outcome, Result, grouping,
    judge::{ReferenceRun, is_timeout},
    trial::read_all,
};

impl Judge {
    /// Runs the case on `device`, and judges its results.
    ///
    /// A source may ask what extensions there are, so the reference reads it with the device's.
    pub fn device(&self, case: &Case, device: &Device) -> Result<Judgement> {
        let reader =
            if self.options.code == KernelCode::Original { device } else { &self.reference };
        self.program(case, &case.compile_for(reader.info())?.0, device)
    }

    /// As [`device`](Self::device), with the case's kernel taken from a program that is already
    /// compiled, and may hold other cases' kernels too.
    pub fn program(&self, case: &Case, program: &Program, device: &Device) -> Result<Judgement> {
        let reference = case.build(program, &self.reference)?;
        let failure = match case.build(program, device) {
            Ok(kernel) => return self.kernels(case, &reference, &kernel),
            Err(error) => driver_failure(error)?,
        };
        check_extensions(case, &reference, device)?;
        // A refusal counts against the device only if the kernel proves to be free of faults.
        self.after_reference(case, &reference, |_| Ok(Outcome::Failed(failure)))
    }

    /// As [`device`](Self::device), with the kernel already built for the
    /// [reference](Self::reference) and for the device to judge.
    pub fn kernels(&self, case: &Case, reference: &Kernel, judged: &Kernel) -> Result<Judgement> {
        let mut case = Cow::Borrowed(case);
        if case.local.is_none() && grouping::may_vary(reference) {
            case.to_mut().local = grouping::common_local_size(&case, judged, reference);
        }
        self.after_reference(&case, reference, |run| match self.launch(run, judged) {
            Err(Error::Case(error)) => Ok(Outcome::Failed(driver_failure(error)?)),
            other => other,
        })
    }

    fn launch(&self, run: &ReferenceRun<'_>, kernel: &Kernel) -> Result<Outcome> {
        let (results, info) = (run.case.load(kernel)?, kernel.device().info());
        let findings = results.launch(&self.options.launch(false))?.report.findings;
        Ok(match &findings[..] {
            [] => {
                let actual = read_all(run.case, &results)?;
                let actual: Vec<_> = actual.iter().map(|bytes| Some(&bytes[..])).collect();
                Outcome::Judged(self.hold(run, &actual, Some(info), self.options.always)?)
            }
            [first, ..] if findings.iter().all(is_timeout) => {
                Outcome::Failed(self.weigh_time_out(run, info, first.clone())?)
            }
            _ => Outcome::Failed(Failure::Faulted(findings)),
        })
    }
}

/// The error as a failure if it is the device's doing, and as an error if it is the input's.
fn driver_failure(error: case::Error) -> Result<Failure> {
    use ErrorKind::{Build, Crash, Device, Hang};
    match error {
        case::Error::Device { cause, .. }
            if matches!(cause.kind(), Build | Device | Crash | Hang) =>
        {
            Ok(Failure::Driver(cause))
        }
        other => Err(other.into()),
    }
}

/// A driver is right to refuse what needs an extension that it lacks.
fn check_extensions(case: &Case, kernel: &Kernel, device: &Device) -> Result<()> {
    let (module, name, info) = (kernel.program().module(), kernel.name(), device.info());
    let required = module.kernel(name).and_then(|id| required_extensions(module, id).ok());
    match required.into_iter().flatten().find(|extension| !info.has_extension(extension)) {
        Some(lacking) => Err(Error::unsuited(
            case,
            format!("`{name}` needs {lacking}, which {} lacks", info.name),
        )),
        None => Ok(()),
    }
}
