//! IR text to IR. `docs/ir.md` describes the form, and `refkern_ir` prints it.
//!
//! Items may refer to one another in any order, so they are read in passes: first every name,
//! then the structs, then the types of globals and functions, and last their contents.

mod collective;
mod constant;
mod cursor;
mod expr;
mod function;
mod items;
mod lexer;
mod number;
mod operands;
mod types;

use refkern_ir::{Module, Sources, Span, Verified};

use crate::Diagnostics;

/// Reads and verifies IR text. `name` is the file's name in messages.
///
/// ```
/// let text = "kernel @twice(%data: *global i32) {
///     %p = offset(%data, global_id(0))
///     store(%p, mul(load(%p), 2))
/// }";
/// let module = refkern_frontend::parse_ir("twice.rk", text)?;
/// assert!(module.kernel("twice").is_some());
/// # Ok::<(), refkern_frontend::Diagnostics>(())
/// ```
pub fn parse_ir(name: &str, text: &str) -> Result<Verified, Diagnostics> {
    let mut sources = Sources::default();
    if u32::try_from(text.len()).is_err() {
        let message = format!("{name} is over the limit of {} bytes", u32::MAX);
        return Err(Diagnostics::error(&sources, Span::NONE, message));
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let file = sources.add(name, text);
    let mut module = Module::default();
    module.sources = sources.clone();
    cursor::Cursor::new(file, text)
        .and_then(|cursor| items::read(cursor, &mut module))
        .and_then(|()| module.verify().map_err(|why| Error::new(why.span, why.message)))
        .map_err(|error| Diagnostics::error(&sources, error.span, error.message))
}

/// The first thing wrong with the text.
struct Error {
    span: Span,
    message: String,
}

impl Error {
    fn new(span: Span, message: impl Into<String>) -> Error {
        Error { span, message: message.into() }
    }
}

type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an error at a span, with a formatted message.
macro_rules! refuse {
    ($span:expr, $($message:tt)*) => {
        return Err($crate::text::Error::new($span, format!($($message)*)))
    };
}
use refuse;
