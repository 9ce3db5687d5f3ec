//! What generated cases may hold.

use std::collections::BTreeSet;

use refkern_ir::Op;
use refkern_runtime::{DeviceInfo, DeviceKind};

use super::{kernel::opencl_name, language::Language};

macro_rules! groups {
    (
        usual: [$($group:ident $name:literal $percent:literal,)*]
        extra: [$($extra:ident $extra_name:literal,)*]
    ) => {
        /// A part of the language that is switched on or off as a whole.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Group { Always, $($group,)* $($extra),* }

        /// Each group, its name, and how many kernels in a hundred may use it.
        pub(super) const GROUPS: &[(Group, &str, u32)] = &[$((Group::$group, $name, $percent)),*];

        /// The groups that a kernel has only if [`Features::with`] asks for them.
        pub(super) const EXTRAS: &[(Group, &str)] = &[$((Group::$extra, $extra_name)),*];
    };
}

groups! {
    usual: [
    Vectors "vectors" 45,
    Floats "floats" 50,
    Doubles "doubles" 60,
    Halves "halves" 40,
    FloatEdges "float-edges" 40,
    InexactMath "inexact-math" 65,
    HalfStorage "half-storage" 15,
    Builtins "builtins" 70,
    Idioms "idioms" 45,
    Arrays "arrays" 40,
    Structs "structs" 30,
    Unions "unions" 15,
    Pointers "pointers" 35,
    Volatile "volatile" 10,
    Calls "calls" 40,
    Branches "branches" 80,
    Loops "loops" 65,
    Switches "switches" 30,
    Gotos "gotos" 25,
    Jumps "jumps" 55,
    WorkGroups "work-groups" 60,
    Barriers "barriers" 80,
    RaggedBarriers "ragged-barriers" 20,
    AsyncCopies "async-copies" 20,
    Atomics "atomics" 25,
    WideAtomics "wide-atomics" 40,
    Offsets "offsets" 30,
    HugeOffsets "huge-offsets" 10,
    Images "images" 15,
    Modern "opencl-c-3" 50,
    LinearIds "linear-ids" 30,
    GenericPointers "generic-pointers" 35,
    SubGroups "sub-groups" 55,
    Collectives "collectives" 45,
    ScopedAtomics "scoped-atomics" 90,
    ProgramVariables "program-variables" 20,
    NonUniformGroups "non-uniform-groups" 30,
    ]
    extra: [
    WideLaunches "wide-launches",
    LargeStructs "large-structs",
    Tangles "tangles",
    Printf "printf",
    SideEffects "side-effects",
    InexactFlow "inexact-flow",
    OrderedAtomics "ordered-atomics",
    Overflows "overflows",
    OutOfBounds "out-of-bounds",
    DivergentBarriers "divergent-barriers",
    Shortcuts "shortcuts",
    ]
}

/// Built-ins that are no op of the table. A name stands for its suffixed forms too.
const FAMILIES: &str = "convert vload vstore vloada vstorea atomic atom";
const SUFFIXES: &str = "char uchar short ushort int uint long ulong half float double sat rte rtz rtp rtn \
    add sub inc dec min max and or xor xchg cmpxchg";
const OTHER_BUILTINS: &str = "shuffle shuffle2 sincos mem_fence read_mem_fence write_mem_fence \
    async_work_group_copy async_work_group_strided_copy prefetch";
const LATER_BUILTINS: &str = "to_global to_local to_private ctz bit_reverse bitfield_insert \
    bitfield_extract_signed bitfield_extract_unsigned dot_acc_sat";
const LATER_PREFIXES: [&str; 3] = ["sub_group_", "intel_sub_group_", "work_group_"];

/// What generated cases may hold. Each seed picks its own mix from that.
///
/// The default is all that refkern's own engines have, and that leaves a case one right answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Features {
    extras: BTreeSet<&'static str>,
    groups_off: BTreeSet<String>,
    builtins_off: BTreeSet<String>,
    language: Language,
    max_local_size: [u64; 3],
    max_group_size: u64,
    scale: u32,
}

/// A name that cannot be left out, or cannot be added.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct UnknownFeature(String);

impl Default for Features {
    fn default() -> Features {
        Features {
            extras: BTreeSet::new(),
            groups_off: BTreeSet::new(),
            builtins_off: BTreeSet::new(),
            language: Language::of(&DeviceInfo::new("refkern", DeviceKind::Cpu)),
            max_local_size: [u64::MAX >> 1; 3],
            max_group_size: u64::MAX >> 1,
            scale: 1,
        }
    }
}

impl Features {
    /// All that `device` has. A device that is no CPU gets no barrier in a loop whose trip count
    /// differs between work-items, since that can hang it.
    pub fn for_device(device: &DeviceInfo) -> Features {
        let wide_atomics = ["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"];
        let (is_cpu, language) = (device.kind == DeviceKind::Cpu, Language::of(device));
        let offered = [
            ("doubles", device.has_extension("cl_khr_fp64")),
            ("halves", device.has_extension("cl_khr_fp16")),
            ("wide-atomics", wide_atomics.iter().all(|name| device.has_extension(name))),
            ("ragged-barriers", is_cpu),
            // Ids beyond 32 bits need a 64-bit `size_t` throughout.
            ("huge-offsets", is_cpu),
            ("images", device.images.is_some()),
            ("opencl-c-3", language.standard.is_some()),
            ("generic-pointers", language.offers("__opencl_c_generic_address_space")),
            ("sub-groups", language.offers("__opencl_c_subgroups")),
            ("collectives", language.offers("__opencl_c_work_group_collective_functions")),
            ("program-variables", language.offers("__opencl_c_program_scope_global_variables")),
            ("non-uniform-groups", device.has_non_uniform_groups),
        ];
        Features {
            groups_off: offered.iter().filter(|row| !row.1).map(|row| row.0.to_owned()).collect(),
            language,
            max_local_size: device.max_local_size,
            max_group_size: device.max_group_size,
            ..Features::default()
        }
    }

    /// The names of the groups of features.
    pub fn groups() -> impl Iterator<Item = &'static str> {
        GROUPS.iter().map(|row| row.1)
    }

    /// Leaves out one of the [groups](Self::groups), or a built-in such as `cospi`.
    ///
    /// Conversions, `vload`, `vstore` and atomics are named without a vector's width, and a name
    /// covers its longer forms: `convert_long` and `convert_sat` cover `convert_long4_sat_rte`.
    pub fn without(mut self, name: &str) -> Result<Features, UnknownFeature> {
        let is_builtin = Op::ALL.iter().any(|&op| opencl_name(op) == Some(name))
            || OTHER_BUILTINS.split(' ').any(|other| other == name)
            || LATER_BUILTINS.split(' ').any(|other| other == name)
            || LATER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || is_in_family(name)
                && name.split('_').all(|piece| {
                    [FAMILIES, SUFFIXES]
                        .iter()
                        .any(|all| all.split(' ').any(|known| known == piece))
                });
        if Features::groups().any(|group| group == name) {
            self.groups_off.insert(name.to_owned());
        } else if is_builtin {
            self.builtins_off.insert(name.to_owned());
        } else {
            let groups = Vec::from_iter(Features::groups()).join(", ");
            return Err(UnknownFeature(format!(
                "{name:?} is no built-in that can be left out, and none of these groups: {groups}"
            )));
        }
        Ok(self)
    }

    /// Adds one of the extra groups of `docs/generator.md`, such as `out-of-bounds`, which test
    /// refkern itself. With them a case may have faults, or many right answers.
    pub fn with(mut self, name: &str) -> Result<Features, UnknownFeature> {
        let extras = Vec::from_iter(EXTRAS.iter().map(|row| row.1));
        let Some(extra) = extras.iter().find(|&&extra| extra == name) else {
            let extras = extras.join(", ");
            return Err(UnknownFeature(format!(
                "{name:?} is none of these extra groups: {extras}"
            )));
        };
        self.extras.insert(extra);
        Ok(self)
    }

    /// Makes kernels about `factor` times as long, from 1 to 100.
    #[must_use]
    pub fn scaled(self, factor: u32) -> Features {
        Features { scale: factor, ..self }
    }

    /// These features, less those whose results, or padding, may differ between devices.
    pub(super) fn for_sequences(&self) -> Features {
        let mut features = self.clone().scaled(1);
        let left_out = ["floats", "atomics", "vectors", "images", "opencl-c-3"];
        features.groups_off.extend(left_out.map(str::to_owned));
        features
    }

    pub(crate) fn left_out(&self) -> impl Iterator<Item = &str> {
        self.groups_off.iter().chain(&self.builtins_off).map(String::as_str)
    }

    pub(super) fn language(&self) -> &Language {
        &self.language
    }

    pub(super) fn scale(&self) -> u32 {
        self.scale.clamp(1, 100)
    }

    pub(super) fn has_extra(&self, name: &str) -> bool {
        self.extras.contains(name)
    }

    pub(super) fn allows_group(&self, name: &str) -> bool {
        !self.groups_off.contains(name)
    }

    pub(super) fn allows_builtin(&self, name: &str) -> bool {
        if self.builtins_off.is_empty() || !is_in_family(name) {
            return !self.builtins_off.contains(name);
        }
        let name = name.replace(|c: char| c.is_ascii_digit(), "");
        let covers = |off: &String| {
            let mut pieces = name.split('_');
            off.split('_').all(|wanted| pieces.any(|piece| piece == wanted))
        };
        !self.builtins_off.iter().filter(|off| is_in_family(off)).any(covers)
    }

    /// Whether `source` calls no built-in that is left out.
    pub(super) fn allows_source(&self, source: &str) -> bool {
        let mut words = source.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        self.builtins_off.is_empty() || words.all(|word| self.allows_builtin(word))
    }

    pub(super) fn allows_local_size(&self, local: &[u64]) -> bool {
        local.iter().product::<u64>() <= self.max_group_size
            && local.iter().zip(self.max_local_size).all(|(&size, most)| size <= most)
    }
}

fn is_in_family(name: &str) -> bool {
    let stem = name.split(|c: char| !c.is_ascii_alphabetic()).next();
    FAMILIES.split(' ').any(|family| Some(family) == stem)
}
