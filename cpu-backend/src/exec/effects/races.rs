//! Shows the race checker what goes through the runtime: accesses, fences and barriers.

use std::ops::Range;

use refkern_ir::{MemoryScope, Ordering};

use crate::{
    exec::{
        bytes::Checked,
        check::Checker,
        deal::{first_lanes, lanes},
        races::{Access, Accesses, Memory, Places},
        turn::Turn,
    },
    lanes::{Action, Part, Role, SharedSpace},
};

impl Turn<'_, '_> {
    /// In a replay, keeps other threads from following accesses until this turn ends.
    pub(super) fn hold_history(&mut self) {
        let run = self.state.run;
        if self.shared.is_none() && run.compiled.tables.sites[self.site].is_seen_by_follower() {
            self.shared = run.replay.and_then(|replay| replay.hold());
        }
    }

    /// Saves bytes of an object that are about to be written, for a replay.
    #[inline]
    pub(super) fn save(&self, object: usize, offsets: impl Iterator<Item = i64>, len: u64) {
        let run = self.state.run;
        let Some((memory, start)) = run.objects.placed[object].allocation else { return };
        for offset in offsets.take_while(|_| !run.snapshot.is_whole()) {
            let at = start.wrapping_add_signed(offset as isize);
            if let Err(error) = run.snapshot.before_access(Some((memory, at..at + len as usize))) {
                return run.fail(error);
            }
        }
    }

    fn place_of(&self, bytes: &Checked) -> Option<(Memory, Range<u64>)> {
        let (memory, start) = Memory::of(&self.state.run.objects.placed[bytes.object])?;
        let at = (start + bytes.offset) as u64;
        Some((memory, at..at + bytes.len)).filter(|_| bytes.len > 0)
    }

    /// Whether undefined bits that this site reads here are the fault of a race.
    pub(super) fn is_excused(&self, bytes: &Checked) -> bool {
        let run = self.state.run;
        let (Some(replay), Some(suspicions), Some(checker)) =
            (run.replay, run.suspicions, &self.state.checker)
        else {
            return false;
        };
        self.place_of(bytes).is_some_and(|(memory, range)| {
            replay.excuses(suspicions, self.site, memory, checker.filter.local_epoch(), &range)
        })
    }

    /// The bits of a part of these bytes that are [excused](Self::is_excused).
    pub(super) fn excused_bits(&self, bytes: &Checked, part: &Part) -> u64 {
        let byte = |at: u32| Checked {
            offset: bytes.offset + i64::from(part.offset + at),
            len: 1,
            ..*bytes
        };
        (0..part.cell.size())
            .filter(|&at| self.is_excused(&byte(at)))
            .map(|at| 0xff << (8 * at))
            .sum()
    }

    /// Filters the accesses of a gang's lanes to one object. Gives false, with nothing done, if a
    /// replay must see them one by one.
    pub(super) fn observe_all(
        &mut self,
        object: usize,
        mask: u64,
        offsets: &[i64],
        stride: Option<i64>,
    ) -> bool {
        let (run, site) = (self.state.run, &self.state.run.compiled.tables.sites[self.site]);
        if run.replay.is_some_and(|replay| {
            replay.has_clocks && site.action.ordering().is_some()
                || replay.excused.sites.contains(&self.site)
        }) {
            return false;
        }
        let (Some(checker), Some(suspicions), Some((memory, start)), Some(role), true) = (
            &mut self.state.checker,
            run.suspicions,
            Memory::of(&run.objects.placed[object]),
            site.action.role(),
            site.is_filtered,
        ) else {
            return true;
        };
        let low = mask.trailing_zeros() as usize;
        let (start, places) = match stride {
            Some(stride) => (
                start + offsets[low].wrapping_sub(stride.wrapping_mul(low as i64)),
                Places::Stride(stride),
            ),
            None => (start, Places::Each(offsets)),
        };
        let first_id = checker.first_id(self.record);
        let accesses =
            Accesses { role, bytes: site.action.extent(), mask, first_id, start, places };
        if let Some(replay) = run.replay.filter(|replay| replay.follows[memory.space() as usize]) {
            let is_full =
                memory != Memory::Local && replay.hold().is_some_and(|shared| shared.is_full);
            if lanes(mask)
                .any(|lane| replay.may_follow(suspicions, memory, &accesses.range(lane), is_full))
            {
                return false;
            }
        }
        if memory == Memory::Local && run.replay.is_none() {
            checker.filter.note_local(&accesses, self.record.0.as_ptr().cast(), &checker.copies);
        } else {
            checker.filter.visit(memory, &accesses, &checker.copies);
        }
        true
    }

    /// Notes this lane's access, just after it was made. An atomic `writes` unless it is a
    /// compare-exchange that has failed.
    pub(super) fn observe(&mut self, bytes: &Checked, writes: bool) {
        let (run, site) = (self.state.run, &self.state.run.compiled.tables.sites[self.site]);
        // The races of a stray access are no second fault.
        let Some((memory, range)) =
            self.place_of(bytes).filter(|_| site.is_watched && !bytes.is_stray)
        else {
            return;
        };
        let (id, rank) = (self.own_id(), self.rank());
        let Some(Checker { filter, follower, copies, .. }) = self.state.checker.as_deref_mut()
        else {
            return;
        };
        let plain = if writes { Role::Write } else { Role::Read };
        if let Some(follower) = follower {
            let mut ordering = site.action.ordering();
            if let (Action::Atomic { .. }, Some(ordering), false) =
                (&site.action, &mut ordering, writes)
            {
                ordering.order = ordering.failure;
            }
            let access = Access {
                site: self.site,
                role: ordering
                    .map_or(plain, |_| if writes { Role::AtomicWrite } else { Role::AtomicRead }),
                bytes,
                memory,
                at: range.start,
                offset: bytes.offset - run.objects.placed[bytes.object].window.start,
                id,
                rank,
                local_epoch: filter.local_epoch(),
                ordering,
                is_texel: run.compiled.tables.is_image(bytes.object),
                is_store: writes && !matches!(site.action, Action::Atomic { is_store: false, .. }),
            };
            follower.access(&access, copies, self.shared.as_deref_mut());
        }
        if site.is_filtered {
            let (role, start) = (site.action.role().unwrap_or(plain), range.start as i64);
            let accesses = Accesses {
                role,
                bytes: bytes.len,
                mask: 1,
                first_id: id,
                start,
                places: Places::Stride(0),
            };
            filter.visit(memory, &accesses, copies);
        }
        // Straight code never looks at the clock, and a replay can be slow.
        if run.replay.is_some() && run.watchdog.expired() {
            self.interrupt();
        }
    }

    pub(super) fn fence(&mut self, flags: u32, ordering: Ordering) {
        let id = self.own_id();
        if let Some(Checker { follower: Some(follower), copies, .. }) =
            self.state.checker.as_deref_mut()
            && let Some(shared) = self.shared.as_deref_mut()
        {
            follower.fence(id, flags, ordering, copies, shared);
        }
    }

    /// The sub-groups of this turn's lanes have just passed a barrier.
    pub(super) fn sub_group_barrier(&mut self, flags: u32, scope: MemoryScope) {
        let size = self.state.run.compiled.variant.sub_group_size as usize;
        let Some(checker) = self.state.checker.as_deref_mut() else { return };
        let first = checker.first_id(self.record);
        let Checker { filter, follower, copies, .. } = checker;
        if SharedSpace::Local.is_named_by(flags) {
            filter.note_sub_group_barrier(self.mask, self.record.0.as_ptr().cast(), copies);
        }
        if let (Some(follower), Some(shared)) = (follower, self.shared.as_deref_mut()) {
            for lane in first_lanes(self.mask, size) {
                follower.sub_group_barrier(first + lane as u64, flags, scope, copies, shared);
            }
        }
    }

    /// The group has just passed a barrier, and this is its first work-item.
    pub(super) fn order(&mut self, flags: u32, scope: MemoryScope) {
        let id = self.own_id();
        let Some(Checker { filter, follower, copies, .. }) = self.state.checker.as_deref_mut()
        else {
            return;
        };
        filter.barrier(flags, copies);
        if let Some(follower) = follower {
            follower.meet(self.site);
            follower.barrier(id, flags, scope, copies, self.shared.as_deref_mut());
        }
    }

    /// The group has just met at a copy or a wait, which changes what later accesses race with.
    pub(super) fn meet(&mut self) {
        if let Some(Checker { filter, follower, copies, .. }) = self.state.checker.as_deref_mut() {
            filter.catch_up(copies);
            follower.iter_mut().for_each(|follower| follower.meet(self.site));
        }
    }
}
