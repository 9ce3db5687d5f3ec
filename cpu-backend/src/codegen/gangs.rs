//! The outer shape of a compiled kernel: a loop over gangs, in rounds where there are barriers.

use std::mem::offset_of;

use cranelift_codegen::{
    cursor::{Cursor, FuncCursor},
    ir::{
        self, FuncRef, InstBuilder, JumpTableData, StackSlotData, StackSlotKind, Value,
        condcodes::IntCC, types,
    },
};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{
    Area, GangRegisters, Gen, Mask, UNCHECKED, code::Source, demote, schedule::schedule,
    slices::Slices,
};
use crate::{
    abi::{Context, Gang, Service},
    lanes::{Func, SiteId},
};

/// What the runtime must know of the generated function.
pub struct Generated {
    pub services: Vec<Service>,
    pub barriers: Vec<SiteId>,
    pub frame_bytes: usize,
}

pub fn generate(
    out: &mut ir::Function,
    source: &Source<'_>,
    trampoline: FuncRef,
    has_blend: bool,
) -> Generated {
    let scratch_slot =
        out.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 4));
    let [entry, finish, stop, next_gang] = [(); 4].map(|()| out.dfg.make_block());
    let context = out.dfg.append_block_param(entry, types::I64);
    let mut cursor = FuncCursor::new(out);
    cursor.insert_block(entry);
    let [interrupt, gang, frame] =
        [offset_of!(Context, interrupt), offset_of!(Context, gangs), offset_of!(Context, frames)]
            .map(|field| cursor.ins().load(types::I64, UNCHECKED, context, field as i32));
    let private_bytes = source.tables.frame_start() as u32;
    let mut generator = Gen {
        cursor,
        values: &source.func.values,
        tables: source.tables,
        variant: source.variant,
        has_blend,
        regs: SecondaryMap::new(),
        at: GangRegisters { context, interrupt, gang, frame, entry_mask: None },
        mask: Mask::Entry,
        rendezvous: finish,
        fallback: finish,
        is_cold: false,
        targets: FxHashMap::default(),
        loops: Vec::new(),
        stop,
        next_gang,
        barriers: Vec::new(),
        frame: Area { top: private_bytes, size: private_bytes },
        scratch: Area { top: 0, size: 0 },
        scratch_slot,
        trampoline,
        services: Vec::new(),
        slices: Slices::new(),
    };
    let frame_bytes = generator.kernel(source.func);
    let Gen { services, barriers, scratch, slices, .. } = generator;
    out.sized_stack_slots[scratch_slot].size = scratch.size;
    if source.variant.width > 8 {
        slices.reorder(out);
    }
    schedule(out);
    Generated {
        services,
        barriers: barriers.into_iter().map(|(site, _)| site).collect(),
        frame_bytes,
    }
}

impl Gen<'_> {
    pub(super) fn context_field(&mut self, ty: ir::Type, offset: usize) -> Value {
        self.cursor.ins().load(ty, UNCHECKED, self.at.context, offset as i32)
    }

    /// Gives the size of a gang's frame.
    fn kernel(&mut self, func: &Func) -> usize {
        self.instructions(&func.prelude);
        let (dispatch, start, finish) = (self.block(), self.block(), self.rendezvous);
        self.jump(dispatch, &[self.at.gang, self.at.frame]);
        self.enter(dispatch);
        [self.at.gang, self.at.frame] = [(); 2].map(|()| self.parameter(dispatch, types::I64));
        if !self.variant.full || self.tables.runs_alone {
            let mask = offset_of!(Gang, mask) as i32;
            self.at.entry_mask = Some(self.fetch_as((self.mask_type(), 1), self.at.gang, mask)[0]);
        }
        self.enter(start);
        self.region(&func.body, |generator, _| generator.jump(finish, &[]));
        self.enter(finish);
        if self.barriers.is_empty() {
            self.next_gang(dispatch, self.at.frame);
            self.cursor.ins().return_(&[]);
            self.cursor.goto_bottom(dispatch);
            self.jump(start, &[]);
            return self.frame.size as usize;
        }
        let ended = self.int32(0);
        self.jump(self.stop, &[ended]);
        let frame_stride = self.rounds(dispatch);
        self.cursor.goto_bottom(dispatch);
        self.resume(start);
        demote::demote(self.cursor.func, self.at.frame, &mut self.frame);
        let frame_bytes = self.frame.size.next_multiple_of(64);
        let definition = self.cursor.func.dfg.value_def(frame_stride).unwrap_inst();
        self.cursor.func.replace(definition).iconst(types::I64, i64::from(frame_bytes));
        frame_bytes as usize
    }

    /// Goes on here after the last gang.
    fn next_gang(&mut self, dispatch: ir::Block, frame: Value) {
        let gang = self.cursor.ins().iadd_imm_s(self.at.gang, self.variant.gang_bytes() as i64);
        let end = self.context_field(types::I64, offset_of!(Context, gangs_end));
        let more = self.cursor.ins().icmp(IntCC::UnsignedLessThan, gang, end);
        let done = self.block();
        self.branch(more, (dispatch, &[gang, frame]), (done, &[]));
        self.enter(done);
    }

    /// Runs every gang to its next stop, and starts a new round if that is one and the same
    /// barrier. Gives the constant that steps from frame to frame, to be filled in.
    fn rounds(&mut self, dispatch: ir::Block) -> Value {
        let (leave, stop_field) = (self.block(), offset_of!(Gang, stop) as i32);
        self.enter(self.stop);
        let stop = self.parameter(self.stop, types::I32);
        self.note_stop();
        if !self.tables.always_meets || self.tables.gives_way {
            self.cursor.ins().store(UNCHECKED, stop, self.at.gang, stop_field);
            let first = self.context_field(types::I64, offset_of!(Context, first_to_stop));
            let first_stop = self.cursor.ins().load(types::I32, UNCHECKED, first, stop_field);
            self.diverge_unless_equal(stop, first_stop);
        }
        if self.tables.gives_way {
            self.pass_by();
            self.jump(self.next_gang, &[]);
            self.enter(self.next_gang);
        }
        let stride = self.cursor.ins().iconst(types::I64, 0);
        let frame = self.cursor.ins().iadd(self.at.frame, stride);
        self.next_gang(dispatch, frame);
        let stop = if self.tables.gives_way { self.finish_passes(dispatch) } else { stop };
        let diverged = self.context_field(types::I32, offset_of!(Context, diverged));
        self.unless(diverged, leave);
        self.require(stop, leave);
        self.start_pass(dispatch, stop);
        self.enter(leave);
        self.cursor.ins().return_(&[]);
        stride
    }

    /// Goes through the gangs from the first.
    pub(super) fn start_pass(&mut self, dispatch: ir::Block, resume: Value) {
        self.put(&[resume], self.at.context, offset_of!(Context, resume) as i32);
        let first = self.context_field(types::I64, offset_of!(Context, gangs));
        let frames = self.context_field(types::I64, offset_of!(Context, frames));
        self.jump(dispatch, &[first, frames]);
    }

    fn resume(&mut self, start: ir::Block) {
        let mut resume = self.context_field(types::I32, offset_of!(Context, resume));
        let mut blocks: Vec<_> =
            std::iter::once(start).chain(self.barriers.iter().map(|&(_, after)| after)).collect();
        if self.tables.gives_way {
            resume = self.own_resume(resume);
            blocks.push(self.next_gang);
        }
        // A few compares cost less than a jump table.
        if let [tested @ .., last] = &blocks[..]
            && tested.len() <= 4
        {
            for (number, &block) in tested.iter().enumerate().rev() {
                let is_this = self.cursor.ins().icmp_imm_u(IntCC::Equal, resume, number as i64);
                self.unless(is_this, block);
            }
            return self.jump(*last, &[]);
        }
        let calls: Vec<_> =
            blocks.iter().map(|&block| self.cursor.func.dfg.block_call(block, &[])).collect();
        let table = self.cursor.func.create_jump_table(JumpTableData::new(calls[0], &calls));
        self.cursor.ins().br_table(resume, table);
    }
}
