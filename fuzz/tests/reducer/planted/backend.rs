//! A compiler with one bug: it rewrites the IR wrongly, and then the interpreter runs that.

use std::collections::HashMap;

use refkern_interpreter::Interpreter;
use refkern_ir::{
    Block, Builder, Expr, FunctionId, Label, Module, Op, Space, StmtKind, Type, Value,
};
use refkern_runtime::backend::{Backend, DeviceInfo, Error, Executable, Program, Result};

/// Looks at one statement, and may change it or write others before it. What it returns means
/// nothing; it is there for `?`.
pub type Rule = fn(&mut Site<'_, '_>, &mut StmtKind) -> Option<()>;

pub struct Miscompiler(pub Rule, pub Interpreter);

impl Backend for Miscompiler {
    fn info(&self) -> &DeviceInfo {
        self.1.info()
    }

    fn compile(&self, program: &Program, kernel: FunctionId) -> Result<Box<dyn Executable>> {
        let mut module = Module::clone(program.module());
        for id in module.reachable(kernel) {
            let function = module.functions[id].clone();
            let (body, mut builder) = (function.body.clone(), Builder::new(&mut module, function));
            let mut known = Known::default();
            builder.function.body = rewritten(&mut builder, &mut known, body, self.0);
            module.functions[id] = builder.function;
            known.failure.map_or(Ok(()), Err)?;
        }
        self.1.compile(&module.verify().expect("a rule keeps the IR valid").into(), kernel)
    }
}

/// What encloses a statement.
#[derive(Clone, Copy, PartialEq)]
pub enum Frame {
    Branch,
    Block(Label),
    /// The block that `continue` leaves.
    Body(Label),
    Loop(Label),
}

#[derive(Default)]
pub struct Known {
    definitions: HashMap<Value, Expr>,
    results: Vec<Value>,
    /// The outermost comes first.
    pub frames: Vec<Frame>,
    /// How many barriers are written above.
    pub barriers: usize,
    /// Makes the compiler give up.
    pub failure: Option<Error>,
}

pub struct Site<'a, 'm> {
    pub b: &'a mut Builder<'m>,
    pub known: &'a mut Known,
    pub is_dropped: bool,
    pub after: Vec<StmtKind>,
}

fn rewritten(b: &mut Builder<'_>, known: &mut Known, block: Block, rule: Rule) -> Block {
    let outer = b.span;
    let rewrite_all = |b: &mut Builder<'_>| {
        for mut stmt in block.0 {
            known.frames.push(match stmt.kind {
                StmtKind::Loop { label, .. } => Frame::Loop(label),
                StmtKind::Block { label, .. } if stmt.span == outer => Frame::Body(label),
                StmtKind::Block { label, .. } => Frame::Block(label),
                _ => Frame::Branch,
            });
            for inner in stmt.kind.blocks_mut() {
                b.span = stmt.span;
                *inner = rewritten(b, known, std::mem::take(inner), rule);
            }
            known.frames.pop();
            b.span = stmt.span;
            let mut site = Site { b, known, is_dropped: false, after: Vec::new() };
            rule(&mut site, &mut stmt.kind);
            let Site { is_dropped, after, .. } = site;
            match &stmt.kind {
                StmtKind::Let(value, expr) => _ = known.definitions.insert(*value, expr.clone()),
                StmtKind::Call { result, .. } => known.results.extend(result),
                StmtKind::Barrier { .. } => known.barriers += 1,
                _ => {}
            }
            (!is_dropped)
                .then_some(stmt.kind)
                .into_iter()
                .chain(after)
                .for_each(|kind| b.push(kind));
        }
    };
    b.capture(rewrite_all).0
}

impl Site<'_, '_> {
    pub fn definition(&self, value: Value) -> Option<Expr> {
        self.known.definitions.get(&value).cloned()
    }

    pub fn is_result_of_call(&self, value: Value) -> bool {
        self.known.results.contains(&value)
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.definition(value)? {
            Expr::Const(bits) => Some(bits),
            Expr::Splat(component) => self.constant(component),
            _ => None,
        }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.b.type_of(value)
    }

    pub fn pointee(&self, pointer: Value) -> Option<(Space, Type)> {
        self.b.module.types.pointee(self.ty(pointer))
    }

    pub fn loops(&self) -> Vec<Label> {
        let label =
            |frame: &Frame| if let Frame::Loop(label) = frame { Some(*label) } else { None };
        self.known.frames.iter().filter_map(label).collect()
    }

    pub fn is_in_branch(&self) -> bool {
        self.known.frames.contains(&Frame::Branch)
    }

    pub fn is_in_helper(&self) -> bool {
        self.b.function.kernel.is_none()
    }
}

pub fn when(holds: bool) -> Option<()> {
    if holds { Some(()) } else { None }
}

/// The expression of a statement that applies one of `ops`, with that op and its operands.
pub fn applying<'s>(stmt: &'s mut StmtKind, ops: &[Op]) -> Option<(&'s mut Expr, Op, Vec<Value>)> {
    let StmtKind::Let(_, expr) = stmt else { return None };
    let Expr::Op(op, operands) = expr.clone() else { return None };
    ops.contains(&op).then(|| (expr, op, operands.to_vec()))
}

pub fn op(op: Op, operands: &[Value]) -> Expr {
    Expr::Op(op, operands.into())
}
