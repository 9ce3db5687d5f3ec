//! Everything that a launch's pointers can point to, and where it is.
//!
//! Allocations and resident globals keep their host addresses; the rest get made-up ones, far from those and from one
//! another. No function is ever under way twice, so each variable needs just one address, which
//! every work-item and every group uses for its own copy. In a checked launch, the pointers that a
//! kernel holds also have their owners' marks.

use std::{collections::BTreeMap, ops::Index};

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use refkern_ir::{Expr, FunctionId, GlobalId, Module, Space, StmtKind, Type, VariableId, Verified};
use refkern_runtime::backend::{
    ADDRESS_SPACING as SPACING, FIRST_MADE_UP_ADDRESS, Launch, LaunchArg, Marks, Owners,
};

use super::value::{Parcel, Pointer, Shadowed};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ObjectId(u32);
entity_impl!(ObjectId, "object");

/// The bytes that a pointer may reach.
pub(super) struct Object {
    /// As messages call it.
    pub name: String,
    pub address: u64,
    pub size: usize,
    pub writable: bool,
    /// A store is a fault, though it is carried out.
    pub reports_stores: bool,
    /// It is all or part of an allocation of the program's, and no variable.
    pub is_buffer: bool,
    pub store: Store,
    /// The place of the first byte in `store`.
    pub start: usize,
}

/// Who holds an object's bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Store {
    Private,
    Local,
    Constants,
    /// One of the launch's memories.
    Allocation(usize),
}

impl Store {
    pub fn space(self) -> Space {
        match self {
            Store::Private => Space::Private,
            Store::Local => Space::Local,
            Store::Constants => Space::Constant,
            Store::Allocation(_) => Space::Global,
        }
    }
}

#[derive(Default)]
pub(super) struct Objects {
    pub private_bytes: usize,
    pub local_bytes: usize,
    pub constants: Vec<u8>,
    /// Present in a checked launch.
    pub owners: Option<Owners>,
    all: PrimaryMap<ObjectId, Object>,
    /// What look-up sees: an argument's window counts as its whole allocation.
    by_address: BTreeMap<u64, ObjectId>,
    variables: SecondaryMap<FunctionId, SecondaryMap<VariableId, Option<Pointer>>>,
    globals: PrimaryMap<GlobalId, Pointer>,
    arguments: Vec<Option<Pointer>>,
    made_up_bytes: u64,
}

impl Objects {
    pub fn new(module: &Verified, kernel: FunctionId, launch: &Launch) -> Objects {
        let mut objects = Objects::default();
        objects.add_globals(module, launch);
        module.reachable(kernel).into_iter().for_each(|id| objects.add_variables(module, id));
        objects.add_arguments(module, kernel, launch);
        let addresses = objects.made_up_bytes / SPACING;
        objects.owners =
            launch.checked.then(|| Owners::new(&module.functions[kernel], launch.grid, addresses));
        objects
    }

    /// What the pointer has beyond its object's own address, in the hands of a work-item.
    pub fn mark(&self, pointer: Pointer, marks: Marks) -> u64 {
        pointer.object.map_or(0, |id| marks.of(self.all[id].store.space()))
    }

    /// A pointer to a variable, if that is local or has its address taken.
    pub fn variable(&self, function: FunctionId, variable: VariableId) -> Option<Pointer> {
        self.variables[function][variable]
    }

    pub fn global(&self, id: GlobalId) -> Pointer {
        self.globals[id]
    }

    /// The argument at this position, if it points to something.
    pub fn argument(&self, position: usize) -> Option<Pointer> {
        self.arguments[position]
    }

    /// The value that these bytes hold. A pointer that is only an address finds its object by that.
    pub fn decode(&self, ty: Type, parcel: Parcel) -> Shadowed {
        Shadowed::decode(ty, parcel, |space, address| self.look_up(space, address))
    }

    /// An accessed byte, as messages call it: by an argument or a variable where one reaches it.
    pub fn place(&self, address: u64) -> String {
        let holds = |object: &&Object| address.wrapping_sub(object.address) < object.size as u64;
        let arguments = self.arguments.iter().filter_map(|pointer| pointer.as_ref()?.object);
        let object = arguments.map(|id| &self.all[id]).chain(self.all.values()).find(holds);
        let object = object.expect("the access was in bounds");
        format!("byte {} of {}", address - object.address, object.name)
    }

    /// The object of this space whose made-up address is nearest, or the allocation that holds the
    /// address or ends just before it.
    pub fn look_up(&self, space: Space, mut address: u64) -> Option<ObjectId> {
        address = self.owners.map_or(address, |owners| owners.unmarked(address));
        if address >= FIRST_MADE_UP_ADDRESS - SPACING / 2 {
            address = address.checked_add(SPACING / 2)? / SPACING * SPACING;
        }
        let (_, &id) = self.by_address.range(..=address).next_back()?;
        let object = &self.all[id];
        let in_space = space.may_be(object.store.space());
        (in_space && address - object.address <= object.size as u64).then_some(id)
    }

    fn add_globals(&mut self, module: &Verified, launch: &Launch) {
        let mut made_up = Vec::new();
        for (id, global) in &module.globals {
            let writable = global.space == Space::Global;
            let name = called(if writable { "global variable" } else { "constant" }, &global.name);
            let size = module.types.size(global.ty);
            let pointer = match launch.resident.zip(module.resident_layout().place(id)) {
                Some((index, place)) => self.add(Object {
                    name,
                    address: launch.memories[index].address + place.start,
                    size: size as usize,
                    writable,
                    reports_stores: global.is_read_only,
                    is_buffer: false,
                    store: Store::Allocation(index),
                    start: place.start as usize,
                }),
                None => {
                    made_up.push(global);
                    self.make_up(name, Store::Constants, size)
                }
            };
            self.globals.push(pointer);
        }
        let mut rest = &mut self.constants[..];
        for global in made_up {
            let bytes;
            (bytes, rest) = rest.split_at_mut(module.types.size(global.ty) as usize);
            global.init.write(&module.types, global.ty, bytes, &|id| self.globals[id].address);
        }
    }

    fn add_variables(&mut self, module: &Module, id: FunctionId) {
        let function = &module.functions[id];
        function.body.visit(&mut |stmt| {
            let variable = match stmt.kind {
                StmtKind::Let(_, Expr::Address(variable)) => variable,
                StmtKind::Declare(v) if function.variables[v].space == Space::Local => v,
                _ => return,
            };
            if self.variables[id][variable].is_none() {
                let info = &function.variables[variable];
                let store = if info.space == Space::Local { Store::Local } else { Store::Private };
                let name = called(&format!("{} variable", info.space.name()), &info.name);
                let pointer = self.make_up(name, store, module.types.size(info.ty));
                self.variables[id][variable] = Some(pointer);
            }
        });
    }

    fn add_arguments(&mut self, module: &Verified, kernel: FunctionId, launch: &Launch) {
        let memories = launch.memories.iter().enumerate();
        for (index, memory) in memories.filter(|&(index, _)| Some(index) != launch.resident) {
            self.add(Object {
                name: launch.name_of_reached(module, index),
                address: memory.address,
                size: memory.len,
                writable: memory.writable,
                reports_stores: memory.reports_stores,
                is_buffer: true,
                store: Store::Allocation(index),
                start: 0,
            });
        }
        let kernel = &module.functions[kernel];
        for (param, arg) in kernel.params.iter().zip(launch.args) {
            let name = called("argument", kernel.values[param.value].name.as_deref().unwrap_or(""));
            let pointer = match arg {
                LaunchArg::Value(_) | LaunchArg::Null | LaunchArg::Sampler(_) => None,
                LaunchArg::Local(bytes) => Some(self.make_up(name, Store::Local, *bytes as u64)),
                LaunchArg::Pointer(arg) | LaunchArg::Image(arg, _) => {
                    let memory = &launch.memories[arg.memory];
                    let object = Some(self.all.push(Object {
                        name,
                        address: memory.address + arg.window.start as u64,
                        size: arg.window.len(),
                        writable: arg.writable && memory.writable,
                        reports_stores: arg.reports_stores,
                        is_buffer: true,
                        store: Store::Allocation(arg.memory),
                        start: arg.window.start,
                    }));
                    Some(Pointer::new(memory.address + arg.offset as u64, object))
                }
            };
            self.arguments.push(pointer);
        }
    }

    /// Adds an object at the end of the private, local or constant bytes.
    fn make_up(&mut self, name: String, store: Store, size: u64) -> Pointer {
        let address = FIRST_MADE_UP_ADDRESS + self.made_up_bytes;
        self.made_up_bytes += (2 * size + 1).next_multiple_of(SPACING);
        let size = size as usize;
        let grow = |bytes: &mut usize| std::mem::replace(bytes, *bytes + size);
        let start = match store {
            Store::Private => grow(&mut self.private_bytes),
            Store::Local => grow(&mut self.local_bytes),
            _ => {
                self.constants.resize(self.constants.len() + size, 0);
                self.constants.len() - size
            }
        };
        let writable = store != Store::Constants;
        let (reports_stores, is_buffer) = (false, false);
        self.add(Object { name, address, size, writable, reports_stores, is_buffer, store, start })
    }

    /// Adds an object that look-up can find.
    fn add(&mut self, object: Object) -> Pointer {
        let address = object.address;
        let id = self.all.push(object);
        self.by_address.insert(address, id);
        Pointer::new(address, Some(id))
    }
}

impl Index<ObjectId> for Objects {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.all[id]
    }
}

fn called(kind: &str, name: &str) -> String {
    if name.is_empty() { format!("an unnamed {kind}") } else { format!("the {kind} `{name}`") }
}
