//! Why a module is refused.

use refkern_ir::Span;

use super::binary::Instruction;

pub struct Error {
    pub message: String,
    /// Present once the message names the instruction at fault.
    pub span: Option<Span>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Blames an instruction, unless one further in has been blamed.
    pub fn at(self, instruction: Instruction, span: Span) -> Error {
        match self.span {
            Some(_) => self,
            None => Error { message: format!("{instruction}: {}", self.message), span: Some(span) },
        }
    }
}

impl From<String> for Error {
    fn from(message: String) -> Error {
        Error { message, span: None }
    }
}

impl From<&str> for Error {
    fn from(message: &str) -> Error {
        message.to_owned().into()
    }
}

macro_rules! refuse {
    ($($message:tt)*) => { return Err(format!($($message)*).into()) };
}
pub(super) use refuse;

macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        if $holds {} else { return Err(format!($($message)*).into()) }
    };
}
pub(super) use ensure;
