kernel void reduce(global float *sums, global const float *in) {
    float all = work_group_reduce_add(in[get_global_id(0)]);
    if (get_local_id(0) == 0)
        sums[get_group_id(0)] = all;
}

kernel void scan(global int *out, global const int *in) {
    out[get_global_id(0)] = work_group_scan_inclusive_add(in[get_global_id(0)]);
}

// Each group takes room for its positive values with one atomic.
kernel void compact(global float *out, global atomic_uint *count, global const float *in) {
    float x = in[get_global_id(0)];
    uint is_kept = x > 0.0f, before = work_group_scan_exclusive_add(is_kept);
    uint last = get_local_size(0) - 1, start = 0;
    if (get_local_id(0) == last)
        start = atomic_fetch_add_explicit(count, before + is_kept, memory_order_relaxed,
                                          memory_scope_device);
    uint place = work_group_broadcast(start, last) + before;
    if (is_kept)
        out[place & (get_global_size(0) - 1)] = x;
}
