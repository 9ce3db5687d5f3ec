//! The platform, driven through its dispatch table as a loader drives it.

#[macro_use]
mod host;

mod abuse;
mod capture;
mod codes;
mod events;
mod memory;
mod mistakes;
mod programs;
mod settings;
