//! Picks the gang width. More lanes spread the cost of uniform work, branches and latency; but
//! each needs registers, and compile time grows with them.

use refkern_ir::with_stack;

use crate::{
    lanes::{Action, ConstructKind, Inst, Pure, Region, Val},
    pipeline::Widened,
    variant::WIDTHS,
};

/// From this many statements on, with calls inlined, a kernel seldom gets more than four lanes.
const LARGE: u64 = 20_000;

/// The width at which a kernel is first looked at. If it is wrong, the passes run again.
pub fn first_guess(statements: u64) -> u32 {
    if statements < LARGE { 16 } else { WIDTHS[0] }
}

/// What the code holds when all goes well. Sizes are in vectors, at four lanes.
#[derive(Default)]
struct Load {
    work: usize,
    /// The most that a loop carries from round to round.
    carried: usize,
    barriers: usize,
    repeats: bool,
    /// Whether lanes walk through memory far apart, each a stream for the caches to follow.
    has_streams: bool,
    /// Whether it calls the math library, which costs less a lane the more lanes there are.
    calls: bool,
}

pub fn best(widened: &Widened) -> u32 {
    if widened.tables.runs_alone {
        return WIDTHS[0];
    }
    let mut load = Load::default();
    load.add(widened, &widened.func.body, false);
    // Little outlives a barrier, so that only compile time minds the whole.
    match ((load.work / (1 + load.barriers)).max(load.work / 8), load.carried) {
        (..=48, ..=1) if !load.has_streams => 32,
        (..=150, 0) if load.calls => 32,
        // Straight code is mostly one chain, whose latency only more lanes can hide.
        (..=400, 0) if !load.has_streams && load.barriers == 0 && !load.repeats => 32,
        (..=150, ..=2) => 16,
        (..=800, ..=8) => 8,
        _ => 4,
    }
}

impl Load {
    fn add(&mut self, widened: &Widened, region: &Region, repeats: bool) {
        let values = &widened.func.values;
        let size =
            |&val: &Val| if values[val].wide { values[val].ty.size() as usize / 4 } else { 0 };
        for inst in &region.insts {
            match inst {
                Inst::Pure(val) => {
                    self.work += size(val);
                    self.calls |=
                        size(val) > 0 && matches!(values.def(*val), Some((Pure::Call(_), _)));
                }
                Inst::Effect(effect) => {
                    self.work +=
                        2 * effect.args.iter().chain(&effect.results).map(size).sum::<usize>();
                    let action = &widened.tables.sites[effect.site].action;
                    self.barriers += usize::from(matches!(action, Action::Barrier { .. }));
                    let stride =
                        effect.direct.as_ref().map(|direct| values.constant(direct.stride));
                    self.has_streams |= repeats && stride == Some(None);
                }
                Inst::Construct(construct) => with_stack(|| match &construct.kind {
                    ConstructKind::Loop { params, .. } => {
                        self.carried = self.carried.max(params.iter().map(size).sum());
                        self.repeats = true;
                        self.add(widened, &construct.body, true);
                    }
                    ConstructKind::Attempt { .. } => self.add(widened, &construct.body, repeats),
                    _ => construct.regions().for_each(|inner| self.add(widened, inner, repeats)),
                }),
                _ => {}
            }
        }
    }
}
