//! A judgement as JSON. Numbers from buffers are text, since JSON has no NaN and few digits.

use std::path::Path;

use refkern::{
    case::Number,
    diff::{BufferVerdict, Counts, Doubt, Element, Failure, Judgement, Spread},
    ir::Location,
    opencl::KernelCode,
};
use serde_json::{Value, json};

use crate::findings;

pub fn line(path: &Path, judgement: &Judgement, code: Option<KernelCode>) -> Value {
    let grid = judgement.grid.filter(|_| judgement.is_local_shared);
    let buffers = judgement.verdict().into_iter().flat_map(|verdict| &verdict.buffers);
    let mut line = json!({
        "case": path.to_string_lossy(),
        "verdict": judgement.conclusion().to_string(),
        "reason": judgement.reason(),
        "details": judgement.details(),
        "code": code.map(|code| format!("{code:?}").to_lowercase()),
        "elements": counts(judgement.elements()),
        "local": grid.as_ref().map(|grid| &grid.local[..grid.dims as usize]),
        "findings": findings::to_json(judgement.findings()),
        "buffers": buffers.map(|judged| buffer(judgement, judged)).collect::<Value>(),
        "doubts": judgement.doubts().iter().map(doubt).collect::<Value>(),
    });
    match judgement.failure() {
        Some(Failure::Driver(error)) => {
            (line["error"], line["failure"]) = (error.message().into(), json!(error.kind()));
        }
        Some(Failure::TimedOut { is_hang: true, .. }) => line["failure"] = "hang".into(),
        _ => {}
    }
    line
}

fn counts(counts: Counts) -> Value {
    let Counts { exact, allowed, violating, undecided, .. } = counts;
    json!({ "exact": exact, "allowed": allowed, "violating": violating, "undecided": undecided })
}

fn buffer(judgement: &Judgement, buffer: &BufferVerdict) -> Value {
    let spread = |spread: &Spread| json!({ "kind": spread.name(), "text": spread.to_string() });
    json!({
        "arg": buffer.buffer,
        "elements": counts(buffer.elements),
        "decided": buffer.decided.map(|(decided, _)| decided),
        "written": buffer.decided.map(|(_, written)| written),
        "violations": buffer.violations.iter().map(element).collect::<Value>(),
        "spread": judgement.spread(buffer).iter().map(spread).collect::<Value>(),
        "widest": buffer.widest.as_ref().map(element),
        "usual": buffer.usual,
        "unusual": buffer.unusual,
        "most_unusual": buffer.most_unusual.as_ref().map(element),
    })
}

fn element(element: &Element) -> Value {
    let text = |bits| Number::from_bits(element.scalar, bits).to_string();
    let permitted = &element.permitted;
    json!({
        "index": element.index,
        "got": text(element.actual),
        "reference": text(element.reference),
        "ulp": element.distance,
        "permitted": {
            "low": permitted.range.map(|(low, _)| text(low)),
            "high": permitted.range.map(|(_, high)| text(high)),
            "nan": permitted.nan,
            "ulp": permitted.steps,
        },
        "work_item": element.work_item,
        "location": element.location.as_ref().map(place),
    })
}

fn doubt(doubt: &Doubt) -> Value {
    let location = doubt.location.as_ref().map(place);
    json!({ "message": doubt.message, "location": location, "bound": doubt.bound })
}

fn place(at: &Location) -> Value {
    json!({ "file": at.file, "line": at.line, "column": at.column })
}
