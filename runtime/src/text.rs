//! Reading the text files that people write.

use std::{fs, io, path::Path};

use encoding_rs::{Encoding, UTF_8};
use refkern_ir::decode_source;

/// A file's text, however an editor saved it. A byte that is not UTF-8 becomes a stand-in, as in
/// [`decode_source`], so that it can reach a kernel's string unchanged.
pub fn read_text(path: &Path) -> io::Result<String> {
    let bytes = fs::read(path)?;
    let text = match Encoding::for_bom(&bytes) {
        Some((encoding, _)) if encoding != UTF_8 => encoding.decode(&bytes).0,
        mark => decode_source(&bytes[mark.map_or(0, |(_, length)| length)..]),
    };
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
