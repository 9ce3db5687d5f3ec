//! The verifier: all that backends take for granted is checked here.

mod calls;
mod collective;
mod data;
mod function;
mod image;
mod irreducible;
mod typing;

use std::{
    mem,
    ops::Deref,
    sync::{Arc, OnceLock},
};

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::{
    Block, Effects, FunctionId, Location, Module, ResidentLayout, Span, Usage, effects::EffectTable,
};

/// A module that keeps every rule of the IR. Clones share it.
#[derive(Clone, Debug)]
pub struct Verified(Arc<Analysed>);

#[derive(Debug)]
struct Analysed {
    module: Module,
    effects: EffectTable,
    sizes: Sizes,
    resident: ResidentLayout,
    /// Worked out for each kernel when it is first asked for.
    usages: PrimaryMap<FunctionId, OnceLock<Usage>>,
}

type Sizes = SecondaryMap<FunctionId, calls::InlinedSize>;

impl Verified {
    /// Checks that a kernel, with every call inlined, is within the [limits](crate::limits). A
    /// backend takes that for granted of the kernel that it is given, and of no other.
    ///
    /// # Panics
    /// If the function is not this module's.
    pub fn check_size(&self, kernel: FunctionId) -> Result<(), VerifyError> {
        self.0.sizes[kernel].check(&self.functions[kernel]).map_err(|breach| self.error(breach))
    }

    /// Where the globals lie that outlive a launch.
    pub fn resident_layout(&self) -> &ResidentLayout {
        &self.0.resident
    }

    /// What a function, with all that it calls, may do.
    pub fn effects(&self, function: FunctionId) -> Effects {
        self.0.effects.of_function(function)
    }

    /// What some of the module's statements, with all that they call, may do.
    pub fn effects_of(&self, block: &Block) -> Effects {
        self.0.effects.of_block(block)
    }

    /// What a kernel may do with the memory that each of its pointers leads to.
    ///
    /// # Panics
    /// If the function is not this module's.
    pub fn usage(&self, kernel: FunctionId) -> &Usage {
        self.0.usages[kernel].get_or_init(|| Usage::of(self, kernel))
    }
}

impl Deref for Verified {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.0.module
    }
}

/// The first rule that a module breaks.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{message}", location.as_ref().map(|at| format!("{at}: ")).unwrap_or_default())]
#[non_exhaustive]
pub struct VerifyError {
    /// The rule, and the function or data that breaks it.
    pub message: String,
    /// Where, in the module's sources.
    pub span: Span,
    /// The same place for people, if the span has text.
    pub location: Option<Location>,
}

/// A broken rule, before its span is resolved.
type Breach = (Span, String);

macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        if $holds {} else { return Err(format!($($message)*)) }
    };
}
use ensure;

impl Module {
    /// Checks every rule of the IR, and the [limits](crate::limits) that hold for a whole module.
    pub fn verify(mut self) -> Result<Verified, VerifyError> {
        match self.find_breach() {
            Ok((effects, sizes)) => {
                let usages = self.functions.keys().map(|_| OnceLock::new()).collect();
                let resident = ResidentLayout::of(&self);
                Ok(Verified(Arc::new(Analysed { module: self, effects, sizes, resident, usages })))
            }
            Err(breach) => Err(self.error(breach)),
        }
    }

    fn error(&self, (span, message): Breach) -> VerifyError {
        VerifyError { message, span, location: self.sources.locate(span) }
    }

    fn find_breach(&mut self) -> Result<(EffectTable, Sizes), Breach> {
        data::check(self)?;
        // Typing interns pointer types, so the functions are held apart meanwhile.
        let functions = mem::take(&mut self.functions);
        let checked = functions.values().try_for_each(|f| function::check(self, &functions, f));
        self.functions = functions;
        checked?;
        let mut names = FxHashSet::default();
        if let Some((_, twin)) = self.kernels().find(|(_, kernel)| !names.insert(&kernel.name)) {
            return Err((twin.span, format!("two kernels are named `{}`", twin.name)));
        }
        let sizes = calls::measure(self)?;
        let effects = EffectTable::of(self);
        irreducible::check(self, &effects)?;
        Ok((effects, sizes))
    }
}
