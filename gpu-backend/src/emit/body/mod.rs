//! One function's statements, as a tree of C statements.

mod atomics;
mod collectives;
mod convert;
mod expr;
mod memory;
mod ops;

use std::collections::HashMap;

use cranelift_entity::SecondaryMap;
use refkern_ir::{
    Access, Block, Expr, Function, FunctionId, Param, Space, StmtKind, Type, Value, VariableId,
    with_stack,
};

use super::{
    Unit,
    code::Code,
    flow::{self, Condition, Node},
    images,
    names::Namer,
    plan::{Fate, Plan, live},
    survey::LocalVariable,
    types::{Role, qualifier},
};

struct Writer<'a> {
    unit: &'a Unit<'a>,
    id: FunctionId,
    function: &'a Function,
    plan: Plan<'a>,
    namer: Namer<'a>,
    temporaries: usize,
    value_names: SecondaryMap<Value, String>,
    variable_names: SecondaryMap<VariableId, String>,
    /// The parameters that point to local variables.
    borrowed_names: HashMap<LocalVariable, String>,
}

/// The definition of a function.
pub(super) fn define(unit: &Unit, id: FunctionId) -> String {
    let function = &unit.module.functions[id];
    let mut writer = Writer {
        unit,
        id,
        function,
        plan: Plan::new(function),
        namer: unit.names.function_scope(),
        temporaries: 0,
        value_names: SecondaryMap::new(),
        variable_names: SecondaryMap::new(),
        borrowed_names: HashMap::new(),
    };
    unit.span.set(function.span);
    let mut params: Vec<_> = function.params.iter().map(|param| writer.param(param)).collect();
    params.extend(unit.survey.borrowed(id).iter().map(|&local| writer.borrow(local)));
    let mut body = writer.block(&function.body);
    if function.result.is_some() && flow::falls_through(&body) {
        writer.return_zero(&mut body);
    }
    let is_entry = function.kernel.is_some() && !unit.survey.is_split(id);
    let is_unfused = !function.contracts && !unit.is_pinned;
    let pragma = if is_unfused { "    #pragma OPENCL FP_CONTRACT OFF\n" } else { "" };
    let signature = unit.signature(id, is_entry, &params);
    format!("{signature} {{\n{pragma}{}}}\n", flow::print(function, &body))
}

impl Writer<'_> {
    fn param(&mut self, param: &Param) -> String {
        let info = &self.function.values[param.value];
        let variable = self.plan.param_variables[param.value];
        let copy_name = variable.map(|id| self.function.variables[id].name.as_str());
        let name = self.namer.fresh(info.name.as_deref().or(copy_name).unwrap_or(""), "arg");
        variable.into_iter().for_each(|id| self.variable_names[id] = name.clone());
        self.value_names[param.value] = name.clone();
        let Some((space, target)) = self.unit.module.types.pointee(info.ty) else {
            return self.unit.declare(info.ty, Role::Value, "", &name);
        };
        if space == Space::Generic {
            self.unit.leave_1_2();
        }
        let is_const = param.is_const && space != Space::Constant;
        let is_const = is_const && target != Type::Event && self.plan.is_only_read(param.value);
        let qualifiers = qualifier(space).to_owned() + if is_const { "const " } else { "" };
        let restrict = if param.is_restrict { "restrict " } else { "" };
        self.unit.declare(target, Role::Target, &qualifiers, &format!("*{restrict}{name}"))
    }

    fn borrow(&mut self, local: LocalVariable) -> String {
        let variable = self.unit.local_variable(local);
        let name = self.namer.fresh(&variable.name, "shared");
        let param = self.unit.declare(variable.ty, Role::Target, "local ", &format!("*{name}"));
        self.borrowed_names.insert(local, name);
        param
    }

    fn fresh_name(&mut self, wanted: &str) -> String {
        if wanted.is_empty() {
            self.temporaries += 1;
            return self.namer.fresh(&format!("t{}", self.temporaries), "");
        }
        self.namer.fresh(wanted, "")
    }

    fn block(&mut self, block: &Block) -> Vec<Node> {
        let mut nodes = Vec::new();
        for stmt in live(block) {
            self.unit.span.set(stmt.span);
            with_stack(|| self.stmt(&stmt.kind, &mut nodes));
        }
        nodes
    }

    fn stmt(&mut self, kind: &StmtKind, out: &mut Vec<Node>) {
        let effect = |code: Code| Node::Effect(code.to_string());
        let node = match *kind {
            StmtKind::Let(value, _) | StmtKind::Call { result: Some(value), .. } => {
                match (self.plan.fates[value], kind) {
                    (Fate::Dead | Fate::Folded(_), _) => return,
                    (Fate::Named, _) => return self.name_value(value, kind, out),
                    (Fate::Discarded, StmtKind::Let(_, Expr::Load { .. })) => {
                        effect(self.evaluate(kind).cast("void"))
                    }
                    (Fate::Discarded, _) => effect(self.evaluate(kind)),
                }
            }
            StmtKind::Call { .. } => effect(self.evaluate(kind)),
            StmtKind::Declare(id) => {
                let is_borrowed = self.borrowed_names.contains_key(&(self.id, id));
                if is_borrowed || self.plan.variables[id].is_declared_late {
                    return;
                }
                let head = self.declare(id);
                declaration(&self.variable_names[id], head)
            }
            StmtKind::Set(id, value) => return self.set(id, value, out),
            StmtKind::Store { pointer, value, access } => {
                Node::Effect(self.store(&self.target(pointer), value, access))
            }
            StmtKind::If { condition, ref then, ref otherwise } => {
                return self.branch(condition, then, otherwise, out);
            }
            StmtKind::Block { label, ref body } => Node::Block { label, body: self.block(body) },
            StmtKind::Loop { label, ref body } => {
                Node::Loop { label, body: self.block(body), end: self.plan.loop_ends[label] }
            }
            StmtKind::Break(label) => Node::Break(label),
            StmtKind::Return(None) => Node::Return("return".to_owned()),
            StmtKind::Return(Some(value)) => Node::Return(format!("return {}", self.value(value))),
            StmtKind::AtomicStore { pointer, value, ordering } => {
                effect(self.atomic_store(pointer, value, ordering))
            }
            StmtKind::Barrier { flags, scope } => effect(self.barrier(flags, scope)),
            StmtKind::SubGroupBarrier { flags, scope } => {
                effect(self.sub_group_barrier(flags, scope))
            }
            StmtKind::Fence { flags, ordering } => effect(self.fence(flags, ordering)),
            StmtKind::WaitEvents { count, events } => {
                effect(Code::call("wait_group_events", [self.value(count), self.value(events)]))
            }
            // OpenCL C cannot end a work-item, and a kernel that gets here has no defined result.
            StmtKind::Trap { .. } => return self.return_zero(out),
            StmtKind::Unsequenced(_) => return,
            StmtKind::WriteImage { colour, .. } => {
                let args = self.values(&kind.operands());
                effect(images::transfer("write_image", self.ty(colour), args))
            }
        };
        out.push(node);
    }

    fn return_zero(&mut self, out: &mut Vec<Node>) {
        let text = match self.function.result {
            None => "return".to_owned(),
            Some(ty) if ty.is_aggregate() => format!("return {}", self.zeroed(ty, "", out)),
            Some(ty) => format!("return {}", self.unit.zero(ty)),
        };
        out.push(Node::Return(text));
    }

    fn branch(&mut self, test: Value, then: &Block, otherwise: &Block, out: &mut Vec<Node>) {
        let (mut holds, mut fails) = (self.value(test).to_string(), self.negated(test).to_string());
        let (mut then, mut otherwise) = (self.block(then), self.block(otherwise));
        let only_breaks = |nodes: &[Node]| matches!(nodes, [Node::Break(_)]);
        if then.is_empty() || only_breaks(&otherwise) {
            (holds, fails, then, otherwise) = (fails, holds, otherwise, then);
        }
        if otherwise.is_empty() && short_circuit(out.last_mut(), &holds, &then).is_some() {
            return;
        }
        let after = if only_breaks(&then) { std::mem::take(&mut otherwise) } else { Vec::new() };
        out.push(Node::If { condition: Condition { holds, fails }, then, otherwise });
        out.extend(after);
    }

    fn name_value(&mut self, value: Value, kind: &StmtKind, out: &mut Vec<Node>) {
        let info = &self.function.values[value];
        let wanted = info.name.as_deref().unwrap_or("");
        if let StmtKind::Let(_, Expr::Zero) = kind {
            self.value_names[value] = self.zeroed(info.ty, wanted, out);
            return;
        }
        let name = self.fresh_name(wanted);
        let head = self.unit.declare(info.ty, Role::Value, "", &name);
        if let StmtKind::Let(_, Expr::Insert { vector, components, part }) = kind {
            out.push(declaration(&name, format!("{head} = {}", self.value(*vector))));
            let target = expr::swizzle(&Code::atom(&name), info.ty, components);
            out.push(Node::Effect(target.assign(&self.value(*part))));
        } else {
            out.push(declaration(&name, format!("{head} = {}", self.evaluate(kind))));
        }
        self.value_names[value] = name;
    }

    /// Declares an aggregate whose bytes are all zero, padding too, and gives its name.
    fn zeroed(&mut self, ty: Type, wanted: &str, out: &mut Vec<Node>) -> String {
        let name = self.fresh_name(wanted);
        out.push(declaration(&name, self.unit.declare(ty, Role::Value, "", &name)));
        out.push(Node::Effect(self.clear(&Code::atom(&name).prefix("&"), Space::Private, ty)));
        name
    }

    fn declare(&mut self, id: VariableId) -> String {
        let variable = &self.function.variables[id];
        self.variable_names[id] = self.fresh_name(&variable.name);
        let role = if self.is_plain(id) { Role::Value } else { Role::Object };
        self.unit.declare_variable(variable, role, &self.variable_names[id])
    }

    /// Whether a variable has the C type of its values, and is read and set by name.
    fn is_plain(&self, id: VariableId) -> bool {
        match self.function.variables[id].ty {
            Type::Array(..) => false,
            Type::BOOL | Type::Vector(_, 3) => !self.plan.variables[id].is_in_memory,
            _ => true,
        }
    }

    fn set(&mut self, id: VariableId, value: Value, out: &mut Vec<Node>) {
        let plan = self.plan.variables[id];
        if plan.param == Some(value) {
            return;
        }
        if let Fate::Folded(kind @ StmtKind::Let(_, Expr::Insert { vector, components, part })) =
            self.plan.fates[value]
        {
            if matches!(self.folded(*vector), Some(&Expr::Get(source)) if source == id) {
                let target = expr::swizzle(&self.variable(id).code, self.ty(value), components);
                return out.push(Node::Effect(target.assign(&self.value(*part))));
            }
            self.plan.fates[value] = Fate::Named;
            self.name_value(value, kind, out);
        }
        let is_assignment = self.is_plain(id) && !self.is_zero_aggregate(value);
        if plan.is_declared_late && self.variable_names[id].is_empty() {
            let head = self.declare(id);
            if is_assignment {
                let text = format!("{head} = {}", self.value(value));
                let last_use = (!plan.is_in_memory).then_some(plan.last_use);
                let name = self.variable_names[id].clone();
                return out.push(Node::Declaration { name, text, last_use });
            }
            out.push(declaration(&self.variable_names[id], head));
        }
        let lvalue = self.variable(id);
        out.push(Node::Effect(match is_assignment {
            true => lvalue.code.assign(&self.value(value)),
            false => self.store(&lvalue, value, Access::default()),
        }));
    }
}

/// Writes `bool t = a; if (a) t = b;` as `bool t = a && (b);`, and its like for `||`. NVIDIA's
/// compiler makes slower code of the branch.
fn short_circuit(before: Option<&mut Node>, condition: &str, arm: &[Node]) -> Option<()> {
    let (Node::Declaration { name, text, .. }, [Node::Effect(assignment)]) = (before?, arm) else {
        return None;
    };
    let (left, operator) =
        condition.strip_prefix('!').map_or((condition, "&&"), |left| (left, "||"));
    let right = assignment.strip_prefix(&format!("{name} = "))?;
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_whole = left.chars().all(is_in_name)
        && *text == format!("bool {name} = {left}")
        && !right.split(|c| !is_in_name(c)).any(|word| word == name);
    is_whole.then(|| *text += &format!(" {operator} ({right})"))
}

fn declaration(name: &str, text: String) -> Node {
    Node::Declaration { name: name.to_owned(), text, last_use: None }
}
