//! Expressions of any type, conversions between types, and conditions.

use refkern_ir::{Rounding, Scalar, Space};

use super::{
    Generator, Group, Num, Rule, Ty, Variable,
    launch::UNUSED_ID,
    text::{self, binary, cast, operand, primary},
    types::INT,
};

pub type Form = fn(&mut Generator<'_>, Num, u32) -> Option<String>;

const FORMS: &[Rule<Form>] = &[
    (20, Group::Always, |g, ty, depth| Some(g.arithmetic(ty, depth))),
    (4, Group::Always, |g, ty, depth| Some(g.converted(ty, depth))),
    (3, Group::Always, |g, ty, depth| Some(g.conditional(ty, depth))),
    (2, Group::Always, |g, ty, _| g.indexer(ty)),
    (10, Group::Builtins, |g, ty, depth| g.exact_builtin(ty, depth)),
    (5, Group::Idioms, |g, ty, _| g.idiom(ty)),
    (2, Group::Always, |g, ty, depth| g.reinterpreted(ty, depth)),
    (4, Group::Vectors, |g, ty, depth| g.composed(ty, depth)),
    (2, Group::Vectors, |g, ty, depth| g.shuffled(ty, depth)),
    (3, Group::Vectors, |g, ty, _| g.vector_load(ty)),
    (5, Group::HalfStorage, |g, ty, _| g.half_load(ty)),
    (2, Group::Calls, |g, ty, _| g.pure_call(ty)),
    (8, Group::Images, |g, ty, _| g.image_value(ty)),
    (2, Group::Modern, |g, ty, depth| g.later_builtin(ty, depth)),
    (2, Group::SubGroups, |g, ty, _| g.sub_group_query(ty)),
    (25, Group::InexactFlow, |g, ty, depth| g.inexact(ty, depth)),
];

impl Generator<'_> {
    /// An exact expression of exactly this type, with operators at most `depth` deep.
    pub fn expression(&mut self, ty: Num, depth: u32) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        let depth = if self.choices.chance(65) { depth - 1 } else { 0 };
        self.rule(FORMS)(self, ty, depth).unwrap_or_else(|| self.arithmetic(ty, depth))
    }

    /// As [`expression`](Self::expression), but sometimes a constant.
    pub fn second_operand(&mut self, ty: Num, depth: u32) -> String {
        if self.choices.chance(30) { self.literal(ty) } else { self.expression(ty, depth) }
    }

    /// As [`second_operand`](Self::second_operand), but not one that would cancel `first`.
    pub fn other_operand(&mut self, first: &str, ty: Num, depth: u32) -> String {
        let second = Some(self.second_operand(ty, depth)).filter(|second| second != first);
        second.unwrap_or_else(|| self.literal(ty))
    }

    pub fn leaf(&mut self, ty: Num) -> String {
        let has_component = |variable: &Variable| match &variable.ty {
            Ty::Num(num) => num.component == ty.component,
            Ty::Array(element, _) => {
                !matches!(**element, Ty::Num(num) if num.component != ty.component)
            }
            Ty::Record(_) => true,
        };
        let is_picky = !self.choices.chance(25);
        let found = self.find_readable(|variable| !is_picky || has_component(variable));
        let Some(position) = found.or_else(|| self.find_readable(|_| true)) else {
            return self.literal(ty);
        };
        let (place, from) = self.part_of(position);
        if ty.is_vector()
            && !from.is_vector()
            && self.choices.chance(70)
            && let Some(loaded) = self.vector_load(ty)
        {
            return loaded;
        }
        let variable = &mut self.frame.variables[position];
        if matches!(variable.ty, Ty::Num(_)) && (from == ty || !from.is_vector()) {
            variable.is_unread &=
                from.component.size() > ty.component.size() || variable.place == "sum";
        }
        self.coerce(&place, from, ty)
    }

    /// A plain variable of this type, which may be mentioned many times.
    pub fn simple(&mut self, ty: Num) -> Option<String> {
        let position = self.find_readable(|variable| variable.ty == Ty::Num(ty))?;
        Some(self.frame.variables[position].place.clone())
    }

    /// An exact value as another type.
    pub fn coerce(&mut self, value: &str, from: Num, to: Num) -> String {
        if !from.is_vector() {
            let scalar = self.convert(value, from, to.with_components(1));
            return text::splat(to, scalar);
        }
        let value = self.with_components(value, from.components, to.components);
        self.convert(&value, from.with_components(to.components), to)
    }

    /// `to` components of a vector that has `from`.
    pub fn with_components(&mut self, value: &str, from: u32, to: u32) -> String {
        if from == to && !self.choices.chance(15) {
            value.to_owned()
        } else if from == 2 * to && self.choices.chance(60) {
            format!("{}.{}", primary(value), self.choices.pick(&["lo", "hi", "even", "odd"]))
        } else {
            text::swizzle(value, from, &Vec::from_iter((0..to).map(|_| self.choices.below(from))))
        }
    }

    pub fn rounding(&mut self) -> String {
        format!("_{}", self.choices.pick(&Rounding::ALL).name())
    }

    fn convert(&mut self, value: &str, from: Num, to: Num) -> String {
        if from == to {
            return value.to_owned();
        }
        let rounding = if self.choices.chance(35) { self.rounding() } else { String::new() };
        match (from.is_float(), to.is_float()) {
            (false, false) if self.choices.chance(15) => format!("convert_{to}_sat({value})"),
            (false, false) => text::resized(from, to, value),
            (true, false) if self.may_overflow() => text::resized(from, to, value),
            (true, false) if self.choices.chance(30) => {
                let low = text::constant(from, if to.component.is_signed() { -100 } else { 0 });
                let bounded = format!("fmin(fmax({value}, {low}), {})", text::constant(from, 100));
                match rounding.is_empty() {
                    true => text::resized(from, to, &bounded),
                    false => format!("convert_{to}{rounding}({bounded})"),
                }
            }
            (true, false) => format!("convert_{to}_sat{rounding}({value})"),
            // Mostly small, so that the math that follows does not overflow.
            (false, true) if from.component.size() > 1 && !self.choices.chance(35) => {
                let byte = from.of(Scalar::I8);
                text::resized(byte, to, &text::resized(from, byte, value))
            }
            // A device chooses how `half` rounds by default.
            _ if to.component == Scalar::F16 => format!("convert_{to}{}({value})", self.rounding()),
            _ if rounding.is_empty() => text::resized(from, to, value),
            _ => format!("convert_{to}{rounding}({value})"),
        }
    }

    fn arithmetic(&mut self, ty: Num, depth: u32) -> String {
        if ty.is_float() {
            self.float_operator(ty, depth)
        } else {
            self.integer_operator(ty, depth)
        }
    }

    fn converted(&mut self, ty: Num, depth: u32) -> String {
        let from = self.any_number();
        let from = if self.choices.chance(30) { from } else { ty.of(from.component) };
        let value = self.expression(from, depth.max(1));
        self.coerce(&value, from, ty)
    }

    fn conditional(&mut self, ty: Num, depth: u32) -> String {
        let condition = match ty.is_vector() && self.choices.chance(60) {
            true => self.comparison(ty, 0),
            false => self.condition(0),
        };
        let (then, otherwise) = (self.expression(ty, depth), self.second_operand(ty, depth));
        text::demoted(ty, text::choice(&condition, &then, &otherwise))
    }

    fn indexer(&mut self, ty: Num) -> Option<String> {
        let names = [
            ("global_size", false, true),
            ("global_offset", false, true),
            ("global_id", false, false),
            ("work_dim", false, true),
            ("local_id", true, false),
            ("local_size", true, true),
            ("group_id", true, true),
            ("num_groups", true, true),
        ];
        let later = self.has(Group::Modern).then_some(("enqueued_local_size", true, true));
        let (has_groups, wants_uniform) = (self.has(Group::WorkGroups), self.wants_uniform);
        let (name, ..) = self.choices.pick_any(names.into_iter().chain(later).filter(
            |&(_, needs_groups, is_uniform)| {
                (has_groups || !needs_groups) && (is_uniform || !wants_uniform)
            },
        ))?;
        let dim = match name {
            "work_dim" => String::new(),
            _ if self.choices.chance(12) => self.index(4),
            _ => self.choices.below(self.launch.dims()).to_string(),
        };
        // `size_t` differs between devices.
        Some(self.coerce(&format!("(uint)get_{name}({dim})"), super::UINT, ty))
    }

    fn reinterpreted(&mut self, ty: Num, depth: u32) -> Option<String> {
        if ty.is_float() {
            // With the exponent's top bit clear it is no NaN.
            let (bits, width) = (ty.unsigned(), ty.component.bits());
            let mask =
                text::constant(bits, (!(1u64 << (width - 2)) & bits.component.mask()) as i64);
            let finite = text::demoted(bits, binary(&self.expression(bits, depth), "&", &mask));
            return Some(format!("as_{ty}({finite})"));
        }
        let from = self.any_number();
        if from.is_float() {
            let place = self.simple(from)?;
            let bits = self.bits_of(&place, from);
            return Some(self.coerce(&bits, from.unsigned(), ty));
        }
        // Only between equal component counts is the result the same on every device.
        let from = if ty.component.is_signed() { ty.unsigned() } else { ty.signed() };
        Some(format!("as_{ty}({})", self.expression(from, depth)))
    }

    fn composed(&mut self, ty: Num, depth: u32) -> Option<String> {
        let (mut parts, mut left) =
            (Vec::new(), Some(ty.components).filter(|&components| components > 1)?);
        while left > 0 {
            let fits = |&components: &u32| components <= left && components < ty.components;
            let sizes = [1, 2, 3, 4, 8].into_iter().filter(fits).filter(|&n| n * 4 >= left);
            let components = self.choices.pick_any(sizes)?;
            parts.push(self.second_operand(ty.with_components(components), depth / 2));
            left -= components;
        }
        Some(cast(ty, &parts.join(", ")))
    }

    fn shuffled(&mut self, ty: Num, depth: u32) -> Option<String> {
        if !ty.is_vector() || ty.components == 3 {
            return None;
        }
        let from = ty.with_components(self.choices.pick(&[ty.components, 2, 4]));
        let (first, mask) = (self.expression(from, depth), self.second_operand(ty.unsigned(), 0));
        Some(match self.choices.chance(50) {
            true => format!("shuffle2({first}, {}, {mask})", self.leaf(from)),
            false => format!("shuffle({first}, {mask})"),
        })
    }

    /// A vector from an array of its components.
    fn vector_load(&mut self, ty: Num) -> Option<String> {
        let element = Ty::Num(ty.with_components(1));
        let holds = |variable: &Variable| matches!(&variable.ty, Ty::Array(of, len) if **of == element && *len >= ty.components);
        let position = self.find_readable(|variable| ty.is_vector() && holds(variable))?;
        let Variable { place, ty: Ty::Array(_, len), space, .. } =
            self.frame.variables[position].clone()
        else {
            return None;
        };
        let components = ty.components;
        Some(match self.choices.below(3) {
            0 => format!("vload{components}({}, {place})", self.element_index(len / components)),
            1 if place.starts_with("in_") && space != Space::Private => {
                let at = self.element_index(len / components.next_power_of_two());
                format!("(({}const {ty} *){place})[{at}]", text::qualifier(space))
            }
            _ => format!(
                "vload{components}(0, {place} + {})",
                operand(&self.element_index(len - components + 1))
            ),
        })
    }

    fn half_load(&mut self, ty: Num) -> Option<String> {
        self.frame.is_kernel.then(|| {
            let aligned = if ty.is_vector() && self.choices.chance(40) { "a" } else { "" };
            let at = self.index(self.input_len() / ty.components.next_power_of_two());
            let loaded = format!("vload{aligned}_half{}({at}, halves)", ty.suffix());
            self.coerce(&loaded, ty.of(Scalar::F32), ty)
        })
    }

    /// A comparison of two values of `ty`, which has the type `ty.truth()`.
    pub fn comparison(&mut self, ty: Num, depth: u32) -> String {
        let left = self.expression(ty, depth);
        if !ty.is_float() && self.choices.chance(35) {
            // Two whole random numbers are hardly ever equal.
            let mask = self.choices.pick(&[1, 3, 2, 6, 5]);
            let value = text::constant(ty, mask & i64::from(self.choices.below(8)));
            let masked = binary(&left, "&", &text::constant(ty, mask));
            return binary(&masked, self.choices.pick(&["==", "!="]), &value);
        }
        let operator = self.choices.pick(&["<", "<=", ">", ">=", "<", ">", "==", "!="]);
        binary(&left, operator, &self.other_operand(&left, ty, 0))
    }

    /// A scalar to branch on. A random test tends to come out alike everywhere, which would leave
    /// one side dead, so it is often turned round for some work-items.
    pub fn condition(&mut self, depth: u32) -> String {
        if !self.wants_uniform && self.choices.chance(20) {
            return self.guard();
        }
        let test = self.test(depth);
        match self.varying_id() {
            Some(id) if self.choices.chance(70) => {
                let shift = if self.wants_uniform { 0 } else { self.choices.below(3) };
                let bit = match shift {
                    0 => format!("{id} & 1"),
                    1 => format!("{id} >> 1 & 1"),
                    _ => format!("{id} % 3 == 0"),
                };
                binary(&test, "!=", &bit)
            }
            _ => test,
        }
    }

    /// The id that differs most finely, of those that may be read here.
    pub fn varying_id(&self) -> Option<&'static str> {
        match self.wants_uniform {
            true => self.has(Group::WorkGroups).then_some("group"),
            false => Some("gid"),
        }
    }

    /// An `int` that is 0 or 1.
    fn test(&mut self, depth: u32) -> String {
        if self.has(Group::InexactFlow)
            && !self.wants_uniform
            && self.choices.chance(30)
            && let Some(test) = self.close_call()
        {
            return test;
        }
        match self.choices.below(10) {
            7 if depth > 0 => {
                let operator = self.choices.pick(&["&&", "||"]);
                binary(&self.test(depth - 1), operator, &self.condition(0))
            }
            8 if depth > 0 => format!("!{}", primary(&self.test(depth - 1))),
            _ => {
                let ty = self.any_number();
                let compared = self.comparison(ty, depth.min(1));
                match ty.is_vector() {
                    true => format!("{}({compared})", self.choices.pick(&["any", "all"])),
                    false => compared,
                }
            }
        }
    }

    /// A condition on the work-item's place, which never changes.
    pub fn guard(&mut self) -> String {
        let (id, count) = match self.has(Group::WorkGroups) && self.choices.chance(60) {
            true => ("lid", self.launch.group_size()),
            false => ("gid", self.launch.items()),
        };
        let bound = self.choices.below(count - 1);
        match self.choices.below(6) {
            0 => format!("{id} == 0"),
            1 => format!("{id} != {bound}"),
            2 => format!("{id} % {} == 1", self.choices.between(2, 3)),
            3 => format!("{bound} - {} >= 0", cast(INT, id)),
            4 => format!("{id} > {bound}"),
            _ => format!("{id} < {}", bound + 1),
        }
    }

    /// A condition that is false for every work-item, though no compiler can know that.
    pub fn false_condition(&mut self) -> String {
        match self.choices.below(if self.frame.is_kernel { 4 } else { 1 }) {
            0 => format!("get_global_id(0) == {UNUSED_ID}"),
            1 => "minus_one > 0".to_owned(),
            2 => "(int)gid == minus_one".to_owned(),
            _ => format!("(int)(in_uint[{}] >> 1) < minus_one", self.index(self.input_len())),
        }
    }
}
