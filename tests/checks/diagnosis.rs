//! A race's message names the order or the scope that is missing, in the same words on each engine.

use refkern::{FindingKind, MemoryKind, NdRange, args};

use crate::{
    engines::{checked, judge},
    expect_none,
};

/// The work-item that reads what work-item 0 wrote. Groups have 4, and sub-groups 2.
const IN_SUB_GROUP: usize = 1;
const IN_GROUP: usize = 2;
const ELSEWHERE: usize = 4;

/// Each test is the reader, lines 6 and 8 of the kernel, and what the race's message must hold.
fn check(tests: &[(usize, &str, &str, &[&str])]) {
    expect_none(tests.iter().flat_map(|&(reader, release, acquire, phrases)| {
        let source = format!(
            "kernel void k(global int *data, global atomic_int *flag) {{
               local atomic_int near; int id = get_global_id(0);
               if (get_local_id(0) == 0) atomic_init(&near, 0);
               barrier(CLK_LOCAL_MEM_FENCE);
               if (id == 0) data[0] = 1;
               {release};
               int other = id == {reader};
               {acquire};
               if (other) data[1] = data[0];
             }}"
        );
        let names = ["relaxed", "acquire", "release", "seq_cst"].map(|x| (x, "memory_order_"));
        let scopes = ["sub_group", "work_group", "device"].map(|x| (x, "memory_scope_"));
        let macros = names.iter().chain(&scopes).map(|(x, prefix)| format!(" -D{x}={prefix}{x}"));
        let options = "-cl-std=CL3.0 -Dstore=atomic_store_explicit -Dload=atomic_load_explicit \
                       -Dfence=atomic_work_item_fence -DGLOBAL=CLK_GLOBAL_MEM_FENCE \
                       -DLOCAL=CLK_LOCAL_MEM_FENCE";
        let options = options.to_owned() + &String::from_iter(macros);
        let program = refkern::compile("k.cl", &source, &options).unwrap_or_else(|e| panic!("{e}"));
        let launch = |device: &refkern::Device| {
            let [data, flag] = [(); 2].map(|()| device.alloc_from(MemoryKind::Shared, &[0i32; 2]));
            let (kernel, range) = (device.kernel(&program, "k")?, NdRange::new([8]).local([4]));
            let (range, args) = (range.sub_group_size(2), args![&data?, &flag?].to_vec());
            let found = device.queue().launch_with(&kernel, range, &args, &checked())?.wait()?;
            let has = |phrase: &&&str| found.findings.iter().any(|f| f.message.contains(**phrase));
            let absent = Vec::from_iter(phrases.iter().filter(|phrase| !has(phrase)));
            anyhow::ensure!(absent.is_empty(), "{absent:?} is not in {:?}", found.findings);
            Ok(found.findings)
        };
        judge(&format!("{release}; {acquire}"), launch, |found| {
            found.iter().all(|finding| finding.kind == FindingKind::DataRace)
        })
    }));
}

const RELEASE: &str = "if (id == 0) store(flag, 1, release, device)";
const ACQUIRE: &str = "if (other) while (!load(flag, acquire, device))";
const WRITE: &str = "if (id == 0) store(flag, 1, relaxed, device)";
const READ: &str = "if (other) while (!load(flag, relaxed, device))";

#[test]
fn it_names_a_missing_order() {
    let no_release = "the atomic on line 6 is relaxed; to order them it needs release order";
    let no_acquire = "the atomic on line 8 is relaxed; to order them it needs acquire order";
    let wrong_way = "if (id == 0) atomic_fetch_add_explicit(flag, 1, acquire, device)";
    check(&[
        (ELSEWHERE, WRITE, ACQUIRE, &[no_release, "at device scope"]),
        (IN_GROUP, RELEASE, READ, &[no_acquire, "an acquire fence after it, at work-group scope"]),
        (ELSEWHERE, WRITE, READ, &[no_release, no_acquire]),
        (
            ELSEWHERE,
            wrong_way,
            ACQUIRE,
            &["line 6 has acquire order; to order them it needs release"],
        ),
        (ELSEWHERE, &format!("{WRITE}; fence(GLOBAL, release, device)"), ACQUIRE, &[no_release]),
    ]);
}

#[test]
fn it_names_a_scope_that_is_too_narrow_or_unequal() {
    let release = |scope| format!("fence(GLOBAL, release, {scope}); {WRITE}");
    let acquire = |scope| format!("{READ}; fence(GLOBAL, acquire, {scope})");
    let groups = "the release fence on line 6 has work-group scope, and the work-items are in \
                  different groups; it needs device scope";
    let sub_groups = "the acquire fence on line 8 has sub-group scope, and the work-items are in \
                      different sub-groups; it needs work-group scope";
    let unequal = "the release fence on line 6 has work-group scope and the atomic on line 8 has \
                   device scope; the two must be equal";
    check(&[
        (ELSEWHERE, &release("work_group"), ACQUIRE, &[groups]),
        (IN_GROUP, &release("work_group"), &acquire("sub_group"), &[sub_groups]),
        (IN_GROUP, &release("work_group"), ACQUIRE, &[unequal]),
    ]);
}

#[test]
fn it_names_the_scopes_of_two_atomics_that_race() {
    let write = |scope| format!("if (id == 0) store(flag, 1, relaxed, {scope})");
    let read = "if (other) load(flag, relaxed, device)";
    let narrow = "not inclusive; the atomic on line 6 has work-group scope, and the work-items are \
                  in different groups; it needs device scope";
    let unequal = "line 6 has sub-group scope and the atomic on line 8 has device scope";
    check(&[
        (ELSEWHERE, &write("work_group"), read, &[narrow]),
        (IN_SUB_GROUP, &write("sub_group"), read, &[unequal]),
    ]);
}

#[test]
fn it_names_the_wrong_memory() {
    let release = "if (id == 0) store(&near, 1, release, work_group)";
    let acquire = "if (other) load(&near, acquire, work_group)";
    let flags = "the flags of the release fence on line 6 do not name global memory";
    check(&[
        (IN_GROUP, release, acquire, &["an atomic in local memory orders only local memory"]),
        (ELSEWHERE, release, acquire, &["line 6 is in local memory, which groups do not share"]),
        (ELSEWHERE, &format!("fence(LOCAL, release, device); {WRITE}"), ACQUIRE, &[flags]),
    ]);
}

#[test]
fn it_says_what_an_acquire_must_read() {
    let elsewhere = "if (other) load(flag + 1, acquire, device)";
    let fails = "int seen = 7; if (other) \
                 atomic_compare_exchange_strong_explicit(flag, &seen, 2, acquire, relaxed, device)";
    check(&[
        (ELSEWHERE, RELEASE, elsewhere, &["only for an acquire that reads from its release"]),
        (ELSEWHERE, RELEASE, fails, &["compare-exchange on line 8 does not acquire when it fails"]),
    ]);
}

#[test]
fn it_says_what_orders_a_sub_group() {
    let own = "the `sub_group_barrier` on line 6 makes only its own sub-group wait";
    check(&[
        (IN_SUB_GROUP, "", "", &["lock step orders nothing", "`sub_group_barrier`"]),
        (IN_SUB_GROUP, "sub_group_barrier(LOCAL)", "", &["`barrier` on global memory"]),
        (IN_GROUP, "sub_group_barrier(GLOBAL)", "", &[own]),
    ]);
}
