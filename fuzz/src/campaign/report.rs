//! The `failures` folder: for each cause a case file, a C program, and a report for a bug tracker.

use std::{collections::HashMap, fs, path::PathBuf};

use refkern_runtime::DeviceInfo;

use super::{
    error::Result,
    folder::{Folder, files_in, read_text, write_whole},
    group::{Basis, Group, file_name},
    known::Known,
    record::{FailureKind, Record, Stage, Symptom},
};

/// How many seeds a report names.
const SEEDS_SHOWN: usize = 8;
/// How a report's last line starts, by which it is told from a file of the user's.
const SIGNATURE: &str = "Found by `refkern fuzz`";

/// The failures that have one cause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The symptom, and then the driver's complaint or what the reduced kernel still holds.
    pub cause: String,
    /// The way in which the device failed.
    pub kind: FailureKind,
    /// The seeds that fail so; that of [`case`](Self::case) comes first.
    pub seeds: Vec<u64>,
    /// The case file of the plainest example.
    pub case: PathBuf,
    /// Its report, in Markdown.
    pub report: PathBuf,
    /// Whether that example is reduced.
    pub is_reduced: bool,
    /// Whether the list of known failures has this one.
    pub is_known: bool,
}

/// Keeps the folder in step with the groups.
#[derive(Default)]
pub(super) struct Reports {
    /// What each report was last written from.
    written: HashMap<PathBuf, (u64, Stage, usize)>,
}

impl Reports {
    pub fn update(
        &mut self,
        folder: &Folder,
        groups: &[Group],
        known: &Known,
    ) -> Result<Vec<Failure>> {
        let mut failures = Vec::new();
        for group in groups {
            let (example, name) = (group.example(), file_name(&group.cause));
            let failure = Failure {
                cause: group.cause.clone(),
                kind: example.symptom.kind,
                seeds: group.members.iter().map(|member| member.seed).collect(),
                case: folder.failures().join(format!("{name}.toml")),
                report: folder.failures().join(format!("{name}.md")),
                is_reduced: example.stage == Stage::Reduced,
                is_known: known.matches(&group.cause),
            };
            let state = (example.seed, example.stage, group.members.len());
            if self.written.insert(failure.report.clone(), state) != Some(state) {
                let path = folder.case_path(example.seed, example.stage);
                let case = read_text(&path)?;
                write_whole(&failure.report, text(group, &case))?;
                write_whole(&failure.case, case)?;
                if let Some(program) = &example.symptom.c_program {
                    write_whole(&failure.case.with_extension("c"), program)?;
                }
            }
            failures.push(failure);
        }
        let is_current = |path: &PathBuf| failures.iter().any(|failure| failure.report == *path);
        for (stale, _) in self.written.extract_if(|path, _| !is_current(path)) {
            remove(stale);
        }
        Ok(failures)
    }

    /// Removes the reports of earlier runs whose causes have since been told apart or joined.
    pub fn sweep(&self, folder: &Folder) -> Result<()> {
        for path in files_in(&folder.failures(), "md")? {
            let text = read_text(&path).unwrap_or_default();
            let is_ours = text.lines().last().is_some_and(|line| line.starts_with(SIGNATURE));
            if is_ours && !self.written.contains_key(&path) {
                remove(path);
            }
        }
        Ok(())
    }
}

fn remove(report: PathBuf) {
    // Another run in this folder may have been first.
    _ = fs::remove_file(report.with_extension("toml"));
    _ = fs::remove_file(report.with_extension("c"));
    _ = fs::remove_file(report);
}

fn text(group: &Group, case: &str) -> String {
    let example = group.example();
    let seeds = |members: &[&Record]| {
        let shown = members.iter().take(SEEDS_SHOWN).map(|member| member.seed.to_string());
        let rest = members.len().saturating_sub(SEEDS_SHOWN);
        let more = (rest > 0).then(|| format!("and {rest} more"));
        shown.chain(more).collect::<Vec<_>>().join(", ")
    };
    let is_sure =
        |member: &&Record| group.basis != Basis::Constructs || member.stage == Stage::Reduced;
    let (sure, likely): (Vec<_>, Vec<_>) = group.members.iter().copied().partition(is_sure);
    let likely = match likely.is_empty() {
        true => String::new(),
        false => format!("- Seeds that have the same built-ins, not reduced: {}\n", seeds(&likely)),
    };
    let without = match example.without.join(", ") {
        names if names.is_empty() => names,
        names => format!(", without {names}"),
    };
    let flag = if example.symptom.is_spirv { " --spirv" } else { "" };
    let program = example.symptom.c_program.as_deref().map(|program| {
        format!("This program shows it without refkern:\n\n{}\n", fenced("c", program))
    });
    format!(
        "# {}\n\n- Device: {}\n- Driver: {}\n- Seeds: {}\n{likely}\n{}\n{}\n\
         Save the case as `case.toml`, and `refkern diff case.toml --device opencl{flag}` shows it again.\n\
         Read it first: a reduced kernel may stray outside the specification where compilers let it.\n\n\
         {}{SIGNATURE} {}{without}. The next run writes this file anew.\n",
        group.cause,
        example.device,
        example.driver,
        seeds(&sure),
        fenced("", &example.symptom.details),
        fenced("toml", case),
        program.unwrap_or_default(),
        example.generator,
    )
}

/// What is kept of a failure that did not come again.
pub(super) fn unconfirmed(symptom: &Symptom, program: &str, on: &DeviceInfo) -> String {
    let (details, program) = (fenced("", &symptom.details), fenced("c", program));
    format!(
        "# Seen once\n\n- Device: {}\n- Driver: {} {}\n\n{details}\n{program}",
        on.name, on.platform, on.driver
    )
}

/// A block of code, whose fence is longer than any in the text.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}
