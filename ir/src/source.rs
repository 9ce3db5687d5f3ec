//! Source text, and the places in it that statements come from.

use std::{fmt, panic, sync::Arc};

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

/// Names a [`SourceFile`] in [`Sources`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);
entity_impl!(FileId, "file");

/// A range of bytes in one source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The file.
    pub file: FileId,
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The span of code that has no source text.
    pub const NONE: Span = Span { file: FileId(u32::MAX - 1), start: 0, end: 0 };

    /// The span that covers both, or `self` where they lie in different files.
    pub fn to(self, other: Span) -> Span {
        if self.file != other.file {
            return self;
        }
        Span { file: self.file, start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

/// One file's name and text.
#[derive(Debug)]
pub struct SourceFile {
    name: String,
    text: String,
    line_starts: Vec<usize>,
    /// For a place in a Rust program, which has no text here: its line and its column.
    place: Option<(u32, u32)>,
}

impl SourceFile {
    /// The name that messages show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }
}

/// The files that a module was made from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: PrimaryMap<FileId, Arc<SourceFile>>,
    callers: FxHashMap<&'static panic::Location<'static>, FileId>,
}

impl Sources {
    /// Adds a file.
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<String>) -> FileId {
        let text = text.into();
        let after_newlines = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(after_newlines).collect();
        self.files.push(Arc::new(SourceFile { name: name.into(), text, line_starts, place: None }))
    }

    /// A span that stands for a place in the Rust program that builds the module.
    pub(crate) fn caller(&mut self, caller: &'static panic::Location<'static>) -> Span {
        let file = *self.callers.entry(caller).or_insert_with(|| {
            let (name, place) = (caller.file().to_owned(), Some((caller.line(), caller.column())));
            self.files.push(Arc::new(SourceFile {
                name,
                text: String::new(),
                line_starts: vec![0],
                place,
            }))
        });
        Span { file, start: 0, end: 0 }
    }

    /// The file with this id.
    pub fn get(&self, file: FileId) -> Option<&Arc<SourceFile>> {
        self.files.get(file)
    }

    /// Every file, in the order that they were added.
    pub fn files(&self) -> impl Iterator<Item = &SourceFile> {
        self.files.values().map(|file| &**file)
    }

    /// Where a span starts, as people count; `None` for a span with no text.
    pub fn locate(&self, span: Span) -> Option<Location> {
        let file = self.get(span.file)?;
        if let Some((line, column)) = file.place {
            return Some(Location {
                file: file.name.clone(),
                line,
                column,
                width: 0,
                text: String::new(),
            });
        }
        let start = span.start as usize;
        let line = file.line_starts.partition_point(|&at| at <= start);
        let line_start = file.line_starts[line - 1];
        let before = file.text.get(line_start..start)?;
        let text = file.text[line_start..].lines().next().unwrap_or("");
        let end = (span.end as usize).min(line_start + text.len());
        Some(Location {
            file: file.name.clone(),
            line: line as u32,
            column: before.chars().count() as u32 + 1,
            width: file.text.get(start..end).map_or(0, |part| part.chars().count() as u32),
            text: text.to_owned(),
        })
    }
}

/// A place in the source, with the line that it is on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Location {
    /// The file's name.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The character in the line, from 1.
    pub column: u32,
    /// How many characters of this line the span covers.
    pub width: u32,
    /// The whole line, without its ending.
    pub text: String,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
