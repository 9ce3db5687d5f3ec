//! Finding devices, and what they can do.

use std::{ffi::c_void, ptr, sync::Mutex};

use ocl::ffi::{self, cl_int};
use refkern_runtime::{DeviceInfo, DeviceKind, Error, ErrorKind, FloatSupport, Result};

use super::{
    api::{Answer, Owned, check, create, query},
    image,
};

/// From `cl_khr_fp16`.
const CL_DEVICE_HALF_FP_CONFIG: u32 = 0x1033;

/// A device of some platform. Neither is ever released.
pub(super) struct Found {
    pub platform: ffi::cl_platform_id,
    pub device: ffi::cl_device_id,
    pub info: DeviceInfo,
    /// Where PoCL has its short name.
    platform_version: String,
}

// SAFETY: OpenCL's objects belong to no thread.
unsafe impl Send for Found {}

impl Found {
    /// Makes a context, and learns from it which formats of images the device has.
    pub fn open(&mut self) -> Result<Owned> {
        let properties = [ffi::CL_CONTEXT_PLATFORM as isize, self.platform as isize, 0];
        // SAFETY: the properties end with 0, and the one device is the platform's.
        let context = unsafe {
            create!(
                clCreateContext(properties.as_ptr(), 1, &self.device, None, ptr::null_mut()),
                clReleaseContext
            )
        }?;
        self.info.images.iter_mut().for_each(|limits| limits.formats = image::formats(&context));
        Ok(context)
    }
}

/// Every device, in the loader's order.
pub(super) fn all() -> Result<Vec<Found>> {
    // PoCL's first look at its devices is not thread-safe.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    let mut found = Vec::new();
    // SAFETY: `list` passes room for as many platforms as it says.
    let platforms =
        list("clGetPlatformIDs", |n, ids, count| unsafe { ffi::clGetPlatformIDs(n, ids, count) })?;
    for platform in platforms {
        // SAFETY: likewise, and the platform is the loader's own.
        let devices = list("clGetDeviceIDs", |n, ids, count| unsafe {
            ffi::clGetDeviceIDs(platform, ffi::CL_DEVICE_TYPE_ALL, n, ids, count)
        });
        // A platform with no hardware, or a broken one, must not hide the others.
        for device in devices.unwrap_or_default() {
            found.push(describe(platform, device)?);
        }
    }
    Ok(found)
}

/// The first device that is `gpu`, `opencl`, or has `name` in its own or its platform's name.
pub(super) fn find(name: &str) -> Result<Found> {
    let mut devices = all()?;
    let wanted = name.to_lowercase();
    let fits = |found: &Found| match wanted.as_str() {
        "" => false,
        "opencl" => true,
        "gpu" => found.info.kind == DeviceKind::Gpu,
        _ => [&found.info.name, &found.info.platform, &found.platform_version]
            .iter()
            .any(|name| name.to_lowercase().contains(&wanted)),
    };
    if let Some(first) = devices.iter().position(fits) {
        return Ok(devices.swap_remove(first));
    }
    let names: Vec<_> =
        devices.iter().map(|d| format!("`{}` of `{}`", d.info.name, d.info.platform)).collect();
    let known = match names.is_empty() {
        true => "no OpenCL driver with a device is installed".to_owned(),
        false => format!("there is only {}", names.join(", ")),
    };
    Err(Error::new(ErrorKind::NoDevice, format!("no OpenCL device fits `{name}`: {known}")))
}

fn list(
    function: &str,
    get: impl Fn(u32, *mut *mut c_void, *mut u32) -> cl_int,
) -> Result<Vec<*mut c_void>> {
    let mut count = 0;
    check(function, get(0, ptr::null_mut(), &mut count))?;
    let mut ids = vec![ptr::null_mut(); count as usize];
    if count > 0 {
        check(function, get(count, ids.as_mut_ptr(), ptr::null_mut()))?;
    }
    Ok(ids)
}

pub(super) fn ask(device: ffi::cl_device_id, what: u32) -> Result<Answer> {
    // SAFETY: the device is one that the loader listed.
    unsafe { query!(clGetDeviceInfo(device, what)) }
}

fn describe(platform: ffi::cl_platform_id, device: ffi::cl_device_id) -> Result<Found> {
    // SAFETY: the platform is one that the loader listed.
    let ask_platform = |what| unsafe { query!(clGetPlatformInfo(platform, what)) };
    let number = |what| ask(device, what).map(|answer| answer.number());
    let kind = match number(ffi::CL_DEVICE_TYPE)? {
        // Oclgrind claims to be of every type.
        bits if bits & ffi::CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
        bits if bits & ffi::CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
        _ => DeviceKind::Other,
    };
    let mut info = DeviceInfo::new(ask(device, ffi::CL_DEVICE_NAME)?.text(), kind);
    info.platform = ask_platform(ffi::CL_PLATFORM_NAME)?.text();
    info.driver = ask(device, ffi::CL_DRIVER_VERSION)?.text();
    info.compute_units = number(ffi::CL_DEVICE_MAX_COMPUTE_UNITS)? as u32;
    info.max_group_size = number(ffi::CL_DEVICE_MAX_WORK_GROUP_SIZE)?;
    let sizes = ask(device, ffi::CL_DEVICE_MAX_WORK_ITEM_SIZES)?.sizes();
    info.max_local_size = std::array::from_fn(|d| sizes.get(d).copied().unwrap_or(1));
    info.max_local_bytes = number(ffi::CL_DEVICE_LOCAL_MEM_SIZE)?;
    info.max_constant_bytes = number(ffi::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)?;
    info.max_constant_args = number(ffi::CL_DEVICE_MAX_CONSTANT_ARGS)?;
    info.max_parameter_bytes = number(ffi::CL_DEVICE_MAX_PARAMETER_SIZE)?;
    info.is_embedded = ask(device, ffi::CL_DEVICE_PROFILE)?.text() == "EMBEDDED_PROFILE";
    info.max_allocation_bytes = number(ffi::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?;
    // Before OpenCL 2.0 the question itself is an error.
    let svm = number(ffi::CL_DEVICE_SVM_CAPABILITIES).unwrap_or(0);
    info.has_addresses = svm & ffi::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER != 0;
    let extensions = ask(device, ffi::CL_DEVICE_EXTENSIONS)?.text();
    info.extensions = extensions.split_whitespace().map(str::to_owned).collect();
    let optional = |extension, what| match info.has_extension(extension) {
        true => Some(float_support(number(what).unwrap_or(0))),
        false => None,
    };
    (info.half, info.double) = (
        optional("cl_khr_fp16", CL_DEVICE_HALF_FP_CONFIG),
        optional("cl_khr_fp64", ffi::CL_DEVICE_DOUBLE_FP_CONFIG),
    );
    info.double.iter_mut().for_each(|double| double.exact_divide_sqrt = true);
    info.single = float_support(number(ffi::CL_DEVICE_SINGLE_FP_CONFIG)?);
    info.images = image::limits(device);
    super::language::describe(device, &mut info);
    let platform_version = ask_platform(ffi::CL_PLATFORM_VERSION)?.text();
    Ok(Found { platform, device, info, platform_version })
}

fn float_support(bits: u64) -> FloatSupport {
    let mut support = FloatSupport::default();
    support.subnormals = bits & ffi::CL_FP_DENORM != 0;
    support.exact_divide_sqrt = bits & ffi::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
    support.fma = bits & ffi::CL_FP_FMA != 0;
    support.rounds_to_nearest = bits & ffi::CL_FP_ROUND_TO_NEAREST != 0;
    support.infinities_and_nan = bits & ffi::CL_FP_INF_NAN != 0;
    support
}
