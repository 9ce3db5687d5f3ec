//! The shape of a launch, and how a work-item finds its place in it.

use refkern_case::{Case, Source};

use super::{Choices, Features, Group};

/// No work-item has this global id.
pub const UNUSED_ID: u32 = 54321;

/// The most work-items of any launch.
const MOST_ITEMS: u64 = 128;

pub struct Launch {
    local: Vec<u64>,
    groups: Vec<u64>,
    /// How many work-items the last group lacks, in each dimension.
    missing: Vec<u64>,
    offset: Option<Vec<u64>>,
    sub_group_size: Option<u32>,
    is_automatic: bool,
    is_required: bool,
    has_linear_ids: bool,
}

impl Launch {
    pub fn draw(choices: &mut Choices, features: &Features, has: impl Fn(Group) -> bool) -> Launch {
        // Most shortcuts need whole gangs in one row, and ids that are known to be small.
        if has(Group::Shortcuts) && choices.chance(80) {
            return Launch {
                local: vec![choices.pick(&[32, 64, 40])],
                groups: vec![2],
                missing: vec![0],
                offset: None,
                sub_group_size: None,
                is_automatic: false,
                is_required: false,
                has_linear_ids: false,
            };
        }
        let dims = choices.pick(&[1, 1, 1, 1, 2, 2, 3]);
        // Devices differ on how they deal several rows to sub-groups.
        let dims = if has(Group::SubGroups) && choices.chance(80) { 1 } else { dims };
        let is_wide = has(Group::WideLaunches);
        let rows: &[u64] = match dims {
            1 if is_wide => &[13, 16, 32, 32, 33, 40, 64, 64],
            _ if is_wide => &[3, 4, 8, 16, 17],
            1 if choices.chance(if has(Group::SubGroups) { 25 } else { 6 }) => {
                &[17, 24, 32, 33, 40, 64]
            }
            1 => &[1, 2, 3, 4, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9, 12, 16],
            _ => &[1, 2, 2, 3, 4, 5],
        };
        let mut local =
            vec![choices.pick(rows), choices.pick(&[1, 2, 2, 3]), choices.pick(&[1, 2])];
        local.truncate(dims);
        if !features.allows_local_size(&local) {
            local.fill(1);
        }
        let most_items = if is_wide { MOST_ITEMS } else { 24 };
        let mut items: u64 = local.iter().product();
        let count = |dim| {
            let count = choices.pick(if dim == 0 { &[2, 2, 2, 3, 3, 4, 2, 1] } else { &[1, 2] });
            let count = Some(count).filter(|count| items * count <= most_items);
            items *= count.unwrap_or(1);
            count.unwrap_or(1)
        };
        let groups = (0..dims).map(count).collect();
        let offsets: &[u64] = match has(Group::HugeOffsets) {
            true => &[0, 3, (1 << 31) - 2, (1 << 32) - 3],
            false => &[0, 1, 2, 5, 16, 1000],
        };
        let offset =
            has(Group::Offsets).then(|| (0..dims).map(|_| choices.pick(offsets)).collect());
        let is_uniform = !has(Group::NonUniformGroups);
        let missing = |&size: &u64| if is_uniform { 0 } else { choices.below(size as u32).into() };
        let missing = local.iter().map(missing).collect();
        let sizes = features.language().sub_group_sizes.iter().copied();
        let sizes =
            sizes.filter(|&size| (2..=32).contains(&size) && u64::from(size) <= local[0].max(4));
        let sub_group_size = (has(Group::SubGroups) && choices.chance(80))
            .then(|| choices.pick_any(sizes))
            .flatten();
        Launch {
            local,
            groups,
            missing,
            offset,
            sub_group_size,
            is_automatic: !has(Group::WorkGroups) && choices.chance(50),
            is_required: has(Group::WorkGroups) && is_uniform && choices.chance(10),
            has_linear_ids: has(Group::LinearIds),
        }
    }

    pub fn dims(&self) -> u32 {
        self.local.len() as u32
    }

    pub fn group_size(&self) -> u32 {
        self.local.iter().product::<u64>() as u32
    }

    pub fn group_count(&self) -> u32 {
        self.groups.iter().product::<u64>() as u32
    }

    /// How many work-items there would be if every group were full.
    pub fn items(&self) -> u32 {
        self.group_size() * self.group_count()
    }

    /// How many there are.
    pub fn total(&self) -> u32 {
        self.global().iter().product::<u64>() as u32
    }

    fn global(&self) -> Vec<u64> {
        let size = |dim: usize| self.local[dim] * self.groups[dim] - self.missing[dim];
        (0..self.local.len()).map(size).collect()
    }

    /// The size that the kernel requires, if any.
    pub fn sub_group_size(&self) -> Option<u32> {
        self.sub_group_size
    }

    pub fn attribute(&self) -> String {
        let [x, y, z] = [0, 1, 2].map(|dim| self.local.get(dim).copied().unwrap_or(1));
        let attributes = [
            self.is_required.then(|| format!("reqd_work_group_size({x}, {y}, {z})")),
            self.sub_group_size.map(|size| format!("intel_reqd_sub_group_size({size})")),
        ];
        attributes.into_iter().flatten().map(|own| format!("__attribute__(({own}))\n")).collect()
    }

    /// The `uint` variables that say where a work-item is, with their values.
    pub fn ids(&self) -> [(&'static str, String); 4] {
        let linear = |id: &dyn Fn(u32) -> String, size: &str| {
            let inner = |outer: String, dim| {
                format!("{} * get_{size}({dim}) + {}", super::text::operand(&outer), id(dim))
            };
            (0..self.dims() - 1).rev().fold(id(self.dims() - 1), inner)
        };
        let global_id = |dim| match self.offset {
            Some(_) => format!("get_global_id({dim}) - get_global_offset({dim})"),
            None => format!("get_global_id({dim})"),
        };
        let (gid, lid) = match self.has_linear_ids {
            true => ("get_global_linear_id()".to_owned(), "get_local_linear_id()".to_owned()),
            false => (
                linear(&global_id, "global_size"),
                linear(&|dim| format!("get_local_id({dim})"), "local_size"),
            ),
        };
        let sizes = Vec::from_iter((0..self.dims()).map(|dim| format!("get_local_size({dim})")));
        let group = linear(&|dim| format!("get_group_id({dim})"), "num_groups");
        [("gid", gid), ("lid", lid), ("lsize", sizes.join(" * ")), ("group", group)]
    }

    pub fn case(self, path: String, source: Source) -> Case {
        let mut case = Case::new(path, source, self.global());
        case.local = (!self.is_automatic).then_some(self.local);
        case.offset = self.offset;
        case
    }
}
