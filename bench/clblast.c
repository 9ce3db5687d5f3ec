// Times some of CLBlast's routines on the first OpenCL device: the fastest of five calls each.
//
//     cc -O2 bench/clblast.c -o clblast -lclblast -lOpenCL && refkern exec --no-check -- ./clblast

#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIDE = 2048, ELEMENTS = SIDE * SIDE, ROUNDS = 5 };

static cl_command_queue queue;
static cl_mem a, b, c;

static CLBlastStatusCode multiply(size_t n) {
    return CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, n, n, n, 1, a, 0, n,
                        b, 0, n, 0, c, 0, n, &queue, NULL);
}
static CLBlastStatusCode sgemm_256(void) { return multiply(256); }
static CLBlastStatusCode sgemm_1024(void) { return multiply(1024); }
static CLBlastStatusCode sgemv(void) {
    return CLBlastSgemv(CLBlastLayoutRowMajor, CLBlastTransposeNo, SIDE, SIDE, 1, a, 0, SIDE, b, 0, 1, 0, c,
                        0, 1, &queue, NULL);
}
static CLBlastStatusCode saxpy(void) { return CLBlastSaxpy(ELEMENTS, 0.5f, a, 0, 1, c, 0, 1, &queue, NULL); }
static CLBlastStatusCode sdot(void) { return CLBlastSdot(ELEMENTS, c, 0, a, 0, 1, b, 0, 1, &queue, NULL); }
static CLBlastStatusCode somatcopy(void) {
    return CLBlastSomatcopy(CLBlastLayoutRowMajor, CLBlastTransposeYes, SIDE, SIDE, 1, a, 0, SIDE, c, 0, SIDE,
                            &queue, NULL);
}

static void require(int status, const char *what) {
    if (status != 0) {
        fprintf(stderr, "%s failed with status %d\n", what, status);
        exit(1);
    }
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void measure(const char *name, CLBlastStatusCode (*routine)(void)) {
    double fastest = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double start = milliseconds();
        require(routine(), name);
        require(clFinish(queue), name);
        double time = milliseconds() - start;
        if (round == 0 || time < fastest)
            fastest = time;
    }
    printf("%-10s %8.2f ms\n", name, fastest);
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    require(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    require(status, "clCreateContext");
    queue = clCreateCommandQueue(context, device, 0, &status);
    require(status, "clCreateCommandQueue");

    static float numbers[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++)
        numbers[i] = i % 17 - 8;
    cl_mem *buffers[] = {&a, &b, &c};
    for (int i = 0; i < 3; i++) {
        *buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, &status);
        require(status, "clCreateBuffer");
    }
    measure("sgemm 256", sgemm_256);
    measure("sgemm 1024", sgemm_1024);
    measure("sgemv", sgemv);
    measure("saxpy", saxpy);
    measure("sdot", sdot);
    measure("somatcopy", somatcopy);
}
