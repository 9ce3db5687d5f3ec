//! Conflicts between commands that nothing orders.
//!
//! A memory remembers the commands that used it, until the host has learnt of their end. Tracing a
//! launch is slow, so as a rule only its bounds are remembered, with the means to trace it later.
//! That is done if the bounds meet those of a command that need not follow it.

use std::{
    collections::{BTreeMap, VecDeque},
    fmt,
    ops::Range,
    sync::{Arc, Mutex},
};

use refkern_runtime::FindingKind;

use super::{Access, Bounds, Conflict, Footprint, conflict, contents::Keeper};
use crate::core::{
    launch::Replay,
    lock,
    order::{Clock, Tick, Turn},
    platform::Platform,
};

/// Of one chain of commands, a memory remembers this many exactly, and this many runs of bytes.
/// Older ones are remembered only by their bounds.
const REMEMBERED: usize = 4096;
const REMEMBERED_RUNS: usize = 1 << 20;
/// How far back a command looks for one that did just the same, and that it can stand for.
const REPEAT_DISTANCE: usize = 4;

/// The commands on one allocation, or on all of the program's own memory.
pub struct History {
    /// The allocation, if it is for one.
    addresses: Option<Range<u64>>,
    /// The bytes and the names of the program-scope variables in it.
    variables: Vec<(Range<u64>, String)>,
    /// Whether launches may use it at once. A trace does not say which accesses were atomic.
    has_atomics: bool,
    state: Mutex<State>,
    pub keeper: Keeper,
}

#[derive(Default)]
struct State {
    /// By the ids of their chains.
    chains: BTreeMap<u64, Visits>,
    /// Whether a launch could not be traced when that was needed. Later ones are traced as they
    /// run.
    wants_traces: bool,
}

/// Oldest first, so those that a command does not follow are the last.
#[derive(Default)]
struct Visits {
    all: VecDeque<Visit>,
    runs: usize,
}

struct Visit {
    tick: Tick,
    command: Command,
    bounds: Bounds,
    touches: Touches,
}

enum Touches {
    Known(Footprint),
    /// Those of a launch, in the memory at these addresses.
    Untraced(Arc<Replay>, Range<u64>),
}

/// A command, as reports name it.
#[derive(Clone, PartialEq)]
pub enum Command {
    Call(&'static str),
    Launch(Arc<str>),
    /// Several, of which only the bounds are left.
    Forgotten,
}

impl Command {
    pub fn kernel(&self) -> Option<&str> {
        if let Command::Launch(name) = self { Some(name) } else { None }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Command::Call(call) => f.write_str(call),
            Command::Launch(name) => write!(f, "a launch of `{name}`"),
            Command::Forgotten => f.write_str("a much earlier command"),
        }
    }
}

impl History {
    pub fn new(addresses: Option<Range<u64>>) -> History {
        let (variables, state, keeper) = Default::default();
        History { addresses, variables, has_atomics: false, state, keeper }
    }

    pub fn with(self, variables: Vec<(Range<u64>, String)>) -> History {
        History { variables, ..self }
    }

    pub fn with_atomics(self) -> History {
        History { has_atomics: true, ..self }
    }

    /// Whether a launch with these bounds should be traced, since it may conflict with a command.
    pub fn suspects(&self, clock: &Clock, bounds: &Bounds) -> bool {
        let state = &mut *lock(&self.state);
        let meets = |visits: &mut Visits| {
            visits.unordered(clock).any(|visit| visit.bounds.may_conflict(bounds))
        };
        state.wants_traces || state.chains.values_mut().any(meets)
    }

    /// Reports a command that conflicts with one that it need not follow, and remembers it.
    pub fn check(&self, turn: &Turn<'_>, command: &Command, footprint: Footprint) {
        if !footprint.is_empty() {
            self.visit(turn, command, footprint.bounds(), Touches::Known(footprint));
        }
    }

    /// The same for a launch that was not traced in the memory at `addresses`.
    pub fn check_untraced(
        &self,
        turn: &Turn<'_>,
        command: &Command,
        bounds: Bounds,
        (replay, addresses): (Arc<Replay>, Range<u64>),
    ) {
        self.visit(turn, command, bounds, Touches::Untraced(replay, addresses));
    }

    /// Reports the host's freeing of the allocation before it has learnt that its commands ended.
    pub fn check_free(&self, platform: &Platform, call: &'static str) {
        let Some(addresses) = self.addresses.clone() else { return };
        let whole =
            Footprint { sure: vec![Access { addresses, writes: true }], unsure: Vec::new() };
        let (tick, command) = (Tick::first(), Command::Call(call));
        let mut free =
            Visit { tick, command, bounds: whole.bounds(), touches: Touches::Known(whole) };
        let topic = |earlier: &Command, found: &Conflict<'_>| {
            let verb = verb(found.earlier);
            format!(
                "{call} frees memory that {earlier} {verb}, and the host has not waited for that"
            )
        };
        self.compare(&mut lock(&self.state), platform, &Clock::default(), &mut free, topic);
    }

    fn visit(&self, turn: &Turn<'_>, command: &Command, bounds: Bounds, touches: Touches) {
        let mut visit =
            Visit { tick: turn.tick.clone(), command: command.clone(), bounds, touches };
        let topic = |earlier: &Command, found: &Conflict<'_>| {
            let (own, other) = (verb(found.later), verb(found.earlier));
            format!(
                "{command} {own} memory that {earlier} {other}, and no event or wait orders the two"
            )
        };
        let state = &mut *lock(&self.state);
        self.compare(state, turn.platform, turn.clock, &mut visit, topic);
        // Even with one queue it is remembered, since a second may be made later.
        state.chains.entry(turn.tick.chain()).or_default().push(visit);
        state.chains.retain(|_, visits| visits.drop_awaited());
    }

    /// Reports the latest conflict of `later` in each chain, or else that there may be one unseen.
    fn compare(
        &self,
        State { chains, wants_traces }: &mut State,
        platform: &Platform,
        clock: &Clock,
        later: &mut Visit,
        topic: impl Fn(&Command, &Conflict<'_>) -> String,
    ) {
        let (mut is_reported, mut doubt) = (false, None);
        for visits in chains.values_mut() {
            let mut new_runs = 0;
            for earlier in visits.unordered(clock) {
                let are_launches = earlier.command.kernel().and(later.command.kernel()).is_some();
                if self.has_atomics && are_launches || !earlier.bounds.may_conflict(&later.bounds) {
                    continue;
                }
                let runs = earlier.runs();
                *wants_traces |= !(earlier.trace(platform) & later.trace(platform));
                new_runs += earlier.runs() - runs;
                let (Touches::Known(first), Touches::Known(second)) =
                    (&earlier.touches, &later.touches)
                else {
                    continue;
                };
                if let Some(found) = conflict(&first.sure, &second.sure) {
                    let kernel = later.command.kernel();
                    self.report(platform, kernel, topic(&earlier.command, &found), found.addresses);
                    is_reported = true;
                    break;
                }
                if doubt.is_none() && first.may_hide_conflict(second) {
                    doubt = Some(earlier.command.clone());
                }
            }
            visits.runs += new_runs;
            visits.forget_oldest();
        }
        if let Some(earlier) = doubt.filter(|_| !is_reported) {
            platform.reporter.unchecked(format!(
                "{} was not checked for a conflict with {earlier}: nothing orders the two, and \
                 it is not known exactly which bytes they touch",
                later.command
            ));
        }
    }

    /// Tells a mistake of the host's with some bytes of this memory.
    fn report(&self, platform: &Platform, kernel: Option<&str>, topic: String, at: Range<u64>) {
        let place = match &self.addresses {
            Some(Range { start, .. })
                if let Some((_, name)) = self
                    .variables
                    .iter()
                    .find(|(bytes, _)| bytes.contains(&(at.start - start))) =>
            {
                format!(" (the variable `{name}`)")
            }
            Some(Range { start, end }) => format!(
                " (bytes {}..{} of an allocation of {})",
                at.start - start,
                at.end - start,
                end - start
            ),
            None => format!(" ({} bytes of host memory at {:#x})", at.end - at.start, at.start),
        };
        platform.reporter.mistake(FindingKind::HostMisuse, kernel, topic, &place);
    }
}

impl Visits {
    /// Those that a command with this clock need not follow, latest first.
    fn unordered(&mut self, clock: &Clock) -> impl Iterator<Item = &mut Visit> {
        self.all.iter_mut().rev().take_while(|visit| !clock.follows(&visit.tick))
    }

    fn push(&mut self, visit: Visit) {
        // Whatever does not follow the earlier of two equal commands does not follow the later.
        let mut recent = self.all.iter().enumerate().rev().take(REPEAT_DISTANCE);
        let repeated = recent.find(|(_, earlier)| visit.repeats(earlier)).map(|(index, _)| index);
        if let Some(earlier) = repeated.and_then(|index| self.all.remove(index)) {
            self.runs -= earlier.runs();
        }
        self.runs += visit.runs();
        self.all.push_back(visit);
        self.forget_oldest();
    }

    /// Joins the oldest visits into one that has only their bounds, until the rest fit.
    fn forget_oldest(&mut self) {
        while (self.all.len() > REMEMBERED || self.runs > REMEMBERED_RUNS) && self.all.len() > 2 {
            let Some(oldest) = self.all.pop_front() else { return };
            let next = &mut self.all[0];
            self.runs -= oldest.runs() + next.runs();
            oldest.bounds.accesses().iter().for_each(|access| next.bounds.add(access));
            (next.command, next.touches) =
                (Command::Forgotten, Touches::Known(next.bounds.unsure()));
            self.runs += next.runs();
        }
    }

    /// Gives whether any visit is left.
    fn drop_awaited(&mut self) -> bool {
        while let Some(oldest) = self.all.pop_front_if(|visit| visit.tick.is_awaited()) {
            self.runs -= oldest.runs();
        }
        !self.all.is_empty()
    }
}

impl Visit {
    fn runs(&self) -> usize {
        if let Touches::Known(footprint) = &self.touches { footprint.runs() } else { 0 }
    }

    /// Makes its touches known, as far as they can be. Gives `false` if a replay was not possible.
    fn trace(&mut self, platform: &Platform) -> bool {
        let Touches::Untraced(replay, addresses) = &self.touches else { return true };
        let traced = replay.footprint(platform, addresses);
        let is_traced = traced.is_some();
        let footprint = traced.unwrap_or_else(|| self.bounds.unsure());
        (self.bounds, self.touches) = (footprint.bounds(), Touches::Known(footprint));
        is_traced
    }

    fn repeats(&self, earlier: &Visit) -> bool {
        self.bounds == earlier.bounds
            && self.command == earlier.command
            && match (&self.touches, &earlier.touches) {
                (Touches::Known(own), Touches::Known(other)) => {
                    own.sure == other.sure && own.unsure == other.unsure
                }
                (Touches::Untraced(own, _), Touches::Untraced(other, _)) => own.repeats(other),
                _ => false,
            }
    }
}

pub fn verb(access: &Access) -> &'static str {
    if access.writes { "writes" } else { "reads" }
}
