//! Choosing which launches to save as cases, within bounds that suit any program.

use std::{
    fs, io,
    path::{Path, PathBuf},
    process,
    sync::{LazyLock, Mutex},
};

use rustc_hash::FxHashMap;

use super::{Launch, Sizes, inputs::Inputs, to_case::write_case};
use crate::{
    core::{lock, platform::Platform},
    record::Content,
};

/// How many different sizes of one kernel are saved, besides its launches with new findings.
const SIZES_OF_A_KERNEL: usize = 4;
/// The most cases, and the most bytes of their buffers, that one process saves.
const MAX_CASES: usize = 1000;
const MAX_BYTES: usize = 1 << 30;

static SAVED: LazyLock<Mutex<Saved>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Saved {
    /// By each kernel's fingerprint, since programs build the same one again.
    sizes: FxHashMap<u64, Vec<Sizes>>,
    cases: usize,
    bytes: usize,
}

impl Saved {
    fn note_if_new(&mut self, launch: &Launch) -> bool {
        let known = self.sizes.entry(launch.entry.fingerprint()).or_default();
        let is_new = known.len() < SIZES_OF_A_KERNEL && !known.contains(&launch.sizes);
        if is_new {
            known.push(launch.sizes.clone());
        }
        is_new
    }
}

/// A launch's inputs, held until it is known whether they are worth saving.
pub(super) struct Snapshot<'a> {
    folder: &'a Path,
    launch: &'a Launch,
    /// A failure to copy them matters only if they are.
    inputs: io::Result<Inputs>,
}

impl<'a> Snapshot<'a> {
    /// Where saving is on, saves the launch if it is of a new sort: now, in case it never ends.
    /// Otherwise it copies the inputs, in case the launch shows a new fault. Where launches are
    /// judged, a new sort is no reason to save one.
    pub fn before(launch: &'a Launch, platform: &'a Platform) -> Option<Snapshot<'a>> {
        let folder = platform.settings.capture.as_deref()?;
        let room = {
            let saved = lock(&SAVED);
            MAX_BYTES.checked_sub(saved.bytes).filter(|_| saved.cases < MAX_CASES)
        };
        let inputs = match room {
            Some(room) => Inputs::copy(launch, room),
            None => Err(io::Error::other("the limit on saved launches is reached")),
        };
        let snapshot = Snapshot { folder, launch, inputs };
        if platform.judge.is_some() || !lock(&SAVED).note_if_new(launch) {
            return Some(snapshot);
        }
        snapshot.save(platform);
        None
    }

    /// Gives the case's path, or else reports why there is none.
    pub fn save(&self, platform: &Platform) -> Option<PathBuf> {
        let (reporter, kernel) = (&platform.reporter, &self.launch.entry.name);
        let complain = |why: &io::Error| {
            reporter.unsaved(format!("a launch of `{kernel}` was not saved: {why}"));
        };
        let inputs = self.inputs.as_ref().map_err(complain).ok()?;
        let case = self.write(inputs, platform).inspect_err(complain).ok()?;
        reporter.tell(Content::Capture { case: case.clone() });
        if inputs.hold_pointers(self.launch) {
            reporter.unsaved(format!(
                "a launch of `{kernel}` was saved only in part: its memory holds pointers, which \
                 lead nowhere in a case"
            ));
        }
        Some(case)
    }

    fn write(&self, inputs: &Inputs, platform: &Platform) -> io::Result<PathBuf> {
        let (folder, mut saved) = (self.folder, lock(&SAVED));
        saved.bytes += inputs.len();
        saved.cases += 1;
        let in_folder = |why: io::Error| io::Error::other(format!("{}: {why}", folder.display()));
        fs::create_dir_all(folder).map_err(in_folder)?;
        let name: String = (self.launch.entry.name.chars().take(64))
            .map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' })
            .collect();
        // An earlier run's process may have had this one's id.
        let paths =
            (saved.cases..).map(|n| folder.join(format!("{name}-{}-{n}.toml", process::id())));
        let path = paths.into_iter().find(|path| !path.exists()).unwrap_or_default();
        write_case(self.launch, platform, inputs, &path).map_err(in_folder)?;
        Ok(path)
    }
}
