//! Makes each use of an image or a sampler name the parameter or the constant that it comes from.
//!
//! OpenCL C keeps these *handles* out of variables, structs and results. So wherever the IR holds
//! one, a number stands for it. A use that several handles may reach branches on that number.

use std::collections::HashMap;

use refkern_ir::{
    Builder, Expr, Function, FunctionId, Module, Op, Sampler, StmtKind, Type, Value, VariableId,
};

use super::edit::{Change, change_types, rewrite};
use crate::emit::{EmitError, located};

/// A use is written once for each image and sampler that may meet there, up to this often.
const MOST_BRANCHES: usize = 64;

pub(super) fn is_handle(ty: Type) -> bool {
    matches!(ty, Type::Image(_) | Type::Sampler)
}

pub(super) fn has_handles(function: &Function) -> bool {
    function.values.values().any(|value| is_handle(value.ty))
}

/// Where a handle comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Param(Value),
    Constant(Sampler),
}

impl Origin {
    fn number(self) -> u64 {
        match self {
            Origin::Param(value) => 0x100 + u64::from(value.as_u32()),
            Origin::Constant(sampler) => sampler.bits().into(),
        }
    }

    fn handle(self, b: &mut Builder) -> Value {
        match self {
            Origin::Param(value) => value,
            Origin::Constant(sampler) => b.expr(Expr::Sampler(sampler)),
        }
    }
}

/// What holds handles. Memory counts as one holder for each type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(Value),
    Variable(VariableId),
    Memory(Type),
}

/// The origins of all the handles that each holder of one function may have.
#[derive(Default)]
struct Flow {
    origins: HashMap<Holder, Vec<Origin>>,
    /// The variables whose address is taken.
    in_memory: Vec<VariableId>,
}

impl Flow {
    fn of(function: &Function) -> Flow {
        let (mut flow, mut edges) = (Flow::default(), Vec::new());
        let ty = |value| function.type_of(value);
        for param in function.params.iter().filter(|param| is_handle(ty(param.value))) {
            flow.origins.insert(Holder::Value(param.value), vec![Origin::Param(param.value)]);
        }
        function.body.visit(&mut |stmt| match stmt.kind {
            StmtKind::Let(_, Expr::Address(id)) if is_handle(function.variables[id].ty) => {
                let (own, memory) =
                    (Holder::Variable(id), Holder::Memory(function.variables[id].ty));
                edges.extend([(own, memory), (memory, own)]);
                flow.in_memory.push(id);
            }
            StmtKind::Let(result, ref expr) if is_handle(ty(result)) => {
                let to = Holder::Value(result);
                flow.origins.entry(to).or_default().extend(match *expr {
                    Expr::Sampler(sampler) => Some(Origin::Constant(sampler)),
                    _ => None,
                });
                match *expr {
                    Expr::Get(id) => edges.push((Holder::Variable(id), to)),
                    Expr::Load { .. } => edges.push((Holder::Memory(ty(result)), to)),
                    _ => {
                        let handles = expr.operands().into_iter().filter(|&x| ty(x) == ty(result));
                        edges.extend(handles.map(|operand| (Holder::Value(operand), to)));
                    }
                }
            }
            StmtKind::Call { result: Some(result), .. } if is_handle(ty(result)) => {
                flow.origins.entry(Holder::Value(result)).or_default();
            }
            StmtKind::Set(id, value) if is_handle(ty(value)) => {
                edges.push((Holder::Value(value), Holder::Variable(id)));
            }
            StmtKind::Store { value, .. } if is_handle(ty(value)) => {
                edges.push((Holder::Value(value), Holder::Memory(ty(value))));
            }
            _ => {}
        });
        while edges.iter().filter(|&&(from, to)| flow.spread(from, to)).count() > 0 {}
        flow
    }

    /// Says whether `to` gained an origin.
    fn spread(&mut self, from: Holder, to: Holder) -> bool {
        let mut new = self.origins.get(&from).cloned().unwrap_or_default();
        let known = self.origins.entry(to).or_default();
        new.retain(|origin| !known.contains(origin));
        known.extend(&new);
        !new.is_empty()
    }

    /// `None` if the value is no handle.
    fn of_value(&self, value: Value) -> Option<&[Origin]> {
        self.origins.get(&Holder::Value(value)).map(Vec::as_slice)
    }

    /// The one handle that a variable ever has, so that it need not exist.
    fn only_in(&self, id: VariableId) -> Option<Origin> {
        match self.origins.get(&Holder::Variable(id))?[..] {
            [origin] if !self.in_memory.contains(&id) => Some(origin),
            _ => None,
        }
    }
}

/// Whether each of the function's handles has one origin, which the function alone shows.
pub(super) fn are_evident(function: &Function) -> bool {
    let is_evident = |(holder, origins): (&Holder, &Vec<Origin>)| {
        origins.len() == 1 && !matches!(holder, Holder::Memory(_))
    };
    !has_handles(function) || Flow::of(function).origins.iter().all(is_evident)
}

/// Unless all handles [are evident](are_evident), only kernels may have any.
pub(super) fn resolve(module: &mut Module, functions: &[FunctionId]) -> Result<(), EmitError> {
    let users = functions.iter().filter(|&&id| has_handles(&module.functions[id]));
    let users = Vec::from_iter(users.map(|&id| (id, module.functions[id].clone())));
    change_types(module, &|ty| if is_handle(ty) { Type::U64 } else { ty });
    for (id, original) in users {
        let (flow, mut refusal) = (Flow::of(&original), None);
        for value in original.params.iter().map(|param| param.value) {
            if is_handle(original.type_of(value)) {
                module.functions[id].values[value].ty = original.type_of(value);
            }
        }
        rewrite(module, id, |b, kind| {
            resolved(b, kind, &flow).unwrap_or_else(|what| {
                refusal.get_or_insert((what, b.span));
                Change::Keep
            })
        });
        if let Some((what, span)) = refusal {
            return Err(EmitError::Inexpressible(located(module, what, span)));
        }
    }
    Ok(())
}

fn resolved(b: &mut Builder, kind: &mut StmtKind, flow: &Flow) -> Result<Change, String> {
    match *kind {
        StmtKind::Let(_, Expr::ReadImage { .. } | Expr::QueryImage { .. })
        | StmtKind::WriteImage { .. }
        | StmtKind::Call { .. } => return resolved_use(b, kind, flow),
        StmtKind::Let(value, Expr::Sampler(sampler)) => {
            *kind = StmtKind::Let(value, Expr::Const(Origin::Constant(sampler).number()));
        }
        StmtKind::Let(value, Expr::Get(id)) if let Some(origin) = flow.only_in(id) => {
            *kind = StmtKind::Let(value, Expr::Const(origin.number()));
        }
        StmtKind::Declare(id) | StmtKind::Set(id, _) if flow.only_in(id).is_some() => {
            return Ok(Change::Remove);
        }
        _ => kind.change_operands(|value| {
            if is_handle(b.type_of(*value)) {
                *value = b.bits(Type::U64, Origin::Param(*value).number());
            }
        }),
    }
    Ok(Change::Keep)
}

fn resolved_use(b: &mut Builder, kind: &mut StmtKind, flow: &Flow) -> Result<Change, String> {
    let handles = kind.operands().into_iter().filter_map(|x| Some((x, flow.of_value(x)?)));
    let (mut evident, mut open): (Vec<_>, Vec<_>) = handles.partition(|(_, all)| all.len() == 1);
    evident.dedup();
    open.dedup();
    match open.iter().map(|(_, origins)| origins.len()).product() {
        0 => return Err("an image or a sampler that comes from no argument or constant".into()),
        1..=MOST_BRANCHES => {}
        _ => return Err(format!("a choice among over {MOST_BRANCHES} images and samplers")),
    }
    evident.into_iter().for_each(|(value, origins)| name_origin(b, kind, value, origins[0]));
    if open.is_empty() {
        return Ok(Change::Keep);
    }
    let result = kind.result().map(|result| {
        let zero = b.zero(b.type_of(result));
        b.variable("chosen", zero)
    });
    branch(b, kind.clone(), &open, result);
    Ok(result.map_or(Change::Remove, |result| Change::Replace(b.get(result))))
}

fn name_origin(b: &mut Builder, kind: &mut StmtKind, value: Value, origin: Origin) {
    let handle = origin.handle(b);
    kind.change_operands(|operand| *operand = if *operand == value { handle } else { *operand });
}

/// Appends the statement once for each choice of origins for its `open` operands.
fn branch(
    b: &mut Builder,
    mut kind: StmtKind,
    open: &[(Value, &[Origin])],
    result: Option<VariableId>,
) {
    match *open {
        [(value, &[origin]), ref rest @ ..] => {
            name_origin(b, &mut kind, value, origin);
            branch(b, kind, rest, result);
        }
        [(value, origins), ref rest @ ..] => {
            let number = b.bits(Type::U64, origins[0].number());
            let is_first = b.op(Op::Eq, &[value, number]);
            let side = |b: &mut Builder, origins| {
                branch(b, kind.clone(), &[&[(value, origins)], rest].concat(), result);
            };
            b.if_else(is_first, |b| side(b, &origins[..1]), |b| side(b, &origins[1..]));
        }
        [] => match (kind, result) {
            (StmtKind::Let(old, expr), Some(result)) => {
                let own = b.typed(b.type_of(old), expr);
                b.set(result, own);
            }
            (kind, _) => b.push(kind),
        },
    }
}
