//! Saving a launch's buffers.

use std::{fs::File, io, path::Path};

use crate::{Error, Loaded, Result, npy::NpzWriter, replace_file};

impl Loaded<'_> {
    /// Writes every buffer to an `.npz` file, as the arrays `arg0`, `arg1` and so on. If that
    /// fails, an earlier file stays as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let saved = replace_file(path.as_ref(), |draft| {
            let file = File::create(draft)?;
            let mut archive = NpzWriter::new(&file);
            for (position, buffer) in self.case.buffers() {
                archive.add(position, buffer, &self.read(position).map_err(io::Error::other)?)?;
            }
            archive.finish()
        });
        saved.map_err(|cause| {
            cause.downcast().unwrap_or_else(|cause| Error::in_file(path.as_ref(), cause))
        })
    }
}
