//! Making results depend on every value. In the kernel each value gets output elements of its own,
//! so that one wrong value does not spoil the others.

use super::{Generator, Num, Role, Ty, UINT, text};

/// `buffer + start`.
pub fn offset(buffer: &str, start: u32) -> String {
    if start == 0 { buffer.to_owned() } else { format!("{buffer} + {start}") }
}

impl Generator<'_> {
    /// Uses every unread variable from `first` on.
    pub fn observe_from(&mut self, first: usize) {
        // Backwards, because `sum` comes early and takes in others.
        for position in (first..self.frame.variables.len()).rev() {
            if self.frame.variables[position].is_unread {
                self.observe(position);
            }
        }
        let is_sum_left =
            |variable: &super::Variable| variable.place == "sum" && variable.is_unread;
        if let Some(sum) = self.frame.variables.iter().position(is_sum_left).filter(|_| first == 0)
        {
            self.observe(sum);
        }
    }

    pub fn observe(&mut self, position: usize) {
        let variable = self.frame.variables[position].clone();
        let is_aggregate = !matches!(variable.ty, Ty::Num(_));
        for (place, ty) in variable.ty.leaves(&variable.place) {
            if self.may_extend_kernel() && (!is_aggregate || ty.is_float() || ty.is_vector()) {
                self.output(&place, ty);
            } else if variable.role != Role::Loose && place != "sum" {
                self.add_to_sum(&place, ty);
            }
        }
        self.frame.variables[position].is_unread = false;
    }

    /// Stores `value` to elements of output that are this work-item's alone.
    pub fn output(&mut self, value: &str, ty: Num) {
        let padded = ty.components.next_power_of_two();
        let is_whole = ty.is_vector() && ty.components == padded && self.choices.chance(40);
        let len = self.launch.items() * ty.components;
        let (buffer, start) =
            self.interface.reserve(ty.component, len, if is_whole { padded } else { 1 });
        let (from, components) = (offset(&buffer, start), ty.components);
        // In a loop, every round must count.
        let (is_repeated, merge) = (self.frame.trips > 1, merging_operator(ty));
        let assign = if is_repeated { format!("{merge}=") } else { "=".to_owned() };
        self.line(if is_whole {
            format!("((global {ty} *){})[gid] {assign} {value};", text::operand(&from))
        } else if !ty.is_vector() {
            format!("{buffer}[{}] {assign} {value};", offset("gid", start))
        } else if is_repeated {
            let merged = text::binary(&format!("vload{components}(gid, {from})"), merge, value);
            format!("vstore{components}({merged}, gid, {from});")
        } else {
            format!("vstore{components}({value}, gid, {from});")
        });
    }

    /// Hashes the exact number at `place` into `sum`.
    pub fn add_to_sum(&mut self, place: &str, ty: Num) {
        let (mut value, mut ty) = (place.to_owned(), ty);
        if ty.is_float() {
            (value, ty) = (self.bits_of(place, ty), ty.unsigned());
        }
        while ty.is_vector() || ty.component.size() == 8 {
            if value.contains('(') || value.contains(' ') {
                let name = self.name("t");
                self.line(format!("{ty} {name} = {value};"));
                value = name;
            }
            let whole = text::primary(&value);
            (value, ty) = match ty.components {
                1 => (format!("(uint)({whole} ^ {whole} >> 32)"), UINT),
                3 => {
                    (format!("{whole}.x ^ {whole}.y >> 1 ^ {whole}.z >> 2"), ty.with_components(1))
                }
                components => {
                    (format!("{whole}.lo ^ {whole}.hi >> 1"), ty.with_components(components / 2))
                }
            };
        }
        self.line(format!("sum = sum * 31 + {};", text::operand(&value)));
        let sum = self.frame.variables.iter_mut().find(|variable| variable.place == "sum");
        sum.into_iter().for_each(|sum| sum.is_unread = true);
    }

    /// The bits of the float at `place`, but for a NaN's and a zero's sign, which may vary.
    pub fn bits_of(&mut self, place: &str, ty: Num) -> String {
        let plain = text::binary(place, "+", &text::float(ty.component, 0.0));
        let zero = text::splat(ty, text::float(ty.component, 0.0));
        format!("as_{}({})", ty.unsigned(), text::choice(&format!("isnan({place})"), &zero, &plain))
    }
}

/// An operator that takes in any two values of `ty` without a fault.
pub fn merging_operator(ty: Num) -> &'static str {
    if ty.component.is_signed() && !ty.is_float() && !ty.is_promoted() { "^" } else { "+" }
}
