//! What a kernel may do with the memory that each of its pointers leads to, whatever its launch.
//!
//! Two graphs over the kernel's values answer this. One carries each parameter forward to the
//! pointers that are derived from it. The other leads back from every address and condition of an
//! access to global memory, to the loads that it was computed from.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Block, Expr, FunctionId, Module, Op, Scalar, Space, StmtKind, Type, Value, VariableId,
    with_stack,
};

/// What a kernel may do with one piece of global or constant memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Use {
    /// Whether it may read there.
    pub reads: bool,
    /// Whether it may write there.
    pub writes: bool,
    /// Whether what is read there may decide which bytes of global memory the kernel touches.
    pub steers: bool,
}

/// The origins of the pointers that a kernel uses in each way.
#[derive(Debug)]
pub struct Usage {
    reads: Origins,
    writes: Origins,
    steers: Origins,
    is_steered_by_open_values: bool,
}

/// One bit for each parameter; where bits run out, parameters share the last.
type Origins = u64;
/// The bit of a pointer that was loaded or made from a number, and so may lead anywhere.
const ANYWHERE: Origins = 1;

fn origin_of(param: usize) -> Origins {
    1 << (param + 1).min(Origins::BITS as usize - 1)
}

impl Usage {
    pub(crate) fn of(module: &Module, kernel: FunctionId) -> Usage {
        let mut graphs = Graphs::default();
        for id in module.reachable(kernel) {
            let mut walk = Walk { module, id, graphs: &mut graphs };
            walk.block(&module.functions[id].body, Node::Called(id));
        }
        for (index, param) in module.functions[kernel].params.iter().enumerate() {
            graphs.seeds.push((Node::Value(kernel, param.value), origin_of(index)));
        }
        let (origins, steering) = (graphs.origins(), graphs.steering());
        let add = |all: Origins, pointer: &Node| all | origins.get(pointer).unwrap_or(&0);
        let loads = graphs.loads.iter();
        let steering_loads = loads.clone().filter(|(_, loaded)| steering.contains(loaded));
        Usage {
            reads: loads.map(|(pointer, _)| pointer).fold(0, add),
            writes: graphs.stores.iter().fold(0, add),
            steers: steering_loads.map(|(pointer, _)| pointer).fold(0, add),
            is_steered_by_open_values: graphs.open.iter().any(|value| steering.contains(value)),
        }
    }

    /// Whether a value on which conforming devices may differ, such as a rounded one, may decide
    /// which bytes of global memory the kernel touches.
    pub fn is_steered_by_open_values(&self) -> bool {
        self.is_steered_by_open_values
    }

    /// For the memory that the parameter at this position points into.
    pub fn of_param(&self, index: usize) -> Use {
        self.through(origin_of(index) | ANYWHERE)
    }

    /// For memory that is no argument's, and that only stored pointers lead to.
    pub fn of_reached(&self) -> Use {
        self.through(ANYWHERE)
    }

    fn through(&self, origins: Origins) -> Use {
        let [reads, writes, steers] =
            [self.reads, self.writes, self.steers].map(|used| used & origins != 0);
        Use { reads, writes, steers }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(FunctionId, Value),
    Variable(FunctionId, VariableId),
    Returned(FunctionId),
    /// Whether the function is called.
    Called(FunctionId),
    /// Whether the blocks of the `if` with this number are reached, and which.
    Branch(usize),
    /// All that pointers reach in private memory, or in local memory.
    Memory(Space),
}

#[derive(Default)]
struct Graphs {
    /// The pointers that are derived from each.
    derived: FxHashMap<Node, Vec<Node>>,
    seeds: Vec<(Node, Origins)>,
    /// What each is computed from.
    inputs: FxHashMap<Node, Vec<Node>>,
    /// What decides directly whether global memory is touched, or where.
    deciding: Vec<Node>,
    /// Pointers to global memory, each with where its contents go.
    loads: Vec<(Node, Node)>,
    stores: Vec<Node>,
    /// The values on which devices may differ, though they agree on the operands.
    open: Vec<Node>,
    branches: usize,
}

impl Graphs {
    fn origins(&self) -> FxHashMap<Node, Origins> {
        let (mut origins, mut work) = (FxHashMap::default(), self.seeds.clone());
        while let Some((node, more)) = work.pop() {
            let known: &mut Origins = origins.entry(node).or_default();
            if more & !*known != 0 {
                *known |= more;
                work.extend(self.derived.get(&node).into_iter().flatten().map(|&to| (to, more)));
            }
        }
        origins
    }

    fn steering(&self) -> FxHashSet<Node> {
        let (mut steering, mut work) = (FxHashSet::default(), self.deciding.clone());
        while let Some(node) = work.pop() {
            if steering.insert(node) {
                work.extend(self.inputs.get(&node).into_iter().flatten());
            }
        }
        steering
    }

    fn depend(&mut self, node: Node, inputs: impl IntoIterator<Item = Node>) {
        self.inputs.entry(node).or_default().extend(inputs);
    }
}

struct Walk<'a> {
    module: &'a Module,
    id: FunctionId,
    graphs: &'a mut Graphs,
}

impl Walk<'_> {
    fn node(&self, value: Value) -> Node {
        Node::Value(self.id, value)
    }

    fn space(&self, value: Value) -> Option<Space> {
        match self.module.functions[self.id].type_of(value) {
            Type::Pointer(space, _) => Some(space),
            // An image leads to its texels as a pointer would.
            Type::Image(_) => Some(Space::Global),
            _ => None,
        }
    }

    /// `to` is computed from `value`, and if that is a pointer, leads where it does.
    fn flow(&mut self, value: Value, to: Node) {
        let from = self.node(value);
        self.graphs.depend(to, [from]);
        if self.space(value).is_some() {
            self.graphs.derived.entry(from).or_default().push(to);
        }
    }

    /// `to` is a copy of what a variable holds or a function returns.
    fn copy(&mut self, from: Node, to: Node) {
        self.graphs.depend(to, [from]);
        self.graphs.derived.entry(from).or_default().push(to);
    }

    fn load(&mut self, pointer: Value, to: Node, branch: Node) {
        let node = self.node(pointer);
        for space in self.own_spaces(pointer) {
            self.graphs.depend(to, [node, Node::Memory(space)]);
        }
        if self.may_be_global(pointer) {
            self.graphs.deciding.extend([node, branch]);
            self.graphs.loads.push((node, to));
        }
    }

    fn store(&mut self, pointer: Value, stored: Node, branch: Node) {
        let node = self.node(pointer);
        for space in self.own_spaces(pointer) {
            self.graphs.depend(Node::Memory(space), [node, stored, branch]);
        }
        if self.may_be_global(pointer) {
            self.graphs.deciding.extend([node, branch]);
            self.graphs.stores.push(node);
        }
    }

    /// Which of private and local memory a pointer may lead to.
    fn own_spaces(&self, pointer: Value) -> impl Iterator<Item = Space> + use<> {
        let typed = self.space(pointer);
        let may_be = move |&space: &Space| typed.is_some_and(|typed| typed.may_be(space));
        [Space::Private, Space::Local].into_iter().filter(may_be)
    }

    fn may_be_global(&self, pointer: Value) -> bool {
        self.space(pointer).is_some_and(|space| space.may_be(Space::Global))
    }

    /// `branch` decides whether the block runs.
    fn block(&mut self, block: &Block, branch: Node) {
        for stmt in &block.0 {
            let mut inner = branch;
            match &stmt.kind {
                StmtKind::Let(value, expr) => self.expr(*value, expr, branch),
                StmtKind::Set(variable, value) => {
                    let variable = Node::Variable(self.id, *variable);
                    self.flow(*value, variable);
                    self.graphs.depend(variable, [branch]);
                }
                StmtKind::Store { pointer, value, .. }
                | StmtKind::AtomicStore { pointer, value, .. } => {
                    self.store(*pointer, self.node(*value), branch)
                }
                StmtKind::WriteImage { image, coordinates, colour } => {
                    self.store(*image, self.node(*colour), branch);
                    self.graphs.deciding.push(self.node(*coordinates));
                }
                StmtKind::Call { result, function, args } => {
                    for (&arg, param) in args.iter().zip(&self.module.functions[*function].params) {
                        self.flow(arg, Node::Value(*function, param.value));
                    }
                    self.graphs.depend(Node::Called(*function), [branch]);
                    if let Some(result) = result {
                        self.copy(Node::Returned(*function), self.node(*result));
                    }
                }
                StmtKind::If { condition, .. } => {
                    self.graphs.branches += 1;
                    inner = Node::Branch(self.graphs.branches);
                    self.graphs.depend(inner, [branch, Node::Value(self.id, *condition)]);
                }
                StmtKind::Return(value) => {
                    value.iter().for_each(|&value| self.flow(value, Node::Returned(self.id)));
                    // Outside any `if`, it skips nothing that could have run.
                    if branch != Node::Called(self.id) {
                        self.graphs.deciding.push(branch);
                    }
                }
                StmtKind::Declare(_)
                | StmtKind::Block { .. }
                | StmtKind::Loop { .. }
                | StmtKind::Unsequenced(_) => {}
                // Jumps, traps and barriers decide what runs after them.
                other @ (StmtKind::Break(_)
                | StmtKind::Trap { .. }
                | StmtKind::Barrier { .. }
                | StmtKind::SubGroupBarrier { .. }
                | StmtKind::Fence { .. }
                | StmtKind::WaitEvents { .. }) => {
                    let id = self.id;
                    let operands = other.operands().into_iter().map(|value| Node::Value(id, value));
                    self.graphs.deciding.extend(operands.chain([branch]));
                }
            }
            stmt.kind.blocks().for_each(|block| with_stack(|| self.block(block, inner)));
        }
    }

    fn is_open(&self, value: Value, expr: &Expr) -> bool {
        use Op::*;
        let function = &self.module.functions[self.id];
        let is_float =
            |&value: &Value| function.type_of(value).scalar().is_some_and(Scalar::is_float);
        match expr {
            Expr::Op(Mul24 | Mad24 | Clamp | MaxSubGroupSize | SubGroupSize | SubGroupId, _)
            | Expr::Op(SubGroupLocalId | NumSubGroups | EnqueuedNumSubGroups, _) => true,
            Expr::Op(_, args) => args.iter().any(is_float),
            Expr::Convert(from, _) => is_float(from),
            Expr::Bitcast(from) => self.space(*from).is_some() && self.space(value).is_none(),
            Expr::Atomic { .. } | Expr::AtomicLoad { .. } | Expr::Collective { .. } => true,
            Expr::Poison { .. } | Expr::ReadImage { .. } | Expr::Printf { .. } => true,
            _ => false,
        }
    }

    fn expr(&mut self, value: Value, expr: &Expr, branch: Node) {
        let result = self.node(value);
        let mut is_found_by_address = false;
        match *expr {
            Expr::Get(variable) => self.copy(Node::Variable(self.id, variable), result),
            Expr::Address(variable) => {
                let space = self.module.functions[self.id].variables[variable].space;
                let (variable, memory) = (Node::Variable(self.id, variable), Node::Memory(space));
                self.graphs.depend(variable, [memory]);
                self.graphs.depend(memory, [variable]);
                self.graphs.seeds.push((variable, ANYWHERE));
            }
            Expr::Load { pointer, .. } | Expr::AtomicLoad { pointer, .. } => {
                self.load(pointer, result, branch);
                is_found_by_address = true;
            }
            Expr::ReadImage { image, sampler, coordinates } => {
                self.load(image, result, branch);
                let (id, place) = (self.id, sampler.into_iter().chain([coordinates]));
                self.graphs.deciding.extend(place.map(|value| Node::Value(id, value)));
            }
            Expr::Bitcast(from) => is_found_by_address = self.space(from).is_none(),
            // Program-scope variables are no argument's.
            Expr::GlobalAddress(id) => {
                is_found_by_address = self.module.globals[id].space == Space::Global;
            }
            // A wrong cast keeps its object, so the result may reach it in any way.
            Expr::CastSpace { pointer, or_null: false } if !self.may_be_global(value) => {
                self.load(pointer, result, branch);
                self.store(pointer, result, branch);
            }
            // The result depends on who else is active.
            Expr::Collective { .. } => self.graphs.depend(result, [branch]),
            Expr::Atomic { pointer, .. } => {
                self.load(pointer, result, branch);
                self.store(pointer, result, branch);
            }
            Expr::AsyncCopy { to, from, count, stride, .. } => {
                self.load(from, Node::Memory(Space::Local), branch);
                self.store(to, result, branch);
                self.graphs.deciding.extend([count, stride].map(|n| Node::Value(self.id, n)));
            }
            _ => debug_assert!(!expr.effects().writes, "every write is noted"),
        }
        if self.is_open(value, expr) {
            self.graphs.open.push(result);
        }
        if is_found_by_address && self.space(value).is_some() {
            self.graphs.seeds.push((result, ANYWHERE));
        }
        expr.operands().into_iter().for_each(|operand| self.flow(operand, result));
    }
}
