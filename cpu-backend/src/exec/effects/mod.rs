//! What generated code asks of the runtime.

mod access;
mod bulk;
mod causes;
mod copies;
mod exchange;
mod faults;
mod images;
mod races;
mod shadow;

use refkern_ir::Type;
use refkern_runtime::{FindingKind, backend::format_printf};
use smallvec::SmallVec;

use super::{
    deal::{Record, lanes},
    operands::Operands,
    run::Run,
    turn::{State, Turn},
};
use crate::{
    abi::{Context, Gang, Task},
    lanes::{Action, Cell, ObjectId, Routine},
};

/// # Safety
/// Only generated code may call this, with the context that its worker gave it.
pub unsafe extern "C" fn serve(
    context: *mut Context,
    service: u32,
    mask: u64,
    area: *mut u8,
    gang: *const Gang,
    frame: *mut u8,
) {
    // SAFETY: the worker put its `State` in the context, and does not touch it during the call.
    let state = unsafe { &mut *(*context).services.cast::<State<'_, '_>>() };
    let compiled = state.run.compiled;
    let (service, variant) = (&compiled.code.services[service as usize], &compiled.variant);
    // SAFETY: the code that made `service` laid `area` out, and `gang` is one that was dealt.
    let (mut operands, record) = unsafe {
        let words = std::slice::from_raw_parts(gang.cast(), variant.gang_bytes() / 8);
        (Operands::new(service, area, variant.width), Record(words))
    };
    let id = match service.task {
        Task::Routine(routine) => return apply(state.run, routine, &mut operands, mask),
        Task::Effect(id) => id,
    };
    let site = &compiled.tables.sites[id];
    if let Action::Probe(index) = site.action {
        return state.log.tallies.count(state.run, index, (record, state.group), mask, &operands);
    }
    if let Action::Barrier { .. } = site.action {
        // SAFETY: generated code is waiting for this call, so nobody else holds the context.
        unsafe { (*context).diverged = 1 };
    }
    if let Some(checker) = &mut state.checker {
        // SAFETY: as above.
        checker.filter.take_back(unsafe { (*context).journals }, &checker.copies);
    }
    if site.is_watched
        && let Err(error) = state.run.snapshot.before_access(None)
    {
        state.run.fail(error);
    }
    let mut turn = Turn { state, record, frame, site: id, mask, lane: 0, shared: None };
    let mut pending = mask;
    let is_for_whole_gang = match &site.action {
        Action::Check(fault) => !fault.differs_by_lane(),
        action => {
            matches!(action, Action::Clear { .. } | Action::Repeat | Action::SubGroupBarrier(_))
        }
    };
    if is_for_whole_gang {
        pending &= mask.wrapping_neg();
    }
    while pending != 0 {
        let together = site.action.purpose().map_or(pending, |_| operands.same_object(pending));
        pending ^= together;
        if turn.bulk(&site.action, together, &mut operands).is_none() {
            turn.hold_history();
            for lane in lanes(together) {
                turn.lane = lane;
                turn.perform(&site.action, &mut operands);
            }
            turn.shared = None;
        }
    }
    // SAFETY: as above.
    let (context, state) = (unsafe { &mut *context }, turn.state);
    context.has_causes = u32::from(!state.causes.is_empty());
    context.must_stop = u32::from(state.log.interrupted.is_some());
    if let Some(checker) = &mut state.checker {
        context.journals = checker.lend_journals(state.run);
    }
}

fn apply(run: &Run<'_>, routine: Routine, operands: &mut Operands<'_>, mask: u64) {
    for lane in lanes(if operands.is_uniform() { 1 } else { mask }) {
        let x = operands.get(0, lane);
        let result = match routine {
            Routine::Math(op, scalar) => {
                let args: SmallVec<[u64; 3]> =
                    (0..operands.len()).map(|i| operands.get(i, lane)).collect();
                refkern_math::evaluate(op, scalar, &args)
                    .expect("only the library's ops are called")
            }
            Routine::Convert(from, to, how) => {
                Cell::of(to).extend(refkern_math::convert(from, to, how, x & from.mask()))
            }
            Routine::FromSrgb => refkern_math::from_srgb(x as u8).to_bits().into(),
            Routine::ToSrgb => refkern_math::to_srgb(f32::from_bits(x as u32)).into(),
            Routine::FindObject => run.objects.find(x) as u64,
            Routine::Tags => {
                let owner = run
                    .compiled
                    .tables
                    .objects
                    .get(ObjectId::from_u32((x as u32).min(u32::MAX - 1)));
                owner.and_then(|owner| owner.tags).unwrap_or(ObjectId::NULL).as_u32().into()
            }
            Routine::SpaceOf => run.compiled.tables.space_of(x) as u64,
            // A hoisted call may see lanes that hold no pointer yet.
            Routine::ObjectAddress => {
                run.objects.placed.get(x as usize).map_or(0, |object| object.address)
            }
        };
        operands.set(0, lane, result);
    }
}

impl Turn<'_, '_> {
    fn perform(&mut self, action: &Action, operands: &mut Operands<'_>) {
        let lane = self.lane;
        let pointer_at = |position| operands.plain_pointer(position, lane);
        match *action {
            Action::Load { .. } => self.load(action, operands),
            Action::Store { .. } => self.store(action, operands),
            Action::Atomic { op, scalar, .. } => self.atomic((op, scalar), operands),
            Action::Clear { defined } => self.clear(operands.get(0, lane) as usize, defined),
            Action::Copy { bytes, .. } => {
                self.copy(action, bytes, pointer_at(0), pointer_at(2), operands)
            }
            Action::AsyncCopy { .. } if self.state.checker.is_some() => {
                self.checked_async_copy(action, operands)
            }
            Action::AsyncCopy { .. } => self.async_copy(action, operands),
            Action::StoreCauses { ref parts } => self.store_causes(parts, operands),
            Action::LoadCauses { ref parts } => self.load_causes(parts, operands),
            Action::Trap { ref message } => {
                self.report(FindingKind::Trap, || message.to_string());
                let item = self.work_item();
                self.state.trapped.push(item);
            }
            Action::CompareFlags => self.compare_flags(operands.get(0, lane)),
            Action::Printf { ref format, ref types } => self.print(format, types, operands),
            Action::Barrier { .. } => {
                let item = self.work_item();
                self.state.stranded.push((item, self.site));
            }
            Action::Repeat if self.state.run.watchdog.expired() => self.interrupt(),
            Action::Repeat => {
                self.state.run.answer(Some(self.state.run.compiled.tables.sites[self.site].span))
            }
            Action::Check(ref fault) => self.handle_fault(fault, operands),
            Action::Order(scope) => self.order(operands.get(0, lane) as u32, scope),
            Action::Fence(ordering) => self.fence(operands.get(0, lane) as u32, ordering),
            Action::Await => self.await_copies(pointer_at(0), operands.get(2, lane) as i32),
            Action::SubGroupBarrier(scope) => {
                self.sub_group_barrier(operands.get(0, lane) as u32, scope)
            }
            Action::Exchange { op, scalar } => self.exchange(op, scalar, operands),
            Action::Texels(event) => self.note_texels(event, operands),
            Action::Marks => {
                let owners = self.state.run.objects.owners;
                let marks = owners.map(|all| all.marks(self.work_item())).unwrap_or_default();
                operands.set(0, lane, marks.of(refkern_ir::Space::Private));
                operands.set(1, lane, marks.of(refkern_ir::Space::Local));
            }
            Action::Require(_) | Action::Active | Action::Probe(_) => {}
        }
    }

    fn print(&mut self, format: &[u8], types: &[Type], operands: &Operands<'_>) {
        let mut cells = (0..operands.len()).map(|position| operands.get(position, self.lane));
        let argument = |&ty: &Type| {
            let mask = ty.scalar().map_or(u64::MAX, |scalar| scalar.mask());
            (ty, cells.by_ref().take(ty.components().into()).map(|bits| bits & mask).collect())
        };
        let text = format_printf(format, &types.iter().map(argument).collect::<Vec<_>>());
        self.state.run.count_output(text.len());
        let [z, y, x] = self.rank();
        let global = self.state.run.launch.grid.global;
        self.state.log.output.push((z * global[1] + y) * global[0] + x, &text);
    }
}
