//! Atomics whose order cannot be seen: on a shared cell they commute and their results are dropped.

use refkern_ir::{Scalar, Space};

use super::{Generator, Group, Num, Role, Ty, observe, text};

const COMMUTING: [&str; 9] = ["add", "sub", "inc", "dec", "min", "max", "and", "or", "xor"];

impl Generator<'_> {
    pub fn atomic(&mut self) -> Option<()> {
        if !self.may_extend_kernel() {
            return None;
        }
        let size = if self.has(Group::WideAtomics) && self.choices.chance(50) { 8 } else { 4 };
        let ty = Num::scalar(Scalar::int(size, self.choices.chance(50))?);
        match self.choices.below(3) {
            1 => self.own_cell_atomics(ty),
            2 if self.may_synchronize() => self.local_atomics(ty),
            _ => {
                // Cells start at zero, where these two would leave them.
                let name = self.choices.pick(&COMMUTING);
                let name = if name == "and" || name == "min" { "add" } else { name };
                let cells = self.choices.between(1, 4);
                let (buffer, start) = self.interface.reserve(ty.component, cells, 1);
                let at = text::operand(&self.index(cells));
                let cell = format!("{} + {at}", observe::offset(&buffer, start));
                let call = self.atomic_call(name, &cell, ty);
                self.line(call + ";");
            }
        }
        Some(())
    }

    pub fn atomic_call(&mut self, name: &str, cell: &str, ty: Num) -> String {
        let prefix = if ty.component.size() == 8 { "atom" } else { "atomic" };
        let operands = match name {
            "inc" | "dec" => String::new(),
            "cmpxchg" => format!(", {}, {}", text::constant(ty, 0), self.expression(ty, 1)),
            _ => format!(", {}", self.expression(ty, 1)),
        };
        format!("{prefix}_{name}({cell}{operands})")
    }

    /// No other work-item touches the cell, so any atomic will do, and its result may be used.
    fn own_cell_atomics(&mut self, ty: Num) {
        let is_float = self.components.contains(&Scalar::F32) && self.choices.chance(20);
        let ty = if is_float { ty.of(Scalar::F32) } else { ty };
        let (buffer, start) = self.interface.reserve(ty.component, self.launch.items(), 1);
        let cell = format!("{} + gid", observe::offset(&buffer, start));
        let first = if is_float { "xchg" } else { self.choices.pick(&["xchg", "cmpxchg", "add"]) };
        let call = self.atomic_call(first, &cell, ty);
        self.line(call + ";");
        let second = match self.choices.below(4) {
            _ if is_float => "xchg",
            0 => self.choices.pick(&["xchg", "cmpxchg"]),
            _ => self.choices.pick(&COMMUTING),
        };
        let call = self.atomic_call(second, &cell, ty);
        self.bind(Ty::Num(ty), Role::Mutable, &call);
    }

    fn local_atomics(&mut self, ty: Num) {
        let (cell, first) = (self.local_array("cell", ty, 1), self.second_operand(ty, 0));
        self.line(format!("if (lid == 0) {cell}[0] = {first};"));
        self.barrier(Space::Local);
        let name = self.choices.pick(&COMMUTING);
        let guard = self.choices.chance(40).then(|| format!("if ({}) ", self.condition(0)));
        let call = self.atomic_call(name, &cell, ty);
        self.line(format!("{}{call};", guard.unwrap_or_default()));
        self.barrier(Space::Local);
        self.bind(Ty::Num(ty), Role::Uniform, &format!("{cell}[0]"));
        self.barrier(Space::Local);
    }
}
