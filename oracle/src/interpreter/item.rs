//! One work-item's walk through the statement tree. Its stack is data, so it can wait and go on.

use std::sync::atomic::{Ordering, fence};

use cranelift_entity::{EntityRef, SecondaryMap};
use refkern_ir::{
    Block, Function, FunctionId, Space, Span, Stmt, StmtKind, Type, Value, VariableId,
};
use refkern_runtime::WorkItem;

use super::{
    group::Group,
    memory::Memory,
    run::{Interruption, Log, Run},
    value::Datum,
};

/// Why a work-item has stopped running.
pub(super) enum Pause {
    Barrier,
    Finished,
    Interrupted,
}

pub(super) struct Item<'a> {
    pub run: &'a Run<'a>,
    pub id: WorkItem,
    pub output: Vec<u8>,
    /// The private variables whose address is taken.
    private_memory: Vec<u8>,
    /// The calls under way, the kernel first.
    calls: Vec<Call<'a>>,
    /// The blocks under way in all of those, the outermost first.
    scopes: Vec<Scope<'a>>,
    /// Loop iterations so far, as a measure of time.
    clock: u64,
}

pub(super) struct Call<'a> {
    pub id: FunctionId,
    pub function: &'a Function,
    values: Vec<Datum>,
    /// The variables that are not in memory, where a pointer would lose its object.
    variables: SecondaryMap<VariableId, Datum>,
    /// The index of the scope that is the function's body.
    body: usize,
}

struct Scope<'a> {
    block: &'a Block,
    /// The `if`, block, loop or call that opened it; none for the kernel's body.
    opener: Option<&'a Stmt>,
    next: usize,
    iteration: u64,
    opened_at: u64,
}

impl<'a> Scope<'a> {
    /// The statement that was begun last.
    fn current(&self) -> &'a Stmt {
        &self.block.0[self.next - 1]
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
            output: Vec::new(),
            private_memory: vec![0; run.objects.private_bytes],
            calls: Vec::new(),
            scopes: Vec::new(),
            clock: 0,
        };
        item.enter(run.kernel, run.args.clone(), None);
        item
    }

    pub fn resume(&mut self, group: &mut Group) -> Pause {
        if self.run.must_stop() {
            return Pause::Interrupted;
        }
        while let Some(scope) = self.scopes.last_mut() {
            if let Some(stmt) = scope.block.0.get(scope.next) {
                scope.next += 1;
                if let Some(pause) = self.execute(stmt, group) {
                    return pause;
                }
            } else if scope.is_loop() {
                (scope.next, scope.iteration) = (0, scope.iteration + 1);
                self.clock += 1;
                if self.run.must_stop() {
                    return Pause::Interrupted;
                }
            } else if self.scopes.len() - 1 == self.call().body {
                let types = &self.run.module.types;
                self.leave(self.call().function.result.map(|ty| Datum::zero(types, ty)));
            } else {
                self.scopes.pop();
            }
        }
        Pause::Finished
    }

    fn execute(&mut self, stmt: &'a Stmt, group: &mut Group) -> Option<Pause> {
        match stmt.kind {
            StmtKind::Let(result, ref expr) => {
                let Some(datum) = self.evaluate(expr, self.type_of(result), group) else {
                    return Some(Pause::Interrupted);
                };
                self.define(result, datum);
            }
            StmtKind::Declare(id) => self.declare(id, group),
            StmtKind::Set(id, value) => self.set(id, self.value(value).clone(), group),
            StmtKind::Store { pointer, value, .. } => {
                let (pointer, ty) = (self.value(pointer).pointer(), self.type_of(value));
                let bytes = self.value(value).encode(ty);
                self.memory(group).write(pointer, &bytes);
            }
            StmtKind::Call { function, ref args, .. } => {
                let args = args.iter().map(|&arg| self.value(arg).clone()).collect();
                self.enter(function, args, Some(stmt));
            }
            StmtKind::If { condition, ref then, ref otherwise } => {
                let block = if self.value(condition).is_true() { then } else { otherwise };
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
            StmtKind::Fence { .. } => fence(Ordering::SeqCst),
            // Copies are done by the time that they are waited for.
            StmtKind::Barrier { .. } | StmtKind::WaitEvents { .. } => return Some(Pause::Barrier),
            _ => unreachable!("the interpreter lacks {:?}", stmt.kind),
        }
        None
    }

    fn open(&mut self, block: &'a Block, opener: Option<&'a Stmt>) {
        self.scopes.push(Scope { block, opener, next: 0, iteration: 0, opened_at: self.clock });
    }

    fn enter(&mut self, id: FunctionId, args: Vec<Datum>, call: Option<&'a Stmt>) {
        let function = &self.run.module.functions[id];
        let (values, variables) = (vec![Datum::Unset; function.values.len()], SecondaryMap::new());
        self.calls.push(Call { id, function, values, variables, body: self.scopes.len() });
        self.open(&function.body, call);
        function.params.iter().zip(args).for_each(|(param, arg)| self.define(param.value, arg));
    }

    fn leave(&mut self, returned: Option<Datum>) {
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

    pub fn value(&self, value: Value) -> &Datum {
        &self.call().values[value.index()]
    }

    fn define(&mut self, value: Value, datum: Datum) {
        self.call_mut().values[value.index()] = datum;
    }

    /// Zeroes a private variable; a local one is zeroed with its group.
    fn declare(&mut self, id: VariableId, group: &mut Group) {
        let (types, variable) = (&self.run.module.types, &self.call().function.variables[id]);
        match self.run.objects.variable(self.call().id, id) {
            _ if variable.space == Space::Local => {}
            Some(place) => self.memory(group).write(place, &vec![0; types.size(variable.ty) as _]),
            None => self.call_mut().variables[id] = Datum::zero(types, variable.ty),
        }
    }

    pub fn get(&mut self, id: VariableId, group: &mut Group) -> Datum {
        let ty = self.call().function.variables[id].ty;
        match self.run.objects.variable(self.call().id, id) {
            Some(place) => self.memory(group).load(place, ty),
            None => self.call().variables[id].clone(),
        }
    }

    fn set(&mut self, id: VariableId, datum: Datum, group: &mut Group) {
        let ty = self.call().function.variables[id].ty;
        match self.run.objects.variable(self.call().id, id) {
            Some(place) => self.memory(group).write(place, &datum.encode(ty)),
            None => self.call_mut().variables[id] = datum,
        }
    }

    /// Memory as the current statement sees it.
    pub fn memory<'m>(&'m mut self, group: &'m mut Group) -> Memory<'m> {
        Memory {
            run: self.run,
            work_item: self.id,
            span: self.span(),
            private: &mut self.private_memory,
            local: &mut group.local_memory,
            findings: &mut group.log.findings,
        }
    }
}

/// Where the work-item is.
impl Item<'_> {
    /// The current statement's.
    pub fn span(&self) -> Span {
        self.scopes.last().map_or(Span::NONE, |scope| scope.current().span)
    }

    /// The statement under way in each scope, and the iteration that it is in. Work-items that
    /// meet at a barrier must have the same path.
    pub fn path(&self) -> impl Iterator<Item = (*const Stmt, u64)> {
        self.scopes.iter().map(|scope| (std::ptr::from_ref(scope.current()), scope.iteration))
    }

    /// Blames the innermost loop that has run for most of the work-item's time, since a short
    /// loop within an endless one is not at fault.
    pub fn interruption(&self) -> Interruption {
        let loops = || self.scopes.iter().filter(|scope| scope.is_loop());
        let blamed = loops().rfind(|scope| scope.opened_at <= self.clock / 2).or(loops().next());
        Interruption { in_loop: blamed.and_then(|s| s.opener).map(|s| s.span), work_item: self.id }
    }

    pub fn global_linear_id(&self) -> u64 {
        let grid = &self.run.launch.grid;
        flatten(std::array::from_fn(|d| self.id.global[d] - grid.offset[d]), grid.global)
    }

    pub fn local_linear_id(&self) -> u64 {
        flatten(self.id.local, self.run.launch.grid.local)
    }

    /// Hands in what the work-item has printed.
    pub fn retire(self, log: &mut Log) {
        if !self.output.is_empty() {
            log.output.push((self.global_linear_id(), self.output));
        }
    }
}

fn flatten([x, y, z]: [u64; 3], size: [u64; 3]) -> u64 {
    (z * size[1] + y) * size[0] + x
}
