//! What an observer sees of a launch. Looking changes nothing, and is never a fault.

use std::{
    ops::Range,
    sync::atomic::{AtomicU8, Ordering::Relaxed},
};

use refkern_ir::{
    FunctionId, GlobalId, Op, Space, Span, Stmt, StmtKind, Value, VariableId, Verified,
};
use refkern_runtime::{Grid, WorkItem};

use super::{
    arena::Arena,
    indexer::indexer,
    item::Item,
    objects::{ObjectId, Store},
    run::Run,
    value::{Parcel, Pointer},
};

/// A launch that stands still, as one work-item sees it or as the host does.
pub struct View<'v> {
    pub(super) run: &'v Run<'v>,
    /// With its group's local memory.
    pub(super) item: Option<(&'v Item<'v>, &'v Arena)>,
    /// Since the observer was last called.
    pub(super) writes: &'v [(Store, Range<usize>)],
    /// Whether the current statement has run.
    pub(super) has_set: bool,
}

/// A call that is under way.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The function.
    pub function: FunctionId,
    /// The statement that it is at.
    pub span: Span,
    /// The variables of its open blocks, in the order of their declarations.
    pub variables: Vec<VariableId>,
}

/// A byte of an object, a variable or a value. It is the same in every run of one launch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Address {
    holder: Holder,
    offset: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    Object(ObjectId),
    Variable(FunctionId, VariableId),
    Value(FunctionId, Value),
    Argument(usize),
}

impl Address {
    /// The address this many bytes further on.
    #[must_use]
    pub fn plus(self, bytes: i64) -> Address {
        Address { offset: self.offset.saturating_add(bytes), ..self }
    }

    /// Bytes from the start of what holds it.
    pub fn offset(self) -> i64 {
        self.offset
    }
}

/// Bytes, and which of their bits nobody wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    /// The bytes.
    pub bytes: Vec<u8>,
    /// Each undefined bit is set.
    pub undefined: Vec<u8>,
}

/// Where the launch is.
impl<'v> View<'v> {
    /// The module that runs.
    pub fn module(&self) -> &'v Verified {
        self.run.module
    }

    /// The kernel.
    pub fn kernel(&self) -> FunctionId {
        self.run.kernel
    }

    /// The launch's work-items.
    pub fn grid(&self) -> &'v Grid {
        &self.run.launch.grid
    }

    /// The one that runs, unless the launch is at its start or its end.
    pub fn work_item(&self) -> Option<WorkItem> {
        Some(self.item?.0.id)
    }

    /// The statement that it is at, unless it has ended.
    pub fn statement(&self) -> Option<&'v Stmt> {
        self.item.filter(|(item, _)| item.depth() > 0).map(|(item, _)| item.stmt())
    }

    /// How many of its calls are under way, the kernel's included.
    pub fn depth(&self) -> usize {
        self.item.map_or(0, |(item, _)| item.depth())
    }

    /// The call that has led to the statement's function.
    pub fn call(&self) -> Option<Span> {
        self.item?.0.innermost_call()
    }

    /// How many loops are under way, and how many iterations the work-item has ended.
    pub fn loops(&self) -> (usize, u64) {
        self.item.map_or((0, 0), |(item, _)| item.loops())
    }

    /// How far the work-item has got. Those at the same statement of the same iteration of the same
    /// calls have equal lists, and one that is further on has a greater list.
    pub fn progress(&self) -> Vec<(bool, u64, usize)> {
        self.item.map_or(Vec::new(), |(item, _)| item.progress().collect())
    }

    /// The calls under way, the kernel's first.
    pub fn frames(&self) -> Vec<Frame> {
        self.item.map_or(Vec::new(), |(item, _)| item.frames())
    }

    /// What a work-item function gives.
    pub fn indexer(&self, op: Op, dimension: u64) -> Option<u64> {
        Some(indexer(op, dimension, self.grid(), self.work_item()?))
    }
}

/// What it holds.
impl View<'_> {
    /// A variable of a function that is under way.
    pub fn variable(&self, function: FunctionId, id: VariableId) -> Address {
        let in_memory = self.run.objects.variable(function, id).and_then(|at| self.address_of(at));
        in_memory.unwrap_or(Address { holder: Holder::Variable(function, id), offset: 0 })
    }

    /// A parameter or another value of such a function.
    pub fn value(&self, function: FunctionId, value: Value) -> Address {
        Address { holder: Holder::Value(function, value), offset: 0 }
    }

    /// One of the kernel's arguments.
    pub fn argument(&self, position: usize) -> Address {
        Address { holder: Holder::Argument(position), offset: 0 }
    }

    /// A constant or a program-scope variable.
    pub fn global(&self, id: GlobalId) -> Option<Address> {
        self.address_of(self.run.objects.global(id))
    }

    /// The name and the size of the object that an address lies in, if it is in memory.
    pub fn object(&self, address: Address) -> Option<(&str, u64)> {
        let Holder::Object(id) = address.holder else { return None };
        Some((&self.run.objects[id].name, self.run.objects[id].size as u64))
    }

    /// Whose it is: a work-item's, a group's, or everybody's.
    pub fn space(&self, address: Address) -> Space {
        match address.holder {
            Holder::Object(id) => self.run.objects[id].store.space(),
            Holder::Variable(..) | Holder::Value(..) => Space::Private,
            Holder::Argument(_) => Space::Constant,
        }
    }

    /// The bytes there, unless they leave their object or are not in this view.
    pub fn read(&self, address: Address, size: u64) -> Option<Contents> {
        let parcel = self.parcel(address, size)?;
        Some(Contents { bytes: parcel.bytes.to_vec(), undefined: parcel.shadow.to_vec() })
    }

    /// Where the pointer that is stored there leads, if to any object.
    pub fn follow(&self, address: Address) -> Option<Address> {
        let (objects, parcel) = (&self.run.objects, self.parcel(address, 8)?);
        let bits = u64::from_le_bytes(parcel.bytes[..].try_into().ok()?);
        let known = parcel.pointers.first().and_then(|(_, pointer)| pointer.object);
        let object = known.or_else(|| objects.look_up(Space::Generic, bits));
        let unmarked = objects.owners.map_or(bits, |owners| owners.unmarked(bits));
        self.address_of(Pointer::new(unmarked, object))
    }

    /// Whether any of these bytes was written since the observer was last called.
    pub fn was_written(&self, address: Address, size: u64) -> bool {
        match address.holder {
            Holder::Object(id) => {
                let object = &self.run.objects[id];
                let start = object.start.wrapping_add_signed(address.offset as isize);
                let end = start.saturating_add(size as usize);
                let meets = |range: &Range<usize>| range.start < end && start < range.end;
                self.writes.iter().any(|(store, range)| *store == object.store && meets(range))
            }
            Holder::Variable(function, id) if self.has_set => self.item.is_some_and(|(item, _)| {
                item.call().id == function
                    && matches!(item.stmt().kind, StmtKind::Set(set, _) if set == id)
            }),
            _ => false,
        }
    }

    fn address_of(&self, pointer: Pointer) -> Option<Address> {
        let id = pointer.object?;
        let offset = pointer.address.wrapping_sub(self.run.objects[id].address) as i64;
        Some(Address { holder: Holder::Object(id), offset })
    }

    fn parcel(&self, address: Address, size: u64) -> Option<Parcel> {
        let start = usize::try_from(address.offset).ok()?;
        let range = start..start.checked_add(size as usize)?;
        let functions = &self.run.module.functions;
        let (ty, value) = match address.holder {
            Holder::Object(id) => return self.fetch(id, range),
            Holder::Variable(function, id) => {
                (functions[function].variables[id].ty, self.item?.0.call_of(function)?.variable(id))
            }
            Holder::Value(function, value) => {
                (functions[function].type_of(value), self.item?.0.call_of(function)?.value(value))
            }
            Holder::Argument(position) => {
                let kernel = &functions[self.run.kernel];
                (kernel.type_of(kernel.params[position].value), &self.run.args[position])
            }
        };
        value.is_set().then(|| value.encode(ty))?.part(range)
    }

    fn fetch(&self, id: ObjectId, range: Range<usize>) -> Option<Parcel> {
        let object = Some(&self.run.objects[id]).filter(|object| range.end <= object.size)?;
        let range = object.start + range.start..object.start + range.end;
        let load = |all: &[AtomicU8]| all[range.clone()].iter().map(|b| b.load(Relaxed)).collect();
        Some(match object.store {
            Store::Private => self.item?.0.private_memory().fetch(range),
            Store::Local => self.item?.1.fetch(range),
            Store::Constants => Parcel::defined(self.run.objects.constants[range].into()),
            Store::Allocation(index) => {
                let mut parcel = Parcel::defined(load(self.run.launch.memories[index].bytes));
                self.run.shadows[index].inspect(|shadow| parcel.shadow = load(shadow));
                parcel
            }
        })
    }
}
