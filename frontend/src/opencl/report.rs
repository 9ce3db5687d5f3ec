//! Collects errors and warnings during a compilation.

use std::fmt::Display;

use refkern_ir::{Location, Sources, Span};

use super::{Choice, limits, options::Warnings};
use crate::{Diagnostics, Severity};

pub struct Error {
    span: Span,
    message: String,
    /// Nothing is gained by reading on.
    is_fatal: bool,
}

pub type Result<T> = std::result::Result<T, Box<Error>>;

pub fn fail<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(Box::new(Error { span, message: message.into(), is_fatal: false }))
}

pub fn fatal<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(Box::new(Error { span, message: message.into(), is_fatal: true }))
}

pub fn past_limit<T>(span: Span, what: &str, limit: impl Display) -> Result<T> {
    fatal(span, format!("{what} exceeds the limit of {limit}"))
}

/// A `#line` directive: what follows `at` is numbered from `line`, in a file called `name`.
pub struct LineMark {
    pub at: Span,
    pub shift: i64,
    pub name: String,
}

/// What a conforming driver may do with something that is not portable.
#[derive(Clone, Copy, PartialEq)]
pub enum Risk {
    /// Refuse it. A driver that accepts it computes what refkern does.
    Refusal,
    /// Refuse it, or give it another meaning.
    Meaning,
}

#[derive(Default)]
pub struct Report {
    entries: Vec<(Severity, Span, String)>,
    errors: usize,
    /// What is accepted here though it is not OpenCL C, once for each message.
    unportable: Vec<(Span, String, Risk)>,
    choices: Vec<(Choice, Span)>,
    /// The choices to make otherwise than refkern does.
    pub other_choices: Vec<Choice>,
    pub warnings: Warnings,
    pub line_marks: Vec<LineMark>,
}

impl Report {
    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Records an error so that reading can go on, or gives it back if that would be in vain.
    pub fn recover(&mut self, error: Box<Error>) -> Result<()> {
        if error.is_fatal || self.errors + 1 >= limits::ERRORS {
            return Err(error);
        }
        self.record(*error);
        Ok(())
    }

    pub fn record(&mut self, error: Error) {
        self.errors += 1;
        self.entries.push((Severity::Error, error.span, error.message));
    }

    /// Records an error that involves a second place.
    pub fn conflict(&mut self, span: Span, message: String, other: Span, note: &str) -> Result<()> {
        self.recover(Box::new(Error { span, message, is_fatal: false }))?;
        self.entries.push((Severity::Note, other, note.into()));
        Ok(())
    }

    pub fn warn(&mut self, span: Span, message: impl Into<String>) {
        match self.warnings {
            _ if self.entries.len() >= limits::WARNINGS => {}
            Warnings::Hide => {}
            Warnings::Show => self.entries.push((Severity::Warning, span, message.into())),
            Warnings::Refuse => {
                self.record(Error { span, message: message.into(), is_fatal: false })
            }
        }
    }

    /// Notes something that refkern accepts and a conforming driver need not. `-Werror` does not
    /// refuse it, because the drivers that accept it give no warning.
    pub fn note(&mut self, risk: Risk, span: Span, what: impl Display) {
        let message = format!("not portable: {what}");
        let alike = || self.unportable.iter().filter(|(_, _, known)| *known == risk);
        if alike().all(|(_, known, _)| *known != message) && alike().count() < limits::WARNINGS {
            if self.warnings != Warnings::Hide {
                self.entries.push((Severity::Warning, span, message.clone()));
            }
            self.unportable.push((span, message, risk));
        }
    }

    /// Notes something that a driver may refuse, or give another meaning.
    pub fn unportable(&mut self, span: Span, what: impl Display) {
        self.note(Risk::Meaning, span, what);
    }

    /// Notes something that a driver may refuse, but that has only one meaning.
    pub fn refusable(&mut self, span: Span, what: impl Display) {
        self.note(Risk::Refusal, span, what);
    }

    /// The notes with these risks, which `-w` does not hide.
    pub fn notes(&self, risks: &[Risk], sources: &Sources) -> Diagnostics {
        let mut diagnostics = Diagnostics::default();
        for (span, message, _) in self.unportable.iter().filter(|(.., risk)| risks.contains(risk)) {
            diagnostics.push(Severity::Warning, self.locate(sources, *span), message);
        }
        diagnostics
    }

    /// Notes that the source depends on a choice, and says whether to make it the other way.
    pub fn chooses_otherwise(&mut self, choice: Choice, span: Span) -> bool {
        if self.choices.iter().all(|&(known, _)| known != choice) {
            self.choices.push((choice, span));
        }
        self.other_choices.contains(&choice)
    }

    pub fn choices(&self, sources: &Sources) -> Vec<(Choice, Option<Location>)> {
        self.choices.iter().map(|&(choice, span)| (choice, self.locate(sources, span))).collect()
    }

    pub fn finish(self, sources: &Sources) -> Diagnostics {
        let mut diagnostics = Diagnostics::default();
        for (severity, span, message) in &self.entries {
            diagnostics.push(*severity, self.locate(sources, *span), message);
        }
        diagnostics
    }

    fn locate(&self, sources: &Sources, span: Span) -> Option<Location> {
        let mut location = sources.locate(span)?;
        let applies = |mark: &&LineMark| mark.at.file == span.file && mark.at.end <= span.start;
        if let Some(mark) = self.line_marks.iter().rfind(applies) {
            // Lines count from 1, even after `#line 0`.
            location.line = (i64::from(location.line) + mark.shift).max(1) as u32;
            location.file.clone_from(&mark.name);
        }
        Some(location)
    }
}
