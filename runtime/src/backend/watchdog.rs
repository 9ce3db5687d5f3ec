//! Time limits, kept by one thread for the whole process.

use std::{
    process,
    sync::{
        Arc, Condvar, Mutex, PoisonError, Weak,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use crate::{Error, Result, sync::lock};

struct Schedule {
    armed: Vec<Alarm>,
    /// When the thread next looks. It stays put when a watchdog is dropped, so that a run of
    /// short launches never wakes the thread.
    next_look: Option<Instant>,
    /// The process that has the thread. A forked child must start its own.
    watched_process: Option<u32>,
}

struct Alarm {
    due: Instant,
    flags: Arc<Flags>,
    /// It is a time limit. Any other only asks where the kernel is.
    stops: bool,
}

#[derive(Debug, Default)]
struct Flags {
    expired: AtomicBool,
    /// Set with `expired`, and by a question.
    attention: AtomicBool,
}

impl Flags {
    fn raise(&self, stops: bool) {
        self.expired.fetch_or(stops, Ordering::SeqCst);
        self.attention.store(true, Ordering::SeqCst);
    }
}

static SCHEDULE: Mutex<Schedule> =
    Mutex::new(Schedule { armed: Vec::new(), next_look: None, watched_process: None });
static LOOK_SOONER: Condvar = Condvar::new();

/// Lets any thread stop the launches that were given it, as their time limits would.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<Mutex<Listeners>>);

#[derive(Debug, Default)]
struct Listeners {
    is_raised: bool,
    watchdogs: Vec<Weak<Flags>>,
}

impl Interrupt {
    /// Stops those that are running, and all later ones.
    pub fn raise(&self) {
        let mut listeners = lock(&self.0);
        listeners.is_raised = true;
        listeners.watchdogs.iter().filter_map(Weak::upgrade).for_each(|flags| flags.raise(true));
    }
}

/// Expires once a time limit has passed, unless it is dropped first.
#[derive(Debug)]
pub struct Watchdog {
    flags: Arc<Flags>,
    is_armed: bool,
}

impl Watchdog {
    /// Starts the clock. With no limit, it expires only when it is [stopped](Self::stop).
    pub fn start(limit: Option<Duration>) -> Result<Watchdog> {
        let mut watchdog = Watchdog { flags: Arc::default(), is_armed: false };
        if let Some(deadline) = limit.and_then(|limit| Instant::now().checked_add(limit)) {
            watchdog.arm(deadline, true)?;
        }
        Ok(watchdog)
    }

    /// For a launch's time limit and its [`Interrupt`].
    pub fn for_launch(launch: &super::Launch<'_>) -> Result<Watchdog> {
        let watchdog = Watchdog::start(launch.time_limit)?;
        if let Some(mut listeners) = launch.interrupt.map(|interrupt| lock(&interrupt.0)) {
            listeners.watchdogs.retain(|flags| flags.strong_count() > 0);
            listeners.watchdogs.push(Arc::downgrade(&watchdog.flags));
            if listeners.is_raised {
                watchdog.stop();
            }
        }
        Ok(watchdog)
    }

    /// Has it ask at this time where the kernel is; see [`take_question`](Self::take_question).
    pub fn ask_at(&mut self, time: Instant) -> Result<()> {
        self.arm(time, false)
    }

    fn arm(&mut self, deadline: Instant, stops: bool) -> Result<()> {
        let mut schedule = SCHEDULE.lock().unwrap_or_else(PoisonError::into_inner);
        if schedule.watched_process != Some(process::id()) {
            thread::Builder::new()
                .name("refkern-watchdog".into())
                .spawn(watch)
                .map_err(Error::no_thread)?;
            schedule.watched_process = Some(process::id());
        }
        schedule.armed.push(Alarm { due: deadline, flags: Arc::clone(&self.flags), stops });
        if schedule.next_look.is_none_or(|look| deadline < look) {
            schedule.next_look = Some(deadline);
            LOOK_SOONER.notify_one();
        }
        self.is_armed = true;
        Ok(())
    }

    /// For machine code to poll: set once it has expired, or while it has a question.
    pub fn attention(&self) -> &AtomicBool {
        &self.flags.attention
    }

    /// Whether it has a question, which is then this caller's to answer.
    pub fn take_question(&self) -> bool {
        let has_one = self.flags.attention.load(Ordering::Relaxed)
            && !self.expired()
            && self.flags.attention.swap(false, Ordering::SeqCst);
        if has_one && self.flags.expired.load(Ordering::SeqCst) {
            self.stop();
        }
        has_one
    }

    /// Makes it expire now.
    pub fn stop(&self) {
        self.flags.raise(true);
    }

    /// Whether the launch must stop.
    pub fn expired(&self) -> bool {
        self.flags.expired.load(Ordering::Relaxed)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if self.is_armed {
            let mut schedule = SCHEDULE.lock().unwrap_or_else(PoisonError::into_inner);
            schedule.armed.retain(|alarm| !Arc::ptr_eq(&alarm.flags, &self.flags));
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
                for alarm in schedule.armed.extract_if(.., |alarm| alarm.due <= now) {
                    alarm.flags.raise(alarm.stops);
                }
                schedule.next_look = schedule.armed.iter().map(|alarm| alarm.due).min();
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
