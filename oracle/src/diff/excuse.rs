//! `violates` is a proof, so a device is not blamed where the program or a limit excuses it.

use crate::{BufferVerdict, Doubt, Verdict, sets::Dealing};
use refkern_case::{self as case, Case};
use refkern_frontend::{Choice, Diagnostics, Question, Settings, option_flags};
use refkern_ir::Location;
use refkern_runtime::{Device, DeviceInfo, ErrorKind, Source};

use crate::diff::{
    Failure, Judge, Outcome, Result, dealing::Maker, judge::ReferenceRun, limits,
    other_readings::unanswered, probe, reading::Reading,
};

/// What keeps a program from proving anything.
#[derive(Default)]
struct Objections {
    /// Why the specification gives it no meaning on the device.
    doubts: Vec<Doubt>,
    /// What the device's compiler could not be asked.
    open: Vec<Question>,
    /// Why the device may refuse it.
    refusable: Vec<Doubt>,
    /// What is implementation-defined in it.
    choices: Vec<(Choice, Option<Location>)>,
}

impl Objections {
    fn of(case: &Case, reading: &Reading, device: Option<&DeviceInfo>) -> Result<Objections> {
        let mut found = Objections::default();
        let program = &reading.program;
        let kernel = case.kernel_name(program).ok().and_then(|name| program.module().kernel(name));
        if let Some((device, kernel)) = device.zip(kernel) {
            found.doubts.extend(limits::parameters(program.module(), kernel, device));
        }
        found.doubts.extend(reading.mismatch.clone());
        let Some((source, settings)) = reading.original() else { return Ok(found) };
        // A program does not keep its notes, and few judgements need them.
        let notes = match case.compile_source(source, settings) {
            Ok(compiled) => {
                found.open = compiled.questions;
                found.open.retain(|one| one.is_open() && !settings.answers.contains_key(&one.text));
                found.choices = compiled.choices;
                found.refusable = doubts_of(&compiled.unportable);
                compiled.ambiguous
            }
            // The caller compiled it with more extensions than the device has.
            Err(case::Error::Compile(errors)) => errors,
            Err(other) => return Err(other.into()),
        };
        found.doubts.extend(doubts_of(&notes));
        found.refusable.retain(|one| found.doubts.iter().all(|other| other.message != one.message));
        Ok(found)
    }
}

fn doubts_of(notes: &Diagnostics) -> Vec<Doubt> {
    notes.iter().map(|one| Doubt::new(&one.message, one.location.clone())).collect()
}

impl Judge {
    /// Judges `actual` as [`hold`](Self::hold) does, but keeps only the violations that are proved.
    pub(super) fn judge_results(
        &self,
        run: &ReferenceRun<'_>,
        reading: &Reading,
        actual: &[Option<&[u8]>],
        maker: Maker<'_>,
    ) -> Result<Outcome> {
        let device = self.profile_of(maker);
        let mut verdict =
            self.hold(run, actual, device, (self.options.always, Dealing::ByLocalId))?;
        self.weigh_dealing(run, actual, maker, &mut verdict)?;
        if verdict.elements().violating > 0 {
            let Objections { doubts, open, mut choices, .. } =
                Objections::of(run.case, reading, device)?;
            if !doubts.is_empty() {
                withdraw_all(&mut verdict, doubts);
            } else if let Some((source, settings)) = reading.original() {
                let known = self.settle_choices(&mut choices, source, settings, maker.device());
                let before = verdict.elements().violating;
                if !open.is_empty() || !choices.is_empty() {
                    self.weigh_other_readings(run, (source, &known), actual, maker, &mut verdict);
                }
                if verdict.elements().violating < before {
                    verdict.doubts.extend(choices.into_iter().map(|(choice, place)| {
                        Doubt::new(format!("{} is implementation-defined", choice.subject()), place)
                    }));
                }
            }
        }
        Ok(Outcome::Judged(verdict))
    }

    /// Moves the choices that the device is known to make as refkern does into the settings.
    fn settle_choices(
        &self,
        choices: &mut Vec<(Choice, Option<Location>)>,
        source: &Source,
        settings: &Settings,
        maker: Option<&Device>,
    ) -> Settings {
        let asked: Vec<_> = choices.iter().map(|&(choice, _)| choice).collect();
        let shared = match maker {
            _ if asked.is_empty() => Vec::new(),
            Some(device) => {
                probe::shared_choices(device, source, &asked, &self.options.launch(false))
            }
            // Only a device with addresses of 64 bits has a profile.
            None if self.options.like.is_some() => vec![Choice::AddressSize],
            None => Vec::new(),
        };
        choices.retain(|(choice, _)| !shared.contains(choice));
        let mut known = settings.clone();
        known.answers.extend(
            shared.iter().map(|choice| (choice.condition().to_owned(), Some("1".to_owned()))),
        );
        known
    }

    pub(super) fn judge_failure(
        &self,
        case: &Case,
        reading: &Reading,
        device: &Device,
        failure: Failure,
    ) -> Result<Outcome> {
        let Objections { mut doubts, open, refusable, .. } =
            Objections::of(case, reading, Some(device.info()))?;
        doubts.extend(open.iter().map(unanswered));
        if let Failure::Driver(error) = &failure {
            let (module, info) = (reading.program.module(), device.info());
            let own = case.kernel_name(&reading.program).ok().and_then(|name| module.kernel(name));
            let past_constants = own.and_then(|own| limits::constants(module, own, info));
            let lacks_size = own.and_then(|own| limits::sub_group_size(module, own, info));
            match error.kind() {
                ErrorKind::OutOfResources => {
                    let why = "OpenCL lets a driver fail any call for lack of resources";
                    doubts.insert(0, Doubt::new(why, None));
                }
                ErrorKind::Device => {
                    doubts.extend(past_constants.into_iter().chain(lacks_size));
                    doubts.extend(limits::non_uniform_groups(case, info));
                }
                ErrorKind::Build => {
                    doubts.extend(refusable);
                    doubts.extend(self.options.sends_module(case).then(|| {
                        let why =
                            "the module may be invalid, or need what the device does not offer";
                        Doubt::new(why, None)
                    }));
                    doubts.extend(past_constants.into_iter().chain(lacks_size));
                    if let Some((source, _)) = reading.original() {
                        // The driver compiles the source's other kernels too.
                        let others = module.kernels().filter(|&(id, _)| Some(id) != own);
                        doubts.extend(others.filter_map(|(id, _)| limits::any(module, id, info)));
                        doubts.extend(refusable_option(&source.options, device));
                    }
                }
                _ => {}
            }
        }
        Ok(if doubts.is_empty() {
            Outcome::Failed(failure)
        } else {
            Outcome::Excused(failure, doubts)
        })
    }
}

/// A standard option under which the device may refuse a valid program.
fn refusable_option(options: &str, device: &Device) -> Option<Doubt> {
    let why = option_flags(options).into_iter().find_map(|flag| {
        let is_lacking = match flag.as_str() {
            "-Werror" => {
                return Some("under -Werror a driver may refuse for any warning".to_owned());
            }
            "-cl-fp32-correctly-rounded-divide-sqrt" => !device.info().single.exact_divide_sqrt,
            version if version.starts_with("-cl-std=") => {
                !probe::builds(device, version) && probe::builds(device, "")
            }
            _ => false,
        };
        is_lacking.then(|| format!("{} does not support {flag}", device.info().name))
    });
    why.map(|why| Doubt::new(why, None))
}

pub(super) fn withdraw_all(verdict: &mut Verdict, doubts: Vec<Doubt>) {
    verdict.buffers.iter_mut().for_each(|buffer| withdraw(buffer, |_| false));
    verdict.doubts.splice(..0, doubts);
}

/// Makes the buffer's violations undecided, but for those at the indices for which `stands`.
pub(super) fn withdraw(buffer: &mut BufferVerdict, stands: impl Fn(u64) -> bool) {
    buffer.marks.retain(|mark| stands(mark.index));
    buffer.violations.retain(|element| stands(element.index));
    let withdrawn = buffer.elements.violating - buffer.marks.len() as u64;
    buffer.elements.violating -= withdrawn;
    buffer.elements.undecided += withdrawn;
    if let Some((decided, _)) = &mut buffer.decided {
        *decided = decided.saturating_sub(withdrawn);
    }
}
