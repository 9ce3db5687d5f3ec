//! What the front end offers, and the capabilities that it refuses.

use spirv::Capability::{self, *};

/// The versions of SPIR-V, as major and minor.
pub const VERSIONS: &[(u8, u8)] = &[(1, 0), (1, 1), (1, 2), (1, 3), (1, 4), (1, 5), (1, 6)];

/// The extensions. A module may declare others, and is refused only if it needs their meaning.
pub const EXTENSIONS: &[&str] = &[
    "SPV_EXT_arithmetic_fence",
    "SPV_EXT_optnone",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_bfloat16_conversion",
    "SPV_INTEL_fp_fast_math_mode",
    "SPV_INTEL_global_variable_decorations",
    "SPV_INTEL_global_variable_host_access",
    "SPV_INTEL_long_composites",
    "SPV_INTEL_memory_access_aliasing",
    "SPV_INTEL_optnone",
    "SPV_INTEL_subgroups",
    "SPV_INTEL_unstructured_loop_controls",
    "SPV_INTEL_usm_storage_classes",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_subgroup_rotate",
    "SPV_KHR_uniform_group_instructions",
];

/// The sets of extended instructions. Any other whose name starts with `NonSemantic.` is ignored.
pub const INSTRUCTION_SETS: &[&str] = &[
    "NonSemantic.Shader.DebugInfo.100",
    "NonSemantic.Shader.DebugInfo.200",
    "OpenCL.DebugInfo.100",
    "OpenCL.std",
];

macro_rules! numbers {
    ($($capability:ident),*) => { &[$($capability as u32),*] };
}

/// The capabilities, by number.
pub const CAPABILITIES: &[u32] = numbers![
    Addresses,
    Linkage,
    Kernel,
    Vector16,
    Float16Buffer,
    Float16,
    Float64,
    Int64,
    Int64Atomics,
    ImageBasic,
    ImageReadWrite,
    LiteralSampler,
    Sampled1D,
    Image1D,
    SampledBuffer,
    ImageBuffer,
    Groups,
    Int16,
    GenericPointer,
    Int8,
    SubgroupDispatch,
    GroupNonUniform,
    GroupNonUniformVote,
    GroupNonUniformArithmetic,
    GroupNonUniformBallot,
    GroupNonUniformShuffle,
    GroupNonUniformShuffleRelative,
    GroupNonUniformClustered,
    UniformDecoration,
    SubgroupShuffleINTEL,
    SubgroupBufferBlockIOINTEL,
    AtomicFloat32MinMaxEXT,
    AtomicFloat64MinMaxEXT,
    ExpectAssumeKHR,
    FPFastMathModeINTEL,
    UnstructuredLoopControlsINTEL,
    MemoryAccessAliasingINTEL,
    USMStorageClassesALTERA,
    DotProductInput4x8Bit,
    DotProductInput4x8BitPacked,
    DotProduct,
    BitInstructions,
    GroupNonUniformRotateKHR,
    AtomicFloat32AddEXT,
    AtomicFloat64AddEXT,
    LongCompositesINTEL,
    OptNoneEXT,
    BFloat16ConversionINTEL,
    ArithmeticFenceEXT,
    GlobalVariableHostAccessINTEL,
    GroupUniformArithmeticKHR
];

/// What a capability is for, if refkern lacks that. Of any other that is not on offer, only the
/// instructions are refused, since many are mere hints.
pub(super) fn lacking(capability: Capability) -> Option<&'static str> {
    Some(match capability {
        Shader | Matrix | Geometry | Tessellation | VulkanMemoryModel => "graphics shaders",
        VectorComputeINTEL | VectorAnyINTEL => "ESIMD",
        FunctionPointersINTEL | IndirectReferencesINTEL => "function pointers",
        Pipes | PipeStorage | BlockingPipesALTERA | IOPipesALTERA => "pipes",
        DeviceEnqueue => "enqueueing from the device",
        ImageMipmap => "mipmaps",
        BindlessImagesINTEL => "bindless images",
        AsmINTEL => "inline assembly",
        CooperativeMatrixKHR => "cooperative matrices",
        RoundingModeRTZ
        | RoundToInfinityINTEL
        | FloatingPointModeINTEL
        | FunctionFloatControlINTEL
        | DenormFlushToZero => "other modes of float arithmetic",
        _ => return None,
    })
}
