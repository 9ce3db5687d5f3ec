//! A program on a device, with the values that its program-scope variables have there.

use std::{
    fmt,
    sync::{Arc, Mutex},
};

use refkern_ir::{GlobalId, Space};

use crate::{
    Buffer, Device, Kernel, MemoryKind, Program, Result, backend::HostMemory, error::refuse,
    memory::Allocation, sync::lock,
};

/// A program on a device. Its program-scope variables keep their values from launch to launch, and
/// all its kernels share them. Clones are the same instance.
#[derive(Clone)]
pub struct Instance {
    device: Device,
    program: Program,
}

/// The resident globals of a program and its clones, on each device that has needed them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Residents(Arc<Mutex<Vec<Buffer<u8>>>>);

impl Instance {
    pub(crate) fn new(device: &Device, program: &Program) -> Instance {
        Instance { device: device.clone(), program: program.clone() }
    }

    /// The device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The program. Kernels that the same device compiles from it belong to this instance.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Compiles the kernel of this name.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        Kernel::compile(self, name)
    }

    /// Another instance of the program on the device, whose variables have their initial values.
    #[must_use]
    pub fn fresh(&self) -> Instance {
        self.with_residents(Vec::new())
    }

    /// Another instance, whose resident globals are the whole of `memory`'s allocation as it is.
    #[doc(hidden)]
    pub fn on(&self, memory: &Buffer<u8>) -> Result<Instance> {
        let size = self.program.module().resident_layout().size;
        let Allocation { len, .. } = *memory.view.allocation;
        if memory.device() != Some(&self.device) || len as u64 != size {
            refuse!(Argument, "the program's variables need {size} bytes of the same device's");
        }
        Ok(self.with_residents(vec![Buffer::whole(Arc::clone(&memory.view.allocation), len)]))
    }

    fn with_residents(&self, memories: Vec<Buffer<u8>>) -> Instance {
        let mut other = self.clone();
        other.program.residents = Residents(Arc::new(Mutex::new(memories)));
        other
    }

    /// The bytes of the program-scope or static variable of this name, as shared memory.
    pub fn variable(&self, name: &str) -> Result<Buffer<u8>> {
        let globals = &self.program.module().globals;
        let variables = || globals.iter().filter(|(_, global)| global.space == Space::Global);
        let mut named = variables().filter(|(_, global)| global.name == name);
        match (named.next(), named.next()) {
            (Some((id, _)), None) => self.global(id),
            (Some(_), Some(_)) => refuse!(Argument, "the program has several variables `{name}`"),
            (None, _) => {
                let names =
                    Vec::from_iter(variables().map(|(_, other)| format!("`{}`", other.name)));
                let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
                refuse!(Argument, "the program has no variable `{name}`; it has {names}")
            }
        }
    }

    /// As [`variable`](Self::variable), by its id in the program's module.
    pub fn global(&self, id: GlobalId) -> Result<Buffer<u8>> {
        let module = self.program.module();
        let is_variable = module.globals.get(id).is_some_and(|found| found.space == Space::Global);
        match (module.resident_layout().place(id), self.memory()?) {
            (Some(place), Some(memory)) if is_variable => {
                memory.sub_buffer(place.start as usize..place.end as usize)
            }
            _ => refuse!(Argument, "{id} is no program-scope variable"),
        }
    }

    /// All the [resident globals](refkern_ir::ResidentLayout), if the program has any. They are
    /// allocated when they are first needed.
    pub fn memory(&self) -> Result<Option<Buffer<u8>>> {
        if self.program.module().resident_layout().size == 0 {
            return Ok(None);
        }
        let mut memories = lock(&self.program.residents.0);
        if let Some(memory) = memories.iter().find(|memory| memory.device() == Some(&self.device)) {
            return Ok(Some(memory.clone()));
        }
        let memory = self.allocate()?;
        let module = self.program.module();
        let address = memory.address().unwrap_or(0);
        module.resident_layout().initialise(module, address, &mut memory.write()?);
        memories.push(memory.clone());
        Ok(Some(memory))
    }

    fn allocate(&self) -> Result<Buffer<u8>> {
        let layout = self.program.module().resident_layout();
        let (len, align) = (layout.size as usize, layout.align);
        let memory = self.device.alloc(MemoryKind::Shared, len)?;
        if memory.address().is_none_or(|address| address.is_multiple_of(align.into())) {
            return Ok(memory);
        }
        if memory.view.allocation.host_memory().is_none() {
            let name = &self.device.info().name;
            refuse!(Unsupported, "{name} cannot align a program-scope variable to {align} bytes");
        }
        let aligned = Box::new(HostMemory::aligned(len, align as usize)?);
        let allocation = Allocation::on(&self.device, MemoryKind::Shared, aligned, len, true)?;
        Ok(Buffer::whole(allocation, len))
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Instance").field(&self.device).finish()
    }
}
