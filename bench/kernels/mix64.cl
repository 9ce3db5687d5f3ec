kernel void mix64(global ulong *out, global const ulong *in, int rounds, ulong buckets) {
    ulong h = in[get_global_id(0)];
    for (int r = 0; r < rounds; r++) {
        h = (h ^ (h >> 30)) * 0xbf58476d1ce4e5b9ul;
        h = (h ^ (h >> 27)) * 0x94d049bb133111ebul + r;
    }
    out[get_global_id(0)] = h % buckets + popcount(h);
}
