//! Structuring and linking, with no front end and no engine.

mod evaluate;
mod link;
mod structure;
