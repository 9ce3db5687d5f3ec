//! A finding with all that is needed to show it in another process.

use std::fmt;

use refkern_ir::{Function, Location, Sources};
use refkern_runtime::{Finding, FindingKind, WorkItem};
use serde::{Deserialize, Serialize};

/// How many lines are kept on each side of a place in a source that is no file.
pub(crate) const CONTEXT_LINES: u32 = 2;
/// A longer line is cut or left out. Some programs' sources are one line.
pub(crate) const LONGEST_LINE: usize = 200;

/// A [`Finding`], with the keys that `refkern run --json` gives one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fault {
    /// The sort of fault.
    pub kind: FindingKind,
    /// The kernel that was launched, if one was.
    pub kernel: Option<String>,
    /// The lines involved, in order.
    pub lines: Vec<u32>,
    /// What happened.
    pub message: String,
    /// How often it happened in the launch that first showed it.
    pub count: u64,
    /// The lowest work-item that it happened to.
    pub work_item: Option<WorkItem>,
    /// The places involved, the main one first.
    pub locations: Vec<SourceSpan>,
    /// The calls that led to the main place, innermost first.
    pub calls: Vec<SourceSpan>,
    /// Every call through which any work-item came to the fault.
    #[serde(default)]
    pub callers: Vec<SourceSpan>,
    /// Who made a race's other access.
    pub other_work_item: Option<WorkItem>,
    /// Whether a race is a [hand-off](Finding::hand_off).
    pub hand_off: bool,
    /// The launch that showed it.
    #[serde(default)]
    pub launch: Option<LaunchNote>,
    /// The program's own calls that led to the OpenCL call, innermost first.
    #[serde(default)]
    pub host: Vec<HostFrame>,
    /// The test that pytest was running.
    #[serde(default)]
    pub test: Option<String>,
    /// Of a source that is no file: the kernel's first line, and the lines around each place.
    #[serde(default)]
    pub context: Vec<SourceSpan>,
}

/// A place in a kernel's source. It carries its line, since the source is seldom a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourceSpan {
    /// The file's name; a program's own text is `<source>`.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The character in the line, from 1.
    pub column: u32,
    /// How many characters are meant.
    pub width: u32,
    /// The whole line.
    pub text: String,
}

/// Which of a program's launches something happened in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchNote {
    /// Its place among the launches that its process enqueued, from 1.
    pub number: u64,
    /// The global size.
    pub global: Vec<usize>,
    /// The local size, if the program gave one.
    pub local: Option<Vec<usize>>,
    /// The global offset, likewise.
    pub offset: Option<Vec<usize>>,
    /// Each argument's name and value, such as `n = 1000`.
    pub arguments: Vec<String>,
}

/// One call in the host program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostFrame {
    /// The function that makes it.
    pub function: String,
    /// Its source file, or without debug information its executable or library.
    pub file: String,
    /// Its line, where there is debug information.
    pub line: Option<u32>,
}

impl From<&Location> for SourceSpan {
    fn from(at: &Location) -> SourceSpan {
        let Location { line, column, width, .. } = *at;
        SourceSpan { file: at.file.clone(), line, column, width, text: at.text.clone() }
    }
}

impl SourceSpan {
    /// The characters that are meant.
    pub(crate) fn marked(&self) -> String {
        let rest = self.text.chars().skip(self.column.saturating_sub(1) as usize);
        rest.take(self.width as usize).collect()
    }

    /// Whether its source was given as a string.
    pub(crate) fn is_in_string(&self) -> bool {
        self.file.starts_with('<')
    }
}

impl Fault {
    /// A finding, of a launch of `kernel` or of some other command.
    pub fn new(finding: &Finding, kernel: Option<&str>) -> Fault {
        Fault {
            kind: finding.kind,
            kernel: kernel.map(str::to_owned),
            lines: finding.lines(),
            message: finding.message.clone(),
            count: finding.count,
            work_item: finding.work_item,
            locations: finding.locations.iter().map(Into::into).collect(),
            calls: finding.calls.iter().map(Into::into).collect(),
            callers: finding.callers.iter().map(Into::into).collect(),
            other_work_item: finding.other,
            hand_off: finding.hand_off,
            launch: None,
            host: Vec::new(),
            test: None,
            context: Vec::new(),
        }
    }

    /// Adds the lines by which to find a place in a source that was given as a string.
    pub fn add_context(&mut self, sources: &Sources, kernel: &Function) {
        for place in self.locations.iter().filter(|place| place.is_in_string()) {
            let (file, index) = (&place.file, place.line.saturating_sub(1));
            // Programs that are linked together each have a `<source>`.
            let holds_it = |text: &&str| text.lines().nth(index as usize) == Some(&place.text);
            let mut texts = sources.files().filter(|own| own.name() == file).map(|own| own.text());
            let lines = (1..).zip(texts.find(holds_it).unwrap_or_default().lines());
            let near = lines.filter(|(line, _)| place.line.abs_diff(*line) <= CONTEXT_LINES);
            self.context.extend(near.map(|(line, text)| SourceSpan {
                file: file.clone(),
                line,
                column: 1,
                width: 0,
                text: text.chars().take(LONGEST_LINE).collect(),
            }));
        }
        if !self.context.is_empty() {
            let head = sources.locate(kernel.span).filter(|at| at.text.len() <= LONGEST_LINE);
            self.context.extend(head.as_ref().map(Into::into));
        }
    }

    /// What is known of the launch, the host's call and the test, a line each.
    pub(crate) fn circumstances(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(LaunchNote { number, global, local, offset, arguments }) = &self.launch {
            let local = local.as_ref().map_or("automatic".to_owned(), |size| format!("{size:?}"));
            let offset = offset.as_ref().filter(|offset| offset.iter().any(|&at| at != 0));
            let offset = offset.map_or(String::new(), |offset| format!(", offset {offset:?}"));
            lines.push(format!(
                "launch {number} of the process: global size {global:?}, local size {local}{offset}"
            ));
            if !arguments.is_empty() {
                lines.push(format!("arguments: {}", arguments.join(", ")));
            }
        }
        for (depth, frame) in self.host.iter().enumerate() {
            let role = match (depth, &self.launch) {
                (0, Some(_)) => "enqueued by",
                (0, None) => "found during the call by",
                _ => "called by",
            };
            lines.push(format!("{role} {frame}"));
        }
        lines.extend(self.test.iter().map(|test| format!("in the test {test}")));
        lines
    }
}

impl fmt::Display for HostFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let HostFrame { function, file, line } = self;
        match line {
            Some(line) => write!(f, "`{function}` at {file}:{line}"),
            None => write!(f, "`{function}` in {file}"),
        }
    }
}

/// A few plain lines, for where there is no room to draw the source.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        if let Some(kernel) = &self.kernel {
            write!(f, " in kernel `{kernel}`")?;
        }
        write!(f, ": {}", self.message)?;
        let places = self.locations.iter().map(|place| ("at", place));
        for (role, place) in places.chain(self.calls.iter().map(|call| ("called at", call))) {
            write!(f, "\n  {role} {place}")?;
        }
        if let Some(work_item) = self.work_item {
            write!(f, "\n  by {work_item}")?;
        }
        if let Some(other) = self.other_work_item {
            write!(f, "\n  and {other}")?;
        }
        if self.count > 1 {
            write!(f, "\n  {} times in this launch", self.count)?;
        }
        self.circumstances().iter().try_for_each(|line| write!(f, "\n  {line}"))
    }
}

/// The place and its line, or of a long line the part around the place.
impl fmt::Display for SourceSpan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const WIDTH: usize = 160;
        let SourceSpan { file, line, column, text, .. } = self;
        let length = text.chars().count();
        let start = (*column as usize).saturating_sub(WIDTH / 3).min(length.saturating_sub(WIDTH));
        let part: String = text.chars().skip(start).take(WIDTH).collect();
        let mark = |is_cut: bool| if is_cut { "..." } else { "" };
        let (before, after) = (mark(start > 0), mark(start + WIDTH < length));
        write!(f, "{file}:{line}:{column}: {before}{}{after}", part.trim())
    }
}
