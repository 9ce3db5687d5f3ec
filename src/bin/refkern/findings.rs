//! Findings as a compiler would show them, and as JSON.

use std::ops::Range;

use anyhow::Result;
use codespan_reporting::{
    diagnostic::{Diagnostic, Label, LabelStyle},
    files::SimpleFiles,
    term::{self, termcolor::Ansi},
};
use refkern::{Finding, FindingKind, WorkItem, ir::Location};
use serde_json::{Value, json};

use crate::output::warn;

/// Shows a finding of a launch with `dims` dimensions on standard error.
pub fn show(finding: &Finding, dims: usize) -> Result<()> {
    let mut diagnostic = Diagnostic::error().with_code(finding.kind).with_message(&finding.message);
    let places: Vec<&Location> = finding.locations.iter().chain(&finding.calls).collect();
    let mut files = SimpleFiles::new();
    let mut names: Vec<&str> = Vec::new();
    for (index, location) in places.iter().enumerate() {
        if !names.contains(&location.file.as_str()) {
            names.push(&location.file);
            files.add(&location.file, known_lines(&places, &location.file));
        }
        let file = names.iter().position(|name| *name == location.file).unwrap_or(0);
        let style = if index == 0 { LabelStyle::Primary } else { LabelStyle::Secondary };
        let label = Label::new(style, file, marked(location, files.get(file)?.source()));
        diagnostic.labels.push(label.with_message(caption(finding, index)));
    }
    diagnostic.notes = notes(finding, dims);
    let config = term::Config { chars: term::Chars::ascii(), ..Default::default() };
    let mut text = Ansi::new(Vec::new());
    term::emit_to_write_style(&mut text, &config, &files, &diagnostic)?;
    warn(format_args!("{}\n", String::from_utf8_lossy(text.get_ref()).trim_end()));
    Ok(())
}

/// What to write under the place at `index`, of the finding's locations and then its calls.
fn caption(finding: &Finding, index: usize) -> String {
    let is_race = matches!(finding.kind, FindingKind::DataRace | FindingKind::SameValueRace);
    match (index.checked_sub(finding.locations.len()), finding.calls.len()) {
        (Some(_), 1) => "inside this call".to_owned(),
        (Some(depth), calls) => format!("inside this call ({} of {calls}, outwards)", depth + 1),
        (None, _) if is_race && finding.locations.len() == 1 => "both accesses".to_owned(),
        (None, _) if is_race && index == 0 => "this access".to_owned(),
        (None, _) if is_race => "the other access".to_owned(),
        (None, _) => String::new(),
    }
}

fn notes(finding: &Finding, dims: usize) -> Vec<String> {
    let named = |WorkItem { global, local, group }: WorkItem| {
        let [global, local, group] = [&global[..dims], &local[..dims], &group[..dims]];
        format!("work-item {global:?}, which is {local:?} in group {group:?}")
    };
    let hand_off = "this is a hand-off through a fence and an atomic, which OpenCL 1.2 does not \
                    promise between groups; `--allow hand-off` accepts it";
    let notes = [
        finding.work_item.map(named),
        finding.other.map(|other| format!("the other access: {}", named(other))),
        (finding.count > 1).then(|| format!("it happened {} times", finding.count)),
        finding.hand_off.then(|| hand_off.to_owned()),
    ];
    notes.into_iter().flatten().collect()
}

/// As much of a file as its locations quote, with an ellipsis for each line that they do not.
fn known_lines(locations: &[&Location], file: &str) -> String {
    let mut lines = Vec::new();
    for location in locations.iter().filter(|location| location.file == file) {
        let line = location.line.max(1) as usize;
        lines.resize(lines.len().max(line), "...");
        lines[line - 1] = &location.text;
    }
    lines.join("\n")
}

/// The bytes of `source` that a location covers.
fn marked(location: &Location, source: &str) -> Range<usize> {
    let before = source.split_inclusive('\n').take(location.line.max(1) as usize - 1);
    let line_start: usize = before.map(str::len).sum();
    let byte = |chars: u32| {
        let within = location.text.char_indices().nth(chars as usize);
        line_start + within.map_or(location.text.len(), |(at, _)| at)
    };
    let first = location.column.saturating_sub(1);
    byte(first)..byte(first + location.width)
}

pub fn to_json(findings: &[Finding]) -> Value {
    let place = |at: &Location| json!({ "file": at.file, "line": at.line, "column": at.column });
    let object = |finding: &Finding| {
        json!({
            "kind": finding.kind,
            "lines": finding.lines(),
            "message": finding.message,
            "count": finding.count,
            "work_item": finding.work_item,
            "locations": finding.locations.iter().map(place).collect::<Value>(),
            "calls": finding.calls.iter().map(place).collect::<Value>(),
            "other_work_item": finding.other,
            "hand_off": finding.hand_off,
        })
    };
    findings.iter().map(object).collect()
}
