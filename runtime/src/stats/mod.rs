//! What a launch does at each line of its source, counted as a GPU would meet it.
//! `docs/stats.md` defines each count.

mod counting;
mod warp;

use std::{collections::BTreeMap, ops::AddAssign};

use serde::{Deserialize, Serialize};

pub use self::{counting::Counting, warp::Model};

/// The counts of one kernel, over one launch or several.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    /// The kernel's name.
    pub kernel: String,
    /// The GPU that is assumed.
    pub model: Model,
    /// How many launches are added up.
    pub launches: u64,
    /// The local size of the first.
    pub local: Vec<u64>,
    /// Their work-groups.
    pub groups: u64,
    /// The work-groups that the counts are of. They are fewer in a sample.
    pub counted_groups: u64,
    /// Whether a time limit stopped the counting.
    pub timed_out: bool,
    /// Whether work-items ran one at a time, as they do around a spin lock.
    pub ran_alone: bool,
    /// The text of each file that has lines, by its name.
    pub files: BTreeMap<String, String>,
    /// The lines that have code, in order.
    pub lines: Vec<Line>,
    /// The sums, which include code that has no line.
    pub totals: Counts,
    /// The accesses that reached global or local memory, in order.
    pub accesses: Vec<Access>,
}

/// One line of source that has code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// The file's name.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// What it did.
    #[serde(flatten)]
    pub counts: Counts,
}

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What some code did.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct Counts {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl AddAssign for Counts {
            fn add_assign(&mut self, other: Counts) {
                $(self.$name = self.$name.saturating_add(other.$name);)*
            }
        }

        impl Counts {
            /// The counts of doing it this many times.
            #[must_use]
            pub fn times(self, times: u64) -> Counts {
                Counts { $($name: self.$name.saturating_mul(times),)* }
            }
        }
    };
}

counts! {
    /// How often a work-item began the line.
    executions,
    /// How often a warp's work-items went different ways at a branch there.
    divergent,
    /// The distinct sectors of global memory that each access of each warp touched.
    sectors,
    /// The sectors that would hold the same bytes if they lay side by side.
    fewest_sectors,
    /// The passes over the banks of local memory, beyond the fewest possible.
    bank_conflicts,
    /// Bytes that work-items read from global memory.
    global_bytes_read,
    /// Bytes that they wrote there.
    global_bytes_written,
    /// Bytes that they read from local memory or wrote there.
    local_bytes,
    /// Additions, subtractions, multiplications, divisions and square roots; an `fma` is two.
    float_ops,
    /// Calls of the other math functions, for each component.
    math_calls,
    /// Arithmetic and bit operations on integers.
    integer_ops,
    /// Atomic operations.
    atomics,
    /// Barriers and collectives that a work-item came to.
    barriers,
    /// Reads and writes of images.
    image_accesses,
}

impl Counts {
    /// Float operations and math calls for each byte of global memory that was read or written.
    pub fn arithmetic_intensity(&self) -> Option<f64> {
        let bytes = self.bytes_moved();
        (bytes > 0).then(|| (self.float_ops + self.math_calls) as f64 / bytes as f64)
    }

    /// The bytes of global memory that were read or written.
    pub fn bytes_moved(&self) -> u64 {
        self.global_bytes_read + self.global_bytes_written
    }
}

/// One place in the source that reads or writes one sort of memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Access {
    /// Which it is.
    #[serde(flatten)]
    pub site: AccessSite,
    /// What it cost.
    #[serde(flatten)]
    pub cost: Cost,
}

/// What tells one [`Access`] from another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AccessSite {
    /// The file's name.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1.
    pub column: u32,
    /// The source that it is marked by.
    pub text: String,
    /// What it does.
    pub kind: AccessKind,
    /// Whether it reached local memory, and not global.
    pub is_local: bool,
    /// The bytes of one work-item's access.
    pub bytes: u64,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum AccessKind {
    Read,
    Write,
    Atomic,
}

/// An access's cost, in sectors of global memory or in passes over the banks of local memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    /// How often a warp made it.
    pub requests: u64,
    /// The sectors or the passes that they needed.
    pub needed: u64,
    /// The fewest that the same bytes could need.
    pub fewest: u64,
    /// The first request of those that waste most.
    pub worst: Option<Pattern>,
}

/// One warp's request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    /// The work-group's linear id.
    pub group: u64,
    /// The local linear id of the warp's first work-item.
    pub first_item: u64,
    /// The sectors or the passes that it needed.
    pub needed: u64,
    /// The fewest that it could need.
    pub fewest: u64,
    /// Each active work-item's place in the warp, and its byte offset in its allocation.
    pub offsets: Vec<(u32, i64)>,
}

impl Cost {
    /// Adds another thread's or another launch's requests.
    pub fn add(&mut self, other: Cost) {
        self.requests += other.requests;
        self.needed += other.needed;
        self.fewest += other.fewest;
        let rank =
            |own: &Pattern| (std::cmp::Reverse(own.needed - own.fewest), own.group, own.first_item);
        self.worst = self.worst.take().into_iter().chain(other.worst).min_by_key(rank);
    }
}

impl Stats {
    /// Adds the counts of a later launch of the same kernel.
    pub fn add(&mut self, later: Stats) {
        self.launches += later.launches;
        self.groups += later.groups;
        self.counted_groups += later.counted_groups;
        self.timed_out |= later.timed_out;
        self.ran_alone |= later.ran_alone;
        self.totals += later.totals;
        for (name, text) in later.files {
            self.files.entry(name).or_insert(text);
        }
        self.lines.extend(later.lines);
        self.accesses.extend(later.accesses);
        self.join_repeats();
    }

    /// Sorts the lines and the accesses, and adds up those that are listed twice.
    pub fn join_repeats(&mut self) {
        let mut lines = BTreeMap::<_, Counts>::new();
        for Line { file, line, counts } in self.lines.drain(..) {
            *lines.entry((file, line)).or_default() += counts;
        }
        self.lines.extend(lines.into_iter().map(|((file, line), counts)| Line {
            file,
            line,
            counts,
        }));
        let mut accesses = BTreeMap::<_, Cost>::new();
        for Access { site, cost } in self.accesses.drain(..) {
            accesses.entry(site).or_default().add(cost);
        }
        self.accesses.extend(accesses.into_iter().map(|(site, cost)| Access { site, cost }));
    }
}
