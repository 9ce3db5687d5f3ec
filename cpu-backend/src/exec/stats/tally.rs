//! One thread's counts for each probe.

use refkern_runtime::stats::{Cost, Model, Pattern};

use crate::{
    exec::{
        deal::{Record, lanes},
        objects::{Home, Placed},
        operands::Operands,
        run::Run,
    },
    lanes::ProbeKind,
    variant::MAX_WIDTH,
};

/// Each allocation has this many bits of addresses to itself, and starts in their middle.
const ALLOCATION_BITS: u32 = 42;

#[derive(Default)]
pub struct Tallies {
    pub(super) probes: Vec<Tally>,
    pub(super) groups: u64,
    /// The work-group at hand.
    group: u64,
    /// For each line and each of the group's gangs: the lanes of the warps that have gone different
    /// ways there since they began it.
    split: Vec<Vec<u64>>,
}

#[derive(Default)]
pub(super) struct Tally {
    /// The lines begun, or the warps that went different ways.
    pub events: u64,
    /// The work-items that came here; for an access, those that reached global and local memory.
    pub lanes: [u64; 2],
    pub costs: [Cost; 2],
}

impl Tally {
    pub fn add(&mut self, other: &Tally) {
        self.events += other.events;
        for space in 0..2 {
            self.lanes[space] += other.lanes[space];
            self.costs[space].add(other.costs[space].clone());
        }
    }
}

/// One warp's accesses to one sort of memory.
struct Request {
    len: usize,
    lanes: [u8; MAX_WIDTH],
    addresses: [u64; MAX_WIDTH],
}

impl Request {
    const EMPTY: Request = Request { len: 0, lanes: [0; _], addresses: [0; _] };

    fn push(&mut self, lane: usize, address: u64) {
        (self.lanes[self.len], self.addresses[self.len]) = (lane as u8, address);
        self.len += 1;
    }
}

/// Which of global and local memory an object is in, and the address that counts give its offset 0.
/// Allocations start at a multiple of any sector, as they do on a GPU.
fn base_of(object: &Placed) -> Option<(usize, u64)> {
    let middle = 1 << (ALLOCATION_BITS - 1);
    match (object.home, object.allocation) {
        (Home::Local(offset), _) => Some((1, middle + offset as u64)),
        (_, Some((memory, at))) => {
            Some((0, ((memory as u64) << ALLOCATION_BITS) + middle + at as u64))
        }
        _ => None,
    }
}

fn address_of(base: u64, offset: u64) -> u64 {
    let farthest = 1 << (ALLOCATION_BITS - 2);
    base.wrapping_add_signed((offset as i64).clamp(-farthest, farthest))
}

impl Tallies {
    pub fn start_group(&mut self, group: u64) {
        (self.group, self.groups) = (group, self.groups + 1);
    }

    /// Takes what the lanes of `mask` tell a probe.
    pub(in crate::exec) fn count(
        &mut self,
        run: &Run<'_>,
        index: usize,
        (record, group): (Record<'_>, [u64; 3]),
        mask: u64,
        operands: &Operands<'_>,
    ) {
        let Some(model) = run.launch.counting.map(|counting| &counting.model) else { return };
        let (probes, width) = (&run.compiled.tables.probes, run.compiled.variant.width);
        self.probes.resize_with(probes.len(), Tally::default);
        let ([x, y, z], size) = (record.coordinates(0), run.launch.grid.local_size_of(group));
        let first_item = (z * size[1] + y) * size[0] + x;
        let one_warp = u64::MAX >> (64 - model.warp);
        let warps = (0..width).step_by(model.warp as usize).filter(|at| mask & one_warp << at != 0);
        let (probe, gang) = (&probes[index], (first_item / u64::from(width)) as usize);
        match probe.kind {
            ProbeKind::Straight(_) => {
                let beginning = mask & !operands.nonzero_lanes(0, mask);
                let tally = &mut self.probes[index];
                tally.lanes[0] += u64::from(mask.count_ones());
                tally.events += u64::from(beginning.count_ones());
                let of_line = self.split.get_mut(probe.line_number);
                if let Some(split) = of_line.and_then(|gangs| gangs.get_mut(gang)) {
                    for warp in warps.map(|at| one_warp << at).filter(|warp| warp & beginning != 0)
                    {
                        *split &= !warp;
                    }
                }
            }
            ProbeKind::Branch => {
                let taken = operands.nonzero_lanes(0, mask);
                for warp in warps.map(|at| one_warp << at) {
                    if taken & warp != 0 && taken & warp != mask & warp {
                        let split = self.split_at(probe.line_number, gang);
                        // `a && b` has several branches, which count as one.
                        let is_new = *split & warp == 0 || probe.place.is_none();
                        *split |= warp;
                        self.probes[index].events += u64::from(is_new);
                    }
                }
            }
            ProbeKind::Access { bytes, .. } => {
                for at in warps {
                    let mut requests = [Request::EMPTY; 2];
                    let mut pending = mask & one_warp << at;
                    while pending != 0 {
                        let together = operands.same_object(pending);
                        pending ^= together;
                        let object = operands.get(0, together.trailing_zeros() as usize) as usize;
                        let Some((space, base)) = run.objects.placed.get(object).and_then(base_of)
                        else {
                            continue;
                        };
                        for lane in lanes(together) {
                            let address = address_of(base, operands.get(1, lane));
                            requests[space].push(lane - at as usize, address);
                        }
                    }
                    for (space, request) in requests.iter().enumerate().filter(|own| own.1.len > 0)
                    {
                        self.add(model, (index, space), request, bytes, first_item + u64::from(at));
                    }
                }
            }
            ProbeKind::Copy { bytes, .. } => {
                let lane = mask.trailing_zeros() as usize;
                let [object, offset, count, stride] = [0, 1, 2, 3].map(|at| operands.get(at, lane));
                let Some(object) = run.objects.placed.get(object as usize) else { return };
                let Some((space, base)) = base_of(object) else { return };
                // A longer copy is a fault, and must not take for ever to count.
                let count = count.min(object.window.end.abs_diff(object.window.start) / bytes);
                for first in (0..count).step_by(model.warp as usize) {
                    let mut request = Request::EMPTY;
                    for element in first..count.min(first + u64::from(model.warp)) {
                        let offset = offset.wrapping_add(element.wrapping_mul(stride));
                        request.push(request.len, address_of(base, offset));
                    }
                    self.add(model, (index, space), &request, bytes, 0);
                }
            }
        }
    }

    fn split_at(&mut self, line: usize, gang: usize) -> &mut u64 {
        self.split.resize_with(self.split.len().max(line + 1), Vec::new);
        let gangs = &mut self.split[line];
        gangs.resize(gangs.len().max(gang + 1), 0);
        &mut gangs[gang]
    }

    fn add(
        &mut self,
        model: &Model,
        (index, space): (usize, usize),
        request: &Request,
        bytes: u64,
        first_item: u64,
    ) {
        let mut sorted = request.addresses;
        let sorted = &mut sorted[..request.len];
        sorted.sort_unstable();
        let (needed, fewest) =
            if space == 0 { model.sectors(sorted, bytes) } else { model.passes(sorted, bytes) };
        let tally = &mut self.probes[index];
        tally.lanes[space] += request.len as u64;
        let cost = &mut tally.costs[space];
        cost.requests += 1;
        cost.needed += needed;
        cost.fewest += fewest;
        if cost.worst.as_ref().is_none_or(|worst| needed - fewest > worst.needed - worst.fewest) {
            let offset = |address: &u64| {
                (address % (1 << ALLOCATION_BITS)) as i64 - (1 << (ALLOCATION_BITS - 1))
            };
            let lanes = request.lanes[..request.len].iter().map(|&lane| lane.into());
            let offsets = lanes.zip(request.addresses.iter().map(offset)).collect();
            cost.worst = Some(Pattern { group: self.group, first_item, needed, fewest, offsets });
        }
    }
}
