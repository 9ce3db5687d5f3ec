//! Runs a kernel whose arguments are all buffers of bytes or numbers, and keeps all that it did.

use std::time::Duration;

use refkern::{Arg, FindingKind, LaunchOptions, MemoryKind, NdRange, Program};

use crate::engines::Engine;

#[derive(Clone)]
pub struct Launch {
    pub range: NdRange,
    /// The first arguments.
    pub buffers: Vec<Vec<u8>>,
    pub rest: Vec<Arg>,
}

pub struct Outcome {
    pub buffers: Vec<Vec<u8>>,
    /// Each finding's kind, lines and count.
    pub findings: Vec<(FindingKind, Vec<u32>, u64)>,
    pub output: Vec<u8>,
}

impl Launch {
    /// Runs the program's one kernel, with only the checks that every engine makes.
    pub fn on(&self, engine: &Engine, program: &Program) -> Result<Outcome, String> {
        let run = || -> refkern::Result<Outcome> {
            let device = &engine.device;
            let kernel = device.kernel(program, program.kernel_names().next().unwrap())?;
            let buffers = self.buffers.iter().map(|b| device.alloc_from(MemoryKind::Device, b));
            let buffers = buffers.collect::<Result<Vec<_>, _>>()?;
            let args = Vec::from_iter(buffers.iter().map(Arg::from).chain(self.rest.clone()));
            let limit = engine.is_own.then_some(Duration::from_secs(120));
            let options = LaunchOptions::new().checked(false).time_limit(limit);
            let report =
                device.queue().launch_with(&kernel, &self.range, &args, &options)?.wait()?;
            Ok(Outcome {
                buffers: buffers.iter().map(|buffer| buffer.to_vec()).collect::<Result<_, _>>()?,
                findings: report.findings.iter().map(|f| (f.kind, f.lines(), f.count)).collect(),
                output: report.output,
            })
        };
        run().map_err(|error| format!("{engine}: {error}"))
    }
}

impl Outcome {
    pub fn expect_results_of(&self, reference: &Outcome) -> Result<(), String> {
        for (buffer, (got, wanted)) in self.buffers.iter().zip(&reference.buffers).enumerate() {
            if let Some(at) = got.iter().zip(wanted).position(|(got, wanted)| got != wanted) {
                let (got, wanted) = (got[at], wanted[at]);
                return Err(format!("byte {at} of buffer {buffer} is {got}, not {wanted}"));
            }
        }
        (self.output == reference.output).then_some(()).ok_or("the output differs".into())
    }

    pub fn expect_all_of(&self, reference: &Outcome) -> Result<(), String> {
        let only_in = |x: &Outcome, y: &Outcome| {
            Vec::from_iter(x.findings.iter().filter(|f| !y.findings.contains(f)).cloned())
        };
        if self.findings != reference.findings {
            let (got, wanted) = (only_in(self, reference), only_in(reference, self));
            return Err(format!("found {got:?}, not {wanted:?}"));
        }
        self.expect_results_of(reference)
    }
}
