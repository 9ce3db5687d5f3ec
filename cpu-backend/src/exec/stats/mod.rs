//! A launch's statistics, from what its probes told.

mod tally;

use refkern_ir::{FunctionId, Verified};
use refkern_runtime::{
    backend::Launch,
    stats::{Access, AccessKind, AccessSite, Counting, Counts, Line, Stats},
};

pub use self::tally::Tallies;
use super::runner::Outcome;
use crate::{compiled::Compiled, lanes::ProbeKind};

/// The most characters of an access's source that are kept.
const LONGEST_TEXT: usize = 80;

pub fn gather(
    (module, kernel): (&Verified, FunctionId),
    compiled: &Compiled,
    (launch, counting): (&Launch<'_>, &Counting),
    outcome: &Outcome,
) -> Stats {
    let (grid, threads) = (&launch.grid, || outcome.logs.iter().map(|log| &log.tallies));
    let mut stats = Stats {
        kernel: module.functions[kernel].name.clone(),
        model: counting.model,
        launches: 1,
        local: grid.local[..grid.dims as usize].to_vec(),
        groups: grid.group_count(),
        counted_groups: threads().map(|own| own.groups).sum(),
        timed_out: outcome.is_interrupted(),
        ran_alone: compiled.tables.runs_alone,
        ..Stats::default()
    };
    for (index, probe) in compiled.tables.probes.iter().enumerate() {
        let mut tally = tally::Tally::default();
        threads().filter_map(|own| own.probes.get(index)).for_each(|own| tally.add(own));
        let counts = counts_of(&probe.kind, &tally);
        stats.totals += counts;
        let Some((span, file, line)) = probe.place else { continue };
        let Some(file) = module.sources.get(file) else { continue };
        if !stats.files.contains_key(file.name()) {
            stats.files.insert(file.name().to_owned(), file.text().to_owned());
        }
        stats.lines.push(Line { file: file.name().to_owned(), line, counts });
        let (ProbeKind::Access { kind, bytes } | ProbeKind::Copy { kind, bytes }) = probe.kind
        else {
            continue;
        };
        for (is_local, cost) in [false, true].into_iter().zip(tally.costs) {
            if cost.requests > 0
                && let Some(at) = module.sources.locate(span)
            {
                let marked = at.text.chars().skip(at.column.saturating_sub(1) as usize);
                let text = marked.take((at.width as usize).min(LONGEST_TEXT)).collect();
                let (file, column) = (at.file, at.column);
                let site = AccessSite { file, line, column, text, kind, is_local, bytes };
                stats.accesses.push(Access { site, cost });
            }
        }
    }
    stats.join_repeats();
    stats
}

fn counts_of(kind: &ProbeKind, tally: &tally::Tally) -> Counts {
    match *kind {
        ProbeKind::Straight(each) => {
            Counts { executions: tally.events, ..each.times(tally.lanes[0]) }
        }
        ProbeKind::Branch => Counts { divergent: tally.events, ..Counts::default() },
        ProbeKind::Access { kind, bytes } | ProbeKind::Copy { kind, bytes } => {
            let ([global, local], moved) = (&tally.costs, tally.lanes.map(|lanes| lanes * bytes));
            Counts {
                sectors: global.needed,
                fewest_sectors: global.fewest,
                bank_conflicts: local.needed - local.fewest,
                global_bytes_read: if kind == AccessKind::Write { 0 } else { moved[0] },
                global_bytes_written: if kind == AccessKind::Read { 0 } else { moved[0] },
                local_bytes: if kind == AccessKind::Atomic { 2 * moved[1] } else { moved[1] },
                ..Counts::default()
            }
        }
    }
}
