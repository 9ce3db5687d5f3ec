//! The [`cause`]s of undefined bytes in private and local memory. Few kernels ever store such bytes
//! with any cause but their being unwritten, so the others are kept in a map, by host address.

use std::{collections::BTreeMap, ops::Range};

use crate::{exec::bytes::Checked, lanes::cause};

/// An entry means something only while its byte is undefined.
#[derive(Default)]
pub struct StoredCauses(BTreeMap<usize, u32>);

impl StoredCauses {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn forget(&mut self, addresses: Range<usize>) {
        self.0.extract_if(addresses, |_, _| true).for_each(drop);
    }

    pub fn get(&self, bytes: &Checked, at: u64) -> u64 {
        self.0.get(&bytes.place(at).addr()).map_or(cause::UNWRITTEN, |&known| known.into())
    }

    pub fn set(&mut self, bytes: &Checked, at: u64, new: u64) {
        let address = bytes.place(at).addr();
        if new == cause::UNWRITTEN {
            self.0.remove(&address);
        } else {
            self.0.insert(address, new as u32);
        }
    }
}
