//! What the device says of itself.

use std::time::Instant;

use refkern_runtime::FloatSupport;

use super::{
    il, image, language, partition,
    platform::{self, NAME, PLATFORM, VERSION},
    prelude::*,
    query::version,
};
use crate::core::device::SubDevice;
use crate::core::error::{Blame, Error};
use crate::core::memory::ALIGNMENT;

pub const QUEUE_FLAGS: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
/// The JIT's vectors have 128 bits.
const VECTOR_BYTES: u32 = 16;
/// Only a profile limits either. Programs are generated to fit what is stated, and at a usual GPU's
/// size those stay within the front end's limits.
const PARAMETER_BYTES: u64 = 4 << 10;
const CONSTANT_ARGUMENTS: u64 = PARAMETER_BYTES / 8;
/// A larger buffer works too, but a program's own constants of this size must also build.
const CONSTANT_BYTES: u64 = 16 << 20;

pub fn lookup(device: cl_device_id) -> Result<&'static Platform> {
    Device::lookup(device)?;
    Platform::get()
}

/// Each once, in order.
pub fn lookup_all(devices: &[cl_device_id]) -> Result<Vec<Device>> {
    let firsts = devices.iter().enumerate().filter(|(at, device)| !devices[..*at].contains(device));
    firsts.map(|(_, &device)| Device::lookup(device)).collect()
}

/// As [`lookup_all`], where each must be the context's.
pub fn lookup_in(context: &Context, devices: &[cl_device_id]) -> Result<Vec<Device>> {
    lookup_all(devices)?.iter().map(|device| context.device(device.raw())).collect()
}

pub fn handles(devices: &[Device]) -> Answer {
    Answer::list(&Vec::from_iter(devices.iter().map(|device| device.raw().expose_provenance())))
}

pub unsafe extern "C" fn get_info(
    device: cl_device_id,
    name: cl_device_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetDeviceInfo", reply, || {
        let (device, platform) = (Device::lookup(device)?, Platform::get()?);
        let parts = [
            identity,
            language::answer,
            il::answer,
            execution,
            numbers,
            memory,
            image::info::device_answer,
        ];
        let answer = parts.iter().find_map(|part| part(platform, name));
        answer
            .or_else(|| partition::answer(platform, &device, name))
            .or_else(|| absent(name))
            .ok_or_else(|| Error { blame: Blame::Nobody, ..unknown(name) })
    })
}

fn identity(platform: &Platform, name: cl_device_info) -> Option<Answer> {
    let info = platform.device.info();
    Some(match name {
        CL_DEVICE_TYPE => Answer::ulong(platform::device_type(platform)),
        CL_DEVICE_PLATFORM => Answer::pointer(PLATFORM.raw()),
        CL_DEVICE_NAME => Answer::text(&format!("{NAME} {}", info.name)),
        CL_DEVICE_VENDOR => Answer::text(NAME),
        CL_DRIVER_VERSION => Answer::text(&info.driver),
        CL_DEVICE_PROFILE => Answer::text("FULL_PROFILE"),
        CL_DEVICE_VERSION => Answer::text(VERSION),
        CL_DEVICE_NUMERIC_VERSION => Answer::uint(version(3, 0)),
        CL_DEVICE_EXTENSIONS => Answer::text(&platform::extensions(platform).join(" ")),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => platform::extension_versions(platform),
        // It has passed none.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Answer::text("v0000-01-01-00"),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => {
            Answer::truth(true)
        }
        // It has no vendor's number, and no clock but the host's, which it does not know.
        CL_DEVICE_VENDOR_ID | CL_DEVICE_MAX_CLOCK_FREQUENCY => Answer::uint(0),
        _ => return None,
    })
}

fn execution(platform: &Platform, name: cl_device_info) -> Option<Answer> {
    let info = platform.device.info();
    Some(match name {
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Answer::uint(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Answer::list(&info.max_local_size.map(|n| n as usize)),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => Answer::size(info.max_group_size as usize),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            Answer::size(info.preferred_group_multiple as usize)
        }
        CL_DEVICE_MAX_PARAMETER_SIZE => {
            Answer::size(info.max_parameter_bytes.min(PARAMETER_BYTES) as usize)
        }
        CL_DEVICE_EXECUTION_CAPABILITIES => Answer::ulong(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => Answer::ulong(QUEUE_FLAGS),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => Answer::size(1),
        CL_DEVICE_PRINTF_BUFFER_SIZE => Answer::size(refkern_cpu_backend::OUTPUT_BYTES),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => Answer::truth(true),
        _ => return None,
    })
}

fn numbers(platform: &Platform, name: cl_device_info) -> Option<Answer> {
    let info = platform.device.info();
    let (half, double) = (u32::from(info.half.is_some()), u32::from(info.double.is_some()));
    let abilities = |support: Option<FloatSupport>, more: cl_device_fp_config| {
        let usual = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;
        Answer::ulong(support.map_or(0, |_| usual | more))
    };
    Some(match name {
        CL_DEVICE_SINGLE_FP_CONFIG => {
            abilities(Some(info.single), CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        }
        // OpenCL 1.2 requires both. They are the modes of conversions: arithmetic has no other.
        CL_DEVICE_DOUBLE_FP_CONFIG => {
            abilities(info.double, CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF)
        }
        CL_DEVICE_HALF_FP_CONFIG => abilities(info.half, CL_FP_SOFT_FLOAT),
        // Work-items fill the lanes, so a kernel gains nothing from vectors of its own.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT => {
            Answer::uint(1)
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => Answer::uint(double),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            Answer::uint(half)
        }
        CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => Answer::uint(VECTOR_BYTES),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => Answer::uint(VECTOR_BYTES / 2),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => {
            Answer::uint(VECTOR_BYTES / 4)
        }
        CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG => Answer::uint(VECTOR_BYTES / 8),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => Answer::uint(double * VECTOR_BYTES / 8),
        CL_DEVICE_ADDRESS_BITS => Answer::uint(64),
        CL_DEVICE_ENDIAN_LITTLE => Answer::truth(true),
        _ => return None,
    })
}

fn memory(platform: &Platform, name: cl_device_info) -> Option<Answer> {
    let (info, largest) = (platform.device.info(), platform.max_allocation_bytes());
    Some(match name {
        CL_DEVICE_GLOBAL_MEM_SIZE => Answer::ulong(platform.memory_bytes),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => Answer::ulong(largest),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => {
            Answer::ulong(info.max_constant_bytes.min(CONSTANT_BYTES).min(largest))
        }
        CL_DEVICE_MAX_CONSTANT_ARGS => {
            Answer::uint(info.max_constant_args.min(CONSTANT_ARGUMENTS) as u32)
        }
        CL_DEVICE_LOCAL_MEM_TYPE => Answer::uint(CL_GLOBAL),
        CL_DEVICE_LOCAL_MEM_SIZE => Answer::ulong(platform.max_local_bytes()),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => Answer::uint(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => Answer::uint(platform.cache_line_bytes as u32),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => Answer::ulong(platform.cache_bytes),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => Answer::uint(8 * ALIGNMENT as u32),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Answer::uint(ALIGNMENT as u32),
        CL_DEVICE_HOST_UNIFIED_MEMORY => Answer::truth(true),
        CL_DEVICE_SVM_CAPABILITIES => {
            let atomics = if language::has_svm_atomics(info) { CL_DEVICE_SVM_ATOMICS } else { 0 };
            Answer::ulong(
                CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER | atomics,
            )
        }
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => Answer::ulong(
            CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL,
        ),
        // Zero says that an atomic needs its type's own alignment.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
            ..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => Answer::uint(0),
        _ => return None,
    })
}

/// What the specification has a device say of the features that it lacks.
fn absent(name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_PIPE_SUPPORT | CL_DEVICE_ERROR_CORRECTION_SUPPORT => Answer::truth(false),
        CL_DEVICE_MAX_PIPE_ARGS..=CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE..=CL_DEVICE_MAX_ON_DEVICE_EVENTS => {
            Answer::uint(0)
        }
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
        | CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => Answer::ulong(0),
        CL_DEVICE_BUILT_IN_KERNELS => Answer::text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Answer::nothing(),
        _ => return None,
    })
}

/// A root device is not counted.
pub extern "C" fn retain(device: cl_device_id) -> cl_int {
    status("clRetainDevice", || {
        Device::lookup(device)?.as_sub().map_or(Ok(()), |_| SubDevice::retain(device))
    })
}

pub extern "C" fn release(device: cl_device_id) -> cl_int {
    status("clReleaseDevice", || {
        Device::lookup(device)?.as_sub().map_or(Ok(()), |_| SubDevice::release(device))
    })
}

pub unsafe extern "C" fn get_both_timers(
    device: cl_device_id,
    device_time: *mut cl_ulong,
    host_time: *mut cl_ulong,
) -> cl_int {
    // SAFETY: each is null or writable.
    let times = unsafe { [Out::new(device_time), Out::new(host_time)] };
    status("clGetDeviceAndHostTimer", || read_clock(device, &times))
}

pub unsafe extern "C" fn get_host_timer(device: cl_device_id, time: *mut cl_ulong) -> cl_int {
    // SAFETY: `time` is null or writable.
    let time = unsafe { Out::new(time) };
    status("clGetHostTimer", || read_clock(device, &[time]))
}

fn read_clock(device: cl_device_id, times: &[Out<cl_ulong>]) -> Result {
    let now = lookup(device)?.time_of(Instant::now());
    ensure!(times.iter().all(Out::is_wanted), CL_INVALID_VALUE, "a timestamp's pointer is null");
    times.iter().for_each(|time| time.set(now));
    Ok(())
}
