//! What the caller chooses: settings, and the options of `clBuildProgram`.

use refkern_ir::{EXTENSIONS, FEATURES, Span};

use super::{
    Answers, Choice,
    option_words::{self, Written},
    report::{Result, Risk, fatal},
};

/// Options that permit a device something. The source means the same with and without them.
const PERMISSIONS: [&str; 8] = [
    "-cl-denorms-are-zero",
    "-cl-finite-math-only",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-opt-disable",
    "-cl-unsafe-math-optimizations",
];
/// More such options, which came with OpenCL 2.0 and 2.1.
const LATER: [&str; 3] = ["-cl-no-subgroup-ifp", "-cl-uniform-work-group-size", "-g"];
/// More such options, which are clang's own or were dropped after OpenCL 1.0.
const FOREIGN: [&str; 6] = ["-cl-strict-aliasing", "-O", "-O0", "-O1", "-O2", "-O3"];

/// The surroundings of a compilation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The names and texts of headers that `#include` finds before any file.
    pub headers: Vec<(String, String)>,
    /// Whether `#include` may read files. By default it may.
    pub read_files: bool,
    /// The device's extensions; by default, all that refkern offers. Each has its macro and its
    /// functions in the versions of OpenCL C that it is for. Without `cl_khr_fp64`, `double` is
    /// refused and `1.0` is a `float`.
    pub extensions: Vec<String>,
    /// Likewise, the optional features of OpenCL C 3.0, such as `__opencl_c_subgroups`. A source
    /// that uses a missing feature or extension is refused, with its name.
    pub features: Vec<String>,
    /// The versions of OpenCL C that the device lists, such as `3.0`; empty if they are not known.
    /// A program for a later version than 1.2 that is not among them is noted as not portable.
    pub language_versions: Vec<String>,
    /// Another compiler's answers to the source's [questions](crate::Question), to be given in
    /// place of refkern's own.
    pub answers: Answers,
}

impl Default for Settings {
    fn default() -> Settings {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        Settings {
            headers: Vec::new(),
            read_files: true,
            extensions: owned(EXTENSIONS),
            features: owned(FEATURES),
            language_versions: Vec::new(),
            answers: Answers::new(),
        }
    }
}

impl Settings {
    /// Drops the extensions and the features that are not among a device's.
    pub fn restrict(&mut self, extensions: &[String], features: &[String]) {
        self.extensions.retain(|name| extensions.contains(name));
        self.features.retain(|name| features.contains(name));
    }

    /// The choices that the answers make otherwise than refkern does.
    pub(super) fn other_choices(&self) -> Vec<Choice> {
        let is_denied = |choice: &Choice| {
            self.answers
                .get(choice.condition())
                .is_some_and(|answer| answer.as_deref() == Some("0"))
        };
        Choice::ALL.into_iter().filter(is_denied).collect()
    }

    pub(super) fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension == name)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Warnings {
    #[default]
    Show,
    Hide,
    Refuse,
}

#[derive(Default)]
pub struct BuildOptions {
    /// `-D` and `-U` in order, each as a directive.
    pub directives: Vec<String>,
    pub include_folders: Vec<String>,
    pub warnings: Warnings,
    pub single_precision_constants: bool,
    pub fast_relaxed_math: bool,
    /// Whether `-cl-uniform-work-group-size` is given.
    is_uniform: bool,
    /// The version of OpenCL C, as 120 for 1.2.
    pub version: u32,
    /// Whether `-cl-std` gave it.
    pub is_version_stated: bool,
    /// What a conforming driver may refuse them for, or read otherwise.
    pub unportable: Vec<(Risk, String)>,
}

impl BuildOptions {
    pub fn parse(text: &str) -> Result<BuildOptions> {
        let (written, is_open) = option_words::split(text);
        if is_open {
            return fatal(Span::NONE, "the build options end within quotes");
        }
        let mut options = BuildOptions { version: 120, ..BuildOptions::default() };
        for Written { flag, value, .. } in &written {
            match value {
                Some(value) => options.take_value(flag, value),
                None => options.take_flag(flag)?,
            }
        }
        options.unportable = written.iter().filter_map(|one| options.objection(one)).collect();
        Ok(options)
    }

    /// Whether a kernel's local size need not divide its global size.
    pub fn allows_non_uniform_groups(&self) -> bool {
        self.version >= 200 && !self.is_uniform
    }

    fn state_version(&mut self, version: u32) {
        (self.version, self.is_version_stated) = (version, true);
    }

    fn take_value(&mut self, flag: &str, value: &str) {
        let line = value.lines().next().unwrap_or("");
        match flag {
            "-I" => self.include_folders.push(value.into()),
            "-U" => self.directives.push(format!("#undef {line}")),
            _ => {
                let (name, body) = line.split_once('=').unwrap_or((line, "1"));
                self.directives.push(format!("#define {name} {body}"));
            }
        }
    }

    fn take_flag(&mut self, flag: &str) -> Result<()> {
        match flag {
            "-D" | "-U" | "-I" => {
                return fatal(Span::NONE, format!("the build option '{flag}' needs a value"));
            }
            "-w" => self.warnings = Warnings::Hide,
            "-Werror" if self.warnings == Warnings::Hide => {}
            "-Werror" => self.warnings = Warnings::Refuse,
            "-cl-single-precision-constant" => self.single_precision_constants = true,
            "-cl-fast-relaxed-math" => self.fast_relaxed_math = true,
            "-cl-uniform-work-group-size" => self.is_uniform = true,
            // An empty pair of quotes.
            "" => {}
            _ if [&PERMISSIONS[..], &LATER, &FOREIGN].iter().any(|list| list.contains(&flag)) => {}
            _ => match flag.strip_prefix("-cl-std=").map(str::to_ascii_uppercase).as_deref() {
                Some("CL1.0") => self.state_version(100),
                Some("CL1.1") => self.state_version(110),
                Some("CL1.2") => self.state_version(120),
                Some("CL2.0") => self.state_version(200),
                Some("CL3.0") => self.state_version(300),
                _ => {
                    let hint =
                        if flag.ends_with('\'') { "; only double quotes join words" } else { "" };
                    return fatal(Span::NONE, format!("unknown build option '{flag}'{hint}"));
                }
            },
        }
        Ok(())
    }

    /// Why a driver need not take an option as it is taken here.
    fn objection(&self, option: &Written<'_>) -> Option<(Risk, String)> {
        let (text, flag) = (option.text, option.flag.as_str());
        let is_odd_version = flag
            .strip_prefix("-cl-std=")
            .is_some_and(|version| !["CL1.1", "CL1.2", "CL2.0", "CL3.0"].contains(&version));
        // The specification has quotes only around the folder of `-I`.
        // NVIDIA's driver removes single quotes, which the others keep.
        let has_odd_quotes =
            text.contains('\'') || text.contains('"') && (flag != "-I" || text.starts_with('"'));
        let has_escapes = [r#"\""#, r"\ ", r"\\"].iter().any(|escape| text.contains(escape));
        if flag == "-U" || FOREIGN.contains(&flag) || is_odd_version {
            let changes_meaning = matches!(flag, "-U" | "-cl-strict-aliasing");
            let risk = if changes_meaning { Risk::Meaning } else { Risk::Refusal };
            Some((risk, format!("OpenCL has no build option '{flag}'")))
        } else if LATER.contains(&flag) && self.version < 200 {
            Some((Risk::Refusal, format!("OpenCL 1.2 has no build option '{flag}'")))
        } else if has_odd_quotes || has_escapes {
            let what = "drivers differ on quotes and backslashes in the build option";
            Some((Risk::Meaning, format!("{what} '{text}'")))
        } else {
            None
        }
    }
}
