//! Findings as a compiler would show them, and as JSON.

use std::ops::Range;

use anyhow::Result;
use codespan_reporting::{
    diagnostic::{Diagnostic, Label, LabelStyle},
    files::SimpleFiles,
    term::{self, termcolor::Ansi},
};
use refkern::{Finding, WorkItem, ir::Location};
use serde_json::{Value, json};

use crate::output::warn;

/// Shows a finding of a launch with `dims` dimensions on standard error.
pub fn show(finding: &Finding, dims: usize) -> Result<()> {
    let mut diagnostic = Diagnostic::error().with_code(finding.kind).with_message(&finding.message);
    let mut files = SimpleFiles::new();
    let mut names: Vec<&str> = Vec::new();
    for (index, location) in finding.locations.iter().enumerate() {
        if !names.contains(&location.file.as_str()) {
            names.push(&location.file);
            files.add(&location.file, known_lines(&finding.locations, &location.file));
        }
        let file = names.iter().position(|name| *name == location.file).unwrap_or(0);
        let style = if index == 0 { LabelStyle::Primary } else { LabelStyle::Secondary };
        diagnostic.labels.push(Label::new(
            style,
            file,
            marked(location, files.get(file)?.source()),
        ));
    }
    if let Some(WorkItem { global, local, group }) = finding.work_item {
        let [global, local, group] = [&global[..dims], &local[..dims], &group[..dims]];
        diagnostic
            .notes
            .push(format!("work-item {global:?}, which is {local:?} in group {group:?}"));
    }
    if finding.count > 1 {
        diagnostic.notes.push(format!("it happened {} times", finding.count));
    }
    let config = term::Config { chars: term::Chars::ascii(), ..Default::default() };
    let mut text = Ansi::new(Vec::new());
    term::emit_to_write_style(&mut text, &config, &files, &diagnostic)?;
    warn(format_args!("{}\n", String::from_utf8_lossy(text.get_ref()).trim_end()));
    Ok(())
}

/// As much of a file as its locations quote, with an ellipsis for each line that they do not.
fn known_lines(locations: &[Location], file: &str) -> String {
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
        })
    };
    findings.iter().map(object).collect()
}
