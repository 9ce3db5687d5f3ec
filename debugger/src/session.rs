//! Following one launch, run after run, and deciding at each moment whether to stop.

use std::{
    cell::RefCell,
    ops::ControlFlow::{self, Break, Continue},
    rc::Rc,
    time::{Duration, Instant},
};

use refkern_interpreter::{Moment, Observer, Schedule, View};
use refkern_ir::{FunctionId, Location, Module};
use refkern_report::{Fault, Style, render};
use refkern_runtime::{Allow, Finding, FindingKind, Grid, backend::Launch};
use rustc_hash::FxHashSet;

use crate::{
    Console,
    goal::{Goal, Time, Wanted},
    lines::{Beginnings, Code, Position},
    points::{Id, Points},
};

/// A larger launch starts with the chosen work-item's group, so that nobody waits for the others.
const MANY_ITEMS: u64 = 16_384;
/// The moments between two looks at the clock and at Ctrl-C.
const LOOK_EVERY: Time = 4096;

/// What lasts from one launch to the next.
pub struct Settings {
    pub console: Box<dyn Console>,
    pub points: Points,
    pub chosen: Option<Id>,
    pub launches: usize,
    /// How many of those have begun.
    pub launch: usize,
    pub has_quit: bool,
    allowed: Vec<Allow>,
}

impl Settings {
    pub fn new(console: Box<dyn Console>, launches: usize, allowed: Vec<Allow>) -> Settings {
        let points = Points::default();
        Settings { console, points, chosen: None, launches, launch: 0, has_quit: false, allowed }
    }
}

/// What follows a run that has ended or was left.
#[derive(Clone, Copy)]
pub enum Next {
    RunAgain,
    Launch,
    Quit,
}

pub struct Session<'a> {
    pub settings: &'a mut Settings,
    pub code: Code,
    pub grid: Grid,
    pub goal: Goal,
    pub next: Next,
    pub time: Time,
    pub schedule: Schedule,
    /// When the last command was given, and how long one may take.
    pub asked_at: Instant,
    time_limit: Option<Duration>,
    /// The JIT's findings, which leave out what only follows from another fault.
    survey: Option<Vec<Finding>>,
    beginnings: Beginnings,
    /// When the last statement was begun.
    statement_time: Time,
    /// The faults that this run has had, and those that the user is looking at.
    seen: FxHashSet<(FindingKind, Vec<Location>)>,
    shown_at: Option<Time>,
    printed: Rc<RefCell<Vec<u8>>>,
}

impl<'a> Session<'a> {
    pub fn new(
        settings: &'a mut Settings,
        (module, kernel): (&Module, FunctionId),
        launch: &Launch<'_>,
        survey: Option<Vec<Finding>>,
    ) -> Session<'a> {
        settings.launch += 1;
        settings.points.forget_targets();
        let (grid, dims) = (launch.grid, launch.grid.dims as usize);
        let is_race =
            |own: &Finding| matches!(own.kind, FindingKind::DataRace | FindingKind::SameValueRace);
        let finds_races = survey.as_ref().is_none_or(|all| all.iter().any(is_race));
        let which = match settings.launches {
            1 => String::new(),
            all => format!("Launch {} of {all}. ", settings.launch),
        };
        settings.console.write(&format!(
            "{which}Kernel `{}`, global size {:?}, local size {:?}.",
            crate::prompt::shown_name(&module.functions[kernel].name),
            &grid.global[..dims],
            &grid.local[..dims]
        ));
        let goal =
            if settings.launch == 1 { Goal::At(0, String::new()) } else { Goal::Forward(None) };
        let mut session = Session {
            settings,
            code: Code::of(module, kernel),
            grid,
            goal,
            next: Next::Quit,
            time: 0,
            schedule: Schedule { first_group: 0, finds_races },
            asked_at: Instant::now(),
            time_limit: launch.time_limit,
            survey,
            beginnings: Beginnings::default(),
            statement_time: 0,
            seen: FxHashSet::default(),
            shown_at: None,
            printed: Rc::default(),
        };
        session.favour(session.settings.chosen);
        session
    }

    /// Has later runs of a large launch start with this work-item's group.
    pub fn favour(&mut self, item: Option<Id>) {
        let (Grid { offset, local, .. }, groups) = (self.grid, self.grid.groups());
        let first = item.filter(|_| self.grid.item_count() > MANY_ITEMS).map_or(0, |id| {
            let group = |dim: usize| {
                (id[dim].saturating_sub(offset[dim]) / local[dim]).min(groups[dim] - 1)
            };
            (group(2) * groups[1] + group(1)) * groups[0] + group(0)
        });
        if std::mem::replace(&mut self.schedule.first_group, first) != first && first != 0 {
            self.settings.console.write(
                "The launch is large, so that work-item's group runs first, before any other has written.",
            );
        }
    }

    pub fn begin_run(&mut self) -> Schedule {
        (self.time, self.statement_time, self.next) = (0, 0, Next::Quit);
        self.beginnings.restart();
        self.settings.points.restart();
        self.seen.clear();
        self.schedule
    }

    /// Where a run leaves what it printed.
    pub fn printed(&self) -> Rc<RefCell<Vec<u8>>> {
        Rc::clone(&self.printed)
    }

    /// Leaves this run for another with this goal.
    pub fn run_again(&mut self, goal: Goal) -> ControlFlow<()> {
        (self.goal, self.next) = (goal, Next::RunAgain);
        Break(())
    }

    /// Faults are shown anew once the user has left the place of the last.
    pub fn forget_shown_findings(&mut self) {
        self.shown_at = None;
    }

    /// What to say if the run is to stop here.
    fn reason(&mut self, moment: Moment, view: &View, begun: Option<Position>) -> Option<String> {
        let (Settings { points, chosen, .. }, time) = (&mut *self.settings, self.time);
        let item = view.work_item().map(|item| item.global);
        if moment == Moment::Start || begun.is_some() && chosen.is_none_or(|id| item == Some(id)) {
            points.find_targets(view);
        }
        let stores = points.stores(view);
        let breakpoint = || points.breakpoint(view, begun?.line, *chosen);
        let is = |wanted: Option<Id>| wanted.is_none_or(|id| item == Some(id));
        match &mut self.goal {
            Goal::At(wanted, text) => (*wanted == time).then(|| std::mem::take(text)),
            Goal::Forward(None) => stores.or_else(breakpoint),
            Goal::Forward(Some(step)) if !is(step.item) => stores,
            Goal::Forward(Some(step)) => {
                let is_over =
                    begun.is_some_and(|at| view.depth() + at.inlined_calls <= step.deepest);
                let is_over = is_over || moment == Moment::Finished;
                stores.or_else(breakpoint).or_else(|| is_over.then(String::new))
            }
            Goal::Survey { until, wanted, kept } => {
                let (found, room) = match *wanted {
                    Wanted::Lines(id, count) => {
                        ((begun.is_some() && is(id)).then(String::new), count)
                    }
                    Wanted::Point => (stores.or_else(breakpoint), 1),
                };
                kept.extend(found.filter(|_| time < *until).map(|text| (time, text)));
                kept.drain(..kept.len().saturating_sub(room));
                None
            }
            Goal::Item { id, .. } if item != Some(*id) => None,
            Goal::Item { .. } if moment == Moment::Finished => {
                Some("It never comes to the same place.".to_owned())
            }
            Goal::Item { progress, .. } if moment == Moment::Before => {
                match view.progress().cmp(progress) {
                    std::cmp::Ordering::Equal => Some(String::new()),
                    std::cmp::Ordering::Greater if begun.is_some() => Some(
                        "It does not come to the same place; this is its next line.".to_owned(),
                    ),
                    _ => None,
                }
            }
            Goal::Item { .. } => None,
        }
    }

    /// A replay is no longer than the run that it repeats, so only Ctrl-C ends one early.
    fn interruption(&mut self) -> Option<String> {
        let is_replay = matches!(self.goal, Goal::At(..) | Goal::Survey { .. });
        match self.time_limit.filter(|&limit| !is_replay && self.asked_at.elapsed() > limit) {
            Some(limit) => Some(format!("Still running at the time limit of {limit:?}")),
            None => self.settings.console.is_interrupted().then(|| "Interrupted".to_owned()),
        }
    }

    fn is_reported(&self, finding: &Finding) -> bool {
        let is_same = |own: &Finding| own.kind == finding.kind && own.lines() == finding.lines();
        self.survey.as_ref().is_none_or(|all| all.iter().any(is_same))
            && !self.settings.allowed.iter().any(|allow| allow.covers(finding))
    }

    fn rendered<'f>(&self, findings: impl Iterator<Item = &'f Finding>) -> String {
        let one = |own| render(&Fault::new(own, None), self.grid.dims as usize, Style::Coloured);
        Vec::from_iter(findings.map(one)).join("\n\n")
    }

    /// What was printed, and any fault that the interpreter did not come upon.
    fn ending(&self) -> String {
        let printed = String::from_utf8_lossy(&self.printed.borrow()).trim_end().to_owned();
        let is_unseen = |own: &&Finding| !self.seen.iter().any(|(kind, _)| *kind == own.kind);
        let unseen =
            self.survey.iter().flatten().filter(is_unseen).filter(|own| self.is_reported(own));
        let parts = [printed, self.rendered(unseen)];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n")
    }
}

impl Observer for Session<'_> {
    fn observe(&mut self, moment: Moment, view: &View<'_>) -> ControlFlow<()> {
        self.time += u64::from(moment != Moment::Start);
        let mut begun = None;
        match moment {
            Moment::Before => {
                (begun, self.statement_time) = (self.beginnings.advance(view), self.time)
            }
            Moment::Finished => self.beginnings.finish(view),
            Moment::Start | Moment::Written | Moment::End => {}
        }
        let mut reason = self.reason(moment, view, begun);
        if let Goal::Survey { until, kept, .. } = &mut self.goal
            && self.time >= *until
        {
            let nothing = || (0, "There is nothing earlier to stop at.".to_owned());
            let (time, text) = kept.pop_front().unwrap_or_else(nothing);
            return self.run_again(Goal::At(time, text));
        }
        if moment == Moment::End {
            reason = Some(self.ending());
        } else if reason.is_none() && self.time % LOOK_EVERY == LOOK_EVERY - 1 {
            reason = self.interruption();
        }
        reason.map_or(Continue(()), |reason| self.stop(moment, view, &reason))
    }

    fn found(&mut self, mut findings: Vec<Finding>) -> ControlFlow<()> {
        findings.retain(|finding| {
            let mut places = finding.locations.clone();
            places.sort();
            self.is_reported(finding) && self.seen.insert((finding.kind, places))
        });
        let time = self.statement_time;
        if findings.is_empty()
            || !matches!(self.goal, Goal::Forward(_))
            || self.shown_at == Some(time)
        {
            return Continue(());
        }
        // The statement has run, so another run stops just before it.
        self.shown_at = Some(time);
        let text = self.rendered(findings.iter());
        self.run_again(Goal::At(time, text))
    }
}
