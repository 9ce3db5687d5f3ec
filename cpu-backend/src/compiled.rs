//! A kernel as machine code, with all that running it takes.

use refkern_runtime::backend::Launch;

use crate::{
    codegen::Code,
    lanes::Tables,
    passes::check::{self, Filtered, Survey},
    variant::{Bindings, Variant},
};

pub struct Compiled {
    pub assumptions: Option<Assumptions>,
    pub variant: Variant,
    pub tables: Tables,
    pub code: Code,
}

/// What checked code takes for granted of a launch.
pub struct Assumptions {
    pub bindings: Bindings,
    pub survey: Survey,
    pub filtered: Filtered,
}

impl Compiled {
    /// Whether the code is right for a launch of its variant.
    pub fn suits(&self, launch: &Launch<'_>) -> bool {
        self.assumptions.as_ref().map_or(
            !launch.checked,
            |Assumptions { bindings, survey, filtered }| {
                launch.checked
                    && *bindings == Bindings::of(launch)
                    && *filtered == check::filtered(survey, &self.tables, self.variant, launch)
            },
        )
    }

    /// The bytes of all the frames that one thread needs.
    pub fn frames_bytes(&self) -> usize {
        let gangs = if self.code.barriers.is_empty() {
            1
        } else {
            self.variant.gangs_in(self.variant.local)
        };
        self.code.frame_bytes * gangs as usize
    }
}
