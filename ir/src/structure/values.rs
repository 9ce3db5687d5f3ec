//! Carries values in variables to the uses that structuring has put outside their blocks.

use std::mem;

use rustc_hash::FxHashMap;

use crate::{
    Block, Expr, Function, Space, Stmt, StmtKind, Value, Variable, VariableId, with_stack,
};

pub fn carry(body: &mut Block, function: &mut Function) {
    let mut carrier = Carrier {
        function,
        is_visible: FxHashMap::default(),
        variables: FxHashMap::default(),
        declarations: Vec::new(),
    };
    carrier.replace_uses(body);
    if !carrier.declarations.is_empty() {
        carrier.store_definitions(body);
        body.0.splice(..0, carrier.declarations);
    }
}

struct Carrier<'a> {
    function: &'a mut Function,
    /// Has no entry for a value that is defined before the graph.
    is_visible: FxHashMap<Value, bool>,
    variables: FxHashMap<Value, VariableId>,
    declarations: Vec<Stmt>,
}

impl Carrier<'_> {
    fn replace_uses(&mut self, block: &mut Block) {
        let mut defined = Vec::new();
        for mut stmt in mem::take(&mut block.0) {
            let span = stmt.span;
            stmt.kind.change_operands(|operand| {
                if self.is_visible.get(operand) != Some(&false) {
                    return;
                }
                let Some(info) = self.function.values.get(*operand).cloned() else { return };
                let variable = *self.variables.entry(*operand).or_insert_with(|| {
                    let name = info.name.as_deref().unwrap_or("");
                    let variable =
                        Variable { span, ..Variable::new(name, info.ty, Space::Private) };
                    let id = self.function.variables.push(variable);
                    self.declarations.push(Stmt { kind: StmtKind::Declare(id), span });
                    id
                });
                *operand = self.function.values.push(info);
                block.0.push(Stmt { kind: StmtKind::Let(*operand, Expr::Get(variable)), span });
            });
            for inner in stmt.kind.blocks_mut() {
                with_stack(|| self.replace_uses(inner));
            }
            if let Some(value) = stmt.kind.result() {
                self.is_visible.insert(value, true);
                defined.push(value);
            }
            block.0.push(stmt);
        }
        self.is_visible.extend(defined.into_iter().map(|value| (value, false)));
    }

    fn store_definitions(&self, block: &mut Block) {
        for mut stmt in mem::take(&mut block.0) {
            stmt.kind.blocks_mut().for_each(|inner| with_stack(|| self.store_definitions(inner)));
            let (result, span) = (stmt.kind.result(), stmt.span);
            block.0.push(stmt);
            if let Some((&value, &variable)) = result.and_then(|x| self.variables.get_key_value(&x))
            {
                block.0.push(Stmt { kind: StmtKind::Set(variable, value), span });
            }
        }
    }
}
