//! Broadcasts by local id, and the block reads and writes of sub-groups.

use refkern_ir::{Among, Builder, Collective, Op, Scalar, Type, Value};

use super::undefined_if;

/// The alignment that the address of a block write needs.
const WRITE_ALIGNMENT: u64 = 16;

/// The `value` of the work-item with a local id of one to three `u64`. One alone is a linear id.
pub fn work_group_broadcast(b: &mut Builder, value: Value, local_id: &[Value]) -> Value {
    let nobody = b.constant(u64::from(u32::MAX));
    let mut linear = local_id.last().copied().unwrap_or(nobody);
    for (dimension, &id) in local_id.iter().enumerate().rev().skip(1) {
        let size = b.indexer(Op::LocalSize, dimension as u32);
        let outer = b.op(Op::Min, &[linear, nobody]);
        let start = b.op(Op::Mul, &[outer, size]);
        let (sum, is_inside) = (b.op(Op::Add, &[start, id]), b.op(Op::Lt, &[id, size]));
        linear = b.op(Op::Choose, &[is_inside, sum, nobody]);
    }
    let linear = b.op(Op::Min, &[linear, nobody]);
    let id = b.convert(linear, Scalar::U32);
    b.collective(Among::WorkGroup, Collective::Broadcast, &[value, id])
}

/// A number or a vector, from a pointer to numbers that the whole sub-group shares.
pub fn block_read(b: &mut Builder, pointer: Value, components: u8) -> Value {
    shared_address(b, pointer);
    let own = b.op(Op::SubGroupLocalId, &[]);
    let indices = block_indices(b, own, components);
    let parts: Vec<Value> = indices.into_iter().map(|index| b.load_at(pointer, index)).collect();
    if let [only] = parts[..] { only } else { b.compose(&parts) }
}

/// Stores a number or a vector where [`block_read`] finds it.
pub fn block_write(b: &mut Builder, pointer: Value, data: Value) {
    let operands = [shared_address(b, pointer), b.constant(WRITE_ALIGNMENT - 1)];
    let operands = [b.op(Op::And, &operands), b.constant(0u64)];
    let (is_misaligned, own) = (b.op(Op::Ne, &operands), b.op(Op::SubGroupLocalId, &[]));
    let why = "the address of a block write is no multiple of 16";
    let own = undefined_if(b, own, is_misaligned, why);
    let components = b.type_of(data).components();
    for (component, index) in (0..).zip(block_indices(b, own, components)) {
        let part = if components == 1 { data } else { b.swizzle(data, &[component]) };
        b.store_at(pointer, index, part);
    }
}

fn shared_address(b: &mut Builder, pointer: Value) -> Value {
    let address = b.bitcast(pointer, Type::U64);
    b.collective(Among::SubGroup, Collective::Uniform, &[address])
}

/// A work-item's components lie a sub-group's size apart.
fn block_indices(b: &mut Builder, first: Value, components: u8) -> Vec<Value> {
    let mut indices = vec![first];
    for before in 0..usize::from(components) - 1 {
        let size = b.op(Op::MaxSubGroupSize, &[]);
        indices.push(b.op(Op::Add, &[indices[before], size]));
    }
    indices
}
