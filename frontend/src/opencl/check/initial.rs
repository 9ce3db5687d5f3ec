//! What an initialiser gives an object: as stores, or as constant data.

use std::collections::BTreeMap;

use refkern_ir::{Constant, Scalar, Span, with_stack};

use super::{Checker, Unspecified};
use crate::opencl::{
    report::Result,
    tree::{Expr, ExprKind},
    types::Kind,
};

#[derive(Clone)]
pub enum Initial {
    /// Already of the object's type.
    Whole(Expr),
    /// Elements or members by index; the others are zero. A union has at most one.
    Parts(BTreeMap<u32, Initial>),
}

impl Default for Initial {
    fn default() -> Initial {
        Initial::Parts(BTreeMap::new())
    }
}

impl Initial {
    pub fn count(&self) -> usize {
        match self {
            Initial::Whole(_) => 1,
            Initial::Parts(parts) => 1 + parts.values().map(Initial::count).sum::<usize>(),
        }
    }
}

impl Checker<'_> {
    /// A value as an item of an initialiser, which is the one way to give an atomic a plain number.
    pub fn initial_item(&mut self, value: Expr, kind: Kind) -> Result<Initial> {
        let kind = if let Kind::Atomic(scalar) = kind { Kind::Scalar(scalar) } else { kind };
        self.convert(value, kind).map(Initial::Whole)
    }

    /// The expression that initialises `object`.
    pub fn initialize(&mut self, object: Expr, initial: &Initial) -> Result<Expr> {
        let (kind, span) = (self.kind(object), self.span(object));
        if let Initial::Whole(value) = *initial {
            return self.store(object, value);
        } else if self.unit.types.is_empty(kind) {
            return Ok(self.effects(&[], span));
        }
        let zero = self.zero(kind, span);
        let cleared = self.value(ExprKind::Initialize(object, zero), Kind::Void, span);
        let mut stores = Vec::new();
        self.store_parts(object, initial, &mut stores)?;
        let filled = self.unsequenced(&stores, span);
        Ok(self.sequence(&[cleared], filled, span))
    }

    fn store_parts(
        &mut self,
        place: Expr,
        initial: &Initial,
        stores: &mut Vec<Expr>,
    ) -> Result<()> {
        let parts = match initial {
            Initial::Whole(value) => {
                let store = ExprKind::Initialize(place, *value);
                stores.push(self.value(store, Kind::Void, self.span(place)));
                return Ok(());
            }
            Initial::Parts(parts) => parts,
        };
        let span = self.span(place);
        let whole = self.once(place);
        for (&index, part) in parts {
            let place = if self.kind(whole).is_array() {
                let index = self.literal(Scalar::I32, index.into(), span);
                self.subscript(whole, index, span)?
            } else {
                self.field(whole, index, span)?
            };
            with_stack(|| self.store_parts(place, part, stores))?;
        }
        Ok(())
    }

    /// The type of an element or a member, if there is one at `index` that can be initialised.
    pub fn part_at(&self, whole: Kind, index: u32) -> Option<Kind> {
        let types = &self.unit.types;
        match whole {
            Kind::Array(element, len) => {
                len.is_none_or(|len| index < len).then(|| types[element].kind)
            }
            Kind::Record(id) => Some(types.records[id].members.get(index as usize)?.ty.kind)
                .filter(|kind| !matches!(kind, Kind::Array(_, None))),
            _ => None,
        }
    }

    pub fn is_union(&self, kind: Kind) -> bool {
        matches!(kind, Kind::Record(id) if self.unit.types.records[id].is_union)
    }

    /// Where an element or a member starts.
    pub fn part_offset(&self, whole: Kind, index: u32) -> u64 {
        let types = &self.unit.types;
        match whole {
            Kind::Array(element, _) => {
                types.size(types[element].kind).unwrap_or(0) * u64::from(index)
            }
            Kind::Record(id) => types.records[id].members[index as usize].offset.into(),
            _ => 0,
        }
    }

    pub fn constant_data(
        &mut self,
        kind: Kind,
        initial: &Initial,
        span: Span,
    ) -> Result<(Constant, Unspecified)> {
        let mut unspecified = Unspecified::new();
        Ok((self.constant_part(kind, initial, 0, &mut unspecified, span)?, unspecified))
    }

    fn constant_part(
        &mut self,
        kind: Kind,
        initial: &Initial,
        offset: u64,
        unspecified: &mut Unspecified,
        span: Span,
    ) -> Result<Constant> {
        let parts = match initial {
            Initial::Whole(value) => return self.constant_item(*value, offset, unspecified),
            Initial::Parts(parts) => parts,
        };
        let mut items = Vec::with_capacity(parts.len());
        for (&index, part) in parts {
            let part_kind = self.part_at(kind, index).unwrap_or(Kind::Void);
            let offset = offset + self.part_offset(kind, index);
            let item =
                with_stack(|| self.constant_part(part_kind, part, offset, unspecified, span))?;
            if self.is_union(kind) {
                return Ok(Constant::Member(index, item.into()));
            }
            self.imply_elements(index as usize - items.len(), span)?;
            items.resize(index as usize, Constant::Zero);
            items.push(item);
        }
        Ok(if items.is_empty() { Constant::Zero } else { Constant::List(items) })
    }
}
