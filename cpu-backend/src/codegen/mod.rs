//! From a gang's lane IR to Cranelift's, and on to machine code.
//!
//! Cranelift's vectors have 128 bits, so a wide value is several of them. The active lanes are one
//! bit each in a scalar mask, and code only ever runs while some lane is active. Idle lanes
//! compute along, but never store, fault or call the runtime.

mod barrier;
mod bits;
mod code;
mod control;
mod demote;
mod divergence;
mod effect;
mod gangs;
mod giving_way;
mod isa;
mod journal;
mod memory;
mod scalar;
mod schedule;
mod service;
mod shuffles;
mod slices;
mod vector;

use cranelift_codegen::{
    cursor::{Cursor, FuncCursor},
    ir::{
        self, Block, BlockArg, FuncRef, InstBuilder, MemFlagsData, StackSlot, Type, Value, types,
    },
};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use code::{Code, Source, compile};

use crate::{
    abi::Service,
    lanes::{Label, Pure, SiteId, Tables, Ty, Val, Values},
    variant::Variant,
};

/// One register for a scalar; for a wide value, its vectors in lane order.
type Regs = SmallVec<[Value; 8]>;

/// Every access is proved in bounds first, so none can trap.
const UNCHECKED: MemFlagsData = MemFlagsData::new().with_notrap();

#[derive(Clone, Copy)]
enum Mask {
    /// All the lanes that hold a work-item.
    Entry,
    Some(Value),
}

/// The values that say where the running gang is.
#[derive(Clone, Copy)]
struct GangRegisters {
    context: Value,
    interrupt: Value,
    gang: Value,
    frame: Value,
    /// `None` if every lane holds a work-item.
    entry_mask: Option<Value>,
}

struct Gen<'a> {
    cursor: FuncCursor<'a>,
    values: &'a Values,
    tables: &'a Tables,
    variant: &'a Variant,
    has_blend: bool,
    regs: SecondaryMap<Val, Regs>,
    at: GangRegisters,
    mask: Mask,
    /// Where to go when no lane is left: the next place at which others may be waiting.
    rendezvous: Block,
    /// Where a guard that fails goes, within an attempt.
    fallback: Block,
    /// Whether the blocks now being written are seldom run.
    is_cold: bool,
    targets: FxHashMap<Label, control::Target>,
    /// For each open loop, its iteration count's place in the frame if a barrier needs that.
    loops: Vec<Option<i32>>,
    /// Takes the number of the barrier at which the gang stops, or 0 at its end.
    stop: Block,
    /// Goes on with the next gang, where gangs give way.
    next_gang: Block,
    /// Each barrier or place that gives way, and where a gang goes on after it.
    barriers: Vec<(SiteId, Block)>,
    frame: Area,
    scratch: Area,
    scratch_slot: StackSlot,
    trampoline: FuncRef,
    services: Vec<Service>,
    slices: slices::Slices,
}

/// Memory that is handed out and taken back in stack order.
#[derive(Clone, Copy)]
struct Area {
    top: u32,
    size: u32,
}

impl Area {
    fn take(&mut self, bytes: u32) -> i32 {
        let start = self.top.next_multiple_of(bytes.clamp(1, 16));
        self.top = start.saturating_add(bytes).min(i32::MAX as u32);
        self.size = self.size.max(self.top);
        start as i32
    }
}

fn scalar_type(ty: Ty) -> Type {
    match ty {
        Ty::Bool => types::I8,
        Ty::I32 => types::I32,
        Ty::I64 => types::I64,
        Ty::F32 => types::F32,
        Ty::F64 => types::F64,
    }
}

fn vector_type(ty: Ty) -> Type {
    match ty {
        Ty::Bool | Ty::I32 => types::I32X4,
        Ty::I64 => types::I64X2,
        Ty::F32 => types::F32X4,
        Ty::F64 => types::F64X2,
    }
}

fn block_args(values: &[Value]) -> SmallVec<[BlockArg; 8]> {
    values.iter().map(|&value| value.into()).collect()
}

/// Values.
impl Gen<'_> {
    fn type_of(&self, value: Value) -> Type {
        self.cursor.func.dfg.value_type(value)
    }

    /// The type and the count of the registers that hold `val`.
    fn layout(&self, val: Val) -> (Type, usize) {
        let data = &self.values[val];
        if data.wide {
            (vector_type(data.ty), self.vectors(data.ty))
        } else {
            (scalar_type(data.ty), 1)
        }
    }

    fn vectors(&self, ty: Ty) -> usize {
        (self.variant.width * ty.size() / 16) as usize
    }

    /// Constants are made where they are used, so that they hold no register meanwhile.
    fn get(&mut self, val: Val) -> Regs {
        let Some(bits) = self.values.constant(val) else { return self.regs[val].clone() };
        let ty = self.values[val].ty;
        let reg = match ty {
            _ if self.values[val].wide => return self.wide_constant(ty, bits),
            Ty::F32 => self.cursor.ins().f32const(f32::from_bits(bits as u32)),
            Ty::F64 => self.cursor.ins().f64const(f64::from_bits(bits)),
            _ => self.cursor.ins().iconst(scalar_type(ty), bits as i64),
        };
        Regs::from_elem(reg, 1)
    }

    fn wide_constant(&mut self, ty: Ty, bits: u64) -> Regs {
        let bits = if ty == Ty::Bool { bits.wrapping_neg() } else { bits };
        Regs::from_elem(self.vector_of(ty, |_| bits), self.vectors(ty))
    }

    fn one(&mut self, val: Val) -> Value {
        self.get(val)[0]
    }

    fn all(&mut self, vals: &[Val]) -> Regs {
        vals.iter().flat_map(|&val| self.get(val)).collect()
    }

    fn bind(&mut self, vals: &[Val], regs: Regs) {
        let mut regs = regs.into_iter();
        for &val in vals {
            self.regs[val] = regs.by_ref().take(self.layout(val).1).collect();
            if self.values[val].wide {
                self.slices.note(&self.regs[val], self.variant.width as usize);
            }
        }
    }

    fn vector_of(&mut self, ty: Ty, lane: impl Fn(u64) -> u64) -> Value {
        let size = ty.size() as usize;
        let bytes =
            (0..16 / size).flat_map(|i| lane(i as u64).to_le_bytes().into_iter().take(size));
        let constant = self.cursor.func.dfg.constants.insert(bytes.collect());
        self.cursor.ins().vconst(vector_type(ty), constant)
    }

    fn int32(&mut self, bits: u32) -> Value {
        self.cursor.ins().iconst(types::I32, i64::from(bits))
    }

    fn reinterpret(&mut self, ty: Type, value: Value) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        let flags = MemFlagsData::new().with_endianness(ir::Endianness::Little);
        self.cursor.ins().bitcast(ty, flags, value)
    }

    fn define(&mut self, val: Val) {
        let Some((op, args)) = self.values.def(val) else { return };
        let regs = match op {
            Pure::Call(routine) => self.call(routine, args, val),
            Pure::Extract => [self.extract(args[0], args[1])][..].into(),
            Pure::Shuffle => self.shuffle(args[0], args[1]),
            Pure::Permute(number) => {
                self.permute(&self.tables.permutations[number as usize], args[0], args[1])
            }
            _ if self.values[val].wide || op == Pure::Bits => {
                self.wide_op(op, self.values[val].ty, args)
            }
            _ => [self.scalar_node(op, self.values[val].ty, args)][..].into(),
        };
        self.bind(&[val], regs);
    }

    fn mask_type(&self) -> Type {
        scalar_type(self.tables.mask_type())
    }

    fn mask_constant(&mut self, lanes: u64) -> Value {
        let ty = self.mask_type();
        self.cursor.ins().iconst(ty, lanes as i64)
    }

    /// The active lanes, as the runtime takes them.
    fn long_mask(&mut self) -> Value {
        let active = self.mask_bits(self.mask);
        self.zero_extended(active)
    }

    fn zero_extended(&mut self, value: Value) -> Value {
        if self.type_of(value) == types::I64 {
            value
        } else {
            self.cursor.ins().uextend(types::I64, value)
        }
    }

    fn mask_bits(&mut self, mask: Mask) -> Value {
        match (mask, self.at.entry_mask) {
            (Mask::Some(bits), _) | (Mask::Entry, Some(bits)) => bits,
            (Mask::Entry, None) => self.mask_constant(self.variant.all_lanes()),
        }
    }

    fn all_lanes_active(&self) -> bool {
        matches!((self.mask, self.at.entry_mask), (Mask::Entry, None))
    }

    /// Goes on here if every lane is active.
    fn require_all_lanes(&mut self, otherwise: Block) {
        if !self.all_lanes_active() {
            let (active, all) =
                (self.mask_bits(self.mask), self.mask_constant(self.variant.all_lanes()));
            let is_full = self.cursor.ins().icmp(ir::condcodes::IntCC::Equal, active, all);
            self.require(is_full, otherwise);
        }
    }

    /// Stores registers one after another.
    fn put(&mut self, regs: &[Value], base: Value, offset: i32) {
        for (at, &reg) in (offset..).step_by(16).zip(regs) {
            self.cursor.ins().store(UNCHECKED, reg, base, at);
        }
    }

    /// Loads what [`put`](Self::put) stored of a value laid out as `val` is.
    fn fetch(&mut self, val: Val, base: Value, offset: i32) -> Regs {
        self.fetch_as(self.layout(val), base, offset)
    }

    fn fetch_as(&mut self, (ty, count): (Type, usize), base: Value, offset: i32) -> Regs {
        let offsets = (offset..).step_by(16).take(count);
        offsets.map(|at| self.cursor.ins().load(ty, UNCHECKED, base, at)).collect()
    }

    fn bytes_of(&self, val: Val) -> u32 {
        let (ty, count) = self.layout(val);
        ty.bytes() * count as u32
    }
}

/// Blocks.
impl Gen<'_> {
    fn block(&mut self) -> Block {
        self.cursor.func.dfg.make_block()
    }

    /// A block whose parameters define `vals`.
    fn block_for(&mut self, vals: &[Val]) -> Block {
        let block = self.block();
        for &val in vals {
            let (ty, count) = self.layout(val);
            self.regs[val] = (0..count).map(|_| self.parameter(block, ty)).collect();
        }
        block
    }

    fn parameter(&mut self, block: Block, ty: Type) -> Value {
        self.cursor.func.dfg.append_block_param(block, ty)
    }

    fn enter(&mut self, block: Block) {
        self.cursor.func.layout.append_block(block);
        self.cursor.goto_bottom(block);
        if self.is_cold {
            self.cursor.func.layout.set_cold(block);
        }
    }

    fn enter_cold(&mut self, block: Block) {
        self.enter(block);
        self.cursor.func.layout.set_cold(block);
    }

    fn jump(&mut self, to: Block, args: &[Value]) {
        self.cursor.ins().jump(to, &block_args(args));
    }

    fn branch(&mut self, condition: Value, then: (Block, &[Value]), otherwise: (Block, &[Value])) {
        self.cursor.ins().brif(
            condition,
            then.0,
            &block_args(then.1),
            otherwise.0,
            &block_args(otherwise.1),
        );
    }

    /// Goes on here if the condition is not zero.
    fn require(&mut self, condition: Value, otherwise: Block) {
        let next = self.block();
        self.branch(condition, (next, &[]), (otherwise, &[]));
        self.enter(next);
    }

    /// Goes on here if the condition is zero.
    fn unless(&mut self, condition: Value, then: Block) {
        let next = self.block();
        self.branch(condition, (then, &[]), (next, &[]));
        self.enter(next);
    }
}
