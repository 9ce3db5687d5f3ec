//! One work-item's walk through the IR. It is a future, so that it can pause anywhere.

mod collective;
mod expr;
mod image;
mod open;

use std::collections::{HashMap, HashSet};

use refkern::{
    WorkItem,
    backend::{Finding, FindingKind},
    ir::{
        Among, Block, Expr, Function, FunctionId, Label, OperandMark, Scalar, Space, Span, Stmt,
        StmtKind, Type, Value, VariableId,
    },
};

use super::{
    machine::{Group, Machine, pause},
    number::{Component, Origin},
};

/// An aggregate has a component for each byte.
type Components = Vec<Component>;

pub struct Item<'a> {
    machine: &'a Machine<'a>,
    group: &'a Group,
    id: WorkItem,
    /// Its local linear id.
    local: usize,
    /// As in [`Guest`](super::meeting::Guest).
    position: Vec<u64>,
    turns: Vec<bool>,
    /// Whether its last weak compare-exchange failed without cause.
    was_refused: bool,
    variables: HashMap<(FunctionId, VariableId), u64>,
    /// What private memory holds, by address, where the compiler could see through it.
    known: HashMap<u64, (Scalar, Component)>,
    /// The floats that it has compared, and so may pick by a `min` or `max` instruction.
    compared: HashSet<(Scalar, u64)>,
    /// Those that it has computed. A float that only has the same bits is not the compared one.
    computed: HashSet<(Scalar, u64)>,
    copies: u64,
}

struct Frame<'a> {
    id: FunctionId,
    function: &'a Function,
    values: Vec<Components>,
    /// Whether the next comparison is the one that ends a loop.
    is_at_loop_head: bool,
    /// That of the expression under way.
    span: Span,
}

impl Frame<'_> {
    fn components(&self, value: Value) -> &[Component] {
        &self.values[value.as_u32() as usize]
    }

    fn bits(&self, value: Value) -> u64 {
        self.components(value)[0].bits
    }

    fn define(&mut self, value: Value, components: Components) {
        self.values[value.as_u32() as usize] = components;
    }

    fn scalar(&self, value: Value) -> Scalar {
        component_type(self.function.type_of(value))
    }
}

enum Exit {
    Break(Label),
    Return(Option<Components>),
}

fn component_type(ty: Type) -> Scalar {
    ty.scalar().unwrap_or(if ty.is_aggregate() { Scalar::U8 } else { Scalar::U64 })
}

fn from_bytes(ty: Type, bytes: &[u8]) -> Components {
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |n, &byte| n << 8 | u64::from(byte));
    let count = if ty.is_aggregate() { bytes.len() } else { ty.components().into() };
    bytes.chunks(component_type(ty).size() as usize).take(count).map(|b| number(b).into()).collect()
}

fn to_bytes(ty: Type, components: &[Component]) -> Vec<u8> {
    let size = component_type(ty).size() as usize;
    components
        .iter()
        .flat_map(|component| component.bits.to_le_bytes().into_iter().take(size))
        .collect()
}

impl<'a> Item<'a> {
    pub fn new(machine: &'a Machine<'a>, group: &'a Group, id: WorkItem, local: usize) -> Item<'a> {
        let (variables, known, compared, computed, position, turns) = Default::default();
        Item {
            machine,
            group,
            id,
            local,
            position,
            turns,
            was_refused: false,
            variables,
            known,
            compared,
            computed,
            copies: 0,
        }
    }

    pub async fn run(mut self, given: &[Vec<u8>]) {
        let code = self.machine.code;
        let kernel = &code.module.functions[code.kernel];
        let types = kernel.params.iter().map(|param| kernel.type_of(param.value));
        let args = types.zip(given).map(|(ty, bytes)| from_bytes(ty, bytes)).collect();
        self.call(code.kernel, args).await;
    }

    async fn call(&mut self, id: FunctionId, args: Vec<Components>) -> Option<Components> {
        let function = &self.machine.code.module.functions[id];
        let values = vec![Vec::new(); function.values.len()];
        let mut frame = Frame { id, function, values, is_at_loop_head: false, span: Span::NONE };
        function.params.iter().zip(args).for_each(|(param, arg)| frame.define(param.value, arg));
        match self.block(&mut frame, &function.body).await {
            Some(Exit::Return(Some(result))) => Some(result),
            _ => function.result.map(|ty| self.zero(ty)),
        }
    }

    async fn block(&mut self, frame: &mut Frame<'a>, block: &'a Block) -> Option<Exit> {
        self.statements(frame, &block.0).await
    }

    async fn statements(&mut self, frame: &mut Frame<'a>, all: &'a [Stmt]) -> Option<Exit> {
        self.position.push(0);
        let exit = self.each_statement(frame, all).await;
        self.position.pop();
        exit
    }

    fn move_on(&mut self) {
        *self.position.last_mut().unwrap() += 1;
    }

    /// Lets others run before an atomic. A loop may wait for them there.
    async fn before_atomic(&self) {
        if self.machine.code.habits.is_erratic || self.machine.fuel.get() % 1024 == 1 {
            pause().await;
        }
    }

    async fn each_statement(
        &mut self,
        frame: &mut Frame<'a>,
        mut rest: &'a [Stmt],
    ) -> Option<Exit> {
        while let Some(stmt) = rest.split_off_first() {
            self.move_on();
            if let StmtKind::Let(_, Expr::Atomic { .. } | Expr::AtomicLoad { .. })
            | StmtKind::AtomicStore { .. } = stmt.kind
            {
                self.before_atomic().await;
            }
            match &stmt.kind {
                StmtKind::Unsequenced(OperandMark::First)
                    if self.machine.code.habits.reads_source =>
                {
                    for operand in self.take_operands(&mut rest) {
                        self.move_on();
                        if let Some(exit) = Box::pin(self.statements(frame, operand)).await {
                            return Some(exit);
                        }
                    }
                }
                StmtKind::Trap { message } => {
                    self.machine.trap.replace(Some(Finding::new(FindingKind::Trap, &**message)));
                    return Some(Exit::Return(None));
                }
                &StmtKind::Let(value, Expr::Collective { op, among, ref operands }) => {
                    let bits = Box::pin(self.collective(frame, (value, op, among), operands)).await;
                    frame.define(value, vec![bits.into()]);
                }
                StmtKind::Let(value, expr) => {
                    frame.span = stmt.span;
                    let components = self.evaluate(frame, *value, expr);
                    frame.define(*value, components);
                }
                StmtKind::Set(variable, value) => {
                    let (address, space) = self.variable(frame, *variable);
                    self.store(
                        address,
                        space,
                        frame.function.type_of(*value),
                        frame.components(*value),
                    );
                }
                StmtKind::Store { pointer, value, .. }
                | StmtKind::AtomicStore { pointer, value, .. } => {
                    let (address, space) = (frame.bits(*pointer), self.pointee(frame, *pointer).0);
                    self.spoil_neighbours(frame, *pointer);
                    self.store(
                        address,
                        space,
                        frame.function.type_of(*value),
                        frame.components(*value),
                    );
                }
                &StmtKind::WriteImage { image, coordinates, colour } => {
                    self.write_image(frame, [image, coordinates, colour]);
                }
                StmtKind::Call { result, function, args } => {
                    let args = args.iter().map(|&arg| frame.components(arg).to_vec()).collect();
                    if let Some((components, value)) =
                        Box::pin(self.call(*function, args)).await.zip(*result)
                    {
                        frame.define(value, components);
                    }
                }
                StmtKind::Break(label) => return Some(Exit::Break(*label)),
                StmtKind::Return(value) => {
                    return Some(Exit::Return(value.map(|value| frame.components(value).to_vec())));
                }
                StmtKind::Barrier { .. } | StmtKind::WaitEvents { .. } => {
                    Box::pin(self.meet(Among::WorkGroup, None, Vec::new())).await;
                }
                StmtKind::SubGroupBarrier { .. } => {
                    Box::pin(self.meet(Among::SubGroup, None, Vec::new())).await;
                }
                StmtKind::Declare(_) | StmtKind::Fence { .. } | StmtKind::Unsequenced(_) => {}
                construct => {
                    if let Some(exit) = Box::pin(self.construct(frame, construct)).await {
                        return Some(exit);
                    }
                }
            }
        }
        None
    }

    async fn construct(&mut self, frame: &mut Frame<'a>, kind: &'a StmtKind) -> Option<Exit> {
        let (label, body, repeats) = match kind {
            StmtKind::If { condition, then, otherwise } => {
                let holds = frame.bits(*condition) != 0;
                self.turns.push(holds);
                self.position.push(holds.into());
                let exit = self.block(frame, if holds { then } else { otherwise }).await;
                self.position.pop();
                return exit;
            }
            StmtKind::Block { label, body } => (label, body, false),
            StmtKind::Loop { label, body } => (label, body, true),
            other => unimplemented!("{other:?}"),
        };
        self.position.push(0);
        let exit = loop {
            self.move_on();
            frame.is_at_loop_head |= repeats;
            match self.block(frame, body).await {
                Some(Exit::Break(target)) if target == *label => break None,
                None if repeats && self.machine.fuel.get() == 0 => break Some(Exit::Return(None)),
                None if repeats => self.machine.fuel.set(self.machine.fuel.get() - 1),
                other => break other,
            }
        };
        self.position.pop();
        exit
    }

    fn size(&self, ty: Type) -> u64 {
        self.machine.code.module.types.size(ty)
    }

    fn zero(&self, ty: Type) -> Components {
        from_bytes(ty, &vec![0; self.size(ty) as usize])
    }

    fn pointee(&self, frame: &Frame<'_>, pointer: Value) -> (Space, Type) {
        self.machine.code.module.types.pointee(frame.function.type_of(pointer)).unwrap()
    }

    /// With no recursion, one object for each variable will do.
    fn variable(&mut self, frame: &Frame<'_>, id: VariableId) -> (u64, Space) {
        let variable = &frame.function.variables[id];
        let (machine, size) = (self.machine, self.size(variable.ty));
        let mut shared = self.group.variables.borrow_mut();
        let owner = if variable.space == Space::Local { &mut *shared } else { &mut self.variables };
        (
            *owner.entry((frame.id, id)).or_insert_with(|| machine.allocate(size, variable.space)),
            variable.space,
        )
    }

    fn store(&mut self, address: u64, space: Space, ty: Type, components: &[Component]) {
        let scalar = component_type(ty);
        let components: &Components =
            &components.iter().map(|&component| self.picked(scalar, component)).collect();
        self.machine.write(address, &to_bytes(ty, components));
        if space == Space::Private && self.machine.code.habits.fuses {
            for (place, component) in (address..).step_by(scalar.size() as usize).zip(components) {
                match component.origin {
                    Origin::Unknown => self.known.remove(&place),
                    _ => self.known.insert(place, (scalar, *component)),
                };
            }
        }
    }

    fn load(&self, address: u64, ty: Type) -> Components {
        let size = self.machine.code.module.types.access_size(ty);
        let (mut components, scalar) =
            (from_bytes(ty, &self.machine.read(address, size)), component_type(ty));
        for (place, component) in (address..).step_by(scalar.size() as usize).zip(&mut components) {
            match self.known.get(&place) {
                Some(&(stored, known)) if stored == scalar && known.bits == component.bits => {
                    *component = known
                }
                _ => {}
            }
        }
        components
    }
}
