kernel void convolve(global float *out, global const float *in, constant float *taps, int radius,
                     int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0.0f;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            if (x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height)
                sum += in[(y + dy) * width + x + dx] * taps[(dy + radius) * (2 * radius + 1) + dx + radius];
    out[y * width + x] = sum;
}
