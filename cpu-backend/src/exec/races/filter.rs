//! One thread's side of the race filter: it reads its journals into the summaries.
//!
//! A summary does not depend on the order of one epoch's accesses, so a journal is read only when
//! it is full or the epoch ends. In most kernels every group makes the same accesses to local
//! memory, and an epoch whose journal has been seen before is not read at all.
//!
//! Sub-group barriers need a second summary of local memory. The first then takes a whole sub-group
//! as one work-item. The second tells its work-items apart, and has an epoch for each sub-group that
//! steps at each of its barriers. The journal's order then matters.

use refkern_ir::{FENCE_GLOBAL, FENCE_LOCAL};
use rustc_hash::FxHashSet;

use super::{
    journal::Journal,
    numbering::Numbering,
    summary::{self, Accesses, EPOCHS, Places, Visit},
    suspicions::{Memory, Suspicions},
};
use crate::{
    abi::{
        Gang,
        journal::{Cursor, Entry, SUB_GROUP_BARRIER},
    },
    exec::{
        check::Copies,
        deal::{first_lanes, lanes},
    },
    lanes::{Role, SharedSpace, Tables},
    variant::MAX_WIDTH,
};

/// The most words of journals that a thread remembers.
const MAX_SEEN_WORDS: usize = 1 << 17;

pub struct Filter<'a> {
    journals: [Journal; 2],
    width: usize,
    /// The address of the thread's local memory.
    local_address: u64,
    seen: FxHashSet<Box<[u64]>>,
    seen_words: usize,
    /// The group's barriers so far that fenced local memory.
    local_barriers: u64,
    state: State<'a>,
}

struct State<'a> {
    suspicions: &'a Suspicions,
    numbering: Numbering,
    /// The linear id of the group that is running.
    group: u64,
    group_size: [u64; 3],
    /// Counts the barriers that fenced each space. Local memory's also steps with each group.
    epochs: [u64; 2],
    local: Vec<u64>,
    /// Whether `local` has any access of this epoch.
    has_local: bool,
    /// Present if the kernel has sub-group barriers. It starts afresh in each epoch of `local`.
    within: Option<WithinSubGroups>,
}

struct WithinSubGroups {
    summaries: Vec<u64>,
    /// Counts each sub-group's barriers.
    epochs: Vec<u64>,
}

impl<'a> Filter<'a> {
    pub fn new(
        suspicions: &'a Suspicions,
        numbering: Numbering,
        tables: &Tables,
        local_address: u64,
    ) -> Filter<'a> {
        let local = vec![0; suspicions.local.len()];
        let within = tables.synchronisation.has_sub_group_barriers.then(|| WithinSubGroups {
            summaries: local.clone(),
            epochs: vec![0; 1 << (numbering.own_bits - numbering.sub_group_bits)],
        });
        Filter {
            journals: [(); 2].map(|()| Journal::new(tables.filters_anything())),
            width: tables.width as usize,
            local_address,
            seen: FxHashSet::default(),
            seen_words: 0,
            local_barriers: 0,
            state: State {
                suspicions,
                numbering,
                group: 0,
                group_size: [1; 3],
                within,
                epochs: [0; 2],
                local,
                has_local: false,
            },
        }
    }

    /// The number of the work-item in a gang's lane 0.
    #[inline]
    pub fn first_id(&self, coordinates: [u64; 3]) -> u64 {
        self.state.numbering.first(self.state.group, self.state.group_size, coordinates)
    }

    /// Gives the journals to generated code.
    pub fn lend(&mut self, are_open: [bool; 2]) -> [Cursor; 2] {
        self.journals
            .iter_mut()
            .zip(are_open)
            .for_each(|(journal, is_open)| journal.set_open(is_open));
        self.journals.each_ref().map(|journal| journal.cursor)
    }

    /// Takes them back, and reads any that is full.
    pub fn take_back(&mut self, cursors: [Cursor; 2], copies: &Copies) {
        for space in SharedSpace::ALL {
            self.journals[space as usize].cursor = cursors[space as usize];
            if self.journals[space as usize].is_full() {
                self.read(space, copies);
            }
        }
    }

    /// The group, and its count of barriers that fenced local memory.
    pub fn local_epoch(&self) -> (u64, u64) {
        (self.state.group, self.local_barriers)
    }

    pub fn start_group(&mut self, linear_id: u64, size: [u64; 3]) {
        (self.local_barriers, self.state.group_size) = (0, size);
        (self.state.group, self.state.epochs[SharedSpace::Global as usize]) = (linear_id, 0);
    }

    /// Ends a group, or a batch of gangs.
    pub fn end_call(&mut self, copies: &Copies) {
        self.barrier(FENCE_LOCAL | FENCE_GLOBAL, copies);
    }

    pub fn barrier(&mut self, flags: u32, copies: &Copies) {
        if SharedSpace::Global.is_named_by(flags) {
            self.read(SharedSpace::Global, copies);
            self.state.epochs[SharedSpace::Global as usize] += 1;
        }
        if SharedSpace::Local.is_named_by(flags) {
            self.end_local_epoch(copies);
            self.local_barriers += 1;
        }
    }

    fn end_local_epoch(&mut self, copies: &Copies) {
        let journal = &mut self.journals[SharedSpace::Local as usize];
        let words = journal.words();
        if !words.is_empty() && !self.state.has_local && !copies.any_pending() {
            if self.seen.contains(words) {
                return journal.clear();
            }
            if self.seen_words + words.len() <= MAX_SEEN_WORDS {
                self.seen_words += words.len();
                self.seen.insert(words.into());
            }
        }
        self.read(SharedSpace::Local, copies);
        if std::mem::take(&mut self.state.has_local) {
            self.state.within.iter_mut().for_each(|within| within.summaries.fill(0));
            let epoch = &mut self.state.epochs[SharedSpace::Local as usize];
            *epoch = (*epoch + 1) % EPOCHS;
            if *epoch == 0 {
                self.state.local.fill(0);
            }
        }
    }

    /// Reads both journals, as must be done before a copy starts or ends.
    pub fn catch_up(&mut self, copies: &Copies) {
        SharedSpace::ALL.into_iter().for_each(|space| self.read(space, copies));
    }

    fn read(&mut self, space: SharedSpace, copies: &Copies) {
        let (journal, state) = (&mut self.journals[space as usize], &mut self.state);
        for (entry, coordinates, indices) in journal.entries(self.width) {
            let first_id = state.numbering.first(state.group, state.group_size, coordinates);
            if entry.role == SUB_GROUP_BARRIER {
                state.pass_sub_group_barrier(first_id, entry.mask);
                continue;
            }
            let mut accesses = Accesses {
                role: Role::ALL[entry.role as usize],
                bytes: entry.bytes.into(),
                mask: entry.mask,
                first_id,
                start: entry.address as i64,
                places: if indices.is_empty() {
                    Places::Stride(entry.stride)
                } else {
                    Places::Indices(indices, entry.scale.into())
                },
            };
            let (memory, address) = if space == SharedSpace::Local {
                (Memory::Local, self.local_address)
            } else {
                let (all, first) = (
                    &state.suspicions.addresses,
                    accesses.range(entry.mask.trailing_zeros() as usize).start,
                );
                match all.get(all.partition_point(|(range, _)| range.end <= first)) {
                    Some((range, index)) if range.contains(&first) => {
                        (Memory::Global(*index), range.start)
                    }
                    _ => continue,
                }
            };
            accesses.start = accesses.start.wrapping_sub_unsigned(address);
            state.visit(memory, &accesses, copies);
        }
        journal.clear();
    }

    /// Notes a gang's access to local memory in the journal, as generated code would have, so that
    /// the epoch may still be one that has been seen.
    pub fn note_local(&mut self, accesses: &Accesses<'_>, gang: *const Gang, copies: &Copies) {
        let mut indices = [0; MAX_WIDTH];
        lanes(accesses.mask).for_each(|lane| indices[lane] = accesses.range(lane).start as u32);
        let Accesses { bytes, role, mask, .. } = *accesses;
        let entry = Entry {
            bytes: bytes as u16,
            scale: 1,
            role: role as u16,
            mask,
            gang,
            address: self.local_address,
            stride: 0,
        };
        self.push_local(entry, &indices[..self.width], copies);
    }

    /// Likewise, that these lanes have passed a sub-group barrier that fences local memory.
    pub fn note_sub_group_barrier(&mut self, mask: u64, gang: *const Gang, copies: &Copies) {
        let role = SUB_GROUP_BARRIER;
        self.push_local(
            Entry { bytes: 0, role, scale: 0, mask, gang, address: 0, stride: 0 },
            &[],
            copies,
        );
    }

    fn push_local(&mut self, entry: Entry, indices: &[u32], copies: &Copies) {
        let journal = &mut self.journals[SharedSpace::Local as usize];
        journal.push(entry, indices);
        if journal.is_full() {
            self.read(SharedSpace::Local, copies);
        }
    }

    /// Filters an access that the runtime makes.
    pub fn visit(&mut self, memory: Memory, accesses: &Accesses<'_>, copies: &Copies) {
        if memory == Memory::Local && self.state.within.is_some() {
            self.read(SharedSpace::Local, copies);
        }
        self.state.visit(memory, accesses, copies);
    }
}

impl State<'_> {
    fn pass_sub_group_barrier(&mut self, first_id: u64, mask: u64) {
        let (Some(within), bits) = (&mut self.within, self.numbering.sub_group_bits) else {
            return;
        };
        for lane in first_lanes(mask, 1 << bits) {
            let sub_group = ((first_id + lane as u64) >> bits) as usize % within.epochs.len();
            within.epochs[sub_group] += 1;
        }
    }

    #[inline]
    fn visit(&mut self, memory: Memory, accesses: &Accesses<'_>, copies: &Copies) {
        let Some(granule_log) = self.suspicions.granule_log(memory) else { return };
        if copies.any_pending() {
            for range in lanes(accesses.mask).map(|lane| accesses.range(lane)) {
                if copies.meet(memory, &range, accesses.role) {
                    self.suspicions.suspect(memory, summary::granules(&range, granule_log));
                }
            }
        }
        let visit = Visit::new(
            accesses.role,
            self.epochs[memory.space() as usize],
            self.numbering.own_bits,
        );
        let is_copy = copies.current().is_some();
        match memory {
            Memory::Local if is_copy && !self.has_local => {}
            Memory::Local => self.visit_local(visit, accesses, granule_log, is_copy),
            Memory::Global(index) => {
                if self.suspicions.global[index]
                    .as_ref()
                    .is_some_and(|own| own.visit(visit, accesses, is_copy))
                {
                    self.suspicions.note_fresh();
                }
            }
        }
    }

    #[inline]
    fn visit_local(
        &mut self,
        visit: Visit,
        accesses: &Accesses<'_>,
        granule_log: u32,
        is_copy: bool,
    ) {
        self.has_local = true;
        let (summaries, suspicions) = (&mut self.local[..], self.suspicions);
        if is_copy {
            return accesses.for_each_granule(granule_log, |granule, _| {
                if visit.meets(summaries[granule]) {
                    suspicions.suspect(Memory::Local, granule..granule + 1);
                }
            });
        }
        if let Some(WithinSubGroups { summaries: own, epochs }) = &mut self.within {
            let Numbering { own_bits, sub_group_bits, .. } = self.numbering;
            return accesses.for_each_granule(granule_log, |granule, id| {
                let sub_group = id >> sub_group_bits;
                let inner =
                    Visit::new(accesses.role, epochs[sub_group as usize % epochs.len()], own_bits);
                let (is_across, is_within);
                (summaries[granule], is_across) = visit.within_team(summaries[granule], sub_group);
                (own[granule], is_within) = inner.within_team(own[granule], id);
                if is_across || is_within {
                    suspicions.suspect(Memory::Local, granule..granule + 1);
                }
            });
        }
        accesses.for_each_granule(
            granule_log,
            #[inline(always)]
            |granule, id| {
                let is_suspect;
                (summaries[granule], is_suspect) = visit.within_team(summaries[granule], id);
                if is_suspect {
                    suspicions.suspect(Memory::Local, granule..granule + 1);
                }
            },
        );
    }
}
