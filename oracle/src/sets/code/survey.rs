//! What lowering must know of a function beforehand.

use cranelift_entity::SecondaryMap;
use refkern_ir::{Block, Expr, Function, Op, Space, Stmt, StmtKind, Value, VariableId, with_stack};

/// Statements are numbered from 1, in the order that they are written.
#[derive(Default)]
pub(super) struct Survey<'a> {
    definitions: SecondaryMap<Value, Option<(u32, &'a Expr)>>,
    /// The last statement that needs each value, or 0.
    last_uses: SecondaryMap<Value, u32>,
    changes: SecondaryMap<VariableId, Vec<u32>>,
    in_memory: SecondaryMap<VariableId, bool>,
    count: u32,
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
        survey
    }

    pub fn is_in_memory(&self, variable: VariableId) -> bool {
        self.in_memory[variable]
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.last_uses[value] != 0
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
                if let Expr::Address(variable) = *expr {
                    self.in_memory[variable] = true;
                }
            }
            StmtKind::Declare(variable) | StmtKind::Set(variable, _) => {
                self.changes[variable].push(self.count);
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
        stmt.kind.blocks().for_each(|block| self.block(block));
        if matches!(stmt.kind, StmtKind::Loop { .. }) {
            self.loops.pop();
        }
    }

    fn need(&mut self, value: Value) {
        let defined_at = self.definitions[value].map_or(0, |(at, _)| at);
        let entered_since = self.loops.iter().find(|(start, _)| *start > defined_at);
        let until = entered_since.map_or(self.count, |&(_, end)| end);
        self.last_uses[value] = self.last_uses[value].max(until);
    }
}
