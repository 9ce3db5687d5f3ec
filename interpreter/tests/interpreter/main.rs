//! The interpreter, and the expansions that it runs, against the specification.

mod barriers;
mod cases;
mod components;
mod control;
mod floats;
mod integers;
mod memory;

use refkern_interpreter::Interpreter;
use refkern_runtime::{
    Arg, Buffer, Device, FindingKind, LaunchOptions, MemoryKind, NdRange, Pod, Program, Report,
};

/// A device, and the kernel `k` of some IR text.
struct Rig {
    device: Device,
    program: Program,
    options: LaunchOptions,
}

impl Rig {
    fn new(text: &str) -> Rig {
        let module = refkern_frontend::parse_ir("test.rk", text).unwrap_or_else(|e| panic!("{e}"));
        // These kernels lean on what faulty code does; the root's `checks` tests cover checked
        // mode.
        let (device, options) =
            (Device::new(Interpreter::new()), LaunchOptions::new().checked(false));
        Rig { device, program: module.into(), options }
    }

    fn buffer<T: Pod>(&self, data: &[T]) -> Buffer<T> {
        self.device.alloc_from(MemoryKind::Shared, data).unwrap()
    }

    fn launch(&self, range: impl Into<NdRange>, args: &[Arg]) -> Report {
        let kernel = self.device.kernel(&self.program, "k").unwrap();
        let launched = self.device.queue().launch_with(&kernel, range, args, &self.options);
        launched.unwrap().wait().unwrap()
    }
}

/// Runs a kernel whose one argument starts as `data`.
fn run<T: Pod>(text: &str, range: impl Into<NdRange>, data: &[T]) -> (Vec<T>, Report) {
    let rig = Rig::new(text);
    let buffer = rig.buffer(data);
    let report = rig.launch(range, &[Arg::from(&buffer)]);
    (buffer.to_vec().unwrap(), report)
}

/// The same, for a kernel with no fault.
#[track_caller]
fn run_clean<T: Pod>(text: &str, range: impl Into<NdRange>, data: &[T]) -> Vec<T> {
    let (result, report) = run(text, range, data);
    assert_eq!(report.findings, []);
    result
}

fn faults(report: &Report) -> Vec<(FindingKind, Vec<u32>)> {
    report.findings.iter().map(|finding| (finding.kind, finding.lines())).collect()
}
