//! Verified IR as OpenCL C 1.2.
//!
//! A [`Survey`] gathers what is true of the whole module. Each function is then planned, written
//! as a tree of C statements and printed. Types, helpers and extensions are defined on first use.

mod body;
mod code;
mod flow;
mod globals;
mod literal;
mod names;
mod plan;
mod signature;
mod survey;
mod types;

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap, HashSet},
};

use refkern_ir::{FunctionId, GlobalId, Module, StructId, Type, Verified};

use names::FileNames;
use survey::Survey;

/// How [`emit`] writes a module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EmitOptions {
    /// Forbids the compiler to fuse `a * b + c`. On by default.
    pub pinned: bool,
    /// Writes only this kernel and what it needs, not every kernel.
    pub kernel: Option<FunctionId>,
}

impl Default for EmitOptions {
    fn default() -> Self {
        EmitOptions { pinned: true, kernel: None }
    }
}

/// Why a module has no OpenCL C form.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EmitError {
    /// The function asked for is not one of the module's kernels.
    #[error("{0} is not a kernel of this module")]
    NotAKernel(FunctionId),
    /// The module uses something that OpenCL C 1.2 cannot express.
    #[error("OpenCL C 1.2 cannot express {0}")]
    Inexpressible(String),
}

/// Writes a module's kernels, and all that they need, as OpenCL C 1.2.
pub fn emit(module: &Verified, options: &EmitOptions) -> Result<String, EmitError> {
    Ok(translate(module, options, Pointers::Whole)?.text)
}

/// How kernels take their global and constant pointers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pointers {
    Whole,
    /// Each has a `ulong` of bytes to add, after all the other parameters.
    WithOffsets,
}

pub(crate) struct Translation {
    pub text: String,
    #[cfg_attr(not(feature = "driver"), expect(dead_code, reason = "only a driver asks"))]
    pub extensions: BTreeSet<&'static str>,
}

pub(crate) fn translate(
    module: &Verified,
    options: &EmitOptions,
    pointers: Pointers,
) -> Result<Translation, EmitError> {
    let kernels = match options.kernel {
        Some(kernel) => vec![checked_kernel(module, kernel)?],
        None => module.kernels().map(|(id, _)| id).collect(),
    };
    let survey = Survey::new(module, &kernels, pointers);
    let unit = Unit {
        module,
        survey,
        names: FileNames::new(module),
        is_pinned: options.pinned,
        needs: RefCell::default(),
    };
    let kernels: HashSet<_> = kernels.into_iter().collect();
    let mut functions = Vec::new();
    for &id in &unit.survey.callees_first {
        functions.push(body::define(&unit, id));
        if unit.survey.is_split(id) && kernels.contains(&id) {
            functions.push(unit.entry_point(id, pointers));
        }
    }
    let globals = unit.define_globals();
    unit.complete_structs();
    unit.needs.into_inner().assemble(options, globals, functions)
}

/// The name that [`emit`] gives a kernel: its own, unless OpenCL C reserves or forbids that.
pub fn emitted_name(module: &Verified, kernel: FunctionId) -> Result<String, EmitError> {
    Ok(FileNames::new(module).entry(checked_kernel(module, kernel)?).to_owned())
}

fn checked_kernel(module: &Module, id: FunctionId) -> Result<FunctionId, EmitError> {
    let kernel = module.functions.get(id).and_then(|function| function.kernel.as_ref());
    kernel.map(|_| id).ok_or(EmitError::NotAKernel(id))
}

/// The translation unit that is being written.
struct Unit<'m> {
    module: &'m Module,
    survey: Survey,
    names: FileNames,
    is_pinned: bool,
    needs: RefCell<Needs>,
}

/// What the text so far relies on.
#[derive(Default)]
struct Needs {
    extensions: BTreeSet<&'static str>,
    globals: BTreeSet<GlobalId>,
    structs: BTreeSet<StructId>,
    /// Structs that were named, and may not be defined yet.
    pending_structs: Vec<StructId>,
    /// Numbers for the types that have no one-word name.
    type_numbers: HashMap<Type, usize>,
    forward_declarations: Vec<String>,
    defined: HashSet<String>,
    /// Types and helper functions, each after those that it uses.
    definitions: Vec<String>,
    inexpressible: Option<String>,
}

impl Unit<'_> {
    fn enable(&self, extension: &'static str) {
        self.needs.borrow_mut().extensions.insert(extension);
    }

    /// Adds the definition of `name` the first time that it is asked for.
    fn define(&self, name: String, definition: impl FnOnce(&str) -> String) -> String {
        let is_new = self.needs.borrow_mut().defined.insert(name.clone());
        if is_new {
            let text = refkern_ir::with_stack(|| definition(&name));
            self.needs.borrow_mut().definitions.push(text);
        }
        name
    }

    /// Defines a function of our own, whose `body` has one statement a line.
    fn helper(&self, name: &str, result: &str, params: &str, body: &str) -> String {
        self.define(format!("{}{name}", names::OWN_PREFIX), |name| {
            let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
            format!("static {result} {name}({params}) {{\n{body}}}\n")
        })
    }

    /// Makes the whole emission fail, and gives text to go on with meanwhile.
    fn refuse(&self, what: String) -> String {
        self.needs.borrow_mut().inexpressible.get_or_insert(what);
        String::new()
    }
}

impl Needs {
    fn assemble(
        self,
        options: &EmitOptions,
        globals: String,
        functions: Vec<String>,
    ) -> Result<Translation, EmitError> {
        if let Some(what) = self.inexpressible {
            return Err(EmitError::Inexpressible(what));
        }
        let enable = |name| format!("#pragma OPENCL EXTENSION {name} : enable\n");
        let mut pragmas: String = self.extensions.iter().map(enable).collect();
        if options.pinned {
            pragmas += "#pragma OPENCL FP_CONTRACT OFF\n";
        }
        let mut sections = vec![pragmas, self.forward_declarations.concat()];
        sections.extend(self.definitions);
        sections.push(globals);
        sections.extend(functions);
        sections.retain(|section| !section.is_empty());
        Ok(Translation { text: sections.join("\n"), extensions: self.extensions })
    }
}
