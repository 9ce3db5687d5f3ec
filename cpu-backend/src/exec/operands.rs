//! The operands of one call from generated code.

use std::ops::RangeInclusive;

use super::deal::lanes;
use crate::{
    abi::{Operand, Service, pointer},
    lanes::Ty,
    variant::MAX_WIDTH,
};

/// One number for each lane of the widest gang.
pub type Lanes = [i64; MAX_WIDTH];

pub(super) struct Operands<'a> {
    service: &'a Service,
    area: *mut u8,
}

impl<'a> Operands<'a> {
    /// Starts with every result zero, in idle lanes too.
    ///
    /// # Safety
    /// `area` must be laid out as `service` says for gangs of `width`, and be this value's alone.
    pub unsafe fn new(service: &'a Service, area: *mut u8, width: u32) -> Operands<'a> {
        for result in &service.results {
            if let Operand::Spilled { offset, ty, wide } = *result {
                let bytes = ty.size() * if wide { width } else { 1 };
                // SAFETY: the caller vouches for the layout.
                unsafe { area.add(offset as usize).write_bytes(0, bytes as usize) };
            }
        }
        Operands { service, area }
    }

    pub fn len(&self) -> usize {
        self.service.args.len()
    }

    pub fn result_count(&self) -> usize {
        self.service.results.len()
    }

    /// Whether the results are the same in every lane, so that one lane gives them.
    pub fn is_uniform(&self) -> bool {
        self.service
            .results
            .iter()
            .all(|result| matches!(result, Operand::Spilled { wide: false, .. }))
    }

    #[inline]
    fn place(&self, offset: u32, ty: Ty, wide: bool, lane: usize) -> *mut u8 {
        self.area.wrapping_add(offset as usize + if wide { lane * ty.size() as usize } else { 0 })
    }

    /// An argument's bits in one of the gang's lanes.
    #[inline]
    pub fn get(&self, position: usize, lane: usize) -> u64 {
        self.read(self.service.args[position], lane)
    }

    pub fn result(&self, position: usize, lane: usize) -> u64 {
        self.read(self.service.results[position], lane)
    }

    pub fn is_zero(&self, position: usize, mask: u64) -> bool {
        matches!(self.service.args[position], Operand::Const(_, 0))
            || lanes(mask).all(|lane| self.get(position, lane) == 0)
    }

    /// Those of these lanes in which an argument is not zero.
    pub fn nonzero_lanes(&self, position: usize, mask: u64) -> u64 {
        if !self.is_wide(position) {
            return if self.get(position, 0) == 0 { 0 } else { mask };
        }
        lanes(mask).fold(0, |all, lane| all | u64::from(self.get(position, lane) != 0) << lane)
    }

    /// All `width` lanes of an argument, if it is wide and has 32 bits.
    pub fn words(&self, position: usize, width: usize) -> Option<&[u32]> {
        // SAFETY: `new`'s caller vouched for the layout.
        self.wide_words(self.service.args[position])
            .map(|start| unsafe { std::slice::from_raw_parts(start, width) })
    }

    pub fn result_words(&mut self, position: usize, width: usize) -> Option<&mut [u32]> {
        // SAFETY: as in `words`.
        self.wide_words(self.service.results[position])
            .map(|start| unsafe { std::slice::from_raw_parts_mut(start, width) })
    }

    fn wide_words(&self, operand: Operand) -> Option<*mut u32> {
        match operand {
            Operand::Spilled { offset, ty, wide: true } if ty.size() == 4 => {
                Some(self.place(offset, ty, true, 0).cast())
            }
            _ => None,
        }
    }

    #[inline]
    fn read(&self, operand: Operand, lane: usize) -> u64 {
        match operand {
            Operand::Const(_, bits) => bits,
            Operand::Spilled { offset, ty, wide } => {
                let place = self.place(offset, ty, wide, lane);
                // SAFETY: `new`'s caller vouched for the layout, which aligns each operand.
                unsafe {
                    if ty.size() == 8 {
                        *place.cast::<u64>()
                    } else {
                        (*place.cast::<u32>()).into()
                    }
                }
            }
        }
    }

    #[inline]
    pub fn set(&mut self, position: usize, lane: usize, bits: u64) {
        if let Operand::Spilled { offset, ty, wide } = self.service.results[position] {
            let place = self.place(offset, ty, wide, lane);
            // SAFETY: as in `read`.
            unsafe {
                if ty.size() == 8 { *place.cast() = bits } else { *place.cast() = bits as u32 }
            }
        }
    }

    fn is_wide(&self, position: usize) -> bool {
        matches!(self.service.args[position], Operand::Spilled { wide: true, .. })
    }

    /// Those of these lanes that point into the same object as the lowest.
    pub fn same_object(&self, mask: u64) -> u64 {
        if !self.is_wide(pointer::OBJECT) {
            return mask;
        }
        let object = |lane| self.get(pointer::OBJECT, lane);
        let first = object(mask.trailing_zeros() as usize);
        lanes(mask).filter(|&lane| object(lane) == first).map(|lane| 1 << lane).sum()
    }

    /// Fills in the offsets of these lanes, and gives the distance between them if it is the same
    /// throughout.
    pub fn offsets(&self, lanes: RangeInclusive<usize>, offsets: &mut Lanes) -> Option<i64> {
        let (low, high, terms) = (*lanes.start(), *lanes.end(), self.terms());
        let offsets = &mut offsets[lanes];
        let at = |lane: usize| terms.offset(lane, self.get(pointer::INDEX, lane)) as i64;
        let (first, stride) = (
            at(low),
            terms
                .stride
                .wrapping_add((Ty::I32.signed(terms.index_stride) as u64).wrapping_mul(terms.scale))
                as i64,
        );
        let along = |steps: usize| first.wrapping_add(stride.wrapping_mul(steps as i64));
        // An index that has wrapped cannot catch up again.
        if !self.is_wide(pointer::INDEX) && at(high) == along(high - low) {
            offsets.iter_mut().enumerate().for_each(|(steps, offset)| *offset = along(steps));
            return Some(stride);
        }
        offsets.iter_mut().zip(low..).for_each(|(offset, lane)| *offset = at(lane));
        None
    }

    /// An object and an offset that are passed as they are.
    pub fn plain_pointer(&self, position: usize, lane: usize) -> (usize, u64) {
        (self.get(position, lane) as usize, self.get(position + 1, lane))
    }

    /// The object and the offset of an access's pointer.
    #[inline]
    pub fn pointer(&self, lane: usize) -> (usize, u64) {
        (
            self.get(pointer::OBJECT, lane) as usize,
            self.terms().offset(lane, self.get(pointer::INDEX, lane)),
        )
    }

    #[inline]
    fn terms(&self) -> Terms {
        let get = |position| self.get(position, 0);
        let (Operand::Const(index_type, _) | Operand::Spilled { ty: index_type, .. }) =
            self.service.args[pointer::INDEX];
        Terms {
            uniform: get(pointer::UNIFORM),
            stride: get(pointer::STRIDE),
            scale: get(pointer::SCALE),
            index_stride: get(pointer::INDEX_STRIDE),
            index_type,
            signed: get(pointer::SIGNED) != 0,
        }
    }
}

/// What the lanes' offsets have in common; see [`pointer`](mod@pointer).
struct Terms {
    uniform: u64,
    stride: u64,
    scale: u64,
    index_stride: u64,
    index_type: Ty,
    signed: bool,
}

impl Terms {
    #[inline]
    fn offset(&self, lane: usize, index: u64) -> u64 {
        let step = |stride: u64| stride.wrapping_mul(lane as u64);
        let index = index.wrapping_add(step(self.index_stride)) & self.index_type.mask();
        let index = if self.signed { self.index_type.signed(index) as u64 } else { index };
        self.uniform.wrapping_add(step(self.stride)).wrapping_add(index.wrapping_mul(self.scale))
    }
}
