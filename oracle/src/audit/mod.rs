//! Audits a device's math built-ins against their permitted error and their exact cases.
//!
//! The device runs a kernel that calls the built-in by name, and every result is measured against
//! an unrounded reference, as the OpenCL conformance tests do. To audit a driver's own compiler and
//! library, open its device with [`KernelCode::Original`](refkern_runtime::backend::KernelCode).

mod builtin;
mod inputs;
mod judge;
mod number;
mod outcome;
mod worst_errors;

pub use builtin::Builtin;
pub use number::Number;
pub use outcome::{Call, Outcome, Violation};
#[doc(hidden)]
pub use worst_errors::WorstErrors;

use rayon::prelude::*;
use refkern_ir::Scalar;
use refkern_runtime::{
    Arg, Buffer, Device, Error, ErrorKind, Kernel, LaunchOptions, MemoryKind, Program, Result,
};

use crate::little_endian;
use inputs::Inputs;
use judge::{Judge, Promises};
use number::Operands;
use outcome::Tally;

/// Inputs in one launch.
const BATCH: u64 = 1 << 20;
/// Launches are padded to a multiple of this, so that a device runs its usual vector code.
const GROUP: usize = 256;

/// How many inputs an audit tries. A one-argument function of `half` always gets them all.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Coverage {
    /// Random inputs, tried after every combination of special values.
    pub samples: u64,
    /// Whether a one-argument function of `float` gets all 2^32 inputs instead.
    pub exhaustive: bool,
}

impl Default for Coverage {
    fn default() -> Coverage {
        Coverage { samples: 1 << 17, exhaustive: false }
    }
}

/// The inputs of one launch, and the device's results for each output.
struct Batch {
    inputs: Vec<Operands>,
    outputs: Vec<Vec<u64>>,
}

/// The audit of one built-in at one type on one device, ready to run.
pub struct Audit {
    device: Device,
    builtin: Builtin,
    scalar: Scalar,
    promises: Promises,
    inputs: Inputs,
}

impl Audit {
    /// `None` if the device lacks the type, or the built-in does not take it.
    pub fn new(
        device: &Device,
        builtin: Builtin,
        scalar: Scalar,
        coverage: Coverage,
    ) -> Option<Audit> {
        let support = match scalar {
            _ if !builtin.takes(scalar) => return None,
            Scalar::F16 => device.info().half?,
            Scalar::F64 => device.info().double?,
            _ => device.info().single,
        };
        let inputs =
            Inputs::new(builtin.operand_types(scalar), coverage.samples, coverage.exhaustive);
        let promises = Promises { support, is_embedded: device.info().is_embedded };
        Some(Audit { device: device.clone(), builtin, scalar, promises, inputs })
    }

    /// The built-in's name.
    pub fn function(&self) -> &'static str {
        self.builtin.name()
    }

    /// `half`, `float` or `double`.
    pub fn type_name(&self) -> &'static str {
        builtin::c_name(self.scalar)
    }

    /// How many inputs it tries.
    pub fn input_count(&self) -> u64 {
        self.inputs.count()
    }

    /// Runs it. `progress` is told how many more inputs are done, from time to time.
    pub fn run(&self, options: &LaunchOptions, mut progress: impl FnMut(u64)) -> Result<Outcome> {
        let (kernel, count) = (self.compile()?, self.input_count());
        let judge = |op| Judge::new(self.builtin, op, self.scalar, self.promises);
        let judges: Vec<Judge> = self.builtin.outputs().map(judge).collect();
        let launch_from = |start: u64| {
            let indices = (0..BATCH.min(count - start) as usize).into_par_iter();
            let inputs: Vec<Operands> =
                indices.map(|index| self.inputs.get(start + index as u64)).collect();
            self.launch(&kernel, &inputs, &judges, options).map(|outputs| Batch { inputs, outputs })
        };
        let (mut tally, mut next) = (self.empty_tally(), Some(launch_from(0)?));
        let mut later_starts = (BATCH..count).step_by(BATCH as usize);
        while let Some(batch) = next {
            // The device runs the next batch while this one is judged.
            let mut judged = None;
            next = rayon::in_place_scope(|scope| {
                scope.spawn(|_| judged = self.tally(&batch, &judges));
                later_starts.next().map(launch_from).transpose()
            })?;
            tally = judged.into_iter().fold(tally, Tally::followed_by);
            progress(batch.inputs.len() as u64);
        }
        Ok(tally.finish())
    }

    fn empty_tally(&self) -> Tally {
        Tally::new(
            self.builtin,
            self.scalar,
            self.promises,
            self.input_count(),
            self.inputs.is_exhaustive,
        )
    }

    fn tally(&self, batch: &Batch, judges: &[Judge]) -> Option<Tally> {
        let add = |mut tally: Tally, (index, &operands): (usize, &Operands)| {
            for ((judge, results), stored) in judges.iter().zip(&batch.outputs).zip([false, true]) {
                tally.add(judge, stored, operands, results[index]);
            }
            tally
        };
        let inputs = batch.inputs.par_iter().enumerate().with_min_len(GROUP);
        inputs.fold(|| self.empty_tally(), add).reduce_with(Tally::followed_by)
    }

    fn compile(&self) -> Result<Kernel> {
        let (name, source) =
            (format!("{}.cl", self.builtin.name()), self.builtin.source(self.scalar));
        let module = refkern_frontend::compile(&name, &source, "")
            .map_err(|diagnostics| Error::new(ErrorKind::Build, diagnostics.to_string()))?;
        self.device.kernel(&Program::with_source(module, &name, &source, ""), "audit")
    }

    fn launch(
        &self,
        kernel: &Kernel,
        batch: &[Operands],
        judges: &[Judge],
        options: &LaunchOptions,
    ) -> Result<Vec<Vec<u64>>> {
        let padded = batch.len().next_multiple_of(GROUP);
        let mut args = Vec::new();
        for (index, ty) in self.builtin.operand_types(self.scalar).into_iter().enumerate() {
            let size = ty.size() as usize;
            let mut bytes = vec![0; padded * size];
            bytes.par_chunks_exact_mut(size).zip(batch).for_each(|(element, operands)| {
                element.copy_from_slice(&operands[index].to_le_bytes()[..size]);
            });
            args.push(Arg::from(self.device.alloc_from(MemoryKind::Device, &bytes)?));
        }
        let sizes = judges.iter().map(|judge| judge.result_type().size() as usize);
        // Not zero, which is often the right answer, so that an output never written shows.
        let allocate =
            |size| self.device.alloc_from(MemoryKind::Device, &vec![0x5a; padded * size]);
        let outputs: Vec<Buffer<u8>> = sizes.clone().map(allocate).collect::<Result<_>>()?;
        args.extend(outputs.iter().map(Arg::from));

        let options = options.clone().checked(false);
        let report = self.device.queue().launch_with(kernel, padded, &args, &options)?.wait()?;
        if let Some(finding) = report.findings.first() {
            return Err(Error::new(ErrorKind::Device, finding.message.clone()));
        }
        let read = |(output, size): (&Buffer<u8>, usize)| {
            Ok(output
                .to_vec()?
                .par_chunks_exact(size)
                .take(batch.len())
                .map(little_endian)
                .collect())
        };
        outputs.iter().zip(sizes).map(read).collect()
    }
}
