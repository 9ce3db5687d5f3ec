//! Moves values between the lanes of a gang.

use cranelift_codegen::ir::{InstBuilder, Value, condcodes::IntCC, types};
use smallvec::SmallVec;

use super::{Gen, Regs, UNCHECKED, vector_type};
use crate::lanes::{Ty, Val};

/// A register, and one of its 32-bit words.
type Word = (Value, u8);

impl Gen<'_> {
    /// The lanes of `x` and then `y` that the picks name.
    pub(super) fn permute(&mut self, picks: &[u8], x: Val, y: Val) -> Regs {
        let (ty, sources) = (self.values[x].ty, self.all(&[x, y]));
        let words_in_lane = ty.size() as usize / 4;
        let mut made: SmallVec<[([Word; 4], Value); 8]> = SmallVec::new();
        let vector = |picks: &[u8]| {
            let words: [Word; 4] = std::array::from_fn(|i| {
                let word =
                    usize::from(picks[i / words_in_lane]) * words_in_lane + i % words_in_lane;
                (sources[word / 4], word as u8 % 4)
            });
            made.iter().find(|known| known.0 == words).map(|known| known.1).unwrap_or_else(|| {
                let new = self.gather_words(ty, words);
                made.push((words, new));
                new
            })
        };
        picks.chunks(4 / words_in_lane).map(vector).collect()
    }

    /// One vector of these words, with a shuffle for each register after the first.
    fn gather_words(&mut self, ty: Ty, mut words: [Word; 4]) -> Value {
        loop {
            let first = words[0].0;
            if (0..).zip(words).all(|(position, word)| word == (first, position)) {
                return first;
            }
            let second = words.iter().map(|word| word.0).find(|&reg| reg != first).unwrap_or(first);
            let picks = words.map(|(reg, word)| if reg == first { word } else { 4 + word });
            let joined = self.words(vector_type(ty), first, second, picks);
            for (position, word) in (0..).zip(&mut words) {
                if word.0 == first || word.0 == second {
                    *word = (joined, position);
                }
            }
        }
    }

    /// The scalar in one lane of `x`.
    pub(super) fn extract(&mut self, x: Val, lane: Val) -> Value {
        let bits = match self.values.constant(lane) {
            Some(lane) => {
                let regs = self.get(x);
                self.lane(&regs, (lane % u64::from(self.variant.width)) as usize)
            }
            None => {
                let (scratch, lane) = (self.fresh_scratch(), self.one(lane));
                let offset = self.spill(x, scratch);
                self.load_lane(self.values[x].ty, (scratch, offset), lane)
            }
        };
        match self.values[x].ty {
            Ty::Bool => self.cursor.ins().icmp_imm_u(IntCC::NotEqual, bits, 0),
            _ => bits,
        }
    }

    /// For each lane, the scalar in the lane of `x` that it names. Cranelift's own shuffles by
    /// indices reach only one vector, so this goes through memory.
    pub(super) fn shuffle(&mut self, x: Val, lanes: Val) -> Regs {
        let (ty, scratch) = (self.values[x].ty, self.fresh_scratch());
        let [values, lanes] = [x, lanes].map(|val| self.spill(val, scratch));
        let count = 16 / ty.size() as usize;
        let vectors = 0..self.vectors(ty);
        let one = |vector: usize| {
            self.vector_from(ty, |g, within| {
                let at = lanes + 4 * (vector * count + within) as i32;
                let lane = g.cursor.ins().load(types::I32, UNCHECKED, scratch, at);
                g.load_lane(ty, (scratch, values), lane)
            })
        };
        vectors.map(one).collect()
    }

    fn load_lane(&mut self, ty: Ty, (scratch, offset): (Value, i32), lane: Value) -> Value {
        let lane = self.cursor.ins().band_imm_u(lane, i64::from(self.variant.width - 1));
        let lane = self.cursor.ins().uextend(types::I64, lane);
        let address = self.add_scaled(scratch, lane, ty.size().into());
        self.cursor.ins().load(vector_type(ty).lane_type(), UNCHECKED, address, offset)
    }
}
