//! Removes the values that no effect and no branch depends on.

use cranelift_entity::{EntitySet, SecondaryMap};
use refkern_ir::with_stack;
use rustc_hash::FxHashMap;

use crate::lanes::{ConstructKind, Exit, Func, Inst, Label, Region, Val, Vals};

pub fn prune(func: &mut Func) {
    let mut uses = Uses::default();
    uses.collect(&func.body, &[]);
    let mut live = EntitySet::new();
    while let Some(val) = uses.roots.pop() {
        if live.insert(val) {
            let operands = func.values.def(val).map_or(&uses.incoming[val][..], |(_, args)| args);
            uses.roots.extend(operands);
        }
    }
    let sweeper = Sweeper { live, results: uses.results };
    sweeper.sweep(&mut func.prelude, &[]);
    sweeper.sweep(&mut func.body, &[]);
}

/// What flows into each result and loop parameter.
pub fn incoming_values(func: &Func) -> SecondaryMap<Val, Vals> {
    let mut uses = Uses::default();
    uses.collect(&func.body, &[]);
    uses.incoming
}

#[derive(Default)]
struct Uses {
    roots: Vec<Val>,
    incoming: SecondaryMap<Val, Vals>,
    results: FxHashMap<Label, Vals>,
}

impl Uses {
    /// `yields_to` are the values that the region's own end defines.
    fn collect(&mut self, region: &Region, yields_to: &[Val]) {
        for inst in &region.insts {
            match inst {
                Inst::Pure(_) | Inst::Get(..) => {}
                Inst::Set(_, val) | Inst::Guard(val) => self.roots.push(*val),
                Inst::Effect(effect) => self.roots.extend(effect.operands()),
                Inst::Construct(construct) => {
                    self.results.insert(construct.label, construct.results.clone());
                    let mut targets = &construct.results;
                    match &construct.kind {
                        ConstructKind::Block | ConstructKind::Attempt { .. } => {}
                        ConstructKind::If { condition, .. } => self.roots.push(*condition),
                        ConstructKind::Loop { params, inits, .. } => {
                            flow(&mut self.incoming, params, inits);
                            targets = params;
                        }
                    }
                    construct
                        .regions()
                        .for_each(|inner| with_stack(|| self.collect(inner, targets)));
                }
            }
        }
        match &region.exit {
            Exit::Yield(args) => flow(&mut self.incoming, yields_to, args),
            Exit::Break(label, args) => flow(&mut self.incoming, &self.results[label], args),
            Exit::Never => {}
        }
    }
}

fn flow(incoming: &mut SecondaryMap<Val, Vals>, targets: &[Val], args: &[Val]) {
    targets.iter().zip(args).for_each(|(&target, &arg)| incoming[target].push(arg));
}

struct Sweeper {
    live: EntitySet<Val>,
    results: FxHashMap<Label, Vals>,
}

impl Sweeper {
    fn keep_live(&self, args: &mut Vals, targets: &[Val]) {
        let mut targets = targets.iter();
        args.retain(|_| targets.next().is_some_and(|&target| self.live.contains(target)));
    }

    fn sweep(&self, region: &mut Region, yields_to: &[Val]) {
        region.insts.retain_mut(|inst| match inst {
            Inst::Pure(val) | Inst::Get(val, _) => self.live.contains(*val),
            Inst::Set(..) | Inst::Effect(_) | Inst::Guard(_) => true,
            Inst::Construct(construct) => {
                let mut targets = construct.results.clone();
                construct.results.retain(|val| self.live.contains(*val));
                if let ConstructKind::Loop { params, inits, .. } = &mut construct.kind {
                    targets = params.clone();
                    self.keep_live(inits, &targets);
                    self.keep_live(params, &targets);
                }
                construct
                    .regions_mut()
                    .for_each(|inner| with_stack(|| self.sweep(inner, &targets)));
                true
            }
        });
        match &mut region.exit {
            Exit::Yield(args) => self.keep_live(args, yields_to),
            Exit::Break(label, args) => self.keep_live(args, &self.results[label]),
            Exit::Never => {}
        }
    }
}
