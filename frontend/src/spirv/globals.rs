//! The IR's globals: variables in global and constant memory, and constant arrays and structs.

use refkern_ir::{Constant, Global, GlobalId, Module, Space, Span, Type, with_stack};
use spirv::Decoration;

use super::{
    binary::{Id, Instruction},
    constants::Folded,
    demangle,
    error::{Result, ensure, refuse},
    limits,
    program::{Item, Program},
    types::{Kind, Ty},
    unit::Unit,
};

/// For `parallel_for_work_group`, DPC++ keeps the kernel's function object in a local variable of
/// this name. Every work-item writes the same bytes there, and they never change. So each gets a copy
/// of its own, and the compiler's race is not blamed on the user.
const KERNEL_OBJECT: &str = "__SYCLKernel";

/// In the same kernels, the first work-item hands its private data to the others through local
/// variables with these names. The data may hold pointers, which each takes for its own.
const SHARED_COPIES: [&str; 2] = ["ArgShadow", "WGCopy"];

impl<'a> Program<'a> {
    /// Whether a module-scope variable shows that its kernel is a `parallel_for_work_group`.
    pub fn is_of_hierarchical_kernel(&self, (unit, id): Item) -> bool {
        let is_sign = |name: String| {
            name.contains(KERNEL_OBJECT) || SHARED_COPIES.iter().any(|own| name.starts_with(own))
        };
        self.units[unit].is_sycl() && self.units[unit].index.name(id).is_some_and(is_sign)
    }

    fn defined(&self, (unit, id): Item) -> Result<(&'a Unit<'a>, Instruction<'a>)> {
        let unit = &self.units[unit];
        Ok((unit, unit.index.definition(id).ok_or_else(|| format!("%{id} is not defined"))?))
    }

    /// The definition of a module-scope variable.
    pub fn variable(&self, item: Item) -> Result<Item> {
        let found = match self.resolve(item) {
            Ok(found) => found,
            Err(_) if self.is_open => item,
            Err(name) => refuse!("'{}' is declared but never defined", demangle(name)),
        };
        ensure!(
            self.defined(found)?.1.is(spirv::Op::Variable),
            "%{} is defined as no variable",
            item.1
        );
        Ok(found)
    }

    /// The space and the type of a module-scope variable, and the id of its initial value.
    pub fn declaration(&self, item: Item) -> Result<(Space, &'a Ty, Option<Id>)> {
        let (unit, instruction) = self.defined(item)?;
        let pointer = unit.ty(instruction.word(0)?)?;
        let Kind::Pointer(space, _) = pointer.kind else { refuse!("its type is no pointer") };
        let is_kernel_object = unit.is_sycl()
            && space == Space::Local
            && unit.index.name(item.1).is_some_and(|name| name.contains(KERNEL_OBJECT));
        let space = if is_kernel_object { Space::Private } else { space };
        Ok((space, unit.pointee(pointer)?, instruction.word(3).ok()))
    }

    /// The global of a variable that is defined in global or constant memory.
    pub fn global(&mut self, module: &mut Module, item: Item) -> Result<GlobalId> {
        if let Some(&known) = self.globals.get(&item) {
            return Ok(known);
        }
        let ((unit, instruction), (space, ty, _)) = (self.defined(item)?, self.declaration(item)?);
        let is_lasting = matches!(space, Space::Global | Space::Constant);
        ensure!(is_lasting, "a constant cannot hold the address of {} memory", space.name());
        let mut global = Global::new(unit.shown_name(item.1), ty.ir, Constant::Zero);
        (global.space, global.align, global.span) =
            (space, unit.alignment(item.1), unit.span(instruction));
        global.is_read_only =
            space == Space::Global && unit.index.has(item.1, Decoration::Constant);
        self.unfilled.push(item);
        Ok(*self.globals.entry(item).or_insert(module.globals.push(global)))
    }

    /// A global that holds a constant array or struct.
    pub fn aggregate(&mut self, module: &mut Module, item: Item, ty: &Ty) -> Result<GlobalId> {
        if let Some(&known) = self.globals.get(&item) {
            return Ok(known);
        }
        let mut global = Global::new("", ty.ir, self.constant(module, item, ty, 0)?);
        global.span = self.defined(item).map(|(unit, instruction)| unit.span(instruction))?;
        Ok(*self.globals.entry(item).or_insert(module.globals.push(global)))
    }

    /// Adds the variables that the host may name though no kernel uses them, and gives all globals
    /// their initial values. Gives the names.
    pub fn finish_globals(&mut self, module: &mut Module) -> Result<Vec<(String, Span)>> {
        let mut names = Vec::new();
        for (number, unit) in self.units.iter().enumerate() {
            for &id in &unit.variables {
                let Ok(item) = self.variable((number, id)) else { continue };
                let stated = unit.index.decoration(id, Decoration::HostAccessINTEL);
                let name = match (stated, unit.index.linkages.get(&id)) {
                    (Some(decoration), _) => {
                        decoration.string(3).map_err(|e| e.at(decoration, unit.span(decoration)))?.0
                    }
                    (None, Some((name, _))) if self.globals.contains_key(&item) => name.clone(),
                    _ => continue,
                };
                if self.declaration(item)?.0 == Space::Global {
                    let global = self.global(module, item)?;
                    names.push((name, module.globals[global].span));
                }
            }
        }
        while let Some(item) = self.unfilled.pop() {
            let ((unit, instruction), (_, ty, initial)) =
                (self.defined(item)?, self.declaration(item)?);
            if let Some(initial) = initial {
                let constant = self.constant(module, (item.0, initial), ty, 0);
                module.globals[self.globals[&item]].init =
                    constant.map_err(|error| error.at(instruction, unit.span(instruction)))?;
            }
        }
        Ok(names)
    }

    fn constant(
        &mut self,
        module: &mut Module,
        (number, id): Item,
        ty: &Ty,
        depth: usize,
    ) -> Result<Constant> {
        let (unit, limit) = (&self.units[number], limits::DEPTH);
        ensure!(depth < limit, "constants nest deeper than the limit of {limit}");
        self.spend(1)?;
        let folded = unit.constants.get(&id);
        Ok(
            match folded.ok_or_else(|| format!("%{id} cannot be computed before a kernel runs"))? {
                _ if ty.size == 0 => Constant::Zero,
                Folded::Zero | Folded::Bits(0) => Constant::Zero,
                &Folded::Bits(bits) => Constant::Bits(bits),
                Folded::Sampler(_) => return Err("a sampler cannot be an initial value".into()),
                Folded::Components(all) => {
                    Constant::List(all.iter().map(|&bits| Constant::Bits(bits)).collect())
                }
                &Folded::Address(variable, offset) => {
                    ensure!(
                        matches!(ty.ir, Type::Pointer(..)),
                        "an initial value cannot hold an address as a number"
                    );
                    Constant::Address(
                        self.global(module, self.variable((number, variable))?)?,
                        offset,
                    )
                }
                Folded::Parts(parts) => {
                    let mut items = Vec::new();
                    for (index, &part) in (0..).zip(parts.iter()) {
                        let (own, _) = unit.part(ty, index)?;
                        match with_stack(|| self.constant(module, (number, part), own, depth + 1))?
                        {
                            Constant::Bits(_) if ty.is_truths() => items.push(Constant::Bits(0xff)),
                            _ if own.size == 0 => {}
                            item => items.push(item),
                        }
                    }
                    Constant::List(items)
                }
            },
        )
    }
}
