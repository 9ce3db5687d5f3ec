//! Links modules, and lowers their kernels with all that those use.
//!
//! Modules are linked before they are lowered. Each function then knows which local variables it must
//! be handed, and a call can adapt its arguments to a definition whose types differ.

use std::{mem, rc::Rc};

use refkern_ir::{
    Builder, Function, FunctionId, GlobalId, Module, Span,
    link::{Linkage, Part},
    with_stack,
};
use rustc_hash::FxHashMap;
use spirv::{ExecutionModel, LinkageType};

use super::{
    Recipe,
    binary::Id,
    body::{self, Role, coerce},
    debug::Places,
    demangle,
    error::{Error, Result, ensure, refuse},
    interface, limits,
    unit::Unit,
};
use crate::KernelInfo;

/// A function or a variable, with the index of its unit.
pub type Item = (usize, Id);

/// What the modules add to a part.
#[derive(Default)]
pub struct Lowered {
    pub kernels: Vec<KernelInfo>,
    /// The name by which the host knows each variable, and the span of its global.
    variables: Vec<(String, Span)>,
}

impl Lowered {
    /// The variables that the host can name, in a module whose globals may have been renumbered.
    pub fn variables(&self, module: &Module) -> Vec<(String, GlobalId)> {
        let ids: FxHashMap<Span, GlobalId> =
            module.globals.iter().map(|(id, global)| (global.span, id)).collect();
        self.variables
            .iter()
            .filter_map(|(name, span)| Some((name.clone(), *ids.get(span)?)))
            .collect()
    }
}

/// A function in the IR.
#[derive(Clone)]
pub struct Callee {
    pub id: FunctionId,
    /// The module-scope local and private variables whose addresses follow its arguments.
    pub handed: Rc<[Item]>,
    /// [`Program::has_acquired`] at its end.
    pub has_acquired: bool,
}

pub struct Program<'a> {
    pub units: &'a [Unit<'a>],
    pub places: Vec<Places>,
    /// Whether it may use what nothing defines yet.
    pub is_open: bool,
    /// Whether the kernel may have acquired through global memory before the code that is being
    /// lowered.
    pub has_acquired: bool,
    /// The functions that OpenCL C defines.
    pub foreign: FxHashMap<String, FunctionId>,
    exports: FxHashMap<&'a str, Item>,
    /// A library's function is lowered for each call of the user's, and takes that call's place.
    /// Any function is lowered for each value of `has_acquired`.
    functions: FxHashMap<(Item, Option<Span>, bool), Callee>,
    calls: Vec<Item>,
    pub globals: FxHashMap<Item, GlobalId>,
    /// The globals that have no initial value yet.
    pub unfilled: Vec<Item>,
    work: usize,
}

/// Adds the kernels of these modules to a part, which holds the program's OpenCL C.
pub fn lower(
    recipes: &[Recipe],
    part: &mut Part,
    is_open: bool,
) -> std::result::Result<Lowered, (Span, String)> {
    lower_units(recipes, part, is_open)
        .map_err(|error| (error.span.unwrap_or(Span::NONE), error.message))
}

fn lower_units(recipes: &[Recipe], part: &mut Part, is_open: bool) -> Result<Lowered> {
    let module = &mut part.module;
    let mut units = Vec::new();
    for recipe in recipes {
        recipe.constants.check(&recipe.module)?;
        units.push(Unit::new(recipe, &mut module.types, &mut module.sources)?);
    }
    let defined = part.functions.iter().filter(|(_, symbol)| symbol.linkage != Linkage::Import);
    let mut program = Program {
        units: &units,
        places: units.iter().map(|_| Places::default()).collect(),
        is_open,
        has_acquired: false,
        foreign: defined.map(|(&id, symbol)| (symbol.name.clone(), id)).collect(),
        exports: exports(&units)?,
        functions: FxHashMap::default(),
        calls: Vec::new(),
        globals: FxHashMap::default(),
        unfilled: Vec::new(),
        work: 0,
    };
    let mut lowered = Lowered::default();
    for (number, unit) in units.iter().enumerate() {
        for entry in &unit.index.entry_points {
            let instruction = unit.index.binary.instruction(entry.instruction);
            program.has_acquired = false;
            let mut kernel = || {
                let is_kernel = instruction.word(0)? == ExecutionModel::Kernel as u32;
                ensure!(is_kernel, "only kernels are supported, and no shaders");
                let interface = interface::of(unit, entry)?;
                let role = Role::Kernel(&entry.name, interface.kernel.clone());
                let id = body::lower(&mut program, module, (number, interface.body), role)?.id;
                Ok(interface.describe(unit, &entry.name, module, id))
            };
            lowered.kernels.push(
                kernel().map_err(|error: Error| error.at(instruction, unit.span(instruction)))?,
            );
        }
    }
    program.define_imports(part)?;
    lowered.variables = program.finish_globals(&mut part.module)?;
    Ok(lowered)
}

fn exports<'a>(units: &'a [Unit<'a>]) -> Result<FxHashMap<&'a str, Item>> {
    let mut exports = FxHashMap::default();
    for wanted in [LinkageType::Export, LinkageType::LinkOnceODR] {
        for (number, unit) in units.iter().enumerate() {
            for (&id, (name, _)) in
                unit.index.linkages.iter().filter(|(_, (_, kind))| *kind == wanted)
            {
                let first = *exports.entry(name.as_str()).or_insert((number, id));
                if first.0 != number && wanted == LinkageType::Export {
                    refuse!("'{}' is defined in more than one module", demangle(name));
                }
            }
        }
    }
    Ok(exports)
}

impl<'a> Program<'a> {
    /// The definition of an item, or else the name that nothing defines.
    pub fn resolve(&self, item: Item) -> std::result::Result<Item, &'a str> {
        match self.units[item.0].index.linkages.get(&item.1) {
            Some((name, LinkageType::Import | LinkageType::LinkOnceODR)) => {
                self.exports.get(name.as_str()).copied().ok_or(name)
            }
            _ => Ok(item),
        }
    }

    pub fn spend(&mut self, work: usize) -> Result<()> {
        self.work = self.work.saturating_add(work);
        let limit = limits::WORK;
        ensure!(
            self.work <= limit,
            "the program is over the limit of {limit} instructions and values"
        );
        Ok(())
    }

    /// Lowers a function if that has not been done. `call` is the place of a call in the user's code.
    pub fn callee(
        &mut self,
        module: &mut Module,
        item: Item,
        call: Option<Span>,
    ) -> Result<Callee> {
        let (unit, places) = (&self.units[item.0], &mut self.places[item.0]);
        ensure!(unit.index.functions.contains_key(&item.1), "what it calls is no function");
        // With no room for copies, a finding still gets the user's line from its calls.
        let has_room = self.work < limits::WORK / 4;
        let call =
            call.filter(|_| has_room && !places.has_users_line(unit, &mut module.sources, item.1));
        let key = (item, call, self.has_acquired);
        if let Some(known) = self.functions.get(&key) {
            self.has_acquired = known.has_acquired;
            return Ok(known.clone());
        }
        if self.calls.contains(&item) {
            refuse!("`{}` calls itself; recursion is not allowed", unit.shown_name(item.1));
        }
        let limit = limits::DEPTH;
        ensure!(self.calls.len() < limit, "calls nest deeper than the limit of {limit}");
        self.calls.push(item);
        let callee = with_stack(|| body::lower(self, module, item, Role::Helper(call)))?;
        self.calls.pop();
        self.functions.insert(key, callee.clone());
        Ok(callee)
    }

    /// Gives each function that OpenCL C imports from a module a body that calls it.
    fn define_imports(&mut self, part: &mut Part) -> Result<()> {
        let imports = part.functions.iter().filter(|(_, symbol)| symbol.linkage == Linkage::Import);
        let found = imports
            .filter_map(|(&id, symbol)| Some((id, *self.exports.get(symbol.name.as_str())?)));
        for (id, item) in found.collect::<Vec<_>>() {
            let module = &mut part.module;
            let callee = self.callee(module, item, None)?;
            let import = mem::replace(&mut module.functions[id], Function::new(""));
            let name = import.name.clone();
            ensure!(
                callee.handed.is_empty(),
                "OpenCL C cannot call '{name}', which has local variables"
            );
            let mut b = Builder::new(module, import);
            b.function.body.0.clear();
            let args: Vec<_> = b.function.params.iter().map(|param| param.value).collect();
            let mut forward = || {
                let result = match (body::call(&mut b, callee.id, &args)?, b.function.result) {
                    (Some(value), Some(ty)) => Some(coerce(&mut b, value, ty)?),
                    _ => None,
                };
                b.ret(result);
                Ok(())
            };
            forward().map_err(|error: Error| {
                format!("'{name}' is defined with another type: {}", error.message)
            })?;
            module.functions[id] = b.function;
            part.functions.remove(&id);
        }
        Ok(())
    }
}

impl Unit<'_> {
    /// A function's or a variable's name, for people.
    pub fn shown_name(&self, id: Id) -> String {
        let linked = || self.index.linkages.get(&id).map(|(name, _)| name.clone());
        self.index.name(id).or_else(linked).map_or(format!("%{id}"), |name| demangle(&name).into())
    }
}
