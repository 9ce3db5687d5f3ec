//! Finds the loops that carry their own condition, and so are better tested at their end.
//!
//! DPC++ wraps a kernel whose range it has rounded up in such a loop. With the test beside the
//! comparison, the loop's index no longer needs a choice, and stays linear in the lane.

use crate::lanes::{Action, Construct, ConstructKind, Exit, Inst, Pure, Tables, Val, Values};

/// The instructions before the test are copied, so they must be few.
const MAX_HEAD: usize = 6;

/// The test with which a loop starts.
pub struct Head<'a> {
    pub insts: &'a [Inst],
    /// The parameter that it tests, and what that is when the loop goes on.
    pub position: usize,
    pub goes_on_if: bool,
}

pub fn head<'a>(
    values: &Values,
    tables: &Tables,
    construct: &'a Construct,
    params: &[Val],
) -> Option<Head<'a>> {
    let insts = &construct.body.insts;
    let last = insts.iter().take(MAX_HEAD).position(|inst| matches!(inst, Inst::Construct(_)))?;
    let Inst::Construct(test) = &insts[last] else { return None };
    let ConstructKind::If { condition, ref otherwise } = test.kind else { return None };
    let leaves = matches!(test.body.exit, Exit::Break(label, _) if label != construct.label);
    let is_bare = test.body.insts.is_empty() && otherwise.insts.is_empty() && otherwise.yields();
    let (flag, goes_on_if) = match values.def(condition) {
        Some((Pure::Xor, &[flag, one])) if values.constant(one) == Some(1) => (flag, true),
        _ => (condition, false),
    };
    // The copy in the body must do nothing once the flag is known.
    let only_asks = |inst: &Inst| match inst {
        Inst::Effect(effect) => {
            matches!(tables.sites[effect.site].action, Action::Require(_))
                && (effect.args[..] == [flag] || effect.args[..] == [condition])
        }
        inst => matches!(inst, Inst::Pure(_)),
    };
    let position = params.iter().position(|&param| param == flag)?;
    (leaves && is_bare && construct.body.yields() && insts[..last].iter().all(only_asks))
        .then(|| Head { insts: &insts[..=last], position, goes_on_if })
}
