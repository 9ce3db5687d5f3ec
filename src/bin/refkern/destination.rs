//! A file that a flag asks for. It is never one of the inputs, and is replaced whole or not at all.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use refkern::{Program, case::Case};

pub struct Destination {
    flag: &'static str,
    path: PathBuf,
}

impl Destination {
    /// Tries the path now, so that a bad one costs no long run. Nothing there is changed.
    pub fn new(flag: &'static str, path: &Path) -> Result<Destination> {
        let destination = Destination { flag, path: path.to_owned() };
        refkern_case::check_replaceable(path).with_context(|| destination.cannot_write())?;
        Ok(destination)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Refuses if it is one of these files, by whatever name or link.
    pub fn spare(&self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        let identity = |path: &Path| {
            let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
            Some((file.dev(), file.ino()))
        };
        let Some(own) = identity(&self.path) else { return Ok(()) };
        for input in inputs {
            ensure!(
                identity(input.as_ref()) != Some(own),
                "{}: {} would overwrite the input {}",
                self.flag,
                self.path.display(),
                input.as_ref().display()
            );
        }
        Ok(())
    }

    /// Refuses if it is the program's source or one of its headers.
    pub fn spare_sources(&self, program: &Program) -> Result<()> {
        self.spare(program.module().sources.files().map(|file| file.name()))
    }

    /// Refuses if it is one of these cases, or a file that one of them reads. A case that is wrong
    /// is left for the run itself to report.
    pub fn spare_cases(
        &self,
        paths: &[PathBuf],
        read: impl Fn(&Path) -> Result<Case>,
    ) -> Result<()> {
        if !self.path.is_file() {
            return Ok(());
        }
        self.spare(paths)?;
        // A pipe can be read only once.
        for case in paths.iter().filter(|path| path.is_file()).filter_map(|path| read(path).ok()) {
            self.spare(case.files())?;
            if let Ok(program) = case.compile() {
                self.spare_sources(&program)?;
            }
        }
        Ok(())
    }

    pub fn write(&self, contents: impl AsRef<[u8]>) -> Result<()> {
        self.write_with(|draft| Ok(fs::write(draft, contents)?))
    }

    /// Lets `write` make the file at the path that it is given.
    pub fn write_with(&self, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        refkern_case::replace_file(&self.path, write).with_context(|| self.cannot_write())
    }

    fn cannot_write(&self) -> String {
        format!("{}: cannot write {}", self.flag, self.path.display())
    }
}
