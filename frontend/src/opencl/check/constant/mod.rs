//! Constant expressions. Like clang, this takes more than C requires, such as `const` variables.

mod int128;
mod scalar;
mod unspecified;

use refkern_ir::{Constant, Op, Scalar, Span, with_stack};

pub use self::unspecified::{Evaluation, Unspecified};
use super::Checker;
use crate::opencl::{
    lex::Symbols,
    report::{Result, fail},
    tree::{Expr, ExprKind},
    types::Kind,
};

fn not_constant<T>(span: Span) -> Result<T> {
    fail(span, "this is not a constant expression")
}

fn division_by_zero<T>(span: Span) -> Result<T> {
    fail(span, "division by zero in a constant expression")
}

/// The bits of each component of a number.
fn components_of(constant: &Constant, kind: Kind) -> Option<Vec<u64>> {
    match constant {
        Constant::Zero if kind.is_int128() => Some(vec![0; 2]),
        Constant::Zero => Some(vec![0; kind.components().into()]),
        Constant::Bits(bits) => Some(vec![*bits]),
        Constant::List(items) => {
            items.iter().map(|item| components_of(item, Kind::INT)?.pop()).collect()
        }
        _ => None,
    }
}

fn from_components(components: Vec<u64>) -> Constant {
    match components[..] {
        [bits] => Constant::Bits(bits),
        _ => Constant::List(components.into_iter().map(Constant::Bits).collect()),
    }
}

/// The same bytes as `count` components of another type.
fn reinterpret(components: &[u64], from: Scalar, to: Scalar, count: usize) -> Vec<u64> {
    let raw = |bits: &u64| bits.to_le_bytes().into_iter().take(from.size() as usize);
    let mut bytes = components.iter().flat_map(raw);
    let mut next_byte = || u64::from(bytes.next().unwrap_or(0));
    (0..count).map(|_| (0..to.size()).map(|byte| next_byte() << (8 * byte)).sum()).collect()
}

fn count_parts(constant: &Constant) -> usize {
    match constant {
        Constant::List(items) => items.len() + items.iter().map(count_parts).sum::<usize>(),
        Constant::Member(_, item) => 1 + count_parts(item),
        _ => 0,
    }
}

/// A pointer made from a number, which is `Zero` where that is null.
fn pointer_from_number(address: u64) -> Constant {
    if address == 0 { Constant::Zero } else { Constant::Bits(address) }
}

impl Checker<'_> {
    /// An unsigned value of 2^127 or more wraps.
    pub fn integer(&mut self, expr: Expr) -> Result<i128> {
        match self.kind(expr) {
            kind if kind.is_integer() => Ok(self.extended_bits(expr)?.cast_signed()),
            other => fail(
                self.span(expr),
                format!("expected an integer, not '{}'", self.describe(other)),
            ),
        }
    }

    pub fn try_integer(&mut self, expr: Expr) -> Option<i128> {
        self.kind(expr).is_integer().then(|| self.integer(expr).ok())?
    }

    /// The bytes of the string that a constant pointer leads to, up to its terminator.
    pub fn constant_string(&mut self, pointer: Expr) -> Option<Vec<u8>> {
        let Constant::Address(id, offset) = self.constant(pointer).ok()? else { return None };
        let global = Some(&self.unit.globals[id]).filter(|global| global.is_fixed())?;
        let is_text = self.unit.types.size(self.unit.types.element(global.ty)?.kind) == Some(1);
        let Constant::List(items) = global.value.as_ref().filter(|_| is_text)? else { return None };
        let byte =
            |item: &Constant| components_of(item, Kind::INT)?.pop().filter(|&byte| byte != 0);
        Some(items.iter().skip(offset as usize).map_while(byte).map(|byte| byte as u8).collect())
    }

    pub fn constant(&mut self, expr: Expr) -> Result<Constant> {
        with_stack(|| self.evaluate(expr))
    }

    fn components_at(&mut self, expr: Expr) -> Result<Vec<u64>> {
        let components = components_of(&self.constant(expr)?, self.kind(expr));
        components.map_or_else(|| not_constant(self.span(expr)), Ok)
    }

    fn holds(&mut self, condition: Expr) -> Result<bool> {
        Ok(self.components_at(condition)?[0] != 0)
    }

    fn evaluate(&mut self, expr: Expr) -> Result<Constant> {
        let (kind, span) = (self.kind(expr), self.span(expr));
        self.note_folding(expr);
        let is_int128 = |operand: Expr| self.kind(operand).is_int128();
        Ok(match self.unit.nodes[expr].kind {
            ExprKind::Compose(_) if kind.is_int128() => {
                from_components(self.evaluate_int128(expr)?)
            }
            ExprKind::Convert(inner, _) if kind.is_int128() || is_int128(inner) => {
                from_components(self.evaluate_int128(expr)?)
            }
            ExprKind::Op(_, ref operands) if operands.first().copied().is_some_and(is_int128) => {
                from_components(self.evaluate_int128(expr)?)
            }
            ExprKind::Literal(bits) => Constant::Bits(bits),
            ExprKind::Zero => Constant::Zero,
            ExprKind::Value(inner) | ExprKind::CastSpace { pointer: inner, or_null: false } => {
                self.constant(inner)?
            }
            ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::Field(..)
            | ExprKind::Element(..) => {
                let value = self.contents(expr)?;
                self.imply_elements(
                    if kind.is_aggregate() { count_parts(&value) } else { 0 },
                    span,
                )?;
                value
            }
            ExprKind::AddressOf(place) => self.constant_address(place)?,
            ExprKind::Offset(pointer, index) => {
                let target = self.unit.types.target(kind).map_or(Kind::Void, |target| target.kind);
                let base = self.constant(pointer)?;
                self.element_address(base, target, index)?
            }
            ExprKind::Bitcast(inner) if kind.is_pointer() => match self.constant(inner)? {
                Constant::Bits(address) => pointer_from_number(address),
                other => other,
            },
            ExprKind::Logical { decided_by, left, right } => {
                let holds =
                    if self.holds(left)? == decided_by { decided_by } else { self.holds(right)? };
                Constant::Bits(holds.into())
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                let chosen = if self.holds(condition)? { then } else { otherwise };
                self.constant(chosen)?
            }
            _ => from_components(self.evaluate_numbers(expr)?),
        })
    }

    /// Notes an expression that is evaluated here although C does not take it for a constant.
    fn note_folding(&mut self, expr: Expr) {
        let node = &self.unit.nodes[expr];
        let what = match node.kind {
            _ if self.folding.calls.contains(&expr) => "a call",
            ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::Field(..)
            | ExprKind::Element(..) => "the value of a variable",
            ExprKind::Bitcast(inner)
                if self.kind(inner).is_pointer() && !node.ty.kind.is_pointer() =>
            {
                "a pointer's address as a number"
            }
            ExprKind::Op(_, ref operands)
                if operands.iter().any(|&x| self.kind(x).has_floats()) =>
            {
                self.folding.float_operation.get_or_insert(node.span);
                return;
            }
            _ => return,
        };
        self.folding.extension.get_or_insert((node.span, what));
    }

    fn evaluate_numbers(&mut self, expr: Expr) -> Result<Vec<u64>> {
        use ExprKind::*;
        let node = &self.unit.nodes[expr];
        let (kind, span, operands) = (node.ty.kind, node.span, node.kind.operands());
        let (
            Components(..) | Convert(..) | Bitcast(_) | Splat(_) | Compose(_) | Op(..),
            Some(&first),
            Some(to),
        ) = (&node.kind, operands.first(), kind.scalar())
        else {
            return not_constant(span);
        };
        let from = self.kind(first).scalar().unwrap_or(Scalar::U64);
        let inputs = operands
            .iter()
            .map(|&operand| self.components_at(operand))
            .collect::<Result<Vec<_>>>()?;
        let count = usize::from(kind.components());
        let result: Vec<u64> = match self.unit.nodes[expr].kind {
            Components(_, ref components) => components
                .iter()
                .map(|&component| inputs[0].get(usize::from(component)).copied().unwrap_or(0))
                .collect(),
            Convert(_, how) => {
                inputs[0].iter().map(|&x| refkern_math::convert(from, to, how, x)).collect()
            }
            Bitcast(_) => reinterpret(&inputs[0], from, to, count),
            Splat(_) => inputs[0].repeat(count),
            Op(op, _) => {
                let mut pairs = inputs[0].iter().zip(&inputs[inputs.len() - 1]);
                if pairs.any(|(&x, &y)| scalar::overflows(op, from, x, y)) {
                    self.folding.overflow.get_or_insert(span);
                }
                let component = |index| {
                    let operands = inputs.iter().map(|x| x.get(index).copied());
                    scalar::apply(op, from, to, &operands.collect::<Option<Vec<_>>>()?)
                };
                match (0..count).map(component).collect() {
                    Some(components) => components,
                    None if matches!(op, self::Op::Div | self::Op::Rem) => {
                        return division_by_zero(span);
                    }
                    None => return not_constant(span),
                }
            }
            _ => inputs.concat(),
        };
        self.note_result(expr, from, inputs, &result);
        Ok(result)
    }

    /// What a constant object, or a part of one, holds.
    fn contents(&mut self, mut place: Expr) -> Result<Constant> {
        let span = self.span(place);
        let size = self.unit.types.size(self.kind(place)).unwrap_or(0);
        let (mut path, mut offset) = (Vec::new(), 0);
        let mut value = loop {
            let (whole, index) = match self.unit.nodes[place].kind {
                ExprKind::Local(id) => break self.unit.locals[id].value.as_ref(),
                ExprKind::Global(id) => {
                    let global = &self.unit.globals[id];
                    // Only a compound literal itself can name its object, before anything runs.
                    let is_known = global.is_fixed() || global.name == Symbols::EMPTY;
                    break global.value.as_ref().filter(|_| is_known);
                }
                ExprKind::Field(whole, index) => (whole, Some(index)),
                ExprKind::Element(whole, index) => (whole, self.integer(index)?.try_into().ok()),
                _ => return not_constant(span),
            };
            let Some(index) =
                index.filter(|&index| self.part_at(self.kind(whole), index).is_some())
            else {
                return not_constant(span);
            };
            path.push(index);
            offset += self.part_offset(self.kind(whole), index);
            place = whole;
        };
        for &index in path.iter().rev() {
            value = match value {
                Some(Constant::List(items)) => items.get(index as usize).or(Some(&Constant::Zero)),
                Some(Constant::Member(active, item)) => (*active == index).then_some(&**item),
                other => other,
            };
        }
        let Some(value) = value.cloned() else { return not_constant(span) };
        self.note_read(place, offset..offset + size);
        Ok(value)
    }

    fn constant_address(&mut self, place: Expr) -> Result<Constant> {
        match self.unit.nodes[place].kind {
            ExprKind::Global(id) => Ok(Constant::Address(id, 0)),
            ExprKind::Deref(pointer) => self.constant(pointer),
            ExprKind::Element(whole, index) => {
                let base = with_stack(|| self.constant_address(whole))?;
                self.element_address(base, self.kind(place), index)
            }
            ExprKind::Field(whole, index) if let Kind::Record(id) = self.kind(whole) => {
                let offset = self.unit.types.records[id].members[index as usize].offset;
                Ok(moved(with_stack(|| self.constant_address(whole))?, offset.into()))
            }
            _ => not_constant(self.span(place)),
        }
    }

    fn element_address(&mut self, base: Constant, element: Kind, index: Expr) -> Result<Constant> {
        let stride = self.unit.types.size(element).unwrap_or(1);
        Ok(moved(base, stride.wrapping_mul(self.integer(index)? as u64)))
    }
}

fn moved(pointer: Constant, bytes: u64) -> Constant {
    match pointer {
        Constant::Address(id, offset) => Constant::Address(id, offset.wrapping_add(bytes)),
        Constant::Bits(address) => pointer_from_number(address.wrapping_add(bytes)),
        _ => pointer_from_number(bytes),
    }
}
