//! Shows one lane's access to the race filter, or in a replay to the exact history.

use refkern_runtime::{FindingKind, backend::Details};

use crate::{
    exec::{
        bytes::Checked,
        check::{Access, Past},
        objects::describe,
        turn::Turn,
    },
    lanes::Purpose,
};

impl Turn<'_, '_> {
    /// Notes this lane's access, just after it was made.
    pub(super) fn observe(&mut self, bytes: &Checked, purpose: Purpose) {
        let run = self.state.run;
        // The races of a stray access are no second fault.
        let is_filtered = run.compiled.tables.sites[self.site].is_filtered && !bytes.is_stray;
        let Some(checker) = self.state.checker.as_mut().filter(|_| is_filtered) else { return };
        let (object, id) =
            (&run.objects.placed[bytes.object], checker.first_id(self.record) + self.lane as u64);
        if run.is_replay {
            // Straight code never looks at the clock, and this can be slow.
            if run.watchdog.expired() {
                return self.interrupt();
            }
            let Some((memory, at)) = checker.followed(object, bytes.offset, bytes.len) else {
                return;
            };
            let Some(history) = &mut checker.history else { return };
            let epoch = if memory.is_some() { checker.global_epoch } else { checker.local_epoch };
            let access = Access { site: self.site, purpose, bytes, memory, at, id, epoch };
            for (past, kind) in history.add(access, checker.local_id_bits, &checker.copies) {
                self.report_race(bytes, purpose, past, kind);
            }
            return;
        }
        checker.filter(object, bytes.len, purpose, std::iter::once((id, bytes.offset)));
        if checker.copies.current().is_some() {
            checker.suspect(object, bytes.offset, bytes.len);
        }
    }

    fn report_race(&mut self, bytes: &Checked, purpose: Purpose, past: Past, kind: FindingKind) {
        let (run, item) = (self.state.run, self.work_item());
        let Some(checker) = &self.state.checker else { return };
        let (sites, other) = (&run.compiled.tables.sites, checker.work_item(past.id));
        let across_groups = other.group != item.group;
        let orders = [(past.site, self.site), (self.site, past.site)];
        let hand_off = across_groups
            && checker.history.as_ref().is_some_and(|history| {
                orders.into_iter().any(|(from, to)| history.may_hand_off(from, to))
            });
        self.state.log.findings.add_detailed(
            kind,
            &[sites[self.site].span, sites[past.site].span],
            item,
            || {
                let at = bytes.offset - run.objects.placed[bytes.object].window.start;
                let maker = match past.copy {
                    Some(_) => "an asynchronous copy".to_owned(),
                    None if across_groups => "a work-item of another group".to_owned(),
                    None if checker.copies.current().is_some() => {
                        "a work-item, with no barrier between".to_owned()
                    }
                    None => "another work-item, with no barrier on that memory between".to_owned(),
                };
                let value =
                    if kind == FindingKind::SameValueRace { " of the same value" } else { "" };
                let (name, len) = (describe(run.compiled, bytes.object), bytes.len);
                let (own, theirs) = (purpose.name(), past.purpose.name());
                let access = format!("{len}-byte {own} at byte {at} of {name}");
                let message = format!("{access} races with the {theirs}{value} by {maker}");
                Details::new(message, sites[self.site].calls.to_vec()).racing(other, hand_off)
            },
        );
    }
}
