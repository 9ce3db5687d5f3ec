//! The verifier: all that backends take for granted is checked here.

mod calls;
mod data;
mod function;
mod typing;

use std::{mem, ops::Deref, sync::Arc};

use rustc_hash::FxHashSet;

use crate::{Location, Module, Span};

/// A module that keeps every rule of the IR. Clones share it.
#[derive(Clone, Debug)]
pub struct Verified(Arc<Module>);

impl Deref for Verified {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.0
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
    /// Checks every rule of the IR and its [limits](crate::limits).
    pub fn verify(mut self) -> Result<Verified, VerifyError> {
        match self.find_breach() {
            Ok(()) => Ok(Verified(Arc::new(self))),
            Err((span, message)) => {
                Err(VerifyError { message, span, location: self.sources.locate(span) })
            }
        }
    }

    fn find_breach(&mut self) -> Result<(), Breach> {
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
        calls::check(self)
    }
}
