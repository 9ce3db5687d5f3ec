//! The walk of passes that change a few instructions, and copy the rest as they are.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::rewrite::Rewrite;
use crate::lanes::{Build, Effect, Func, Inst, Label, Val, Vals, Values};

pub(super) struct Copier<'a> {
    pub old: &'a Values,
    pub b: Build,
    pub renamed: SecondaryMap<Val, Option<Val>>,
    results: FxHashMap<Label, Vals>,
}

impl<'a> Copier<'a> {
    pub fn new(func: &'a Func) -> Copier<'a> {
        let mut b = Build::new();
        b.avoid_labels_of(&func.body);
        Copier { old: &func.values, b, renamed: SecondaryMap::new(), results: FxHashMap::default() }
    }

    pub fn val(&mut self, old: Val) -> Val {
        self.renamed[old].unwrap_or_else(|| {
            let (op, args) = self.old.def(old).expect("a value is defined before its use");
            let args = self.vals(args);
            let new = self.b.pure(op, self.old[old].ty, &args);
            self.b.bound(new, self.old[old].max);
            *self.renamed[old].insert(new)
        })
    }

    pub fn vals(&mut self, olds: &[Val]) -> Vals {
        olds.iter().map(|&old| self.val(old)).collect()
    }

    pub fn define(&mut self, olds: &[Val]) -> Vals {
        let one = |&old: &Val| {
            let new = self.b.opaque(self.old[old].ty, false, self.old[old].max);
            *self.renamed[old].insert(new)
        };
        olds.iter().map(one).collect()
    }

    pub fn effect(&mut self, effect: &Effect) {
        let (args, results) = (self.vals(&effect.args), self.define(&effect.results));
        self.b.effect(effect.site, args, results);
    }
}

pub(super) trait Edit<'a> {
    fn copier(&mut self) -> &mut Copier<'a>;
    /// Writes something else for an instruction, and gives true; or leaves it to be copied.
    fn replace(&mut self, inst: &Inst) -> bool;
}

/// Walks a function for an [`Edit`].
pub(super) struct Editing<'e, 'a>(pub &'e mut dyn Edit<'a>);

impl Rewrite for Editing<'_, '_> {
    fn build(&mut self) -> &mut Build {
        &mut self.0.copier().b
    }

    fn results(&mut self) -> &mut FxHashMap<Label, Vals> {
        &mut self.0.copier().results
    }

    fn instructions(&mut self, insts: &[Inst]) {
        for inst in insts {
            if !self.0.replace(inst) {
                self.instruction(inst);
            }
        }
    }

    fn pure(&mut self, old: Val) {
        self.0.copier().val(old);
    }

    fn effect(&mut self, effect: &Effect) {
        self.0.copier().effect(effect);
    }

    fn condition(&mut self, old: Val) -> Val {
        self.0.copier().val(old)
    }

    fn define(&mut self, olds: &[Val]) -> Vals {
        self.0.copier().define(olds)
    }

    fn edge(&mut self, _: &[Val], args: &[Val]) -> Vals {
        self.0.copier().vals(args)
    }
}
