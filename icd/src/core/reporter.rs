//! Tells findings and refusals, each once however often it happens.

use std::{
    fs::File,
    io::{self, Write},
    path::PathBuf,
    sync::Mutex,
};

use refkern_ir::Location;
use refkern_runtime::{Allow, Finding, FindingKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{call_site::current_frames, error::Error, error_callback, lock};
use crate::{
    channel::Sender,
    record::{Content, Fault, Record},
    settings::Settings,
};

/// How many different reasons are told for one code of one function.
const REASONS: usize = 4;
/// How many different messages of one sort are told.
const MESSAGES: usize = 64;

pub struct Reporter {
    file: Option<PathBuf>,
    /// The way to `refkern exec`.
    channel: Option<Sender>,
    is_quiet: bool,
    tells_refusals: bool,
    repeats: bool,
    allowed: Vec<Allow>,
    told: Mutex<Told>,
}

#[derive(Default)]
struct Told {
    sites: FxHashSet<Site>,
    refusals: FxHashMap<(&'static str, &'static str), Vec<String>>,
    troubles: Vec<String>,
    unsaved: Vec<String>,
    unchecked: Vec<String>,
}

/// What makes two findings the same.
#[derive(PartialEq, Eq, Hash)]
struct Site {
    kind: FindingKind,
    kernel: Option<String>,
    locations: Vec<Location>,
    /// Stands in for locations, where the fault is the host's.
    topic: String,
}

impl Reporter {
    pub fn new(settings: &Settings) -> Reporter {
        Reporter {
            file: settings.records.clone(),
            channel: Sender::from_env(),
            is_quiet: settings.quiet,
            tells_refusals: settings.checked,
            repeats: settings.repeats,
            allowed: settings.allow.clone(),
            told: Mutex::default(),
        }
    }

    pub fn allows(&self, finding: &Finding) -> bool {
        self.allowed.iter().any(|allow| allow.covers(finding))
    }

    /// Tells a kernel's fault, and gives whether it is new. `describe` adds its circumstances.
    pub fn finding(
        &self,
        finding: &Finding,
        kernel: &str,
        describe: impl FnOnce(&mut Fault),
    ) -> bool {
        self.fault(finding, Some(kernel), String::new(), describe)
    }

    /// Tells a mistake of the host's. `details` follow `topic`, and may differ from time to time.
    pub fn mistake(&self, kind: FindingKind, kernel: Option<&str>, topic: String, details: &str) {
        let finding = Finding::new(kind, format!("{topic}{details}"));
        self.fault(&finding, kernel, topic, |fault| fault.host = current_frames());
    }

    fn fault(
        &self,
        finding: &Finding,
        kernel: Option<&str>,
        topic: String,
        describe: impl FnOnce(&mut Fault),
    ) -> bool {
        if self.allows(finding) {
            return false;
        }
        let (kind, locations) = (finding.kind, [&finding.locations[..], &finding.callers].concat());
        let site = Site { kind, kernel: kernel.map(str::to_owned), locations, topic };
        let is_new = lock(&self.told).sites.insert(site);
        if is_new || self.repeats {
            let mut fault = Fault::new(finding, kernel);
            describe(&mut fault);
            fault.test = current_test();
            error_callback::post(|| format!("refkern: {fault}"));
            self.tell(Content::Finding(Box::new(fault)));
        }
        is_new
    }

    pub fn refusal(&self, call: &'static str, Error { name, reason, .. }: &Error) {
        let is_new =
            || note(lock(&self.told).refusals.entry((call, name)).or_default(), reason, REASONS);
        // Beside other platforms, the loader itself asks each for every type of device.
        let is_routine =
            *name == "CL_DEVICE_NOT_FOUND" && self.file.is_none() && self.channel.is_none();
        if self.tells_refusals && !is_routine && is_new() {
            let (call, code, reason) = (call.to_owned(), (*name).to_owned(), reason.clone());
            self.tell(Content::Refusal { call, code, reason });
        }
    }

    pub fn trouble(&self, message: String) {
        if note(&mut lock(&self.told).troubles, &message, MESSAGES) {
            self.tell(Content::Trouble { message });
        }
    }

    pub fn unsaved(&self, message: String) {
        if note(&mut lock(&self.told).unsaved, &message, MESSAGES) {
            self.tell(Content::Unsaved { message });
        }
    }

    pub fn unchecked(&self, message: String) {
        if note(&mut lock(&self.told).unchecked, &message, MESSAGES) {
            self.tell(Content::Unchecked { message });
        }
    }

    pub fn tell(&self, content: Content) {
        let (record, mut failures) = (Record::new(content), String::new());
        if let Some(channel) = &self.channel
            && let Err(why) = channel.send(&record)
        {
            failures += &format!("refkern: cannot reach `refkern exec`: {why}\n");
        }
        if let Some(path) = &self.file
            && let Err(why) =
                File::options().create(true).append(true).open(path).and_then(|f| record.append(f))
        {
            failures += &format!("refkern: cannot write to {}: {why}\n", path.display());
        }
        let is_shown =
            !self.is_quiet && !matches!(record.content, Content::Loaded | Content::Stats { .. });
        if is_shown || !failures.is_empty() {
            // One write, so that processes do not cut into each other's lines. If it fails, there
            // is nowhere left to say so.
            let text = format!("{failures}{record}\n");
            io::stderr().write_all(text.as_bytes()).ok();
        }
    }
}

/// Passes on findings that another part of this process has made, if anyone is collecting records.
pub fn pass_on(faults: Vec<Fault>) {
    let settings = Settings { quiet: true, ..Settings::from_env().unwrap_or_default() };
    let reporter = Reporter::new(&settings);
    reporter.tell(Content::Loaded);
    for mut fault in faults {
        let mut finding = Finding::new(fault.kind, "");
        (finding.hand_off, fault.test) = (fault.hand_off, current_test());
        if !reporter.allows(&finding) {
            reporter.tell(Content::Finding(Box::new(fault)));
        }
    }
}

/// pytest keeps the name of the test that it is running in the environment, with its phase.
fn current_test() -> Option<String> {
    let test = std::env::var("PYTEST_CURRENT_TEST").ok()?;
    Some(test.strip_suffix(" (call)").unwrap_or(&test).to_owned())
}

/// Adds `text` if it is new and there is room.
fn note(known: &mut Vec<String>, text: &String, limit: usize) -> bool {
    let is_added = known.len() < limit && !known.contains(text);
    if is_added {
        known.push(text.clone());
    }
    is_added
}
