//! Reading a source as the judged device reads it.

use crate::Doubt;
use refkern_case::{self as case, Case, settings_for};
use refkern_frontend::{Answers, Question, Settings, Severity, option_flags};
use refkern_ir::FEATURES;
use refkern_runtime::backend::KernelCode;
use refkern_runtime::{Device, DeviceInfo, Program, Source};

use crate::diff::{Judge, Result, probe};

/// Answers can open branches that ask more. What is still unanswered after this many builds stays
/// so.
const PROBES: usize = 12;

/// The program that the reference runs, and what is known of the one that the device runs.
pub(super) struct Reading {
    pub program: Program,
    /// What the source was read with, if the device compiles the source.
    settings: Option<Settings>,
    /// Why refkern cannot follow the device's answers, so that `program` is made with its own.
    pub mismatch: Option<Doubt>,
}

impl Reading {
    /// The source that the device compiles, and the settings that `program` was made with.
    pub fn original(&self) -> Option<(&Source, &Settings)> {
        self.program.source().zip(self.settings.as_ref())
    }
}

impl Judge {
    /// The source of `program`, if the device compiles it and may read it in a way of its own.
    pub(super) fn source_to_ask_about<'a>(&self, program: &'a Program) -> Option<&'a Source> {
        program.source().filter(|source| self.sends_source() && source.may_ask_compiler)
    }

    pub(super) fn sends_source(&self) -> bool {
        self.options.code == KernelCode::Original
    }

    /// The reading of a program that is the same for every compiler.
    pub(super) fn plain_reading(&self, program: Program, device: &DeviceInfo) -> Reading {
        let settings = if self.sends_source() { Some(settings_for(device)) } else { None };
        Reading { program, settings, mismatch: None }
    }

    /// Reads a source with the device's own answers, as far as it gives them.
    pub(super) fn read_on(&self, case: &Case, source: &Source, device: &Device) -> Result<Reading> {
        let (launch, mut probes_left) = (self.options.launch(false), PROBES);
        read(case, source, settings_for(device.info()), |asked| {
            let answers = match probes_left {
                0 => None,
                _ => probe::ask(device, source, asked, &launch),
            };
            probes_left = if answers.is_some() { probes_left - 1 } else { 0 };
            answers.unwrap_or_else(|| from_profile(device.info(), source, asked))
        })
    }

    /// Reads a case for results that were made elsewhere.
    pub(super) fn read_for_results(&self, case: &Case) -> Result<Reading> {
        let like = self.options.like.as_ref();
        let reader = like.unwrap_or(self.reference.info());
        match case.opencl_source()? {
            Some(source) if self.sends_source() => {
                read(case, &source, settings_for(reader), |asked| {
                    like.map(|like| from_profile(like, &source, asked)).unwrap_or_default()
                })
            }
            _ => Ok(self.plain_reading(case.compile_for(reader)?.0, reader)),
        }
    }
}

/// Reads a source with the answers that `ask` gives, until it has no more to give.
fn read(
    case: &Case,
    source: &Source,
    own: Settings,
    mut ask: impl FnMut(&[Question]) -> Answers,
) -> Result<Reading> {
    let mut theirs = own.clone();
    loop {
        let mut asked = case.questions_of(source, &theirs)?;
        asked.retain(|question| !theirs.answers.contains_key(&question.text));
        let answers = if asked.is_empty() { Answers::new() } else { ask(&asked) };
        if answers.is_empty() {
            break;
        }
        theirs.answers.extend(answers);
    }
    let reading = |settings: Settings| {
        let module = case.compile_source(source, &settings)?.module;
        let program = Program::from_source(module, source.clone());
        Ok(Reading { program, settings: Some(settings), mismatch: None })
    };
    let has_answers = !theirs.answers.is_empty();
    match reading(theirs) {
        Err(case::Error::Compile(errors)) if has_answers => {
            let first = errors.iter().find(|one| one.severity == Severity::Error);
            let mismatch = first.map(|error| {
                let why = "refkern cannot compile the source with the device's macros";
                Doubt::new(format!("{why}: {}", error.message), error.location.clone())
            });
            let fallback = reading(own).map_err(|_| case::Error::Compile(errors))?;
            Ok(Reading { mismatch, ..fallback })
        }
        other => Ok(other?),
    }
}

/// The specification ties the macro of each of its extensions to the device's list of them, and in
/// OpenCL C 3.0 those of its features too. Only a little-endian device has a profile.
fn from_profile(device: &DeviceInfo, source: &Source, asked: &[Question]) -> Answers {
    let version =
        option_flags(&source.options).into_iter().rfind(|flag| flag.starts_with("-cl-std="));
    let has_features = version.is_some_and(|flag| flag.to_ascii_uppercase().ends_with("=CL3.0"));
    let names = asked.iter().map(|question| &question.text);
    let answer = |name: &String| match name.as_str() {
        "__ENDIAN_LITTLE__" => Some((name.clone(), Some("1".into()))),
        _ if name.starts_with("cl_khr_") => {
            Some((name.clone(), device.has_extension(name).then(|| "1".into())))
        }
        feature if has_features && !device.features.is_empty() && FEATURES.contains(&feature) => {
            Some((name.clone(), device.has_feature(name).then(|| "1".into())))
        }
        _ => None,
    };
    names.filter_map(answer).collect()
}
