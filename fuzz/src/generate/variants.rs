//! Cases that must give the same results as a generated one.

use refkern_case::Case;

use super::{Choices, Features, kernel};

/// The equivalents of [`generate(seed, features)`](super::generate()), each with an `about` that
/// says how it differs: added code that the inputs make dead, optimisation off, and another local
/// size if the kernel cannot see its groups.
///
/// They have the original's names, so each needs a program apart from it.
pub fn variants(seed: u64, features: &Features) -> Vec<Case> {
    let draw = |dead_code| kernel::draw(&mut Choices::seeded(seed), seed, features, dead_code);
    let (original, mut choices) = (draw(None), Choices::seeded(!seed));
    let mut variants = Vec::new();
    let mut add = |mut case: Case, name: &str, about: &str| {
        case.path = format!("seed-{seed}-{name}.toml").into();
        case.about = Some(format!("Seed {seed}, {about}."));
        variants.push(case);
    };

    let mut tries = (0..8).map(|_| draw(Some(choices.fork())).case);
    if let Some(longer) = tries.find(|case| case.source != original.case.source) {
        add(longer, "dead-code", "with code that its inputs make dead");
    }

    let mut unoptimised = original.case.clone();
    unoptimised.options =
        format!("{} -cl-opt-disable", unoptimised.options).trim_start().to_owned();
    add(unoptimised, "unoptimised", "with optimisation off");

    let mut regrouped = original.case.clone();
    let divisor =
        |size: u64| choices.pick_any((1..=size).filter(|&part| size.is_multiple_of(part)));
    regrouped.local = regrouped.global.iter().copied().map(divisor).collect();
    regrouped.local.take_if(|local| {
        !features.allows_local_size(local) || Some(&*local) == original.case.local.as_ref()
    });
    if !original.sees_groups && regrouped.local != original.case.local {
        add(regrouped, "regrouped", "with another local size");
    }
    variants
}
