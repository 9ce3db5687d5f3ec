kernel void heat3d(global double *out, global const double *in, int n, double rate) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x == 0 || y == 0 || z == 0 || x == n - 1 || y == n - 1 || z == n - 1)
        return;
    int at = (z * n + y) * n + x;
    double around = in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + in[at - n * n] + in[at + n * n];
    out[at] = in[at] + rate * (around - 6.0 * in[at]);
}
