//! Stands in for the OpenCL library at link time.
//!
//! `ocl` asks the linker for `libOpenCL`, yet refkern must build and start where there is none. So
//! this makes a static library of that name, whose functions look for the real one when called.

use std::{env, error::Error, fs, path::Path};

// Each function is listed with its count of parameters, which are all integers or pointers.

/// Functions that return a status.
const RETURN_STATUS: &str = "GetPlatformInfo/5 GetDeviceIDs/5 GetDeviceInfo/5
    CreateSubDevices/5 RetainDevice/1 ReleaseDevice/1 SetDefaultDeviceCommandQueue/3
    GetDeviceAndHostTimer/3 GetHostTimer/2 RetainContext/1 ReleaseContext/1 GetContextInfo/5
    RetainCommandQueue/1 ReleaseCommandQueue/1 GetCommandQueueInfo/5 RetainMemObject/1
    ReleaseMemObject/1 GetSupportedImageFormats/6 GetMemObjectInfo/5 GetImageInfo/5
    GetPipeInfo/5 SetMemObjectDestructorCallback/3 RetainSampler/1 ReleaseSampler/1
    GetSamplerInfo/5 RetainProgram/1 ReleaseProgram/1 BuildProgram/6 UnloadCompiler/0
    CompileProgram/9 GetProgramInfo/5 GetProgramBuildInfo/6 CreateKernelsInProgram/4
    RetainKernel/1 ReleaseKernel/1 SetKernelArg/4 SetKernelArgSVMPointer/3 SetKernelExecInfo/4
    GetKernelInfo/5 GetKernelArgInfo/6 GetKernelWorkGroupInfo/6 GetKernelSubGroupInfo/8
    WaitForEvents/2 GetEventInfo/5 RetainEvent/1 ReleaseEvent/1 SetUserEventStatus/2
    SetEventCallback/4 GetEventProfilingInfo/5 Flush/1 Finish/1 EnqueueReadBuffer/9
    EnqueueReadBufferRect/14 EnqueueWriteBuffer/9 EnqueueWriteBufferRect/14 EnqueueFillBuffer/9
    EnqueueCopyBuffer/9 EnqueueCopyBufferRect/13 EnqueueReadImage/11 EnqueueWriteImage/11
    EnqueueFillImage/8 EnqueueCopyImage/9 EnqueueCopyImageToBuffer/9 EnqueueCopyBufferToImage/9
    EnqueueUnmapMemObject/6 EnqueueMigrateMemObjects/7 EnqueueNDRangeKernel/9 EnqueueTask/5
    EnqueueNativeKernel/10 EnqueueMarker/2 EnqueueMarkerWithWaitList/4 EnqueueWaitForEvents/3
    EnqueueBarrierWithWaitList/4 EnqueueSVMFree/8 EnqueueSVMMemcpy/8 EnqueueSVMMemFill/8
    EnqueueSVMMap/8 EnqueueSVMUnmap/5 EnqueueSVMMigrateMem/8 EnqueueBarrier/1 GetGLObjectInfo/3
    GetGLTextureInfo/5 EnqueueAcquireGLObjects/6 EnqueueReleaseGLObjects/6 GetGLContextInfoKHR/5";

/// Functions that give their status through their last parameter.
const STORE_STATUS: &str = "CreateContext/6 CreateContextFromType/5 CreateCommandQueue/4
    CreateCommandQueueWithProperties/4 CreateBuffer/5 CreateSubBuffer/5 CreateImage2D/8
    CreateImage3D/10 CreateImage/6 CreatePipe/6 CreateSampler/5 CreateSamplerWithProperties/3
    CreateProgramWithSource/5 CreateProgramWithBinary/7 CreateProgramWithBuiltInKernels/5
    CreateProgramWithIL/4 LinkProgram/9 CreateKernel/3 CloneKernel/2 CreateUserEvent/2
    EnqueueMapBuffer/10 EnqueueMapImage/12 CreateFromGLBuffer/4 CreateFromGLTexture/6
    CreateFromGLRenderbuffer/4 CreateFromGLTexture2D/6 CreateFromGLTexture3D/6";

/// Functions that have no status. `ocl` never calls `clGetExtensionFunctionAddress`, and a hidden
/// stand-in for it would hide the one that refkern's own platform exports.
const NO_STATUS: &str = "SVMAlloc/4 SVMFree/2 GetExtensionFunctionAddressForPlatform/2";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=forwarders.c");
    // OpenCL is part of macOS.
    if env::var("CARGO_CFG_TARGET_OS")? == "macos" {
        return Ok(());
    }
    let mut source = fs::read_to_string("forwarders.c")?;
    let families = [("RETURN", RETURN_STATUS), ("STORE", STORE_STATUS), ("NO", NO_STATUS)];
    for (family, functions) in families {
        for (name, count) in functions.split_whitespace().filter_map(|f| f.split_once('/')) {
            let args: Vec<String> = (0..count.parse::<u8>()?).map(|i| format!("a{i}")).collect();
            let params: Vec<String> = args.iter().map(|arg| format!("word {arg}")).collect();
            let params = if args.is_empty() { "void".to_owned() } else { params.join(", ") };
            let (last, args) = (args.last().map_or("0", String::as_str), args.join(", "));
            source +=
                &format!("FORWARD(cl{name}, ({params}), ({args}), {family}_STATUS({last}))\n");
        }
    }
    let path = Path::new(&env::var("OUT_DIR")?).join("forwarders.c");
    fs::write(&path, source)?;
    cc::Build::new().file(path).try_compile("OpenCL")?;
    Ok(())
}
