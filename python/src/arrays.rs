//! NumPy's arrays as a device's buffers, in place.

use std::{ops::Range, ptr::NonNull};

use refkern_ir::{Expr, FunctionId, Module, Space, StmtKind};
use refkern_runtime::{Buffer, Device, MemoryKind, Result};

use crate::arguments::Array;

/// Arrays that overlap are one allocation, so that the checks know that they do.
pub struct Allocations(Vec<Allocation>);

struct Allocation {
    addresses: Range<usize>,
    buffer: Buffer<u8>,
    /// What the kernel gets, if the array is less aligned than the kernel's types. A driver would
    /// have copied it to aligned memory too.
    aligned: Option<Buffer<u8>>,
}

/// The most alignment that any of a kernel's accesses to global memory may need.
pub fn strictest_alignment(module: &Module, kernel: FunctionId) -> usize {
    let mut strictest = 1;
    for function in module.reachable(kernel).into_iter().map(|id| &module.functions[id]) {
        function.body.visit(&mut |stmt| {
            let (pointer, stated) = match stmt.kind {
                StmtKind::Let(_, Expr::Load { pointer, access })
                | StmtKind::Store { pointer, access, .. } => (pointer, access.align),
                StmtKind::Let(
                    _,
                    Expr::Atomic { pointer, .. } | Expr::AtomicLoad { pointer, .. },
                )
                | StmtKind::AtomicStore { pointer, .. } => (pointer, None),
                _ => return,
            };
            let target = module.types.pointee(function.type_of(pointer));
            if let Some((_, ty)) = target.filter(|(space, _)| space.may_be(Space::Global)) {
                strictest = strictest.max(stated.unwrap_or(module.types.align(ty)));
            }
        });
    }
    strictest as usize
}

impl Allocations {
    /// # Safety
    /// The arrays must outlive this and its buffers, and nobody else may write them meanwhile.
    pub unsafe fn new<'a>(
        device: &Device,
        arrays: impl Iterator<Item = &'a Array>,
        alignment: usize,
    ) -> Result<Allocations> {
        let mut ranges = Vec::from_iter(arrays.map(Array::addresses).filter(|own| !own.is_empty()));
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let overlaps = next.start < last.end;
            last.end = if overlaps { last.end.max(next.end) } else { last.end };
            overlaps
        });
        let allocation = |addresses: Range<usize>| {
            let start = std::ptr::with_exposed_provenance_mut::<u8>(addresses.start);
            // SAFETY: the caller vouches for the bytes, which no other range has. Those of a
            // read-only array are given to the kernel only as read-only.
            let buffer = unsafe {
                device.wrap(NonNull::new(start).unwrap_or(NonNull::dangling()), addresses.len())
            }?;
            let aligned = match addresses.start % alignment {
                0 => None,
                _ => Some(device.alloc_from(MemoryKind::Shared, &buffer.read()?)?),
            };
            Ok(Allocation { addresses, buffer, aligned })
        };
        ranges.into_iter().map(allocation).collect::<Result<_>>().map(Allocations)
    }

    fn holder(&self, array: &Array) -> Option<(&Allocation, Range<usize>)> {
        let wanted = Some(array.addresses()).filter(|own| !own.is_empty())?;
        let holder = self.0.iter().find(|own| own.addresses.contains(&wanted.start))?;
        Some((holder, wanted.start - holder.addresses.start..wanted.end - holder.addresses.start))
    }

    /// A view has its own bounds, whatever lies around it.
    pub fn buffer(&self, device: &Device, array: &Array) -> Result<Buffer<u8>> {
        let Some((holder, bytes)) = self.holder(array) else {
            return device.alloc(MemoryKind::Shared, 0);
        };
        let buffer = holder.aligned.as_ref().unwrap_or(&holder.buffer).sub_buffer(bytes)?;
        Ok(if array.is_writable { buffer } else { buffer.read_only() })
    }

    /// Gives an array what the kernel left in its aligned copy, if it had one.
    pub fn write_back(&self, array: &Array) -> Result<()> {
        if let Some((Allocation { buffer, aligned: Some(aligned), .. }, bytes)) = self.holder(array)
            && array.is_writable
        {
            buffer.slice(bytes.clone())?.write()?.copy_from_slice(&aligned.read()?[bytes]);
        }
        Ok(())
    }
}
