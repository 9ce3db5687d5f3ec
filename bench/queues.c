// Times launches that conflict with nothing, on the first OpenCL device: on one queue, beside an
// idle second one, and on an out-of-order one. Then a small launch, on a small and a large buffer.
//
//     cc -O2 bench/queues.c -lOpenCL -o target/queues && refkern exec -- target/queues

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { PART = 1 << 18, PARTS = 8, FEW = 256, ROUNDS = 40 };

// The second kernel's index is beyond the proof, so the race filter sees its accesses.
static const char *source =
    "kernel void scale(global float *y) { y[get_global_id(0)] *= 0.5f; }"
    "kernel void scramble(global float *y) { y[get_global_id(0) ^ 5] *= 0.5f; }";

static cl_device_id device;
static cl_context context;

static void require(cl_int status) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "an OpenCL call gave %d\n", status);
    exit(1);
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static cl_mem filled(cl_command_queue queue, size_t floats) {
    float one = 1;
    cl_mem buffer = clCreateBuffer(context, 0, floats * sizeof one, NULL, NULL);
    require(clEnqueueFillBuffer(queue, buffer, &one, sizeof one, 0, floats * sizeof one, 0, NULL, NULL));
    require(clFinish(queue));
    return buffer;
}

// The least time of one launch on each of `parts` parts of the buffer.
static double fastest(cl_command_queue queue, cl_kernel kernel, cl_mem buffer, size_t part, size_t parts) {
    double best = 1e300;
    require(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    for (int round = 0; round < ROUNDS; round++) {
        double start = milliseconds();
        for (size_t offset = 0; offset < part * parts; offset += part)
            require(clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &part, NULL, 0, NULL, NULL));
        require(clFinish(queue));
        double taken = milliseconds() - start;
        if (taken < best) best = taken;
    }
    return best;
}

int main(void) {
    cl_platform_id platform;
    require(clGetPlatformIDs(1, &platform, NULL));
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    // A handle that could not be made is null, which fails the next call that is checked.
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    require(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel scale = clCreateKernel(program, "scale", NULL), scramble = clCreateKernel(program, "scramble", NULL);
    cl_command_queue first = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffer = filled(first, PART * PARTS);

    double alone = fastest(first, scale, buffer, PART, PARTS);
    cl_command_queue second = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    double beside = fastest(first, scale, buffer, PART, PARTS), unordered = fastest(second, scale, buffer, PART, PARTS);
    printf("one queue: %.3f ms; beside a second: %.2f times that; out of order: %.2f times\n", alone, beside / alone,
           unordered / alone);

    double small = fastest(first, scramble, filled(first, FEW), FEW, 1);
    double large = fastest(first, scramble, filled(first, 64 << 20), FEW, 1);
    printf("%d floats: %.3f ms in a buffer of their own, %.3f ms in one of 256 MB\n", FEW, small, large);
}
