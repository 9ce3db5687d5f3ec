// Sub-groups in control flow. Each kernel runs in groups of 20, with sub-groups of 8.

int doubled_until(int x, int limit) {
    while (sub_group_reduce_max(x) < limit) x = 2 * x + 1;
    if (get_sub_group_id() == 1) return sub_group_broadcast(x, 1);
    return x;
}

kernel void trip_counts_by_sub_group(global long *out, global const int *in) {
    ROW[0] = doubled_until(X, 100 << (3 * get_sub_group_id()));
}

kernel void branches_by_sub_group(global long *out, global const int *in) {
    switch (get_sub_group_id()) {
    case 0: ROW[0] = sub_group_scan_inclusive_add(X); break;
    case 1: return;
    default: ROW[1] = sub_group_reduce_min(X);
    }
    ROW[2] = sub_group_all(X > 3) != 0;
}

kernel void compaction(global long *out, global const int *in) {
    local uint count;
    local int kept[20];
    if (LID == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (X % 3) {
        uint4 ballot = sub_group_ballot(1);
        uint start = 0;
        if (sub_group_elect()) start = atomic_add(&count, sub_group_ballot_bit_count(ballot));
        kept[sub_group_broadcast_first(start) + sub_group_ballot_exclusive_scan(ballot)] = X;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    ROW[0] = work_group_reduce_add(LID < count ? kept[LID] : 0);
}

kernel void group_barriers_in_a_predicated_loop(global long *out, global const int *in) {
    local int totals[3];
    int x = X;
    for (int round = 0; round < in[get_group_id(0)] % 3 + 1; round++) {
        int total = sub_group_reduce_add(x);
        if (get_sub_group_local_id() == 0) totals[get_sub_group_id()] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        x += totals[(get_sub_group_id() + 1) % get_num_sub_groups()];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    ROW[0] = x;
}

kernel void calls_a_kernel(global long *out, global const int *in) {
    compaction(out, in);
    ROW[1] = get_sub_group_size() + 100 * get_max_sub_group_size() + 10000 * get_enqueued_num_sub_groups();
}
