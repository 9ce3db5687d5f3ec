//! What the first release promised: its manual's commands, JSON keys and Rust programs still work,
//! and the files that it wrote still open.
//!
//! `stored/` holds that release's examples and what it wrote from them, with only the paths of the
//! machine taken out. Nothing here is to be changed to make a test pass.

mod commands;
mod files;
mod own_backend;
mod programs;

const STORED: &str = "tests/end_to_end/first_release/stored";
