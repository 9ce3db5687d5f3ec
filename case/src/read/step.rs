//! Reading the `[[step]]` tables.

use super::{
    read_sizes,
    table::{Item, Table, hint},
};
use crate::{Action, Arg, Buffer, Case, Result, Rows, Step};

const COMMON: [&str; 3] = ["do", "queue", "after"];
const TARGET: [&str; 5] = ["to", "to_offset", "to_pitch", "width", "height"];

pub(super) fn read(case: &Case, table: &Table<'_>) -> Result<Step> {
    let allow = |keys: &[&[&str]]| {
        let keys = [&COMMON[..], &keys.concat()].concat();
        table.allow_only(&keys, |key| format!("unknown key `{key}`; {}", hint(key, &keys)))
    };
    let read: fn(&Case, &Table<'_>) -> Result<Action> =
        match table.require("do")?.named(&[(0, "launch"), (1, "copy"), (2, "fill")])? {
            0 => allow(&[&["args", "global", "local", "offset"]]).map(|()| launch)?,
            1 => allow(&[&TARGET, &["from", "from_offset", "from_pitch"]]).map(|()| copy)?,
            _ => allow(&[&TARGET, &["value"]]).map(|()| fill)?,
        };
    Ok(Step {
        action: read(case, table)?,
        queue: table.optional("queue", Item::count)?.unwrap_or(0) as usize,
        after: table.optional("after", positions)?.unwrap_or_default(),
    })
}

fn positions(item: &Item<'_>) -> Result<Vec<usize>> {
    item.list()?.map(|position| Ok(position.count()? as usize)).collect()
}

fn launch(case: &Case, table: &Table<'_>) -> Result<Action> {
    let args = table.optional("args", positions)?.unwrap_or_else(|| (0..case.args.len()).collect());
    let has_range = ["global", "local", "offset"].iter().any(|key| table.get(key).is_some());
    Ok(Action::Launch { args, range: has_range.then(|| read_sizes(table)).transpose()? })
}

fn copy(case: &Case, table: &Table<'_>) -> Result<Action> {
    let (to, _, width, height) = target(case, table)?;
    let (buffer, _) = buffer(case, &table.require("from")?)?;
    let offset = table.optional("from_offset", Item::count)?.unwrap_or(0);
    let pitch = table.optional("from_pitch", Item::count)?.unwrap_or(width);
    Ok(Action::Copy { from: Rows { buffer, offset, pitch }, to, width, height })
}

fn fill(case: &Case, table: &Table<'_>) -> Result<Action> {
    let (to, buffer, width, height) = target(case, table)?;
    Ok(Action::Fill { to, bits: table.require("value")?.element(buffer.scalar)?, width, height })
}

/// The rows to write, their buffer, and their width and height.
fn target<'a>(case: &'a Case, table: &Table<'_>) -> Result<(Rows, &'a Buffer, u64, u64)> {
    let (position, whole) = buffer(case, &table.require("to")?)?;
    let offset = table.optional("to_offset", Item::count)?.unwrap_or(0);
    let width = table.optional("width", Item::count)?.unwrap_or(whole.len.saturating_sub(offset));
    let pitch = table.optional("to_pitch", Item::count)?.unwrap_or(width);
    let height = table.optional("height", Item::count)?.unwrap_or(1);
    Ok((Rows { buffer: position, offset, pitch }, whole, width, height))
}

fn buffer<'a>(case: &'a Case, item: &Item<'_>) -> Result<(usize, &'a Buffer)> {
    let position = item.count()? as usize;
    match case.args.get(position) {
        Some(Arg::Buffer(buffer)) => Ok((position, buffer)),
        _ => Err(item.error(format_args!("names argument {position}, which is no buffer"))),
    }
}
