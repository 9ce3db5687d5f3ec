//! Sorting failures by their cause. It depends on the records alone, not on who found them or when.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    constructs::are_rare,
    record::{Record, Stage, words},
};

/// The longest file name that is made of a cause.
const NAME_LEN: usize = 120;
/// A kernel may have a group's constructs and yet fail for another cause. So the first few members
/// are reduced, and then one in so many; only the rest are taken on trust.
const FIRST_SAMPLES: usize = 3;
const SAMPLE_EVERY: usize = 8;

pub(super) struct Group<'a> {
    pub cause: String,
    /// The reduced ones come first, and the plainest before all.
    pub members: Vec<&'a Record>,
    pub basis: Basis,
}

/// What the members of a group have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Basis {
    /// The driver said the same of each.
    Complaint,
    /// Each has the constructs that one of them was reduced to.
    Constructs,
    /// Only their symptom: they wait to be reduced.
    Symptom,
}

pub(super) fn by_cause<'a>(records: impl Iterator<Item = &'a Record>) -> Vec<Group<'a>> {
    let mut records: Vec<&Record> = records.collect();
    // The plainest reduced cases found the groups, which the others may then join.
    records
        .sort_by_key(|r| (r.stage != Stage::Reduced, r.constructs.len(), r.source_bytes, r.seed));
    let mut groups: BTreeMap<String, Group> = BTreeMap::new();
    let mut founders: Vec<(String, &BTreeSet<String>, String)> = Vec::new();
    for record in records {
        let (mut cause, mut basis) = own_cause(record);
        if basis != Basis::Complaint {
            let symptom = symptom_of(record);
            let fits = |(seen, needs, _): &&(String, &BTreeSet<String>, String)| {
                *seen == symptom && needs.is_subset(&record.constructs)
            };
            if let Some((_, _, founded)) = founders.iter().find(fits) {
                (cause, basis) = (founded.clone(), Basis::Constructs);
            } else if basis == Basis::Constructs && are_rare(&record.constructs) {
                // Loops and barriers are in most kernels, so they would draw in every other cause.
                founders.push((symptom, &record.constructs, cause.clone()));
            }
        }
        let group = Group { cause, members: Vec::new(), basis };
        groups.entry(file_name(&group.cause)).or_insert(group).members.push(record);
    }
    groups.into_values().collect()
}

fn symptom_of(record: &Record) -> String {
    let kind = record.symptom.kind.to_string();
    [&[kind.as_str()], &record.symptom.circumstances()[..]].concat().join(" ")
}

/// The cause of the group that this record would found.
fn own_cause(record: &Record) -> (String, Basis) {
    let (what, basis) = match (record.symptom.complaint(), record.stage) {
        (Some(complaint), _) => (complaint, Basis::Complaint),
        (None, Stage::Reduced) if record.constructs.is_empty() => {
            ("no operation".to_owned(), Basis::Constructs)
        }
        (None, Stage::Reduced) => {
            (record.constructs.iter().cloned().collect::<Vec<_>>().join(", "), Basis::Constructs)
        }
        (None, _) => ("not yet reduced".to_owned(), Basis::Symptom),
    };
    (format!("{}: {what}", symptom_of(record)), basis)
}

/// A cause's words, as the stem of a file's name.
pub(super) fn file_name(cause: &str) -> String {
    let name = words(cause).collect::<Vec<_>>().join("-").to_ascii_lowercase();
    name.chars().filter(char::is_ascii).take(NAME_LEN).collect()
}

impl<'a> Group<'a> {
    pub fn example(&self) -> &'a Record {
        self.members[0]
    }

    /// The members whose reduction may tell something new.
    pub fn to_reduce(&self, is_known: bool) -> &[&'a Record] {
        let reduced = self.members.iter().filter(|member| member.stage == Stage::Reduced).count();
        let wanted = match self.basis {
            Basis::Complaint => usize::from(!is_known),
            // One that is taken on trust here would never be looked at.
            Basis::Constructs if is_known => usize::MAX,
            Basis::Constructs => FIRST_SAMPLES + self.members.len() / SAMPLE_EVERY,
            Basis::Symptom if is_known => 0,
            Basis::Symptom => usize::MAX,
        };
        &self.members[reduced..wanted.clamp(reduced, self.members.len())]
    }
}
