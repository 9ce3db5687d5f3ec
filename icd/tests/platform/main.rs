//! The platform, driven through its dispatch table as a loader drives it.

#[macro_use]
mod host;

mod abuse;
mod background;
mod callbacks;
mod capture;
mod codes;
mod conflicts;
mod events;
mod freeing;
mod given_up;
mod host_pointers;
mod host_writes;
mod il;
mod images;
mod indirect;
mod language;
mod limits;
mod memory;
mod mistakes;
mod partition;
mod programs;
mod settings;
mod surroundings;
mod svm_atomics;
mod variables;
mod waiting;
