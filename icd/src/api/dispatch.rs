//! How the loader finds our functions.
//!
//! Only two symbols are exported. A core name would capture the calls that other libraries in the
//! process make to the loader. Nothing here uses the two, since the loader's symbol of the same
//! name may take their place; what they call is never inlined, lest it be merged with them.

use std::ffi::CStr;

use opencl_sys::cl_icd::_cl_icd_dispatch;

use super::{
    absent, buffer, build, context, device, event, il, image, kernel, launch, map, partition,
    platform, prelude::*, program, queue, rect, sampler, sub_groups, svm, transfer, usm, variable,
};

/// Only Direct3D's entries, and those of later versions, are left null.
pub static DISPATCH: _cl_icd_dispatch = {
    // SAFETY: every entry is an optional function or a pointer, for which zero is null.
    let mut table: _cl_icd_dispatch = unsafe { std::mem::zeroed() };
    table.clGetPlatformIDs = Some(platform::get_ids);
    table.clGetPlatformInfo = Some(platform::get_info);
    table.clGetDeviceIDs = Some(platform::get_device_ids);
    table.clUnloadCompiler = Some(platform::unload_compiler);
    table.clUnloadPlatformCompiler = Some(platform::unload_platform_compiler);
    table.clGetExtensionFunctionAddress = Some(extension);
    table.clGetExtensionFunctionAddressForPlatform = Some(extension_of_platform);

    table.clGetDeviceInfo = Some(device::get_info);
    table.clCreateSubDevices = Some(partition::create_sub_devices);
    table.clRetainDevice = Some(device::retain);
    table.clRetainDeviceEXT = Some(device::retain);
    table.clReleaseDevice = Some(device::release);
    table.clReleaseDeviceEXT = Some(device::release);
    table.clGetDeviceAndHostTimer = Some(device::get_both_timers);
    table.clGetHostTimer = Some(device::get_host_timer);

    table.clCreateContext = Some(context::create_for_devices);
    table.clCreateContextFromType = Some(context::create_from_type);
    table.clRetainContext = Some(context::retain);
    table.clReleaseContext = Some(context::release);
    table.clGetContextInfo = Some(context::get_info);
    table.clSetContextDestructorCallback = Some(context::set_destructor);

    table.clCreateCommandQueue = Some(queue::create_with_flags);
    table.clCreateCommandQueueWithProperties = Some(queue::create_with_properties);
    table.clRetainCommandQueue = Some(queue::retain);
    table.clReleaseCommandQueue = Some(queue::release);
    table.clGetCommandQueueInfo = Some(queue::get_info);
    table.clFlush = Some(queue::flush);
    table.clFinish = Some(queue::finish);
    table.clEnqueueMarker = Some(queue::marker);
    table.clEnqueueMarkerWithWaitList = Some(queue::marker_with_list);
    table.clEnqueueBarrier = Some(queue::barrier);
    table.clEnqueueBarrierWithWaitList = Some(queue::barrier_with_list);
    table.clEnqueueWaitForEvents = Some(queue::wait_for_events);

    table.clCreateUserEvent = Some(event::create_user);
    table.clSetUserEventStatus = Some(event::set_user_status);
    table.clRetainEvent = Some(event::retain);
    table.clReleaseEvent = Some(event::release);
    table.clWaitForEvents = Some(event::wait);
    table.clSetEventCallback = Some(event::set_callback);
    table.clGetEventInfo = Some(event::get_info);
    table.clGetEventProfilingInfo = Some(event::get_profiling_info);

    table.clCreateBuffer = Some(buffer::create_plain);
    table.clCreateBufferWithProperties = Some(buffer::create_with_properties);
    table.clCreateSubBuffer = Some(buffer::create_sub_buffer);
    table.clRetainMemObject = Some(buffer::retain);
    table.clReleaseMemObject = Some(buffer::release);
    table.clGetMemObjectInfo = Some(buffer::get_info);
    table.clSetMemObjectDestructorCallback = Some(buffer::set_destructor);
    table.clEnqueueReadBuffer = Some(transfer::read);
    table.clEnqueueWriteBuffer = Some(transfer::write);
    table.clEnqueueCopyBuffer = Some(transfer::copy);
    table.clEnqueueFillBuffer = Some(transfer::fill);
    table.clEnqueueMigrateMemObjects = Some(transfer::migrate);
    table.clEnqueueReadBufferRect = Some(rect::read);
    table.clEnqueueWriteBufferRect = Some(rect::write);
    table.clEnqueueCopyBufferRect = Some(rect::copy);
    table.clEnqueueMapBuffer = Some(map::map);
    table.clEnqueueUnmapMemObject = Some(map::unmap);

    table.clCreateImage = Some(image::create::plain);
    table.clCreateImageWithProperties = Some(image::create::with_properties);
    table.clCreateImage2D = Some(image::create::in_2d);
    table.clCreateImage3D = Some(image::create::in_3d);
    table.clGetSupportedImageFormats = Some(image::formats::get_supported);
    table.clGetImageInfo = Some(image::info::get);
    table.clEnqueueReadImage = Some(image::commands::read);
    table.clEnqueueWriteImage = Some(image::commands::write);
    table.clEnqueueCopyImage = Some(image::commands::copy);
    table.clEnqueueCopyImageToBuffer = Some(image::commands::copy_to_buffer);
    table.clEnqueueCopyBufferToImage = Some(image::commands::copy_from_buffer);
    table.clEnqueueFillImage = Some(image::commands::fill);
    table.clEnqueueMapImage = Some(image::commands::map);

    table.clCreateSampler = Some(sampler::create_plain);
    table.clCreateSamplerWithProperties = Some(sampler::create_with_properties);
    table.clRetainSampler = Some(sampler::retain);
    table.clReleaseSampler = Some(sampler::release);
    table.clGetSamplerInfo = Some(sampler::get_info);

    table.clSVMAlloc = Some(svm::allocate);
    table.clSVMFree = Some(svm::free);
    table.clEnqueueSVMFree = Some(svm::enqueue_free);
    table.clEnqueueSVMMemcpy = Some(svm::memcpy);
    table.clEnqueueSVMMemFill = Some(svm::fill);
    table.clEnqueueSVMMap = Some(svm::map);
    table.clEnqueueSVMUnmap = Some(svm::unmap);
    table.clEnqueueSVMMigrateMem = Some(svm::migrate);

    table.clCreateProgramWithSource = Some(program::create_with_source);
    table.clCreateProgramWithBinary = Some(program::create_with_binary);
    table.clCreateProgramWithIL = Some(il::create_program);
    table.clSetProgramSpecializationConstant = Some(il::set_constant);
    table.clRetainProgram = Some(program::retain);
    table.clReleaseProgram = Some(program::release);
    table.clGetProgramInfo = Some(program::get_info);
    table.clGetProgramBuildInfo = Some(program::get_build_info);
    table.clBuildProgram = Some(build::build);
    table.clCompileProgram = Some(build::compile);
    table.clLinkProgram = Some(build::link);

    table.clCreateKernel = Some(kernel::create_one);
    table.clCreateKernelsInProgram = Some(kernel::create_all);
    table.clCloneKernel = Some(kernel::duplicate);
    table.clRetainKernel = Some(kernel::retain);
    table.clReleaseKernel = Some(kernel::release);
    table.clGetKernelInfo = Some(kernel::get_info);
    table.clGetKernelArgInfo = Some(kernel::get_arg_info);
    table.clGetKernelWorkGroupInfo = Some(kernel::get_work_group_info);
    table.clGetKernelSubGroupInfo = Some(sub_groups::get_info);
    table.clGetKernelSubGroupInfoKHR = Some(sub_groups::get_info);
    table.clSetKernelArg = Some(launch::set_arg);
    table.clSetKernelArgSVMPointer = Some(launch::set_svm_arg);
    table.clSetKernelExecInfo = Some(launch::set_exec_info);
    table.clEnqueueNDRangeKernel = Some(launch::nd_range);
    table.clEnqueueTask = Some(launch::task);

    table.clGetGLContextInfoKHR = Some(absent::get_gl_context_info);
    absent::install(&mut table);
    table
};

/// How the loader and programs find a function that is not in the table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: the two functions have one contract.
    unsafe { extension(name) }
}

#[inline(never)]
unsafe extern "C" fn extension(name: *const c_char) -> *mut c_void {
    if name.is_null() {
        return ptr::null_mut();
    }
    // SAFETY: `name` ends with NUL.
    match unsafe { CStr::from_ptr(name) }.to_bytes() {
        b"clIcdGetPlatformIDsKHR" => platform::get_ids as _,
        b"clGetPlatformInfo" => platform::get_info as _,
        b"clCreateProgramWithILKHR" => il::create_program as _,
        b"clSetProgramSpecializationConstant" => il::set_constant as _,
        b"clEnqueueReadGlobalVariableINTEL" => variable::read as _,
        b"clEnqueueWriteGlobalVariableINTEL" => variable::write as _,
        b"clGetKernelSubGroupInfoKHR" => sub_groups::get_info as _,
        b"clSetKernelArgDevicePointerEXT" => launch::set_address_arg as _,
        b"clHostMemAllocINTEL" => usm::allocate_host as _,
        b"clDeviceMemAllocINTEL" => usm::allocate_device as _,
        b"clSharedMemAllocINTEL" => usm::allocate_shared as _,
        b"clMemFreeINTEL" => usm::free as _,
        b"clMemBlockingFreeINTEL" => usm::blocking_free as _,
        b"clGetMemAllocInfoINTEL" => usm::get_info as _,
        b"clSetKernelArgMemPointerINTEL" => launch::set_usm_arg as _,
        b"clEnqueueMemcpyINTEL" => usm::memcpy as _,
        b"clEnqueueMemFillINTEL" => usm::fill as _,
        b"clEnqueueMemsetINTEL" => usm::memset as _,
        b"clEnqueueMigrateMemINTEL" => usm::migrate as _,
        b"clEnqueueMemAdviseINTEL" => usm::advise as _,
        _ => ptr::null_mut(),
    }
}

unsafe extern "C" fn extension_of_platform(
    platform: cl_platform_id,
    name: *const c_char,
) -> *mut c_void {
    // SAFETY: `name` is null or ends with NUL.
    if platform == platform::PLATFORM.raw() { unsafe { extension(name) } } else { ptr::null_mut() }
}
