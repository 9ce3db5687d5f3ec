//! OpenCL C 1.2: `lex`, `preprocess`, `parse` (which types the tree through `check`), `lower`.

mod builtins;
mod check;
mod lex;
mod limits;
mod lower;
mod options;
mod parse;
mod preprocess;
mod report;
mod tree;
mod types;

pub use options::Settings;
use refkern_ir::{Sources, Verified};

use self::{
    check::Checker,
    lex::Symbols,
    options::BuildOptions,
    parse::Parser,
    preprocess::Preprocessor,
    report::{Report, Result, fail},
};
use crate::Diagnostics;

/// An accepted program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The program.
    pub module: Verified,
    /// What was doubtful in it.
    pub warnings: Diagnostics,
}

/// Compiles OpenCL C 1.2. `name` is the source's path, which messages show and relative includes
/// start from; `options` are those of `clBuildProgram`.
///
/// ```
/// let source = "kernel void fill(global int *out) { out[get_global_id(0)] = VALUE; }";
/// let module = refkern_frontend::compile("fill.cl", source, "-D VALUE=7")?;
/// assert!(module.kernel("fill").is_some());
/// # Ok::<(), refkern_frontend::Diagnostics>(())
/// ```
pub fn compile(
    name: &str,
    source: &str,
    options: &str,
) -> std::result::Result<Verified, Diagnostics> {
    compile_with(name, source, options, &Settings::default()).map(|compiled| compiled.module)
}

/// As [`compile`], with a choice of headers and extensions, and with the warnings.
pub fn compile_with(
    name: &str,
    source: &str,
    options: &str,
    settings: &Settings,
) -> std::result::Result<Compiled, Diagnostics> {
    let (mut sources, mut report) = (Sources::default(), Report::default());
    let module = translate(name, source, options, settings, &mut sources, &mut report)
        .unwrap_or_else(|error| {
            report.record(*error);
            None
        });
    let diagnostics = report.finish(&sources);
    match module {
        Some(module) => Ok(Compiled { module, warnings: diagnostics }),
        None => Err(diagnostics),
    }
}

/// Gives `None` after a stage that reported errors and read on.
fn translate(
    name: &str,
    source: &str,
    options: &str,
    settings: &Settings,
    sources: &mut Sources,
    report: &mut Report,
) -> Result<Option<Verified>> {
    let (options, mut symbols) = (BuildOptions::parse(options)?, Symbols::new());
    report.warnings = options.warnings;
    let input =
        Preprocessor::new(settings, &options, sources, &mut symbols, report).run(name, source)?;
    if report.has_errors() {
        return Ok(None);
    }
    let unit = Parser::new(&input, Checker::new(&symbols, report), settings, &options)
        .translation_unit()?;
    if report.has_errors() {
        return Ok(None);
    }
    let mut module = lower::lower(&unit, &symbols)?;
    module.sources = sources.clone();
    module.verify().map(Some).or_else(|error| fail(error.span, error.message))
}
