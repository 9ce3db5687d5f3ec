//! Collectives among a work-group. Each work-item leaves its operand in its own slot of hidden
//! local memory, the group meets, and one call to the runtime turns the operands into results.

use refkern_ir::{Collective, Fold, Op, Scalar, Space};

use super::Lowering;
use crate::{
    abi::exchange::FIRST_SLOT,
    lanes::{Action, Cell, ObjectKind, Part, Publication, Pure, Ty, Use, Val, Vals},
};

/// The objects through which a kernel's work-group collectives pass, once it has any.
#[derive(Default)]
pub struct Exchanges {
    words: Option<Val>,
    longs: Option<Val>,
    ids: Option<Val>,
}

impl Lowering<'_> {
    pub(super) fn work_group_collective(
        &mut self,
        op: Collective,
        scalar: Scalar,
        operands: &[Val],
    ) -> Val {
        let x = self.cells_of(scalar.into(), operands)[0];
        let ty = self.b.ty(x);
        let values = match ty.size() {
            4 => self.exchange(|all| &mut all.words, 4),
            _ => self.exchange(|all| &mut all.longs, 8),
        };
        self.contribute(values, x);
        let mut objects = Vals::from_slice(&[values]);
        let mut is_common = matches!(op, Collective::Fold(Fold::Reduce, _));
        if let [_, id] = *operands {
            self.require_defined(Use::Collective, &[id]);
            objects.push(self.exchange(|all| &mut all.ids, 4));
            self.contribute(objects[1], id);
            is_common = self.b.values.constant(id).is_some();
        }
        self.effect(Action::Barrier { flags: None }, Vals::new(), Vals::new());
        self.for_first_work_item(Action::Exchange { op, scalar }, objects);
        let offset = if is_common { self.b.int64(0) } else { self.own_slot(ty) };
        let (parts, result) = (slot(ty), self.b.unknown(ty));
        let action = Action::Load { parts, space: Space::Local, align: 1, ordering: None };
        self.effect(action, [values, offset][..].into(), [result][..].into());
        self.internally(|this| match scalar {
            Scalar::Bool => this.convert(result, Scalar::U32, scalar, Default::default()),
            _ => this.b.through(Cell::of(scalar), result),
        })
    }

    fn exchange(&mut self, which: fn(&mut Exchanges) -> &mut Option<Val>, slot_bytes: u64) -> Val {
        if let Some(known) = *which(&mut self.exchanges) {
            return known;
        }
        // Room for idle lanes too, so that every access is sure to be in bounds.
        let slots = self.variant.local.iter().product::<u64>() + u64::from(self.variant.width);
        let object = self.object("", ObjectKind::Exchange, Some(FIRST_SLOT + slots * slot_bytes));
        *which(&mut self.exchanges).insert(object)
    }

    fn own_slot(&mut self, ty: Ty) -> Val {
        let (first, id) = (self.b.int64(FIRST_SLOT), self.indexer(Op::LocalLinearId, None));
        let offset = self.b.with(Pure::Mul, id, ty.size().into());
        self.b.binary(Pure::Add, offset, first)
    }

    fn contribute(&mut self, object: Val, x: Val) {
        let ty = self.b.ty(x);
        let (parts, offset) = (slot(ty), self.own_slot(ty));
        let action =
            Action::Store { parts, align: 1, space: Space::Local, publication: Publication::Raw };
        self.effect(action, [object, offset, x][..].into(), Vals::new());
    }
}

fn slot(ty: Ty) -> Vec<Part> {
    let cell = match ty {
        Ty::Bool | Ty::I32 => Cell::I32,
        Ty::I64 => Cell::I64,
        Ty::F32 => Cell::F32,
        Ty::F64 => Cell::F64,
    };
    vec![Part { offset: 0, cell }]
}
