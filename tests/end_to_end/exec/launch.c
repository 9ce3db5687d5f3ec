// Describes the only platform, which must have USM, and runs the kernel `k` of the source in the
// first argument, with four work-items on a buffer of four zeros. A second argument names a
// hardship to bring about before the launch.
#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static int bring_about(const char *hardship) {
    const struct rlimit none = {0, 0};
    if (!strcmp(hardship, "no-file-size")) return setrlimit(RLIMIT_FSIZE, &none);
    if (!strcmp(hardship, "no-descriptors")) return setrlimit(RLIMIT_NOFILE, &none);
    if (!strcmp(hardship, "delete-files")) return system("rm \"$OCL_ICD_VENDORS\"/../records.jsonl");
    if (strcmp(hardship, "close-descriptors")) return -1;
    for (int descriptor = 3; descriptor < 1024; descriptor++) close(descriptor);
    return 0;
}

int main(int argc, const char **argv) {
    cl_uint platforms;
    cl_platform_id platform;
    cl_device_id device;
    cl_device_type type;
    size_t group_limit, size = 4;
    char name[100];
    int data[4] = {0};
    if (argc < 2 || clGetPlatformIDs(1, &platform, &platforms)) return 10;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 11;
    if (!clGetExtensionFunctionAddressForPlatform(platform, "clHostMemAllocINTEL")) return 13;
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof size, &group_limit, NULL);
    printf("%u platform: %s, %s, groups of %zu\n", platforms, name,
           type & CL_DEVICE_TYPE_GPU ? "gpu" : "cpu", group_limit);

    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &argv[1], NULL, NULL);
    if (clBuildProgram(program, 0, NULL, NULL, NULL, NULL)) return 12;
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    if (argc > 2 && bring_about(argv[2])) return 14;
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL);
    printf("%d %d %d %d\n", data[0], data[1], data[2], data[3]);
    return 0;
}
