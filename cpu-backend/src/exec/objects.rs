//! Where a launch's objects are, and which of them an address lies in.
//!
//! Allocations keep their host addresses. The rest get made-up ones, far from those and from one
//! another, which every work-item and every group uses for its own copy.

use std::ops::Range;

use cranelift_entity::EntityRef;
use refkern_ir::{FunctionId, Space, Verified};
use refkern_runtime::{
    Result,
    backend::{ADDRESS_SPACING as SPACING, FIRST_MADE_UP_ADDRESS, Launch, LaunchArg, Owners},
};

use super::aligned::Aligned;
use crate::{
    abi::ObjectEntry,
    bindings,
    compiled::Compiled,
    lanes::{Object, ObjectId, ObjectKind},
};

/// Who holds an object's offset 0.
#[derive(Clone, Copy)]
pub enum Home {
    Shared(*mut u8),
    /// At this offset of the thread's local memory.
    Local(usize),
    Private {
        offset: u64,
        turn_bytes: u64,
    },
}

/// What becomes of a store to an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stores {
    Allowed,
    /// It is reported, and carried out.
    Reported,
    /// It is reported, and dropped.
    Dropped,
}

impl Stores {
    fn new(writable: bool, is_reported: bool) -> Stores {
        match (writable, is_reported) {
            (false, _) => Stores::Dropped,
            (true, true) => Stores::Reported,
            (true, false) => Stores::Allowed,
        }
    }
}

#[derive(Clone)]
pub struct Placed {
    pub home: Home,
    /// The offsets that lie inside; an argument may point into the middle of its allocation.
    pub window: Range<i64>,
    /// The offsets that the program owns. Around a sub-buffer, that is all of its parent.
    pub owned: Range<i64>,
    pub stores: Stores,
    pub address: u64,
    /// The launch's memory that holds it, and where in that its offset 0 lies.
    pub allocation: Option<(usize, usize)>,
    /// From the bytes to their shadow, where generated code reaches that.
    shadow_distance: usize,
}

pub struct Objects {
    /// The kernel's objects by their ids, and then the launch's allocations, whole.
    pub placed: Vec<Placed>,
    /// In checked mode, local memory's shadow follows it.
    pub local_bytes: usize,
    /// Present if the kernel's addresses have marks.
    pub owners: Option<Owners>,
    first_allocation: usize,
    /// The objects that are resident globals.
    resident: Vec<usize>,
    _constants: Aligned,
}

// SAFETY: the pointers lead to memory that the launch holds, and that its threads are to share.
unsafe impl Sync for Objects {}

fn made_up_address(id: ObjectId) -> u64 {
    FIRST_MADE_UP_ADDRESS + id.index() as u64 * SPACING
}

impl Placed {
    const NOTHING: Placed = Placed {
        home: Home::Shared(std::ptr::null_mut()),
        window: 0..0,
        owned: 0..0,
        stores: Stores::Dropped,
        address: 0,
        allocation: None,
        shadow_distance: 0,
    };

    fn in_allocation(
        launch: &Launch<'_>,
        index: usize,
        offset: usize,
        window: &Range<usize>,
        stores: Stores,
    ) -> Placed {
        let memory = &launch.memories[index];
        let relative = |end: usize| end.min(memory.bytes.len()) as i64 - offset as i64;
        Placed {
            home: Home::Shared(memory.host_pointer().wrapping_add(offset)),
            window: relative(window.start)..relative(window.end),
            owned: relative(0)..relative(memory.len),
            stores: if memory.writable { stores } else { Stores::Dropped },
            address: memory.address + offset as u64,
            allocation: Some((index, offset)),
            shadow_distance: 0,
        }
    }

    /// As a pointer that was found by its address sees it.
    fn whole_allocation(launch: &Launch<'_>, index: usize, offset: usize) -> Placed {
        let memory = &launch.memories[index];
        let stores = Stores::new(true, memory.reports_stores);
        Placed::in_allocation(launch, index, offset, &(0..memory.len), stores)
    }

    /// Whether it stands for null, or for an address that lies in nothing.
    pub fn is_nothing(&self) -> bool {
        self.allocation.is_none() && matches!(self.home, Home::Shared(base) if base.is_null())
    }

    pub fn entry(&self, local_memory: *mut u8) -> ObjectEntry {
        let (base, readable) = match self.home {
            Home::Shared(base) => (base, self.window.end.max(0) as u64),
            Home::Local(offset) => (local_memory.wrapping_add(offset), self.window.end as u64),
            Home::Private { .. } => (std::ptr::null_mut(), 0),
        };
        ObjectEntry {
            base,
            readable,
            writable: if self.stores == Stores::Allowed { readable } else { 0 },
            address: self.address,
            shadow_distance: self.shadow_distance,
        }
    }
}

impl Objects {
    pub fn new(
        module: &Verified,
        kernel: FunctionId,
        compiled: &Compiled,
        launch: &Launch<'_>,
    ) -> Result<Objects> {
        let objects = &compiled.tables.objects;
        let size_of = |object: &Object| object.size.unwrap_or(0) as usize;
        let is_constant = |object: &&Object| matches!(object.kind, ObjectKind::Constant(_));
        let constant_bytes =
            objects.values().filter(is_constant).map(|o| size_of(o).next_multiple_of(128));
        let mut constants = Aligned::zeroed(constant_bytes.sum())?;
        let (mut unused, mut local_bytes) = (constants.bytes(), 0);
        let mut local = |bytes: usize| {
            let start = local_bytes;
            local_bytes += bytes.next_multiple_of(64);
            Home::Local(start)
        };
        let mut placed = Vec::with_capacity(objects.len() + launch.memories.len());
        for (id, object) in objects {
            let (size, address) = (size_of(object), made_up_address(id));
            let own = |home, size: usize, writable| Placed {
                home,
                window: 0..size as i64,
                owned: 0..size as i64,
                stores: Stores::new(writable, false),
                address,
                allocation: None,
                shadow_distance: 0,
            };
            placed.push(match object.kind {
                ObjectKind::Null | ObjectKind::Unplaced | ObjectKind::Absent => Placed::NOTHING,
                ObjectKind::Captured(position, at) => {
                    let address = bindings::word(launch, position, at);
                    bindings::locate(launch, address)
                        .map_or(Placed { address, ..Placed::NOTHING }, |(index, offset)| {
                            Placed::whole_allocation(launch, index, offset)
                        })
                }
                // With no address, no pointer can be made to lead here.
                ObjectKind::Exchange => Placed { address: 0, ..own(local(size), size, true) },
                ObjectKind::Resident(global, space, start) => {
                    let is_read_only = module.globals[global].is_read_only;
                    launch.resident.map_or(Placed::NOTHING, |memory| {
                        let (start, stores) =
                            (start as usize, Stores::new(space == Space::Global, is_read_only));
                        Placed::in_allocation(launch, memory, start, &(start..start + size), stores)
                    })
                }
                ObjectKind::Local => own(local(size), size, true),
                ObjectKind::Private { offset, turn_bytes } => {
                    own(Home::Private { offset, turn_bytes }, size, true)
                }
                ObjectKind::Constant(global) => {
                    let (bytes, global) = (
                        unused.split_off_mut(..size.next_multiple_of(128)),
                        &module.globals[global],
                    );
                    let bytes = bytes.unwrap_or_default();
                    global.init.write(&module.types, global.ty, bytes, &|to| {
                        made_up_address(ObjectId::of_global(to))
                    });
                    own(Home::Shared(bytes.as_mut_ptr()), size, false)
                }
                ObjectKind::Argument(position, _) | ObjectKind::ByValue(position) => {
                    match &launch.args[position] {
                        LaunchArg::Null | LaunchArg::Sampler(_) => Placed::NOTHING,
                        LaunchArg::Local(bytes) => own(local(*bytes), *bytes, true),
                        LaunchArg::Value(bytes) => {
                            own(Home::Shared(bytes.as_ptr().cast_mut()), bytes.len(), false)
                        }
                        LaunchArg::Pointer(arg) | LaunchArg::Image(arg, _) => {
                            Placed::in_allocation(
                                launch,
                                arg.memory,
                                arg.offset,
                                &arg.window,
                                Stores::new(arg.writable, arg.reports_stores),
                            )
                        }
                    }
                }
            });
        }
        for (_, placed) in
            objects.values().zip(&mut placed).filter(|(object, _)| object.is_shadowed)
        {
            placed.shadow_distance = match placed.allocation {
                Some((memory, _)) => {
                    let memory = &launch.memories[memory];
                    memory
                        .shadow
                        .bytes()?
                        .as_ptr()
                        .expose_provenance()
                        .wrapping_sub(memory.host_pointer().addr())
                }
                None => local_bytes,
            };
        }
        placed.extend(
            (0..launch.memories.len()).map(|index| Placed::whole_allocation(launch, index, 0)),
        );
        // No address leads to tags, so a kernel cannot forge one.
        for tags in objects.values().filter_map(|object| object.tags) {
            placed[tags.index()].address = 0;
        }
        let is_resident = |id: &ObjectId| matches!(objects[*id].kind, ObjectKind::Resident(..));
        let resident = objects.keys().filter(is_resident).map(ObjectId::index).collect();
        let mut objects = Objects {
            placed,
            local_bytes,
            resident,
            owners: compiled
                .tables
                .marks_addresses
                .then(|| Owners::new(&module.functions[kernel], launch.grid, objects.len() as u64)),
            first_allocation: objects.len(),
            _constants: constants,
        };
        objects.capture_constants(compiled);
        Ok(objects)
    }

    /// A kernel may have told the host the address of a constant, and be given it back.
    fn capture_constants(&mut self, compiled: &Compiled) {
        for id in compiled.tables.captured.values() {
            let address = self.placed[id.index()].address;
            let found = if self.placed[id.index()].is_nothing() { self.find(address) } else { 0 };
            if let Placed { home: Home::Shared(base), address: start @ 1.., ref window, .. } =
                self.placed[found]
            {
                let offset = address.wrapping_sub(start) as i64;
                let (home, window) = (
                    Home::Shared(base.wrapping_offset(offset as isize)),
                    -offset..window.end - offset,
                );
                self.placed[id.index()] =
                    Placed { home, owned: window.clone(), window, address, ..Placed::NOTHING };
            }
        }
    }

    /// The object whose made-up address is nearest, or the global or the allocation that holds the
    /// address or ends just before it; null if there is none.
    pub fn find(&self, address: u64) -> usize {
        let address = self.owners.map_or(address, |owners| owners.unmarked(address));
        let holds = |&index: &usize| {
            let object = &self.placed[index];
            address.wrapping_sub(object.address) <= object.window.end as u64
        };
        let found = match address.checked_sub(FIRST_MADE_UP_ADDRESS - SPACING / 2) {
            Some(made_up) => Some((made_up / SPACING) as usize)
                .filter(|&i| i < self.first_allocation)
                .filter(|&i| self.placed[i].address == made_up_address(ObjectId::new(i))),
            None => self
                .resident
                .iter()
                .copied()
                .chain(self.first_allocation..self.placed.len())
                .find(holds),
        };
        found.unwrap_or(ObjectId::NULL.index())
    }
}

/// What messages call the object with this index.
pub fn describe(
    module: &Verified,
    launch: &Launch<'_>,
    compiled: &Compiled,
    index: usize,
) -> String {
    let Some(object) = compiled.tables.objects.get(ObjectId::new(index)) else {
        return launch.name_of_reached(module, index - compiled.tables.objects.len());
    };
    let kind = match object.kind {
        ObjectKind::Argument(..) | ObjectKind::ByValue(_) => "argument",
        ObjectKind::Constant(_) | ObjectKind::Resident(_, Space::Constant, _) => "constant",
        ObjectKind::Resident(..) => "program-scope variable",
        ObjectKind::Captured(..) => {
            return "the allocation that a captured pointer leads to".to_owned();
        }
        ObjectKind::Exchange => return "an operand of a work-group collective".to_owned(),
        ObjectKind::Absent => return "a work-item of the sub-group that is not active".to_owned(),
        ObjectKind::Local => "local variable",
        _ => "private variable",
    };
    match object.name.as_str() {
        "" => format!("an unnamed {kind}"),
        name if name.ends_with("()") => format!("the result of `{name}`"),
        name => format!("the {kind} `{name}`"),
    }
}
