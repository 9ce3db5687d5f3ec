//! Looks at the lane IR after each pass: to verify it, and to list it for whoever asks.

use std::str::FromStr;

use refkern_ir::Sources;
use refkern_runtime::{Error, ErrorKind, Result};

use crate::lanes::{self, Dialect, Func, Tables};

/// A step of the JIT, after which its lane IR can be shown. They first run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pass {
    /// Inlines calls, and splits values into scalars.
    Lower,
    /// Turns slots into SSA values, folds, hoists, and unrolls short loops.
    Simplify,
    /// Removes the values that nothing needs.
    Prune,
    /// Turns small private objects into slots. It is listed only if it finds any.
    Promote,
    /// In checked mode: decides which accesses may race, and which memory needs a shadow.
    Watch,
    /// In checked mode: adds the code that follows undefined bits.
    Shadow,
    /// Joins the components of narrow vectors into words. It is listed only if it finds any.
    Pack,
    /// Has lanes take turns where they must agree. It is listed only if there may be such code.
    Waterfall,
    /// Lays out the private objects that are left.
    Frame,
    /// Turns one work-item's code into a gang's.
    Widen,
    /// Moves the guards of each straight run of accesses to its start.
    Attempt,
}

impl Pass {
    /// Every pass.
    pub const ALL: [Pass; 11] = {
        use Pass::*;
        [Lower, Simplify, Prune, Promote, Watch, Shadow, Pack, Waterfall, Frame, Widen, Attempt]
    };

    /// The name that `refkern emit --after` takes.
    pub fn name(self) -> &'static str {
        match self {
            Pass::Lower => "lower",
            Pass::Simplify => "simplify",
            Pass::Prune => "prune",
            Pass::Promote => "promote",
            Pass::Watch => "watch",
            Pass::Shadow => "shadow",
            Pass::Pack => "pack",
            Pass::Waterfall => "waterfall",
            Pass::Frame => "frame",
            Pass::Widen => "widen",
            Pass::Attempt => "attempt",
        }
    }
}

impl FromStr for Pass {
    type Err = Error;

    fn from_str(name: &str) -> Result<Pass> {
        Pass::ALL.into_iter().find(|pass| pass.name() == name).ok_or_else(|| {
            let names = Pass::ALL.map(Pass::name).join(", ");
            Error::new(ErrorKind::Argument, format!("`{name}` is no pass; they are {names}"))
        })
    }
}

pub struct Observer<'a> {
    sources: &'a Sources,
    listed: Option<Pass>,
    /// The lane IR after each run of the listed pass.
    pub listings: Vec<String>,
    dialect: Dialect,
}

impl<'a> Observer<'a> {
    pub fn new(sources: &'a Sources, listed: Option<Pass>) -> Observer<'a> {
        Observer { sources, listed, listings: Vec::new(), dialect: Dialect::default() }
    }

    /// Verifying costs time, so a release build does it only for a listing.
    pub fn after(&mut self, pass: Pass, func: &Func, tables: &Tables) -> Result<()> {
        match pass {
            Pass::Lower => self.dialect = Dialect { markers: tables.checked, ..Dialect::default() },
            Pass::Shadow => self.dialect.markers = false,
            Pass::Widen => self.dialect.wide_values = true,
            Pass::Attempt => self.dialect.attempts = true,
            _ => {}
        }
        self.dialect.slots = matches!(pass, Pass::Lower | Pass::Promote);
        if self.listed == Some(pass) {
            self.listings.push(lanes::print(func, tables, self.sources));
        }
        if cfg!(debug_assertions) || self.listed.is_some() {
            lanes::verify(func, tables, self.dialect).map_err(|why| {
                let message = format!("the JIT's lane IR is wrong after `{}`: {why}", pass.name());
                Error::new(ErrorKind::Internal, message)
            })?;
        }
        Ok(())
    }
}
