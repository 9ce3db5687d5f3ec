//! The ways in which emitted code gets run.

use std::{env, io::Write, time::Duration};

use refkern_gpu_backend::{EmitOptions, OpenClBackend, OpenClOptions, emit_source};
use refkern_interpreter::Interpreter;
use refkern_ir::{Scalar, Verified};
use refkern_runtime::{
    Device, ErrorKind, Kernel, LaunchOptions, MemoryKind, NdRange, Program, Source, args,
};

use crate::worker;

/// Defines two tests of a function that takes a [`Route`].
macro_rules! on_both_routes {
    ($($check:ident),*) => {$(
        mod $check {
            $crate::routes::on_both_routes!(@tests $check);
        }
    )*};
    (@tests $check:ident) => {
        #[test]
        fn on_the_device() {
            let devices = $crate::routes::device().into_iter();
            devices.for_each(|device| super::$check(&$crate::routes::Route::Device(device)));
        }

        #[test]
        fn through_our_front_end() {
            super::$check(&$crate::routes::Route::FrontEnd);
        }
    };
}

/// Likewise, for code that keeps to OpenCL C 1.2.
macro_rules! in_1_2 {
    ($($check:ident),*) => {$(
        mod $check {
            $crate::routes::in_1_2!(@tests $check);
        }
    )*};
    (@tests $check:ident) => {
        #[test]
        fn on_the_device_in_1_2() {
            let devices = $crate::routes::device_in_1_2().into_iter();
            devices.for_each(|device| super::$check(&$crate::routes::Route::Device(device)));
        }

        #[test]
        fn through_our_front_end_in_1_2() {
            super::$check(&$crate::routes::Route::FrontEnd1_2);
        }
    };
}

/// Defines all four tests.
macro_rules! on_every_route {
    ($($check:ident),*) => {$(
        mod $check {
            $crate::routes::on_both_routes!(@tests $check);
            $crate::routes::in_1_2!(@tests $check);
        }
    )*};
}
pub(crate) use {in_1_2, on_both_routes, on_every_route};

/// What came of a case, an op or a program, where a driver may be at fault.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub enum Route {
    Device(Device),
    /// Compiled again, and interpreted.
    FrontEnd,
    /// Likewise, from text that was written for no device.
    FrontEnd1_2,
}

impl Route {
    pub fn kernel(&self, module: &Verified, name: &str) -> Kernel {
        self.try_kernel(module, name).unwrap_or_else(|error| panic!("{error}"))
    }

    pub fn try_kernel(&self, module: &Verified, name: &str) -> Outcome<Kernel> {
        let mut options = EmitOptions::for_refkern();
        match self {
            Route::Device(device) => options.device = Some(device.info().clone()),
            Route::FrontEnd => {}
            Route::FrontEnd1_2 => options.device = None,
        }
        let Source { text, options, .. } = emit_source(module, &options)?;
        let kernel = match self {
            Route::Device(device) => device.kernel(&Program::new(module.clone()), name),
            Route::FrontEnd | Route::FrontEnd1_2 => {
                let again = refkern_frontend::compile("emitted.cl", &text, &options);
                let again = again.unwrap_or_else(|error| panic!("{text}\n{error}"));
                let name = refkern_gpu_backend::emitted_name(module, module.kernel(name).unwrap());
                interpreter().kernel(&Program::new(again), &name.unwrap())
            }
        };
        kernel.map_err(|error| format!("{text}\n{error}").into())
    }

    pub fn computes_with(&self, scalar: Scalar) -> bool {
        match (self, scalar) {
            (Route::Device(device), Scalar::F16) => device.info().half.is_some(),
            (Route::Device(device), Scalar::F64) => device.info().double.is_some(),
            _ => true,
        }
    }
}

pub fn interpreter() -> Device {
    Device::new(Interpreter::new())
}

/// What the interpreter makes of the IR itself.
pub fn reference(module: &Verified, name: &str) -> Kernel {
    interpreter().kernel(&Program::new(module.clone()), name).unwrap()
}

/// Runs a kernel that takes a zeroed output buffer and an input buffer.
pub fn run(kernel: &Kernel, items: usize, output_bytes: usize, input: &[u8]) -> Vec<u8> {
    try_run(kernel, items, output_bytes, input).unwrap()
}

pub fn try_run(
    kernel: &Kernel,
    items: usize,
    output_bytes: usize,
    input: &[u8],
) -> Outcome<Vec<u8>> {
    let device = kernel.device();
    let output = device.alloc_from(MemoryKind::Shared, &vec![0u8; output_bytes]).unwrap();
    let input = device.alloc_from(MemoryKind::Shared, input).unwrap();
    let range = NdRange::new([items]).local([1]);
    let launch =
        device.queue().launch_with(kernel, range, args![&output, &input], &patiently()).unwrap();
    assert_eq!(launch.wait()?.findings, []);
    Ok(output.to_vec()?)
}

/// The device in a worker of its own, so that a driver's crash fails only one test.
pub fn device() -> Option<Device> {
    open(&worker::options(worker::command()))
}

pub fn device_in_1_2() -> Option<Device> {
    let mut options = worker::options(worker::command());
    options.keeps_to_1_2 = true;
    open(&options)
}

/// PoCL compiles during a kernel's first launch, which on a busy machine can take minutes.
pub fn patiently() -> LaunchOptions {
    LaunchOptions::new().time_limit(Duration::from_secs(300))
}

/// The device that `REFKERN_TEST_DEVICE` names, or else the first.
pub fn open(options: &OpenClOptions) -> Option<Device> {
    let name = env::var("REFKERN_TEST_DEVICE").unwrap_or("opencl".to_owned());
    let is_required = env::var_os("REFKERN_REQUIRE_DEVICE").is_some();
    match OpenClBackend::open(&name, options) {
        Ok(backend) => Some(Device::new(backend)),
        Err(error) if error.kind() == ErrorKind::NoDevice && !is_required => {
            left_out(&format!("tests on an OpenCL device: {error}"));
            None
        }
        Err(error) => panic!("{error}"),
    }
}

/// Says so past the test harness's capture.
pub fn left_out(what: &str) {
    std::io::stderr().write_all(format!("Left out {what}\n").as_bytes()).unwrap();
}
