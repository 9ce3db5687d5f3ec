//! The plain interpreter and the permitted sets, against the specification.

mod interpreter;
mod sets;
