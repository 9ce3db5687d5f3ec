//! Decides which forms are written by name, and which functions must be inlined for the others.

use std::collections::{BTreeSet, HashSet};

use refkern_ir::{
    Among, Collective, Expr, Function, FunctionId, Module, Space, StmtKind, Type, Verified,
    VerifyError,
};

use super::{edit, handles, indexers};
use crate::emit::{
    Form,
    target::{PROGRAM_SCOPE_VARIABLES, Target},
};

/// The device's own sub-groups and ours cannot be mixed, since it may deal work-items differently.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SubGroups {
    Named,
    Emulated,
}

#[derive(Clone, Copy)]
pub(super) struct Plan<'a> {
    pub target: Target<'a>,
    pub form: Form,
    pub sub_groups: SubGroups,
    pub resolves_generic: bool,
    pub hides_variables: bool,
    /// Whether it takes the whole kernel to tell where some image or sampler comes from.
    follows_handles: bool,
    asked_sub_group_size: Option<u32>,
}

/// Calls `each` on every expression of the kernels, and of all that they call.
fn visit(module: &Module, kernels: &[FunctionId], mut each: impl FnMut(&Function, &Expr)) {
    for function in reached(module, kernels).into_iter().map(|id| &module.functions[id]) {
        function.body.visit(&mut |stmt| {
            if let StmtKind::Let(_, expr) = &stmt.kind {
                each(function, expr);
            }
        });
    }
}

fn reached(module: &Module, kernels: &[FunctionId]) -> BTreeSet<FunctionId> {
    kernels.iter().flat_map(|&kernel| module.reachable(kernel)).collect()
}

/// Whether this is a collective for which the target has no built-in.
pub(super) fn lacks_collective(target: Target, function: &Function, expr: &Expr) -> bool {
    let Expr::Collective { op, among, ref operands } = *expr else { return false };
    let ty = operands.first().map_or(Type::BOOL, |&x| function.type_of(x));
    op != Collective::Uniform && target.collective(op, among, ty).is_none()
}

/// Expands the ops and the collectives that the target lacks, and all collectives of vectors.
pub(super) fn expand(
    module: &Verified,
    kernels: &[FunctionId],
    target: Target,
) -> Result<Verified, VerifyError> {
    let mut lacking = HashSet::new();
    visit(module, kernels, |function, expr| {
        if let Expr::Collective { op, .. } = *expr
            && lacks_collective(target, function, expr)
        {
            lacking.insert(op);
        }
    });
    module.expanded_where(&|expr| match expr {
        Expr::Op(op, _) => !target.has_op(*op),
        Expr::Collective { op, .. } => op.is_primitive() || lacking.contains(op),
        _ => false,
    })
}

impl<'a> Plan<'a> {
    pub fn new(
        module: &Verified,
        kernels: &[FunctionId],
        target: Target<'a>,
        asked_sub_group_size: Option<u32>,
        form: Form,
    ) -> Plan<'a> {
        let (mut lacks_collectives, mut tests_spaces) = (false, false);
        visit(module, kernels, |function, expr| match expr {
            Expr::Collective { among: Among::SubGroup | Among::Active, .. } => {
                lacks_collectives |= lacks_collective(target, function, expr);
            }
            Expr::CastSpace { or_null, .. } => tests_spaces |= or_null,
            _ => {}
        });
        let keeps_generic =
            target.has_generic_space() && (!tests_spaces || target.tells_spaces_apart());
        // A host builds each kernel by itself, so variables of the text's own would not be shared.
        let names_variables = target.has(PROGRAM_SCOPE_VARIABLES) && !form.has_host;
        let mut plan = Plan {
            target,
            form,
            sub_groups: SubGroups::Named,
            resolves_generic: !keeps_generic && edit::has_pointers(module, Space::Generic),
            hides_variables: !names_variables && module.resident_layout().size > 0,
            follows_handles: !reached(module, kernels)
                .into_iter()
                .all(|id| handles::are_evident(&module.functions[id])),
            asked_sub_group_size,
        };
        let lacks_size = |&kernel: &FunctionId| {
            let size = plan.fixed_sub_group_size(&module.functions[kernel]);
            module.effects(kernel).observes_sub_groups
                && size.is_some_and(|size| !target.offers_sub_group_size(size))
        };
        let lacks_sub_groups = !target.has_sub_groups() || kernels.iter().any(lacks_size);
        if lacks_sub_groups || lacks_collectives || form.is_part {
            plan.sub_groups = SubGroups::Emulated;
        }
        plan
    }

    pub fn fixed_sub_group_size(&self, kernel: &Function) -> Option<u32> {
        let required = kernel.kernel.as_ref().and_then(|kernel| kernel.required_sub_group_size);
        required.or(self.asked_sub_group_size)
    }

    /// The functions whose calls are to be replaced by their bodies.
    pub fn inlined_functions(
        &self,
        module: &Verified,
        kernels: &[FunctionId],
    ) -> HashSet<FunctionId> {
        let functions = reached(module, kernels);
        let mut inlined: HashSet<_> =
            functions.iter().copied().filter(|&id| self.needs_kernel(module, id)).collect();
        if !inlined.is_empty() || self.form.is_part {
            // A kernel that gains parameters can no longer be called.
            inlined.extend(functions.iter().filter(|&&id| module.functions[id].kernel.is_some()));
        }
        let leads_there = |id| module.reachable(id).iter().any(|callee| inlined.contains(callee));
        let passes_generic = |function: &Function| {
            let params = function.params.iter().map(|param| function.type_of(param.value));
            params.chain(function.result).any(|ty| matches!(ty, Type::Pointer(Space::Generic, _)))
        };
        let chosen = functions.into_iter().filter(|&id| {
            (!inlined.is_empty() && leads_there(id))
                || (self.resolves_generic && passes_generic(&module.functions[id]))
        });
        chosen.collect()
    }

    /// Whether the function's own statements need state that only a kernel has.
    fn needs_kernel(&self, module: &Verified, id: FunctionId) -> bool {
        let function = &module.functions[id];
        let mut needs = self.follows_handles && handles::has_handles(function);
        function.body.visit(&mut |stmt| {
            needs |= self.sub_groups == SubGroups::Emulated
                && (stmt.kind.effects().joins_sub_group
                    || matches!(&stmt.kind, StmtKind::Let(_, expr) if is_sub_group_indexer(expr)));
            needs |= match stmt.kind {
                StmtKind::Let(_, Expr::GlobalAddress(global)) => {
                    self.hides_variables && module.resident_layout().place(global).is_some()
                }
                StmtKind::Let(_, Expr::Op(op, _)) => self.form.is_part && indexers::sees_whole(op),
                StmtKind::Let(_, ref expr) => lacks_collective(self.target, function, expr),
                _ => false,
            };
        });
        needs
    }
}

fn is_sub_group_indexer(expr: &Expr) -> bool {
    matches!(expr, Expr::Op(..)) && expr.effects().observes_sub_groups
}
