//! Directives: their dispatch, conditional groups and `#line`.

use std::ops::Range;

use refkern_ir::Span;

use super::Preprocessor;
use crate::opencl::{
    lex::{Tok, Token, literal},
    report::{LineMark, Result, fail},
};

/// An `#if` that has not met its `#endif`.
pub struct Conditional {
    pub span: Span,
    was_taken: bool,
    has_else: bool,
}

impl Preprocessor<'_> {
    /// Passes the rest of the line, and says which of the file's tokens it held.
    fn rest_of_line(&mut self) -> Range<usize> {
        let file = self.file();
        let start = file.next;
        file.next += file.tokens[start..].iter().take_while(|token| !token.starts_line).count();
        start..file.next
    }

    /// Carries out the directive whose `#` was just read.
    pub(super) fn directive(&mut self) -> Result<()> {
        let tokens = self.file().tokens.clone();
        let whole = &tokens[self.rest_of_line()];
        let [name, line @ ..] = whole else { return Ok(()) };
        let span = name.span;
        self.note_extensions(*name, line);
        match &self.symbols[name.text] {
            "define" => self.define(line, span),
            "undef" => self.macro_name(line, span).map(|name| self.set_macro(name, None)),
            "include" => self.include(line, span),
            "pragma" => self.pragma(line, span),
            "if" | "ifdef" | "ifndef" => {
                self.file().conditionals.push(Conditional {
                    span,
                    was_taken: false,
                    has_else: false,
                });
                self.group(*name, line)
            }
            "elif" | "elifdef" | "elifndef" | "else" => self.group(*name, line),
            "endif" => match self.file().conditionals.pop() {
                Some(_) => Ok(()),
                None => fail(span, "'#endif' has no '#if'"),
            },
            "error" => fail(span, format!("#error {}", self.spell(line))),
            "warning" => {
                self.report.warn(span, format!("#warning {}", self.spell(line)));
                Ok(())
            }
            "line" => self.line(line, span),
            _ if name.kind == Tok::Number => self.line(whole, span),
            "ident" => Ok(()),
            other => fail(span, format!("unknown directive '#{other}'")),
        }
    }

    /// Notes a directive that C99 does not have, or not in this form.
    fn note_extensions(&mut self, name: Token, line: &[Token]) {
        let text = &self.symbols[name.text];
        let operands = match text {
            "else" | "endif" => 0,
            "ifdef" | "ifndef" | "undef" => 1,
            "include" if line.first().is_some_and(|first| first.kind == Tok::String) => 1,
            "warning" | "ident" => {
                return self.report.refusable(name.span, format_args!("the directive '#{text}'"));
            }
            "elifdef" | "elifndef" => {
                return self.report.unportable(name.span, format_args!("the directive '#{text}'"));
            }
            _ if name.kind == Tok::Number => {
                return self.report.refusable(name.span, "a line marker in place of '#line'");
            }
            _ => return,
        };
        if let Some(extra) = line.get(operands) {
            self.report.refusable(extra.span, format_args!("extra text after '#{text}'"));
        }
    }

    /// Enters or skips the group that a conditional directive heads.
    fn group(&mut self, name: Token, line: &[Token]) -> Result<()> {
        let is_else = &self.symbols[name.text] == "else";
        let Some(open) = self.file().conditionals.last_mut() else {
            return fail(name.span, format!("'#{}' has no '#if'", &self.symbols[name.text]));
        };
        let was_taken = open.was_taken;
        let holds = match std::mem::replace(&mut open.has_else, is_else) {
            true => fail(name.span, format!("'#{}' follows '#else'", &self.symbols[name.text])),
            false if was_taken => Ok(false),
            false => self.test(name, line),
        };
        match (&holds, self.file().conditionals.last_mut()) {
            (Ok(true), Some(open)) => open.was_taken = true,
            _ => self.skip_group(),
        }
        holds.map(drop)
    }

    fn test(&mut self, name: Token, line: &[Token]) -> Result<bool> {
        match &self.symbols[name.text] {
            "else" => Ok(true),
            "if" | "elif" => self.condition(line, name.span),
            directive => {
                let wants_defined = directive.ends_with("ifdef");
                self.macro_name(line, name.span)?;
                Ok(self.is_defined(line[0]) == wants_defined)
            }
        }
    }

    fn skip_group(&mut self) {
        let (tokens, next) = (self.file().tokens.clone(), self.file().next);
        self.file().next += self.group_length(&tokens[next..]);
    }

    /// The number of tokens before the directive that ends this group, or else before `End`.
    pub(super) fn group_length(&self, tokens: &[Token]) -> usize {
        let mut depth = 0;
        for (index, [hash, name]) in tokens.array_windows().enumerate() {
            if hash.kind == Tok::Hash && hash.starts_line && !name.starts_line {
                match &self.symbols[name.text] {
                    "if" | "ifdef" | "ifndef" => depth += 1,
                    "elif" | "elifdef" | "elifndef" | "else" | "endif" if depth == 0 => {
                        return index;
                    }
                    "endif" => depth -= 1,
                    _ => {}
                }
            }
        }
        tokens.len().saturating_sub(1)
    }

    fn line(&mut self, line: &[Token], span: Span) -> Result<()> {
        let operands = self.expand_alone(line, span)?;
        let number =
            operands.first().and_then(|first| self.symbols[first.text].parse::<i32>().ok());
        let (Some(number), Some(last)) = (number, line.last()) else {
            return fail(span, "'#line' needs a line number");
        };
        let name = match operands.get(1) {
            None => self.presumed_name(span),
            Some(name) if name.kind == Tok::String => {
                String::from_utf8_lossy(&literal::string(&self.symbols[name.text], name.span)?)
                    .into()
            }
            Some(other) => return fail(other.span, "expected a file's name in quotes"),
        };
        self.charge(name.len(), span)?;
        let shift = i64::from(number) - self.physical_line(last.span) - 1;
        self.file().line_mark = Some(self.report.line_marks.len());
        self.report.line_marks.push(LineMark { at: last.span, shift, name });
        Ok(())
    }

    fn line_mark(&self) -> Option<&LineMark> {
        self.report.line_marks.get(self.open.last()?.line_mark?)
    }

    pub(super) fn presumed_line(&mut self, span: Span) -> i64 {
        self.physical_line(span) + self.line_mark().map_or(0, |mark| mark.shift)
    }

    pub(super) fn presumed_name(&self, span: Span) -> String {
        let marked = self.line_mark().map(|mark| mark.name.as_str());
        marked.or(self.sources.get(span.file).map(|file| file.name())).unwrap_or("").to_owned()
    }
}
