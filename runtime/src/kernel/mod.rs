//! Compiled kernels, and what a launch of one is given.

mod arg;
mod auto_local;
mod binding;
mod range;

use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

pub use arg::{Arg, LaunchOptions};
pub(crate) use binding::Binding;
pub use range::NdRange;
use refkern_ir::{Function, FunctionId, Space};

use crate::{
    Device, Error, Program, Result,
    backend::{Executable, Grid},
    error::refuse,
};

/// A kernel, compiled for one device. Clones are cheap, and any thread may launch it.
#[derive(Clone)]
pub struct Kernel(Arc<Compiled>);

struct Compiled {
    // Declared first, so that it is dropped before its device.
    executable: Box<dyn Executable>,
    device: Device,
    program: Program,
    id: FunctionId,
    max_group_size: u64,
    preferred_group_multiple: u64,
    /// The size of its `local` variables.
    local_bytes: u64,
}

impl Kernel {
    pub(crate) fn compile(device: &Device, program: &Program, name: &str) -> Result<Kernel> {
        let Some(id) = program.module().kernel(name) else {
            let names: Vec<String> = program.kernel_names().map(|n| format!("`{n}`")).collect();
            let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            refuse!(NoKernel, "the program has no kernel `{name}`; it has {names}");
        };
        if let Err(error) = program.module().check_size(id) {
            refuse!(Limit, "{error}");
        }
        let local_bytes = program.module().variable_bytes(id, Space::Local);
        check_local_bytes(device, name, local_bytes)?;
        let compiled = catch_unwind(AssertUnwindSafe(|| device.backend().compile(program, id)));
        let executable = compiled.map_err(|panic| Error::backend_panicked(&*panic))??;
        let (limits, info) = (executable.limits(), device.info());
        let multiple = limits.preferred_group_multiple.unwrap_or(info.preferred_group_multiple);
        Ok(Kernel(Arc::new(Compiled {
            executable,
            device: device.clone(),
            program: program.clone(),
            id,
            max_group_size: limits.max_group_size.unwrap_or(u64::MAX).min(info.max_group_size),
            preferred_group_multiple: multiple.max(1),
            local_bytes,
        })))
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.function().name
    }

    /// The device that it was compiled for.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The program that it is from.
    pub fn program(&self) -> &Program {
        &self.0.program
    }

    /// The most work-items that one of its groups can have on this device.
    pub fn max_group_size(&self) -> u64 {
        self.0.max_group_size
    }

    /// What a launch over `range` would run, with an automatic local size settled. `None` if a
    /// global size is zero, so that nothing would.
    pub fn grid(&self, range: impl Into<NdRange>) -> Result<Option<Grid>> {
        range.into().resolve(self)
    }

    fn function(&self) -> &Function {
        &self.0.program.module().functions[self.0.id]
    }

    fn required_local_size(&self) -> Option<[u64; 3]> {
        Some(self.attributes().required_local_size?.map(u64::from))
    }

    fn attributes(&self) -> refkern_ir::Kernel {
        self.function().kernel.clone().unwrap_or_default()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.name()).field(self.device()).finish()
    }
}

fn check_local_bytes(device: &Device, kernel: &str, bytes: u64) -> Result<()> {
    let (name, limit) = (&device.info().name, device.info().max_local_bytes);
    if bytes > limit {
        refuse!(
            Limit,
            "kernel `{kernel}` needs {bytes} bytes of local memory, past {name}'s limit of {limit}"
        );
    }
    Ok(())
}
