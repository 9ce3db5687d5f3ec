//! Contexts.

use std::ffi::CString;

use super::{
    device,
    edge::{Notify, check_callback, counted, deferred_call, pairs},
    platform::{self, PLATFORM},
    prelude::*,
};
use crate::core::{error::Error, error_callback::ErrorCallback};

type OnError = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

counted!(Context, "clRetainContext", "clReleaseContext");

fn check_properties(given: &[cl_context_properties]) -> Result {
    let Some(pairs) = pairs(given) else { refuse!(CL_INVALID_PROPERTY, "a property is repeated") };
    for (name, value) in pairs {
        match name {
            CL_CONTEXT_PLATFORM => ensure!(
                value as usize == PLATFORM.raw().addr(),
                CL_INVALID_PLATFORM,
                "CL_CONTEXT_PLATFORM is not this platform"
            ),
            CL_CONTEXT_INTEROP_USER_SYNC if matches!(value, 0 | 1) => {}
            _ => refuse!(CL_INVALID_PROPERTY, "a context cannot have {name:#x} = {value:#x}"),
        }
    }
    Ok(())
}

/// `on_error` must take `user_data`, on any thread.
unsafe fn error_callback(on_error: OnError, user_data: *mut c_void) -> Option<ErrorCallback> {
    let (on_error, user_data) = (on_error?, UserData::new(user_data));
    Some(Box::new(move |text| {
        let text = CString::new(text.replace('\0', " ")).unwrap_or_default();
        // SAFETY: the caller vouched for the function, and the text outlives the call.
        unsafe { on_error(text.as_ptr(), ptr::null(), 0, user_data.get()) }
    }))
}

/// `given` must be null or end with zero, and `on_error` take `user_data` on any thread.
unsafe fn new_context(
    call: &str,
    given: *const cl_context_properties,
    on_error: OnError,
    user_data: *mut c_void,
    devices: impl FnOnce() -> Result<Vec<Device>>,
) -> Result<cl_context> {
    // SAFETY: the caller vouches for all three.
    let (properties, tell) = unsafe { (properties(given), error_callback(on_error, user_data)) };
    let checked = check_properties(&properties).and(check_callback(&on_error, user_data));
    // With no context, nothing says how long `user_data` lasts, so this cannot wait.
    let tell_now = |error: &Error| tell.iter().for_each(|tell| tell(&error.of_call(call)));
    let devices = checked.and_then(|()| devices()).inspect_err(tell_now)?;
    Ok(Context::new(devices, properties, tell)?.publish())
}

pub unsafe extern "C" fn create_for_devices(
    given: *const cl_context_properties,
    count: cl_uint,
    devices: *const cl_device_id,
    on_error: OnError,
    user_data: *mut c_void,
    code: *mut cl_int,
) -> cl_context {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    // SAFETY: `devices` has `count` devices.
    let devices = || device::lookup_all(unsafe { list("devices", devices, count as usize) }?);
    let call = "clCreateContext";
    // SAFETY: `given` is null or ends with zero, and `on_error` may be called on any thread.
    create(call, code, || unsafe { new_context(call, given, on_error, user_data, devices) })
}

pub unsafe extern "C" fn create_from_type(
    given: *const cl_context_properties,
    device_type: cl_device_type,
    on_error: OnError,
    user_data: *mut c_void,
    code: *mut cl_int,
) -> cl_context {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    let devices = || {
        platform::check_device_type(device_type)?;
        platform::find_device(Platform::get()?, device_type)?;
        Ok(vec![Device::Root])
    };
    let call = "clCreateContextFromType";
    // SAFETY: `given` is null or ends with zero, and `on_error` may be called on any thread.
    create(call, code, || unsafe { new_context(call, given, on_error, user_data, devices) })
}

pub unsafe extern "C" fn get_info(
    context: cl_context,
    name: cl_context_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetContextInfo", reply, || {
        let context = Context::lookup(context)?;
        Ok(match name {
            CL_CONTEXT_REFERENCE_COUNT => Answer::uint(context.references()),
            CL_CONTEXT_NUM_DEVICES => Answer::uint(context.devices.len() as u32),
            CL_CONTEXT_DEVICES => device::handles(&context.devices),
            CL_CONTEXT_PROPERTIES => Answer::list(&context.properties),
            _ => return Err(unknown(name)),
        })
    })
}

pub unsafe extern "C" fn set_destructor(
    context: cl_context,
    callback: Notify,
    user_data: *mut c_void,
) -> cl_int {
    status("clSetContextDestructorCallback", || {
        let owner = Context::lookup(context)?;
        // SAFETY: the callback takes the context and `user_data`, on any thread.
        owner.destructors.add(unsafe { deferred_call(context, callback, user_data) }?);
        Ok(())
    })
}
