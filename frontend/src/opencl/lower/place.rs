//! Where an lvalue lives, and how it is read and written.

use refkern_ir::{
    self as ir, Access, Scalar, Space, Span, StmtKind, Value, VariableId, with_stack,
};

use super::body::BodyLowering;
use crate::opencl::{
    report::{Result, fail},
    tree::{Components, Expr, ExprKind},
    types::{Kind, Type},
};

#[derive(Clone)]
pub enum Place {
    /// A parameter that never changes, or a result that is no lvalue.
    Value(Value),
    Variable(VariableId),
    Memory(Value, Access),
    /// Some components of a vector that has this many.
    Components(Box<Place>, u8, Components),
}

impl BodyLowering<'_, '_> {
    pub fn place(&mut self, expr: Expr) -> Result<Place> {
        with_stack(|| self.find_place(expr))
    }

    fn find_place(&mut self, expr: Expr) -> Result<Place> {
        let node = &self.unit.nodes[expr];
        let span = node.span;
        let address = match node.kind {
            ExprKind::Local(id) => match self.locals.get(&id).cloned() {
                Some(place) if self.unit.types.is_empty(node.ty.kind) => {
                    let padding = self.address_of(place, span)?;
                    self.object_at(padding, node.ty, span)
                }
                Some(place)
                    if node.ty.qualifiers.is_volatile || node.ty.space() == Space::Local =>
                {
                    self.address_of(place, span)?
                }
                Some(place) => return Ok(place),
                None => return fail(span, "this variable is not in scope"),
            },
            ExprKind::Global(id) => {
                let global = self.data.global(id);
                let whole = self.data.part.module.globals[global].ty;
                let ty = self.data.part.module.types.pointer(node.ty.space(), whole);
                let address = self.define(ir::Expr::GlobalAddress(global), ty, span);
                self.object_at(address, node.ty, span)
            }
            ExprKind::Deref(pointer) => self.value(pointer)?,
            ExprKind::DerefHalves(pointer) => {
                let mut access = self.access(node.ty);
                access.converts_half = true;
                return Ok(Place::Memory(self.value(pointer)?, access));
            }
            ExprKind::Field(whole, index)
                if let Kind::Record(id) = self.unit.nodes[whole].ty.kind =>
            {
                let field = self.unit.types.records[id].members[index as usize].field;
                let pointer = self.address(whole)?;
                self.part(ir::Expr::Field { pointer, field }, pointer, node.ty, span)
            }
            ExprKind::Element(whole, index) => {
                let (pointer, index) =
                    self.both(span, |this| this.address(whole), |this| this.value(index))?;
                self.part(ir::Expr::Element { pointer, index }, pointer, node.ty, span)
            }
            ExprKind::Components(vector, ref components) => {
                return self.components_place(vector, components);
            }
            ExprKind::Once(inner) => return self.once(expr, inner),
            ExprKind::Sequence(ref effects, last) if node.is_lvalue => {
                effects.iter().try_for_each(|&effect| self.discard(effect))?;
                return self.place(last);
            }
            _ => return Ok(Place::Value(self.compute(expr)?)),
        };
        Ok(Place::Memory(address, self.access(node.ty)))
    }

    /// The address of an object as the source uses it, from the address of what the IR declares.
    fn object_at(&mut self, mut address: Value, ty: Type, span: Span) -> Value {
        if self.unit.types.size(ty.kind) == Some(0) {
            let one = self.constant(Scalar::I32, 1, span);
            address = self.offset(address, one, span);
        }
        // An `extern` array may have been used before its length was known.
        let as_used = self.pointer_to(ty);
        self.bitcast(address, as_used, span)
    }

    fn once(&mut self, key: Expr, inner: Expr) -> Result<Place> {
        if let Some(place) = self.evaluated.get(&key) {
            return Ok(place.clone());
        }
        let is_lvalue = self.unit.nodes[inner].is_lvalue;
        let place = if is_lvalue { self.place(inner)? } else { Place::Value(self.value(inner)?) };
        self.evaluated.insert(key, place.clone());
        Ok(place)
    }

    fn components_place(&mut self, vector: Expr, components: &Components) -> Result<Place> {
        Ok(match self.place(vector)? {
            Place::Components(whole, count, outer) => {
                let through =
                    |&component: &u8| outer.get(usize::from(component)).copied().unwrap_or(count);
                Place::Components(whole, count, components.iter().map(through).collect())
            }
            whole => Place::Components(
                whole.into(),
                self.unit.nodes[vector].ty.kind.components(),
                components.clone(),
            ),
        })
    }

    fn access(&self, ty: Type) -> Access {
        let mut access = Access::default();
        access.align = ty.align.filter(|&align| align < self.unit.types.align(ty.kind.into()));
        access.volatile = ty.qualifiers.is_volatile;
        access
    }

    fn pointer_to(&mut self, ty: Type) -> ir::Type {
        let target = self.data.ty(ty.kind);
        self.data.part.module.types.pointer(ty.space(), target)
    }

    /// Defines the address of a part, in the space of its whole.
    fn part(&mut self, expr: ir::Expr, whole: Value, ty: Type, span: Span) -> Value {
        let space = self
            .data
            .part
            .module
            .types
            .pointee(self.function.type_of(whole))
            .map(|(space, _)| space);
        let pointer = self.pointer_to(ty.in_space(space.unwrap_or(Space::Private)));
        self.define(expr, pointer, span)
    }

    pub fn address(&mut self, expr: Expr) -> Result<Value> {
        let place = self.place(expr)?;
        self.address_of(place, self.unit.nodes[expr].span)
    }

    /// A value that has no place in memory is given one.
    fn address_of(&mut self, place: Place, span: Span) -> Result<Value> {
        let variable = match place {
            Place::Memory(pointer, _) => return Ok(pointer),
            Place::Variable(variable) => variable,
            Place::Value(_) | Place::Components(..) => {
                let value = self.load(&place, span);
                let copy = self.temporary("", self.function.type_of(value), span);
                self.emit(StmtKind::Set(copy, value), span);
                copy
            }
        };
        let ir::Variable { space, ty, .. } = self.function.variables[variable];
        let pointer = self.data.part.module.types.pointer(space, ty);
        Ok(self.define(ir::Expr::Address(variable), pointer, span))
    }

    pub fn target(&self, pointer: Value) -> (Space, ir::Type) {
        let ty = self.function.type_of(pointer);
        self.data.part.module.types.pointee(ty).unwrap_or((Space::Private, ty))
    }

    /// One component of a vector in memory. Components are reached one by one, since the others may
    /// belong to other work-items.
    fn component_in_memory(
        &mut self,
        vector: Value,
        mut access: Access,
        component: u8,
        span: Span,
    ) -> Place {
        let (space, ty) = self.target(vector);
        let scalar = ty.scalar().unwrap_or(Scalar::U8);
        let index = self.constant(Scalar::I32, component.into(), span);
        let pointer = self.data.part.module.types.pointer(space, scalar);
        access.align = access.align.filter(|&align| align < scalar.size());
        Place::Memory(
            self.define(ir::Expr::Element { pointer: vector, index }, pointer, span),
            access,
        )
    }

    pub fn load(&mut self, place: &Place, span: Span) -> Value {
        match *place {
            Place::Value(value) => value,
            Place::Variable(variable) => self.get(variable, span),
            Place::Memory(pointer, access) => {
                self.define(ir::Expr::Load { pointer, access }, self.target(pointer).1, span)
            }
            Place::Components(ref whole, count, ref components) => {
                self.load_components(whole, count, components, span)
            }
        }
    }

    fn load_components(
        &mut self,
        whole: &Place,
        count: u8,
        components: &[u8],
        span: Span,
    ) -> Value {
        let (ty, vector) = match *whole {
            Place::Memory(pointer, _) => (self.target(pointer).1, pointer),
            _ => {
                let vector = self.load(whole, span);
                if components.iter().all(|&component| component < count) {
                    return self.swizzle(vector, components, span);
                }
                (self.function.type_of(vector), vector)
            }
        };
        let scalar = ty.scalar().unwrap_or(Scalar::U8);
        let load_component = |&component: &u8| match *whole {
            _ if component >= count => self.constant(scalar, 0, span),
            Place::Memory(_, access) => {
                let place = self.component_in_memory(vector, access, component, span);
                self.load(&place, span)
            }
            _ => self.swizzle(vector, &[component], span),
        };
        match components.iter().map(load_component).collect::<ir::Values>() {
            only if only.len() == 1 => only[0],
            parts => self.define(
                ir::Expr::Compose(parts),
                ir::Type::Vector(scalar, components.len() as u8),
                span,
            ),
        }
    }

    pub fn swizzle(&mut self, vector: Value, components: &[u8], span: Span) -> Value {
        let ir::Type::Vector(scalar, _) = self.function.type_of(vector) else { return vector };
        self.define(
            ir::Expr::Swizzle(vector, components.into()),
            ir::Type::with_components(scalar, components.len() as u8),
            span,
        )
    }

    /// Stores a 128-bit integer. The IR holds it as a vector, which may go to global memory with a
    /// half that nobody wrote. Computing with both halves makes that a finding, as for any scalar.
    pub fn store_int128(&mut self, place: &Place, mut value: Value, span: Span) {
        if let Place::Memory(pointer, _) = *place
            && self.target(pointer).0.may_be(Space::Global)
        {
            let zero = self.define(ir::Expr::Zero, super::int128::TYPE, span);
            value = self.op(ir::Op::Or, &[value, zero], span);
        }
        self.store(place, value, span);
    }

    pub fn store(&mut self, place: &Place, value: Value, span: Span) {
        match *place {
            Place::Value(_) => {}
            Place::Variable(variable) => self.emit(StmtKind::Set(variable, value), span),
            Place::Memory(pointer, access) => {
                self.emit(StmtKind::Store { pointer, value, access }, span)
            }
            Place::Components(ref whole, count, ref components) => {
                self.store_components(whole, count, components, value, span)
            }
        }
    }

    fn store_components(
        &mut self,
        whole: &Place,
        count: u8,
        components: &[u8],
        mut part: Value,
        span: Span,
    ) {
        let pairs =
            (0..).zip(components.iter().copied()).filter(|&(_, component)| component < count);
        if let Place::Memory(vector, mut access) = *whole {
            access.raw = components.len() > 1 && self.target(vector).0.may_be(Space::Global);
            for (from, component) in pairs {
                let place = self.component_in_memory(vector, access, component, span);
                let value = self.swizzle(part, &[from], span);
                self.store(&place, value, span);
            }
            return;
        }
        let (from, kept): (Components, Components) = pairs.unzip();
        if kept.is_empty() {
            return;
        } else if kept.len() < components.len() {
            part = self.swizzle(part, &from, span);
        }
        let vector = self.load(whole, span);
        let updated = self.define(
            ir::Expr::Insert { vector, components: kept, part },
            self.function.type_of(vector),
            span,
        );
        self.store(whole, updated, span);
    }
}
