//! What drivers are known to get wrong. Each entry still runs, and must still fail.

use crate::routes::{Outcome, Route};

/// The start of a platform's name and driver version, and then cases, ops and programs.
const KNOWN: &[(&str, &[&str])] = &[
    // These cases fail from their original source too.
    (
        "Portable Computing Language",
        &["barrier_in_ragged_loop", "pown_rootn_fract_edges", "struct_by_value"],
    ),
    ("Portable Computing Language 3", &["offset_and_out_of_range_dims"]),
    ("Intel", &["negated_factor_live_across_barrier", "pown_rootn_fract_edges"]),
    ("NVIDIA", &["pown_rootn_fract_edges", "saturating_conversions"]),
    (
        "Oclgrind",
        &[
            "bit_idioms_become_intrinsics",
            "narrow_switch_with_goto",
            "offset_and_out_of_range_dims",
            "pown_rootn_fract_edges",
            "restrict_helper_inlined",
            "saturating_conversions",
        ],
    ),
    // Its assembler refuses constants that point to one another.
    ("NVIDIA", &["constant_ring"]),
    ("Oclgrind", &["constant_ring"]),
    // The first does not link; the others come out infinite, negative or zero.
    ("Intel", &["dot(f16)", "length(f16)", "distance(f16)", "normalize(f16)"]),
    // From source too: `work_group_broadcast` with sub-groups of 32 or more, and an exclusive scan of
    // floats that counts inactive work-items.
    (
        "Intel",
        &[
            "whole_group(i8) by name",
            "whole_group(u8) by name",
            "whole_group(u64) by name",
            "active(f32) by name",
        ],
    ),
    // They saturate the wrong way; `lgamma_r` stores 0 for a positive result.
    ("Intel", &["mad_sat(i32)", "mad_sat(u32)", "mad_sat(i64)"]),
    ("Oclgrind", &["mad_sat(i64)", "sub_sat(i64)"]),
    ("NVIDIA", &["mad_sat(i64)", "lgamma_sign(f32)", "lgamma_sign(f64)"]),
];

/// Whether the route's driver is known to get this case, op or program wrong.
pub fn is_known(route: &Route, name: &str) -> bool {
    let Route::Device(device) = route else { return false };
    let driver = format!("{} {}", device.info().platform, device.info().driver);
    KNOWN.iter().any(|(peer, all)| driver.starts_with(peer) && all.contains(&name))
}

/// What is amiss with an outcome: a failure that is not known, or a known one that has gone.
pub fn complaint(route: &Route, name: &str, outcome: Outcome) -> Option<String> {
    match (outcome, is_known(route, name)) {
        (Err(why), false) => Some(format!("{name}: {why}")),
        (Ok(()), true) => {
            Some(format!("{name} is right on this driver: narrow its entry in {}", file!()))
        }
        _ => None,
    }
}
