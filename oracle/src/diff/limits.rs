//! The limits of a device that the runtime leaves to the driver, since some drivers exceed them.

use std::collections::BTreeSet;

use crate::Doubt;
use refkern_case::{Action, Case};
use refkern_ir::{Expr, FunctionId, ImageAccess, Module, Space, StmtKind, Type, Verified};
use refkern_runtime::DeviceInfo;

/// Any reason for which the device may refuse to build the kernel.
pub(super) fn any(module: &Verified, kernel: FunctionId, device: &DeviceInfo) -> Option<Doubt> {
    let local = module.variable_bytes(kernel, Space::Local);
    parameters(module, kernel, device)
        .or_else(|| constants(module, kernel, device))
        .or_else(|| sub_group_size(module, kernel, device))
        .or_else(|| past(module, kernel, local, "bytes of local memory", device.max_local_bytes))
        .or_else(|| Some(at(module, kernel, lacking_extension(module, kernel, device)?)))
}

pub(super) fn parameters(
    module: &Module,
    kernel: FunctionId,
    device: &DeviceInfo,
) -> Option<Doubt> {
    let error = device.check_parameters(module, kernel).err()?;
    Some(at(module, kernel, error.to_string()))
}

/// The specification lets a driver count each constant variable as a constant argument.
pub(super) fn constants(module: &Module, kernel: FunctionId, device: &DeviceInfo) -> Option<Doubt> {
    let mut used = BTreeSet::new();
    for id in module.reachable(kernel) {
        module.functions[id].body.visit(&mut |stmt| {
            if let StmtKind::Let(_, Expr::GlobalAddress(global)) = stmt.kind {
                used.extend(Some(global).filter(|&id| module.globals[id].space == Space::Constant));
            }
        });
    }
    let function = &module.functions[kernel];
    let pointees = function.params.iter().map(|p| module.types.pointee(function.type_of(p.value)));
    let params = pointees.filter(|pointee| matches!(pointee, Some((Space::Constant, _)))).count();
    let count = (params + used.len()) as u64;
    let bytes = used.iter().map(|&global| module.types.size(module.globals[global].ty)).sum();
    past(module, kernel, count, "constant arguments and variables", device.max_constant_args)
        .or_else(|| past(module, kernel, bytes, "bytes of constants", device.max_constant_bytes))
}

/// A sub-group size that the kernel requires, and the device does not offer.
pub(super) fn sub_group_size(
    module: &Module,
    kernel: FunctionId,
    device: &DeviceInfo,
) -> Option<Doubt> {
    let function = &module.functions[kernel];
    let size = function.kernel.as_ref()?.required_sub_group_size?;
    let why =
        format!("`{}` requires sub-groups of {size}, which {} lacks", function.name, device.name);
    (!device.sub_group_sizes.contains(&size)).then(|| at(module, kernel, why))
}

/// A local size that does not divide its global size, on a device that needs it to.
pub(super) fn non_uniform_groups(case: &Case, device: &DeviceInfo) -> Option<Doubt> {
    let steps = case.steps.iter().filter_map(|step| match &step.action {
        Action::Launch { range: Some(own), .. } => Some((&own.global, &own.local)),
        _ => None,
    });
    let is_ragged = steps.chain([(&case.global, &case.local)]).any(|(global, local)| {
        global.iter().zip(local.iter().flatten()).any(|(all, &one)| !all.is_multiple_of(one))
    });
    let why = format!("{} has no non-uniform work-groups", device.name);
    (is_ragged && !device.has_non_uniform_groups).then(|| Doubt::new(why, None))
}

/// Words on an extension or a type of image that the kernel needs and the device lacks.
pub(super) fn lacking_extension(
    module: &Verified,
    kernel: FunctionId,
    device: &DeviceInfo,
) -> Option<String> {
    let required = module.required_extensions(kernel);
    let function = &module.functions[kernel];
    let features = function.params.iter().filter_map(|param| match function.type_of(param.value) {
        Type::Image(_) if device.images.is_none() => Some("__opencl_c_images"),
        Type::Image(image) if image.access == ImageAccess::ReadWrite => {
            Some("__opencl_c_read_write_images").filter(|name| !device.has_feature(name))
        }
        _ => None,
    });
    let lacking = required.into_iter().filter(|name| !device.has_extension(name));
    let lacking = features.chain(lacking).next()?;
    Some(format!(
        "`{}` needs {lacking}, which {} lacks",
        module.functions[kernel].name, device.name
    ))
}

fn past(module: &Module, kernel: FunctionId, count: u64, what: &str, limit: u64) -> Option<Doubt> {
    if count <= limit {
        return None;
    }
    let name = &module.functions[kernel].name;
    let message = format!("kernel `{name}` has {count} {what}, past the device's limit of {limit}");
    Some(at(module, kernel, message))
}

fn at(module: &Module, kernel: FunctionId, message: String) -> Doubt {
    Doubt::new(message, module.sources.locate(module.functions[kernel].span))
}
