//! What lowering must know of a function beforehand.

use cranelift_entity::SecondaryMap;
use refkern_ir::{
    Block, Collective, Expr, Function, Module, Op, OperandMark, Scalar, Shape, Space, Stmt,
    StmtKind, Type, Value, VariableId, with_stack,
};
use rustc_hash::FxHashSet;

use super::Origin;

/// The integers that are made straight from a truth that a group function gives: that of a
/// collective, or one bit of a ballot.
pub(super) fn votes(module: &Module) -> FxHashSet<Origin> {
    let mut votes = FxHashSet::default();
    for (id, function) in &module.functions {
        let (mut given, mut ballots) = (FxHashSet::default(), FxHashSet::default());
        function.body.visit(&mut |stmt| {
            let StmtKind::Let(value, ref expr) = stmt.kind else { return };
            let is_of_ballot = || expr.operands().first().is_some_and(|x| ballots.contains(x));
            match *expr {
                Expr::Collective { op: Collective::Uniform, .. } => ballots.insert(value),
                Expr::Swizzle(..) | Expr::Bitcast(_) | Expr::Op(Op::And, _) if is_of_ballot() => {
                    ballots.insert(value)
                }
                Expr::Op(Op::Ne, _) if is_of_ballot() => given.insert(value),
                Expr::Collective { .. } | Expr::Poison { .. } => given.insert(value),
                Expr::Convert(from, _) if given.contains(&from) => {
                    let types = [from, value].map(|each| function.type_of(each));
                    types == [Type::BOOL, Type::I32] && votes.insert((id, value))
                }
                _ => false,
            };
        });
    }
    votes
}

/// Statements are numbered from 1, in the order that they are written.
#[derive(Default)]
pub(super) struct Survey<'a> {
    definitions: SecondaryMap<Value, Option<(u32, &'a Expr)>>,
    /// The last statement that needs each value, or 0.
    last_uses: SecondaryMap<Value, u32>,
    changes: SecondaryMap<VariableId, Vec<u32>>,
    in_memory: SecondaryMap<VariableId, bool>,
    /// The values that a variable is set to, or that are returned, on one side of a branch.
    chosen: SecondaryMap<Value, bool>,
    /// The values that a `vstore_half` stores.
    stored_halves: SecondaryMap<Value, bool>,
    pub compares_floats: bool,
    count: u32,
    declarations: SecondaryMap<VariableId, u32>,
    /// The innermost `If` around the current statement, or 0.
    branch: u32,
    /// For each operation whose operands the current statement is within, the outermost first: the
    /// statements at which its first operand and its current one start.
    operations: Vec<(u32, u32)>,
    reads: SecondaryMap<VariableId, Vec<u32>>,
    /// The first and the last statement of each loop around the current one, the outermost first.
    loops: Vec<(u32, u32)>,
}

impl<'a> Survey<'a> {
    pub fn of(function: &'a Function) -> Survey<'a> {
        let mut survey = Survey::default();
        for (id, variable) in &function.variables {
            survey.in_memory[id] = variable.space == Space::Local || variable.ty.is_aggregate();
        }
        survey.block(&function.body);
        function.body.visit(&mut |stmt| {
            if let StmtKind::Let(_, Expr::Op(op, args)) = &stmt.kind
                && op.info().result == Shape::Truth
            {
                let scalar = function.type_of(args[0]).scalar();
                survey.compares_floats |= scalar.is_some_and(Scalar::is_float);
            }
        });
        survey
    }

    pub fn is_in_memory(&self, variable: VariableId) -> bool {
        self.in_memory[variable]
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.last_uses[value] != 0
    }

    pub fn is_chosen(&self, value: Value) -> bool {
        self.chosen[value]
    }

    /// Whether this value is the conversion of a `vload_half` or a `vstore_half`.
    pub fn is_half_access(&self, value: Value) -> bool {
        let Some(&Expr::Convert(from, _)) = self.definition(value) else { return false };
        self.stored_halves[value]
            || matches!(self.definition(from), Some(Expr::Load { access, .. }) if access.converts_half)
    }

    /// Whether this pointer is taken straight from a member or an element.
    pub fn is_part(&self, pointer: Value) -> bool {
        matches!(self.definition(pointer), Some(Expr::Field { .. } | Expr::Element { .. }))
    }

    /// The pointers to whatever this one is taken from a part of, the innermost first, each with
    /// the expression that takes the part.
    pub fn wholes(&self, mut pointer: Value) -> Vec<(Value, &'a Expr)> {
        let mut wholes = Vec::new();
        while let Some(expr) = self.definition(pointer) {
            pointer = match *expr {
                Expr::Field { pointer, .. } | Expr::Element { pointer, .. } => {
                    wholes.push((pointer, expr));
                    pointer
                }
                Expr::Offset { pointer, .. }
                | Expr::Bitcast(pointer)
                | Expr::CastSpace { pointer, .. } => pointer,
                _ => break,
            };
        }
        wholes
    }

    fn definition(&self, value: Value) -> Option<&'a Expr> {
        self.definitions[value].map(|(_, expr)| expr)
    }

    /// Whether the variable keeps what this value read from it, for as long as the value is needed.
    /// The value can then be the variable's own registers, and what a branch learns of one holds
    /// for the other.
    pub fn outlasts(&self, variable: VariableId, value: Value) -> bool {
        let read_at = self.definitions[value].map_or(0, |(at, _)| at);
        let changes = &self.changes[variable];
        let next_change = changes.get(changes.partition_point(|&at| at < read_at));
        next_change.is_none_or(|&at| at >= self.last_uses[value])
    }

    /// A condition without its negations, and whether that holds when the condition does.
    pub fn plain_condition(&self, mut condition: Value) -> (Value, bool) {
        let mut holds = true;
        while let Some((_, Expr::Op(Op::Not, args))) = self.definitions[condition] {
            (condition, holds) = (args[0], !holds);
        }
        (condition, holds)
    }

    /// The comparison that gave this value, if one did.
    pub fn comparison(&self, value: Value) -> Option<(Op, Value, Value)> {
        use Op::{Eq, Ge, Gt, Le, Lt, Ne};
        match self.definitions[value]?.1 {
            Expr::Op(op @ (Eq | Ne | Lt | Le | Gt | Ge), args) => Some((*op, args[0], args[1])),
            _ => None,
        }
    }

    fn block(&mut self, block: &'a Block) {
        block.0.iter().for_each(|stmt| with_stack(|| self.statement(stmt)));
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        self.count += 1;
        if !matches!(stmt.kind, StmtKind::If { .. }) {
            stmt.kind.operands().into_iter().for_each(|value| self.need(value));
        }
        match stmt.kind {
            StmtKind::Let(value, ref expr) => {
                self.definitions[value] = Some((self.count, expr));
                match *expr {
                    Expr::Address(variable) => self.in_memory[variable] = true,
                    Expr::Get(variable) => {
                        self.in_memory[variable] |= self.is_unsequenced(&self.changes[variable]);
                        self.reads[variable].push(self.count);
                    }
                    _ => {}
                }
            }
            StmtKind::Declare(variable) => {
                self.declarations[variable] = self.count;
                self.changes[variable].push(self.count);
            }
            StmtKind::Set(variable, value) => {
                self.in_memory[variable] |= self.is_unsequenced(&self.changes[variable])
                    || self.is_unsequenced(&self.reads[variable]);
                self.chosen[value] |= self.declarations[variable] < self.branch;
                self.changes[variable].push(self.count);
            }
            StmtKind::Return(Some(value)) => self.chosen[value] |= self.branch != 0,
            StmtKind::Store { pointer, value, access } => {
                self.stored_halves[value] |= access.converts_half;
                self.wholes(pointer).into_iter().for_each(|(whole, _)| self.need(whole));
            }
            StmtKind::Unsequenced(OperandMark::First) => {
                self.operations.push((self.count, self.count));
            }
            StmtKind::Unsequenced(mark) => {
                if let Some((first, _)) = self.operations.pop()
                    && mark == OperandMark::Next
                {
                    self.operations.push((first, self.count));
                }
            }
            StmtKind::If { condition, .. } => {
                let plain = self.plain_condition(condition).0;
                let compared = self.comparison(plain).into_iter().flat_map(|(_, x, y)| [x, y]);
                compared.chain([plain]).for_each(|value| self.need(value));
            }
            StmtKind::Loop { ref body, .. } => {
                let mut end = self.count + 1;
                body.visit(&mut |_| end += 1);
                self.loops.push((self.count, end));
            }
            _ => {}
        }
        let outer = self.branch;
        if matches!(stmt.kind, StmtKind::If { .. }) {
            self.branch = self.count;
        }
        stmt.kind.blocks().for_each(|block| self.block(block));
        self.branch = outer;
        if matches!(stmt.kind, StmtKind::Loop { .. }) {
            self.loops.pop();
        }
    }

    /// Whether one of these statements lies in an operand that is unsequenced with the current
    /// one. A variable that both touch is kept in memory, where such conflicts are found.
    fn is_unsequenced(&self, statements: &[u32]) -> bool {
        self.operations.iter().any(|&(first, current)| {
            let next = statements.get(statements.partition_point(|&at| at < first));
            next.is_some_and(|&at| at < current)
        })
    }

    fn need(&mut self, value: Value) {
        let defined_at = self.definitions[value].map_or(0, |(at, _)| at);
        let entered_since = self.loops.iter().find(|(start, _)| *start > defined_at);
        let until = entered_since.map_or(self.count, |&(_, end)| end);
        self.last_uses[value] = self.last_uses[value].max(until);
    }
}
