//! Integer operators, with operands that cannot overflow or divide by zero.

use super::{
    Generator, Group, Num,
    text::{self, binary, choice, constant, demoted, primary, resized},
};

impl Generator<'_> {
    pub fn integer_operator(&mut self, ty: Num, depth: u32) -> String {
        let form = self.choices.below(16);
        if form == 15 {
            let compared = ty.of(self.choices.pick(&self.components));
            let truth = self.comparison(compared, depth);
            return self.coerce(&truth, compared.truth(), ty);
        }
        let left = self.expression(ty, depth);
        let result = match form {
            0..=5 => {
                let (operator, right) =
                    (self.choices.pick(&["+", "-", "*"]), self.other_operand(&left, ty, depth));
                self.without_overflow(ty, &left, operator, &right)
            }
            6..=8 => {
                let operator = self.choices.pick(&["^", "^", "|", "&"]);
                binary(&left, operator, &self.other_operand(&left, ty, depth))
            }
            9 | 10 => {
                let count = match self.choices.chance(50) {
                    true => self.expression(ty, 0),
                    false => self.choices.between(1, ty.component.bits() - 1).to_string(),
                };
                binary(&left, self.choices.pick(&["<<", ">>"]), &count)
            }
            11 | 12 => binary(&left, self.choices.pick(&["/", "%"]), &self.divisor(ty, depth)),
            13 if ty.component.is_signed() => {
                format!("-({})", binary(&left, "|", &constant(ty, 1)))
            }
            13 => format!("-{}", primary(&left)),
            _ if ty.is_vector() && self.choices.chance(40) => {
                let truth = match self.choices.pick(&["!", "&&", "||"]) {
                    "!" => format!("!{}", primary(&left)),
                    operator => binary(&left, operator, &self.leaf(ty)),
                };
                resized(ty.truth(), ty, &truth)
            }
            _ => format!("~{}", primary(&left)),
        };
        demoted(ty, result)
    }

    /// Whether to leave an operand as it is, though it may be out of range.
    pub fn may_overflow(&mut self) -> bool {
        self.has(Group::Overflows) && self.choices.chance(60)
    }

    fn without_overflow(&mut self, ty: Num, left: &str, operator: &str, right: &str) -> String {
        if self.may_overflow() {
            return binary(left, operator, right);
        }
        if ty.is_promoted() && !ty.component.is_signed() && operator == "*" {
            return binary(&text::cast(super::UINT, left), operator, right);
        }
        if ty.is_promoted() || !ty.component.is_signed() {
            return binary(left, operator, right);
        }
        if self.choices.chance(30) {
            let [left, right] = [left, right].map(|side| format!("as_{}({side})", ty.unsigned()));
            return format!("as_{ty}({left} {operator} {right})");
        }
        // A sum may use all but one bit of each side; a product shares the bits out.
        let bits = ty.component.bits();
        let left_bits = if operator == "*" { self.choices.between(3, bits - 3) } else { bits - 1 };
        let right_bits = if operator == "*" { bits - left_bits } else { bits - 1 };
        binary(&self.narrowed(ty, left, left_bits), operator, &self.narrowed(ty, right, right_bits))
    }

    /// `value` made to fit a type of `ty`'s signedness with `bits` bits, at least 3.
    pub fn narrowed(&mut self, ty: Num, value: &str, bits: u32) -> String {
        let most = ((1u64 << (bits - 1)) - 1) as i64;
        if value.parse::<i64>().is_ok_and(|number| number.abs() <= most) {
            return value.to_owned();
        }
        let fitted = match self.choices.below(3) {
            0 => binary(value, ">>", &(ty.component.bits() - bits).to_string()),
            1 => binary(value, "&", &constant(ty, most)),
            _ => binary(value, "%", &constant(ty, most.min(1000))),
        };
        demoted(ty, fitted)
    }

    /// Neither 0 nor -1.
    fn divisor(&mut self, ty: Num, depth: u32) -> String {
        if self.may_overflow() {
            return self.expression(ty, depth);
        }
        if !self.choices.chance(55) {
            let magnitude = self.choices.pick(&[3, 2, 5, 7, 8, 10, 16, 60, 127]);
            let is_negative = ty.component.is_signed() && self.choices.chance(25);
            return constant(ty, if is_negative { -magnitude } else { magnitude });
        }
        let value = self.expression(ty, depth);
        match self.choices.below(3) {
            0 => binary(&binary(&value, "&", &constant(ty, 63)), "+", &constant(ty, 1)),
            _ if !ty.component.is_signed() => binary(&value, "|", &constant(ty, 1)),
            _ => binary(&binary(&value, "&", &constant(ty, -3)), "|", &constant(ty, 1)),
        }
    }

    /// What programmers write by hand, and optimisers replace with one instruction.
    pub fn idiom(&mut self, wanted: Num) -> Option<String> {
        let is_integer = |ty: &super::Ty| matches!(ty, super::Ty::Num(num) if !num.is_float());
        let position = self.find_readable(|variable| is_integer(&variable.ty))?;
        let (x, ty) = self.part_of(position);
        let y = self.simple(ty).filter(|y| *y != x).unwrap_or_else(|| self.literal(ty));
        let result = match ty.component.is_signed() && self.choices.chance(60) {
            true => (self.signed_idiom(ty, &x, &y), ty),
            false => {
                let [x, y] = [x, y].map(|value| resized(ty, ty.unsigned(), &value));
                (self.unsigned_idiom(ty.unsigned(), &x, &y), ty.unsigned())
            }
        };
        Some(self.coerce(&demoted(result.1, result.0), result.1, wanted))
    }

    fn unsigned_idiom(&mut self, ty: Num, x: &str, y: &str) -> String {
        let (bits, number) = (ty.component.bits(), |value| constant(ty, value));
        let all = |value| text::splat(ty, text::integer(ty.component, value));
        let (count, top) = (self.choices.between(1, bits - 1), number(i64::from(bits) - 1));
        let wide = refkern_ir::Scalar::int(ty.component.size() * 2, false)
            .map(|component| ty.of(component));
        match (self.choices.below(14), wide) {
            (0, _) => format!("{x} << {count} | {x} >> {}", bits - count),
            (1, _) => format!("{x} << {count} | {y} >> {}", bits - count),
            (2, _) => format!("{x} << ({y} & {top}) | {x} >> (-{y} & {top})"),
            (3, _) if bits > 8 => {
                let byte = |at| format!("({x} >> {at} & {}) << {}", number(255), bits - 8 - at);
                Vec::from_iter((0..bits).step_by(8).map(byte)).join(" | ")
            }
            (4, _) => {
                let sum = demoted(ty, format!("{x} + {y}"));
                choice(&binary(&sum, "<", x), &all(-1), &sum)
            }
            (5, _) => format!("{x} > {y} ? {x} - {y} : {}", all(0)),
            (6, _) => format!("{x} > {y} ? {x} - {y} : {y} - {x}"),
            (7, _) => format!("{x} & ({x} - {})", number(1)),
            (8, _) => format!("({x} & {y}) + (({x} ^ {y}) >> 1)"),
            (9, Some(wide)) if bits >= 16 => {
                let [x, y] = [x, y].map(|value| resized(ty, wide, value));
                resized(wide, ty, &format!("{x} * {y} >> {bits}"))
            }
            (10, Some(wide)) => {
                let [x, y] = [x, y].map(|value| resized(ty, wide, value));
                resized(wide, ty, &format!("({x} + {y} + {}) >> 1", constant(wide, 1)))
            }
            (11, _) if !ty.is_vector() => format!("{y} != 0 ? {x} / {y} : {x}"),
            (12, _) if bits == 8 => {
                let bit = |at| format!("({x} >> {at} & {}) << {}", number(1), 7 - at);
                Vec::from_iter((0..8).map(bit)).join(" | ")
            }
            _ => format!("{x} >> {count} & {}", number((1 << self.choices.between(1, 7)) - 1)),
        }
    }

    fn signed_idiom(&mut self, ty: Num, x: &str, y: &str) -> String {
        let bits = ty.component.bits();
        let all = |value| text::splat(ty, text::integer(ty.component, value));
        let wide = refkern_ir::Scalar::int(ty.component.size() * 2, true)
            .map(|component| ty.of(component));
        match (self.choices.below(6), wide) {
            (0, _) => format!("{x} {} {y} ? {x} : {y}", self.choices.pick(&["<", ">", "<=", ">="])),
            (1, _) => resized(ty.truth(), ty, &format!("({x} > {y}) - ({x} < {y})")),
            (2, _) => {
                let odd = format!("({x} | {})", constant(ty, 1));
                format!("{odd} < {} ? -{odd} : {odd}", all(0))
            }
            (3, Some(wide)) => {
                let [x, y] = [x, y].map(|value| resized(ty, wide, value));
                let exact = format!("{x} {} {y}", self.choices.pick(&["+", "-", "*"]));
                let most = (1i64 << (bits - 1)) - 1;
                let [low, high] = [-most - 1, most].map(|end| text::integer(wide.component, end));
                let exact = demoted(wide, exact);
                resized(wide, ty, &format!("min(max({exact}, {low}), {high})"))
            }
            (4, _) => format!("{x} < {0} ? {0} : {x} > {1} ? {1} : {x}", all(-8), all(127)),
            _ => format!("{x} ^ {x} >> {}", bits - 1),
        }
    }
}
