//! Runs the few statements that these tests write, on `u32`s.

use std::collections::HashMap;

use refkern_ir::{Block, Expr, FunctionId, Label, Module, Op, StmtKind, Value, VariableId};

pub fn call(module: &Module, id: FunctionId, args: &[u32]) -> u32 {
    let function = &module.functions[id];
    let values = function.params.iter().map(|param| param.value).zip(args.iter().copied());
    let mut frame = Frame { module, values: values.collect(), variables: HashMap::new() };
    match frame.run(&function.body) {
        Err(Leaving::Return(result)) => result,
        _ => panic!("`{}` returned nothing", function.name),
    }
}

enum Leaving {
    Break(Label),
    Return(u32),
}

struct Frame<'a> {
    module: &'a Module,
    values: HashMap<Value, u32>,
    variables: HashMap<VariableId, u32>,
}

impl Frame<'_> {
    fn run(&mut self, block: &Block) -> Result<(), Leaving> {
        for stmt in &block.0 {
            let operands: Vec<u32> = stmt.kind.operands().iter().map(|x| self.values[x]).collect();
            match &stmt.kind {
                StmtKind::Let(value, expr) => {
                    self.values.insert(*value, self.expr(expr, &operands));
                }
                StmtKind::Call { result: Some(value), function, .. } => {
                    self.values.insert(*value, call(self.module, *function, &operands));
                }
                StmtKind::Declare(id) => _ = self.variables.insert(*id, 0),
                StmtKind::Set(id, _) => _ = self.variables.insert(*id, operands[0]),
                StmtKind::If { then, .. } if operands[0] != 0 => self.run(then)?,
                StmtKind::If { otherwise, .. } => self.run(otherwise)?,
                StmtKind::Block { label, body } | StmtKind::Loop { label, body } => loop {
                    match self.run(body) {
                        Ok(()) if matches!(stmt.kind, StmtKind::Loop { .. }) => {}
                        Ok(()) => break,
                        Err(Leaving::Break(left)) if left == *label => break,
                        Err(other) => return Err(other),
                    }
                },
                StmtKind::Break(label) => return Err(Leaving::Break(*label)),
                StmtKind::Return(_) => return Err(Leaving::Return(operands[0])),
                other => panic!("unexpected {other:?}"),
            }
        }
        Ok(())
    }

    fn expr(&self, expr: &Expr, operands: &[u32]) -> u32 {
        match (expr, operands) {
            (Expr::Const(bits), _) => *bits as u32,
            (Expr::Get(id), _) => self.variables[id],
            (Expr::Op(Op::Add, _), &[x, y]) => x.wrapping_add(y),
            (Expr::Op(Op::Mul, _), &[x, y]) => x.wrapping_mul(y),
            (Expr::Op(Op::Shr, _), &[x, y]) => x >> y,
            (Expr::Op(Op::Eq, _), &[x, y]) => (x == y).into(),
            (Expr::Op(Op::Le, _), &[x, y]) => (x <= y).into(),
            _ => panic!("unexpected {expr:?}"),
        }
    }
}
