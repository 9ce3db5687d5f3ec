//! Replacing a file in one step, so that a failure or a kill leaves the earlier one whole.

use std::{
    fs::{self, File},
    io,
    path::{self, Path, PathBuf},
};

use tempfile::NamedTempFile;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Lets `write` make a file at the path that it is given, which then takes the place of the file
/// at `path`. A link is followed. A device or a pipe is written as it is.
pub fn replace_file<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&Path) -> Result<(), E>,
) -> Result<(), E> {
    let Some(target) = regular_file_at(path)? else { return write(path) };
    let draft = draft_of(&target)?;
    write(draft.path())?;
    if let Ok(earlier) = fs::metadata(&target) {
        draft.as_file().set_permissions(earlier.permissions())?;
        // Some file systems find that they are full only now.
        draft.as_file().sync_all()?;
    }
    draft.persist(&target).map_err(|failure| failure.error)?;
    Ok(())
}

/// Tries whether [`replace_file`] may write there, and changes nothing.
pub fn check_replaceable(path: &Path) -> io::Result<()> {
    match regular_file_at(path)? {
        Some(target) => draft_of(&target).map(drop),
        None if path.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        None => Ok(()),
    }
}

/// Where the links from `path` lead, if a regular file is there or nothing yet.
fn regular_file_at(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => return Ok(None),
        Err(why) if why.kind() != io::ErrorKind::NotFound => return Err(why),
        _ => {}
    }
    let mut path = path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        // Such a link stands for an open descriptor, as `/dev/stdout` does.
        if folder.starts_with("/proc") {
            return Ok(None);
        }
        match fs::read_link(&path) {
            Ok(next) => path = folder.join(next),
            Err(_) => break,
        }
    }
    Ok(Some(path))
}

fn draft_of(target: &Path) -> io::Result<NamedTempFile> {
    // Renaming would pass over the file's own protection.
    if target.exists() {
        File::options().append(true).open(target)?;
    }
    let folder = target.parent().unwrap_or(target);
    tempfile::Builder::new().prefix(".refkern-").make_in(folder, |path| File::create_new(path))
}
