//! Races, by the rule in `docs/races.md`. Groups come here one after another.
//!
//! Each access is compared with the earlier ones to its bytes, which `history` keeps. `order` says
//! whether those happen before it, once by the specification's rules and once by the lenient ones
//! that define a hand-off.
//!
//! A *round* is what a group does from one meeting (a barrier, a collective, a wait or a copy) to
//! the next. Races are reported when their round ends, since a divergence then would explain some.

mod clock;
mod history;
mod order;
mod position;
mod raced_reads;
mod release;

use std::{collections::BTreeMap, mem::take};

use refkern_ir::{Expr, FENCE_GLOBAL, FENCE_IMAGE, MemoryScope, Ordering, Span, StmtKind};
use refkern_runtime::backend::{Details, FindingKind, Findings, Grid, RaceDiagnosis, RacingAccess};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::{
    clock::Actor,
    position::{Position, Step},
    raced_reads::{Journal, RacedReads},
    release::Region,
};
use self::{
    clock::Event,
    history::{History, Site, SiteId, Sites},
    order::{Order, Rules},
};
use super::{memory::Purpose, objects::Objects, run::Run};

/// One access, as memory tells of it.
pub(super) struct Touch<'a> {
    pub actor: Actor,
    pub position: Position,
    pub span: Span,
    pub purpose: Purpose,
    /// Present if it is atomic.
    pub ordering: Option<Ordering>,
    pub is_texel: bool,
    pub region: Region,
    pub address: u64,
    /// What was read or written.
    pub bytes: &'a [u8],
}

/// What one access does to one byte.
#[derive(Clone, Copy)]
struct Access {
    event: Event,
    site: SiteId,
    region: Region,
    address: u64,
    value: u8,
}

/// What the races of a round are told apart by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Race {
    /// The later access's, and the earlier one's.
    sites: [SiteId; 2],
    kind: FindingKind,
    is_hand_off: bool,
    earlier: Origin,
}

/// Where a race's earlier access was made.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    OtherGroup,
    EarlierRound,
    ThisRound,
}

/// The first instance of a race, and how many accesses have had it.
struct Witness {
    events: [Event; 2],
    address: u64,
    count: u64,
    last_counted: u64,
}

pub(super) struct Races<'a> {
    grid: Grid,
    objects: &'a Objects,
    diagnosis: RaceDiagnosis<'a>,
    /// Whether anything can order some of a group's work-items, and not the rest.
    orders_items: bool,
    now: u64,
    group: u64,
    local_barriers: u64,
    /// When the round began, and at which meeting.
    round: (u64, Position),
    strict: Order,
    lenient: Order,
    /// The order of texels' accesses, as if they were global memory. Only barriers make it.
    texels: Order,
    /// The finished groups that some access of a later one may come after.
    releasing_groups: FxHashSet<u64>,
    /// When each copy was waited for, by its group and its number.
    waits: FxHashMap<(u64, u32), u64>,
    sites: Sites,
    /// By [`Region`].
    histories: [History; 2],
    of_round: BTreeMap<Race, Witness>,
    raced_reads: RacedReads,
    findings: Findings,
}

/// What the launch does.
impl<'a> Races<'a> {
    pub fn new(run: &'a Run) -> Self {
        let mut orders_items = false;
        for function in run.module.reachable(run.kernel) {
            run.module.functions[function].body.visit(&mut |stmt| {
                orders_items |= matches!(
                    stmt.kind,
                    StmtKind::AtomicStore { .. }
                        | StmtKind::SubGroupBarrier { .. }
                        | StmtKind::Let(_, Expr::Atomic { .. })
                );
            });
        }
        let grid = run.launch.grid;
        let items = if orders_items { grid.group_size() as usize } else { 0 };
        Races {
            grid,
            objects: &run.objects,
            diagnosis: RaceDiagnosis::new(run.module, run.kernel, grid),
            orders_items,
            now: 0,
            group: 0,
            local_barriers: 0,
            round: (0, Position::default()),
            strict: Order::new(Rules::Strict, items, grid.sub_group_size),
            lenient: Order::new(Rules::Lenient, items, grid.sub_group_size),
            texels: Order::new(Rules::Strict, items, grid.sub_group_size),
            releasing_groups: FxHashSet::default(),
            waits: FxHashMap::default(),
            sites: Sites::default(),
            histories: Default::default(),
            of_round: BTreeMap::new(),
            raced_reads: RacedReads::default(),
            findings: Findings::new(),
        }
    }

    /// How many bytes of global memory have a history.
    pub fn bytes(&self) -> usize {
        self.histories[Region::Global as usize].bytes()
    }

    pub fn local_epoch(&self) -> raced_reads::LocalEpoch {
        (self.group, self.local_barriers)
    }

    /// An atomic comes after what it acquires, and before what it releases.
    pub fn access(&mut self, touch: Touch) {
        let Touch { actor, position, span, purpose, ordering, is_texel, region, address, bytes } =
            touch;
        let (now, range) = (self.tick(), address..address + bytes.len() as u64);
        if let (Actor::Item(item), Some(how)) = (actor, ordering)
            && purpose != Purpose::Write
        {
            self.orders().for_each(|order| order.atomic_read(item, region, range.clone(), how));
        }
        let site = self.sites.id(Site { position, span, purpose, region, ordering, is_texel });
        let event = Event { group: self.group, actor, time: now };
        for (address, &byte) in range.clone().zip(bytes) {
            let value = if purpose == Purpose::Write && ordering.is_none() { byte } else { 0 };
            let access = Access { event, site, region, address, value };
            self.compare(access);
            self.remember(access);
        }
        if purpose == Purpose::Write {
            self.orders().for_each(|order| order.store(actor, region, range.clone()));
        }
        if let (Actor::Item(item), Some(how)) = (actor, ordering)
            && purpose != Purpose::Read
        {
            for order in self.orders() {
                order.atomic_write(item, region, range.clone(), how, now);
            }
        }
    }

    pub fn fence(&mut self, item: u32, flags: u32, how: Ordering) {
        let now = self.now;
        self.orders().for_each(|order| order.fence(item, flags, how, now));
    }

    pub fn barrier(&mut self, flags: u32, scope: MemoryScope) {
        let now = self.now;
        self.orders().for_each(|order| order.barrier(flags, scope, now));
        if flags & (FENCE_GLOBAL | FENCE_IMAGE) != 0 {
            self.texels.barrier(FENCE_GLOBAL, MemoryScope::WorkGroup, now);
        }
        // No other group shares local memory, so only a copy under way can still race there.
        if Region::Local.is_named_by(flags) {
            self.local_barriers += 1;
            let history = &mut self.histories[Region::Local as usize];
            history.retain(|event| ended(event, &self.waits).time > now);
        }
    }

    /// These work-items of one sub-group have met, each with its own flags.
    pub fn sub_group_barrier(&mut self, met: &[(u32, u32)], scope: MemoryScope) {
        let now = self.now;
        self.orders().for_each(|order| order.sub_group_barrier(met, scope, now));
        let on_images = met.iter().filter(|(_, flags)| flags & FENCE_IMAGE != 0);
        let on_images = Vec::from_iter(on_images.map(|&(item, _)| (item, FENCE_GLOBAL)));
        self.texels.sub_group_barrier(&on_images, MemoryScope::SubGroup, now);
    }

    /// The copy with this number has been waited for.
    pub fn end_copy(&mut self, number: u32) {
        let now = self.tick();
        self.waits.insert((self.group, number), now);
        self.orders().for_each(|order| order.wait(now));
    }

    /// The whole group has met here.
    pub fn end_round(&mut self, meeting: Position) {
        self.report();
        self.round = (self.now, meeting);
    }

    /// The group's work-items have failed to meet, and wait at these places. Drops the races that
    /// the meetings might have ordered: those with an access of this round beyond any of them.
    pub fn diverge(&mut self, meetings: &[Position]) {
        let is_early = |site: SiteId| {
            meetings.iter().all(|to| self.sites[site].position.is_between(&self.round.1, to))
        };
        self.of_round.retain(|race, _| match race.earlier {
            Origin::OtherGroup => true,
            Origin::EarlierRound => is_early(race.sites[0]),
            Origin::ThisRound => race.sites.into_iter().all(is_early),
        });
    }

    pub fn begin_group(&mut self, id: u64) {
        (self.group, self.local_barriers) = (id, 0);
    }

    pub fn end_group(&mut self) {
        self.end_round(Position::default());
        if self.strict.end_group() | self.lenient.end_group() {
            self.releasing_groups.insert(self.group);
        }
        self.texels.end_group();
        self.histories[Region::Local as usize] = History::default();
    }

    /// The races since the last call, without waiting for their round to end.
    pub fn take_findings(&mut self) -> Findings {
        self.report();
        take(&mut self.findings)
    }

    pub fn finish(self) -> (Findings, RacedReads) {
        (self.findings, self.raced_reads)
    }

    fn tick(&mut self) -> u64 {
        self.now += 1;
        self.now
    }

    fn orders(&mut self) -> impl Iterator<Item = &mut Order> {
        [&mut self.strict, &mut self.lenient].into_iter()
    }
}

/// Finding races.
impl Races<'_> {
    /// Notes the races of an access with those before it.
    fn compare(&mut self, Access { event, site, region, address, value }: Access) {
        let this = &self.sites[site];
        let order = if this.is_texel { &self.texels } else { &self.strict };
        for others in self.histories[region as usize].at(address) {
            let that = &self.sites[others.site];
            let kind = match [this, that].map(|site| (site.purpose, site.scope())) {
                [(Purpose::Read, _), (Purpose::Read, _)] => continue,
                [(_, Some(MemoryScope::Device)), (_, Some(MemoryScope::Device))] => continue,
                // Where another of their bytes differs, that is a data race, which is told instead.
                [(Purpose::Write, None), (Purpose::Write, None)] if value == others.value => {
                    FindingKind::SameValueRace
                }
                _ => FindingKind::DataRace,
            };
            let common_scope = this.scope().filter(|_| this.scope() == that.scope());
            for &other in &others.events {
                let earlier = origin(other, self.group, self.round.0);
                match common_scope {
                    Some(MemoryScope::WorkGroup) if earlier != Origin::OtherGroup => break,
                    Some(MemoryScope::SubGroup) if share_sub_group(event, other, &self.grid) => {
                        continue;
                    }
                    _ => {}
                }
                let end = ended(other, &self.waits);
                if order.precedes(end, event.actor, region) {
                    continue;
                }
                let is_hand_off = earlier == Origin::OtherGroup
                    && !this.is_texel
                    && self.lenient.precedes(end, event.actor, region);
                let race = Race { sites: [site, others.site], kind, is_hand_off, earlier };
                let first = Witness { events: [event, other], address, count: 0, last_counted: 0 };
                let witness = self.of_round.entry(race).or_insert(first);
                witness.count += u64::from(witness.last_counted != event.time);
                witness.last_counted = event.time;
                if !is_hand_off {
                    for reader in [this, that].iter().filter(|s| s.purpose != Purpose::Write) {
                        let epoch =
                            (region == Region::Local).then_some((self.group, self.local_barriers));
                        self.raced_reads.add(reader.span, address, epoch);
                    }
                    // A divergence that drops this race would drop those with later events too.
                    break;
                }
            }
        }
    }

    /// Adds an access to the history. Of two that are alike, one is left out if the other gives a
    /// finding wherever it would.
    fn remember(&mut self, Access { event, site, region, address, value }: Access) {
        let has_sub_group_scope = self.sites[site].scope() == Some(MemoryScope::SubGroup);
        let order = if self.sites[site].is_texel { &self.texels } else { &self.strict };
        let events = &mut self.histories[region as usize].alike(address, site, value).events;
        while let Some(&last) = events.last() {
            let end = ended(last, &self.waits);
            let is_superseded = match origin(last, self.group, self.round.0) {
                // The new one's scope may include an atomic that the old one's does not.
                Origin::ThisRound
                    if has_sub_group_scope && !share_sub_group(last, event, &self.grid) =>
                {
                    false
                }
                Origin::ThisRound => order.precedes(end, event.actor, region),
                // Whatever comes later races with an access that was never released.
                Origin::OtherGroup if !self.releasing_groups.contains(&last.group) => return,
                _ => order.precedes_group(end, region),
            };
            if !is_superseded {
                break;
            }
            events.pop();
        }
        // Where only barriers order work-items, two of them stand for all: the next is not both.
        let is_needless = !self.orders_items
            && matches!(event.actor, Actor::Item(_))
            && (events.len() == 2 || events.iter().any(|known| known.actor == event.actor));
        if !is_needless {
            events.push(event);
        }
    }

    fn report(&mut self) {
        let work_item = |event: Event| match event.actor {
            Actor::Item(local) => self.grid.work_item(event.group, local.into()),
            Actor::Copy(_) => self.grid.work_item(event.group, 0),
        };
        let mut races = Vec::from_iter(take(&mut self.of_round));
        races.sort_by_key(|(_, witness)| (witness.events[0].time, witness.address));
        for (race, Witness { events: [event, other], address, count, .. }) in races {
            let [this, that] = race.sites.map(|site| &self.sites[site]);
            let details = || {
                let mut message = format!(
                    "nothing orders this {} of {} and another's {}",
                    describe(this, event.actor),
                    self.objects.place(address),
                    describe(that, other.actor),
                );
                if let (Actor::Item(_), Actor::Item(_)) = (event.actor, other.actor) {
                    let accesses =
                        [(this, event), (that, other)].map(|(site, event)| RacingAccess {
                            span: site.span,
                            writes: site.purpose != Purpose::Read,
                            ordering: site.ordering,
                            work_item: work_item(event),
                        });
                    message += &self.diagnosis.explain(this.region.space(), accesses);
                }
                Details::new(message, Vec::new()).racing(work_item(other), race.is_hand_off)
            };
            let spans = [this.span, that.span];
            self.findings.add_many_detailed(race.kind, &spans, work_item(event), count, details);
        }
    }
}

fn origin(event: Event, group: u64, round_start: u64) -> Origin {
    if event.group != group {
        Origin::OtherGroup
    } else if event.time <= round_start {
        Origin::EarlierRound
    } else {
        Origin::ThisRound
    }
}

fn share_sub_group(one: Event, other: Event, grid: &Grid) -> bool {
    let (Actor::Item(x), Actor::Item(y)) = (one.actor, other.actor) else { return false };
    one.group == other.group && x / grid.sub_group_size == y / grid.sub_group_size
}

/// The event at the time that it ended: a copy's accesses last until the wait for it.
fn ended(event: Event, waits: &FxHashMap<(u64, u32), u64>) -> Event {
    let Actor::Copy(number) = event.actor else { return event };
    Event { time: waits.get(&(event.group, number)).copied().unwrap_or(u64::MAX), ..event }
}

fn describe(site: &Site, actor: Actor) -> String {
    let what = site.purpose.name();
    match actor {
        Actor::Copy(_) => format!("asynchronous copy's {what}"),
        Actor::Item(_) if site.ordering.is_some() && site.purpose != Purpose::Atomic => {
            format!("atomic {what}")
        }
        Actor::Item(_) => what.to_owned(),
    }
}
