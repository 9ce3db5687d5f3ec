//! Reading what an `[[arg]]` table says of the kernel's pointer, and of bytes that nobody wrote.

use std::{ops::Range, path::PathBuf};

use refkern_ir::Scalar;

use super::table::{Item, Table};
use crate::{Buffer, Case, Elements, Result, npy::Array};

/// Reads `bounds`, `read_only` and `inside`. The pointer is at element `at` of an allocation of `room`.
pub(super) fn read_access(
    table: &Table<'_>,
    buffer: &mut Buffer,
    at: u64,
    room: u64,
) -> Result<()> {
    buffer.read_only = table.optional("read_only", Item::switch)?.unwrap_or(false);
    buffer.bounds = table.optional("bounds", |item| match range(item, room, "elements")? {
        bounds if (bounds.start..=bounds.end).contains(&at) => Ok(bounds),
        _ => Err(item.error(format_args!("leaves out the pointer, which is at element {at}"))),
    })?;
    buffer.inside = table.optional("inside", |item| {
        match item.list()?.map(|number| number.count()).collect::<Result<Vec<_>>>()?[..] {
            [position, byte] => Ok((position as usize, byte)),
            _ => Err(item.error("takes two numbers, [argument, byte]")),
        }
    })?;
    Ok(())
}

pub(super) fn unwritten(case: &Case, item: &Item<'_>, buffer: &Buffer) -> Result<Elements> {
    if item.value.is_str() {
        let path = PathBuf::from(item.text()?);
        let held = Array::open(&case.resolve(&path)).and_then(|array| array.len_of(Scalar::U64));
        held.map_err(|cause| item.error(format_args!("names {cause}")))?;
        return Ok(Elements::File(path));
    }
    let mut ends = Vec::new();
    for pair in item.list()? {
        let bytes = range(&pair, buffer.bytes(), "bytes")?;
        ends.extend([bytes.start, bytes.end]);
    }
    Ok(Elements::List(ends))
}

fn range(item: &Item<'_>, room: u64, units: &str) -> Result<Range<u64>> {
    let ends = item.list()?.map(|end| end.count()).collect::<Result<Vec<_>>>()?;
    match ends[..] {
        [first, end] if first <= end && end <= room => Ok(first..end),
        [first, end] => Err(item.error(format_args!(
            "has [{first}, {end}], which is no range within the buffer's {room} {units}"
        ))),
        _ => Err(item.error("takes a range as two numbers, [first, end]")),
    }
}
