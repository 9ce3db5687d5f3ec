//! Steps that nothing orders, and that would give a sequence more than one result.
//!
//! Order is transitive. So it is enough that each step comes after the last writer of its bytes,
//! and before the next.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
};

use crate::{Action, Arg, Case, Contents, Result, Rows, precedence::Precedence};

/// The bytes that a step may reach in the buffer at a position.
struct Touch {
    buffer: usize,
    bytes: Range<u64>,
    writes: bool,
}

/// Stands for the program's variables where a buffer's position would.
const VARIABLES: usize = usize::MAX;

impl Case {
    /// Checks that each step names only what there is, and is ordered after every earlier one
    /// that it conflicts with. All launches conflict if the kernel `writes_variables`.
    pub(crate) fn check_steps(&self, writes_variables: bool) -> Result<()> {
        let (mut precedence, mut touches) = (Precedence::new(&self.queues), Vec::new());
        for (position, step) in self.steps.iter().enumerate() {
            let refuse = |cause: String| self.step_error(position, cause);
            precedence.add(step).map_err(refuse)?;
            let mut own = self.touches(&step.action).map_err(refuse)?;
            if writes_variables && matches!(step.action, Action::Launch { .. }) {
                own.push(Touch { buffer: VARIABLES, bytes: 0..1, writes: true });
            }
            touches.push(own);
        }
        if precedence.is_total() {
            return Ok(());
        }
        let steps = touches.iter().map(Vec::as_slice).enumerate();
        for_each_last_writer(steps.clone(), |step, writer| precedence.require(writer, step));
        for_each_last_writer(steps.rev(), |step, writer| precedence.require(step, writer));
        let Some((other, position)) = precedence.first_unmet() else { return Ok(()) };
        let clashes = |ours: &&Touch| touches[other].iter().any(|theirs| theirs.clashes_with(ours));
        let buffer = touches[position].iter().find(clashes).map_or(0, |touch| touch.buffer);
        let memory = match buffer {
            VARIABLES => "program-scope memory".to_owned(),
            _ => format!("argument {buffer}"),
        };
        Err(self.step_error(
            position,
            format_args!(
                "it and step {other} both use {memory}, one may write it, and nothing \
                 orders them; add `after = [{other}]`"
            ),
        ))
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

/// Goes through `steps`, and gives `each` every step with those that last wrote its bytes.
fn for_each_last_writer<'a>(
    steps: impl Iterator<Item = (usize, &'a [Touch])>,
    mut each: impl FnMut(usize, usize),
) {
    // In each buffer, the writer of the bytes from one key up to the next.
    let mut writers: HashMap<usize, BTreeMap<u64, Option<usize>>> = HashMap::new();
    for (step, touches) in steps {
        for Touch { buffer, bytes, writes } in touches.iter().filter(|t| !t.bytes.is_empty()) {
            let runs = writers.entry(*buffer).or_default();
            let writer_at = |byte: u64| runs.range(..=byte).next_back().and_then(|run| *run.1);
            let (first, past_the_end) = (writer_at(bytes.start), writer_at(bytes.end));
            let others = runs.range(bytes.start + 1..bytes.end).filter_map(|run| *run.1);
            for writer in first.into_iter().chain(others).filter(|&writer| writer != step) {
                each(step, writer);
            }
            if *writes {
                runs.extract_if(bytes.clone(), |_, _| true).for_each(drop);
                runs.extend([(bytes.start, Some(step)), (bytes.end, past_the_end)]);
            }
        }
    }
}
