//! For the pytest plugin: which of a test's records fail it.

use std::{collections::HashSet, path::PathBuf};

use refkern_icd::record::{Content, Record};
use refkern_report::{Known, Style, render};
use refkern_runtime::{Allow, Finding};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::request::Failure;

#[derive(Deserialize)]
pub struct Records {
    records: Vec<Record>,
    known: Option<PathBuf>,
    allow: Vec<String>,
}

/// Gives the text of each failure, and of what is only worth a warning.
pub fn review(all: &Records) -> Result<Value, Failure> {
    let mut known = all.known.as_deref().map(Known::read).transpose()?.unwrap_or_default();
    let allowed = all.allow.iter().map(|name| name.parse()).collect::<Result<Vec<Allow>, _>>()?;
    let (mut faults, mut failures, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    for record in &all.records {
        match &record.content {
            Content::Finding(fault) => faults.push(fault),
            Content::Trouble { .. } => failures.push(record.to_string()),
            Content::Unchecked { .. } => warnings.push(record.to_string()),
            _ => {}
        }
    }
    let mut seen = HashSet::new();
    for fault in faults {
        let mut finding = Finding::new(fault.kind, "");
        finding.hand_off = fault.hand_off;
        let is_excused = allowed.iter().any(|allow| allow.covers(&finding)) || known.covers(fault);
        let topic = Some(&fault.message).filter(|_| fault.locations.is_empty());
        if !is_excused
            && seen.insert((fault.kind, &fault.kernel, &fault.locations, &fault.callers, topic))
        {
            failures.push(render(fault, 3, Style::Plain));
        }
    }
    Ok(json!({ "failures": failures, "warnings": warnings }))
}
