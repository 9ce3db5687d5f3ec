//! The platform, and finding its device.

use super::{prelude::*, query::version};
use crate::core::handle::Slot;

pub static PLATFORM: Slot = Slot::new();

pub const NAME: &str = "refkern";
pub const VERSION: &str = concat!("OpenCL 3.0 refkern ", env!("CARGO_PKG_VERSION"));
/// Those that are not OpenCL C's.
const API_EXTENSIONS: [&str; 10] = [
    "cl_ext_buffer_device_address",
    "cl_intel_devicelib_assert",
    "cl_intel_global_variable_access",
    "cl_intel_unified_shared_memory",
    "cl_khr_expect_assume",
    "cl_khr_icd",
    "cl_khr_il_program",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
];

/// Kernels have it, and its macro. But the conformance suite's list of Khronos's extensions lacks
/// it, and fails a device that names one outside that list.
const UNLISTED: &str = "cl_khr_work_group_uniform_arithmetic";

pub fn extensions(platform: &Platform) -> Vec<&str> {
    let of_language = platform.device.info().extensions.iter().map(String::as_str);
    of_language.filter(|&name| name != UNLISTED).chain(API_EXTENSIONS).collect()
}

pub fn extension_versions(platform: &Platform) -> Answer {
    let major = |name| if name == "cl_khr_integer_dot_product" { 2 } else { 1 };
    Answer::versions(extensions(platform).into_iter().map(|name| (name, version(major(name), 0))))
}

/// Null stands for this platform, since the loader has already chosen it.
pub fn lookup(platform: cl_platform_id) -> Result<&'static Platform> {
    let is_ours = platform.is_null() || platform == PLATFORM.raw();
    ensure!(is_ours, CL_INVALID_PLATFORM, "{platform:?} is not this platform");
    Platform::get()
}

/// Gives the only item that there is, as `clGetPlatformIDs` and `clGetDeviceIDs` do.
fn list_one(
    find: impl FnOnce() -> Result<*mut c_void>,
    room: cl_uint,
    items: Out<*mut c_void>,
    count: Out<cl_uint>,
) -> Result {
    ensure!(
        !items.is_wanted() || room > 0,
        CL_INVALID_VALUE,
        "num_entries is 0, and there is a list"
    );
    ensure!(
        items.is_wanted() || count.is_wanted(),
        CL_INVALID_VALUE,
        "list and count are both null"
    );
    let found = find();
    count.set(found.is_ok().into());
    items.set(found?);
    Ok(())
}

/// How the loader lists this library's platforms.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    room: cl_uint,
    platforms: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: the two functions have one contract.
    unsafe { get_ids(room, platforms, count) }
}

#[inline(never)]
pub unsafe extern "C" fn get_ids(
    room: cl_uint,
    platforms: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: each is null or writable, and `list_one` refuses a list with no room.
    let (platforms, count) = unsafe { (Out::new(platforms), Out::new(count)) };
    let find = || Platform::get().map(|_| PLATFORM.raw());
    status("clGetPlatformIDs", || list_one(find, room, platforms, count))
}

pub unsafe extern "C" fn get_info(
    platform: cl_platform_id,
    name: cl_platform_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetPlatformInfo", reply, || {
        let platform = lookup(platform)?;
        Ok(match name {
            CL_PLATFORM_PROFILE => Answer::text("FULL_PROFILE"),
            CL_PLATFORM_VERSION => Answer::text(VERSION),
            CL_PLATFORM_NUMERIC_VERSION => Answer::uint(version(3, 0)),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => Answer::text(NAME),
            CL_PLATFORM_EXTENSIONS => Answer::text(&extensions(platform).join(" ")),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => extension_versions(platform),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => Answer::ulong(1),
            CL_PLATFORM_ICD_SUFFIX_KHR => Answer::text("REFKERN"),
            _ => return Err(unknown(name)),
        })
    })
}

pub fn device_type(platform: &Platform) -> cl_device_type {
    if platform.settings.as_gpu { CL_DEVICE_TYPE_GPU } else { CL_DEVICE_TYPE_CPU }
}

pub fn check_device_type(wanted: cl_device_type) -> Result {
    // A program that keeps CL_DEVICE_TYPE_ALL in an `int`, as OpenCV does, passes it sign-extended.
    let is_all = matches!(wanted, CL_DEVICE_TYPE_ALL | cl_device_type::MAX);
    let is_valid = is_all || (1..CL_DEVICE_TYPE_CUSTOM << 1).contains(&wanted);
    ensure!(is_valid, CL_INVALID_DEVICE_TYPE, "{wanted:#x} is no type of device");
    Ok(())
}

pub fn find_device(platform: &Platform, wanted: cl_device_type) -> Result<cl_device_id> {
    let own = match platform.settings.as_gpu {
        true => "a GPU",
        false => "a CPU; `refkern exec --as gpu` or REFKERN_AS=gpu presents it as a GPU",
    };
    let is_found = wanted & (device_type(platform) | CL_DEVICE_TYPE_DEFAULT) != 0;
    ensure!(is_found, CL_DEVICE_NOT_FOUND, "the only device is {own}");
    Ok(Device::Root.raw())
}

pub unsafe extern "C" fn get_device_ids(
    platform: cl_platform_id,
    wanted: cl_device_type,
    room: cl_uint,
    devices: *mut cl_device_id,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: each is null or writable, and `list_one` refuses a list with no room.
    let (devices, count) = unsafe { (Out::new(devices), Out::new(count)) };
    status("clGetDeviceIDs", || {
        let platform = lookup(platform)?;
        check_device_type(wanted)?;
        list_one(|| find_device(platform, wanted), room, devices, count)
    })
}

pub extern "C" fn unload_compiler() -> cl_int {
    CL_SUCCESS
}

pub extern "C" fn unload_platform_compiler(platform: cl_platform_id) -> cl_int {
    status("clUnloadPlatformCompiler", || lookup(platform).map(drop))
}
