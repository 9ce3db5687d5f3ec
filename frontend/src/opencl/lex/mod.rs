//! Text to preprocessing tokens.

mod keyword;
pub mod literal;
mod splice;
mod symbols;

pub use keyword::Keyword;
use logos::{Lexer, Logos};
use refkern_ir::{FileId, Span};
pub use symbols::{Symbol, Symbols};

use super::report::{Result, fatal};

#[derive(Clone, Copy)]
pub struct Token {
    pub kind: Tok,
    pub text: Symbol,
    /// Where the user wrote it, or wrote the macro call that made it.
    pub span: Span,
    pub starts_line: bool,
    pub follows_space: bool,
    /// It named a macro within that macro's own expansion, so it is never expanded.
    pub is_painted: bool,
    /// It comes from `__FILE__` or a fence flag, whose values are the compiler's choice.
    pub is_opaque: bool,
    /// It comes from a macro such as `INT_MAX`, which compilers spell differently.
    pub has_open_spelling: bool,
}

macro_rules! tokens {
    ($($name:ident $text:literal $($digraph:literal)?,)*) => {
        /// The kind of a token.
        #[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Tok {
            #[regex(r"[\p{XID_Start}_$][\p{XID_Continue}$]*")]
            Name,
            #[regex(r"\.?[0-9]([0-9A-Za-z_.]|[eEpP][+-])*")]
            Number,
            #[regex(r#""([^"\\\r\n]|\\[^\r\n])*""#)]
            String,
            #[regex(r"L?'([^'\\\r\n]|\\[^\r\n])*'")]
            Character,
            #[regex(r#""([^"\\\r\n]|\\[^\r\n])*"#)]
            #[regex(r"'([^'\\\r\n]|\\[^\r\n])*")]
            OpenQuote,
            #[regex(r"[\r\n]")]
            Newline,
            #[regex(r"[ \t\x0b\x0c\x00\u{a0}\u{feff}]+")]
            #[regex(r"//[^\r\n]*", allow_greedy = true)]
            Space,
            #[token("/*")]
            Comment,
            $(#[token($text)] $(#[token($digraph)])? $name,)*
            /// A character that is no part of C.
            Stray,
            End,
        }

        impl Tok {
            /// How a punctuator is written.
            pub fn spelling(self) -> &'static str {
                match self {
                    $(Tok::$name => $text,)*
                    _ => "",
                }
            }
        }
    };
}

tokens! {
    LParen "(", RParen ")", LBracket "[" "<:", RBracket "]" ":>", LBrace "{" "<%", RBrace "}" "%>",
    Dot ".", Arrow "->", Ellipsis "...", Comma ",", Semicolon ";", Colon ":", Question "?",
    Hash "#" "%:", HashHash "##" "%:%:", Increment "++", Decrement "--",
    Plus "+", Minus "-", Star "*", Slash "/", Percent "%", Shl "<<", Shr ">>",
    Amp "&", Pipe "|", Caret "^", Tilde "~", Bang "!", AndAnd "&&", OrOr "||",
    Lt "<", Gt ">", Le "<=", Ge ">=", Eq "==", Ne "!=",
    Assign "=", PlusAssign "+=", MinusAssign "-=", StarAssign "*=", SlashAssign "/=",
    PercentAssign "%=", ShlAssign "<<=", ShrAssign ">>=", AmpAssign "&=", PipeAssign "|=",
    CaretAssign "^=",
}

impl Tok {
    /// How tightly a binary operator binds; the higher, the tighter.
    pub fn precedence(self) -> Option<u8> {
        use Tok::*;
        Some(match self {
            OrOr => 1,
            AndAnd => 2,
            Pipe => 3,
            Caret => 4,
            Amp => 5,
            Eq | Ne => 6,
            Lt | Gt | Le | Ge => 7,
            Shl | Shr => 8,
            Plus | Minus => 9,
            Star | Slash | Percent => 10,
            _ => return None,
        })
    }

    /// The binary operator within a compound assignment.
    pub fn compounded(self) -> Option<Tok> {
        use Tok::*;
        Some(match self {
            PlusAssign => Plus,
            MinusAssign => Minus,
            StarAssign => Star,
            SlashAssign => Slash,
            PercentAssign => Percent,
            ShlAssign => Shl,
            ShrAssign => Shr,
            AmpAssign => Amp,
            PipeAssign => Pipe,
            CaretAssign => Caret,
            _ => return None,
        })
    }
}

impl Token {
    pub fn new(kind: Tok, text: Symbol, span: Span) -> Token {
        let (starts_line, follows_space, is_painted, is_opaque) = Default::default();
        Token {
            kind,
            text,
            span,
            starts_line,
            follows_space,
            is_painted,
            is_opaque,
            has_open_spelling: false,
        }
    }

    pub fn end(span: Span) -> Token {
        Token { starts_line: true, ..Token::new(Tok::End, Symbols::EMPTY, span) }
    }
}

/// The tokens of a file, the last of which is `End`.
pub fn tokenize(file: FileId, text: &str, symbols: &mut Symbols) -> Result<Vec<Token>> {
    let spliced = splice::Spliced::new(text);
    let mut lexer = Tok::lexer(spliced.text());
    let mut tokens = Vec::with_capacity(text.len() / 3 + 1);
    let (mut starts_line, mut follows_space) = (true, false);
    while let Some(kind) = lexer.next() {
        let span = || spliced.original(file, lexer.span());
        match kind.unwrap_or(Tok::Stray) {
            Tok::Newline => (starts_line, follows_space) = (true, true),
            Tok::Space => follows_space = true,
            Tok::Comment => {
                skip_comment(span(), &mut lexer)?;
                follows_space = true;
            }
            kind => {
                let token = Token::new(kind, symbols.intern(lexer.slice()), span());
                tokens.push(Token { starts_line, follows_space, ..token });
                (starts_line, follows_space) = (false, false);
            }
        }
    }
    let end = tokens.last().map_or(0, |last| last.span.end);
    tokens.push(Token::end(Span { file, start: end, end }));
    Ok(tokens)
}

fn skip_comment(opening: Span, lexer: &mut Lexer<Tok>) -> Result<()> {
    let Some(length) = lexer.remainder().find("*/") else {
        return fatal(opening, "this comment is never closed");
    };
    lexer.bump(length + 2);
    Ok(())
}

/// The kind of the token that `text` is, if it is exactly one.
pub fn single_token(text: &str) -> Option<Tok> {
    let mut lexer = Tok::lexer(text);
    let kind = lexer.next()?.ok()?;
    let is_token = !matches!(kind, Tok::Space | Tok::Comment | Tok::OpenQuote);
    (is_token && lexer.remainder().is_empty()).then_some(kind)
}
