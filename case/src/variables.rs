//! The program-scope variables that a case sets, or expects something of.
//!
//! A case's values become the module's initial ones. So every engine, and the verdict, sees them.

use std::fmt::Display;

use refkern_ir::{Constant, GlobalId, Module, Space, Type, Types, with_stack};

use crate::{Case, Contents, Error, Loaded, Mismatch, Result, Variable, element::load};

impl Case {
    /// Gives the module's variables the case's contents.
    pub(crate) fn set_variables(&self, module: &mut Module) -> Result<()> {
        for (position, Variable { value, .. }) in self.variables.iter().enumerate() {
            let id = self.find_variable(position, module)?;
            if value.contents != Contents::Unwritten {
                let mut raw = vec![0; value.bytes() as usize];
                self.fill(self.args.len() + position, value, &mut raw)
                    .map_err(|cause| self.variable_error(position, cause))?;
                let global = &mut module.globals[id];
                global.init = constant(&module.types, global.ty, &raw, &global.init);
                global.unspecified.clear();
            }
        }
        Ok(())
    }

    fn find_variable(&self, position: usize, module: &Module) -> Result<GlobalId> {
        let Variable { name, occurrence, value } = &self.variables[position];
        let all = || module.globals.iter().filter(|(_, global)| global.space == Space::Global);
        let named = Vec::from_iter(all().filter(|(_, global)| global.name == *name));
        let cause = match (named.get(occurrence.unwrap_or(0)), named.len()) {
            (_, 0) => {
                let names = Vec::from_iter(all().map(|(_, global)| format!("`{}`", global.name)));
                let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
                format!("the program has no variable `{name}`; it has {names}")
            }
            (Some(&(id, global)), count) if count == 1 || occurrence.is_some() => {
                let (given, size) = (value.bytes(), module.types.size(global.ty));
                if given == size {
                    return Ok(id);
                }
                format!("`{name}` has {size} bytes, not {given}")
            }
            (_, count) => {
                let last = count - 1;
                format!("`occurrence` must say which `{name}` of the program's it is, 0 to {last}")
            }
        };
        Err(self.variable_error(position, cause))
    }

    fn variable_error(&self, position: usize, cause: impl Display) -> Error {
        self.place_of_variable(position).error(format_args!("variable {position}: {cause}"))
    }
}

/// The constant with these bytes, but with the pointers of `old`.
fn constant(types: &Types, ty: Type, raw: &[u8], old: &Constant) -> Constant {
    if raw.iter().all(|&byte| byte == 0) && *old == Constant::Zero {
        return Constant::Zero;
    }
    let part = |index: usize, ty: Type, offset: usize| {
        let old = match old {
            Constant::List(items) => items.get(index),
            Constant::Member(member, item) if *member as usize == index => Some(&**item),
            _ => None,
        };
        let own = &raw[offset..][..types.size(ty) as usize];
        with_stack(|| constant(types, ty, own, old.unwrap_or(&Constant::Zero)))
    };
    let elements = |element: Type, count: usize| {
        let size = types.size(element) as usize;
        Constant::List((0..count).map(|index| part(index, element, index * size)).collect())
    };
    match ty {
        Type::Scalar(scalar) => Constant::Bits(load(raw) & scalar.mask()),
        Type::Vector(scalar, count) => elements(scalar.into(), count.into()),
        Type::Array(element, count) => elements(types[element], count as usize),
        Type::Pointer(..) | Type::Event | Type::Image(_) | Type::Sampler => old.clone(),
        Type::Struct(id) => {
            let fields = types[id].fields.iter().enumerate();
            let parts = fields.map(|(index, field)| part(index, field.ty, field.offset as usize));
            if !types[id].is_union {
                return Constant::List(parts.collect());
            }
            let members =
                (0..).zip(parts).map(|(index, part)| Constant::Member(index, part.into()));
            let lost_bytes = |member: &Constant| {
                let mut kept = vec![0; raw.len()];
                member.write(types, ty, &mut kept, &|_| 0);
                kept.iter().zip(raw).filter(|(kept, given)| kept != given).count()
            };
            members.min_by_key(lost_bytes).unwrap_or(Constant::Zero)
        }
    }
}

impl Loaded<'_> {
    /// Gives the program-scope variables their initial values again.
    pub fn reset_variables(&mut self) -> Result<()> {
        self.kernel = self.kernel.fresh();
        let memory = self.kernel.instance().memory();
        memory.map(drop).map_err(|cause| self.case.place_of(&[]).refusal(cause))
    }

    /// How each variable differs from its `expect`, if it does.
    pub(crate) fn variable_mismatches(&self) -> Result<Vec<Mismatch>> {
        let (case, mut mismatches) = (self.case, Vec::new());
        for (position, Variable { name, value, .. }) in case.variables.iter().enumerate() {
            let id = case.find_variable(position, self.kernel.program().module())?;
            let raw = self.kernel.instance().global(id).and_then(|bytes| bytes.read());
            let raw = raw.map_err(|cause| case.place_of_variable(position).refusal(cause))?;
            let found = case.compare(position, value, &raw);
            let found = found.map_err(|cause| case.variable_error(position, cause))?;
            mismatches.extend(found.map(|own| Mismatch { variable: Some(name.clone()), ..own }));
        }
        Ok(mismatches)
    }
}
