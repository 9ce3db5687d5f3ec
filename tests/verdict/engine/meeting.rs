//! Who sits in which sub-group, and who meets whom at a collective.

use std::{cell::RefCell, collections::HashMap, future::poll_fn, task::Poll};

use fastrand::Rng;
use refkern::ir::{Among, FunctionId, Value};

use super::Habits;

/// How a group's work-items are dealt to sub-groups.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Dealing {
    #[default]
    ByLocalId,
    /// In an order that the seed and the group's size decide.
    Shuffled,
    /// Each row starts a new sub-group.
    ByRows,
}

impl Dealing {
    /// The local linear ids in each sub-group of a group of this shape.
    pub fn sub_groups(self, shape: [u64; 3], size: u32, seed: u64) -> Vec<Vec<usize>> {
        let mut items = Vec::from_iter(0..shape.iter().product::<u64>() as usize);
        if self == Dealing::Shuffled {
            Rng::with_seed(seed).shuffle(&mut items);
        }
        let row = if self == Dealing::ByRows { shape[0] as usize } else { items.len() };
        items.chunks(row).flat_map(|row| row.chunks(size as usize)).map(Vec::from).collect()
    }
}

/// A work-item at a collective or a barrier.
#[derive(Clone)]
pub struct Guest {
    /// Its local linear id among a work-group, and otherwise its id in its sub-group.
    pub id: u64,
    pub among: Among,
    /// The calls, statements and iterations that it is within. Earlier ones compare less.
    pub position: Vec<u64>,
    /// The sides of branches that it has taken since its sub-group last met whole.
    pub turns: Vec<bool>,
    pub collective: Option<(FunctionId, Value)>,
    pub operands: Vec<u64>,
}

#[derive(Default)]
pub struct Meetings {
    pub sub_groups: Vec<Vec<usize>>,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    ended: Vec<usize>,
    waiting: HashMap<usize, Guest>,
    /// For each who may go on, all who met, in the order of their ids.
    met: HashMap<usize, Vec<Guest>>,
}

impl Meetings {
    pub fn new(sub_groups: Vec<Vec<usize>>) -> Meetings {
        Meetings { sub_groups, state: RefCell::default() }
    }

    /// A work-item's sub-group, and its id there.
    pub fn seat(&self, item: usize) -> (usize, usize) {
        let lane = |members: &Vec<usize>| members.iter().position(|&member| member == item);
        self.sub_groups.iter().enumerate().find_map(|(id, all)| Some((id, lane(all)?))).unwrap()
    }

    pub fn end(&self, item: usize) {
        self.state.borrow_mut().ended.push(item);
    }

    /// Waits, and gives all who met.
    pub async fn attend(&self, item: usize, guest: Guest, habits: Habits) -> Vec<Guest> {
        let peers = match guest.among {
            Among::WorkGroup => self.sub_groups.concat(),
            _ => self.sub_groups[self.seat(item).0].clone(),
        };
        self.state.borrow_mut().waiting.insert(item, guest);
        poll_fn(|_| {
            let mut state = self.state.borrow_mut();
            if !state.met.contains_key(&item) {
                state.convene(item, &peers, habits);
            }
            state.met.remove(&item).map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

impl State {
    /// Once none of the peers runs, lets those meet who are furthest behind.
    fn convene(&mut self, item: usize, peers: &[usize], habits: Habits) {
        if !peers.iter().all(|peer| self.waiting.contains_key(peer) || self.ended.contains(peer)) {
            return;
        }
        let own = self.waiting[&item].clone();
        let guests = || peers.iter().filter_map(|peer| Some((*peer, self.waiting.get(peer)?)));
        let is_for_group = |guest: &Guest| guest.among == Among::WorkGroup;
        let is_early = match own.among {
            Among::WorkGroup => !guests().all(|(_, guest)| is_for_group(guest)),
            _ => guests().any(|(_, guest)| !is_for_group(guest) && guest.position < own.position),
        };
        if is_early {
            return;
        }
        let is_here = |guest: &Guest| is_for_group(&own) || guest.position == own.position;
        let is_whole = guests().filter(|(_, guest)| is_here(guest)).count() == peers.len();
        let is_free = own.among == Among::Active && !is_whole;
        let mut met = Vec::from_iter(guests().filter(|(_, guest)| match () {
            _ if is_free && habits.merges_iterations => guest.collective == own.collective,
            _ if is_free && habits.stays_apart => is_here(guest) && guest.turns == own.turns,
            _ => is_here(guest),
        }));
        met.sort_by_key(|(_, guest)| guest.id);
        let (items, guests): (Vec<usize>, Vec<Guest>) =
            met.into_iter().map(|(item, guest)| (item, guest.clone())).unzip();
        for item in items {
            self.waiting.remove(&item);
            self.met.insert(item, guests.clone());
        }
    }
}
