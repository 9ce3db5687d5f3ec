//! One work-item's turn to make the atomic at which it waits.

use refkern_ir::{AtomicOp, Op, Ordering, Scalar};

use super::timeline::{Place, Sort, Timeline, Unfit};
use crate::sets::{
    code::{Code, Reg, Site, Step},
    group::Member,
    memory::{Access, Atomic},
    ops::compare,
    pass::Pass,
    value::Set,
};

/// An atomic, with its operands and its place.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub place: Place,
    pub scalar: Scalar,
    /// `None` for a load.
    pub write: Option<Atomic>,
    /// Where the old value goes, if it is used.
    pub to: Option<Reg>,
    /// For a weak compare-exchange: its register, and whether it does not fail without cause.
    pub granted: Option<(Reg, bool)>,
    ordering: Ordering,
    site: Site,
}

impl Turn {
    /// That of a member of this group. Its place must be certain.
    pub fn of(pass: &Pass<'_, '_>, group: u32, member: &Member) -> Result<Turn, Unfit> {
        let (path, site) = (&member.path, member.path.site - 1);
        let (address, scalar, to, ordering, write) = match pass.code.steps[site as usize] {
            Step::AtomicLoad { to, address, scalar, ordering } => {
                (address, scalar, Some(to), ordering, None)
            }
            Step::Atomic { op, scalar, to, address, args, ordering, .. } => {
                let [operand, expected] = args.map(|reg| path.get(reg));
                (address, scalar, to, ordering, Some(Atomic { op, scalar, operand, expected }))
            }
            _ => return Err(Unfit),
        };
        let pointer = path.get(address.pointer).pointer().filter(|to| to.span == 0).ok_or(Unfit)?;
        let (object, size) = (&pass.code.objects[pointer.object as usize], scalar.size().into());
        let offset = u64::try_from(pointer.start).map_err(|_| Unfit)?;
        let group = match object.space() {
            refkern_ir::Space::Local => Some(group),
            refkern_ir::Space::Global => None,
            _ => return Err(Unfit),
        };
        if !offset.is_multiple_of(size) || offset + size > object.size {
            return Err(Unfit);
        }
        let place = Place { group, object: pointer.object, offset };
        let granted = match pass.code.steps[site as usize] {
            Step::Atomic { granted, .. } => granted.zip(Some(true)),
            _ => None,
        };
        Ok(Turn { place, scalar, write, to, granted, ordering, site })
    }

    /// The same, failing without cause, if it may.
    pub fn refused(self) -> Option<Turn> {
        Some(Turn { granted: Some((self.granted?.0, false)), ..self })
    }

    /// What it adds, if it takes a ticket: it adds a certain integer, and uses the old value.
    pub fn ticket_step(self) -> Option<(AtomicOp, u64)> {
        let write =
            self.write.filter(|write| write.access() == Access::Add && self.to.is_some())?;
        Some((write.op, write.operand.exact()?))
    }

    /// Whether it is a load after which the work-item neither makes an atomic nor meets another.
    pub fn is_last_load(self, code: &Code) -> bool {
        let involves_others = |step: &Step| {
            matches!(
                step,
                Step::Atomic { .. }
                    | Step::AtomicLoad { .. }
                    | Step::Barrier { .. }
                    | Step::Exchange(_)
            )
        };
        self.write.is_none()
            && !code.waits.contains(&self.site)
            && !code.steps[self.site as usize + 1..].iter().any(involves_others)
    }

    /// Whether it ends a release sequence, or is taken to.
    pub fn is_store(self) -> bool {
        self.to.is_none() && self.write.is_some_and(|write| write.op == AtomicOp::Exchange)
    }

    /// Makes the atomic and gives the old value. Unless it `may_acquire`, it learns nothing by that.
    pub fn take(
        self,
        pass: &Pass<'_, '_>,
        timeline: &mut Timeline,
        member: usize,
        may_acquire: bool,
    ) -> Result<Set, Unfit> {
        let Turn { place, scalar, ordering, .. } = self;
        let size = scalar.size() as u8;
        let old = timeline.cell(pass, place, size)?.set.seen_as(scalar);
        let (mut write, mut order) = (self.write, ordering.order);
        if let Some(atomic) = write.filter(|write| write.op == AtomicOp::CompareExchange) {
            let matches = compare::integers(Op::Eq, scalar, old, atomic.expected);
            let is_granted = self.granted.is_none_or(|(_, is_granted)| is_granted);
            match (matches.may_hold && is_granted, matches.may_fail) {
                (true, true) => return Err(Unfit),
                (true, false) => {}
                (false, _) => (write, order) = (None, ordering.failure),
            }
        }
        let sort = match write.map(Atomic::access) {
            None => Sort::AtomicLoad,
            Some(access) if access.commutes() && self.to.is_none() => Sort::Commuting(access),
            Some(_) => Sort::AtomicWrite,
        };
        timeline.admit(pass, place, order, ordering.scope)?;
        timeline.touch(pass, member, place, size, sort)?;
        if may_acquire && self.to.is_some() {
            timeline.acquire(pass, member, place, order);
        }
        if let Some(atomic) = write {
            pass.expect_written(place.object).map_err(|_| Unfit)?;
            let cell = timeline.cell(pass, place, size)?;
            cell.set = atomic.apply(old, pass.rules).map_err(|_| Unfit)?;
            cell.scalar = Some(scalar);
            timeline.note_store(pass, member, place, self.site);
            timeline.release(member, place, order, !self.is_store());
        }
        Ok(old)
    }
}
