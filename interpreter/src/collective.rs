//! What a collective gives the work-items that have met at it.

use refkern_ir::{Among, Collective, Combine, Expr, Fold, Op, StmtKind, Type, Value};
use refkern_runtime::FindingKind;

use super::{
    group::Group,
    indexer::indexer,
    item::Item,
    value::{Datum, Shadowed},
};

/// Carries out the collective that all of `items` wait at. They are in order of their ids.
pub(super) fn exchange(items: &mut [&mut Item], group: &mut Group) {
    let StmtKind::Let(result, Expr::Collective { op, among, ref operands }) = items[0].stmt().kind
    else {
        unreachable!("the statement is a collective");
    };
    let (run, ty) = (items[0].run, items[0].type_of(operands[0]));
    let (grid, checked) = (&run.launch.grid, run.launch.checked);
    let (id_op, size) = match among {
        Among::WorkGroup => {
            (Op::LocalLinearId, grid.local_size_of(items[0].id.group).iter().product())
        }
        _ => (Op::SubGroupLocalId, indexer(Op::SubGroupSize, 0, grid, items[0].id)),
    };
    let ids: Vec<usize> =
        items.iter().map(|item| indexer(id_op, 0, grid, item.id) as usize).collect();
    let mut values: Vec<Option<Shadowed>> = vec![None; size as usize];
    for (item, &id) in items.iter().zip(&ids) {
        values[id] = Some(item.value(operands[0]).clone());
    }
    if checked {
        check(op, among, operands, size, items, group);
    }
    let results: Vec<Shadowed> = match op {
        Collective::Fold(fold, combine) => folds(fold, combine, ty, values, &ids),
        Collective::Broadcast | Collective::Shuffle => {
            let pick = |item: &&mut Item| {
                let value = values.get(item.bits(operands[1]) as usize);
                // An id beyond a whole group has been reported.
                let is_defined = !checked || value.is_none() && among != Among::Active;
                let zero = || Shadowed::zero(&run.module.types, ty, is_defined);
                value.cloned().flatten().unwrap_or_else(zero)
            };
            items.iter().map(pick).collect()
        }
        Collective::Ballot => vec![ballot(&values); ids.len()],
        Collective::Uniform => values.into_iter().flatten().collect(),
        _ => unreachable!("the interpreter lacks `{}`", op.name()),
    };
    items.iter_mut().zip(results).for_each(|(item, value)| item.define(result, value));
}

/// Reports the operands that the collective does not take. The whole group has `size` work-items.
fn check(
    op: Collective,
    among: Among,
    operands: &[Value],
    size: u64,
    items: &mut [&mut Item],
    group: &mut Group,
) {
    let (operand, what) = match op {
        Collective::Broadcast | Collective::Shuffle => (operands[1], "id"),
        Collective::Uniform => (operands[0], "operand"),
        _ => {
            let most = items[0].run.launch.grid.sub_group_size;
            if let Some(cluster) = op.cluster_size().filter(|&cluster| cluster > most) {
                for item in items {
                    item.memory(group).report(FindingKind::InvalidArgument, || {
                        format!("the cluster size {cluster} is above the sub-group size {most}")
                    });
                }
            }
            return;
        }
    };
    let mut first = None;
    for item in items {
        if !item.value(operand).is_defined() {
            item.require_defined(operand, &format!("is the {what} of a collective"), group);
            continue;
        }
        let own = item.bits(operand);
        let (other, expected) = *first.get_or_insert((item.id.local, own));
        let fault = if op != Collective::Shuffle && own != expected {
            format!(
                "the {what} must be uniform, but is {own} here and {expected} in the work-item \
                 with local id {other:?}"
            )
        } else if op == Collective::Broadcast && among != Among::Active && own >= size {
            let whole = if among == Among::WorkGroup { "work-group" } else { "sub-group" };
            format!("the id {own} is beyond this {whole} of {size} work-items")
        } else {
            continue;
        };
        item.memory(group).report(FindingKind::InvalidArgument, || fault);
    }
}

/// The fold that each of `ids` gets. `values` has one place for each id of the whole group.
fn folds(
    fold: Fold,
    combine: Combine,
    ty: Type,
    mut values: Vec<Option<Shadowed>>,
    ids: &[usize],
) -> Vec<Shadowed> {
    let scalar = ty.scalar().expect("the collective is verified");
    let (op, all) = (combine.op(scalar), values.len());
    let run = if let Fold::Clustered(size) = fold { all.min(size as usize) } else { all };
    // After each pass, a place holds the tree of the values up to it in its run of `2 * half`.
    for half in (0..).map(|level| 1 << level).take_while(|&half| half < run) {
        for id in (0..all).filter(|id| id & half != 0) {
            let Some(lower) = values[id / half * half - 1].clone() else { continue };
            values[id] = Some(match &values[id] {
                Some(upper) => Shadowed::apply(op, ty, &[&lower, upper], ty),
                None => lower,
            });
        }
    }
    let result = |&id: &usize| {
        let last = match fold {
            Fold::Inclusive => Some(id),
            Fold::Exclusive => id.checked_sub(1),
            Fold::Reduce | Fold::Clustered(_) => Some(all.min(id / run * run + run) - 1),
        };
        let identity = || Datum::scalar(combine.identity(scalar)).into();
        last.and_then(|last| values[last].clone()).map_or_else(identity, Shadowed::computed)
    };
    ids.iter().map(result).collect()
}

fn ballot(votes: &[Option<Shadowed>]) -> Shadowed {
    let apply = |op, x: &Shadowed, y: &Shadowed| Shadowed::apply(op, Type::U64, &[x, y], Type::U64);
    let votes = (0..).zip(votes).filter_map(|(id, vote)| Some((id, vote.as_ref()?)));
    votes.fold(Datum::scalar(0).into(), |bits, (id, vote)| {
        let bit = vote.convert(Type::BOOL, Type::U64, Default::default());
        apply(Op::Or, &bits, &apply(Op::Shl, &bit, &Datum::scalar(id).into()))
    })
}
