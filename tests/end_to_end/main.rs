//! Whole cases through the library and through the command. One binary, since each link is slow.

mod bench;
mod corpus;
mod diff;
mod emit;
mod exec;
mod first_release;
mod fuzz;
mod guide;
mod like;
mod limits;
mod math;
mod opencl;
mod pointers;
mod reduce;
mod reports;
mod run;
mod saving;
mod spirv;
mod streams;
mod sub_groups;
mod support;
mod variables;
