//! Time limits, kept by one thread for the whole process.

use std::{
    process,
    sync::{
        Arc, Condvar, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use crate::{Error, ErrorKind, Result};

struct Schedule {
    armed: Vec<(Instant, Arc<AtomicBool>)>,
    /// When the thread next looks. It stays put when a watchdog is dropped, so that a run of
    /// short launches never wakes the thread.
    next_look: Option<Instant>,
    /// The process that has the thread. A forked child must start its own.
    watched_process: Option<u32>,
}

static SCHEDULE: Mutex<Schedule> =
    Mutex::new(Schedule { armed: Vec::new(), next_look: None, watched_process: None });
static LOOK_SOONER: Condvar = Condvar::new();

/// Sets a flag once a time limit has passed, unless it is dropped first.
#[derive(Debug)]
pub struct Watchdog {
    flag: Arc<AtomicBool>,
    is_armed: bool,
}

impl Watchdog {
    /// Starts the clock. With no limit, the flag is set only by its owner.
    pub fn start(limit: Option<Duration>) -> Result<Watchdog> {
        let flag = Arc::new(AtomicBool::new(false));
        let Some(deadline) = limit.and_then(|limit| Instant::now().checked_add(limit)) else {
            return Ok(Watchdog { flag, is_armed: false });
        };
        let mut schedule = SCHEDULE.lock().unwrap_or_else(PoisonError::into_inner);
        if schedule.watched_process != Some(process::id()) {
            thread::Builder::new().name("refkern-watchdog".into()).spawn(watch).map_err(|why| {
                Error::new(ErrorKind::OutOfMemory, format!("cannot start a thread: {why}"))
            })?;
            schedule.watched_process = Some(process::id());
        }
        schedule.armed.push((deadline, Arc::clone(&flag)));
        if schedule.next_look.is_none_or(|look| deadline < look) {
            schedule.next_look = Some(deadline);
            LOOK_SOONER.notify_one();
        }
        Ok(Watchdog { flag, is_armed: true })
    }

    /// The flag, for machine code to poll.
    pub fn flag(&self) -> &AtomicBool {
        &self.flag
    }

    /// Whether the flag is set.
    pub fn expired(&self) -> bool {
        self.flag.load(Ordering::Relaxed)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if self.is_armed {
            let mut schedule = SCHEDULE.lock().unwrap_or_else(PoisonError::into_inner);
            schedule.armed.retain(|(_, flag)| !Arc::ptr_eq(flag, &self.flag));
        }
    }
}

fn watch() {
    let mut schedule = SCHEDULE.lock().unwrap_or_else(PoisonError::into_inner);
    loop {
        let now = Instant::now();
        schedule = match schedule.next_look {
            None => LOOK_SOONER.wait(schedule).unwrap_or_else(PoisonError::into_inner),
            Some(look) if now < look => {
                let woken = LOOK_SOONER.wait_timeout(schedule, look - now);
                woken.unwrap_or_else(PoisonError::into_inner).0
            }
            Some(_) => {
                for (_, flag) in schedule.armed.extract_if(.., |(deadline, _)| *deadline <= now) {
                    flag.store(true, Ordering::Relaxed);
                }
                schedule.next_look = schedule.armed.iter().map(|(deadline, _)| *deadline).min();
                schedule
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_watchdog_whose_time_has_passed_expires() -> Result<()> {
        let patient = Watchdog::start(Some(Duration::from_secs(3600)))?;
        let endless = [Watchdog::start(None)?, Watchdog::start(Some(Duration::MAX))?];
        for _ in 0..2 {
            let hasty = Watchdog::start(Some(Duration::from_millis(1)))?;
            while !hasty.expired() {
                thread::yield_now();
            }
        }
        assert!(!patient.expired() && !endless.iter().any(Watchdog::expired));
        Ok(())
    }
}
