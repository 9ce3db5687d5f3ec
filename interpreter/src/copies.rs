//! Asynchronous copies, and the waits for them.

use refkern_ir::{Expr, Space, Span, StmtKind, Type, Value};
use refkern_runtime::{FindingKind, WorkItem};

use super::{group::Group, item::Item, races::Actor};

/// A group's copies, in a checked launch.
#[derive(Default)]
pub(super) struct Copies {
    begun: u32,
    unawaited: Vec<Unawaited>,
}

struct Unawaited {
    number: u32,
    event: u64,
    span: Span,
}

impl Copies {
    /// The event of the next copy, which was given the event `joined`.
    pub fn next_event(&self, joined: u64) -> u64 {
        if joined == 0 { u64::from(self.begun) + 1 } else { joined }
    }
}

impl Group<'_, '_> {
    pub fn report_unawaited_copies(&mut self, first: WorkItem) {
        for copy in &self.copies.unawaited {
            self.log.findings.add(FindingKind::UnawaitedCopy, &[copy.span], first, || {
                "the work-group ended without waiting for this copy".to_owned()
            });
        }
    }
}

impl Item<'_> {
    /// The arguments, if the current statement is a copy.
    pub fn copy_arguments(&self) -> Option<[u64; 5]> {
        let StmtKind::Let(_, Expr::AsyncCopy { to, from, count, stride, event }) = self.stmt().kind
        else {
            return None;
        };
        Some([to, from, count, stride, event].map(|value| self.bits(value)))
    }

    /// Carries out the current statement, a copy, for the whole group; `None` if the launch had to
    /// stop first. A 3-vector is copied with its fourth component, as OpenCL says.
    pub fn copy(&mut self, group: &mut Group) -> Option<()> {
        let StmtKind::Let(_, Expr::AsyncCopy { to, from, count, stride, event }) = self.stmt().kind
        else {
            unreachable!("the statement is a copy");
        };
        let number = group.copies.begun;
        if self.run.launch.checked {
            let event = group.copies.next_event(self.bits(event));
            group.copies.unawaited.push(Unawaited { number, event, span: self.span() });
            group.copies.begun = number.wrapping_add(1);
        }
        let size = self.target_size(self.type_of(to));
        self.require_synchronisation(&[count, stride], group);
        let is_stride_zero = self.bits(stride) == 0 && self.value(stride).is_defined();
        let (count, stride) = (self.bits(count), self.bits(stride));
        let publishes = self.space_of(to) == Space::Global;
        let [to_stride, from_stride] = if publishes { [stride, 1] } else { [1, stride] };
        let [to, from] = [to, from].map(|pointer| self.address(pointer, group));
        let mut memory = self.memory(group);
        if is_stride_zero && memory.run.launch.checked {
            memory.report(FindingKind::InvalidArgument, || {
                "the copy's stride is 0, for which OpenCL defines no behaviour".to_owned()
            });
        }
        memory.actor = Actor::Copy(number);
        for index in 0..count {
            if memory.run.must_stop() {
                return None;
            }
            let [to, from] = [(to, to_stride), (from, from_stride)]
                .map(|(first, stride)| first.plus(index.wrapping_mul(stride), size));
            let mut element = memory.read(from, size as usize, 1);
            if publishes {
                memory.publish(&mut element, false);
            }
            memory.write(to, &element, 1);
        }
        Some(())
    }

    /// Ends the copies that the `count` events at `events` stand for.
    pub fn wait(&mut self, count: Value, events: Value, group: &mut Group) {
        let (count, events) = (self.bits(count) as i32, self.address(events, group));
        let size = self.run.module.types.size(Type::Event);
        // One event beyond all of private memory is as much out of bounds as any later one.
        let most = self.run.objects.private_bytes as u64 / size + 1;
        for index in 0..most.min(count.max(0) as u64) {
            let event = self.memory(group).load(events.plus(index, size), Type::Event, 1);
            let is_named = |copy: &mut Unawaited| copy.event == event.datum.bits();
            for copy in group.copies.unawaited.extract_if(.., is_named) {
                group.races.iter_mut().for_each(|races| races.end_copy(copy.number));
            }
        }
    }
}
