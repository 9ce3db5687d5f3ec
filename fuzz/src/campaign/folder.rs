//! A campaign's folder. `docs/fuzzing.md` describes the format.
//!
//! A file appears whole or not at all, and only after those that it refers to.

use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use refkern_case::Case;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::{
    error::{Error, InFile, Result},
    journal::History,
    record::{Record, Stage},
};

const FORMAT: u32 = 1;
const MANIFEST: &str = "campaign.toml";
const PARTIAL: &str = ".part";

/// What all the runs in one folder must have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    subject: String,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    rest: T,
}

impl Manifest {
    pub fn new(subject: String) -> Manifest {
        Manifest { subject }
    }

    pub fn read(root: &Path) -> Result<Manifest> {
        let path = root.join(MANIFEST);
        let text = read_text(&path)?;
        let Versioned::<toml::Table> { format, rest } = toml::from_str(&text).in_file(&path)?;
        if format != FORMAT {
            let cause = format!("its format is {format}, and this release knows only {FORMAT}");
            return Err(Error::in_file(&path, cause));
        }
        rest.try_into().in_file(&path)
    }

    /// Refuses a folder of another campaign.
    pub fn expect_in(&self, root: &Path) -> Result<()> {
        let found = Manifest::read(root)?;
        let cause = format!("it holds a campaign on {}, not on {}", found.subject, self.subject);
        if found == *self { Ok(()) } else { Err(Error::in_file(root, cause)) }
    }
}

pub(super) struct Folder {
    root: PathBuf,
}

impl Folder {
    /// Opens the folder of this campaign, or makes it.
    pub fn open(root: &Path, manifest: &Manifest) -> Result<Folder> {
        fs::create_dir_all(root).in_file(root)?;
        let (folder, path) = (Folder::at(root), root.join(MANIFEST));
        if !path.exists() {
            let text = toml::to_string(&Versioned { format: FORMAT, rest: manifest });
            write_whole(&path, text.in_file(&path)?)?;
        }
        manifest.expect_in(root)?;
        for part in [folder.journals(), folder.found(), folder.failures(), folder.unconfirmed()] {
            fs::create_dir_all(&part).in_file(&part)?;
        }
        Ok(folder)
    }

    pub fn at(root: &Path) -> Folder {
        Folder { root: root.to_owned() }
    }

    pub fn journals(&self) -> PathBuf {
        self.root.join("journal")
    }

    pub fn failures(&self) -> PathBuf {
        self.root.join("failures")
    }

    fn unconfirmed(&self) -> PathBuf {
        self.root.join("unconfirmed")
    }

    fn found(&self) -> PathBuf {
        self.root.join("found")
    }

    /// The file of a seed's case at one stage of its reduction.
    pub fn case_path(&self, seed: u64, stage: Stage) -> PathBuf {
        let kind = if stage == Stage::Found { "" } else { ".reduced" };
        self.found().join(format!("{seed}{kind}.toml"))
    }

    pub fn case(&self, record: &Record) -> Result<Case> {
        let path = self.case_path(record.seed, record.stage);
        Case::read(&path).map_err(|cause| Error::in_file(&self.root, cause))
    }

    pub fn records(&self) -> Result<BTreeMap<u64, Record>> {
        let read = |path: PathBuf| {
            let record: Record = serde_json::from_str(&read_text(&path)?).in_file(&path)?;
            Ok((record.seed, record))
        };
        files_in(&self.found(), "json")?.into_iter().map(read).collect()
    }

    pub fn keep(&self, record: &Record, case: &Case) -> Result<()> {
        write_whole(&self.case_path(record.seed, record.stage), case.to_string())?;
        self.keep_record(record)
    }

    pub fn keep_record(&self, record: &Record) -> Result<()> {
        let path = self.found().join(format!("{}.json", record.seed));
        write_whole(&path, serde_json::to_string_pretty(record).in_file(&path)? + "\n")
    }

    pub fn keep_unconfirmed(&self, seed: u64, report: &str) -> Result<()> {
        write_whole(&self.unconfirmed().join(format!("{seed}.md")), report)
    }

    /// Takes in all that `other` has and this folder lacks.
    pub fn absorb(&self, other: &Folder) -> Result<()> {
        // A damaged journal must not get in, or this folder would be refused from then on.
        History::read(&other.journals())?;
        let ours = self.records()?;
        for record in other.records()?.values() {
            if ours.get(&record.seed).is_none_or(|known| known.stage < record.stage) {
                for stage in [Stage::Found, record.stage] {
                    copy(
                        &other.case_path(record.seed, stage),
                        &self.case_path(record.seed, stage),
                    )?;
                }
                self.keep_record(record)?;
            }
        }
        for theirs in files_in(&other.unconfirmed(), "md")? {
            copy(&theirs, &self.unconfirmed().join(theirs.file_name().unwrap_or_default()))?;
        }
        // A journal only grows, so of two with one name the longer is the later.
        let len = |path: &Path| fs::metadata(path).map_or(0, |about| about.len());
        for theirs in files_in(&other.journals(), "jsonl")? {
            let ours = self.journals().join(theirs.file_name().unwrap_or_default());
            if len(&theirs) > len(&ours) {
                copy(&theirs, &ours)?;
            }
        }
        Ok(())
    }
}

/// The files with this extension. Archives drop empty folders, so a missing one has none.
pub(super) fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let paths = fs::read_dir(folder).in_file(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<std::io::Result<Vec<_>>>().in_file(folder)?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    Ok(paths)
}

/// A file's text, however an editor saved it.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).in_file(path)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}

/// A file whose name no run on any machine will choose again.
pub(super) fn new_file(folder: &Path, suffix: &str) -> Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("").rand_bytes(16).suffix(suffix).permissions(Permissions::from_mode(0o666));
    builder.tempfile_in(folder).in_file(folder)
}

pub(super) fn write_whole(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let mut file = new_file(path.parent().unwrap_or(path), PARTIAL)?;
    file.write_all(contents.as_ref()).and_then(|()| file.as_file().sync_data()).in_file(path)?;
    file.persist(path).map(drop).in_file(path)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    write_whole(to, fs::read(from).in_file(from)?)
}
