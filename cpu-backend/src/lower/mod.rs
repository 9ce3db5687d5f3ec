//! From the IR to the lane IR: calls are inlined, and every value becomes a list of scalars.
//!
//! A vector is its lanes, and a pointer is an object, an offset and what checked mode tracks. A
//! small aggregate is the cells of its bytes and then its pointers' tags, and a large one is the
//! object that holds a copy of it.

mod arithmetic;
mod checks;
mod convert;
mod expr;
mod generic;
mod image;
mod indexers;
mod memory;
mod pointer;
mod probes;
mod speculation;
mod statement;
mod sub_group;
mod tags;
mod turns;
mod work_group;

use std::sync::Arc;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use refkern_ir::{
    Access, Function, FunctionId, Global, Label as IrLabel, Module, Sampler, Space, Span, Type,
    Value, VariableId, Verified,
};
use refkern_runtime::{Error, ErrorKind, Result};
use rustc_hash::FxHashMap;

use self::{
    pointer::Tracked,
    probes::{Lines, Probing},
    work_group::Exchanges,
};
use crate::{
    abi::Context,
    images::Forms,
    lanes::{
        Action, Build, Cell, Exit, Func, Inst, Label, Object, ObjectId, ObjectKind, Part, Pure,
        Site, SiteId, Slot, Tables, Ty, Val, Vals,
    },
    variant::Variant,
};
pub use turns::take_turns;

/// The most scalar values and effects in one kernel, which bounds the time to compile it.
const MAX_SIZE: usize = 1_000_000;
/// The largest constant whose loads are folded.
const MAX_CONTENTS: u64 = 4096;

pub fn lower(
    module: &Verified,
    kernel: FunctionId,
    variant: &Variant,
    forms: &Forms,
    checked: bool,
) -> Result<(Func, Tables)> {
    let mut lowering = Lowering {
        module,
        variant,
        checked,
        calls: Arc::new([]),
        b: Build::new(),
        tables: Tables {
            context_bytes: size_of::<Context>() as u32,
            checked,
            width: variant.width,
            forms: forms.clone(),
            has_shuffles: module.effects(kernel).joins_sub_group,
            ..Tables::default()
        },
        locals: FxHashMap::default(),
        span: module.functions[kernel].span,
        tracked: if checked { Tracked::for_checks(module, kernel) } else { Tracked::default() },
        stamps: Vec::new(),
        clock: Storage::default(),
        tag_model: Vals::new(),
        types_with_pointers: FxHashMap::default(),
        kernel_end: None,
        defers_overflow: false,
        exchanges: Exchanges::default(),
        absent: None,
        probing: Probing::default(),
        images: Vec::new(),
        samplers: image::constant_samplers(module, kernel),
    };
    lowering.b.awaits_shadows = checked;
    lowering.object("null", ObjectKind::Null, Some(0));
    lowering.tag_model = lowering.empty_tag();
    for (id, global) in &module.globals {
        let size = Some(module.types.size(global.ty));
        let kind = match module.resident_layout().place(id) {
            Some(place) => ObjectKind::Resident(id, global.space, place.start),
            None => ObjectKind::Constant(id),
        };
        lowering.object(&global.name, kind, size);
        if kind == ObjectKind::Constant(id) {
            lowering.tables.objects[ObjectId::of_global(id)].contents = contents(module, global);
        }
    }
    if lowering.tables.has_shuffles {
        let origin = lowering.object("", ObjectKind::Absent, None);
        lowering.absent = lowering.b.values.object(origin);
    }
    let function = &module.functions[kernel];
    let args = (0..function.params.len()).map(|i| lowering.argument(function, i)).collect();
    if lowering.tracked.stamps {
        lowering.start_clock();
    }
    lowering.call(kernel, args);
    if lowering.is_too_large() {
        let name = &function.name;
        let message = format!(
            "`{name}`, with calls inlined and vectors split, is over the JIT's limit of {MAX_SIZE} operations"
        );
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok((lowering.b.finish(Exit::Yield(Vals::new())), lowering.tables))
}

fn contents(module: &Module, global: &Global) -> Option<Box<[u8]>> {
    let size = Some(module.types.size(global.ty)).filter(|&size| size <= MAX_CONTENTS)?;
    let (mut bytes, has_address) = (vec![0; size as usize], std::cell::Cell::new(false));
    global.init.write(&module.types, global.ty, &mut bytes, &|_| {
        has_address.set(true);
        0
    });
    (!has_address.get()).then(|| bytes.into())
}

struct Lowering<'a> {
    module: &'a Module,
    variant: &'a Variant,
    checked: bool,
    b: Build,
    tables: Tables,
    locals: FxHashMap<(FunctionId, VariableId), Val>,
    span: Span,
    calls: Arc<[Span]>,
    tracked: Tracked,
    /// For each open loop, the number that sets this iteration apart from all of the work-item's
    /// others, if stamps are tracked.
    stamps: Vec<Val>,
    /// Holds the latest stamp.
    clock: Storage,
    /// The empty tag, which also shows the types of a tag's scalars.
    tag_model: Vals,
    types_with_pointers: FxHashMap<Type, bool>,
    kernel_end: Option<Label>,
    /// Whether an overflow in the statement at hand only poisons its value.
    defers_overflow: bool,
    exchanges: Exchanges,
    absent: Option<ObjectId>,
    probing: Probing,
    images: Vec<image::Image>,
    /// All that a sampler may be.
    samplers: Vec<Sampler>,
}

/// One inlined call.
struct Activation<'a> {
    id: FunctionId,
    function: &'a Function,
    values: SecondaryMap<Value, Vals>,
    variables: SecondaryMap<VariableId, Storage>,
    address_taken: SecondaryMap<VariableId, bool>,
    /// The stamp of the iteration that each variable was declared in.
    stamps: SecondaryMap<VariableId, Option<Val>>,
    labels: SecondaryMap<IrLabel, Option<Label>>,
    /// In a speculative function, the values whose overflow is a fault all the same.
    sure_to_matter: EntitySet<Value>,
    lines: Lines,
    end: Label,
    result: Storage,
}

/// Where a variable lives.
#[derive(Clone)]
enum Storage {
    Slots(Vec<(Slot, Ty)>),
    Object(Val),
}

impl Default for Storage {
    fn default() -> Storage {
        Storage::Slots(Vec::new())
    }
}

impl Lowering<'_> {
    fn is_too_large(&self) -> bool {
        self.b.values.0.len() + self.tables.sites.len() + self.tables.slot_count > MAX_SIZE
    }

    fn object(&mut self, name: &str, kind: ObjectKind, size: Option<u64>) -> Val {
        let lifetime = self.tables.sites.len() as u32..u32::MAX;
        let id = self.tables.objects.push(Object {
            name: name.to_owned(),
            kind,
            size,
            lifetime,
            is_shadowed: false,
            tags: None,
            contents: None,
        });
        self.object_value(id)
    }

    /// Builds values that are the compiler's own; see [`Build::is_internal`].
    fn internally<R>(&mut self, build: impl FnOnce(&mut Self) -> R) -> R {
        let before = std::mem::replace(&mut self.b.is_internal, true);
        let built = build(self);
        self.b.is_internal = before;
        built
    }

    fn object_value(&mut self, id: ObjectId) -> Val {
        self.b.pure(Pure::Object(id), Ty::I32, &[])
    }

    fn site(&mut self, action: Action) -> SiteId {
        self.tables.sites.push(Site::new(self.span, self.calls.clone(), action))
    }

    fn effect(&mut self, action: Action, args: Vals, results: Vals) {
        let site = self.site(action);
        self.b.effect(site, args, results);
    }

    fn argument(&mut self, kernel: &Function, position: usize) -> Vals {
        let info = &kernel.values[kernel.params[position].value];
        let name = info.name.as_deref().unwrap_or("");
        let start = self.tables.context_bytes;
        self.tables.argument_places.push(0..0);
        if let Some(form) = self.tables.forms.at(position) {
            return [self.handle(name, position, info.ty, form)][..].into();
        }
        if let Type::Pointer(space, _) = info.ty {
            let object = self.object(name, ObjectKind::Argument(position, space), None);
            let pointer = self.start_of(object);
            return self.scalars_of(pointer);
        }
        let size = self.module.types.size(info.ty);
        let Some(parts) = self.parts(info.ty) else {
            return [self.object(name, ObjectKind::ByValue(position), Some(size))][..].into();
        };
        self.tables.context_bytes += size.next_multiple_of(8) as u32;
        self.tables.argument_places[position] = start as usize..self.tables.context_bytes as usize;
        for part in parts.iter().filter(|part| part.cell == Cell::I64 && part.offset % 8 == 0) {
            let object = self.object(name, ObjectKind::Captured(position, part.offset), None);
            self.tables
                .captured
                .extend(self.b.values.object(object).map(|id| (start + part.offset, id)));
        }
        let input = |part: &Part| {
            let (offset, cell) = (start + part.offset, part.cell);
            self.b.pure(Pure::Input { offset, cell, max: cell.max() }, cell.ty(), &[])
        };
        let cells = parts.iter().map(input).collect();
        if info.ty.is_aggregate() { self.untagged(cells, info.ty) } else { cells }
    }

    /// A new private place of this type, which is zero and undefined.
    fn place(&mut self, name: &str, ty: Type, in_memory: bool) -> Storage {
        if in_memory || ty.is_aggregate() {
            return Storage::Object(self.cleared_object(name, ty, false));
        }
        let mut slots = Vec::new();
        let origin = self.checked.then(|| self.object(name, ObjectKind::Unplaced, None));
        for mut zero in self.zero(ty) {
            if let Some(id) = origin.and_then(|origin| self.b.values.object(origin)) {
                zero = self.b.pure(Pure::Undefined(id), self.b.ty(zero), &[]);
            }
            let slot = Slot::new(self.tables.slot_count);
            self.tables.slot_count += 1;
            self.b.push(Inst::Set(slot, zero));
            slots.push((slot, self.b.ty(zero)));
        }
        Storage::Slots(slots)
    }

    fn read(&mut self, place: &Storage, ty: Type) -> Vals {
        match place {
            Storage::Object(object) => {
                let pointer = self.start_of(*object);
                self.load(pointer, Space::Private, ty, Access::aligned(1))
            }
            Storage::Slots(slots) => {
                let get = |&(slot, ty): &(Slot, Ty)| {
                    let val = self.b.unknown(ty);
                    self.b.push(Inst::Get(val, slot));
                    val
                };
                slots.iter().map(get).collect()
            }
        }
    }

    fn write(&mut self, place: &Storage, ty: Type, value: &[Val]) {
        match place {
            Storage::Object(object) => {
                let pointer = self.start_of(*object);
                self.store(pointer, Space::Private, ty, value, Access::aligned(1));
            }
            Storage::Slots(slots) => {
                for (&(slot, _), &val) in slots.iter().zip(value) {
                    self.b.push(Inst::Set(slot, val));
                }
            }
        }
    }
}
