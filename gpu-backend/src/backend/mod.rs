//! An OpenCL device as a backend of the runtime.

mod kernel;
mod memory;
mod parts;
mod recipe;

use std::sync::{
    Arc, Mutex, PoisonError,
    atomic::{AtomicU64, Ordering},
};

use refkern_ir::FunctionId;
use refkern_runtime::backend::{
    Backend, Copy2d, DeviceInfo, Error, ErrorKind, Executable, Fill2d, HostSpan, Memory,
    MemoryKind, Program, Result,
};

use crate::{
    KernelCode, TransferCall, WorkerCommand, WrongBytes,
    driver::InProcess,
    protocol::{Driver, Id, Reply, Request},
    worker::Supervisor,
};

/// How to drive an OpenCL device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpenClOptions {
    /// What the device's compiler is given.
    pub code: KernelCode,
    /// Whether to allocate SVM where the device has it; on by default. Otherwise memory is
    /// `cl_mem`.
    pub use_svm: bool,
    /// Keeps emitted code to OpenCL C 1.2, even where the device has more.
    pub keeps_to_1_2: bool,
    /// Runs the driver in another process, so that its crash or hang is a result. In this process,
    /// which is the default, time limits cannot be enforced and `printf` goes to standard output.
    pub worker: Option<WorkerCommand>,
}

impl Default for OpenClOptions {
    fn default() -> Self {
        OpenClOptions {
            code: KernelCode::default(),
            use_svm: true,
            keeps_to_1_2: false,
            worker: None,
        }
    }
}

/// The installed OpenCL devices; none where there is no OpenCL library or no driver.
pub fn devices(options: &OpenClOptions) -> Result<Vec<DeviceInfo>> {
    match Link::new(options).call(&Request::List)? {
        Reply::Devices(devices) => Ok(devices),
        other => Err(other.unexpected()),
    }
}

/// One OpenCL device.
pub struct OpenClBackend {
    link: Arc<Link>,
    info: Arc<DeviceInfo>,
    code: KernelCode,
    keeps_to_1_2: bool,
}

impl OpenClBackend {
    /// Opens the first device that fits `name`: `gpu`, `opencl` for one of any kind, or part of a
    /// device's or a platform's name, in either case.
    pub fn open(name: &str, options: &OpenClOptions) -> Result<OpenClBackend> {
        let link = Arc::new(Link::new(options));
        match link.call(&Request::Open { device: name.to_owned(), use_svm: options.use_svm })? {
            Reply::Opened(info) => {
                let OpenClOptions { code, keeps_to_1_2, .. } = *options;
                Ok(OpenClBackend { link, info: info.into(), code, keeps_to_1_2 })
            }
            other => Err(other.unexpected()),
        }
    }

    /// Has the driver make this very call on test data, and gives the bytes that it got wrong.
    #[doc(hidden)]
    pub fn try_transfer(&self, call: &TransferCall) -> Result<Option<WrongBytes>> {
        match self.link.call(&Request::TryTransfer(call.clone()))? {
            Reply::Tried(wrong) => Ok(wrong),
            other => Err(other.unexpected()),
        }
    }
}

impl Backend for OpenClBackend {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, program: &Program, kernel: FunctionId) -> Result<Box<dyn Executable>> {
        Ok(Box::new(kernel::DeviceKernel::compile(self, program, kernel)?))
    }

    fn allocate(&self, _: MemoryKind, bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(memory::DeviceMemory::allocate(&self.link, bytes)?))
    }

    fn wrap(&self, _: HostSpan) -> Result<Box<dyn Memory>> {
        let message = "an OpenCL device cannot use the caller's memory in place";
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    fn copy(&self, copy: Copy2d<'_>) -> Result<()> {
        memory::copy(&self.link, copy)
    }

    fn fill(&self, fill: Fill2d<'_>) -> Result<()> {
        let to = memory::region(fill.to.place, &fill.to, fill.width, fill.height)?;
        self.link.call(&Request::Fill { to, pattern: fill.pattern.to_vec() }).map(drop)
    }
}

/// The way to a driver, which takes one request at a time.
struct Link {
    driver: Mutex<Box<dyn Driver>>,
    is_in_process: bool,
    next_id: AtomicU64,
    /// The last program whose own source was built, and what the driver knows it as.
    last_program: Mutex<Option<(Program, Id)>>,
}

impl Link {
    fn new(options: &OpenClOptions) -> Link {
        let driver: Box<dyn Driver> = match &options.worker {
            Some(command) => Box::new(Supervisor::new(command.clone())),
            None => Box::new(InProcess::default()),
        };
        let is_in_process = options.worker.is_none();
        let (next_id, last_program) = Default::default();
        Link { driver: Mutex::new(driver), is_in_process, next_id, last_program }
    }

    fn new_id(&self) -> Id {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// The same for clones of one program in a row. Equal text would not do: includes may change.
    fn name_of(&self, program: &Program) -> Id {
        let mut last = self.last_program.lock().unwrap_or_else(PoisonError::into_inner);
        let identity = |program: &Program| program.source().map(std::ptr::from_ref);
        last.take_if(|(last, _)| identity(last) != identity(program));
        last.get_or_insert_with(|| (program.clone(), self.new_id())).1
    }

    fn call(&self, request: &Request) -> Result<Reply> {
        self.transfer(request, &[], &mut [])
    }

    fn transfer(&self, request: &Request, input: &[u8], output: &mut [u8]) -> Result<Reply> {
        self.driver.lock().unwrap_or_else(PoisonError::into_inner).call(request, input, output)
    }
}

/// An allocation or a kernel of the driver's, released when dropped.
struct Resource {
    link: Arc<Link>,
    id: Id,
}

impl Resource {
    fn new(link: &Arc<Link>) -> Resource {
        Resource { link: Arc::clone(link), id: link.new_id() }
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        // If this fails the driver is gone, and the resource with it.
        _ = self.link.call(&Request::Release(self.id));
    }
}
