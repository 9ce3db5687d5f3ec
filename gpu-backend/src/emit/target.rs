//! What a device's compiler knows by name, beyond OpenCL C 1.2.

use refkern_ir::{
    Among, AtomicOp, Collective, Combine, Fold, MemoryScope, Op, Scalar, Space, Type,
};
use refkern_runtime::{DeviceInfo, DeviceKind};

pub(super) const GENERIC_SPACE: &str = "__opencl_c_generic_address_space";
pub(super) const PROGRAM_SCOPE_VARIABLES: &str = "__opencl_c_program_scope_global_variables";
pub(crate) const READ_WRITE_IMAGES: &str = "__opencl_c_read_write_images";
const SUB_GROUPS: &str = "__opencl_c_subgroups";
const WORK_GROUP_COLLECTIVES: &str = "__opencl_c_work_group_collective_functions";
const ORDERED_ATOMICS: [&str; 3] = [
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_device",
];

/// The device that code is written for. Without one, only OpenCL C 1.2 is known.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub device: Option<&'a DeviceInfo>,
    /// The device again, unless it has nothing that is worth leaving OpenCL C 1.2 for.
    modern: Option<&'a DeviceInfo>,
}

impl<'a> Target<'a> {
    pub fn new(device: Option<&'a DeviceInfo>) -> Target<'a> {
        let any = Target { device, modern: device };
        let features = [GENERIC_SPACE, PROGRAM_SCOPE_VARIABLES, SUB_GROUPS, WORK_GROUP_COLLECTIVES];
        let is_modern = any.has_ordered_atomics() || features.iter().any(|name| any.has(name));
        Target { device, modern: device.filter(|_| is_modern) }
    }

    /// Whether the device has this feature or extension.
    pub fn has(self, name: &str) -> bool {
        let lists =
            self.modern.into_iter().flat_map(|device| [&device.features, &device.extensions]);
        lists.flatten().any(|offered| offered == name)
    }

    /// Whether the newest language that the device takes is OpenCL C 2.0.
    pub fn is_2_0(self) -> bool {
        let newest = self.modern.and_then(|device| device.language_versions.iter().max());
        newest.is_some_and(|version| version == "2.0")
    }

    pub fn has_ordered_atomics(self) -> bool {
        ORDERED_ATOMICS.iter().all(|name| self.has(name))
    }

    /// OpenCL C 1.x's atomics take no generic pointer, so these need the newer ones too.
    pub fn has_generic_space(self) -> bool {
        self.has(GENERIC_SPACE) && self.has_ordered_atomics()
    }

    /// Whether `to_global` and its kin give null for another space. A CPU's driver has one space
    /// for all three, and casts every pointer.
    pub fn tells_spaces_apart(self) -> bool {
        self.modern.is_some_and(|device| device.kind != DeviceKind::Cpu || is_refkern(device))
    }

    /// Whether a fence can be made to order memory for the whole device. OpenCL C 1.2 promises
    /// that only for a work-group, which is the same on a CPU.
    pub fn can_fence_device(self) -> bool {
        self.device.is_none_or(|device| {
            device.kind == DeviceKind::Cpu || device.has_extension("cl_nv_device_attribute_query")
        })
    }

    pub fn has_non_uniform_groups(self) -> bool {
        self.modern.is_some_and(|device| device.has_non_uniform_groups)
    }

    pub fn has_read_write_images(self) -> bool {
        self.device.is_some_and(|device| device.has_feature(READ_WRITE_IMAGES))
    }

    pub fn has_sub_groups(self) -> bool {
        self.has(SUB_GROUPS) || self.has("cl_khr_subgroups")
    }

    /// Whether a kernel can require this size of sub-group.
    pub fn offers_sub_group_size(self, size: u32) -> bool {
        self.has_sub_groups() && self.modern.is_some_and(|d| d.sub_group_sizes.contains(&size))
    }

    /// The nearest scope that the device has, and that covers this one within a launch.
    pub fn scope(self, scope: MemoryScope, has_sub_groups: bool) -> MemoryScope {
        match scope {
            MemoryScope::SubGroup if has_sub_groups => scope,
            MemoryScope::WorkItem | MemoryScope::SubGroup => MemoryScope::WorkGroup,
            MemoryScope::AllDevices if !self.has("__opencl_c_atomic_scope_all_devices") => {
                MemoryScope::Device
            }
            MemoryScope::WorkGroup | MemoryScope::Device | MemoryScope::AllDevices => scope,
        }
    }

    /// Whether the device has this op, if it is one that OpenCL C 1.2 lacks and that can be expanded.
    pub fn has_op(self, op: Op) -> bool {
        use Op::*;
        match op {
            Ctz => self.modern.is_some(),
            BitReverse | BitfieldInsert | BitfieldExtractSigned | BitfieldExtractUnsigned => {
                self.has("cl_khr_extended_bit_ops")
            }
            DotBytes | DotMixedBytes => self.has("__opencl_c_integer_dot_product_input_4x8bit"),
            _ => true,
        }
    }

    pub fn has_float_atomic(self, op: AtomicOp, scalar: Scalar, space: Space) -> bool {
        let family = match op {
            AtomicOp::Exchange => return scalar == Scalar::F32 || self.has_ordered_atomics(),
            AtomicOp::Min | AtomicOp::Max => "min_max",
            _ => "add",
        };
        let spaces = [Space::Global, Space::Local].into_iter().filter(|&own| space.may_be(own));
        let mut features = spaces.map(|own| {
            format!("__opencl_c_ext_fp{}_{}_atomic_{family}", scalar.bits(), own.name())
        });
        self.has_ordered_atomics() && features.all(|name| self.has(&name))
    }

    /// The built-in that is this collective of a first operand of type `ty`, if the device has one.
    pub fn collective(self, op: Collective, among: Among, ty: Type) -> Option<String> {
        let Type::Scalar(scalar) = ty else { return None };
        // A `bool` is passed as an `int`.
        let is_narrow = scalar != Scalar::Bool && scalar.size() < 4;
        let choices = match among {
            Among::WorkGroup if is_narrow => Vec::new(),
            Among::WorkGroup => work_group_names(op, scalar),
            Among::SubGroup | Among::Active if !self.has_sub_groups() => Vec::new(),
            Among::SubGroup => {
                let takes_type = !is_narrow || self.has("cl_khr_subgroup_extended_types");
                let whole = whole_sub_group_name(op, scalar).filter(|_| takes_type);
                whole.map(|name| (None, name)).into_iter().chain(active_names(op, scalar)).collect()
            }
            Among::Active => active_names(op, scalar),
        };
        let mut offered =
            choices.into_iter().filter(|(needs, _)| needs.is_none_or(|n| self.has(n)));
        offered.next().map(|(_, name)| name)
    }
}

fn is_refkern(device: &DeviceInfo) -> bool {
    device.platform == "refkern"
}

/// Built-ins, each after the feature or extension that it needs.
type Choices = Vec<(Option<&'static str>, String)>;

/// The end of a fold's name, such as `reduce_add`. A `bool` is folded bitwise, as 0 or 1.
fn fold_name(op: Collective, combine: Combine) -> String {
    format!("{}_{}", op.name(), combine.name())
}

/// `all` or `any`, if that is what the collective is.
fn vote_name(op: Collective, scalar: Scalar) -> Option<&'static str> {
    match (op, scalar) {
        (Collective::Fold(Fold::Reduce, Combine::And), Scalar::Bool) => Some("all"),
        (Collective::Fold(Fold::Reduce, Combine::Or), Scalar::Bool) => Some("any"),
        _ => None,
    }
}

/// The end of the name that both work-groups and whole sub-groups have, with no further extension.
fn basic_name(op: Collective, scalar: Scalar) -> Option<String> {
    match op {
        Collective::Fold(_, combine @ (Combine::Add | Combine::Min | Combine::Max)) => {
            Some(fold_name(op, combine))
        }
        Collective::Broadcast => Some("broadcast".to_owned()),
        _ => vote_name(op, scalar).map(str::to_owned),
    }
}

fn work_group_names(op: Collective, scalar: Scalar) -> Choices {
    let choice = match (basic_name(op, scalar), op) {
        (Some(name), _) => (WORK_GROUP_COLLECTIVES, name),
        (None, Collective::Fold(_, combine)) => {
            ("cl_khr_work_group_uniform_arithmetic", fold_name(op, combine))
        }
        (None, _) => return Vec::new(),
    };
    vec![(Some(choice.0), format!("work_group_{}", choice.1))]
}

fn whole_sub_group_name(op: Collective, scalar: Scalar) -> Option<String> {
    basic_name(op, scalar).map(|name| format!("sub_group_{name}"))
}

fn active_names(op: Collective, scalar: Scalar) -> Choices {
    use Collective::*;
    let khr = |extension, name: &str| (Some(extension), format!("sub_group_{name}"));
    let intel = |name: &str| {
        let takes_type = scalar == Scalar::Bool || scalar.size() >= 4;
        takes_type.then(|| (Some("cl_intel_subgroups"), format!("intel_sub_group_{name}")))
    };
    let (vote, ballot) = ("cl_khr_subgroup_non_uniform_vote", "cl_khr_subgroup_ballot");
    let choices = match op {
        Fold(refkern_ir::Fold::Clustered(_), combine) => {
            let name = format!("clustered_{}", fold_name(op, combine));
            [Some(khr("cl_khr_subgroup_clustered_reduce", &name)), None]
        }
        Fold(_, combine) => {
            let name = format!("non_uniform_{}", fold_name(op, combine));
            let vote = vote_name(op, scalar).map(|name| khr(vote, &format!("non_uniform_{name}")));
            [vote, Some(khr("cl_khr_subgroup_non_uniform_arithmetic", &name))]
        }
        Broadcast => [Some(khr(ballot, "non_uniform_broadcast")), None],
        Ballot | BroadcastFirst => [Some(khr(ballot, op.name())), None],
        Shuffle | ShuffleXor => [Some(khr("cl_khr_subgroup_shuffle", op.name())), intel(op.name())],
        ShuffleUp | ShuffleDown => [Some(khr("cl_khr_subgroup_shuffle_relative", op.name())), None],
        ShuffleUpPair => [intel("shuffle_up"), None],
        ShuffleDownPair => [intel("shuffle_down"), None],
        Rotate(None) => [Some(khr("cl_khr_subgroup_rotate", "rotate")), None],
        Rotate(Some(_)) => [Some(khr("cl_khr_subgroup_rotate", "clustered_rotate")), None],
        Elect => [Some(khr(vote, "elect")), None],
        AllEqual => [Some(khr(vote, "non_uniform_all_equal")), None],
        Uniform => [None, None],
    };
    choices.into_iter().flatten().collect()
}
