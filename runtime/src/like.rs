//! A backend held to another device's limits.

use std::{array::from_fn, sync::Arc};

use refkern_ir::{FunctionId, Verified};

use crate::Device;
use crate::backend::{
    Backend, Copy2d, DeviceInfo, Error, ErrorKind, Executable, Fill2d, Grid, HostSpan, Memory,
    MemoryKind, Program, Result,
};

/// Refuses what either device would. It still computes as `inner` does.
struct Like {
    inner: Arc<dyn Backend>,
    info: DeviceInfo,
}

impl Device {
    /// A device that computes as `backend` does, and keeps to the limits and extensions of `model`
    /// too.
    pub fn like(backend: Arc<dyn Backend>, model: &DeviceInfo) -> Device {
        Device::new(Like::new(backend, model))
    }
}

impl Like {
    /// Holds `inner` to the limits and extensions of `model`.
    fn new(inner: Arc<dyn Backend>, model: &DeviceInfo) -> Like {
        let mut info = inner.info().clone();
        info.name = format!("{} like {}", info.name, model.name);
        info.max_work_items = info.max_work_items.min(model.max_work_items);
        info.max_group_size = info.max_group_size.min(model.max_group_size);
        info.max_local_size = from_fn(|d| info.max_local_size[d].min(model.max_local_size[d]));
        info.max_local_bytes = info.max_local_bytes.min(model.max_local_bytes);
        info.max_constant_bytes = info.max_constant_bytes.min(model.max_constant_bytes);
        info.max_constant_args = info.max_constant_args.min(model.max_constant_args);
        info.max_parameter_bytes = info.max_parameter_bytes.min(model.max_parameter_bytes);
        info.max_allocation_bytes = info.max_allocation_bytes.min(model.max_allocation_bytes);
        info.extensions.retain(|extension| model.has_extension(extension));
        info.half = info.half.filter(|_| model.has_extension("cl_khr_fp16"));
        info.double = info.double.filter(|_| model.has_extension("cl_khr_fp64"));
        info.images = info.images.zip(model.images.as_ref()).map(|(own, other)| own.within(other));
        // A device of OpenCL 1.2 lists no features, and has these all the same.
        let (has_double, has_images) = (info.double.is_some(), info.images.is_some());
        // An older profile lists the extensions for images, and not their limits.
        info.extensions.retain(|extension| has_images || !extension.contains("image"));
        info.features.retain(|feature| match feature.as_str() {
            _ if !has_images && feature.contains("image") => false,
            "__opencl_c_fp64" => has_double,
            "__opencl_c_images" => has_images,
            "__opencl_c_3d_image_writes" => model.has_extension("cl_khr_3d_image_writes"),
            "__opencl_c_int64" if !model.is_embedded => true,
            _ => model.has_feature(feature),
        });
        info.sub_group_size = model.usual_sub_group_size();
        info.sub_group_sizes = model.sub_group_sizes.clone();
        info.has_non_uniform_groups &= model.has_non_uniform_groups;
        Like { inner, info }
    }
}

impl Backend for Like {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, program: &Program, kernel: FunctionId) -> Result<Box<dyn Executable>> {
        let required = program.module().required_extensions(kernel);
        if let Some(lacking) = required.iter().find(|name| !self.info.has_extension(name)) {
            let (kernel, device) = (&program.module().functions[kernel].name, &self.info.name);
            let message = format!("kernel `{kernel}` needs {lacking}, which {device} lacks");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        self.info.check_parameters(program.module(), kernel)?;
        self.inner.compile(program, kernel)
    }

    fn check_grid(&self, module: &Verified, kernel: FunctionId, grid: &Grid) -> Result<()> {
        self.info.check_grid(module, kernel, grid)?;
        self.inner.check_grid(module, kernel, grid)
    }

    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<Box<dyn Memory>> {
        self.inner.allocate(kind, bytes)
    }

    fn wrap(&self, span: HostSpan) -> Result<Box<dyn Memory>> {
        self.inner.wrap(span)
    }

    fn copy(&self, copy: Copy2d<'_>) -> Result<()> {
        self.inner.copy(copy)
    }

    fn fill(&self, fill: Fill2d<'_>) -> Result<()> {
        self.inner.fill(fill)
    }
}
