//! refkern's own engines against one another.

use std::time::Duration;

use refkern_case::{Case, Source, compile_spirv};
use refkern_cpu_backend::{CpuBackend, CpuOptions};
use refkern_gpu_backend::{EmitOptions, SpirvOptions, emit_source, emit_spirv};
use refkern_interpreter::Interpreter;
use refkern_oracle::compare;
use refkern_runtime::{Device, LaunchOptions, Program};

/// Compiling takes most of the time, and grows with the width, so wide gangs get fewer turns.
const GANG_WIDTHS: [u32; 16] = [4, 8, 4, 16, 4, 32, 4, 8, 4, 4, 4, 8, 4, 4, 4, 4];
/// One seed in so many gets Cranelift's slow register allocator.
const FULL_COMPILE_EVERY: u64 = 67;
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Runs cases on the interpreter, on the JIT, and again after refkern has written them as OpenCL C
/// and as SPIR-V. Each engine uses one thread.
#[derive(Clone, Debug)]
pub struct SelfCheck {
    interpreter: Device,
    /// For each turn, with the quick compiler and with the full one.
    jits: Vec<[Device; 2]>,
}

/// An engine refused a case, found a fault in it, or gave another result than the interpreter.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{engine}: {cause}")]
#[non_exhaustive]
pub struct Disagreement {
    /// Which engine, and in which mode.
    pub engine: String,
    /// What it did.
    pub cause: String,
}

type Results = Vec<Vec<u8>>;

impl SelfCheck {
    /// Starts the engines.
    pub fn new() -> refkern_runtime::Result<SelfCheck> {
        let jit = |width, quick| {
            let mut options = CpuOptions::default();
            (options.threads, options.gang_width) = (Some(1), Some(width));
            options.quick_compile = quick;
            CpuBackend::new(options).map(Device::new)
        };
        let jits = GANG_WIDTHS.into_iter().map(|width| Ok([jit(width, true)?, jit(width, false)?]));
        let jits = jits.collect::<refkern_runtime::Result<_>>()?;
        Ok(SelfCheck { interpreter: Device::new(Interpreter::new()), jits })
    }

    /// Whether the engines agree bit for bit on a case, NaNs aside, and find no fault in it.
    /// `seed` picks the JIT's gang width, and whether it checks too.
    pub fn check(&self, case: &Case, seed: u64) -> Result<(), Disagreement> {
        let blame = |engine: &str| {
            let engine = engine.to_owned();
            |cause| Disagreement { engine, cause }
        };
        let program = case.compile().map_err(text).map_err(blame("the front end"))?;
        let expected =
            run(case, &program, &self.interpreter, true).map_err(blame("the interpreter"))?;
        let agrees = |got: Results| same(case, &expected, &got);

        let (turn, checked) = ((seed / 2) as usize % GANG_WIDTHS.len(), seed % 2 == 1);
        let mode = if checked { "checked" } else { "fast" };
        let jit = format!("the {mode} JIT with gangs of {}", GANG_WIDTHS[turn]);
        let device = &self.jits[turn][usize::from(seed.is_multiple_of(FULL_COMPILE_EVERY))];
        run(case, &program, device, checked).and_then(agrees).map_err(blame(&jit))?;

        self.run_emitted(case, &program).and_then(agrees).map_err(blame("the emitter"))?;
        self.run_as_spirv(case, &program).and_then(agrees).map_err(blame("SPIR-V"))
    }

    fn run_emitted(&self, case: &Case, program: &Program) -> Result<Results, String> {
        // In OpenCL C 1.2, what lies beyond it needs more parameters and more launches.
        let options = if case.options.contains("-cl-std") {
            EmitOptions::for_refkern()
        } else {
            EmitOptions::default()
        };
        let (mut emitted, source) =
            (case.clone(), emit_source(program.module(), &options).map_err(text)?);
        emitted.source = Source::Inline(source.text);
        if !source.options.is_empty() {
            emitted.options = source.options;
        }
        run(&emitted, &emitted.compile().map_err(text)?, &self.interpreter, true)
    }

    fn run_as_spirv(&self, case: &Case, program: &Program) -> Result<Results, String> {
        let module = emit_spirv(program.module(), &SpirvOptions::default()).map_err(text)?;
        let read = compile_spirv("emitted.spv", &module, &Default::default(), &case.options);
        run(case, &read.map_err(text)?, &self.interpreter, true)
    }
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

fn run(case: &Case, program: &Program, device: &Device, checked: bool) -> Result<Results, String> {
    let loaded = case.load(&case.build(program, device).map_err(text)?).map_err(text)?;
    let options = LaunchOptions::default().checked(checked).time_limit(TIME_LIMIT);
    if let Some(finding) = loaded.launch(&options).map_err(text)?.report.findings.first() {
        return Err(text(finding));
    }
    case.buffers().map(|(position, _)| Ok(loaded.read(position).map_err(text)?.to_vec())).collect()
}

fn same(case: &Case, expected: &Results, got: &Results) -> Result<(), String> {
    for ((position, buffer), (expected, got)) in case.buffers().zip(expected.iter().zip(got)) {
        if let Some(first) = compare(buffer.scalar, expected, got).map_err(text)?.first.first() {
            let (index, got, expected) = (first.index, first.actual, first.reference);
            return Err(format!(
                "element {index} of argument {position} has the bits {got:#x}, not {expected:#x}"
            ));
        }
    }
    Ok(())
}
