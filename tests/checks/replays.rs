//! What only the JIT does: replays at sizes beyond the interpreter's, and lanes that wait. The
//! labels are model-labelled, from the source.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use refkern::{Finding, FindingKind, LaunchOptions, MemoryKind, NdRange, SlowNotice, args};

use crate::engines::{JITS, checked, sites};

/// More words than one replay keeps a history of.
const MANY: usize = 300_000;

/// Gives the findings, and the buffer, which started as zeros.
fn launch(
    body: &str,
    range: NdRange,
    len: usize,
    options: &LaunchOptions,
) -> (Vec<Finding>, Vec<i32>) {
    let source = format!(
        "kernel void k(global int *a) {{ int g = get_global_id(0), n = get_global_size(0);\n{body}\n}}"
    );
    let (program, device) = (refkern::compile("k.cl", &source, "").unwrap(), &JITS[1].device);
    let buffer = device.alloc_from(MemoryKind::Shared, &vec![0i32; len]).unwrap();
    let kernel = device.kernel(&program, "k").unwrap();
    let event = device.queue().launch_with(&kernel, range, args![&buffer], options).unwrap();
    let findings = event.wait().unwrap().findings;
    (findings, buffer.read().unwrap().to_vec())
}

fn race_lines(findings: &[Finding]) -> Vec<Vec<u32>> {
    assert!(findings.iter().all(|finding| finding.kind == FindingKind::DataRace), "{findings:?}");
    sites(findings).into_iter().map(|(_, lines)| lines).collect()
}

#[test]
fn one_race_is_found_among_very_many() {
    // The first access to the word comes long before the last.
    let body = "int v = a[g + 1];\na[g] = v + 1;\nif (g == n - 1) a[7] = -1;";
    let (found, _) = launch(body, NdRange::new([MANY]), MANY + 1, &checked());
    assert_eq!(race_lines(&found), [vec![2, 3], vec![2, 4], vec![3, 4]]);
}

#[test]
fn races_too_many_for_one_replay_are_followed_in_parts() {
    let body = "a[g] = g + 1;\na[n - 1 - g] = -g - 1;\nif (g == 0) a[n / 2] = 0;";
    let (found, _) = launch(body, NdRange::new([MANY]), MANY, &checked());
    assert_eq!(race_lines(&found), [vec![2, 3], vec![2, 4], vec![3, 4]]);
}

#[test]
fn a_replay_starts_from_the_first_contents_however_little_of_them_was_saved() {
    for rounds in [1, 3, 1000] {
        let body = format!(
            "for (int i = 0; i < {rounds}; i++) a[1 + (g + i * n) * 67 % 1000003] += 5;\na[0] = g;"
        );
        let (found, words) = launch(&body, NdRange::new([64]), 1 << 20, &checked());
        assert_eq!(race_lines(&found), [vec![3]]);
        assert_eq!(words[1..].iter().filter(|&&word| word == 5).count(), 64 * rounds);
        assert_eq!(words[1..].iter().sum::<i32>(), 5 * 64 * rounds as i32);
    }
}

#[test]
fn a_replay_puts_back_the_whole_span_that_may_be_written() {
    let body = "a[500000 + 2 * g] += 5;\na[499999] = g;";
    let (found, words) = launch(body, NdRange::new([4096]), 1 << 20, &checked());
    assert_eq!(race_lines(&found), [vec![3]]);
    assert!(words[500_000..508_192].chunks(2).all(|pair| pair == [5, 0]));
}

#[test]
fn each_of_many_racing_lines_is_told_but_not_each_pair() {
    const LINES: u32 = 100;
    let body: Vec<_> = (0..LINES).map(|line| format!("a[0] = 100 * g + {line};")).collect();
    let (found, _) = launch(&body.join("\n"), NdRange::new([64]), 1, &checked());
    let told = race_lines(&found).concat();
    assert!((2..LINES + 2).all(|line| told.contains(&line)));
    assert!(found.len() <= 256 + LINES as usize);
    assert!(found.iter().any(|finding| finding.message.contains("not every further pair")));
}

#[test]
fn a_slow_launch_says_once_where_it_is_and_goes_on() {
    let places = Arc::new(Mutex::new(Vec::new()));
    let told = Arc::clone(&places);
    let notice = SlowNotice::new(Duration::from_millis(200), move |place| {
        told.lock().unwrap().push(place.map(|place| place.line));
    });
    let options = checked().slow_notice(notice).time_limit(Duration::from_secs(2));
    let (found, _) = launch("\nwhile (!atomic_or(a, 0)) {}", NdRange::new([1]), 1, &options);
    assert_eq!(*places.lock().unwrap(), [Some(3)]);
    assert_eq!(sites(&found), [(FindingKind::Timeout, vec![3])].into());
}

#[test]
fn locks_that_one_group_contends_for_end() {
    for take in [
        "while (atomic_cmpxchg(m, 0, 1)) {}",
        "while (atomic_xchg(m, 1)) {}",
        "while (atomic_inc(m) != 0) {}",
        "retry: if (atomic_cmpxchg(m, 0, 1) != 0) goto retry;",
        "for (;;) { int old = *m; if (old == 0 && atomic_cmpxchg(m, old, 1) == old) break; }",
        "int old; do old = *m; while (old >= 1 || atomic_cmpxchg(m, old, old + 1) != old);",
        "for (;;) { int old = *m; if (old) continue; if (atomic_cmpxchg(m, old, 1) == old) break; }",
    ] {
        for is_checked in [false, true] {
            let body =
                format!("volatile global int *m = a; {take} atomic_inc(a + 1); atomic_xchg(m, 0);");
            let (found, words) =
                launch(&body, NdRange::new([16]).local([16]), 2, &checked().checked(is_checked));
            assert_eq!((found, words[1]), (vec![], 16), "{take}");
        }
    }
}
