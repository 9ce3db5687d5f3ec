//! Findings on standard error, and as JSON.

use refkern::Finding;
use refkern_report::{Fault, Style, render};
use serde_json::{Value, json};

use crate::output::warn;

/// Shows a finding of a launch with `dims` dimensions.
pub fn show(finding: &Finding, dims: usize) {
    warn(format_args!("{}\n", render(&Fault::new(finding, None), dims, Style::Coloured)));
}

pub fn to_json(findings: &[Finding]) -> Value {
    let object = |finding: &Finding| {
        let fault = Fault::new(finding, None);
        json!({
            "kind": fault.kind,
            "lines": fault.lines,
            "message": fault.message,
            "count": fault.count,
            "work_item": fault.work_item,
            "locations": fault.locations,
            "calls": fault.calls,
            "callers": fault.callers,
            "other_work_item": fault.other_work_item,
            "hand_off": fault.hand_off,
        })
    };
    findings.iter().map(object).collect()
}
