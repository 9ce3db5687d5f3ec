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
    unfilled_globals: Vec<(&'a Constant, GlobalId)>,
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
            Kind::Vector(scalar, lanes) => ir::Type::Vector(scalar, lanes),
            Kind::Pointer(target) => {
                let pointee = self.ty(types[target].kind);
                self.module.types.pointer(types[target].space(), pointee)
            }
            Kind::Array(element, len) => {
                let element = self.ty(types[element].kind);
                self.module.types.array(element, len.unwrap_or(1))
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

    /// An object's alignment as the IR states it: 1, unless it is more than the type's own.
    pub fn extra_alignment(&self, kind: Kind, align: u32) -> u32 {
        if align > self.unit.types.align(kind.into()) { align } else { 1 }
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
        let mut lowered = ir::Global::new(name, self.ty(global.ty.kind), Constant::Zero);
        (lowered.align, lowered.span) =
            (self.extra_alignment(global.ty.kind, global.align), global.span);
        lowered.unspecified.clone_from(&global.unspecified);
        let lowered = self.module.globals.push(lowered);
        self.globals[id] = Some(lowered);
        self.unfilled_globals.push((value, lowered));
        Ok(lowered)
    }

    fn constant(&mut self, constant: &Constant, span: Span) -> Result<Constant> {
        Ok(match constant {
            Constant::Address(id, offset) => Constant::Address(self.global(*id, span)?, *offset),
            Constant::Member(index, item) => {
                Constant::Member(*index, self.constant(item, span)?.into())
            }
            Constant::List(items) => Constant::List(
                items.iter().map(|item| self.constant(item, span)).collect::<Result<_>>()?,
            ),
            other => other.clone(),
        })
    }

    pub fn finish(mut self) -> Result<Module> {
        while let Some((value, id)) = self.unfilled_globals.pop() {
            self.module.globals[id].init = self.constant(value, self.module.globals[id].span)?;
        }
        let (types, symbols) = (&self.unit.types, self.symbols);
        while let Some((record, id)) = self.unfilled_structs.pop() {
            let record = &types.records[record];
            let Some(layout) = record.layout else { continue };
            let sized = record.members.iter().filter(|member| types.size(member.ty.kind).is_some());
            let fields = sized
                .map(|m| ir::Field::new(&symbols[m.name], self.ty(m.ty.kind), m.offset))
                .collect();
            let lowered = &mut self.module.types.structs[id];
            (lowered.fields, lowered.size, lowered.align) = (fields, layout.size, layout.align);
        }
        Ok(self.module)
    }
}
