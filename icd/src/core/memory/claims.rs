//! The bytes of a buffer that the program has mapped for writing, which no two maps may share.
//!
//! They follow the calls and not the commands, since it is the call that must be refused.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use super::{Area, Storage};
use crate::core::{
    error::{Result, refuse},
    lock,
};

/// From each claim's first address to its end.
pub(super) type Claims = Mutex<BTreeMap<u64, u64>>;

/// It lasts until it is dropped.
pub struct Claim {
    storage: Arc<Storage>,
    start: u64,
}

impl Claim {
    pub fn new(Area { storage, addresses }: &Area) -> Result<Claim> {
        let claims = &mut *lock(&storage.claims);
        if let Some((&start, &end)) = claims.range(..addresses.end).next_back()
            && end > addresses.start
        {
            let [start, end] = [start, end].map(|at| at - storage.addresses.start);
            refuse!(
                CL_INVALID_OPERATION,
                "the region overlaps bytes {start}..{end} of the allocation, which are still \
                 mapped for writing"
            );
        }
        claims.insert(addresses.start, addresses.end);
        Ok(Claim { storage: Arc::clone(storage), start: addresses.start })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        lock(&self.storage.claims).remove(&self.start);
    }
}
