//! A backend that takes every liberty that OpenCL gives it, at random, or that has a planted fault.
//!
//! It is written from the specification, and shares nothing with the oracle but the IR and the
//! correctly rounded functions.

mod bounds;
mod composite;
mod fault;
mod item;
mod liberty;
mod machine;
pub mod number;

use std::collections::HashMap;

use refkern::{
    Device,
    backend::*,
    ir::{Expr, Form, FunctionId, Op, StmtKind, Value, Values, Verified},
};

pub use self::fault::Fault;

/// Which liberties the engine takes. By default it takes none, and computes as the reference.
#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    pub seed: u64,
    /// It errs up to each limit, gives any value where none is defined, and reorders work-items.
    pub is_erratic: bool,
    pub fuses: bool,
    /// For half, float and double.
    pub flushes: [bool; 3],
    pub divides_exactly: bool,
    pub ignores_zero_signs: bool,
    pub assumes_finite: bool,
    pub is_relaxed: bool,
    /// What it promises for the `native_` functions.
    pub native_ulps: Option<f64>,
    pub fault: Option<Fault>,
}

impl Habits {
    /// All that a device may do under these build options.
    pub fn erratic(seed: u64, has_subnormals: bool, options: &str) -> Habits {
        let is_fast = options.contains("-cl-fast-relaxed-math");
        let is_relaxed = is_fast || options.contains("-cl-unsafe-math-optimizations");
        let may_flush = is_relaxed || options.contains("-cl-denorms-are-zero");
        Habits {
            seed,
            is_erratic: true,
            fuses: true,
            flushes: [!has_subnormals, !has_subnormals || may_flush, may_flush],
            divides_exactly: options.contains("-cl-fp32-correctly-rounded-divide-sqrt"),
            ignores_zero_signs: is_relaxed || options.contains("-cl-no-signed-zeros"),
            assumes_finite: is_fast || options.contains("-cl-finite-math-only"),
            is_relaxed,
            ..Habits::default()
        }
    }

    pub fn device(self) -> Device {
        let mut info = DeviceInfo::new("erratic", DeviceKind::Other);
        // Only a device with no subnormals flushes halves; the build options cover the rest.
        info.single.subnormals = !self.flushes[0];
        info.half = Some(info.single);
        info.has_addresses = false;
        Device::new(Engine { info, habits: self })
    }
}

struct Engine {
    info: DeviceInfo,
    habits: Habits,
}

/// A kernel with its composites expanded. A composite's steps run strictly, and then the engine
/// takes that op's own liberties with the result.
struct Code {
    module: Verified,
    original: Verified,
    kernel: FunctionId,
    composites: HashMap<(FunctionId, Value), (Op, Values)>,
    habits: Habits,
}

impl Backend for Engine {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, program: &Program, kernel: FunctionId) -> Result<Box<dyn Executable>> {
        let original = program.module().clone();
        let mut composites = HashMap::new();
        for (id, function) in original.functions.iter() {
            function.body.visit(&mut |stmt| {
                if let StmtKind::Let(value, Expr::Op(op, args)) = &stmt.kind
                    && op.info().form == Form::Composite
                {
                    composites.insert((id, *value), (*op, args.clone()));
                }
            });
        }
        let module = original.expanded().unwrap();
        Ok(Box::new(Code { module, original, kernel, composites, habits: self.habits }))
    }
}

impl Executable for Code {
    fn run(&self, launch: &Launch<'_>) -> Result<Report> {
        Ok(Report::new(machine::run(self, launch).into_iter().collect(), Vec::new()))
    }
}
