// Six benchmark kernels as CUDA, at the sizes of bench/small, for Nsight Compute to count.
// docs/stats.md has the commands. No address in them depends on data, so the buffers hold zeros.
#include <cstdio>

typedef unsigned uint;

// A constant, since a load of it would be counted.
#define OFFSET 0
#define ALONG(vector, dimension) ((dimension) == 0 ? vector.x : vector.y)
#define get_local_id(dimension) ALONG(threadIdx, dimension)
#define get_local_size(dimension) ALONG(blockDim, dimension)
#define get_group_id(dimension) ALONG(blockIdx, dimension)
#define get_global_id(dimension) \
    (size_t(get_group_id(dimension)) * get_local_size(dimension) + get_local_id(dimension) + OFFSET)
#define barrier(flags) __syncthreads()
#define kernel static __attribute__((device))
#define global

#define local __shared__
#include "kernels/gemm_tiled.cl"
#include "kernels/transpose.cl"
#undef local
#define local
#include "kernels/reduce.cl"
#include "kernels/saxpy.cl"
#include "kernels/scan.cl"
#undef OFFSET
#define OFFSET 1
#include "kernels/stencil.cl"
#undef local
#undef global

__global__ void gemm_tiled_twin(float *c, float *a, float *b, int n) { gemm_tiled(c, a, b, n); }
__global__ void transpose_twin(float *out, float *in, int pitch) { transpose(out, in, pitch); }
__global__ void saxpy_twin(float *out, float *x, float *y, int n) { saxpy(out, x, y, 1.5f, n); }
__global__ void stencil_twin(float *out, float *in, int width) { stencil(out, in, width); }

__global__ void reduce_twin(float *sums, float *in) {
    __shared__ float part[256];
    reduce(sums, in, part);
}

__global__ void scan_twin(uint *out, uint *in) {
    __shared__ uint part[256];
    scan(out, in, part);
}

int main() {
    const size_t bytes = 4 << 20;
    float *x, *y, *z;
    for (float **buffer : {&x, &y, &z}) {
        cudaMalloc(buffer, bytes);
        cudaMemset(*buffer, 0, bytes);
    }
    const dim3 tile(16, 16);
    gemm_tiled_twin<<<dim3(4, 4), tile>>>(x, y, z, 64);
    transpose_twin<<<dim3(20, 20), tile>>>(x, y, 344);
    reduce_twin<<<128, 256>>>(x, y);
    scan_twin<<<64, 256>>>((uint *)x, (uint *)y);
    saxpy_twin<<<1024, 256>>>(x, y, z, 262141);
    stencil_twin<<<dim3(3, 384), 128>>>(x, y, 386);
    if (cudaError_t error = cudaDeviceSynchronize()) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        return 1;
    }
}
