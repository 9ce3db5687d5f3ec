//! The platform, driven through its dispatch table as a loader drives it.

#[macro_use]
mod host;

mod abuse;
mod capture;
mod codes;
mod events;
mod freeing;
mod memory;
mod mistakes;
mod programs;
mod settings;
mod surroundings;
