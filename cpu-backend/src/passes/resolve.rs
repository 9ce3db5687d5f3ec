//! Answers questions about objects, once simplifying has shown which object is meant.

use cranelift_codegen::ir::condcodes::IntCC;

use crate::lanes::{Action, Cell, ObjectId, Part, Pure, Routine, Tables, Val, Values};

/// The operation, with no operands, that gives the same value as this one.
pub fn resolve(op: Pure, args: &[Val], values: &Values, tables: &Tables) -> Option<Pure> {
    let captured = |word: Val| match values.def(word)? {
        (Pure::Input { offset, cell: Cell::I64, .. }, _) => tables.captured.get(&offset).copied(),
        _ => None,
    };
    let is_zero = |val: Val| values.constant(val) == Some(0);
    Some(match (op, args) {
        (Pure::Call(Routine::Tags), &[owner]) => {
            Pure::Object(tables.objects[values.object(owner)?].tags.unwrap_or(ObjectId::NULL))
        }
        (Pure::Call(Routine::SpaceOf), &[object]) => {
            Pure::Const(tables.space_of(values.constant(object)?) as u64)
        }
        (Pure::Call(Routine::FindObject), &[word]) => Pure::Object(captured(word)?),
        // A captured pointer is the start of its own object.
        (Pure::Sub, &[word, start])
            if let Some((Pure::AddressOf, &[object, offset])) = values.def(start)
                && captured(word)? == values.object(object)?
                && is_zero(offset) =>
        {
            Pure::Const(0)
        }
        // A pointer with an empty tag, which would fit it if it were null. That object is as empty.
        (Pure::Select, &[is_null, null, object])
            if let Some((Pure::ICmp(IntCC::Equal), &[word, zero])) = values.def(is_null)
                && captured(word)? == values.object(object)?
                && is_zero(zero)
                && is_zero(null) =>
        {
            Pure::Object(values.object(object)?)
        }
        _ => return None,
    })
}

/// What a load gives, if it is sure to be of a constant's known bytes and cannot fault.
pub fn loaded(action: &Action, args: &[Val], values: &Values, tables: &Tables) -> Option<Vec<u64>> {
    let Action::Load { parts, ordering: None, .. } = action else { return None };
    let contents = tables.objects[values.object(args[0])?].contents.as_deref()?;
    let start = values.constant(args[1]).filter(|start| start.is_multiple_of(action.align()))?;
    let bytes = contents.get(start.try_into().ok()?..)?;
    let read = |&Part { offset, cell }: &Part| {
        let own = bytes.get(offset as usize..(offset + cell.size()) as usize)?;
        Some(cell.extend(own.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
    };
    parts.iter().map(read).collect()
}
