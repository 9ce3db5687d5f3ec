//! One sub-group: its work-items in turn, from one of its collectives or barriers to the next.
//!
//! Of the work-items that wait, those at the earliest place go on first, since they may yet reach a
//! later one. So all that will ever be active at a statement are there when it is carried out. Each
//! work-item also gives way after every iteration of a loop, in case it spins on another's lock. Now
//! and then the whole sub-group gives way, in case it waits for another.

use refkern_ir::{Among, Expr, StmtKind};
use refkern_runtime::FindingKind;

use super::{
    collective,
    group::Group,
    item::{Item, Pause},
};

/// A work-item, and why it last stopped.
pub(super) type Member<'a> = (Item<'a>, Pause);

/// The iterations and collectives of one turn.
const TURN: u32 = 256;

/// Runs the work-items for one turn. Gives whether each now waits for its work-group, or has ended.
pub(super) fn advance(members: &mut [Member], group: &mut Group) -> bool {
    let goes_on = |(_, pause): &&Member| matches!(pause, Pause::Ready | Pause::SubGroup);
    for _ in 0..TURN {
        for (item, pause) in members.iter_mut().filter(|(_, pause)| *pause == Pause::Ready) {
            *pause = item.resume(group);
            if *pause == Pause::Interrupted {
                return true;
            }
        }
        let going = members.iter().filter(goes_on);
        match going.min_by(|(one, _), (other, _)| one.progress().cmp(other.progress())) {
            None => return true,
            Some((earliest, Pause::SubGroup)) => {
                let place: Vec<_> = earliest.progress().collect();
                release(members, |item| item.progress().eq(place.iter().copied()), group);
            }
            Some(_) => {}
        }
    }
    false
}

/// Carries out the statement that the active work-items wait at.
fn release(members: &mut [Member], is_active: impl Fn(&Item) -> bool, group: &mut Group) {
    let (mut active, mut missing) = (Vec::new(), Vec::new());
    for (item, pause) in members {
        if *pause == Pause::SubGroup && is_active(item) {
            *pause = Pause::Ready;
            active.push(item);
        } else if *pause != Pause::Trapped {
            // Missing the statement is no second fault of a work-item that has trapped.
            missing.push(item.id.local);
        }
    }
    let (stmt, met) = (active[0].stmt(), active.len());
    let what = match stmt.kind {
        StmtKind::Let(_, Expr::Collective { among: Among::Active, .. }) => None,
        StmtKind::Let(..) => Some("collective"),
        _ => Some("barrier"),
    };
    if let (Some(what), Some(stray), true) = (what, missing.first(), active[0].run.launch.checked) {
        active[0].memory(group).report(FindingKind::BarrierDivergence, || {
            format!(
                "{met} of a sub-group's {} work-items met at this {what}; the one with local id \
                 {stray:?} is not active here",
                met + missing.len()
            )
        });
    }
    match stmt.kind {
        StmtKind::SubGroupBarrier { flags, scope } => {
            let entry = |item: &&mut Item| (item.local_linear_id() as u32, item.bits(flags) as u32);
            active
                .iter()
                .for_each(|item| group.unfenced.fence(item.id, item.bits(flags) as u32, true));
            let met: Vec<_> = active.iter().map(entry).collect();
            group.races.iter_mut().for_each(|races| races.sub_group_barrier(&met, scope));
        }
        _ => collective::exchange(&mut active, group),
    }
}
