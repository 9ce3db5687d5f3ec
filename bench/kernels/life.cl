kernel void life(global uchar *out, global const uchar *in, int width, int height) {
    int x = get_global_id(0) % width, y = get_global_id(0) / width, alive = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            alive += in[(y + dy + height) % height * width + (x + dx + width) % width];
    out[y * width + x] = alive == 3 || (alive == 4 && in[y * width + x]);
}
