//! A case in a device's memory: launching it, and reading its results.

use std::time::Duration;

use refkern_runtime::{
    self as runtime, ErrorKind, Kernel, LaunchOptions, MemoryKind, NdRange, Queue, ReadGuard,
    Report,
};

use crate::{Arg, Buffer, Case, Contents, Error, Mismatch, Result, bytes_of};

/// A case whose buffers are in a device's memory.
#[derive(Debug)]
pub struct Loaded<'a> {
    pub(crate) case: &'a Case,
    pub(crate) kernel: Kernel,
    pub(crate) queue: Queue,
    pub(crate) args: Vec<runtime::Arg>,
    /// Each argument's memory, if it is a buffer.
    pub(crate) memories: Vec<Option<runtime::Buffer<u8>>>,
    /// The memory whose addresses are inside arguments.
    pub(crate) reached: Vec<runtime::Buffer<u8>>,
}

/// What one launch gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launched {
    /// Its findings and its printed output.
    pub report: Report,
    /// How long the device took to make the kernel ready for this launch's sizes.
    pub prepare_time: Duration,
    /// How long the kernel then ran.
    pub run_time: Duration,
}

/// What the kernel gets for `buffer`, which is `whole` or a part of it.
fn pointer(whole: &runtime::Buffer<u8>, buffer: &Buffer) -> runtime::Result<runtime::Arg> {
    let byte = |elements: u64| buffer.bytes_in(elements) as usize;
    let at = buffer.pointer_offset() as usize;
    let pointer = match &buffer.bounds {
        Some(bounds) => {
            let window = whole.sub_buffer(byte(bounds.start)..byte(bounds.end))?;
            window.slice(at.wrapping_sub(byte(bounds.start))..)?
        }
        None if buffer.is_alias() => whole.slice(at..at.saturating_add(byte(buffer.len)))?,
        None => whole.slice(at..)?,
    };
    let pointer = if buffer.read_only { pointer.reporting_stores() } else { pointer };
    Ok(match buffer.image {
        Some(layout) => (&runtime::Image::over(&pointer, layout)?).into(),
        None => pointer.into(),
    })
}

impl Case {
    /// The case's buffers, aliases included, with their positions.
    pub fn buffers(&self) -> impl Iterator<Item = (usize, &Buffer)> {
        self.args.iter().enumerate().filter_map(|(position, arg)| match arg {
            Arg::Buffer(buffer) => Some((position, buffer)),
            _ => None,
        })
    }

    /// The case's sizes and offset.
    pub fn range(&self) -> NdRange {
        self.range_with(&self.global, &self.local, &self.offset)
    }

    /// These sizes, with the case's sub-group size.
    pub(crate) fn range_with(
        &self,
        global: &[u64],
        local: &Option<Vec<u64>>,
        offset: &Option<Vec<u64>>,
    ) -> NdRange {
        let sizes = |sizes: &[u64]| sizes.iter().map(|&size| size as usize).collect::<Vec<_>>();
        let mut range = NdRange::new(sizes(global));
        if let Some(local) = local {
            range = range.local(sizes(local));
        }
        if let Some(offset) = offset {
            range = range.offset(sizes(offset));
        }
        self.sub_group_size.into_iter().fold(range, NdRange::sub_group_size)
    }

    /// Allocates the case's buffers on the kernel's device, and makes their contents there. Its
    /// launches share a [fresh](Kernel::fresh) instance of the kernel's program.
    pub fn load(&self, kernel: &Kernel) -> Result<Loaded<'_>> {
        self.check_steps(kernel.may_write_variables())?;
        let range_place = || self.place_of(&["local", "global"]);
        kernel.grid(self.range()).map_err(|cause| range_place().refusal(cause))?;

        let mut memories = vec![None; self.args.len()];
        for (position, buffer) in self.buffers().filter(|(_, buffer)| !buffer.is_alias()) {
            memories[position] = Some(self.allocate(kernel.device(), position, buffer)?);
        }
        let args = self.args.iter().map(|arg| match arg {
            Arg::Buffer(_) | Arg::Null => runtime::Arg::null(),
            Arg::Sampler(sampler) => (*sampler).into(),
            Arg::Local(bytes) => runtime::Arg::local_bytes(*bytes as usize),
            Arg::Value(scalar, elements) => {
                runtime::Arg::bytes(&bytes_of(*scalar, elements.iter().copied()))
            }
        });
        let (mut args, owners) = (Vec::from_iter(args), memories.clone());
        for (position, buffer) in self.buffers() {
            let refused = |cause| self.arg_refusal(position, cause);
            let target = match buffer.contents {
                Contents::Alias { target, .. } => target,
                _ => position,
            };
            let Some(Some(whole)) = owners.get(target) else {
                return Err(self.arg_error(position, "`alias` names no buffer of its own"));
            };
            args[position] = pointer(whole, buffer).map_err(refused)?;
            if buffer.is_alias() {
                let start = buffer.pointer_offset();
                let bytes = start as usize..start.saturating_add(buffer.bytes()) as usize;
                memories[position] = Some(whole.slice(bytes).map_err(refused)?);
            }
        }
        let queue = kernel.device().queue();
        let (kernel, reached) = (kernel.clone(), Vec::new());
        let mut loaded = Loaded { case: self, kernel, queue, args, memories, reached };
        loaded.put_addresses()?;
        loaded.reset_variables()?;
        Ok(loaded)
    }

    fn allocate(
        &self,
        device: &runtime::Device,
        position: usize,
        buffer: &Buffer,
    ) -> Result<runtime::Buffer<u8>> {
        let refused = |cause| self.arg_refusal(position, cause);
        buffer.image.iter().try_for_each(|own| device.info().check_image(own)).map_err(refused)?;
        let memory = device.alloc(MemoryKind::Shared, buffer.bytes() as usize).map_err(refused)?;
        if buffer.contents != Contents::Unwritten {
            let mut raw = memory.write().map_err(refused)?;
            self.fill(position, buffer, &mut raw)
                .map_err(|cause| self.arg_error(position, cause))?;
        }
        let memory = match buffer.memory {
            Some(MemoryKind::Shared) => Ok(memory),
            Some(kind) if buffer.contents == Contents::Unwritten => {
                device.alloc(kind, memory.len())
            }
            Some(kind) => memory.read().and_then(|raw| device.alloc_from(kind, &raw)),
            None => memory.to_vec().map(runtime::Buffer::plain),
        }
        .map_err(refused)?;
        for bytes in self.unwritten(buffer).map_err(|cause| self.arg_error(position, cause))? {
            memory.slice(bytes).and_then(|part| part.mark_unwritten()).map_err(refused)?;
        }
        Ok(memory)
    }

    pub(crate) fn arg_error(&self, position: usize, cause: impl std::fmt::Display) -> Error {
        self.place_of_arg(position).error(format_args!("argument {position}: {cause}"))
    }

    fn arg_refusal(&self, position: usize, cause: runtime::Error) -> Error {
        let cause = runtime::Error::new(cause.kind(), format!("argument {position}: {cause}"));
        self.place_of_arg(position).refusal(cause)
    }

    /// The error of a launch, at the argument that its message begins with, if any.
    fn launch_refusal(&self, cause: runtime::Error) -> Error {
        let is_named = |at: &usize| cause.message().starts_with(&format!("argument {at} "));
        let place = match (0..self.args.len()).find(is_named) {
            Some(position) => self.place_of_arg(position),
            None if cause.kind() == ErrorKind::Argument => self.place_of(&["arg"]),
            None => self.place_of(&[]),
        };
        place.refusal(cause)
    }
}

impl Loaded<'_> {
    /// The kernel that it launches, whose instance has the program-scope variables.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Launches the kernel, or runs the steps, and waits. The buffers and the variables keep what
    /// earlier launches left in them.
    pub fn launch(&self, options: &LaunchOptions) -> Result<Launched> {
        if !self.case.steps.is_empty() {
            return self.run_steps(options);
        }
        let refused = |cause| self.case.launch_refusal(cause);
        let options = &self.reached.iter().fold(options.clone(), |all, memory| all.reach(memory));
        let event = self.queue.launch_with(&self.kernel, self.case.range(), &self.args, options);
        let event = event.map_err(refused)?;
        let report = event.wait().map_err(refused)?;
        let times =
            event.timing().map(|timing| (timing.started - timing.queued, timing.duration()));
        let (prepare_time, run_time) = times.unwrap_or_default();
        Ok(Launched { report, prepare_time, run_time })
    }

    /// The memory of the buffer at `position`.
    pub fn memory(&self, position: usize) -> Result<&runtime::Buffer<u8>> {
        let memory = self.memories.get(position).and_then(Option::as_ref);
        memory.ok_or_else(|| self.case.arg_error(position, "it is no buffer"))
    }

    /// The bytes of the buffer at `position`: in place, unless they are in device memory.
    pub fn read(&self, position: usize) -> Result<ReadGuard<u8>> {
        let memory = self.memory(position)?;
        let guard = match memory.kind() {
            Some(MemoryKind::Device) => {
                memory.to_vec().and_then(|copy| runtime::Buffer::plain(copy).read())
            }
            _ => memory.read(),
        };
        guard.map_err(|cause| self.case.arg_refusal(position, cause))
    }

    /// How each buffer and each variable differs from its `expect`, if it does.
    pub fn mismatches(&self) -> Result<Vec<Mismatch>> {
        let mut mismatches = Vec::new();
        for (position, buffer) in self.case.buffers().filter(|(_, buffer)| buffer.expect.is_some())
        {
            let mismatch = self.case.compare(position, buffer, &self.read(position)?);
            mismatches.extend(mismatch.map_err(|cause| self.case.arg_error(position, cause))?);
        }
        mismatches.extend(self.variable_mismatches()?);
        Ok(mismatches)
    }
}
