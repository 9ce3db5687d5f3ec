// As twins.cl, with the bit-fields that clang offers as an extension.
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
#define G get_global_id(0)
#define KERNEL(name) kernel void name(global uint *out, global const uint *in)

typedef struct { uint low : 3, flag : 1, middle : 11, high : 5; } Bits;

KERNEL(assigned) { // sound
    global Bits *bits = (global Bits *)out + G;
    bits->middle = in[G];
    if (in[G] & 1) bits->flag = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    bits->high = 0;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[G] = bits->middle + bits->high + (in[G] & 1 ? bits->flag : 0);
}

KERNEL(assigned_and_copied) { // sound
    local Bits tile[16];
    tile[G % 16].middle = in[G] + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    ((global Bits *)out)[G] = tile[15 - G % 16];
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[G] = ((global Bits *)out)[G].middle + G % 16 - G / 16 * 16 - 16 + G;
}

KERNEL(neighbour_is_read) { // uninitialized
    global Bits *bits = (global Bits *)out + G;
    bits->middle = in[G];
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (bits->low == 2) out[G] = 0;
}

KERNEL(incremented) { // uninitialized
    ((global Bits *)out)[G].middle++;
}
