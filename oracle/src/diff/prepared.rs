//! Judging the many launches of one kernel that a program makes.

use refkern_case::Case;
use refkern_runtime::{Device, Kernel, ReadGuard};

use crate::diff::{
    Failure, Judge, Judgement, Outcome, Result,
    device::{DeviceRun, driver_failure, with_common_local_size},
    judge::without_sets,
    reading::Reading,
};

/// A case's kernel, built for the reference and for a device. It serves every case that has the
/// same program, variables and pointers inside values.
pub struct Prepared {
    reading: Reading,
    reference: Kernel,
    device: Device,
    judged: Result<Kernel, Failure>,
}

/// What a device's launch left.
pub struct DeviceResults {
    /// The bytes of each buffer that is no alias, in the order of the arguments.
    pub buffers: Vec<ReadGuard<u8>>,
    /// What the kernel printed.
    pub output: Vec<u8>,
}

impl Prepared {
    /// The kernel on the device, unless its driver refused it.
    pub fn kernel(&self) -> Option<&Kernel> {
        self.judged.as_ref().ok()
    }

    /// The driver's error, if it failed to build the kernel.
    pub fn refusal(&self) -> Option<&refkern_runtime::Error> {
        if let Err(Failure::Driver(error)) = &self.judged { Some(error) } else { None }
    }
}

impl Judge {
    /// Does the part of [`device`](Self::device) that does not depend on sizes and arguments.
    #[doc(hidden)]
    pub fn prepare(&self, case: &Case, device: &Device) -> Result<Prepared> {
        let reading = self.read_for_device(case, device)?;
        let reference = case.build(&reading.program, &self.reference)?;
        let judged = match self.build_for_device(case, &reading.program, device) {
            Ok(kernel) => Ok(kernel),
            Err(error) => Err(driver_failure(error)?),
        };
        Ok(Prepared { reading, reference, device: device.clone(), judged })
    }

    /// Does the rest, for a case on which a checked run had no finding and left the buffers
    /// `expected`. If the device leaves the same, nothing else runs.
    #[doc(hidden)]
    pub fn launch_prepared(
        &self,
        case: &Case,
        Prepared { reading, reference, device, judged }: &Prepared,
        expected: &[Vec<u8>],
    ) -> Result<(Judgement, Option<DeviceResults>)> {
        let judged = match judged {
            Ok(kernel) => kernel,
            Err(failure) => {
                let failure = failure.clone();
                return Ok((self.judge_refusal(case, reading, reference, device, failure)?, None));
            }
        };
        let case = &*with_common_local_size(case, reference, judged);
        let run = self.run_on_device(case, judged)?;
        let judgement = match &run {
            DeviceRun::Ended(own) if own.buffers.iter().map(|bytes| &**bytes).eq(expected) => {
                let actual = Vec::from_iter(expected.iter().map(|bytes| Some(&bytes[..])));
                let outcome = Outcome::Judged(without_sets(case, &actual, |_, _, _| Ok(0))?);
                Judgement { outcome, grid: None, is_local_shared: false }
            }
            _ => self.judge_run(case, reading, (reference, judged), || Ok(&run))?,
        };
        Ok((judgement, if let DeviceRun::Ended(own) = run { Some(own) } else { None }))
    }
}
