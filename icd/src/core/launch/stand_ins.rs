//! Pointer arguments that lead to none of the context's memory. The kernel gets an empty allocation
//! in their place, and a finding about that is put in the program's terms.

use refkern_runtime::{Finding, FindingKind};

use super::Launch;

/// Why an argument has no memory.
#[derive(Clone, Copy)]
pub(super) enum Missing {
    Freed,
    /// It is no SVM or USM of the context.
    Stray,
}

const PLAIN_MEMORY: &str =
    "a kernel cannot reach the host's plain memory, such as that of `malloc` or a `std::vector`";

impl Launch {
    pub(super) fn reword(&self, finding: &mut Finding) {
        if finding.kind != FindingKind::OutOfBounds {
            return;
        }
        for (arg, param) in self.args.iter().zip(&self.entry.info.params) {
            let Some(missing) = arg.pointer().and_then(|pointer| pointer.missing) else { continue };
            let argument = format!("the argument `{}`", param.name);
            let Some((access, _)) = finding.message.split_once(&argument) else { continue };
            let why = match missing {
                Missing::Freed => {
                    finding.kind = FindingKind::UseAfterFree;
                    "whose memory was freed".to_owned()
                }
                Missing::Stray => format!("which is no USM or SVM of this context; {PLAIN_MEMORY}"),
            };
            finding.message = format!("{access}{argument}, {why}");
            return;
        }
        if finding.message.ends_with("a pointer to no object") {
            finding.message += &format!("; {PLAIN_MEMORY}");
        }
    }
}
