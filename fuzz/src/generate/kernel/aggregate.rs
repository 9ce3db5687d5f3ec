//! Arrays, structs, unions and pointers.

use std::rc::Rc;

use refkern_ir::{Scalar, Space};

use super::{
    Generator, Group, Num, Role, Ty, Variable, observe,
    text::{self, operand},
    types::{INT, Record},
};

/// A struct holds at most this many numbers before its last member.
const MAX_LEAVES: usize = 4;

impl Generator<'_> {
    pub fn define_records(&mut self) {
        if self.has(Group::Unions) {
            let size = self.choices.pick(&[4, 8, 8, 16]);
            let members = (0..self.choices.between(2, 3)).filter_map(|_| self.union_member(size));
            let members = members.collect();
            self.define_record(true, members);
        }
        for _ in 0..if self.has(Group::Structs) { self.choices.between(1, 2) } else { 0 } {
            let (mut members, mut leaves) = (Vec::new(), 0);
            while leaves < 2 || leaves < MAX_LEAVES && self.choices.chance(50) {
                let member = match self.choices.below(6) {
                    3 => Ty::Num(Num::scalar(self.choices.pick(&[Scalar::I8, Scalar::U16]))),
                    4 => Ty::array(self.any_integer(), self.choices.between(1, 3)),
                    5 if !self.records.is_empty() => self.choices.pick(&self.records),
                    _ => Ty::Num(self.any_number()),
                };
                leaves += member.leaves("").len();
                members.push(member);
            }
            if self.has(Group::LargeStructs) && self.records.len() < 2 {
                members.push(Ty::array(self.any_integer(), self.choices.pick(&[5, 17, 40])));
            }
            self.define_record(false, members);
        }
    }

    fn union_member(&mut self, size: u32) -> Option<Ty> {
        let widths = [1, 2, 4, 8].into_iter().filter(|&width| width <= size && width * 4 >= size);
        let component = Scalar::int(self.choices.pick_any(widths)?, self.choices.chance(40))?;
        Some(match size / component.size() {
            1 => Ty::Num(Num::scalar(component)),
            components if self.has(Group::Vectors) && self.choices.chance(50) => {
                Ty::Num(Num { component, components })
            }
            len => Ty::array(Num::scalar(component), len),
        })
    }

    fn define_record(&mut self, is_union: bool, members: Vec<Ty>) {
        let (keyword, stem) = if is_union { ("union", "U") } else { ("struct", "S") };
        let name = self.file_scope_name(stem);
        let declare = |(at, ty): (usize, &Ty)| ty.declare(&format!("m{at}")) + "; ";
        let list = String::from_iter(members.iter().enumerate().map(declare));
        self.file_scope += &format!("typedef {keyword} {{ {list}}} {name};\n");
        self.records.push(Ty::Record(Rc::new(Record { name, is_union, members })));
    }

    pub fn define_table(&mut self) {
        if !self.has(Group::Arrays) || !self.choices.chance(40) {
            return;
        }
        let ty = Ty::Array(self.any_element().into(), self.choices.between(2, 5));
        let (name, value) = (self.file_scope_name("table"), self.initializer(&ty, Self::literal));
        self.file_scope += &format!("constant {} = {value};\n", ty.declare(&name));
        let table = Variable::new(name, ty, Role::Constant);
        self.tables.push(Variable { space: Space::Constant, ..table });
    }

    pub fn any_element(&mut self) -> Ty {
        match self.choices.pick_any(self.records.clone()) {
            Some(record) if self.choices.chance(50) => record,
            _ => Ty::Num(self.any_number()),
        }
    }

    pub fn initializer(&mut self, ty: &Ty, number: fn(&mut Self, Num) -> String) -> String {
        let mut parts = match ty {
            Ty::Num(num) => return number(self, *num),
            Ty::Array(element, len) => vec![Ty::clone(element); *len as usize],
            Ty::Record(record) if record.is_union => record.members[..1].to_vec(),
            Ty::Record(record) => record.members.clone(),
        };
        // What is left out is zero.
        if parts.len() > 1 && self.choices.chance(15) {
            parts.truncate(self.choices.between(1, parts.len() as u32 - 1) as usize);
        }
        let parts = Vec::from_iter(parts.iter().map(|part| self.initializer(part, number)));
        format!("{{ {} }}", parts.join(", "))
    }

    /// A value for a variable of `ty`.
    pub fn initial_value(&mut self, ty: &Ty) -> String {
        self.initializer(ty, |this, num| this.second_operand(num, 0))
    }

    pub fn declare_array(&mut self) -> Option<()> {
        let element = match self.choices.chance(15) {
            true => Ty::array(self.any_integer(), 2),
            false => Ty::Num(self.any_number()),
        };
        let len = if matches!(element, Ty::Num(_)) { self.choices.between(2, 5) } else { 2 };
        let ty = Ty::Array(element.into(), len);
        let value = self.initial_value(&ty);
        self.bind(ty, Role::Mutable, &value);
        self.assign_to_last();
        Some(())
    }

    pub fn declare_record(&mut self) -> Option<()> {
        let ty = self.choices.pick_any(self.records.clone())?;
        let value = self.whole_record(&ty).unwrap_or_else(|| self.initial_value(&ty));
        self.bind(ty, Role::Mutable, &value);
        self.assign_to_last();
        Some(())
    }

    /// Changes a part of the newest variable.
    pub fn assign_to_last(&mut self) {
        let position = self.frame.variables.len() - 1;
        let (place, ty) = self.part_of(position);
        let value = self.expression(ty, 1);
        self.merge(&place, ty, &value);
    }

    /// An existing struct or union of this type.
    pub fn whole_record(&mut self, ty: &Ty) -> Option<String> {
        let position = self.find_readable(|variable| match &variable.ty {
            Ty::Array(element, _) => **element == *ty,
            other => other == ty,
        })?;
        let Variable { place, ty, .. } = self.frame.variables[position].clone();
        Some(if let Ty::Array(_, len) = ty {
            format!("{place}[{}]", self.element_index(len))
        } else {
            place
        })
    }

    pub fn copy_record(&mut self) -> Option<()> {
        let position = self.find(|variable| {
            variable.role == Role::Mutable && matches!(variable.ty, Ty::Record(_))
        })?;
        let Variable { place, ty, .. } = self.frame.variables[position].clone();
        let value = self.whole_record(&ty).filter(|value| *value != place).unwrap_or_else(|| {
            format!("({}){}", ty.declare("").trim_end(), self.initial_value(&ty))
        });
        let condition = self.condition(0);
        self.line(format!("if ({condition}) {place} = {value};"));
        self.frame.variables[position].is_unread = true;
        Some(())
    }

    /// A loop over a whole array, which compilers turn into vector code, `memset` or `memmove`.
    pub fn sweep_array(&mut self) -> Option<()> {
        let position = self.find(|variable| {
            let is_flat = matches!(&variable.ty, Ty::Array(of, _) if matches!(**of, Ty::Num(_)));
            is_flat && variable.role == Role::Mutable
        })?;
        let Variable { place, ty: Ty::Array(element, len), .. } =
            self.frame.variables[position].clone()
        else {
            return None;
        };
        let Ty::Num(ty) = *element else { return None };
        if !self.has_room_for(len) {
            return None;
        }
        let (i, form) = (self.name("i"), self.choices.below(5));
        let end = text::cast(INT, &self.index(len));
        match form {
            0 => self.line(format!(
                "for (int {i} = 0; {i} < {end}; {i}++) {place}[{i}] = {place}[{i} + 1];"
            )),
            1 if !ty.is_vector() && len >= 2 && self.has(Group::Vectors) => {
                let components = self.choices.between(2, len.min(4));
                let (value, at) = (
                    self.expression(ty.with_components(components), 1),
                    self.element_index(len - components + 1),
                );
                self.line(format!("vstore{components}({value}, 0, {place} + {});", operand(&at)));
            }
            2 => {
                self.open(format!("for (int {i} = 1; {i} < {len}; {i}++)"));
                self.merge(&format!("{place}[{i}]"), ty, &format!("{place}[{i} - 1]"));
                self.close("");
            }
            _ => {
                self.open(format!("for (int {i} = 0; {i} < {len}; {i}++)"));
                self.show(i.clone(), Ty::Num(INT), Role::Fixed).is_unread = true;
                let value = self.expression(ty, 1);
                self.merge(&format!("{place}[{i}]"), ty, &value);
                self.frame.variables.pop();
                self.close("");
            }
        }
        self.frame.variables[position].is_unread = true;
        Some(())
    }

    pub fn declare_pointer(&mut self) -> Option<()> {
        let position = self.find(Variable::is_addressable)?;
        let Variable { place, ty, space, .. } = self.frame.variables[position].clone();
        self.frame.variables[position].is_unread = true;
        let (name, qualifier) = (self.name("p"), text::qualifier(space));
        let (pointee, target) = match &ty {
            Ty::Array(element, _) if matches!(**element, Ty::Array(..)) => return None,
            Ty::Array(element, len) => {
                (Ty::clone(element), format!("{place} + {}", operand(&self.index(*len))))
            }
            _ => {
                let other = self.find(|other| {
                    other.is_addressable() && other.ty == ty && other.space == space
                })?;
                self.frame.variables[other].is_unread = true;
                let first = text::address(&place);
                let second = text::address(&self.frame.variables[other].place);
                let is_one = other == position;
                let target =
                    if is_one { first } else { text::choice(&self.condition(0), &first, &second) };
                (ty.clone(), target)
            }
        };
        let declared = format!("{qualifier}{}", pointee.declare(&format!("*{name}")));
        if self.has(Group::LargeStructs) && self.choices.chance(40) {
            let (holder, member) = (self.name("h"), pointee.declare("*m1"));
            self.line(format!(
                "struct {{ char m0; {qualifier}{member}; }} {holder} = {{ 1, {target} }}, \
                 {holder}_copy = {holder};"
            ));
            self.line(format!("{declared} = {holder}_copy.m1;"));
        } else if self.choices.chance(20) {
            // The pointer passes through memory.
            let holder = self.name("p");
            let array = pointee.declare(&format!("*{holder}[2]"));
            self.line(format!("{qualifier}{array} = {{ {target}, {target} }};"));
            let at = self.index(2);
            self.line(format!("{declared} = {holder}[{at}];"));
        } else {
            self.line(format!("{declared} = {target};"));
        }
        if let Ty::Array(_, len) = ty {
            if self.choices.chance(40) {
                self.line(format!("if ({name} < {place} + {}) {name}++;", len - 1));
            }
            if self.choices.chance(50) {
                self.add_to_sum(&format!("(int)({name} - {place})"), INT);
            }
        }
        let seen = self.show(format!("*{name}"), pointee, Role::Mutable);
        (seen.space, seen.is_owner) = (space, false);
        self.assign_to_last();
        Some(())
    }

    pub fn declare_cell(&mut self) -> Option<()> {
        let ty = self.any_number().with_components(1);
        self.cell(ty).map(|_| self.assign_to_last())
    }

    /// Declares a variable that lives in the output or in local memory, and gives its position.
    pub fn cell(&mut self, ty: Num) -> Option<usize> {
        if !self.may_extend_kernel() {
            return None;
        }
        let name = self.name("p");
        let space = if self.has(Group::WorkGroups) && self.choices.chance(50) {
            let cells = self.local_array("cells", ty, self.launch.group_size());
            let value = self.expression(ty, 1);
            self.line(format!("local {ty} *{name} = {cells} + lid;"));
            self.line(format!("*{name} = {value};"));
            Space::Local
        } else {
            let (buffer, start) = self.interface.reserve(ty.component, self.launch.items(), 1);
            self.line(format!("global {ty} *{name} = {} + gid;", observe::offset(&buffer, start)));
            Space::Global
        };
        let cell = self.show(format!("*{name}"), Ty::Num(ty), Role::Mutable);
        (cell.space, cell.is_unread) = (space, space == Space::Local);
        Some(self.frame.variables.len() - 1)
    }
}
