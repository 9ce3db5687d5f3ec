//! Blocks, cut into the segments that `jumps` planned.

use std::ops::Range;

use refkern_ir::{self as ir, Op, Scalar, Span, Value, with_stack};

use super::body::{BodyLowering, Exit};
use crate::opencl::{
    report::Result,
    tree::{BlockId, GotoId, Position, StmtKind},
};

impl BodyLowering<'_, '_> {
    pub fn block(&mut self, id: BlockId) -> Result<()> {
        let block = &self.unit.blocks[id];
        for &temporary in &block.temporaries {
            self.declare(temporary);
        }
        if !self.jumps.blocks.contains_key(&id) {
            return with_stack(|| block.stmts.iter().try_for_each(|stmt| self.statement(stmt)));
        }
        // A variable is visible past the end of its segment.
        for stmt in &block.stmts {
            if let StmtKind::Declare(variable) = stmt.kind {
                self.declare(variable);
            }
        }
        self.segments(id, 0..block.stmts.len(), false)
    }

    /// Lowers some segments; `in_loop` where a loop around exactly these is already open.
    fn segments(&mut self, block: BlockId, range: Range<usize>, in_loop: bool) -> Result<()> {
        let stmts = &self.unit.blocks[block].stmts;
        let mut start = range.start;
        while start < range.end {
            let plan = &self.jumps.blocks[&block];
            let (segment, span) =
                (plan.starts.get(&start).copied().unwrap_or_default(), stmts[start].span);
            if let Some(end) = segment.loop_end.filter(|_| !in_loop || start > range.start) {
                self.rounds(block, start..end, span)?;
                start = end;
                continue;
            }
            let end = plan.starts.range(start + 1..).next().map_or(stmts.len(), |(&next, _)| next);
            let run = |this: &mut Self| {
                let each = |this: &mut Self| {
                    stmts[start..end].iter().try_for_each(|stmt| this.statement(stmt))
                };
                this.leavable(Exit::Segment(block), span, each)
            };
            if plan.need_guards {
                let has_arrived = self.has_arrived_by(segment.last_label);
                self.when(has_arrived, self.sought.map_or(span, |(_, cause)| cause), run)?;
            } else {
                run(self)?;
            }
            start = end;
        }
        Ok(())
    }

    /// A loop that runs again only when a backward jump asks it to.
    fn rounds(&mut self, block: BlockId, range: Range<usize>, span: Span) -> Result<()> {
        self.repeat(Exit::Rounds, span, |this| {
            this.leavable(Exit::Round(Position { block, index: range.start }), span, |this| {
                this.segments(block, range, true)?;
                this.leave(Exit::Rounds, span)
            })
        })
    }

    pub fn goto(&mut self, id: GotoId) -> Result<()> {
        let (goto, route) = (&self.unit.gotos[id], self.jumps.routes[&id]);
        if route.seeks {
            self.seek(self.unit.labels[goto.label].number, goto.span);
        }
        self.leave(route.exit, goto.span)
    }

    /// Sets out for the label with this number; 0 ends the search.
    pub fn seek(&mut self, label: u32, span: Span) {
        if let Some((variable, _)) = self.sought {
            let number = self.constant(Scalar::U32, label.into(), span);
            self.emit(ir::StmtKind::Set(variable, number), span);
        }
    }

    /// Whether no label is sought, or one whose number is at most `label`.
    pub fn has_arrived_by(&mut self, label: u32) -> Value {
        let Some((variable, span)) = self.sought else {
            return self.constant(Scalar::Bool, 1, Span::NONE);
        };
        let operands = [self.get(variable, span), self.constant(Scalar::U32, label.into(), span)];
        self.op(if label == 0 { Op::Eq } else { Op::Le }, &operands, span)
    }
}
