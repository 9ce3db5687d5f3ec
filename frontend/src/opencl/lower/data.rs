//! Types and constant data, each lowered when it is first used.

use cranelift_entity::SecondaryMap;
use refkern_ir::{self as ir, Constant, GlobalId, StructId, link::Part};

use crate::opencl::{
    lex::Symbols,
    linkage::Linkages,
    tree::{Function, FunctionId, Unit},
    types::{Kind, RecordId},
};

pub struct Data<'a> {
    unit: &'a Unit,
    linkages: &'a Linkages<'a>,
    symbols: &'a Symbols,
    pub part: Part,
    structs: SecondaryMap<RecordId, Option<StructId>>,
    globals: SecondaryMap<GlobalId, Option<GlobalId>>,
    /// These have their ids but not yet their contents, which may lead back to them.
    unfilled_structs: Vec<(RecordId, StructId)>,
    unfilled_globals: Vec<(&'a Constant, Kind, GlobalId)>,
}

impl<'a> Data<'a> {
    pub fn new(unit: &'a Unit, linkages: &'a Linkages<'a>, symbols: &'a Symbols) -> Self {
        Data {
            unit,
            linkages,
            symbols,
            part: Part::default(),
            structs: SecondaryMap::new(),
            globals: SecondaryMap::new(),
            unfilled_structs: Vec::new(),
            unfilled_globals: Vec::new(),
        }
    }

    pub fn ty(&mut self, kind: Kind) -> ir::Type {
        let types = &self.unit.types;
        match kind {
            Kind::Void => ir::Type::U8,
            Kind::Event => ir::Type::Event,
            Kind::Image(image) => ir::Type::Image(image),
            Kind::Sampler => ir::Type::Sampler,
            Kind::Scalar(scalar) | Kind::Atomic(scalar) => ir::Type::Scalar(scalar),
            Kind::Int128 { .. } => super::int128::TYPE,
            Kind::Vector(scalar, components) => ir::Type::Vector(scalar, components),
            Kind::Pointer(target) => {
                let pointee = self.ty(types[target].kind);
                self.part.module.types.pointer(types[target].space(), pointee)
            }
            Kind::Array(element, len) => {
                let element = self.ty(types[element].kind);
                self.part.module.types.array(element, len.unwrap_or(1).max(1))
            }
            Kind::Record(id) => ir::Type::Struct(*self.structs[id].get_or_insert_with(|| {
                let record = &types.records[id];
                let declared = self.part.module.types.declare_struct(&record.name, record.is_union);
                self.unfilled_structs.push((id, declared));
                declared
            })),
        }
    }

    /// An object's type, and its alignment as the IR states it: 1, unless it is more than the
    /// type's own. An object that takes no room lies at the end of some padding, so that any access
    /// to it is out of bounds.
    pub fn object(&mut self, kind: Kind, align: u32) -> (ir::Type, u32) {
        let natural = self.unit.types.align(kind.into());
        if self.unit.types.is_empty(kind) {
            let align = align.max(natural);
            return (self.part.module.types.array(ir::Type::U8, align), align);
        }
        (self.ty(kind), if align > natural { align } else { 1 })
    }

    /// Whether any unit of the program defines the function.
    pub fn is_defined(&self, function: FunctionId) -> bool {
        self.linkages.is_defined(self.unit, &self.unit.functions[function])
    }

    /// The signature of a function that this unit does not define.
    pub fn declaration(&mut self, function: &Function) -> ir::Function {
        let mut lowered = ir::Function::new(&self.symbols[function.name]);
        lowered.span = function.span;
        lowered.result = (function.result != Kind::Void).then(|| self.ty(function.result));
        for param in &function.params {
            let value = lowered.new_value(self.ty(param.kind));
            lowered.params.push(ir::Param::new(value));
        }
        lowered
    }

    pub fn global(&mut self, id: GlobalId) -> GlobalId {
        if let Some(lowered) = self.globals[id] {
            return lowered;
        }
        let global = &self.unit.globals[id];
        let kind = global.ty.kind;
        let (ty, align) = match (&global.value, self.unit.types.size(kind)) {
            (None, None) => (self.ty(kind), 1),
            _ => self.object(kind, global.align),
        };
        let mut lowered = ir::Global::new(&self.symbols[global.name], ty, Constant::Zero);
        (lowered.space, lowered.align, lowered.span) = (global.ty.space(), align, global.span);
        lowered.is_read_only = lowered.space == ir::Space::Global && global.ty.qualifiers.is_const;
        lowered.unspecified.clone_from(&global.unspecified);
        let lowered = self.part.module.globals.push(lowered);
        self.globals[id] = Some(lowered);
        self.part.globals.extend(self.linkages.of_global(self.unit, global).map(|s| (lowered, s)));
        self.unfilled_globals.extend(global.value.as_ref().map(|value| (value, kind, lowered)));
        lowered
    }

    /// The constant with the IR's numbers for globals and members.
    fn constant(&mut self, constant: &Constant, kind: Kind) -> Constant {
        let types = &self.unit.types;
        match (constant, kind) {
            (Constant::Address(id, offset), _) => Constant::Address(self.global(*id), *offset),
            (Constant::Member(index, item), Kind::Record(id)) => {
                let member = types.records[id].members[*index as usize];
                if types.is_empty(member.ty.kind) {
                    return Constant::Zero;
                }
                Constant::Member(member.field, self.constant(item, member.ty.kind).into())
            }
            (Constant::List(items), Kind::Record(id)) => {
                let kinds = types.records[id].members.iter().map(|member| member.ty.kind);
                let kept = items.iter().zip(kinds).filter(|&(_, kind)| !types.is_empty(kind));
                Constant::List(kept.map(|(item, kind)| self.constant(item, kind)).collect())
            }
            (Constant::List(_), _) if types.is_empty(kind) => Constant::Zero,
            (Constant::List(items), Kind::Array(element, _)) => {
                let lower = |item| self.constant(item, types[element].kind);
                Constant::List(items.iter().map(lower).collect())
            }
            (other, _) => other.clone(),
        }
    }

    pub fn finish(mut self) -> Part {
        if self.linkages.is_linked {
            for (id, _) in self.unit.globals.iter().filter(|(_, global)| global.is_external) {
                self.global(id);
            }
        }
        while let Some((value, kind, id)) = self.unfilled_globals.pop() {
            self.part.module.globals[id].init = self.constant(value, kind);
        }
        let (types, symbols) = (&self.unit.types, self.symbols);
        while let Some((record, id)) = self.unfilled_structs.pop() {
            let record = &types.records[record];
            let Some(layout) = record.layout else { continue };
            let sized = record.members.iter().filter(|member| !types.is_empty(member.ty.kind));
            let fields = sized
                .map(|m| ir::Field::new(&symbols[m.name], self.ty(m.ty.kind), m.offset))
                .collect();
            let lowered = &mut self.part.module.types.structs[id];
            (lowered.fields, lowered.size, lowered.align) = (fields, layout.size, layout.align);
        }
        self.part
    }
}
