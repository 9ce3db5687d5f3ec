//! Compiled kernels, and what a launch of one is given.

mod aliased_images;
mod arg;
mod auto_local;
mod binding;
mod range;

use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    ptr,
    sync::Arc,
};

pub use arg::{Arg, LaunchOptions};
pub(crate) use binding::Binding;
pub use range::NdRange;
use refkern_ir::{Function, FunctionId, Space};

use crate::{
    Device, Error, Instance, Program, Result,
    backend::{Executable, Grid},
    error::refuse,
};

/// A kernel, compiled for one device. Clones are cheap, and any thread may launch it.
#[derive(Clone)]
pub struct Kernel {
    // Declared first, so that it is dropped before its device.
    compiled: Arc<Compiled>,
    instance: Instance,
}

struct Compiled {
    executable: Box<dyn Executable>,
    id: FunctionId,
    max_group_size: u64,
    preferred_group_multiple: u64,
    /// The size of its `local` variables.
    local_bytes: u64,
}

impl Kernel {
    pub(crate) fn compile(instance: &Instance, name: &str) -> Result<Kernel> {
        let (device, program) = (instance.device(), instance.program());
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
        let compiled = Arc::new(Compiled {
            executable,
            id,
            max_group_size: limits.max_group_size.unwrap_or(u64::MAX).min(info.max_group_size),
            preferred_group_multiple: multiple.max(1),
            local_bytes,
        });
        Ok(Kernel { compiled, instance: instance.clone() })
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.function().name
    }

    /// The device that it was compiled for.
    pub fn device(&self) -> &Device {
        self.instance.device()
    }

    /// The program that it is from.
    pub fn program(&self) -> &Program {
        self.instance.program()
    }

    /// The instance whose program-scope variables it uses.
    pub fn instance(&self) -> &Instance {
        &self.instance
    }

    /// The same compiled code, using the variables of another instance of its program on its
    /// device, such as a [fresh](Instance::fresh) one.
    pub fn in_instance(&self, instance: &Instance) -> Result<Kernel> {
        let is_same_module = ptr::eq(&**instance.program().module(), &**self.program().module());
        if !is_same_module || instance.device() != self.device() {
            refuse!(Argument, "kernel `{}` is of another program or device", self.name());
        }
        Ok(Kernel { compiled: Arc::clone(&self.compiled), instance: instance.clone() })
    }

    /// The same compiled code in a [fresh](Instance::fresh) instance.
    #[must_use]
    pub fn fresh(&self) -> Kernel {
        Kernel { compiled: Arc::clone(&self.compiled), instance: self.instance.fresh() }
    }

    /// The most work-items that one of its groups can have on this device.
    pub fn max_group_size(&self) -> u64 {
        self.compiled.max_group_size
    }

    /// What a launch over `range` would run, with an automatic local size settled. `None` if a
    /// global size is zero, so that nothing would.
    pub fn grid(&self, range: impl Into<NdRange>) -> Result<Option<Grid>> {
        range.into().resolve(self)
    }

    /// Whether a launch may change a program-scope variable.
    pub fn may_write_variables(&self) -> bool {
        let module = self.program().module();
        module.resident_layout().size > 0 && module.usage(self.compiled.id).of_reached().writes
    }

    fn function(&self) -> &Function {
        &self.program().module().functions[self.compiled.id]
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
