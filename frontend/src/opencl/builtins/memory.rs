//! `vload`, `vstore`, and the atomics of OpenCL C 1.x.

use refkern_ir::{AtomicOp, Conversion, Rounding, Scalar, Space};

use super::{Call, split_rounding};
use crate::opencl::{
    check::Checker,
    report::Result,
    tree::{Expr, ExprKind, Exprs, Intrinsic},
    types::{Kind, Type},
};

/// One of the `vload` and `vstore` functions.
#[derive(Clone, Copy)]
pub struct Transfer {
    is_store: bool,
    is_half: bool,
    is_aligned: bool,
    components: u8,
    rounding: Option<Rounding>,
}

impl Transfer {
    pub fn from_name(name: &str) -> Option<Transfer> {
        let (name, rounding) = split_rounding(name);
        let is_store = name.starts_with("vstore");
        let rest = name.strip_prefix(if is_store { "vstore" } else { "vload" })?;
        let (count, is_half, is_aligned) = match rest.split_once("_half") {
            Some((form @ ("" | "a"), count)) => (count, true, form == "a"),
            _ => (rest, false, false),
        };
        let components = match count {
            "" if is_half => 1,
            "2" | "3" | "4" | "8" | "16" => count.parse().ok()?,
            _ => return None,
        };
        let transfer = Transfer { is_store, is_half, is_aligned, components, rounding };
        (rounding.is_none() || (is_store && is_half)).then_some(transfer)
    }
}

impl Checker<'_> {
    pub(super) fn transfer(&mut self, transfer: Transfer, call: Call) -> Result<Expr> {
        let (data, offset, pointer) = match (transfer.is_store, call.args) {
            (false, &[offset, pointer]) => (None, offset, pointer),
            (true, &[data, offset, pointer]) => (Some(data), offset, pointer),
            _ => return self.mismatch(call),
        };
        let place = self.transferred_place(transfer, offset, pointer, call)?;
        let in_memory = self.kind(place);
        let Some(data) = data else {
            let result =
                if transfer.is_half { in_memory.with_scalar(Scalar::F32) } else { in_memory };
            return Ok(self.converted(place, result, Conversion::default(), call.span));
        };
        if self.kind(data).components() < transfer.components {
            self.note_widening(call);
        } else if transfer.is_half && !self.kind(data).has_floats() {
            self.extension(call.span, format_args!("an integer for the float of '{}'", call.name));
        }
        let data = match self.kind(data) {
            Kind::Scalar(component) if transfer.is_half && !component.is_float() => {
                self.widen(data, in_memory.with_scalar(Scalar::F32))
            }
            Kind::Scalar(component) if transfer.is_half => {
                self.widen(data, in_memory.with_scalar(component))
            }
            Kind::Scalar(_) => self.widen(data, in_memory),
            Kind::Vector(component, components)
                if transfer.is_half
                    && component.is_float()
                    && components == transfer.components =>
            {
                data
            }
            kind if kind == in_memory => data,
            _ => return self.mismatch(call),
        };
        let how = Conversion { saturate: false, rounding: transfer.rounding };
        let data = self.converted(data, in_memory, how, call.span);
        let store = self.value(ExprKind::Assign(place, data), in_memory, call.span);
        Ok(self.effects(&[store], call.span))
    }

    fn transferred_place(
        &mut self,
        transfer: Transfer,
        offset: Expr,
        pointer: Expr,
        call: Call,
    ) -> Result<Expr> {
        let Some(target) = self.unit.types.target(self.kind(pointer)) else {
            return self.mismatch(call);
        };
        let component = match target.kind {
            _ if transfer.is_store && target.space() == Space::Constant => {
                return self.mismatch(call);
            }
            // Clang takes any pointer for a `half *`, with a warning.
            _ if transfer.is_half => Scalar::F16,
            Kind::Scalar(component) if component != Scalar::Bool => component,
            _ => return self.mismatch(call),
        };
        self.note_qualifiers(target, transfer.is_store, call);
        if transfer.is_aligned && transfer.components == 1 {
            self.plain_extension(
                call.span,
                format_args!("'{}' with no count of components", call.name),
            );
        } else if !transfer.is_half {
            self.require_type(Kind::with_components(component, transfer.components), call.span);
        }
        let components =
            self.unit.types.pointer_to(Type { kind: Kind::Scalar(component), ..target });
        let (pointer, index) =
            (self.convert(pointer, components)?, self.convert(offset, Kind::ULONG)?);
        let first = self.first_component(transfer, component, pointer, index, call)?;
        let (kind, align) = (
            Kind::with_components(component, transfer.components),
            (!transfer.is_aligned).then(|| component.size()),
        );
        let ty = Type { kind, align, ..target };
        let whole = self.unit.types.pointer_to(ty);
        let address = self.bitcast(first, whole);
        let deref = if transfer.is_half { ExprKind::DerefHalves } else { ExprKind::Deref };
        Ok(self.place(deref(address), ty, call.span))
    }

    /// Where a transfer starts. A product of the index would hide an offset that wraps, so the
    /// pointer itself takes the steps.
    fn first_component(
        &mut self,
        transfer: Transfer,
        component: Scalar,
        mut pointer: Expr,
        index: Expr,
        call: Call,
    ) -> Result<Expr> {
        if transfer.components == 3 && !transfer.is_aligned {
            let index = self.read_once(index);
            return (0..3).try_fold(pointer, |pointer, _| self.offset(pointer, index, call.span));
        }
        if transfer.components > 1
            && let Some(target) = self.unit.types.target(self.kind(pointer))
        {
            // Not every device has vectors of halves.
            let step = if component == Scalar::F16 { Scalar::U16 } else { component };
            let kind = Kind::Vector(step, transfer.components.next_power_of_two());
            let vectors = self.unit.types.pointer_to(Type { kind, ..target });
            pointer = self.bitcast(pointer, vectors);
        }
        self.offset(pointer, index, call.span)
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, is_step: bool, call: Call) -> Result<Expr> {
        let [pointer, ref values @ ..] = *call.args else { return self.mismatch(call) };
        let Some(target) = self.unit.types.target(self.kind(pointer)) else {
            return self.mismatch(call);
        };
        let is_offered = match target.kind {
            Kind::Scalar(Scalar::F32) => op == AtomicOp::Exchange,
            kind => matches!(kind, Kind::INT | Kind::UINT | Kind::LONG | Kind::ULONG),
        };
        let wanted = usize::from(!is_step) + usize::from(op == AtomicOp::CompareExchange);
        let is_shared = matches!(target.space(), Space::Global | Space::Local | Space::Generic);
        if !is_offered || !is_shared || values.len() != wanted {
            return self.mismatch(call);
        }
        self.note_atomic(op, target, call);
        let one = is_step.then(|| self.literal(Scalar::I32, 1, call.span));
        let mut args = Exprs::from_slice(&[pointer]);
        for value in values.iter().copied().chain(one) {
            args.push(self.convert(value, target.kind)?);
        }
        Ok(self.intrinsic(Intrinsic::Atomic(op), &args, target.kind, call.span))
    }
}
