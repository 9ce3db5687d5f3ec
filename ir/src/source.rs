//! Source text, and the places in it that statements come from.

use std::{fmt, panic, sync::Arc};

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

/// Names a [`SourceFile`] in [`Sources`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);
entity_impl!(FileId, "file");

/// The file of the spans that stand for a [`Place`].
const PLACES: FileId = FileId(u32::MAX - 2);

/// A range of bytes in one source file, or what [`Sources::place`] gives.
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

/// What a file is to the reader of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    /// The user's own code.
    User,
    /// A header of the compiler's or of a library's. A finding prefers the user's line that led there.
    Library,
    /// A binary module. It has no text, and a span's `start` is the number of an instruction.
    Binary,
}

/// A line and a column that debug information names. The file's text may be missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The file.
    pub file: FileId,
    /// From 1.
    pub line: u32,
    /// From 1; 0 if it is not known.
    pub column: u32,
    /// The call that a compiler replaced by this code.
    pub inlined_at: Option<Span>,
}

/// One file's name and text.
#[derive(Debug)]
pub struct SourceFile {
    name: String,
    text: String,
    kind: SourceKind,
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

    /// A line and a column, and the word there if the text has one.
    fn locate(&self, line: u32, column: u32) -> Location {
        let start = self.line_starts.get((line as usize).wrapping_sub(1));
        let text = start.and_then(|&start| self.text[start..].lines().next()).unwrap_or("");
        let first = || text.chars().take_while(|c| c.is_whitespace()).count() as u32 + 1;
        let column = if column == 0 { first() } else { column };
        let mut rest = text.chars().skip(column as usize - 1).peekable();
        let least = usize::from(rest.peek().is_some());
        let width = rest.take_while(|&c| c.is_alphanumeric() || c == '_').count().max(least) as u32;
        Location { file: self.name.clone(), line, column, width, text: text.to_owned() }
    }
}

/// The files that a module was made from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: PrimaryMap<FileId, Arc<SourceFile>>,
    places: Vec<Place>,
    callers: FxHashMap<&'static panic::Location<'static>, FileId>,
}

impl Sources {
    /// Adds a file of the user's.
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<String>) -> FileId {
        self.add_of_kind(SourceKind::User, name.into(), text.into())
    }

    /// Adds any file.
    pub fn add_of_kind(&mut self, kind: SourceKind, name: String, text: String) -> FileId {
        let after_newlines = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(after_newlines).collect();
        self.files.push(Arc::new(SourceFile { name, text, kind, line_starts, place: None }))
    }

    /// A new span that stands for a place.
    pub fn place(&mut self, place: Place) -> Span {
        let index = self.places.len() as u32;
        self.places.push(place);
        Span { file: PLACES, start: index, end: index }
    }

    fn place_of(&self, span: Span) -> Option<&Place> {
        self.places.get(span.start as usize).filter(|_| span.file == PLACES)
    }

    /// The kind of file that a span lies in.
    pub fn kind(&self, span: Span) -> Option<SourceKind> {
        Some(self.get(self.place_of(span).map_or(span.file, |place| place.file))?.kind)
    }

    /// A span, and then the inlined calls that led to it, innermost first.
    pub fn with_inlined_calls(&self, span: Span) -> impl Iterator<Item = Span> {
        let all = std::iter::successors(Some(span), |&span| self.place_of(span)?.inlined_at);
        all.take(self.places.len() + 1)
    }

    /// The first of a span and its inlined calls that lies in the user's code, with its file and its
    /// line.
    pub fn users_line(&self, span: Span) -> Option<(Span, FileId, u32)> {
        let is_users = |&span: &Span| self.kind(span) == Some(SourceKind::User);
        let span = self.with_inlined_calls(span).find(is_users)?;
        if let Some(place) = self.place_of(span) {
            return Some((span, place.file, place.line));
        }
        let file = self.get(span.file)?;
        let by_bytes = || file.line_starts.partition_point(|&at| at <= span.start as usize) as u32;
        Some((span, span.file, file.place.map_or_else(by_bytes, |(line, _)| line)))
    }

    /// A span that stands for a place in the Rust program that builds the module.
    pub(crate) fn caller(&mut self, caller: &'static panic::Location<'static>) -> Span {
        let file = *self.callers.entry(caller).or_insert_with(|| {
            let (name, place) = (caller.file().to_owned(), Some((caller.line(), caller.column())));
            self.files.push(Arc::new(SourceFile {
                name,
                text: String::new(),
                kind: SourceKind::User,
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
        if let Some(place) = self.place_of(span) {
            return Some(self.get(place.file)?.locate(place.line, place.column));
        }
        let file = self.get(span.file)?;
        let instruction = (file.kind == SourceKind::Binary).then_some((span.start, 1));
        if let Some((line, column)) = file.place.or(instruction) {
            return Some(file.locate(line, column));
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
