//! The C99 preprocessor.

mod ask;
mod condition;
mod define;
mod directive;
mod expand;
mod include;
mod pragma;
mod pragma_notes;
mod predefined;
mod substitute;
mod variation;

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use refkern_ir::{Sources, Span};

pub use self::include::Includes;
use self::{
    ask::Asked, define::Slot, directive::Conditional, expand::Context, include::Files,
    pragma::Pragmas,
};
use super::{
    Question,
    language::Language,
    lex::{Symbol, Symbols, Tok, Token},
    limits,
    options::{BuildOptions, Settings},
    report::{Report, Result, fail, past_limit},
};

/// What the parser reads.
#[derive(Default)]
pub struct Preprocessed {
    /// The last is `End`.
    pub tokens: Vec<Token>,
    /// From each token index on, the most alignment that `#pragma pack` leaves a struct's members.
    pub packing: Vec<(usize, Option<u32>)>,
    /// From each token index on, whether float operations may be fused.
    pub contraction: Vec<(usize, bool)>,
    /// From each token index on, whether an extension, or `all`, is enabled.
    pub extension_pragmas: Vec<(usize, Symbol, bool)>,
    pub includes: Includes,
    pub questions: Vec<Question>,
}

/// A file being read.
struct OpenFile {
    tokens: Rc<[Token]>,
    next: usize,
    conditionals: Vec<Conditional>,
    /// The `#line` in force, as an index into the report's marks.
    line_mark: Option<usize>,
}

pub struct Preprocessor<'a> {
    settings: &'a Settings,
    options: &'a BuildOptions,
    sources: &'a mut Sources,
    symbols: &'a mut Symbols,
    report: &'a mut Report,
    macros: SecondaryMap<Symbol, Slot>,
    files: Files,
    /// What an earlier run found, to be used in place of any search.
    replayed: Option<&'a Includes>,
    open: Vec<OpenFile>,
    /// Expansions being read, innermost last. They come before the rest of the open file.
    contexts: Vec<Context>,
    pragmas: Pragmas,
    asked: Asked,
    /// How many directives have been carried out.
    directives: usize,
    in_condition: bool,
    macro_nesting: usize,
    expanded_tokens: usize,
    counter: u32,
    /// Whether pragmas and predefined macros stay in the output, for another compiler to read.
    is_for_others: bool,
    output: Preprocessed,
}

impl<'a> Preprocessor<'a> {
    pub fn new(
        settings: &'a Settings,
        options: &'a BuildOptions,
        replayed: Option<&'a Includes>,
        sources: &'a mut Sources,
        symbols: &'a mut Symbols,
        report: &'a mut Report,
    ) -> Self {
        Preprocessor {
            settings,
            options,
            sources,
            symbols,
            report,
            macros: SecondaryMap::new(),
            files: Files::default(),
            replayed,
            open: Vec::new(),
            contexts: Vec::new(),
            pragmas: Pragmas::default(),
            asked: Asked::default(),
            directives: 0,
            in_condition: false,
            macro_nesting: 0,
            expanded_tokens: 0,
            counter: 0,
            is_for_others: false,
            output: Preprocessed::default(),
        }
    }

    fn language(&self) -> Language<'a> {
        Language::new(self.settings, self.options)
    }

    pub fn for_other_compilers(self) -> Self {
        Preprocessor { is_for_others: true, ..self }
    }

    pub fn run(mut self, name: &str, source: &str) -> Result<Preprocessed> {
        self.read(name, source)?;
        Ok(Preprocessed { questions: self.questions(), ..self.output })
    }

    /// What the source asks, as far as it can be read.
    pub fn only_questions(mut self, name: &str, source: &str) -> Vec<Question> {
        _ = self.read(name, source);
        self.questions()
    }

    fn read(&mut self, name: &str, source: &str) -> Result<()> {
        let tokens = self.load(name, source.into(), Span::NONE)?;
        self.output.tokens.reserve(tokens.len());
        self.open_file(tokens);
        for directive in self.options.directives.iter().rev() {
            let tokens = self.load("<build options>", directive.clone(), Span::NONE)?;
            self.open_file(tokens);
        }
        while !self.open.is_empty() {
            if let Err(error) = self.step() {
                self.report.recover(error)?;
            }
        }
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        let token = self.next_expanded()?;
        if token.kind != Tok::End {
            self.note_output(token);
            self.note_pragma_target(token);
            self.output.tokens.push(token);
            self.scope_contraction(token.kind);
            return Ok(());
        }
        let unclosed = self.open.pop().and_then(|mut file| file.conditionals.pop());
        if self.open.is_empty() {
            self.output.tokens.push(token);
        }
        unclosed.map_or(Ok(()), |open| fail(open.span, "this conditional has no '#endif'"))
    }

    fn open_file(&mut self, tokens: Rc<[Token]>) {
        self.open.push(OpenFile { tokens, next: 0, conditionals: Vec::new(), line_mark: None });
    }

    fn file(&mut self) -> &mut OpenFile {
        self.open.last_mut().expect("tokens are read only while a file is open")
    }

    /// The open file's next token, after carrying out any directives. `End` is never passed.
    fn next_from_file(&mut self) -> Result<Token> {
        loop {
            let file = self.file();
            let token = file.tokens[file.next];
            file.next += usize::from(token.kind != Tok::End);
            if !(token.kind == Tok::Hash && token.starts_line) {
                return Ok(token);
            }
            self.directives += 1;
            if let Err(error) = self.directive() {
                self.report.recover(error)?;
            }
        }
    }

    /// Counts work that the source's length does not bound.
    fn charge(&mut self, tokens: usize, span: Span) -> Result<()> {
        self.expanded_tokens += tokens;
        if self.expanded_tokens > limits::EXPANDED_TOKENS {
            let limit = format!("{} tokens", limits::EXPANDED_TOKENS);
            return past_limit(span, "macro expansion", limit);
        }
        Ok(())
    }

    /// Counts copies of tokens. Long ones count for more, since later stages read all their bytes.
    fn charge_copies(&mut self, tokens: &[Token], span: Span) -> Result<()> {
        let weight = |token: &Token| match self.symbols[token.text].len() {
            bytes if token.kind == Tok::String => bytes,
            bytes => 1 + bytes / 32,
        };
        self.charge(tokens.iter().map(weight).sum::<usize>().max(1), span)
    }

    /// The tokens as they were written, with one space wherever there was any.
    fn spell(&self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for token in tokens {
            if token.follows_space && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(&self.symbols[token.text]);
        }
        text
    }

    /// As `spell`, where macros may have made the text far longer than the source.
    fn spell_expanded(&mut self, tokens: &[Token], span: Span) -> Result<String> {
        self.charge(tokens.iter().map(|token| self.symbols[token.text].len()).sum(), span)?;
        Ok(self.spell(tokens))
    }
}
