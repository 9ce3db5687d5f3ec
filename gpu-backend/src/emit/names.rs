//! Identifiers that stay close to the source's, and that no OpenCL C compiler has a use for.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use refkern_ir::{AtomicOp, FunctionId, GlobalId, Module, Op, StructId};

/// Starts the name of each type and function that the emitter adds.
pub(super) const OWN_PREFIX: &str = "rk_";

/// PoCL makes a file name of a kernel's.
const LONGEST: usize = 120;

/// Families of built-ins and of macros, the standard's and the vendors'.
const RESERVED_PREFIXES: &str = "_ rk_ cl_ CL_ CLK_ clk_ FLT_ DBL_ HALF_ FP_ ATOMIC_ memory_order
    memory_scope sub_group_ get_sub_group_ get_image_ get_kernel_ get_pipe_ work_group_
    async_work_group_ read_image write_image image1d_ image2d_ image3d_ atomic_fetch_
    atomic_compare_ atomic_flag atomic_load atomic_store atomic_exchange dot_acc_ dot_4x8packed_
    intel_ amd_ arm_ pocl_ POCL_ LLVM_ CLANG_ IMG_";

const RESERVED_WORDS: &str = "auto break case const continue default do else enum extern for goto
    if inline register restrict return signed sizeof static struct switch typedef union unsigned
    void volatile while asm typeof true false defined kernel global local constant private generic
    read_only write_only read_write uniform pipe complex imaginary vec_step size_t ptrdiff_t
    intptr_t uintptr_t event_t sampler_t queue_t ndrange_t reserve_id_t kernel_enqueue_flags_t
    kernel_exec main linux unix memcpy memmove memset printf barrier mem_fence read_mem_fence
    write_mem_fence wait_group_events prefetch shuffle shuffle2 sincos remquo lgamma_r isequal
    isnotequal isgreater isgreaterequal isless islessequal ctz bit_reverse bitfield_insert
    bitfield_extract_signed bitfield_extract_unsigned to_global to_local to_private get_fence
    get_enqueued_local_size get_num_sub_groups get_enqueued_num_sub_groups get_max_sub_group_size
    get_default_queue enqueue_kernel enqueue_marker retain_event release_event create_user_event
    is_valid_event set_user_event_status capture_event_profiling_info ndrange_1D ndrange_2D
    ndrange_3D read_pipe write_pipe reserve_read_pipe reserve_write_pipe commit_read_pipe
    commit_write_pipe is_valid_reserve_id atomic_init atomic_work_item_fence NULL MAXFLOAT HUGE_VAL
    HUGE_VALF INFINITY NAN CHAR_BIT CHAR_MAX CHAR_MIN SCHAR_MAX SCHAR_MIN UCHAR_MAX SHRT_MAX
    SHRT_MIN USHRT_MAX INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN ULONG_MAX MAX_WORK_DIM";

const NUMBER_TYPES: &str =
    "bool char uchar short ushort int uint long ulong half float double quad";

const MATH_CONSTANTS: &str =
    "E LOG2E LOG10E LN2 LN10 PI PI_2 PI_4 1_PI 2_PI 2_SQRTPI SQRT2 SQRT1_2";

/// Ops that are operators, or parts of a built-in, and so leave their name free.
const NOT_BUILT_INS: &str =
    "add sub mul neg div rem and or xor not shl shr eq ne lt le gt ge choose
    ptr_diff";

static RESERVED: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let words = |text: &'static str| text.split_whitespace();
    let mut all: HashSet<String> = words(RESERVED_WORDS).map(str::to_owned).collect();
    for &op in Op::ALL.iter().filter(|op| !words(NOT_BUILT_INS).any(|name| name == op.name())) {
        let prefix = if op.info().form == refkern_ir::Form::Indexer { "get_" } else { "" };
        all.insert(format!("{prefix}{}", op.name()));
    }
    for op in AtomicOp::ALL.map(AtomicOp::name).into_iter().chain(["inc", "dec"]) {
        all.extend([format!("atomic_{op}"), format!("atom_{op}")]);
    }
    for name in words(MATH_CONSTANTS) {
        all.extend(["", "_F", "_H"].map(|suffix| format!("M_{name}{suffix}")));
    }
    for ty in words("size_t ptrdiff_t intptr_t uintptr_t").chain(words(NUMBER_TYPES)) {
        all.extend([format!("as_{ty}"), format!("atomic_{ty}")]);
    }
    let roundings = ["", "_rte", "_rtz", "_rtp", "_rtn"];
    for components in ["", "2", "3", "4", "8", "16"] {
        for ty in words(NUMBER_TYPES) {
            all.extend([format!("{ty}{components}"), format!("as_{ty}{components}")]);
            for saturation in ["", "_sat"] {
                all.extend(
                    roundings.map(|mode| format!("convert_{ty}{components}{saturation}{mode}")),
                );
            }
        }
        for access in words("vload vstore vload_half vloada_half vstore_half vstorea_half") {
            all.extend(roundings.map(|mode| format!("{access}{components}{mode}")));
        }
    }
    all
});

/// `name` as an identifier that is free for a program's own use; a safe one is left as it is.
fn make_safe(name: &str, fallback: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let name: String = name.chars().take(LONGEST).map(plain).collect();
    if name.is_empty() {
        fallback.to_owned()
    } else if name.starts_with(|c: char| c.is_ascii_digit()) || has_reserved_prefix(&name) {
        format!("x{name}")
    } else if RESERVED.contains(&name) {
        name + "_"
    } else {
        name
    }
}

fn has_reserved_prefix(name: &str) -> bool {
    RESERVED_PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix))
}

/// Hands out the distinct names of one scope.
#[derive(Default)]
pub(super) struct Namer<'outer> {
    outer: Option<&'outer HashSet<String>>,
    taken: HashSet<String>,
    last_suffix: HashMap<String, usize>,
}

impl Namer<'_> {
    pub fn fresh(&mut self, wanted: &str, fallback: &str) -> String {
        let base = make_safe(wanted, fallback);
        let mut name = base.clone();
        while self.taken.contains(&name)
            || self.outer.is_some_and(|outer| outer.contains(&name))
            || RESERVED.contains(&name)
        {
            let suffix = self.last_suffix.entry(base.clone()).or_insert(1);
            *suffix += 1;
            name = make_safe(&format!("{base}_"), fallback) + &suffix.to_string();
        }
        self.taken.insert(name.clone());
        name
    }
}

/// The names at file scope. They depend on the module alone, not on which kernels are written.
pub(super) struct FileNames {
    entries: HashMap<FunctionId, String>,
    helpers: HashMap<FunctionId, String>,
    pub globals: HashMap<GlobalId, String>,
    pub structs: HashMap<StructId, StructNames>,
    taken: HashSet<String>,
}

pub(super) struct StructNames {
    /// With its `struct` or `union`.
    pub tag: String,
    pub fields: Vec<String>,
}

impl FileNames {
    pub fn new(module: &Module) -> FileNames {
        let mut file = Namer::default();
        // Kernels whose names are safe choose first, so that they keep them.
        let mut kernels: Vec<_> = module.kernels().collect();
        kernels.sort_by_cached_key(|(_, kernel)| make_safe(&kernel.name, "k") != kernel.name);
        let entries = kernels.iter().map(|(id, k)| (*id, file.fresh(&k.name, "k"))).collect();
        let helpers = module.functions.iter().map(|(id, function)| {
            let suffix = if function.kernel.is_some() { "_body" } else { "" };
            (id, file.fresh(&format!("{}{suffix}", function.name), "f"))
        });
        let helpers = helpers.collect();
        let globals = module.globals.iter().map(|(id, g)| (id, file.fresh(&g.name, "data")));
        let globals = globals.collect();
        let mut tags = Namer::default();
        let structs = module.types.structs.iter().map(|(id, layout)| {
            let keyword = if layout.is_union { "union" } else { "struct" };
            let name = layout.name.strip_prefix(&format!("{keyword} ")).unwrap_or(&layout.name);
            let tag = format!("{keyword} {}", tags.fresh(name, "anonymous"));
            let mut members = Namer::default();
            let fields = layout.fields.iter().map(|f| members.fresh(&f.name, "member")).collect();
            (id, StructNames { tag, fields })
        });
        FileNames { entries, helpers, globals, structs: structs.collect(), taken: file.taken }
    }

    /// The name by which the host launches a kernel.
    pub fn entry(&self, kernel: FunctionId) -> &str {
        &self.entries[&kernel]
    }

    /// The name by which code calls a helper, or the body of a kernel.
    pub fn helper(&self, function: FunctionId) -> &str {
        &self.helpers[&function]
    }

    /// A scope whose names hide none at file scope.
    pub fn function_scope(&self) -> Namer<'_> {
        Namer { outer: Some(&self.taken), ..Namer::default() }
    }
}
