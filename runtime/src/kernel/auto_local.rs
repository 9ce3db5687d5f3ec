//! Choosing a local size.

use smallvec::SmallVec;

use super::Kernel;
use crate::DeviceKind;

/// The widest gang of the JIT's.
const CPU_LANES: u64 = 32;
/// Enough groups to balance a large CPU. The choice never depends on the actual threads, so that
/// a kernel that can see its grouping gives one answer everywhere.
const CPU_GROUPS: u64 = 64;
const USUAL_SIZE: u64 = 256;
/// On a GPU even one oversized group is better than groups that leave most of a warp idle.
const LARGEST_GPU_SIZE: u64 = 1024;

/// What the choice depends on, besides the global size.
pub(super) struct Constraints {
    is_cpu: bool,
    max_group_size: u64,
    max_local_size: [u64; 3],
    preferred_multiple: u64,
    /// The sub-group size, if the kernel can observe it; otherwise 1.
    sub_group_size: u64,
}

impl Constraints {
    pub fn of(kernel: &Kernel, sub_group_size: u32) -> Constraints {
        let info = kernel.device().info();
        let effects = kernel.program().module().effects(kernel.compiled.id);
        Constraints {
            is_cpu: info.kind == DeviceKind::Cpu,
            max_group_size: kernel.max_group_size(),
            max_local_size: info.max_local_size,
            preferred_multiple: kernel.compiled.preferred_group_multiple,
            sub_group_size: if effects.observes_sub_groups { sub_group_size.into() } else { 1 },
        }
    }
}

/// The best of the local sizes that divide `global` and that the device allows.
pub(super) fn choose(global: [u64; 3], device: &Constraints) -> [u64; 3] {
    let (lanes, ideal, largest) = if device.is_cpu {
        let ideal = (global.iter().product::<u64>() / CPU_GROUPS).clamp(CPU_LANES, USUAL_SIZE);
        (CPU_LANES, ideal, ideal.max(device.sub_group_size))
    } else {
        (device.preferred_multiple, USUAL_SIZE, LARGEST_GPU_SIZE)
    };
    let largest = largest.min(device.max_group_size);
    let [xs, ys, zs] =
        [0, 1, 2].map(|d| divisors(global[d], largest.min(device.max_local_size[d])));

    // Full sub-groups matter most, then full vectors, then that each lies along dimension 0, then
    // the size itself.
    let score = |[x, y, z]: [u64; 3]| {
        let (size, fill) = (x * y * z, |n: u64| n as f64 / n.next_multiple_of(lanes) as f64);
        let closeness = size.min(ideal) as f64 / size.max(ideal) as f64;
        let is_whole = size.is_multiple_of(device.sub_group_size);
        (is_whole, fill(size) * (1.0 + fill(x)) * (2.0 + closeness))
    };
    let mut best = ((false, 0.0), [1; 3]);
    for &x in &xs {
        for &y in ys.iter().take_while(|&y| x * y <= largest) {
            for &z in zs.iter().take_while(|&z| x * y * z <= largest) {
                let score = score([x, y, z]);
                if score >= best.0 {
                    best = (score, [x, y, z]);
                }
            }
        }
    }
    best.1
}

fn divisors(number: u64, largest: u64) -> SmallVec<[u64; 16]> {
    (1..=largest.min(number)).filter(|&divisor| number.is_multiple_of(divisor)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const GPU: Constraints = Constraints {
        is_cpu: false,
        max_group_size: 1024,
        max_local_size: [1024, 1024, 64],
        preferred_multiple: 32,
        sub_group_size: 1,
    };
    const CPU: Constraints = Constraints { is_cpu: true, ..GPU };

    #[test]
    fn a_gpu_gets_full_warps_in_groups_near_256() {
        assert_eq!(choose([1 << 20, 1, 1], &GPU), [256, 1, 1]);
        assert_eq!(choose([1000, 1, 1], &GPU), [250, 1, 1]);
        assert_eq!(choose([1021, 1, 1], &GPU), [1021, 1, 1]);
        assert_eq!(choose([1_000_003, 1, 1], &GPU), [1, 1, 1]);
        assert_eq!(choose([64, 1024, 1], &GPU), [64, 4, 1]);
        assert_eq!(choose([1, 1, 4096], &GPU), [1, 1, 64]);
    }

    #[test]
    fn a_cpu_gets_full_gangs_and_enough_groups() {
        assert_eq!(choose([1 << 20, 1, 1], &CPU), [256, 1, 1]);
        assert_eq!(choose([1024, 1, 1], &CPU), [32, 1, 1]);
        assert_eq!(choose([96, 1000, 1], &CPU), [32, 8, 1]);
        assert_eq!(choose([1021, 1, 1], &CPU), [1, 1, 1]);
        assert_eq!(choose([6, 1, 1], &CPU), [6, 1, 1]);
    }

    #[test]
    fn a_kernel_that_observes_sub_groups_gets_full_ones_where_it_can() {
        let with = |sub_group_size| Constraints { sub_group_size, ..CPU };
        assert_eq!(choose([1024, 1, 1], &with(64)), [64, 1, 1]);
        assert_eq!(choose([1000, 1, 1], &with(8)), [8, 1, 1]);
        assert_eq!(choose([1000, 1, 1], &with(16)), [25, 1, 1]);
    }

    #[test]
    fn every_choice_is_valid() {
        let cramped = Constraints { max_group_size: 24, max_local_size: [8, 5, 1], ..GPU };
        let sizes = [1, 2, 7, 30, 64, 360, 1021, 5040];
        for device in [CPU, GPU, cramped] {
            for index in 0..sizes.len().pow(3) {
                let global = [0, 3, 6].map(|shift| sizes[index >> shift & 7]);
                let local = choose(global, &device);
                assert!(local.iter().product::<u64>() <= device.max_group_size);
                for d in 0..3 {
                    assert!(global[d] % local[d] == 0 && local[d] <= device.max_local_size[d]);
                }
            }
        }
    }
}
