//! Counts the faults that generated code finds, which in some kernels are most operations.

use refkern_runtime::{
    FindingKind,
    backend::{Details, Grid},
};

use crate::{
    exec::log::{Log, ranked},
    lanes::{Action, Deferred, Fault, ImageFault, PointerFault, SiteId, SubGroupFault, Tables},
};

/// For each site, the faults that have only been counted.
#[derive(Default)]
pub struct Tallies(Vec<Option<Tally>>);

#[derive(Clone, Copy)]
struct Tally {
    /// A work-item whose fault here has been reported, by its rank in the launch.
    reported: [u64; 3],
    count: u64,
}

impl Fault {
    pub fn kind(&self) -> FindingKind {
        match self {
            Fault::Overflow(..) | Fault::Deferred(Deferred::Overflow(..)) => {
                FindingKind::SignedOverflow
            }
            Fault::DivideByZero(..) => FindingKind::DivideByZero,
            Fault::Deferred(Deferred::Conversion(..))
            | Fault::Poisoned(_)
            | Fault::WrongSpace(_) => FindingKind::InvalidConversion,
            Fault::SubGroup(SubGroupFault::Absent) => FindingKind::BarrierDivergence,
            Fault::Pointer { fault: PointerFault::Stale, .. } => FindingKind::UseAfterFree,
            Fault::Pointer { .. } | Fault::Image(ImageFault::Outside { .. }) => {
                FindingKind::OutOfBounds
            }
            Fault::ZeroStride
            | Fault::PrivateAtomic
            | Fault::SubGroup(_)
            | Fault::Image(_)
            | Fault::Deferred(Deferred::Argument(_)) => FindingKind::InvalidArgument,
            Fault::Undefined(..) => FindingKind::Uninitialized,
        }
    }
}

impl Tallies {
    /// Counts the faults of a gang, whose lowest work-item has this rank. Gives whether that one
    /// comes before any so far; then its own fault is left for the caller to report.
    pub fn count(&mut self, site: SiteId, rank: [u64; 3], faults: u32) -> bool {
        let index = site.as_u32() as usize;
        self.0.resize(self.0.len().max(index + 1), None);
        let is_first = self.0[index].is_none_or(|tally| rank < tally.reported);
        let tally = self.0[index].get_or_insert(Tally { reported: rank, count: 0 });
        tally.reported = tally.reported.min(rank);
        tally.count += u64::from(faults) - u64::from(is_first);
        is_first
    }

    pub fn finish(self, tables: &Tables, grid: &Grid, log: &mut Log) {
        for (site, tally) in tables.sites.values().zip(self.0) {
            if let (Action::Check(fault), Some(Tally { reported, count })) = (&site.action, tally) {
                let item = ranked(grid, reported);
                log.findings.add_many_detailed(
                    fault.kind(),
                    &[site.span],
                    item,
                    count,
                    Details::default,
                );
            }
        }
    }
}
