//! The OpenCL driver of this process. Every call into it is made here.

mod api;
mod buffer;
mod discover;
mod image;
mod kernel;
mod language;
mod transfer;
mod trial;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use ocl::ffi;
use refkern_runtime::{Error, ErrorKind, Result};

use crate::protocol::{Driver, Id, Reply, Request};
use api::{Owned, call, create};
use buffer::Buffer;
use discover::Found;
use kernel::Kernel;

/// A driver that runs in this process.
#[derive(Default)]
pub(crate) struct InProcess {
    session: Option<Session>,
}

/// An open device.
struct Session {
    kernels: HashMap<Id, Kernel>,
    /// The last program that was built under a name.
    last_program: Option<(Id, Arc<Owned>)>,
    /// The built programs that hold variables, by the allocation that stands for those.
    instances: HashMap<Id, Arc<Owned>>,
    /// Our own kernel for copies of many rows, once one was needed.
    row_copier: std::cell::OnceCell<Kernel>,
    buffers: HashMap<Id, Buffer>,
    queue: Owned,
    context: Arc<Owned>,
    device: Found,
}

impl Driver for InProcess {
    fn call(&mut self, request: &Request, input: &[u8], output: &mut [u8]) -> Result<Reply> {
        match (request, &mut self.session) {
            (Request::List, _) => {
                let described = discover::all()?.into_iter().map(|mut found| {
                    // A device that cannot be opened is still listed, with no formats.
                    _ = found.open();
                    found.info
                });
                Ok(Reply::Devices(described.collect()))
            }
            (Request::Open { device, use_svm }, session) => {
                let session = session.insert(Session::open(device, *use_svm)?);
                Ok(Reply::Opened(Box::new(session.device.info.clone())))
            }
            (_, Some(session)) => session.serve(request, input, output),
            (_, None) => Err(Error::new(ErrorKind::NoDevice, "no OpenCL device is open")),
        }
    }
}

impl Session {
    fn open(name: &str, use_svm: bool) -> Result<Session> {
        let mut device = discover::find(name)?;
        let number = |what| discover::ask(device.device, what).map(|answer| answer.number());
        if number(ffi::CL_DEVICE_ADDRESS_BITS)? != 64 || number(ffi::CL_DEVICE_ENDIAN_LITTLE)? == 0
        {
            let message = format!("{} is not little-endian with 64-bit pointers", device.info.name);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        device.info.has_addresses &= use_svm;
        let context = device.open()?;
        // SAFETY: the device is the context's.
        let queue = unsafe {
            create!(
                clCreateCommandQueue(context.raw(), device.device, ffi::CL_QUEUE_PROFILING_ENABLE),
                clReleaseCommandQueue
            )
        }?;
        let (kernels, last_program, instances, row_copier, buffers) = Default::default();
        let context = Arc::new(context);
        Ok(Session {
            kernels,
            last_program,
            instances,
            row_copier,
            buffers,
            queue,
            context,
            device,
        })
    }

    fn serve(&mut self, request: &Request, input: &[u8], output: &mut [u8]) -> Result<Reply> {
        // Oclgrind has one counter of work-groups for all the launches of a process.
        static OCLGRIND: Mutex<()> = Mutex::new(());
        let _turn = (self.device.info.platform == "Oclgrind").then(|| OCLGRIND.lock());
        match *request {
            Request::Build { kernel: id, ref build } => {
                let kernel = self.build(build)?;
                let limits = self.limits(&kernel)?;
                self.last_program = build.program.map(|name| (name, Arc::clone(&kernel.program)));
                self.instances.extend(build.instance.map(|id| (id, Arc::clone(&kernel.program))));
                self.kernels.insert(id, kernel);
                return Ok(Reply::Built(limits));
            }
            Request::SubGroupSize { kernel, ref grid } => {
                return Ok(Reply::SubGroupSize(self.sub_group_size(kernel, grid)?));
            }
            Request::Allocate { memory, bytes } => {
                let buffer = self.allocate(bytes)?;
                self.fill(&buffer.packed(bytes, 1), &[0])?;
                let address = buffer.address();
                self.buffers.insert(memory, buffer);
                return Ok(Reply::Allocated { address });
            }
            Request::Launch(ref dispatch) => {
                return Ok(Reply::Ran { device_time: self.launch(dispatch)?, output: Vec::new() });
            }
            Request::TryTransfer(ref call) => return Ok(Reply::Tried(self.try_transfer(call)?)),
            Request::Release(id) => {
                drop((self.buffers.remove(&id), self.kernels.remove(&id)));
                self.instances.remove(&id);
            }
            Request::Write(to) => self.write(&self.rows(to)?, input)?,
            Request::Read(from) => self.read(&self.rows(from)?, output)?,
            Request::Copy { to, from } => self.copy(&self.rows(to)?, &self.rows(from)?)?,
            Request::Fill { to, ref pattern } => self.fill(&self.rows(to)?, pattern)?,
            Request::Map { memory, for_writing } => self.map(self.buffer(memory)?, for_writing)?,
            Request::Unmap(memory) => self.unmap(self.buffer(memory)?)?,
            Request::List | Request::Open { .. } => {}
        }
        Ok(Reply::Done)
    }

    fn buffer(&self, id: Id) -> Result<&Buffer> {
        let lost = "the buffer was lost when its OpenCL driver crashed or was stopped";
        self.buffers.get(&id).ok_or_else(|| Error::new(ErrorKind::Crash, lost))
    }

    /// Waits for the queue, even if a command was refused: earlier ones may still use borrowed
    /// bytes.
    fn finish(&self, enqueued: Result<()>) -> Result<()> {
        // SAFETY: the queue is alive.
        enqueued.and(unsafe { call!(clFinish(self.queue.raw())) })
    }
}
