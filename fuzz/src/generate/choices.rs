//! Where the generator's decisions come from.

/// A stream of decisions, from a seed or from a fuzzer's bytes.
///
/// Zero is always the simplest choice, and bytes that have run out give zeros. So shorter and
/// smaller bytes give simpler cases.
#[derive(Clone, Debug)]
pub(super) enum Choices<'a> {
    Seeded(u64),
    Bytes(&'a [u8]),
}

impl Choices<'_> {
    pub fn seeded(seed: u64) -> Choices<'static> {
        // Scrambled, or seeds a fixed step apart would share their streams.
        Choices::Seeded(Choices::Seeded(seed).bits(8))
    }

    /// A number of at least `bytes` random bytes.
    fn bits(&mut self, bytes: usize) -> u64 {
        match self {
            // SplitMix64, written out because no release of a library may change a seed's case.
            Choices::Seeded(state) => {
                *state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
                let z = (*state ^ *state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
                let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
                z ^ z >> 31
            }
            Choices::Bytes(rest) => {
                let (taken, left) = rest.split_at(bytes.min(rest.len()));
                *rest = left;
                taken.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
            }
        }
    }

    pub fn word(&mut self) -> u64 {
        self.bits(8)
    }

    /// A stream for bulk data, which would otherwise use up a fuzzer's bytes.
    pub fn fork(&mut self) -> Choices<'static> {
        Choices::seeded(self.bits(2))
    }

    pub fn below(&mut self, count: u32) -> u32 {
        let bytes = if count <= 256 { 1 } else { 4 };
        (self.bits(bytes) % u64::from(count.max(1))) as u32
    }

    /// A number from `low` to `high`, both included.
    pub fn between(&mut self, low: u32, high: u32) -> u32 {
        low + self.below(high - low + 1)
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.below(100) + percent >= 100
    }

    /// One of `options`, which must not be empty.
    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u32) as usize].clone()
    }

    pub fn pick_any<T>(&mut self, options: impl IntoIterator<Item = T>) -> Option<T> {
        let mut options = Vec::from_iter(options);
        (!options.is_empty())
            .then(|| options.swap_remove(self.below(options.len() as u32) as usize))
    }

    /// A position in `weights`, each as likely as its weight.
    pub fn weighted(&mut self, mut weights: impl Iterator<Item = u32> + Clone) -> usize {
        let mut left = self.below(weights.clone().sum());
        let is_hit = |weight: u32| left.checked_sub(weight).map(|rest| left = rest).is_none();
        weights.position(is_hit).unwrap_or(0)
    }
}
