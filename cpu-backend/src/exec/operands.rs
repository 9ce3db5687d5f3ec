//! The operands of one call from generated code.

use crate::{
    abi::{Operand, Service, pointer},
    lanes::Ty,
};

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

    /// Whether the results are the same in every lane, so that one lane gives them.
    pub fn is_uniform(&self) -> bool {
        self.service
            .results
            .iter()
            .all(|result| matches!(result, Operand::Spilled { wide: false, .. }))
    }

    fn place(&self, offset: u32, ty: Ty, wide: bool, lane: usize) -> *mut u8 {
        self.area.wrapping_add(offset as usize + if wide { lane * ty.size() as usize } else { 0 })
    }

    /// An argument's bits in one of the gang's lanes.
    pub fn get(&self, position: usize, lane: usize) -> u64 {
        match self.service.args[position] {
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

    pub fn set(&mut self, position: usize, lane: usize, bits: u64) {
        if let Operand::Spilled { offset, ty, wide } = self.service.results[position] {
            let place = self.place(offset, ty, wide, lane);
            // SAFETY: as in `get`.
            unsafe {
                if ty.size() == 8 { *place.cast() = bits } else { *place.cast() = bits as u32 }
            }
        }
    }

    /// The object and the offset of an access's pointer.
    pub fn pointer(&self, lane: usize) -> (usize, u64) {
        let get = |position| self.get(position, lane);
        let step = |stride| get(stride).wrapping_mul(lane as u64);
        let (Operand::Const(ty, _) | Operand::Spilled { ty, .. }) =
            self.service.args[pointer::INDEX];
        let index = get(pointer::INDEX).wrapping_add(step(pointer::INDEX_STRIDE)) & ty.mask();
        let index = if get(pointer::SIGNED) != 0 { ty.signed(index) as u64 } else { index };
        let linear = get(pointer::UNIFORM).wrapping_add(step(pointer::STRIDE));
        (
            get(pointer::OBJECT) as usize,
            linear.wrapping_add(index.wrapping_mul(get(pointer::SCALE))),
        )
    }
}
