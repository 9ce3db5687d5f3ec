//! Breakpoints and watchpoints.

use refkern_interpreter::{Contents, View};
use refkern_ir::{Module, Space};
use refkern_runtime::WorkItem;

use crate::{
    Result,
    expression::{Expression, Place, Value},
    lines::{Line, name_of},
    scope::Scope,
    show::Shower,
};

/// A work-item's global id.
pub type Id = [u64; 3];

#[derive(Default)]
pub struct Points {
    /// They are numbered together, from 1.
    last_number: usize,
    breakpoints: Vec<(usize, Breakpoint)>,
    watchpoints: Vec<(usize, Watchpoint)>,
}

pub struct Breakpoint {
    pub line: Line,
    pub item: Option<Id>,
    pub condition: Option<Expression>,
}

struct Watchpoint {
    expression: Expression,
    /// Absent until the expression's names are in scope.
    target: Option<Target>,
}

struct Target {
    place: Place,
    /// Whose private variable it is, or whose group's local one.
    owner: Option<WorkItem>,
    /// What it held when it was last seen in this run.
    contents: Option<Contents>,
}

impl Target {
    fn new(expression: &Expression, scope: &Scope) -> Result<Target> {
        let Value::Place(place) = expression.evaluate(scope)? else {
            return Err(format!("`{expression}` is not a variable or a part of memory"));
        };
        let contents = scope.view.read(place.address, place.ty.size(&scope.view.module().types));
        if contents.is_none() {
            return Err(format!("`{expression}` is out of bounds"));
        }
        Ok(Target { place, owner: scope.view.work_item(), contents })
    }

    fn is_seen_from(&self, view: &View) -> bool {
        match (view.space(self.place.address), self.owner, view.work_item()) {
            (Space::Private, Some(owner), item) => item == Some(owner),
            (Space::Local, Some(owner), item) => item.is_some_and(|own| own.group == owner.group),
            _ => true,
        }
    }

    /// Takes note of a store to it, and gives what it held before.
    fn take_store(&mut self, view: &View) -> Option<Option<Contents>> {
        let (address, size) = (self.place.address, self.place.ty.size(&view.module().types));
        if !self.is_seen_from(view) {
            return None;
        }
        if !view.was_written(address, size) {
            self.contents = self.contents.take().or_else(|| view.read(address, size));
            return None;
        }
        let earlier = std::mem::replace(&mut self.contents, view.read(address, size));
        // Setting one component of a vector sets the others to what they were.
        let is_component = view.object(address).is_none()
            && (address.offset() > 0 || view.read(address, size + 1).is_some());
        Some(earlier).filter(|earlier| !is_component || *earlier != self.contents)
    }
}

impl Points {
    pub fn add_breakpoint(&mut self, breakpoint: Breakpoint) -> usize {
        self.last_number += 1;
        self.breakpoints.push((self.last_number, breakpoint));
        self.last_number
    }

    /// A watchpoint on a name that is not in scope yet waits until it is.
    pub fn add_watchpoint(&mut self, expression: Expression, scope: &Scope) -> Result<usize> {
        let is_in_scope = expression.names().iter().all(|name| scope.find(name).is_some());
        let target = match Target::new(&expression, scope) {
            Err(why) if is_in_scope && scope.view.work_item().is_some() => return Err(why),
            Err(why) if is_in_scope && !has_local_memory(&expression, scope) => return Err(why),
            target => target.ok(),
        };
        self.last_number += 1;
        self.watchpoints.push((self.last_number, Watchpoint { expression, target }));
        Ok(self.last_number)
    }

    pub fn delete(&mut self, number: Option<usize>) -> Result<()> {
        let count = |points: &Points| points.breakpoints.len() + points.watchpoints.len();
        let (before, stays) =
            (count(self), |own: usize| number.is_some_and(|number| number != own));
        self.breakpoints.retain(|own| stays(own.0));
        self.watchpoints.retain(|own| stays(own.0));
        match number.filter(|_| count(self) == before) {
            Some(number) => Err(format!("there is no breakpoint or watchpoint {number}")),
            None => Ok(()),
        }
    }

    pub fn list(&self, module: &Module, dims: usize) -> Vec<String> {
        let breakpoints = self.breakpoints.iter().map(|(number, own)| {
            let item =
                own.item.map_or(String::new(), |id| format!(" for work-item {:?}", &id[..dims]));
            let condition = own.condition.iter().map(|condition| format!(" if {condition}"));
            (
                number,
                format!(
                    "Breakpoint {number} at {}{item}{}",
                    name_of(module, own.line),
                    String::from_iter(condition)
                ),
            )
        });
        let watchpoints = self.watchpoints.iter();
        let watchpoints = watchpoints
            .map(|(number, own)| (number, format!("Watchpoint {number} on {}", own.expression)));
        let mut all = Vec::from_iter(breakpoints.chain(watchpoints));
        all.sort();
        all.into_iter().map(|(_, text)| text).collect()
    }

    /// The work-item of the first breakpoint that has its own.
    pub fn first_item(&self) -> Option<Id> {
        self.breakpoints.iter().find_map(|(_, own)| own.item)
    }

    /// Memory is as it was at the start.
    pub fn restart(&mut self) {
        let targets = self.watchpoints.iter_mut().filter_map(|(_, own)| own.target.as_mut());
        targets.for_each(|target| target.contents = None);
    }

    /// Another launch has other memory.
    pub fn forget_targets(&mut self) {
        self.watchpoints.iter_mut().for_each(|(_, own)| own.target = None);
    }

    /// Finds what the waiting watchpoints are on, where their names are now in scope.
    pub fn find_targets(&mut self, view: &View) {
        for (_, own) in self.watchpoints.iter_mut().filter(|(_, own)| own.target.is_none()) {
            own.target = Target::new(&own.expression, &Scope::new(view, 0)).ok();
        }
    }

    /// What to say of the stores to watchpoints since the last moment, if there were any.
    pub fn stores(&mut self, view: &View) -> Option<String> {
        let mut lines = Vec::new();
        for (number, Watchpoint { expression, target }) in &mut self.watchpoints {
            let Some(target) = target else { continue };
            let Some(earlier) = target.take_store(view) else { continue };
            let (value, shower) = (Value::Place(target.place.clone()), || Shower::new(view, false));
            let was = earlier.iter().map(|contents| {
                format!(
                    ", and was {}",
                    shower().with_earlier(target.place.address, contents).value(&value)
                )
            });
            let (now, was) = (shower().value(&value), String::from_iter(was));
            lines.push(format!("Watchpoint {number}: {expression} = {now}{was}"));
        }
        Some(lines.join("\n")).filter(|text| !text.is_empty())
    }

    /// What to say of a breakpoint at the line that is begun. One with no work-item of its own is
    /// for the `chosen` one, or else for all.
    pub fn breakpoint(&self, view: &View, line: Line, chosen: Option<Id>) -> Option<String> {
        let here = view.work_item()?.global;
        let is_here =
            |own: &Breakpoint| own.line == line && own.item.or(chosen).is_none_or(|id| id == here);
        self.breakpoints.iter().filter(|(_, own)| is_here(own)).find_map(|(number, own)| match own
            .condition
            .as_ref()
            .map_or(Ok(true), |own| own.holds(&Scope::new(view, 0)))
        {
            Ok(true) => Some(format!("Breakpoint {number}")),
            Ok(false) => None,
            Err(why) => Some(format!("Breakpoint {number}, whose condition failed: {why}")),
        })
    }
}

/// Whether it is in memory that only a work-item can see.
fn has_local_memory(expression: &Expression, scope: &Scope) -> bool {
    matches!(expression.evaluate(scope), Ok(Value::Place(own)) if scope.view.space(own.address) == Space::Local)
}
