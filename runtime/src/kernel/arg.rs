//! A launch's arguments and options.

use std::time::Duration;

use bytemuck::Pod;
use refkern_ir::{Sampler, Scalar};

use crate::{
    Allow, Buffer, Image,
    backend::{Interrupt, LaunchArg, SlowNotice},
    memory::View,
    scheduler::Id,
    stats::Counting,
};

/// One argument of a launch. Buffers, images, samplers and numbers convert with `into`, or in
/// [`args!`](crate::args).
#[derive(Clone, Debug)]
pub struct Arg {
    /// Not yet checked against a parameter.
    pub(super) given: LaunchArg<View>,
    /// The type of a value that came from a Rust number.
    pub(super) number: Option<Scalar>,
}

impl Arg {
    fn new(given: LaunchArg<View>) -> Arg {
        Arg { given, number: None }
    }

    /// A number, a vector or a struct, given as anything of its size. A 3-vector has four
    /// components.
    pub fn value<T: Pod>(value: T) -> Arg {
        Arg::bytes(bytemuck::bytes_of(&value))
    }

    /// A number, a vector or a struct, given as its bytes.
    pub fn bytes(bytes: &[u8]) -> Arg {
        Arg::new(LaunchArg::Value(bytes.to_vec()))
    }

    /// Local memory of this size for each work-group.
    pub fn local_bytes(bytes: usize) -> Arg {
        Arg::new(LaunchArg::Local(bytes))
    }

    /// A null `global` or `constant` pointer.
    pub fn null() -> Arg {
        Arg::new(LaunchArg::Null)
    }
}

impl<T> From<&Buffer<T>> for Arg {
    fn from(buffer: &Buffer<T>) -> Arg {
        Arg::new(LaunchArg::Pointer(buffer.view.clone()))
    }
}

impl<T> From<Buffer<T>> for Arg {
    fn from(buffer: Buffer<T>) -> Arg {
        Arg::new(LaunchArg::Pointer(buffer.view))
    }
}

impl<T> From<LaunchArg<Buffer<T>>> for Arg {
    fn from(arg: LaunchArg<Buffer<T>>) -> Arg {
        Arg::new(arg.map(|buffer| buffer.view.clone()))
    }
}

impl From<&Image> for Arg {
    fn from(image: &Image) -> Arg {
        Arg::new(LaunchArg::Image(image.buffer().view.clone(), image.layout()))
    }
}

impl From<Sampler> for Arg {
    fn from(sampler: Sampler) -> Arg {
        Arg::new(LaunchArg::Sampler(sampler))
    }
}

macro_rules! from_numbers {
    ($($number:ty => $scalar:ident),*) => {$(
        impl From<$number> for Arg {
            fn from(number: $number) -> Arg {
                Arg { number: Some(Scalar::$scalar), ..Arg::value(number.to_le_bytes()) }
            }
        }
    )*};
}

from_numbers!(i8 => I8, i16 => I16, i32 => I32, i64 => I64);
from_numbers!(u8 => U8, u16 => U16, u32 => U32, u64 => U64);
from_numbers!(half::f16 => F16, f32 => F32, f64 => F64);

/// A launch's arguments, from buffers, numbers and [`Arg`]s: `args![&x, 2.5f32, Arg::null()]`.
#[macro_export]
macro_rules! args {
    ($($arg:expr),* $(,)?) => { &[$($crate::Arg::from($arg)),*] };
}

/// How to run a launch. By default all checks are on, and there is no time limit.
#[derive(Clone, Debug)]
pub struct LaunchOptions {
    pub(super) time_limit: Option<Duration>,
    pub(super) slow_notice: Option<SlowNotice>,
    pub(super) interrupt: Option<Interrupt>,
    pub(super) counting: Option<Counting>,
    pub(super) checked: bool,
    pub(super) is_repeatable: bool,
    pub(super) compute_units: u32,
    pub(super) allowed: Vec<Allow>,
    pub(super) reached: Vec<View>,
    pub(super) traced: Vec<Id>,
}

impl Default for LaunchOptions {
    fn default() -> LaunchOptions {
        LaunchOptions {
            time_limit: None,
            slow_notice: None,
            interrupt: None,
            counting: None,
            checked: true,
            is_repeatable: true,
            compute_units: u32::MAX,
            allowed: Vec::new(),
            reached: Vec::new(),
            traced: Vec::new(),
        }
    }
}

impl LaunchOptions {
    /// The defaults.
    pub fn new() -> LaunchOptions {
        LaunchOptions::default()
    }

    /// Stops the kernel, with a `timeout` finding, once it has run this long.
    #[must_use]
    pub fn time_limit(self, limit: impl Into<Option<Duration>>) -> LaunchOptions {
        LaunchOptions { time_limit: limit.into(), ..self }
    }

    /// Has the JIT say where the kernel is, once it has run for long.
    #[must_use]
    pub fn slow_notice(self, notice: SlowNotice) -> LaunchOptions {
        LaunchOptions { slow_notice: Some(notice), ..self }
    }

    /// Has refkern's own engines stop, with a `timeout` finding, once this is raised.
    #[must_use]
    pub fn interrupt(self, interrupt: Interrupt) -> LaunchOptions {
        LaunchOptions { interrupt: Some(interrupt), ..self }
    }

    /// Has the JIT count what each line does. It first runs the kernel on copies of its memory for
    /// that, unless the launch is [beside the host](Self::beside_the_host).
    #[must_use]
    pub fn counting(self, counting: Counting) -> LaunchOptions {
        LaunchOptions { counting: Some(counting), ..self }
    }

    /// Whether to run every check, or only those that keep the host safe.
    #[must_use]
    pub fn checked(self, checked: bool) -> LaunchOptions {
        LaunchOptions { checked, ..self }
    }

    /// Leaves a kind of finding, or [hand-offs](Allow::HandOff), out of the report. The kernel
    /// runs as it would otherwise.
    #[must_use]
    pub fn allow(mut self, allowed: impl Into<Allow>) -> LaunchOptions {
        self.allowed.push(allowed.into());
        self
    }

    /// Says that the host may use some of the launch's memory while it runs, through atomics. The
    /// kernel then runs exactly once, which makes checking for races slower.
    #[must_use]
    pub fn beside_the_host(self) -> LaunchOptions {
        LaunchOptions { is_repeatable: false, ..self }
    }

    /// Has the JIT use at most this many of its threads, and at least one.
    #[must_use]
    pub fn compute_units(self, most: u32) -> LaunchOptions {
        LaunchOptions { compute_units: most.max(1), ..self }
    }

    /// Lets the kernel follow pointers stored in memory into this buffer's allocation.
    #[must_use]
    pub fn reach<T>(mut self, buffer: &Buffer<T>) -> LaunchOptions {
        self.reached.push(buffer.view.clone());
        self
    }

    /// Asks for the launch's [`Touch`](crate::Touch)es in this buffer's allocation. Only the JIT
    /// gives them, in checked mode, and it then reads that memory more slowly.
    #[must_use]
    pub fn trace<T>(mut self, buffer: &Buffer<T>) -> LaunchOptions {
        self.traced.push(buffer.view.allocation.lock.id);
        self
    }
}
