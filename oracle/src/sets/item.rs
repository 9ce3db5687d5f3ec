//! One work-item's run from one meeting to the next, over all its paths.
//!
//! This is the main loop of the sets' interpreter. It takes the current path's next step, applies
//! it to the sets in that path's registers, and forks the path where a branch may go either way.

use std::mem::take;

use refkern_ir::{Among, AtomicOp, Op, Scalar};
use refkern_runtime::WorkItem;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    Cause,
    code::{Branch, Reg, Site, Step, Test},
    group::Group,
    memory::Atomic,
    operands::Operation,
    ops::{
        Floats, Outcome,
        compare::{self, Truth},
        convert, integer, pointer,
    },
    path::{Forks, Path},
    value::{Bits, Format, ObjectId, Set},
};

/// The pass has been stopped, and knows why.
pub(super) struct Stopped;

/// What a work-item waits for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Pause {
    Group,
    SubGroup,
    /// Its turn, where the pass follows one schedule at a time.
    Atomic,
    /// Nothing.
    End,
}

pub(super) struct Item<'i, 'p, 'a> {
    pub group: &'i mut Group<'p, 'a>,
    pub id: WorkItem,
    pub local_linear_id: u64,
    /// The one that runs.
    pub path: Path,
    pub forks: Forks,
    /// Those whose operands it is within, the outermost first. All its paths pass a mark together.
    pub operations: Vec<Operation>,
    /// How often it has made an atomic load of each location.
    pub polls: FxHashMap<(ObjectId, u64), u32>,
}

impl Item<'_, '_, '_> {
    /// Runs until the work-item ends or waits.
    pub fn run(&mut self) -> Result<Pause, Stopped> {
        let pass = self.group.pass;
        let (code, rules) = (pass.code, pass.rules);
        loop {
            self.path.take_certain_steps(code, self.forks.next_site());
            if self.path.site >= self.forks.next_site() {
                self.forks.park(take(&mut self.path), code);
                self.resume();
            }
            let site = self.path.site;
            self.path.site += 1;
            let (to, outcome) = match code.steps[site as usize] {
                Step::Copy { to, from } => (to, Ok(self.get(from))),
                Step::Integer { op, scalar, to, args } => {
                    let sets = args.map(|reg| self.get(reg));
                    let outcome = match sets {
                        [x @ Set::Pointer { .. }, y, _] | [x, y @ Set::Pointer { .. }, _] => {
                            pointer::integer(op, x, y, &code.objects)
                        }
                        _ => integer::apply(op, scalar, sets),
                    };
                    // A sum that may overflow is no atomic's.
                    let is_defined = outcome.is_ok();
                    self.define(to, outcome);
                    if is_defined && self.follows_retries() {
                        self.note_derivation(op, scalar, [sets[0], sets[1]], to);
                    }
                    continue;
                }
                Step::Float { op, format, fuses, to, args } => {
                    let sets = [self.get(args[0]), self.get(args[1]), self.get(args[2])];
                    let floats = Floats::new(format, rules);
                    self.define(to, floats.apply(op, sets, args[0] == args[1], fuses));
                    if rules.is_usual {
                        floats.lacking_bound(op, &sets).into_iter().for_each(|why| self.doubt(why));
                    }
                    if self.follows_retries() {
                        self.note_derivation(op, format.scalar(), [sets[0], sets[1]], to);
                    }
                    continue;
                }
                Step::Test { test, truth, to } => (to, Ok(self.test(test).set(truth))),
                Step::Convert { from, into, how, to, value, .. }
                    if matches!(self.get(value), Set::Symbol { .. })
                        && from.is_int()
                        && into.is_int()
                        && from.size() == into.size()
                        && !how.saturate =>
                {
                    (to, Ok(self.get(value)))
                }
                Step::Convert { from, into, how, is_half_access, to, value } => {
                    // A compiler may compare a float itself in place of its widened form.
                    if let Some(format) = Format::of(from)
                        && into.is_float()
                        && into.size() > from.size()
                        && !is_half_access
                        && Floats::new(format, rules).may_flush(self.get(value))
                    {
                        self.group.hazards.flushes_compared = true;
                    }
                    (to, convert::apply(rules, from, into, how, is_half_access, self.get(value)))
                }
                Step::Flush { format, to, value, is_chosen } => {
                    match is_chosen || pass.known.hazards.flushes_compared {
                        true => (to, Ok(Floats::new(format, rules).chosen(self.get(value)))),
                        false => (to, Ok(self.get(value))),
                    }
                }
                Step::Offset { to, pointer, index, scalar, size } => {
                    (to, Ok(pointer::offset(self.get(pointer), self.get(index), scalar, size)))
                }
                Step::Load { to, address, scalar } => {
                    let loaded = self.load_as(address, scalar);
                    (to, Ok(self.named(loaded)))
                }
                Step::Store { address, value, scalar } => {
                    self.store(address, scalar.size() as u8, Some(scalar), self.get(value))?;
                    continue;
                }
                Step::Branch(branch) => {
                    match self.path.target(site, branch) {
                        Some(target) => self.path.site = target,
                        None => self.fork(branch),
                    }
                    continue;
                }
                Step::Jump(target) => {
                    self.path.site = target;
                    continue;
                }
                Step::Repeat(first) => {
                    self.repeat(first)?;
                    continue;
                }
                Step::Barrier { is_for_sub_group, .. } => {
                    self.log_barrier();
                    return self.pause(if is_for_sub_group {
                        Pause::SubGroup
                    } else {
                        Pause::Group
                    });
                }
                Step::Exchange(ref exchange) if exchange.among == Among::WorkGroup => {
                    return self.pause(Pause::Group);
                }
                Step::Exchange(_) | Step::EndIteration => return self.pause(Pause::SubGroup),
                Step::Atomic { .. } | Step::AtomicLoad { .. } if self.group.timeline.is_some() => {
                    return self.pause(Pause::Atomic);
                }
                Step::End => return Ok(Pause::End),
                ref step => {
                    self.rarer_step(step)?;
                    continue;
                }
            };
            self.define(to, outcome);
        }
    }

    fn rarer_step(&mut self, step: &Step) -> Result<(), Stopped> {
        let sets =
            |regs: &[Reg]| regs.iter().map(|&reg| self.get(reg)).collect::<SmallVec<[_; 4]>>();
        match *step {
            Step::Choose { scalar, to, condition, yes, no } => {
                let (yes, no) = (self.get(yes), self.get(no));
                let chosen = match self.get(condition).exact() {
                    Some(0) => no,
                    Some(_) => yes,
                    None => {
                        self.doubt(Cause::Branch);
                        yes.join(no, Some(scalar))
                    }
                };
                self.define(to, Ok(chosen));
            }
            Step::Pick { scalar, to, mask, ref components } => {
                let picks =
                    self.get(mask).bits(scalar.size() as u8).members().take(components.len());
                let picked = picks.map(|at| self.get(components[at as usize % components.len()]));
                self.define(
                    to,
                    Ok(picked.reduce(|x, y| x.join(y, Some(scalar))).unwrap_or(Set::Any)),
                );
            }
            Step::Geometric { op, format, to, count, ref x, ref y } => {
                let floats = Floats::new(format, self.group.pass.rules);
                let components = floats.geometric(op, &sets(x), &sets(y));
                floats.lacking_bound(op, &[]).into_iter().for_each(|why| self.doubt(why));
                for component in 0..count {
                    let set =
                        components.as_ref().map(|components| components[usize::from(component)]);
                    self.define(to + Reg::from(component), set.map_err(|&cause| cause));
                }
            }
            Step::Part { to, value, whole, from, size } => {
                self.define(to, Ok(self.get(value).part(whole, from, size)));
            }
            Step::Concatenate { to, size, ref parts } => {
                self.define(
                    to,
                    Ok(Set::concatenate(sets(parts).into_iter().map(|set| (set, size)))),
                );
            }
            Step::Indexer { op, scalar, to, dimension } => {
                let index = self.indexer(op, scalar, self.get(dimension));
                self.define(to, Ok(index));
            }
            Step::Cast { to, pointer, space, or_null } => {
                let (generic, objects) = (self.get(pointer), &self.group.pass.code.objects);
                match pointer::narrowed(generic, space, or_null, objects) {
                    // An access through it could land anywhere.
                    Err(cause) if !or_null => return Err(self.give_up(cause)),
                    outcome => self.define(to, outcome),
                }
            }
            Step::Poison { scalar, to, value, when } => {
                let when = self.get(when).exact();
                // Where it is sure to be undefined, the reference has shown that it has no effect.
                if when.is_none() {
                    self.doubt(Cause::Poison);
                }
                self.define(
                    to,
                    Ok(if when == Some(0) { self.get(value) } else { Set::anything(scalar) }),
                );
            }
            Step::Open { to, set, cause } => {
                self.doubt(cause);
                self.define(to, Ok(set));
            }
            Step::Vote { size, to, value } => {
                let bits = match self.get(value).exact() {
                    Some(0) => Bits::between(size, 0, 0),
                    Some(_) => Bits::between(size, 1, Bits::all(size).span.into()),
                    None => Bits::all(size),
                };
                self.define(to, Ok(bits.into()));
            }
            Step::ReadImage(ref read) => {
                let colour = self.read_image(read);
                for (component, &to) in read.colour.iter().enumerate() {
                    self.define(to, colour.map(|colour| colour[component]));
                }
            }
            Step::WriteImage(ref write) => self.write_image(write)?,
            Step::QueryImage { to, image, query } => {
                self.define(to, self.query_image(image, query))
            }
            Step::Turn { trail } => self.path.turn(trail, self.site()),
            Step::AtomicLoad { to, address, scalar, .. } => {
                let loaded = self.atomic_load(address, scalar);
                let set = self.named(loaded);
                self.define(to, Ok(set));
            }
            Step::Fence { flags, ordering } => {
                // One that may not happen orders nothing, and nor does one among operands.
                let is_sure = !self.forks.any() && self.operations.is_empty();
                let flags = self.get(flags).exact().filter(|_| is_sure).unwrap_or(0) as u32;
                if let Some(timeline) = &mut self.group.timeline {
                    timeline.fence(self.group.pass, self.local_linear_id as usize, flags, ordering);
                }
            }
            Step::Distance { to, x, y, size } => {
                self.define(to, pointer::distance(self.get(x), self.get(y), size));
            }
            Step::CopyBytes { to, from, size, ref padding } => {
                self.copy(to, from, size, padding)?
            }
            Step::Reset { object, to_zero } => self.reset(object, to_zero),
            Step::Atomic {
                op, scalar, to, address, args: [operand, expected], granted, ..
            } => {
                let atomic =
                    Atomic { op, scalar, operand: self.get(operand), expected: self.get(expected) };
                if let (AtomicOp::CompareExchange, Some(to)) = (op, to)
                    && self.try_update(address, atomic, (to, granted))?
                {
                    return Ok(());
                }
                let old = self.atomic(address, atomic, to.is_some(), granted.is_some())?;
                let old = self.named(old);
                granted.into_iter().for_each(|to| self.define(to, Ok(Set::anything(Scalar::Bool))));
                to.into_iter().for_each(|to| self.define(to, Ok(old)));
            }
            Step::AsyncCopy { to, from, count, stride, size } => {
                match self.get(count).exact().zip(self.get(stride).exact()) {
                    Some(_) if !self.forks.any() && self.local_linear_id != 0 => {}
                    Some((count, stride)) if !self.forks.any() => {
                        self.copy_for_group(to, from, count, stride, size)?;
                    }
                    _ => return Err(self.give_up(Cause::Meeting)),
                }
            }
            Step::Spoil { address, ref bytes, cause } => self.spoil(address, bytes, cause)?,
            Step::FlushStored { address, format } => {
                let pass = self.group.pass;
                if pass.known.hazards.flushes_compared {
                    let stored = self.load_as(address, format.scalar());
                    let flushed = Floats::new(format, pass.rules).chosen(stored);
                    if flushed != stored {
                        self.store(address, format.size(), Some(format.scalar()), flushed)?;
                    }
                }
            }
            Step::FirstOperand { last } => self.first_operand(last),
            Step::NextOperand => self.next_operand(),
            Step::EndOperands => self.end_operands()?,
            // A pass that only counts atomics holds until the first fault, which is enough if the
            // next pass then finds none.
            Step::GiveUp(Cause::Trap) if self.group.pass.is_counting() && self.forks.any() => {
                self.flush();
                self.resume();
            }
            Step::GiveUp(cause) => return Err(self.give_up(cause)),
            Step::EnterLoop => self.forks.enter_loop(self.path.site),
            _ => unreachable!("`run` takes the commoner steps"),
        }
        Ok(())
    }

    #[inline]
    pub fn get(&self, reg: Reg) -> Set {
        self.path.registers[reg as usize]
    }

    #[inline]
    fn define(&mut self, reg: Reg, outcome: Outcome) {
        self.path.registers[reg as usize] = outcome.unwrap_or_else(|cause| {
            self.doubt(cause);
            Set::Any
        });
    }

    #[inline]
    fn test(&mut self, Test { op, scalar, x, y }: Test) -> Truth {
        let pass = self.group.pass;
        let outcome = match (Format::of(scalar), self.get(x), self.get(y)) {
            (Some(format), a, b) => {
                let floats = Floats::new(format, pass.rules);
                if floats.may_flush(a) || floats.may_flush(b) {
                    self.group.hazards.flushes_compared = true;
                }
                floats.test(op, a, b, x == y)
            }
            (_, a @ Set::Pointer { .. }, b) | (_, a, b @ Set::Pointer { .. }) => {
                pointer::compare(op, a, b, &pass.code.objects)
            }
            (_, a @ Set::Symbol { .. }, b) | (_, a, b @ Set::Symbol { .. })
                if matches!(op, Op::Eq | Op::Ne)
                    && let Some(are_equal) = self.path.facts.are_equal(a, b) =>
            {
                Ok(Truth::known(are_equal == (op == Op::Eq)))
            }
            (_, a, b) => Ok(compare::integers(op, scalar, a, b)),
        };
        outcome.unwrap_or_else(|cause| {
            self.doubt(cause);
            Truth::EITHER
        })
    }

    /// Only a work-item that is sure to be here can wait.
    fn pause(&mut self, pause: Pause) -> Result<Pause, Stopped> {
        if self.forks.any() { Err(self.give_up(Cause::Meeting)) } else { Ok(pause) }
    }

    /// Lets this path go on as if the condition were `expected`, and a new one jump.
    #[cold]
    fn fork(&mut self, Branch { condition, expected, otherwise, copy, test }: Branch) {
        self.doubt(Cause::Branch);
        let code = self.group.pass.code;
        let mut other = Path { site: otherwise, ..self.path.clone() };
        for (path, holds) in [(&mut self.path, expected), (&mut other, !expected)] {
            let registers = &mut path.registers;
            let truth = Set::exactly(Scalar::Bool, holds.into());
            let mut learned: SmallVec<[_; 4]> =
                [condition].into_iter().chain(copy).map(|reg| (reg, truth)).collect();
            if let Some(Test { op, scalar, x, y }) = test.filter(|test| test.x != test.y) {
                let (a, b) = (registers[x as usize], registers[y as usize]);
                learned.extend([x, y].into_iter().zip(compare::narrowed(op, holds, scalar, a, b)));
            }
            for (reg, set) in
                learned.into_iter().filter(|&(reg, _)| reg as usize >= code.constant_count)
            {
                registers[reg as usize] = set;
            }
        }
        self.forks.park(other, code);
    }

    #[inline]
    fn repeat(&mut self, first: Site) -> Result<(), Stopped> {
        self.group.pass.poll()?;
        if self.forks.any() && self.forks.widens() {
            self.doubt(Cause::Loop);
        }
        let last = std::mem::replace(&mut self.path.site, first) - 1;
        if self.forks.any() && !self.forks.repeat(&mut self.path, last, self.group.pass.code) {
            self.resume();
        }
        Ok(())
    }

    /// Goes on with the path at the lowest step. If it is the only one, its stores are certain.
    fn resume(&mut self) {
        self.path = self.forks.resume();
        // A path that never ends, or that traps, leaves its operations unfinished.
        while self.operations.pop_if(|operation| operation.last < self.path.site).is_some() {}
        if !self.forks.any() {
            self.flush();
        }
    }

    /// Notes a cause at the step that is being taken.
    #[cold]
    pub fn doubt(&mut self, cause: Cause) {
        self.group.doubts.insert((cause, self.site()));
    }

    pub fn give_up(&mut self, cause: Cause) -> Stopped {
        self.group.pass.give_up(cause, self.site())
    }

    pub fn global_linear_id(&self) -> u64 {
        refkern_interpreter::primitives::global_linear_id(&self.group.pass.grid, self.id)
    }

    /// The step that is being taken.
    pub fn site(&self) -> Site {
        self.path.site.saturating_sub(1)
    }
}
