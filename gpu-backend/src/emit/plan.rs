//! Decides which values of a function are written where they are used, and which get a name.
//!
//! Statements are numbered in the order that they are written. Walking them backward, each value
//! meets all its uses before its definition, and so knows at which statement it would be evaluated.

use cranelift_entity::SecondaryMap;
use refkern_ir::{
    Block, Expr, Function, Label, Op, Space, Stmt, StmtKind, Value, VariableId, with_stack,
};

/// How deep one expression may nest; compilers limit parentheses, and so do readers.
const DEEPEST_FOLD: u32 = 24;
/// How often one address may be written out.
const MOST_REPEATS: u32 = 4;
const NEVER: u32 = u32::MAX;

/// What becomes of the statement that defines a value.
#[derive(Clone, Copy, Default)]
pub(super) enum Fate<'f> {
    /// Left out.
    #[default]
    Dead,
    /// Written for its effect alone.
    Discarded,
    /// Written as a declaration.
    Named,
    /// Written at each use.
    Folded(&'f StmtKind),
}

/// How a value is used.
#[derive(Clone, Copy, Default)]
struct Uses {
    count: u32,
    /// The block of all the uses, or `NEVER` if they are in several.
    block: u32,
    /// The last statement that evaluates a use.
    latest: u32,
    depth: u32,
    /// C might skip a use.
    is_lazy: bool,
    /// A use is written more than once.
    is_repeated: bool,
    /// Uses as the address of a load or a store, or of the whole whose element is that.
    accesses: u32,
    /// Uses as what a variable is set to.
    sets: u32,
    /// Uses as what a plain store writes.
    stores: u32,
    /// Uses that do nothing with a pointer but load through it.
    reads: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct VariablePlan {
    /// Pointers or other work-items can reach it.
    pub is_in_memory: bool,
    /// Its first `Set` declares it.
    pub is_declared_late: bool,
    /// The parameter that it starts as, and takes the place of.
    pub param: Option<Value>,
    /// The last statement that may name it.
    pub last_use: u32,
    /// It holds a pointer that is used for more than loads.
    escapes: bool,
    next_set: Option<u32>,
    next_mention: Option<u32>,
}

#[derive(Default)]
pub(super) struct Plan<'f> {
    pub fates: SecondaryMap<Value, Fate<'f>>,
    pub variables: SecondaryMap<VariableId, VariablePlan>,
    /// The number of the first statement after each loop.
    pub loop_ends: SecondaryMap<Label, u32>,
    /// The variable that takes each parameter's place.
    pub param_variables: SecondaryMap<Value, Option<VariableId>>,
    uses: SecondaryMap<Value, Uses>,
    /// Literals and fixed addresses, which are written out at every use.
    is_fixed: SecondaryMap<Value, bool>,
    /// Each statement, with the number of its block.
    steps: Vec<(&'f StmtKind, u32)>,
    /// The next statement that may change memory.
    next_write: u32,
    /// The next statement that an effect cannot move past.
    next_obstacle: u32,
}

/// The statements of a block that can run.
pub(super) fn live(block: &Block) -> &[Stmt] {
    let leaves = |stmt: &Stmt| {
        matches!(stmt.kind, StmtKind::Break(_) | StmtKind::Return(_) | StmtKind::Trap { .. })
    };
    block.0.iter().position(leaves).map_or(&block.0, |last| &block.0[..=last])
}

impl<'f> Plan<'f> {
    pub fn new(function: &'f Function) -> Plan<'f> {
        let mut plan = Plan { next_write: NEVER, next_obstacle: NEVER, ..Plan::default() };
        for (id, variable) in &function.variables {
            plan.variables[id].is_in_memory = variable.space != Space::Private;
        }
        plan.number(function, &function.body, &mut 0);
        (0..plan.steps.len() as u32).rev().for_each(|at| plan.step(function, at));
        plan.merge_params(function);
        plan
    }

    /// Whether a pointer parameter can keep its `const` without a cast anywhere.
    pub fn is_only_read(&self, param: Value) -> bool {
        match self.param_variables[param].map(|id| self.variables[id]) {
            Some(variable) => !variable.escapes && !variable.is_in_memory,
            None => self.uses[param].reads == self.uses[param].count,
        }
    }

    fn number(&mut self, function: &Function, block: &'f Block, blocks: &mut u32) {
        let id = *blocks;
        *blocks += 1;
        for stmt in live(block) {
            self.steps.push((&stmt.kind, id));
            if let StmtKind::Let(value, expr) = &stmt.kind {
                self.is_fixed[*value] = match *expr {
                    Expr::Const(_) | Expr::Sampler(_) => true,
                    Expr::GlobalAddress(_) | Expr::Address(_) => true,
                    Expr::Zero => !function.type_of(*value).is_aggregate(),
                    Expr::Splat(_) | Expr::Field { .. } | Expr::Element { .. } => {
                        expr.operands().iter().all(|&operand| self.is_fixed[operand])
                    }
                    _ => false,
                };
                if let Expr::Address(variable) = *expr {
                    self.variables[variable].is_in_memory = true;
                }
            }
            stmt.kind.blocks().for_each(|b| with_stack(|| self.number(function, b, blocks)));
            if let StmtKind::Loop { label, .. } = stmt.kind {
                self.loop_ends[label] = self.steps.len() as u32;
            }
        }
    }

    fn step(&mut self, function: &Function, at: u32) {
        let (kind, block) = self.steps[at as usize];
        let mut context = Uses { block, latest: at, ..Uses::default() };
        let mut is_read = false;
        if let StmtKind::Let(value, _) | StmtKind::Call { result: Some(value), .. } = *kind {
            let uses = self.uses[value];
            self.fates[value] = self.fate(function, value, at);
            match self.fates[value] {
                Fate::Dead => return,
                Fate::Folded(_) => {
                    // Nothing lies between an effect and its use, so its operands stay where it is.
                    let latest = if has_effect(kind) { at } else { uses.latest };
                    let is_repeated = uses.is_repeated || uses.count > 1;
                    context = Uses { block, latest, is_repeated, depth: uses.depth + 1, ..uses };
                    is_read = uses.reads == uses.count;
                }
                Fate::Discarded | Fate::Named => {}
            }
        }
        self.note_operands(kind, context, is_read);
        if let StmtKind::Let(component, Expr::Element { pointer, .. }) = *kind
            && self.uses[component].accesses == self.uses[component].count
        {
            self.uses[pointer].accesses += 1;
        }
        self.note_variable(function, at, context.latest, is_read);
        let (reads, writes) = match *kind {
            StmtKind::Let(_, Expr::Get(id)) => (self.variables[id].is_in_memory, false),
            StmtKind::Let(_, Expr::Load { access, .. }) => (true, access.volatile),
            StmtKind::Let(_, Expr::ReadImage { .. }) => (true, false),
            StmtKind::Let(..) => (false, has_effect(kind)),
            StmtKind::Set(id, _) => (true, self.variables[id].is_in_memory),
            StmtKind::Declare(_) | StmtKind::Unsequenced(_) => (false, false),
            StmtKind::If { .. } | StmtKind::Block { .. } | StmtKind::Loop { .. } => (true, false),
            StmtKind::Break(_) | StmtKind::Return(_) | StmtKind::Trap { .. } => (true, false),
            _ => (true, true),
        };
        if writes {
            self.next_write = at;
        }
        if reads || writes {
            self.next_obstacle = at;
        }
    }

    fn fate(&self, function: &Function, value: Value, at: u32) -> Fate<'f> {
        let ((kind, block), uses) = (self.steps[at as usize], self.uses[value]);
        if uses.count == 0 {
            return if has_effect(kind) { Fate::Discarded } else { Fate::Dead };
        }
        let may_move = uses.block == block
            && uses.depth < DEEPEST_FOLD
            && function.values[value].name.is_none();
        let is_once = may_move && uses.count == 1;
        let is_written_once = is_once && !uses.is_repeated;
        let memory_holds = is_written_once && self.next_write >= uses.latest;
        let folds = match kind {
            _ if self.is_fixed[value] => true,
            StmtKind::Let(_, expr) if !has_effect(kind) => match *expr {
                Expr::Get(id) if self.variables[id].is_in_memory => memory_holds,
                Expr::Get(id) => {
                    let holds = self.variables[id].next_set.is_none_or(|set| set >= uses.latest);
                    holds && uses.block == block
                }
                Expr::Load { .. } | Expr::ReadImage { .. } => memory_holds,
                Expr::Zero => uses.sets + uses.stores == uses.count,
                Expr::Insert { .. } => is_once && uses.sets == 1,
                // A few accesses are usually one compound assignment, or one swizzle.
                Expr::Offset { .. } | Expr::Element { .. } | Expr::Field { .. } => {
                    let is_few = uses.count <= MOST_REPEATS && uses.accesses == uses.count;
                    is_once || (may_move && is_few && !uses.is_repeated)
                }
                _ => is_once,
            },
            _ => is_written_once && !uses.is_lazy && self.next_obstacle >= uses.latest,
        };
        if folds { Fate::Folded(kind) } else { Fate::Named }
    }

    fn note_operands(&mut self, kind: &StmtKind, context: Uses, is_read: bool) {
        let is_lazy = matches!(kind, StmtKind::Let(_, Expr::Op(Op::Choose | Op::And | Op::Or, _)));
        for operand in kind.operands() {
            let uses = &mut self.uses[operand];
            let agrees = uses.count == 0 || uses.block == context.block;
            uses.block = if agrees { context.block } else { NEVER };
            uses.count += 1;
            uses.latest = uses.latest.max(context.latest);
            uses.depth = uses.depth.max(context.depth);
            uses.is_lazy |= is_lazy || context.is_lazy;
            uses.is_repeated |= context.is_repeated;
        }
        match *kind {
            StmtKind::Set(_, value) => self.uses[value].sets += 1,
            StmtKind::Store { pointer, value, access } => {
                self.uses[pointer].accesses += 1;
                self.uses[value].stores += u32::from(!access.volatile);
            }
            StmtKind::Let(_, Expr::Load { pointer, .. }) => {
                self.uses[pointer].accesses += 1;
                self.uses[pointer].reads += 1;
            }
            StmtKind::Let(
                _,
                Expr::Offset { pointer, .. }
                | Expr::Element { pointer, .. }
                | Expr::Field { pointer, .. },
            ) => self.uses[pointer].reads += u32::from(is_read),
            _ => {}
        }
    }

    fn note_variable(&mut self, function: &Function, at: u32, evaluated: u32, is_read: bool) {
        let (kind, block) = self.steps[at as usize];
        let (StmtKind::Let(_, Expr::Get(id) | Expr::Address(id))
        | StmtKind::Set(id, _)
        | StmtKind::Declare(id)) = *kind
        else {
            return;
        };
        let variable = &mut self.variables[id];
        match kind {
            StmtKind::Declare(_) => {
                let first = variable.next_mention.map(|at| self.steps[at as usize]);
                variable.is_declared_late = function.variables[id].space == Space::Private
                    && matches!(first, Some((StmtKind::Set(..), within)) if within == block);
                return;
            }
            StmtKind::Set(..) => variable.next_set = Some(at),
            _ => variable.escapes |= !is_read,
        }
        variable.next_mention = Some(at);
        variable.last_use = variable.last_use.max(evaluated);
    }

    /// C's parameters are variables, so one that is only copied to a variable can be that variable.
    fn merge_params(&mut self, function: &Function) {
        let mut is_param = SecondaryMap::new();
        function.params.iter().for_each(|param| is_param[param.value] = true);
        for (id, variable) in &function.variables {
            let plan = &mut self.variables[id];
            if let Some((&StmtKind::Set(_, value), 0)) =
                plan.next_mention.map(|at| self.steps[at as usize])
                && (is_param[value] && self.uses[value].count == 1)
                && (plan.is_declared_late && variable.align == 1)
                && !(plan.is_in_memory && variable.ty == refkern_ir::Type::BOOL)
            {
                plan.param = Some(value);
                self.param_variables[value] = Some(id);
            }
        }
    }
}

fn has_effect(kind: &StmtKind) -> bool {
    match kind {
        StmtKind::Let(_, Expr::Load { access, .. }) => access.volatile,
        StmtKind::Let(_, Expr::AtomicLoad { .. }) => true,
        StmtKind::Let(_, expr) => {
            let effects = expr.effects();
            effects.writes || effects.converges() || effects.prints
        }
        _ => true,
    }
}
