//! Types and constant data, each lowered when it is first used.

use cranelift_entity::SecondaryMap;
use refkern_ir::{self as ir, Constant, GlobalId, Module, Span, StructId};

use crate::opencl::{
    lex::Symbols,
    link::Links,
    report::{Result, fail},
    tree::Unit,
    types::{Kind, RecordId},
};

pub struct Data<'a> {
    unit: &'a Unit,
    links: &'a Links,
    symbols: &'a Symbols,
    pub module: Module,
    structs: SecondaryMap<RecordId, Option<StructId>>,
    globals: SecondaryMap<GlobalId, Option<GlobalId>>,
    /// These have their ids but not yet their contents, which may lead back to them.
    unfilled_structs: Vec<(RecordId, StructId)>,
    unfilled_globals: Vec<(&'a Constant, Kind, GlobalId)>,
}

impl<'a> Data<'a> {
    pub fn new(unit: &'a Unit, links: &'a Links, symbols: &'a Symbols) -> Self {
        Data {
            unit,
            links,
            symbols,
            module: Module::default(),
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
            Kind::Scalar(scalar) => ir::Type::Scalar(scalar),
            Kind::Int128 { .. } => super::int128::TYPE,
            Kind::Vector(scalar, components) => ir::Type::Vector(scalar, components),
            Kind::Pointer(target) => {
                let pointee = self.ty(types[target].kind);
                self.module.types.pointer(types[target].space(), pointee)
            }
            Kind::Array(element, len) => {
                let element = self.ty(types[element].kind);
                self.module.types.array(element, len.unwrap_or(1).max(1))
            }
            Kind::Record(id) => {
                let id = self.links.record(id);
                ir::Type::Struct(*self.structs[id].get_or_insert_with(|| {
                    let record = &types.records[id];
                    let declared = self.module.types.declare_struct(&record.name, record.is_union);
                    self.unfilled_structs.push((id, declared));
                    declared
                }))
            }
        }
    }

    /// An object's type, and its alignment as the IR states it: 1, unless it is more than the
    /// type's own. An object that takes no room lies at the end of some padding, so that any access
    /// to it is out of bounds.
    pub fn object(&mut self, kind: Kind, align: u32) -> (ir::Type, u32) {
        let natural = self.unit.types.align(kind.into());
        if self.unit.types.is_empty(kind) {
            let align = align.max(natural);
            return (self.module.types.array(ir::Type::U8, align), align);
        }
        (self.ty(kind), if align > natural { align } else { 1 })
    }

    pub fn global(&mut self, id: GlobalId, use_site: Span) -> Result<GlobalId> {
        let id = self.links.global(id);
        if let Some(lowered) = self.globals[id] {
            return Ok(lowered);
        }
        let global = &self.unit.globals[id];
        let name = &self.symbols[global.name];
        let Some(value) = &global.value else {
            return fail(use_site, format!("'{name}' is declared but never defined"));
        };
        let (ty, align) = self.object(global.ty.kind, global.align);
        let mut lowered = ir::Global::new(name, ty, Constant::Zero);
        (lowered.align, lowered.span) = (align, global.span);
        lowered.unspecified.clone_from(&global.unspecified);
        let lowered = self.module.globals.push(lowered);
        self.globals[id] = Some(lowered);
        self.unfilled_globals.push((value, global.ty.kind, lowered));
        Ok(lowered)
    }

    /// The constant with the IR's numbers for globals and members.
    fn constant(&mut self, constant: &Constant, kind: Kind, span: Span) -> Result<Constant> {
        let types = &self.unit.types;
        Ok(match (constant, kind) {
            (Constant::Address(id, offset), _) => {
                Constant::Address(self.global(*id, span)?, *offset)
            }
            (Constant::Member(index, item), Kind::Record(id)) => {
                let member = types.records[id].members[*index as usize];
                if types.is_empty(member.ty.kind) {
                    return Ok(Constant::Zero);
                }
                Constant::Member(member.field, self.constant(item, member.ty.kind, span)?.into())
            }
            (Constant::List(items), Kind::Record(id)) => {
                let kinds = types.records[id].members.iter().map(|member| member.ty.kind);
                let kept = items.iter().zip(kinds).filter(|&(_, kind)| !types.is_empty(kind));
                Constant::List(
                    kept.map(|(item, kind)| self.constant(item, kind, span))
                        .collect::<Result<_>>()?,
                )
            }
            (Constant::List(_), _) if types.is_empty(kind) => Constant::Zero,
            (Constant::List(items), Kind::Array(element, _)) => {
                let lower = |item| self.constant(item, types[element].kind, span);
                Constant::List(items.iter().map(lower).collect::<Result<_>>()?)
            }
            (other, _) => other.clone(),
        })
    }

    pub fn finish(mut self) -> Result<Module> {
        while let Some((value, kind, id)) = self.unfilled_globals.pop() {
            self.module.globals[id].init =
                self.constant(value, kind, self.module.globals[id].span)?;
        }
        let (types, symbols) = (&self.unit.types, self.symbols);
        while let Some((record, id)) = self.unfilled_structs.pop() {
            let record = &types.records[record];
            let Some(layout) = record.layout else { continue };
            let sized = record.members.iter().filter(|member| !types.is_empty(member.ty.kind));
            let fields = sized
                .map(|m| ir::Field::new(&symbols[m.name], self.ty(m.ty.kind), m.offset))
                .collect();
            let lowered = &mut self.module.types.structs[id];
            (lowered.fields, lowered.size, lowered.align) = (fields, layout.size, layout.align);
        }
        Ok(self.module)
    }
}
