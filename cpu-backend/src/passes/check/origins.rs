//! Finds the values that may have undefined bits.

use cranelift_entity::SecondaryMap;

use crate::{
    lanes::{Func, Origin, Origins, Pure, Tables, Val, Vals},
    passes::prune::incoming_values,
};

/// A report names no more candidates than this.
const MAX_ORIGINS: usize = 8;

/// Where each value's undefined bits may come from; empty for a value that can have none.
pub fn origins(func: &Func, tables: &Tables) -> SecondaryMap<Val, Origins> {
    let (values, incoming) = (&func.values, incoming_values(func));
    let mut origins: SecondaryMap<Val, Origins> = SecondaryMap::new();
    let mut users: SecondaryMap<Val, Vals> = SecondaryMap::new();
    for val in values.0.keys() {
        let def = values.def(val);
        if let Some((Pure::Undefined(variable), _)) = def {
            origins[val].push(Origin::Variable(variable));
        }
        def.map_or(&incoming[val][..], |(_, args)| args)
            .iter()
            .for_each(|&source| users[source].push(val));
    }
    func.body.visit_effects(|effect| {
        if tables.is_shadowed_access(values, effect) {
            effect
                .results
                .iter()
                .for_each(|&result| origins[result].push(Origin::Load(effect.site)));
        }
    });
    let mut pending: Vec<Val> = values.0.keys().filter(|&val| !origins[val].is_empty()).collect();
    while let Some(val) = pending.pop() {
        let own = origins[val].clone();
        for &user in &users[val] {
            let known = &mut origins[user];
            let before = known.len();
            for origin in &own {
                if known.len() < MAX_ORIGINS && !known.contains(origin) {
                    known.push(*origin);
                }
            }
            pending.extend((known.len() > before).then_some(user));
        }
    }
    origins
}
