//! The generator for `arbitrary` and for `proptest`.

use arbitrary::{Arbitrary, Unstructured};
use proptest::{collection::vec, num, strategy::Strategy};
use refkern_case::Case;

use super::{Choices, Features, kernel};

/// More than nearly any kernel of the usual length uses.
const CHOICES_A_KERNEL: usize = 1500;

/// The decisions that make a case, as bytes.
///
/// Any bytes give a valid case. Each decision reads the next of them, so a coverage-guided fuzzer
/// changes a kernel by changing its bytes, and fewer or smaller bytes give a simpler one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Recipe(Vec<u8>);

impl Recipe {
    /// The case that these decisions make.
    pub fn case(&self, features: &Features) -> Case {
        kernel::draw(&mut Choices::Bytes(&self.0), 0, features, None).case
    }
}

impl From<Vec<u8>> for Recipe {
    fn from(bytes: Vec<u8>) -> Recipe {
        Recipe(bytes)
    }
}

impl<'a> Arbitrary<'a> for Recipe {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> arbitrary::Result<Recipe> {
        Ok(Recipe(<&[u8]>::arbitrary(bytes)?.to_vec()))
    }

    fn arbitrary_take_rest(bytes: Unstructured<'a>) -> arbitrary::Result<Recipe> {
        Ok(Recipe(bytes.take_rest().to_vec()))
    }
}

/// A `proptest` strategy for generated cases, which shrinks them by shrinking their [`Recipe`].
pub fn cases(features: Features) -> impl Strategy<Value = Case> {
    // Whole runs of decisions are dropped first, and then single ones are made smaller.
    let run = proptest::array::uniform16(num::u8::ANY);
    let runs = CHOICES_A_KERNEL * features.scale() as usize / 16;
    vec(run, 0..runs * 2).prop_map(move |runs| Recipe(runs.concat()).case(&features))
}
