//! Carrying out commands while the launch stands still.

use std::{
    collections::VecDeque,
    ops::ControlFlow::{self, Break, Continue},
    time::Instant,
};

use refkern_interpreter::{Moment, View};
use refkern_runtime::WorkItem;

use crate::{
    Result,
    command::{Command, HELP},
    expression::{Expression, Value},
    goal::{Goal, Step, Wanted},
    lines::{Line, listing, name_of, position_of},
    points::{Breakpoint, Id},
    scope::{Scope, current_line, is_declared_anywhere, users_frames},
    session::{Next, Session},
    show::Shower,
};

/// The lines that `list` shows on each side.
const LISTED: u32 = 5;

/// A moment at which the user has the word.
struct Stop<'v> {
    moment: Moment,
    view: &'v View<'v>,
    /// Which call's variables are meant.
    frame: usize,
}

/// A function's name, which C++ may have made very long.
pub fn shown_name(name: &str) -> String {
    const LONGEST: usize = 120;
    let name = refkern_case::demangle(name);
    let mark = if name.chars().count() > LONGEST { "..." } else { "" };
    name.chars().take(LONGEST).chain(mark.chars()).collect()
}

impl Session<'_> {
    /// Says where the launch is, and obeys commands until one moves it.
    pub fn stop(&mut self, moment: Moment, view: &View, reason: &str) -> ControlFlow<()> {
        let mut stop = Stop { moment, view, frame: 0 };
        for text in
            [reason, &self.place_in_words(&stop)].into_iter().filter(|text| !text.is_empty())
        {
            self.say(text);
        }
        loop {
            let line = self.settings.console.read();
            self.asked_at = Instant::now();
            let command = line.map_or(Ok(Some(Command::Quit)), |line| Command::parse(&line));
            match command.and_then(|own| own.map_or(Ok(None), |own| self.obey(own, &mut stop))) {
                Ok(Some(flow)) => return flow,
                Ok(None) => {}
                Err(why) => self.settings.console.refuse(&why),
            }
        }
    }

    fn say(&mut self, text: &str) {
        self.settings.console.write(text);
    }

    fn place_in_words(&self, stop: &Stop) -> String {
        let (dims, module) = (self.grid.dims as usize, stop.view.module());
        let Some(WorkItem { global, local, group }) = stop.view.work_item() else {
            return match (stop.moment, self.settings.launch < self.settings.launches) {
                (Moment::Start, _) => "The launch is at its start.",
                (_, false) => "The launch has ended.",
                (_, true) => "The launch has ended; `continue` goes on to the next.",
            }
            .to_owned();
        };
        let [global, local, group] = [&global[..dims], &local[..dims], &group[..dims]];
        let item = format!("Work-item {global:?}, which is {local:?} in group {group:?},");
        match current_line(stop.view) {
            _ if stop.moment == Moment::Finished => format!("{item} has finished."),
            Some(line) => {
                let source = listing(module, line, 0, Some(line));
                format!("{item} is at {}\n{source}", name_of(module, line)).trim_end().to_owned()
            }
            None => format!("{item} is in code that has no source line."),
        }
    }

    /// Gives how the run goes on, if the command moves it.
    fn obey(&mut self, command: Command, stop: &mut Stop) -> Result<Option<ControlFlow<()>>> {
        let (view, module) = (stop.view, stop.view.module());
        let item = view.work_item().map(|item| item.global).or(self.settings.chosen);
        let mut survey = |wanted| {
            self.forget_shown_findings();
            let goal = Goal::Survey { until: self.time, wanted, kept: VecDeque::new() };
            Ok(Some(self.run_again(goal)))
        };
        match command {
            Command::Back(count) => return survey(Wanted::Lines(item, count)),
            Command::ReverseContinue => return survey(Wanted::Point),
            Command::Run => return Ok(Some(self.restart(Goal::Forward(None)))),
            Command::Continue => return self.go_on(stop, None).map(Some),
            Command::Step => {
                return self.go_on(stop, Some(Step { item, deepest: usize::MAX })).map(Some);
            }
            Command::Next | Command::Finish => {
                let depth = depth_of(view)
                    .map(|depth| depth - usize::from(matches!(command, Command::Finish)));
                return self
                    .go_on(stop, Some(Step { item, deepest: depth.unwrap_or(usize::MAX) }))
                    .map(Some);
            }
            Command::Item(id) => return self.choose(id, stop),
            Command::Quit => {
                (self.settings.has_quit, self.next) = (true, Next::Quit);
                return Ok(Some(Break(())));
            }
            Command::Break { file, line, item, condition } => {
                let file = self.code.file(module, file.as_deref(), current_line(view))?;
                let line = self.code.at_or_after(Line { file, number: line })?;
                condition.iter().try_for_each(|condition| check_names(condition, view))?;
                let item = item.map(|id| self.checked_id(&id)).transpose()?;
                let number =
                    self.settings.points.add_breakpoint(Breakpoint { line, item, condition });
                self.say(&format!("Breakpoint {number} is at {}.", name_of(module, line)));
            }
            Command::Watch(expression) => {
                check_names(&expression, view)?;
                let (text, scope) = (expression.to_string(), Scope::new(view, stop.frame));
                let number = self.settings.points.add_watchpoint(expression, &scope)?;
                self.say(&format!("Watchpoint {number} is on {text}."));
            }
            Command::Delete(number) => self.settings.points.delete(number)?,
            Command::Info => {
                let list = self.settings.points.list(module, self.grid.dims as usize).join("\n");
                self.say(if list.is_empty() {
                    "There is no breakpoint or watchpoint."
                } else {
                    &list
                });
            }
            Command::Print { expression, is_hex } => {
                let value = expression.evaluate(&Scope::new(view, stop.frame))?;
                self.say(&format!("{expression} = {}", Shower::new(view, is_hex).value(&value)));
            }
            Command::Locals => self.show_locals(stop),
            Command::Backtrace => self.say(&backtrace(view)?.join("\n")),
            Command::Frame(number) => {
                let frames = backtrace(view)?;
                let prefix = format!("#{number} ");
                let frame = frames.iter().find(|frame| frame.starts_with(&prefix));
                self.say(frame.ok_or_else(|| format!("there is no frame {number}"))?);
                stop.frame = number;
            }
            Command::List(number) => {
                let frame = users_frames(view).into_iter().nth(stop.frame);
                let here =
                    frame.and_then(|frame| position_of(module, frame.span)).map(|at| at.line);
                let file = self.code.file(module, None, here)?;
                let number =
                    number.or(here.or(self.code.first).map(|line| line.number)).unwrap_or(1);
                match listing(module, Line { file, number }, LISTED, here) {
                    text if text.is_empty() => return Err("that source is not at hand".to_owned()),
                    text => self.say(&text),
                }
            }
            Command::Help => self.say(HELP),
        }
        Ok(None)
    }

    fn restart(&mut self, goal: Goal) -> ControlFlow<()> {
        self.favour(self.settings.chosen.or(self.settings.points.first_item()));
        self.forget_shown_findings();
        self.run_again(goal)
    }

    fn go_on(&mut self, stop: &Stop, step: Option<Step>) -> Result<ControlFlow<()>> {
        match stop.moment {
            Moment::Start => Ok(self.restart(Goal::Forward(step))),
            Moment::End if self.settings.launch < self.settings.launches => {
                self.next = Next::Launch;
                Ok(Break(()))
            }
            Moment::End => {
                Err("the launch has ended; `run` starts it again, and `back` goes back".to_owned())
            }
            Moment::Finished if step.is_some() => {
                Err("this work-item has finished; choose another with `item`, or `continue`"
                    .to_owned())
            }
            _ => {
                self.goal = Goal::Forward(step);
                Ok(Continue(()))
            }
        }
    }

    fn choose(&mut self, id: Option<Vec<u64>>, stop: &Stop) -> Result<Option<ControlFlow<()>>> {
        self.settings.chosen = id.map(|id| self.checked_id(&id)).transpose()?;
        let here = stop.view.work_item().map(|item| item.global);
        match self.settings.chosen {
            Some(id) if here.is_some_and(|here| here != id) => {
                return Ok(Some(self.restart(Goal::Item { id, progress: stop.view.progress() })));
            }
            Some(id) => self.say(&format!(
                "Breakpoints and steps are for work-item {:?}.",
                &id[..self.grid.dims as usize]
            )),
            None => self.say("Breakpoints are for every work-item."),
        }
        Ok(None)
    }

    fn checked_id(&self, given: &[u64]) -> Result<Id> {
        let (grid, dims) = (&self.grid, self.grid.dims as usize);
        let id: Id = std::array::from_fn(|dim| given.get(dim).copied().unwrap_or(grid.offset[dim]));
        if (0..3).all(|dim| id[dim].wrapping_sub(grid.offset[dim]) < grid.global[dim]) {
            return Ok(id);
        }
        let last: Id = std::array::from_fn(|dim| grid.offset[dim] + grid.global[dim] - 1);
        let (first, last) = (&grid.offset[..dims], &last[..dims]);
        Err(format!("there is no work-item {given:?}; the ids run from {first:?} to {last:?}"))
    }

    fn show_locals(&mut self, stop: &Stop) {
        let mut locals = Scope::new(stop.view, stop.frame).locals();
        // What a lambda captures is listed by name already.
        locals.retain(|(name, _)| name != "this");
        let is_hidden = |at: usize| locals[at + 1..].iter().any(|later| later.0 == locals[at].0);
        for (name, place) in (0..locals.len()).filter(|&at| !is_hidden(at)).map(|at| &locals[at]) {
            let value = Shower::new(stop.view, false).value(&Value::Place(place.clone()));
            self.say(&format!("{name} = {value}"));
        }
        if locals.is_empty() {
            self.say("There is no variable here.");
        }
    }
}

fn check_names(expression: &Expression, view: &View) -> Result<()> {
    match expression.names().into_iter().find(|name| !is_declared_anywhere(view.module(), name)) {
        Some(name) => Err(format!("the program has no `{name}`")),
        None => Ok(()),
    }
}

/// How deep the user's innermost call lies, counting inlined ones.
fn depth_of(view: &View) -> Option<usize> {
    let (all, own) = (view.frames(), users_frames(view).into_iter().next()?);
    let calls = all.iter().position(|frame| frame.function == own.function)? + 1;
    Some(calls + position_of(view.module(), own.span)?.inlined_calls)
}

fn backtrace(view: &View) -> Result<Vec<String>> {
    let (module, mut lines) = (view.module(), Vec::new());
    for (number, frame) in users_frames(view).iter().enumerate() {
        let spans = module.sources.with_inlined_calls(frame.span);
        let places = spans.filter_map(|span| position_of(module, span));
        let mut places = Vec::from_iter(places.map(|at| name_of(module, at.line)));
        places.dedup();
        let name = shown_name(&module.functions[frame.function].name);
        lines.push(format!("#{number} {name} at {}", places.join(", inlined at ")));
    }
    Some(lines)
        .filter(|lines| !lines.is_empty())
        .ok_or_else(|| "no work-item is at a line".to_owned())
}
