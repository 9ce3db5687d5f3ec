//! The host's mistakes that depend on what a launch touches.

use std::{sync::Arc, time::Duration};

use refkern_runtime::{FindingKind, Report, Touch};

use super::{Launch, Pointer, Replay};
use crate::core::{
    error::Result,
    memory::{
        Access, Bounds, Command, Contents, Footprint, Rows, Storage,
        in_flight::{self, Loan},
    },
    order::Turn,
    program::ParamKind,
};

/// From this size on, a buffer is worth asking which part of it a launch may touch.
const LARGE_BYTES: u64 = 16 << 10;

/// The checks of one launch, from before it runs until after.
pub(super) struct Checks<'a> {
    launch: &'a Launch,
    memories: Vec<Memory<'a>>,
    /// What a replay needs, if any memory is not traced.
    steering: Vec<Arc<Contents>>,
}

/// An allocation that the kernel may touch, and its pointers to it.
struct Memory<'a> {
    storage: &'a Arc<Storage>,
    pointers: Vec<&'a Pointer>,
    /// What the launch may touch of it, if that has been worked out.
    reach: Option<Vec<Touch>>,
    is_traced: bool,
    _loan: Loan,
}

impl<'a> Checks<'a> {
    /// Readies the launch's memory, and chooses what to trace.
    pub fn before(launch: &'a Launch, turn: &Turn<'_>) -> Checks<'a> {
        let mut checks = Checks { launch, memories: Vec::new(), steering: Vec::new() };
        if !turn.is_checked() {
            return checks;
        }
        let owners = launch.given().filter_map(|pointer| pointer.owner.as_ref());
        owners.for_each(|owner| owner.note_use(turn));
        check_image_access(launch, turn);
        let mut used: Vec<&Pointer> = launch.pointers().filter(|p| p.is_used()).collect();
        used.sort_by_key(|pointer| Arc::as_ptr(&pointer.area.storage));
        let is_large = |pointer: &&Pointer| {
            pointer.area.addresses.end - pointer.area.addresses.start >= LARGE_BYTES
        };
        let reach = if used.iter().any(is_large) { launch.reach(turn.platform) } else { None };
        let is_beside_the_host = launch.is_beside_the_host();
        for pointers in used.chunk_by(|a, b| Arc::ptr_eq(&a.area.storage, &b.area.storage)) {
            let mut memory = Memory::new(pointers, reach.as_deref(), turn);
            // A replay would lack the host's part.
            memory.is_traced |= is_beside_the_host;
            checks.memories.push(memory);
        }
        if checks.memories.iter().any(|memory| !memory.is_traced) {
            // What the kernel stores in memory that steers it may come from any of its inputs.
            let steers_itself = checks.memories.iter().any(Memory::steers_itself);
            let steering = used.iter().filter(|p| p.usage.steers || p.usage.reads && steers_itself);
            let keep =
                |Pointer { area, .. }: &&Pointer| area.storage.history.keeper.keep(area, turn.tick);
            checks.steering = steering.map(keep).collect();
        }
        for Pointer { area, .. } in used.iter().filter(|pointer| pointer.usage.writes) {
            area.storage.history.keeper.save(&area.addresses);
        }
        checks
    }

    pub fn traced(&self) -> impl Iterator<Item = &Arc<Storage>> {
        self.memories.iter().filter(|memory| memory.is_traced).map(|memory| memory.storage)
    }

    /// The launch ran for `duration`.
    pub fn after(self, turn: &Turn<'_>, report: &Report, duration: Duration) -> Result {
        let Checks { launch, memories, mut steering } = self;
        let has = |kind| report.findings.iter().any(|finding| finding.kind == kind);
        let (command, mut replay) = (launch.command(), None);
        for memory in &memories {
            let storage = memory.storage;
            for pointer in memory.pointers.iter().filter(|pointer| pointer.usage.writes) {
                if let Some(own) = &pointer.joined_from {
                    // It has not seen the kernel's stores, so none of it may count as given up.
                    own.bytes.write()?;
                }
            }
            if memory.is_traced {
                let footprint = Footprint::of_trace(&report.touches, &storage.addresses);
                memory.homes().for_each(|home| home.check_mappings(turn, &command, &footprint));
                check_write_only(launch, turn, memory, &footprint);
                storage.history.check(turn, &command, footprint);
            } else if !has(FindingKind::Timeout) {
                let steering = std::mem::take(&mut steering);
                let replay =
                    replay.get_or_insert_with(|| Arc::new(Replay::new(launch, steering, duration)));
                let bounds = memory.bounds(has(FindingKind::OutOfBounds));
                let replay = (Arc::clone(replay), storage.addresses.clone());
                storage.history.check_untraced(turn, &command, bounds, replay);
            }
        }
        Ok(())
    }
}

impl<'a> Memory<'a> {
    /// `pointers` are at least one, and lead to one allocation.
    fn new(pointers: &[&'a Pointer], reach: Option<&[Touch]>, turn: &Turn<'_>) -> Memory<'a> {
        let storage = &pointers[0].area.storage;
        let writes = pointers.iter().any(|pointer| pointer.usage.writes);
        let _loan = in_flight::borrow(&Rows::one(&storage.addresses), writes);
        let is_own = |touch: &&Touch| storage.addresses.contains(&touch.addresses.start);
        let reach = reach.map(|all| all.iter().filter(is_own).cloned().collect());
        let mut memory =
            Memory { storage, reach, pointers: pointers.to_vec(), is_traced: false, _loan };
        memory.is_traced = pointers.iter().any(|p| p.is_write_only() && p.usage.reads)
            || pointers.iter().any(|pointer| pointer.home().is_mapped())
            || storage.history.suspects(turn.clock, &memory.bounds(false));
        memory
    }

    fn homes(&self) -> impl Iterator<Item = &Arc<Storage>> {
        self.pointers.iter().map(|pointer| pointer.home())
    }

    fn steers_itself(&self) -> bool {
        self.pointers.iter().any(|pointer| pointer.usage.steers)
            && self.pointers.iter().any(|pointer| pointer.usage.writes)
    }

    /// A kernel that has `strayed` out of a sub-buffer may have touched any of the allocation.
    fn bounds(&self, strayed: bool) -> Bounds {
        let mut bounds = Bounds::default();
        for Pointer { area, usage, .. } in &self.pointers {
            let addresses = if strayed { &self.storage.addresses } else { &area.addresses };
            for (is_made, writes) in [(usage.reads, false), (usage.writes, true)] {
                let whole = [Touch { addresses: addresses.clone(), writes }];
                // A write conflicts with all that a read does, so an atomic's read needs no bound.
                let touches = self.reach.as_deref().unwrap_or(&whole).iter();
                for touch in touches.filter(|touch| is_made && touch.writes == writes) {
                    let addresses = touch.addresses.start.max(addresses.start)
                        ..touch.addresses.end.min(addresses.end);
                    bounds.add(&Access { addresses, writes });
                }
            }
        }
        bounds
    }
}

fn check_write_only(launch: &Launch, turn: &Turn<'_>, memory: &Memory<'_>, footprint: &Footprint) {
    // Another pointer to the same bytes may have the right to read them.
    let is_forbidden = |read: &&Access| {
        let mut pointers = memory.pointers.iter();
        pointers.all(|other| other.is_write_only() || !other.area.overlaps(&read.addresses))
    };
    let reads = footprint.sure.iter().filter(|touch| !touch.writes).filter(is_forbidden);
    let info = &launch.entry.info;
    for (arg, param) in launch.args.iter().zip(&info.params) {
        if let Some(pointer @ Pointer { area, .. }) = arg.pointer()
            && pointer.is_write_only()
            && pointer.usage.reads
            && let Some(read) = reads.clone().find(|read| area.overlaps(&read.addresses))
        {
            let topic =
                format!("the kernel reads `{}`, which the host made CL_MEM_WRITE_ONLY", param.name);
            let first = read.addresses.start.saturating_sub(area.addresses.start);
            let (reporter, place) = (&turn.platform.reporter, format!(" (from byte {first})"));
            reporter.mistake(FindingKind::HostMisuse, Some(&launch.entry.name), topic, &place);
        }
    }
}

/// A device may read an image through a cache that its writes do not reach.
fn check_image_access(launch: &Launch, turn: &Turn<'_>) {
    let Launch { entry, args, .. } = launch;
    let params = args.iter().zip(&entry.params).zip(&entry.info.params);
    let images = Vec::from_iter(params.filter_map(|((arg, kind), param)| {
        let ParamKind::Image(ty) = kind else { return None };
        let mem = arg.pointer().filter(|pointer| pointer.is_used())?.owner.as_ref()?;
        Some((Arc::as_ptr(mem), ty.access, &param.name))
    }));
    for (index, (mem, access, name)) in images.iter().enumerate() {
        let other = images[..index].iter().find(|other| other.0 == *mem && other.1 != *access);
        if let Some((_, its_access, its_name)) = other {
            let (first, second) = (its_access.name(), access.name());
            let topic =
                format!("one image is both the {first} `{its_name}` and the {second} `{name}`");
            turn.platform.reporter.mistake(FindingKind::HostMisuse, Some(&entry.name), topic, "");
        }
    }
}

impl Launch {
    pub(super) fn command(&self) -> Command {
        Command::Launch(Arc::clone(&self.entry.name))
    }
}
