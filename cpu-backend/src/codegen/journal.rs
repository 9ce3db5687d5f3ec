//! Notes filtered accesses in the thread's journals, with a few stores and no call.

use std::mem::offset_of;

use cranelift_codegen::ir::{Block, InstBuilder, Value, condcodes::IntCC, types};

use super::Gen;
use crate::{
    abi::{
        Context, Task,
        journal::{Cursor, Entry, SUB_GROUP_BARRIER},
    },
    lanes::{Direct, Inst, Region, SharedSpace, SiteId, Val},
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
                self.require_room(space, self.fallback);
            }
        }
    }

    fn require_room(&mut self, space: SharedSpace, otherwise: Block) {
        let [next, end] = [offset_of!(Cursor, next), offset_of!(Cursor, end)]
            .map(|field| self.context_field(types::I64, cursor_field(space, field)));
        let has_room = self.cursor.ins().icmp(IntCC::UnsignedLessThan, next, end);
        self.require(has_room, otherwise);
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
        let place = [direct.address, direct.stride].map(|val| self.one(val));
        self.add_entry(space, role as u16, site.action.extent(), place, direct.index);
    }

    /// The filter follows sub-group barriers only in local memory, and a replay in the runtime.
    pub(super) fn note_sub_group_barrier(&mut self, site: SiteId, flags: Val) {
        let (call, done) = (self.block(), self.block());
        if let Some(flags) = self.values.constant(flags) {
            self.require_room(SharedSpace::Local, call);
            if SharedSpace::Local.is_named_by(flags as u32) {
                let zero = self.cursor.ins().iconst(types::I64, 0);
                self.add_entry(SharedSpace::Local, SUB_GROUP_BARRIER, 0, [zero; 2], None);
            }
            self.jump(done, &[]);
            self.enter_cold(call);
        }
        self.service(Task::Effect(site), &[flags], &[]);
        self.jump(done, &[]);
        self.enter(done);
    }

    fn add_entry(
        &mut self,
        space: SharedSpace,
        role: u16,
        bytes: u64,
        [address, stride]: [Value; 2],
        index: Option<(Val, u64)>,
    ) {
        let next_field = cursor_field(space, offset_of!(Cursor, next));
        let entry = self.context_field(types::I64, next_field);
        let scale = index.map_or(0, |(_, scale)| scale);
        let fields = [
            (offset_of!(Entry, bytes), self.cursor.ins().iconst(types::I16, bytes as i64)),
            (offset_of!(Entry, role), self.cursor.ins().iconst(types::I16, i64::from(role))),
            (offset_of!(Entry, scale), self.int32(scale as u32)),
            (offset_of!(Entry, mask), self.long_mask()),
            (offset_of!(Entry, gang), self.at.gang),
            (offset_of!(Entry, address), address),
            (offset_of!(Entry, stride), stride),
        ];
        fields.into_iter().for_each(|(field, value)| self.put(&[value], entry, field as i32));
        let mut size = size_of::<Entry>();
        if let Some((index, _)) = index {
            let indices = self.get(index);
            self.put(&indices, entry, size as i32);
            size += 4 * self.variant.width as usize;
        }
        let next = self.cursor.ins().iadd_imm_s(entry, size as i64);
        self.put(&[next], self.at.context, next_field as i32);
    }
}
