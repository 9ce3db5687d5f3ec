//! Putting a judged device's results in the place of the reference's.

use std::ops::Range;

use opencl_sys::CL_MEM_READ_ONLY;
use refkern_runtime::Report;

use super::{Launch, Pointer, inputs::Excerpt};
use crate::core::error::Result;

/// A store may leave some bytes of a number as they were. So this many bytes count as stored
/// around each that the device changed.
const WIDEST_NUMBER: usize = 8;

/// One of the case's buffers before the launch, and after each of its two runs.
pub(super) struct Versions<'a> {
    pub before: &'a Excerpt,
    pub reference: &'a [u8],
    pub device: &'a [u8],
    /// Whether the device may rightly have stored elsewhere than the reference. Its stores of
    /// zeros cannot be seen, so no byte then stays unwritten.
    pub is_in_doubt: bool,
}

/// Changes only bytes that one of the two runs stored to, so that the rest stay unwritten, or keep
/// what others have put there meanwhile. `report` is the reference's.
pub(super) fn device_results(launch: &Launch, all: &Versions<'_>, report: &Report) -> Result {
    let may_write = |pointer: &&Pointer| {
        pointer.usage.writes
            && pointer.flags & CL_MEM_READ_ONLY == 0
            && pointer.area.overlaps(&all.before.addresses)
    };
    let mut stores = Vec::from_iter(report.touches.iter().filter(|touch| touch.writes));
    stores.sort_by_key(|touch| touch.addresses.start);
    let is_stored = |address: u64| {
        let before = &stores[..stores.partition_point(|touch| touch.addresses.start <= address)];
        before.last().is_some_and(|touch| touch.addresses.contains(&address))
    };
    for Pointer { area, .. } in launch.pointers().filter(may_write) {
        let (memory, start) = (area.buffer()?, area.addresses.start);
        let first = (start - all.before.addresses.start) as usize;
        let (reference, device) = (&all.reference[first..], &all.device[first..]);
        let initial = |at: usize| all.before.bytes.as_ref().map_or(0, |bytes| bytes[first + at]);
        let whole_numbers = |run: Range<usize>| {
            let end = run.end.next_multiple_of(WIDEST_NUMBER).min(area.len());
            run.start - run.start % WIDEST_NUMBER..end
        };
        let is_due = |&at: &usize| {
            device[at] != reference[at]
                && (whole_numbers(at..at + 1).any(|near| device[near] != initial(near))
                    || is_stored(start + at as u64))
        };
        if all.is_in_doubt {
            memory.write()?;
        }
        let unwritten = memory.unwritten_bytes()?;
        for run in runs((0..area.len()).filter(is_due)) {
            let next = unwritten.get(unwritten.partition_point(|gap| gap.end <= run.start));
            let is_new = next.is_some_and(|gap| gap.start < run.end);
            let run = if is_new { whole_numbers(run) } else { run };
            memory.slice(run.clone())?.write()?.copy_from_slice(&device[run]);
        }
    }
    Ok(())
}

/// The runs of consecutive numbers among these, which rise.
fn runs(numbers: impl Iterator<Item = usize>) -> impl Iterator<Item = Range<usize>> {
    let mut numbers = numbers.peekable();
    std::iter::from_fn(move || {
        let start = numbers.next()?;
        let mut end = start + 1;
        while numbers.next_if_eq(&end).is_some() {
            end += 1;
        }
        Some(start..end)
    })
}
