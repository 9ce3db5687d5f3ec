//! Sets cover one launch, so a sequence is decided only where each launch has one possible result.

use refkern_case::{Action, Case, Contents};
use refkern_ir::{Function, Scalar, Space, StmtKind, Type, Types};
use refkern_runtime::{DeviceInfo, Kernel};

use crate::{
    Judge, Result, grouping,
    judge::ReferenceRun,
    trial::{self, Images, read_all},
};

impl Judge {
    /// Whether every conforming device must leave the reference's bits after all the steps.
    pub(crate) fn has_one_result(
        &self,
        run: &ReferenceRun<'_>,
        device: Option<&DeviceInfo>,
    ) -> Result<bool> {
        let module = run.kernel.program().module();
        let functions = grouping::functions(run.kernel);
        if functions.into_iter().any(|function| has_float_or_padding(function, &module.types)) {
            return Ok(false);
        }
        let mut is_fixed =
            run.case.buffers().all(|(_, buffer)| buffer.contents != Contents::Unwritten);
        for (position, step) in run.case.steps.iter().enumerate() {
            let Action::Launch { args, range } = &step.action else { continue };
            let mut sized = run.case.clone();
            if let Some(sizes) = range.clone() {
                (sized.global, sized.local, sized.offset) =
                    (sizes.global, sizes.local, sizes.offset);
            }
            is_fixed &= sized.local.is_some() || !grouping::may_vary(run.kernel);
            let Some(grid) = run.kernel.grid(sized.range())?.filter(|_| is_fixed) else { continue };
            let before = self.replay(run.case, run.kernel, position)?;
            let after = self.replay(run.case, run.kernel, position + 1)?;
            // These are permitted only where anything is.
            let opposites: Vec<Vec<u8>> =
                after.iter().map(|bytes| bytes.iter().map(|byte| !byte).collect()).collect();
            let actual: Vec<_> = opposites.iter().map(|bytes| Some(&bytes[..])).collect();
            let mut trial = trial::launch(run.case, run.kernel, grid, args.iter().copied());
            trial.buffers = trial::buffers(run.case, [&before, &after], &actual);
            let verdict = self.consult(run.case, &trial, device)?;
            let mut decided = verdict.buffers.iter().filter_map(|buffer| buffer.decided);
            is_fixed = verdict.doubts.is_empty()
                && verdict.elements().allowed + verdict.elements().undecided == 0
                && decided.all(|(decided, written)| decided == written);
        }
        Ok(is_fixed)
    }

    /// The buffers after the first `steps` steps.
    fn replay(&self, case: &Case, kernel: &Kernel, steps: usize) -> Result<Images> {
        let mut prefix = case.clone();
        prefix.steps.truncate(steps);
        let loaded = prefix.load(kernel)?;
        if steps > 0 {
            loaded.launch(&self.options.launch(false))?;
        }
        Ok(read_all(case, &loaded)?)
    }
}

/// A float's set can be narrow with several values, and padding can be a part of an element.
fn has_float_or_padding(function: &Function, types: &Types) -> bool {
    let mut found =
        function.values.values().any(|value| value.ty.scalar().is_some_and(Scalar::is_float));
    function.body.visit(&mut |stmt| {
        if let StmtKind::Store { pointer, .. } = stmt.kind
            && let Some((Space::Global, stored)) = types.pointee(function.type_of(pointer))
        {
            found |= stored.is_aggregate() || matches!(stored, Type::Vector(_, 3));
        }
    });
    found
}
