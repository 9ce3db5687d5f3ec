//! A kernel as machine code, with all that running it takes.

use std::sync::{Mutex, PoisonError};

use refkern_runtime::{
    Touch,
    backend::{Grid, Launch, LaunchArg},
};

use crate::{
    bindings::{Bindings, Captured, captured},
    codegen::Code,
    lanes::Tables,
    passes::check::{self, Filtered, Survey},
    variant::Variant,
};

pub struct Compiled {
    pub assumptions: Option<Assumptions>,
    pub variant: Variant,
    pub tables: Tables,
    pub code: Code,
}

/// What checked code takes for granted of a launch.
pub struct Assumptions {
    bindings: Bindings,
    survey: Survey,
    filtered: Filtered,
    /// The latest launch that the proof gave `filtered` for. Programs often repeat a launch.
    proved: Mutex<Premises>,
    /// Likewise the latest that the spans were asked for.
    spanned: Mutex<Option<(Premises, Vec<check::Span>)>>,
}

/// All of a launch that the proof reads.
struct Premises {
    grid: Grid,
    args: Vec<LaunchArg>,
    captured: Vec<Captured>,
    is_traced: Vec<bool>,
}

impl Premises {
    fn are_of(&self, launch: &Launch<'_>) -> bool {
        let is_traced = launch.memories.iter().map(|memory| &memory.is_traced);
        self.grid == launch.grid
            && self.args == launch.args
            && is_traced.eq(&self.is_traced)
            && captured(launch).eq(self.captured.iter().copied())
    }

    fn of(launch: &Launch<'_>) -> Premises {
        let is_traced = launch.memories.iter().map(|memory| memory.is_traced).collect();
        Premises {
            grid: launch.grid,
            args: launch.args.to_vec(),
            captured: captured(launch).collect(),
            is_traced,
        }
    }
}

impl Assumptions {
    pub fn new(
        bindings: Bindings,
        survey: Survey,
        filtered: Filtered,
        launch: &Launch<'_>,
    ) -> Assumptions {
        Assumptions {
            bindings,
            survey,
            filtered,
            proved: Mutex::new(Premises::of(launch)),
            spanned: Mutex::default(),
        }
    }
}

impl Compiled {
    /// Whether the code is right for a launch of its variant.
    pub fn suits(&self, launch: &Launch<'_>) -> bool {
        let Some(Assumptions { bindings, survey, filtered, proved, .. }) = &self.assumptions else {
            return !launch.checked;
        };
        if !launch.checked || *bindings != Bindings::of(launch) {
            return false;
        }
        let mut proved = proved.lock().unwrap_or_else(PoisonError::into_inner);
        if proved.are_of(launch) {
            return true;
        }
        let holds =
            *filtered == check::filtered(survey, &self.tables, self.variant, launch, bindings);
        if holds {
            *proved = Premises::of(launch);
        }
        holds
    }

    /// What a checked launch that the code suits may touch.
    pub fn reach(&self, launch: &Launch<'_>) -> Option<Vec<Touch>> {
        let Assumptions { survey, spanned, .. } = self.assumptions.as_ref()?;
        let mut spanned = spanned.lock().unwrap_or_else(PoisonError::into_inner);
        spanned.take_if(|(known, _)| !known.are_of(launch));
        let (_, spans) = spanned.get_or_insert_with(|| {
            (Premises::of(launch), check::spans(survey, &self.tables, self.variant, launch))
        });
        let touch = |span: &check::Span| {
            let memory = &launch.memories[span.memory];
            let [start, end] = [span.bytes.0, span.bytes.1]
                .map(|at| memory.address + at.clamp(0, memory.len as i64) as u64);
            Touch { addresses: start..end, writes: span.writes }
        };
        Some(spans.iter().map(touch).collect())
    }

    /// The bytes of all the frames that one thread needs.
    pub fn frames_bytes(&self) -> usize {
        let gangs = if self.code.barriers.is_empty() {
            1
        } else {
            let turns = if self.tables.runs_alone { self.variant.width } else { 1 };
            self.variant.gangs_in(self.variant.local) * u64::from(turns)
        };
        self.code.frame_bytes * gangs as usize
    }
}
