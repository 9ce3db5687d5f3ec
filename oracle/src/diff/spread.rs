//! What the violations in a buffer have in common, which often points at their cause.

use std::fmt;

use crate::BufferVerdict;
use refkern_runtime::Grid;

use crate::diff::Judgement;

/// Something that holds for all the violations in a buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Spread {
    /// No work-item stores there, so the device wrote where it must not.
    Untouched,
    /// They are at least nine in ten of the elements that the kernel may write.
    Everywhere,
    /// One work-item, with this global id, stored them.
    WorkItem(Vec<u64>),
    /// Each is element `component` of a run of `width`, whichever work-item stored it.
    VectorComponent { component: u64, width: u64 },
    /// Their work-items' global linear ids are `lane` modulo `width`.
    SimdLane { lane: u64, width: u64 },
    /// The group with this id stored them.
    Group(Vec<u64>),
    /// The work-item with this local id stored them, in several groups.
    LocalId(Vec<u64>),
    /// Their work-items are among the first or the last `depth` in a dimension.
    Edge { dimension: usize, is_last: bool, depth: u64 },
    /// Their work-items lie on several of the launch's outermost rows and columns.
    Border,
    /// None of the above holds; this many work-items stored them.
    Scattered { work_items: u64 },
}

/// A coincidence must be less likely than one in this many to be named.
const ODDS: f64 = 100.0;
/// An edge takes up at most one of this many parts of its dimension.
const EDGE_PARTS: u64 = 8;

impl Judgement {
    /// All that holds for the violations in one of the verdict's buffers; nothing if it has none.
    pub fn spread(&self, buffer: &BufferVerdict) -> Vec<Spread> {
        let Some(grid) = self.grid.filter(|_| !buffer.marks.is_empty()) else { return Vec::new() };
        let mut ids: Vec<u64> = buffer.marks.iter().filter_map(|mark| mark.work_item).collect();
        if ids.is_empty() {
            return vec![Spread::Untouched];
        }
        let stored = ids.len() as u64;
        ids.sort_unstable();
        ids.dedup();
        if let [only] = ids[..] {
            return vec![Spread::WorkItem(in_dims(&grid, grid.work_item_at(only).global))];
        }
        if buffer.decided.is_some_and(|(_, written)| stored * 10 >= written * 9) {
            return vec![Spread::Everywhere];
        }
        let indices: Vec<u64> = buffer.marks.iter().map(|mark| mark.index).collect();
        let groups = self.is_local_shared.then(|| by_group(&grid, &ids)).flatten();
        let found = [by_lane(&indices, &ids), groups, by_edge(&grid, &ids)];
        match found.into_iter().flatten().collect::<Vec<_>>() {
            none if none.is_empty() => vec![Spread::Scattered { work_items: ids.len() as u64 }],
            found => found,
        }
    }
}

fn in_dims(grid: &Grid, id: [u64; 3]) -> Vec<u64> {
    id[..grid.dims as usize].to_vec()
}

/// Whether `count` things would hardly all fall in the same of `places` by chance.
fn is_telling(places: u64, count: usize) -> bool {
    (places as f64).powf(count as f64 - 1.0) >= ODDS
}

/// The lane that all the numbers share, and the greatest width up to `widest` at which they do.
fn common_lane(numbers: &[u64], widest: u64) -> Option<(u64, u64)> {
    let differing = numbers.iter().fold(widest, |bits, number| bits | number ^ numbers[0]);
    let width = 1 << differing.trailing_zeros();
    is_telling(width, numbers.len()).then_some((numbers[0] % width, width))
}

fn by_lane(indices: &[u64], ids: &[u64]) -> Option<Spread> {
    match (common_lane(ids, 64), common_lane(indices, 16)) {
        // Where each work-item stores one element, its lane shows in the index too.
        (Some((lane, width)), _) => Some(Spread::SimdLane { lane, width }),
        (None, found) => {
            found.map(|(lane, width)| Spread::VectorComponent { component: lane, width })
        }
    }
}

fn by_group(grid: &Grid, ids: &[u64]) -> Option<Spread> {
    let first = grid.work_item_at(ids[0]);
    let mut items = ids.iter().map(|&id| grid.work_item_at(id));
    if grid.group_count() > 1 && items.clone().all(|item| item.group == first.group) {
        return Some(Spread::Group(in_dims(grid, first.group)));
    }
    (is_telling(grid.group_size(), ids.len()) && items.all(|item| item.local == first.local))
        .then(|| Spread::LocalId(in_dims(grid, first.local)))
}

fn by_edge(grid: &Grid, ids: &[u64]) -> Option<Spread> {
    let inset = |id: u64, dimension: usize, is_last: bool| {
        let place = grid.work_item_at(id).global[dimension] - grid.offset[dimension];
        if is_last { grid.global[dimension] - 1 - place } else { place }
    };
    let long = (0..3).filter(|&dimension| grid.global[dimension] >= EDGE_PARTS);
    let sides: Vec<_> =
        long.flat_map(|dimension| [(dimension, false), (dimension, true)]).collect();
    let edge = sides.iter().find_map(|&(dimension, is_last)| {
        let depth = ids.iter().map(|&id| inset(id, dimension, is_last)).max()? + 1;
        let parts = grid.global[dimension] / depth;
        (parts >= EDGE_PARTS && is_telling(parts, ids.len() + 1)).then_some(Spread::Edge {
            dimension,
            is_last,
            depth,
        })
    });
    let is_outermost = |&id: &u64| sides.iter().any(|&(d, is_last)| inset(id, d, is_last) == 0);
    edge.or_else(|| ids.iter().all(is_outermost).then_some(Spread::Border))
}

impl Spread {
    /// The variant's name in JSON, such as `simd-lane`.
    pub fn name(&self) -> &'static str {
        match self {
            Spread::Untouched => "untouched",
            Spread::Everywhere => "everywhere",
            Spread::WorkItem(_) => "work-item",
            Spread::VectorComponent { .. } => "vector-lane",
            Spread::SimdLane { .. } => "simd-lane",
            Spread::Group(_) => "group",
            Spread::LocalId(_) => "local-id",
            Spread::Edge { .. } => "edge",
            Spread::Border => "border",
            Spread::Scattered { .. } => "scattered",
        }
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Spread::Untouched => write!(f, "where no work-item stores"),
            Spread::Everywhere => write!(f, "everywhere"),
            Spread::WorkItem(id) => write!(f, "from work-item {id:?}"),
            Spread::VectorComponent { component: lane, width } => {
                write!(f, "in element {lane} of every {width}")
            }
            Spread::SimdLane { lane, width } => {
                write!(f, "from lane {lane} of every {width} work-items")
            }
            Spread::Group(id) => write!(f, "from group {id:?}"),
            Spread::LocalId(id) => write!(f, "from work-item {id:?} of a group"),
            Spread::Edge { dimension, is_last, depth } => {
                let end = if *is_last { "last" } else { "first" };
                write!(f, "at an edge, the {end} {depth} of dimension {dimension}")
            }
            Spread::Border => write!(f, "on the border of the launch"),
            Spread::Scattered { work_items } => write!(f, "scattered over {work_items} work-items"),
        }
    }
}
