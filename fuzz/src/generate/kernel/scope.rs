//! The function being written: its text, its variables, and where control may go.

use refkern_ir::Space;

use super::{Generator, Group, Num, Ty, UINT, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Differs between work-items, and may be written.
    Mutable,
    /// Differs between work-items, and may only be read.
    Fixed,
    /// Equal throughout a work-group, and may be written so that it stays so.
    Uniform,
    /// Equal throughout a work-group, and may only be read.
    Constant,
    /// A float that a device may round otherwise.
    Loose,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// An lvalue, such as `v1` or `*p2`.
    pub place: String,
    pub ty: Ty,
    pub role: Role,
    pub space: Space,
    /// Whether it holds something that nothing has used yet.
    pub is_unread: bool,
    pub is_volatile: bool,
    /// Whether it is storage of its own, and not another's seen through a pointer.
    pub is_owner: bool,
}

impl Variable {
    pub fn new(place: String, ty: Ty, role: Role) -> Variable {
        let (is_unread, is_volatile, is_owner) = (false, false, true);
        Variable { place, ty, role, space: Space::Private, is_unread, is_volatile, is_owner }
    }

    pub fn is_addressable(&self) -> bool {
        self.role == Role::Mutable && !self.is_volatile && self.place != "sum"
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Exit {
    Function,
    Loop,
    Switch,
    Label(String),
}

/// A construct that a jump can leave.
#[derive(Clone, Debug)]
pub struct Target {
    pub exit: Exit,
    /// Whether it may hold barriers, so that the work-group must leave it together.
    pub is_collective: bool,
}

/// Memory with a cell for each work-item of the group.
#[derive(Clone, Debug, PartialEq)]
pub struct Tile {
    pub name: String,
    pub element: Num,
    pub space: Space,
}

#[derive(Clone, Default)]
pub struct Frame {
    pub is_kernel: bool,
    pub result: Option<Ty>,
    /// Declarations that belong in the function's outermost block.
    pub prologue: String,
    pub body: String,
    pub depth: usize,
    pub variables: Vec<Variable>,
    pub targets: Vec<Target>,
    /// How many of `targets` are out of reach, because a jump to them would skip a barrier.
    pub sealed_targets: usize,
    /// Whether some of a work-group's items may get here without the others.
    pub is_divergent: bool,
    /// How often this point can be reached by one work-item.
    pub trips: u32,
    /// How many calls lead here.
    pub calls: u32,
    /// Tiles that no work-item is using.
    pub tiles: Vec<Tile>,
}

impl Frame {
    pub fn kernel() -> Frame {
        Frame { is_kernel: true, ..Frame::function(true) }
    }

    pub fn function(is_collective: bool) -> Frame {
        let targets = vec![Target { exit: Exit::Function, is_collective }];
        Frame { depth: 1, trips: 1, targets, is_divergent: !is_collective, ..Frame::default() }
    }

    /// From here to the function's end there are no barriers.
    pub fn diverge_for_good(&mut self) {
        self.is_divergent = true;
        self.targets[0].is_collective = false;
    }
}

impl Generator<'_> {
    pub fn line(&mut self, line: impl AsRef<str>) {
        self.frame.body.extend(std::iter::repeat_n("  ", self.frame.depth));
        self.written += if self.is_dead { 0 } else { line.as_ref().len() as u32 };
        self.frame.body.extend([line.as_ref(), "\n"]);
    }

    pub fn open(&mut self, head: impl AsRef<str>) {
        self.line(format!("{} {{", head.as_ref()).trim_start());
        self.frame.depth += 1;
    }

    pub fn close(&mut self, tail: &str) {
        self.frame.depth -= 1;
        self.line(format!("}}{tail}"));
    }

    /// Runs `write` in a scope of its own, and uses what it leaves unread.
    pub fn scoped(&mut self, write: impl FnOnce(&mut Self)) {
        let outer = self.frame.variables.len();
        write(self);
        self.observe_from(outer);
        self.frame.variables.truncate(outer);
    }

    /// Runs `write` for code that only some work-items reach, if `divergent`.
    pub fn diverging(&mut self, divergent: bool, write: impl FnOnce(&mut Self)) {
        let before = self.frame.is_divergent;
        self.frame.is_divergent |= divergent;
        write(self);
        self.frame.is_divergent = before;
    }

    /// Runs `write` for code that no jump may leave.
    pub fn sealed(&mut self, write: impl FnOnce(&mut Self)) {
        let before = std::mem::replace(&mut self.frame.sealed_targets, self.frame.targets.len());
        write(self);
        self.frame.sealed_targets = before;
    }

    /// Whether the kernel's parameters and outermost block are in reach, to add to.
    pub fn may_extend_kernel(&self) -> bool {
        self.frame.is_kernel && !self.is_dead
    }

    /// Brings a variable into sight.
    pub fn show(&mut self, place: String, ty: Ty, role: Role) -> &mut Variable {
        self.frame.variables.push_mut(Variable::new(place, ty, role))
    }

    /// Declares a variable with this value, and gives its name.
    pub fn bind(&mut self, ty: Ty, role: Role, value: &str) -> String {
        let name = self.name("v");
        self.line(format!("{} = {value};", ty.declare(&name)));
        self.show(name.clone(), ty, role).is_unread = true;
        name
    }

    /// Every function starts with its ids, and with `sum`, which takes in what nothing else uses.
    pub fn begin_function(&mut self) {
        self.show("sum".to_owned(), Ty::Num(UINT), Role::Mutable);
        self.show("gid".to_owned(), Ty::Num(UINT), Role::Fixed);
        if self.has(Group::WorkGroups) {
            self.show("lid".to_owned(), Ty::Num(UINT), Role::Fixed);
            self.show("group".to_owned(), Ty::Num(UINT), Role::Constant);
        }
    }

    pub fn function_body(&self, frame: &Frame) -> String {
        let rest = format!("{}{}", frame.prologue, frame.body);
        let first = if frame.is_kernel { "in_uint[gid]" } else { "1" };
        let sum = text::mentions(&rest, "sum").then(|| format!("  uint sum = {first};\n"));
        let rest = sum.unwrap_or_default() + &rest;
        let ids = self.launch.ids().into_iter().filter(|id| text::mentions(&rest, id.0));
        let ids = String::from_iter(ids.map(|(name, id)| format!("  const uint {name} = {id};\n")));
        format!("{{\n{ids}{rest}}}\n")
    }

    /// The position of a variable that `suits`, most likely one that is unread.
    pub fn find(&mut self, suits: impl Fn(&Variable) -> bool) -> Option<usize> {
        let weight = |variable: &Variable| match variable.role {
            _ if !suits(variable) => 0,
            _ if variable.is_unread => 6,
            Role::Constant => 1,
            _ => 2,
        };
        let weights = Vec::from_iter(self.frame.variables.iter().map(weight));
        weights.iter().any(|&weight| weight > 0).then(|| self.choices.weighted(weights.into_iter()))
    }

    /// As [`find`](Self::find), among the variables that an exact expression may read here.
    pub fn find_readable(&mut self, suits: impl Fn(&Variable) -> bool) -> Option<usize> {
        let wants_uniform = self.wants_uniform;
        self.find(|variable| match variable.role {
            Role::Loose => false,
            Role::Mutable | Role::Fixed => !wants_uniform && suits(variable),
            Role::Uniform | Role::Constant => suits(variable),
        })
    }

    /// A number somewhere within a variable.
    pub fn part_of(&mut self, position: usize) -> (String, Num) {
        let Variable { mut place, mut ty, .. } = self.frame.variables[position].clone();
        loop {
            (place, ty) = match &ty {
                Ty::Num(num) => return (place, *num),
                Ty::Array(element, len) => {
                    (format!("{place}[{}]", self.element_index(*len)), Ty::clone(element))
                }
                Ty::Record(record) => {
                    let at = self.choices.below(record.members.len() as u32) as usize;
                    (text::member(&place, at), record.members[at].clone())
                }
            };
        }
    }

    /// An integer from 0 to below `len`, which is often known only at run time.
    pub fn index(&mut self, len: u32) -> String {
        if len >= self.launch.items() && !self.wants_uniform && self.choices.chance(70) {
            return "gid".to_owned();
        }
        let is_integer =
            |ty: &Ty| matches!(ty, Ty::Num(num) if !num.is_float() && !num.is_vector());
        let found = (len > 1 && self.choices.chance(70))
            .then(|| self.find_readable(|variable| is_integer(&variable.ty)));
        let Some(position) = found.flatten() else { return self.choices.below(len).to_string() };
        let (place, ty) = self.part_of(position);
        if len.is_power_of_two() {
            format!("{place} & {}", len - 1)
        } else {
            format!("{} % {len}", text::resized(ty, UINT, &place))
        }
    }
}
