// An OpenCL loader that goes wrong as FAULT says, and otherwise calls the real one, which REAL names.
#define CL_TARGET_OPENCL_VERSION 300

#include <CL/cl.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(dlopen(getenv("REAL"), RTLD_NOW), #name))

static int has(const char *fault) { return !strcmp(getenv("FAULT"), fault); }

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dims, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint count,
                              const cl_event *after, cl_event *event) {
    if (has("crash")) abort();
    if (has("hang")) pause();
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dims, offset, global, local, count, after, event);
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                               const size_t *to_origin, const size_t *region, size_t from_row,
                               size_t from_slice, size_t to_row, size_t to_slice, cl_uint count,
                               const cl_event *after, cl_event *event) {
    if (has("pitch")) to_row = from_row, to_slice = from_slice;
    return REAL(clEnqueueCopyBufferRect)(queue, from, to, from_origin, to_origin, region, from_row,
                                         from_slice, to_row, to_slice, count, after, event);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem to, const void *pattern, size_t len, size_t offset,
                           size_t size, cl_uint count, const cl_event *after, cl_event *event) {
    if (has("pattern") && len > 8) len = 8;
    return REAL(clEnqueueFillBuffer)(queue, to, pattern, len, offset, size, count, after, event);
}
