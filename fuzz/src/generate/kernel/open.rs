//! Valid code with many right answers, which is what the permitted sets exist for: inexact floats
//! that steer control and addresses, and atomics whose order shows.

use refkern_ir::{Scalar, Space};

use super::{
    Generator, Num, Role, Ty, UINT, observe,
    text::{self, binary},
};

impl Generator<'_> {
    /// A loose float, passed off as exact so that it may go anywhere.
    pub fn inexact(&mut self, ty: Num, depth: u32) -> Option<String> {
        // A device may err differently in each work-item.
        if self.wants_uniform {
            return None;
        }
        let float = if ty.is_float() { ty } else { ty.of(self.any_component(Scalar::is_float)?) };
        let value = self.loose(float, depth + 1);
        Some(self.coerce(&value, float, ty))
    }

    /// A test whose outcome depends on how a device rounds or fuses.
    pub fn close_call(&mut self) -> Option<String> {
        let ty = Num::scalar(self.any_component(Scalar::is_float)?);
        let [a, b, c] = [(); 3].map(|()| text::primary(&self.leaf(ty)));
        Some(match self.choices.below(5) {
            0 => format!("{a} * {b} + {c} > fma({a}, {b}, {c})"),
            1 => format!("{a} * {b} + {c} != fma({a}, {b}, {c})"),
            2 => format!("{a} / {b} * {b} < {a}"),
            3 => format!("exp({c}) < exp({c})"),
            _ => format!("sqrt({b} * {b}) == fabs({b})"),
        })
    }

    /// A product that is stored, and later added to something. A device may fuse the two.
    pub fn distant_sum(&mut self) -> Option<()> {
        let position = self.find(|variable| {
            let holds_floats = variable.ty.leaves("").iter().any(|leaf| leaf.1.is_float());
            variable.role == Role::Mutable && holds_floats
        })?;
        let (place, ty) = self.part_of(position);
        if !ty.is_float() {
            return None;
        }
        let product = binary(&self.leaf(ty), "*", &self.leaf(ty));
        let sign = self.choices.pick(&["", "", "-"]);
        self.line(format!("{place} = {sign}({product});"));
        if self.choices.chance(30) {
            self.assign();
        }
        let sum = binary(&place, self.choices.pick(&["+", "-"]), &self.leaf(ty));
        self.bind(Ty::Num(ty), Role::Mutable, &sum);
        Some(())
    }

    /// Atomics on a shared cell that do not commute, or whose results are used.
    pub fn ordered_atomics(&mut self) -> Option<()> {
        if !self.may_extend_kernel() {
            return None;
        }
        let (buffer, start) = self.interface.reserve(Scalar::U32, 1, 1);
        let cell = observe::offset(&buffer, start);
        let name = self.choices.pick(&["add", "inc", "xchg", "cmpxchg", "max"]);
        let call = self.atomic_call(name, &cell, UINT);
        match self.choices.below(4) {
            0 => {
                let second = self.atomic_call("min", &cell, UINT);
                self.line(format!("{call}, {second};"));
            }
            1 => self.append_to_list(&cell),
            2 if self.may_synchronize() => self.fill_by_ticket(),
            _ => drop(self.bind(Ty::Num(UINT), Role::Mutable, &call)),
        }
        Some(())
    }

    /// Some work-items take the next free element of a list.
    fn append_to_list(&mut self, count: &str) {
        let (ty, len) = (self.any_number().with_components(1), self.launch.items());
        let (list, start) = self.interface.reserve(ty.component, len, 1);
        let (at, condition, value) = (self.name("t"), self.condition(0), self.expression(ty, 1));
        self.open(format!("if ({condition})"));
        self.line(format!("uint {at} = atomic_inc({count});"));
        self.line(format!("if ({at} < {len}) {list}[{}] = {value};", observe::offset(&at, start)));
        self.close("");
    }

    /// A group fills local memory in the order of arrival.
    fn fill_by_ticket(&mut self) {
        let ty = self.any_number();
        let count = self.local_array("count", UINT, 1);
        let slots = self.local_array("slots", ty, self.launch.group_size());
        self.line(format!("if (lid == 0) {count}[0] = 0;"));
        self.barrier(Space::Local);
        let value = self.expression(ty, 1);
        self.line(format!("{slots}[atomic_inc({count})] = {value};"));
        self.barrier(Space::Local);
        self.bind(Ty::Num(ty), Role::Mutable, &format!("{slots}[lid]"));
        self.barrier(Space::Local);
    }
}
