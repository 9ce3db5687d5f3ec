//! Replacing a file in one step, so that a failure or a kill leaves the earlier one whole.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{self, Path, PathBuf},
};

use tempfile::NamedTempFile;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// What a path leads to.
enum Target {
    /// A regular file, or nothing yet.
    File(PathBuf),
    /// A regular file by way of an open descriptor's link, as `/dev/stdout` may be.
    Descriptor(PathBuf),
    /// A device, a pipe or a folder.
    Other,
}

/// Lets `write` make a file at the path that it is given, which then takes the place of the file
/// at `path`. A link is followed. A device or a pipe is written as it is, and a file that is
/// named by an open descriptor is added to.
pub fn replace_file<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&Path) -> Result<(), E>,
) -> Result<(), E> {
    let target = match target_of(path)? {
        Target::File(target) => target,
        Target::Descriptor(link) => {
            let mut draft = NamedTempFile::new()?;
            write(draft.path())?;
            let mut open = continuing(&link)?;
            io::copy(&mut draft, &mut open)?;
            return Ok(open.flush()?);
        }
        Target::Other => return write(path),
    };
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
    match target_of(path)? {
        Target::File(target) => draft_of(&target).map(drop),
        Target::Descriptor(link) => continuing(&link).map(drop),
        Target::Other if path.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Target::Other => Ok(()),
    }
}

/// Writes after what a descriptor's file has. The process goes on using its standard streams, so
/// their own positions must move.
fn continuing(link: &Path) -> io::Result<Box<dyn Write>> {
    let own = Path::new("/proc/self/fd").canonicalize()?;
    Ok(match link.strip_prefix(own).ok().and_then(Path::to_str) {
        Some("1") => Box::new(io::stdout()),
        Some("2") => Box::new(io::stderr()),
        _ => Box::new(File::options().append(true).open(link)?),
    })
}

fn target_of(path: &Path) -> io::Result<Target> {
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => return Ok(Target::Other),
        Err(why) if why.kind() != io::ErrorKind::NotFound => return Err(why),
        _ => {}
    }
    let mut path = path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        if folder.starts_with("/proc") {
            return Ok(Target::Descriptor(folder.join(path.file_name().unwrap_or_default())));
        }
        match fs::read_link(&path) {
            Ok(next) => path = folder.join(next),
            Err(_) => break,
        }
    }
    Ok(Target::File(path))
}

fn draft_of(target: &Path) -> io::Result<NamedTempFile> {
    // Renaming would pass over the file's own protection.
    if target.exists() {
        File::options().append(true).open(target)?;
    }
    let folder = target.parent().unwrap_or(target);
    tempfile::Builder::new().prefix(".refkern-").make_in(folder, |path| File::create_new(path))
}
