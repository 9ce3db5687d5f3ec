//! In the cases of OpenCL C 2.0 and 3.0, every wrong element violates.

use std::fs;

use refkern::{
    case::Case,
    diff::{Conclusion, Judgement, Outcome},
};

use crate::{case, judge};

/// The verdict on the reference's results, with this added to the lowest byte of each element.
fn with_errors(case: &Case, error: u8) -> Judgement {
    let judge = judge(|_| {});
    let kernel = case.build(&case.compile().unwrap(), judge.reference()).unwrap();
    let loaded = case.load(&kernel).unwrap();
    loaded.launch(&Default::default()).unwrap();
    let versions = Vec::from_iter(case.buffers().map(|(position, buffer)| {
        let mut bytes = loaded.read(position).unwrap().to_vec();
        let lowest = bytes.iter_mut().step_by(buffer.scalar.size() as usize);
        lowest.for_each(|byte| *byte = byte.wrapping_add(error));
        (position, bytes)
    }));
    let results = Vec::from_iter(versions.iter().map(|(position, bytes)| (*position, &bytes[..])));
    judge.results(case, &results).unwrap()
}

#[track_caller]
fn assert_decided(case: &Case) {
    for error in [1, u8::MAX] {
        let judgement = with_errors(case, error);
        let all: u64 = case.buffers().map(|(_, buffer)| buffer.len).sum();
        assert_eq!(judgement.elements().violating, all, "{}: {judgement}", case.path.display());
    }
}

#[test]
fn every_wrong_element_violates() {
    let paths = fs::read_dir("tests/cases/modern").unwrap().map(|entry| entry.unwrap().path());
    let valid = paths.filter(|path| !fs::read_to_string(path).unwrap().starts_with("# finding"));
    let cases = Vec::from_iter(valid.map(|path| Case::read(path).unwrap()));
    assert!(cases.len() >= 14);
    cases.iter().for_each(assert_decided);
}

fn ints(source: &str, keys: &str, len: u32) -> Case {
    case(
        source,
        &format!("options = '-cl-std=CL2.0'; {keys}; [[arg]]; type = 'int'; len = {len}; fill = 0"),
    )
}

#[test]
fn the_last_of_many_groups_to_take_a_ticket_sees_all_their_sums() {
    let source = "kernel void k(global int *p) {
        local int is_last;
        int l = get_local_id(0), sum = work_group_reduce_add((int)get_global_id(0));
        if (l == 0) {
            p[2 + get_group_id(0)] = sum;
            is_last = atomic_fetch_add((global atomic_int *)p, 1) == get_num_groups(0) - 1;
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (is_last) {
            int part = 0;
            for (int i = l; i < get_num_groups(0); i += get_local_size(0)) part += p[2 + i];
            int all = work_group_reduce_add(part);
            if (l == 0) p[1] = all;
        }
    }";
    assert_decided(&ints(source, "global = [320]; local = [8]", 42));
}

#[test]
fn variables_last_through_the_steps_of_a_sequence() {
    let source = "global int counts[4] = {5}; global int *global next = counts;
        kernel void k(global int *p) { p[0] = p[0] * 10 + ++*next; if (*next == 7) next++; }";
    let steps = ["[[step]]; do = 'launch'; args = [0]"; 3].join("; ");
    let keys = format!(
        "options = '-cl-std=CL2.0'; global = [1]; local = [1]; [[arg]]; type = 'int'; data = [0]; {steps}"
    );
    let conclusion = |case: &Case, value: i32| {
        judge(|_| {}).results(case, &[(0, &value.to_le_bytes())]).unwrap().conclusion()
    };
    let chain = case(source, &keys);
    assert_eq!(
        [671, 666].map(|n| conclusion(&chain, n)),
        [Conclusion::Agrees, Conclusion::Violates]
    );

    // The first step leaves the buffer certain, and the variable open.
    let source = "global int last;
        kernel void k(global int *p) { p[0] = last; last = work_group_any(1); }";
    assert_eq!(conclusion(&case(source, &keys), -1), Conclusion::Undecided);
}

#[test]
fn a_cast_to_the_wrong_space_is_the_fault_of_the_kernel() {
    let kernel = |body| {
        ints(
            &format!("kernel void k(global int *p) {{ int own = 1, *q = &own; {body} }}"),
            "global = [1]",
            1,
        )
    };
    let wrong = with_errors(&kernel("*p = *(global int *)q;"), 1);
    assert!(matches!(wrong.outcome, Outcome::Undefined(_)), "{wrong}");
    let converting = with_errors(&kernel("*p = (int)(*(private int *)q * 1e20f);"), 1);
    assert_eq!(converting.conclusion(), Conclusion::Undecided, "{converting}");
}
