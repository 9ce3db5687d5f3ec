//! The engines under test.

use std::{env, fmt, io::Write, slice, sync::LazyLock};

use proptest::{prop_assert, test_runner::TestCaseResult};
use refkern::{
    Device, ErrorKind, Event, Kernel, Program,
    cpu::{CpuBackend, CpuOptions},
    interpreter::Interpreter,
};

/// Gang widths and thread counts; `None` is the JIT's own choice.
const JIT_SETTINGS: [(Option<u32>, Option<usize>); 5] = [
    (Some(4), Some(3)),
    (Some(8), Some(1)),
    (Some(16), Some(2)),
    (Some(32), Some(5)),
    (None, None),
];

pub struct Engine {
    pub name: String,
    pub device: Device,
    /// Whether it is refkern's, and so must give the reference's very bits.
    pub is_own: bool,
}

impl Engine {
    pub fn kernel(&self, program: &Program, name: &str) -> Kernel {
        self.device.kernel(program, name).unwrap_or_else(|error| panic!("{self}: {error}"))
    }

    /// Waits for the launch of a kernel that has no faults.
    pub fn expect_clean(&self, launch: &Event) -> TestCaseResult {
        let findings = launch.wait()?.findings;
        prop_assert!(findings.is_empty(), "{self} raised a false alarm: {}", findings[0]);
        Ok(())
    }

    /// Names the first element that differs, where printing all would bury it.
    pub fn expect_equal<T: PartialEq + fmt::Debug>(
        &self,
        got: &[T],
        wanted: &[T],
    ) -> TestCaseResult {
        prop_assert!(got.len() == wanted.len());
        for (at, (got, wanted)) in got.iter().zip(wanted).enumerate() {
            prop_assert!(got == wanted, "{self}: element {at} is {got:?}, not {wanted:?}");
        }
        Ok(())
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// The interpreter, and then the JIT in each of its settings.
pub fn own() -> &'static [Engine] {
    static ENGINES: LazyLock<Vec<Engine>> = LazyLock::new(|| {
        let device = Device::new(Interpreter::default());
        let interpreter = Engine { name: "the interpreter".into(), device, is_own: true };
        [interpreter].into_iter().chain(JIT_SETTINGS.map(jit)).collect()
    });
    &ENGINES
}

pub fn interpreter() -> &'static Engine {
    &own()[0]
}

fn jit((gang_width, threads): (Option<u32>, Option<usize>)) -> Engine {
    let mut options = CpuOptions::default();
    (options.gang_width, options.threads) = (gang_width, threads);
    let device = Device::new(CpuBackend::new(options).unwrap());
    let name = format!("the JIT (gang width {gang_width:?}, threads {threads:?})");
    Engine { name, device, is_own: true }
}

pub fn with_device(test: &str, property: fn(&[Engine])) {
    static DEVICE: LazyLock<refkern::Result<Engine>> = LazyLock::new(|| {
        let name = env::var("REFKERN_TEST_DEVICE").unwrap_or_else(|_| "opencl".into());
        let device = refkern::open_device(&name)?;
        let name = format!("{} ({})", device.info().name, device.info().platform);
        say(format_args!("the device under test is {name}"));
        Ok(Engine { name, device, is_own: false })
    });
    let is_required =
        ["REFKERN_REQUIRE_DEVICE", "REFKERN_TEST_DEVICE"].iter().any(|v| env::var_os(v).is_some());
    match &*DEVICE {
        Ok(engine) => property(slice::from_ref(engine)),
        Err(error) if error.kind() == ErrorKind::NoDevice && !is_required => left_out(test, error),
        Err(error) => panic!("{error}"),
    }
}

pub fn left_out(what: impl fmt::Display, why: impl fmt::Display) {
    say(format_args!("LEFT OUT: {what} on the device: {why}"));
}

/// Goes past the test harness, which hides what a passing test prints.
fn say(line: fmt::Arguments<'_>) {
    std::io::stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
}

pub fn compile(source: &str) -> Program {
    refkern::compile("property.cl", source, "").unwrap_or_else(|error| panic!("{error}"))
}
