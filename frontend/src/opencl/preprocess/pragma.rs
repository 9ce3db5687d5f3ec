//! The pragmas that change what a program means. All others are passed over.

use refkern_ir::Span;
use rustc_hash::FxHashMap;

use super::{Preprocessor, define::Macro};
use crate::opencl::{
    lex::{self, Symbol, Tok, Token},
    options::Warnings,
    report::{Result, fail},
};

#[derive(Default)]
pub struct Pragmas {
    pushed_packing: Vec<Option<u32>>,
    /// Whether contraction was allowed at each open brace.
    pub outer_contraction: Vec<bool>,
    /// A pragma that the next token must start a loop for.
    pub before_loop: Option<Span>,
    pushed_macros: FxHashMap<Symbol, Vec<Option<Macro>>>,
}

impl Preprocessor<'_> {
    pub(super) fn pragma_operator(&mut self, operand: &[Token], span: Span) -> Result<()> {
        let [Token { kind: Tok::String, text, .. }] = self.expand_alone(operand, span)?[..] else {
            return fail(span, "'_Pragma' takes one string");
        };
        let quoted = &self.symbols[text];
        let text = quoted[1..quoted.len() - 1].replace("\\\"", "\"").replace(r"\\", r"\");
        self.charge(text.len(), span)?;
        let mut tokens = lex::tokenize(Span::NONE.file, &text, self.symbols)?;
        tokens.pop();
        tokens.iter_mut().for_each(|token| token.span = span);
        self.pragma(&tokens, span)
    }

    pub(super) fn pragma(&mut self, line: &[Token], span: Span) -> Result<()> {
        let [name, rest @ ..] = line else { return Ok(()) };
        if self.is_for_others {
            self.pass_on_pragma(line, span)?;
        }
        self.note_unportable_pragma(line, span);
        match (&self.symbols[name.text], rest) {
            ("once", _) => drop(self.files.once.insert(span.file)),
            ("OPENCL", [word, extension, _, state]) if &self.symbols[word.text] == "EXTENSION" => {
                let (from, enables) =
                    (self.output.tokens.len(), &self.symbols[state.text] == "enable");
                self.output.extension_pragmas.push((from, extension.text, enables));
                if enables {
                    self.enable(*extension);
                }
            }
            ("OPENCL" | "STDC", [word, state]) if &self.symbols[word.text] == "FP_CONTRACT" => {
                // OpenCL does not promise that a device obeys C's form.
                let is_binding = &self.symbols[name.text] == "OPENCL";
                match &self.symbols[state.text] {
                    "OFF" if is_binding => self.set_contraction(false),
                    "OFF" => {}
                    _ => self.set_contraction(true),
                }
            }
            ("clang", [word, ..]) if &self.symbols[word.text] == "fp" => self.set_contraction(true),
            ("pack", [_, operands @ .., _]) => self.pack(operands, span)?,
            (action @ ("push_macro" | "pop_macro"), [_, quoted, _]) => {
                let is_push = action == "push_macro";
                let name = self.symbols[quoted.text].trim_matches('"').to_owned();
                let name = self.symbols.intern(&name);
                let meaning = self.find_macro(name);
                let pushed = self.pragmas.pushed_macros.entry(name).or_default();
                if is_push {
                    pushed.push(meaning);
                } else if let Some(meaning) = pushed.pop() {
                    self.set_macro(name, meaning);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The specification has a compiler refuse to enable an extension that it lacks.
    fn enable(&mut self, extension: Token) {
        let name = &self.symbols[extension.text];
        if name == "all" || self.language().has(name) || self.is_defined(extension) {
            return;
        }
        let name = &self.symbols[extension.text];
        let what = format_args!("the extension '{name}' is not supported");
        // Drivers that take it warn of it.
        match self.report.warnings {
            Warnings::Refuse => self.report.warn(extension.span, what.to_string()),
            _ => self.report.refusable(extension.span, what),
        }
    }

    fn contracts(&self) -> bool {
        self.output.contraction.last().is_none_or(|&(_, contracts)| contracts)
    }

    fn set_contraction(&mut self, contracts: bool) {
        if contracts != self.contracts() {
            self.output.contraction.push((self.output.tokens.len(), contracts));
        }
    }

    /// Ends the effect of `FP_CONTRACT` with the block that holds it.
    pub(super) fn scope_contraction(&mut self, token: Tok) {
        if token == Tok::LBrace {
            self.pragmas.outer_contraction.push(self.contracts());
        } else if token == Tok::RBrace
            && let Some(outer) = self.pragmas.outer_contraction.pop()
        {
            self.set_contraction(outer);
        }
    }

    /// Puts the whole line in the output, as one token.
    fn pass_on_pragma(&mut self, line: &[Token], span: Span) -> Result<()> {
        let line = match &self.symbols[line[0].text] {
            "once" | "push_macro" | "pop_macro" => return Ok(()),
            "OPENCL" | "STDC" => line.to_vec(),
            _ => self.expand_alone(line, span)?,
        };
        let text = format!("#pragma {}", self.spell_expanded(&line, span)?);
        self.output.tokens.push(Token::new(Tok::Hash, self.symbols.intern(&text), span));
        Ok(())
    }

    fn pack(&mut self, operands: &[Token], span: Span) -> Result<()> {
        let current = self.output.packing.last().and_then(|&(_, packing)| packing);
        let mut packing = None;
        for operand in self.expand_alone(operands, span)? {
            match &self.symbols[operand.text] {
                "," => {}
                "push" => {
                    self.pragmas.pushed_packing.push(current);
                    packing = current;
                }
                "pop" => packing = self.pragmas.pushed_packing.pop().unwrap_or(current),
                "0" => packing = None,
                bytes @ ("1" | "2" | "4" | "8" | "16") => packing = bytes.parse().ok(),
                _ => return fail(span, "'#pragma pack' takes push, pop, 1, 2, 4, 8 or 16"),
            }
        }
        self.output.packing.push((self.output.tokens.len(), packing));
        Ok(())
    }
}
