//! Decides which replays it takes to settle what the race filter suspects.
//!
//! A replay on one thread always takes the same course, so its findings do not depend on the
//! schedule, and what it newly suspects the next one finds in the same place. It is also slow. So
//! where all may be well, or where the groups cannot disturb one another, all threads try first.

use refkern_runtime::{FindingKind, Result, backend::Watchdog};

use super::{
    races::{Pairs, Replay, Suspicions},
    runner::{Outcome, Runner},
};
use crate::lanes::SharedSpace;

/// The words of global memory that one replay follows, if the suspected ones are not many times
/// more. Each takes some 100 bytes.
const ROOM: usize = 220_000;
/// About the most replays that it takes to follow them all.
const MAX_PARTS: usize = 20;
/// The same room, for a replay that cannot leave a part to the next.
const ROOM_FOR_ALL_THREADS: usize = 1 << 22;

/// Gives the outcome of the last run, and the races if any were suspected. The flag says whether
/// a time-out in that outcome left suspicions open.
pub(super) fn run_and_settle(runner: &mut Runner<'_>) -> Result<(Outcome, Option<Pairs>, bool)> {
    if !runner.launch.is_repeatable && runner.compiled.tables.filters_anything() {
        let (outcome, races) = follow_all_at_once(runner)?;
        return Ok((outcome, Some(races), false));
    }
    let first = runner.first_run()?;
    let Some(suspicions) = runner.suspicions.filter(|suspicions| suspicions.has_fresh()) else {
        return Ok((first, None, false));
    };
    let (last, races) = settle(runner, suspicions, &first)?;
    let is_unsettled = !first.is_interrupted() || races.is_empty();
    Ok((last, Some(races), is_unsettled))
}

/// The only run of a launch that cannot be repeated.
fn follow_all_at_once(runner: &mut Runner<'_>) -> Result<(Outcome, Pairs)> {
    let replay = Replay {
        follows: [true; 2],
        follows_all: true,
        has_clocks: runner.compiled.tables.synchronisation.needs_clocks(),
        room: usize::MAX,
        ..Replay::default()
    };
    let mut outcome = runner.replay(&replay, false, &runner.watchdog()?)?;
    let (mut found, mut pairs) = (Pairs::default(), Pairs::default());
    outcome.logs.iter_mut().for_each(|log| found.take_from(&mut log.races, |_| true));
    pairs.add_replay(found);
    Ok((outcome, pairs))
}

/// Gives the outcome of the last replay, and the races of all.
fn settle(
    runner: &mut Runner<'_>,
    suspicions: &Suspicions,
    first: &Outcome,
) -> Result<(Outcome, Pairs)> {
    let tables = &runner.compiled.tables;
    // One thread could stay for ever in a loop that several leave, or never get to the races.
    let needs_threads = tables.may_wait || first.is_interrupted();
    let watchdog = runner.watchdog()?;
    let mut waiting = suspicions.restart(false);
    let is_only_local = waiting[SharedSpace::Global as usize] == 0;
    let mut is_serial = !(needs_threads || tables.synchronisation.orders || is_only_local);
    let (mut pairs, mut follows_all) = (Pairs::default(), false);
    let (mut room, mut has_evicted) = (ROOM, false);
    loop {
        room = room.max(waiting[SharedSpace::Global as usize] as usize / 4 / MAX_PARTS);
        let replay = Replay {
            follows: waiting.map(|bytes| bytes > 0 || follows_all),
            follows_all,
            has_clocks: tables.synchronisation.needs_clocks(),
            room: if is_serial { room } else { room.max(ROOM_FOR_ALL_THREADS) },
            evicts: is_serial && !has_evicted,
            ..Replay::default()
        };
        has_evicted |= replay.evicts;
        let mut outcome = runner.replay(&replay, is_serial, &watchdog)?;
        let mut found = Pairs::default();
        outcome.logs.iter_mut().for_each(|log| found.take_from(&mut log.races, |_| true));
        pairs.add_replay(found);
        if outcome.is_interrupted() {
            return Ok((outcome, pairs));
        }
        let was_full = replay.hold().is_some_and(|shared| shared.is_full);
        let has_moved = suspicions.has_fresh() && !follows_all;
        drop(replay);
        let is_same_each_time =
            is_only_local && !tables.synchronisation.orders && !has_moved && !pairs.is_full();
        let goes_serial = !is_serial
            && !needs_threads
            && (was_full || !pairs.has_only_hand_offs() && !is_same_each_time);
        if !goes_serial && !was_full && !has_moved {
            return Ok((
                excuse_raced_reads(runner, suspicions, outcome, &pairs, is_serial, &watchdog)?,
                pairs,
            ));
        }
        // Another schedule may move the races again, so the next try on all threads follows
        // everything.
        let starts_afresh = goes_serial || has_moved && !is_serial;
        if starts_afresh {
            (is_serial, follows_all) = (goes_serial, !goes_serial);
            if !needs_threads {
                pairs = Pairs::default();
            }
        }
        waiting = suspicions.restart(starts_afresh);
    }
}

/// A raced read may come before its write or after it, as the schedule has it. If something was
/// found uninitialised, one more run tells whether such a read is to blame.
fn excuse_raced_reads(
    runner: &mut Runner<'_>,
    suspicions: &Suspicions,
    outcome: Outcome,
    pairs: &Pairs,
    is_serial: bool,
    watchdog: &Watchdog,
) -> Result<Outcome> {
    if pairs.raced_reads.sites.is_empty()
        || !outcome.logs.iter().any(|log| log.findings.has(FindingKind::Uninitialized))
    {
        return Ok(outcome);
    }
    suspicions.restart(false);
    runner.replay(
        &Replay { excused: pairs.raced_reads.clone(), ..Replay::default() },
        is_serial,
        watchdog,
    )
}
