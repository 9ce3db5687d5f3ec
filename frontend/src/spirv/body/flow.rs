//! Blocks, branches and phis. Each block is a node of a graph that the IR structures.

use refkern_ir::{
    Block, Label, Op, Space, Span, StmtKind, Type, VariableId,
    structure::{Graph, Node},
};
use rustc_hash::FxHashMap;
use spirv::Op as Code;

use super::{Body, coerce, order};
use crate::spirv::{
    binary::{Id, Instruction},
    debug::Cursor,
    error::{Error, Result, ensure, refuse},
};

pub struct BasicBlock<'i, 'a> {
    pub id: Id,
    label: Label,
    /// All after its `OpLabel`, up to its last instruction.
    pub code: &'i [Instruction<'a>],
    pub last: Instruction<'a>,
    span: Span,
}

#[derive(Default)]
struct Edges {
    /// The index and the label of each block.
    blocks: FxHashMap<Id, (usize, Label)>,
    phis: FxHashMap<Id, VariableId>,
    /// Each phi and what it takes, on the way from one block to another.
    copies: FxHashMap<(Id, Id), Vec<(Id, Id)>>,
}

fn ends_block(instruction: &Instruction) -> bool {
    use Code::*;
    matches!(
        instruction.op,
        Some(Branch | BranchConditional | Switch | Return | ReturnValue | Unreachable)
    )
}

impl<'a> Body<'a, '_> {
    /// `instructions` start with the first `OpLabel`.
    pub(super) fn blocks(&mut self, instructions: &[Instruction<'a>]) -> Result<Block> {
        let mut edges = Edges::default();
        let blocks = self.split(instructions, &mut edges)?;
        let mut bodies = vec![Block::default(); blocks.len()];
        let mut spans: Vec<Span> = blocks.iter().map(|block| block.span).collect();
        let successors: Vec<_> =
            blocks.iter().map(|block| self.successors(block, &edges)).collect();
        let (order, mut loops_left) =
            (order::definitions_first(&successors), vec![Vec::new(); blocks.len()]);
        if self.is_optimised {
            let order: Vec<usize> = order.iter().map(|&(at, _)| at).collect();
            (self.late, self.guarded_loads) = self.find_late_values(&blocks, &successors, &order);
        } else {
            let is_conditional = |at: usize| blocks[at].last.is(Code::BranchConditional);
            loops_left =
                order::loops_left(&successors, is_conditional, |steps| self.program.spend(steps))?;
        }
        for (at, is_in_loop) in order {
            let block = &blocks[at];
            (self.cursor, self.place, self.is_in_loop) = (Cursor::default(), None, is_in_loop);
            let lower = |body: &mut Self| {
                // A jump that is never taken puts the block on the loop's cycles, and so inside it.
                for &header in &loops_left[at] {
                    let never = body.b.constant(false);
                    body.b.if_then(never, |b| b.break_to(blocks[header].label));
                }
                body.block(block, &edges)
            };
            bodies[at] = self.capture(lower)?.0;
            spans[at] = bodies[at].0.last().map_or(block.span, |last| last.span);
        }
        let nodes = blocks.iter().zip(bodies).zip(spans);
        let nodes = nodes.map(|((block, body), span)| Node { label: block.label, body, span });
        let graph = Graph { nodes: nodes.collect(), scopes: Vec::new() };
        graph.structure(&mut self.b.function).map_err(|error| error.to_string().into())
    }

    fn split<'i>(
        &mut self,
        instructions: &'i [Instruction<'a>],
        edges: &mut Edges,
    ) -> Result<Vec<BasicBlock<'i, 'a>>> {
        let mut blocks = Vec::new();
        for run in instructions.chunk_by(|_, next| !next.is(Code::Label)) {
            let span = self.unit.span(run[0]);
            let blame = |error: Error| error.at(run[0], span);
            let (id, label) = (run[0].word(0).map_err(blame)?, self.b.label(""));
            if edges.blocks.insert(id, (blocks.len(), label)).is_some() {
                return Err(blame(format!("%{id} is already defined").into()));
            }
            let end = run.iter().position(ends_block);
            let end = end.ok_or_else(|| blame("the block ends with no branch or return".into()))?;
            for &phi in run[..end].iter().filter(|one| one.is(Code::Phi)) {
                self.at(phi, |body| body.declare_phi(phi, id, edges))?;
            }
            blocks.push(BasicBlock { id, label, code: &run[1..end], last: run[end], span });
        }
        Ok(blocks)
    }

    fn successors(&self, block: &BasicBlock, edges: &Edges) -> Vec<usize> {
        let last = block.last;
        let targets: Vec<&Id> = match last.op {
            Some(Code::Branch) => last.words.iter().collect(),
            Some(Code::BranchConditional) => last.rest(1).iter().take(2).collect(),
            Some(Code::Switch) => {
                let selector = last.word(0).and_then(|id| self.unit.type_of(id));
                let stride = if selector.is_ok_and(|ty| ty.size == 8) { 3 } else { 2 };
                last.rest(1).iter().step_by(stride).collect()
            }
            _ => Vec::new(),
        };
        targets.into_iter().filter_map(|id| Some(edges.blocks.get(id)?.0)).collect()
    }

    fn declare_phi(&mut self, phi: Instruction, block: Id, edges: &mut Edges) -> Result<()> {
        let (ty, id) = (self.result_type(phi)?, phi.word(1)?);
        let name = self.unit.index.name(id).unwrap_or_default();
        let variable = self.in_prologue(|body| Ok(body.b.declare(&name, ty.ir, Space::Private)))?;
        edges.phis.insert(id, variable);
        let (pairs, odd) = phi.rest(2).as_chunks();
        ensure!(odd.is_empty(), "a value has no block");
        for &[value, from] in pairs {
            edges.copies.entry((from, block)).or_default().push((id, value));
        }
        Ok(())
    }

    fn block(&mut self, block: &BasicBlock<'_, 'a>, edges: &Edges) -> Result<()> {
        for &instruction in block.code {
            let is_own = |id: Id| self.late.contains_key(&id) && self.defines(instruction, id);
            if instruction.word(1).is_ok_and(is_own) {
                continue;
            }
            if instruction.is(Code::Phi) {
                self.at(instruction, |body| {
                    let value = body.b.get(edges.phis[&instruction.word(1)?]);
                    body.define(instruction, value)
                })?;
            } else if !self.follow_debug(instruction) {
                self.at(instruction, |body| body.with_late_operands(instruction))?;
            }
        }
        self.at(block.last, |body| body.leave(block.id, block.last, edges))
    }

    fn leave(&mut self, from: Id, last: Instruction, edges: &Edges) -> Result<()> {
        last.words.iter().take(1).try_for_each(|&id| self.compute_if_late(id))?;
        match last.op {
            Some(Code::Branch) => self.jump(from, last.word(0)?, edges)?,
            Some(Code::BranchConditional) => {
                let [condition, then, otherwise] = last.take(0)?;
                let condition = self.value_as(condition, Type::BOOL)?;
                let then = self.capture(|body| body.jump(from, then, edges))?.0;
                let otherwise = self.capture(|body| body.jump(from, otherwise, edges))?.0;
                self.b.push(StmtKind::If { condition, then, otherwise });
            }
            Some(Code::Switch) => self.switch(from, last, edges)?,
            Some(Code::ReturnValue) => {
                let value = self.value(last.word(0)?)?;
                let result = self.b.function.result.map(|ty| coerce(&mut self.b, value, ty));
                self.b.ret(result.transpose()?);
            }
            Some(Code::Return) => {
                ensure!(self.b.function.result.is_none(), "the function must return a value");
                self.b.ret(None);
            }
            _ => {
                let message = "code that the compiler took to be unreachable was reached";
                self.b.push(StmtKind::Trap { message: message.into() });
            }
        }
        Ok(())
    }

    fn switch(&mut self, from: Id, last: Instruction, edges: &Edges) -> Result<()> {
        let [selector, default] = last.take(0)?;
        let ty = self.get(selector)?.ty;
        let (selector, words) = (self.plain(selector)?, if ty.size == 8 { 2 } else { 1 });
        ensure!(last.rest(2).len().is_multiple_of(words + 1), "a case has no block");
        let mut cases: Vec<&[u32]> = last.rest(2).chunks(words + 1).collect();
        cases.sort_by_key(|case| case[words]);
        for group in cases.chunk_by(|a, b| a[words] == b[words]) {
            let mut any = None;
            for case in group {
                let bits =
                    case[..words].iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word));
                let literal = self.b.bits(ty.ir, bits & ty.mask());
                let matches = self.op(Op::Eq, &[selector, literal])?;
                any = Some(any.map_or(matches, |before| self.b.op(Op::Or, &[before, matches])));
            }
            let then = self.capture(|body| body.jump(from, group[0][words], edges))?.0;
            if let Some(condition) = any {
                self.b.push(StmtKind::If { condition, then, otherwise: Block::default() });
            }
        }
        self.jump(from, default, edges)
    }

    fn jump(&mut self, from: Id, to: Id, edges: &Edges) -> Result<()> {
        let Some(&(_, label)) = edges.blocks.get(&to) else {
            refuse!("%{to} is no block of this function")
        };
        for &(phi, value) in edges.copies.get(&(from, to)).into_iter().flatten() {
            if self.late.contains_key(&phi) {
                continue;
            }
            self.compute_if_late(value)?;
            let variable = edges.phis[&phi];
            let value = self.value_as(value, self.b.function.variables[variable].ty)?;
            self.b.set(variable, value);
        }
        self.b.break_to(label);
        Ok(())
    }
}
