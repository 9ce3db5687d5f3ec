//! `exec --stats`: each kernel's counts over all its launches, as files in a folder.

use std::{
    collections::{BTreeMap, HashSet, btree_map::Entry},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use refkern::stats::Stats;
use refkern_report::stats::{html, json, lcov, text};

use crate::destination::Destination;

const TRACEFILE: &str = "coverage.info";

pub struct StatsFolder {
    pub path: PathBuf,
    /// By the kernel's name and its program, since programs reuse names.
    kernels: BTreeMap<(String, String), Stats>,
}

impl StatsFolder {
    pub fn new(path: &Path) -> Result<StatsFolder> {
        fs::create_dir_all(path).with_context(|| format!("--stats {}", path.display()))?;
        Destination::new("--stats", &path.join(TRACEFILE))?;
        Ok(StatsFolder { path: path.to_owned(), kernels: BTreeMap::new() })
    }

    pub fn add(&mut self, program: String, stats: Stats) {
        match self.kernels.entry((stats.kernel.clone(), program)) {
            Entry::Vacant(entry) => _ = entry.insert(stats),
            Entry::Occupied(entry) => entry.into_mut().add(stats),
        }
    }

    pub fn kernel_count(&self) -> u64 {
        self.kernels.len() as u64
    }

    pub fn write(&self) -> Result<()> {
        let write = |name: &str, contents: String| {
            Destination::new("--stats", &self.path.join(name))?.write(contents)
        };
        let (mut taken, mut covered) = (HashSet::new(), Vec::new());
        for stats in self.kernels.values() {
            let letter = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
            let stem = String::from_iter(stats.kernel.chars().take(64).map(letter));
            let mut names =
                std::iter::once(stem.clone()).chain((2..).map(|n| format!("{stem}-{n}")));
            let name = names.find(|name| taken.insert(name.clone())).unwrap_or_default();
            write(&format!("{name}.txt"), text(stats))?;
            write(&format!("{name}.json"), format!("{}\n", json(stats)))?;
            write(&format!("{name}.html"), html([stats]))?;
            covered.push(self.with_sources_as_files(stats)?);
        }
        write(TRACEFILE, lcov(&covered))
    }

    /// Tools for coverage read files, so a source that was given as a string is saved as one.
    fn with_sources_as_files(&self, stats: &Stats) -> Result<Stats> {
        let mut renamed = stats.clone();
        for (name, text) in stats.files.iter().filter(|(name, _)| name.starts_with('<')) {
            let hash = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, text);
            let path = self.path.join(format!("source-{hash:016x}.cl"));
            Destination::new("--stats", &path)?.write(text)?;
            for line in renamed.lines.iter_mut().filter(|line| line.file == *name) {
                line.file = path.to_string_lossy().into_owned();
            }
        }
        Ok(renamed)
    }
}
