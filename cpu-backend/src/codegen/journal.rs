//! Notes filtered accesses in the thread's journals, with a few stores and no call.

use std::mem::offset_of;

use cranelift_codegen::ir::{InstBuilder, Value, condcodes::IntCC, types};

use super::Gen;
use crate::{
    abi::{
        Context,
        journal::{Cursor, Entry},
    },
    lanes::{Direct, Inst, Region, SharedSpace, SiteId},
};

fn cursor_field(space: SharedSpace, field: usize) -> usize {
    offset_of!(Context, journals) + space as usize * size_of::<Cursor>() + field
}

impl Gen<'_> {
    /// Leaves the attempt unless the journals of its watched accesses are open, and have room.
    pub(super) fn require_journals(&mut self, attempt: &Region) {
        for space in SharedSpace::ALL {
            let is_watched = |inst: &Inst| {
                matches!(inst, Inst::Effect(effect) if {
                    let site = &self.tables.sites[effect.site];
                    site.is_watched && site.space == Some(space)
                })
            };
            if attempt.insts.iter().any(is_watched) {
                let [next, end] = [offset_of!(Cursor, next), offset_of!(Cursor, end)]
                    .map(|field| self.context_field(types::I64, cursor_field(space, field)));
                let has_room = self.cursor.ins().icmp(IntCC::UnsignedLessThan, next, end);
                self.require(has_room, self.fallback);
            }
        }
    }

    pub(super) fn is_journal_closed(&mut self) -> Value {
        let field = cursor_field(SharedSpace::Global, offset_of!(Cursor, end));
        let end = self.context_field(types::I64, field);
        self.cursor.ins().icmp_imm_u(IntCC::Equal, end, 0)
    }

    pub(super) fn note_in_journal(&mut self, site: SiteId, direct: &Direct) {
        let site = &self.tables.sites[site];
        let (true, Some(space), Some(role)) = (site.is_filtered, site.space, site.action.role())
        else {
            return;
        };
        let next_field = cursor_field(space, offset_of!(Cursor, next));
        let entry = self.context_field(types::I64, next_field);
        let scale = direct.index.map_or(0, |(_, scale)| scale);
        let fields = [
            (offset_of!(Entry, bytes), self.int32(site.action.extent() as u32)),
            (offset_of!(Entry, scale), self.int32(scale as u32)),
            (offset_of!(Entry, role), self.int32(role as u32)),
            (offset_of!(Entry, mask), self.mask_bits(self.mask)),
            (offset_of!(Entry, gang), self.at.gang),
            (offset_of!(Entry, address), self.one(direct.address)),
            (offset_of!(Entry, stride), self.one(direct.stride)),
        ];
        fields.into_iter().for_each(|(field, value)| self.put(&[value], entry, field as i32));
        let mut size = size_of::<Entry>();
        if let Some((index, _)) = direct.index {
            let indices = self.get(index);
            self.put(&indices, entry, size as i32);
            size += 4 * self.variant.width as usize;
        }
        let next = self.cursor.ins().iadd_imm_s(entry, size as i64);
        self.put(&[next], self.at.context, next_field as i32);
    }
}
