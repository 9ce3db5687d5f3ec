//! Campaigns on backends that crash, hang and miscompute.

mod mock;

use std::{
    collections::BTreeSet, fs, num::NonZeroUsize, path::Path, sync::atomic::Ordering::Relaxed,
    time::Duration,
};

use refkern_case::Case;
use refkern_fuzz::{
    Features,
    campaign::{Campaign, FailureKind, Known, Shard, Summary, case_of},
};
use refkern_ir::Op;
use refkern_oracle::diff::{Conclusion, Judge};
use refkern_runtime::{DeviceKind, ErrorKind, backend::Backend};
use tempfile::TempDir;

use mock::{Flaw, Mock};

const COUNT: u64 = 10;

/// Small kernels of integers, which are quick to try.
fn features() -> Features {
    // With few built-ins to choose from, any ten seeds have the ones that the mock gets wrong.
    let others = Op::ALL.iter().filter(|op| !matches!(op, Op::Rotate | Op::MulHi));
    others.fold(only(&["builtins", "branches"], Features::default()), |features, op| {
        features.clone().without(op.name()).unwrap_or(features)
    })
}

fn only(kept: &[&str], all: Features) -> Features {
    let left_out = Features::groups().filter(|group| !kept.contains(group));
    left_out.fold(all, |features, group| features.without(group).unwrap())
}

fn seeds_with(op: Op) -> BTreeSet<u64> {
    let has_it = |seed: &u64| {
        let program = case_of(*seed, &features()).compile().unwrap();
        program.module().kernels().any(|(kernel, _)| mock::uses(program.module(), kernel, op))
    };
    let seeds: BTreeSet<u64> = (0..COUNT).filter(has_it).collect();
    assert!((2..COUNT as usize).contains(&seeds.len()), "choose another op than {op:?}: {seeds:?}");
    seeds
}

fn campaign(folder: &Path) -> Campaign {
    let mut campaign = Campaign::new(folder);
    (campaign.count, campaign.features) = (Some(COUNT), Some(features()));
    (campaign.jobs, campaign.reduce_limit) = (NonZeroUsize::new(2).unwrap(), Duration::ZERO);
    campaign
}

fn run(campaign: &Campaign, mock: &Mock) -> Summary {
    campaign.run(|| mock.open(), |_| {}).unwrap()
}

fn causes(summary: &Summary) -> Vec<(&str, BTreeSet<u64>)> {
    let seeds = |seeds: &[u64]| seeds.iter().copied().collect();
    summary.failures.iter().map(|failure| (&*failure.cause, seeds(&failure.seeds))).collect()
}

#[test]
fn the_kernel_at_fault_is_found_in_its_batch() {
    let rows = [
        (Flaw::BuildFails(ErrorKind::Build), "refusal building: error cannot select rotate"),
        (Flaw::BuildFails(ErrorKind::Crash), "crash building: error cannot select rotate"),
        (Flaw::BuildFails(ErrorKind::Hang), "hang building: not yet reduced"),
        (Flaw::BuildPanics, "crash: panicked no lowering for rotate"),
        (Flaw::LaunchCrashes, "crash SIGSEGV running: not yet reduced"),
        (Flaw::LaunchHangs, "hang running: not yet reduced"),
    ];
    let guilty = seeds_with(Op::Rotate);
    for (flaw, cause) in rows {
        let folder = TempDir::new().unwrap();
        let summary = run(&campaign(folder.path()), &Mock::new(&[(Op::Rotate, flaw)]));
        assert_eq!(causes(&summary), [(cause, guilty.clone())]);
        assert_eq!(summary.total.agreed, COUNT - guilty.len() as u64, "{summary:?}");
    }
}

#[test]
fn a_crash_of_the_engines_names_its_seed() {
    let folder = TempDir::new().unwrap();
    let mut campaign = campaign(folder.path());
    let script =
        r#"while read -r line; do case "$line" in "[7,"*) kill -SEGV $$;; esac; echo null; done"#;
    campaign.engines_worker = Some(("sh".into(), vec!["-c".into(), script.into()]));
    let summary = campaign.run_on_engines(|_| {}).unwrap();
    assert_eq!(causes(&summary), [("crash SIGSEGV: not yet reduced", BTreeSet::from([7]))]);
    assert_eq!(summary.total.agreed, COUNT - 1);
}

#[test]
fn what_does_not_fail_alone_is_kept_aside() {
    let folder = TempDir::new().unwrap();
    let mock = Mock::new(&[(Op::Rotate, Flaw::BuildFailsInCompany)]);
    let summary = run(&campaign(folder.path()), &mock);
    assert!(summary.failures.is_empty() && summary.total.unconfirmed > 0, "{summary:?}");
    assert_eq!(summary.total.compared(), COUNT);
    let kept = fs::read_dir(folder.path().join("unconfirmed")).unwrap().next().unwrap().unwrap();
    let text = fs::read_to_string(kept.path()).unwrap();
    assert!(
        text.contains("cannot select rotate") && text.matches("kernel void").count() > 1,
        "{text}"
    );
}

#[test]
fn wrong_results_are_reduced_and_grouped_by_what_is_left() {
    let folder = TempDir::new().unwrap();
    let flaws = [(Op::Rotate, Flaw::Becomes(Op::Shl)), (Op::MulHi, Flaw::Becomes(Op::Xor))];
    let (mut campaign, mock) = (campaign(folder.path()), Mock::new(&flaws));
    let found = run(&campaign, &mock);
    assert_eq!(found.failures[0].cause, "wrong-result: not yet reduced");
    assert_eq!(found.waiting as u64, found.total.failed);

    (campaign.count, campaign.reduce_limit) = (Some(0), Duration::from_nanos(1));
    assert!(run(&campaign, &mock).failures.iter().all(|failure| !failure.is_reduced));

    campaign.reduce_limit = Duration::from_secs(600);
    let summary = run(&campaign, &mock);
    let names: Vec<_> = causes(&summary).into_iter().map(|(cause, _)| cause).collect();
    assert_eq!(names, ["wrong-result: mul_hi", "wrong-result: rotate"]);
    assert_eq!((summary.waiting, summary.total), (0, found.total));
    assert_eq!(fs::read_dir(folder.path().join("failures")).unwrap().count(), 6);

    let judge = Judge::with_defaults().unwrap();
    for failure in &summary.failures {
        assert!(failure.is_reduced && failure.kind == FailureKind::WrongResult);
        let case = Case::read(&failure.case).unwrap();
        let judgement = judge.device(&case, &mock.open().unwrap()).unwrap();
        assert_eq!(judgement.conclusion(), Conclusion::Violates);
        assert!(
            case.to_string().len() < case_of(failure.seeds[0], &features()).to_string().len() / 2
        );
        let report = fs::read_to_string(&failure.report).unwrap();
        for part in ["Device: mock", "Driver: refkern", "]: expected ", ", got ", &case.to_string()]
        {
            assert!(report.contains(part), "no {part:?} in\n{report}");
        }
    }
}

#[test]
fn known_failures_are_no_news() {
    let mock = Mock::new(&[(Op::Rotate, Flaw::BuildFails(ErrorKind::Build))]);
    let with = |list: &str| {
        let folder = TempDir::new().unwrap();
        let mut campaign = campaign(folder.path());
        campaign.known = Known::parse(list);
        let summary = run(&campaign, &mock);
        (summary.failures.len(), summary.new_failures().count(), summary.waiting)
    };
    assert_eq!(with("# Another's.\n\nrefusal clz\n"), (1, 1, 1));
    assert_eq!(with("refusal cannot select  # Reported.\n"), (1, 0, 0));
    assert_eq!(with("refusal building: error cannot select rotate"), (1, 0, 0));
    assert_eq!(
        with("refusal building: error cannot select"),
        (1, 1, 1),
        "a cause is matched whole"
    );
    assert_eq!(with("rotate"), (0, 0, 0), "the built-in is kept out of the kernels");
}

#[test]
fn files_are_read_however_an_editor_saved_them() {
    let mock = Mock::new(&[(Op::Rotate, Flaw::BuildFails(ErrorKind::Build))]);
    let folder = TempDir::new().unwrap();
    let (mut campaign, list) = (campaign(folder.path()), folder.path().join("known.txt"));
    let total = run(&campaign, &mock).total;

    fs::write(&list, "# Reported.\nrefusal cannot select\n").unwrap();
    let inside = |part| fs::read_dir(folder.path().join(part)).unwrap().map(|e| e.unwrap().path());
    let at_top = [list.clone(), folder.path().join("campaign.toml")];
    for path in inside("journal").chain(inside("found")).chain(at_top) {
        let text = fs::read_to_string(&path).unwrap().trim_end().replace('\n', "\r\n");
        let wide = format!("\u{feff}{text}");
        fs::write(path, Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
    }
    campaign.known = Known::read(&list).unwrap();
    let again = run(&campaign, &mock);
    assert_eq!((again.total, again.run.compared()), (total, 0));
    assert_eq!((again.failures.len(), again.new_failures().count()), (1, 0));
}

#[test]
fn a_stopped_campaign_goes_on_where_it_was() {
    let (folder, mock) = (TempDir::new().unwrap(), Mock::new(&[]));
    let first = campaign(folder.path());
    let stop_early = |now: &Summary| first.stop.store(now.total.compared() >= 3, Relaxed);
    let stopped = first.run(|| mock.open(), stop_early).unwrap().total.compared();
    assert!((3..COUNT).contains(&stopped));

    // A kill can leave half a line.
    fs::write(folder.path().join("journal/cut.jsonl"), r#"{"seconds":1.0,"seeds":{"agreed":[9"#)
        .unwrap();
    let resumed = run(&campaign(folder.path()), &mock);
    assert_eq!((resumed.total.agreed, resumed.run.agreed), (COUNT, COUNT - stopped));
    assert_eq!(resumed.run_size, Some(COUNT - stopped));
    let launches_of = |seed| {
        let steps = case_of(seed, &features()).steps.into_iter();
        steps
            .filter(|step| matches!(step.action, refkern_case::Action::Launch { .. }))
            .count()
            .max(1)
    };
    let launches: usize = (0..COUNT).map(launches_of).sum();
    assert_eq!(mock.launches.load(Relaxed), launches, "a seed was tried twice");
}

#[test]
fn shards_split_the_seeds_and_their_folders_merge() {
    let root = TempDir::new().unwrap();
    let mock = Mock::new(&[(Op::Rotate, Flaw::LaunchCrashes)]);
    let folders = ["1", "2", "3"].map(|name| root.path().join(name));
    let mut sizes = Vec::new();
    for (index, folder) in (1..).zip(&folders) {
        let mut shard = campaign(folder);
        shard.shard = Shard::new(index, 3).unwrap();
        sizes.push(run(&shard, &mock).total.compared());
    }
    assert_eq!(sizes, [3, 3, 4]);

    let all = campaign(&root.path().join("all"));
    let merged = all.merge(&folders).unwrap();
    assert_eq!(causes(&merged)[0].1, seeds_with(Op::Rotate));
    assert_eq!(merged.total.compared(), COUNT);
    let again = all.merge(&folders[1..]).unwrap();
    assert_eq!(
        (again.total, again.total_time.as_millis()),
        (merged.total, merged.total_time.as_millis())
    );
    fs::write(folders[0].join("journal/damaged.jsonl"), "?\n").unwrap();
    let error = all.merge(&folders).unwrap_err().to_string();
    assert!(error.contains("1/journal/damaged.jsonl: line 1"), "{error}");
    folders.iter().for_each(|folder| fs::remove_dir_all(folder).unwrap());
    let resumed = run(&all, &mock);
    assert_eq!((resumed.run.compared(), resumed.failures), (0, merged.failures));
}

#[test]
fn a_folder_of_another_campaign_or_format_is_refused() {
    let root = TempDir::new().unwrap();
    let [mut ours, mut theirs] = ["a", "b"].map(|name| campaign(&root.path().join(name)));
    (ours.count, theirs.count) = (Some(0), Some(0));
    let (mock, other) = (Mock::new(&[]), Mock::named("other", &[]));
    run(&ours, &mock);
    run(&theirs, &other);
    let error = ours.run(|| other.open(), |_| {}).unwrap_err().to_string();
    assert!(error.contains("on mock") && error.contains("not on other"), "{error}");
    assert!(ours.merge(&[&theirs.folder]).is_err());

    fs::write(ours.folder.join("campaign.toml"), "format = 2").unwrap();
    let error = ours.run(|| mock.open(), |_| {}).unwrap_err().to_string();
    assert!(error.contains("campaign.toml: its format is 2"), "{error}");
}

#[test]
fn the_last_seeds_and_odd_shards_overflow_nothing() {
    let folder = TempDir::new().unwrap();
    let mut last = campaign(folder.path());
    (last.first_seed, last.count) = (u64::MAX - 1, Some(u64::MAX));
    assert_eq!(run(&last, &Mock::new(&[])).total.compared(), 2);
    assert_eq!("4/4".parse(), Ok(Shard::new(0, 4).unwrap()));
    assert!(["5/4", "0/0", "1", "-1/2"].iter().all(|text| text.parse::<Shard>().is_err()));
}

#[test]
fn a_shared_device_is_sent_one_hanging_kernel_at_most() {
    let (folder, mock) = (TempDir::new().unwrap(), Mock::new(&[(Op::Rotate, Flaw::LaunchHangs)]));
    let mut careful = campaign(folder.path());
    (careful.stop_at_hang, careful.jobs) = (true, NonZeroUsize::MIN);
    let total = run(&careful, &mock).total;
    assert_eq!(total.failed, 1);
    (careful.stop, careful.count) = (Default::default(), Some(0));
    careful.reduce_limit = Duration::from_secs(600);
    run(&careful, &mock);
    assert_eq!(mock.launches.load(Relaxed) as u64, total.compared());
}

#[test]
fn a_gpu_gets_no_barrier_in_a_ragged_loop() {
    let mut gpu = Mock::new(&[]);
    gpu.info.kind = DeviceKind::Gpu;
    let kept = ["work-groups", "barriers", "ragged-barriers", "loops", "jumps"];
    let discarded = |features: Features| {
        let folder = TempDir::new().unwrap();
        let mut campaign = campaign(folder.path());
        (campaign.count, campaign.features) = (Some(200), Some(only(&kept, features)));
        run(&campaign, &gpu).total.discarded
    };
    assert!(discarded(Features::default()) > 0, "the campaign's own guard let them through");
    assert_eq!(discarded(Features::for_device(gpu.info())), 0, "the generator made one");
}

#[test]
fn discarded_seeds_are_tried_again() {
    let (folder, mock) = (TempDir::new().unwrap(), Mock::new(&[]));
    let mut again = campaign(folder.path());
    again.count = Some(0);
    run(&again, &mock);
    let line = "{\"seconds\":1.0,\"seeds\":{\"discarded\":[0,7],\"agreed\":[1]}}\n";
    fs::write(folder.path().join("journal/earlier.jsonl"), line).unwrap();
    again.count = Some(2);
    let Summary { total, run, .. } = run(&again, &mock);
    assert_eq!((run.agreed, total.agreed, total.discarded), (1, 2, 1));
}
