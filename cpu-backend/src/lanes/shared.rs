//! The pure values that are visible, by what they compute.
//!
//! Most are listed beside their newest operand, which was just made and is in the cache. In a large
//! kernel, one table for all would miss it at every look-up.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    func::Values,
    ids::Val,
    pure::{Node, Pure},
};

/// The users that are listed beside one operand. Any more go in the table.
const LISTED: usize = 3;

/// Each value comes with whether it is kept apart from an equal one that the kernel computes.
#[derive(Default)]
pub(super) struct Shared {
    users: SecondaryMap<Val, Users>,
    table: FxHashMap<(Node, bool), Val>,
}

#[derive(Clone, Default)]
struct Users {
    listed: SmallVec<[(Val, bool); LISTED]>,
    has_more: bool,
}

fn newest_operand(values: &Values, node: &Node) -> Option<Val> {
    let varies = |&val: &Val| !matches!(values.def(val), Some((Pure::Const(_), _)));
    node.args.iter().copied().filter(varies).max()
}

impl Shared {
    pub fn get(&self, values: &Values, key: &(Node, bool)) -> Option<Val> {
        let Some(operand) = newest_operand(values, &key.0) else {
            return self.table.get(key).copied();
        };
        let Users { listed, has_more } = &self.users[operand];
        let is_equal = |&&(val, is_apart): &&(Val, bool)| {
            is_apart == key.1 && values[val].node.as_ref() == Some(&key.0)
        };
        let found = listed.iter().find(is_equal).map(|&(val, _)| val);
        found.or_else(|| has_more.then(|| self.table.get(key).copied())?)
    }

    pub fn insert(&mut self, values: &Values, key: (Node, bool), val: Val) {
        if let Some(operand) = newest_operand(values, &key.0) {
            let users = &mut self.users[operand];
            if users.listed.len() < LISTED {
                return users.listed.push((val, key.1));
            }
            users.has_more = true;
        }
        self.table.insert(key, val);
    }

    pub fn remove(&mut self, values: &Values, key: &(Node, bool), val: Val) {
        if let Some(operand) = newest_operand(values, &key.0) {
            let listed = &mut self.users[operand].listed;
            if let Some(position) = listed.iter().position(|&(own, _)| own == val) {
                listed.swap_remove(position);
                return;
            }
        }
        self.table.remove(key);
    }
}
