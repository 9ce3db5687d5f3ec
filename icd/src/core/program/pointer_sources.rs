//! Where a kernel gets the addresses of memory that it is not passed a pointer to.

use refkern_ir::{Expr, Function, FunctionId, Module, Op, StmtKind, Type, Value, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

/// Each takes in those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PointerSource {
    /// They are in the arguments that are values.
    Values,
    /// They may be in any memory that the kernel reads.
    Memory,
    /// The kernel may compute them.
    Arithmetic,
}

impl PointerSource {
    pub(super) fn of(module: &Module, kernel: FunctionId) -> PointerSource {
        let source = |id| Definitions::of(&module.functions[id], id == kernel).widest_source();
        module.reachable(kernel).into_iter().map(source).max().unwrap_or(PointerSource::Values)
    }
}

struct Definitions<'a> {
    function: &'a Function,
    exprs: FxHashMap<Value, &'a Expr>,
    /// What each variable is set to as a whole.
    sets: FxHashMap<VariableId, Vec<Value>>,
    addressed: FxHashSet<VariableId>,
    /// The parameters, if the host gives them.
    arguments: FxHashSet<Value>,
}

impl<'a> Definitions<'a> {
    fn of(function: &'a Function, is_launched: bool) -> Definitions<'a> {
        let arguments = function.params.iter().filter(|_| is_launched).map(|p| p.value).collect();
        let (exprs, sets, addressed) = Default::default();
        let mut all = Definitions { function, exprs, sets, addressed, arguments };
        function.body.visit(&mut |stmt| match &stmt.kind {
            StmtKind::Let(value, expr) => {
                all.exprs.insert(*value, expr);
                if let Expr::Address(variable) = expr {
                    all.addressed.insert(*variable);
                }
            }
            StmtKind::Set(variable, value) => all.sets.entry(*variable).or_default().push(*value),
            _ => {}
        });
        all
    }

    fn is_pointer(&self, value: Value) -> bool {
        matches!(self.function.type_of(value), Type::Pointer(..))
    }

    fn widest_source(&self) -> PointerSource {
        let mut followed = FxHashSet::default();
        let pointers = self.exprs.iter().filter(|(value, _)| self.is_pointer(**value));
        let sources = pointers.map(|(_, expr)| match **expr {
            Expr::Load { pointer, .. } | Expr::AtomicLoad { pointer, .. } => {
                self.source_in(self.variable_of(pointer), PointerSource::Memory)
            }
            Expr::Get(variable) if self.addressed.contains(&variable) => PointerSource::Memory,
            Expr::Bitcast(number) => self.source_of_number(number, &mut followed),
            _ => PointerSource::Values,
        });
        sources.max().unwrap_or(PointerSource::Values)
    }

    /// Of what is loaded from this variable, or with none from anywhere. Unless the variable holds
    /// an argument, that is `otherwise`.
    fn source_in(&self, variable: Option<VariableId>, otherwise: PointerSource) -> PointerSource {
        match variable.map(|variable| self.sets.get(&variable).map(Vec::as_slice)) {
            None => PointerSource::Memory,
            Some(Some([only])) if self.arguments.contains(only) => PointerSource::Values,
            Some(_) => otherwise,
        }
    }

    /// Leaves out the values that have been `followed` already.
    fn source_of_number(&self, number: Value, followed: &mut FxHashSet<Value>) -> PointerSource {
        let (mut widest, mut pending) = (PointerSource::Values, vec![number]);
        while let Some(value) = pending.pop() {
            if self.is_pointer(value) || self.arguments.contains(&value) || !followed.insert(value)
            {
                continue;
            }
            match self.exprs.get(&value) {
                Some(Expr::Zero | Expr::Const(0)) => {}
                Some(Expr::Bitcast(from)) => pending.push(*from),
                Some(Expr::Op(Op::Choose, operands)) => {
                    let ty = self.function.type_of(value);
                    pending
                        .extend(operands.iter().filter(|&&one| self.function.type_of(one) == ty));
                }
                Some(Expr::Get(variable)) if !self.addressed.contains(variable) => {
                    pending.extend(self.sets.get(variable).into_iter().flatten());
                }
                Some(&&(Expr::Load { pointer, .. } | Expr::AtomicLoad { pointer, .. })) => {
                    let variable = self.variable_of(pointer);
                    widest = widest.max(self.source_in(variable, PointerSource::Arithmetic));
                }
                _ => return PointerSource::Arithmetic,
            }
        }
        widest
    }

    /// The variable that a pointer plainly leads into.
    fn variable_of(&self, mut pointer: Value) -> Option<VariableId> {
        loop {
            pointer = match **self.exprs.get(&pointer)? {
                Expr::Address(variable) => return Some(variable),
                Expr::Bitcast(from)
                | Expr::CastSpace { pointer: from, .. }
                | Expr::Offset { pointer: from, .. }
                | Expr::Element { pointer: from, .. }
                | Expr::Field { pointer: from, .. } => from,
                _ => return None,
            };
        }
    }
}
