//! The atomics of OpenCL C 2.0, which have an order and a scope.

use refkern_ir::{AtomicOp, MemoryOrder, MemoryScope, Scalar, Space, Span};

use super::{Call, ORDERS, SCOPES, predeclared::number_of};
use crate::opencl::{
    check::Checker,
    language::{ACQ_REL, DEVICE_SCOPE, SEQ_CST},
    report::Result,
    tree::{Expr, Exprs, Intrinsic, Ordered},
    types::{Kind, Type},
};

#[derive(Clone, Copy)]
pub struct AtomicFunction {
    form: Ordered,
    /// It is for `atomic_flag`, and takes no value.
    is_for_flags: bool,
    /// It takes an order, and may take a scope.
    is_explicit: bool,
}

impl AtomicFunction {
    pub fn from_name(name: &str) -> Option<AtomicFunction> {
        use AtomicOp::*;
        let stem = name.strip_prefix("atomic_")?;
        let (stem, is_explicit) =
            stem.strip_suffix("_explicit").map_or((stem, false), |s| (s, true));
        let form = match stem {
            "load" => Ordered::Load,
            "store" | "flag_clear" => Ordered::Store,
            "flag_test_and_set" => Ordered::TestAndSet,
            "exchange" => Ordered::Update(Exchange),
            "compare_exchange_strong" => Ordered::CompareExchange { is_weak: false },
            "compare_exchange_weak" => Ordered::CompareExchange { is_weak: true },
            _ => {
                let key = stem.strip_prefix("fetch_")?;
                let ops = [Add, Sub, Or, Xor, And, Min, Max];
                Ordered::Update(ops.into_iter().find(|op| op.name() == key)?)
            }
        };
        Some(AtomicFunction { form, is_for_flags: stem.starts_with("flag_"), is_explicit })
    }

    /// How many arguments come between the object and the orders, and how many orders there are.
    fn counts(self) -> (usize, usize) {
        match self.form {
            Ordered::CompareExchange { .. } => (2, 2),
            Ordered::Store | Ordered::Update(_) if !self.is_for_flags => (1, 1),
            _ => (0, 1),
        }
    }
}

impl Checker<'_> {
    pub(super) fn ordered_atomic(&mut self, function: AtomicFunction, call: Call) -> Result<Expr> {
        let (target, scalar) = self.atomic_object(call)?;
        let (form, (values, orders)) = (function.form, function.counts());
        let Some((values, stated)) = call.args[1..].split_at_checked(values) else {
            return self.mismatch(call);
        };
        let counts = if function.is_explicit { orders..=orders + 1 } else { 0..=0 };
        if !counts.contains(&stated.len()) || (function.is_for_flags && scalar != Scalar::I32) {
            return self.mismatch(call);
        }
        if let Ordered::Update(op) = form
            && scalar.is_float()
        {
            self.require_float_atomic(op, scalar, target.space(), call)?;
        }
        let kind = Kind::Scalar(scalar);
        let mut args = Exprs::from_slice(&call.args[..1]);
        match *values {
            [value] => args.push(self.convert(value, kind)?),
            [expected, value] => {
                let space = self.space_of(self.kind(expected));
                if space == Space::Constant {
                    return self.mismatch(call);
                }
                let pointer = self.unit.types.pointer_to(Type::from(kind).in_space(space));
                args.extend([self.convert(expected, pointer)?, self.convert(value, kind)?]);
            }
            _ if form == Ordered::Store => args.push(self.zero(kind, call.span)),
            _ => {}
        }
        for index in 0..orders {
            args.push(self.atomic_order(stated.get(index).copied(), call)?);
        }
        args.push(match stated.get(orders) {
            Some(&scope) => self.scope_argument(scope)?,
            None => {
                let what = format_args!("'{}' with no scope", call.name);
                self.require(&[DEVICE_SCOPE], call.span, what)?;
                self.scope(MemoryScope::Device, call.span)
            }
        });
        let result = match form {
            Ordered::Store => Kind::Void,
            Ordered::CompareExchange { .. } | Ordered::TestAndSet => Kind::BOOL,
            _ => kind,
        };
        Ok(self.intrinsic(Intrinsic::Ordered(form), &args, result, call.span))
    }

    /// An atomic object where a number is wanted, which clang reads as `atomic_load` does.
    pub fn implicit_load(&mut self, object: Expr) -> Result<Expr> {
        let span = self.span(object);
        self.extension(span, "reading an atomic object without 'atomic_load'");
        let load = AtomicFunction { form: Ordered::Load, is_for_flags: false, is_explicit: false };
        let args = [self.address_of(object, span)?];
        self.ordered_atomic(load, Call { name: "atomic_load", args: &args, span })
    }

    /// A plain store.
    pub(super) fn atomic_init(&mut self, call: Call) -> Result<Expr> {
        let [object, value] = self.arguments(call)?;
        let (target, scalar) = self.atomic_object(call)?;
        let plain = Type::from(Kind::Scalar(scalar)).in_space(target.space());
        let pointer = self.unit.types.pointer_to(plain);
        let pointer = self.bitcast(object, pointer);
        let place = self.deref(pointer, call.span)?;
        let store = self.store(place, value)?;
        Ok(self.effects(&[store], call.span))
    }

    /// What a call's first argument points to, and the type of number in that.
    fn atomic_object(&mut self, call: Call) -> Result<(Type, Scalar)> {
        let target = call.args.first().and_then(|&first| self.unit.types.target(self.kind(first)));
        let Some(mut target @ Type { kind: Kind::Atomic(scalar), .. }) = target else {
            return self.mismatch(call);
        };
        match target.space() {
            Space::Constant => return self.mismatch(call),
            Space::Private if !self.unit.types.has_generic => return self.mismatch(call),
            _ => {}
        }
        target.qualifiers.is_volatile = false;
        self.note_qualifiers(target, true, call);
        Ok((target, scalar))
    }

    fn require_float_atomic(
        &self,
        op: AtomicOp,
        scalar: Scalar,
        space: Space,
        call: Call,
    ) -> Result<()> {
        let set = match op {
            AtomicOp::Exchange => return Ok(()),
            AtomicOp::Add | AtomicOp::Sub => "add",
            AtomicOp::Min | AtomicOp::Max => "min_max",
            _ => return self.mismatch(call),
        };
        let what = format!("'{}' on '{}'", call.name, self.describe(Kind::Atomic(scalar)));
        for (named, other) in [(Space::Global, Space::Local), (Space::Local, Space::Global)] {
            if space != other {
                let (bits, named) = (scalar.bits(), named.name());
                let feature = format!("__opencl_c_ext_fp{bits}_{named}_atomic_{set}");
                self.require(&[&feature], call.span, &what)?;
            }
        }
        Ok(())
    }

    fn atomic_order(&mut self, stated: Option<Expr>, call: Call) -> Result<Expr> {
        let Some(order) = stated else {
            self.require(&[SEQ_CST], call.span, format_args!("'{}'", call.name))?;
            let number = number_of(&ORDERS, MemoryOrder::SeqCst);
            return Ok(self.literal(Scalar::U32, number.into(), call.span));
        };
        let order = self.selector(order)?;
        let known =
            ORDERS.iter().find(|&&(number, _)| self.unit.literal(order) == Some(number.into()));
        if known
            .is_some_and(|(_, order)| !matches!(order, MemoryOrder::Relaxed | MemoryOrder::SeqCst))
        {
            self.require(&[ACQ_REL], self.span(order), "an atomic that acquires or releases")?;
        }
        Ok(order)
    }

    pub(super) fn scope(&mut self, scope: MemoryScope, span: Span) -> Expr {
        self.literal(Scalar::U32, number_of(&SCOPES, scope).into(), span)
    }

    pub(super) fn scope_argument(&mut self, scope: Expr) -> Result<Expr> {
        let scope = self.selector(scope)?;
        if self.unit.literal(scope) == Some(number_of(&SCOPES, MemoryScope::WorkItem).into()) {
            self.extension(self.span(scope), "'memory_scope_work_item' but in a fence for images");
        }
        Ok(scope)
    }
}
