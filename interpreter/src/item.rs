//! One work-item's walk through the statement tree. Its stack is data, so it can wait and go on.

use std::sync::atomic::{Ordering::SeqCst, fence};

use cranelift_entity::{EntityRef, SecondaryMap};
use refkern_ir::{
    Access, Among, Block, Expr, Function, FunctionId, Space, Span, Stmt, StmtKind, Type, Value,
    VariableId,
};
use refkern_runtime::{FindingKind, WorkItem, backend::Marks};

use super::{
    arena::Arena,
    group::Group,
    indexer,
    memory::Memory,
    objects::ObjectId,
    observer::Moment,
    races::{Actor, Position, Step},
    run::{Interruption, Log, Run},
    value::{Cause, Parcel, Pointer, Shadowed},
    view::Frame,
};

/// Why a work-item has stopped running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pause {
    /// It has only given way to the rest of its sub-group.
    Ready,
    /// It waits for the active work-items of its sub-group.
    SubGroup,
    /// It waits for its work-group.
    Barrier,
    Finished,
    Trapped,
    Interrupted,
}

pub(super) struct Item<'a> {
    pub run: &'a Run<'a>,
    pub id: WorkItem,
    marks: Marks,
    pub output: Vec<u8>,
    /// The private variables whose address is taken.
    private_memory: Arena,
    /// The calls under way, the kernel first.
    calls: Vec<Call<'a>>,
    /// The blocks under way in all of those, the outermost first.
    scopes: Vec<Scope<'a>>,
    /// Loop iterations so far, as a measure of time.
    clock: u64,
    /// Declarations so far of variables in private memory.
    lives: u64,
}

pub(super) struct Call<'a> {
    pub id: FunctionId,
    pub function: &'a Function,
    values: Vec<Shadowed>,
    /// The variables that are not in memory.
    variables: SecondaryMap<VariableId, Shadowed>,
    /// The index of the scope that is the function's body.
    body: usize,
}

pub(super) struct Scope<'a> {
    block: &'a Block,
    /// The `if`, block, loop or call that opened it; none for the kernel's body.
    opener: Option<&'a Stmt>,
    next: usize,
    iteration: u64,
    opened_at: u64,
    /// The private objects that live until the block, or this iteration of it, ends; each with the
    /// number of this life.
    declared: Vec<(ObjectId, u64)>,
}

impl Call<'_> {
    pub fn value(&self, value: Value) -> &Shadowed {
        &self.values[value.index()]
    }

    pub fn variable(&self, id: VariableId) -> &Shadowed {
        &self.variables[id]
    }
}

impl<'a> Scope<'a> {
    /// The statement that was begun last.
    fn current(&self) -> &'a Stmt {
        &self.block.0[self.next - 1]
    }

    /// The number of a private object's present life, if it is alive.
    pub fn life_of(scopes: &[Scope], object: ObjectId) -> Option<u64> {
        let mut declared = scopes.iter().rev().flat_map(|scope| &scope.declared);
        declared.find(|(id, _)| *id == object).map(|&(_, life)| life)
    }

    /// The calls under way, innermost first.
    pub fn calls(scopes: &[Scope]) -> Vec<Span> {
        let openers = scopes.iter().rev().filter_map(|scope| scope.opener);
        openers
            .filter(|stmt| matches!(stmt.kind, StmtKind::Call { .. }))
            .map(|stmt| stmt.span)
            .collect()
    }

    /// That of the statement that was begun last.
    pub fn position(scopes: &[Scope]) -> Position {
        let step = |scope: &Scope| Step {
            is_in_else: scope.is_else(),
            is_in_loop_body: scope.is_loop(),
            index: scope.next as u32,
        };
        Position(scopes.iter().map(step).collect())
    }

    fn is_else(&self) -> bool {
        let Some(StmtKind::If { otherwise, .. }) = self.opener.map(|stmt| &stmt.kind) else {
            return false;
        };
        std::ptr::eq(otherwise, self.block)
    }

    fn is_loop(&self) -> bool {
        self.opener.is_some_and(|stmt| matches!(stmt.kind, StmtKind::Loop { .. }))
    }
}

impl<'a> Item<'a> {
    pub fn new(run: &'a Run<'a>, id: WorkItem) -> Self {
        let mut item = Item {
            run,
            id,
            marks: run.objects.owners.map(|owners| owners.marks(id)).unwrap_or_default(),
            output: Vec::new(),
            private_memory: Arena::new(
                Space::Private,
                run.objects.private_bytes,
                run.launch.checked,
            ),
            calls: Vec::new(),
            scopes: Vec::new(),
            clock: 0,
            lives: 0,
        };
        let own = |(position, arg): (usize, &Shadowed)| {
            let local =
                run.objects.argument(position).filter(|&p| run.objects.mark(p, item.marks) != 0);
            local.map_or_else(|| arg.clone(), |pointer| item.marked(pointer).into())
        };
        let args = run.args.iter().enumerate().map(own).collect();
        item.enter(run.kernel, args, None);
        item
    }

    pub fn resume(&mut self, group: &mut Group) -> Pause {
        if self.run.must_stop() {
            return Pause::Interrupted;
        }
        while let Some(scope) = self.scopes.last_mut() {
            if let Some(stmt) = scope.block.0.get(scope.next) {
                scope.next += 1;
                if group.tell(Moment::Before, self) {
                    return Pause::Interrupted;
                }
                let pause = self.execute(stmt, group);
                if group.tell_outcome(stmt, self) {
                    return Pause::Interrupted;
                }
                if let Some(pause) = pause {
                    return pause;
                }
            } else if scope.is_loop() {
                (scope.next, scope.iteration) = (0, scope.iteration + 1);
                scope.declared.clear();
                self.clock += 1;
                if self.run.must_stop() {
                    return Pause::Interrupted;
                }
                if self.run.sees_sub_groups {
                    return Pause::Ready;
                }
            } else if self.scopes.len() - 1 == self.call().body {
                let (types, checked) = (&self.run.module.types, self.run.launch.checked);
                self.leave(
                    self.call().function.result.map(|ty| Shadowed::zero(types, ty, !checked)),
                );
            } else {
                self.scopes.pop();
            }
        }
        if group.tell(Moment::Finished, self) { Pause::Interrupted } else { Pause::Finished }
    }

    fn execute(&mut self, stmt: &'a Stmt, group: &mut Group) -> Option<Pause> {
        match stmt.kind {
            // The result is defined once the others are here too.
            StmtKind::Let(_, Expr::Collective { among, .. }) => {
                return Some(if among == Among::WorkGroup {
                    Pause::Barrier
                } else {
                    Pause::SubGroup
                });
            }
            StmtKind::Let(result, ref expr) => {
                let Some(datum) = self.evaluate(expr, self.type_of(result), group) else {
                    return Some(Pause::Interrupted);
                };
                self.define(result, datum);
                if self.run.launch.checked && expr.effects().synchronises {
                    return Some(Pause::Barrier);
                }
            }
            StmtKind::Declare(id) => self.declare(id, group),
            StmtKind::Set(id, value) => self.set(id, self.value(value).clone(), group),
            StmtKind::Store { pointer, value, access } => self.store(pointer, value, access, group),
            StmtKind::AtomicStore { pointer, value, ordering } => {
                self.atomic_store(pointer, value, ordering, group);
            }
            StmtKind::Call { function, ref args, .. } => {
                let args = args.iter().map(|&arg| self.value(arg).clone()).collect();
                self.enter(function, args, Some(stmt));
            }
            StmtKind::If { condition, ref then, ref otherwise } => {
                self.require_defined(condition, "decides this branch", group);
                let block = if self.value(condition).datum.is_true() { then } else { otherwise };
                self.open(block, Some(stmt));
            }
            StmtKind::Block { ref body, .. } | StmtKind::Loop { ref body, .. } => {
                self.open(body, Some(stmt));
            }
            StmtKind::Break(target) => {
                while let Some(scope) = self.scopes.pop() {
                    if let Some(StmtKind::Block { label, .. } | StmtKind::Loop { label, .. }) =
                        scope.opener.map(|stmt| &stmt.kind)
                        && *label == target
                    {
                        break;
                    }
                }
            }
            StmtKind::Return(value) => self.leave(value.map(|value| self.value(value).clone())),
            StmtKind::Fence { flags, ordering } => {
                fence(SeqCst);
                let (item, flags) = (self.local_linear_id() as u32, self.bits(flags) as u32);
                group.races.iter_mut().for_each(|races| races.fence(item, flags, ordering));
                if ordering.order.acquires() && ordering.order.releases() {
                    group.unfenced.fence(self.id, flags, false);
                }
            }
            // Copies are done by the time that they are waited for.
            StmtKind::Barrier { .. } | StmtKind::WaitEvents { .. } => {
                self.require_synchronisation(&stmt.kind.operands(), group);
                return Some(Pause::Barrier);
            }
            StmtKind::SubGroupBarrier { flags, .. } => {
                self.require_synchronisation(&[flags], group);
                return Some(Pause::SubGroup);
            }
            StmtKind::Trap { ref message } => {
                self.memory(group).report(FindingKind::Trap, || message.to_string());
                return Some(Pause::Trapped);
            }
            StmtKind::Unsequenced(_) => {}
            StmtKind::WriteImage { image, coordinates, colour } => {
                self.write_image(image, coordinates, colour, group);
            }
        }
        None
    }

    fn open(&mut self, block: &'a Block, opener: Option<&'a Stmt>) {
        let (opened_at, declared) = (self.clock, Vec::new());
        self.scopes.push(Scope { block, opener, next: 0, iteration: 0, opened_at, declared });
    }

    fn enter(&mut self, id: FunctionId, args: Vec<Shadowed>, call: Option<&'a Stmt>) {
        let function = &self.run.module.functions[id];
        let (values, variables) =
            (vec![Shadowed::default(); function.values.len()], SecondaryMap::new());
        self.calls.push(Call { id, function, values, variables, body: self.scopes.len() });
        self.open(&function.body, call);
        function.params.iter().zip(args).for_each(|(param, arg)| self.define(param.value, arg));
    }

    fn leave(&mut self, returned: Option<Shadowed>) {
        let body = self.call().body;
        let call = self.scopes[body].opener.map(|stmt| &stmt.kind);
        self.scopes.truncate(body);
        self.calls.pop();
        if let (Some(&StmtKind::Call { result: Some(result), .. }), Some(datum)) = (call, returned)
        {
            self.define(result, datum);
        }
    }
}

/// Values and variables.
impl<'a> Item<'a> {
    pub fn call(&self) -> &Call<'a> {
        self.calls.last().expect("a running work-item is in a function")
    }

    fn call_mut(&mut self) -> &mut Call<'a> {
        self.calls.last_mut().expect("a running work-item is in a function")
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.call().function.type_of(value)
    }

    pub fn value(&self, value: Value) -> &Shadowed {
        self.call().value(value)
    }

    pub fn bits(&self, value: Value) -> u64 {
        self.value(value).datum.bits()
    }

    /// A pointer that is about to be followed.
    pub fn address(&mut self, pointer: Value, group: &mut Group) -> Pointer {
        self.require_defined(pointer, "decides this address", group);
        self.value(pointer).datum.pointer()
    }

    pub fn require_defined(&mut self, value: Value, effect: &str, group: &mut Group) {
        if !self.value(value).is_defined() {
            let value = self.value(value).clone();
            self.memory(group).report_undefined(value.causes(), effect);
        }
    }

    pub fn require_synchronisation(&mut self, arguments: &[Value], group: &mut Group) {
        for &argument in arguments {
            self.require_defined(argument, "is given to a barrier, a wait or a copy", group);
        }
    }

    /// Reports a fault that has left the value undefined. Gives whether one has.
    pub fn refuse_poisoned(&mut self, value: Value, effect: &str, group: &mut Group) -> bool {
        let is_poison = |cause: &&Cause| matches!(cause, Cause::Poison(_));
        let causes: Vec<Cause> = self.value(value).causes().filter(is_poison).cloned().collect();
        self.memory(group).report_undefined(causes.iter(), effect);
        !causes.is_empty()
    }

    fn marked(&self, pointer: Pointer) -> Pointer {
        pointer.rebased(self.run.objects.mark(pointer, self.marks))
    }

    /// Where the work-item's own copy of a variable is, if that is in memory.
    fn place_of(&self, id: VariableId) -> Option<Pointer> {
        self.run.objects.variable(self.call().id, id).map(|place| self.marked(place))
    }

    /// A pointer to a variable that is in memory.
    pub fn address_of(&self, id: VariableId) -> Pointer {
        let place = self.place_of(id).expect("its address is taken");
        Pointer { life: place.object.and_then(|id| Scope::life_of(&self.scopes, id)), ..place }
    }

    /// The alignment that a load or a store of this type is held to.
    pub fn alignment(&self, ty: Type, access: Access) -> u32 {
        let natural = || self.run.module.types.align(ty);
        if self.run.launch.checked { access.align.unwrap_or_else(natural) } else { 1 }
    }

    fn store(&mut self, pointer: Value, value: Value, access: Access, group: &mut Group) {
        let (ty, space) = (self.type_of(value), self.space_of(pointer));
        let (pointer, align) = (self.address(pointer, group), self.alignment(ty, access));
        let (types, mut parcel) = (&self.run.module.types, self.value(value).encode(ty));
        if space == Space::Global && !parcel.is_defined() {
            let is_scalar = ty.components() == 1 && !ty.is_aggregate();
            let is_fault = !access.raw && (is_scalar || parcel.is_all_unwritten(types, ty));
            self.memory(group).publish(&mut parcel, is_fault);
            let scope = self.scopes.last().expect("a statement is in a block");
            if let Some(vector) = scope.block.scattered_vector(scope.next - 1) {
                let ty = self.type_of(vector);
                let mut whole = self.value(vector).encode(ty);
                if whole.is_all_unwritten(types, ty) {
                    self.memory(group).publish(&mut whole, true);
                }
            }
        }
        self.memory(group).write(pointer, &parcel, align);
    }

    pub fn define(&mut self, value: Value, datum: Shadowed) {
        self.call_mut().values[value.index()] = datum;
    }

    /// Starts a private variable's life; a local one's starts with its group.
    fn declare(&mut self, id: VariableId, group: &mut Group) {
        let (types, variable) = (&self.run.module.types, &self.call().function.variables[id]);
        let defined = !self.run.launch.checked;
        match self.place_of(id) {
            _ if variable.space == Space::Local => {}
            Some(place) => {
                let scope = self.scopes.last_mut().expect("a statement is in a block");
                self.lives += 1;
                scope.declared.extend(place.object.map(|object| (object, self.lives)));
                let parcel = Parcel::zeros(types.size(variable.ty) as usize, defined);
                self.memory(group).write(place, &parcel, 1);
            }
            None => self.call_mut().variables[id] = Shadowed::zero(types, variable.ty, defined),
        }
    }

    pub fn get(&mut self, id: VariableId, group: &mut Group) -> Shadowed {
        let ty = self.call().function.variables[id].ty;
        match self.place_of(id) {
            Some(place) => self.memory(group).load(place, ty, 1),
            None => self.call().variables[id].clone(),
        }
    }

    fn set(&mut self, id: VariableId, datum: Shadowed, group: &mut Group) {
        let ty = self.call().function.variables[id].ty;
        match self.place_of(id) {
            Some(place) => self.memory(group).write(place, &datum.encode(ty), 1),
            None => self.call_mut().variables[id] = datum,
        }
    }

    /// Memory as the current statement sees it.
    pub fn memory<'m, 'r>(&'m mut self, group: &'m mut Group<'_, 'r>) -> Memory<'m, 'r> {
        Memory {
            run: self.run,
            work_item: self.id,
            marks: self.marks,
            actor: self.actor(),
            span: self.span(),
            ordering: None,
            is_texel: false,
            scopes: &self.scopes,
            races: group.races.as_deref_mut(),
            private: &mut self.private_memory,
            local: &mut group.local_memory,
            journal: &mut group.log.journal,
            findings: &mut group.log.findings,
            writes: group.log.writes.as_mut(),
        }
    }
}

/// Where the work-item is.
impl<'a> Item<'a> {
    /// The statement that it runs or waits at.
    pub fn stmt(&self) -> &'a Stmt {
        self.scopes.last().expect("a running work-item is in a block").current()
    }

    /// The calls that have led here, innermost first.
    pub fn call_spans(&self) -> Vec<Span> {
        Scope::calls(&self.scopes)
    }

    pub fn position(&self) -> Position {
        Scope::position(&self.scopes)
    }

    fn actor(&self) -> Actor {
        Actor::Item(self.local_linear_id() as u32)
    }

    /// The current statement's.
    pub fn span(&self) -> Span {
        self.scopes.last().map_or(Span::NONE, |scope| scope.current().span)
    }

    /// The statement under way in each scope, and the iteration that it is in. Work-items that
    /// meet at a barrier must have the same path.
    pub fn path(&self) -> impl Iterator<Item = (*const Stmt, u64)> {
        self.scopes.iter().map(|scope| (std::ptr::from_ref(scope.current()), scope.iteration))
    }

    /// How far it has got. The `then` of an `if` comes before its `else`.
    pub fn progress(&self) -> impl Iterator<Item = (bool, u64, usize)> {
        self.scopes.iter().map(|scope| (scope.is_else(), scope.iteration, scope.next))
    }

    /// Blames the innermost loop that has run for most of the work-item's time, since a short
    /// loop within an endless one is not at fault.
    pub fn interruption(&self) -> Interruption {
        let loops = || self.scopes.iter().filter(|scope| scope.is_loop());
        let blamed = loops().rfind(|scope| scope.opened_at <= self.clock / 2).or(loops().next());
        Interruption { in_loop: blamed.and_then(|s| s.opener).map(|s| s.span), work_item: self.id }
    }

    pub fn global_linear_id(&self) -> u64 {
        indexer::global_linear_id(&self.run.launch.grid, self.id)
    }

    pub fn local_linear_id(&self) -> u64 {
        indexer::local_linear_id(&self.run.launch.grid, self.id)
    }

    /// Hands in what the work-item has printed.
    pub fn retire(self, log: &mut Log) {
        log.output.push(self.global_linear_id(), &self.output);
    }
}

/// What only an observer asks.
impl<'a> Item<'a> {
    pub fn depth(&self) -> usize {
        self.calls.len()
    }

    pub fn call_of(&self, function: FunctionId) -> Option<&Call<'a>> {
        self.calls.iter().find(|call| call.id == function)
    }

    pub fn innermost_call(&self) -> Option<Span> {
        Some(self.scopes[self.calls.last()?.body].opener?.span)
    }

    pub fn loops(&self) -> (usize, u64) {
        (self.scopes.iter().filter(|scope| scope.is_loop()).count(), self.clock)
    }

    pub fn private_memory(&self) -> &Arena {
        &self.private_memory
    }

    pub fn frames(&self) -> Vec<Frame> {
        let ends = self.calls.iter().skip(1).map(|call| call.body).chain([self.scopes.len()]);
        let frame = |(call, end): (&Call, usize)| {
            let scopes = &self.scopes[call.body..end];
            let begun = scopes.iter().flat_map(|scope| &scope.block.0[..scope.next - 1]);
            let declared = begun.filter_map(|stmt| match stmt.kind {
                StmtKind::Declare(id) => Some(id),
                _ => None,
            });
            let span = self.scopes[end - 1].current().span;
            Frame { function: call.id, span, variables: declared.collect() }
        };
        self.calls.iter().zip(ends).map(frame).collect()
    }
}
