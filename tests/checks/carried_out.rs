//! A check does not change a result: a faulty access to memory that the program owns takes place.

use anyhow::Result;
use refkern::{Buffer, Device, FindingKind, MemoryKind, args};

use crate::engines::{self, checked, sites};

const SOURCE: &str = "\
kernel void put(global int *p, int at) { p[at] = 7; }
kernel void get(global int *p, int at) { p[0] = p[at] + 1; }
kernel void add(global int *p, int at) { atomic_add(p + at, 7); }
kernel void member(global int *p, int at) { ((global struct { int a[1], b; } *)p)->a[at] = 7; }
kernel void view(global int *p, int at) { global int *both[2] = {p, p}; both[at & 1][at] = 7; }
kernel void ended(global int *p, int at) { int *q; { int x = 7; q = &x; } p[at] = *q; }
";

/// Runs a kernel on a view of `[0, 1, 2, 3]`, on every engine and in both modes.
#[track_caller]
fn check(
    (name, at): (&str, i32),
    view: impl Fn(&Buffer<i32>) -> refkern::Result<Buffer<i32>>,
    kind: FindingKind,
    wanted: [i32; 4],
) -> Result<()> {
    let program = refkern::compile("carried_out.cl", SOURCE, "")?;
    let run = |device: &Device, is_checked| -> Result<_> {
        let buffer = device.alloc_from(MemoryKind::Shared, &[0, 1, 2, 3])?;
        let (kernel, options) = (device.kernel(&program, name)?, checked().checked(is_checked));
        let event =
            device.queue().launch_with(&kernel, [1], args![view(&buffer)?, at], &options)?;
        let kinds: Vec<_> = sites(&event.wait()?.findings).into_iter().map(|site| site.0).collect();
        Ok((kinds, buffer.to_vec()?))
    };
    for engine in engines::all() {
        assert_eq!(run(&engine.device, true)?, (vec![kind], wanted.to_vec()), "{}", engine.name);
        assert_eq!(run(&engine.device, false)?.1, wanted, "{} in fast mode", engine.name);
    }
    Ok(())
}

#[test]
fn an_access_past_a_sub_buffer_reaches_its_parent() -> Result<()> {
    let (middle, kind) = (|all: &Buffer<i32>| all.sub_buffer(1..3), FindingKind::OutOfBounds);
    check(("put", 2), middle, kind, [0, 1, 2, 7])?;
    check(("put", -1), middle, kind, [7, 1, 2, 3])?;
    check(("get", 2), middle, kind, [0, 4, 2, 3])?;
    check(("add", 2), middle, kind, [0, 1, 2, 10])?;
    check(("view", 2), middle, kind, [0, 1, 2, 7])?;
    check(("put", 3), middle, kind, [0, 1, 2, 3])
}

#[test]
fn a_store_that_is_only_reported_takes_place() -> Result<()> {
    let (reporting, kind) =
        (|all: &Buffer<i32>| Ok(all.reporting_stores()), FindingKind::ConstWrite);
    check(("put", 1), reporting, kind, [0, 7, 2, 3])?;
    check(("add", 1), reporting, kind, [0, 8, 2, 3])?;
    check(("view", 1), reporting, kind, [0, 7, 2, 3])?;
    check(("put", 1), |all| Ok(all.read_only()), kind, [0, 1, 2, 3])
}

#[test]
fn so_do_accesses_to_the_next_member_and_to_an_ended_variable() -> Result<()> {
    let whole = |all: &Buffer<i32>| Ok(all.clone());
    check(("member", 1), whole, FindingKind::OutOfBounds, [0, 7, 2, 3])?;
    check(("ended", 2), whole, FindingKind::UseAfterFree, [0, 1, 7, 3])
}
