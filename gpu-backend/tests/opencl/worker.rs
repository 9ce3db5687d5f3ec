//! Drivers that print, crash and hang, in a worker.

use std::{env, time::Duration};

use refkern_gpu_backend::{OpenClBackend, OpenClOptions, WorkerCommand, devices, serve};
use refkern_runtime::{
    Device, DeviceKind, ErrorKind, FindingKind, Kernel, LaunchOptions, MemoryKind, Result, args,
};

use crate::{
    backend::kernel,
    routes::{left_out, open},
};

/// This executable as a worker. The harness's own output stands in for a driver that prints.
pub fn command() -> WorkerCommand {
    WorkerCommand::new(env::current_exe().unwrap(), ["--exact", "worker::entry", "--ignored"])
}

#[test]
#[ignore = "no test, but the workers' entry point"]
fn entry() {
    serve().unwrap();
}

pub fn options(command: WorkerCommand) -> OpenClOptions {
    let mut options = OpenClOptions::default();
    options.worker = Some(command);
    options
}

/// A device on which a kernel may crash or hang without harm to others.
fn cpu_device(command: WorkerCommand) -> Option<Device> {
    let device = open(&options(command))?;
    // Oclgrind reports a wild store and goes on.
    if device.info().kind != DeviceKind::Cpu || device.info().platform == "Oclgrind" {
        left_out("crashes and hangs, which are tested only on native CPU devices");
        return None;
    }
    Some(device)
}

/// Stores 7 at address `x[0]` if that is not 0, spins while `x[1]` is not 0, and then counts.
const RISKY: &str = "kernel void k(volatile global ulong *x) {
    if (x[0]) *(volatile global int *)x[0] = 7;
    while (x[1]) {}
    x[2]++;
}";

fn expect_recovery(kernel: &Kernel) -> Result<()> {
    let buffer = kernel.device().alloc::<u64>(MemoryKind::Shared, 3)?;
    kernel.device().queue().launch(kernel, 1, args![&buffer])?.wait()?;
    assert_eq!(buffer.to_vec()?, [0, 0, 1]);
    Ok(())
}

#[test]
fn printf_comes_back_as_each_launch_s_output() -> Result<()> {
    let Some(device) = open(&options(command())) else { return Ok(()) };
    let source =
        r#"kernel void k(int n) { printf("%d \"%s\" ?\?/ \\ \3511 %.1f%%\n", n, "a", 0.5f); }"#;
    let kernel = kernel(&device, source);
    for n in [1, 2] {
        let output = device.queue().launch(&kernel, 1, args![n])?.wait()?.output;
        assert_eq!(output, [format!("{n}").as_bytes(), b" \"a\" ??/ \\ \xe91 0.5%\n"].concat());
    }
    Ok(())
}

#[test]
fn a_crash_names_its_signal_and_the_next_use_starts_afresh() -> Result<()> {
    let Some(device) = cpu_device(command()) else { return Ok(()) };
    let kernel = kernel(&device, RISKY);
    let buffer = device.alloc_from(MemoryKind::Shared, &[8u64, 0, 0])?;
    let error = device.queue().launch(&kernel, 1, args![&buffer])?.wait().unwrap_err();
    assert!(error.kind() == ErrorKind::Crash && error.message().contains("SIGSEGV"), "{error}");
    assert!(buffer.to_vec().unwrap_err().message().contains("lost"));
    expect_recovery(&kernel)
}

#[test]
fn a_launch_past_its_limit_is_a_timeout() -> Result<()> {
    let Some(device) = cpu_device(command()) else { return Ok(()) };
    let kernel = kernel(&device, RISKY);
    let buffer = device.alloc_from(MemoryKind::Shared, &[0u64, 1, 0])?;
    let limited = LaunchOptions::new().time_limit(Duration::from_millis(500));
    let report = device.queue().launch_with(&kernel, 1, args![&buffer], &limited)?.wait()?;
    assert_eq!(report.findings.iter().map(|f| f.kind).collect::<Vec<_>>(), [FindingKind::Timeout]);
    expect_recovery(&kernel)
}

#[test]
fn a_build_past_its_limit_is_a_hang() {
    let mut command = command();
    command.build_limit = Duration::ZERO;
    let Some(device) = cpu_device(command) else { return };
    // Long enough that no compiler ends within one tick of the clock.
    let source = format!("kernel void k(global int *x) {{ {} }}", "x[*x] ^= x[1];".repeat(5000));
    let error =
        device.kernel(&refkern_case::compile("k.cl", &source, "").unwrap(), "k").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Hang, "{error}");
}

#[test]
fn a_worker_that_dies_at_once_leaves_its_log() {
    let command = WorkerCommand::new("sh", ["-c", "echo the driver is sad >&2; exit 3"]);
    let error = OpenClBackend::open("opencl", &options(command)).err().unwrap();
    let message = error.message();
    assert!(message.contains("exit status: 3") && message.contains("the driver is sad"), "{error}");
}

#[test]
fn no_driver_is_an_empty_list() {
    if env::var_os("LD_PRELOAD").is_some() {
        return left_out("the test with no driver, since one is preloaded");
    }
    let (empty, mut command) = (tempfile::tempdir().unwrap(), command());
    command.env.push(("OCL_ICD_VENDORS".into(), empty.path().into()));
    command.env.push(("OCL_ICD_FILENAMES".into(), "".into()));
    assert_eq!(devices(&options(command)).unwrap(), []);
}
