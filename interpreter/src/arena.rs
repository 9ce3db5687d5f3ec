//! A work-item's private memory, or a group's local memory.

use std::{collections::BTreeMap, ops::Range};

use refkern_ir::Space;

use super::value::{Cause, Parcel, Pointer};

const POINTER_BYTES: usize = 8;

pub(super) struct Arena {
    space: Space,
    bytes: Vec<u8>,
    /// Present in a checked launch.
    shadow: Option<Vec<u8>>,
    causes: BTreeMap<usize, Cause>,
    /// The pointers in private memory that no later store has touched.
    pointers: BTreeMap<usize, Pointer>,
}

impl Arena {
    pub fn new(space: Space, size: usize, checked: bool) -> Arena {
        let (bytes, shadow) = (vec![0; size], checked.then(|| vec![!0; size]));
        Arena { space, bytes, shadow, causes: BTreeMap::new(), pointers: BTreeMap::new() }
    }

    pub fn fetch(&self, range: Range<usize>) -> Parcel {
        let mut parcel = Parcel::defined(self.bytes[range.clone()].into());
        if let Some(shadow) = &self.shadow {
            parcel.shadow = shadow[range.clone()].into();
        }
        let causes = self.causes.range(range.clone());
        parcel.causes = causes.map(|(at, cause)| (at - range.start, cause.clone())).collect();
        let whole =
            self.pointers.range(range.clone()).filter(|(at, _)| *at + POINTER_BYTES <= range.end);
        parcel.pointers = whole.map(|(at, pointer)| (at - range.start, *pointer)).collect();
        parcel
    }

    pub fn put(&mut self, range: Range<usize>, parcel: &Parcel) {
        let start = range.start;
        self.bytes[range.clone()].copy_from_slice(&parcel.bytes);
        if let Some(shadow) = &mut self.shadow {
            shadow[range.clone()].copy_from_slice(&parcel.shadow);
        }
        self.causes.extract_if(range.clone(), |_, _| true).for_each(drop);
        self.causes.extend(parcel.causes.iter().map(|(at, cause)| (start + at, cause.clone())));
        if self.space == Space::Private {
            let touched = start.saturating_sub(POINTER_BYTES - 1)..range.end;
            self.pointers.extract_if(touched, |_, _| true).for_each(drop);
            self.pointers
                .extend(parcel.pointers.iter().map(|(at, pointer)| (start + at, *pointer)));
        }
    }
}
