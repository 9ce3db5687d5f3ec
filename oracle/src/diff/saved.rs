//! Judging results from an `.npz` file.

use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
};

use refkern_case::{Case, SavedResults};

use crate::diff::{
    Error, Judge, Judgement, Result,
    inputs::{own_buffers, owner_of},
};

impl Judge {
    /// As [`results`](Self::results), from an `.npz` file with the arrays `arg0`, `arg1` and so on.
    /// An array of another name is an error, and so is an alias's that differs from its target's.
    pub fn saved(&self, case: &Case, path: impl AsRef<Path>) -> Result<Judgement> {
        let mut saved = SavedResults::open(path)?;
        let names: HashSet<_> = case.buffers().map(|(at, _)| format!("arg{at}")).collect();
        if let Some(name) = saved.names().find(|name| !names.contains(name)) {
            let why = format!(
                "the results' array {name:?} names no buffer; a buffer's is `arg` and its position"
            );
            return Err(Error::unsuited(case, why));
        }
        let mut arrays = BTreeMap::new();
        for (position, buffer) in own_buffers(case) {
            arrays.extend(saved.read(position, buffer)?.map(|bytes| (position, bytes)));
        }
        check_aliases(case, &mut saved, &arrays)?;
        let results: Vec<_> =
            arrays.iter().map(|(position, bytes)| (*position, &bytes[..])).collect();
        self.results(case, &results)
    }
}

/// An alias is judged as part of its target, so its own array must say nothing more.
fn check_aliases(
    case: &Case,
    saved: &mut SavedResults,
    arrays: &BTreeMap<usize, Vec<u8>>,
) -> Result<()> {
    for (position, alias) in case.buffers().filter(|(_, buffer)| buffer.is_alias()) {
        let (Some(part), Some((target, _))) =
            (saved.read(position, alias)?, owner_of(case, position))
        else {
            continue;
        };
        let start = alias.pointer_offset() as usize;
        let fault = match arrays.get(&target) {
            None => "is absent",
            Some(whole) if whole.get(start..).is_some_and(|rest| rest.starts_with(&part)) => {
                continue;
            }
            Some(_) => "has other values there",
        };
        let why =
            format!("the results' array arg{position} is a part of arg{target}, which {fault}");
        return Err(Error::unsuited(case, why));
    }
    Ok(())
}
