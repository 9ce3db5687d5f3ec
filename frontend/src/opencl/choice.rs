//! What the specification lets each compiler choose, and valid sources may depend on.

/// Something implementation-defined. To read a source as a compiler that chooses otherwise would,
/// answer `0` to the choice's [`condition`](Self::condition) in
/// [`Settings::answers`](crate::Settings::answers).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Choice {
    /// The size of a pointer, and of `size_t` and its kin.
    AddressSize,
    /// What `aligned` means with no number.
    Alignment,
    /// The size of a `bool`.
    BoolSize,
    /// Whether an enum with no negative value is signed.
    EnumSign,
    /// The result of `as_` between types with different numbers of components.
    Reinterpretation,
}

impl Choice {
    pub(super) const ALL: [Choice; 5] = [
        Choice::AddressSize,
        Choice::Alignment,
        Choice::BoolSize,
        Choice::EnumSign,
        Choice::Reinterpretation,
    ];

    /// What is chosen, in words.
    pub fn subject(self) -> &'static str {
        match self {
            Choice::AddressSize => "the size of a pointer or a `size_t`",
            Choice::Alignment => "`aligned` with no number",
            Choice::BoolSize => "the size of a `bool`",
            Choice::EnumSign => "whether an enum is signed",
            Choice::Reinterpretation => "`as_` to another number of components",
        }
    }

    /// An expression of OpenCL C that holds on a compiler that chooses as refkern does.
    pub fn condition(self) -> &'static str {
        match self {
            Choice::AddressSize => "sizeof(size_t) == 8 && sizeof(void *) == 8",
            Choice::Alignment => {
                "sizeof(struct { char refkern_c __attribute__((aligned)); }) == 16"
            }
            Choice::BoolSize => "sizeof(bool) == 1",
            Choice::EnumSign => "(enum { REFKERN_ZERO })-1 > 0",
            Choice::Reinterpretation => {
                "as_uchar4(0x04030201u).y == 2 && as_uint2((ushort4)(1, 2, 3, 4)).y == 0x40003"
            }
        }
    }
}
