//! A launch's work-items, dealt to work-groups and sub-groups.

use fastrand::Rng;
use refkern::NdRange;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub global: [usize; 3],
    pub local: [usize; 3],
    pub sub_group_size: usize,
}

pub struct WorkGroup {
    pub size: [usize; 3],
    /// The global linear ids, by local linear id.
    pub items: Vec<usize>,
}

impl Shape {
    /// Most have a short last sub-group. With `keeps_to_rows`, no sub-group spans two rows, since
    /// devices differ over those.
    pub fn random(sub_group_size: usize, keeps_to_rows: bool, rng: &mut Rng) -> Shape {
        let row = if keeps_to_rows { sub_group_size } else { rng.usize(2..sub_group_size.max(8)) };
        let local = match rng.u8(..6) {
            0 => [sub_group_size * rng.usize(1..3), 1, 1],
            1 => [rng.usize(1..=sub_group_size), 1, 1],
            2 | 3 => [sub_group_size + rng.usize(1..sub_group_size.max(40)), 1, 1],
            4 => [row, rng.usize(2..4), 1],
            _ => [row.min(sub_group_size.max(5)), 2, 2],
        };
        let mut global = [local[0] * rng.usize(2..4), local[1] * rng.usize(1..3), local[2]];
        if rng.u8(..3) == 0 {
            let first = usize::from(keeps_to_rows && local[1] > 1);
            (first..3).for_each(|d| global[d] += rng.usize(..local[d]));
        }
        Shape { global, local, sub_group_size }
    }

    pub fn range(&self) -> NdRange {
        NdRange::new(self.global).local(self.local)
    }

    pub fn items(&self) -> usize {
        self.global.iter().product()
    }

    pub fn group_counts(&self) -> [usize; 3] {
        [0, 1, 2].map(|d| self.global[d].div_ceil(self.local[d]))
    }

    pub fn groups(&self) -> Vec<WorkGroup> {
        let group = |id: [usize; 3]| {
            let start = [0, 1, 2].map(|d| id[d] * self.local[d]);
            let size = [0, 1, 2].map(|d| self.local[d].min(self.global[d] - start[d]));
            let linear = |[x, y, z]: [usize; 3]| {
                ((start[2] + z) * self.global[1] + start[1] + y) * self.global[0] + start[0] + x
            };
            WorkGroup { size, items: points(size).map(linear).collect() }
        };
        points(self.group_counts()).map(group).collect()
    }
}

/// With dimension 0 the fastest.
fn points([width, height, depth]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..width * height * depth).map(move |n| [n % width, n / width % height, n / width / height])
}
