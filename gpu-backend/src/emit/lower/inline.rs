//! Replaces calls by the bodies of the functions that they call.

use std::collections::{HashMap, HashSet};

use refkern_ir::{
    Block, Builder, Expr, FunctionId, Label, Module, Space, Stmt, StmtKind, Value, VariableId,
    with_stack,
};

use super::edit::{Change, rewrite};
use crate::emit::plan::live;

/// Inlines the `chosen` functions of `source` wherever the kernels reach them in its copy `module`.
pub(super) fn inline(
    source: &Module,
    module: &mut Module,
    kernels: &[FunctionId],
    chosen: &HashSet<FunctionId>,
) {
    if chosen.is_empty() {
        return;
    }
    let reached = kernels.iter().flat_map(|&kernel| source.reachable(kernel));
    let callers: HashSet<_> = reached.filter(|id| !chosen.contains(id)).collect();
    for id in source.functions.keys().filter(|id| callers.contains(id) || kernels.contains(id)) {
        let mut inliner = Inliner { source, chosen, locals: HashMap::new(), outermost: Vec::new() };
        rewrite(module, id, |b, kind| match kind {
            StmtKind::Call { function, args, .. } if chosen.contains(function) => {
                inliner.call(b, *function, args).map_or(Change::Remove, Change::Replace)
            }
            _ => Change::Keep,
        });
        module.functions[id].body.0.splice(..0, inliner.outermost);
    }
}

struct Inliner<'a> {
    source: &'a Module,
    chosen: &'a HashSet<FunctionId>,
    /// A called kernel's local variables, of which a work-group has one however often it calls.
    locals: HashMap<(FunctionId, VariableId), VariableId>,
    /// Their declarations.
    outermost: Vec<Stmt>,
}

/// The caller's names for what one call of a function defines.
struct Frame {
    callee: FunctionId,
    values: HashMap<Value, Value>,
    variables: HashMap<VariableId, VariableId>,
    labels: HashMap<Label, Label>,
    /// The block that a return leaves, and the variable that it sets.
    exit: Option<(Label, Option<VariableId>)>,
}

impl Inliner<'_> {
    fn call(&mut self, b: &mut Builder, id: FunctionId, args: &[Value]) -> Option<Value> {
        let callee = &self.source.functions[id];
        b.function.contracts &= callee.contracts;
        let values = callee.params.iter().map(|param| param.value).zip(args.iter().copied());
        let (variables, labels) = Default::default();
        let mut frame =
            Frame { callee: id, values: values.collect(), variables, labels, exit: None };
        let (body, mut returns) = (live(&callee.body), 0);
        callee
            .body
            .visit(&mut |stmt| returns += u32::from(matches!(stmt.kind, StmtKind::Return(_))));
        match body {
            [rest @ .., Stmt { kind: StmtKind::Return(value), .. }] if returns == 1 => {
                self.copy(b, rest, &mut frame);
                value.map(|value| frame.values[&value])
            }
            _ if returns == 0 => {
                self.copy(b, body, &mut frame);
                callee.result.map(|ty| b.zero(ty))
            }
            _ => {
                let zero = callee.result.map(|ty| b.zero(ty));
                let result = zero.map(|zero| b.variable("result", zero));
                b.block(|b, label| {
                    frame.exit = Some((label, result));
                    self.copy(b, body, &mut frame);
                });
                result.map(|result| b.get(result))
            }
        }
    }

    fn copy(&mut self, b: &mut Builder, stmts: &[Stmt], frame: &mut Frame) {
        for stmt in stmts {
            b.span = stmt.span;
            if let Some(kind) = with_stack(|| self.copied(b, &stmt.kind, frame)) {
                b.function.body.0.push(Stmt { kind, span: stmt.span });
            }
        }
    }

    fn block(&mut self, b: &mut Builder, block: &Block, frame: &mut Frame) -> Block {
        b.capture(|b| self.copy(b, live(block), frame)).0
    }

    /// The statement in the caller's names, unless all that stands for it is already appended.
    fn copied(&mut self, b: &mut Builder, kind: &StmtKind, frame: &mut Frame) -> Option<StmtKind> {
        let callee = &self.source.functions[frame.callee];
        let mut kind = match kind {
            StmtKind::If { condition, then, otherwise } => {
                let (then, otherwise) =
                    (self.block(b, then, frame), self.block(b, otherwise, frame));
                return Some(StmtKind::If { condition: frame.values[condition], then, otherwise });
            }
            StmtKind::Block { label: old, body } | StmtKind::Loop { label: old, body } => {
                let label = b.label(&callee.labels[*old]);
                frame.labels.insert(*old, label);
                let body = self.block(b, body, frame);
                return Some(match kind {
                    StmtKind::Loop { .. } => StmtKind::Loop { label, body },
                    _ => StmtKind::Block { label, body },
                });
            }
            _ => kind.clone(),
        };
        kind.change_operands(|value| *value = frame.values[value]);
        match &mut kind {
            StmtKind::Call { result, function, args } if self.chosen.contains(function) => {
                let value = self.call(b, *function, args);
                frame.values.extend(result.zip(value));
                return None;
            }
            StmtKind::Return(value) => {
                let (label, result) = frame.exit?;
                result.zip(*value).into_iter().for_each(|(result, value)| b.set(result, value));
                return Some(StmtKind::Break(label));
            }
            StmtKind::Declare(id) => return self.declare(b, *id, frame),
            StmtKind::Break(label) => *label = frame.labels[label],
            StmtKind::Set(id, _) | StmtKind::Let(_, Expr::Get(id) | Expr::Address(id)) => {
                *id = frame.variables[id];
            }
            _ => {}
        }
        if let StmtKind::Let(result, _) | StmtKind::Call { result: Some(result), .. } = &mut kind {
            let own = b.function.values.push(callee.values[*result].clone());
            frame.values.insert(*result, own);
            *result = own;
        }
        Some(kind)
    }

    fn declare(&mut self, b: &mut Builder, id: VariableId, frame: &mut Frame) -> Option<StmtKind> {
        let variable = &self.source.functions[frame.callee].variables[id];
        if variable.space == Space::Private {
            let own = b.function.variables.push(variable.clone());
            frame.variables.insert(id, own);
            return Some(StmtKind::Declare(own));
        }
        let own = self.locals.entry((frame.callee, id)).or_insert_with(|| {
            let own = b.function.variables.push(variable.clone());
            self.outermost.push(Stmt { kind: StmtKind::Declare(own), span: variable.span });
            own
        });
        frame.variables.insert(id, *own);
        None
    }
}
