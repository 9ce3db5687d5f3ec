//! Running one op over rows of operands.

use refkern_ir::{Form, Op, Scalar, Type};
use refkern_runtime::Arg;

use super::Rig;

/// The result's components. `columns` has each operand's components; they are cycled to fill whole
/// vectors.
pub fn apply(op: Op, t: Type, columns: &[Vec<u64>]) -> Vec<u64> {
    let name = |ty: Type| refkern_ir::Types::default().describe(ty);
    let types: Vec<Type> = op.info().operands.iter().map(|s| s.resolve(t).unwrap()).collect();
    let result = op.result_type(&types).unwrap();
    let (mut params, mut operands) = (String::new(), Vec::new());
    for (n, &ty) in types.iter().enumerate() {
        params += &format!(", %in{n}: *global {}", name(ty));
        operands.push(format!("load(offset(%in{n}, global_id(0)))"));
    }
    let rig = Rig::new(&format!(
        "kernel @k(%out: *global {}{params}) {{ store(offset(%out, global_id(0)), {}({})) }}",
        name(result),
        op.name(),
        operands.join(", ")
    ));
    let items = columns[0].len().div_ceil(t.components().into());
    let out = rig.buffer(&pack(result, &[0], items));
    let mut args = vec![Arg::from(&out)];
    args.extend(types.iter().zip(columns).map(|(&ty, c)| rig.buffer(&pack(ty, c, items)).into()));
    assert_eq!(rig.launch(items, &args).findings, []);
    unpack(result, &out.to_vec().unwrap())
}

/// The bytes of one component, and of the whole with its padding.
fn sizes(ty: Type) -> (usize, usize) {
    let component = ty.scalar().unwrap().size() as usize;
    (component, component * usize::from(ty.components()).next_power_of_two())
}

fn pack(ty: Type, components: &[u64], items: usize) -> Vec<u8> {
    let (component_size, size) = sizes(ty);
    let (mut bytes, mut components) = (vec![0; items * size], components.iter().cycle());
    for item in bytes.chunks_mut(size) {
        for (place, component) in
            item.chunks_mut(component_size).take(ty.components().into()).zip(&mut components)
        {
            place.copy_from_slice(&component.to_le_bytes()[..component_size]);
        }
    }
    bytes
}

fn unpack(ty: Type, bytes: &[u8]) -> Vec<u64> {
    let (component_size, size) = sizes(ty);
    let components = bytes
        .chunks(size)
        .flat_map(|item| item.chunks(component_size).take(ty.components().into()));
    components
        .map(|component| component.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
        .collect()
}

/// Every combination of `values` for `count` operands, as columns.
pub fn combinations(values: &[u64], count: usize) -> Vec<Vec<u64>> {
    let n = values.len();
    let column = |c| (0..n.pow(count as u32)).map(|row| values[row / n.pow(c) % n]).collect();
    (0..count as u32).map(column).collect()
}

#[test]
fn every_op_runs_at_every_type_and_its_components_match_its_scalars() {
    let values = [0, 1, 0x3c00, 0xc049_0fdb, 0x4005_bf0a_8b14_5769, u64::MAX];
    for &op in Op::ALL.iter().filter(|op| op.info().form != Form::Indexer) {
        let info = op.info();
        let columns = combinations(&values, info.operands.len());
        for scalar in Scalar::ALL.into_iter().filter(|&scalar| scalar != Scalar::Bool) {
            let mut of_scalars = None;
            for components in [1, 2, 3, 4, 8, 16] {
                let t = Type::with_components(scalar, components);
                if !info.class.contains(t) {
                    continue;
                }
                let results = apply(op, t, &columns);
                let is_componentwise =
                    info.result.resolve(t).is_some_and(|ty| ty.components() == components)
                        && !matches!(op, Op::Normalize | Op::FastNormalize | Op::Cross)
                        && !matches!(op, Op::Choose | Op::Select)
                        && !info.operands.contains(&refkern_ir::Shape::U32);
                let truth = info.result == refkern_ir::Shape::Truth;
                let of_scalars = of_scalars.get_or_insert_with(|| results.clone());
                let widened =
                    |bits: u64| if truth && components > 1 { bits * scalar.mask() } else { bits };
                let same = of_scalars
                    .iter()
                    .zip(&results)
                    .all(|(&one, &component)| widened(one) == component);
                assert!(same || !is_componentwise, "{op:?} of {t:?}");
            }
        }
    }
}
