//! Which steps of a sequence are sure to end before which others start.
//!
//! A table of every pair would grow with the square of the steps. So the pairs that matter are
//! gathered first, and the waits are then followed from a block of earlier steps at a time, with
//! one bit for each step of the block.

use std::collections::BTreeMap;

use crate::{Order, Step};

type Bits = u128;
const BLOCK: usize = Bits::BITS as usize;

pub(crate) struct Precedence<'a> {
    queues: &'a [Order],
    last_in_queue: Vec<Option<usize>>,
    steps: Vec<Waits>,
    /// By block and by later step, the block's steps that must come before that step.
    required: BTreeMap<usize, BTreeMap<usize, Bits>>,
}

struct Waits {
    /// Its queue, if that is in order.
    line: Option<usize>,
    /// The steps that it waits for directly, sorted.
    awaited: Vec<usize>,
}

impl<'a> Precedence<'a> {
    pub fn new(queues: &'a [Order]) -> Precedence<'a> {
        let last_in_queue = vec![None; queues.len()];
        Precedence { queues, last_in_queue, steps: Vec::new(), required: BTreeMap::new() }
    }

    /// Takes the next step, unless it names a queue or a step that there is not.
    pub fn add(&mut self, step: &Step) -> Result<(), String> {
        let (position, queue) = (self.steps.len(), step.queue);
        let Some(&order) = self.queues.get(queue) else {
            return Err(format!("`queue` is {queue}, but `queues` lists {}", self.queues.len()));
        };
        if let Some(other) = step.after.iter().find(|&&other| other >= position) {
            return Err(format!("`after` names step {other}, which is no earlier"));
        }
        let (mut line, mut awaited) = (None, step.after.clone());
        if order == Order::InOrder {
            line = Some(queue);
            awaited.extend(self.last_in_queue[queue].replace(position));
        }
        awaited.sort_unstable();
        self.steps.push(Waits { line, awaited });
        Ok(())
    }

    /// Whether each step waits for the one before it.
    pub fn is_total(&self) -> bool {
        (0..)
            .zip(self.steps.iter().skip(1))
            .all(|(before, step)| step.awaited.last() == Some(&before))
    }

    /// Notes that one step must come before another.
    pub fn require(&mut self, earlier: usize, later: usize) {
        let Waits { line, awaited } = &self.steps[later];
        let is_in_line = line.is_some() && *line == self.steps[earlier].line;
        if !is_in_line && awaited.binary_search(&earlier).is_err() {
            let block = self.required.entry(earlier / BLOCK).or_default();
            *block.entry(later).or_default() |= 1 << (earlier % BLOCK);
        }
    }

    /// Of the required pairs that nothing orders, one whose later step comes first.
    pub fn first_unmet(&self) -> Option<(usize, usize)> {
        let unmet = self.required.iter().filter_map(|(block, required)| {
            let first = block * BLOCK;
            let reached = self.reached_from(first, *required.last_key_value()?.0);
            required.iter().find_map(|(&later, &bits)| match bits & !reached[later - first] {
                0 => None,
                missing => Some((first + missing.trailing_zeros() as usize, later)),
            })
        });
        unmet.min_by_key(|&(_, later)| later)
    }

    /// For each step from `first` to `last`, those of the block at `first` that it is or follows.
    fn reached_from(&self, first: usize, last: usize) -> Vec<Bits> {
        let mut reached: Vec<Bits> = Vec::with_capacity(last + 1 - first);
        for (index, step) in self.steps[first..=last].iter().enumerate() {
            let own = if index < BLOCK { 1 << index } else { 0 };
            let awaited = step.awaited.iter().rev().take_while(|&&other| other >= first);
            reached.push(awaited.fold(own, |bits, other| bits | reached[other - first]));
        }
        reached
    }
}
