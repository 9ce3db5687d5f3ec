//! Steps that nothing orders, and that would give a sequence more than one result.

use std::{collections::BTreeSet, ops::Range};

use crate::{Action, Arg, Case, Contents, Order, Result, Rows};

/// The bytes that a step may reach in the buffer at a position.
struct Touch {
    buffer: usize,
    bytes: Range<u64>,
    writes: bool,
}

impl Case {
    /// Checks that each step names only what there is, and is ordered after every earlier one
    /// that it conflicts with.
    pub(crate) fn check_steps(&self) -> Result<()> {
        let mut earlier: Vec<(Vec<Touch>, BTreeSet<usize>)> = Vec::new();
        for (position, step) in self.steps.iter().enumerate() {
            let refuse = |cause: String| self.step_error(position, cause);
            let Some(&order) = self.queues.get(step.queue) else {
                let (queue, count) = (step.queue, self.queues.len());
                return Err(refuse(format!("`queue` is {queue}, but `queues` lists {count}")));
            };
            let previous = self.steps[..position].iter().rposition(|s| s.queue == step.queue);
            let mut awaited = BTreeSet::new();
            for &other in step.after.iter().chain(&previous.filter(|_| order == Order::InOrder)) {
                let Some((_, before)) = earlier.get(other) else {
                    return Err(refuse(format!("`after` names step {other}, which is no earlier")));
                };
                awaited.extend(before.iter().chain([&other]));
            }
            let touches = self.touches(&step.action).map_err(refuse)?;
            for (other, (theirs, _)) in earlier.iter().enumerate() {
                let clash = touches.iter().find(|ours| theirs.iter().any(|t| t.clashes_with(ours)));
                if let Some(Touch { buffer, .. }) = clash.filter(|_| !awaited.contains(&other)) {
                    return Err(refuse(format!(
                        "it and step {other} both use argument {buffer}, one may write it, and \
                         nothing orders them; add `after = [{other}]`"
                    )));
                }
            }
            earlier.push((touches, awaited));
        }
        Ok(())
    }

    fn touches(&self, action: &Action) -> Result<Vec<Touch>, String> {
        let rows = |rows: Rows, width: u64, height: u64, writes| {
            let Some(Arg::Buffer(buffer)) = self.args.get(rows.buffer) else {
                return Err(format!("argument {} is no buffer", rows.buffer));
            };
            let (owner, start) = match buffer.contents {
                Contents::Alias { target, offset } => (target, offset.saturating_add(rows.offset)),
                _ => (rows.buffer, rows.offset),
            };
            let span = rows.pitch.saturating_mul(height.saturating_sub(1)).saturating_add(width);
            let size = u64::from(buffer.scalar.size());
            let bytes = start.saturating_mul(size)..start.saturating_add(span).saturating_mul(size);
            Ok((Touch { buffer: owner, bytes, writes }, buffer.scalar))
        };
        match *action {
            Action::Fill { to, width, height, .. } => Ok(vec![rows(to, width, height, true)?.0]),
            Action::Copy { from, to, width, height } => {
                let (read, written) =
                    (rows(from, width, height, false)?, rows(to, width, height, true)?);
                if read.1 != written.1 {
                    return Err("`from` and `to` must have the same `type`".to_owned());
                }
                Ok(vec![read.0, written.0])
            }
            Action::Launch { ref args, .. } => {
                if let Some(missing) = args.iter().find(|&&position| position >= self.args.len()) {
                    return Err(format!("`args` names argument {missing}, which there is not"));
                }
                let whole =
                    |&buffer: &usize| rows(Rows { buffer, offset: 0, pitch: 0 }, 0, 0, true).ok();
                let all_of = |(touch, _)| Touch { bytes: 0..u64::MAX, ..touch };
                Ok(args.iter().filter_map(whole).map(all_of).collect())
            }
        }
    }

    pub(crate) fn step_error(
        &self,
        position: usize,
        cause: impl std::fmt::Display,
    ) -> crate::Error {
        self.place_of_step(position).error(format_args!("step {position}: {cause}"))
    }
}

impl Touch {
    fn clashes_with(&self, other: &Touch) -> bool {
        let overlaps = self.bytes.start < other.bytes.end && other.bytes.start < self.bytes.end;
        self.buffer == other.buffer && overlaps && (self.writes || other.writes)
    }
}
