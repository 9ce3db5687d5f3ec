// cc -o show this_file.c -lOpenCL && ./show [part of a platform's name]
// The status is 1 if the failure shows, 0 if it does not, and 2 if there is no such device.
#define CL_TARGET_OPENCL_VERSION 210
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_int error;
#define OK(call) if ((error = (call)) != CL_SUCCESS) printf("line %d: error %d\n", __LINE__, error), exit(1)
#define MADE(call) call; OK(error)

static cl_device_id find_device(const char *wanted) {
    cl_platform_id platforms[16];
    cl_uint count = 0;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && i < 16; i++) {
        char name[256] = "";
        cl_device_id device;
        clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (strstr(name, wanted) && !clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL))
            return device;
    }
    printf("no platform's name has \"%s\"\n", wanted);
    exit(2);
}

static cl_kernel build(cl_program program, cl_device_id device, const char *options, const char *name) {
    static char log[1 << 16];
    if ((error = clBuildProgram(program, 1, &device, options, NULL, NULL)) != CL_SUCCESS) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        printf("the build failed with error %d\n%s\n", error, log);
        exit(1);
    }
    cl_kernel kernel = MADE(clCreateKernel(program, name, &error));
    return kernel;
}
