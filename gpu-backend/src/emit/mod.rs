//! Verified IR as OpenCL C.
//!
//! What the [`Target`] lacks is first [lowered](lower) to IR that OpenCL C 1.2 has. A [`Survey`]
//! gathers what is true of the whole module. Each function is then planned, written as a tree of C
//! statements and printed. Types, helpers and extensions are defined on first use.

mod body;
mod code;
mod flow;
mod form;
mod globals;
mod images;
mod literal;
mod lower;
mod names;
mod options;
mod plan;
mod signature;
mod survey;
mod target;
mod types;

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeSet, HashMap, HashSet},
};

use refkern_ir::{FunctionId, GlobalId, Module, SUB_GROUP_SIZES, Span, StructId, Type, Verified};
use refkern_runtime::Source;

pub(crate) use form::{Form, Hidden, Pointers};
use lower::Lowered;
use names::FileNames;
pub use options::{EmitError, EmitOptions};
use survey::Survey;
#[cfg(feature = "driver")]
pub(crate) use target::READ_WRITE_IMAGES;
use target::Target;

/// Writes a module's kernels, and all that they need, as OpenCL C.
pub fn emit(module: &Verified, options: &EmitOptions) -> Result<String, EmitError> {
    Ok(emit_source(module, options)?.text)
}

/// As [`emit`], with the build options that the text needs: none for OpenCL C 1.2.
pub fn emit_source(module: &Verified, options: &EmitOptions) -> Result<Source, EmitError> {
    let Translation { text, standard, .. } = translate(module, options, Form::default())?;
    let options = standard.map(|standard| format!("-cl-std={standard}"));
    Ok(Source::new("emitted.cl", &text, &options.unwrap_or_default()))
}

#[cfg_attr(not(feature = "driver"), expect(dead_code, reason = "only a driver asks for the rest"))]
pub(crate) struct Translation {
    pub text: String,
    /// The value of `-cl-std`, unless the text is OpenCL C 1.2.
    pub standard: Option<&'static str>,
    pub extensions: BTreeSet<&'static str>,
    pub hidden: Vec<Hidden>,
    /// Whether the size of the sub-groups is left to the driver.
    pub has_free_sub_group_size: bool,
}

pub(crate) fn translate(
    module: &Verified,
    options: &EmitOptions,
    form: Form,
) -> Result<Translation, EmitError> {
    let kernels = match options.kernel {
        Some(kernel) => vec![checked_kernel(module, kernel)?],
        None => module.kernels().map(|(id, _)| id).collect(),
    };
    if let Some(size) = options.sub_group_size.filter(|size| !SUB_GROUP_SIZES.contains(size)) {
        return Err(EmitError::SubGroupSize(size));
    }
    let (target, pointers) = (Target::new(options.device.as_ref()), form.pointers);
    let lowered = lower::lower(module, &kernels, target, options.sub_group_size, form)?;
    let module = &lowered.module;
    let unit = Unit {
        module,
        target,
        survey: Survey::new(module, &kernels, pointers),
        names: FileNames::new(module),
        is_pinned: options.pinned,
        span: Cell::new(Span::NONE),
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
    let mut needs = unit.needs.into_inner();
    if let Some(what) = needs.inexpressible {
        return Err(EmitError::Inexpressible(what));
    }
    let standard = needs.is_beyond_1_2.then(|| if target.is_2_0() { "CL2.0" } else { "CL3.0" });
    let build = standard.map(|standard| format!("Build with -cl-std={standard}."));
    let notes = build.iter().chain(&lowered.notes).map(|note| format!("// {note}\n")).collect();
    let text = needs.assemble(notes, options, globals, functions);
    let Lowered { hidden, has_free_sub_group_size, .. } = lowered;
    Ok(Translation {
        text,
        standard,
        extensions: needs.extensions,
        hidden,
        has_free_sub_group_size,
    })
}

/// Whether code that is written for the device can be launched in groups of several sizes at once.
#[cfg(feature = "driver")]
pub(crate) fn has_non_uniform_groups(device: &refkern_runtime::DeviceInfo) -> bool {
    Target::new(Some(device)).has_non_uniform_groups()
}

/// Adds the place in the source to what is refused.
fn located(module: &Module, what: String, span: Span) -> String {
    match module.sources.locate(span) {
        Some(location) => format!("{what}, at {location}"),
        None => what,
    }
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
    target: Target<'m>,
    survey: Survey,
    names: FileNames,
    is_pinned: bool,
    /// What is being written.
    span: Cell<Span>,
    needs: RefCell<Needs>,
}

/// What the text so far relies on.
#[derive(Default)]
struct Needs {
    is_beyond_1_2: bool,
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

    /// Notes that the text needs OpenCL C 2.0 or later.
    fn leave_1_2(&self) {
        self.needs.borrow_mut().is_beyond_1_2 = true;
    }

    fn use_sub_groups(&self) {
        self.leave_1_2();
        if self.target.has("cl_khr_subgroups") {
            self.enable("cl_khr_subgroups");
        }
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
        let what = located(self.module, what, self.span.get());
        self.needs.borrow_mut().inexpressible.get_or_insert(what);
        String::new()
    }
}

impl Needs {
    fn assemble(
        &mut self,
        notes: String,
        options: &EmitOptions,
        globals: String,
        functions: Vec<String>,
    ) -> String {
        let enable = |name| format!("#pragma OPENCL EXTENSION {name} : enable\n");
        let mut pragmas: String = self.extensions.iter().map(enable).collect();
        if options.pinned {
            pragmas += "#pragma OPENCL FP_CONTRACT OFF\n";
        }
        let mut sections = vec![notes, pragmas, self.forward_declarations.concat()];
        sections.append(&mut self.definitions);
        sections.push(globals);
        sections.extend(functions);
        sections.retain(|section| !section.is_empty());
        sections.join("\n")
    }
}
