//! Launches whose memory holds pointers, as a linked list in USM does.
//!
//! Each aligned word that points into the launch's memory is moved to the device's copy of it, and
//! back afterwards. A number may look like a pointer, and the oracle follows no stored ones. So
//! such a launch agrees only if every byte is the reference's, and it never violates.

use std::{iter::zip, ops::Range};

use anyhow::{Context, Result, ensure};
use refkern::{Buffer, LaunchOptions, MemoryKind, case::Case};
use refkern_icd::{judging::Ruling, record::Verdict};

use super::kernels::Built;

/// Gives what the kernel printed too, if it agrees. The last two parameters are the request's.
pub fn rule(
    case: &Case,
    built: &Built,
    (addresses, has_variables): (&[Range<u64>], bool),
    blocks: &[Vec<u8>],
) -> Result<(Ruling, Option<Vec<u8>>)> {
    let kernel = built.prepared.kernel().context("the driver refused the program")?;
    let (loaded, (expected, further)) = (case.load(kernel)?, blocks.split_at(addresses.len()));
    let mut memories = Vec::new();
    for (position, _) in case.buffers().filter(|(_, buffer)| !buffer.is_alias()) {
        memories.push(loaded.memory(position)?.clone());
    }
    let (further, variables) = further.split_at(further.len() - usize::from(has_variables));
    for bytes in further {
        memories.push(kernel.device().alloc_from(MemoryKind::Shared, bytes)?);
    }
    for bytes in variables {
        let memory = loaded.kernel().instance().memory()?.filter(|own| own.len() == bytes.len());
        let memory = memory.context("its variables are laid out otherwise there")?;
        memory.write()?.copy_from_slice(bytes);
        memories.push(memory);
    }
    let place = |memory: &Buffer<u8>| memory.address().map(|at| at..at + memory.len() as u64);
    let theirs: Option<Vec<_>> = memories.iter().map(place).collect();
    let theirs = theirs.context("its memory holds pointers, and the device has no SVM")?;

    let (there, back) = (Move::new(addresses, &theirs), Move::new(&theirs, addresses));
    let mut options = LaunchOptions::new().time_limit(built.judge.options().time_limit);
    for memory in &memories {
        there.apply(&mut memory.write()?);
        options = options.reach(memory);
    }
    let report = loaded.launch(&options)?.report;
    let findings = Vec::from_iter(report.findings.iter().map(ToString::to_string));
    ensure!(findings.is_empty(), findings.join("\n"));
    for (memory, expected) in zip(&memories, expected) {
        let mut bytes = memory.to_vec()?;
        back.apply(&mut bytes);
        if bytes != *expected {
            let reason = "its results differ from the reference's, and cannot be judged, since \
                          its memory holds pointers";
            return Ok((Ruling::new(Verdict::Undecided, reason), None));
        }
    }
    Ok((Ruling::new(Verdict::Agrees, "every byte is the reference's"), Some(report.output)))
}

/// Allocations in the order of their old addresses, each with its new start.
struct Move(Vec<(Range<u64>, u64)>);

impl Move {
    fn new(old: &[Range<u64>], new: &[Range<u64>]) -> Move {
        let mut pairs = Vec::from_iter(zip(old.iter().cloned(), new.iter().map(|new| new.start)));
        pairs.sort_by_key(|(old, _)| old.start);
        Move(pairs)
    }

    fn apply(&self, bytes: &mut [u8]) {
        for word in bytes.as_chunks_mut().0 {
            let address = u64::from_le_bytes(*word);
            let before = &self.0[..self.0.partition_point(|(old, _)| old.start <= address)];
            // A pointer may be one past the end.
            if let Some((old, new)) = before.last().filter(|(old, _)| address <= old.end) {
                *word = (new + (address - old.start)).to_le_bytes();
            }
        }
    }
}
