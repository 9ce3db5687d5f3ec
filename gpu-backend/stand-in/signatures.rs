// The OpenCL functions that `ocl` declares. Two files include this table, each with a
// `signatures!` of its own: `build.rs` writes the forwarders from it, and `check.rs` has the
// compiler hold each row against `ocl`'s declaration.
//
// Two are left out. `forwarders.c` has `clGetPlatformIDs`. A hidden stand-in for
// `clGetExtensionFunctionAddress` would hide the one that refkern's own platform exports.

use std::ffi::{c_char, c_void};

/// A platform, a device, a context or any other OpenCL object.
type Handle = *mut c_void;
type ContextCallback = Option<extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;
type ObjectCallback = Option<extern "C" fn(Handle, *mut c_void)>;
type EventCallback = Option<extern "C" fn(Handle, i32, *mut c_void)>;
type FreeCallback = Option<extern "C" fn(Handle, u32, *const *const c_void, *mut c_void)>;
type NativeKernel = Option<extern "C" fn(*mut c_void)>;

signatures! {
    clGetPlatformInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clGetDeviceIDs(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
    clGetDeviceInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clCreateSubDevices(Handle, *const isize, u32, *mut Handle, *mut u32) -> i32;
    clRetainDevice(Handle) -> i32;
    clReleaseDevice(Handle) -> i32;
    clSetDefaultDeviceCommandQueue(Handle, Handle, Handle) -> i32;
    clGetDeviceAndHostTimer(Handle, *mut u64, *mut u64) -> i32;
    clGetHostTimer(Handle, *mut u64) -> i32;
    clCreateContext(*const isize, u32, *const Handle, ContextCallback, *mut c_void,
        *mut i32) -> Handle;
    clCreateContextFromType(*const isize, u64, ContextCallback, *mut c_void, *mut i32) -> Handle;
    clRetainContext(Handle) -> i32;
    clReleaseContext(Handle) -> i32;
    clGetContextInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clCreateCommandQueue(Handle, Handle, u64, *mut i32) -> Handle;
    clCreateCommandQueueWithProperties(Handle, Handle, *const u64, *mut i32) -> Handle;
    clRetainCommandQueue(Handle) -> i32;
    clReleaseCommandQueue(Handle) -> i32;
    clGetCommandQueueInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clCreateBuffer(Handle, u64, usize, *mut c_void, *mut i32) -> Handle;
    clCreateSubBuffer(Handle, u64, u32, *const c_void, *mut i32) -> Handle;
    clCreateImage2D(Handle, u64, *mut cl_image_format, usize, usize, usize, *mut c_void,
        *mut i32) -> Handle;
    clCreateImage3D(Handle, u64, *mut cl_image_format, usize, usize, usize, usize, usize,
        *mut c_void, *mut i32) -> Handle;
    clCreateImage(Handle, u64, *const cl_image_format, *const cl_image_desc, *mut c_void,
        *mut i32) -> Handle;
    clCreatePipe(Handle, u64, u32, u32, *const isize, *mut i32) -> Handle;
    clRetainMemObject(Handle) -> i32;
    clReleaseMemObject(Handle) -> i32;
    clGetSupportedImageFormats(Handle, u64, u32, u32, *mut cl_image_format, *mut u32) -> i32;
    clGetMemObjectInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clGetImageInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clGetPipeInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clSetMemObjectDestructorCallback(Handle, ObjectCallback, *mut c_void) -> i32;
    clSVMAlloc(Handle, u64, usize, u32) -> *mut c_void;
    clSVMFree(Handle, *mut c_void) -> ();
    clCreateSampler(Handle, u32, u32, u32, *mut i32) -> Handle;
    clCreateSamplerWithProperties(Handle, *const u64, *mut i32) -> Handle;
    clRetainSampler(Handle) -> i32;
    clReleaseSampler(Handle) -> i32;
    clGetSamplerInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clCreateProgramWithSource(Handle, u32, *const *const c_char, *const usize, *mut i32) -> Handle;
    clCreateProgramWithBinary(Handle, u32, *const Handle, *const usize, *const *const u8, *mut i32,
        *mut i32) -> Handle;
    clCreateProgramWithBuiltInKernels(Handle, u32, *const Handle, *const char, *mut i32) -> Handle;
    clCreateProgramWithIL(Handle, *const c_void, usize, *mut i32) -> Handle;
    clRetainProgram(Handle) -> i32;
    clReleaseProgram(Handle) -> i32;
    clBuildProgram(Handle, u32, *const Handle, *const c_char, ObjectCallback, *mut c_void) -> i32;
    clUnloadCompiler() -> i32;
    clCompileProgram(Handle, u32, *const Handle, *const c_char, u32, *const Handle,
        *const *const c_char, ObjectCallback, *mut c_void) -> i32;
    clLinkProgram(Handle, u32, *const Handle, *const c_char, u32, *const Handle, ObjectCallback,
        *mut c_void, *mut i32) -> Handle;
    clGetProgramInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clGetProgramBuildInfo(Handle, Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clCreateKernel(Handle, *const c_char, *mut i32) -> Handle;
    clCreateKernelsInProgram(Handle, u32, *mut Handle, *mut u32) -> i32;
    clCloneKernel(Handle, *mut i32) -> Handle;
    clRetainKernel(Handle) -> i32;
    clReleaseKernel(Handle) -> i32;
    clSetKernelArg(Handle, u32, usize, *const c_void) -> i32;
    clSetKernelArgSVMPointer(Handle, u32, *const c_void) -> i32;
    clSetKernelExecInfo(Handle, u32, usize, *const c_void) -> i32;
    clGetKernelInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clGetKernelArgInfo(Handle, u32, u32, usize, *mut c_void, *mut usize) -> i32;
    clGetKernelWorkGroupInfo(Handle, Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clGetKernelSubGroupInfo(Handle, Handle, u32, usize, *const c_void, usize, *mut c_void,
        *mut usize) -> i32;
    clWaitForEvents(u32, *const Handle) -> i32;
    clGetEventInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clCreateUserEvent(Handle, *mut i32) -> Handle;
    clRetainEvent(Handle) -> i32;
    clReleaseEvent(Handle) -> i32;
    clSetUserEventStatus(Handle, i32) -> i32;
    clSetEventCallback(Handle, i32, EventCallback, *mut c_void) -> i32;
    clGetEventProfilingInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clFlush(Handle) -> i32;
    clFinish(Handle) -> i32;
    clEnqueueReadBuffer(Handle, Handle, u32, usize, usize, *mut c_void, u32, *const Handle,
        *mut Handle) -> i32;
    clEnqueueReadBufferRect(Handle, Handle, u32, *const usize, *const usize, *const usize, usize,
        usize, usize, usize, *mut c_void, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueWriteBuffer(Handle, Handle, u32, usize, usize, *const c_void, u32, *const Handle,
        *mut Handle) -> i32;
    clEnqueueWriteBufferRect(Handle, Handle, u32, *const usize, *const usize, *const usize, usize,
        usize, usize, usize, *const c_void, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueFillBuffer(Handle, Handle, *const c_void, usize, usize, usize, u32, *const Handle,
        *mut Handle) -> i32;
    clEnqueueCopyBuffer(Handle, Handle, Handle, usize, usize, usize, u32, *const Handle,
        *mut Handle) -> i32;
    clEnqueueCopyBufferRect(Handle, Handle, Handle, *const usize, *const usize, *const usize, usize,
        usize, usize, usize, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueReadImage(Handle, Handle, u32, *const usize, *const usize, usize, usize, *mut c_void,
        u32, *const Handle, *mut Handle) -> i32;
    clEnqueueWriteImage(Handle, Handle, u32, *const usize, *const usize, usize, usize,
        *const c_void, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueFillImage(Handle, Handle, *const c_void, *const usize, *const usize, u32,
        *const Handle, *mut Handle) -> i32;
    clEnqueueCopyImage(Handle, Handle, Handle, *const usize, *const usize, *const usize, u32,
        *const Handle, *mut Handle) -> i32;
    clEnqueueCopyImageToBuffer(Handle, Handle, Handle, *const usize, *const usize, usize, u32,
        *const Handle, *mut Handle) -> i32;
    clEnqueueCopyBufferToImage(Handle, Handle, Handle, usize, *const usize, *const usize, u32,
        *const Handle, *mut Handle) -> i32;
    clEnqueueMapBuffer(Handle, Handle, u32, u64, usize, usize, u32, *const Handle, *mut Handle,
        *mut i32) -> *mut c_void;
    clEnqueueMapImage(Handle, Handle, u32, u64, *const usize, *const usize, *mut usize, *mut usize,
        u32, *const Handle, *mut Handle, *mut i32) -> *mut c_void;
    clEnqueueUnmapMemObject(Handle, Handle, *mut c_void, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueMigrateMemObjects(Handle, u32, *const Handle, u64, u32, *const Handle,
        *mut Handle) -> i32;
    clEnqueueNDRangeKernel(Handle, Handle, u32, *const usize, *const usize, *const usize, u32,
        *const Handle, *mut Handle) -> i32;
    clEnqueueTask(Handle, Handle, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueNativeKernel(Handle, NativeKernel, *mut c_void, usize, u32, *const Handle,
        *const *const c_void, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueMarker(Handle, *mut Handle) -> i32;
    clEnqueueMarkerWithWaitList(Handle, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueWaitForEvents(Handle, u32, *mut Handle) -> i32;
    clEnqueueBarrierWithWaitList(Handle, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueSVMFree(Handle, u32, *const *const c_void, FreeCallback, *mut c_void, u32,
        *const Handle, *mut Handle) -> i32;
    clEnqueueSVMMemcpy(Handle, u32, *mut c_void, *const c_void, usize, u32, *const Handle,
        *mut Handle) -> i32;
    clEnqueueSVMMemFill(Handle, *mut c_void, *const c_void, usize, usize, u32, *const Handle,
        *mut Handle) -> i32;
    clEnqueueSVMMap(Handle, u32, u64, *mut c_void, usize, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueSVMUnmap(Handle, *mut c_void, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueSVMMigrateMem(Handle, u32, *const *const c_void, *const usize, u64, u32, *const Handle,
        *mut Handle) -> i32;
    clEnqueueBarrier(Handle) -> i32;
    clGetExtensionFunctionAddressForPlatform(Handle, *const c_char) -> *mut c_void;
    clCreateFromGLBuffer(Handle, u64, u32, *mut i32) -> Handle;
    clCreateFromGLTexture(Handle, u64, u32, i32, u32, *mut i32) -> Handle;
    clGetGLObjectInfo(Handle, *mut u32, *mut u32) -> i32;
    clGetGLTextureInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clCreateFromGLRenderbuffer(Handle, u64, u32, *mut i32) -> Handle;
    clEnqueueAcquireGLObjects(Handle, u32, *const Handle, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueReleaseGLObjects(Handle, u32, *const Handle, u32, *const Handle, *mut Handle) -> i32;
    clGetGLContextInfoKHR(*const isize, u32, usize, *mut c_void, *mut usize) -> i32;
    clCreateFromGLTexture2D(Handle, u64, u32, i32, u32, *mut i32) -> Handle;
    clCreateFromGLTexture3D(Handle, u64, u32, i32, u32, *mut i32) -> Handle;
}
