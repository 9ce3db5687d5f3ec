//! What the engines share about images: the words for their faults, and the rule of image fences.

use refkern_ir::{
    FENCE_GLOBAL, FENCE_IMAGE, Function, ImageFormat, ImageLayout, Scalar, Span, Type,
    colour_suffix,
};
use rustc_hash::FxHashMap;

use super::{Details, Findings, LaunchArg};
use crate::{FindingKind, WorkItem};

/// A linear filter that stays this far from an image's edges, in texels, gives what lies outside no
/// weight. It is a little under a half, since coordinates are rounded and weights have 8 bits.
pub const FILTER_MARGIN: f32 = 0.5 - 1.0 / 512.0;

/// The messages of the faults that an image's reads and writes can have.
pub mod image_fault {
    use super::*;

    /// For a read whose coordinates are infinite or NaN.
    pub const WILD_COORDINATES: &str = "a coordinate of this read is infinite or NaN";
    /// For a read that blends such a texel.
    pub const WILD_TEXEL: &str = "a texel that this read filters is infinite or NaN";
    /// For an image or a sampler that was made of other bytes.
    pub const FORGED: &str = "the image or the sampler is none of the kernel's";

    /// `coordinates` has one number, as text, for each axis.
    pub fn outside(
        writes: bool,
        coordinates: &[String],
        name: &str,
        layout: &ImageLayout,
    ) -> String {
        let (what, at) = (if writes { "write" } else { "read" }, coordinates.join(", "));
        let sizes: Vec<_> = layout.size[..layout.kind.axes()].iter().map(u32::to_string).collect();
        format!("{what} at ({at}) of {name}, an image of {} texels", sizes.join(" x "))
    }

    /// For colours of a scalar that the format does not suit.
    pub fn mismatch(writes: bool, colour: Scalar, name: &str, format: ImageFormat) -> String {
        let verb = if writes { "write" } else { "read" };
        let [used, wanted] = [colour, format.ty.colour()].map(colour_suffix);
        format!(
            "`{verb}_image{used}` is undefined for {name}, which holds {format}; that takes `{verb}_image{wanted}`"
        )
    }
}

/// Whether the kernel may both read and write, as images, the memory of the argument at `position`.
pub fn is_read_and_written(kernel: &Function, args: &[LaunchArg], position: usize) -> bool {
    let LaunchArg::Image(own, _) = &args[position] else { return false };
    let accesses = kernel.params.iter().zip(args).filter_map(|(param, arg)| {
        match (kernel.type_of(param.value), arg) {
            (Type::Image(ty), LaunchArg::Image(to, _)) if to.memory == own.memory => {
                Some(ty.access)
            }
            _ => None,
        }
    });
    accesses.clone().any(|access| access.reads()) && accesses.clone().any(|access| access.writes())
}

/// The texels that a group has written, and that no image fence has yet made readable.
///
/// The race checkers take a work-item's own write as ordered before its read, and also another's
/// before a work-group's barrier on global memory. For an image neither is.
#[derive(Debug, Default)]
pub struct UnfencedWrites {
    /// By the texel's address.
    writes: FxHashMap<u64, Write>,
    /// When each work-item last passed an image fence, and a sub-group barrier on images.
    fences: FxHashMap<[u64; 3], [u64; 2]>,
    /// When the group last passed a barrier on global memory.
    global_barrier: u64,
    /// Counts the writes.
    now: u64,
}

#[derive(Clone, Copy, Debug)]
struct Write {
    by: WorkItem,
    span: Span,
    time: u64,
}

impl UnfencedWrites {
    /// Notes a write.
    pub fn write(&mut self, address: u64, by: WorkItem, span: Span) {
        self.now += 1;
        self.writes.insert(address, Write { by, span, time: self.now });
    }

    /// Reports a read of a texel of the image called `name`, if it may miss a write.
    pub fn read(
        &self,
        (address, by, span): (u64, WorkItem, Span),
        findings: &mut Findings,
        name_and_calls: impl FnOnce() -> (String, Vec<Span>),
    ) {
        let Some(write) = self.writes.get(&address) else { return };
        let [fence, sub_group_barrier] =
            self.fences.get(&write.by.global).copied().unwrap_or([0; 2]);
        let advice = if write.by == by && write.time > fence {
            "this work-item wrote, with no `memory_order_acq_rel` fence on CLK_IMAGE_MEM_FENCE since"
        } else if write.by != by
            && (sub_group_barrier + 1..=self.global_barrier).contains(&write.time)
        {
            "another work-item wrote, and no barrier since has CLK_IMAGE_MEM_FENCE"
        } else {
            return;
        };
        findings.add_detailed(FindingKind::DataRace, &[span, write.span], by, || {
            let (name, calls) = name_and_calls();
            Details::new(format!("read of a texel of {name} that {advice}"), calls)
                .racing(write.by, false)
        });
    }

    /// A work-item passes a fence, or with its sub-group a barrier.
    pub fn fence(&mut self, item: WorkItem, flags: u32, is_barrier: bool) {
        if flags & FENCE_IMAGE != 0 && !self.writes.is_empty() {
            let times = self.fences.entry(item.global).or_default();
            times[..=usize::from(is_barrier)].fill(self.now);
        }
    }

    /// The group has met at a barrier.
    pub fn barrier(&mut self, flags: u32) {
        if flags & FENCE_IMAGE != 0 {
            *self = UnfencedWrites::default();
        } else if flags & FENCE_GLOBAL != 0 {
            self.global_barrier = self.now;
        }
    }
}
