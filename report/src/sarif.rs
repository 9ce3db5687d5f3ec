//! Findings as SARIF 2.1.0, for code scanning.

use std::{collections::BTreeSet, env, path::Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use refkern_runtime::read_text;
use serde_json::{Value, json};

use crate::{Fault, HostFrame, SourceSpan, render::caption};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// A log of one run. Each finding comes with whether it is known, and so is suppressed.
pub fn sarif(findings: &[(Fault, bool)]) -> String {
    let kinds = BTreeSet::from_iter(findings.iter().map(|(fault, _)| fault.kind.name()));
    let rule = |kind: &&str| json!({ "id": kind, "shortDescription": { "text": kind } });
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "refkern",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": kinds.iter().map(rule).collect::<Value>(),
            } },
            "columnKind": "unicodeCodePoints",
            "results": findings.iter().map(result).collect::<Value>(),
        }],
    });
    format!("{log:#}\n")
}

fn result((fault, is_known): &(Fault, bool)) -> Value {
    let places = fault.locations.iter().chain(&fault.calls).enumerate();
    let places = places.map(|(index, place)| (in_source(fault, place), caption(fault, index)));
    let calls = fault.host.iter().filter_map(in_host);
    let mut all = places.chain(calls.map(|call| (call, Some("the host's call".to_owned()))));
    let main = all.next().map(|(place, _)| json!({ "physicalLocation": place }));
    let related = all.enumerate().map(|(id, (place, caption))| {
        let text = caption.unwrap_or_else(|| "also here".to_owned());
        json!({ "id": id, "physicalLocation": place, "message": { "text": text } })
    });
    let kernel = fault.kernel.iter().map(|name| format!("in kernel `{name}`"));
    let work_item = fault.work_item.map(|item| format!("by {item}"));
    let parts = [fault.message.clone()].into_iter().chain(kernel).chain(work_item);
    let mut result = json!({
        "ruleId": fault.kind,
        "level": "error",
        "message": { "text": Vec::from_iter(parts.chain(fault.circumstances())).join("; ") },
        "locations": main.into_iter().collect::<Value>(),
        "relatedLocations": related.collect::<Value>(),
        "occurrenceCount": fault.count.max(1),
    });
    if *is_known {
        result["suppressions"] = json!([{ "kind": "external" }]);
    }
    result
}

/// A source that is no file is looked for in the case or the host's file that holds it.
fn in_source(fault: &Fault, place: &SourceSpan) -> Value {
    let hosts = fault.host.iter().filter(|frame| frame.line.is_some() && place.is_in_string());
    let holders =
        place.file.strip_suffix(" (source)").into_iter().chain(hosts.map(|own| &*own.file));
    let found = holders.filter_map(|file| find_in(file, place)).next();
    let (file, line, column) = found.unwrap_or((&place.file, place.line, place.column));
    json!({
        "artifactLocation": { "uri": uri(file) },
        "region": {
            "startLine": line.max(1),
            "startColumn": column.max(1),
            "endColumn": column.max(1).saturating_add(place.width),
            "snippet": { "text": place.marked() },
        },
    })
}

fn find_in<'a>(file: &'a str, place: &SourceSpan) -> Option<(&'a str, u32, u32)> {
    let (text, wanted) = (read_text(Path::new(file)).ok()?, place.text.trim());
    let found = (1..).zip(text.lines()).filter_map(|(number, line)| {
        Some((number, line[..line.find(wanted)?].chars().count() as u32))
    });
    // The source starts somewhere in the file, so the place is no higher up there.
    let (line, start) = found.into_iter().find(|&(number, _)| number >= place.line)?;
    let indent = place.text.chars().take_while(|c| c.is_whitespace()).count() as u32;
    Some((file, line, start + place.column.saturating_sub(indent)))
}

fn in_host(frame: &HostFrame) -> Option<Value> {
    let region = json!({ "startLine": frame.line?.max(1) });
    Some(json!({ "artifactLocation": { "uri": uri(&frame.file) }, "region": region }))
}

/// Relative to the working folder where it can be, which code scanning takes as the repository.
fn uri(file: &str) -> String {
    let (path, here) = (Path::new(file), env::current_dir().unwrap_or_default());
    let path = path.strip_prefix(here).or_else(|_| path.strip_prefix(".")).unwrap_or(path);
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(&path.to_string_lossy(), IN_A_PATH))
}
