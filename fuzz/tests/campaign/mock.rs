//! Backends that go wrong on one op each, for campaigns to find.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use refkern_interpreter::Interpreter;
use refkern_ir::{Block, Expr, FunctionId, Module, Op, StmtKind};
use refkern_runtime::{Device, backend::*};

#[derive(Clone, Copy)]
pub enum Flaw {
    /// These three keep a whole program from being built, as a driver's compiler would.
    BuildFails(ErrorKind),
    BuildPanics,
    /// Only a program of several kernels fails.
    BuildFailsInCompany,
    LaunchCrashes,
    LaunchHangs,
    /// It computes this op in its place.
    Becomes(Op),
}

#[derive(Clone)]
pub struct Mock {
    pub info: DeviceInfo,
    flaws: Vec<(Op, Flaw)>,
    pub launches: Arc<AtomicUsize>,
}

impl Mock {
    pub fn new(flaws: &[(Op, Flaw)]) -> Mock {
        Mock::named("mock", flaws)
    }

    pub fn named(name: &str, flaws: &[(Op, Flaw)]) -> Mock {
        let info = DeviceInfo::new(name, DeviceKind::Cpu);
        Mock { info, flaws: flaws.to_vec(), launches: Arc::default() }
    }

    pub fn open(&self) -> Result<Device> {
        Ok(Device::new(self.clone()))
    }
}

pub fn uses(module: &Module, kernel: FunctionId, op: Op) -> bool {
    let mut found = false;
    for function in module.reachable(kernel) {
        module.functions[function].body.visit(&mut |stmt| {
            found |= matches!(stmt.kind, StmtKind::Let(_, Expr::Op(used, _)) if used == op);
        });
    }
    found
}

fn replace(block: &mut Block, from: Op, to: Op) {
    for stmt in &mut block.0 {
        match &mut stmt.kind {
            StmtKind::Let(_, Expr::Op(op, _)) if *op == from => *op = to,
            other => other.blocks_mut().for_each(|inner| replace(inner, from, to)),
        }
    }
}

impl Backend for Mock {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, program: &Program, kernel: FunctionId) -> Result<Box<dyn Executable>> {
        let (mut module, mut at_launch) = (Module::clone(program.module()), None);
        for &(op, flaw) in &self.flaws {
            let is_in_program = module.kernels().any(|(id, _)| uses(&module, id, op));
            // As in a real log, the numbers differ from one kernel to the next.
            let line = program.source().map_or(0, |source| source.text.len());
            let log =
                format!("while building\nk.cl:{line}: error: cannot select {} t{line}", op.name());
            match flaw {
                _ if !is_in_program => {}
                Flaw::BuildFails(kind) => return Err(Error::new(kind, log)),
                Flaw::BuildPanics => panic!("no lowering for {}", op.name()),
                Flaw::BuildFailsInCompany if module.kernels().count() > 1 => {
                    return Err(Error::new(ErrorKind::Build, log));
                }
                Flaw::Becomes(other) => {
                    module.functions.values_mut().for_each(|f| replace(&mut f.body, op, other));
                }
                _ if uses(&module, kernel, op) => at_launch = Some(flaw),
                _ => {}
            }
        }
        let inner = Interpreter::new().compile(&module.verify().unwrap().into(), kernel)?;
        Ok(Box::new(MockKernel { inner, flaw: at_launch, launches: self.launches.clone() }))
    }
}

struct MockKernel {
    inner: Box<dyn Executable>,
    flaw: Option<Flaw>,
    launches: Arc<AtomicUsize>,
}

impl Executable for MockKernel {
    fn run(&self, launch: &Launch<'_>) -> Result<Report> {
        self.launches.fetch_add(1, Relaxed);
        match self.flaw {
            Some(Flaw::LaunchCrashes) => Err(Error::new(ErrorKind::Crash, "SIGSEGV while running")),
            Some(Flaw::LaunchHangs) => {
                let mut report = Report::default();
                report.findings.push(Finding::new(FindingKind::Timeout, "it was stopped"));
                Ok(report)
            }
            _ => self.inner.run(launch),
        }
    }
}
