//! A work-item's part in barriers and collectives.

use refkern::ir::{Among, Collective, Combine, Fold, FunctionId, Scalar, Value};

use super::{Frame, Item};
use crate::engine::{
    meeting::Guest,
    number::{Component, decode, strict},
};

impl Item<'_> {
    /// Gives the work-item's own id, and all who met.
    pub(super) async fn meet(
        &mut self,
        among: Among,
        collective: Option<(FunctionId, Value)>,
        operands: Vec<u64>,
    ) -> (u64, Vec<Guest>) {
        let (meetings, habits) = (&self.group.meetings, self.machine.code.habits);
        let (sub_group, lane) = meetings.seat(self.local);
        let id = if among == Among::WorkGroup { self.local } else { lane } as u64;
        let (position, turns) = (self.position.clone(), self.turns.clone());
        let guest = Guest { id, among, position, turns, collective, operands };
        let met = meetings.attend(self.local, guest, habits).await;
        if met.len() >= meetings.sub_groups[sub_group].len() {
            self.turns.clear();
        }
        (id, met)
    }

    pub(super) async fn collective(
        &mut self,
        frame: &Frame<'_>,
        (value, op, among): (Value, Collective, Among),
        operands: &[Value],
    ) -> u64 {
        let (scalar, own) =
            (frame.scalar(operands[0]), Vec::from_iter(operands.iter().map(|&x| frame.bits(x))));
        let (id, met) = self.meet(among, Some((frame.id, value)), own.clone()).await;
        assert!(met.iter().all(|guest| guest.collective.is_some()), "the work-items have parted");
        match op {
            Collective::Uniform => own[0],
            Collective::Ballot => met.iter().map(|guest| guest.operands[0] << guest.id).sum(),
            Collective::Fold(fold, combine) => {
                let is_taken = |guest: &&Guest| match fold {
                    Fold::Reduce => true,
                    Fold::Inclusive => guest.id <= id,
                    Fold::Exclusive => guest.id < id,
                    Fold::Clustered(size) => guest.id / u64::from(size) == id / u64::from(size),
                };
                let terms = met.iter().filter(is_taken).map(|guest| (guest.id, guest.operands[0]));
                self.fold(combine, scalar, terms.collect())
            }
            _ => match met.iter().find(|guest| guest.id == own[1]) {
                Some(source) => source.operands[0],
                None => self.undefined(scalar, 0),
            },
        }
    }

    /// Joins the terms, each with its id: in the reference's tree, or else in any way.
    fn fold(&self, combine: Combine, scalar: Scalar, mut terms: Vec<(u64, u64)>) -> u64 {
        let (op, is_erratic) = (combine.op(scalar), self.machine.code.habits.is_erratic);
        let is_nan = |&(_, bits): &(u64, u64)| scalar.is_float() && decode(scalar, bits).is_nan();
        if is_erratic && matches!(combine, Combine::Min | Combine::Max) && terms.iter().any(is_nan)
        {
            return self.undefined(scalar, 0);
        }
        let mut dice = self.machine.dice.borrow_mut();
        let is_chain = dice.rng.bool();
        if is_erratic {
            let takes_identity = dice.rng.bool() && !dice.habits.assumes_finite;
            terms.extend(takes_identity.then_some((0, combine.identity(scalar))));
            dice.rng.shuffle(&mut terms);
        }
        while terms.len() > 1 {
            let at = match is_erratic {
                true => dice.rng.usize(1..if is_chain { 2 } else { terms.len() }),
                false => (1..terms.len())
                    .min_by_key(|&at| (terms[at - 1].0 ^ terms[at].0).ilog2())
                    .unwrap(),
            };
            let pair = [terms[at - 1].1, terms.remove(at).1];
            terms[at - 1].1 = match is_erratic {
                true => dice.apply(op, scalar, &pair.map(Component::from)).bits,
                false => strict(op, scalar, &pair),
            };
        }
        terms.first().map_or(combine.identity(scalar), |&(_, bits)| bits)
    }

    /// Any value where the engine is erratic, and otherwise the `usual` one.
    pub(super) fn undefined(&self, scalar: Scalar, usual: u64) -> u64 {
        match self.machine.code.habits.is_erratic {
            true => self.machine.dice.borrow_mut().any(scalar),
            false => usual,
        }
    }
}
