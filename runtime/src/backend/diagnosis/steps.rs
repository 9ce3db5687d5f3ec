//! A kernel's atomics, fences and barriers, in program order with every call inlined.

use std::collections::HashMap;

use refkern_ir::{
    AtomicOp, Block, Expr, FENCE_GLOBAL, FENCE_LOCAL, Function, FunctionId, MemoryOrder,
    MemoryScope, Module, Ordering, Space, Span, StmtKind, Type, Value, with_stack,
};

/// A statement that can release or acquire, or be the atomic of a fence that does.
#[derive(Debug)]
pub(super) struct Step {
    pub span: Span,
    pub kind: Kind,
    pub ordering: Ordering,
    time: Time,
}

/// A space or flags that only the run decides are `None`.
#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Atomic { reads: bool, writes: bool, compares: bool, space: Option<Space> },
    Fence { flags: Option<u32> },
    Barrier { flags: Option<u32>, own_scope: MemoryScope },
}

/// When a statement runs.
#[derive(Clone, Copy, Debug)]
struct Time {
    /// Its number, in program order.
    tick: u32,
    /// The number of the outermost loop around it, or else its own.
    start: u32,
}

impl Step {
    pub fn may_precede(&self, other: &Step) -> bool {
        self.time.start <= other.time.tick
    }

    /// The memory that an atomic lies in.
    pub fn space(&self) -> Option<Space> {
        if let Kind::Atomic { space, .. } = self.kind { space } else { None }
    }

    /// False for a fence or a barrier whose flags leave this memory out.
    pub fn may_name(&self, space: Space) -> bool {
        let flag = if space == Space::Local { FENCE_LOCAL } else { FENCE_GLOBAL };
        match self.kind {
            Kind::Atomic { .. } => true,
            Kind::Fence { flags } | Kind::Barrier { flags, .. } => {
                flags.is_none_or(|flags| flags & flag != 0)
            }
        }
    }

    /// Whether it is a barrier whose scope is just the work-items that meet there.
    pub fn is_plain_barrier(&self) -> bool {
        matches!(self.kind, Kind::Barrier { own_scope, .. } if own_scope == self.ordering.scope)
    }

    pub fn may_fail_relaxed(&self) -> bool {
        matches!(self.kind, Kind::Atomic { compares: true, .. })
            && !self.ordering.failure.acquires()
    }
}

#[derive(Debug, Default)]
pub(super) struct Steps {
    all: Vec<Step>,
    /// The first and the last statement of each span.
    times: HashMap<Span, [Time; 2]>,
}

impl Steps {
    pub fn of(module: &Module, kernel: FunctionId) -> Steps {
        let mut walk = Walk { module, steps: Steps::default(), tick: 0 };
        walk.function(kernel, &[], None);
        walk.steps
    }

    /// The steps that may run after a statement of this span, the nearest first.
    pub fn after(&self, span: Span) -> Vec<&Step> {
        let Some(&[first, _]) = self.times.get(&span) else { return Vec::new() };
        let mut steps = self.others(span, |time| first.start <= time.tick);
        steps.sort_by_key(|step| step.time.tick.wrapping_sub(first.tick));
        steps
    }

    /// Likewise, before.
    pub fn before(&self, span: Span) -> Vec<&Step> {
        let Some(&[_, last]) = self.times.get(&span) else { return Vec::new() };
        let mut steps = self.others(span, |time| time.start <= last.tick);
        steps.sort_by_key(|step| last.tick.wrapping_sub(step.time.tick));
        steps
    }

    /// Those that may run after either statement, and before the other.
    pub fn sub_group_barriers_between(
        &self,
        [one, other]: [Span; 2],
    ) -> impl Iterator<Item = Span> {
        let between = move |(from, to)| {
            let end = self.times.get(&to).map_or(0, |[_, last]| last.tick);
            self.after(from).into_iter().filter(move |step| {
                matches!(step.kind, Kind::Barrier { own_scope: MemoryScope::SubGroup, .. })
                    && step.time.start <= end
            })
        };
        [(one, other), (other, one)].into_iter().flat_map(between).map(|step| step.span)
    }

    fn others(&self, span: Span, is_chosen: impl Fn(Time) -> bool) -> Vec<&Step> {
        self.all.iter().filter(|step| step.span != span && is_chosen(step.time)).collect()
    }
}

/// What is sure of a value in every run.
#[derive(Clone, Copy)]
enum Known {
    Bits(u64),
    PointsInto(Space),
}

struct Walk<'a> {
    module: &'a Module,
    steps: Steps,
    tick: u32,
}

/// One inlined call.
struct Frame<'a> {
    function: &'a Function,
    known: HashMap<Value, Known>,
}

impl Frame<'_> {
    fn known(&self, value: Value) -> Option<Known> {
        match self.function.type_of(value) {
            Type::Pointer(space, _) if space != Space::Generic => Some(Known::PointsInto(space)),
            _ => self.known.get(&value).copied(),
        }
    }

    fn flags(&self, value: Value) -> Option<u32> {
        if let Some(Known::Bits(bits)) = self.known(value) { Some(bits as u32) } else { None }
    }

    fn learn(&mut self, value: Value, expr: &Expr) {
        let known = match *expr {
            Expr::Const(bits) => Some(Known::Bits(bits)),
            Expr::CastSpace { pointer, .. }
            | Expr::Offset { pointer, .. }
            | Expr::Element { pointer, .. }
            | Expr::Field { pointer, .. }
            | Expr::Bitcast(pointer) => {
                self.known(pointer).filter(|known| matches!(known, Known::PointsInto(_)))
            }
            _ => None,
        };
        self.known.extend(known.map(|known| (value, known)));
    }

    fn step(&self, kind: &StmtKind) -> Option<(Kind, Ordering)> {
        let atomic = |pointer, reads, writes, compares| {
            let space = match self.known(pointer) {
                Some(Known::PointsInto(space @ (Space::Local | Space::Global))) => Some(space),
                Some(_) => return None,
                None => None,
            };
            Some(Kind::Atomic { reads, writes, compares, space })
        };
        let barrier = |flags, scope, own_scope| {
            let kind = Kind::Barrier { flags: self.flags(flags), own_scope };
            (kind, Ordering::new(MemoryOrder::AcqRel, scope))
        };
        Some(match *kind {
            StmtKind::Let(_, Expr::Atomic { op, pointer, ordering, .. }) => {
                (atomic(pointer, true, true, op == AtomicOp::CompareExchange)?, ordering)
            }
            StmtKind::Let(_, Expr::AtomicLoad { pointer, ordering }) => {
                (atomic(pointer, true, false, false)?, ordering)
            }
            StmtKind::AtomicStore { pointer, ordering, .. } => {
                (atomic(pointer, false, true, false)?, ordering)
            }
            StmtKind::Fence { flags, ordering } => {
                (Kind::Fence { flags: self.flags(flags) }, ordering)
            }
            StmtKind::Barrier { flags, scope } => barrier(flags, scope, MemoryScope::WorkGroup),
            StmtKind::SubGroupBarrier { flags, scope } => {
                barrier(flags, scope, MemoryScope::SubGroup)
            }
            _ => return None,
        })
    }
}

impl Walk<'_> {
    fn function(&mut self, id: FunctionId, args: &[Option<Known>], in_loop: Option<u32>) {
        let function = &self.module.functions[id];
        let params = function.params.iter().zip(args);
        let known = params.filter_map(|(param, &known)| Some((param.value, known?))).collect();
        self.block(&function.body, &mut Frame { function, known }, in_loop);
    }

    fn block(&mut self, block: &Block, frame: &mut Frame, in_loop: Option<u32>) {
        for stmt in &block.0 {
            self.tick += 1;
            let time = Time { tick: self.tick, start: in_loop.unwrap_or(self.tick) };
            self.steps.times.entry(stmt.span).or_insert([time; 2])[1] = time;
            if let Some((kind, ordering)) = frame.step(&stmt.kind) {
                self.steps.all.push(Step { span: stmt.span, kind, ordering, time });
            }
            match &stmt.kind {
                StmtKind::Let(value, expr) => frame.learn(*value, expr),
                StmtKind::Call { function, args, .. } => {
                    let args: Vec<_> = args.iter().map(|&arg| frame.known(arg)).collect();
                    with_stack(|| self.function(*function, &args, in_loop));
                }
                StmtKind::Loop { body, .. } => {
                    with_stack(|| self.block(body, frame, Some(time.start)));
                }
                other => {
                    other
                        .blocks()
                        .for_each(|inner| with_stack(|| self.block(inner, frame, in_loop)));
                }
            }
        }
    }
}
