//! Passes on what the platform records in any process, and sums it up.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Error, Result, anyhow};
use refkern::DeviceInfo;
use refkern_icd::{
    channel::Receiver,
    record::{Content, Record},
};
use refkern_report::{Style, render};

use super::{stats::StatsFolder, verdicts::Verdicts};
use crate::{
    destination::Destination,
    gate::Gate,
    output::{Status, counted, report_error, warn},
};

pub struct Relay {
    channel: Receiver,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    file: Option<FindingsFile>,
    /// Kept until the program ends, which it should not have to do early.
    error: Option<Error>,
    /// Every process tells a fault anew. Each is kept with whether it is known.
    seen: HashMap<String, bool>,
    gate: Gate,
    known: u64,
    stats: Option<StatsFolder>,
    findings_by_kind: BTreeMap<String, u64>,
    verdicts: Verdicts,
    was_loaded: bool,
    captures: u64,
    has_unsaved: bool,
    has_trouble: bool,
}

/// The file that the user asked for. It is written at the end, whatever the program did to it.
struct FindingsFile {
    destination: Destination,
    lines: Vec<u8>,
    /// What standard error gets after all, if the file cannot be written.
    withheld: Vec<Record>,
}

/// What the platform's records mean for the exit status.
pub struct Conclusion {
    /// The status of a program that itself ended well.
    pub status: Status,
    /// Whether refkern failed, so that the program's own failure may not be its fault.
    pub has_failed: bool,
}

impl Relay {
    pub fn new(
        channel: Receiver,
        findings: Option<Destination>,
        gate: Gate,
        stats: Option<StatsFolder>,
    ) -> Relay {
        let file = findings.map(|destination| FindingsFile {
            destination,
            lines: Vec::new(),
            withheld: Vec::new(),
        });
        Relay { channel, tally: Tally { file, gate, stats, ..Tally::default() } }
    }

    /// Deals with every record that is complete.
    pub fn pass_on(&mut self) {
        if let Err(error) = self.channel.receive(|line| self.tally.take(line)) {
            self.tally.fail(Error::new(error).context("cannot receive the platform's records"));
        }
    }

    pub fn was_loaded(&self) -> bool {
        self.tally.was_loaded
    }

    /// Writes the file of findings, and prints the summary.
    pub fn finish(self, checked: bool, judged: Option<&DeviceInfo>) -> Conclusion {
        let Relay { channel, mut tally } = self;
        if channel.has_lost_records().unwrap_or(true) {
            tally.fail(anyhow!("the platform could not pass on all its records"));
        }
        let stats = tally.stats.as_ref().map_or(Ok(()), StatsFolder::write);
        let gate =
            std::mem::take(&mut tally.gate).close(tally.error.is_some() || !tally.was_loaded);
        let written = [tally.write_file(), gate, stats];
        written.into_iter().filter_map(Result::err).for_each(|error| tally.fail(error));
        judged.inspect(|device| warn(tally.verdicts.summary(&device.name)));
        warn(tally.summary(checked));
        let has_failed = tally.error.is_some() || tally.has_trouble;
        let status = match &tally.error {
            Some(error) => report_error(error),
            None if tally.has_trouble => Status::BadInput,
            None if !tally.findings_by_kind.is_empty() || tally.verdicts.has_violation() => {
                Status::Fault
            }
            None if tally.has_unsaved => Status::BadInput,
            None => Status::Well,
        };
        Conclusion { status, has_failed }
    }
}

impl Tally {
    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    fn take(&mut self, line: &[u8]) {
        self.was_loaded = true;
        let mut record: Record = match serde_json::from_slice(line) {
            Ok(record) => record,
            Err(why) => return self.fail(Error::new(why).context("cannot read a record")),
        };
        if let Content::Stats { program, stats, .. } = record.content {
            return self
                .stats
                .iter_mut()
                .for_each(|folder| folder.add(program.clone(), (*stats).clone()));
        }
        let identity = match &record.content {
            Content::Finding(fault) if fault.locations.is_empty() => {
                format!("{:?}", (fault.kind, &fault.kernel, &fault.message))
            }
            Content::Finding(fault) => {
                format!("{:?}", (fault.kind, &fault.kernel, &fault.locations, &fault.callers))
            }
            Content::Verdict(_) | Content::Transfer(_) => String::new(),
            _ => record.to_string(),
        };
        let is_new = !self.seen.contains_key(&identity);
        let is_known = *self.seen.entry(identity).or_insert_with(
            || matches!(&record.content, Content::Finding(fault) if self.gate.knows(fault)),
        );
        let mut line = line.to_vec();
        if let (true, Content::Finding(fault)) = (is_known, &record.content) {
            record.content = Content::Known(fault.clone());
            line = format!("{}\n", serde_json::json!(record)).into();
        }
        if let Some(file) = &mut self.file {
            file.lines.extend(line);
        }
        if let Content::Verdict(launch) | Content::Transfer(launch) = &record.content {
            if self.verdicts.add(launch, matches!(record.content, Content::Transfer(_))) {
                self.show(record);
            }
            return;
        }
        if !is_new {
            return;
        }
        match &record.content {
            Content::Finding(fault) => {
                *self.findings_by_kind.entry(fault.kind.to_string()).or_default() += 1
            }
            Content::Known(_) => return self.known += 1,
            Content::Loaded => return,
            Content::Capture { .. } => return self.captures += 1,
            Content::Unsaved { .. } => self.has_unsaved = true,
            Content::Trouble { .. } => self.has_trouble = true,
            _ => {}
        }
        self.show(record);
    }

    fn show(&mut self, record: Record) {
        match (&mut self.file, &record.content) {
            (
                Some(file),
                Content::Finding(_)
                | Content::Refusal { .. }
                | Content::Verdict(_)
                | Content::Transfer(_),
            ) => file.withheld.push(record),
            _ => show(&record),
        }
    }

    fn write_file(&mut self) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let written = file.destination.write(&file.lines);
        if written.is_err() {
            file.withheld.iter().for_each(show);
            self.file = None;
        }
        written
    }

    fn summary(&self, checked: bool) -> String {
        let findings: u64 = self.findings_by_kind.values().sum();
        let mut summary = format!("refkern: {}", counted(findings, "finding"));
        if findings > 0 {
            let kinds = self.findings_by_kind.iter().map(|(kind, count)| format!("{count} {kind}"));
            summary += &format!(" ({})", kinds.collect::<Vec<_>>().join(", "));
            if let Some(file) = &self.file {
                summary += &format!(", in {}", file.destination.path().display());
            }
        }
        if self.known > 0 {
            summary += &format!(", besides {} known", self.known);
        }
        if !self.was_loaded {
            summary += "; the program never loaded the platform, so nothing was checked";
        } else if !checked {
            summary += "; only bounds and barriers were checked";
        }
        if self.captures > 0 {
            summary += &format!("; {} saved", counted(self.captures, "case"));
        }
        if let Some(stats) = &self.stats {
            let (kernels, folder) = (counted(stats.kernel_count(), "kernel"), stats.path.display());
            summary += &format!("; statistics of {kernels} in {folder}");
        }
        if self.has_unsaved {
            summary += "; not every launch was saved";
        }
        summary
    }
}

fn show(record: &Record) {
    match &record.content {
        Content::Finding(fault) => warn(format_args!("{}\n", render(fault, 3, Style::Coloured))),
        _ => warn(record),
    }
}
