//! Variables at program scope, and static ones.

use refkern_ir::Space;

use super::super::{Generator, Role, Ty, Variable};

impl Generator<'_> {
    /// A variable that nobody writes, though a compiler cannot always know that.
    pub fn define_shared_variable(&mut self) {
        let element = self.any_element();
        let len = self.choices.between(1, 4);
        let ty = Ty::Array(element.clone().into(), len);
        let (name, value) = (self.file_scope_name("shared"), self.initializer(&ty, Self::literal));
        self.file_scope += &format!("global {} = {value};\n", ty.declare(&name));
        let variable = match self.choices.chance(40) {
            true => {
                let (pointer, at) = (self.file_scope_name("pointer"), self.choices.below(len));
                let declared = element.declare(&format!("*global {pointer}"));
                self.file_scope += &format!("global {declared} = &{name}[{at}];\n");
                Variable::new(format!("*{pointer}"), element, Role::Constant)
            }
            false => Variable::new(name, ty, Role::Constant),
        };
        self.tables.push(Variable { space: Space::Global, ..variable });
    }

    /// An array with an element for each work-item. Those that the initialiser leaves out are zero.
    pub fn own_variable(&mut self) -> Option<()> {
        if !self.may_extend_kernel() {
            return None;
        }
        let (element, name) = (self.any_element(), self.file_scope_name("own"));
        let declared = Ty::Array(element.clone().into(), self.launch.items()).declare(&name);
        let first = Ty::Array(element.clone().into(), self.launch.items().min(2));
        let value = self
            .choices
            .chance(60)
            .then(|| format!(" = {}", self.initializer(&first, Self::literal)));
        let line = format!("global {declared}{};\n", value.unwrap_or_default());
        match self.choices.below(3) {
            0 => self.frame.prologue += &format!("  static {line}"),
            1 => self.file_scope += &format!("static {line}"),
            _ => self.file_scope += &line,
        }
        self.show(format!("{name}[gid]"), element, Role::Mutable).space = Space::Global;
        self.assign_to_last();
        self.frame.variables.last_mut()?.is_unread = true;
        Some(())
    }
}
