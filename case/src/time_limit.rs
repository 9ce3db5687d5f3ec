//! Holding a case's compiler to a time limit.

use refkern_runtime::backend::{Compilation, IeeeMode, compile_limit};

use crate::{Case, Error, Result};

impl Case {
    /// What `compile` gives for a copy of the case without its data, unless that takes longer than
    /// [`compile_limit`](Case::compile_limit).
    pub(crate) fn in_time<T: Send + 'static>(
        &self,
        compile: impl FnOnce(&Case) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Some(limit) = self.compile_limit else { return compile(self) };
        let mut copy = Case::new(&self.path, self.source.clone(), []);
        copy.options.clone_from(&self.options);
        copy.constants.clone_from(&self.constants);
        copy.lines.clone_from(&self.lines);
        let place = || self.place_of(&["file", "source"]);
        let compilation = Compilation::start(move || {
            let _mode = IeeeMode::enter();
            compile(&copy)
        });
        match compilation.map_err(|cause| place().refusal(cause))?.wait(Some(limit)) {
            Ok(compiled) => compiled,
            Err(_) => Err(Error::Timeout { place: place(), limit: compile_limit(limit) }),
        }
    }
}
