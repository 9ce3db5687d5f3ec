// Groups of several sizes, in three dimensions and with an offset.

long sizes(uint d) {
    return get_group_id(d) + 10 * get_num_groups(d) + 100 * get_local_size(d) + 1000 * get_enqueued_local_size(d)
        + 10000 * get_global_size(d) + 1000000 * get_global_offset(d) + 100000000 * get_global_id(d);
}

__attribute__((reqd_work_group_size(4, 2, 2)))
kernel void ids(global long *out, global const int *in) {
    for (uint d = 0; d < 3; d++) ROW[d] = sizes(d);
    ROW[3] = sizes(X % 3);
    ROW[4] = get_local_linear_id() + 100 * get_work_dim();
}

kernel void scans(global long *out, global const int *in) {
    ROW[0] = work_group_scan_inclusive_add(X);
    ROW[1] = work_group_broadcast(X, get_local_size(0) - 1, 0, get_local_size(2) - 1);
}
