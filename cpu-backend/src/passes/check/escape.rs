//! Finds whether the address of a private or local object may leave its work-item. Only then do
//! addresses need their [owners'](refkern_runtime::backend::Owners) marks.

use cranelift_entity::{EntitySet, SecondaryMap};
use refkern_ir::Space;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    lanes::{Action, Func, ObjectId, Pure, Tables, Ty, Val, Vals},
    passes::prune::incoming_values,
};

/// What may hold such an address, or such an object's id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Val(Val),
    Private(ObjectId),
    /// Whatever a store to an unknown private object wrote.
    Anywhere,
    /// Whatever a load from an unknown private object gives.
    Somewhere,
    Others,
}

pub fn addresses_escape(func: &Func, tables: &Tables) -> bool {
    let (values, incoming) = (&func.values, incoming_values(func));
    let mut live = EntitySet::new();
    let mut pending = Vec::new();
    func.body.visit_effects(|effect| pending.extend(&effect.args));
    let mut users = SecondaryMap::<Val, Vals>::new();
    let (mut roots, mut has_address) = (Vec::new(), false);
    while let Some(val) = pending.pop() {
        if !live.insert(val) {
            continue;
        }
        let def = values.def(val);
        has_address |= matches!(def, Some((Pure::AddressOf, _)));
        let space = values.object(val).and_then(|id| tables.objects[id].kind.space());
        roots.extend(
            matches!(space, Some(Space::Private | Space::Local)).then_some(Holder::Val(val)),
        );
        for &source in def.map_or(&incoming[val][..], |(_, args)| args) {
            users[source].push(val);
            pending.push(source);
        }
    }
    if !has_address {
        return false;
    }

    let flows = flows_through_memory(func, tables);
    let mut seen = FxHashSet::default();
    while let Some(holder) = roots.pop() {
        let can_hold = |val: Val| matches!(values[val].ty, Ty::I32 | Ty::I64);
        if matches!(holder, Holder::Val(val) if !can_hold(val)) || !seen.insert(holder) {
            continue;
        }
        roots.extend(flows.get(&holder).into_iter().flatten());
        match holder {
            Holder::Others => return true,
            Holder::Private(_) => roots.push(Holder::Somewhere),
            Holder::Anywhere => roots.extend(tables.objects.keys().map(Holder::Private)),
            Holder::Val(val) if values.def(val).is_some_and(|(op, _)| op == Pure::Shuffle) => {
                return true;
            }
            Holder::Val(val) => roots.extend(users[val].iter().copied().map(Holder::Val)),
            Holder::Somewhere => {}
        }
    }
    false
}

/// Where accesses move what each holder has.
fn flows_through_memory(func: &Func, tables: &Tables) -> FxHashMap<Holder, Vec<Holder>> {
    let (values, mut flows) = (&func.values, FxHashMap::<Holder, Vec<Holder>>::default());
    let read = |object: Val| values.object(object).map_or(Holder::Somewhere, Holder::Private);
    func.body.visit_effects(|effect| {
        let Some(space) = tables.space(values, effect) else { return };
        let (object, action) = (effect.args[0], &tables.sites[effect.site].action);
        let own = values.object(object).map_or(Holder::Anywhere, Holder::Private);
        let written = [
            space.may_be(Space::Private).then_some(own),
            (space != Space::Private).then_some(Holder::Others),
        ];
        let stored: Vec<Holder> = match action {
            Action::Copy { .. } => vec![read(effect.args[2])],
            _ => effect.args[2..].iter().copied().map(Holder::Val).collect(),
        };
        for holder in stored {
            flows.entry(holder).or_default().extend(written.into_iter().flatten());
        }
        if space.may_be(Space::Private) {
            let loaded = effect.results.iter().copied().map(Holder::Val);
            flows.entry(read(object)).or_default().extend(loaded);
        }
    });
    flows
}
