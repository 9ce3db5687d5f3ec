//! A host program's side of the API, in brief.

pub use std::ptr::{null, null_mut};
use std::{
    env,
    ffi::{CString, c_void},
    fs,
    process::Command,
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use bytemuck::Pod;
pub use opencl_sys::*;
use refkern_icd::record::{Content, Record};

/// Calls a function of the dispatch table.
macro_rules! cl {
    ($name:ident($($arg:expr),*)) => {{
        let function = $crate::host::table().$name.expect(stringify!($name));
        $crate::host::call!(function($($arg),*))
    }};
}

macro_rules! call {
    ($function:ident($($arg:expr),*)) => {{
        // SAFETY: the tests pass pointers that are valid, or that the platform must refuse.
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        unsafe { $function($($arg),*) }
    }};
}
pub(crate) use call;

/// Calls a function that must succeed.
macro_rules! ok {
    ($($call:tt)*) => { assert_eq!(cl!($($call)*), CL_SUCCESS, stringify!($($call)*)) };
}

/// Calls a function whose last parameter takes its status, and gives its result or that.
macro_rules! make {
    ($name:ident($($arg:expr),*)) => {{
        let mut code = 1;
        let made = cl!($name($($arg,)* &raw mut code));
        if code == CL_SUCCESS { Ok(made) } else { Err(code) }
    }};
}

/// Asks a `clGet…Info` function, and gives its answer as a list.
macro_rules! info {
    ($type:ty, $name:ident($($arg:expr),*)) => {{
        let mut size = 0;
        ok!($name($($arg,)* 0, null_mut(), &raw mut size));
        let mut answer = vec![<$type>::default(); size / size_of::<$type>()];
        ok!($name($($arg,)* size, answer.as_mut_ptr().cast(), null_mut()));
        answer
    }};
}

/// An extension's function, by its name and its type.
macro_rules! extension {
    ($name:literal, $type:ty) => {{
        let found = cl!(clGetExtensionFunctionAddressForPlatform(platform(), $name.as_ptr()));
        // SAFETY: the type is the one that the extension gives this name.
        unsafe { std::mem::transmute::<*mut std::ffi::c_void, $type>(found) }.unwrap()
    }};
}

pub fn platform() -> cl_platform_id {
    let (mut platform, list) = (null_mut(), refkern_icd::clIcdGetPlatformIDsKHR);
    assert_eq!(call!(list(1, &raw mut platform, null_mut())), CL_SUCCESS);
    platform
}

pub fn table() -> &'static cl_icd::_cl_icd_dispatch {
    // SAFETY: a handle starts with a pointer to the table.
    unsafe { *platform().cast() }
}

/// Runs the calling test in a process of its own, with these variables and a file of records.
/// Gives what it printed; in that process, it runs `body` and gives `None`.
pub fn isolated(variables: &[(&str, &str)], body: impl FnOnce()) -> Option<String> {
    const INSIDE: &str = "INSIDE_PLATFORM_TEST";
    if env::var_os(INSIDE).is_some() {
        body();
        return None;
    }
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .current_dir(&folder)
        .envs(refkern_icd::settings::Settings::default().to_env())
        .envs([(INSIDE, "1"), ("REFKERN_RECORDS", "records.jsonl")])
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
    Some(text)
}

/// The records since the last call.
pub fn records() -> Vec<Content> {
    static SEEN: Mutex<usize> = Mutex::new(0);
    let (text, mut seen) =
        (fs::read_to_string("records.jsonl").unwrap_or_default(), SEEN.lock().unwrap());
    let fresh = &text[std::mem::replace(&mut *seen, text.len())..];
    let all = fresh.lines().map(|line| serde_json::from_str::<Record>(line).unwrap().content);
    all.filter(|record| *record != Content::Loaded).collect()
}

/// Asserts that there has been one finding for each of `expected`, whose text holds it.
#[track_caller]
pub fn assert_findings(expected: &[&str]) {
    let text =
        |record| if let Content::Finding(fault) = record { Some(fault.to_string()) } else { None };
    let found: Vec<String> = records().into_iter().filter_map(text).collect();
    let fits = found.iter().zip(expected).all(|(found, expected)| found.contains(expected));
    assert!(fits && found.len() == expected.len(), "found {found:#?}, not {expected:#?}");
}

/// Waits for something that another thread will bring about.
#[track_caller]
pub fn eventually(holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(1));
    }
}

pub fn string(bytes: Vec<u8>) -> String {
    CString::from_vec_with_nul(bytes).unwrap().into_string().unwrap()
}

pub fn status_of(event: cl_event) -> cl_int {
    info!(cl_int, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS))[0]
}

/// A wait list as its two parameters.
pub fn waits(events: &[cl_event]) -> (cl_uint, *const cl_event) {
    (events.len() as u32, if events.is_empty() { null() } else { events.as_ptr() })
}

pub fn set_arg<T>(kernel: cl_kernel, index: u32, value: T) -> cl_int {
    cl!(clSetKernelArg(kernel, index, size_of::<T>(), (&raw const value).cast()))
}

pub fn set_pointer(kernel: cl_kernel, index: u32, pointer: *mut c_void) {
    ok!(clSetKernelArgSVMPointer(kernel, index, pointer));
}

/// Lets the kernel follow pointers into any device USM, as SYCL does.
pub fn with_indirect_access(kernel: cl_kernel) -> cl_kernel {
    let (name, on) = (CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, CL_TRUE);
    ok!(clSetKernelExecInfo(kernel, name, 4, (&raw const on).cast()));
    kernel
}

/// A context and one of its queues.
#[derive(Clone, Copy)]
pub struct Host {
    pub device: cl_device_id,
    pub context: cl_context,
    pub queue: cl_command_queue,
}

// SAFETY: OpenCL's handles may be used from any thread.
unsafe impl Sync for Host {}

impl Host {
    pub fn new() -> Host {
        let mut device = null_mut();
        ok!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 1, &raw mut device, null_mut()));
        let context = make!(clCreateContext(null(), 1, &device, None, null_mut())).unwrap();
        Host { device, context, queue: null_mut() }.with_queue(0)
    }

    pub fn with_queue(self, flags: cl_command_queue_properties) -> Host {
        Host {
            queue: make!(clCreateCommandQueue(self.context, self.device, flags)).unwrap(),
            ..self
        }
    }

    pub fn user_event(&self) -> cl_event {
        make!(clCreateUserEvent(self.context)).unwrap()
    }

    pub fn empty(&self, flags: cl_mem_flags, bytes: usize) -> cl_mem {
        make!(clCreateBuffer(self.context, flags, bytes, null_mut())).unwrap()
    }

    pub fn buffer<T: Pod>(&self, flags: cl_mem_flags, data: &[T]) -> cl_mem {
        let (flags, start) = (flags | CL_MEM_COPY_HOST_PTR, data.as_ptr().cast_mut().cast());
        make!(clCreateBuffer(self.context, flags, size_of_val(data), start)).unwrap()
    }

    pub fn read<T: Pod>(&self, buffer: cl_mem, len: usize) -> Vec<T> {
        let mut data = vec![T::zeroed(); len];
        let (size, to) = (size_of_val(&data[..]), data.as_mut_ptr().cast());
        ok!(clEnqueueReadBuffer(self.queue, buffer, CL_TRUE, 0, size, to, 0, null(), null_mut()));
        data
    }

    /// A buffer that is the host's own `len` `int`s.
    pub fn over(&self, start: *mut c_void, len: usize) -> cl_mem {
        make!(clCreateBuffer(self.context, CL_MEM_USE_HOST_PTR, 4 * len, start)).unwrap()
    }

    pub fn svm(&self, flags: cl_svm_mem_flags, len: usize) -> *mut c_void {
        cl!(clSVMAlloc(self.context, flags, 4 * len, 0))
    }

    pub fn finish(&self) {
        ok!(clFinish(self.queue));
    }

    /// Reads `len` `int`s, without waiting.
    pub fn start_read(&self, buffer: cl_mem, to: *mut c_void, len: usize) -> cl_event {
        let (mut event, size) = (null_mut(), 4 * len);
        ok!(clEnqueueReadBuffer(
            self.queue,
            buffer,
            CL_FALSE,
            0,
            size,
            to,
            0,
            null(),
            &raw mut event
        ));
        event
    }

    /// Writes `len` `int`s, without waiting.
    pub fn start_write(&self, buffer: cl_mem, from: *mut c_void, len: usize) -> cl_event {
        let (mut event, size) = (null_mut(), 4 * len);
        ok!(clEnqueueWriteBuffer(
            self.queue,
            buffer,
            CL_FALSE,
            0,
            size,
            from,
            0,
            null(),
            &raw mut event
        ));
        event
    }

    /// Copies `len` `int`s from one pointer to another, without waiting.
    pub fn start_copy(&self, to: *mut c_void, from: *mut c_void, len: usize) {
        ok!(clEnqueueSVMMemcpy(self.queue, CL_FALSE, to, from, 4 * len, 0, null(), null_mut()));
    }

    /// Sets some `int`s, without waiting.
    pub fn fill(
        &self,
        buffer: cl_mem,
        ints: std::ops::Range<usize>,
        value: i32,
        after: &[cl_event],
    ) -> cl_event {
        let ((count, after), mut event) = (waits(after), null_mut());
        let (pattern, offset, size) = ((&raw const value).cast(), 4 * ints.start, 4 * ints.len());
        ok!(clEnqueueFillBuffer(
            self.queue,
            buffer,
            pattern,
            4,
            offset,
            size,
            count,
            after,
            &raw mut event
        ));
        event
    }

    pub fn map(
        &self,
        buffer: cl_mem,
        flags: cl_map_flags,
        offset: usize,
        size: usize,
    ) -> Result<*mut c_void, cl_int> {
        make!(clEnqueueMapBuffer(
            self.queue,
            buffer,
            CL_TRUE,
            flags,
            offset,
            size,
            0,
            null(),
            null_mut()
        ))
    }

    pub fn unmap(&self, buffer: cl_mem, pointer: *mut c_void) -> cl_int {
        cl!(clEnqueueUnmapMemObject(self.queue, buffer, pointer, 0, null(), null_mut()))
    }

    pub fn program(&self, source: &str) -> cl_program {
        let (mut text, len) = (source.as_ptr().cast(), source.len());
        make!(clCreateProgramWithSource(self.context, 1, &raw mut text, &len)).unwrap()
    }

    pub fn log(&self, program: cl_program) -> String {
        string(info!(u8, clGetProgramBuildInfo(program, self.device, CL_PROGRAM_BUILD_LOG)))
    }

    /// The kernel `k` of a source, with buffers as its first arguments.
    pub fn kernel(&self, source: &str, buffers: &[cl_mem]) -> cl_kernel {
        kernel_of(self.built(source, c""), buffers)
    }

    pub fn built(&self, source: &str, options: &std::ffi::CStr) -> cl_program {
        let program = self.program(source);
        assert_eq!(build(program, options), CL_SUCCESS, "{}", self.log(program));
        program
    }

    /// As [`kernel`](Self::kernel), in OpenCL C 3.0.
    pub fn kernel_3(&self, source: &str, buffers: &[cl_mem]) -> cl_kernel {
        kernel_of(self.built(source, c"-cl-std=CL3.0"), buffers)
    }

    /// Device USM of `len` `int`s.
    pub fn usm(&self, len: usize) -> *mut c_void {
        let allocate = extension!(c"clDeviceMemAllocINTEL", clDeviceMemAllocINTEL_t);
        call!(allocate(self.context, self.device, null(), 4 * len, 0, null_mut()))
    }

    /// The `int`s of SVM or USM, by a copy.
    pub fn fetch(&self, from: *mut c_void, len: usize) -> Vec<i32> {
        let copy = host_memory(&vec![-1; len]);
        self.start_copy(copy, from, len);
        self.finish();
        ints(copy, len).to_vec()
    }

    /// Device USM that has been given these values by a copy.
    pub fn usm_of(&self, values: &[i32]) -> *mut c_void {
        let usm = self.usm(values.len());
        self.start_copy(usm, host_memory(values), values.len());
        self.finish();
        usm
    }

    pub fn try_launch(
        &self,
        kernel: cl_kernel,
        items: usize,
        after: &[cl_event],
    ) -> Result<cl_event, cl_int> {
        let ((count, after), mut event) = (waits(after), null_mut());
        match cl!(clEnqueueNDRangeKernel(
            self.queue,
            kernel,
            1,
            null(),
            &items,
            null(),
            count,
            after,
            &raw mut event
        )) {
            CL_SUCCESS => Ok(event),
            code => Err(code),
        }
    }

    pub fn launch(&self, kernel: cl_kernel, items: usize) -> cl_event {
        self.try_launch(kernel, items, &[]).unwrap()
    }
}

pub fn build(program: cl_program, options: &std::ffi::CStr) -> cl_int {
    cl!(clBuildProgram(program, 0, null(), options.as_ptr(), None, null_mut()))
}

pub fn kernel_of(program: cl_program, buffers: &[cl_mem]) -> cl_kernel {
    let kernel = make!(clCreateKernel(program, c"k".as_ptr())).unwrap();
    (0..)
        .zip(buffers)
        .for_each(|(index, &mem)| assert_eq!(set_arg(kernel, index, mem), CL_SUCCESS));
    kernel
}

pub fn sub_buffer(
    parent: cl_mem,
    flags: cl_mem_flags,
    origin: usize,
    size: usize,
) -> Result<cl_mem, cl_int> {
    let region = cl_buffer_region { origin, size };
    make!(clCreateSubBuffer(
        parent,
        flags,
        CL_BUFFER_CREATE_TYPE_REGION,
        (&raw const region).cast()
    ))
}

/// Memory that the platform has handed to the host.
pub fn ints<'a>(pointer: *mut c_void, len: usize) -> &'a mut [i32] {
    // SAFETY: the tests name only memory that is theirs meanwhile.
    unsafe { std::slice::from_raw_parts_mut(pointer.cast(), len) }
}

/// Host memory that lasts, for commands to use behind the compiler's back.
pub fn host_memory(values: &[i32]) -> *mut c_void {
    values.to_vec().leak().as_mut_ptr().cast()
}

pub const ONES: &str = "kernel void k(global int *p) { p[get_global_id(0)] = 1; }";
pub const INCREMENT: &str = "kernel void k(global int *p) { p[get_global_id(0)] += 1; }";
pub const COPY: &str = "kernel void k(global int *to, global int *from) {
    to[get_global_id(0)] = from[get_global_id(0)];
}";
