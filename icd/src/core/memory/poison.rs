//! Finding out which bytes the host has written, where their contents were given up.
//!
//! The host's stores are not seen. So the bytes are overwritten with a pattern, and those that
//! still hold it later were not written. They then get their old values back.

use std::ops::Range;

use super::raw::{self, Scratch, len_of};
use crate::core::order::Turn;

/// The pattern is looked for in words of this many bytes.
const WORD: usize = 4;
/// In more bytes than this, one word that matches could be chance, and it takes two in a row.
const FEW_BYTES: usize = 256;

pub struct Poisoned {
    pub addresses: Range<u64>,
    old: Scratch,
}

impl Poisoned {
    /// `None` if there is no memory for the old values, which it says.
    ///
    /// # Safety
    /// The bytes must be the command's to write, and be valid when [`lift`](Self::lift) is called.
    pub unsafe fn new(turn: &Turn<'_>, addresses: &Range<u64>) -> Option<Poisoned> {
        // SAFETY: the caller vouches for them.
        let bytes = unsafe { raw::bytes_mut(addresses) };
        let Ok(old) = Scratch::copy_of(bytes) else {
            turn.platform.reporter.unchecked(format!(
                "the contents that {} gave up count as initialised: there was no memory to follow them",
                turn.call
            ));
            return None;
        };
        for (index, word) in bytes.chunks_mut(WORD).enumerate() {
            word.copy_from_slice(&pattern(addresses, index)[..word.len()]);
        }
        Some(Poisoned { addresses: addresses.clone(), old })
    }

    /// Puts the old values back where nobody has written, and gives each run of such addresses.
    pub fn lift(self, mut unwritten: impl FnMut(Range<u64>)) {
        let len = len_of(&self.addresses);
        // SAFETY: the maker vouched for them.
        let bytes = unsafe { raw::bytes_mut(&self.addresses) };
        let least = if len <= FEW_BYTES { WORD } else { 2 * WORD };
        let mut start = 0;
        for index in 0..=len / WORD {
            let end = index * WORD;
            if bytes.get(end..end + WORD) == Some(&pattern(&self.addresses, index)) {
                continue;
            }
            if end - start >= least {
                bytes[start..end].copy_from_slice(&self.old.bytes()[start..end]);
                unwritten(self.addresses.start + start as u64..self.addresses.start + end as u64);
            }
            start = end + WORD;
        }
    }
}

/// It differs from word to word, and is neither a small integer nor a float of a usual size.
fn pattern(addresses: &Range<u64>, index: usize) -> [u8; WORD] {
    let address = addresses.start + (index * WORD) as u64;
    let mixed = (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 38) as u32;
    (0xe800_0000 | mixed).to_ne_bytes()
}
