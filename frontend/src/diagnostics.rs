//! Errors and warnings, as data and as a compiler shows them.

use std::{error::Error, fmt, ops::Range};

use codespan_reporting::{diagnostic as report, files, term};
use refkern_ir::{Location, Sources, Span};

/// How grave a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// The program is refused.
    Error,
    /// The program is accepted, though it may not mean what its author thinks.
    Warning,
    /// More about the diagnostic before it.
    Note,
}

/// One message about the source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How grave it is.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// Where, unless it is about the build options or the program as a whole.
    pub location: Option<Location>,
}

/// Why a program was refused. It displays as a compiler's output does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostics(pub(crate) Vec<Diagnostic>);

impl Diagnostics {
    /// One error.
    pub(crate) fn error(sources: &Sources, span: Span, message: impl Into<String>) -> Diagnostics {
        let mut diagnostics = Diagnostics::default();
        diagnostics.push(Severity::Error, sources.locate(span), message);
        diagnostics
    }

    pub(crate) fn push(
        &mut self,
        severity: Severity,
        location: Option<Location>,
        message: impl Into<String>,
    ) {
        self.0.push(Diagnostic { severity, message: message.into(), location });
    }

    /// Every message, in the order found.
    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.iter()
    }

    /// Whether there is no message.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Error for Diagnostics {}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, diagnostic) in self.iter().enumerate() {
            write!(f, "{}{diagnostic}", if index == 0 { "" } else { "\n\n" })?;
        }
        Ok(())
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = match self.severity {
            Severity::Error => report::Severity::Error,
            Severity::Warning => report::Severity::Warning,
            Severity::Note => report::Severity::Note,
        };
        let excerpt = self.location.as_ref().map(Excerpt::new).unwrap_or_default();
        let label =
            self.location.as_ref().map(|_| report::Label::primary((), excerpt.marked.clone()));
        let report =
            report::Diagnostic::new(severity).with_message(&self.message).with_labels_iter(label);
        let config = term::Config { chars: term::Chars::ascii(), ..Default::default() };
        let text = term::emit_into_string(&config, &excerpt, &report).map_err(|_| fmt::Error)?;
        f.write_str(text.trim_end())
    }
}

/// The part of a line around a location, posing as a file of one line.
#[derive(Default)]
struct Excerpt<'a> {
    file: &'a str,
    line: usize,
    column: usize,
    text: &'a str,
    marked: Range<usize>,
}

impl<'a> Excerpt<'a> {
    /// Characters shown on each side of the place, since generated lines can be megabytes long.
    const CONTEXT: usize = 160;

    fn new(location: &'a Location) -> Excerpt<'a> {
        let text = location.text.as_str();
        let byte = |chars: usize| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
        let before = (location.column as usize).saturating_sub(1);
        let start = byte(before.saturating_sub(Self::CONTEXT));
        let marked_end = byte(before + (location.width as usize).min(Self::CONTEXT));
        Excerpt {
            file: &location.file,
            // The renderer panics at 0.
            line: location.line.max(1) as usize,
            column: location.column as usize,
            text: &text[start..byte(before + Self::CONTEXT)],
            marked: byte(before) - start..marked_end - start,
        }
    }
}

impl<'a> files::Files<'a> for Excerpt<'_> {
    type FileId = ();
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, (): ()) -> Result<&'a str, files::Error> {
        Ok(self.file)
    }

    fn source(&'a self, (): ()) -> Result<&'a str, files::Error> {
        Ok(self.text)
    }

    fn line_index(&self, (): (), _byte: usize) -> Result<usize, files::Error> {
        Ok(0)
    }

    fn line_number(&self, (): (), _line: usize) -> Result<usize, files::Error> {
        Ok(self.line)
    }

    fn column_number(&self, (): (), _line: usize, _byte: usize) -> Result<usize, files::Error> {
        Ok(self.column)
    }

    fn line_range(&self, (): (), _line: usize) -> Result<Range<usize>, files::Error> {
        Ok(0..self.text.len())
    }
}
