//! Rewrites what a target lacks as IR that OpenCL C 1.2 has. All that is left is written by name.
//!
//! Some forms need state that only a kernel can own: local memory, or a hidden parameter. Functions
//! that use them are first inlined into their kernels.

mod atomics;
mod collectives;
mod divergence;
mod edit;
mod exchange;
mod fold;
mod generic;
mod handles;
mod indexers;
mod inline;
mod plan;
mod pointer_spaces;
mod predicate;
mod resident;

use std::collections::HashSet;

use refkern_ir::{
    Block, Collective, Expr, FunctionId, Module, SUB_GROUP_SIZES, Space, StmtKind, Verified,
};

use super::{EmitError, Form, Hidden, target::Target};
use edit::{Change, rewrite};
use plan::{Plan, SubGroups};

/// A module that holds only what its target has.
pub(super) struct Lowered {
    pub module: Verified,
    /// The parameters that each kernel has gained, if only one kernel was asked for.
    pub hidden: Vec<Hidden>,
    /// What a user of the text must know, one sentence each.
    pub notes: Vec<String>,
    /// Whether the size of the sub-groups is left to the driver.
    pub has_free_sub_group_size: bool,
}

pub(super) fn lower(
    module: &Verified,
    kernels: &[FunctionId],
    target: Target,
    sub_group_size: Option<u32>,
    form: Form,
) -> Result<Lowered, EmitError> {
    let too_large =
        |error| EmitError::Inexpressible(format!("this kernel within the IR's limits: {error}"));
    let source = plan::expand(module, kernels, target).map_err(too_large)?;
    let plan = Plan::new(&source, kernels, target, sub_group_size, form);
    let source = match plan.sub_groups {
        SubGroups::Named => source,
        SubGroups::Emulated => {
            let is_collective = |expr: &Expr| matches!(expr, Expr::Collective { .. });
            source.expanded_where(&is_collective).map_err(too_large)?
        }
    };
    if plan.hides_variables {
        resident::check(&source, target)?;
    }
    let inlined = plan.inlined_functions(&source, kernels);
    if !inlined.is_empty() {
        kernels.iter().try_for_each(|&kernel| source.check_size(kernel)).map_err(too_large)?;
    }
    let mut module = Module::clone(&source);
    inline::inline(&source, &mut module, kernels, &inlined);
    let functions = drop_unreached(&mut module, kernels);
    functions.iter().for_each(|&id| drop_checks(&mut module, id));
    handles::resolve(&mut module, &functions)?;
    if plan.resolves_generic {
        generic::resolve(&mut module, &functions);
    }
    if plan.hides_variables && resident::holds_constants(&source) {
        edit::move_pointers(&mut module, Space::Constant, Space::Global);
    }
    let (mut hidden, mut notes) = (Vec::new(), Vec::new());
    for &kernel in kernels {
        hidden = lower_kernel(&source, &mut module, kernel, &plan, &mut notes);
    }
    for &id in &functions {
        indexers::assume_full_groups(&mut module, id, target);
        atomics::lower(&mut module, id, target, plan.sub_groups == SubGroups::Named);
    }
    let has_free_sub_group_size = kernels.iter().any(|&kernel| {
        plan.sub_groups == SubGroups::Named
            && source.effects(kernel).observes_sub_groups
            && plan.fixed_sub_group_size(&source.functions[kernel]).is_none()
    });
    let module = module.verify().map_err(too_large)?;
    Ok(Lowered { module, hidden, notes, has_free_sub_group_size })
}

/// Lowers what needs a kernel's own state, and gives the parameters that the kernel gained.
fn lower_kernel(
    source: &Verified,
    module: &mut Module,
    id: FunctionId,
    plan: &Plan,
    notes: &mut Vec<String>,
) -> Vec<Hidden> {
    let Plan { target, form, .. } = *plan;
    let (function, mut hidden) = (&source.functions[id], Vec::new());
    let mut note = |text: String| notes.extend((!notes.contains(&text)).then_some(text));
    let observes = source.effects(id).observes_sub_groups;
    let fixed_size = plan.fixed_sub_group_size(function);
    let usual_size = target.device.map(|device| device.sub_group_size);
    let usual_size = usual_size.filter(|size| SUB_GROUP_SIZES.contains(size));
    let emulated_size = (plan.sub_groups == SubGroups::Emulated && observes)
        .then_some(fixed_size.or(usual_size).unwrap_or(USUAL_SUB_GROUP_SIZE));
    if let Some(size) = emulated_size {
        indexers::emulate_sub_groups(module, id, size);
    }
    let capacity = (!form.has_host).then(|| group_capacity(function, target));
    if collectives::emulate(module, id, target, emulated_size, capacity) {
        match capacity {
            Some(items) => note(format!("A work-group may have up to {items} work-items.")),
            None => hidden.push(Hidden::Slots),
        }
    }
    if plan.hides_variables && resident::hide(module, id, source.resident_layout()) {
        hidden.push(Hidden::Variables);
        let size = source.resident_layout().size;
        note(format!("`variables` is a buffer of {size} bytes with the program-scope variables."));
    }
    if form.is_part {
        indexers::place_in_whole(module, id);
        hidden.push(Hidden::Whole);
    }
    if let Some(kernel) = &mut module.functions[id].kernel {
        let is_required = observes || kernel.required_sub_group_size.is_some();
        kernel.required_sub_group_size = fixed_size.filter(|&size| {
            is_required && emulated_size.is_none() && target.offers_sub_group_size(size)
        });
        kernel.allows_non_uniform_groups &= target.has_non_uniform_groups();
        kernel.required_local_size.take_if(|_| form.is_part);
    }
    hidden
}

/// For code that is written for no device: that of refkern's own engines.
const USUAL_SUB_GROUP_SIZE: u32 = 16;
/// Likewise: what GPUs have, and what fits the least local memory that a device may have.
const USUAL_GROUP_CAPACITY: u64 = 1024;

fn group_capacity(kernel: &refkern_ir::Function, target: Target) -> u32 {
    let required = kernel.kernel.as_ref().and_then(|kernel| kernel.required_local_size);
    let most = target.device.map_or(USUAL_GROUP_CAPACITY, |device| device.max_group_size);
    let items = |size: [u32; 3]| size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    required.map_or(most, items).min(1 << 16) as u32
}

/// Empties the functions that are not written, so that no pass need keep them valid, and gives the
/// others.
fn drop_unreached(module: &mut Module, kernels: &[FunctionId]) -> Vec<FunctionId> {
    let reached: HashSet<_> = kernels.iter().flat_map(|&id| module.reachable(id)).collect();
    for (_, function) in module.functions.iter_mut().filter(|(id, _)| !reached.contains(id)) {
        function.body = Block::default();
    }
    module.functions.keys().filter(|id| reached.contains(id)).collect()
}

/// Leaves out the expressions that only say when a value is a fault.
fn drop_checks(module: &mut Module, id: FunctionId) {
    rewrite(module, id, |_, kind| match kind {
        StmtKind::Let(_, Expr::Poison { value, .. }) => Change::Replace(*value),
        StmtKind::Let(_, Expr::Collective { op: Collective::Uniform, operands, .. }) => {
            Change::Replace(operands[0])
        }
        _ => Change::Keep,
    });
}
