//! Reading the `[[constant]]` tables.

use refkern_ir::Scalar;

use super::{
    arg::scalar,
    table::{Table, hint},
};
use crate::{Result, SpecConstant};

const KEYS: [&str; 3] = ["id", "type", "value"];

pub(super) fn read(table: &Table<'_>) -> Result<SpecConstant> {
    table.allow_only(&KEYS, |key| format!("unknown key `{key}`; {}", hint(key, &KEYS)))?;
    let (id, value) = (table.require("id")?.element(Scalar::U32)? as u32, table.require("value")?);
    if let (Some(truth), None) = (value.value.as_bool(), table.get("type")) {
        return Ok(SpecConstant::new(id, Scalar::U8, truth.into()));
    }
    let scalar = scalar(&table.require("type")?)?;
    Ok(SpecConstant::new(id, scalar, value.element(scalar)?))
}
