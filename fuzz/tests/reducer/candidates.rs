//! What a device may be asked about.

use std::{
    collections::HashSet,
    num::NonZero,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use refkern_case::Case;
use refkern_fuzz::reduce::{Progress, ReduceOptions, reduce};
use refkern_runtime::{DeviceInfo, DeviceKind};

use crate::{case_of, run, source};

const EXCHANGE: &str = "
    int pick(local int *shared, int i) {
        if (i > 3) return shared[i - 4];
        return shared[i + 4] / (i + 1);
    }
    kernel void exchange(global int *p) {
        local int shared[8];
        int id = get_local_id(0);
        shared[id] = p[id] + 50;
        barrier(CLK_LOCAL_MEM_FENCE);
        p[id] = pick(shared, id);
    }";

/// Every candidate that is offered while those with all of `words` count as failing.
fn offered(case: &Case, words: &[&str], options: &ReduceOptions<'_>) -> Vec<Case> {
    let seen = Mutex::new(Vec::new());
    let has_words = |case: &Case| {
        seen.lock().unwrap().push(case.clone());
        words.iter().all(|word| source(case).contains(word))
    };
    reduce(case, has_words, options).unwrap();
    seen.into_inner().unwrap()
}

#[test]
fn candidates_are_free_of_findings_and_come_once() {
    let mut options = ReduceOptions::default();
    options.threads = NonZero::new(1);
    let all = offered(&case_of(EXCHANGE, 8), &["local int", " / ", "if ("], &options);
    assert!(all.len() > 10);
    all.iter().for_each(|case| assert_eq!(run(case).0.findings, [], "{case}"));
    assert_eq!(all.iter().map(Case::to_string).collect::<HashSet<_>>().len(), all.len());
}

#[test]
fn no_function_loses_its_last_return() {
    let text = "int f(int i) { if (i > 3) return 5; else return 6; }
        kernel void g(global int *p) { p[get_global_id(0)] = f(get_global_id(0)); }";
    for case in offered(&case_of(text, 8), &["int f", "if (", "= f"], &ReduceOptions::default()) {
        let text = source(&case);
        assert!(
            !(text.starts_with("int f") && text.contains("if ("))
                || text.matches("return").count() == 2,
            "{text}"
        );
    }
}

#[test]
fn a_gpu_gets_no_barrier_in_a_ragged_loop() {
    // Without the first statement, the trip count is 2 for one work-item and 3 for the other.
    let text = "kernel void f(global int *p) {
        p[get_local_id(0)] = 1;
        for (int i = -2; i < p[get_local_id(0)]; i++) if (i < 0) barrier(CLK_LOCAL_MEM_FENCE);
    }";
    let is_ragged = |case: &Case| {
        let text = source(case);
        text.contains("< a[get_local_id(0)]")
            && !text.contains("] =")
            && text.contains("barrier")
            && text.contains("for (")
            && case.to_string().contains("iota")
            && case.local == Some(vec![2])
    };
    for (kind, gets_one) in [(DeviceKind::Cpu, true), (DeviceKind::Gpu, false)] {
        let (device, mut options) = (DeviceInfo::new("device", kind), ReduceOptions::default());
        options.device = Some(&device);
        let all = offered(&case_of(text, 2), &["barrier", "for (", "[get_local_id(0)];"], &options);
        assert_eq!(all.iter().any(is_ragged), gets_one);
    }
}

#[test]
fn stopping_keeps_the_best_case_so_far() {
    let (stop, mut options) = (AtomicBool::new(false), ReduceOptions::default());
    let last = Mutex::new(String::new());
    let follow = |progress: &Progress<'_>| {
        stop.fetch_or(progress.tests >= 4, Ordering::Relaxed);
        *last.lock().unwrap() = source(progress.best).to_owned();
    };
    options.stop = Some(&stop);
    options.progress = Some(&follow);
    let reduced =
        reduce(&case_of(EXCHANGE, 8), |case| source(case).contains(" / "), &options).unwrap();
    assert!(!reduced.is_complete && reduced.tests < 40);
    assert_eq!(source(&reduced.case), *last.lock().unwrap());
}
