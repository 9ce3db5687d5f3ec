//! A device that hands each launch to the user before it runs it.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use refkern_interpreter::observe;
use refkern_ir::{FunctionId, Verified};
use refkern_runtime::backend::{
    Backend, DeviceInfo, Error, ErrorKind, Executable, FindingKind, Grid, KernelLimits, Launch,
    Program, Report, Result,
};

use crate::{
    Console,
    session::{Next, Session, Settings},
};

/// How long the JIT looks for faults beforehand. A kernel that hangs is one to debug too.
const SURVEY_LIMIT: Duration = Duration::from_secs(5);

/// Debugs each launch, and then has another backend run it for the launches that follow.
pub struct Debugger {
    inner: Arc<dyn Backend>,
    settings: Arc<Mutex<Settings>>,
}

impl Debugger {
    /// `inner` is the JIT, and `launches` says how many there will be. The `allowed` findings do not
    /// stop a run.
    pub fn new(
        inner: Arc<dyn Backend>,
        console: Box<dyn Console>,
        launches: usize,
        allowed: Vec<refkern_runtime::Allow>,
    ) -> Debugger {
        Debugger {
            inner,
            settings: Arc::new(Mutex::new(Settings::new(console, launches, allowed))),
        }
    }
}

impl Backend for Debugger {
    fn info(&self) -> &DeviceInfo {
        self.inner.info()
    }

    fn compile(&self, program: &Program, kernel: FunctionId) -> Result<Box<dyn Executable>> {
        let module = program.module().expanded_for(kernel);
        Ok(Box::new(Kernel {
            inner: self.inner.compile(program, kernel)?,
            module: module.map_err(|why| Error::new(ErrorKind::Limit, why.to_string()))?,
            id: kernel,
            settings: Arc::clone(&self.settings),
        }))
    }

    fn check_grid(&self, module: &Verified, kernel: FunctionId, grid: &Grid) -> Result<()> {
        self.inner.check_grid(module, kernel, grid)
    }
}

struct Kernel {
    inner: Box<dyn Executable>,
    module: Verified,
    id: FunctionId,
    settings: Arc<Mutex<Settings>>,
}

impl Executable for Kernel {
    fn limits(&self) -> KernelLimits {
        self.inner.limits()
    }

    fn run(&self, launch: &Launch<'_>) -> Result<Report> {
        let mut settings = self.settings.lock().unwrap_or_else(PoisonError::into_inner);
        if settings.has_quit {
            return Ok(Report::default());
        }
        let mut brief = *launch;
        brief.time_limit =
            Some(launch.time_limit.map_or(SURVEY_LIMIT, |own| own.min(SURVEY_LIMIT)));
        let survey = brief.on_scratch(|launch| self.inner.run(launch))??.findings;
        let is_complete = survey.iter().all(|finding| finding.kind != FindingKind::Timeout);
        let survey = Some(survey).filter(|_| is_complete);
        let mut session = Session::new(&mut settings, (&self.module, self.id), launch, survey);
        loop {
            let schedule = session.begin_run();
            let printed = session.printed();
            let keep = |text| *printed.borrow_mut() = text;
            launch.on_scratch(|own| {
                observe((&self.module, self.id), own, schedule, &mut session, keep)
            })??;
            match session.next {
                Next::RunAgain => {}
                Next::Launch => return self.inner.run(launch),
                Next::Quit => return Ok(Report::default()),
            }
        }
    }
}
