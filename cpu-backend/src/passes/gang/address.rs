//! Plans how a gang's access reaches memory: which lanes lie where, and what proves them in bounds.

use cranelift_codegen::ir::condcodes::IntCC;

use super::{
    frame::is_multiple,
    offset::{Index, MAX_INDEX, Offset},
    shapes::Shape,
    widen::{Form, Widener},
};
use crate::lanes::{Action, Direct, Effect, ObjectField, ObjectKind, Pure, Ty, Val, Vals};

/// The largest stride, in bytes, whose lanes cannot wrap round the address space.
const MAX_STRIDE: u64 = 1 << 40;

/// The most elements that move from the uniform part of an offset to its indices.
const MAX_BIAS: u64 = 1 << 30;

/// What an access is measured against.
struct Target {
    base: Val,
    /// The bytes from `base` that the access may touch.
    room: Val,
    extent: u64,
    /// The offset's range already shows that every lane is in bounds.
    proven: bool,
    spread: u32,
    /// Bytes between the lanes' own copies of a private object.
    lane_bytes: u64,
}

impl Widener<'_> {
    /// The pointer as [`abi::pointer`](crate::abi::pointer) describes it, and its direct form.
    pub fn address(&mut self, effect: &Effect) -> (Vals, Option<Direct>) {
        let action = &self.tables.sites[effect.site].action;
        let (object, whole) = (self.compact(effect.args[0]), effect.args[1]);
        let target =
            if self.needs_checker(effect) { None } else { self.target(object, whole, action) };
        let is_private = target.as_ref().is_some_and(|target| target.lane_bytes != 0);
        let offset = self.split(whole, is_private);
        let zero = self.b.int64(0);
        let mut args = Vals::from_slice(&[object, offset.uniform, offset.stride]);
        match offset.index {
            None => args.extend([zero; 4]),
            Some(Index { value, signed, scale, .. }) => {
                let (index, stride) = match value {
                    Form::Linear { base, stride } => (base, stride),
                    Form::Uniform(index) | Form::Wide(index) => (index, zero),
                };
                args.extend([self.b.int64(scale), index, stride, self.b.int64(signed.into())]);
            }
        }
        let direct = target.map(|target| {
            let mut direct = match offset.index {
                Some(index @ Index { value: Form::Wide(_), .. }) => {
                    self.indexed(&target, &offset, index)
                }
                _ => self.strided(&target, &offset),
            };
            self.require_alignment(&mut direct, effect, &offset);
            direct.guards.retain(|&mut guard| {
                self.b.values.def(guard) != Some((Pure::Const(1), &[]))
                    || self.b.ty(guard) != Ty::Bool
            });
            direct.exclusive = is_private || self.is_local(object);
            if self.tables.is_shadowed_access(self.old, effect) {
                let distance = match is_private {
                    true => self.b.int64(self.tables.private_bytes),
                    false => {
                        self.b.pure(Pure::Field(ObjectField::ShadowDistance), Ty::I64, &[object])
                    }
                };
                direct.shadow = Some(self.b.binary(Pure::Add, direct.address, distance));
            }
            direct.may_be_row = !is_private
                && offset.index.is_some_and(|index| index.scale <= 16)
                && self.follows_from_ids(whole, &mut 64);
            direct
        });
        (args, direct)
    }

    /// Whether checked mode must see more of an access than its direct form tests or notes.
    fn needs_checker(&self, effect: &Effect) -> bool {
        let is_alive = |id| self.tables.objects[id].lifetime.contains(&effect.site.as_u32());
        let site = &self.tables.sites[effect.site];
        let is_plain = match self.old.object(effect.args[0]) {
            Some(id) => is_alive(id) && (site.space.is_some() || !site.is_watched),
            None => site.space.is_some() && site.is_shadowed.is_some(),
        };
        self.tables.checked && !is_plain
    }

    /// Whether nothing that is loaded or carried makes a value vary, as far as `fuel` steps show.
    fn follows_from_ids(&self, val: Val, fuel: &mut u32) -> bool {
        if self.shapes.of[val] != Shape::Varying {
            return true;
        }
        let Some((_, args)) = self.old.def(val).filter(|_| *fuel > 0) else { return false };
        *fuel -= 1;
        args.iter().all(|&arg| self.follows_from_ids(arg, fuel))
    }

    fn is_local(&self, object: Val) -> bool {
        self.b.values.object(object).is_some_and(|id| {
            let kind = self.tables.objects[id].kind;
            kind.space() == Some(refkern_ir::Space::Local)
        })
    }

    fn target(&mut self, object: Val, offset: Val, action: &Action) -> Option<Target> {
        if self.b.values[object].wide {
            return None;
        }
        let known = self.b.values.object(object).map(|id| &self.tables.objects[id]);
        let reads = matches!(action, Action::Load { .. });
        let (kind, extent) = (known.map(|known| known.kind), action.extent());
        let mut field = |field| self.b.pure(Pure::Field(field), Ty::I64, &[object]);
        let mut target = Target {
            base: field(ObjectField::Base),
            room: field(if reads { ObjectField::Readable } else { ObjectField::Writable }),
            extent,
            proven: false,
            spread: 1,
            lane_bytes: 0,
        };
        let is_open = reads
            || matches!(
                kind,
                Some(ObjectKind::Local | ObjectKind::Exchange | ObjectKind::Private { .. })
            );
        if let Some(size) = known.and_then(|known| known.size).filter(|_| is_open) {
            target.room = self.b.int64(size);
            target.proven = self.old[offset].max.saturating_add(extent) <= size;
            if let Some(ObjectKind::Private { offset: start, turn_bytes }) = kind {
                let frame = self.b.pure(Pure::Frame, Ty::I64, &[]);
                target.base = self.b.with(Pure::Add, frame, start);
                target.spread = if turn_bytes == size { 1 } else { self.width };
                target.lane_bytes = turn_bytes;
            }
        }
        Some(target)
    }

    /// How many offsets have `span` bytes of room after them.
    fn starts(&mut self, target: &Target, span: u64) -> Val {
        let at_least = self.b.with(Pure::UMax, target.room, span - 1);
        self.b.with(Pure::Sub, at_least, span - 1)
    }

    fn fits(&mut self, target: &Target, offset: Val, span: u64) -> Val {
        let starts = self.starts(target, span);
        self.b.compare(IntCC::UnsignedLessThan, offset, starts)
    }

    /// Lanes that lie a fixed distance apart.
    fn strided(&mut self, target: &Target, offset: &Offset) -> Direct {
        let last_lane = u64::from(self.width) - 1;
        let (mut first, mut stride, mut guards) = (offset.uniform, offset.stride, Vals::new());
        if let Some(Index { value: Form::Linear { base, stride: step }, signed, scale, .. }) =
            offset.index
        {
            let constants = [first, stride].map(|val| self.b.values.constant(val));
            if let ([Some(start @ 0..=MAX_INDEX), Some(0)], Some(step @ 0..=0xffff)) =
                (constants, self.b.values.constant(step))
            {
                return self.counted(target, start, base, step, scale);
            }
            let extend = if signed { Pure::SignExtend } else { Pure::ZeroExtend };
            let base = self.b.cast(extend, Ty::I64, base);
            let step = self.b.cast(Pure::SignExtend, Ty::I64, step);
            let last = self.b.add_scaled(base, step, last_lane);
            let biased = self.b.with(Pure::Add, last, if signed { 1 << 31 } else { 0 });
            let high = self.b.with(Pure::UShr, biased, 32);
            guards.push(self.b.compare_with(IntCC::Equal, high, 0));
            first = self.b.add_scaled(first, base, scale);
            stride = self.b.add_scaled(stride, step, scale);
        }
        match self.b.values.constant(stride) {
            _ if target.proven => {}
            Some(bytes @ 0..=MAX_STRIDE) => {
                guards.push(self.fits(target, first, target.extent + bytes * last_lane));
            }
            _ => {
                let biased = self.b.with(Pure::Add, stride, MAX_STRIDE);
                guards.push(self.b.compare_with(IntCC::UnsignedLessThan, biased, 2 * MAX_STRIDE));
                let last = self.b.add_scaled(first, stride, last_lane);
                guards.extend([first, last].map(|end| self.fits(target, end, target.extent)));
            }
        }
        let address = self.b.add_scaled(target.base, first, target.spread.into());
        let stride = self.b.with(Pure::Add, stride, target.lane_bytes);
        Direct::new(guards, address, stride, None, target.spread)
    }

    /// The common `buffer[index]`, where one comparison of the first lane's 32-bit index shows
    /// both that the lanes are in bounds and that their indices have not wrapped.
    fn counted(
        &mut self,
        target: &Target,
        start: u64,
        index: Val,
        step: u64,
        scale: u64,
    ) -> Direct {
        let steps = step * (u64::from(self.width) - 1);
        let starts = self.starts(target, start + steps * scale + target.extent);
        let rounded = self.b.with(Pure::Add, starts, scale - 1);
        let count = self.b.with(Pure::UDiv, rounded, scale);
        let count = self.b.with(Pure::UMin, count, MAX_INDEX - steps);
        let count = self.b.cast(Pure::Truncate, Ty::I32, count);
        let guards = [self.b.compare(IntCC::UnsignedLessThan, index, count)][..].into();
        let (base, index) = (
            self.b.with(Pure::Add, target.base, start),
            self.b.cast(Pure::ZeroExtend, Ty::I64, index),
        );
        let (address, stride) = (self.b.add_scaled(base, index, scale), self.b.int64(step * scale));
        Direct::new(guards, address, stride, None, 1)
    }

    /// Lanes that lie anywhere. Idle ones are clamped into the object, so that all can be read.
    fn indexed(&mut self, target: &Target, offset: &Offset, index: Index) -> Direct {
        let Form::Wide(mut lanes) = index.value else { unreachable!("the index is wide") };
        let mut guards = Vals::new();
        let is_small = index.source.is_some_and(|source| self.old[source].max <= MAX_INDEX);
        let (is_proven, mut uniform, mut most) =
            (target.proven && is_small, offset.uniform, self.b.int64(MAX_INDEX));
        if is_small {
            lanes = self.b.cast(Pure::Truncate, Ty::I32, lanes);
        }
        // In `(p - 1)[i]` and `(p + n)[-i]`, neither term is in bounds alone.
        if !is_proven
            && index.scale.is_power_of_two()
            && self.b.values.constant(uniform).is_none_or(|bytes| bytes >= index.scale)
        {
            let elements = self.b.with(Pure::SShr, uniform, index.scale.ilog2().into());
            let may_grow = index.signed || is_small || self.b.ty(lanes) == Ty::I64;
            let elements = self.b.with(Pure::SMin, elements, if may_grow { MAX_BIAS } else { 0 });
            let bias = self.b.with(Pure::SMax, elements, MAX_BIAS.wrapping_neg());
            uniform = self.b.add_scaled(uniform, bias, index.scale.wrapping_neg());
            // A sum that wraps round must not pass.
            let below_zero = self.b.with(Pure::SMin, bias, 0);
            most = self.b.binary(Pure::Add, most, below_zero);
            let bias = self.b.cast(Pure::Truncate, self.b.ty(lanes), bias);
            let bias = self.b.splat(bias);
            lanes = self.b.binary(Pure::Add, lanes, bias);
        }
        if self.b.ty(lanes) == Ty::I64 {
            let low = self.b.cast(Pure::Truncate, Ty::I32, lanes);
            let shift = self.b.int64(32);
            let high = self.b.binary(Pure::UShr, lanes, shift);
            let high = self.b.cast(Pure::Truncate, Ty::I32, high);
            let (is_low, too_far) =
                (self.b.compare_with(IntCC::Equal, high, 0), self.b.like(low, u64::MAX));
            lanes = self.b.select(is_low, low, too_far);
        }
        if !is_proven {
            let starts = self.starts(target, target.extent);
            guards.push(self.b.compare(IntCC::UnsignedLessThan, uniform, starts));
            let last_start = self.b.with(Pure::Sub, starts, 1);
            let rest = self.b.binary(Pure::Sub, last_start, uniform);
            let last = self.b.with(Pure::UDiv, rest, index.scale);
            let last = self.b.binary(Pure::UMin, last, most);
            let last = self.b.cast(Pure::Truncate, Ty::I32, last);
            let last = self.b.splat(last);
            let clamped = self.b.binary(Pure::UMin, lanes, last);
            let inside = self.b.compare(IntCC::Equal, clamped, lanes);
            guards.push(self.b.pure(Pure::Bits, self.tables.mask_type(), &[inside]));
            lanes = clamped;
        }
        let address = self.b.add_scaled(target.base, uniform, target.spread.into());
        let index = Some((lanes, index.scale * u64::from(target.spread)));
        Direct::new(guards, address, self.b.int64(target.lane_bytes), index, target.spread)
    }

    /// A misaligned access is a finding, which only the runtime can make.
    fn require_alignment(&mut self, direct: &mut Direct, effect: &Effect, offset: &Offset) {
        let (size, object) =
            (self.tables.sites[effect.site].action.align(), self.compact(effect.args[0]));
        let mut terms = Vals::new();
        // Made-up addresses are aligned for anything.
        if self.b.values.object(object).is_none_or(|id| self.tables.objects[id].size.is_none()) {
            terms.push(self.b.pure(Pure::Field(ObjectField::Address), Ty::I64, &[object]));
        }
        if !is_multiple(self.old, effect.args[1], size, 8) {
            let scale = self.b.int64(offset.index.map_or(0, |index| index.scale));
            terms.extend([offset.uniform, offset.stride, scale]);
        }
        for term in terms {
            if !is_multiple(&self.b.values, term, size, 4) {
                let low = self.b.with(Pure::And, term, size - 1);
                direct.guards.push(self.b.compare_with(IntCC::Equal, low, 0));
            }
        }
    }
}
