//! Names from the parts of OpenCL C that refkern does not offer.

/// Each feature, and the names that belong to it. A `*` stands for any ending.
const FEATURES: [(&str, &str); 7] = [
    ("mipmaps and multisampled images are", "image2d_msaa_* image2d_array_msaa_* get_image_num_*"),
    (
        "pipes are",
        "pipe reserve_id_t read_pipe write_pipe reserve_read_pipe reserve_write_pipe \
         commit_read_pipe commit_write_pipe get_pipe_* is_valid_reserve_id \
         work_group_reserve_* work_group_commit_* sub_group_reserve_* sub_group_commit_*",
    ),
    (
        "device-side enqueue is",
        "enqueue_kernel enqueue_marker queue_t clk_event_t ndrange_* get_default_queue \
         get_kernel_work_group_size get_kernel_preferred_work_group_size_multiple \
         get_kernel_sub_group_count_for_ndrange get_kernel_max_sub_group_size_for_ndrange \
         retain_event release_event create_user_event is_valid_event set_user_event_status \
         capture_event_profiling_info kernel_enqueue_flags_t clk_profiling_info CLK_ENQUEUE_* \
         CLK_NULL_QUEUE CLK_NULL_EVENT MAX_WORK_DIM",
    ),
    ("atomics on halves are", "atomic_half"),
    (
        "this atomic type is",
        "_Atomic atomic_bool atomic_char atomic_uchar atomic_short atomic_ushort",
    ),
    ("this extension of Intel's is", "intel_sub_group_*"),
    ("inline assembly is", "asm __asm __asm__"),
];

/// Why a name that the program does not declare is refused, if it belongs to a known feature.
pub fn unsupported(name: &str) -> Option<String> {
    let matches =
        |pattern: &str| pattern.strip_suffix('*').map_or(name == pattern, |p| name.starts_with(p));
    let (feature, _) = FEATURES.iter().find(|(_, names)| names.split(' ').any(matches))?;
    Some(format!("'{name}': {feature} not supported"))
}
