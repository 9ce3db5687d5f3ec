//! The values that work-items exchange when they meet at a collective.
//!
//! OpenCL promises who takes part in two cases. If the whole sub-group comes to the function in the
//! same iteration, all of it does. If only a part comes, it does so together provided that it has
//! taken every branch alike. Work-items that have parted may or may not be brought together again,
//! be that in the same iteration or in different ones.

use refkern_ir::{Among, Collective, Fold, Scalar};

use super::{
    Cause, Dealing,
    code::{Exchange, Site},
    group::Group,
    item::Stopped,
    ops::{Outcome, fold::Folding},
    value::{Bits, Set},
};
use crate::FloatRules;

/// One work-item's part in a collective.
struct Lane {
    id: u64,
    x: Set,
    /// The id that it reads from.
    source: Set,
    /// Those that are sure to be together have the same.
    trail: Option<u64>,
}

impl Group<'_, '_> {
    /// Gives the members that are `present` their results.
    pub(super) fn exchange(
        &mut self,
        site: Site,
        exchange: &Exchange,
        present: &[usize],
        is_whole: bool,
    ) -> Result<(), Stopped> {
        let (pass, &Exchange { op, among, to, x, source, .. }) = (self.pass, exchange);
        if !is_whole && (among != Among::Active || self.timeline.is_some()) {
            return Err(pass.give_up(Cause::Meeting, site));
        }
        let lane = |&item: &usize| {
            let path = &self.members[item].path;
            let id = if among == Among::WorkGroup { item } else { item % self.width() };
            let trail = pass.code.trail.filter(|_| !is_whole);
            let trail = trail.map_or(Some(0), |trail| path.get(trail).exact());
            Lane {
                id: id as u64,
                x: path.get(x).shared(),
                source: path.get(source).shared(),
                trail,
            }
        };
        let lanes: Vec<Lane> = present.iter().map(lane).collect();
        let is_by_local_id =
            among == Among::WorkGroup && !matches!(op, Collective::Fold(Fold::Reduce, _));
        let is_open = !is_whole && self.may_mingle(exchange, present[0], &lanes);
        let results = match op {
            _ if is_by_local_id && pass.dealing == Dealing::InAnyOrder => {
                vec![Err(Cause::Dealing); lanes.len()]
            }
            Collective::Shuffle => {
                lanes.iter().map(|to| read(exchange, &lanes, to, is_open)).collect()
            }
            _ if is_open => vec![Err(Cause::Active); lanes.len()],
            _ => results(exchange, &lanes, pass.rules),
        };
        for (&item, result) in present.iter().zip(results) {
            self.members[item].path.registers[to as usize] = result.unwrap_or_else(|cause| {
                self.doubts.insert((cause, site));
                Set::anything(if op == Collective::Ballot { Scalar::U64 } else { exchange.scalar })
            });
        }
        Ok(())
    }

    /// Whether a device may have others take part than just these, which are a part of a sub-group.
    fn may_mingle(&mut self, exchange: &Exchange, item: usize, lanes: &[Lane]) -> bool {
        let index = item / self.width();
        let mask = lanes.iter().fold(0, |mask, lane| mask | 1 << lane.id);
        let earlier = self.sub_groups[index].visitors.insert(exchange.origin, mask);
        let has_newcomer = earlier.is_some_and(|earlier| mask & !earlier != 0);
        let key = (self.id, index as u32, exchange.origin);
        // The earlier meetings there were open too, which takes another pass.
        if has_newcomer {
            self.hazards.mingled.insert(key);
        }
        let have_parted = lanes.iter().any(|lane| !lane.is_with(&lanes[0]));
        if have_parted && lanes.len() > 1 {
            self.hazards.mingled.insert(key);
            return true;
        }
        has_newcomer || self.pass.known.hazards.mingled.contains(&key)
    }
}

impl Lane {
    fn is_with(&self, other: &Lane) -> bool {
        self.id == other.id || (self.trail.is_some() && self.trail == other.trail)
    }
}

/// For lanes that are sure to be all who take part, in the order of their ids.
fn results(exchange: &Exchange, lanes: &[Lane], rules: &FloatRules) -> Vec<Outcome> {
    let is_uniform = |of: fn(&Lane) -> Set| {
        let first = of(&lanes[0]);
        let is_one = first.exact().is_some() || first.pointer().is_some_and(|to| to.span == 0);
        is_one && lanes.iter().all(|lane| of(lane) == first)
    };
    let common = match exchange.op {
        Collective::Fold(fold, combine) => {
            return folded(fold, lanes, || Folding::new(combine, exchange.scalar, rules));
        }
        Collective::Ballot => Ok(ballot(lanes)),
        Collective::Broadcast if is_uniform(|lane| lane.source) => {
            read(exchange, lanes, &lanes[0], false)
        }
        Collective::Uniform if is_uniform(|lane| lane.x) => Ok(lanes[0].x),
        _ => Err(Cause::NotUniform),
    };
    vec![common; lanes.len()]
}

fn folded<'a>(fold: Fold, lanes: &[Lane], start: impl Fn() -> Folding<'a>) -> Vec<Outcome> {
    let size = if let Fold::Clustered(size) = fold { size.into() } else { u64::MAX };
    let mut results = Vec::with_capacity(lanes.len());
    for cluster in lanes.chunk_by(|one, other| one.id / size == other.id / size) {
        let (mut folding, end) = (start(), results.len() + cluster.len());
        for lane in cluster {
            results.extend((fold == Fold::Exclusive).then(|| folding.result()));
            folding.take(lane.x);
            results.extend((fold == Fold::Inclusive).then(|| folding.result()));
        }
        results.resize(end, folding.result());
    }
    results
}

fn ballot(lanes: &[Lane]) -> Set {
    let bits = |has: fn(Option<u64>) -> bool| {
        let set = lanes.iter().filter(|lane| has(lane.x.exact()));
        set.fold(0, |bits, lane| bits | 1 << lane.id)
    };
    Bits::between(8, bits(|x| x.is_some_and(|x| x != 0)), bits(|x| x != Some(0))).into()
}

/// What `reader` gets from the id that it names.
fn read(exchange: &Exchange, lanes: &[Lane], reader: &Lane, is_open: bool) -> Outcome {
    let (sources, mut joined) = (reader.source.bits(4), None::<Set>);
    for id in sources.members() {
        let source = lanes.binary_search_by_key(&id, |lane| lane.id).map(|at| &lanes[at]);
        let x = match source {
            Ok(source) if source.is_with(reader) => source.x,
            _ if is_open => return Err(Cause::Active),
            // The reference has shown that such a value has no effect.
            _ if sources.span == 0 => return Ok(Set::anything(exchange.scalar)),
            _ => return Err(Cause::Inactive),
        };
        joined = Some(joined.map_or(x, |joined| joined.join(x, Some(exchange.scalar))));
    }
    Ok(joined.unwrap_or(Set::Any))
}
