kernel void median(global float *out, global const float *in, int count) {
    float sorted[16];
    size_t i = get_global_id(0);
    for (int n = 0; n < count; n++) {
        float next = in[i + n];
        int at = n;
        for (; at > 0 && sorted[at - 1] > next; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = next;
    }
    out[i] = sorted[count / 2];
}
