//! Pure operations on wide values. A wide `Bool` has 32-bit lanes that are all ones or all zeros.

use cranelift_codegen::ir::{InstBuilder, Type, Value, condcodes::IntCC, types};
use smallvec::SmallVec;

use super::{Gen, Regs, UNCHECKED, scalar_type, vector_type};
use crate::{
    abi::Gang,
    lanes::{Pure, Ty, Val},
};

impl Gen<'_> {
    pub(super) fn wide_op(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Regs {
        if let Pure::LaneId { dim, .. } = op {
            let start = size_of::<Gang>() + usize::from(dim) * 4 * self.variant.width as usize;
            let vectors = self.vectors(ty);
            let load = |i| {
                self.cursor.ins().load(
                    types::I32X4,
                    UNCHECKED,
                    self.at.gang,
                    (start + 16 * i) as i32,
                )
            };
            return (0..vectors).map(load).collect();
        }
        let from = self.values[args[0]].ty;
        let operands: SmallVec<[Regs; 3]> = args.iter().map(|&arg| self.get(arg)).collect();
        let (x, vector) = (&operands[0], vector_type(ty));
        let by_lane_counts = args.len() == 2 && self.values[args[1]].wide;
        match (op, from, ty) {
            (Pure::Splat, ..) if let Some(bits) = self.values.constant(args[0]) => {
                self.wide_constant(ty, bits)
            }
            (Pure::Splat, ..) => Regs::from_elem(self.splat(ty, x[0]), self.vectors(ty)),
            (Pure::Ramp, ..) => self.ramp(ty, x[0], args[1]),
            (Pure::Bits, ..) => [self.bits_of(x)][..].into(),
            (Pure::HasLane, ..) => self.lanes_of(x[0]),
            (Pure::Select, ..) => self.blend(x, &operands[1], &operands[2]),
            (Pure::Bitcast, ..) => self.each(x, |g, x| g.reinterpret(vector, x)),
            (Pure::ZeroExtend | Pure::SignExtend, ..) => self.widen(x, op == Pure::SignExtend),
            (Pure::Truncate, ..) => self.low_halves(x),
            (Pure::ICmp(_) | Pure::FCmp(_), Ty::I64 | Ty::F64, _) => {
                let masks = self.by_vector(op, &operands);
                self.low_halves(&masks)
            }
            (Pure::FromSigned, Ty::I32, Ty::F32) => {
                self.each(x, |g, x| g.cursor.ins().fcvt_from_sint(vector, x))
            }
            (Pure::FromUnsigned, Ty::I32, Ty::F32) => {
                self.each(x, |g, x| g.cursor.ins().fcvt_from_uint(vector, x))
            }
            (Pure::ToSigned, Ty::F32, Ty::I32) => {
                self.each(x, |g, x| g.cursor.ins().fcvt_to_sint_sat(vector, x))
            }
            (Pure::ToUnsigned, Ty::F32, Ty::I32) => {
                self.each(x, |g, x| g.cursor.ins().fcvt_to_uint_sat(vector, x))
            }
            (Pure::FromSigned, Ty::I32, _) => self.spread_pairs(x, |g, low| {
                let long = g.cursor.ins().swiden_low(low);
                g.cursor.ins().fcvt_from_sint(vector, long)
            }),
            (Pure::FromUnsigned, Ty::I32, _) => self.spread_pairs(x, |g, low| {
                let long = g.cursor.ins().uwiden_low(low);
                g.cursor.ins().fcvt_from_uint(vector, long)
            }),
            (Pure::Resize, Ty::F32, _) => {
                self.spread_pairs(x, |g, low| g.cursor.ins().fvpromote_low(low))
            }
            (Pure::Resize, ..) => {
                let halves = self.each(x, |g, x| g.cursor.ins().fvdemote(x));
                halves
                    .chunks(2)
                    .map(|pair| self.words(vector, pair[0], pair[1], [0, 1, 4, 5]))
                    .collect()
            }
            // Cranelift joins this form with an `and`.
            (Pure::Xor, ..) if self.values.constant(args[1]) == Some(ty.mask()) => {
                self.each(x, |g, x| g.cursor.ins().bnot(x))
            }
            (Pure::Rotl, ..) if !by_lane_counts => self.rotate(ty, x, args[1]),
            (Pure::Popcount, Ty::I32, _) => self.each(x, Self::popcount),
            (Pure::Clz, Ty::I32, _) => self.each(x, Self::leading_zeros),
            (Pure::UMulHi | Pure::SMulHi, Ty::I32, _) => {
                self.mul_hi(x, &operands[1], op == Pure::SMulHi)
            }
            // Only x86 blends, and only it has the conversion that these need.
            (Pure::Shl | Pure::UShr | Pure::SShr | Pure::Rotl, Ty::I32, _)
                if by_lane_counts && self.values[args[1]].ty == Ty::I32 && self.has_blend =>
            {
                x.iter()
                    .zip(&operands[1])
                    .map(|(&x, &counts)| self.shift_each(op, x, counts))
                    .collect()
            }
            (Pure::Shl | Pure::UShr | Pure::SShr, ..) if by_lane_counts => {
                self.by_lane(op, ty, args, &operands)
            }
            (
                Pure::Rotl
                | Pure::UMulHi
                | Pure::SMulHi
                | Pure::Clz
                | Pure::Popcount
                | Pure::UDiv
                | Pure::SDiv
                | Pure::URem
                | Pure::SRem
                | Pure::FromSigned
                | Pure::FromUnsigned
                | Pure::ToSigned
                | Pure::ToUnsigned,
                ..,
            ) => self.by_lane(op, ty, args, &operands),
            _ => self.by_vector(op, &operands),
        }
    }

    fn each(&mut self, regs: &[Value], mut op: impl FnMut(&mut Self, Value) -> Value) -> Regs {
        regs.iter().map(|&reg| op(self, reg)).collect()
    }

    /// A scalar operand, which is a shift's count, goes with every vector.
    fn by_vector(&mut self, op: Pure, operands: &[Regs]) -> Regs {
        let one = |i: usize| {
            let args: SmallVec<[Value; 3]> =
                operands.iter().map(|regs| regs[i % regs.len()]).collect();
            self.common_op(op, &args).unwrap_or_else(|| unreachable!("{op:?} has no vector form"))
        };
        (0..operands[0].len()).map(one).collect()
    }

    fn by_lane(&mut self, op: Pure, ty: Ty, args: &[Val], operands: &[Regs]) -> Regs {
        let second = args.get(1).and_then(|&second| self.values.signed_constant(second));
        let (count, vectors) = (16 / ty.size() as usize, self.vectors(ty));
        let one = |i: usize| {
            self.vector_from(ty, |generator, lane| {
                let args: SmallVec<[Value; 3]> =
                    operands.iter().map(|regs| generator.lane(regs, i * count + lane)).collect();
                generator.scalar_op(op, scalar_type(ty), &args, second)
            })
        };
        (0..vectors).map(one).collect()
    }

    /// One lane of a wide value; a scalar stands for all of its lanes.
    pub(super) fn lane(&mut self, regs: &[Value], lane: usize) -> Value {
        match self.type_of(regs[0]).lane_count() as usize {
            1 => regs[0],
            count => self.cursor.ins().extractlane(regs[lane / count], (lane % count) as u8),
        }
    }

    /// One vector, from its lanes.
    pub(super) fn vector_from(
        &mut self,
        ty: Ty,
        mut lane: impl FnMut(&mut Self, usize) -> Value,
    ) -> Value {
        let first = lane(self, 0);
        let first = self.cursor.ins().scalar_to_vector(vector_type(ty), first);
        (1..16 / ty.size() as usize).fold(first, |vector, at| {
            let next = lane(self, at);
            self.cursor.ins().insertlane(vector, next, at as u8)
        })
    }

    pub(super) fn splat(&mut self, ty: Ty, mut lane: Value) -> Value {
        if ty == Ty::Bool {
            lane = self.cursor.ins().bmask(types::I32, lane);
        }
        self.cursor.ins().splat(vector_type(ty), lane)
    }

    fn ramp(&mut self, ty: Ty, base: Value, stride: Val) -> Regs {
        let (base, count) = (self.splat(ty, base), u64::from(16 / ty.size()));
        let known = self.values.constant(stride);
        let strides =
            known.is_none().then(|| self.one(stride)).map(|stride| self.splat(ty, stride));
        let vectors = self.vectors(ty) as u64;
        let one = |i: u64| {
            let mut steps =
                self.vector_of(ty, |lane| (i * count + lane).wrapping_mul(known.unwrap_or(1)));
            if let Some(strides) = strides {
                steps = self.cursor.ins().imul(steps, strides);
            }
            self.cursor.ins().iadd(base, steps)
        };
        (0..vectors).map(one).collect()
    }

    /// Four of the eight 32-bit words of `x` and `y`.
    pub(super) fn words(&mut self, ty: Type, x: Value, y: Value, picks: [u8; 4]) -> Value {
        self.bytes(ty, x, y, std::array::from_fn(|i| picks[i / 4] * 4 + i as u8 % 4))
    }

    pub(super) fn bytes(&mut self, ty: Type, x: Value, y: Value, picks: [u8; 16]) -> Value {
        let [x, y] = [x, y].map(|vector| self.reinterpret(types::I8X16, vector));
        let mask = self.cursor.func.dfg.immediates.push(picks[..].into());
        let shuffled = self.cursor.ins().shuffle(x, y, mask);
        self.reinterpret(ty, shuffled)
    }

    fn low_halves(&mut self, regs: &[Value]) -> Regs {
        regs.chunks(2)
            .map(|pair| self.words(types::I32X4, pair[0], pair[1], [0, 2, 4, 6]))
            .collect()
    }

    fn widen(&mut self, regs: &[Value], signed: bool) -> Regs {
        let halves = |&x: &Value| match signed {
            true => [self.cursor.ins().swiden_low(x), self.cursor.ins().swiden_high(x)],
            false => [self.cursor.ins().uwiden_low(x), self.cursor.ins().uwiden_high(x)],
        };
        regs.iter().flat_map(halves).collect()
    }

    /// Applies an op that widens a vector's two low lanes to every pair of lanes.
    fn spread_pairs(&mut self, regs: &[Value], op: impl Fn(&mut Self, Value) -> Value) -> Regs {
        let halves = |&x: &Value| {
            let high = self.words(self.type_of(x), x, x, [2, 3, 2, 3]);
            [op(self, x), op(self, high)]
        };
        regs.iter().flat_map(halves).collect()
    }

    fn rotate(&mut self, ty: Ty, regs: &[Value], count: Val) -> Regs {
        // A processor that can blend can also shuffle bytes.
        if let Some(bits) =
            self.values.constant(count).filter(|bits| bits % 8 == 0 && self.has_blend)
        {
            let (size, bytes) = (ty.size() as u8, (bits % ty.bits() / 8) as u8);
            let from = |at: u8| at / size * size + (at + size - bytes) % size;
            let picks = std::array::from_fn(|at| from(at as u8));
            return self.each(regs, |g, x| g.bytes(vector_type(ty), x, x, picks));
        }
        let left = self.one(count);
        let right = match self.values.constant(count) {
            Some(count) => self.int32((count as u32).wrapping_neg() % 64),
            None => self.cursor.ins().ineg(left),
        };
        self.each(regs, |g, x| {
            let (high, low) = (g.cursor.ins().ishl(x, left), g.cursor.ins().ushr(x, right));
            g.cursor.ins().bor(high, low)
        })
    }

    fn mul_hi(&mut self, x: &[Value], y: &[Value], signed: bool) -> Regs {
        let operands = [self.widen(x, signed), self.widen(y, signed)];
        let products = self.by_vector(Pure::Mul, &operands);
        products
            .chunks(2)
            .map(|pair| self.words(types::I32X4, pair[0], pair[1], [1, 3, 5, 7]))
            .collect()
    }

    /// `yes` in the lanes where the wide `Bool` holds, and `no` in the rest.
    pub(super) fn blend(&mut self, lanes: &[Value], yes: &[Value], no: &[Value]) -> Regs {
        let ty = self.type_of(yes[0]);
        let one = |i: usize| {
            let mask = match (ty.lane_count(), i % 2) {
                (4, _) => self.reinterpret(ty, lanes[i]),
                (_, 0) => self.words(ty, lanes[i / 2], lanes[i / 2], [0, 0, 1, 1]),
                _ => self.words(ty, lanes[i / 2], lanes[i / 2], [2, 2, 3, 3]),
            };
            if !self.has_blend {
                return self.cursor.ins().bitselect(mask, yes[i], no[i]);
            }
            let [mask, yes, no] = [mask, yes[i], no[i]].map(|v| self.reinterpret(ty.as_int(), v));
            let blended = self.cursor.ins().blendv(mask, yes, no);
            self.reinterpret(ty, blended)
        };
        (0..yes.len()).map(one).collect()
    }

    /// A mask as a wide `Bool`.
    pub(super) fn lanes_of(&mut self, bits: Value) -> Regs {
        let vectors = self.vectors(Ty::Bool) as u64;
        let half = |number: u64| {
            let moved = if number == 0 { bits } else { self.cursor.ins().ushr_imm_u(bits, 32) };
            let is_long = self.type_of(moved) == types::I64;
            let word = if is_long { self.cursor.ins().ireduce(types::I32, moved) } else { moved };
            self.splat(Ty::I32, word)
        };
        let halves: Regs = (0..vectors.div_ceil(8)).map(half).collect();
        let one = |i: u64| {
            let own = self.vector_of(Ty::I32, |lane| 1 << ((4 * i + lane) % 32));
            let set = self.cursor.ins().band(halves[i as usize / 8], own);
            self.cursor.ins().icmp(IntCC::Equal, set, own)
        };
        (0..vectors).map(one).collect()
    }

    /// A wide `Bool` as a mask.
    fn bits_of(&mut self, lanes: &[Value]) -> Value {
        if let [a, b, c, d] = *lanes {
            let (low, high) = (self.cursor.ins().snarrow(a, b), self.cursor.ins().snarrow(c, d));
            let bytes = self.cursor.ins().snarrow(low, high);
            return self.cursor.ins().vhigh_bits(types::I32, bytes);
        }
        if let [only] = *lanes {
            return self.cursor.ins().vhigh_bits(types::I32, only);
        }
        let (low, high) = lanes.split_at(lanes.len() / 2);
        let (mut low_bits, mut high_bits) = (self.bits_of(low), self.bits_of(high));
        if 4 * lanes.len() > 32 {
            [low_bits, high_bits] = [low_bits, high_bits].map(|bits| self.zero_extended(bits));
        }
        let high_bits = self.cursor.ins().ishl_imm_u(high_bits, 4 * low.len() as i64);
        self.cursor.ins().bor(low_bits, high_bits)
    }
}
