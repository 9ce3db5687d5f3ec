//! What became of each seed. Every run appends to a file of its own, so runs can share a folder.

use std::{
    collections::{BTreeMap, HashMap},
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    error::{Error, InFile, Result},
    folder::{files_in, new_file, read_text},
};

/// What became of one seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Fate {
    Discarded,
    Agreed,
    Undecided,
    Unconfirmed,
    Failed,
}

/// How many seeds ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// The device computed what it may.
    pub agreed: u64,
    /// Nothing was wrong, but some element's permitted range was too wide to tell.
    pub undecided: u64,
    /// The device failed once, or among other kernels, but not when the case was tried alone.
    pub unconfirmed: u64,
    /// The device failed, and again when the case was tried alone.
    pub failed: u64,
    /// The case was never compared: it has a finding, or is past the device's limits.
    pub discarded: u64,
}

impl Tally {
    /// How many were compared, which is all but the discarded.
    pub fn compared(&self) -> u64 {
        self.agreed + self.undecided + self.unconfirmed + self.failed
    }

    pub(super) fn of(&mut self, fate: Fate) -> &mut u64 {
        match fate {
            Fate::Discarded => &mut self.discarded,
            Fate::Agreed => &mut self.agreed,
            Fate::Undecided => &mut self.undecided,
            Fate::Unconfirmed => &mut self.unconfirmed,
            Fate::Failed => &mut self.failed,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Line {
    /// Since the run began.
    seconds: f64,
    seeds: BTreeMap<Fate, Vec<u64>>,
}

/// All the journals of a folder.
#[derive(Default)]
pub(super) struct History {
    pub fates: HashMap<u64, Fate>,
    pub seconds: f64,
}

impl History {
    pub fn read(folder: &Path) -> Result<History> {
        let mut history = History::default();
        for path in files_in(folder, "jsonl")? {
            let (text, mut seconds) = (read_text(&path)?, 0.0);
            for (number, text) in (1..).zip(text.split_inclusive('\n')) {
                let line: Line = match serde_json::from_str(text) {
                    Ok(line) => line,
                    // A kill may have cut the last line short; its seeds are tried again.
                    Err(_) if !text.ends_with('\n') || text.trim().is_empty() => continue,
                    Err(cause) => {
                        return Err(Error::in_file(&path, format!("line {number}: {cause}")));
                    }
                };
                seconds = line.seconds;
                for (fate, seeds) in line.seeds {
                    seeds.into_iter().for_each(|seed| history.note(seed, fate));
                }
            }
            history.seconds += seconds;
        }
        Ok(history)
    }

    /// A seed that was tried twice counts once, as the worse of its fates.
    pub fn note(&mut self, seed: u64, fate: Fate) {
        self.fates.entry(seed).and_modify(|known| *known = fate.max(*known)).or_insert(fate);
    }

    pub fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        self.fates.values().for_each(|&fate| *tally.of(fate) += 1);
        tally
    }
}

/// One run's file.
pub(super) struct Journal {
    file: File,
    path: PathBuf,
}

impl Journal {
    pub fn create(folder: &Path) -> Result<Journal> {
        let (file, path) = new_file(folder, ".jsonl")?.keep().in_file(folder)?;
        Ok(Journal { file, path })
    }

    pub fn append(&mut self, fates: &[(u64, Fate)], seconds: f64) -> Result<()> {
        let mut line = Line { seconds, seeds: BTreeMap::new() };
        fates.iter().for_each(|&(seed, fate)| line.seeds.entry(fate).or_default().push(seed));
        let text = serde_json::to_string(&line).in_file(&self.path)? + "\n";
        self.file.write_all(text.as_bytes()).in_file(&self.path)
    }
}
