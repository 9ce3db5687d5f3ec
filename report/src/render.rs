//! A finding as a compiler would show it.

use std::ops::Range;

use codespan_reporting::{
    diagnostic::{Diagnostic, Label, LabelStyle},
    files::SimpleFiles,
    term::{self, termcolor::Buffer},
};
use refkern_runtime::{FindingKind, WorkItem};

use crate::{
    Fault, SourceSpan,
    fault::{CONTEXT_LINES, LONGEST_LINE},
};

/// How many further calls that lead to a fault are named.
const MOST_CALLERS: usize = 8;

/// Whether text has a terminal's colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Style {
    Plain,
    Coloured,
}

/// Draws a finding. Work-items get `dims` numbers, unless the finding knows its launch.
pub fn render(fault: &Fault, dims: usize, style: Style) -> String {
    let mut diagnostic = Diagnostic::error().with_code(fault.kind).with_message(&fault.message);
    let places: Vec<&SourceSpan> = fault.locations.iter().chain(&fault.calls).collect();
    let (mut files, mut names) = (SimpleFiles::new(), Vec::<&str>::new());
    for (index, place) in places.iter().enumerate() {
        if place.text.len() > 2 * LONGEST_LINE {
            diagnostic
                .notes
                .push(format!("{} {place}", caption(fault, index).unwrap_or("at".into())));
            continue;
        }
        if !names.contains(&place.file.as_str()) {
            names.push(&place.file);
            files.add(
                &place.file,
                known_lines(fault.context.iter().chain(places.clone()), &place.file),
            );
        }
        let file = names.iter().position(|name| *name == place.file).unwrap_or(0);
        let style = if index == 0 { LabelStyle::Primary } else { LabelStyle::Secondary };
        let source = files.get(file).map_or("", |file| file.source());
        let label = Label::new(style, file, marked(place, source));
        diagnostic.labels.push(label.with_message(caption(fault, index).unwrap_or_default()));
    }
    let others = fault.callers.iter().filter(|call| !fault.calls.contains(call));
    diagnostic.notes.extend(others.take(MOST_CALLERS).map(|call| format!("also through {call}")));
    let dims = fault.launch.as_ref().map_or(dims, |launch| launch.global.len());
    diagnostic.notes.extend(notes(fault, dims.clamp(1, 3)));
    // Lines that are not known would show as ellipses.
    let has_context = !fault.context.is_empty() && fault.calls.is_empty();
    let around = if has_context { CONTEXT_LINES as usize } else { 0 };
    let config = term::Config {
        chars: term::Chars::ascii(),
        before_label_lines: around,
        after_label_lines: around,
        ..Default::default()
    };
    let mut text = if style == Style::Plain { Buffer::no_color() } else { Buffer::ansi() };
    match term::emit_to_write_style(&mut text, &config, &files, &diagnostic) {
        Ok(()) => String::from_utf8_lossy(text.as_slice()).trim_end().to_owned(),
        Err(_) => fault.to_string(),
    }
}

/// What to write under the place at `index`, of the finding's locations and then its calls.
pub(crate) fn caption(fault: &Fault, index: usize) -> Option<String> {
    let is_race = matches!(fault.kind, FindingKind::DataRace | FindingKind::SameValueRace);
    Some(match (index.checked_sub(fault.locations.len()), fault.calls.len()) {
        (Some(_), 1) => "inside this call".to_owned(),
        (Some(depth), calls) => format!("inside this call ({} of {calls}, outwards)", depth + 1),
        (None, _) if is_race && fault.locations.len() == 1 => "both accesses".to_owned(),
        (None, _) if is_race && index == 0 => "this access".to_owned(),
        (None, _) if is_race => "the other access".to_owned(),
        (None, _) => return None,
    })
}

fn notes(fault: &Fault, dims: usize) -> Vec<String> {
    let named = |WorkItem { global, local, group }: WorkItem| {
        let [global, local, group] = [&global[..dims], &local[..dims], &group[..dims]];
        format!("work-item {global:?}, which is {local:?} in group {group:?}")
    };
    let hand_off = "this is a hand-off through a fence and an atomic, which OpenCL 1.2 does not \
                    promise between groups; `--allow hand-off` accepts it";
    let head = fault.context.last().filter(|head| head.width > 0);
    let kernel = |name: &String| match head {
        Some(head) => format!("in kernel `{name}`, from line {}: {}", head.line, head.text.trim()),
        None => format!("in kernel `{name}`"),
    };
    let notes = [
        fault.work_item.map(named),
        fault.other_work_item.map(|other| format!("the other access: {}", named(other))),
        (fault.count > 1).then(|| format!("it happened {} times", fault.count)),
        fault.hand_off.then(|| hand_off.to_owned()),
        fault.kernel.as_ref().map(kernel),
    ];
    notes.into_iter().flatten().chain(fault.circumstances()).collect()
}

/// As much of a file as is quoted, with an ellipsis for each line that is not.
fn known_lines<'a>(places: impl Iterator<Item = &'a SourceSpan>, file: &str) -> String {
    let mut lines = Vec::new();
    for place in places.filter(|place| place.file == file) {
        let line = place.line.max(1) as usize;
        lines.resize(lines.len().max(line), "...");
        lines[line - 1] = &place.text;
    }
    lines.join("\n")
}

/// The bytes of `source` that a place covers.
fn marked(place: &SourceSpan, source: &str) -> Range<usize> {
    let before = source.split_inclusive('\n').take(place.line.max(1) as usize - 1);
    let line_start: usize = before.map(str::len).sum();
    let byte = |chars: u32| {
        let within = place.text.char_indices().nth(chars as usize);
        line_start + within.map_or(place.text.len(), |(at, _)| at)
    };
    let first = place.column.saturating_sub(1);
    byte(first)..byte(first.saturating_add(place.width))
}
