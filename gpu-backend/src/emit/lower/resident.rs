//! Program-scope variables as parts of a buffer that the kernel takes as a hidden parameter.

use refkern_ir::{Expr, FunctionId, Module, ResidentLayout, Space, StmtKind, Type, Verified};

use super::edit::{Change, rewrite};
use crate::emit::{EmitError, located, target::Target};

/// Refuses an initial value that the host cannot write, since it does not know the address.
pub(super) fn check(module: &Verified, target: Target) -> Result<(), EmitError> {
    let Some(device) = target.device.filter(|device| !device.has_addresses) else { return Ok(()) };
    for (id, global) in &module.globals {
        if module.resident_layout().place(id).is_some() && !global.init.addresses().is_empty() {
            let (name, device) = (&global.name, &device.name);
            let what = format!("the address in program-scope `{name}` without SVM on {device}");
            return Err(EmitError::Inexpressible(located(module, what, global.span)));
        }
    }
    Ok(())
}

/// Whether constants lie in the buffer too, so that no pointer can be into constant memory.
pub(super) fn holds_constants(module: &Verified) -> bool {
    let mut constants = module.globals.iter().filter(|(_, global)| global.space == Space::Constant);
    constants.any(|(id, _)| module.resident_layout().place(id).is_some())
}

/// Returns whether the kernel uses any resident global, and so has gained the parameter.
pub(super) fn hide(module: &mut Module, kernel: FunctionId, layout: &ResidentLayout) -> bool {
    let mut buffer = None;
    rewrite(module, kernel, |b, kind| {
        let StmtKind::Let(result, Expr::GlobalAddress(global)) = *kind else { return Change::Keep };
        let Some(place) = layout.place(global) else { return Change::Keep };
        let buffer =
            *buffer.get_or_insert_with(|| b.pointer_param("variables", Space::Global, Type::U8));
        let start = b.constant(place.start);
        let bytes = b.offset(buffer, start);
        let (address, name) =
            (b.bitcast(bytes, b.type_of(result)), b.module.globals[global].name.clone());
        Change::Replace(if name.is_empty() {
            address
        } else {
            b.named(&format!("{name}_at"), address)
        })
    });
    buffer.is_some()
}
