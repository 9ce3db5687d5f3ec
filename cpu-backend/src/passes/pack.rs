//! Makes the components of a `char` or `short` vector travel together, in words of 32 bits.
//!
//! An access moves whole words. Where all the components of a stored word are computed alike from
//! those of loaded words, one operation does it for them all.

use refkern_ir::Space;
use rustc_hash::FxHashMap;

use super::{
    copier::{Copier, Edit, Editing},
    prune::prune,
    rewrite::Rewrite,
};
use crate::lanes::{
    Action, Effect, Func, Inst, Packed, Part, Pure, SiteId, Tables, Ty, Val, Vals, Values, words_of,
};

/// The deepest computation that is packed.
const MAX_DEPTH: u32 = 48;

/// `None` if no access has components to pack.
pub fn pack(func: &Func, tables: &mut Tables) -> Option<Func> {
    let mut has_any = false;
    func.body.visit_effects(|effect| has_any |= may_pack(&func.values, tables, effect));
    if !has_any {
        return None;
    }
    let (loaded, packed) = Default::default();
    let mut pass = Packer { copier: Copier::new(func), tables, loaded, packed };
    let exit = Editing(&mut pass).rewrite(func);
    let mut func = pass.copier.b.finish(exit);
    prune(&mut func);
    Some(func)
}

/// The checker follows each component apart, and so needs to see them.
fn may_pack(values: &Values, tables: &Tables, effect: &Effect) -> bool {
    let site = &tables.sites[effect.site];
    words_of(site.action.parts()).any(|(_, run)| run.len() > 1)
        && !(site.is_watched || site.is_silent || tables.is_shadowed_access(values, effect))
        && values.object(effect.args[0]).is_some()
        && tables.space(values, effect) != Some(Space::Private)
}

struct Packer<'a> {
    copier: Copier<'a>,
    tables: &'a mut Tables,
    /// The word that holds these loaded components.
    loaded: FxHashMap<Vals, Val>,
    /// What has been tried for the store at hand.
    packed: FxHashMap<Vals, Option<Val>>,
}

impl<'a> Edit<'a> for Packer<'a> {
    fn copier(&mut self) -> &mut Copier<'a> {
        &mut self.copier
    }

    fn replace(&mut self, inst: &Inst) -> bool {
        let Inst::Effect(effect) = inst else { return false };
        if !may_pack(self.copier.old, self.tables, effect) {
            return false;
        }
        let parts = self.tables.sites[effect.site].action.parts().to_vec();
        let (site, mut args) =
            (self.site_of_words(effect.site), self.copier.vals(&effect.args[..2]));
        if effect.results.is_empty() {
            self.packed.clear();
            args.extend(words_of(&parts).map(|(_, run)| self.word(&effect.args[2..][run])));
            self.copier.b.effect(site, args, Vals::new());
            return true;
        }
        let define = |(_, run): (Part, std::ops::Range<usize>)| match &effect.results[run] {
            whole @ [_] => self.copier.define(whole)[0],
            _ => self.copier.b.unknown(Ty::I32),
        };
        let words: Vals = words_of(&parts).map(define).collect();
        self.copier.b.effect(site, args, words.clone());
        for ((_, run), word) in words_of(&parts).zip(words).filter(|((_, run), _)| run.len() > 1) {
            self.unpack(word, &parts[run.clone()], &effect.results[run]);
        }
        true
    }
}

impl Packer<'_> {
    fn site_of_words(&mut self, site: SiteId) -> SiteId {
        let action = &self.tables.sites[site].action;
        let parts = words_of(action.parts()).map(|(word, _)| word).collect();
        let action = match *action {
            Action::Load { space, align, ordering, .. } => {
                Action::Load { parts, space, align, ordering }
            }
            Action::Store { align, space, publication, .. } => {
                Action::Store { parts, align, space, publication }
            }
            _ => unreachable!("only loads and stores have several parts"),
        };
        self.tables.site_beside(site, action)
    }

    fn unpack(&mut self, word: Val, parts: &[Part], olds: &[Val]) {
        for (part, &old) in parts.iter().zip(olds) {
            let b = &mut self.copier.b;
            let low = b.with(Pure::UShr, word, u64::from(part.offset - parts[0].offset) * 8);
            self.copier.renamed[old] = Some(b.through(part.cell, low));
        }
        self.loaded.insert(olds.into(), word);
    }

    /// The word that holds the low bits of each of these.
    fn word(&mut self, olds: &[Val]) -> Val {
        if let [whole] = *olds {
            return self.copier.val(whole);
        }
        self.together(olds, MAX_DEPTH).unwrap_or_else(|| self.join(olds))
    }

    fn join(&mut self, olds: &[Val]) -> Val {
        let (bits, news) = (32 / olds.len() as u64, self.copier.vals(olds));
        let b = &mut self.copier.b;
        let zero = b.constant(Ty::I32, 0);
        (0..).zip(news).fold(zero, |word, (position, new)| {
            let low = b.with(Pure::And, new, (1 << bits) - 1);
            let placed = b.with(Pure::Shl, low, position * bits);
            b.binary(Pure::Or, word, placed)
        })
    }

    /// That word, if it can be had without computing its components one by one.
    fn together(&mut self, olds: &[Val], depth: u32) -> Option<Val> {
        if let Some(&word) = self.loaded.get(olds) {
            return Some(word);
        }
        let old = self.copier.old;
        if olds.iter().all(|&val| val == olds[0] || old.constant(val).is_some()) {
            return Some(self.join(olds));
        }
        if let Some(&known) = self.packed.get(olds) {
            return known;
        }
        let word = self.operation(olds, depth.checked_sub(1)?);
        self.packed.insert(olds.into(), word);
        word
    }

    fn operation(&mut self, olds: &[Val], depth: u32) -> Option<Val> {
        use Pure::{Add, And, Mul, Or, SMax, SMin, SShr, Shl, Sub, UMax, UMin, UShr, Xor};
        let (old, bits) = (self.copier.old, 32 / olds.len() as u64);
        let (op, most) = (old.def(olds[0])?.0, (1u64 << bits) - 1);
        let operand = |position: usize| -> Option<Vals> {
            let of = |&val: &Val| old.def(val).filter(|def| def.0 == op)?.1.get(position).copied();
            olds.iter().map(of).collect()
        };
        let (xs, ys) = (operand(0)?, operand(1)?);
        // Operations that move bits down need the high ones to be clear.
        let fit = |vals: &[Val]| vals.iter().all(|&val| old[val].max <= most);
        let count = old.constant(ys[0]).filter(|_| ys.iter().all(|&y| y == ys[0]));
        let in_each = |field: u64| field * (u64::from(u32::MAX) / most);
        let packed = match (op, count) {
            (And | Or | Xor, _) => None,
            (Add, _) => Some(Packed::Add),
            (Sub, _) => Some(Packed::Sub),
            (Mul, _) if bits == 16 => Some(Packed::Mul),
            (UMin | SMin, _) if fit(&xs) && fit(&ys) => Some(Packed::Min),
            (UMax | SMax, _) if fit(&xs) && fit(&ys) => Some(Packed::Max),
            (Shl | UShr, Some(count)) if count < bits && (op == Shl || fit(&xs)) => {
                let word = self.together(&xs, depth)?;
                let moved = self.copier.b.with(op, word, count);
                let kept = if op == Shl { most << count & most } else { most >> count };
                return Some(self.copier.b.with(And, moved, in_each(kept)));
            }
            // Extending the sign leaves the low bits as they are.
            (SShr, Some(count)) if count == 32 - bits => {
                let narrow = |&val: &Val| match old.def(val)? {
                    (Shl, &[x, y]) if old.constant(y) == Some(count) => Some(x),
                    _ => None,
                };
                return self.together(&xs.iter().map(narrow).collect::<Option<Vals>>()?, depth);
            }
            _ => return None,
        };
        let (x, y) = (self.together(&xs, depth)?, self.together(&ys, depth)?);
        let op = packed.map_or(op, |op| Pure::Packed { op, bits: bits as u8 });
        Some(self.copier.b.binary(op, x, y))
    }
}
