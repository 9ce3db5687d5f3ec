// An ordinary OpenCL program, whose kernel reads one element too many. docs/exec.md runs it.
#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000 };

static const char *source =
    "kernel void differences(global float *out, global const float *in) {\n"
    "  int i = get_global_id(0);\n"
    "  out[i] = in[i + 1] - in[i];\n"
    "}\n";

static void check(cl_int status, const char *step) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s: error %d\n", step, status);
        exit(10);
    }
}

int main(void) {
    float in[COUNT], out[COUNT];
    for (int i = 0; i < COUNT; i++) in[i] = i * i;

    cl_int status;
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL), "platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL), "device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "queue");

    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "program");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "build");
    cl_kernel kernel = clCreateKernel(program, "differences", &status);
    check(status, "kernel");

    cl_mem output = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof out, NULL, &status);
    check(status, "output");
    cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof in, in, &status);
    check(status, "input");
    check(clSetKernelArg(kernel, 0, sizeof output, &output), "argument 0");
    check(clSetKernelArg(kernel, 1, sizeof input, &input), "argument 1");

    size_t size = COUNT;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL), "launch");
    check(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof out, out, 0, NULL, NULL), "read");
    printf("%g %g %g ...\n", out[0], out[1], out[2]);
    return 0;
}
