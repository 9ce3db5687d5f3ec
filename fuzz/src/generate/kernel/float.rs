//! Float operators: exact ones, whose results may go anywhere, and loose ones.

use refkern_ir::Scalar;

use super::{
    Generator, Group, Num, Role, Ty,
    text::{self, binary, primary},
};

impl Generator<'_> {
    pub fn float_operator(&mut self, ty: Num, depth: u32) -> String {
        let left = self.expression(ty, depth);
        match self.choices.below(8) {
            // A device may compute `half` in more bits, or round it toward zero.
            _ if ty.component == Scalar::F16 => format!("-{}", primary(&left)),
            0..=4 => {
                binary(&left, self.choices.pick(&["+", "-"]), &self.other_operand(&left, ty, depth))
            }
            // These products are exact, so that fusing them with a sum changes nothing.
            5 => {
                binary(&left, "*", &text::float(ty.component, self.choices.pick(&[2.0, -1.0, 4.0])))
            }
            6 if ty.component == Scalar::F64 => {
                binary(&left, "/", &self.other_operand(&left, ty, depth))
            }
            6 => binary(&self.finite(ty), "*", &self.finite(ty)),
            _ => format!("-{}", primary(&left)),
        }
    }

    /// A whole number from -128 to 127.
    pub fn finite(&mut self, ty: Num) -> String {
        let (source, byte) = (ty.of(self.any_integer().component), ty.of(Scalar::I8));
        text::resized(byte, ty, &text::resized(source, byte, &self.leaf(source)))
    }

    /// A float that a device need only approximate.
    pub fn loose(&mut self, ty: Num, depth: u32) -> String {
        if depth == 0 {
            let suits = |variable: &super::Variable| {
                variable.role == Role::Loose && variable.ty == Ty::Num(ty)
            };
            return match self.find(suits).filter(|_| self.choices.chance(40)) {
                Some(position) => self.frame.variables[position].place.clone(),
                None => self.expression(ty, 0),
            };
        }
        let depth = if self.choices.chance(40) { depth - 1 } else { 0 };
        if self.choices.chance(if self.has(Group::Builtins) { 70 } else { 30 })
            && let Some(call) = self.loose_builtin(ty, depth)
        {
            return call;
        }
        let (left, right) = (self.loose(ty, depth), self.loose(ty, depth));
        match self.choices.below(6) {
            0 | 1 => binary(&left, "*", &right),
            2 => binary(&left, "/", &right),
            3 => binary(&left, self.choices.pick(&["+", "-"]), &right),
            4 => text::choice(&self.condition(0), &left, &right),
            _ => {
                let operator = self.choices.pick(&["+", "-"]);
                binary(&binary(&left, "*", &right), operator, &self.loose(ty, 0))
            }
        }
    }

    pub fn declare_loose(&mut self) -> Option<()> {
        let ty =
            Num { component: self.any_component(Scalar::is_float)?, components: self.any_width() };
        if !self.frame.is_kernel {
            return None;
        }
        let value = self.loose(ty, 2);
        match self.find(|variable| variable.role == Role::Loose && variable.ty == Ty::Num(ty)) {
            Some(position) if self.choices.chance(40) => {
                self.frame.variables[position].is_unread = true;
                let operator = self.choices.pick(&["+", "*", "-"]);
                self.line(format!("{} {operator}= {value};", self.frame.variables[position].place));
            }
            _ => drop(self.bind(Ty::Num(ty), Role::Loose, &value)),
        }
        Some(())
    }

    pub fn half_store(&mut self) -> Option<()> {
        let component =
            self.any_component(|component| component.is_float() && component != Scalar::F16)?;
        let ty = Num { component, components: self.any_width() };
        if !self.may_extend_kernel() {
            return None;
        }
        let is_aligned = ty.is_vector() && self.choices.chance(40);
        let stride = if is_aligned { ty.components.next_power_of_two() } else { ty.components };
        let len = stride * self.launch.items();
        let (buffer, start) =
            self.interface.reserve(Scalar::F16, len, if is_aligned { stride } else { 1 });
        let rounding = if self.choices.chance(75) { self.rounding() } else { String::new() };
        let name = format!("vstore{}_half{}", if is_aligned { "a" } else { "" }, ty.suffix());
        let (value, to) = (self.expression(ty, 1), super::observe::offset(&buffer, start));
        self.line(format!("{name}{rounding}({value}, gid, {to});"));
        Some(())
    }
}
