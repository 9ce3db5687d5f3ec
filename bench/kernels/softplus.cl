kernel void softplus(global double *out, global const double *in) {
    size_t i = get_global_id(0);
    out[i] = log(1.0 + exp(in[i]));
}
