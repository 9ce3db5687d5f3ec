//! Building kernels and launching them.

use std::{
    ffi::CString,
    ptr::{self, null, null_mut},
    sync::Arc,
    time::Duration,
};

use ocl::ffi;
use refkern_ir::encode_source;
use refkern_runtime::{
    Error, ErrorKind, Grid, Result,
    backend::{KernelLimits, LaunchArg},
};

use super::{
    Session,
    api::{Owned, call, check, create, query},
    buffer::{Buffer, Storage},
    image::Image,
};
use crate::protocol::{Build, Dispatch, Id};

const CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE: u32 = 0x2033;

pub(super) struct Kernel {
    pub object: Owned,
    pub program: Arc<Owned>,
    entry: CString,
}

/// An argument whose pointer is a buffer and an offset in it.
type Bound<'a> = LaunchArg<(&'a Buffer, usize)>;

fn c_string(text: &str, what: &str) -> Result<CString> {
    let has_nul = |_| Error::new(ErrorKind::Unsupported, format!("a NUL byte is in {what}"));
    CString::new(encode_source(text)).map_err(has_nul)
}

fn instantiate(program: &Owned, entry: &CString) -> Result<Owned> {
    // SAFETY: the program is built, and the name ends with NUL.
    unsafe { create!(clCreateKernel(program.raw(), entry.as_ptr()), clReleaseKernel) }
}

impl Session {
    pub(super) fn build(&self, build: &Build) -> Result<Kernel> {
        let entry = c_string(&build.entry, "the kernel's name")?;
        let known = match (build.instance, &self.last_program) {
            // The allocation is gone if an earlier worker took the variables with it.
            (Some(id), _) => self.buffer(id).map(|_| self.instances.get(&id))?,
            (None, Some((name, program))) if build.program == Some(*name) => Some(program),
            (None, _) => None,
        };
        let program = match known {
            Some(program) => Arc::clone(program),
            None => Arc::new(self.build_program(build)?),
        };
        let object = instantiate(&program, &entry).map_err(|e| self.refusal(&program, build, e))?;
        Ok(Kernel { object, program, entry })
    }

    fn build_program(&self, build: &Build) -> Result<Owned> {
        let source = c_string(&build.source, "the source")?;
        let options = c_string(&build.options, "the build options")?;
        let (context, device) = (self.context.raw(), self.device.device);
        let program = match &build.spirv[..] {
            // SAFETY: there is one string, which ends with NUL.
            [] => unsafe {
                create!(
                    clCreateProgramWithSource(context, 1, &source.as_ptr(), null()),
                    clReleaseProgram
                )
            }?,
            // SAFETY: the module has this many bytes.
            module => unsafe {
                create!(
                    clCreateProgramWithIL(context, module.as_ptr().cast(), module.len()),
                    clReleaseProgram
                )
            }
            .map_err(|error| match error.kind() {
                ErrorKind::Device => Error::new(ErrorKind::Build, error.message()),
                _ => error,
            })?,
        };
        // SAFETY: the device is the context's, and with no callback the call blocks.
        let built = unsafe {
            call!(clBuildProgram(program.raw(), 1, &device, options.as_ptr(), None, null_mut()))
        };
        built.map_err(|error| self.refusal(&program, build, error))?;
        Ok(program)
    }

    /// The error of a failed build, with the compiler's log.
    fn refusal(&self, program: &Owned, build: &Build, error: Error) -> Error {
        let (program, device) = (program.raw(), self.device.device);
        // SAFETY: the program is alive.
        let log =
            unsafe { query!(clGetProgramBuildInfo(program, device, ffi::CL_PROGRAM_BUILD_LOG)) };
        let (name, log) = (&self.device.info.name, log.map(|log| log.text()).unwrap_or_default());
        let message = format!("{name} cannot build `{}`: {error}\n{log}", build.entry);
        let kind = if error.kind() == ErrorKind::Device { ErrorKind::Build } else { error.kind() };
        Error::new(kind, message.trim_end())
    }

    pub(super) fn limits(&self, kernel: &Kernel) -> Result<KernelLimits> {
        let (kernel, device) = (kernel.object.raw(), self.device.device);
        // SAFETY: the kernel was built for this device.
        let ask = |what| unsafe { query!(clGetKernelWorkGroupInfo(kernel, device, what)) };
        let mut limits = KernelLimits::default();
        limits.max_group_size = Some(ask(ffi::CL_KERNEL_WORK_GROUP_SIZE)?.number());
        limits.preferred_group_multiple =
            Some(ask(ffi::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?.number());
        Ok(limits)
    }

    fn kernel(&self, id: Id) -> Result<&Kernel> {
        let missing = || Error::new(ErrorKind::NoKernel, "the kernel is not built");
        self.kernels.get(&id).ok_or_else(missing)
    }

    /// The size of a full sub-group in this grid, if the device has sub-groups.
    pub(super) fn sub_group_size(&self, kernel: Id, grid: &Grid) -> Result<Option<u32>> {
        let (kernel, device) = (self.kernel(kernel)?.object.raw(), self.device.device);
        let local = grid.local.map(|size| size as usize);
        let (local, mut size) = (&local[..grid.dims as usize], 0usize);
        // SAFETY: the input and the output have the sizes that are given for them.
        let asked = unsafe {
            call!(clGetKernelSubGroupInfo(
                kernel,
                device,
                CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
                size_of_val(local),
                local.as_ptr().cast(),
                size_of_val(&size),
                ptr::from_mut(&mut size).cast(),
                null_mut()
            ))
        };
        Ok(asked.ok().and(u32::try_from(size).ok()).filter(|&size| size > 0))
    }

    /// Runs a kernel to its end, and gives its time by the device's clock.
    pub(super) fn launch(&self, dispatch: &Dispatch) -> Result<Option<Duration>> {
        let kernel = self.kernel(dispatch.kernel)?;
        let args = dispatch
            .args
            .iter()
            .map(|arg| arg.try_map(|to| Ok((self.buffer(to.memory)?, to.offset))));
        let args = args.collect::<Result<Vec<_>>>()?;
        let images = self.images(dispatch)?;
        let run = |object: &Owned| {
            let time = self.run(object, &dispatch.grid, dispatch.omit_local, &args, &images)?;
            images.iter().try_for_each(|image| self.copy_back(image)).map(|()| time)
        };
        if dispatch.indirect.is_empty() {
            return run(&kernel.object);
        }
        let addresses = dispatch.indirect.iter().map(|&id| {
            let none = || Error::new(ErrorKind::Unsupported, "stored pointers need SVM");
            self.buffer(id)?.address().ok_or_else(none)
        });
        let addresses = addresses.collect::<Result<Vec<u64>>>()?;
        // A kernel object remembers this list, which may soon name freed memory.
        let object = instantiate(&kernel.program, &kernel.entry)?;
        let (what, size) = (ffi::CL_KERNEL_EXEC_INFO_SVM_PTRS, size_of_val(addresses.as_slice()));
        // SAFETY: the list holds live SVM pointers, which have 64 bits.
        unsafe { call!(clSetKernelExecInfo(object.raw(), what, size, addresses.as_ptr().cast())) }?;
        run(&object)
    }

    pub(super) fn run(
        &self,
        kernel: &Owned,
        grid: &Grid,
        omit_local: bool,
        args: &[Bound],
        images: &[Image],
    ) -> Result<Option<Duration>> {
        let bound = (0..).zip(args).map(|(index, arg)| self.bind(kernel, index, arg, images));
        let _objects = bound.collect::<Result<Vec<_>>>()?;
        let [offset, global, local] =
            [grid.offset, grid.global, grid.local].map(|sizes| sizes.map(|size| size as usize));
        let (queue, mut event) = (self.queue.raw(), null_mut());
        let offset = if offset == [0; 3] { null() } else { offset.as_ptr() };
        let local = if omit_local { null() } else { local.as_ptr() };
        // SAFETY: each list has three sizes, and the arguments outlive the wait below. What the
        // kernel itself does is the driver's to make safe.
        let event = unsafe {
            let (kernel, global) = (kernel.raw(), global.as_ptr());
            call!(clEnqueueNDRangeKernel(
                queue,
                kernel,
                grid.dims,
                offset,
                global,
                local,
                0,
                null(),
                &mut event
            ))?;
            Owned::new(event, ffi::clReleaseEvent)
        };
        self.finish(Ok(()))?;
        // SAFETY: the event is alive.
        let status =
            unsafe { query!(clGetEventInfo(event.raw(), ffi::CL_EVENT_COMMAND_EXECUTION_STATUS)) }?;
        check("the kernel", (status.number() as i32).min(0))?;
        // SAFETY: the event is complete.
        let clock = |what| unsafe { query!(clGetEventProfilingInfo(event.raw(), what)) }.ok();
        let times =
            clock(ffi::CL_PROFILING_COMMAND_START).zip(clock(ffi::CL_PROFILING_COMMAND_END));
        let nanoseconds = times.and_then(|(start, end)| end.number().checked_sub(start.number()));
        Ok(nanoseconds.map(Duration::from_nanos))
    }

    /// Sets one argument, and gives the sub-buffer or the sampler that it needed, if any.
    fn bind(
        &self,
        kernel: &Owned,
        index: u32,
        arg: &Bound,
        images: &[Image],
    ) -> Result<Option<Owned>> {
        // SAFETY: each caller below gives null, or `size` bytes that outlive the call.
        let set = |size, bytes| unsafe { call!(clSetKernelArg(kernel.raw(), index, size, bytes)) };
        let set_object = |raw: ffi::cl_mem| set(size_of_val(&raw), ptr::from_ref(&raw).cast());
        let mut object = None;
        let bound = match *arg {
            LaunchArg::Value(ref bytes) => set(bytes.len(), bytes.as_ptr().cast()),
            LaunchArg::Local(bytes) => set(bytes, null()),
            LaunchArg::Null => set_object(null_mut()),
            LaunchArg::Pointer((buffer, offset)) => match &buffer.storage {
                // SAFETY: the pointer is inside a live allocation, or at its end.
                Storage::Svm(svm) => unsafe {
                    call!(clSetKernelArgSVMPointer(kernel.raw(), index, svm.at(offset)))
                },
                Storage::Object(whole) if offset == 0 => set_object(whole.raw()),
                Storage::Object(whole) => self
                    .sub_buffer(whole, offset, buffer.len)
                    .and_then(|part| set_object(object.insert(part).raw())),
            },
            LaunchArg::Image(..) => {
                let own = images.iter().find(|image| image.positions.contains(&(index as usize)));
                set_object(own.map_or(null_mut(), |image| image.object.raw()))
            }
            LaunchArg::Sampler(sampler) => {
                self.sampler(sampler).and_then(|own| set_object(object.insert(own).raw()))
            }
        };
        bound.map_err(|error| Error::new(error.kind(), format!("argument {index}: {error}")))?;
        Ok(object)
    }
}
