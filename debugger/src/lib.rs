//! A debugger for kernels. `docs/debugging.md` is its guide.
//!
//! The interpreter runs a launch on one thread and on copies of its memory, so every run takes the
//! same course. A point in it is then just a count of moments, and going back is running again.
//!
//! | module | job |
//! | --- | --- |
//! | `backend` | the device whose launches are debugged |
//! | `session`, `goal` | following a run until it should stop |
//! | `prompt`, `command` | what the user asks for while it stands still |
//! | `points` | breakpoints and watchpoints |
//! | `lines`, `scope` | the source's lines, calls and names |
//! | `expression`, `shape`, `show` | values: finding them, their types, and their text |
#![forbid(unsafe_code)]

mod backend;
mod command;
mod expression;
mod goal;
mod lines;
mod points;
mod prompt;
mod scope;
mod session;
mod shape;
mod show;

pub use backend::Debugger;

/// The user's end of a debugger.
pub trait Console: Send {
    /// The next command, unless there are no more.
    fn read(&mut self) -> Option<String>;

    /// Shows some lines, which may have a terminal's colours.
    fn write(&mut self, text: &str);

    /// Says why a command cannot be carried out.
    fn refuse(&mut self, why: &str);

    /// Whether the user has asked to stop the run, since the last call.
    fn is_interrupted(&mut self) -> bool;
}

/// The error is for the user to read.
type Result<T, E = String> = std::result::Result<T, E>;
