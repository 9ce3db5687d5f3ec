//! Automatic local sizes differ between devices, and so may the results of a kernel that sees them.

use refkern_case::Case;
use refkern_ir::Function;
use refkern_runtime::Kernel;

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

/// Whether the kernel itself fixes its local size.
pub fn is_required(kernel: &Kernel) -> bool {
    let module = kernel.program().module();
    let attributes =
        module.kernel(kernel.name()).and_then(|id| module.functions[id].kernel.as_ref());
    attributes.is_some_and(|attributes| attributes.required_local_size.is_some())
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
