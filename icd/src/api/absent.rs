//! The functions of features that the device lacks. Each refuses as the specification says.

use super::{device, prelude::*};
use crate::core::{memory::Mem, program::Program};

const PIPES: &str = "the device has no pipes";
const GRAPHICS: &str = "the platform shares nothing with OpenGL or EGL";

/// Each row is a function's name, the check of its first argument, a letter for each argument
/// that it ignores, and its refusal. After `makes`, a further argument takes the status.
macro_rules! refusals {
    ($($style:ident $name:ident($lookup:expr $(, $ignored:ident)*) $code:ident $why:expr;)*) => {
        pub const fn install(table: &mut cl_icd::_cl_icd_dispatch) {$(
            table.$name = Some({
                refusals!(@$style stringify!($name), $($ignored)*; |first| {
                    $lookup(first)?;
                    refuse!($code, "{}", $why)
                });
                refusal
            });
        )*}
    };
    (@does $call:expr, $($ignored:ident)*; |$first:ident| $work:block) => {
        extern "C" fn refusal<$($ignored),*>($first: *mut c_void, $(_: $ignored),*) -> cl_int {
            status($call, || $work)
        }
    };
    (@makes $call:expr, $($ignored:ident)*; |$first:ident| $work:block) => {
        unsafe extern "C" fn refusal<$($ignored),*>(
            $first: *mut c_void,
            $(_: $ignored,)*
            code: *mut cl_int,
        ) -> *mut c_void {
            // SAFETY: `code` is null or writable.
            let code = unsafe { Out::new(code) };
            create($call, code, || $work)
        }
    };
}

refusals! {
    makes clCreatePipe(Context::lookup, B, C, D, E) CL_INVALID_OPERATION PIPES;
    does clGetPipeInfo(Mem::lookup, B, C, D, E) CL_INVALID_MEM_OBJECT PIPES;

    does clSetProgramReleaseCallback(Program::lookup, B, C) CL_INVALID_OPERATION
        "the device has no global destructors";
    makes clCreateProgramWithBuiltInKernels(Context::lookup, B, C, D) CL_INVALID_VALUE
        "the device has no built-in kernels";
    does clEnqueueNativeKernel(Queue::lookup, B, C, D, E, F, G, H, I, J) CL_INVALID_OPERATION
        "the device runs no native kernels";

    does clCreateSubDevicesEXT(device::lookup, B, C, D, E) CL_INVALID_VALUE
        "the device is partitioned by clCreateSubDevices";
    does clSetDefaultDeviceCommandQueue(Context::lookup, B, C) CL_INVALID_OPERATION
        "the device has no queues of its own";
    does clSetCommandQueueProperty(Queue::lookup, B, C, D) CL_INVALID_OPERATION
        "a queue's properties have been fixed since OpenCL 1.1";

    makes clCreateFromGLBuffer(Context::lookup, B, C) CL_INVALID_CONTEXT GRAPHICS;
    makes clCreateFromGLTexture(Context::lookup, B, C, D, E) CL_INVALID_CONTEXT GRAPHICS;
    makes clCreateFromGLTexture2D(Context::lookup, B, C, D, E) CL_INVALID_CONTEXT GRAPHICS;
    makes clCreateFromGLTexture3D(Context::lookup, B, C, D, E) CL_INVALID_CONTEXT GRAPHICS;
    makes clCreateFromGLRenderbuffer(Context::lookup, B, C) CL_INVALID_CONTEXT GRAPHICS;
    makes clCreateEventFromGLsyncKHR(Context::lookup, B) CL_INVALID_CONTEXT GRAPHICS;
    does clGetGLObjectInfo(Mem::lookup, B, C) CL_INVALID_GL_OBJECT GRAPHICS;
    does clGetGLTextureInfo(Mem::lookup, B, C, D, E) CL_INVALID_GL_OBJECT GRAPHICS;
    does clEnqueueAcquireGLObjects(Queue::lookup, B, C, D, E, F) CL_INVALID_CONTEXT GRAPHICS;
    does clEnqueueReleaseGLObjects(Queue::lookup, B, C, D, E, F) CL_INVALID_CONTEXT GRAPHICS;
    makes clCreateFromEGLImageKHR(Context::lookup, B, C, D, E) CL_INVALID_OPERATION GRAPHICS;
    makes clCreateEventFromEGLSyncKHR(Context::lookup, B, C) CL_INVALID_OPERATION GRAPHICS;
    does clEnqueueAcquireEGLObjectsKHR(Queue::lookup, B, C, D, E, F) CL_INVALID_OPERATION GRAPHICS;
    does clEnqueueReleaseEGLObjectsKHR(Queue::lookup, B, C, D, E, F) CL_INVALID_OPERATION GRAPHICS;
}

pub extern "C" fn get_gl_context_info(
    _properties: *const cl_context_properties,
    _name: cl_uint,
    _room: usize,
    _value: *mut c_void,
    _size: *mut usize,
) -> cl_int {
    status("clGetGLContextInfoKHR", || refuse!(CL_INVALID_OPERATION, "{GRAPHICS}"))
}
