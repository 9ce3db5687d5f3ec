//! The contents of an object that nothing writes.

use cranelift_entity::EntityRef;
use refkern_ir::{Global, GlobalId, Types};
use rustc_hash::FxHashMap;

use super::{Contents, Placed};
use crate::sets::{
    Cause,
    code::Site,
    value::{ObjectId, Pointer, Set},
};

pub(crate) struct Constant {
    bytes: Vec<u8>,
    /// The addresses among the bytes, by where each starts.
    pointers: FxHashMap<u64, Pointer>,
    /// The bytes that a compiler may fill otherwise, each with the doubt that says why.
    pub unspecified: FxHashMap<u64, (Cause, Site)>,
}

impl Constant {
    pub fn of_bytes(bytes: Vec<u8>) -> Constant {
        Constant { bytes, pointers: FxHashMap::default(), unspecified: FxHashMap::default() }
    }

    /// The module's globals are the objects from `first` on.
    pub fn of_global(types: &Types, global: &Global, first: ObjectId) -> Constant {
        let raw = |address_of: &dyn Fn(GlobalId) -> u64| {
            let mut bytes = vec![0; types.size(global.ty) as usize];
            global.init.write(types, global.ty, &mut bytes, address_of);
            bytes
        };
        // With an odd address for each global, the first byte that differs starts a pointer.
        let (bytes, moved) = (raw(&|_| 0), raw(&|id| 2 * id.index() as u64 + 1));
        let (mut pointers, mut at) = (FxHashMap::default(), 0);
        while at + 8 <= bytes.len() {
            let [offset, address] =
                [&bytes, &moved].map(|raw| crate::little_endian(&raw[at..][..8]));
            if bytes[at] != moved[at] {
                let object = first + (address.wrapping_sub(offset) / 2) as ObjectId;
                pointers.insert(at as u64, Pointer::to(object, offset as i64));
                at += 7;
            }
            at += 1;
        }
        Constant { pointers, ..Constant::of_bytes(bytes) }
    }

    #[inline]
    pub fn read(&self, at: u64, size: u8) -> Result<Set, (Cause, Site)> {
        if !self.unspecified.is_empty()
            && let Some(&doubt) =
                (at..at + u64::from(size)).find_map(|at| self.unspecified.get(&at))
        {
            return Err(doubt);
        }
        let mut starts = at.saturating_sub(7)..at + u64::from(size);
        if self.pointers.is_empty() || !starts.any(|start| self.pointers.contains_key(&start)) {
            return Ok(Set::of_bytes(&self.bytes[at as usize..][..size.into()]));
        }
        Ok(self.pointers.get(&at).filter(|_| size == 8).map_or(Set::Any, |&pointer| pointer.into()))
    }

    /// The same bytes, as a variable starts with them.
    pub fn into_contents(self) -> Contents {
        let placed = |offset, size, set| Placed { offset, size, scalar: None, set };
        let pointers = self.pointers.into_iter().map(|(at, pointer)| placed(at, 8, pointer.into()));
        let open = self.unspecified.into_keys().map(|at| placed(at, 1, Set::Any));
        Contents { bytes: self.bytes, values: pointers.chain(open).collect(), is_lost: false }
    }

    pub fn has_pointer_at(&self, at: u64) -> bool {
        self.pointers.contains_key(&at)
    }
}
