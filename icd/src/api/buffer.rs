//! Making buffers, and describing memory objects.

use std::ptr::NonNull;

use super::{
    edge::{Notify, counted, deferred_call, pairs},
    image::object_type,
    prelude::*,
};
use crate::core::{
    callbacks,
    memory::{ALIGNMENT, Area, Mem, Origin, Storage},
};

pub const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const PLACEMENT: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;
pub const BUFFER_FLAGS: cl_mem_flags = KERNEL_ACCESS | HOST_ACCESS | PLACEMENT;

counted!(Mem, "clRetainMemObject", "clReleaseMemObject");

/// Refuses flags outside `allowed`, and those that exclude each other.
pub fn check_flags(flags: cl_mem_flags, allowed: cl_mem_flags) -> Result {
    ensure!(
        flags & !allowed == 0,
        CL_INVALID_VALUE,
        "the flags {:#x} do not apply",
        flags & !allowed
    );
    let has_one = |group: cl_mem_flags| (flags & group).count_ones() <= 1;
    ensure!(has_one(KERNEL_ACCESS), CL_INVALID_VALUE, "the flags give kernels two sorts of access");
    ensure!(has_one(HOST_ACCESS), CL_INVALID_VALUE, "the flags give the host two sorts of access");
    ensure!(
        flags & CL_MEM_USE_HOST_PTR == 0 || has_one(PLACEMENT),
        CL_INVALID_VALUE,
        "CL_MEM_USE_HOST_PTR excludes CL_MEM_ALLOC_HOST_PTR and CL_MEM_COPY_HOST_PTR"
    );
    Ok(())
}

pub fn check_size(platform: &Platform, size: usize) -> Result {
    let limit = platform.max_allocation_bytes();
    let fits = (1..=limit).contains(&(size as u64));
    ensure!(fits, CL_INVALID_BUFFER_SIZE, "the size is {size}; it must be from 1 to {limit}");
    Ok(())
}

pub unsafe extern "C" fn create_plain(
    context: cl_context,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
    code: *mut cl_int,
) -> cl_mem {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    create("clCreateBuffer", code, || {
        // SAFETY: `host` is null or has `size` bytes, for as long as the flags say.
        unsafe { new_buffer(context, Vec::new(), flags, size, host) }
    })
}

pub unsafe extern "C" fn create_with_properties(
    context: cl_context,
    given: *const cl_mem_properties,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
    code: *mut cl_int,
) -> cl_mem {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    create("clCreateBufferWithProperties", code, || {
        // SAFETY: `given` is null or ends with zero.
        let properties = unsafe { properties(given) };
        // SAFETY: `host` is null or has `size` bytes, for as long as the flags say.
        unsafe { new_buffer(context, properties, flags, size, host) }
    })
}

unsafe fn new_buffer(
    context: cl_context,
    properties: Vec<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
) -> Result<cl_mem> {
    let context = Context::lookup(context)?;
    let platform = context.platform;
    let has_address = match pairs(&properties).as_deref() {
        Some([]) => false,
        Some(&[(CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, wanted @ (0 | 1))]) => wanted == 1,
        _ => refuse!(CL_INVALID_PROPERTY, "the only property is CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT"),
    };
    check_flags(flags, BUFFER_FLAGS)?;
    check_size(platform, size)?;
    check_host_pointer(&context, flags, host)?;
    let is_in_place = flags & CL_MEM_USE_HOST_PTR != 0;
    let area = match host.is_null() {
        true => Storage::tracked(platform, size)?,
        // SAFETY: with this flag the program keeps the bytes for as long as the buffer lives.
        false if is_in_place => unsafe { host_area(&context, host, size) }?,
        // SAFETY: the caller vouches for `size` bytes.
        false => Storage::copy_of(platform, unsafe { list("host_ptr", host.cast(), size) }?)?,
    };
    let uses_svm = is_in_place && !area.storage.is_borrowed();
    let origin = Origin::Buffer { properties, uses_svm, has_address };
    let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
    Ok(Mem::new(context, area, flags, origin).publish())
}

pub fn check_host_pointer(context: &Context, flags: cl_mem_flags, host: *mut c_void) -> Result {
    ensure!(
        host.is_null() == (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) == 0),
        CL_INVALID_HOST_PTR,
        "host_ptr must be given exactly when CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR is"
    );
    super::svm::must_not_be_freed(context, host)
}

/// The memory of `CL_MEM_USE_HOST_PTR`, which must stay valid for as long as the area lives.
pub unsafe fn host_area(context: &Context, host: *mut c_void, size: usize) -> Result<Area> {
    let address = host.expose_provenance() as u64;
    match (context.shared.find(address), NonNull::new(host)) {
        (Some(shared), _) => shared.part_at(address, size).ok_or_else(|| {
            error!(CL_INVALID_BUFFER_SIZE, "{size} bytes overrun the SVM that host_ptr is in")
        }),
        // SAFETY: the caller vouches for the bytes.
        (None, Some(host)) => Ok(unsafe { Storage::borrowed(context.platform, host.cast(), size) }),
        (None, None) => refuse!(CL_INVALID_HOST_PTR, "host_ptr is null"),
    }
}

pub unsafe extern "C" fn create_sub_buffer(
    parent: cl_mem,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: *const c_void,
    code: *mut cl_int,
) -> cl_mem {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    create("clCreateSubBuffer", code, || {
        let parent = Mem::lookup(parent)?;
        let is_whole = matches!(parent.origin, Origin::Buffer { .. });
        ensure!(is_whole, CL_INVALID_MEM_OBJECT, "{} cannot have sub-buffers", parent.sort());
        let flags = inherited(flags, parent.flags)?;
        let is_region = kind == CL_BUFFER_CREATE_TYPE_REGION && !region.is_null();
        ensure!(
            is_region,
            CL_INVALID_VALUE,
            "a sub-buffer needs CL_BUFFER_CREATE_TYPE_REGION and one"
        );
        // SAFETY: for this kind, `region` is a `cl_buffer_region`; and it is not null.
        let region = unsafe { region.cast::<cl_buffer_region>().read_unaligned() };
        let cl_buffer_region { origin: offset, size } = region;
        let area = super::transfer::part(&parent, offset, size)?;
        ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the region's size is 0");
        ensure!(
            offset.is_multiple_of(ALIGNMENT),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "the origin {offset} is no multiple of CL_DEVICE_MEM_BASE_ADDR_ALIGN, {ALIGNMENT} bytes"
        );
        let context = Arc::clone(&parent.context);
        Ok(Mem::new(context, area, flags, Origin::SubBuffer { parent, offset }).publish())
    })
}

/// A memory object that is made from another has its parent's flags, but may give up access.
pub fn inherited(own: cl_mem_flags, parent: cl_mem_flags) -> Result<cl_mem_flags> {
    check_flags(own, KERNEL_ACCESS | HOST_ACCESS)?;
    let mut flags = parent & PLACEMENT;
    for group in [KERNEL_ACCESS, HOST_ACCESS] {
        let (own, parent) = (own & group, parent & group);
        ensure!(
            matches!(own, 0 | CL_MEM_HOST_NO_ACCESS)
                || matches!(parent, 0 | CL_MEM_READ_WRITE)
                || own == parent,
            CL_INVALID_VALUE,
            "the flag {own:#x} asks for access that the parent's flag {parent:#x} denies"
        );
        flags |= if own == 0 { parent } else { own };
    }
    Ok(flags)
}

pub unsafe extern "C" fn get_info(
    mem: cl_mem,
    name: cl_mem_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetMemObjectInfo", reply, || {
        let mem = Mem::lookup(mem)?;
        let (whole, offset) = match &mem.origin {
            Origin::SubBuffer { parent, offset } => (parent, *offset),
            _ => (&mem, 0),
        };
        Ok(match name {
            CL_MEM_TYPE => Answer::uint(
                mem.image().map_or(CL_MEM_OBJECT_BUFFER, |image| object_type(image.layout.kind)),
            ),
            CL_MEM_FLAGS => Answer::ulong(mem.flags),
            CL_MEM_SIZE => Answer::size(mem.image().map_or(mem.area.len(), |image| image.bytes())),
            CL_MEM_HOST_PTR if mem.has_any(CL_MEM_USE_HOST_PTR) => {
                Answer::pointer(mem.area.pointer())
            }
            CL_MEM_HOST_PTR => Answer::pointer(ptr::null_mut()),
            CL_MEM_MAP_COUNT => Answer::uint(lock(&mem.mappings).len() as u32),
            CL_MEM_REFERENCE_COUNT => Answer::uint(mem.references()),
            CL_MEM_CONTEXT => Answer::pointer(mem.context.raw()),
            CL_MEM_ASSOCIATED_MEMOBJECT => {
                Answer::pointer(mem.parent().map_or(ptr::null_mut(), |p| p.raw()))
            }
            CL_MEM_OFFSET => Answer::size(offset),
            CL_MEM_USES_SVM_POINTER => {
                Answer::truth(matches!(whole.origin, Origin::Buffer { uses_svm: true, .. }))
            }
            CL_MEM_DEVICE_ADDRESS_EXT => match whole.origin {
                Origin::Buffer { has_address: true, .. } => Answer::ulong(mem.area.addresses.start),
                _ => refuse!(CL_INVALID_OPERATION, "the buffer was not made with an address"),
            },
            CL_MEM_PROPERTIES => match &mem.origin {
                Origin::Buffer { properties, .. } | Origin::Image { properties, .. } => {
                    Answer::list(properties)
                }
                Origin::SubBuffer { .. } => Answer::nothing(),
            },
            _ => return Err(unknown(name)),
        })
    })
}

pub unsafe extern "C" fn set_destructor(
    mem: cl_mem,
    callback: Notify,
    user_data: *mut c_void,
) -> cl_int {
    status("clSetMemObjectDestructorCallback", || {
        let owner = Mem::lookup(mem)?;
        // SAFETY: the callback takes the buffer and `user_data`, on any thread.
        let callback = unsafe { deferred_call(mem, callback, user_data) }?;
        // The context's own callbacks come after those of its buffers.
        let context = Arc::clone(&owner.context);
        owner.destructors.add(Box::new(move || {
            callback();
            callbacks::release(context);
        }));
        Ok(())
    })
}
