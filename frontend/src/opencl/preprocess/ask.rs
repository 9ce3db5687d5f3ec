//! Noting what the source asks of its compiler.

use refkern_ir::Span;
use rustc_hash::FxHashMap;

use super::{
    Preprocessor,
    predefined::Dynamic,
    variation::{self, Interest},
};
use crate::opencl::{
    Question,
    lex::{Symbol, Symbols, Tok, Token},
    report::Risk,
};

/// The functions that mean the same whatever the values of the [opaque](Token::is_opaque) macros.
const OPAQUE_TAKERS: [&str; 8] = [
    "atomic_work_item_fence",
    "barrier",
    "mem_fence",
    "printf",
    "read_mem_fence",
    "sub_group_barrier",
    "work_group_barrier",
    "write_mem_fence",
];

#[derive(Default)]
pub struct Asked {
    /// In the order of first asking.
    list: Vec<(Symbol, Span, Interest)>,
    positions: FxHashMap<Symbol, usize>,
    /// The compiler's macros that the condition being expanded has used as values.
    in_condition: Vec<Token>,
    /// For each parenthesis that is open in the output, the name of the innermost call.
    calls: Vec<Symbol>,
}

impl Preprocessor<'_> {
    pub(super) fn ask(&mut self, text: Symbol, span: Span, interest: Interest) {
        if variation::is_settled(&self.symbols[text], interest, self.options.version) {
            return;
        }
        let Asked { list, positions, .. } = &mut self.asked;
        let position = *positions.entry(text).or_insert(list.len());
        match list.get_mut(position) {
            Some((_, _, known)) if *known != interest => *known = Interest::Value,
            Some(_) => {}
            None => list.push((text, span, interest)),
        }
    }

    /// The answer to `#ifdef` and its kin.
    pub(super) fn is_defined(&mut self, name: Token) -> bool {
        let is_defined = self.find_macro(name.text).is_some();
        if !self.macros[name.text].is_own {
            self.ask(name.text, name.span, Interest::Defined);
        }
        is_defined
    }

    /// The answer to a call such as `__has_builtin(operand)`: another compiler's, or else `ours`.
    pub(super) fn ask_call(&mut self, name: Token, operand: &str, ours: bool) -> bool {
        let text = format!("{}({operand})", &self.symbols[name.text]);
        let symbol = self.symbols.intern(&text);
        self.ask(symbol, name.span, Interest::Value);
        let theirs = self.settings.answers.get(&text);
        theirs.map_or(ours, |answer| answer.as_deref() == Some("1"))
    }

    /// Notes a name that the source has not defined, where a macro would be expanded.
    pub(super) fn note_use(&mut self, name: Token) {
        let text = &self.symbols[name.text];
        let is_foreign = match text {
            "NULL" => self.options.version < 200,
            "__DATE__" | "__TIME__" => true,
            _ => Dynamic::from_name(text).is_some_and(Dynamic::is_extension),
        };
        // A source that has tested for the macro does without it elsewhere.
        if is_foreign && !self.asked.positions.contains_key(&name.text) {
            let has_one_meaning = text == "NULL" || text.starts_with("__has_");
            let version = match self.options.version {
                ..200 => "1.2",
                200 => "2.0",
                _ => "3.0",
            };
            let risk = if has_one_meaning { Risk::Refusal } else { Risk::Meaning };
            self.report.note(
                risk,
                name.span,
                format_args!("OpenCL C {version} has no macro '{text}'"),
            );
        }
        if is_odd_name(text) {
            let what = "a name with '$' or a letter that is not ASCII";
            self.report.refusable(name.span, what);
        }
        if Dynamic::from_name(text).is_some() || is_opaque(text) {
            return;
        }
        if self.in_condition {
            self.asked.in_condition.push(name);
        } else if self.has_compilers_value(text) {
            self.ask(name.text, name.span, Interest::Value);
        }
    }

    /// Whether [`note_use`](Self::note_use) has anything to note of this name outside a condition.
    pub(super) fn is_worth_noting(&self, name: &str) -> bool {
        matches!(name, "NULL" | "__DATE__" | "__TIME__")
            || Dynamic::from_name(name).is_some()
            || is_odd_name(name)
            || self.has_compilers_value(name)
    }

    fn has_compilers_value(&self, name: &str) -> bool {
        variation::has_own_value(name) || matches!(self.settings.answers.get(name), Some(Some(_)))
    }

    /// Notes the macros that a condition used, now that it is expanded to `tokens`.
    pub(super) fn note_condition(&mut self, tokens: &[Token]) {
        use Tok::{AndAnd, Bang, LParen, Name, Number, OrOr, RParen};
        let is_logical = tokens.iter().all(|token| {
            matches!(token.kind, Name | Number | Bang | AndAnd | OrOr | LParen | RParen)
        });
        let interest = if is_logical { Interest::Truth } else { Interest::Value };
        for name in std::mem::take(&mut self.asked.in_condition) {
            self.ask(name.text, name.span, interest);
        }
        tokens.iter().for_each(|&token| self.reveal(token));
    }

    /// Notes a token on its way to the parser.
    pub(super) fn note_output(&mut self, token: Token) {
        let call = self.asked.calls.last().copied().unwrap_or(Symbols::EMPTY);
        match token.kind {
            Tok::LParen => {
                let name = self.output.tokens.last().filter(|before| before.kind == Tok::Name);
                self.asked.calls.push(name.map_or(call, |name| name.text));
            }
            Tok::RParen => _ = self.asked.calls.pop(),
            _ if token.is_opaque && !OPAQUE_TAKERS.contains(&&self.symbols[call]) => {
                self.reveal(token);
            }
            _ => {}
        }
    }

    /// Notes that the source can see the value of a token, if that is an opaque macro's.
    pub(super) fn reveal(&mut self, token: Token) {
        let names: &[&str] = match token.kind {
            _ if !token.is_opaque => return,
            Tok::String => &["__FILE__"],
            _ => &["CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE"],
        };
        for name in names {
            let name = self.symbols.intern(name);
            self.ask(name, token.span, Interest::Value);
        }
    }

    pub(super) fn questions(&self) -> Vec<Question> {
        let question = |&(text, span, interest): &(Symbol, Span, Interest)| {
            let text = self.symbols[text].to_owned();
            let possible = variation::possible(&text, interest, self.options);
            let mut question = Question { text, location: None, possible };
            if question.is_open() {
                question.location = self.sources.locate(span);
            }
            question
        };
        self.asked.list.iter().map(question).collect()
    }
}

/// Whether the macro's value is the compiler's choice, though few sources can tell.
pub fn is_opaque(name: &str) -> bool {
    matches!(name, "CLK_LOCAL_MEM_FENCE" | "CLK_GLOBAL_MEM_FENCE")
}

fn is_odd_name(name: &str) -> bool {
    !name.is_ascii() || name.contains('$')
}
