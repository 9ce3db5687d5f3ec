//! OpenCL C: `lex`, `preprocess`, `parse` (which types the tree through `check`) and
//! `lower`. Each translation unit is lowered on its own, and the IR links them.

mod builtins;
mod check;
mod choice;
mod interface;
mod language;
mod lex;
mod limits;
mod linkage;
mod lower;
mod object;
mod option_words;
mod options;
mod parse;
mod preprocess;
mod question;
mod report;
mod tokens;
mod tree;
mod types;

pub use choice::Choice;
pub use interface::{KernelInfo, ParamInfo};
pub use object::Object;
pub use option_words::{option_flags, split_options};
pub use options::Settings;
pub use question::{Answer, Answers, Question, questions};
use refkern_ir::{GlobalId, Location, Verified};
pub use tokens::preprocess;

pub(crate) use self::object::Build;
use crate::Diagnostics;

/// An accepted program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The program.
    pub module: Verified,
    /// What was doubtful in it.
    pub warnings: Diagnostics,
    /// What a conforming driver may refuse it for. Unless `-w` is given, these are among the
    /// warnings.
    pub unportable: Diagnostics,
    /// Those of [`unportable`](Self::unportable) that a driver may also accept with another meaning.
    pub ambiguous: Diagnostics,
    /// What is implementation-defined in it, each with its first place.
    pub choices: Vec<(Choice, Option<Location>)>,
    /// What its sources asked of the compiler.
    pub questions: Vec<Question>,
    /// The declarations of its kernels, in the module's order.
    pub kernels: Vec<KernelInfo>,
    /// The program-scope variables of its SPIR-V modules that the host can name, as SYCL's
    /// `device_global` does.
    pub variables: Vec<(String, GlobalId)>,
    /// All that it was made from; [`link`] makes it again.
    pub object: Object,
}

/// Compiles OpenCL C. `name` is the source's path, which messages show and relative includes
/// start from; `options` are those of `clBuildProgram`. For a source that may not be UTF-8, pass
/// what [`decode_source`](refkern_ir::decode_source) makes of it.
///
/// ```
/// let source = "kernel void fill(global int *out) { out[get_global_id(0)] = VALUE; }";
/// let module = refkern_frontend::compile("fill.cl", source, "-D VALUE=7")?;
/// assert!(module.kernel("fill").is_some());
/// # Ok::<(), refkern_frontend::Diagnostics>(())
/// ```
pub fn compile(name: &str, source: &str, options: &str) -> Result<Verified, Diagnostics> {
    compile_with(name, source, options, &Settings::default()).map(|compiled| compiled.module)
}

/// As [`compile`], with a choice of headers and extensions, and with the warnings.
pub fn compile_with(
    name: &str,
    source: &str,
    options: &str,
    settings: &Settings,
) -> Result<Compiled, Diagnostics> {
    Build::new().step(|build| build.read(name, source, options, settings, None))?.finish()
}

/// Refuses build options that no source could be compiled with.
pub fn check_options(options: &str) -> Result<(), Diagnostics> {
    Build::new().step(|_| options::BuildOptions::parse(options).map(drop)).map(drop)
}

/// Compiles a source that may use what it does not define, as `clCompileProgram` does. Gives the
/// warnings too.
pub fn compile_object(
    name: &str,
    source: &str,
    options: &str,
    settings: &Settings,
) -> Result<(Object, Diagnostics), Diagnostics> {
    let build = Build::new().step(|build| build.read(name, source, options, settings, None))?;
    Ok(build.into_object())
}

/// Joins objects and libraries into a program, as `clLinkProgram` does. Of the objects' warnings,
/// those on what is not portable are given again.
///
/// ```
/// use refkern_frontend::{Settings, compile_object, link};
///
/// let object = |name, source| compile_object(name, source, "", &Settings::default());
/// let (user, _) = object("a.cl", "int seven(void); kernel void k(global int *p) { *p = seven(); }")?;
/// let (helper, _) = object("b.cl", "int seven(void) { return 7; }")?;
/// assert_eq!(link(&[&user, &helper])?.kernels[0].params[0].type_name, "int*");
/// # Ok::<(), refkern_frontend::Diagnostics>(())
/// ```
pub fn link(objects: &[&Object]) -> Result<Compiled, Diagnostics> {
    let mut linked = Build::join(objects)?.finish()?;
    if !objects.iter().all(|object| object.hides_warnings()) {
        linked.warnings = linked.unportable.clone();
    }
    Ok(linked)
}

/// Joins objects and libraries into a library, which may still use what it does not define.
pub fn link_library(objects: &[&Object]) -> Result<Object, Diagnostics> {
    Ok(Build::join(objects)?.step(Build::check_links)?.into_object().0)
}
