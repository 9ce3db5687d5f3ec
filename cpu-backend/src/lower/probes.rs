//! The probes of counted code. A gang holds whole warps, so each probe sees a warp's active lanes.

use refkern_ir::{
    Block, Expr, FileId, Form, Function, Op, Shape, Space, Span, Stmt, StmtKind, Type, Value,
};
use refkern_runtime::stats::{AccessKind, Counts};
use rustc_hash::FxHashMap;

use super::{Activation, Lowering, Storage};
use crate::lanes::{Action, Probe, ProbeKind, Pure, Ty, Val, Vals};

/// A line, with the call that an optimiser replaced by it.
type Line = (FileId, u32, Option<Span>);

/// For each line of one call: its number in the kernel, and whether the work-item has begun it in
/// this iteration of the loops around it.
#[derive(Default)]
pub struct Lines(FxHashMap<Line, (usize, Storage)>);

/// Where the probes of the statement at hand go.
#[derive(Default)]
pub struct Probing {
    /// The probe of the straight code that is being lowered, and its line.
    straight: Option<(usize, Option<Line>)>,
    /// Statements of a library's function belong to the line that called it.
    line_number: usize,
    lines: usize,
}

impl Probing {
    /// Code after this point may run with other lanes.
    pub fn end_straight_code(&mut self) {
        self.straight = None;
    }
}

impl Lowering<'_> {
    /// The line that a statement begins, unless it only stands in for the user's call.
    fn own_line(&self, stmt: &Stmt) -> Option<Line> {
        if !stmt.kind.is_code() || self.calls.first() == Some(&stmt.span) {
            return None;
        }
        let (span, file, line) = self.module.sources.users_line(stmt.span)?;
        Some((file, line, self.module.sources.with_inlined_calls(span).nth(1)))
    }

    /// At the start of a call, no line of it has been begun.
    pub(super) fn unbegun_lines(&mut self, function: &Function) -> Lines {
        let mut lines = Lines::default();
        if self.variant.is_probed {
            function.body.visit(&mut |stmt| {
                if let Some(line) = self.own_line(stmt).filter(|line| !lines.0.contains_key(line)) {
                    self.probing.lines += 1;
                    lines.0.insert(line, (self.probing.lines, self.place("", Type::U32, false)));
                }
            });
        }
        lines
    }

    /// The next iteration begins a loop's lines anew.
    pub(super) fn forget_lines(&mut self, call: &Activation<'_>, body: &Block) {
        let mut lines = Vec::new();
        body.visit(&mut |stmt| lines.extend(self.own_line(stmt)));
        lines.sort_unstable();
        lines.dedup();
        let no = self.b.constant(Ty::I32, 0);
        lines.iter().for_each(|line| self.write(&call.lines.0[line].1, Type::U32, &[no]));
    }

    /// Adds the probes that go before a statement.
    pub(super) fn probe(&mut self, call: &Activation<'_>, stmt: &Stmt) {
        if !stmt.kind.is_code() {
            return;
        }
        self.count_in_straight_code(call, stmt);
        match stmt.kind {
            StmtKind::If { condition, .. } => {
                let [yes, no] = [1, 0].map(|bits| self.b.constant(Ty::I32, bits));
                let taken = self.b.select(call.values[condition][0], yes, no);
                self.add_probe(ProbeKind::Branch, &[taken]);
            }
            StmtKind::Let(_, Expr::Load { pointer, .. } | Expr::AtomicLoad { pointer, .. }) => {
                self.probe_access(call, pointer, AccessKind::Read);
            }
            StmtKind::Store { pointer, .. } | StmtKind::AtomicStore { pointer, .. } => {
                self.probe_access(call, pointer, AccessKind::Write);
            }
            StmtKind::Let(_, Expr::Atomic { pointer, .. }) => {
                self.probe_access(call, pointer, AccessKind::Atomic);
            }
            StmtKind::Let(_, Expr::Get(id)) | StmtKind::Set(id, _) => {
                let variable = &call.function.variables[id];
                if let (Space::Local, &Storage::Object(object)) =
                    (variable.space, &call.variables[id])
                {
                    let is_set = matches!(stmt.kind, StmtKind::Set(..));
                    let kind = if is_set { AccessKind::Write } else { AccessKind::Read };
                    let (bytes, at) = (self.module.types.access_size(variable.ty), self.b.int64(0));
                    self.add_probe(ProbeKind::Access { kind, bytes }, &[object, at]);
                }
            }
            StmtKind::Let(_, Expr::AsyncCopy { to, from, count, stride, .. }) => {
                let [count, stride] = [count, stride].map(|value| call.values[value][0]);
                self.probe_copy(call, to, AccessKind::Write, [count, stride]);
                self.probe_copy(call, from, AccessKind::Read, [count, stride]);
            }
            _ => {}
        }
    }

    fn count_in_straight_code(&mut self, call: &Activation<'_>, stmt: &Stmt) {
        let line = self.own_line(stmt);
        let index = match self.probing.straight {
            Some((index, known)) if known == line => index,
            _ => {
                let mut was_begun = self.b.constant(Ty::I32, 1);
                if let Some((number, begun)) = line.map(|line| &call.lines.0[&line]) {
                    self.probing.line_number = *number;
                    let yes = std::mem::replace(&mut was_begun, self.read(begun, Type::U32)[0]);
                    self.write(begun, Type::U32, &[yes]);
                }
                let index = self.tables.probes.len();
                self.add_probe(ProbeKind::Straight(Counts::default()), &[was_begun]);
                self.probing.straight.insert((index, line)).0
            }
        };
        if let ProbeKind::Straight(counts) = &mut self.tables.probes[index].kind {
            count_operations(call.function, &stmt.kind, counts);
        }
    }

    fn probe_access(&mut self, call: &Activation<'_>, pointer: Value, kind: AccessKind) {
        let (space, ty) = self.target(call, pointer);
        let bytes = self.module.types.access_size(ty);
        if !matches!(space, Space::Private | Space::Constant) && bytes > 0 {
            let place = self.pointer_of(&call.values[pointer]).place();
            self.add_probe(ProbeKind::Access { kind, bytes }, &place);
        }
    }

    fn probe_copy(&mut self, call: &Activation<'_>, end: Value, kind: AccessKind, sizes: [Val; 2]) {
        let ((space, ty), [count, stride]) = (self.target(call, end), sizes);
        let bytes = self.module.types.size(ty).max(1);
        let stride = if space == Space::Local { self.b.int64(1) } else { stride };
        let [object, offset] = self.pointer_of(&call.values[end]).place();
        let args = [object, offset, count, self.b.with(Pure::Mul, stride, bytes)];
        let action = self.new_probe(ProbeKind::Copy { kind, bytes });
        self.for_first_work_item(action, args[..].into());
    }

    fn add_probe(&mut self, kind: ProbeKind, args: &[Val]) {
        let action = self.new_probe(kind);
        self.effect(action, args.into(), Vals::new());
    }

    fn new_probe(&mut self, kind: ProbeKind) -> Action {
        let mut frames = std::iter::once(&self.span).chain(self.calls.iter());
        let place = frames.find_map(|&span| self.module.sources.users_line(span));
        self.tables.probes.push(Probe { place, line_number: self.probing.line_number, kind });
        Action::Probe(self.tables.probes.len() - 1)
    }
}

fn count_operations(function: &Function, kind: &StmtKind, counts: &mut Counts) {
    match *kind {
        StmtKind::Let(result, Expr::Op(op, ref args)) => {
            let ty = function.type_of(result);
            let (components, info) = (u64::from(ty.components()), op.info());
            let operand = args.first().and_then(|&first| function.type_of(first).scalar());
            match (op, operand) {
                _ if info.form == Form::Indexer || info.result == Shape::Truth => {}
                _ if info.form == Form::Library => counts.math_calls += components,
                (_, Some(scalar)) if scalar.is_int() => counts.integer_ops += components,
                (Op::Fma, _) => counts.float_ops += 2 * components,
                (Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Sqrt, _) => {
                    counts.float_ops += components;
                }
                _ => {}
            }
        }
        StmtKind::Let(_, Expr::Atomic { .. } | Expr::AtomicLoad { .. })
        | StmtKind::AtomicStore { .. } => counts.atomics += 1,
        StmtKind::Let(_, Expr::Collective { .. })
        | StmtKind::Barrier { .. }
        | StmtKind::SubGroupBarrier { .. } => counts.barriers += 1,
        StmtKind::Let(_, Expr::ReadImage { .. }) | StmtKind::WriteImage { .. } => {
            counts.image_accesses += 1;
        }
        _ => {}
    }
}
