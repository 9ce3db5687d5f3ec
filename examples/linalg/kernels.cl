// REAL and GROUP are given as build options.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

kernel void gemv(global const REAL *matrix, ulong row_stride, ulong column_stride, ulong columns,
                 global const REAL *vector, global REAL *product) {
    size_t row = get_global_id(0);
    REAL sum = 0;
    for (size_t column = 0; column < columns; column++)
        sum += matrix[row * row_stride + column * column_stride] * vector[column];
    product[row] = sum;
}

// One work-group sums the whole vector.
__attribute__((reqd_work_group_size(GROUP, 1, 1)))
kernel void dot_product(global const REAL *x, global const REAL *y, ulong len, global REAL *result) {
    local REAL sums[GROUP];
    size_t me = get_local_id(0);
    REAL sum = 0;
    for (size_t i = me; i < len; i += GROUP)
        sum += x[i] * y[i];
    sums[me] = sum;
    for (size_t reach = GROUP / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < reach)
            sums[me] += sums[me + reach];
    }
    if (me == 0)
        *result = sums[0];
}

// out = x + sign * (numerator / denominator) * y, where out may be x or y.
kernel void add_scaled(global REAL *out, global const REAL *x, int sign,
                       global const REAL *numerator, global const REAL *denominator,
                       global const REAL *y) {
    size_t i = get_global_id(0);
    out[i] = x[i] + sign * (*numerator / *denominator) * y[i];
}
