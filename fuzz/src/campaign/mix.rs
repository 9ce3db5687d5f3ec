//! Which sort of case each seed stands for.

use refkern_case::Case;

use crate::{Features, generate, generate_sequence, variants};

/// The case that a campaign tries for this seed. One in sixteen is a
/// [host sequence](generate_sequence), one in eight a [variant](variants), and the rest are
/// [plain](generate).
pub fn case_of(seed: u64, features: &Features) -> Case {
    // Not the seed's remainder, or each shard would get cases of one sort.
    let scrambled = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    match scrambled >> 60 {
        13 => generate_sequence(seed, features),
        14 | 15 => {
            let mut all = variants(seed, features);
            all.swap_remove((scrambled >> 32) as usize % all.len())
        }
        _ => generate(seed, features),
    }
}
