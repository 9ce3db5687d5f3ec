//! All that a kernel's variants are compiled from, but for the launch.

use refkern_ir::{Effects, FunctionId, Module, StmtKind, Verified, with_stack};
use refkern_runtime::{
    Error, ErrorKind, Program, Result,
    backend::{Grid, Launch},
};
use rustc_hash::FxHashMap;

use crate::{
    images::Forms,
    options::CpuOptions,
    passes::{Observer, Pass},
    pipeline::Widened,
    variant::{Variant, WIDTHS},
    width,
};

#[derive(Clone)]
pub struct Recipe {
    pub module: Verified,
    pub id: FunctionId,
    pub options: CpuOptions,
    /// The size of a warp, if the code is for counting.
    pub warp: Option<u32>,
    /// The kernel's statements, with calls inlined.
    pub statements: u64,
    effects: Effects,
}

impl Recipe {
    pub fn new(program: &Program, id: FunctionId, options: CpuOptions) -> Result<Recipe> {
        if program.module().kernels().all(|(kernel, _)| kernel != id) {
            let message = format!("{id} is no kernel of the program");
            return Err(Error::new(ErrorKind::NoKernel, message));
        }
        let module = program.module().expanded_for(id);
        let module = module.map_err(|error| Error::new(ErrorKind::Limit, error.to_string()))?;
        let statements = statements(&module, id, &mut FxHashMap::default());
        Ok(Recipe { effects: module.effects(id), statements, module, id, options, warp: None })
    }

    pub fn variant(&self, grid: &Grid, best_width: u32) -> Variant {
        if let Some(warp) = self.warp {
            return Variant::probed(self.effects, grid, warp);
        }
        // In a gang of one sub-group, a reduction's result is uniform.
        let useful = || match self.effects.joins_sub_group {
            true => WIDTHS[0],
            false => best_width.min(Variant::widest_useful(self.effects, grid)),
        };
        let least = if self.effects.observes_sub_groups { grid.sub_group_size } else { 1 };
        Variant::new(self.effects, grid, self.options.gang_width.unwrap_or_else(useful).max(least))
    }

    pub fn forms(&self, launch: &Launch<'_>) -> Forms {
        Forms::of(&self.module.functions[self.id], launch.args)
    }

    /// Runs the passes, at the gang width that suits the kernel. If that is not known yet, it is
    /// found from a first guess. Also gives the lane IR after each run of the `listed` pass.
    pub fn widen(
        &self,
        grid: &Grid,
        forms: &Forms,
        checked: Option<&Launch<'_>>,
        best_width: &mut Option<u32>,
        listed: Option<Pass>,
    ) -> Result<(Widened, Vec<String>)> {
        let widen = |variant| {
            let mut observer = Observer::new(&self.module.sources, listed);
            let widened =
                Widened::new(&self.module, self.id, variant, forms, checked, &mut observer)?;
            Ok((widened, observer.listings))
        };
        let guess = best_width.unwrap_or(width::first_guess(self.statements));
        let guess = widen(self.variant(grid, guess))?;
        let chosen = self.variant(grid, *best_width.get_or_insert_with(|| width::best(&guess.0)));
        if chosen == guess.0.variant { Ok(guess) } else { widen(chosen) }
    }
}

fn statements(module: &Module, id: FunctionId, known: &mut FxHashMap<FunctionId, u64>) -> u64 {
    if let Some(&count) = known.get(&id) {
        return count;
    }
    let mut count = 0u64;
    module.functions[id].body.visit(&mut |stmt| {
        count = count.saturating_add(match stmt.kind {
            StmtKind::Call { function, .. } => with_stack(|| statements(module, function, known)),
            _ => 1,
        });
    });
    known.insert(id, count);
    count
}
