//! Kernel objects: a kernel function with its arguments so far.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, Weak},
};

use refkern_runtime::backend::LaunchArg;

use super::{
    device::Device,
    error::{Result, ensure, error, refuse},
    handle::{Handle, object},
    lock,
    memory::{Mem, Shared, SharedKind},
    program::{Build, Entry, Program},
    sampler::Sampler,
};

pub struct Kernel {
    handle: Handle<Kernel>,
    pub program: Arc<Program>,
    /// The first of `entries`, for what they have in common: the name and the parameters.
    pub entry: Arc<Entry>,
    /// One for each of the program's devices that it has been built for.
    entries: Vec<Option<Arc<Entry>>>,
    pub arguments: Mutex<Arguments>,
    _attachment: Arc<()>,
}

object!(Kernel, "kernel", CL_INVALID_KERNEL, |kernel| &kernel.program.context);

#[derive(Clone, Default)]
pub struct Arguments {
    /// One for each parameter.
    pub values: Vec<Option<LaunchArg<Target>>>,
    /// The objects that the samplers among them came from, by their indices.
    pub samplers: BTreeMap<usize, Weak<Sampler>>,
    /// The allocations that stored pointers may lead to, as each of three calls lists them.
    pub listed_svm: Vec<Weak<Shared>>,
    pub listed_usm: Vec<Weak<Shared>>,
    pub listed_buffers: Vec<Weak<Shared>>,
    /// The kinds of allocation that they may lead to any of.
    pub indirect_kinds: Vec<SharedKind>,
}

/// What a pointer or an image argument was set to. A kernel does not keep that memory alive.
#[derive(Clone)]
pub enum Target {
    Buffer(Weak<Mem>),
    /// An allocation, and an address in it.
    Shared(Weak<Shared>, u64),
    /// A pointer to none of the context's memory, which is harmless unless it is followed.
    Stray,
}

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Arc<Kernel>> {
        let builds = program.builds();
        let find = |build: &Build| build.executable.as_ref()?.entry(name).cloned();
        let entries = Vec::from_iter(builds.iter().map(find));
        let Some(entry) = entries.iter().flatten().next().cloned() else {
            refuse!(CL_INVALID_KERNEL_NAME, "the program has no kernel `{name}`");
        };
        let agrees = |(build, own): (&Build, &Option<Arc<Entry>>)| match own {
            Some(own) => own.takes_the_arguments_of(&entry),
            None => build.executable.is_none(),
        };
        ensure!(
            builds.iter().zip(&entries).all(agrees),
            CL_INVALID_KERNEL_DEFINITION,
            "kernel `{name}` is not declared alike for all the devices"
        );
        let arguments = Arguments { values: vec![None; entry.params.len()], ..Default::default() };
        Ok(Arc::new(Kernel {
            handle: Handle::new(),
            program: Arc::clone(program),
            entry,
            entries,
            arguments: Mutex::new(arguments),
            _attachment: program.attach_kernel(),
        }))
    }

    pub fn duplicate(&self) -> Result<Arc<Kernel>> {
        let copy = Kernel::new(&self.program, &self.entry.info.name)?;
        *lock(&copy.arguments) = lock(&self.arguments).clone();
        Ok(copy)
    }

    pub fn entry_on(&self, device: &Device) -> Result<&Arc<Entry>> {
        let place = self.program.place_of(device).ok();
        place.and_then(|place| self.entries[place].as_ref()).ok_or_else(|| {
            error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built for the device")
        })
    }

    /// The entry's local variables, and the local arguments that have been set.
    pub fn local_bytes(&self, entry: &Entry) -> u64 {
        let variables = entry.local_bytes;
        lock(&self.arguments).values.iter().fold(variables, |sum, value| match value {
            Some(LaunchArg::Local(bytes)) => sum.saturating_add(*bytes as u64),
            _ => sum,
        })
    }
}
