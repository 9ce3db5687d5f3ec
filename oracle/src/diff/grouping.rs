//! Automatic local sizes differ between devices, and so may the results of a kernel that sees them.

use refkern_case::{Action, Case, Sizes, Source};
use refkern_ir::{Function, Location, StmtKind};
use refkern_runtime::{Grid, Kernel};

/// A local size that suits both kernels: the device's own choice if it can be.
pub fn common_local_size(case: &Case, device: &Kernel, reference: &Kernel) -> Option<Vec<u64>> {
    let dims = case.global.len();
    let choice = |kernel: &Kernel| Some(kernel.grid(case.range()).ok()??.local);
    let suits_both = |local: &[u64; 3]| {
        let range = case.range().local(&local.map(|size| size as usize)[..dims]);
        device.grid(&range).and(reference.grid(&range)).is_ok()
    };
    let candidates = [choice(device), choice(reference), Some([1; 3])];
    candidates.into_iter().flatten().find(suits_both).map(|local| local[..dims].to_vec())
}

/// What the kernel requires of a launch.
pub fn attributes(kernel: &Kernel) -> refkern_ir::Kernel {
    let module = kernel.program().module();
    module
        .kernel(kernel.name())
        .and_then(|id| module.functions[id].kernel.clone())
        .unwrap_or_default()
}

/// Whether the kernel itself fixes its local size.
pub fn is_required(kernel: &Kernel) -> bool {
    attributes(kernel).required_local_size.is_some()
}

pub fn sees_sub_groups(kernel: &Kernel) -> bool {
    let module = kernel.program().module();
    module.kernel(kernel.name()).is_some_and(|id| module.effects(id).observes_sub_groups)
}

/// Those of the case's launches that have any work-items.
pub fn grids(case: &Case, kernel: &Kernel) -> refkern_runtime::Result<Vec<Grid>> {
    let ranges = case.steps.iter().filter_map(|step| match &step.action {
        Action::Launch { range, .. } => Some(with_sizes(case, range.as_ref()).range()),
        _ => None,
    });
    let ranges = ranges.chain(case.steps.is_empty().then(|| case.range()));
    ranges.filter_map(|range| kernel.grid(range).transpose()).collect()
}

/// A case that has nothing but the work-items of one of the steps of `case`.
pub fn with_sizes(case: &Case, own: Option<&Sizes>) -> Case {
    let mut sized = Case::new("", Source::Inline(String::new()), []);
    sized.sub_group_size = case.sub_group_size;
    (sized.global, sized.local, sized.offset) = match own.cloned() {
        Some(Sizes { global, local, offset }) => (global, local, offset),
        None => (case.global.clone(), case.local.clone(), case.offset.clone()),
    };
    sized
}

/// The places of the statements that the kernel may run, and that are `wanted`.
pub fn places(kernel: &Kernel, wanted: impl Fn(&StmtKind) -> bool) -> Vec<Option<Location>> {
    let (sources, mut places) = (&kernel.program().module().sources, Vec::new());
    for function in functions(kernel) {
        function.body.visit(&mut |stmt| {
            places.extend(wanted(&stmt.kind).then(|| sources.locate(stmt.span)))
        });
    }
    places
}

/// Whether the kernel can run with several local sizes, and tell them apart.
pub fn may_vary(kernel: &Kernel) -> bool {
    let module = kernel.program().module();
    let effects = module.kernel(kernel.name()).map(|id| module.effects(id));
    !is_required(kernel) && effects.is_some_and(|effects| effects.depends_on_local_size())
}

/// The kernel and all that it calls.
pub fn functions(kernel: &Kernel) -> Vec<&Function> {
    let module = kernel.program().module();
    let reached = module.kernel(kernel.name()).map(|id| module.reachable(id)).unwrap_or_default();
    reached.into_iter().map(|id| &module.functions[id]).collect()
}
