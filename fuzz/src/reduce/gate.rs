//! All that a candidate must pass before a device is asked about it.

use std::{collections::HashSet, time::Duration};

use refkern_case::{Arg, Case, bytes_of};
use refkern_ir::{Block, Expr, Label, StmtKind, Type, with_stack};
use refkern_oracle::diff::Judge;
use refkern_runtime::{Allow, Device, DeviceInfo, Finding, FindingKind, Kernel, LaunchOptions};

use super::{ReduceError, Result, ragged::has_ragged_barrier_loop};

/// A candidate may run this many times as long as the original, or else is taken to be endless.
const SLOWDOWN: u32 = 4;
const LEAST_TIME: Duration = Duration::from_millis(40);
/// These spoil one value only, so a kernel that has them can still be judged.
const TOLERABLE: [FindingKind; 2] = [FindingKind::DivideByZero, FindingKind::InvalidConversion];

pub struct Gate {
    reference: Device,
    /// The device whose extensions the source sees.
    pub reader: DeviceInfo,
    launch: LaunchOptions,
    /// How long an edited kernel may run.
    time_limit: Duration,
    most_doubts: usize,
    refuses_ragged_loops: bool,
}

impl Gate {
    /// A gate that lets through nothing worse than `case`, and that case's reference kernel.
    pub fn new(case: &Case, judge: &Judge, reader: &DeviceInfo) -> Result<(Gate, Kernel)> {
        let (program, warnings) = case.compile_for(reader)?;
        let kernel = case.build(&program, judge.reference())?;
        let options = judge.options();
        let mut launch = LaunchOptions::new().time_limit(options.time_limit);
        launch = options.allow.iter().copied().fold(launch, LaunchOptions::allow);
        let launched = case.load(&kernel)?.launch(&launch)?;
        let (tolerated, faults): (Vec<_>, Vec<_>) =
            launched.report.findings.into_iter().partition(|f| TOLERABLE.contains(&f.kind));
        if !faults.is_empty() {
            return Err(ReduceError::Faulty(faults));
        }
        launch = tolerated.iter().map(|f| Allow::from(f.kind)).fold(launch, LaunchOptions::allow);
        let gate = Gate {
            reference: judge.reference().clone(),
            reader: reader.clone(),
            launch,
            time_limit: LEAST_TIME.max(launched.run_time * SLOWDOWN),
            most_doubts: warnings.iter().count()
                + missing_returns(&kernel)
                + null_pointers(&kernel),
            refuses_ragged_loops: false,
        };
        Ok((gate, kernel))
    }

    /// Lets no barrier or collective through in a loop whose trip count differs between work-items,
    /// unless the original has one. Such a kernel is valid, but can hang a GPU.
    pub fn protect_gpu(&mut self, original: &Case, kernel: &Kernel) {
        self.refuses_ragged_loops =
            has_ragged_barrier_loop(original, kernel, &self.launch) != Some(true);
    }

    /// The candidate's reference kernel, if it compiles and runs free of findings. One that cannot
    /// have become endless gets the original's time limit, lest a busy host make it seem so.
    pub fn admit(&self, case: &mut Case, may_be_endless: bool) -> Option<Kernel> {
        let launch = match may_be_endless {
            true => &self.launch.clone().time_limit(self.time_limit),
            false => &self.launch,
        };
        let (program, warnings) = case.compile_for(&self.reader).ok()?;
        let kernel = case.build(&program, &self.reference).ok()?;
        if warnings.iter().count() + missing_returns(&kernel) + null_pointers(&kernel)
            > self.most_doubts
        {
            return None;
        }
        if case.steps.is_empty() {
            fit_values(case, &kernel);
        }
        let run = || Some(case.load(&kernel).ok()?.launch(launch).ok()?.report.findings);
        // A busy host can stall one short run past its limit, but seldom two.
        let is_in_time =
            |found: &Vec<Finding>| found.iter().all(|f| f.kind != FindingKind::Timeout);
        let findings = run().filter(is_in_time).or_else(run)?;
        let is_safe = || {
            !self.refuses_ragged_loops
                || has_ragged_barrier_loop(case, &kernel, &self.launch) == Some(false)
        };
        (findings.is_empty() && is_safe()).then_some(kernel)
    }
}

/// Cuts each argument that is passed by value to the size of its parameter, which may have shrunk.
fn fit_values(case: &mut Case, kernel: &Kernel) {
    let module = kernel.program().module();
    let Some(function) = module.kernel(kernel.name()).map(|id| &module.functions[id]) else {
        return;
    };
    for (arg, param) in case.args.iter_mut().zip(&function.params) {
        let Arg::Value(scalar, list) = arg else { continue };
        let (size, width) = (module.types.size(function.type_of(param.value)), scalar.size());
        if size % u64::from(width) == 0 {
            list.truncate((size / u64::from(width)) as usize);
        } else {
            let raw = bytes_of(*scalar, list.iter().copied()).into_iter();
            *arg = Arg::Value(refkern_ir::Scalar::U8, raw.take(size as _).map(u64::from).collect());
        }
    }
}

/// How many functions with a result can run off their end. The reference then returns zero, and
/// a device anything.
fn missing_returns(kernel: &Kernel) -> usize {
    let functions = kernel.program().module().functions.values();
    functions.filter(|f| f.result.is_some() && can_finish(&f.body, &mut HashSet::new())).count()
}

/// How many pointers are made of numbers. Even in dead code, a reader would blame those first.
fn null_pointers(kernel: &Kernel) -> usize {
    let mut count = 0;
    for function in kernel.program().module().functions.values() {
        let is_pointer = |value| matches!(function.type_of(value), Type::Pointer(..));
        function.body.visit(&mut |stmt| {
            count += usize::from(match stmt.kind {
                StmtKind::Let(value, Expr::Zero) => is_pointer(value),
                StmtKind::Let(value, Expr::Bitcast(from)) => is_pointer(value) && !is_pointer(from),
                _ => false,
            })
        });
    }
    count
}

fn can_finish(block: &Block, left: &mut HashSet<Label>) -> bool {
    block.0.iter().all(|stmt| {
        with_stack(|| match &stmt.kind {
            StmtKind::Return(_) => false,
            StmtKind::Break(label) => {
                left.insert(*label);
                false
            }
            StmtKind::If { then, otherwise, .. } => {
                can_finish(then, left) | can_finish(otherwise, left)
            }
            StmtKind::Block { label, body } => can_finish(body, left) || left.contains(label),
            StmtKind::Loop { label, body } => {
                can_finish(body, left);
                left.contains(label)
            }
            _ => true,
        })
    })
}
