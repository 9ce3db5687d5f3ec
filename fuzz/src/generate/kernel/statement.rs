//! The choice of a statement, and the plain ones.

use super::{Generator, Group, Num, Role, Rule, Ty, observe, text};

type Statement = fn(&mut Generator<'_>) -> Option<()>;

const STATEMENTS: &[Rule<Statement>] = &[
    (8, Group::Always, |g| g.declare_number()),
    (12, Group::Always, |g| g.assign()),
    (9, Group::InexactMath, |g| g.declare_loose()),
    (2, Group::Floats, |g| g.two_results()),
    (6, Group::HalfStorage, |g| g.half_store()),
    (1, Group::Vectors, |g| g.fill_components()),
    (3, Group::Arrays, |g| g.declare_array()),
    (2, Group::Arrays, |g| g.sweep_array()),
    (4, Group::Structs, |g| g.declare_record()),
    (4, Group::Unions, |g| g.declare_record()),
    (2, Group::Structs, |g| g.copy_record()),
    (5, Group::Pointers, |g| g.declare_pointer()),
    (2, Group::Pointers, |g| g.declare_cell()),
    (5, Group::Calls, |g| g.call()),
    (7, Group::Branches, |g| g.branch()),
    (7, Group::Loops, |g| g.repeat()),
    (4, Group::Switches, |g| g.switch()),
    (4, Group::Gotos, |g| g.labelled_block()),
    (3, Group::Jumps, |g| g.conditional_jump()),
    (6, Group::Atomics, |g| g.atomic()),
    (3, Group::Barriers, |g| g.lone_barrier()),
    (6, Group::Barriers, |g| g.exchange()),
    (2, Group::Barriers, |g| g.broadcast()),
    (1, Group::WorkGroups, |g| g.leader_scratch()),
    (1, Group::Barriers, |g| g.tree()),
    (1, Group::Barriers, |g| g.guarded_accumulator()),
    (2, Group::Barriers, |g| g.untaken_jump()),
    (4, Group::RaggedBarriers, |g| g.ragged_loop()),
    (4, Group::AsyncCopies, |g| g.async_copy()),
    (6, Group::Images, |g| g.write_texel()),
    (4, Group::Images, |g| g.loose_texel()),
    (12, Group::GenericPointers, |g| g.generic_pointer()),
    (16, Group::SubGroups, |g| g.sub_group_collective()),
    (6, Group::SubGroups, |g| g.partial_collective()),
    (3, Group::SubGroups, |g| g.sub_group_exchange()),
    (16, Group::Collectives, |g| g.work_group_collective()),
    (10, Group::ScopedAtomics, |g| g.scoped_atomic()),
    (8, Group::ProgramVariables, |g| g.own_variable()),
    (6, Group::Tangles, |g| g.call_tangle()),
    (2, Group::Printf, |g| g.print()),
    (25, Group::SideEffects, |g| g.held_value()),
    (12, Group::InexactFlow, |g| g.distant_sum()),
    (12, Group::OrderedAtomics, |g| g.ordered_atomics()),
    (8, Group::OutOfBounds, |g| g.wandering_pointer()),
    (6, Group::DivergentBarriers, |g| g.divergent_barrier()),
    (200, Group::Shortcuts, |g| g.strided_copy()),
    (35, Group::Shortcuts, |g| g.id_limits()),
    (20, Group::Shortcuts, |g| g.close_quotients()),
    (20, Group::Shortcuts, |g| g.half_roundings()),
    (30, Group::Shortcuts, |g| g.turns_at_one_cell()),
    (40, Group::Shortcuts, |g| g.counters_at_the_edge()),
];

impl Generator<'_> {
    pub fn statement(&mut self) {
        self.perhaps_dead_code();
        self.budget = self.budget.saturating_sub(1);
        if (0..3).all(|_| self.rule(STATEMENTS)(self).is_none()) {
            self.assign();
        }
    }

    /// A few statements in a scope of their own.
    pub fn block(&mut self) {
        self.scoped(|this| this.statements());
    }

    pub fn statements(&mut self) {
        if self.budget == 0 {
            self.assign();
        }
        for _ in 0..self.choices.between(1, 3) {
            if self.budget > 0 {
                self.statement();
            }
        }
    }

    pub fn declare_number(&mut self) -> Option<()> {
        let ty = self.any_number();
        let is_uniform = self.may_synchronize() && self.choices.chance(25);
        let value = self.uniformly(is_uniform, |this| this.expression(ty, 2));
        if is_uniform {
            self.bind(Ty::Num(ty), Role::Uniform, &value);
        } else if self.has(Group::Volatile) && self.choices.chance(40) {
            let name = self.name("v");
            self.line(format!("volatile {ty} {name} = {value};"));
            let variable = self.show(name, Ty::Num(ty), Role::Mutable);
            (variable.is_volatile, variable.is_unread) = (true, true);
        } else {
            self.bind(Ty::Num(ty), Role::Mutable, &value);
        }
        Some(())
    }

    pub fn assign(&mut self) -> Option<()> {
        let is_convergent = !self.frame.is_divergent;
        let position = self.find(|variable| {
            variable.role == Role::Mutable || is_convergent && variable.role == Role::Uniform
        })?;
        let is_uniform = self.frame.variables[position].role == Role::Uniform;
        self.uniformly(is_uniform, |this| {
            let (mut place, mut ty) = this.part_of(position);
            if ty.is_vector() && this.choices.chance(35) {
                (place, ty) = this.some_components(&place, ty);
            }
            let value = this.expression(ty, 2);
            let may_replace = !this.frame.variables[position].is_unread && place != "sum";
            if may_replace && this.choices.chance(50) {
                this.line(format!("{place} = {value};"));
            } else {
                this.merge(&place, ty, &value);
            }
        });
        self.frame.variables[position].is_unread = true;
        Some(())
    }

    /// Changes `place` so that it depends on `value` and on what it held.
    pub fn merge(&mut self, place: &str, ty: Num, value: &str) {
        let operator = match observe::merging_operator(ty) {
            // A sum of halves is not exact.
            _ if ty.component == refkern_ir::Scalar::F16 => {
                return self.line(format!("{place} = maxmag({place}, {value});"));
            }
            // In a loop, a second `^` would undo the first.
            "^" if self.frame.trips > 1 => {
                return self.line(format!("{place} = {place} >> 1 ^ {};", text::operand(value)));
            }
            "+" if ty.is_float() || self.frame.trips > 1 => self.choices.pick(&["+", "-"]),
            "+" => self.choices.pick(&["+", "-", "^"]),
            other => other,
        };
        self.line(format!("{place} {operator}= {value};"));
    }

    /// Distinct components of a vector, to assign to.
    fn some_components(&mut self, place: &str, ty: Num) -> (String, Num) {
        if ty.components != 3 && self.choices.chance(30) {
            let half = self.choices.pick(&["lo", "hi", "even", "odd"]);
            return (
                format!("{}.{half}", text::primary(place)),
                ty.with_components(ty.components / 2),
            );
        }
        let count = self.choices.between(1, ty.components.min(4));
        let components = self.permutation(ty.components);
        (
            text::swizzle(place, ty.components, &components[..count as usize]),
            ty.with_components(count),
        )
    }

    fn permutation(&mut self, count: u32) -> Vec<u32> {
        let mut left = Vec::from_iter(0..count);
        (0..count).map(|taken| left.remove(self.choices.below(count - taken) as usize)).collect()
    }

    /// A vector that starts uninitialised, or in global memory, and is filled a component at a
    /// time.
    fn fill_components(&mut self) -> Option<()> {
        let ty = Some(self.any_number()).filter(|ty| (2..=4).contains(&ty.components))?;
        let (name, is_global) =
            (self.name("v"), self.may_extend_kernel() && self.choices.chance(40));
        let place = if is_global {
            let stride = ty.components.next_power_of_two();
            let (buffer, start) =
                self.interface.reserve(ty.component, stride * self.launch.items(), stride);
            let from = text::operand(&observe::offset(&buffer, start));
            self.line(format!("global {ty} *{name} = (global {ty} *){from};"));
            format!("{name}[gid]")
        } else {
            self.line(format!("{ty} {name};"));
            name
        };
        for component in self.permutation(ty.components) {
            let value = self.second_operand(ty.with_components(1), 0);
            self.line(format!("{} = {value};", text::swizzle(&place, ty.components, &[component])));
        }
        if !is_global {
            self.show(place, Ty::Num(ty), Role::Mutable).is_unread = true;
        }
        Some(())
    }
}
