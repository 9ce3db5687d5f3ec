//! What the caller chooses: settings, and the options of `clBuildProgram`.

use std::path::PathBuf;

use refkern_ir::{EXTENSIONS, Span};

use super::report::{Result, fatal};

/// Options that permit a device something. The source means the same with and without them.
const PERMISSIONS: [&str; 13] = [
    "-cl-denorms-are-zero",
    "-cl-finite-math-only",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-unsafe-math-optimizations",
    "-g",
    "-O",
];

/// The surroundings of a compilation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The names and texts of headers that `#include` finds before any file.
    pub headers: Vec<(String, String)>,
    /// Whether `#include` may read files. By default it may.
    pub read_files: bool,
    /// The extensions whose macros are defined; by default, all that refkern offers. Without
    /// `cl_khr_fp64`, `double` is refused and `1.0` is a `float`.
    pub extensions: Vec<String>,
}

impl Default for Settings {
    fn default() -> Settings {
        let extensions = EXTENSIONS.iter().map(|&name| name.to_owned()).collect();
        Settings { headers: Vec::new(), read_files: true, extensions }
    }
}

impl Settings {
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
    pub include_folders: Vec<PathBuf>,
    pub warnings: Warnings,
    pub single_precision_constants: bool,
}

impl BuildOptions {
    pub fn parse(text: &str) -> Result<BuildOptions> {
        let Some(words) = shlex::split(text) else {
            return fatal(Span::NONE, "the build options end within quotes or after a backslash");
        };
        let mut options = BuildOptions::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            match word.split_at_checked(2) {
                Some((flag @ ("-D" | "-U" | "-I"), attached)) => {
                    let value =
                        if attached.is_empty() { words.next() } else { Some(attached.into()) };
                    let Some(value) = value else {
                        return fatal(
                            Span::NONE,
                            format!("the build option '{flag}' needs a value"),
                        );
                    };
                    options.take_value(flag, &value);
                }
                _ => options.take_flag(&word)?,
            }
        }
        Ok(options)
    }

    fn take_value(&mut self, flag: &str, value: &str) {
        let line = value.lines().next().unwrap_or("");
        match flag {
            "-I" => self.include_folders.push(value.into()),
            "-U" => self.directives.push(format!("#undef {line}")),
            _ => {
                let (name, body) = line.split_once('=').unwrap_or((line, "1"));
                self.define(name, body);
            }
        }
    }

    fn define(&mut self, name: &str, body: &str) {
        self.directives.push(format!("#define {name} {body}"));
    }

    fn take_flag(&mut self, flag: &str) -> Result<()> {
        match flag {
            "-w" => self.warnings = Warnings::Hide,
            "-Werror" if self.warnings == Warnings::Hide => {}
            "-Werror" => self.warnings = Warnings::Refuse,
            "-cl-single-precision-constant" => self.single_precision_constants = true,
            "-cl-fast-relaxed-math" => self.define("__FAST_RELAXED_MATH__", "1"),
            "-O0" | "-O1" | "-O2" | "-O3" => {}
            _ if PERMISSIONS.contains(&flag) => {}
            _ => match flag.strip_prefix("-cl-std=").map(str::to_ascii_uppercase).as_deref() {
                Some("CL1.0") => self.define("__OPENCL_C_VERSION__", "100"),
                Some("CL1.1") => self.define("__OPENCL_C_VERSION__", "110"),
                Some("CL1.2") => self.define("__OPENCL_C_VERSION__", "120"),
                Some("CL3.0") => self.define("__OPENCL_C_VERSION__", "300"),
                Some("CL2.0") => {
                    return fatal(Span::NONE, format!("OpenCL C 2.0 ('{flag}') is not supported"));
                }
                _ => return fatal(Span::NONE, format!("unknown build option '{flag}'")),
            },
        }
        Ok(())
    }
}
