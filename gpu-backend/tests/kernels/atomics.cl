// Atomics whose final values do not depend on their order. Each kernel runs in groups of 64.

#define EACH(T, at, x)                                                                              \
    atomic_fetch_add((global atomic_##T *)(out + at), x);                                           \
    atomic_fetch_sub_explicit((global atomic_##T *)(out + at + 1), x, memory_order_release);        \
    atomic_fetch_min_explicit((global atomic_##T *)(out + at + 2), x, memory_order_acquire);        \
    atomic_fetch_max_explicit((global atomic_##T *)(out + at + 3), x, memory_order_relaxed);        \
    atomic_store((global atomic_##T *)(ROW + 32 + at / 4), x);                                      \
    ROW[40 + at / 4] = atomic_exchange((global atomic_##T *)(ROW + 32 + at / 4), 7);                \
    ROW[48 + at / 4] = atomic_load((global atomic_##T *)(ROW + 32 + at / 4));

kernel void every_type(global long *out, global const int *in) {
    int x = X - 50;
    EACH(int, 0, x)
    EACH(uint, 4, (uint)x)
    EACH(long, 8, (long)x << 30)
    EACH(ulong, 12, (ulong)x)
    EACH(float, 16, 0.25f * x)
    EACH(double, 20, 0.125 * x)
}

kernel void compare_exchanges_and_flags(global long *out, global const int *in) {
    global atomic_uint *product = (global atomic_uint *)out;
    uint old = atomic_load_explicit(product, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(product, &old, (old + 1) * (2 * X + 1) - 1)) {}
    if (!atomic_flag_test_and_set((global atomic_flag *)(out + 1))) atomic_inc((global int *)(out + 2));
    atomic_fetch_or((global atomic_ulong *)(out + 3), 1UL << X % 50);
    atomic_fetch_xor_explicit((global atomic_int *)(out + 4), X, memory_order_acq_rel, memory_scope_all_devices);
}

// The last group to finish reads what all the others wrote. Each first reads the zeros beside that,
// so that a cache holds the old values.
kernel void last_group_reads_all(global long *out, global const int *in) {
    local bool is_last;
    long total = 0;
    for (size_t item = LID; item < get_global_size(0); item += 64) total += out[64 * item + 3];
    ROW[1] = X + 1 + total;
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    if (LID == 0) is_last = atomic_fetch_add((global atomic_uint *)out, 1) == get_num_groups(0) - 1;
    work_group_barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE, memory_scope_device);
    if (!is_last) return;
    for (size_t item = LID; item < get_global_size(0); item += 64) total += out[64 * item + 1];
    out[64 * LID + 2] = total;
}
