//! The walk that passes share which change a function's values and keep its constructs.

use refkern_ir::with_stack;
use rustc_hash::FxHashMap;

use crate::lanes::{
    Build, Construct, ConstructKind, Effect, Exit, Flow, Func, Inst, Label, Region, Val, Vals,
};

pub(super) trait Rewrite: Sized {
    fn build(&mut self) -> &mut Build;
    /// The old results of the constructs met so far.
    fn results(&mut self) -> &mut FxHashMap<Label, Vals>;
    fn pure(&mut self, old: Val);
    fn effect(&mut self, effect: &Effect);
    fn condition(&mut self, old: Val) -> Val;
    /// New values for results or parameters, in the open region.
    fn define(&mut self, olds: &[Val]) -> Vals;
    /// The new arguments of an edge into `targets`.
    fn edge(&mut self, targets: &[Val], args: &[Val]) -> Vals;

    fn flow(&self, construct: &Construct) -> Flow {
        construct.flow
    }

    fn instructions(&mut self, insts: &[Inst]) {
        insts.iter().for_each(|inst| self.instruction(inst));
    }

    fn instruction(&mut self, inst: &Inst) {
        match inst {
            Inst::Pure(val) => self.pure(*val),
            Inst::Effect(effect) => self.effect(effect),
            Inst::Construct(old) => with_stack(|| construct(self, old)),
            _ => unreachable!("slots are simplified away, and guards come later"),
        }
    }

    /// Gives the end of the new body.
    fn rewrite(&mut self, func: &Func) -> Exit {
        inline(self, &func.prelude, &[]);
        inline(self, &func.body, &[])
    }
}

fn inline(pass: &mut impl Rewrite, old: &Region, yields_to: &[Val]) -> Exit {
    pass.instructions(&old.insts);
    match &old.exit {
        Exit::Yield(args) => Exit::Yield(pass.edge(yields_to, args)),
        Exit::Break(label, args) => {
            let results = pass.results()[label].clone();
            Exit::Break(*label, pass.edge(&results, args))
        }
        Exit::Never => Exit::Never,
    }
}

fn region(pass: &mut impl Rewrite, old: &Region, yields_to: &[Val]) -> Region {
    pass.build().open();
    let exit = inline(pass, old, yields_to);
    pass.build().close(exit)
}

fn construct(pass: &mut impl Rewrite, old: &Construct) {
    let Construct { label, ref results, ref body, .. } = *old;
    pass.results().insert(label, results.clone());
    let (body, kind) = match &old.kind {
        ConstructKind::Block => (region(pass, body, results), ConstructKind::Block),
        ConstructKind::If { condition, otherwise } => {
            let (condition, body) = (pass.condition(*condition), region(pass, body, results));
            (body, ConstructKind::If { condition, otherwise: region(pass, otherwise, results) })
        }
        ConstructKind::Loop { params: old_params, inits, site } => {
            let inits = pass.edge(old_params, inits);
            pass.build().open_loop();
            let params = pass.define(old_params);
            let exit = inline(pass, body, old_params);
            (pass.build().close(exit), ConstructKind::Loop { params, inits, site: *site })
        }
        ConstructKind::Attempt { .. } => unreachable!("attempts come later"),
    };
    let (results, flow) = (pass.define(results), pass.flow(old));
    pass.build().construct(Construct { label, kind, body, results, flow });
}
