//! Which USM a launch with indirect access can reach.
//!
//! SYCL turns that access on for every kernel. To bind all live allocations would make each launch
//! slow, and suspect of a conflict with every other. So a launch gets those whose addresses it can
//! find, unless looking for them would cost more, or the kernel computes addresses from numbers.

use std::sync::Arc;

use refkern_runtime::backend::LaunchArg;
use rustc_hash::FxHashSet;

use super::{Launch, Pointer};
use crate::core::{
    context::Context,
    error::Result,
    memory::{Area, Rows, Shared, SharedKind, in_flight},
    program::PointerSource,
};

/// About as many bytes can be searched in the time that it takes to bind one allocation, and to
/// launch at all.
const BYTES_FOR_AN_ALLOCATION: usize = 2 << 10;
const BYTES_FOR_A_LAUNCH: usize = 64 << 10;

/// A launch may follow pointers to any of the context's allocations of these kinds.
pub(super) struct Indirect {
    pub context: Arc<Context>,
    pub kinds: Vec<SharedKind>,
}

impl Launch {
    /// Adds what indirect access reaches. That depends on memory's contents, so the launch is about
    /// to run.
    pub(super) fn reach_indirectly(&mut self) -> Result {
        let usage = self.entry.usage().of_reached();
        let Some(indirect) = self.indirect.take().filter(|_| usage.reads || usage.writes) else {
            return Ok(());
        };
        let found = indirect.search(self)?;
        let found = found.unwrap_or_else(|| indirect.context.shared.all_of(&indirect.kinds));
        let pointer = |shared: &Shared| Pointer::to_shared(shared, shared.area.addresses.start);
        self.reached.extend(found.iter().map(|shared| Pointer { usage, ..pointer(shared) }));
        Ok(())
    }
}

impl Indirect {
    /// `None` if it may be any.
    fn search(&self, launch: &Launch) -> Result<Option<Vec<Arc<Shared>>>> {
        let (all, source) = (&self.context.shared, launch.entry.pointer_source());
        if source == PointerSource::Arithmetic {
            return Ok(None);
        }
        let (mut found, mut known) = (Vec::new(), FxHashSet::default());
        let mut search = |bytes: &[u8]| -> Vec<Area> {
            let mut named = all.named_in(bytes);
            named.retain(|new| self.kinds.contains(&new.kind) && known.insert(Arc::as_ptr(new)));
            found.extend_from_slice(&named);
            named.iter().map(|shared| shared.area.clone()).collect()
        };
        let read = launch.pointers().filter(|pointer| pointer.usage.reads);
        let mut pending = Vec::from_iter(read.map(|pointer| pointer.area.clone()));
        for arg in &launch.args {
            if let LaunchArg::Value(bytes) = arg {
                pending.extend(search(bytes));
            }
        }
        let mut budget = BYTES_FOR_A_LAUNCH + BYTES_FOR_AN_ALLOCATION * all.count();
        while let Some(area) = pending.pop().filter(|_| source == PointerSource::Memory) {
            let Some(left) = budget.checked_sub(area.len()) else { return Ok(None) };
            budget = left;
            let _loan = in_flight::borrow(&Rows::one(&area.addresses), false);
            pending.extend(search(&area.buffer()?.read()?));
        }
        Ok(Some(found))
    }
}
