//! Turns each straight run of guarded effects into an *attempt*: all its guards come first, and
//! then code that takes for granted that nothing is out of bounds, undefined or at fault. If a
//! guard fails nothing has been written yet, and the run starts again through the runtime.

mod guards;
mod uses;

use cranelift_entity::SecondaryMap;
use refkern_ir::with_stack;
use rustc_hash::{FxHashMap, FxHashSet};

use self::uses::Uses;
use crate::{
    abi::pointer,
    lanes::{
        Action, Build, Construct, ConstructKind, Direct, Effect, Exit, Func, Inst, Label, Pure,
        Purpose, Region, SiteId, Tables, Val, Vals, Values,
    },
    passes::{prune::prune, rewrite::Rewrite},
};

/// A longer run would make one failing guard too dear.
const MAX_EFFECTS: usize = crate::abi::journal::MAX_ENTRIES_IN_ATTEMPT;
/// Operations in a row that a run takes in, and so repeats, to keep loads beside their uses.
const MAX_PURE: usize = 40;

pub fn gather_guards(func: &Func, tables: &mut Tables) -> Func {
    let mut pass = Attempts {
        old: &func.values,
        uses: Uses::of(func, tables),
        tables,
        b: Build::for_gang(),
        renamed: SecondaryMap::new(),
        within: None,
        results: FxHashMap::default(),
        number: 0,
    };
    let exit = pass.rewrite(func);
    let mut func = pass.b.finish(exit);
    prune(&mut func);
    func
}

struct Attempts<'a> {
    old: &'a Values,
    tables: &'a mut Tables,
    uses: Uses,
    b: Build,
    renamed: SecondaryMap<Val, Option<Val>>,
    /// What is known only inside the attempt's body or its fallback, while one is being written.
    within: Option<FxHashMap<Val, Val>>,
    results: FxHashMap<Label, Vals>,
    /// The instructions so far, as [`Uses`] counts them.
    number: usize,
}

/// The effects of a run, as its body is written.
struct Run<'a> {
    effects: Vec<&'a Effect>,
    /// The load that gives each value.
    loads: FxHashMap<Val, &'a Effect>,
    /// Values that must be zero, or-ed together by their kind.
    zeros: Vals,
}

impl Rewrite for Attempts<'_> {
    fn build(&mut self) -> &mut Build {
        &mut self.b
    }

    fn results(&mut self) -> &mut FxHashMap<Label, Vals> {
        &mut self.results
    }

    fn instructions(&mut self, mut insts: &[Inst]) {
        while let Some(first) = insts.first() {
            let length = self.length_of_run(insts);
            self.number += length.max(1);
            match length {
                0 => self.instruction(first),
                _ => self.attempt(&insts[..length]),
            }
            insts = &insts[length.max(1)..];
        }
    }

    fn pure(&mut self, old: Val) {
        if self.uses.hot.contains(old) {
            self.val(old);
        }
    }

    fn effect(&mut self, effect: &Effect) {
        self.repeat(effect, effect.direct.as_ref());
    }

    fn condition(&mut self, old: Val) -> Val {
        self.val(old)
    }

    fn define(&mut self, olds: &[Val]) -> Vals {
        let one = |&old: &Val| {
            let data = &self.old[old];
            let new = self.b.opaque(data.ty, data.wide, data.max);
            self.rename(old, new)
        };
        olds.iter().map(one).collect()
    }

    fn edge(&mut self, _: &[Val], args: &[Val]) -> Vals {
        self.vals(args)
    }
}

/// Values.
impl Attempts<'_> {
    fn rename(&mut self, old: Val, new: Val) -> Val {
        match &mut self.within {
            Some(within) => drop(within.insert(old, new)),
            None => self.renamed[old] = Some(new),
        }
        new
    }

    fn known(&self, old: Val) -> Option<Val> {
        self.renamed[old].or_else(|| self.within.as_ref()?.get(&old).copied())
    }

    fn val(&mut self, old: Val) -> Val {
        self.known(old).unwrap_or_else(|| {
            let (op, args) = self.old.def(old).expect("a value is defined before its use");
            let args = with_stack(|| self.vals(args));
            let new = self.b.pure(op, self.old[old].ty, &args);
            self.rename(old, new)
        })
    }

    fn vals(&mut self, olds: &[Val]) -> Vals {
        olds.iter().map(|&old| self.val(old)).collect()
    }

    fn zero_like(&mut self, old: Val) -> Val {
        let zero = self.b.constant(self.old[old].ty, 0);
        if self.old[old].wide { self.b.splat(zero) } else { zero }
    }
}

/// Effects.
impl Attempts<'_> {
    fn action(&self, effect: &Effect) -> &Action {
        &self.tables.sites[effect.site].action
    }

    /// An effect as it stands: direct if that form is given, and otherwise through the runtime.
    fn repeat(&mut self, effect: &Effect, direct: Option<&Direct>) {
        let Some(direct) = direct else {
            let (args, results) = (self.vals(&effect.args), self.define(&effect.results));
            return self.b.effect(effect.site, args, results);
        };
        let action = self.action(effect);
        let is_atomic = action.purpose() == Some(Purpose::Atomic);
        let mut operands = &effect.args[pointer::LEN..];
        let mut results = &effect.results[..];
        if direct.shadow.is_some() {
            let (shadows, undefined);
            (operands, shadows) = operands.split_at(operands.len() / 2);
            (results, undefined) = results.split_at(results.len() / 2);
            for &old in undefined {
                let zero = self.zero_like(old);
                self.rename(old, zero);
            }
            if !is_atomic && !shadows.is_empty() {
                let site = self.tables.shadow_site(effect.site, Purpose::Write);
                let shadows = self.vals(shadows);
                self.access(site, direct, true, shadows, Vals::new());
            }
        }
        if is_atomic && self.uses.last[results[0]] == 0 {
            results = &[];
        }
        let (operands, results) = (self.vals(operands), self.define(results));
        self.access(effect.site, direct, false, operands, results);
    }

    /// A direct access with no guards, to the memory or to its shadow.
    fn access(&mut self, site: SiteId, old: &Direct, to_shadow: bool, args: Vals, results: Vals) {
        let direct = Some(Direct {
            guards: Vals::new(),
            shadow: None,
            address: self.val(old.shadow.filter(|_| to_shadow).unwrap_or(old.address)),
            stride: self.val(old.stride),
            index: old.index.map(|(index, scale)| (self.val(index), scale)),
            ..*old
        });
        self.b.push(Inst::Effect(Box::new(Effect {
            site,
            args,
            results,
            direct,
            suspicion: None,
        })));
    }
}

/// Runs.
impl Attempts<'_> {
    /// How many of these instructions make a run; none unless the first is guarded.
    fn length_of_run(&self, insts: &[Inst]) -> usize {
        if !matches!(&insts[0], Inst::Effect(first) if self.is_guarded(first)) {
            return 0;
        }
        let (mut effects, mut pure, mut has_written) = (0, 0, false);
        for (at, inst) in insts.iter().enumerate() {
            match inst {
                Inst::Pure(val) if !matches!(self.old.def(*val), Some((Pure::Call(_), _))) => {
                    pure += 1;
                    if pure > MAX_PURE {
                        return at;
                    }
                }
                Inst::Effect(effect)
                    if effects < MAX_EFFECTS
                        && (effect.direct.is_some() || self.is_guarded(effect)) =>
                {
                    (effects, pure) = (effects + 1, 0);
                    match self.action(effect).purpose() {
                        // What it reads may be what was just written.
                        Some(Purpose::Read | Purpose::Atomic) if has_written => return at,
                        Some(Purpose::Atomic) => return at + 1,
                        purpose => has_written |= purpose == Some(Purpose::Write),
                    }
                }
                _ => return at,
            }
        }
        insts.len()
    }

    fn is_guarded(&self, effect: &Effect) -> bool {
        let action = self.action(effect);
        let reads_shadow =
            |direct: &Direct| direct.shadow.is_some() && action.purpose() != Some(Purpose::Write);
        action.is_conditional()
            || effect.direct.as_ref().is_some_and(|direct| {
                !direct.guards.is_empty()
                    || reads_shadow(direct)
                    || self.tables.sites[effect.site].is_watched
            })
    }

    fn attempt(&mut self, insts: &[Inst]) {
        let mut run = Run { effects: Vec::new(), loads: FxHashMap::default(), zeros: Vals::new() };
        let (mut inside, mut outputs) = (FxHashSet::default(), Vals::new());
        for inst in insts {
            let defined = match inst {
                Inst::Effect(effect) => {
                    run.effects.push(effect);
                    run.loads.extend(effect.results.iter().map(|&result| (result, &**effect)));
                    &effect.results[..]
                }
                Inst::Pure(val)
                    if self
                        .old
                        .def(*val)
                        .is_some_and(|(_, args)| args.iter().any(|arg| inside.contains(arg))) =>
                {
                    std::slice::from_ref(val)
                }
                _ => {
                    self.instruction(inst);
                    continue;
                }
            };
            inside.extend(defined.iter().copied());
            outputs
                .extend(defined.iter().copied().filter(|&val| self.uses.last[val] > self.number));
        }
        let write = |pass: &mut Self, each: &mut dyn FnMut(&mut Self, &Effect)| {
            for inst in insts {
                match inst {
                    Inst::Effect(effect) => each(pass, effect),
                    Inst::Pure(val) if inside.contains(val) => drop(pass.val(*val)),
                    _ => {}
                }
            }
        };
        let body = self.arm(&outputs, |pass| {
            pass.guards(&mut run);
            write(pass, &mut |pass, effect| {
                let is_done =
                    effect.results.first().is_some_and(|&first| pass.known(first).is_some());
                if effect.direct.is_some() && !is_done {
                    pass.effect(effect);
                }
            });
        });
        self.b.hoists = false;
        let fallback = self.arm(&outputs, |pass| {
            write(pass, &mut |pass, effect| {
                pass.repeat(effect, effect.direct.as_ref().filter(|_| !pass.is_guarded(effect)));
            });
        });
        self.b.hoists = true;
        let (label, results) = (Label::ATTEMPT, self.define(&outputs));
        self.b.construct(Construct::new(label, ConstructKind::Attempt { fallback }, body, results));
    }

    fn arm(&mut self, outputs: &[Val], write: impl FnOnce(&mut Self)) -> Region {
        self.b.open();
        self.within = Some(FxHashMap::default());
        write(self);
        let exit = Exit::Yield(self.vals(outputs));
        self.within = None;
        self.b.close(exit)
    }
}
