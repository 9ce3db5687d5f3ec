//! A short cut through the commonest steps: counting and indexing with numbers that are certain.

use refkern_ir::{Op, Scalar};

use super::{
    code::{Code, Site, Step, Test},
    path::Path,
    value::Set,
};

impl Path {
    /// Takes such steps for as long as it meets no other, and stays below `limit`.
    #[inline]
    pub fn take_certain_steps(&mut self, code: &Code, limit: Site) {
        let mut site = self.site;
        while site < limit
            && let Some(next) = take(&code.steps[site as usize], site + 1, &mut self.registers)
        {
            site = next;
        }
        self.site = site;
    }
}

/// Gives the step to take next, or `None` to leave this one to the general rules.
#[inline(always)]
fn take(step: &Step, next: Site, registers: &mut [Set]) -> Option<Site> {
    let known = |reg: u32| match registers[reg as usize] {
        Set::Bits { start, span: 0, .. } => Some(start),
        _ => None,
    };
    match *step {
        Step::Copy { to, from } => registers[to as usize] = registers[from as usize],
        Step::Integer { op, scalar, to, args: [x, y, _] } => {
            let ty = Integer::of(scalar)?;
            registers[to as usize] = ty.set(ty.apply(op, known(x)?, known(y)?)?);
        }
        Step::Test { test: Test { op, scalar, x, y }, truth: Scalar::Bool, to } => {
            let ty = Integer::of(scalar)?;
            let order = i128::cmp(&ty.value(known(x)?), &ty.value(known(y)?));
            let holds = match op {
                Op::Lt => order.is_lt(),
                Op::Le => order.is_le(),
                Op::Gt => order.is_gt(),
                Op::Ge => order.is_ge(),
                Op::Eq => order.is_eq(),
                _ => order.is_ne(),
            };
            registers[to as usize] = Set::Bits { size: 1, start: holds.into(), span: 0 };
        }
        Step::Convert { from, into, how, to, value, .. } if !how.saturate => {
            let number = Integer::of(from)?.value(known(value)?);
            registers[to as usize] = Integer::of(into)?.set(number as u64);
        }
        Step::Offset { to, pointer, index, scalar, size } => {
            let Set::Pointer { object, start, span: 0, .. } = registers[pointer as usize] else {
                return None;
            };
            let bytes =
                (Integer::of(scalar)?.value(known(index)?) as i64).wrapping_mul(size as i64);
            let start = start.wrapping_add(bytes);
            registers[to as usize] = Set::Pointer { object, start, span: 0, stride: 0 };
        }
        Step::Branch(ref branch) => {
            let goes_on = (known(branch.condition)? != 0) == branch.expected;
            return Some(if goes_on { next } else { branch.otherwise });
        }
        Step::Jump(target) => return Some(target),
        _ => return None,
    }
    Some(next)
}

/// One of the integer types that C computes in.
#[derive(Clone, Copy)]
struct Integer {
    size: u8,
    is_signed: bool,
}

impl Integer {
    #[inline(always)]
    fn of(scalar: Scalar) -> Option<Integer> {
        let (size, is_signed) = match scalar {
            Scalar::I32 => (4, true),
            Scalar::U32 => (4, false),
            Scalar::I64 => (8, true),
            Scalar::U64 => (8, false),
            _ => return None,
        };
        Some(Integer { size, is_signed })
    }

    #[inline(always)]
    fn value(self, bits: u64) -> i128 {
        match (self.size, self.is_signed) {
            (4, true) => (bits as i32).into(),
            (_, true) => (bits as i64).into(),
            (_, false) => bits.into(),
        }
    }

    #[inline(always)]
    fn set(self, bits: u64) -> Set {
        let start = if self.size == 4 { bits & u64::from(u32::MAX) } else { bits };
        Set::Bits { size: self.size, start, span: 0 }
    }

    #[inline(always)]
    fn apply(self, op: Op, x: u64, y: u64) -> Option<u64> {
        let signed = |bits| self.value(bits) as i64;
        let fitting = |result: i64| (signed(result as u64) == result).then_some(result as u64);
        let count = y as u32 & (8 * u32::from(self.size) - 1);
        match op {
            Op::Add => Some(x.wrapping_add(y)),
            Op::Sub => Some(x.wrapping_sub(y)),
            Op::Mul => Some(x.wrapping_mul(y)),
            Op::AddNowrap => fitting(signed(x).checked_add(signed(y))?),
            Op::SubNowrap => fitting(signed(x).checked_sub(signed(y))?),
            Op::MulNowrap => fitting(signed(x).checked_mul(signed(y))?),
            Op::And => Some(x & y),
            Op::Or => Some(x | y),
            Op::Xor => Some(x ^ y),
            Op::Shl => Some(x << count),
            Op::Shr if self.is_signed => Some((signed(x) >> count) as u64),
            Op::Shr => Some(x >> count),
            _ => None,
        }
    }
}
