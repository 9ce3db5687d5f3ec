//! The first two phases of translation: trigraphs, and lines joined by a backslash.

use std::{borrow::Cow, ops::Range};

use refkern_ir::{FileId, Span};

pub struct Spliced<'a> {
    text: Cow<'a, str>,
    /// From each offset in `text` on, how many bytes of the original have been dropped.
    dropped: Vec<(usize, usize)>,
}

impl<'a> Spliced<'a> {
    pub fn new(original: &'a str) -> Spliced<'a> {
        if !original.contains('\\') && !original.contains("??") {
            return Spliced { text: original.into(), dropped: Vec::new() };
        }
        let mut text = String::with_capacity(original.len());
        let mut dropped = Vec::new();
        let mut rest = original;
        while let Some(at) = rest.find(['\\', '?']) {
            text.push_str(&rest[..at]);
            let (character, length) = first_character(&rest.as_bytes()[at..]);
            rest = &rest[at + length..];
            let next_line = if character == '\\' { after_line_end(rest) } else { None };
            match next_line {
                Some(next_line) => rest = next_line,
                None => text.push(character),
            }
            if next_line.is_some() || length > 1 {
                dropped.push((text.len(), original.len() - rest.len() - text.len()));
            }
        }
        text.push_str(rest);
        Spliced { text: text.into(), dropped }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where a range of the spliced text, which is not empty, lies in the original.
    pub fn original(&self, file: FileId, range: Range<usize>) -> Span {
        let offset = |at: usize| {
            let changes = self.dropped.partition_point(|&(from, _)| from <= at);
            at + changes.checked_sub(1).map_or(0, |last| self.dropped[last].1)
        };
        Span { file, start: offset(range.start) as u32, end: offset(range.end - 1) as u32 + 1 }
    }
}

/// What a trigraph, or else a lone `\` or `?`, stands for, and its length.
fn first_character(bytes: &[u8]) -> (char, usize) {
    if let [b'?', b'?', third, ..] = bytes
        && let Some(index) = b"=(/)'<!>-".iter().position(|byte| byte == third)
    {
        return (br"#[\]^{|}~"[index].into(), 3);
    }
    (bytes[0].into(), 1)
}

/// What follows the line ending that `text` starts with. Like clang, this allows blanks before it.
fn after_line_end(text: &str) -> Option<&str> {
    let text = text.trim_start_matches([' ', '\t']);
    text.strip_prefix("\r\n").or_else(|| text.strip_prefix(['\n', '\r']))
}
