// Right, but slow on a GPU: a column of the tile lies in one bank.
kernel void transpose(global float *out, global const float *in, int n) {
    local float tile[32][32];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * 32, top = get_group_id(1) * 32;
    if (left + x < n && top + y < n)
        tile[y][x] = in[(top + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (top + x < n && left + y < n)
        out[(left + y) * n + top + x] = tile[x][y];
}
