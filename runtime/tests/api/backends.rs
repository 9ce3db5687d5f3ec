//! Small backends, written without `unsafe` as a user's would be.

use std::sync::{Arc, Mutex, atomic::Ordering::Relaxed};

use refkern_ir::{Builder, FunctionId, Module, Space, Type};
use refkern_runtime::{Device, Kernel, backend::*};

type Body = Arc<dyn Fn(&Launch<'_>) -> Result<Report> + Send + Sync>;

/// Runs one closure for every kernel, in host memory.
struct Scripted(DeviceInfo, Body);

struct Script(Body);

impl Backend for Scripted {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn compile(&self, _: &Program, _: FunctionId) -> Result<Box<dyn Executable>> {
        Ok(Box::new(Script(Arc::clone(&self.1))))
    }
}

impl Executable for Script {
    fn run(&self, launch: &Launch<'_>) -> Result<Report> {
        self.0(launch)
    }
}

pub fn scripted(body: impl Fn(&Launch<'_>) -> Result<Report> + Send + Sync + 'static) -> Device {
    let mut info = DeviceInfo::new("scripted", DeviceKind::Cpu);
    (info.max_constant_bytes, info.max_local_size[2]) = (1024, 64);
    Device::new(Scripted(info, Arc::new(body)))
}

pub fn idle() -> Device {
    scripted(|_| Ok(Report::default()))
}

/// A program whose one kernel, `k`, is declared by `declare`.
pub fn program(declare: impl FnOnce(&mut Builder<'_>)) -> Program {
    let mut module = Module::default();
    let mut builder = Builder::kernel(&mut module, "k");
    declare(&mut builder);
    builder.finish();
    Program::new(module.verify().unwrap())
}

/// A kernel of `count` global pointers.
pub fn kernel_of_pointers(device: &Device, count: usize) -> Kernel {
    let declare = |b: &mut Builder<'_>| {
        (0..count).for_each(|at| _ = b.pointer_param(&format!("p{at}"), Space::Global, Type::U8));
    };
    device.kernel(&program(declare), "k").unwrap()
}

/// A kernel that adds 1 to the first byte of each of its memories, and loses updates if it is
/// not alone there.
pub fn counter(pointers: usize) -> (Device, Kernel) {
    let device = scripted(|launch| {
        for memory in launch.memories {
            let old = memory.bytes[0].load(Relaxed);
            std::thread::yield_now();
            memory.bytes[0].store(old.wrapping_add(1), Relaxed);
        }
        Ok(Report::default())
    });
    let kernel = kernel_of_pointers(&device, pointers);
    (device, kernel)
}

/// A device whose memory has no address and cannot be mapped, as another process's.
pub fn remote() -> Device {
    Device::new(Remote(DeviceInfo::new("remote", DeviceKind::Other)))
}

struct Remote(DeviceInfo);

struct RemoteMemory(Mutex<Vec<u8>>);

impl Memory for RemoteMemory {
    fn address(&self) -> Option<u64> {
        None
    }
}

impl Backend for Remote {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn compile(&self, _: &Program, _: FunctionId) -> Result<Box<dyn Executable>> {
        Err(Error::new(ErrorKind::Unsupported, "this device only holds memory"))
    }

    fn allocate(&self, _: MemoryKind, bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(RemoteMemory(Mutex::new(vec![0; bytes]))))
    }

    fn copy(&self, Copy2d { mut to, from, width, height, .. }: Copy2d<'_>) -> Result<()> {
        let source = match from.place {
            CopySource::Host(bytes) => bytes.to_vec(),
            CopySource::Memory(memory) => {
                memory.downcast::<RemoteMemory>()?.0.lock().unwrap().clone()
            }
        };
        for row in 0..height {
            let (bytes, at) =
                (&source[from.offset + row * from.pitch..][..width], to.offset + row * to.pitch);
            match &mut to.place {
                CopyTarget::Host(target) => target[at..][..width].copy_from_slice(bytes),
                CopyTarget::Memory(memory) => store(*memory, at, bytes)?,
            }
        }
        Ok(())
    }

    fn fill(&self, Fill2d { to, pattern, width, height, .. }: Fill2d<'_>) -> Result<()> {
        let bytes = pattern.repeat(width / pattern.len());
        (0..height).try_for_each(|row| store(to.place, to.offset + row * to.pitch, &bytes))
    }
}

fn store(memory: &dyn Memory, at: usize, bytes: &[u8]) -> Result<()> {
    let memory = memory.downcast::<RemoteMemory>()?;
    memory.0.lock().unwrap()[at..][..bytes.len()].copy_from_slice(bytes);
    Ok(())
}
