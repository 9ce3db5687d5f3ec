//! Where in the program an OpenCL call was made.

use std::{
    ffi::{CStr, c_void},
    mem::MaybeUninit,
    ptr,
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread::{self, ThreadId},
};

use refkern_report::HostFrame;

/// How far the stack is followed, and how many of the program's own calls are told.
const DEPTH: usize = 128;
const TOLD: usize = 3;
/// Parts of the names of the libraries that stand between a program and the platform.
const RUNTIMES: [&str; 8] = [
    "/libOpenCL",
    "/libsycl",
    "/libur_",
    "/libpi_",
    "/libstdc++",
    "/libc.so",
    "/libffi",
    "/ld-linux",
];
/// Parts of the paths of their headers.
const HEADERS: [&str; 5] =
    ["/include/sycl/", "/include/CL/", "/include/c++/", "/oneapi/dpl/", "/usr/include/"];

/// The call that enqueued a launch. Walking the stack costs more than a small launch, so it is left
/// until there is a finding, unless the call will have returned by then.
pub struct CallSite {
    thread: ThreadId,
    addresses: OnceLock<Vec<usize>>,
    has_begun: AtomicBool,
}

impl CallSite {
    pub fn here() -> CallSite {
        let (addresses, has_begun) = Default::default();
        CallSite { thread: thread::current().id(), addresses, has_begun }
    }

    /// Inside the call: notes the stack, unless the launch has begun.
    pub fn keep_for_later(&self) {
        if !self.has_begun.load(Relaxed) {
            self.addresses.get_or_init(return_addresses);
        }
    }

    pub fn begin(&self) {
        self.has_begun.store(true, Relaxed);
    }

    pub fn frames(&self) -> Vec<HostFrame> {
        match self.addresses.get() {
            Some(addresses) => programs_frames(addresses),
            None if self.thread == thread::current().id() => current_frames(),
            None => Vec::new(),
        }
    }
}

/// The program's calls that this thread is inside.
pub fn current_frames() -> Vec<HostFrame> {
    programs_frames(&return_addresses())
}

fn return_addresses() -> Vec<usize> {
    let mut addresses = Vec::new();
    backtrace::trace(|frame| {
        addresses.push(frame.ip().addr());
        addresses.len() < DEPTH
    });
    addresses
}

fn programs_frames(addresses: &[usize]) -> Vec<HostFrame> {
    let (own, mut frames) = (module_of(current_frames as *const () as usize), Vec::new());
    for &address in addresses {
        let Some(module) = module_of(address).filter(|module| Some(module) != own.as_ref()) else {
            continue;
        };
        // An interpreter's frames say nothing of the script that it runs.
        if module.rsplit('/').next().is_some_and(|name| name.contains("python")) {
            break;
        }
        if RUNTIMES.iter().any(|part| module.contains(part)) {
            continue;
        }
        backtrace::resolve(ptr::without_provenance_mut(address), |symbol| {
            let file = symbol.filename().map(|path| path.to_string_lossy().into_owned());
            let Some(name) = symbol.name().and_then(|name| name.as_str()) else { return };
            let function = refkern_case::demangle(name).to_string();
            let is_library = function.starts_with("sycl::")
                || file.as_ref().is_some_and(|file| HEADERS.iter().any(|part| file.contains(part)));
            if !is_library && function != "_start" {
                let line = symbol.lineno().filter(|_| file.is_some());
                frames.push(HostFrame { function, file: file.unwrap_or(module.clone()), line });
            }
        });
        if frames.len() >= TOLD {
            break;
        }
    }
    frames.truncate(TOLD);
    frames
}

/// The path of the executable or the library that holds an address.
fn module_of(address: usize) -> Option<String> {
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` only looks the address up, and zeros are a valid `Dl_info`. The name that it
    // gives ends with NUL, and lasts while the module is loaded, as one on this stack is.
    unsafe {
        libc::dladdr(ptr::without_provenance::<c_void>(address), info.as_mut_ptr());
        let name = info.assume_init().dli_fname;
        (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
    }
}
