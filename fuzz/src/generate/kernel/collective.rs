//! Work that a group does together. Each statement ends with its shared memory free again.

use refkern_case::Arg;
use refkern_ir::Space;

use super::{
    Generator, Group, Num, Role, Ty, observe,
    scope::Tile,
    text::{self, operand},
    types::INT,
};

impl Generator<'_> {
    pub fn barrier(&mut self, space: Space) {
        let fences_both = self.choices.chance(15);
        let flags = match space {
            _ if fences_both => "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE",
            Space::Global => "CLK_GLOBAL_MEM_FENCE",
            _ => "CLK_LOCAL_MEM_FENCE",
        };
        let prefix =
            if self.has(Group::Modern) && self.choices.chance(30) { "work_group_" } else { "" };
        self.line(format!("{prefix}barrier({flags});"));
    }

    pub fn lone_barrier(&mut self) -> Option<()> {
        if self.may_synchronize() {
            let space = self.choices.pick(&[Space::Local, Space::Global]);
            self.barrier(space);
        } else {
            if !self.choices.chance(20) {
                return None;
            }
            let name = self.choices.pick(&["mem_fence", "read_mem_fence", "write_mem_fence"]);
            self.line(format!("{name}(CLK_GLOBAL_MEM_FENCE);"));
        }
        Some(())
    }

    /// Declares local memory in the kernel, and gives its name.
    pub fn local_array(&mut self, stem: &str, element: Num, len: u32) -> String {
        let name = self.name(stem);
        if self.choices.chance(25) {
            let bytes = u64::from(element.size() * len);
            self.interface.add(format!("local {element} *{name}"), Arg::Local(bytes));
        } else {
            self.frame.prologue += &format!("  local {element} {name}[{len}];\n");
        }
        name
    }

    /// A tile that is not in use, until it is put back.
    pub fn take_tile(&mut self) -> Option<Tile> {
        if !self.may_synchronize() {
            return None;
        }
        let wants_new = self.frame.tiles.is_empty() || self.choices.chance(25);
        if !wants_new || !self.may_extend_kernel() {
            return self.frame.tiles.pop();
        }
        let element = self.any_number();
        // Whether work-items may share what a `restrict` pointer reaches is in dispute.
        if element.is_vector() || self.interface.is_restrict() || !self.choices.chance(25) {
            let name = self.local_array("tile", element, self.launch.group_size());
            return Some(Tile { name, element, space: Space::Local });
        }
        let (buffer, start) = self.interface.reserve(element.component, self.launch.items(), 1);
        let (name, from) = (self.name("row"), observe::offset(&buffer, start));
        let size = self.launch.group_size();
        self.frame.prologue += &format!("  global {element} *{name} = {from} + group * {size};\n");
        Some(Tile { name, element, space: Space::Global })
    }

    /// A local id, different for each work-item.
    fn permuted_id(&mut self) -> String {
        match self.choices.below(3) {
            0 => format!("(lid + {}) % lsize", self.choices.between(1, 5)),
            1 => "lsize - 1 - lid".to_owned(),
            _ => {
                format!("(lid + {}) % lsize", operand(&self.uniformly(true, |this| this.index(8))))
            }
        }
    }

    /// Perhaps other work, between two barriers that belong together.
    fn interlude(&mut self) {
        if self.budget > 0 && self.choices.chance(35) {
            self.sealed(Self::statement);
        }
    }

    /// Each work-item publishes a value, and reads another's.
    pub fn exchange(&mut self) -> Option<()> {
        let tile = self.take_tile()?;
        let (name, ty) = (&tile.name, tile.element);
        let (to, from) = match self.choices.below(4) {
            0 => (self.permuted_id(), "lid".to_owned()),
            1 => ("lid".to_owned(), format!("{} % lsize", operand(&self.leaf(super::UINT)))),
            _ => ("lid".to_owned(), self.permuted_id()),
        };
        let value = self.expression(ty, 1);
        self.line(format!("{name}[{to}] = {value};"));
        self.interlude();
        self.barrier(tile.space);
        self.receive(&format!("{name}[{from}]"), ty);
        self.interlude();
        self.barrier(tile.space);
        self.frame.tiles.push(tile);
        Some(())
    }

    /// Puts a value into a variable: an old one, if that can carry it around a loop.
    pub fn receive(&mut self, value: &str, ty: Num) {
        match self.find(|variable| variable.role == Role::Mutable && variable.ty == Ty::Num(ty)) {
            Some(position) if self.choices.chance(70) => {
                self.frame.variables[position].is_unread = true;
                self.merge(&self.frame.variables[position].place.clone(), ty, value);
            }
            _ => drop(self.bind(Ty::Num(ty), Role::Mutable, value)),
        }
    }

    /// One work-item writes, and all read.
    pub fn broadcast(&mut self) -> Option<()> {
        let tile = self.take_tile()?;
        let (name, ty) = (&tile.name, tile.element);
        let leader = self.choices.pick(&["lid == 0", "lid == lsize - 1", "lid == group % lsize"]);
        self.open(format!("if ({leader})"));
        self.diverging(true, |this| {
            this.scoped(|this| {
                this.interlude();
                let value = this.expression(ty, 1);
                this.line(format!("{name}[0] = {value};"));
            });
        });
        self.close("");
        self.barrier(tile.space);
        self.bind(Ty::Num(ty), Role::Uniform, &format!("{name}[0]"));
        if self.choices.chance(40) {
            self.open(format!("if ({leader})"));
            self.diverging(true, |this| this.sealed(Self::block));
            self.close("");
        }
        self.barrier(tile.space);
        self.frame.tiles.push(tile);
        Some(())
    }

    /// Local memory that only one work-item uses, with no barrier: a load or a store that a
    /// compiler moves out of its guard is a race.
    pub fn leader_scratch(&mut self) -> Option<()> {
        if !self.may_extend_kernel() {
            return None;
        }
        let ty = self.any_number();
        let (cell, first) = (self.local_array("cell", ty, 1) + "[0]", self.expression(ty, 1));
        let guard = format!("if (lid == {})", self.choices.below(self.launch.group_size()));
        self.line(format!("{guard} {cell} = {first};"));
        self.interlude();
        let (i, rounds) = (self.name("i"), self.uniformly(true, |this| this.index(4)));
        self.open(format!("for (int {i} = 0; {i} < {}; {i}++)", text::cast(INT, &rounds)));
        self.open(&guard);
        let value = self.expression(ty, 1);
        self.merge(&cell, ty, &value);
        self.close("");
        self.close("");
        let other = self.second_operand(ty, 0);
        let name = self.bind(Ty::Num(ty), Role::Mutable, &other);
        self.line(format!("{guard} {name} = {cell};"));
        Some(())
    }

    /// A reduction or a scan in logarithmic steps.
    pub fn tree(&mut self) -> Option<()> {
        if !self.has_room_for(self.launch.group_size().ilog2() + 1) {
            return None;
        }
        let tile = self.take_tile()?;
        let (name, ty, step) = (&tile.name, tile.element, self.name("i"));
        let (own, value) = (format!("{name}[lid]"), self.expression(ty, 1));
        self.line(format!("{own} = {value};"));
        self.barrier(tile.space);
        self.open(format!("for (uint {step} = 1; {step} < lsize; {step} *= 2)"));
        let is_scan = self.choices.chance(50);
        if is_scan {
            let before = self.name("t");
            self.line(format!("{ty} {before} = {name}[lid >= {step} ? lid - {step} : lid];"));
            self.barrier(tile.space);
            self.open(format!("if (lid >= {step})"));
            self.merge(&own, ty, &before);
        } else {
            self.open(format!("if (lid % (2 * {step}) == 0 && lid + {step} < lsize)"));
            self.merge(&own, ty, &format!("{name}[lid + {step}]"));
        }
        self.close("");
        self.barrier(tile.space);
        self.close("");
        self.receive(&if is_scan { own } else { format!("{name}[0]") }, ty);
        self.barrier(tile.space);
        self.frame.tiles.push(tile);
        Some(())
    }

    /// A variable that only some work-items ever write, and that lives across barriers.
    pub fn guarded_accumulator(&mut self) -> Option<()> {
        if !self.may_synchronize() {
            return None;
        }
        if !self.has_room_for(3) {
            return None;
        }
        let (ty, name, i, guard) =
            (self.any_number(), self.name("v"), self.name("i"), self.guard());
        let (first, rounds) =
            (self.second_operand(ty, 0), self.uniformly(true, |this| this.index(3)));
        self.line(format!("{ty} {name};"));
        self.line(format!("if ({guard}) {name} = {first};"));
        self.open(format!("for (int {i} = 0; {i} <= {}; {i}++)", text::cast(INT, &rounds)));
        self.barrier(Space::Local);
        self.open(format!("if ({guard})"));
        self.show(i, Ty::Num(INT), Role::Fixed);
        let value = self.expression(ty, 1);
        self.merge(&name, ty, &value);
        self.frame.variables.pop();
        self.close("");
        self.close("");
        self.open(format!("if ({guard})"));
        self.scoped(|this| this.show(name, Ty::Num(ty), Role::Mutable).is_unread = true);
        self.close("");
        Some(())
    }

    /// A loop whose first rounds have barriers, and whose later ones differ between work-items.
    pub fn ragged_loop(&mut self) -> Option<()> {
        if !self.may_synchronize() {
            return None;
        }
        if !self.has_room_for(4) {
            return None;
        }
        let (i, shared) = (self.name("i"), self.name("n"));
        let (rounds, extra) = (self.uniformly(true, |this| this.index(2)), self.index(3));
        self.line(format!("const uint {shared} = {} + 1;", operand(&rounds)));
        self.open(format!("for (uint {i} = 0; {i} < {shared} + {}; {i}++)", operand(&extra)));
        self.show(i.clone(), Ty::Num(super::UINT), Role::Fixed);
        // `break` and `continue` would now mean this loop.
        let targets = std::mem::take(&mut self.frame.targets);
        self.repeated(4, |this| {
            this.open(format!("if ({i} < {shared})"));
            this.scoped(|this| _ = this.exchange().or_else(|| this.lone_barrier()));
            this.close("");
            this.diverging(true, |this| _ = this.assign());
        });
        self.frame.targets = targets;
        self.frame.variables.pop();
        self.close("");
        Some(())
    }

    /// Copies input to local memory, changes it, and perhaps copies it to the output.
    pub fn async_copy(&mut self) -> Option<()> {
        if !self.may_synchronize() || !self.may_extend_kernel() {
            return None;
        }
        let position = self.find(|variable| {
            variable.place.starts_with("in_") && variable.space == Space::Global
        })?;
        let (input, ty) = (self.frame.variables[position].place.clone(), self.part_of(position).1);
        let (count, stride) = (self.choices.between(1, 5), self.choices.between(1, 3));
        let (stage, event) = (self.local_array("stage", ty, count), self.name("e"));
        let copy = |to: &str, from: &str| match stride {
            1 => format!("async_work_group_copy({to}, {from}, {count}, 0)"),
            _ => format!("async_work_group_strided_copy({to}, {from}, {count}, {stride}, 0)"),
        };
        let room = self.input_len() - (count - 1) * stride;
        let from = format!("{input} + {}", operand(&self.uniformly(true, |this| this.index(room))));
        if self.choices.chance(15) {
            self.line(format!("prefetch({input}, {count});"));
        }
        self.line(format!("event_t {event} = {};", copy(&stage, &from)));
        self.line(format!("wait_group_events(1, &{event});"));
        let at = self.index(count);
        self.receive(&format!("{stage}[{at}]"), ty);
        self.barrier(Space::Local);
        if self.choices.chance(60) {
            let value = self.expression(ty, 1);
            self.line(format!("if (lid < {count}) {stage}[lid] = {value};"));
            self.barrier(Space::Local);
            let span = count * stride;
            let (buffer, start) =
                self.interface.reserve(ty.component, span * self.launch.group_count(), 1);
            let to = format!("{} + group * {span}", observe::offset(&buffer, start));
            self.line(format!("{event} = {};", copy(&to, &stage)));
            self.line(format!("wait_group_events(1, &{event});"));
            self.line("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
        }
        Some(())
    }
}
