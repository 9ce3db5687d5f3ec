//! How the host that launches emitted code passes its arguments.

/// How kernels take their global and constant pointers.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Pointers {
    #[default]
    Whole,
    /// Each has a `ulong` of bytes to add, after all the other parameters.
    WithOffsets,
}

/// How the text will be launched.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Form {
    pub pointers: Pointers,
    /// refkern launches it, and so can give it [`Hidden`] arguments.
    pub has_host: bool,
    /// It runs those groups of a non-uniform launch that have one size.
    pub is_part: bool,
}

/// Parameters that follow a kernel's own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hidden {
    /// Eight bytes of local memory for each work-item of a group.
    Slots,
    /// The buffer of the resident globals.
    Variables,
    /// The whole launch's global size, local size and offset, as three `ulong4`.
    Whole,
}
