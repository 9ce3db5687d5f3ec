//! A device's sub-groups are its own choice, and it is blamed only for what holds with that choice.

use refkern::{
    case::Case,
    diff::{Conclusion, Judgement},
};

use crate::{
    assert_explained, case,
    engine::{Dealing, Fault, Habits},
    judge,
};

/// Each of 48 work-items has an element of `p` and of `f`.
fn kernel(attribute: &str, body: &str, sizes: &str) -> Case {
    let source = format!(
        "{attribute} kernel void k(global int *p, global float *f) {{\nint g = get_global_linear_id();\n{body}\n}}"
    );
    let args =
        "[[arg]]; type = 'int'; len = 48; fill = 0; [[arg]]; type = 'float'; len = 48; fill = 0.0";
    case(&source, &format!("options = '-cl-std=CL3.0'; {sizes}; {args}"))
}

const ROW: &str = "global = [48]; local = [24]";
const ROWS: &str = "global = [12, 4]; local = [12, 2]";
const OF_8: &str = "__attribute__((intel_reqd_sub_group_size(8)))";
const BY_ID: &str = "p[g] = sub_group_reduce_add(g);";
const SEAT: &str = "int seat = 24 * (g / 24) + 8 * get_sub_group_id() + get_sub_group_local_id();";

fn on(case: &Case, habits: Habits) -> Judgement {
    let judgement = judge(|_| {}).device(case, &habits.device()).unwrap();
    assert_explained(&judgement);
    judgement
}

#[track_caller]
fn assert_undecided(judgement: &Judgement, why: &str) {
    assert_eq!(judgement.conclusion(), Conclusion::Undecided, "{judgement}");
    assert!(judgement.doubts()[0].message.contains(why), "{judgement}");
}

#[test]
fn the_reference_takes_the_size_of_the_device() {
    for size in [1, 4, 32] {
        let habits = Habits { sub_group_size: Some(size), ..Habits::default() };
        let judgement = on(&kernel("", BY_ID, ROW), habits);
        assert_eq!(judgement.conclusion(), Conclusion::Agrees, "{judgement}");
        assert_eq!(judgement.grid.unwrap().sub_group_size, size);

        let faulty = Habits { fault: Some(Fault::DroppedLastTerm), ..habits };
        let sums =
            kernel("", "for (int i = 0; i < 3; i++) p[g] += sub_group_reduce_add(g + 1);", ROW);
        assert_eq!(on(&sums, faulty).elements().violating, 48);
    }
}

#[test]
fn another_dealing_is_not_blamed() {
    for (dealing, sizes) in
        [(Dealing::Shuffled, ROW), (Dealing::Shuffled, ROWS), (Dealing::ByRows, ROWS)]
    {
        for body in
            [BY_ID, "p[g] = get_sub_group_local_id();", "p[g] = sub_group_broadcast_first(g);"]
        {
            let judgement = on(&kernel(OF_8, body, sizes), Habits { dealing, ..Habits::default() });
            assert_undecided(
                &judgement,
                "does not deal work-items to sub-groups of 8 by local linear id",
            );
        }
    }
}

#[test]
fn what_no_dealing_explains_is_blamed() {
    let fault = Some(Fault::DroppedLastTerm);
    let count = "int n = 0; for (int i = 0; i < 3; i++) n++;";
    for (dealing, sizes) in [(Dealing::Shuffled, ROW), (Dealing::ByRows, ROWS)] {
        let case = kernel(OF_8, &format!("{BY_ID} {count} f[g] = n;"), sizes);
        let judgement = on(&case, Habits { dealing, fault, ..Habits::default() });
        let buffers = &judgement.verdict().unwrap().buffers;
        assert_eq!([0, 1].map(|at| buffers[at].elements.violating), [0, 48], "{judgement}");
    }
    let case =
        kernel(OF_8, &format!("{SEAT} {count} p[seat] = sub_group_reduce_add(n * seat);"), ROW);
    let judgement = on(&case, Habits { dealing: Dealing::Shuffled, fault, ..Habits::default() });
    assert_eq!(judgement.elements().violating, 48, "{judgement}");
}

#[test]
fn results_from_a_file_may_have_any_dealing() {
    // Sub-groups of 8 that take every third work-item.
    let strided =
        Vec::from_iter((0..48i32).flat_map(|g| (8 * (g / 24 * 24 + g % 3) + 84).to_le_bytes()));
    let results = |case: &Case| judge(|_| {}).results(case, &[(0, &strided)]).unwrap();
    assert_undecided(&results(&kernel(OF_8, BY_ID, ROW)), "may deal any work-items");

    let mut by_seat = kernel("", &format!("{SEAT} p[seat] = sub_group_reduce_add(1);"), ROW);
    by_seat.sub_group_size = Some(8);
    assert_eq!(results(&by_seat).elements().violating, 48);
    assert_undecided(
        &results(&kernel("", "p[g] = sub_group_reduce_add(1);", ROW)),
        "is not stated",
    );
}

#[test]
fn work_items_that_have_parted_need_not_meet_as_the_reference_has_them() {
    let apart = Habits { stays_apart: true, ..Habits::default() };
    let merging = Habits { merges_iterations: true, ..Habits::default() };
    let count = "p[g] = sub_group_non_uniform_reduce_add(1);";
    for (habits, body) in [
        (apart, format!("if (g % 2) f[g] = 1; if (g % 3) {count}")),
        (merging, format!("for (int i = 0; i < 4; i++) if (i == g % 4) {{ {count} break; }}")),
    ] {
        assert_undecided(&on(&kernel(OF_8, &body, ROW), habits), "which work-items are active");
    }
}
