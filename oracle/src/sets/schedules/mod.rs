//! A pass that tries every order of a launch's atomics, for kernels that release and acquire.
//!
//! Between two atomics a work-item runs undisturbed, which stands for every schedule as long as no
//! plain access races. `timeline` proves that by happens-before, in each order. Orders that lead to
//! the same state are followed once. The pass gives up at a race, or when it has done too much work,
//! and the usual pass then takes over.

mod clock;
mod timeline;
mod turn;

use std::{collections::BTreeMap, mem::take, rc::Rc};

use refkern_runtime::backend::IeeeMode;
use rustc_hash::FxHashSet;

pub(super) use self::timeline::{Timeline, Unfit};
use self::{
    clock::View,
    timeline::{Cells, Place},
    turn::Turn,
};
use super::{
    Cause,
    code::Site,
    group::{Group, Member},
    item::Pause,
    memory::Placed,
    pass::{Notes, Pass},
    path::Path,
    value::Set,
};

/// About one for each access made, and for each work-item or value that a state holds.
const MOST_WORK: u64 = 1 << 20;
/// A work-item whose last atomic is a load tells the others nothing. So a race involves at most two
/// such, and no more need to load before the other atomics are all made.
const MOST_EARLY_LOADS: u8 = 2;

/// The launch, where every work-item has ended or waits for an atomic to be made.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    /// `None` for a group that has ended.
    groups: Vec<Option<Rc<Waiting>>>,
    cells: Cells,
    /// How many last loads were made while other atomics remained.
    early_loads: u8,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Waiting {
    members: Vec<Member>,
    views: Vec<View>,
    meetings: u32,
}

/// A group, one of its members, and that member's atomic.
type Move = (usize, usize, Turn);

struct Search<'p, 'a> {
    group: Group<'p, 'a>,
    /// Whether it tells tickets apart only by who gets the last.
    joins_tickets: bool,
    /// What the schedules that have ended left in global memory, if any has.
    results: Option<BTreeMap<Place, Placed>>,
}

/// Leaves the results in the pass's buffers, unless it stops the pass.
pub(super) fn run(pass: &Pass<'_, '_>, joins_tickets: bool) -> Notes {
    let _mode = IeeeMode::enter();
    let group = Group { timeline: Some(Timeline::default()), ..Group::new(pass) };
    let mut search = Search { group, joins_tickets, results: None };
    // A pass that has been stopped already keeps its reason.
    if search.run().is_err() && pass.poll().is_ok() {
        pass.give_up(Cause::AtomicOrder, Site::MAX);
    }
    Notes { doubts: search.group.doubts, hazards: search.group.hazards, finished: Vec::new() }
}

impl Search<'_, '_> {
    fn timeline(&mut self) -> &mut Timeline {
        self.group.timeline.get_or_insert_default()
    }

    fn run(&mut self) -> Result<(), Unfit> {
        let (pass, first) = (self.group.pass, Rc::new(self.start()?));
        let (mut seen, mut pending) = (FxHashSet::from_iter([first.clone()]), vec![first]);
        while let Some(state) = pending.pop() {
            let mut moves = self.moves(&state)?;
            let are_all_last_loads = moves.iter().all(|one| one.2.is_last_load(pass.code));
            if moves.is_empty() {
                self.finish(&state)?;
            }
            let are_tickets = self.joins_tickets && are_tickets(&moves);
            if are_all_last_loads {
                moves.truncate(1);
            } else if state.early_loads == MOST_EARLY_LOADS {
                moves.retain(|one| !one.2.is_last_load(pass.code));
            }
            for (index, &one) in moves.iter().enumerate() {
                let mut next = State::clone(&state);
                next.early_loads += u8::from(!are_all_last_loads && one.2.is_last_load(pass.code));
                self.spend(next.size())?;
                if are_tickets {
                    self.deal_tickets(&mut next, &moves, index)?;
                } else {
                    let accesses = self.timeline().plain_accesses;
                    self.make(&mut next, one, None)?;
                    // A try that changes nothing only lets the work-item know more.
                    let is_idle = accesses == self.timeline().plain_accesses && !one.2.is_store();
                    if is_idle && next.has_values_of(&state, one) {
                        continue;
                    }
                }
                let next = Rc::new(next);
                if seen.insert(next.clone()) {
                    pending.push(next);
                }
            }
        }
        let results = self.results.take().filter(|_| self.timeline().is_interleaving());
        for (place, value) in results.ok_or(Unfit)? {
            if let Some(&store) = self.timeline().stores.get(&place) {
                pass.buffers[place.object as usize].put(value, Some(store));
            }
        }
        self.group.doubts.extend(pass.code.waits.iter().map(|&site| (Cause::Waiting, site)));
        Ok(())
    }

    fn spend(&mut self, work: u64) -> Result<(), Unfit> {
        self.timeline().work += work;
        if self.timeline().work > MOST_WORK { Err(Unfit) } else { Ok(()) }
    }

    /// Runs every group up to its first atomics.
    fn start(&mut self) -> Result<State, Unfit> {
        let (grid, mut state) = (self.group.pass.grid, State::default());
        self.spend(grid.item_count().saturating_mul(16))?;
        for id in 0..grid.group_count() {
            let views = vec![View::default(); grid.size_of_group(id) as usize];
            state.groups.push(None);
            self.enter(
                &mut state,
                id as usize,
                Waiting { members: Vec::new(), views, meetings: 0 },
            );
            self.group.run(id as u32).map_err(|_| Unfit)?;
            self.leave(&mut state)?;
        }
        Ok(state)
    }

    fn moves(&self, state: &State) -> Result<Vec<Move>, Unfit> {
        let mut moves = Vec::new();
        for (id, group) in state.groups.iter().enumerate() {
            for (index, member) in group.iter().flat_map(|group| &group.members).enumerate() {
                if member.pause == Some(Pause::Atomic) {
                    let turn = Turn::of(self.group.pass, id as u32, member)?;
                    moves.extend(
                        [turn].into_iter().chain(turn.refused()).map(|turn| (id, index, turn)),
                    );
                }
            }
        }
        Ok(moves)
    }

    /// Makes an atomic, and runs its group until that waits again. A `ticket` stands in for the old
    /// value.
    fn make(
        &mut self,
        state: &mut State,
        (id, index, turn): Move,
        ticket: Option<Set>,
    ) -> Result<(), Unfit> {
        let waiting = Rc::unwrap_or_clone(state.groups[id].take().ok_or(Unfit)?);
        self.enter(state, id, waiting);
        let old = turn.take(self.group.pass, self.timeline(), index, ticket.is_none())?;
        let member = &mut self.group.members[index];
        member.pause = None;
        if let Some(to) = turn.to {
            member.path.registers[to as usize] = ticket.unwrap_or(old);
        }
        if let Some((to, is_granted)) = turn.granted {
            member.path.registers[to as usize] = Set::of_bytes(&[is_granted.into()]);
        }
        self.group.settle().map_err(|_| Unfit)?;
        self.leave(state)
    }

    /// Makes all the moves but the one at `last`, each with any ticket but the last. That stands for
    /// every order of them, provided that none leads to another atomic.
    fn deal_tickets(
        &mut self,
        state: &mut State,
        moves: &[Move],
        last: usize,
    ) -> Result<(), Unfit> {
        let (pass, turn) = (self.group.pass, moves[0].2);
        self.timeline().cells = take(&mut state.cells);
        let mut ticket = self.timeline().cell(pass, turn.place, turn.scalar.size() as u8)?.set;
        state.cells = take(&mut self.timeline().cells);
        let mut tickets = ticket;
        for _ in 2..moves.len() {
            ticket = turn.write.ok_or(Unfit)?.apply(ticket, pass.rules).map_err(|_| Unfit)?;
            tickets = tickets.join(ticket, None);
        }
        for (_, &one) in moves.iter().enumerate().filter(|&(index, _)| index != last) {
            self.make(state, one, Some(tickets))?;
        }
        if self.moves(state)?.len() == 1 { Ok(()) } else { Err(Unfit) }
    }

    fn enter(&mut self, state: &mut State, id: usize, waiting: Waiting) {
        let (size, first_item) =
            (waiting.views.len(), id as u64 * self.group.pass.grid.group_size());
        (self.group.id, self.group.members) = (id as u32, waiting.members);
        self.group.operations.resize_with(size, Vec::new);
        self.group.sub_groups.resize_with(size.div_ceil(self.group.width()), Default::default);
        let timeline = self.timeline();
        (timeline.group, timeline.first_item) = (id as u32, first_item as u32);
        (timeline.views, timeline.meetings) = (waiting.views, waiting.meetings);
        timeline.cells = take(&mut state.cells);
    }

    /// Puts the group back into the state, without what can no longer matter.
    fn leave(&mut self, state: &mut State) -> Result<(), Unfit> {
        // The operands around an atomic might have come before it, or after.
        if self.group.operations.iter().any(|operations| !operations.is_empty()) {
            return Err(Unfit);
        }
        let (code, id) = (self.group.pass.code, self.group.id);
        let (mut members, timeline) = (take(&mut self.group.members), self.timeline());
        let (mut views, meetings) = (take(&mut timeline.views), timeline.meetings);
        state.cells = take(&mut timeline.cells);
        for (member, view) in members.iter_mut().zip(&mut views) {
            if member.pause == Some(Pause::End) {
                (member.path, *view) = (Path::default(), View::default());
            } else {
                member.path.forget_dead_registers(code);
            }
        }
        self.spend(members.iter().map(|member| 1 + member.path.registers.len() as u64 / 8).sum())?;
        if members.iter().any(|member| member.pause != Some(Pause::End)) {
            state.groups[id as usize] = Some(Rc::new(Waiting { members, views, meetings }));
        } else if code.local_count > 0 {
            state.cells.retain(|place, _| place.group != Some(id));
        }
        Ok(())
    }

    /// Joins what a schedule leaves with what the others do.
    fn finish(&mut self, state: &State) -> Result<(), Unfit> {
        let (pass, earlier) = (self.group.pass, self.results.take());
        self.timeline().cells = state.cells.clone();
        for (&place, value) in earlier.iter().flatten() {
            self.timeline().cell(pass, place, value.size)?;
        }
        let mut results = BTreeMap::new();
        for (place, cell) in take(&mut self.timeline().cells) {
            let mut own = Placed {
                offset: place.offset,
                size: cell.size,
                scalar: cell.scalar,
                set: cell.set,
            };
            if let Some(earlier) = &earlier {
                let initial = || pass.buffers[place.object as usize].get(place.offset, cell.size);
                own.scalar = own.scalar.or(earlier.get(&place).and_then(|other| other.scalar));
                let other = earlier.get(&place).map_or_else(initial, |other| other.set);
                own.set = own.set.join(other, own.scalar);
                if let Some(&(site, _)) =
                    self.timeline().stores.get(&place).filter(|_| other != cell.set)
                {
                    self.group.doubts.insert((Cause::AtomicOrder, site));
                }
            }
            results.insert(place, own);
        }
        self.results = Some(results);
        Ok(())
    }
}

/// Whether several work-items, and no others, are about to add the same to one counter.
fn are_tickets(moves: &[Move]) -> bool {
    let key = |(.., turn): &Move| (turn.place, turn.scalar, turn.ticket_step());
    moves.len() > 2
        && moves[0].2.ticket_step().is_some()
        && moves.iter().all(|one| key(one) == key(&moves[0]))
}

impl State {
    fn size(&self) -> u64 {
        let members = self.groups.iter().flatten().map(|group| group.members.len()).sum::<usize>();
        (members + self.groups.len() + self.cells.len()) as u64
    }

    /// Whether a move that made no plain access has left every value as it was `before`.
    fn has_values_of(&self, before: &State, (id, _, turn): Move) -> bool {
        let [now, then] = [self, before].map(|state| {
            let group = state.groups[id].as_ref().map(|group| (&group.members, group.meetings));
            (group, state.cells.get(&turn.place).map(|cell| cell.set))
        });
        now == then
    }
}
