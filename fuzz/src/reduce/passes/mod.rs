//! The edits. A pass lists those of one sort that a draft offers, the most promising first.
//!
//! An edit need not keep the kernel's meaning, nor even be valid: the gate and the device decide.
//! It must only not bring in what the checker cannot see, such as unsequenced side effects.

pub mod data;
pub mod declarations;
pub mod expressions;
pub mod functions;
pub mod launch;
pub mod statements;
pub mod steps;
pub mod types;
pub mod values;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::{
    draft::Draft,
    syntax::{Node, Path},
};

/// Gives `None` if it turns out to have nothing to change.
type Apply<'a> = dyn Fn(&mut Draft) -> Option<()> + Sync + 'a;

pub struct Edit<'a> {
    /// Stays the same while other parts of the draft change.
    pub key: u64,
    pub apply: Box<Apply<'a>>,
}

impl<'a> Edit<'a> {
    fn fallible(key: impl Hash, apply: impl Fn(&mut Draft) -> Option<()> + Sync + 'a) -> Edit<'a> {
        let key = BuildHasherDefault::<DefaultHasher>::default().hash_one(key);
        Edit { key, apply: Box::new(apply) }
    }

    fn new(key: impl Hash, apply: impl Fn(&mut Draft) + Sync + 'a) -> Edit<'a> {
        Edit::fallible(key, move |draft| {
            apply(draft);
            Some(())
        })
    }

    /// Puts `new` in the place of the node at `path`.
    fn splice(draft: &Draft, path: &Path, new: impl Into<Vec<Node>>) -> Edit<'a> {
        let (path, new) = (path.clone(), new.into());
        let (old, parent) = (draft.unit.at(&path), draft.unit.at(&path[..path.len() - 1]));
        let key = (old, parent.kind, &parent.text, new.clone());
        Edit::new(key, move |draft| draft.unit.splice(&path, new.iter().cloned()))
    }
}
