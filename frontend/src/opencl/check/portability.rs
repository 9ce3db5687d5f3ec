//! The means to note what refkern accepts beyond the specification. A driver may refuse a program
//! that has such a note.

use std::fmt::Display;

use refkern_ir::{Scalar, Span};
use rustc_hash::FxHashSet;

use super::Checker;
use crate::opencl::{
    language::Needs,
    options::Warnings,
    report::{Result, Risk, fail},
    tree::Expr,
    types::Kind,
};

/// The language as it stands at the token being read.
#[derive(Default)]
pub struct Dialect<'a> {
    /// The extensions that a pragma has enabled.
    pub extensions: FxHashSet<&'a str>,
}

/// What the evaluation of a constant has met that C does not allow there.
#[derive(Default)]
pub struct Folding {
    /// The first thing that no constant expression may have.
    pub extension: Option<(Span, &'static str)>,
    /// The first signed operation whose result does not fit.
    pub overflow: Option<Span>,
    /// The first operation on floats, which an integer constant expression may not have.
    pub float_operation: Option<Span>,
    /// Every call of a built-in, since some look like operators in the tree.
    pub calls: FxHashSet<Expr>,
}

impl Checker<'_> {
    /// Notes an extension that means the same on every driver that has it.
    pub fn plain_extension(&mut self, span: Span, what: impl Display) {
        self.report.refusable(span, format_args!("OpenCL C does not allow {what}"));
    }

    /// Notes an extension whose meaning may differ between drivers.
    pub fn extension(&mut self, span: Span, what: impl Display) {
        self.report.unportable(span, format_args!("OpenCL C does not allow {what}"));
    }

    /// Notes a breach of C's constraints that clang only warns of, and so refuses under `-Werror`.
    pub fn violation(&mut self, span: Span, message: impl Into<String>) {
        match self.report.warnings {
            Warnings::Refuse => self.report.warn(span, message),
            _ => self.report.unportable(span, message.into()),
        }
    }

    pub fn require_version(&mut self, version: u32, span: Span, what: impl Display) {
        if self.language.version < version {
            let (major, minor) = (version / 100, version / 10 % 10);
            self.report.refusable(span, format_args!("{what} needs OpenCL C {major}.{minor}"));
        }
    }

    /// Refuses what the language lacks.
    pub fn require(&self, needs: Needs, span: Span, what: impl Display) -> Result<()> {
        self.language.lacks(needs).map_or(Ok(()), |lack| fail(span, format!("{what} needs {lack}")))
    }

    pub fn require_pragma(&mut self, extension: &str, span: Span, what: impl Display) {
        if !self.dialect.extensions.contains(extension) {
            let pragma = format!("#pragma OPENCL EXTENSION {extension} : enable");
            // Without these, a driver may take a `double` for a `float`, or store a whole word.
            let changes_meaning =
                matches!(extension, "cl_khr_fp64" | "cl_khr_byte_addressable_store");
            let risk = if changes_meaning { Risk::Meaning } else { Risk::Refusal };
            self.report.note(risk, span, format_args!("{what} needs '{pragma}'"));
        }
    }

    /// Notes a type of value that the dialect lacks.
    pub fn require_type(&mut self, kind: Kind, span: Span) {
        if kind.scalar() == Some(Scalar::F16) {
            self.require_pragma("cl_khr_fp16", span, "a value of type 'half'");
        }
        if kind.components() == 3 {
            self.require_version(110, span, "a vector of three components");
        }
    }

    /// Evaluates what C requires to be constant.
    pub fn required_constant<T>(
        &mut self,
        evaluate: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        (self.folding.extension, self.folding.float_operation) = (None, None);
        self.folding.overflow = None;
        let value = evaluate(self)?;
        if let Some(span) = self.folding.overflow {
            self.extension(span, "an overflow in a constant expression");
        }
        if let Some((span, what)) = self.folding.extension {
            self.plain_extension(span, format_args!("{what} in a constant expression"));
        }
        Ok(value)
    }

    pub fn required_integer(&mut self, expr: Expr) -> Result<i128> {
        let value = self.required_constant(|this| this.integer(expr))?;
        if let Some(span) = self.folding.float_operation {
            self.extension(span, "an operation on floats in an integer constant expression");
        }
        Ok(value)
    }
}
