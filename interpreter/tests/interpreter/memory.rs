//! Pointers, their objects, and the faults of an access.

use refkern_runtime::{
    Arg,
    FindingKind::{ConstWrite, Misaligned, OutOfBounds},
    LaunchOptions, NdRange, args,
};

use super::{Rig, faults, run, run_clean};

#[test]
fn each_kind_of_object_has_its_bounds() {
    let text = "const @before: [i32; 2] = {1, 2} const @after: [i32; 2] = {3, 4}
        kernel @k(%out: *global i32) { local $l: [i32; 2] local $m: i32 var $p: [i32; 2] var $q: i32
            store(offset(%out, 0), load(element(&@before, 2)))
            store(element(&$l, 2), 7)
            store(element(&$p, 2), 7)
            store(offset(%out, 1), add(load(&$m), load(&$q)))
            store(offset(%out, 2), load(offset(zero<*global i32>(), 1)))
            store(bitcast<*global i32x2>(offset(%out, 3)), 7)
            store(offset(%out, -1i8), 7)
        }";
    let (out, report) = run(text, 1, &[9i32; 4]);
    assert_eq!(out, [0, 0, 0, 9]);
    assert_eq!(faults(&report), [3, 4, 5, 7, 8, 9].map(|line| (OutOfBounds, vec![line])));
    let messages: Vec<&str> = report.findings.iter().map(|finding| &*finding.message).collect();
    assert_eq!(messages[0], "4-byte read at byte 8 of the constant `before`, which has 8 bytes");
    assert_eq!(messages[3], "4-byte read through a null pointer");
    assert_eq!(messages[5], "4-byte write at byte -4 of the argument `out`, which has 16 bytes");
}

#[test]
fn a_site_is_reported_once_by_its_lowest_work_item() {
    let text = "kernel @k(%out: *global u8) { store(offset(%out, global_id(0)), 1) }";
    let (_, report) = run(text, NdRange::new([4096]).local([8]), &[0u8; 100]);
    let found: Vec<_> =
        report.findings.iter().map(|f| (f.work_item.unwrap().global, f.count)).collect();
    assert_eq!(found, [([100, 0, 0], 3996)]);
}

#[test]
fn a_pointer_keeps_its_object_wherever_it_goes() {
    let text = "fn @same(%p: *global i32) -> *global i32 { return %p }
        kernel @k(%a: *global i32, %b: *global i32) {
            var $far: *global i32 = @same(choose(true, offset(%a, 1000000), %b))
            store(offset($far, -1000000), 5)
            store(offset(%a, ptr_diff(%b, %a)), 6)
        }";
    let rig = Rig::new(text);
    let (a, b) = (rig.buffer(&[0i32]), rig.buffer(&[0i32]));
    assert_eq!(faults(&rig.launch(1, args![&a, &b])), [(OutOfBounds, vec![5])]);
    assert_eq!([a.to_vec().unwrap(), b.to_vec().unwrap()], [[5], [0]]);
}

#[test]
fn a_loaded_pointer_finds_its_object_even_from_its_end() {
    let text = "const @table: [i32; 2] = {10, 20}
        const @end: *constant i32 = &@table at 8
        kernel @k(%out: *global i32) {
            var $pair: [i32; 2]
            var $stored: *private i32
            store(element(&$pair, 1), load(offset(load(&@end), -1)))
            store(&$stored, element(&$pair, 2))
            %end = bitcast<*global i32>(add(bitcast<u64>(%out), 4))
            store(offset(%end, -1), load(offset($stored, -1)))
        }";
    assert_eq!(run_clean(text, 1, &[0i32]), [20]);
}

#[test]
fn look_up_sees_only_what_the_launch_holds() {
    let mut rig = Rig::new("kernel @k(%link: *global *global i32) { store(load(%link), 1) }");
    let target = rig.buffer(&[0i32]);
    let link = rig.buffer(&[target.address().unwrap()]);
    assert_eq!(faults(&rig.launch(1, args![&link])), [(OutOfBounds, vec![1])]);
    rig.options = LaunchOptions::new().reach(&target.read_only());
    assert_eq!(faults(&rig.launch(1, args![&link])), [(ConstWrite, vec![1])]);
    assert_eq!(target.to_vec().unwrap(), [0]);
    rig.options = LaunchOptions::new().reach(&target);
    assert_eq!(rig.launch(1, args![&link]).findings, []);
    assert_eq!(target.to_vec().unwrap(), [1]);
}

#[test]
fn a_sub_buffer_has_bounds_of_its_own_and_a_slice_has_none() {
    let rig = Rig::new("kernel @k(%p: *global u8) { store(%p, 1) store(offset(%p, -1), 1) }");
    let whole = rig.buffer(&[0u8; 512]);
    assert_eq!(rig.launch(1, args![whole.slice(2..3).unwrap()]).findings, []);
    let report = rig.launch(1, args![whole.sub_buffer(256..).unwrap()]);
    assert_eq!(faults(&report), [(OutOfBounds, vec![1])]);
    let written = (0..).zip(whole.to_vec().unwrap()).filter(|&(_, byte)| byte == 1);
    assert_eq!(written.map(|(at, _)| at).collect::<Vec<_>>(), [1, 2, 255, 256]);
}

#[test]
fn read_only_memory_stays_as_it_is() {
    let text = "const @c: i32 = 3
        kernel @k(%in: *global i32, %out: *global i32) {
            store(%in, 1)
            atomic.add(%in, 1)
            store(bitcast<*global i32>(bitcast<u64>(&@c)), 1)
            store(%out, add(load(%in), load(&@c)))
        }";
    let rig = Rig::new(text);
    let (input, out) = (rig.buffer(&[40i32]), rig.buffer(&[0i32]));
    let report = rig.launch(1, args![input.read_only(), &out]);
    assert_eq!(faults(&report), [3, 4, 5].map(|line| (ConstWrite, vec![line])));
    assert_eq!(out.to_vec().unwrap(), [43]);
}

#[test]
fn aggregates_are_their_bytes_and_a_three_vector_leaves_its_fourth_component() {
    let text = "struct #S { flag: bool, wide: u16 }
        kernel @k(%out: *global u8, %s: #S) {
            var $copy: #S = %s
            store(bitcast<*global #S>(%out), $copy)
            store(bitcast<*global u8x3>(offset(%out, 4)), splat<u8x3>(convert<u8>(load(field(&$copy, flag)))))
            store(bitcast<*global u16>(offset(%out, 8)), load(field(&$copy, wide)))
        }";
    let rig = Rig::new(text);
    let out = rig.buffer(&[9u8; 10]);
    assert_eq!(rig.launch(1, &[Arg::from(&out), Arg::bytes(&[64, 2, 3, 4])]).findings, []);
    assert_eq!(out.to_vec().unwrap(), [64, 2, 3, 4, 1, 1, 1, 9, 3, 4]);
}

#[test]
fn atomics_give_the_old_value_and_store_the_new() {
    for (op, operands, new) in [
        ("add", "2147483647", 2147483641),
        ("sub", "3", -9),
        ("min", "3", -6),
        ("max", "3", 3),
        ("and", "3", 2),
        ("or", "3", -5),
        ("xor", "3", -7),
        ("xchg", "3", 3),
        ("cmpxchg", "-6, 3", 3),
        ("cmpxchg", "3, 4", -6),
    ] {
        let body = format!("store(offset(%p, 1), atomic.{op}(%p, {operands}))");
        let text = format!("kernel @k(%p: *global i32) {{ {body} }}");
        assert_eq!(run_clean(&text, 1, &[-6i32, 0]), [new, -6], "{op}");
    }
}

#[test]
fn no_atomic_update_is_lost_between_threads() {
    let text = "kernel @k(%sum: *global u64) { atomic.add(%sum, global_id(0)) }";
    assert_eq!(run_clean(text, NdRange::new([200_000]).local([8]), &[0u64]), [19_999_900_000]);
}

#[test]
fn a_misaligned_atomic_gives_zero_and_changes_nothing() {
    let text = "kernel @k(%p: *global u32) {
        %old = atomic.add(bitcast<*global u64>(offset(%p, 1)), 1)
        store(%p, convert<u32>(%old))
    }";
    let (data, report) = run(text, 1, &[7u32; 4]);
    assert_eq!((data, faults(&report)), (vec![0, 7, 7, 7], vec![(Misaligned, vec![2])]));
}
