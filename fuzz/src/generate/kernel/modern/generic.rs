//! Pointers that lead to one space or another, as the run decides.

use refkern_ir::Space;

use super::super::{Generator, Role, Ty, Variable, text, types::INT};

impl Generator<'_> {
    pub fn generic_pointer(&mut self) -> Option<()> {
        let is_scalar = |ty: &Ty| matches!(ty, Ty::Num(num) if !num.is_vector());
        let first = self.find(|variable| variable.is_addressable() && is_scalar(&variable.ty))?;
        let Ty::Num(ty) = self.frame.variables[first].ty else { return None };
        let space = self.frame.variables[first].space;
        let is_elsewhere = |other: &Variable| {
            other.is_addressable() && other.ty == Ty::Num(ty) && other.space != space
        };
        let second = match self.find(is_elsewhere) {
            Some(known) if self.choices.chance(70) => known,
            _ => self.cell(ty)?,
        };
        let [(first, first_space), (second, _)] = [first, second].map(|position| {
            let variable = &mut self.frame.variables[position];
            variable.is_unread = true;
            (format!("({ty} *){}", text::address(&variable.place)), variable.space)
        });
        let (name, condition) = (self.name("p"), self.condition(0));
        match self.choices.below(4) {
            0 => {
                let at = self.index(2);
                self.line(format!("{ty} *{name}_both[2] = {{ {first}, {second} }};"));
                self.line(format!("{ty} *{name} = {name}_both[{at}];"));
            }
            1 => {
                self.line(format!("{ty} *{name} = {first};"));
                self.line(format!("if ({condition}) {name} = {second};"));
            }
            _ => {
                self.line(format!("{ty} *{name} = {};", text::choice(&condition, &first, &second)))
            }
        }
        match self.choices.below(8) {
            0 => {
                let space = self.choices.pick(&["global", "local", "private"]);
                self.add_to_sum(&format!("to_{space}({name}) != 0"), INT);
            }
            1 | 2 if first_space != Space::Generic => {
                let value = self.expression(ty, 1);
                self.open(format!("if ({name} == {first})"));
                self.merge(&format!("*({} {ty} *){name}", first_space.name()), ty, &value);
                self.close("");
            }
            _ => {}
        }
        let seen = self.show(format!("*{name}"), Ty::Num(ty), Role::Mutable);
        (seen.space, seen.is_owner) = (Space::Generic, false);
        self.assign_to_last();
        Some(())
    }
}
