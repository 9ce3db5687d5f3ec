//! Noting the pragmas that another compiler may refuse, or give a meaning that they lack here.

use refkern_ir::Span;

use super::Preprocessor;
use crate::opencl::{
    lex::{Keyword, Tok, Token},
    report::Risk,
};

impl Preprocessor<'_> {
    pub(super) fn note_unportable_pragma(&mut self, line: &[Token], span: Span) {
        let words: Vec<&str> = line.iter().take(8).map(|token| &self.symbols[token.text]).collect();
        let (risk, named) = match words[..] {
            ["unroll", ..] => return self.note_unroll(&line[1..], span),
            ["GCC", "unroll", ..] => return self.note_unroll(&line[2..], span),
            ["nounroll"] => return self.note_unroll(&[], span),
            ["OPENCL" | "STDC", "FP_CONTRACT", "ON" | "OFF" | "DEFAULT"] => {
                return self.note_contraction_place(span);
            }
            ["OPENCL", "EXTENSION", "all", ":", "enable"] => {
                return self.report.refusable(span, "enabling all extensions");
            }
            ["OPENCL", "EXTENSION", _, ":", "enable" | "disable"]
            | ["clang" | "GCC", "diagnostic", "push" | "pop" | "ignored" | "warning", ..] => return,
            ["OPENCL", ..] => return self.report.unportable(span, "this form of '#pragma OPENCL'"),
            ["clang", "loop", "unroll" | "unroll_count", "(", _, ")"]
            | [
                "clang" | "GCC",
                "diagnostic" | "error" | "warning" | "poison" | "system_header",
                ..,
            ] => (Risk::Refusal, 2),
            ["once" | "message" | "nounroll" | "nounroll_and_jam" | "unused" | "weak", ..] => {
                (Risk::Refusal, 1)
            }
            ["clang" | "GCC" | "STDC", _, ..] => (Risk::Meaning, 2),
            ["pack" | "push_macro" | "pop_macro" | "align" | "options" | "ms_struct", ..]
            | ["float_control" | "fenv_access" | "ivdep" | "unroll_and_jam", ..]
            | ["redefine_extname", ..] => (Risk::Meaning, 1),
            _ => return,
        };
        self.report.note(risk, span, format_args!("'#pragma {}'", words[..named].join(" ")));
    }

    fn note_unroll(&mut self, count: &[Token], span: Span) {
        if !count.is_empty() && !self.is_positive_int(count, span) {
            self.report.refusable(span, "a count of '#pragma unroll' that is no positive number");
        }
        // Within a macro's argument, the pragma is met before its place in the output is known.
        if self.macro_nesting == 0 && self.pragmas.before_loop.replace(span).is_some() {
            self.report.refusable(span, "two of '#pragma unroll' for one loop");
        }
    }

    /// Notes a `#pragma unroll` before this token, unless the token starts a loop.
    pub(super) fn note_pragma_target(&mut self, token: Token) {
        let Some(span) = self.pragmas.before_loop.take() else { return };
        let keyword = self.symbols.keyword(token.text);
        if !matches!(keyword, Some(Keyword::For | Keyword::While | Keyword::Do)) {
            self.report.refusable(span, "'#pragma unroll' before anything but a loop");
        }
    }

    fn note_contraction_place(&mut self, span: Span) {
        let is_in_block = !self.pragmas.outer_contraction.is_empty();
        let is_allowed = match self.output.tokens.last().map(|token| token.kind) {
            None | Some(Tok::LBrace) => true,
            Some(Tok::Semicolon | Tok::RBrace) => !is_in_block,
            Some(_) => false,
        };
        if !is_allowed {
            let what = "'FP_CONTRACT' anywhere but at file scope or the start of a block";
            self.report.refusable(span, what);
        }
    }
}
