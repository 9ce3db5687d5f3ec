// Each group should add up its eight numbers, but the sums come out too small.
int add(int a, int b) {
    return a + b;
}

kernel void sum(global int *sums, global const int *in) {
    local int part[8];
    int me = get_local_id(0);
    part[me] = in[get_global_id(0)];
    for (int step = 4; step > 1; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < step)
            part[me] = add(part[me], part[me + step]);
    }
    if (me == 0)
        sums[get_group_id(0)] = part[0];
}
