//! What atomics, fences and barriers order, in IR text. No finding here depends on the schedule.

mod litmus;
mod patterns;
mod random;
mod script;

use anyhow::Result;
use refkern::{Device, Finding, MemoryKind, NdRange, Program, args};

use crate::engines::checked;

const WORDS: usize = 4096;

/// A kernel `@k`, whose one argument is [`WORDS`] zeros of type `u32`, and its launch.
struct Sample {
    text: String,
    items: usize,
    group_size: usize,
    sub_group_size: u32,
}

impl Sample {
    fn compile(&self) -> Program {
        let module = refkern::frontend::parse_ir("test.rk", &self.text);
        module.unwrap_or_else(|error| panic!("{error}\n{}", self.text)).into()
    }

    fn launch(&self, program: &Program, device: &Device) -> Result<Vec<Finding>> {
        let memory = device.alloc_from(MemoryKind::Shared, &[0u32; WORDS])?;
        let range = NdRange::new([self.items]).local([self.group_size]);
        let range = range.sub_group_size(self.sub_group_size);
        let kernel = device.kernel(program, "k")?;
        Ok(device.queue().launch_with(&kernel, range, args![&memory], &checked())?.wait()?.findings)
    }
}
