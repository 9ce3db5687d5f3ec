//! The work-item functions, from the gang's coordinates and the launch's sizes.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use refkern_ir::Op;

use super::Lowering;
use crate::{
    abi::Context,
    lanes::{Cell, Pure, Ty, Val},
    variant::{SMALL_GLOBAL, SMALL_OFFSET},
};

impl Lowering<'_> {
    pub(super) fn indexer(&mut self, op: Op, dimension: Option<Val>) -> Val {
        let Some(dimension) = dimension else {
            return match op {
                Op::GlobalLinearId => self.linear(Self::place_in_launch, Op::GlobalSize),
                Op::LocalLinearId => self.linear(|s, dim| s.within_group(dim).1, Op::LocalSize),
                Op::SubGroupId
                | Op::SubGroupLocalId
                | Op::SubGroupSize
                | Op::MaxSubGroupSize
                | Op::NumSubGroups
                | Op::EnqueuedNumSubGroups => {
                    let whole = self.of_sub_group(op);
                    self.b.cast(Pure::Truncate, Ty::I32, whole)
                }
                _ => {
                    let dims = self.word(offset_of!(Context, dims), 0, 3);
                    self.b.cast(Pure::Truncate, Ty::I32, dims)
                }
            };
        };
        let is_size =
            matches!(op, Op::GlobalSize | Op::LocalSize | Op::EnqueuedLocalSize | Op::NumGroups);
        let mut result = self.b.int64(is_size.into());
        for dim in 0..3 {
            let is_this = self.b.compare_with(IntCC::Equal, dimension, dim.into());
            if self.b.values.constant(is_this) != Some(0) {
                let value = self.in_dimension(op, dim);
                result = self.b.select(is_this, value, result);
            }
        }
        result
    }

    /// Gangs are dealt by local linear id, each from a multiple of the width.
    fn of_sub_group(&mut self, op: Op) -> Val {
        let variant = self.variant;
        let (size, full_group) =
            (u64::from(variant.sub_group_size), variant.local.iter().product::<u64>());
        let items = (0..3).fold(self.b.int64(1), |product, dim| {
            let size = self.in_dimension(Op::LocalSize, dim);
            self.b.binary(Pure::Mul, product, size)
        });
        match op {
            Op::SubGroupId => {
                let id = match !variant.packed && variant.sub_group_size == variant.width {
                    true => self.linear(|s, dim| s.coordinate(dim)[0], Op::LocalSize),
                    false => self.indexer(Op::LocalLinearId, None),
                };
                self.b.with(Pure::UDiv, id, size)
            }
            Op::SubGroupLocalId => {
                let lane = self.lane();
                self.b.with(Pure::URem, lane, size)
            }
            Op::SubGroupSize if self.b.values.constant(items).is_none_or(|all| all % size != 0) => {
                let id = self.of_sub_group(Op::SubGroupId);
                let left = self.b.add_scaled(items, id, size.wrapping_neg());
                self.b.with(Pure::UMin, left, size)
            }
            Op::NumSubGroups => {
                let rounded = self.b.with(Pure::Add, items, size - 1);
                self.b.with(Pure::UDiv, rounded, size)
            }
            Op::EnqueuedNumSubGroups => self.b.int64(full_group.div_ceil(size)),
            _ => self.b.int64(size),
        }
    }

    pub(super) fn lane(&mut self) -> Val {
        self.b.pure(Pure::Lane { max: u64::from(self.variant.width) - 1 }, Ty::I64, &[])
    }

    fn linear(&mut self, id: impl Fn(&mut Self, u8) -> Val, size: Op) -> Val {
        (0..2).rev().fold(id(self, 2), |slower, dim| {
            let (id, size) = (id(self, dim), self.in_dimension(size, dim));
            let rows = self.b.binary(Pure::Mul, slower, size);
            self.b.binary(Pure::Add, rows, id)
        })
    }

    /// Element `dim` of an array in the context; `small_max` bounds it in a small launch.
    fn word(&mut self, array: usize, dim: u8, small_max: u64) -> Val {
        let offset = array as u32 + 8 * u32::from(dim);
        let max = if self.variant.small_ids { small_max } else { u64::MAX };
        self.b.pure(Pure::Input { offset, cell: Cell::I64, max }, Ty::I64, &[])
    }

    fn in_dimension(&mut self, op: Op, dim: u8) -> Val {
        match op {
            Op::GlobalId => {
                let (place, offset) =
                    (self.place_in_launch(dim), self.in_dimension(Op::GlobalOffset, dim));
                self.b.binary(Pure::Add, place, offset)
            }
            Op::GroupId => self.within_group(dim).0,
            Op::LocalId => self.within_group(dim).1,
            Op::GlobalSize => self.word(offset_of!(Context, global), dim, SMALL_GLOBAL),
            Op::NumGroups => self.word(offset_of!(Context, groups), dim, SMALL_GLOBAL),
            Op::GlobalOffset => self.word(offset_of!(Context, offset), dim, SMALL_OFFSET),
            Op::LocalSize if self.variant.has_short_group[usize::from(dim)] => {
                let (full, group) =
                    (self.variant.local[usize::from(dim)], self.within_group(dim).0);
                let all = self.in_dimension(Op::GlobalSize, dim);
                let left = self.b.add_scaled(all, group, full.wrapping_neg());
                self.b.with(Pure::UMin, left, full)
            }
            Op::LocalSize | Op::EnqueuedLocalSize => {
                self.b.int64(self.variant.local[usize::from(dim)])
            }
            _ => unreachable!("`{}` takes no dimension", op.name()),
        }
    }

    /// The coordinate in the box that gangs are dealt from: the gang's own, plus the lane's.
    fn coordinate(&mut self, dim: u8) -> [Val; 2] {
        let variant = self.variant;
        // Idle lanes would otherwise have ids of their own, and fail the guards of a small array.
        if variant.is_single {
            return [self.b.int64(0); 2];
        }
        let max = match (variant.grouped, variant.small_ids) {
            (true, _) => variant.local[usize::from(dim)] - 1,
            (false, true) => SMALL_GLOBAL,
            (false, false) => u64::MAX,
        };
        let (zero, last_lane) = (self.b.int64(0), u64::from(variant.width) - 1);
        let mut gang = |max| match max {
            0 => zero,
            _ => self.b.pure(Pure::GangId { dim, max }, Ty::I64, &[]),
        };
        if variant.packed && max > 0 {
            let own = self.b.pure(Pure::LaneId { dim, max }, Ty::I32, &[]);
            [zero, self.b.cast(Pure::ZeroExtend, Ty::I64, own)]
        } else if dim == 0 && !variant.packed {
            [gang(max & !last_lane), self.lane()]
        } else {
            [gang(max), zero]
        }
    }

    /// The global id without the offset.
    fn place_in_launch(&mut self, dim: u8) -> Val {
        if self.variant.grouped {
            let (group, local) = self.within_group(dim);
            return self.b.add_scaled(local, group, self.variant.local[usize::from(dim)]);
        }
        let [gang, lane] = self.coordinate(dim);
        self.b.binary(Pure::Add, gang, lane)
    }

    /// The group id and the local id.
    fn within_group(&mut self, dim: u8) -> (Val, Val) {
        let variant = self.variant;
        let size = variant.local[usize::from(dim)];
        let [gang, lane] = self.coordinate(dim);
        let whole = self.b.binary(Pure::Add, gang, lane);
        if variant.grouped {
            (self.word(offset_of!(Context, group), dim, SMALL_GLOBAL / size), whole)
        } else if !variant.packed && size.is_multiple_of(variant.width.into()) {
            let first = self.b.with(Pure::URem, gang, size);
            (self.b.with(Pure::UDiv, gang, size), self.b.binary(Pure::Add, first, lane))
        } else {
            (self.b.with(Pure::UDiv, whole, size), self.b.with(Pure::URem, whole, size))
        }
    }
}
