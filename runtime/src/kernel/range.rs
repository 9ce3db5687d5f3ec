//! The work-items that a launch asks for.

use std::array::from_fn;

use smallvec::SmallVec;

use super::{Kernel, auto_local, auto_local::Constraints};
use crate::{Result, backend::Grid, error::refuse};

type Sizes = SmallVec<[usize; 3]>;

/// A launch's global size in one to three dimensions, with its local size and its offset.
/// A number or an array converts to one. Dimension 0 runs fastest, as in OpenCL.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NdRange {
    global: Sizes,
    local: Option<Sizes>,
    offset: Option<Sizes>,
    sub_group_size: Option<u32>,
}

impl NdRange {
    /// This many work-items, with no offset and an automatic local size.
    pub fn new(global: impl AsRef<[usize]>) -> NdRange {
        NdRange { global: global.as_ref().into(), local: None, offset: None, sub_group_size: None }
    }

    /// Sets the size of a work-group, which must divide the global size unless the kernel allows
    /// non-uniform groups.
    #[must_use]
    pub fn local(self, local: impl AsRef<[usize]>) -> NdRange {
        NdRange { local: Some(local.as_ref().into()), ..self }
    }

    /// Sets the first global id.
    #[must_use]
    pub fn offset(self, offset: impl AsRef<[usize]>) -> NdRange {
        NdRange { offset: Some(offset.as_ref().into()), ..self }
    }

    /// Sets the size of a sub-group, for a kernel that requires none.
    #[must_use]
    pub fn sub_group_size(self, size: u32) -> NdRange {
        NdRange { sub_group_size: Some(size), ..self }
    }

    /// Whether neither the caller nor the kernel fixes the local size.
    pub(crate) fn is_local_free(&self, kernel: &Kernel) -> bool {
        self.local.is_none() && kernel.required_local_size().is_none()
    }

    pub(crate) fn resolve(&self, kernel: &Kernel) -> Result<Option<Grid>> {
        let dims = self.global.len();
        if !(1..=3).contains(&dims) {
            refuse!(Range, "a launch has 1 to 3 dimensions, not {dims}");
        }
        for (name, sizes) in [("local size", &self.local), ("offset", &self.offset)] {
            if let Some(sizes) = sizes.as_ref().filter(|sizes| sizes.len() != dims) {
                let global = &self.global;
                refuse!(Range, "{name} {sizes:?} and global size {global:?} differ in dimensions");
            }
        }
        let global = padded(&self.global, 1);
        let offset = self.offset.as_ref().map_or([0; 3], |offset| padded(offset, 0));
        self.check_global(kernel, global, offset)?;
        let sub_group_size = self.checked_sub_group_size(kernel)?;
        let explicit = self.local.as_ref().map(|local| padded(local, 1));
        let local = match (explicit, kernel.required_local_size()) {
            (Some(local), Some(required)) if local != required => refuse!(
                Range,
                "kernel `{}` requires local size {required:?}, not {:?}",
                kernel.name(),
                &local[..dims]
            ),
            (Some(local), _) | (None, Some(local)) => self.checked_local(kernel, global, local)?,
            (None, None) if global.contains(&0) => return Ok(None),
            (None, None) => auto_local::choose(global, &Constraints::of(kernel, sub_group_size)),
        };
        let grid = Grid { dims: dims as u32, global, local, offset, sub_group_size };
        if global.contains(&0) {
            return Ok(None);
        }
        let backend = kernel.device().backend();
        backend.check_grid(kernel.program().module(), kernel.compiled.id, &grid)?;
        let chosen = kernel.compiled.executable.sub_group_size(&grid)?;
        Ok(Some(Grid { sub_group_size: chosen.unwrap_or(sub_group_size), ..grid }))
    }

    fn checked_sub_group_size(&self, kernel: &Kernel) -> Result<u32> {
        let info = kernel.device().info();
        let wanted = kernel.attributes().required_sub_group_size.or(self.sub_group_size);
        let Some(size) = wanted else { return Ok(info.usual_sub_group_size()) };
        if !refkern_ir::SUB_GROUP_SIZES.contains(&size) {
            refuse!(Range, "the sub-group size {size} is not a power of two from 1 to 64");
        }
        Ok(size)
    }

    fn check_global(&self, kernel: &Kernel, global: [u64; 3], offset: [u64; 3]) -> Result<()> {
        let (name, limit) = (&kernel.device().info().name, kernel.device().info().max_work_items);
        if product(global) > limit.into() {
            let global = &self.global;
            refuse!(Limit, "global size {global:?} is past {name}'s limit of {limit} work-items");
        }
        if let Some(d) = (0..3).find(|&d| offset[d].checked_add(global[d]).is_none()) {
            let (offset, size) = (offset[d], global[d]);
            refuse!(Range, "offset {offset} plus global size {size} overflows in dimension {d}");
        }
        Ok(())
    }

    fn checked_local(
        &self,
        kernel: &Kernel,
        global: [u64; 3],
        local: [u64; 3],
    ) -> Result<[u64; 3]> {
        let shown = || match &self.local {
            Some(given) => format!("local size {given:?}"),
            None => format!("the local size {local:?} that kernel `{}` requires", kernel.name()),
        };
        if local.contains(&0) {
            refuse!(Range, "{} has no work-items", shown());
        }
        let (info, limit) = (kernel.device().info(), kernel.max_group_size());
        if product(local) > limit.into() {
            let (shown, name) = (shown(), &info.name);
            refuse!(Limit, "{shown} is past {name}'s limit of {limit} work-items in a group");
        }
        if let Some(d) = (0..3).find(|&d| local[d] > info.max_local_size[d]) {
            let (shown, name, limit) = (shown(), &info.name, info.max_local_size[d]);
            refuse!(Limit, "{shown} is past {name}'s limit of {limit} in dimension {d}");
        }
        let divides = (0..3).all(|d| global[d].is_multiple_of(local[d]));
        if !divides && !kernel.attributes().allows_non_uniform_groups {
            refuse!(Range, "{} does not divide global size {:?}", shown(), self.global);
        }
        Ok(local)
    }
}

fn padded(sizes: &[usize], beyond: u64) -> [u64; 3] {
    from_fn(|d| sizes.get(d).map_or(beyond, |&size| size as u64))
}

fn product(sizes: [u64; 3]) -> u128 {
    sizes.into_iter().fold(1, |product, size| product.saturating_mul(size.into()))
}

impl From<usize> for NdRange {
    fn from(global: usize) -> NdRange {
        NdRange::new([global])
    }
}

impl<const DIMS: usize> From<[usize; DIMS]> for NdRange {
    fn from(global: [usize; DIMS]) -> NdRange {
        NdRange::new(global)
    }
}

impl From<&NdRange> for NdRange {
    fn from(range: &NdRange) -> NdRange {
        range.clone()
    }
}
