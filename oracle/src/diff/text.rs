//! A judgement as text for people.

use std::fmt;

use crate::{BufferVerdict, Counts, Doubt, Element};
use refkern_case::Number;
use refkern_ir::Location;
use refkern_runtime::{ErrorKind, Grid, WorkItem};

use crate::diff::{Failure, Judgement, Outcome};

/// The furthest is shown too.
const SHOWN_VIOLATIONS: usize = 2;
const SHOWN_DOUBTS: usize = 8;

/// The conclusion and its reason, then the findings, the driver's log and the details.
impl fmt::Display for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.conclusion(), self.reason())?;
        self.findings().iter().try_for_each(|finding| write!(f, "\n  {finding}"))?;
        if let Some(Failure::Driver(error)) = self.failure() {
            write!(f, "\n{error}")?;
        }
        self.details().iter().try_for_each(|line| write!(f, "\n  {line}"))
    }
}

impl Judgement {
    /// Why the conclusion is what it is, in one line.
    pub fn reason(&self) -> String {
        match &self.outcome {
            Outcome::Undefined(_) => "the kernel has a fault, so nothing was judged".into(),
            Outcome::Unfinished(_) => "the reference passed the time limit".into(),
            Outcome::Failed(failure) => failure_text(failure),
            Outcome::Excused(failure, doubts) => {
                let why = doubts.first().map_or("", |doubt| &doubt.message);
                format!("{}, which need not be its fault: {why}", excused_text(failure))
            }
            Outcome::Judged(verdict) => counts_text(verdict.elements()),
        }
    }

    /// Lines on each buffer's violations and widest range, and on the doubts.
    pub fn details(&self) -> Vec<String> {
        let buffers = self.verdict().into_iter().flat_map(|verdict| &verdict.buffers);
        let mut lines: Vec<_> = buffers.flat_map(|buffer| self.buffer_lines(buffer)).collect();
        let doubts = self.doubts();
        lines.extend(doubts.iter().take(SHOWN_DOUBTS).map(doubt_text));
        if doubts.len() > SHOWN_DOUBTS {
            lines.push(format!("and {} more doubts", doubts.len() - SHOWN_DOUBTS));
        }
        lines
    }

    fn buffer_lines(&self, buffer: &BufferVerdict) -> Vec<String> {
        let Counts { allowed, violating, undecided, .. } = buffer.elements;
        let decided = buffer.decided.filter(|&(_, written)| written > 0);
        if allowed + violating + undecided == 0 && decided.is_none() {
            return Vec::new();
        }
        let mut lines = vec![format!("arg{}: {}", buffer.buffer, counts_text(buffer.elements))];
        let furthest = buffer
            .violations
            .iter()
            .rev()
            .max_by_key(|element| element.distance.unwrap_or(u64::MAX));
        let is_shown = |&(rank, element): &(usize, &Element)| {
            rank < SHOWN_VIOLATIONS
                || furthest.is_some_and(|furthest| std::ptr::eq(furthest, element))
        };
        for (_, element) in buffer.violations.iter().enumerate().filter(is_shown) {
            lines.push(format!("  {}", element_text(element, "permitted")));
            lines.extend(self.grid.map(|grid| format!("    {}", self.origin_text(element, &grid))));
        }
        let spread: Vec<String> = self.spread(buffer).iter().map(ToString::to_string).collect();
        if !spread.is_empty() {
            lines.push(format!("  spread: {}", spread.join("; ")));
        }
        if let Some(element) = &buffer.most_unusual {
            lines.push(format!("  {} outside the usual set; the furthest:", buffer.unusual));
            lines.push(format!("  {}", element_text(element, "usual")));
            lines.extend(self.grid.map(|grid| format!("    {}", self.origin_text(element, &grid))));
        }
        if buffer.usual > 0 {
            lines.push(format!("  {} allowed by the usual set, which is no proof", buffer.usual));
        }
        if let Some(widest @ Element { index, permitted, .. }) = &buffer.widest {
            let width = steps_text(widest, permitted.steps);
            lines.push(format!("  widest range allowed: {permitted} ({width}), at [{index}]"));
        }
        if let Some((decided, written)) = decided {
            // Rounded down, so that only all is 100%.
            let percent = (decided as f64 * 1000.0 / written as f64).floor() / 10.0;
            lines.push(format!("  the sets decide {decided} of {written} written ({percent}%)"));
        }
        lines
    }

    fn origin_text(&self, element: &Element, grid: &Grid) -> String {
        let Some(WorkItem { global, local, group }) = &element.work_item else {
            return "no work-item stores there".into();
        };
        let dims = grid.dims as usize;
        let mut text = format!("stored by work-item {:?}", &global[..dims]);
        if self.is_local_shared {
            text += &format!(", which is {:?} in group {:?}", &local[..dims], &group[..dims]);
        }
        if let Some(location) = &element.location {
            text += &format!(", at {location}: {}", excerpt(location));
        }
        text
    }
}

/// The line from the place on, since generated code can have very long ones.
fn excerpt(location: &Location) -> String {
    const LONGEST: usize = 100;
    let line = location.text.trim();
    if line.chars().count() <= LONGEST {
        return line.to_owned();
    }
    let rest = location.text.chars().skip(location.column.saturating_sub(1) as usize);
    format!("... {} ...", rest.take(LONGEST).collect::<String>())
}

fn failure_text(failure: &Failure) -> String {
    match failure {
        Failure::Driver(error) => match error.kind() {
            ErrorKind::Build => "the driver refused a valid kernel",
            ErrorKind::Crash => "the driver crashed",
            ErrorKind::Hang => "the driver stopped answering",
            _ => "the driver reported a failure",
        }
        .into(),
        Failure::Faulted(_) => "the device reported a fault that the kernel does not have".into(),
        Failure::TimedOut { is_hang: true, reference_time, .. } => {
            format!("the device hung on a kernel that the reference runs in {reference_time:.1?}")
        }
        Failure::TimedOut { reference_time, .. } => format!(
            "the device passed the time limit, which need not be its fault; the reference ran for \
             {reference_time:.1?}"
        ),
    }
}

fn excused_text(failure: &Failure) -> String {
    match failure {
        Failure::Driver(error) if error.kind() == ErrorKind::Build => {
            "the driver refused the program".into()
        }
        Failure::Driver(_) => failure_text(failure),
        Failure::Faulted(_) => "the device reported a fault".into(),
        Failure::TimedOut { .. } => "the device passed the time limit".into(),
    }
}

fn counts_text(counts: Counts) -> String {
    let Counts { exact, allowed, violating, undecided, .. } = counts;
    let all = exact + allowed + violating + undecided;
    let elements = if all == 1 { "1 element".into() } else { format!("{all} elements") };
    if exact == all {
        return format!("{elements} with the reference's bits");
    }
    let named = [
        (violating, "violating"),
        (undecided, "undecided"),
        (allowed, "allowed"),
        (exact, "exact"),
    ];
    let parts = named.iter().filter(|(count, _)| *count > 0);
    let parts: Vec<String> = parts.map(|(count, name)| format!("{count} {name}")).collect();
    format!("{} of {elements}", parts.join(", "))
}

/// `set` is the word for the set that it lies outside.
fn element_text(element: &Element, set: &str) -> String {
    let Element { index, scalar, actual, reference, permitted, .. } = *element;
    let digits = 2 + 2 * scalar.size() as usize;
    let value = |bits| format!("{} ({bits:#0digits$x})", Number::from_bits(scalar, bits));
    let distance = match element.distance {
        Some(0) => ", with the other sign".into(),
        Some(steps) => format!(", {} away", steps_text(element, steps)),
        None => String::new(),
    };
    let (actual, reference) = (value(actual), value(reference));
    format!("[{index}] is {actual}; the reference is {reference}{distance}; {set}: {permitted}")
}

fn steps_text(element: &Element, steps: u64) -> String {
    if element.scalar.is_float() { format!("{steps} ulp") } else { steps.to_string() }
}

fn doubt_text(doubt: &Doubt) -> String {
    match &doubt.location {
        Some(location) => format!("doubt at {location}: {}", doubt.message),
        None => format!("doubt: {}", doubt.message),
    }
}
