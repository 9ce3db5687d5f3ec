//! Widens the operations that cross lanes. Where the lanes to read follow from each lane's own
//! number, they are worked out here, and the shuffle is a fixed permutation.

use smallvec::SmallVec;

use super::{
    shapes::Shape,
    widen::{Form, Widener},
};
use crate::lanes::{Pure, Ty, Val};

/// The most operations that are evaluated for one lane.
const FUEL: u32 = 48;

impl Widener<'_> {
    /// `None` for an operation that each lane does alone.
    pub(super) fn across_lanes(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Option<Form> {
        Some(match (op, args) {
            (Pure::HasLane, &[lanes]) => {
                let lanes = self.compact(lanes);
                Form::Wide(match self.b.values.constant(lanes) {
                    Some(bits) if bits == u64::MAX >> (64 - self.width) => {
                        let yes = self.b.constant(ty, 1);
                        self.b.splat(yes)
                    }
                    _ => self.b.pure(op, ty, &[lanes]),
                })
            }
            (Pure::Ballot, &[votes]) => {
                let lanes = self.lane_bits(votes, 8);
                Form::Uniform(self.b.cast(Pure::ZeroExtend, ty, lanes))
            }
            (Pure::Shuffle, &[x, lane]) => self.shuffle(x, lane),
            (Pure::Select, &[condition, x, y]) if self.tables.has_shuffles => {
                let holds = self.for_each_lane(condition)?;
                let pick = |(lane, holds)| if holds != 0 { lane } else { self.width as u8 + lane };
                let picks = (0..).zip(holds).map(pick).collect();
                let [x, y] = [x, y].map(|val| self.wide(val));
                Form::Wide(self.permute(x, y, picks))
            }
            _ => return None,
        })
    }

    fn shuffle(&mut self, x: Val, lane: Val) -> Form {
        if self.shapes.of[x] == Shape::Uniform {
            return self.form(x);
        }
        if let (Form::Linear { base, stride }, Form::Uniform(lane)) =
            (self.form(x), self.form(lane))
        {
            let lane = self.b.with(Pure::And, lane, u64::from(self.width) - 1);
            let lane = self.b.cast(Pure::ZeroExtend, self.old[x].ty, lane);
            let steps = self.b.binary(Pure::Mul, lane, stride);
            return Form::Uniform(self.b.binary(Pure::Add, base, steps));
        }
        let (all, is_uniform) = (self.wide(x), self.shapes.of[lane] == Shape::Uniform);
        let shuffled = match self.b.values.constant(all) {
            Some(bits) if is_uniform => self.b.constant(self.old[x].ty, bits),
            Some(_) => all,
            None if is_uniform => {
                let lane = self.compact(lane);
                self.b.binary(Pure::Extract, all, lane)
            }
            None => match self.for_each_lane(lane) {
                Some(lanes) => {
                    let picks = lanes.iter().map(|&lane| (lane % u64::from(self.width)) as u8);
                    self.permute(all, all, picks.collect())
                }
                None => {
                    let lanes = self.wide(lane);
                    self.b.binary(Pure::Shuffle, all, lanes)
                }
            },
        };
        if is_uniform { Form::Uniform(shuffled) } else { Form::Wide(shuffled) }
    }

    fn permute(&mut self, x: Val, y: Val, picks: Box<[u8]>) -> Val {
        let known = self.permutations.iter().position(|known| *known == picks);
        let number = known.unwrap_or_else(|| {
            self.permutations.push(picks);
            self.permutations.len() - 1
        });
        self.b.binary(Pure::Permute(number as u32), x, y)
    }

    /// A value in each lane, if it differs between them and depends on nothing but the lane.
    fn for_each_lane(&self, val: Val) -> Option<Vec<u64>> {
        if self.shapes.of[val] == Shape::Uniform {
            return None;
        }
        (0..self.width.into()).map(|lane| self.in_lane(val, lane, &mut { FUEL })).collect()
    }

    fn in_lane(&self, val: Val, lane: u64, fuel: &mut u32) -> Option<u64> {
        *fuel = fuel.checked_sub(1)?;
        match self.old.def(val)? {
            (Pure::Const(bits), _) => Some(bits),
            (Pure::Lane { .. }, _) => Some(lane),
            (op, args) => {
                let operands: Option<SmallVec<[u64; 3]>> =
                    args.iter().map(|&arg| self.in_lane(arg, lane, fuel)).collect();
                let bits = op.evaluate(self.old[*args.first()?].ty, &operands?)?;
                Some(bits & self.old[val].ty.mask())
            }
        }
    }
}
