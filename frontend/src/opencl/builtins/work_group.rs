//! Barriers, fences and asynchronous copies.

use refkern_ir::{Among, FENCE_IMAGE, MemoryScope, Scalar, Space};

use super::Call;
use crate::opencl::{
    check::Checker,
    language::CORE,
    report::Result,
    tree::{Expr, Intrinsic, Ordered},
    types::{Kind, Type},
};

impl Checker<'_> {
    /// A barrier or a fence.
    pub(super) fn ordering(&mut self, intrinsic: Intrinsic, call: Call) -> Result<Expr> {
        let [flags] = self.arguments(call)?;
        let flags = self.convert(flags, Kind::UINT)?;
        Ok(self.intrinsic(intrinsic, &[flags], Kind::Void, call.span))
    }

    pub(super) fn scoped_barrier(&mut self, among: Among, call: Call) -> Result<Expr> {
        let (flags, scope) = match *call.args {
            [flags] if among == Among::SubGroup => {
                (flags, self.scope(MemoryScope::SubGroup, call.span))
            }
            [flags] => (flags, self.scope(MemoryScope::WorkGroup, call.span)),
            [flags, scope] => {
                self.require(CORE, call.span, "a barrier with a scope")?;
                (flags, self.scope_argument(scope)?)
            }
            _ => return self.mismatch(call),
        };
        let args = [self.convert(flags, Kind::UINT)?, scope];
        Ok(self.intrinsic(
            Intrinsic::Ordered(Ordered::Barrier(among)),
            &args,
            Kind::Void,
            call.span,
        ))
    }

    pub(super) fn ordered_fence(&mut self, call: Call) -> Result<Expr> {
        let [flags, order, scope] = self.arguments(call)?;
        let is_for_images = self.try_integer(flags) == Some(FENCE_IMAGE.into());
        let scope = if is_for_images { self.selector(scope) } else { self.scope_argument(scope) }?;
        let args = [self.convert(flags, Kind::UINT)?, self.selector(order)?, scope];
        Ok(self.intrinsic(Intrinsic::Ordered(Ordered::Fence), &args, Kind::Void, call.span))
    }

    pub(super) fn async_copy(&mut self, is_strided: bool, call: Call) -> Result<Expr> {
        let (to, from, count, stride, event) = match (is_strided, call.args) {
            (true, &[to, from, count, stride, event]) => (to, from, count, stride, event),
            (false, &[to, from, count, event]) => {
                (to, from, count, self.literal(Scalar::U64, 1, call.span), event)
            }
            _ => return self.mismatch(call),
        };
        let [Some(target), Some(source)] =
            [to, from].map(|end| self.unit.types.target(self.kind(end)))
        else {
            return self.mismatch(call);
        };
        let spaces = (target.space(), source.space());
        let crosses =
            matches!(spaces, (Space::Local, Space::Global) | (Space::Global, Space::Local));
        if !crosses || target.kind != source.kind || target.kind.scalar().is_none() {
            return self.mismatch(call);
        }
        self.note_element(target, call);
        self.note_qualifiers(target, true, call);
        self.note_qualifiers(source, false, call);
        let args = [
            self.with_padding_component(to, target),
            self.with_padding_component(from, source),
            self.convert(count, Kind::ULONG)?,
            self.convert(stride, Kind::ULONG)?,
            self.convert(event, Kind::Event)?,
        ];
        Ok(self.intrinsic(Intrinsic::AsyncCopy, &args, Kind::Event, call.span))
    }

    /// The specification has 3-vectors copied as 4-vectors.
    fn with_padding_component(&mut self, pointer: Expr, target: Type) -> Expr {
        let Kind::Vector(component, 3) = target.kind else { return pointer };
        let wider = self.unit.types.pointer_to(Type { kind: Kind::Vector(component, 4), ..target });
        self.bitcast(pointer, wider)
    }

    pub(super) fn wait_events(&mut self, call: Call) -> Result<Expr> {
        let [count, events] = self.arguments(call)?;
        let is_generic = self.space_of(self.kind(events)) == Space::Generic;
        let space = if is_generic { Space::Generic } else { Space::Private };
        let list = self.unit.types.pointer_to(Type::from(Kind::Event).in_space(space));
        let args = [self.convert(count, Kind::INT)?, self.convert(events, list)?];
        Ok(self.intrinsic(Intrinsic::WaitEvents, &args, Kind::Void, call.span))
    }

    /// A hint, which leaves only the effects of its arguments.
    pub(super) fn prefetch(&mut self, call: Call) -> Result<Expr> {
        let [pointer, count] = self.arguments(call)?;
        let target = self.unit.types.target(self.kind(pointer));
        let Some(target) = target.filter(|target| target.space() == Space::Global) else {
            return self.mismatch(call);
        };
        self.note_element(target, call);
        let count = self.convert(count, Kind::ULONG)?;
        Ok(self.unsequenced(&[pointer, count], call.span))
    }
}
