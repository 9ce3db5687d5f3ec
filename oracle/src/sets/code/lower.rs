//! Lowering functions and statements.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use refkern_ir::{
    Among, AtomicOp, Block, Expr, FENCE_GLOBAL, FENCE_LOCAL, Function, FunctionId, GlobalId, Label,
    MemoryScope, Module, Op, Ordering, Scalar, Space, Span, Stmt, StmtKind, Type, Value,
    VariableId, VerifyError, with_stack,
};
use refkern_runtime::backend::LaunchArg;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::{
    Address, Branch, Code, Home, Origin, Reg, Site, Step, Test,
    operands::Operation,
    survey::{Survey, votes},
};
use crate::{
    BufferPointer, FloatRules, JudgedLaunch,
    padding::padding,
    sets::{
        Cause, Dealing,
        memory::Constant,
        value::{ObjectId, Pointer, Set},
    },
};

/// A value's components. An aggregate has one, a pointer to the object that holds it.
pub(super) type Regs = SmallVec<[Reg; 4]>;

/// OpenCL aligns a buffer for its largest type, `long16`.
const BUFFER_ALIGN: u64 = 128;

/// Fails if the kernel grows past the IR's limits on the way.
pub(crate) fn lower(launch: &JudgedLaunch<'_>, rules: &FloatRules) -> Result<Code, VerifyError> {
    use Op::*;
    let module = launch.module.expanded_where(&|expr| {
        matches!(
            expr,
            Expr::Collective { .. }
                | Expr::Op(
                    Ctz | BitReverse
                        | BitfieldInsert
                        | BitfieldExtractSigned
                        | BitfieldExtractUnsigned
                        | DotBytes
                        | DotMixedBytes,
                    _
                )
        )
    })?;
    // The constants come first among the registers, so a first pass counts them.
    let first = Lowering::run(launch, &module, rules, Reg::MAX / 2, false);
    let count = first.constants.len();
    let compares_floats = first.surveys.values().any(|survey| survey.compares_floats);
    drop(first);
    let Lowering { mut code, constants, most_registers, .. } =
        Lowering::run(launch, &module, rules, count as Reg, compares_floats);
    code.constant_count = count;
    code.registers = vec![Set::Unwritten; most_registers as usize];
    constants.into_iter().for_each(|(set, reg)| code.registers[reg as usize] = set);
    Ok(code)
}

pub(super) struct Lowering<'a> {
    pub module: &'a Module,
    pub rules: &'a FloatRules,
    pub dealing: Dealing,
    /// The values that a device may make any integer but 0, where the reference makes them 1.
    pub votes: FxHashSet<Origin>,
    pub last_sub_group_meeting: Option<Site>,
    /// The one register that all weak compare-exchanges have for `granted`.
    pub granted: Option<Reg>,
    /// How many loops lie around the next step.
    loops: u32,
    pub code: Code,
    pub span: Span,
    pub constants: FxHashMap<Set, Reg>,
    /// The registers that now hold a variable.
    pub variables: FxHashSet<Reg>,
    /// Registers are given out as a stack, and taken back at the end of each block.
    pub height: Reg,
    pub most_registers: Reg,
    /// The last step that a jump leads to.
    last_landing: Site,
    surveys: FxHashMap<FunctionId, Rc<Survey<'a>>>,
    pub owners: FxHashMap<Owner, ObjectId>,
    /// Those whose operands the next step is within, the outermost first.
    pub operations: Vec<Operation>,
    /// Whether any function of the kernel does.
    pub compares_floats: bool,
}

/// No function is ever under way twice, so each of these needs just one object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    Global(GlobalId),
    Variable(FunctionId, VariableId),
    Value(FunctionId, Value),
}

/// One inlined call.
pub(super) struct Frame<'a> {
    pub id: FunctionId,
    pub function: &'a Function,
    pub survey: Rc<Survey<'a>>,
    pub values: SecondaryMap<Value, Regs>,
    /// The components of those that are not in memory.
    pub variables: SecondaryMap<VariableId, Regs>,
    /// The jumps that wait to learn where a block, or with `None` the function, ends.
    exits: FxHashMap<Option<Label>, Vec<Site>>,
    /// How many operations lie around each of those.
    depths: FxHashMap<Option<Label>, usize>,
    result: Regs,
}

impl<'a> Lowering<'a> {
    fn run(
        launch: &JudgedLaunch<'_>,
        module: &'a Module,
        rules: &'a FloatRules,
        constant_count: Reg,
        compares_floats: bool,
    ) -> Lowering<'a> {
        let mut this = Lowering {
            module,
            rules,
            dealing: launch.dealing,
            votes: if rules.reads_source { votes(launch.module) } else { FxHashSet::default() },
            last_sub_group_meeting: None,
            granted: None,
            loops: 0,
            code: Code::default(),
            span: Span::NONE,
            constants: FxHashMap::default(),
            variables: FxHashSet::default(),
            height: constant_count,
            most_registers: constant_count,
            last_landing: 0,
            surveys: FxHashMap::default(),
            owners: FxHashMap::default(),
            operations: Vec::new(),
            compares_floats,
        };
        for buffer in &launch.buffers {
            this.add_object(buffer.reference.len() as u64, BUFFER_ALIGN, Home::Buffer);
        }
        this.add_globals();
        let kernel = &this.module.functions[launch.kernel];
        let args = kernel.params.iter().zip(&launch.args);
        let args =
            args.map(|(param, arg)| this.argument(kernel.type_of(param.value), arg)).collect();
        this.start_trail(launch.kernel);
        let has_weak = module.functions.values().any(|each| !each.weak_exchanges.is_empty());
        this.granted = (has_weak && rules.reads_source).then(|| this.fresh(1)[0]);
        this.call(launch.kernel, args, Regs::new());
        this.emit(Step::End);
        this.add_unspecified_bytes();
        this.add_variables(launch.buffers.len() as ObjectId);
        this
    }

    fn argument(&mut self, ty: Type, arg: &LaunchArg<BufferPointer>) -> Regs {
        let types = &self.module.types;
        let align = types.align(types.pointee(ty).map_or(ty, |(_, target)| target)).into();
        let (object, offset) = match *arg {
            LaunchArg::Pointer(to) => (to.buffer as ObjectId, to.offset as i64),
            LaunchArg::Local(size) => (self.add_variable(Space::Local, size as u64, align), 0),
            LaunchArg::Value(ref bytes) if ty.is_aggregate() => {
                let home = Home::Constant(Constant::of_bytes(bytes.clone()));
                (self.add_object(bytes.len() as u64, align, home), 0)
            }
            LaunchArg::Value(ref bytes) => {
                let components =
                    bytes.chunks(component_type(ty).size() as usize).take(ty.components().into());
                return components
                    .map(|component| {
                        self.constant(Set::of_bytes(component).seen_as(component_type(ty)))
                    })
                    .collect();
            }
            LaunchArg::Null => return smallvec![self.number(Scalar::U64, 0)],
            LaunchArg::Image(to, layout) => return self.image_argument(ty, to, layout),
            LaunchArg::Sampler(own) => {
                return smallvec![self.number(Scalar::U64, own.bits().into())];
            }
        };
        smallvec![self.constant(Pointer::to(object, offset).into())]
    }

    fn call(&mut self, id: FunctionId, args: Vec<Regs>, result: Regs) {
        let function = &self.module.functions[id];
        let survey =
            self.surveys.entry(id).or_insert_with(|| Rc::new(Survey::of(function))).clone();
        let (values, variables, exits) = Default::default();
        let depths = FxHashMap::from_iter([(None, self.operations.len())]);
        let mut frame = Frame { id, function, survey, values, variables, exits, depths, result };
        function.params.iter().zip(args).for_each(|(param, arg)| frame.values[param.value] = arg);
        self.block(&mut frame, &function.body);
        // What a function gives when it runs off its end is up to the device.
        if let Some(ty) = function.result.filter(|ty| !ty.is_aggregate()) {
            let any = self.constant(Set::Any);
            self.assign(ty, &frame.result, &vec![any; frame.result.len()]);
        }
        self.land(frame.exits.remove(&None));
    }

    pub(super) fn block(&mut self, frame: &mut Frame<'a>, block: &'a Block) {
        let height = self.height;
        block.0.iter().for_each(|stmt| with_stack(|| self.statement(frame, stmt)));
        for reg in height..std::mem::replace(&mut self.height, height) {
            self.variables.remove(&reg);
        }
    }

    fn statement(&mut self, frame: &mut Frame<'a>, stmt: &'a Stmt) {
        self.span = stmt.span;
        let function = frame.function;
        match stmt.kind {
            StmtKind::Let(value, Expr::Op(..)) if !frame.survey.is_used(value) => {}
            StmtKind::Let(value, ref expr) => frame.values[value] = self.expr(frame, value, expr),
            StmtKind::Declare(id) if function.variables[id].space == Space::Local => {}
            StmtKind::Declare(id) if frame.survey.is_in_memory(id) => {
                let object = self.variable_object(frame, id);
                self.emit(Step::Reset { object, to_zero: false });
            }
            StmtKind::Declare(id) => {
                let (ty, unwritten) = (function.variables[id].ty, self.constant(Set::Unwritten));
                frame.variables[id] =
                    self.each_component(ty, |to, _| Step::Copy { to, from: unwritten });
                self.variables.extend(frame.variables[id].iter().copied());
            }
            StmtKind::Set(id, value) if frame.survey.is_in_memory(id) => {
                let (ty, components) = (function.type_of(value), self.passed_on(frame, value));
                let (address, components) =
                    (self.variable_address(frame, id), self.exposed(ty, &components));
                self.store(address, ty, &components, true);
            }
            StmtKind::Set(id, value) => {
                self.note_effect();
                let components = self.passed_on(frame, value);
                self.assign(function.type_of(value), &frame.variables[id], &components);
            }
            StmtKind::Store { pointer, value, access } => {
                let (ty, components) = (function.type_of(value), &frame.values[value]);
                let components = if access.converts_half {
                    components.clone()
                } else {
                    self.exposed(ty, components)
                };
                // A member of a packed struct is as little aligned as what `vstore3` stores.
                let is_whole = access.align.is_none() || frame.survey.is_part(pointer);
                self.spoil_neighbours(frame, pointer);
                self.store(self.address(frame, pointer), ty, &components, is_whole);
            }
            StmtKind::Call { result, function: callee, ref args } => {
                let args = args.iter().map(|&arg| frame.values[arg].clone()).collect();
                let regs = result.map_or_else(Regs::new, |result| self.room_for(frame, result));
                result.into_iter().for_each(|result| frame.values[result] = regs.clone());
                self.call(callee, args, regs);
            }
            StmtKind::If { condition, ref then, ref otherwise } => {
                let branch = self.branch(frame, condition);
                self.side(frame, then);
                let has_other_side = !otherwise.0.is_empty() || self.code.trail.is_some();
                let skip = has_other_side.then(|| self.emit(Step::Jump(0)));
                self.land([[branch]]);
                self.side(frame, otherwise);
                self.land([skip]);
            }
            StmtKind::Block { label, ref body } => {
                frame.depths.insert(Some(label), self.operations.len());
                self.block(frame, body);
                self.land(frame.exits.remove(&Some(label)));
            }
            StmtKind::Loop { label, ref body } => {
                frame.depths.insert(Some(label), self.operations.len());
                let first = self.emit(Step::EnterLoop) + 1;
                self.loops += 1;
                self.block(frame, body);
                self.loops -= 1;
                self.span = stmt.span;
                self.end_iteration(first);
                let last = self.emit(Step::Repeat(first));
                self.note_retry_loop(first, last);
                self.land(frame.exits.remove(&Some(label)));
            }
            StmtKind::Break(label) => self.leave(frame, Some(label)),
            StmtKind::Return(value) => {
                if let Some(value) = value {
                    let components = self.passed_on(frame, value);
                    self.assign(function.type_of(value), &frame.result, &components);
                }
                self.leave(frame, None);
            }
            StmtKind::AtomicStore { pointer, value, ordering } => {
                let (op, scalar) = (AtomicOp::Exchange, component_type(function.type_of(value)));
                let (address, args) = (self.address(frame, pointer), [frame.values[value][0]; 2]);
                self.emit(Step::Atomic {
                    op,
                    scalar,
                    to: None,
                    address,
                    args,
                    ordering,
                    granted: None,
                });
            }
            StmtKind::Barrier { flags, scope } => {
                self.barrier(frame.values[flags][0], scope, Among::WorkGroup)
            }
            StmtKind::SubGroupBarrier { flags, scope } => {
                self.barrier(frame.values[flags][0], scope, Among::SubGroup)
            }
            StmtKind::WaitEvents { .. } => {
                let flags = self.number(Scalar::U32, (FENCE_LOCAL | FENCE_GLOBAL).into());
                self.barrier(flags, MemoryScope::WorkGroup, Among::WorkGroup);
            }
            StmtKind::Trap { .. } => drop(self.emit(Step::GiveUp(Cause::Trap))),
            StmtKind::Unsequenced(mark) => self.mark(mark),
            StmtKind::Fence { ordering, .. } if ordering.is_implicit => {}
            StmtKind::Fence { flags, ordering } => {
                self.code.acquires |= ordering.order.acquires();
                self.code.has_acquire_fences |= ordering.order.acquires();
                self.emit(Step::Fence { flags: frame.values[flags][0], ordering });
            }
            StmtKind::WriteImage { image, coordinates, colour } => {
                let (ty, regs) = (function.type_of(colour), frame.values[colour].clone());
                self.emit(Step::WriteImage(frame.transfer((image, None, coordinates), ty, regs)));
            }
        }
    }

    fn note_retry_loop(&mut self, first: Site, last: Site) {
        let mut shared = (first..last).filter(|&site| {
            matches!(
                self.code.steps[site as usize],
                Step::Atomic { .. }
                    | Step::Barrier { .. }
                    | Step::Exchange(_)
                    | Step::AsyncCopy { .. }
            )
        });
        if let (Some(site), None) = (shared.next(), shared.next())
            && let Step::Atomic { op: AtomicOp::CompareExchange, .. } =
                self.code.steps[site as usize]
        {
            self.code.retry_loops.entry(site).or_insert(last);
        }
    }

    /// An atomic whose result is used.
    pub fn atomic_read(&mut self, step: Step, ordering: Ordering) {
        let site = self.emit(step);
        self.code.acquires |= ordering.order.acquires();
        self.code.waits.extend((self.loops > 0).then_some(site));
    }

    /// The components of a value that a variable is set to, or that is returned.
    fn passed_on(&mut self, frame: &Frame<'a>, value: Value) -> Regs {
        match frame.survey.is_chosen(value) {
            true => self.chosen(frame.function.type_of(value), &frame.values[value]),
            false => frame.values[value].clone(),
        }
    }

    fn branch(&mut self, frame: &Frame<'a>, condition: Value) -> Site {
        let (condition, expected) = frame.survey.plain_condition(condition);
        let test = frame.survey.comparison(condition).and_then(|(op, x, y)| {
            let scalar = frame.function.type_of(x).scalar().filter(|scalar| scalar.is_int())?;
            Some(Test { op, scalar, x: frame.values[x][0], y: frame.values[y][0] })
        });
        let condition = frame.values[condition][0];
        let copy = match self.code.steps[self.last_landing as usize..].last() {
            Some(&Step::Copy { to, from }) if from == condition => Some(to),
            _ => None,
        };
        self.emit(Step::Branch(Branch { condition, expected, otherwise: 0, copy, test }))
    }

    fn leave(&mut self, frame: &mut Frame<'a>, label: Option<Label>) {
        self.leave_operands(frame.depths[&label]);
        let jump = self.emit(Step::Jump(0));
        frame.exits.entry(label).or_default().push(jump);
    }

    /// Makes these jumps lead to the next step.
    fn land(&mut self, jumps: impl IntoIterator<Item = impl IntoIterator<Item = Site>>) {
        let here = self.code.steps.len() as Site;
        for site in jumps.into_iter().flatten() {
            if let Step::Jump(target) | Step::Branch(Branch { otherwise: target, .. }) =
                &mut self.code.steps[site as usize]
            {
                (*target, self.last_landing) = (here, here);
            }
        }
    }

    fn assign(&mut self, ty: Type, to: &[Reg], from: &[Reg]) {
        if ty.is_aggregate() {
            return self.store(Address::private(to[0]), ty, from, true);
        }
        for (&to, &from) in to.iter().zip(from) {
            self.emit(Step::Copy { to, from });
        }
    }

    /// `is_whole` says that a 3-vector is stored as one, with its fourth component, and not by
    /// `vstore3`.
    pub fn store(&mut self, address: Address, ty: Type, value: &[Reg], is_whole: bool) {
        if ty.is_aggregate() {
            return self.copy_aggregate(address, Address::private(value[0]), ty);
        }
        let scalar = component_type(ty);
        let fourth = (is_whole && value.len() == 3).then(|| self.constant(Set::Unwritten));
        for (component, value) in (0..).zip(value.iter().copied().chain(fourth)) {
            self.emit(Step::Store {
                address: Address { offset: component * scalar.size(), ..address },
                value,
                scalar,
            });
        }
    }

    pub fn copy_aggregate(&mut self, to: Address, from: Address, ty: Type) {
        let types = &self.module.types;
        let (size, padding) = (types.size(ty) as u32, padding(types, ty).into());
        self.emit(Step::CopyBytes { to, from, size, padding });
    }

    pub fn emit(&mut self, step: Step) -> Site {
        self.note_step(&step);
        self.code.steps.push(step);
        self.code.spans.push(self.span);
        self.code.heights.push(self.height);
        self.code.steps.len() as Site - 1
    }
}

impl Address {
    pub(super) fn private(pointer: Reg) -> Address {
        Address { pointer, offset: 0, space: Space::Private }
    }
}

/// Pointers, events, images and samplers count as `u64`.
pub(super) fn component_type(ty: Type) -> Scalar {
    ty.scalar().unwrap_or(Scalar::U64)
}
