//! Finds the values that may have undefined bits, where those may come from, and why.

use cranelift_entity::SecondaryMap;

use crate::{
    lanes::{Causes, Func, Origin, Origins, Pure, Tables, Val, Vals},
    passes::prune::incoming_values,
};

/// A report names no more candidates than this.
const MAX_ORIGINS: usize = 8;

#[derive(Clone, Default)]
pub struct Taint {
    /// None, for a value that can have no undefined bit.
    pub causes: Causes,
    /// Where bits that nobody wrote may have entered.
    pub origins: Origins,
}

pub type Taints = SecondaryMap<Val, Taint>;

pub fn taints(func: &Func, tables: &Tables) -> Taints {
    let (values, incoming) = (&func.values, incoming_values(func));
    let unwritten = Causes { unwritten: true, ..Causes::default() };
    let mut taints = Taints::new();
    // Each value's users, and whether they only copy it.
    let mut users: SecondaryMap<Val, Vec<(Val, bool)>> = SecondaryMap::new();
    for val in values.0.keys() {
        let sources: Vals = match values.def(val) {
            Some((Pure::Undefined(variable), _)) => {
                let origins = [Origin::Variable(variable)][..].into();
                taints[val] = Taint { causes: unwritten, origins };
                continue;
            }
            Some((Pure::Excuse, &[_, always])) if values.constant(always) == Some(1) => continue,
            Some((op @ (Pure::Poison(_) | Pure::Excuse), args)) => {
                taints[val].causes.poisoned = op != Pure::Excuse;
                args[..1].into()
            }
            Some((Pure::Shuffle, args)) => args[..1].into(),
            Some((_, args)) => args.into(),
            None => incoming[val].clone(),
        };
        for (position, source) in sources.into_iter().enumerate() {
            users[source].push((val, values.copies(val, position)));
        }
    }
    func.body.visit_effects(|effect| {
        if tables.is_shadowed_access(values, effect) {
            let stored = if tables.keeps_causes(values, effect) {
                tables.stored_causes
            } else {
                Causes::default()
            };
            for &result in &effect.results {
                let origins = [Origin::Load(effect.site)][..].into();
                taints[result] = Taint { causes: unwritten.or(stored), origins };
            }
        }
    });
    let mut pending: Vec<Val> = values.0.keys().filter(|&val| taints[val].causes.any()).collect();
    while let Some(val) = pending.pop() {
        let Taint { causes, origins } = taints[val].clone();
        for &(user, copies) in &users[val] {
            let known = &mut taints[user];
            let before = (known.causes, known.origins.len());
            known.causes = known.causes.or(if copies { causes } else { causes.after_computing() });
            for origin in &origins {
                if known.origins.len() < MAX_ORIGINS && !known.origins.contains(origin) {
                    known.origins.push(*origin);
                }
            }
            if (known.causes, known.origins.len()) != before {
                pending.push(user);
            }
        }
    }
    taints
}
