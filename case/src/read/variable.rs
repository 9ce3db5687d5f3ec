//! Reading the `[[variable]]` tables.

use super::{
    arg::{contents, expect, scalar, tolerance},
    table::{Item, Table, hint},
};
use crate::{Buffer, Case, Result, Variable};

const KEYS: [&str; 13] = [
    "name",
    "occurrence",
    "type",
    "len",
    "fill",
    "iota",
    "random",
    "data",
    "file",
    "expect",
    "rtol",
    "atol",
    "ulp",
];

pub(super) fn read(case: &Case, table: &Table<'_>) -> Result<Variable> {
    table.allow_only(&KEYS, |key| format!("unknown key `{key}`; {}", hint(key, &KEYS)))?;
    let (name, scalar) = (table.require("name")?.text()?, scalar(&table.require("type")?)?);
    let mut len = table.optional("len", Item::count)?;
    let contents = contents(case, table, scalar, &mut len)?;
    let expect = expect(case, table, scalar, &mut len)?;
    let len = len.ok_or_else(|| table.error("`len` is missing"))?;
    let occurrence = table.optional("occurrence", Item::count)?.map(|index| index as usize);
    Ok(Variable {
        name,
        occurrence,
        value: Buffer {
            expect,
            tolerance: tolerance(table)?,
            ..Buffer::new(scalar, len, contents)
        },
    })
}
