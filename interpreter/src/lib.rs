//! The plain interpreter: the IR's meaning, written for clarity and with no code of the JIT's.
//!
//! `run` hands work-groups to threads. `group` takes a group's work-items in turn, each as far as
//! its next barrier, and `sub_group` does the same between a sub-group's meetings. `item` walks one
//! work-item through the statement tree; `expr` and `collective` evaluate its expressions. `objects`
//! gives everything an address, `memory` checks each access, and only `value` knows what a value is
//! made of. A checked launch also tells `races` of each access. An `observer` sees a `view` of each
//! statement.
#![forbid(unsafe_code)]

mod arena;
mod collective;
mod copies;
mod expr;
mod group;
mod images;
mod indexer;
mod item;
mod memory;
mod objects;
mod observer;
mod races;
mod run;
mod sampling;
mod sub_group;
mod value;
mod view;

use std::thread;

use refkern_ir::{FunctionId, Space, StmtKind, Verified};
use refkern_runtime::backend::{
    Backend, DeviceInfo, DeviceKind, Error, ErrorKind, Executable, KernelLimits, Launch, Program,
    Report, Result,
};

pub use self::{
    observer::{Moment, Observer, Schedule},
    run::observe,
    view::{Address, Contents, Frame, View},
};

/// The meaning of one scalar op, which the oracle's sets apply to values that they know exactly.
#[doc(hidden)]
pub mod primitives {
    pub use crate::{
        indexer::{global_linear_id, indexer},
        value::primitive::{apply as apply_primitive, integer, little_endian},
    };
}

/// The device that interprets kernels, one work-item at a time.
///
/// It always finds accesses out of bounds, writes to read-only memory, misaligned atomics,
/// divergent barriers and time-outs. A checked launch finds every other fault too, by the plainest
/// means: it runs on one core, and keeps a history for each byte that it touches, up to 16 MiB of
/// them. Otherwise work-groups run on all of the host's cores.
#[derive(Clone, Debug)]
pub struct Interpreter {
    info: DeviceInfo,
}

impl Interpreter {
    /// The interpreter, with the limits that refkern's own engines share.
    pub fn new() -> Interpreter {
        let mut info = DeviceInfo::new("interpreter", DeviceKind::Cpu);
        info.compute_units = thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        Interpreter { info }
    }
}

impl Default for Interpreter {
    fn default() -> Interpreter {
        Interpreter::new()
    }
}

impl Backend for Interpreter {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, program: &Program, kernel: FunctionId) -> Result<Box<dyn Executable>> {
        if program.module().functions.get(kernel).is_none_or(|f| f.kernel.is_none()) {
            return Err(Error::new(ErrorKind::NoKernel, format!("{kernel} is not a kernel")));
        }
        let module = program.module().expanded_for(kernel);
        let module = module.map_err(|why| Error::new(ErrorKind::Limit, why.to_string()))?;
        let mut limits = KernelLimits::default();
        limits.max_group_size =
            max_group_size(&module, kernel).filter(|&size| size < self.info.max_group_size);
        Ok(Box::new(Kernel { module, id: kernel, limits, threads: self.info.compute_units }))
    }
}

struct Kernel {
    module: Verified,
    id: FunctionId,
    limits: KernelLimits,
    threads: u32,
}

impl Executable for Kernel {
    fn limits(&self) -> KernelLimits {
        self.limits
    }

    fn run(&self, launch: &Launch<'_>) -> Result<Report> {
        run::run(&self.module, self.id, launch, self.threads)
    }
}

/// At a barrier all of a group's work-items hold their state at once, which bounds the group.
fn max_group_size(module: &Verified, kernel: FunctionId) -> Option<u64> {
    const GROUP_STATE_BYTES: u64 = 4 << 30;
    if !module.effects(kernel).synchronises {
        return None;
    }
    let mut item_bytes = 1;
    for function in module.reachable(kernel).into_iter().map(|id| &module.functions[id]) {
        function.body.visit(&mut |stmt| match stmt.kind {
            StmtKind::Let(value, _) => {
                let contents = module.types.size(function.type_of(value));
                item_bytes += size_of::<value::Shadowed>() as u64 + contents;
            }
            StmtKind::Declare(id) if function.variables[id].space == Space::Private => {
                item_bytes += module.types.size(function.variables[id].ty);
            }
            _ => {}
        });
    }
    Some((GROUP_STATE_BYTES / item_bytes).max(1))
}
