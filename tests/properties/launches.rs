//! Launches of every shape, against the specification's formulas.

use proptest::{collection::vec, prelude::*};
use refkern::{
    Arg, Grid, Kernel, MemoryKind, NdRange, Program, Status, args,
    ir::{Builder, FENCE_LOCAL, Module, Op, Scalar, Space, Type},
};

use crate::{
    check, deviations,
    engines::{self, Engine, compile},
};

on_every_engine!(
    indexers_match_the_model,
    indexers_match_the_model_after_a_barrier,
    groups_cooperate
);

/// Launches with a size that no gang width divides, an offset or an automatic local size.
fn ranges() -> impl Strategy<Value = NdRange> {
    let offset = || prop_oneof![2 => Just(0usize), 2 => 0..100usize, 1 => Just((1 << 32) - 3)];
    let dimension = |local: usize, groups: usize| (1..=local, 1..=groups, offset());
    let shape = prop_oneof![
        vec(dimension(70, 9), 1),
        vec(dimension(15, 4), 2),
        vec(dimension(6, 3), 3),
        // A prime count of groups of one work-item.
        vec((Just(1), prop::sample::select(vec![31, 257, 1021]), offset()), 1),
    ];
    (shape, any::<bool>()).prop_map(|(shape, is_automatic)| {
        let each =
            |size: fn(&(usize, usize, usize)) -> usize| Vec::from_iter(shape.iter().map(size));
        let range = NdRange::new(each(|d| d.0 * d.1)).offset(each(|d| d.2));
        if is_automatic { range } else { range.local(each(|d| d.0)) }
    })
}

/// Each local size is compiled anew, which takes a device longest.
fn cases(engines: &[Engine]) -> u32 {
    if engines[0].is_own { 32 } else { 16 }
}

const OVERALL: [Op; 3] = [Op::WorkDim, Op::GlobalLinearId, Op::LocalLinearId];
const BY_DIMENSION: [Op; 7] = [
    Op::GlobalId,
    Op::LocalId,
    Op::GroupId,
    Op::GlobalSize,
    Op::LocalSize,
    Op::NumGroups,
    Op::GlobalOffset,
];
/// Each indexer is asked about these, and then about a dimension that differs between work-items.
const DIMENSIONS: [u32; 5] = [0, 1, 2, 3, u32::MAX];
const FIELDS: usize = OVERALL.len() + BY_DIMENSION.len() * (DIMENSIONS.len() + 1);

/// Each work-item adds all that it can ask to its own record, so that a second run shows.
fn indexer_program(has_barrier: bool) -> Program {
    let mut module = Module::default();
    let mut b = Builder::kernel(&mut module, "indexers");
    let out = b.pointer_param("out", Space::Global, Type::U64);
    let place = b.op(Op::GlobalLinearId, &[]);
    if has_barrier {
        b.barrier(FENCE_LOCAL);
    }
    let (fields, five) = (b.constant(FIELDS as u64), b.constant(5u64));
    let (first, varying) = (b.op(Op::Mul, &[place, fields]), b.op(Op::Rem, &[place, five]));
    let (record, varying) = (b.offset(out, first), b.convert(varying, Scalar::U32));
    let mut answers = OVERALL.map(|op| b.op(op, &[])).to_vec();
    for op in BY_DIMENSION {
        answers.extend(DIMENSIONS.map(|dimension| b.indexer(op, dimension)));
        answers.push(b.op(op, &[varying]));
    }
    for (field, answer) in (0u64..).zip(answers) {
        let (field, answer) = (b.constant(field), b.convert(answer, Scalar::U64));
        let old = b.load_at(record, field);
        let new = b.op(Op::Add, &[old, answer]);
        b.store_at(record, field, new);
    }
    b.finish();
    Program::new(module.verify().unwrap())
}

/// The work-items' ids less the offset, in the order of their global linear ids.
fn places(grid: &Grid) -> impl Iterator<Item = [u64; 3]> + use<> {
    let [xs, ys, zs] = grid.global;
    (0..zs).flat_map(move |z| (0..ys).flat_map(move |y| (0..xs).map(move |x| [x, y, z])))
}

fn local_linear_id([x, y, z]: [u64; 3], [xs, ys, zs]: [u64; 3]) -> u64 {
    (z % zs * ys + y % ys) * xs + x % xs
}

/// The indexer and the dimension behind an element of the records.
fn question(at: usize) -> (Op, u32) {
    let (item, field, asked) = (at / FIELDS, at % FIELDS, DIMENSIONS.len() + 1);
    let Some(field) = field.checked_sub(OVERALL.len()) else { return (OVERALL[field], 0) };
    (BY_DIMENSION[field / asked], *DIMENSIONS.get(field % asked).unwrap_or(&(item as u32 % 5)))
}

fn indexer_model(grid: &Grid) -> Vec<u64> {
    let answer = |linear: usize, place: [u64; 3], (op, d): (Op, usize)| match op {
        Op::WorkDim => grid.dims.into(),
        Op::GlobalLinearId => linear as u64,
        Op::LocalLinearId => local_linear_id(place, grid.local),
        Op::GlobalSize | Op::LocalSize | Op::NumGroups if d >= grid.dims as usize => 1,
        _ if d >= grid.dims as usize => 0,
        Op::GlobalId => place[d] + grid.offset[d],
        Op::LocalId => place[d] % grid.local[d],
        Op::GroupId => place[d] / grid.local[d],
        Op::GlobalSize => grid.global[d],
        Op::LocalSize => grid.local[d],
        Op::NumGroups => grid.global[d] / grid.local[d],
        _ => grid.offset[d],
    };
    let mut records = Vec::new();
    for (linear, place) in places(grid).enumerate() {
        let questions = (0..FIELDS).map(|field| question(linear * FIELDS + field));
        records.extend(questions.map(|(op, d)| answer(linear, place, (op, d as usize))));
    }
    records
}

fn indexers_match_the_model(engines: &[Engine]) {
    check_indexers(engines, &indexer_program(false));
}

fn indexers_match_the_model_after_a_barrier(engines: &[Engine]) {
    check_indexers(engines, &indexer_program(true));
}

fn check_indexers(engines: &[Engine], program: &Program) {
    let kernels: Vec<Kernel> = engines.iter().map(|e| e.kernel(program, "indexers")).collect();
    let reference = engines::interpreter().kernel(program, "indexers");
    check(cases(engines), ranges(), |range| {
        for (engine, kernel) in engines.iter().zip(&kernels) {
            let grid = kernel.grid(&range)?.unwrap();
            prop_assert!(!engine.is_own || Some(grid) == reference.grid(&range)?, "{engine}");
            // Idle lanes of the last gang would write into the spare records.
            let mut wanted = indexer_model(&grid);
            wanted.extend([0; 32 * FIELDS]);
            let out = engine.device.alloc_from(MemoryKind::Device, &vec![0u64; wanted.len()])?;
            engine.expect_clean(&engine.device.queue().launch(kernel, &range, args![&out])?)?;
            for (at, (got, wanted)) in out.to_vec()?.into_iter().zip(wanted).enumerate() {
                let (item, (op, d)) = (at / FIELDS, question(at));
                let is_known =
                    || deviations::is_known(engine, op, &[d.into()], wanted as f64, got as f64);
                prop_assert!(
                    got == wanted || is_known(),
                    "{engine}: {op:?}({d}) is {got} in record {item}, not {wanted}"
                );
            }
        }
        Ok(())
    });
}

const COOPERATING: &str = "
size_t flat(size_t x, size_t y, size_t z, size_t xs, size_t ys) { return (z * ys + y) * xs + x; }
size_t place(uint d) { return get_global_id(d) - get_global_offset(d); }

kernel void cooperate(global const uint *in, global uint2 *out, global uint *total, local uint *tile) {
    local uint sum;
    size_t size = get_local_size(0) * get_local_size(1) * get_local_size(2);
    size_t me = flat(get_local_id(0), get_local_id(1), get_local_id(2),
                     get_local_size(0), get_local_size(1));
    size_t i = flat(place(0), place(1), place(2), get_global_size(0), get_global_size(1));
    if (me == 0) sum = 0;
    tile[me] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    uint opposite = tile[size - 1 - me];
    atomic_add(&sum, opposite);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = (uint2)(opposite, sum);
    if (me == size - 1) atomic_add(total, sum);
}";

/// Each work-item learns the input of the one opposite it in its group, and the group's sum.
fn groups_cooperate(engines: &[Engine]) {
    let program = compile(COOPERATING);
    let kernels: Vec<Kernel> = engines.iter().map(|e| e.kernel(&program, "cooperate")).collect();
    let input = |[x, y, z]: [u64; 3]| ((x + 1) * 7919 + y * y * 104_729 + z * 31) as u32 % 50_000;
    check(cases(engines), ranges(), |range| {
        for (engine, kernel) in engines.iter().zip(&kernels) {
            let grid = kernel.grid(&range)?.unwrap();
            let result = |place: [u64; 3]| {
                let first = [0, 1, 2].map(|d| place[d] - place[d] % grid.local[d]);
                let members = places(&Grid { global: grid.local, ..grid });
                let sum = members.map(|local| input([0, 1, 2].map(|d| first[d] + local[d]))).sum();
                [input([0, 1, 2].map(|d| 2 * first[d] + grid.local[d] - 1 - place[d])), sum]
            };
            let (inputs, device) = (Vec::from_iter(places(&grid).map(input)), &engine.device);
            let out = device.alloc::<[u32; 2]>(MemoryKind::Shared, inputs.len())?;
            let total = device.alloc_from(MemoryKind::Host, &[0u32])?;
            let tile = Arg::local_bytes(4 * grid.group_size() as usize);
            let args = args![device.alloc_from(MemoryKind::Device, &inputs)?, &out, &total, tile];
            engine.expect_clean(&device.queue().launch(kernel, &range, args)?)?;
            engine.expect_equal(&out.read()?, &Vec::from_iter(places(&grid).map(result)))?;
            engine.expect_equal(&total.read()?, &[inputs.iter().sum()])?;
        }
        Ok(())
    });
}

/// Every thread of rayon's global pool waits for a launch that a queue's own thread has begun.
/// An engine that needed that pool would never finish.
#[test]
fn launches_end_while_the_callers_pool_is_busy() {
    let program = indexer_program(false);
    for engine in engines::own() {
        let kernel = engine.kernel(&program, "indexers");
        rayon::broadcast(|_| {
            let out =
                engine.device.alloc_from(MemoryKind::Device, &vec![0u64; 4096 * FIELDS]).unwrap();
            let launch = engine.device.queue().launch(&kernel, 4096, args![&out]).unwrap();
            while launch.status() == Status::Queued {
                std::thread::yield_now();
            }
            engine.expect_clean(&launch).unwrap();
        });
    }
}
