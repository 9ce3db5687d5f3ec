// Times an empty launch with its wait on every OpenCL platform, and watches memory meanwhile.
//
//     cc -O2 bench/empty_launch.c -lOpenCL -o target/empty_launch && target/empty_launch [LAUNCHES]

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MAX_PLATFORMS = 16, WARM_UP = 10000, BATCH = 1000 };

#define CHECK(call) check(call, #call)

static void check(cl_int status, const char *call) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "%s gave %d\n", call, status);
    exit(1);
}

static double microseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static long resident_kib(void) {
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    check(!file || fscanf(file, "%*s %ld", &pages) != 1, "reading /proc/self/statm");
    fclose(file);
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

static void launch(cl_command_queue queue, cl_kernel kernel, long count) {
    for (size_t one = 1; count > 0; count--) {
        cl_event event;
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, &event));
        CHECK(clWaitForEvents(1, &event));
        CHECK(clReleaseEvent(event));
    }
}

static void measure(cl_platform_id platform, long batches) {
    const char *source = "kernel void empty() {}";
    char version[256];
    cl_device_id device;
    CHECK(clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof version, version, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    // A handle that could not be made is null, which fails the next call that is checked.
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "empty", NULL);
    launch(queue, kernel, WARM_UP);

    long resident = resident_kib();
    double best = 1e300, wall = 0, cpu = microseconds(CLOCK_PROCESS_CPUTIME_ID);
    for (long batch = 0; batch < batches; batch++) {
        double start = microseconds(CLOCK_MONOTONIC);
        launch(queue, kernel, BATCH);
        double taken = microseconds(CLOCK_MONOTONIC) - start;
        wall += taken;
        if (taken < best) best = taken;
    }
    cpu = microseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu;
    printf("| %.30s | %.2f | %.2f | %.2f | %ld |\n", version, best / BATCH, wall / BATCH / batches,
           cpu / BATCH / batches, resident_kib() - resident);
}

int main(int argc, char **argv) {
    long batches = (argc > 1 ? atol(argv[1]) : 1000000) / BATCH;
    if (batches < 1) return fprintf(stderr, "LAUNCHES must be at least %d\n", BATCH), 2;
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count;
    CHECK(clGetPlatformIDs(MAX_PLATFORMS, platforms, &count));
    puts("| platform | best batch, us | mean, us | CPU, us | memory grew, KiB |");
    puts("| --- | --- | --- | --- | --- |");
    for (cl_uint index = 0; index < count && index < MAX_PLATFORMS; index++)
        measure(platforms[index], batches);
}
