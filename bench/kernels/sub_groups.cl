// Each sub-group works in registers, and the sub-groups' totals meet in local memory.

kernel void reduce(global float *sums, global const float *in) {
    local float totals[256];
    float own = sub_group_reduce_add(in[get_global_id(0)]);
    if (get_sub_group_local_id() == 0)
        totals[get_sub_group_id()] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_sub_group_id() != 0)
        return;
    float part = 0.0f;
    for (uint i = get_sub_group_local_id(); i < get_num_sub_groups(); i += get_sub_group_size())
        part += totals[i];
    float all = sub_group_reduce_add(part);
    if (get_sub_group_local_id() == 0)
        sums[get_group_id(0)] = all;
}

kernel void scan(global int *out, global const int *in) {
    local int totals[256];
    uint lane = get_sub_group_local_id(), size = get_sub_group_size();
    int prefix = sub_group_scan_inclusive_add(in[get_global_id(0)]);
    if (lane == size - 1)
        totals[get_sub_group_id()] = prefix;
    barrier(CLK_LOCAL_MEM_FENCE);
    int before = 0;
    for (uint i = lane; i < get_sub_group_id(); i += size)
        before += totals[i];
    out[get_global_id(0)] = prefix + sub_group_reduce_add(before);
}

// Each sub-group takes room for its positive values with one atomic.
kernel void compact(global float *out, global atomic_uint *count, global const float *in) {
    float x = in[get_global_id(0)];
    uint4 kept = sub_group_ballot(x > 0.0f);
    uint total = sub_group_ballot_bit_count(kept), start = 0;
    if (sub_group_elect())
        start = atomic_fetch_add_explicit(count, total, memory_order_relaxed, memory_scope_device);
    uint place = sub_group_broadcast_first(start) + sub_group_ballot_exclusive_scan(kept);
    if (x > 0.0f)
        out[place & (get_global_size(0) - 1)] = x;
}
