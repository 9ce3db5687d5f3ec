//! Assignment in all its forms.

use refkern_ir::{Scalar, Space, Span};

use super::Checker;
use crate::opencl::{
    lex::Tok,
    report::{Result, fail},
    tree::{Expr, ExprKind, Exprs},
    types::Kind,
};

impl Checker<'_> {
    pub fn assign(&mut self, target: Expr, value: Expr) -> Result<Expr> {
        self.check_assignable(target)?;
        let stores_twice = self.is_still_storing(value, target);
        self.mark_changeable(target);
        if !stores_twice {
            return self.store(target, value);
        }
        let value = self.convert(value, self.kind(target))?;
        let value = self.read_once(value);
        let stored = self.store(target, value)?;
        Ok(self.after_operands(&[value, stored], value, self.span(target)))
    }

    /// Whether `value` stores to the variable `target` with no sequence point after, as in `i =
    /// i++`.
    fn is_still_storing(&self, value: Expr, target: Expr) -> bool {
        use ExprKind::*;
        let nodes = &self.unit.nodes;
        let variable = match nodes[target].kind {
            Local(id) if self.unit.locals[id].may_change => id,
            _ => return false,
        };
        let mut pending = Exprs::from_slice(&[value]);
        while let Some(expr) = pending.pop() {
            match nodes[expr].kind {
                Assign(to, _) if matches!(nodes[to].kind, Local(id) if id == variable) => {
                    return true;
                }
                // This is a postfix step. Any other sequence is done with its effects.
                Sequence(ref effects, last) if matches!(nodes[last].kind, Once(_)) => {
                    pending.extend_from_slice(effects)
                }
                Sequence(_, last) => pending.push(last),
                Once(_) | Call(..) | Intrinsic(..) | Logical { .. } | Conditional { .. } => {}
                ref other => pending.extend(other.operands()),
            }
        }
        false
    }

    /// Assigns with no regard for `const`, as initialisation does.
    pub fn store(&mut self, target: Expr, value: Expr) -> Result<Expr> {
        let value = self.convert(value, self.kind(target))?;
        Ok(self.value(ExprKind::Assign(target, value), self.kind(target), self.span(target)))
    }

    /// `target operator= value`. As in clang, `value` is evaluated before `target` is read.
    pub fn compound_assign(
        &mut self,
        operator: Tok,
        target: Expr,
        value: Expr,
        span: Span,
    ) -> Result<Expr> {
        self.check_assignable(target)?;
        self.mark_changeable(target);
        let value = self.operand(value)?;
        let (value, target) = (self.read_once(value), self.once(target));
        let old = self.read_once(target);
        let result = self.binary(operator, old, value, span)?;
        let stored = self.store(target, result)?;
        Ok(self.after_operands(&[value, old], stored, span))
    }

    /// `++` or `--`, before or after its operand.
    pub fn step(
        &mut self,
        operator: Tok,
        target: Expr,
        is_postfix: bool,
        span: Span,
    ) -> Result<Expr> {
        self.check_assignable(target)?;
        self.mark_changeable(target);
        if self.kind(target).has_floats() {
            self.extension(span, "'++' or '--' on floats");
        }
        let target = self.once(target);
        let old = self.read_once(target);
        let one = self.literal(Scalar::I8, 1, span);
        let operator = if operator == Tok::Increment { Tok::Plus } else { Tok::Minus };
        let new = self.binary(operator, old, one, span)?;
        let stored = self.store(target, new)?;
        Ok(if is_postfix { self.sequence(&[stored], old, span) } else { stored })
    }

    fn check_assignable(&mut self, target: Expr) -> Result<()> {
        let ty = self.ty(target);
        let is_in_memory = matches!(
            self.unit.nodes[target].kind,
            ExprKind::Deref(_) | ExprKind::Element(..) | ExprKind::Field(..)
        );
        if self.language.version < 110 && is_in_memory && self.unit.types.size(ty.kind) < Some(4) {
            let what = "a store of fewer than 32 bits";
            self.require_pragma("cl_khr_byte_addressable_store", self.span(target), what);
        }
        let what = match ty.kind {
            Kind::Image(_) => "an image",
            Kind::Sampler => "a sampler",
            _ if !self.is_lvalue(target) => "a value that is not an lvalue",
            Kind::Array(..) => "an array",
            Kind::Atomic(_) => "an atomic object; use 'atomic_store' or 'atomic_init'",
            _ if ty.space() == Space::Constant => "memory in the constant address space",
            _ if ty.qualifiers.is_const => "something that is const",
            Kind::Record(id) if self.unit.types.records[id].has_const_member => {
                "a struct or union with a const member"
            }
            _ if self.repeats_a_component(target) => "components that repeat",
            kind => return self.size(kind, "what is assigned to", self.span(target)).map(drop),
        };
        fail(self.span(target), format!("cannot assign to {what}"))
    }

    fn repeats_a_component(&self, mut target: Expr) -> bool {
        while let ExprKind::Components(whole, components) = &self.unit.nodes[target].kind {
            if (1..components.len()).any(|i| components[..i].contains(&components[i])) {
                return true;
            }
            target = *whole;
        }
        false
    }
}
