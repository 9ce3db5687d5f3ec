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
    offset: Option<Vec<u64>>,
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
                offset: None,
                is_automatic: false,
                is_required: false,
                has_linear_ids: false,
            };
        }
        let dims = choices.pick(&[1, 1, 1, 1, 2, 2, 3]);
        let is_wide = has(Group::WideLaunches);
        let rows: &[u64] = match dims {
            1 if is_wide => &[13, 16, 32, 32, 33, 40, 64, 64],
            _ if is_wide => &[3, 4, 8, 16, 17],
            1 if choices.chance(6) => &[17, 24, 32, 33, 40, 64],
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
        Launch {
            local,
            groups,
            offset,
            is_automatic: !has(Group::WorkGroups) && choices.chance(50),
            is_required: has(Group::WorkGroups) && choices.chance(10),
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

    pub fn items(&self) -> u32 {
        self.group_size() * self.group_count()
    }

    pub fn attribute(&self) -> String {
        if !self.is_required {
            return String::new();
        }
        let [x, y, z] = [0, 1, 2].map(|dim| self.local.get(dim).copied().unwrap_or(1));
        format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))\n")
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
        let global = self.local.iter().zip(&self.groups).map(|(size, count)| size * count);
        let mut case = Case::new(path, source, Vec::from_iter(global));
        case.local = (!self.is_automatic).then_some(self.local);
        case.offset = self.offset;
        case
    }
}
