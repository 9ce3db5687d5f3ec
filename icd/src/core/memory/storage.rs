//! Allocations, and areas of them.

use std::{
    ops::Range,
    ptr::{self, NonNull},
    sync::{
        Arc, LazyLock, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use refkern_runtime::{Buffer, FindingKind, MemoryKind};

use super::{
    Command, Footprint, History, Rows, SharedKind,
    canaries::Canaries,
    claims::Claims,
    in_flight,
    pool::Block,
    raw::{self, len_of, meet},
};
use crate::core::{
    error::{Error, Result},
    order::{Turn, Users},
    platform::Platform,
};

/// One history serves all of the program's own memory, since buffers and copies may share any of
/// it.
pub(super) static HOST_HISTORY: LazyLock<Arc<History>> =
    LazyLock::new(|| Arc::new(History::new(None)));

/// One allocation.
pub struct Storage {
    pub bytes: Buffer<u8>,
    /// The addresses of `bytes`.
    pub addresses: Range<u64>,
    /// The commands that were given it as SVM or USM.
    pub users: Users,
    pub history: Arc<History>,
    /// Whether the host reaches it only through commands, so that the checks know what is
    /// unwritten.
    pub is_tracked: bool,
    /// Whether the host and several launches may use it at once, through atomics.
    pub has_atomics: bool,
    /// For memory that the host should not write, but can.
    pub(super) canaries: Option<Canaries>,
    /// The mappings whose map command has run, and whose unmap command has not; and whether
    /// each is for writing.
    pub(super) mapped: Mutex<Vec<(Rows, bool)>>,
    pub(super) claims: Mutex<Claims>,
    /// For the program's own memory, found out on first need.
    is_writable: OnceLock<bool>,
    is_freed: AtomicBool,
    // Declared after `bytes`, which must not outlive it.
    source: Source,
}

/// Whose an allocation's bytes are.
enum Source {
    Runtime,
    Pool(Block),
    Program,
}

impl Storage {
    /// Memory that nobody has written.
    pub fn tracked(platform: &Platform, len: usize) -> Result<Area> {
        let bytes = platform.device.alloc(MemoryKind::Shared, len)?;
        Ok(Storage::of(bytes, Source::Runtime, true).into_area())
    }

    pub fn copy_of(platform: &Platform, data: &[u8]) -> Result<Area> {
        let bytes = platform.device.alloc_from(MemoryKind::Shared, data)?;
        Ok(Storage::of(bytes, Source::Runtime, true).into_area())
    }

    /// A program's resident globals, with the bytes and the name of each variable.
    pub fn resident(bytes: Buffer<u8>, variables: Vec<(Range<u64>, String)>) -> Area {
        let mut storage = Storage::of(bytes, Source::Runtime, true);
        storage.history = Arc::new(History::new(Some(storage.addresses.clone())).with(variables));
        storage.into_area()
    }

    /// SVM or USM. The kinds that the host may write unseen count as written.
    pub fn pooled(platform: &Platform, len: usize, kind: SharedKind) -> Result<Area> {
        let is_tracked = matches!(kind, SharedKind::CoarseSvm | SharedKind::Device);
        let (block, device) = (Block::new(len)?, &platform.device);
        // SAFETY: the storage owns the bytes, and drops them last; commands hold the storage.
        let bytes = unsafe {
            match is_tracked {
                true => device.wrap_unwritten(block.start(), len),
                false => device.wrap(block.start(), len),
            }
        }?;
        let mut storage = Storage::of(bytes, Source::Pool(block), is_tracked);
        storage.has_atomics = kind == SharedKind::AtomicSvm;
        if storage.has_atomics {
            storage.history =
                Arc::new(History::new(Some(storage.addresses.clone())).with_atomics());
        }
        // Libraries take a CPU's device USM for the host's own memory, as oneMKL does.
        if kind == SharedKind::Device && platform.settings.checked && !platform.settings.as_gpu {
            storage.canaries = Some(Canaries::laid_in(&storage, platform)?);
        }
        Ok(storage.into_area())
    }

    /// The program's own memory, which other storages may have too.
    ///
    /// # Safety
    /// The bytes must stay valid until the storage is dropped.
    pub unsafe fn borrowed(platform: &Platform, start: NonNull<u8>, len: usize) -> Area {
        let address = start.as_ptr().expose_provenance() as u64;
        // SAFETY: the caller vouches for them, and a command holds no guard while another runs
        // unless the program lets the two conflict.
        let bytes = unsafe { platform.device.stand_in(start, len, address) };
        Storage::of(bytes, Source::Program, false).into_area()
    }

    fn of(bytes: Buffer<u8>, source: Source, is_tracked: bool) -> Storage {
        let start = bytes.address().unwrap_or(0);
        let addresses = start..start + bytes.len() as u64;
        let history = match source {
            Source::Program => Arc::clone(&HOST_HISTORY),
            _ => Arc::new(History::new(Some(addresses.clone()))),
        };
        let (users, mapped, claims, is_writable, is_freed) = Default::default();
        Storage {
            bytes,
            addresses,
            users,
            history,
            is_tracked,
            has_atomics: false,
            canaries: None,
            mapped,
            claims,
            is_writable,
            is_freed,
            source,
        }
    }

    fn into_area(self) -> Area {
        Arc::new(self).whole()
    }

    pub fn whole(self: &Arc<Self>) -> Area {
        Area { storage: Arc::clone(self), addresses: self.addresses.clone() }
    }

    pub fn is_borrowed(&self) -> bool {
        matches!(self.source, Source::Program)
    }

    /// Whether a store is safe. The program's own memory may be a constant, or a read-only file.
    pub fn is_writable(&self) -> bool {
        !self.is_borrowed() || *self.is_writable.get_or_init(|| raw::is_writable(&self.addresses))
    }

    pub(super) fn note_freed(&self) {
        self.is_freed.store(true, Relaxed);
        if let Source::Pool(block) = &self.source {
            block.note_freed();
        }
    }

    /// Reports a command that starts after its memory was freed.
    pub fn check_live(&self, turn: &Turn<'_>, command: &Command) {
        if self.is_freed.load(Relaxed) {
            let topic = format!("memory was freed before {command} could use it");
            let reporter = &turn.platform.reporter;
            reporter.mistake(FindingKind::UseAfterFree, command.kernel(), topic, "");
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.history.keeper.save(&self.addresses);
        if !self.is_borrowed() {
            in_flight::end_before_use(&Rows::one(&self.addresses), true);
        }
    }
}

/// A part of an allocation.
#[derive(Clone)]
pub struct Area {
    pub storage: Arc<Storage>,
    pub addresses: Range<u64>,
}

impl Area {
    pub fn len(&self) -> usize {
        len_of(&self.addresses)
    }

    /// `None` unless those bytes lie inside.
    pub fn part(&self, offset: usize, len: usize) -> Option<Area> {
        offset.checked_add(len).filter(|&end| end <= self.len())?;
        let start = self.addresses.start + offset as u64;
        Some(Area { storage: Arc::clone(&self.storage), addresses: start..start + len as u64 })
    }

    /// Where it starts in its allocation.
    pub fn offset(&self) -> usize {
        (self.addresses.start - self.storage.addresses.start) as usize
    }

    /// The area as a buffer that kernels must stay inside.
    pub fn buffer(&self) -> Result<Buffer<u8>> {
        Ok(self.storage.bytes.sub_buffer(self.offset()..self.offset() + self.len())?)
    }

    pub fn pointer<T>(&self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.addresses.start as usize)
    }

    pub fn overlaps(&self, addresses: &Range<u64>) -> bool {
        meet(&self.addresses, addresses)
    }

    /// In checked mode, a command is about to read these rows of the area, or to write them.
    pub(super) fn before_use(&self, rows: &Rows, writes: bool) {
        in_flight::end_before_use(rows, writes);
        if writes {
            self.storage.history.keeper.save(&self.addresses);
        }
    }

    /// The runs of some rows of the area.
    pub(super) fn runs(&self, rows: &Rows) -> impl Iterator<Item = Result<Buffer<u8>>> {
        let Storage { bytes, addresses, .. } = &*self.storage;
        let offset = |address: u64| (address - addresses.start) as usize;
        rows.runs().map(move |run| Ok(bytes.slice(offset(run.start)..offset(run.end))?))
    }

    /// Counts these rows of the area as written, though nothing changes.
    pub(super) fn mark_written(&self, rows: &Rows) -> Result {
        self.runs(rows).try_for_each(|run| Ok(run?.write().map(drop)?))
    }

    /// Gives up the contents of some rows, as a migration may. To other commands that is a write.
    pub fn give_up(&self, turn: &Turn<'_>, rows: &Rows) -> Result {
        let (storage, command) = (&self.storage, Command::Call(turn.call));
        storage.check_live(turn, &command);
        if !turn.is_checked() {
            return Ok(());
        }
        self.before_use(rows, true);
        let footprint = Footprint::of_rows(rows, true);
        storage.check_mappings(turn, &command, &footprint);
        storage.history.check(turn, &command, footprint);
        // The host must map a buffer before it writes there. It may write other untracked memory at
        // any time and unseen, so that stays initialised.
        if storage.is_tracked || storage.is_borrowed() {
            self.runs(rows).try_for_each(|run| Ok::<_, Error>(run?.mark_unwritten()?))?;
        }
        Ok(())
    }
}
