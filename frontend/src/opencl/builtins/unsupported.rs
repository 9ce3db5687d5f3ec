//! Names from the parts of OpenCL C that refkern does not offer.

/// Each feature, and the names that belong to it. A `*` stands for any ending.
const FEATURES: [(&str, &str); 5] = [
    (
        "images are",
        "image1d_* image2d_* image3d_* sampler_t read_image* write_image* get_image_* \
         read_only __read_only write_only __write_only read_write __read_write \
         CLK_ADDRESS_* CLK_FILTER_* CLK_NORMALIZED_* CLK_IMAGE_MEM_FENCE",
    ),
    (
        "pipes are",
        "pipe reserve_id_t read_pipe write_pipe reserve_read_pipe reserve_write_pipe \
         commit_read_pipe commit_write_pipe get_pipe_*",
    ),
    ("sub-groups are", "sub_group_* get_sub_group_* get_max_sub_group_size get_num_sub_groups"),
    (
        "OpenCL C 2.0 is",
        "generic __generic to_global to_local to_private get_fence ctz work_group_* \
         get_enqueued_* enqueue_kernel enqueue_marker queue_t clk_event_t ndrange_* \
         memory_order* memory_scope* atomic_int atomic_uint atomic_long atomic_ulong atomic_float \
         atomic_double atomic_size_t atomic_flag* atomic_init atomic_load* atomic_store* \
         atomic_fetch_* atomic_exchange* atomic_compare_* atomic_work_item_fence _Atomic",
    ),
    ("inline assembly is", "asm __asm __asm__"),
];

/// Why a name that the program does not declare is refused, if it belongs to a known feature.
pub fn unsupported(name: &str) -> Option<String> {
    let matches =
        |pattern: &str| pattern.strip_suffix('*').map_or(name == pattern, |p| name.starts_with(p));
    let (feature, _) = FEATURES.iter().find(|(_, names)| names.split(' ').any(matches))?;
    Some(format!("'{name}': {feature} not supported"))
}
