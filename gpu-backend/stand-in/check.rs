//! Compiles only if each of the stand-in's signatures is the one that `ocl` declares.

use ocl::ffi::{self, cl_image_desc, cl_image_format};

macro_rules! signatures {
    ($($name:ident($($param:ty),*) -> $result:ty;)*) => {
        $(const _: unsafe extern "system" fn($($param),*) -> $result = ffi::$name;)*
    };
}

include!("signatures.rs");

// `forwarders.c` spells this one out.
signatures! { clGetPlatformIDs(u32, *mut Handle, *mut u32) -> i32; }
