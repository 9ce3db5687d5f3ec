kernel void bitonic(global uint *out, global const uint *in) {
    local uint keys[256];
    uint me = get_local_id(0);
    keys[me] = in[get_global_id(0)];
    for (uint run = 2; run <= 256; run <<= 1)
        for (uint gap = run / 2; gap > 0; gap >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint other = me ^ gap;
            if (other > me) {
                uint low = keys[me], high = keys[other];
                if ((low > high) == ((me & run) == 0)) {
                    keys[me] = high;
                    keys[other] = low;
                }
            }
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = keys[me];
}
