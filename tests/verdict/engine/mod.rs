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
mod meeting;
pub mod number;

use std::collections::{HashMap, HashSet};

use refkern::{
    Device,
    backend::*,
    ir::{Expr, Form, FunctionId, Op, StmtKind, Value, Values, Verified},
};

pub use self::{fault::Fault, meeting::Dealing};

/// Which liberties the engine takes. By default it takes none, and computes as the reference.
#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    pub seed: u64,
    /// It errs up to each limit, gives any value where none is defined, and reorders work-items.
    pub is_erratic: bool,
    pub fuses: bool,
    /// It has its own order of operands, and its own values of initialisers.
    pub reads_source: bool,
    /// For half, float and double.
    pub flushes: [bool; 3],
    pub divides_exactly: bool,
    pub ignores_zero_signs: bool,
    pub assumes_finite: bool,
    pub is_relaxed: bool,
    /// Its relaxed functions keep to the bounds of OpenCL C 2.0.
    pub has_relaxed_bounds: bool,
    pub uses_mad: bool,
    pub truncates_half: bool,
    /// It keeps only to the embedded profile, and rounds floats toward zero.
    pub is_embedded: bool,
    /// What it promises for the `native_` functions.
    pub native_ulps: Option<f64>,
    pub dealing: Dealing,
    /// The size of its sub-groups, if it is not refkern's.
    pub sub_group_size: Option<u32>,
    /// Work-items that have parted meet again only where all their sub-group does.
    pub stays_apart: bool,
    /// Work-items meet at a collective whatever iteration each is in.
    pub merges_iterations: bool,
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
            reads_source: true,
            flushes: [!has_subnormals, !has_subnormals || may_flush, may_flush],
            divides_exactly: options.contains("-cl-fp32-correctly-rounded-divide-sqrt"),
            ignores_zero_signs: is_relaxed || options.contains("-cl-no-signed-zeros"),
            assumes_finite: is_relaxed || options.contains("-cl-finite-math-only"),
            is_relaxed,
            has_relaxed_bounds: options.contains("-cl-std=CL3.0"),
            uses_mad: is_relaxed || options.contains("-cl-mad-enable"),
            truncates_half: !has_subnormals,
            stays_apart: seed % 2 == 1,
            ..Habits::default()
        }
    }

    pub fn device(self) -> Device {
        let mut info = DeviceInfo::new("erratic", DeviceKind::Other);
        // Only a device with no subnormals flushes halves; the build options cover the rest.
        info.single.subnormals = !self.flushes[0];
        let mut half = info.single;
        half.rounds_to_nearest = !self.truncates_half;
        info.half = Some(half);
        (info.is_embedded, info.single.rounds_to_nearest) = (self.is_embedded, !self.is_embedded);
        info.has_addresses = false;
        info.sub_group_size = self.sub_group_size.unwrap_or(info.sub_group_size);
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
    collectives: HashSet<(FunctionId, Value)>,
    definitions: HashMap<(FunctionId, Value), Expr>,
    /// The values that a `vload_half` loads or a `vstore_half` stores.
    stored_halves: HashSet<(FunctionId, Value)>,
    habits: Habits,
}

impl Backend for Engine {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, program: &Program, kernel: FunctionId) -> Result<Box<dyn Executable>> {
        let original = program.module().clone();
        let (mut composites, mut collectives) = (HashMap::new(), HashSet::new());
        for (id, function) in original.functions.iter() {
            function.body.visit(&mut |stmt| {
                if let StmtKind::Let(value, Expr::Collective { .. }) = stmt.kind {
                    collectives.insert((id, value));
                }
                if let StmtKind::Let(value, Expr::Op(op, args)) = &stmt.kind
                    && op.info().form == Form::Composite
                {
                    composites.insert((id, *value), (*op, args.clone()));
                }
            });
        }
        let module = original.expanded().unwrap();
        let (mut definitions, mut stored_halves) = (HashMap::new(), HashSet::new());
        for (id, function) in module.functions.iter() {
            function.body.visit(&mut |stmt| {
                if let StmtKind::Let(value, expr) = &stmt.kind {
                    definitions.insert((id, *value), expr.clone());
                }
                if let StmtKind::Let(value, Expr::Load { access, .. })
                | StmtKind::Store { value, access, .. } = &stmt.kind
                    && access.converts_half
                {
                    stored_halves.insert((id, *value));
                }
            });
        }
        let habits = self.habits;
        Ok(Box::new(Code {
            module,
            original,
            kernel,
            composites,
            collectives,
            definitions,
            stored_halves,
            habits,
        }))
    }
}

impl Executable for Code {
    fn run(&self, launch: &Launch<'_>) -> Result<Report> {
        Ok(Report::new(machine::run(self, launch).into_iter().collect(), Vec::new()))
    }
}
