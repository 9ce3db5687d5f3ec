//! The undefined bits of memory, as one lane finds them.

use crate::exec::{bytes::Checked, check::ITEMS_UNDER_WAY, objects::Home, turn::Turn};

impl Turn<'_, '_> {
    /// The undefined bits of these bytes; `None` where there are none, unless `create`.
    #[inline]
    pub(super) fn shadow_of(&mut self, bytes: &Checked, create: bool) -> Option<Checked> {
        let run = self.state.checker.as_ref().map(|_| self.state.run)?;
        let object = &run.objects.placed[bytes.object];
        let base = match (object.home, object.allocation) {
            (Home::Private { .. }, _) => {
                bytes.base.wrapping_add(run.compiled.tables.private_bytes as usize)
            }
            (Home::Local(_), _) => bytes.base.wrapping_add(run.objects.local_bytes),
            (_, allocation) => {
                let (memory, start) = allocation?;
                let shadow = run.launch.memories[memory].shadow;
                if !create && shadow.is_clean() {
                    return None;
                }
                let all = shadow.bytes().map_err(|error| run.fail(error)).ok()?;
                all.as_ptr().cast::<u8>().cast_mut().wrapping_add(start)
            }
        };
        Some(Checked { base, ..*bytes })
    }

    /// Remembers that this lane has just loaded undefined bits, in case they come to matter.
    pub(super) fn note_undefined_load(&mut self, object: usize, offset: i64) {
        if let Some(checker) = &mut self.state.checker {
            let id = checker.first_id(self.record) + self.lane as u64;
            checker.undefined_loads.insert((self.site, id % ITEMS_UNDER_WAY), (id, object, offset));
        }
    }
}
