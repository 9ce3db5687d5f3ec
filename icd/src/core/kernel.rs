//! Kernel objects: a kernel function with its arguments so far.

use std::sync::{Arc, Mutex, Weak};

use refkern_runtime::backend::LaunchArg;

use super::{
    handle::{Handle, object},
    lock,
    memory::{Mem, Shared, SharedKind},
    program::{Entry, Program},
};

pub struct Kernel {
    handle: Handle<Kernel>,
    pub program: Arc<Program>,
    pub entry: Arc<Entry>,
    pub arguments: Mutex<Arguments>,
    _attachment: Arc<()>,
}

object!(Kernel, "kernel", CL_INVALID_KERNEL);

#[derive(Clone, Default)]
pub struct Arguments {
    /// One for each parameter.
    pub values: Vec<Option<LaunchArg<Target>>>,
    /// The allocations that stored pointers may lead to, as each of three calls lists them.
    pub listed_svm: Vec<Weak<Shared>>,
    pub listed_usm: Vec<Weak<Shared>>,
    pub listed_buffers: Vec<Weak<Shared>>,
    /// The kinds of allocation that they may lead to any of.
    pub indirect_kinds: Vec<SharedKind>,
}

/// What a pointer argument was set to. A kernel does not keep that memory alive.
#[derive(Clone)]
pub enum Target {
    Buffer(Weak<Mem>),
    /// An allocation, and an address in it.
    Shared(Weak<Shared>, u64),
    /// A pointer to none of the context's memory, which is harmless unless it is followed.
    Stray,
}

impl Kernel {
    pub fn new(program: &Arc<Program>, entry: &Arc<Entry>) -> Arc<Kernel> {
        let arguments = Arguments { values: vec![None; entry.params.len()], ..Default::default() };
        Arc::new(Kernel {
            handle: Handle::new(),
            program: Arc::clone(program),
            entry: Arc::clone(entry),
            arguments: Mutex::new(arguments),
            _attachment: program.attach_kernel(),
        })
    }

    pub fn duplicate(&self) -> Arc<Kernel> {
        let copy = Kernel::new(&self.program, &self.entry);
        *lock(&copy.arguments) = lock(&self.arguments).clone();
        copy
    }

    /// Its local variables, and the local arguments that have been set.
    pub fn local_bytes(&self) -> u64 {
        let variables = self.entry.local_bytes;
        lock(&self.arguments).values.iter().fold(variables, |sum, value| match value {
            Some(LaunchArg::Local(bytes)) => sum.saturating_add(*bytes as u64),
            _ => sum,
        })
    }
}
