//! The preprocessor alone, for tools that rewrite a source.

use refkern_ir::Sources;

use super::{
    Settings,
    lex::{Symbols, Tok},
    options::BuildOptions,
    preprocess::Preprocessor,
    report::Report,
};
use crate::Diagnostics;

/// The tokens of a source, with its includes, conditionals and own macros resolved. Predefined
/// macros such as `INT_MAX` stay as they are, and each `#pragma` line is one token.
///
/// ```
/// let source = "#pragma unroll N\n#define LAST INT_MAX - N\nLAST";
/// let tokens = refkern_frontend::preprocess("last.cl", source, "-D N=4", &Default::default())?;
/// assert_eq!(tokens, ["#pragma unroll 4", "INT_MAX", "-", "4"]);
/// # Ok::<(), refkern_frontend::Diagnostics>(())
/// ```
pub fn preprocess(
    name: &str,
    source: &str,
    options: &str,
    settings: &Settings,
) -> Result<Vec<String>, Diagnostics> {
    let (mut sources, mut report) = (Sources::default(), Report::default());
    let mut symbols = Symbols::new();
    let output = BuildOptions::parse(options).and_then(|options| {
        Preprocessor::new(settings, &options, None, &mut sources, &mut symbols, &mut report)
            .for_other_compilers()
            .run(name, source)
    });
    let tokens = output.map(|output| output.tokens).unwrap_or_else(|error| {
        report.record(*error);
        Vec::new()
    });
    if report.has_errors() {
        return Err(report.finish(&sources));
    }
    let spelled = tokens.iter().filter(|token| token.kind != Tok::End).map(|token| {
        match token.kind.spelling() {
            text if text.is_empty() || token.kind == Tok::Hash => &symbols[token.text],
            without_digraphs => without_digraphs,
        }
    });
    Ok(spelled.map(str::to_owned).collect())
}
