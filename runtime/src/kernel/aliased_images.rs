//! A device may keep an image's texels apart from the buffer that it was made of. So a launch that
//! has both, or two different images of the same bytes, may only read them.

use std::ops::Range;

use refkern_ir::Usage;

use crate::backend::LaunchArg;

/// The positions of an image and of another argument that break this rule.
pub(super) fn first_pair(args: &[LaunchArg], usage: &Usage) -> Option<(usize, usize)> {
    let conflict = |one: usize, other: usize| {
        let (one, other) = (usage.of_param(one), usage.of_param(other));
        one.writes && (other.reads || other.writes)
    };
    let images = (0..args.len()).filter(|&at| matches!(args[at], LaunchArg::Image(..)));
    images.flat_map(|image| (0..args.len()).map(move |other| (image, other))).find(|&(a, b)| {
        are_different_views(&args[a], &args[b]) && (conflict(a, b) || conflict(b, a))
    })
}

fn are_different_views(image: &LaunchArg, other: &LaunchArg) -> bool {
    let (Some((memory, own)), Some((other_memory, its))) = (bytes_of(image), bytes_of(other))
    else {
        return false;
    };
    // The engines check one image that is given twice texel by texel.
    let is_same = own == its
        && matches!((image, other), (LaunchArg::Image(_, a), LaunchArg::Image(_, b)) if a == b);
    memory == other_memory && own.start < its.end && its.start < own.end && !is_same
}

/// The allocation that an argument leads to, and its bytes there.
fn bytes_of(arg: &LaunchArg) -> Option<(usize, Range<usize>)> {
    match arg {
        LaunchArg::Image(to, layout) => {
            Some((to.memory, to.offset..to.offset + layout.bytes() as usize))
        }
        _ => arg.pointer().map(|to| (to.memory, to.window.clone())),
    }
}
