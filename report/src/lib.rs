//! Findings and statistics as people and other tools read them.
#![forbid(unsafe_code)]

mod fault;
mod known;
mod render;
mod sarif;
pub mod stats;

pub use fault::{Fault, HostFrame, LaunchNote, SourceSpan};
pub use known::Known;
pub use render::{Style, render};
pub use sarif::sarif;
