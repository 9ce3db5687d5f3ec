//! Trying seeds on a device, many kernels to a program.

use std::{fmt::Write, slice, sync::atomic::Ordering::Relaxed};

use refkern_case::{Case, compile_for};
use refkern_cpu_backend::{CpuBackend, CpuOptions};
use refkern_oracle::Verdict;
use refkern_oracle::diff::{self as diff, Conclusion, DiffOptions, Failure, Judge, Judgement};
use refkern_runtime::{Device, DeviceInfo, DeviceKind, ErrorKind, LaunchOptions, Program};

use super::{
    Campaign, case_of,
    error::Result,
    record::{FailureKind, Symptom, source_of},
    standalone,
    subject::{Outcome, Run, Subject, TRIES},
};
use crate::{
    Features,
    reduce::{ReduceOptions, Reduced, ragged::has_ragged_barrier_loop, reduce_on},
};

/// A program that fails to build is cut in so many parts. A build costs by the kernel, and halves
/// would build each kernel twice more on average, where quarters build it 1.3 times more.
const PARTS: usize = 4;

pub(super) struct DeviceSubject<'a> {
    device: Device,
    judge: Judge,
    features: Features,
    /// It shrinks while builds fail, since finding the kernel at fault builds the others again.
    batch_size: usize,
    campaign: &'a Campaign,
}

type Seeded = (u64, Case);

impl<'a> DeviceSubject<'a> {
    pub fn new(device: Device, campaign: &'a Campaign) -> Result<Self> {
        // The jobs already fill the cores.
        let (mut cpu, mut options) = (CpuOptions::default(), DiffOptions::default());
        (cpu.threads, options.threads) = (Some(1), Some(1));
        cpu.quick_compile = true;
        options.time_limit = Some(campaign.launch_limit);
        if campaign.sends_spirv {
            options.code = campaign.code();
        }
        let judge = Judge::new(Device::new(CpuBackend::new(cpu)?), options);
        let (features, batch_size) = (campaign.features_for(device.info()), campaign.batch.get());
        Ok(DeviceSubject { device, judge, features, batch_size, campaign })
    }

    /// A second guard, after the generator's own, against the one valid shape known to do that.
    fn may_hang_gpu(&self, case: &Case) -> bool {
        let is_ragged = || {
            let program = case.compile_for(self.device.info()).ok()?.0;
            let kernel = case.build(&program, self.judge.reference()).ok()?;
            let launch = LaunchOptions::new().time_limit(self.campaign.launch_limit);
            has_ragged_barrier_loop(case, &kernel, &launch)
        };
        self.device.info().kind != DeviceKind::Cpu && is_ragged() != Some(false)
    }

    /// Tries cases that have the same build options, and says whether any seemed to fail.
    fn try_together(&mut self, cases: &[Seeded], run: &dyn Run) -> Result<bool> {
        if cases.is_empty() || run.is_over() {
            return Ok(false);
        }
        let text = cases.iter().map(|(_, case)| source_of(case)).collect::<Vec<_>>().join("\n");
        let program = match self.build(&cases[0].1, &text) {
            Ok(program) => program,
            Err(otherwise) => return self.try_parts(cases, otherwise, run),
        };
        let (mut suspects, mut rest) = (Vec::new(), cases);
        while let Some((seeded @ (seed, case), later)) =
            rest.split_first().filter(|_| !run.is_over())
        {
            rest = later;
            match self.outcome(case, &program)? {
                Outcome::Failed(case, symptom) if self.campaign.must_avoid(&symptom) => {
                    run.report(*seed, Outcome::Failed(case, symptom))?;
                }
                Outcome::Failed(_, symptom) => {
                    let is_gone = matches!(symptom.kind, FailureKind::Crash | FailureKind::Hang);
                    suspects.push((seeded, Outcome::Unconfirmed(symptom, text.clone())));
                    // The next driver need not build what was tried.
                    if is_gone {
                        break;
                    }
                }
                outcome => run.report(*seed, outcome)?,
            }
        }
        // Not sooner, since a driver keeps only the program that it built last.
        let has_suspects = !suspects.is_empty();
        for (suspect, otherwise) in suspects {
            self.confirm(suspect, otherwise, run)?;
        }
        Ok(self.try_together(rest, run)? || has_suspects)
    }

    /// One program for all the cases, if the device builds it.
    /// Otherwise, what to report if no one kernel proves to be at fault.
    fn build(&self, first: &Case, text: &str) -> Result<Program, Outcome> {
        use ErrorKind::{Limit, OutOfMemory, OutOfResources};
        let refused = |details: String| {
            Outcome::Unconfirmed(Symptom::new(FailureKind::Refusal, details), text.to_owned())
        };
        let program = compile_for(self.device.info(), "batch.cl", text, &first.options)
            .map_err(|error| refused(error.to_string()))?;
        match first.build(&program, &self.device) {
            Ok(_) => Ok(program),
            Err(refkern_case::Error::Device { cause, .. })
                if matches!(cause.kind(), Limit | OutOfMemory | OutOfResources) =>
            {
                Err(Outcome::Undecided)
            }
            Err(error) => Err(refused(error.to_string())),
        }
    }

    /// Finds the kernel that keeps a program from being built.
    fn try_parts(&mut self, cases: &[Seeded], otherwise: Outcome, run: &dyn Run) -> Result<bool> {
        if let [only] = cases {
            self.batch_size = self.batch_size.div_ceil(2);
            return self.confirm(only, otherwise, run).map(|()| true);
        }
        let mut is_explained = false;
        for part in cases.chunks(cases.len().div_ceil(PARTS)) {
            is_explained |= self.try_together(part, run)?;
        }
        // The parts have reported every seed, so only a symptom is left to add.
        if !is_explained && !run.is_over() && matches!(otherwise, Outcome::Unconfirmed(..)) {
            run.report(cases[0].0, otherwise)?;
        }
        Ok(true)
    }

    /// Reports how a suspect fails alone, or `otherwise` if it never does.
    fn confirm(&self, (seed, case): &Seeded, otherwise: Outcome, run: &dyn Run) -> Result<()> {
        for _ in 0..TRIES {
            if run.is_over() {
                return Ok(());
            }
            match self.examine(*seed, case)? {
                Outcome::Agreed | Outcome::Undecided => {}
                // Whatever ended the run may have ended the driver too.
                Outcome::Failed(_, seen) if run.is_over() && !self.campaign.must_avoid(&seen) => {
                    return Ok(());
                }
                outcome => return run.report(*seed, outcome),
            }
        }
        run.report(*seed, otherwise)
    }

    fn outcome(&self, case: &Case, program: &Program) -> Result<Outcome> {
        let judgement = match self.judge.program(case, program, &self.device) {
            Ok(judgement) => judgement,
            Err(diff::Error::Case(refkern_case::Error::Device { cause, .. }))
                if matches!(cause.kind(), ErrorKind::NoDevice | ErrorKind::Internal) =>
            {
                return Err(cause.into());
            }
            Err(_) => return Ok(Outcome::Discarded),
        };
        Ok(match (symptom(&judgement), judgement.conclusion()) {
            (Some(mut symptom), _) => {
                symptom.is_spirv = self.campaign.sends_spirv;
                symptom.c_program = standalone::c_program(
                    case,
                    judgement.verdict(),
                    self.device.info(),
                    self.campaign.code(),
                );
                self.campaign.stop.fetch_or(self.campaign.must_avoid(&symptom), Relaxed);
                Outcome::Failed(Box::new(case.clone()), symptom)
            }
            (None, Conclusion::Agrees) => Outcome::Agreed,
            (None, _) if judgement.verdict().is_some() || judgement.failure().is_some() => {
                Outcome::Undecided
            }
            (None, _) => Outcome::Discarded,
        })
    }
}

impl Subject for DeviceSubject<'_> {
    fn info(&self) -> &DeviceInfo {
        self.device.info()
    }

    fn features(&self) -> &Features {
        &self.features
    }

    fn batch_size(&self) -> usize {
        self.batch_size
    }

    fn try_seeds(&mut self, seeds: &[u64], run: &dyn Run) -> Result<()> {
        self.batch_size =
            (self.batch_size + self.batch_size.div_ceil(4)).min(self.campaign.batch.get());
        let mut cases: Vec<_> = seeds.iter().map(|&s| (s, case_of(s, &self.features))).collect();
        for (seed, _) in cases.extract_if(.., |(_, case)| self.may_hang_gpu(case)) {
            run.report(seed, Outcome::Discarded)?;
        }
        // Joining saves nothing where each launch needs a build of its own.
        let is_alone = |case: &Case| self.campaign.sends_spirv || has_variables(case);
        for alone in Vec::from_iter(cases.extract_if(.., |(_, case)| is_alone(case))) {
            self.try_together(&[alone], run)?;
        }
        cases.sort_by(|(_, a), (_, b)| a.options.cmp(&b.options));
        for alike in cases.chunk_by(|(_, a), (_, b)| a.options == b.options) {
            self.try_together(alike, run)?;
        }
        Ok(())
    }

    fn examine(&self, _: u64, case: &Case) -> Result<Outcome> {
        match case.compile_for(self.device.info()) {
            Ok((program, _)) => self.outcome(case, &program),
            Err(_) => Ok(Outcome::Discarded),
        }
    }

    fn reduce(&self, _: u64, case: &Case, options: &ReduceOptions<'_>) -> Option<Reduced> {
        reduce_on(case, &self.judge, slice::from_ref(&self.device), options).ok()
    }
}

fn has_variables(case: &Case) -> bool {
    case.compile().is_ok_and(|program| program.module().resident_layout().size > 0)
}

/// Generated kernels end soon and wait for nobody, so every time-out is a hang.
fn symptom(judgement: &Judgement) -> Option<Symptom> {
    let (kind, details) = match &judgement.outcome {
        diff::Outcome::Judged(verdict) if verdict.elements().violating > 0 => {
            (FailureKind::WrongResult, violations(verdict))
        }
        diff::Outcome::Failed(Failure::Driver(error)) => match error.kind() {
            ErrorKind::Build => (FailureKind::Refusal, error.to_string()),
            ErrorKind::Hang => (FailureKind::Hang, error.to_string()),
            _ => (FailureKind::Crash, error.to_string()),
        },
        diff::Outcome::Failed(Failure::TimedOut { finding, .. }) => {
            (FailureKind::Hang, format!("while running a kernel: {}", finding.message))
        }
        diff::Outcome::Failed(_) => {
            let findings = judgement.findings().iter().map(|f| format!("\nerror: {}", f.message));
            let heading = "while running a kernel, it reported faults that are not there:";
            (FailureKind::Refusal, heading.to_owned() + &findings.collect::<String>())
        }
        _ => return None,
    };
    Some(Symptom::new(kind, details))
}

fn violations(verdict: &Verdict) -> String {
    let mut text =
        format!("elements that no conforming device may give: {}", verdict.elements().violating);
    for buffer in &verdict.buffers {
        for element in &buffer.violations {
            let mut got = element.permitted;
            (got.range, got.nan) = (Some((element.actual, element.actual)), false);
            let (position, index, expected) = (buffer.buffer, element.index, element.permitted);
            _ = write!(text, "\narg{position}[{index}]: expected {expected}, got {got}");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use refkern_interpreter::Interpreter;

    use super::*;

    #[test]
    fn a_device_gets_only_portable_kernels() {
        let mut campaign = Campaign::new("unused");
        campaign.features = Some(Features::default());
        let subject = DeviceSubject::new(Device::new(Interpreter::new()), &campaign).unwrap();
        let settings = refkern_case::settings_for(subject.info());
        for seed in 0..60 {
            let case = case_of(seed, subject.features());
            let source = case.opencl_source().unwrap().unwrap();
            let notes = case.compile_source(&source, &settings).unwrap().unportable;
            assert!(notes.iter().next().is_none(), "seed {seed}: {notes}");
        }
    }
}
