// Each kernel runs as two groups of 16, on `out`, which nobody has written, and `in`, which counts from
// 0. Its comment has the kinds of its findings, and `-O0` if an optimiser removes the fault.
#define G get_global_id(0)
#define L ((uint)get_local_id(0))
#define KERNEL(name) kernel void name(global uint *out, global const uint *in)

KERNEL(read_in_a_select) { // sound
    local uint z;
    if (L == 0) z = in[G];
    out[G] = L == 0 && z > 3;
}

KERNEL(read_in_a_loop) { // sound
    local uint z;
    if (L == 0) z = in[G];
    uint r = L;
    for (uint k = 0; k < in[5]; k++)
        if (L == 0) r = r * 3 + z;
    out[G] = r;
}

KERNEL(read_under_a_guard_that_the_loop_computes) { // sound
    local uint z[2];
    if (L == 3) z[0] = z[1] = in[G];
    uint r = L;
    for (uint k = 0; k < in[9]; k++)
        if (in[k] * 16 + 3 == L) r += z[0] * 5 + z[1];
    out[G] = r;
}

KERNEL(updated_in_a_loop) { // sound
    local uint z;
    if (L == 0) z = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint k = 0; k < in[9]; k++)
        if (in[k] / 4 * 16 == L) z = z * 3 + k;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[G] = z;
}

KERNEL(read_before_a_store) { // sound
    local uint z[16];
    if (L == 0) z[0] = 7;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint old = z[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    z[L] = 9;
    uint own = L == 0 ? z[0] : 0;
    z[in[L]] = 11;
    if (in[G] & 1) out[G] = old;
    else out[G] = own * in[3];
}

KERNEL(read_in_a_loop_by_another) { // data-race
    local uint z;
    if (L == 0) z = in[G];
    uint r = L;
    for (uint k = 0; k < in[5]; k++)
        if (L == 1) r = r * 3 + z;
    out[G] = r;
}

KERNEL(barrier_before_a_break) { // barrier-divergence -O0
    for (uint k = 0; k < in[9]; k++)
        if (k == L % 4) {
            barrier(CLK_LOCAL_MEM_FENCE);
            break;
        }
    out[G] = 1;
}

KERNEL(barrier_after_the_last_continue) { // barrier-divergence -O0
    uint k = 0;
    while (k < in[9]) {
        if (k++ != L % 4) continue;
        barrier(CLK_LOCAL_MEM_FENCE);
        return;
    }
    out[G] = 1;
}

KERNEL(barrier_after_a_loop) { // sound
    uint k = 0;
    for (;; k++) {
        if (in[0]) return;
        if (in[k] == L % 4) break;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[G] = work_group_reduce_add(k);
}

KERNEL(collective_before_a_break) { // sound -O0
    uint key = L % 4, count;
    for (uint round = 0; round < 2; round++)
        for (;;)
            if (key == sub_group_broadcast_first(key)) {
                count = sub_group_non_uniform_reduce_add(1u);
                break;
            }
    out[G] = count;
}

KERNEL(unwritten_component) { // uninitialized -O0
    uint4 v;
    v.x = L;
    v.y = in[G];
    out[G] = v[L & 3];
}

KERNEL(written_component) { // sound
    uint4 v;
    v.x = L;
    v.y = in[G];
    out[G] = v[L & 1];
}

KERNEL(flags_added_to_an_unwritten_word) { // uninitialized
    out[G] |= in[G];
}
