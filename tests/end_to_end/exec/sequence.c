// Builds the source in the first argument, and launches the kernels that the others name, in turn,
// with four work-items. Each gets a buffer of four ints that starts as 1, 2, 3, 4, a buffer of four
// that nobody wrote, and an SVM table of two pointers, to an int of 10 and one of 20. In place of a
// kernel, an argument may name one of the calls in `transfer`.
#define CL_TARGET_OPENCL_VERSION 300

#include <CL/cl.h>
#include <stdio.h>
#include <string.h>

static int transfer(const char *name, cl_command_queue queue, cl_mem from, cl_mem to) {
    size_t start[3] = {0}, inside[3] = {4, 1, 1}, region[3] = {4, 2, 1};
    int host[64] = {1, 2, 3, 4};
    if (!strcmp(name, "fill"))
        for (size_t at = 0; at < 16; at += 8) clEnqueueFillBuffer(queue, to, host, 4, at, 4, 0, NULL, NULL);
    else if (!strcmp(name, "wide_fill"))
        clEnqueueFillBuffer(queue, to, "0123456789abcdef", 16, 0, 16, 0, NULL, NULL);
    else if (!strcmp(name, "shift"))
        clEnqueueCopyBuffer(queue, to, to, 0, 8, 4, 0, NULL, NULL);
    else if (!strcmp(name, "copy"))
        clEnqueueCopyBufferRect(queue, from, to, start, start, region, 4, 0, 8, 0, 0, NULL, NULL);
    else if (!strcmp(name, "read"))
        clEnqueueReadBufferRect(queue, from, 1, start, inside, region, 8, 0, 16, 64, host, 0, NULL, NULL);
    else if (!strcmp(name, "write"))
        clEnqueueWriteBufferRect(queue, to, 1, start, inside, region, 8, 0, 16, 64, host, 0, NULL, NULL);
    else
        return 0;
    return 1;
}

int main(int argc, const char **argv) {
    cl_platform_id platform;
    cl_device_id device;
    size_t size = 4;
    int data[4] = {1, 2, 3, 4};
    if (argc < 2 || clGetPlatformIDs(1, &platform, NULL)) return 10;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 11;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &argv[1], NULL, NULL);
    if (clBuildProgram(program, 0, NULL, NULL, NULL, NULL)) return 12;

    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
    cl_mem unwritten = clCreateBuffer(context, 0, sizeof data, NULL, NULL);
    const cl_svm_mem_flags fine = CL_MEM_SVM_FINE_GRAIN_BUFFER;
    int **table = clSVMAlloc(context, fine, 2 * sizeof *table, 0);
    for (int i = 0; i < 2; i++) {
        table[i] = clSVMAlloc(context, fine, sizeof(int), 0);
        *table[i] = 10 * (i + 1);
    }
    for (int i = 2; i < argc; i++) {
        if (transfer(argv[i], queue, buffer, unwritten)) continue;
        cl_kernel kernel = clCreateKernel(program, argv[i], NULL);
        clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
        clSetKernelArg(kernel, 1, sizeof unwritten, &unwritten);
        clSetKernelArgSVMPointer(kernel, 2, table);
        clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 2 * sizeof *table, table);
        if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL)) return 13;
    }
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL);
    printf("%d %d %d %d; %d %d\n", data[0], data[1], data[2], data[3], *table[0], *table[1]);
    return 0;
}
