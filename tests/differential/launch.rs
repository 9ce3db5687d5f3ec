//! Runs a kernel whose arguments are all buffers of bytes, and keeps what it did.

use std::time::Duration;

use refkern::{Arg, FindingKind, LaunchOptions, MemoryKind, NdRange, Program};

use crate::engines::Engine;

#[derive(Clone)]
pub struct Launch {
    pub range: NdRange,
    pub buffers: Vec<Vec<u8>>,
}

pub struct Outcome {
    pub buffers: Vec<Vec<u8>>,
    /// Each finding's kind, lines and count.
    pub findings: Vec<(FindingKind, Vec<u32>, u64)>,
}

impl Launch {
    /// Runs the program's one kernel, with only the checks that every engine makes.
    pub fn on(&self, engine: &Engine, program: &Program) -> Result<Outcome, String> {
        self.run(engine, program, false)
    }

    pub fn run(
        &self,
        engine: &Engine,
        program: &Program,
        checked: bool,
    ) -> Result<Outcome, String> {
        let run = || -> refkern::Result<Outcome> {
            let device = &engine.device;
            let kernel = device.kernel(program, program.kernel_names().next().unwrap())?;
            let buffers = self.buffers.iter().map(|b| device.alloc_from(MemoryKind::Device, b));
            let buffers = buffers.collect::<Result<Vec<_>, _>>()?;
            let args = Vec::from_iter(buffers.iter().map(Arg::from));
            let limit = engine.is_own.then_some(Duration::from_secs(120));
            let options = LaunchOptions::new().checked(checked).time_limit(limit);
            let report =
                device.queue().launch_with(&kernel, &self.range, &args, &options)?.wait()?;
            Ok(Outcome {
                buffers: buffers.iter().map(|buffer| buffer.to_vec()).collect::<Result<_, _>>()?,
                findings: report.findings.iter().map(|f| (f.kind, f.lines(), f.count)).collect(),
            })
        };
        run().map_err(|error| format!("{engine}: {error}"))
    }
}
