//! What a source asks of its compiler, and so where two compilers may read it differently.

use std::collections::BTreeMap;

use refkern_ir::{Location, Sources};

use super::{
    Settings, lex::Symbols, options::BuildOptions, preprocess::Preprocessor, report::Report,
};

/// What a macro expands to, or `None` if it is not defined. For a call such as
/// `__has_builtin(__builtin_trap)`, `1` or `0`.
pub type Answer = Option<String>;

/// Answers, by the text of their questions.
pub type Answers = BTreeMap<String, Answer>;

/// A macro that the source tests or uses, and that neither it nor the build options define.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Question {
    /// The macro's name, or a whole call such as `__has_builtin(__builtin_trap)`.
    pub text: String,
    /// Where the source first asks, if the question [is open](Self::is_open).
    pub location: Option<Location>,
    /// An answer for each way in which a conforming compiler may make the source read; `None` if
    /// there are too many to list.
    pub possible: Option<Vec<Answer>>,
}

impl Question {
    /// Whether compilers may answer differently. They do not for the source's own names, such as
    /// an include guard.
    pub fn is_open(&self) -> bool {
        self.possible.as_ref().is_none_or(|answers| answers.len() > 1)
    }
}

/// What a source asks when it is read with these settings, even if it then has errors. Other
/// answers may lead it to ask more.
///
/// ```
/// let source = "#ifndef TILE\n#endif\n#ifdef __clang__\n#endif";
/// let asked = refkern_frontend::questions("a.cl", source, "", &Default::default());
/// let open: Vec<_> = asked.iter().map(|one| (&one.text[..], one.is_open())).collect();
/// assert_eq!(open, [("TILE", false), ("__clang__", true)]);
/// ```
pub fn questions(name: &str, source: &str, options: &str, settings: &Settings) -> Vec<Question> {
    let Ok(options) = BuildOptions::parse(options) else { return Vec::new() };
    let (mut sources, mut report) = (Sources::default(), Report::default());
    let mut symbols = Symbols::new();
    Preprocessor::new(settings, &options, None, &mut sources, &mut symbols, &mut report)
        .only_questions(name, source)
}
