//! Sets cover one launch, so a sequence is decided only where each launch has one possible result.

use std::collections::BTreeMap;

use crate::{Doubt, sets::Variables};
use refkern_case::{Action, Contents, Loaded};
use refkern_ir::{Function, Scalar, Space, StmtKind, Type, Types};
use refkern_runtime::{DeviceInfo, Error, ErrorKind, Grid};

use crate::diff::{
    Judge, Result, grouping,
    inputs::{self, RawBuffers, owner_of},
    judge::ReferenceRun,
};

impl Judge {
    /// Why a conforming device may leave other bits than the reference's after all the steps.
    /// Empty if none may.
    pub(super) fn sequence_doubts(
        &self,
        run: &ReferenceRun<'_>,
        device: Option<&DeviceInfo>,
    ) -> Result<Vec<Doubt>> {
        let (case, module) = (run.case, run.kernel.program().module());
        let doubt = |why: &str| {
            let rule = "a sequence is decided only if each step has one possible result";
            Doubt::new(format!("{rule}, and {why}"), None)
        };
        let launches = case.steps.iter().any(|step| matches!(step.action, Action::Launch { .. }));
        let mut functions = grouping::functions(run.kernel).into_iter();
        if launches && functions.any(|function| has_float_or_padding(function, &module.types)) {
            return Ok(vec![doubt("the kernel has floats, or stores what may have padding")]);
        }
        if let Some((at, _)) = case.buffers().find(|(_, one)| one.contents == Contents::Unwritten) {
            return Ok(vec![doubt(&format!("argument {at} starts unwritten"))]);
        }
        let (loaded, may_vary) = (case.load(run.kernel)?, grouping::may_vary(run.kernel));
        let mut variables = Variables::default();
        for (position, step) in case.steps.iter().enumerate() {
            if let Action::Launch { args, range } = &step.action {
                let sized = grouping::with_sizes(case, range.as_ref());
                if sized.local.is_none() && may_vary {
                    return Ok(vec![doubt(&format!("step {position} has no local size"))]);
                }
                if let Some(grid) = run.kernel.grid(sized.range())? {
                    let Some(mut doubts) =
                        self.step(run, &loaded, (position, args, grid), device, &mut variables)?
                    else {
                        continue;
                    };
                    doubts.insert(0, doubt(&format!("step {position} may have several")));
                    return Ok(doubts);
                }
            }
            loaded.run_step(position, &self.options.launch(false))?;
        }
        Ok(Vec::new())
    }

    /// Runs a launch. Unless it has one possible result, gives the oracle's doubts about it.
    fn step(
        &self,
        run: &ReferenceRun<'_>,
        loaded: &Loaded<'_>,
        (position, args, grid): (usize, &[usize], Grid),
        device: Option<&DeviceInfo>,
        variables: &mut Variables,
    ) -> Result<Option<Vec<Doubt>>> {
        let owners = BTreeMap::from_iter(args.iter().filter_map(|&arg| owner_of(run.case, arg)));
        let owners = Vec::from_iter(owners);
        let read =
            || owners.iter().map(|&(at, _)| Ok(loaded.read(at)?)).collect::<Result<RawBuffers>>();
        let before = copies(&read()?, |byte| byte)?;
        loaded.run_step(position, &self.options.launch(false))?;
        let after = read()?;
        // These are permitted only where anything is.
        let opposites = copies(&after, |byte| !byte)?;
        let actual: Vec<_> = opposites.iter().map(|bytes| Some(&bytes[..])).collect();
        let mut launch = inputs::launch(run.case, run.kernel, grid, args.iter().copied(), &owners);
        launch.buffers = inputs::buffers(&owners, &before, &after, &actual);
        let verdict = self.consult(run.case, &launch, &owners, device, variables)?;
        let mut decided = verdict.buffers.iter().filter_map(|buffer| buffer.decided);
        let is_fixed = verdict.doubts.is_empty()
            && verdict.elements().allowed + verdict.elements().undecided == 0
            && decided.all(|(decided, written)| decided == written);
        Ok(if is_fixed { None } else { Some(verdict.doubts) })
    }
}

fn copies(versions: &RawBuffers, change: impl Fn(u8) -> u8) -> Result<Vec<Vec<u8>>> {
    let mut copies = Vec::new();
    for raw in versions {
        let mut copy = Vec::new();
        copy.try_reserve_exact(raw.len()).map_err(|_| {
            let message = format!("cannot allocate {} bytes to judge a step", raw.len());
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        copy.extend(raw.iter().map(|&byte| change(byte)));
        copies.push(copy);
    }
    Ok(copies)
}

/// A float's set can be narrow with several values, and padding can be a part of an element.
fn has_float_or_padding(function: &Function, types: &Types) -> bool {
    let mut found =
        function.values.values().any(|value| value.ty.scalar().is_some_and(Scalar::is_float));
    function.body.visit(&mut |stmt| {
        if let StmtKind::Store { pointer, .. } = stmt.kind
            && let Some((Space::Global | Space::Generic, stored)) =
                types.pointee(function.type_of(pointer))
        {
            found |= stored.is_aggregate() || matches!(stored, Type::Vector(_, 3));
        }
    });
    found
}
