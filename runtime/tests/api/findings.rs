//! Gathering races, and allowing findings.

use refkern_ir::{Sources, Span};
use refkern_runtime::{
    Allow, ErrorKind, Finding,
    FindingKind::{self, *},
    LaunchOptions, Report, WorkItem,
    backend::{Details, Findings},
};

use crate::{
    assert_refused,
    backends::{kernel_of_pointers, scripted},
};

/// The findings of races at line 1, inside calls at lines 3 and 2, each by its own thread.
fn gathered(races: &[(FindingKind, u64, bool)]) -> Vec<Finding> {
    let mut sources = Sources::default();
    let file = sources.add("k.cl", "a\nb\nc\n");
    let [access, outer, inner] = [0, 2, 4].map(|start| Span { file, start, end: start + 1 });
    let item = |id| WorkItem { global: [id, 0, 0], ..WorkItem::default() };
    let mut all = Findings::new();
    for &(kind, id, hand_off) in races {
        let (mut thread, calls, other) =
            (Findings::new(), vec![inner, outer], Some(item(id + 100)));
        let details = || {
            let mut details = Details::new(String::new(), calls);
            (details.other, details.hand_off) = (other, hand_off);
            details
        };
        thread.add_detailed(kind, &[access, access], item(id), details);
        all.merge(thread);
    }
    all.finish(&sources)
}

#[test]
fn a_true_race_is_told_before_a_hand_off_in_any_order() {
    let mut races = [(DataRace, 1, true), (DataRace, 7, false), (DataRace, 5, false)];
    for turn in 0..6 {
        races.swap(turn % 2, turn % 2 + 1);
        let [race] = &gathered(&races)[..] else { panic!("one site is one finding") };
        let ids = [race.work_item, race.other].map(|item| item.unwrap().global[0]);
        assert_eq!((ids, race.hand_off, race.count, race.lines()), ([5, 105], false, 3, vec![1]));
        assert_eq!(race.calls.iter().map(|call| call.line).collect::<Vec<_>>(), [3, 2]);
    }
}

#[test]
fn a_data_race_stands_for_a_same_value_race_unless_it_could_be_allowed_alone() {
    let kinds = |data_race, same_value| {
        let found = gathered(&[(SameValueRace, 0, same_value), (DataRace, 1, data_race)]);
        found.iter().map(|finding| finding.kind).collect::<Vec<_>>()
    };
    assert_eq!([kinds(false, false), kinds(false, true), kinds(true, true)], [[DataRace]; 3]);
    assert_eq!(kinds(true, false), [DataRace, SameValueRace]);
}

#[test]
fn only_what_is_allowed_is_left_out() {
    let device = scripted(|_| {
        let mut findings = [DataRace, DataRace, Misaligned, Timeout].map(|k| Finding::new(k, ""));
        findings[0].hand_off = true;
        Ok(Report::new(findings.into(), Vec::new()))
    });
    let kernel = kernel_of_pointers(&device, 0);
    let left = |allowed: &[Allow]| {
        let options = allowed.iter().copied().fold(LaunchOptions::new(), LaunchOptions::allow);
        let report = device.queue().launch_with(&kernel, 1, &[], &options).unwrap().wait().unwrap();
        report.findings.iter().map(|finding| finding.kind).collect::<Vec<_>>()
    };
    assert_eq!(left(&[]), [DataRace, DataRace, Misaligned, Timeout]);
    assert_eq!(left(&["hand-off".parse().unwrap()]), [DataRace, Misaligned, Timeout]);
    assert_eq!(left(&["data-race".parse().unwrap(), Misaligned.into(), Timeout.into()]), [Timeout]);
    assert_refused("timeout".parse::<Allow>(), ErrorKind::Argument, "time limit");
    assert_refused("race".parse::<Allow>(), ErrorKind::Argument, "data-race");
}
