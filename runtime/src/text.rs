//! Reading the text files that people write.

use std::{fs, io, path::Path};

/// A file's text, however an editor saved it. Bytes that are not text become U+FFFD.
pub fn read_text(path: &Path) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&fs::read(path)?).0.replace("\r\n", "\n").replace('\r', "\n"))
}
