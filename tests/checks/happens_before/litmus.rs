//! Litmus tests. The answers are model-labelled, from the OpenCL API specification's "Memory
//! Ordering Rules" and, for hand-offs, from `docs/races.md`. See `script` for how steps are written.

use refkern::FindingKind;

use self::Answer::{Clean, HandOff, Race};
use super::script;
use crate::{
    engines::{Labels, judge_labels},
    expect_none,
};

/// A race is between the steps that end in `!`.
#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Clean,
    Race,
    HandOff,
}

/// Each test is its rule, its answer, and its steps with `;` between them.
fn check(tests: &[(&str, Answer, impl AsRef<str>)]) {
    expect_none(tests.iter().flat_map(|(rule, answer, steps)| {
        let steps: Vec<&str> = steps.as_ref().split(';').collect();
        let marked = (0..steps.len()).filter(|&step| steps[step].ends_with('!'));
        let mut wanted = Labels::new();
        if *answer != Clean {
            let lines = marked.map(script::line_of).collect();
            wanted.insert((FindingKind::DataRace, lines, *answer == HandOff));
        }
        let sample = script::sample(&Vec::from_iter(steps.iter().map(|s| s.trim_end_matches('!'))));
        let program = sample.compile();
        let name = format!("{rule}: {}", steps.join(";"));
        judge_labels(&name, |device| sample.launch(&program, device), &wanted)
    }));
}

/// A0 writes `data` and releases; then `reader` acquires and reads it.
fn message(data: &str, release: &str, reader: &str, acquire: &str) -> String {
    format!("A0: store({data}, 1)!; A0: {release}; {reader}: {acquire}; {reader}: load({data})!")
}

#[test]
fn every_release_synchronises_with_every_acquire() {
    let mut tests = Vec::new();
    for (data, flag, memory, scope, reader) in [
        ("%x", "%f", "global", "device", "B0"),
        ("%x", "%f", "global", "work_group", "A1"),
        ("%y", "%l", "local", "work_group", "A1"),
    ] {
        let releases = [
            format!("atomic_store.release.{scope}({flag}, 1)"),
            format!("atomic.add.acq_rel.{scope}({flag}, 1)"),
            format!("fence.release.{scope}({memory}) atomic_store.relaxed.{scope}({flag}, 1)"),
        ];
        let acquires = [
            format!("atomic_load.acquire.{scope}({flag})"),
            format!("atomic.xchg.seq_cst.{scope}({flag}, 2)"),
            format!("atomic_load.relaxed.{scope}({flag}) fence.acquire.{scope}({memory})"),
        ];
        for release in &releases {
            for acquire in &acquires {
                tests.push(("synchronizes-with", Clean, message(data, release, reader, acquire)));
            }
        }
    }
    check(&tests);
}

const RELEASE: &str = "atomic_store.release.device(%f, 1)";
const ACQUIRE: &str = "atomic_load.acquire.device(%f)";
const WRITE: &str = "atomic_store.relaxed.device(%f, 1)";
const READ: &str = "atomic_load.relaxed.device(%f)";

fn to_other_group(release: &str, acquire: &str) -> String {
    message("%x", release, "B0", acquire)
}

#[test]
fn both_ends_need_their_order() {
    let fence = |order| format!("fence.{order}.device(global)");
    check(&[
        ("relaxed orders nothing", Race, to_other_group(WRITE, READ)),
        ("a relaxed write is no release", Race, to_other_group(WRITE, ACQUIRE)),
        ("a relaxed read is no acquire", Race, to_other_group(RELEASE, READ)),
        (
            "acquire does not release",
            Race,
            to_other_group("atomic.add.acquire.device(%f, 1)", ACQUIRE),
        ),
        (
            "release does not acquire",
            Race,
            to_other_group(RELEASE, "atomic.add.release.device(%f, 1)"),
        ),
        (
            "a store does not acquire",
            Race,
            to_other_group(RELEASE, "atomic_store.seq_cst.device(%f, 2)"),
        ),
        ("both need one object", Race, to_other_group(RELEASE, "atomic_load.acquire.device(%g)")),
        ("fences need atomics", Race, to_other_group(&fence("seq_cst"), &fence("seq_cst"))),
        (
            "the fence precedes the write",
            Race,
            to_other_group(&format!("{WRITE} {}", fence("release")), ACQUIRE),
        ),
        (
            "the fence follows the read",
            Race,
            to_other_group(RELEASE, &format!("{} {READ}", fence("acquire"))),
        ),
        (
            "an acquire fence does not release",
            Race,
            to_other_group(&format!("{} {WRITE}", fence("acquire")), ACQUIRE),
        ),
        (
            "only earlier accesses are released",
            Race,
            format!("A0: {RELEASE}; A0: store(%x, 1)!; B0: {ACQUIRE}; B0: load(%x)!"),
        ),
        (
            "the acquire reads the release",
            Race,
            format!("A1: {ACQUIRE}; A0: store(%x, 1)!; A0: {RELEASE}; A1: load(%x)!"),
        ),
    ]);
}

#[test]
fn scopes_must_be_inclusive() {
    let release = |scope| format!("fence.release.{scope}(global) {WRITE}");
    let acquire = |scope| format!("{READ} fence.acquire.{scope}(global)");
    let (narrow, wide) = ("work_group", "device");
    let on_local = ["atomic_store.release.device(%l, 1)", "atomic_load.acquire.work_group(%l)"];
    check(&[
        ("each scope covers both", Race, to_other_group(&release(narrow), &acquire(narrow))),
        ("each scope covers both", Race, to_other_group(&release(narrow), &acquire(wide))),
        ("each scope covers both", Race, to_other_group(&release(wide), &acquire(narrow))),
        ("before 3.1 they are equal", Race, message("%x", &release(wide), "A1", &acquire(narrow))),
        ("before 3.1 they are equal", Race, message("%x", &release(narrow), "A1", ACQUIRE)),
        ("the device covers a group", Clean, message("%x", RELEASE, "A1", ACQUIRE)),
        (
            "only the fences' scopes count",
            Clean,
            message("%x", &release(narrow), "A1", &acquire(narrow)),
        ),
        ("local memory narrows a scope", Clean, message("%y", on_local[0], "A1", on_local[1])),
    ]);
}

#[test]
fn a_release_sequence_is_unbroken() {
    let around =
        |step| format!("A0: store(%x, 1)!; A0: {RELEASE}; {step}; C0: {ACQUIRE}; C0: load(%x)!");
    check(&[
        ("a read-modify-write continues it", Clean, around("B0: atomic.add.relaxed.device(%f, 1)")),
        ("an exchange continues it", Clean, around("B0: atomic.xchg.release.device(%f, 2)")),
        (
            "the releaser's store continues it",
            Clean,
            around("A0: atomic_store.relaxed.device(%f, 2)"),
        ),
        ("another's store ends it", Race, around("A1: atomic_store.relaxed.device(%f, 2)")),
        ("another's release store ends it", Race, around("B0: atomic_store.release.device(%f, 2)")),
        (
            "an ended one stays so",
            Race,
            around(
                "A1: atomic_store.relaxed.device(%f, 2); A0: atomic_store.relaxed.device(%f, 3)",
            ),
        ),
        ("a load is no part of it", Clean, around("B0: atomic_load.relaxed.device(%f)")),
        (
            "a fence heads one for each write",
            Clean,
            format!(
                "A0: store(%x, 1); A0: fence.release.device(global) {WRITE}; A1: {WRITE}; A0: {WRITE}; B0: {ACQUIRE}; B0: load(%x)"
            ),
        ),
    ]);
}

#[test]
fn a_compare_exchange_that_fails_only_reads() {
    let swap = |orders, expected| format!("atomic.cmpxchg.{orders}.device(%f, {expected}, 5)");
    check(&[
        ("success releases", Clean, to_other_group(&swap("release", 0), ACQUIRE)),
        ("failure writes nothing", Race, to_other_group(&swap("release", 9), ACQUIRE)),
        (
            "success has the first order",
            Clean,
            to_other_group(RELEASE, &swap("acquire.else_relaxed", 1)),
        ),
        ("failure has the second", Race, to_other_group(RELEASE, &swap("acquire.else_relaxed", 9))),
        ("failure can acquire", Clean, to_other_group(RELEASE, &swap("acq_rel", 9))),
        ("two reads do not conflict", Clean, format!("A0: load(%f); B0: {}", swap("relaxed", 9))),
        (
            "success conflicts with a read",
            Race,
            format!("A0: load(%f)!; B0: {}!", swap("relaxed", 0)),
        ),
    ]);
}

#[test]
fn happens_before_is_transitive() {
    let through = |middle: &str| {
        format!(
            "A0: store(%x, 1)!; A0: {RELEASE}; {middle}; C0: atomic_load.acquire.device(%g); C0: load(%x)!"
        )
    };
    let pass_on = "atomic_store.release.device(%g, 1)";
    let gathered = |barrier| {
        format!("A1: store(%x, 1)!; A: {barrier}; A0: {RELEASE}; B0: {ACQUIRE}; B0: load(%x)!")
    };
    let spread = |barrier| {
        format!("A0: store(%x, 1)!; A0: {RELEASE}; B0: {ACQUIRE}; B: {barrier}; B1: load(%x)!")
    };
    check(&[
        ("through a third work-item", Clean, through(&format!("B0: {ACQUIRE} {pass_on}"))),
        ("the third must acquire", Race, through(&format!("B0: {READ} {pass_on}"))),
        ("and before it releases", Race, through(&format!("B0: {pass_on} {ACQUIRE}"))),
        (
            "one fence does both",
            Clean,
            through(&format!(
                "B0: {READ} fence.acq_rel.device(global) atomic_store.relaxed.device(%g, 1)"
            )),
        ),
        ("a group is no work-item", HandOff, through(&format!("B0: {ACQUIRE}; B1: {pass_on}"))),
        (
            "through a barrier",
            Clean,
            through(&format!("B0: {ACQUIRE}; B: barrier(global); B1: {pass_on}")),
        ),
        ("a barrier, then a release", Clean, gathered("barrier(global)")),
        ("its flags name the memory", Race, gathered("barrier(local)")),
        ("an acquire, then a barrier", Clean, spread("barrier(global)")),
        ("lenient: any barrier spreads it", HandOff, spread("barrier(local)")),
    ]);
}

#[test]
fn a_barrier_is_a_release_fence_and_an_acquire_fence() {
    let entry = |writer, barrier| {
        format!("{writer}: store(%x, 1)!; A: {barrier}; A0: {WRITE}; B0: {ACQUIRE}; B0: load(%x)!")
    };
    let exit = |barrier, reader| {
        format!("A0: store(%x, 1)!; A0: {RELEASE}; B0: {READ}; B: {barrier}; {reader}: load(%x)!")
    };
    check(&[
        ("the entry fence releases", Clean, entry("A0", "barrier.device(global)")),
        ("only for its own work-item", HandOff, entry("A1", "barrier.device(global)")),
        ("with the barrier's scope", HandOff, entry("A0", "barrier(global)")),
        ("and the barrier's flags", Race, entry("A0", "barrier.device(local)")),
        ("the exit fence acquires", Clean, exit("barrier.device(global)", "B0")),
        ("only for its own work-item", HandOff, exit("barrier.device(global)", "B1")),
        ("until the next barrier", Clean, exit("barrier.device(global) barrier(global)", "B1")),
        ("with the barrier's scope", HandOff, exit("barrier(global)", "B0")),
    ]);
}

#[test]
fn each_memory_has_its_own_order_unless_they_are_bridged() {
    let atomics = |data, flag, [release, acquire]: [&str; 2]| {
        let release = format!("atomic_store.{release}.work_group({flag}, 1)");
        message(data, &release, "A1", &format!("atomic_load.{acquire}.work_group({flag})"))
    };
    let fences = |data, flag, [first, second]: [&str; 2]| {
        let release = format!("fence.release.work_group({first}) atomic.add({flag}, 1)");
        message(
            data,
            &release,
            "A1",
            &format!("atomic.add({flag}, 1) fence.acquire.work_group({second})"),
        )
    };
    let both = "local | global";
    let mut tests = Vec::new();
    for (data, its_memory, flag, other) in
        [("%x", "global", "%l", "local"), ("%y", "local", "%f", "global")]
    {
        tests.extend([
            ("the relations are separate", Race, atomics(data, flag, ["release", "acquire"])),
            ("two seq_cst ends bridge them", Clean, atomics(data, flag, ["seq_cst"; 2])),
            ("one does not", Race, atomics(data, flag, ["seq_cst", "acquire"])),
            ("two fences with both flags bridge them", Clean, fences(data, flag, [both; 2])),
            ("one does not", Race, fences(data, flag, [both, other])),
            ("a fence needs an atomic in its memory", Race, fences(data, flag, [its_memory; 2])),
        ]);
    }
    check(&tests);
}

#[test]
fn conflicting_atomics_need_inclusive_scopes_and_no_plain_access() {
    check(&[
        ("one is not atomic", Race, "A0: store(%f, 1)!; A1: atomic_load.seq_cst.device(%f)!"),
        ("one is not atomic", Race, "A0: atomic_store.seq_cst.device(%f, 1)!; B0: load(%f)!"),
        ("equal values are no excuse", Race, "A0: atomic_store(%f, 1)!; B0: store(%f, 1)!"),
        ("reads do not conflict", Clean, "A0: load(%f); B0: atomic_load.relaxed.work_group(%f)"),
        (
            "a release precedes its acquire",
            Clean,
            "A0: atomic_store.release.device(%f, 1); B0: atomic_load.acquire.device(%f) store(%f, 2)",
        ),
        (
            "a fence does not release a later write",
            Race,
            "A0: fence.release.device(global) atomic_store(%f, 1)!; B0: atomic_load.acquire.device(%f); B0: store(%f, 2)!",
        ),
        (
            "an acquire follows what it reads",
            Clean,
            "A0: store(%f, 1) atomic.add.release.device(%f, 1); B0: atomic_load.acquire.device(%f)",
        ),
        (
            "a narrow scope in one group",
            Clean,
            "A0: atomic.add.relaxed.work_group(%f, 1); A1: atomic.add.relaxed.work_group(%f, 1)",
        ),
        (
            "a narrow scope across groups",
            Race,
            "A0: atomic.add.acq_rel.work_group(%f, 1)!; B0: atomic.add.acq_rel.work_group(%f, 1)!",
        ),
        (
            "unequal scopes",
            Race,
            "A0: atomic.add.relaxed.work_group(%f, 1)!; A1: atomic.add.relaxed.device(%f, 1)!",
        ),
        ("a volatile word is atomic", Clean, "A0: atomic.add(%f, 1); B0: load.volatile(%f)"),
        (
            "unless it may be unaligned",
            Race,
            "A0: atomic.add(%f, 1)!; B0: load.volatile.align1(%f)!",
        ),
        ("a volatile store is plain", Race, "A0: store.volatile(%f, 1)!; B0: load.volatile(%f)!"),
    ]);
}

#[test]
fn a_lock_orders_its_holders() {
    let hold = |[first, second]: [&str; 2], lock: &str, unlock: &str| {
        let turn =
            |who| format!("{who}: {lock}; {who}: store(%x, add(load(%x), 1))!; {who}: {unlock}");
        format!("{}; {}", turn(first), turn(second))
    };
    let spin =
        |orders| format!("loop {{ if eq(atomic.cmpxchg{orders}(%f, 0, 1), 0) {{ break }} }}");
    let (lock, unlock) = (spin(".acquire.device"), "atomic_store.release.device(%f, 0)");
    let old_lock = spin("") + " fence.loads.stores(global)";
    let old_unlock = "fence.loads.stores(global) atomic.xchg(%f, 0)";
    let (in_group, across) = (["A0", "A1"], ["A0", "B0"]);
    check(&[
        ("unlock synchronizes-with lock", Clean, hold(across, &lock, unlock)),
        ("a relaxed lock does not", Race, hold(across, &spin(".relaxed.device"), unlock)),
        ("mem_fence has work-group scope", Clean, hold(in_group, &old_lock, old_unlock)),
        ("mem_fence has work-group scope", HandOff, hold(across, &old_lock, old_unlock)),
        ("lenient: 1.x atomics acquire", HandOff, hold(across, &spin(""), old_unlock)),
        ("but never release", Race, hold(across, &old_lock, "atomic.xchg(%f, 0)")),
        ("a group has no hand-offs", Race, hold(in_group, &spin(""), old_unlock)),
    ]);
}

#[test]
fn a_reader_that_follows_a_write_orders_only_those_that_follow_it() {
    let relay = |release: &str, acquire: &str| {
        format!(
            "A0: load(%x); A0: store(%x, 1)!; A0: atomic_store.release.device(%f, 1);\
             B0: atomic_load.acquire.device(%f); B0: load(%x); B0: atomic_store.{release}.device(%g, 1);\
             C0: atomic_load.{acquire}.device(%g); C0: load(%x)!"
        )
    };
    check(&[
        ("happens-before is transitive", Clean, relay("release", "acquire")),
        ("the reader must release", Race, relay("relaxed", "acquire")),
        ("the next must acquire", Race, relay("release", "relaxed")),
    ]);
}

/// A0 and A1 share a sub-group, and A2 is in the next.
#[test]
fn a_narrow_scope_covers_only_its_own_work_items() {
    let fenced = |[first, second]: [&str; 2], reader| {
        let release = format!("fence.release.{first}(global) {WRITE}");
        message("%x", &release, reader, &format!("{READ} fence.acquire.{second}(global)"))
    };
    let local = |[first, second]: [&str; 2], reader| {
        let release = format!("fence.release.{first}(local) atomic.add(%l, 1)");
        message("%y", &release, reader, &format!("atomic.add(%l, 1) fence.acquire.{second}(local)"))
    };
    let atomics = ["atomic_store.release.sub_group(%f, 1)", "atomic_load.acquire.sub_group(%f)"];
    check(&[
        ("within a sub-group", Clean, message("%x", atomics[0], "A1", atomics[1])),
        ("within a sub-group", Clean, fenced(["sub_group"; 2], "A1")),
        ("not the next one", Race, fenced(["sub_group"; 2], "A2")),
        ("nor the same one of another group", Race, fenced(["sub_group"; 2], "B1")),
        ("the scopes are equal", Race, fenced(["sub_group", "work_group"], "A1")),
        ("the scopes are equal", Race, fenced(["device", "sub_group"], "A1")),
        ("a work-item is alone", Race, fenced(["work_item"; 2], "A1")),
        ("all devices are this one", Clean, fenced(["all_devices"; 2], "B0")),
        ("all devices are this one", Clean, fenced(["all_devices", "device"], "B0")),
        ("and no work-group", Race, fenced(["all_devices", "work_group"], "A1")),
        ("but in local memory", Clean, local(["all_devices", "work_group"], "A2")),
        ("which has sub-groups too", Clean, local(["sub_group"; 2], "A1")),
        ("which has sub-groups too", Race, local(["sub_group"; 2], "A2")),
        ("and widens no scope", Race, local(["sub_group", "work_group"], "A1")),
    ]);
}

#[test]
fn atomics_of_narrow_scopes_conflict_beyond_them() {
    let mut tests = Vec::new();
    for word in ["%f", "%l"] {
        let add = |who, scope| format!("{who}: atomic.add.relaxed.{scope}({word}, 1)");
        let pair = |first, who, second| format!("{}!; {}!", add("A0", first), add(who, second));
        let (own, next) = (add("A0", "sub_group"), add("A2", "sub_group"));
        let memory = if word == "%f" { "global" } else { "local" };
        let ordered = format!(
            "A0: fence.release.device({memory}) atomic.add({0}, 1); \
             A2: atomic.add({0}, 1) fence.acquire.device({memory})",
            if word == "%f" { "%g" } else { "%y" }
        );
        tests.extend([
            ("one sub-group", Clean, pair("sub_group", "A1", "sub_group")),
            ("two sub-groups", Race, pair("sub_group", "A2", "sub_group")),
            ("unequal scopes", Race, pair("sub_group", "A1", "work_group")),
            ("two work-items", Race, pair("work_item", "A1", "work_item")),
            ("one work-item", Clean, pair("work_item", "A0", "device")),
            ("all devices", Clean, pair("all_devices", "A2", "device")),
            ("ordered by other means", Clean, format!("{own}; {ordered}; {next}")),
        ]);
    }
    let add = |who, scope| format!("{who}: atomic.add.relaxed.{scope}(%f, 1)!");
    tests.extend([
        ("two groups", Race, format!("{}; {}", add("A0", "sub_group"), add("B0", "sub_group"))),
        ("all devices", Clean, format!("{}; {}", add("A0", "all_devices"), add("B0", "device"))),
    ]);
    check(&tests);
}

#[test]
fn a_sub_group_barrier_orders_its_sub_group() {
    let mut tests = Vec::new();
    for (data, memory, other) in [("%x", "global", "local"), ("%y", "local", "global")] {
        let across = |step: String, reader| {
            format!("A0: store({data}, 1)!; {step}; {reader}: load({data})!")
        };
        let barrier = |who, scope, flags| format!("{who}: sub_group_barrier{scope}({flags})");
        tests.extend([
            ("its own", Clean, across(barrier("As0", "", memory), "A1")),
            ("whatever its scope", Clean, across(barrier("As0", ".device", memory), "A1")),
            ("in the memory that it names", Race, across(barrier("As0", "", other), "A1")),
            ("not another", Race, across(barrier("As1", "", memory), "A1")),
            ("nor two that both have one", Race, across(barrier("A", ".work_group", memory), "A2")),
            ("no collective does", Race, across("A: sub_group.reduce.add(1u32)".into(), "A1")),
            ("no collective does", Race, across("A: work_group.reduce.add(1u32)".into(), "A2")),
        ]);
    }
    let meet = "sub_group_barrier(global)";
    let gathered =
        format!("A1: store(%x, 1)!; As0: {meet}; A0: {RELEASE}; B0: {ACQUIRE}; B0: load(%x)!");
    let spread = |reader| {
        format!("A2: store(%x, 1)!; A2: {RELEASE}; A0: {ACQUIRE}; A: {meet}; {reader}: load(%x)!")
    };
    tests.extend([
        ("and then a release", Clean, gathered),
        ("after an acquire", Clean, spread("A1")),
        ("only what came before", Race, format!("As0: {meet}; A0: store(%x, 1)!; A1: load(%x)!")),
    ]);
    check(&tests);
}

#[test]
fn a_sub_group_barrier_is_a_release_fence_and_an_acquire_fence() {
    let entry = |writer, barrier, reader, scope| {
        format!(
            "{writer}: store(%x, 1)!; As0: sub_group_barrier{barrier}; A0: {WRITE}; \
             {reader}: {READ} fence.acquire.{scope}(global); {reader}: load(%x)!"
        )
    };
    let exit = |barrier, reader| {
        format!(
            "A2: store(%x, 1)!; A2: {RELEASE}; A0: {READ}; As0: sub_group_barrier{barrier}; \
             {reader}: load(%x)!"
        )
    };
    check(&[
        ("the entry fence releases", Clean, entry("A0", ".device(global)", "B0", "device")),
        ("to its group too", Clean, entry("A0", ".work_group(global)", "A2", "work_group")),
        (
            "only for its own work-item",
            Race,
            entry("A1", ".work_group(global)", "A2", "work_group"),
        ),
        ("with the barrier's scope", Race, entry("A0", "(global)", "A2", "work_group")),
        ("which no hand-off widens", Race, entry("A0", ".work_group(global)", "B0", "device")),
        ("and the barrier's flags", Race, entry("A0", ".device(local)", "B0", "device")),
        ("the exit fence acquires", Clean, exit(".device(global)", "A0")),
        ("all devices are this one", Clean, exit(".all_devices(global)", "A0")),
        ("only for its own work-item", Race, exit(".device(global)", "A1")),
        ("until the next barrier", Clean, exit(".device(global) sub_group_barrier(global)", "A1")),
        ("with the barrier's scope", Race, exit("(global)", "A0")),
    ]);
}
