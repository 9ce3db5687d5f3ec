//! Bytes on their way to or from memory, with all that is known of them.

use std::{ops::Range, sync::Arc};

use refkern_ir::{Span, Type, Types};
use refkern_runtime::FindingKind;
use smallvec::smallvec;

use super::{Bytes, Pointer};

/// Why some bits are undefined. Where two causes meet, the greater stays.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    /// Nobody wrote them, and they have only been copied since.
    #[default]
    Unwritten,
    Poison(Arc<Misfit>),
    /// They were computed from bits that nobody wrote.
    Computed,
}

/// A fault that is a finding only if its result has an effect.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Misfit {
    pub span: Span,
    pub calls: Vec<Span>,
    pub kind: FindingKind,
    pub message: String,
}

impl Cause {
    /// The cause of what is computed from such bits.
    pub fn after_computing(self) -> Cause {
        if self == Cause::Unwritten { Cause::Computed } else { self }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Parcel {
    pub bytes: Bytes,
    /// Each undefined bit is set.
    pub shadow: Bytes,
    /// By offset, the undefined bytes that are more than unwritten.
    pub causes: Vec<(usize, Cause)>,
    /// By offset, the pointers that are known as more than an address.
    pub pointers: Vec<(usize, Pointer)>,
}

impl Parcel {
    pub fn defined(bytes: Bytes) -> Parcel {
        Parcel { shadow: smallvec![0; bytes.len()], bytes, ..Parcel::default() }
    }

    pub fn zeros(size: usize, defined: bool) -> Parcel {
        let shadow = smallvec![if defined { 0 } else { !0 }; size];
        Parcel { bytes: smallvec![0; size], shadow, ..Parcel::default() }
    }

    /// Some of its bytes, with their pointers but not their causes.
    pub fn part(&self, range: Range<usize>) -> Option<Parcel> {
        let pointers = self.pointers.iter().filter(|(at, _)| range.contains(at));
        Some(Parcel {
            pointers: pointers.map(|&(at, pointer)| (at - range.start, pointer)).collect(),
            bytes: self.bytes.get(range.clone())?.into(),
            shadow: self.shadow.get(range)?.into(),
            causes: Vec::new(),
        })
    }

    pub fn is_defined(&self) -> bool {
        self.shadow.iter().all(|&byte| byte == 0)
    }

    /// Whether any undefined byte has only been copied.
    pub fn has_unwritten(&self) -> bool {
        self.shadow.iter().filter(|&&byte| byte != 0).count() > self.causes.len()
    }

    /// Whether nobody wrote any of this value of type `ty`. A scalar counts as unwritten if its
    /// lowest bit is, and it has no defined bits but zeros, such as widening adds.
    pub fn is_all_unwritten(&self, types: &Types, ty: Type) -> bool {
        let starts_undefined = |start: u64| self.shadow[start as usize] & 1 != 0;
        let is_unwritten = |(at, (&byte, &undefined)): (u64, (&u8, &u8))| {
            undefined == !0
                || byte & !undefined == 0
                    && types.scalar_start(ty, at).is_some_and(starts_undefined)
        };
        self.causes.is_empty() && (0..).zip(self.bytes.iter().zip(&self.shadow)).all(is_unwritten)
    }

    pub fn define(&mut self) {
        self.shadow.fill(0);
        self.causes.clear();
    }
}
