//! Moves each load, and the few operations that only it feeds, down to their one use.
//!
//! Code is generated an operation at a time, for all of a gang's vectors. That keeps the processor
//! busy, but whole rows of loaded values would wait in registers that it does not have.

use cranelift_codegen::ir::{Block, Function, Inst, Opcode, Value};
use cranelift_entity::SecondaryMap;

/// Longer chains stay where they are, between the other vectors' work.
const MAX_CHAIN: u8 = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Users {
    #[default]
    None,
    OneIn(Block),
    Many,
}

pub fn schedule(func: &mut Function) {
    let mut users: SecondaryMap<Value, Users> = SecondaryMap::new();
    let blocks: Vec<Block> = func.layout.blocks().collect();
    for &block in &blocks {
        for value in func.layout.block_insts(block).flat_map(|inst| func.dfg.inst_values(inst)) {
            users[value] =
                if users[value] == Users::None { Users::OneIn(block) } else { Users::Many };
        }
    }
    let mut order = Order { chains: SecondaryMap::new(), waiting: Vec::new(), insts: Vec::new() };
    for block in blocks {
        for inst in func.layout.block_insts(block) {
            let is_used_once = matches!(func.dfg.inst_results(inst), &[result] if users[result] == Users::OneIn(block));
            order.add(func, inst, is_used_once);
        }
        for inst in order.insts.drain(..) {
            func.layout.remove_inst(inst);
            func.layout.append_inst(inst, block);
        }
    }
}

struct Order {
    /// For an instruction that waits for its use, the length of its chain from a load; else 0.
    chains: SecondaryMap<Inst, u8>,
    /// Those that have waited since the last side effect.
    waiting: Vec<Inst>,
    insts: Vec<Inst>,
}

fn operands(func: &Function, inst: Inst) -> impl Iterator<Item = Inst> {
    func.dfg.inst_values(inst).filter_map(|value| func.dfg.value_def(value).inst())
}

/// Whether nothing that loads may move past this instruction.
pub fn is_fixed(func: &Function, inst: Inst) -> bool {
    let opcode = func.dfg.insts[inst].opcode();
    opcode.can_store() || opcode.is_call() || opcode.is_terminator() || opcode.other_side_effects()
}

impl Order {
    fn add(&mut self, func: &Function, inst: Inst, is_used_once: bool) {
        let opcode = func.dfg.insts[inst].opcode();
        if is_fixed(func, inst) {
            self.flush(func);
            return self.insts.push(inst);
        }
        let longest = operands(func, inst).map(|operand| self.chains[operand]).max().unwrap_or(0);
        let chain = match opcode {
            Opcode::Bitcast => longest,
            _ if longest > 0 || opcode.can_load() => longest + 1,
            _ => 0,
        };
        if is_used_once && (1..=MAX_CHAIN).contains(&chain) {
            self.chains[inst] = chain;
            self.waiting.push(inst);
        } else {
            self.emit(func, inst);
        }
    }

    /// Emits all that waits, a whole chain at a time.
    fn flush(&mut self, func: &Function) {
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.retain(|&inst| self.chains[inst] > 0);
        let mut inner: Vec<Inst> = waiting.iter().flat_map(|&inst| operands(func, inst)).collect();
        inner.sort_unstable();
        for inst in waiting.into_iter().filter(|inst| inner.binary_search(inst).is_err()) {
            self.emit(func, inst);
        }
    }

    /// A load that comes right before its use becomes that instruction's operand.
    fn emit(&mut self, func: &Function, inst: Inst) {
        for is_load in [false, true] {
            for operand in operands(func, inst) {
                if self.chains[operand] > 0 && (is_load || self.chains[operand] > 1) {
                    self.emit(func, operand);
                }
            }
        }
        self.chains[inst] = 0;
        self.insts.push(inst);
    }
}
