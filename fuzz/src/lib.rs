//! Differential fuzzing of kernel compilers: a generator, a reducer and a campaign.

pub mod campaign;
mod generate;
pub mod reduce;

pub use generate::{
    Features, Recipe, UnknownFeature, cases, generate, generate_sequence, variants,
};
mod self_check;
pub use self_check::{Disagreement, SelfCheck};
