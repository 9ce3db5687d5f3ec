//! Random cases that end, have no faults, and have one right answer. `docs/generator.md` says what
//! they hold.

mod choices;
mod features;
mod kernel;
mod language;
mod sequence;
mod strategy;
mod variants;

use refkern_case::Case;

use choices::Choices;
pub use features::{Features, UnknownFeature};
pub use sequence::generate_sequence;
pub use strategy::{Recipe, cases};
pub use variants::variants;

/// The case with this seed: one launch of a kernel in OpenCL C. It has a build option only if it
/// needs a version after 1.2.
///
/// Every name at file scope ends in the seed, so that the sources of several cases with the same
/// options can be joined into one program.
pub fn generate(seed: u64, features: &Features) -> Case {
    kernel::draw(&mut Choices::seeded(seed), seed, features, None).case
}
