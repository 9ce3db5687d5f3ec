//! Passes on what the platform records in any process, and sums it up.

use std::{
    collections::{BTreeMap, HashSet},
    fs::File,
    io::{BufRead, BufReader, Write},
    mem,
    path::{Path, PathBuf},
};

use anyhow::{Context, Error, Result};
use refkern_icd::record::{News, Record};

use crate::output::{Status, counted, warn};

pub struct Relay {
    records: BufReader<File>,
    /// As much of a line as has been written.
    line: Vec<u8>,
    /// The file that the user asked for.
    copy: Option<(File, PathBuf)>,
    /// Kept until the program ends, which it should not have to do early.
    error: Option<Error>,
    /// Every process tells a fault anew.
    seen: HashSet<String>,
    findings_by_kind: BTreeMap<String, u64>,
    was_loaded: bool,
    captures: u64,
    troubles: u64,
}

impl Relay {
    pub fn new(records: &Path, copy: Option<&Path>) -> Result<Relay> {
        let create = |path: &Path| {
            let file =
                File::create(path).with_context(|| format!("cannot write {}", path.display()));
            file.map(|file| (file, path.to_owned()))
        };
        create(records)?;
        Ok(Relay {
            records: BufReader::new(File::open(records)?),
            line: Vec::new(),
            copy: copy.map(create).transpose()?,
            error: None,
            seen: HashSet::new(),
            findings_by_kind: BTreeMap::new(),
            was_loaded: false,
            captures: 0,
            troubles: 0,
        })
    }

    /// Deals with every record that is complete.
    pub fn pass_on(&mut self) {
        if let Err(error) = self.read_lines() {
            self.error.get_or_insert(error);
        }
    }

    fn read_lines(&mut self) -> Result<()> {
        while self.records.read_until(b'\n', &mut self.line)? > 0 && self.line.ends_with(b"\n") {
            let line = mem::take(&mut self.line);
            if let Some((file, path)) = &mut self.copy
                && let Err(error) = file.write_all(&line)
            {
                self.error =
                    Some(Error::new(error).context(format!("cannot write {}", path.display())));
                // The rest goes to standard error, so that nothing is lost.
                self.copy = None;
            }
            self.take(&serde_json::from_slice(&line).context("cannot read the platform's record")?);
        }
        Ok(())
    }

    fn take(&mut self, record: &Record) {
        self.was_loaded = true;
        let identity = match &record.news {
            News::Finding(fault) if !fault.locations.is_empty() => {
                format!("{:?}", (fault.kind, &fault.kernel, &fault.locations))
            }
            _ => record.to_string(),
        };
        if !self.seen.insert(identity) {
            return;
        }
        match &record.news {
            News::Finding(fault) => {
                *self.findings_by_kind.entry(fault.kind.to_string()).or_default() += 1
            }
            News::Loaded => return,
            News::Capture { .. } => return self.captures += 1,
            News::Trouble { .. } => self.troubles += 1,
            _ => {}
        }
        if self.copy.is_none() || matches!(record.news, News::Trouble { .. }) {
            warn(record);
        }
    }

    pub fn was_loaded(&self) -> bool {
        self.was_loaded
    }

    /// Prints the summary, and gives the status of a program that itself ended well.
    pub fn finish(self, checked: bool) -> Result<Status> {
        let findings: u64 = self.findings_by_kind.values().sum();
        let mut summary = format!("refkern: {}", counted(findings, "finding"));
        if findings > 0 {
            let kinds = self.findings_by_kind.iter().map(|(kind, count)| format!("{count} {kind}"));
            summary += &format!(" ({})", kinds.collect::<Vec<_>>().join(", "));
            summary.extend(self.copy.iter().map(|(_, path)| format!(", in {}", path.display())));
        }
        if !self.was_loaded {
            summary += "; the program never loaded the platform, so nothing was checked";
        } else if !checked {
            summary += "; only bounds and barriers were checked";
        }
        if self.captures > 0 {
            summary += &format!("; {} saved", counted(self.captures, "case"));
        }
        warn(summary);
        match self.error {
            Some(error) => Err(error),
            None if findings > 0 => Ok(Status::Fault),
            None if self.troubles > 0 => Ok(Status::BadInput),
            None => Ok(Status::Well),
        }
    }
}
