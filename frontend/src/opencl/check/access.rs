//! Places: members, elements, components, and what pointers point to.

use refkern_ir::{Scalar, Span};

use super::Checker;
use crate::opencl::{
    lex::Symbol,
    report::{Result, fail},
    tree::{Components, Expr, ExprKind},
    types::{Kind, Type},
};

impl Checker<'_> {
    pub fn deref(&mut self, pointer: Expr, span: Span) -> Result<Expr> {
        let pointer = self.operand(pointer)?;
        match self.unit.types.target(self.kind(pointer)) {
            Some(target) => Ok(self.place(ExprKind::Deref(pointer), target, span)),
            None => fail(span, format!("'{}' is not a pointer", self.describe_type_of(pointer))),
        }
    }

    /// Unary `&`.
    pub fn address_of(&mut self, operand: Expr, span: Span) -> Result<Expr> {
        match self.unit.nodes[operand].kind {
            _ if !self.is_lvalue(operand) => fail(span, "this value has no address"),
            ExprKind::Components(whole, _) | ExprKind::Element(whole, _)
                if self.kind(whole).is_vector() =>
            {
                fail(span, "a vector's components have no address")
            }
            _ => Ok(self.address(operand, span)),
        }
    }

    pub(super) fn address(&mut self, place: Expr, span: Span) -> Expr {
        self.mark_changeable(place);
        let pointer = self.unit.types.pointer_to(self.ty(place));
        self.value(ExprKind::AddressOf(place), pointer, span)
    }

    pub(super) fn mark_changeable(&mut self, mut place: Expr) {
        loop {
            match self.unit.nodes[place].kind {
                ExprKind::Local(id) => return self.unit.locals[id].may_change = true,
                ExprKind::Field(whole, _) | ExprKind::Element(whole, _) => place = whole,
                ExprKind::Components(whole, _) | ExprKind::Once(whole) => place = whole,
                _ => return,
            }
        }
    }

    /// A part, which is an lvalue if the whole is.
    fn part(&mut self, kind: ExprKind, whole: Expr, ty: Type, span: Span) -> Expr {
        self.push(kind, ty, self.is_lvalue(whole), span)
    }

    pub fn subscript(&mut self, base: Expr, index: Expr, span: Span) -> Result<Expr> {
        let is_reversed = self.kind(base).is_integer() && !self.kind(index).is_integer();
        let (base, index) = if is_reversed { (index, base) } else { (base, index) };
        if self.kind(base).is_pointer() {
            let address = self.offset(base, index, span)?;
            return self.deref(address, span);
        }
        let Some(element) = self.unit.types.element(self.ty(base)) else {
            return fail(span, format!("'{}' cannot be indexed", self.describe_type_of(base)));
        };
        let index = self.index(index)?;
        if self.kind(base).is_vector() {
            self.plain_extension(span, "an index into a vector");
        }
        let is_swizzle = matches!(self.unit.nodes[base].kind, ExprKind::Components(..));
        match (self.kind(base), self.unit.literal(index)) {
            (Kind::Vector(_, components), Some(component)) if component < components.into() => {
                Ok(self.components(base, Components::from_slice(&[component as u8]), span))
            }
            // Chosen components are not side by side in memory, so only a copy can be indexed.
            _ if is_swizzle => Ok(self.value(ExprKind::Element(base, index), element.kind, span)),
            _ => Ok(self.part(ExprKind::Element(base, index), base, element, span)),
        }
    }

    /// `base.name`.
    pub fn member(&mut self, mut base: Expr, name: Symbol, span: Span) -> Result<Expr> {
        let (whole, text) = (self.kind(base), &self.symbols[name]);
        if let Kind::Vector(_, count) = whole {
            if text.starts_with(['r', 'g', 'b', 'a']) {
                self.require_version(300, span, "a component named 'r', 'g', 'b' or 'a'");
            }
            return match components(text, count) {
                Some(components) => Ok(self.components(base, components, span)),
                None => {
                    fail(span, format!("'{}' has no components '{text}'", self.describe(whole)))
                }
            };
        }
        for index in self.member_path(whole, name, span)? {
            base = self.field(base, index, span)?;
        }
        Ok(base)
    }

    /// The indices that lead to a member, through any anonymous ones.
    pub fn member_path(&self, whole: Kind, name: Symbol, span: Span) -> Result<Vec<u32>> {
        let (mut path, mut within) = (Vec::new(), whole);
        while let Kind::Record(id) = within
            && let record = &self.unit.types.records[id]
            && let Some(&index) = record.indices.get(&name)
        {
            path.push(index);
            let member = record.members[index as usize];
            if member.name == name {
                return Ok(path);
            }
            within = member.ty.kind;
        }
        self.size(whole, "this value", span)?;
        fail(span, format!("'{}' has no member '{}'", self.describe(whole), &self.symbols[name]))
    }

    pub(super) fn field(&mut self, base: Expr, index: u32, span: Span) -> Result<Expr> {
        let whole = self.ty(base);
        let Kind::Record(id) = whole.kind else { return fail(span, "this is no struct or union") };
        let member = self.unit.types.records[id].members[index as usize];
        let ty = self.unit.types.part(whole, member.ty, member.offset);
        if !self.unit.types.is_empty(ty.kind) {
            return Ok(self.part(ExprKind::Field(base, index), base, ty, span));
        }
        // The IR has no member that takes no room, so one is reached by its offset.
        let start = self.address(base, span);
        let bytes = self.unit.types.pointer_to(Type { kind: Kind::Void, ..whole });
        let (start, offset) =
            (self.bitcast(start, bytes), self.literal(Scalar::U32, member.offset.into(), span));
        let address = self.value(ExprKind::Offset(start, offset), bytes, span);
        let pointer = self.unit.types.pointer_to(ty);
        let address = self.bitcast(address, pointer);
        self.deref(address, span)
    }

    pub fn components(&mut self, vector: Expr, components: Components, span: Span) -> Expr {
        let whole = self.ty(vector);
        let kind = whole.kind.scalar().map_or(whole.kind, |component| {
            Kind::with_components(component, components.len() as u8)
        });
        let ty = Type::from(kind).qualified(whole.qualifiers);
        self.part(ExprKind::Components(vector, components), vector, ty, span)
    }
}

/// The components that a name such as `xy`, `s0F` or `even` picks from a vector of `count`.
fn components(name: &str, count: u8) -> Option<Components> {
    let room = count.next_power_of_two();
    let letters = |set: &str| name.chars().map(|c| set.find(c).map(|at| at as u8)).collect();
    let components: Option<Components> = match name {
        "lo" => return Some((0..room / 2).collect()),
        "hi" => return Some((room / 2..room).collect()),
        "even" => return Some((0..room).step_by(2).collect()),
        "odd" => return Some((1..room).step_by(2).collect()),
        _ if name.starts_with(['s', 'S']) => name[1..]
            .chars()
            .map(|digit| digit.to_digit(16).map(|component| component as u8))
            .collect(),
        _ if name.starts_with(['r', 'g', 'b', 'a']) => letters("rgba"),
        _ => letters("xyzw"),
    };
    components.filter(|components| {
        matches!(components.len(), 1..=4 | 8 | 16) && components.iter().all(|&l| l < count)
    })
}
