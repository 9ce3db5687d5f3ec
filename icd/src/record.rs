//! What the platform has to say, as lines of JSON that many processes append to one file.

use std::{
    fmt,
    fs::File,
    io::{self, Write},
    path::PathBuf,
};

pub use refkern_report::{Fault, HostFrame, LaunchNote, SourceSpan};
use refkern_runtime::stats::Stats;
use serde::{Deserialize, Serialize};

use crate::file_limit;

/// Raised when a key is removed or changes its meaning.
const VERSION: u32 = 1;

/// One line of the file. A process tells each fault, and each sort of refusal, only once.
/// It displays as the platform shows it on standard error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// The version of this format.
    pub version: u32,
    /// The process that wrote it.
    pub pid: u32,
    /// What happened.
    #[serde(flatten)]
    pub content: Content,
}

/// What a [`Record`] tells; its key `record` says which.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Content {
    /// A process has started the platform. It goes only to the file.
    Loaded,
    /// A fault of a kernel's or of the host's.
    Finding(Box<Fault>),
    /// A finding that `exec --known` lists. Only `exec` writes it, in place of the finding.
    Known(Box<Fault>),
    /// The counts of one launch, for `exec --stats`.
    #[non_exhaustive]
    Stats {
        /// Tells apart the programs that have a kernel of this name.
        program: String,
        /// The counts. Only a kernel's first have its source.
        stats: Box<Stats>,
    },
    /// A call that got an error code, in checked mode. It is no finding: programs probe.
    #[non_exhaustive]
    Refusal {
        /// The function, such as `clSetKernelArg`.
        call: String,
        /// The code's name, such as `CL_INVALID_ARG_SIZE`.
        code: String,
        /// The rule that the call broke.
        reason: String,
    },
    /// Under `exec --device`, a launch was judged.
    Verdict(Box<JudgedLaunch>),
    /// Likewise a copy or a fill. The function that asked for it stands in the kernel's place.
    Transfer(Box<JudgedLaunch>),
    /// A launch was saved as a case.
    #[non_exhaustive]
    Capture {
        /// The case file.
        case: PathBuf,
    },
    /// A launch was not saved whole: its files could not be written, a limit is reached, or it
    /// depends on stored pointers.
    #[non_exhaustive]
    Unsaved {
        /// Which launch, and why.
        message: String,
    },
    /// A check of the host's calls gave up, so that a mistake may have gone unseen.
    #[non_exhaustive]
    Unchecked {
        /// What was not checked, and why.
        message: String,
    },
    /// A launch has run for long, and is still running.
    #[non_exhaustive]
    Slow {
        /// Which kernel and line it is in.
        message: String,
    },
    /// The platform could not do what was asked: start, or run a command.
    #[non_exhaustive]
    Trouble {
        /// Why not.
        message: String,
    },
}

/// What became of a launch on the judged device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct JudgedLaunch {
    /// The kernel that was launched.
    pub kernel: String,
    /// Which of the launches of kernels with that name it is, from 1, in all processes together.
    pub launch: u64,
    /// The word that `refkern diff` has for it.
    pub verdict: Verdict,
    /// Why, in one line.
    pub reason: String,
    /// The further lines that `refkern diff` shows.
    pub details: Vec<String>,
    /// The case that it was saved as.
    pub case: Option<PathBuf>,
}

/// A judgement in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The device breaks the specification.
    Violates,
    /// Nothing is known to be wrong, but not everything could be judged.
    Undecided,
    /// The kernel has undefined behaviour.
    Undefined,
    /// Every element is one that a conforming device may give.
    Agrees,
}

impl Record {
    /// A record from this process.
    pub(crate) fn new(content: Content) -> Record {
        Record { version: VERSION, pid: std::process::id(), content }
    }

    /// Adds the record to a file as one line, under a lock, so that no two writers' lines mix.
    pub(crate) fn append(&self, mut file: File) -> io::Result<()> {
        let line = serde_json::to_string(self)? + "\n";
        file.lock()?;
        let written = file.metadata().and_then(|found| {
            if found.is_file() {
                file_limit::check(found.len() + line.len() as u64)?;
            }
            file.write_all(line.as_bytes())
        });
        // Closing would not unlock it while a forked child has the descriptor too.
        written.and(file.unlock())
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.content {
            Content::Loaded => write!(f, "refkern: loaded"),
            Content::Finding(fault) => write!(f, "refkern: {fault}"),
            Content::Known(fault) => write!(f, "refkern: known {fault}"),
            Content::Stats { stats, .. } => write!(f, "refkern: counted `{}`", stats.kernel),
            Content::Verdict(launch) => write!(f, "refkern: launch {launch}"),
            Content::Transfer(call) => write!(f, "refkern: call {call}"),
            Content::Refusal { call, code, reason } => {
                write!(f, "refkern: {call}: {code}: {reason}")
            }
            Content::Capture { case } => write!(f, "refkern: saved {}", case.display()),
            Content::Unsaved { message }
            | Content::Unchecked { message }
            | Content::Slow { message }
            | Content::Trouble { message } => {
                write!(f, "refkern: {message}")
            }
        }
    }
}

impl fmt::Display for JudgedLaunch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let JudgedLaunch { kernel, launch, verdict, reason, details, case } = self;
        write!(f, "{launch} of `{kernel}`: {verdict}: {reason}")?;
        details.iter().try_for_each(|line| write!(f, "\n  {line}"))?;
        case.iter().try_for_each(|case| write!(f, "\n  saved as {}", case.display()))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Verdict::Violates => "violates",
            Verdict::Undecided => "undecided",
            Verdict::Undefined => "undefined",
            Verdict::Agrees => "agrees",
        })
    }
}
