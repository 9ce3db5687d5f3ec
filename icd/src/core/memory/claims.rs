//! The bytes of a buffer or an image that the program has mapped for writing, which no two maps may share.
//!
//! They follow the calls and not the commands, since it is the call that must be refused.

use std::{collections::BTreeMap, sync::Arc};

use super::{Rows, Storage, spans::Spans};
use crate::core::{
    error::{Result, refuse},
    lock,
};

/// Each is known by its first address.
#[derive(Default)]
pub(super) struct Claims {
    spans: Spans,
    rows: BTreeMap<u64, Rows>,
}

/// It lasts until it is dropped.
pub struct Claim {
    storage: Arc<Storage>,
    start: u64,
}

impl Claim {
    pub fn new(storage: &Arc<Storage>, rows: Rows) -> Result<Claim> {
        let claims = &mut *lock(&storage.claims);
        let mut near = claims.spans.meeting(rows.span()).map(|start| claims.rows[&start]);
        if let Some(span) = near.find(|other| other.overlap(&rows)).map(|other| other.span()) {
            let [start, end] = [span.start, span.end].map(|at| at - storage.addresses.start);
            refuse!(
                CL_INVALID_OPERATION,
                "the region overlaps bytes {start}..{end} of the allocation, which are still \
                 mapped for writing"
            );
        }
        drop(near);
        claims.spans.insert(&rows.span(), rows.start);
        claims.rows.insert(rows.start, rows);
        Ok(Claim { storage: Arc::clone(storage), start: rows.start })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let claims = &mut *lock(&self.storage.claims);
        if let Some(rows) = claims.rows.remove(&self.start) {
            claims.spans.remove(&rows.span(), self.start);
        }
    }
}
