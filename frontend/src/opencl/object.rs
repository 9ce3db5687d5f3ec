//! Objects, and the stages that lead from sources to a program.

use std::mem;

use refkern_ir::{
    Sources, Span, Verified,
    link::{self, LinkError, Part},
};
use serde::{Deserialize, Serialize};

use super::{
    Answers, Compiled, Question,
    check::Checker,
    interface,
    language::Language,
    lex::Symbols,
    linkage::Linkages,
    lower,
    options::{BuildOptions, Settings, Warnings},
    parse::Parser,
    preprocess::{Includes, Preprocessor},
    report::{Report, Result, Risk, fail},
    tree::Unit,
};
use crate::{Diagnostics, spirv};

/// Accepted sources with their options and headers: an object, a library or a whole program.
///
/// Its serialised form may change with any release, so store the version beside it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    units: Vec<Recipe>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    modules: Vec<spirv::Recipe>,
}

impl Object {
    /// Its text and its options, if it is one source that includes nothing.
    pub fn lone_source(&self) -> Option<(&str, &str)> {
        let [Recipe { source, options, includes, .. }] = &self.units[..] else { return None };
        (*includes == Includes::default() && self.modules.is_empty()).then_some((source, options))
    }

    /// Its module, specialisation constants and options, if it is one SPIR-V module.
    pub fn lone_spirv(&self) -> Option<(&spirv::Spirv, &spirv::Constants, &str)> {
        let ([], [only]) = (&self.units[..], &self.modules[..]) else { return None };
        Some((&only.module, &only.constants, &only.options))
    }

    /// Whether any of it is SPIR-V.
    pub fn has_spirv(&self) -> bool {
        !self.modules.is_empty()
    }

    pub(super) fn hides_warnings(&self) -> bool {
        let parsed = self.units.iter().filter_map(|unit| BuildOptions::parse(&unit.options).ok());
        parsed.map(|options| options.warnings).all(|warnings| warnings == Warnings::Hide)
    }
}

/// All that it takes to read a translation unit again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Recipe {
    name: String,
    source: String,
    options: String,
    extensions: Vec<String>,
    #[serde(default)]
    features: Vec<String>,
    #[serde(default, skip_serializing_if = "Answers::is_empty")]
    answers: Answers,
    includes: Includes,
}

pub struct Build {
    sources: Sources,
    symbols: Symbols,
    report: Report,
    units: Vec<Unit>,
    object: Object,
    questions: Vec<Question>,
    from_spirv: spirv::Lowered,
}

impl Build {
    pub fn new() -> Build {
        Build {
            sources: Sources::default(),
            symbols: Symbols::new(),
            report: Report::default(),
            units: Vec::new(),
            object: Object::default(),
            questions: Vec::new(),
            from_spirv: spirv::Lowered::default(),
        }
    }

    /// Runs a stage, and ends the build if it reported any error.
    pub fn step(
        mut self,
        stage: impl FnOnce(&mut Build) -> Result<()>,
    ) -> std::result::Result<Build, Diagnostics> {
        if let Err(error) = stage(&mut self) {
            self.report.record(*error);
        }
        if self.report.has_errors() { Err(self.report.finish(&self.sources)) } else { Ok(self) }
    }

    /// Adds a translation unit.
    pub fn read(
        &mut self,
        name: &str,
        source: &str,
        options: &str,
        settings: &Settings,
        replayed: Option<&Includes>,
    ) -> Result<()> {
        let Build { sources, symbols, report, units, .. } = self;
        let parsed = BuildOptions::parse(options)?;
        report.warnings = if replayed.is_some() { Warnings::Hide } else { parsed.warnings };
        parsed.unportable.iter().for_each(|(risk, what)| report.note(*risk, Span::NONE, what));
        let language = Language::new(settings, &parsed);
        if let Some(objection) = language.objection() {
            report.refusable(Span::NONE, objection);
        }
        report.other_choices = settings.other_choices();
        let input = Preprocessor::new(settings, &parsed, replayed, sources, symbols, report)
            .run(name, source)?;
        if report.has_errors() {
            return Ok(());
        }
        let checker = Checker::new(language, symbols, report);
        let unit = Parser::new(&input, checker, &parsed).translation_unit()?;
        if !report.has_errors()
            && let Some(span) = lower::irreducible_loop(&unit, symbols)
        {
            let what = "a driver may refuse a loop that can be entered at more than one place";
            report.unportable(span, format_args!("irreducible control flow; {what}"));
        }
        units.push(unit);
        self.object.units.push(Recipe {
            name: name.into(),
            source: source.into(),
            options: options.into(),
            extensions: settings.extensions.clone(),
            features: settings.features.clone(),
            answers: settings.answers.clone(),
            includes: input.includes,
        });
        self.questions.extend(input.questions);
        Ok(())
    }

    pub(crate) fn add_spirv(&mut self, recipe: spirv::Recipe) -> Result<()> {
        BuildOptions::parse(&recipe.options)?;
        self.object.modules.push(recipe);
        Ok(())
    }

    pub fn join(objects: &[&Object]) -> std::result::Result<Build, Diagnostics> {
        let mut build = Build::new();
        for recipe in objects.iter().flat_map(|object| &object.units) {
            let Recipe { name, source, options, extensions, features, answers, includes } = recipe;
            let settings = Settings {
                extensions: extensions.clone(),
                features: features.clone(),
                answers: answers.clone(),
                ..Settings::default()
            };
            build = build.step(|b| b.read(name, source, options, &settings, Some(includes)))?;
        }
        build.object.modules = objects.iter().flat_map(|object| object.modules.clone()).collect();
        Ok(build)
    }

    /// Links the units, and then the SPIR-V modules. `is_open` lets those use what nothing defines.
    fn link_all(&mut self, is_open: bool) -> Result<Option<Part>> {
        let Some(mut part) = self.link()? else { return Ok(None) };
        if self.object.has_spirv() {
            part.module.sources = mem::take(&mut self.sources);
            let lowered = spirv::lower(&self.object.modules, &mut part, is_open);
            self.sources = mem::take(&mut part.module.sources);
            self.from_spirv = lowered.or_else(|(span, message)| fail(span, message))?;
        }
        Ok(Some(part))
    }

    /// Lowers the units and links them. Gives nothing if it has reported errors.
    fn link(&mut self) -> Result<Option<Part>> {
        let linkages = Linkages::new(&self.units, &self.symbols);
        let lower = |unit| lower::lower(unit, &linkages, &self.symbols);
        let mut parts = self.units.iter().map(lower).collect::<Result<Vec<_>>>()?;
        if parts.len() == 1 {
            return Ok(parts.pop());
        }
        let errors = match link::link(parts) {
            Ok(part) => return Ok(Some(part)),
            Err(errors) => errors,
        };
        for LinkError { message, span, conflict, .. } in errors {
            let Some((other, note)) = conflict else { return fail(span, message) };
            self.report.conflict(span, message, other, note)?;
        }
        Ok(None)
    }

    /// Reports the names that the units disagree on.
    pub fn check_links(&mut self) -> Result<()> {
        let may_disagree = self.units.len() > 1 || self.object.has_spirv();
        if may_disagree { self.link_all(true).map(drop) } else { Ok(()) }
    }

    fn verified(&mut self) -> Result<Option<Verified>> {
        let Some(part) = self.link_all(false)? else { return Ok(None) };
        // SPIR-V is lowered only as far as it is needed, which includes variables for the host alone.
        let mut module = match self.units.is_empty() {
            true => part.module,
            false => part.finish().or_else(|error| fail(error.span, error.message))?,
        };
        module.sources = self.sources.clone();
        module.verify().map(Some).or_else(|error| fail(error.span, error.message))
    }

    pub fn into_object(self) -> (Object, Diagnostics) {
        (self.object, self.report.finish(&self.sources))
    }

    pub fn finish(mut self) -> std::result::Result<Compiled, Diagnostics> {
        match self.verified() {
            Ok(None) => Err(self.report.finish(&self.sources)),
            Ok(Some(module)) => {
                let kernels = |unit| interface::kernels(unit, &self.symbols);
                let mut kernels: Vec<_> = self.units.iter().flat_map(kernels).collect();
                kernels.append(&mut self.from_spirv.kernels);
                let variables = self.from_spirv.variables(&module);
                let unportable = self.report.notes(&[Risk::Refusal, Risk::Meaning], &self.sources);
                let ambiguous = self.report.notes(&[Risk::Meaning], &self.sources);
                let choices = self.report.choices(&self.sources);
                let questions = mem::take(&mut self.questions);
                let (object, warnings) = self.into_object();
                Ok(Compiled {
                    module,
                    warnings,
                    unportable,
                    ambiguous,
                    choices,
                    questions,
                    kernels,
                    variables,
                    object,
                })
            }
            Err(error) => {
                self.report.record(*error);
                Err(self.report.finish(&self.sources))
            }
        }
    }
}
