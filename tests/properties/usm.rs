//! Unified memory: interior pointers, arguments that alias, and pointers stored in memory.

use proptest::{collection::vec, prelude::*, sample::select};
use refkern::{Kernel, LaunchOptions, MemoryKind, NdRange, args};

use crate::{
    check,
    engines::{Engine, compile, left_out},
};

on_every_engine!(
    interior_pointers_reach_their_whole_allocation,
    aliasing_arguments_see_each_other,
    stored_pointers_are_followed,
);

const SOURCE: &str = "
kernel void shift(global int *to, global const int *from, long step) {
    long i = get_global_id(0);
    to[i] = 3 * from[i + step];
}

kernel void twice(global int *a, global int *b, global long *distance) {
    size_t i = get_global_id(0);
    a[2 * i] += 1;
    b[2 * i] *= 2;
    a[2 * i] += 1;
    if (i == 0) *distance = b - a;
}

typedef struct Node { global struct Node *next; global int *value; } Node;

kernel void walk(global Node *nodes, global int *sums, global ulong *lasts) {
    size_t i = get_global_id(0);
    int sum = 0;
    global int *last = 0;
    for (global Node *node = nodes + i; node; node = node->next) {
        last = node->value;
        sum += *last;
    }
    sums[i] = sum;
    lasts[i] = (ulong)last;
}";

fn kernels(engines: &[Engine], name: &str) -> Vec<Kernel> {
    let program = compile(SOURCE);
    engines.iter().map(|engine| engine.kernel(&program, name)).collect()
}

fn kinds() -> impl Strategy<Value = MemoryKind> {
    select(MemoryKind::ALL.to_vec())
}

/// One local size, so that a device compiles once.
fn singly(count: usize) -> NdRange {
    NdRange::new([count]).local([1])
}

fn numbers(len: usize) -> Vec<i32> {
    (0..len as i32).map(|i| i * i - 50).collect()
}

/// `from` points anywhere in its allocation, the end too, and the kernel steps back or on from it.
fn interior_pointers_reach_their_whole_allocation(engines: &[Engine]) {
    const LEN: usize = 128;
    let kernels = kernels(engines, "shift");
    let inputs = (kinds(), kinds(), 1..64usize, 0..64usize, 0..=LEN, 0..64usize);
    check(64, inputs, |(to_kind, from_kind, count, to_at, from_at, first_read)| {
        let (source, mut wanted) = (numbers(LEN), vec![-1; LEN]);
        (0..count).for_each(|i| wanted[to_at + i] = 3 * source[first_read + i]);
        for (engine, kernel) in engines.iter().zip(&kernels) {
            let to = engine.device.alloc_from(to_kind, &[-1; LEN])?;
            let from = engine.device.alloc_from(from_kind, &source)?.slice(from_at..)?.read_only();
            let args = args![to.slice(to_at..)?, from, first_read as i64 - from_at as i64];
            engine.expect_clean(&engine.device.queue().launch(kernel, singly(count), args)?)?;
            engine.expect_equal(&to.to_vec()?, &wanted)?;
        }
        Ok(())
    });
}

/// The two arguments are the same pointer, or take turns along one allocation.
fn aliasing_arguments_see_each_other(engines: &[Engine]) {
    let kernels = kernels(engines, "twice");
    let inputs = (kinds(), 1..50usize, 1..9usize, -1..=1isize);
    check(64, inputs, |(kind, count, a, distance)| {
        let (b, before) = (a.strict_add_signed(distance), numbers(110));
        let mut wanted = before.clone();
        for i in 0..count {
            wanted[a + 2 * i] += 1;
            wanted[b + 2 * i] *= 2;
            wanted[a + 2 * i] += 1;
        }
        for (engine, kernel) in engines.iter().zip(&kernels) {
            let both = engine.device.alloc_from(kind, &before)?;
            let seen = engine.device.alloc::<i64>(kind, 1)?;
            let args = args![both.slice(a..)?, both.slice(b..)?, &seen];
            engine.expect_clean(&engine.device.queue().launch(kernel, singly(count), args)?)?;
            engine.expect_equal(&both.to_vec()?, &wanted)?;
            engine.expect_equal(&seen.to_vec()?, &[distance as i64])?;
        }
        Ok(())
    });
}

/// Linked lists of different lengths, whose values lie in allocations that are no argument.
fn stored_pointers_are_followed(engines: &[Engine]) {
    const POOL: usize = 10;
    if let Some(engine) = engines.iter().find(|engine| !engine.device.info().has_addresses) {
        return left_out("stored pointers", format_args!("{engine} has no shared virtual memory"));
    }
    let kernels = kernels(engines, "walk");
    // A node is how far on its successor is, and the pool and the place of its value.
    check(64, vec((1..12usize, 0..3usize, 0..POOL), 1..45), |links| {
        let successor = |&node: &usize| Some(node + links[node].0).filter(|&n| n < links.len());
        let list = |first| std::iter::successors(Some(first), successor);
        let value = |pool: usize, at: usize| numbers(3 * POOL)[pool * POOL + at];
        for (engine, kernel) in engines.iter().zip(&kernels) {
            let (device, count) = (&engine.device, links.len());
            let (mut options, mut pools) = (LaunchOptions::new(), Vec::new());
            for (pool, kind) in MemoryKind::ALL.into_iter().enumerate() {
                pools.push(
                    device
                        .alloc_from(kind, &Vec::from_iter((0..POOL).map(|at| value(pool, at))))?,
                );
                options = options.reach(&pools[pool].read_only());
            }
            let address =
                |node: usize| pools[links[node].1].address().unwrap() + 4 * links[node].2 as u64;
            let nodes = device.alloc::<[u64; 2]>(MemoryKind::Shared, count)?;
            for (node, fields) in nodes.write()?.iter_mut().enumerate() {
                let next = successor(&node).map(|next| nodes.address().unwrap() + 16 * next as u64);
                *fields = [next.unwrap_or(0), address(node)];
            }
            let sums = device.alloc::<i32>(MemoryKind::Host, count)?;
            let lasts = device.alloc::<u64>(MemoryKind::Host, count)?;
            let args = args![&nodes, &sums, &lasts];
            engine.expect_clean(&device.queue().launch_with(
                kernel,
                singly(count),
                args,
                &options,
            )?)?;

            let sum = |first| list(first).map(|n| value(links[n].1, links[n].2)).sum();
            engine.expect_equal(&sums.read()?, &Vec::from_iter((0..count).map(sum)))?;
            for (first, &last) in lasts.read()?.iter().enumerate() {
                let node = list(first).last().unwrap();
                prop_assert_eq!(last, address(node), "{}", engine);
                let kind = device.pointer_info(last).map(|info| info.kind);
                prop_assert_eq!(kind, Some(MemoryKind::ALL[links[node].1]));
            }
        }
        Ok(())
    });
}
