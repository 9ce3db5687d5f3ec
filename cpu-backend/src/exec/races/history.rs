//! The accesses that one four-byte word has had in a replay.
//!
//! Accesses from one site to the same bytes make a *class*. A class keeps only as many as it takes
//! to give every finding: where only barriers order, a few stand for all.

use std::num::NonZeroU32;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::lanes::{Role, SiteId};

/// Once no more pairs of sites are wanted, a word with this many classes makes room.
const MAX_CLASSES: usize = 32;
/// How many of one role and mask then stay.
const MIN_LIKE_CLASSES: usize = 4;
/// The accesses that stay in a class once a write has come after them all.
const KEPT_BEHIND_WRITE: usize = 4;

/// One access's part in a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Past {
    pub id: u64,
    pub time: u64,
    /// What a plain store wrote to its bytes; otherwise 0.
    pub value: u32,
    /// The asynchronous copy that made it, if no work-item did.
    pub copy: Option<NonZeroU32>,
}

/// How a past access stands to the present one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Ordered,
    HandOff,
    Unordered,
}

/// What the accesses of a class have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Likeness {
    pub site: SiteId,
    pub role: Role,
    /// A bit for each byte of the word.
    pub bytes: u8,
}

/// An access that races with the present one.
#[derive(Clone, Copy)]
pub struct Rival {
    pub like: Likeness,
    pub past: Past,
    pub is_same_value: bool,
    pub is_hand_off: bool,
}

/// What the history must know of the access that is being added.
pub trait Present {
    fn standing(&self, past: &Past) -> Standing;
    /// Whether a short search shows that it is ordered.
    fn follows_closely(&self, past: &Past) -> bool;
    fn team(&self, past: &Past) -> u64;
    /// Whether it is this team's, and no barrier or wait has ordered it yet.
    fn is_under_way(&self, past: &Past) -> bool;
    /// Whether an atomic of this site has a scope that is inclusive with the present one's; with no
    /// `past`, whoever made it.
    fn is_inclusive(&self, site: SiteId, past: Option<&Past>) -> bool;
    /// Whether there is no more to learn of this site's races.
    fn is_settled(&self, site: SiteId) -> bool;
    fn has_raced(&self, site: SiteId) -> bool;
    fn has_enough_pairs(&self) -> bool;
    /// Whether a release may order one work-item's access, and not another's of the same class.
    fn has_clocks(&self) -> bool;
}

struct Class {
    like: Likeness,
    values_differ: bool,
    /// Whether they are atomics whose scopes are all inclusive, so that one speaks for the rest.
    is_in_one_scope: bool,
    /// The first accesses, which come before the word's `last_write`. Without clocks: the first
    /// accesses, which stand for the class before other teams.
    leading: u8,
    accesses: SmallVec<[Past; 1]>,
}

#[derive(Default)]
pub struct Word {
    classes: SmallVec<[Class; 2]>,
    /// The latest write that came after all the accesses before it.
    last_write: Option<Box<LastWrite>>,
}

struct LastWrite {
    write: Past,
    /// The latest access that is known to come after it. Along a chain of locks that one is near,
    /// while the way back to the write grows with every holder.
    successor: Option<Past>,
}

impl LastWrite {
    fn precedes(&mut self, now: Past, present: &impl Present) -> bool {
        let precedes = self.successor.is_some_and(|past| present.follows_closely(&past))
            || present.standing(&self.write) == Standing::Ordered;
        if precedes && now.copy.is_none() {
            self.successor = Some(now);
        }
        precedes
    }
}

fn bits_of(bytes: u8) -> u32 {
    (0..4).filter(|byte| bytes >> byte & 1 != 0).map(|byte| 0xff << (8 * byte)).sum()
}

/// Whether `new` is needed beside `kept`. Whatever comes next, if any access has another maker, or
/// another maker and another value, then so has one that is kept.
fn is_needed<'a>(
    new: &Past,
    kept: impl Iterator<Item = &'a Past>,
    maker: impl Fn(&Past) -> u64,
) -> bool {
    let (mut all, mut same_maker, mut same_value) = (0, 0, 0);
    for past in kept {
        let (maker, value) = (maker(past) == maker(new), past.value == new.value);
        if maker && value {
            return false;
        }
        (all, same_maker, same_value) =
            (all + 1, same_maker + u8::from(maker), same_value + u8::from(value));
    }
    all < 4 && same_maker < 2 && same_value < 2
}

impl Word {
    /// Adds an access, and to `rivals` one that it races with for each site and sort of race.
    pub fn add(
        &mut self,
        like: Likeness,
        now: Past,
        present: &impl Present,
        rivals: &mut Vec<Rival>,
    ) {
        let last_write = self.last_write.as_mut();
        let earlier_write =
            last_write.and_then(|last| last.precedes(now, present).then_some(last.write));
        let (mut is_after_all, mut has_hand_off) =
            (like.role == Role::Write && present.has_clocks(), false);
        let is_settled = present.is_settled(like.site);
        for class in &self.classes {
            let common = bits_of(class.like.bytes & like.bytes);
            let are_atomic = like.role.is_atomic() && class.like.role.is_atomic();
            let spokesman = class.is_in_one_scope.then(|| &class.accesses[0]);
            if common == 0
                || !(like.role.writes() || class.like.role.writes())
                || are_atomic && present.is_inclusive(class.like.site, spokesman)
                || is_settled && present.is_settled(class.like.site)
            {
                is_after_all = false;
                continue;
            }
            let are_stores = like.role == Role::Write && class.like.role == Role::Write;
            let skipped = if earlier_write.is_some() { class.leading.into() } else { 0 };
            for past in class.accesses[skipped..].iter().rev() {
                if earlier_write == Some(*past)
                    || are_atomic && present.is_inclusive(class.like.site, Some(past))
                {
                    continue;
                }
                let is_hand_off = match present.standing(past) {
                    Standing::Ordered => continue,
                    standing => standing == Standing::HandOff,
                };
                (is_after_all, has_hand_off) =
                    (is_after_all && is_hand_off, has_hand_off || is_hand_off);
                let is_same_value = are_stores && (past.value ^ now.value) & common == 0;
                let sort =
                    |rival: &Rival| (rival.like.site, rival.is_same_value, rival.is_hand_off);
                let rival = Rival { like: class.like, past: *past, is_same_value, is_hand_off };
                if !rivals.iter().any(|known| sort(known) == sort(&rival)) {
                    rivals.push(rival);
                }
                if !(is_hand_off || is_same_value && class.values_differ) {
                    break;
                }
            }
        }
        if is_after_all {
            self.put_behind(now, has_hand_off);
        }
        self.keep(like, now, present);
    }

    /// Whatever races with an access that comes before a write also races with that write. So the
    /// earlier ones need a look only then, and a few of them will do.
    fn put_behind(&mut self, write: Past, is_hand_off: bool) {
        for class in &mut self.classes {
            class.accesses.drain(..class.accesses.len().saturating_sub(KEPT_BEHIND_WRITE));
            class.leading = if is_hand_off { 0 } else { class.accesses.len() as u8 };
        }
        self.last_write = (!is_hand_off && !self.classes.is_empty())
            .then(|| Box::new(LastWrite { write, successor: None }));
    }

    fn keep(&mut self, like: Likeness, now: Past, present: &impl Present) {
        let Some(class) = self.classes.iter_mut().find(|class| class.like == like) else {
            let len = self.classes.len();
            if len >= MAX_CLASSES && len.is_power_of_two() && present.has_enough_pairs() {
                self.make_room(present);
            }
            let leading = (!present.has_clocks()).into();
            return self.classes.push(Class {
                like,
                values_differ: false,
                is_in_one_scope: like.role.is_atomic(),
                leading,
                accesses: [now].into(),
            });
        };
        let (leading, last) =
            (usize::from(class.leading), class.accesses[class.accesses.len() - 1]);
        class.values_differ |= last.value != now.value;
        class.is_in_one_scope =
            class.is_in_one_scope && present.is_inclusive(like.site, Some(&last));
        if present.has_clocks() {
            let is_repeated = (last.id, last.copy, last.value) == (now.id, now.copy, now.value);
            if is_repeated && class.accesses.len() > leading {
                class.accesses.pop();
            }
            return class.accesses.push(now);
        }
        if is_needed(&now, class.accesses[..leading].iter(), |past| present.team(past)) {
            class.accesses.insert(leading, now);
            class.leading += 1;
            return;
        }
        let (team, mut position) = (present.team(&now), 0);
        class.accesses.retain(|past| {
            position += 1;
            position <= leading || present.team(past) == team && present.is_under_way(past)
        });
        let under_way =
            class.accesses.iter().filter(|past| past.copy.is_none() && present.is_under_way(past));
        let is_needed = match now.copy {
            Some(_) => class.accesses.iter().all(|past| past.copy != now.copy),
            None => is_needed(&now, under_way, |past| past.id),
        };
        if is_needed {
            class.accesses.push(now);
        }
    }

    /// Of classes with one role and the same bytes, keeps a few whose races have been told, and a
    /// few of the others for each work-item.
    fn make_room(&mut self, present: &impl Present) {
        let mut counts: FxHashMap<(u8, u8, Option<u64>), usize> = FxHashMap::default();
        self.classes.retain(|Class { like, accesses, .. }| {
            let maker = if present.has_raced(like.site) { None } else { Some(accesses[0].id) };
            let count = counts.entry((like.role as u8, like.bytes, maker)).or_default();
            *count += 1;
            *count <= MIN_LIKE_CLASSES
        });
    }
}
