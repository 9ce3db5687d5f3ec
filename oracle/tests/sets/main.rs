//! Values that the specification permits, and their nearest neighbours that it does not.

mod atomics;
mod collectives;
mod control;
mod float_rules;
mod floats;
mod halves;
mod memory;
mod ordering;
mod readings;

use refkern_interpreter::Interpreter;
use refkern_ir::Scalar;
use refkern_oracle::{
    BufferPointer, FloatRules, JudgeOptions, JudgedBuffer, JudgedLaunch, Verdict, judge,
};
use refkern_runtime::{
    Device, DeviceInfo, DeviceKind, MemoryKind, NdRange, Program, args, backend::LaunchArg,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Exact,
    Allowed,
    Undecided,
    Violating,
}

/// The body of a kernel that reads the floats `x`, and writes `f` (floats) and `n` (ints).
struct Probe {
    /// What comes before the kernel.
    prelude: String,
    body: String,
    x: Vec<f32>,
    range: NdRange,
    rules: FloatRules,
}

const LEN: usize = 64;

fn probe(body: &str, x: &[f32]) -> Probe {
    let device = DeviceInfo::new("any", DeviceKind::Gpu);
    let rules = FloatRules::new(Some(&device), "");
    Probe { prelude: String::new(), body: body.into(), x: x.into(), range: 1.into(), rules }
}

/// The float that lies this many steps further from zero.
fn stepped(x: f32, steps: i32) -> f32 {
    f32::from_bits(x.to_bits().wrapping_add_signed(steps))
}

impl Probe {
    fn groups(self, count: usize, size: usize) -> Probe {
        Probe { range: NdRange::new([count * size]).local([size]), ..self }
    }

    fn options(self, options: &str) -> Probe {
        let device = DeviceInfo::new("any", DeviceKind::Gpu);
        Probe { rules: FloatRules::new(Some(&device), options), ..self }
    }

    /// On a device that differs so from refkern's own, with no options.
    fn device(self, change: impl FnOnce(&mut DeviceInfo)) -> Probe {
        let mut device = DeviceInfo::new("any", DeviceKind::Gpu);
        change(&mut device);
        Probe { rules: FloatRules::new(Some(&device), ""), ..self }
    }

    /// `prelude` goes on the kernel's first line, so the body still starts on line 2.
    fn after(self, prelude: &str) -> Probe {
        Probe { prelude: prelude.into(), ..self }
    }

    /// The verdict if the device gave the reference's results, but for these bits in one element.
    fn verdict(&self, buffer: usize, index: usize, bits: u32) -> Verdict {
        let source = format!(
            "{}kernel void k(global float *f, global int *n, global const float *x) {{\n{}\n}}",
            self.prelude, self.body
        );
        let module = refkern_frontend::compile("k.cl", &source, "-cl-std=CL3.0")
            .unwrap_or_else(|e| panic!("{e}"));
        let device = Device::new(Interpreter::new());
        let kernel = device.kernel(&Program::new(module.clone()), "k").unwrap();
        let zeros = [0u8; 4 * LEN];
        let x = bytemuck::cast_slice::<_, u8>(&self.x);
        let [f, n, input] = [&zeros[..], &zeros, x]
            .map(|data| device.alloc_from(MemoryKind::Shared, data).unwrap());
        device.queue().launch(&kernel, &self.range, args![&f, &n, &input]).unwrap().wait().unwrap();
        let reference = [f.to_vec().unwrap(), n.to_vec().unwrap()];
        let mut actual = reference.clone();
        actual[buffer][4 * index..][..4].copy_from_slice(&bits.to_le_bytes());

        let grid = kernel.grid(&self.range).unwrap().unwrap();
        let mut launch = JudgedLaunch::new(&module, module.kernel("k").unwrap(), grid);
        launch.args =
            (0..3).map(|buffer| LaunchArg::Pointer(BufferPointer { buffer, offset: 0 })).collect();
        launch.buffers = vec![
            JudgedBuffer::new(Scalar::F32, Some(&zeros), &reference[0], Some(&actual[0])),
            JudgedBuffer::new(Scalar::I32, Some(&zeros), &reference[1], Some(&actual[1])),
            JudgedBuffer::new(Scalar::F32, Some(x), x, None),
        ];
        let verdict = judge(&launch, &self.rules, &JudgeOptions::default()).unwrap();
        assert!(
            verdict.doubts.iter().all(|doubt| !doubt.message.contains("reference")),
            "{verdict:?}"
        );
        let has_reason = verdict.doubts.iter().any(|doubt| doubt.location.is_some());
        assert!(has_reason || verdict.elements().undecided == 0, "{verdict:?}");
        verdict
    }

    fn fate(&self, buffer: usize, index: usize, bits: u32) -> Fate {
        let counts = self.verdict(buffer, index, bits).elements();
        match (counts.allowed, counts.undecided, counts.violating) {
            (0, 0, 0) => Fate::Exact,
            (1, 0, 0) => Fate::Allowed,
            (0, 1, 0) => Fate::Undecided,
            (0, 0, 1) => Fate::Violating,
            _ => panic!("one element was changed: {counts:?}"),
        }
    }

    /// The line of the first doubt that says this, when the sets are computed.
    fn line_of_doubt(&self, text: &str) -> Option<u32> {
        let doubts = self.verdict(1, LEN - 1, 77).doubts;
        Some(doubts.into_iter().find(|doubt| doubt.message.contains(text))?.location?.line)
    }

    fn f(&self, index: usize, value: f32) -> Fate {
        self.fate(0, index, value.to_bits())
    }

    fn n(&self, index: usize, value: i32) -> Fate {
        self.fate(1, index, value.cast_unsigned())
    }
}

#[test]
fn a_violation_names_its_store_and_its_range() {
    let verdict = probe("int i = get_global_id(0);\nf[i] = sqrt(x[0]);", &[9.0]).groups(2, 4);
    let verdict = verdict.verdict(0, 6, stepped(3.0, 5).to_bits());
    let [violation] = &verdict.buffers[0].violations[..] else { panic!("{verdict:?}") };
    assert_eq!((violation.index, violation.distance), (6, Some(5)));
    assert_eq!(violation.permitted.to_string(), "2.9999993 to 3.0000007");
    assert_eq!(violation.work_item.map(|item| (item.group[0], item.local[0])), Some((1, 2)));
    assert_eq!(violation.location.as_ref().map(|location| location.line), Some(3));
    assert_eq!(verdict.buffers[0].decided, Some((8, 8)));
}

#[test]
fn a_trial_whose_parts_do_not_fit_is_refused() {
    let module = refkern_frontend::compile("k.cl", "kernel void k(global int *p) {}", "").unwrap();
    let kernel = Device::new(Interpreter::new()).kernel(&module.clone().into(), "k").unwrap();
    let grid = kernel.grid(1).unwrap().unwrap();
    let mut launch = JudgedLaunch::new(&module, module.kernel("k").unwrap(), grid);
    let refusal = |launch: &JudgedLaunch<'_>| {
        judge(launch, &FloatRules::new(None, ""), &JudgeOptions::default()).unwrap_err().to_string()
    };
    assert!(refusal(&launch).contains("takes 1 arguments, not 0"));
    launch.args.push(LaunchArg::Pointer(BufferPointer { buffer: 0, offset: 0 }));
    assert!(refusal(&launch).contains("argument 0"));
    launch.buffers.push(JudgedBuffer::new(Scalar::I32, None, &[0; 8], Some(&[0; 4])));
    assert!(refusal(&launch).contains("buffer 0"));
}

#[test]
fn a_time_out_keeps_the_groups_that_were_finished() {
    let source = "kernel void k(global int *n) {
        if (get_group_id(0)) for (ulong i = 0; i < 1UL << 62; i++) n[1] = i;
        n[get_group_id(0)] = 1;
    }";
    let module = refkern_frontend::compile("k.cl", source, "").unwrap();
    let kernel = Device::new(Interpreter::new()).kernel(&Program::new(module.clone()), "k");
    let grid = kernel.unwrap().grid(NdRange::new([2]).local([1])).unwrap().unwrap();
    let mut launch = JudgedLaunch::new(&module, module.kernel("k").unwrap(), grid);
    let [reference, actual] = [[1, 1], [2, 2]].map(bytemuck::cast::<[i32; 2], [u8; 8]>);
    launch.args = vec![LaunchArg::Pointer(BufferPointer { buffer: 0, offset: 0 })];
    launch.buffers = vec![JudgedBuffer::new(Scalar::I32, None, &reference, Some(&actual))];
    let mut options = JudgeOptions::default();
    options.time_limit = Some(std::time::Duration::from_secs(2));
    let counts = judge(&launch, &FloatRules::new(None, ""), &options).unwrap().elements();
    assert_eq!((counts.violating, counts.undecided), (1, 1));
}
