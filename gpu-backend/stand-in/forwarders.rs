//! Writes a forwarder in C for each row of `signatures.rs`, and compiles them.

use std::{env, error::Error, fs, path::Path};

pub fn compile() -> Result<(), Box<dyn Error>> {
    // OpenCL is part of macOS.
    if env::var("CARGO_CFG_TARGET_OS")? == "macos" {
        return Ok(());
    }
    let path = Path::new(&env::var("OUT_DIR")?).join("forwarders.c");
    fs::write(&path, include_str!("forwarders.c").to_owned() + &forwarders().concat())?;
    Ok(cc::Build::new().file(path).try_compile("OpenCL")?)
}

fn forwarder(name: &str, types: &[String], result: &str) -> String {
    let args: Vec<_> = (0..types.len()).map(|index| format!("a{index}")).collect();
    let params: Vec<_> = types.iter().zip(&args).map(|(ty, arg)| format!("{ty} {arg}")).collect();
    let params = if params.is_empty() { "void".to_owned() } else { params.join(", ") };
    let head = format!("{name}, ({params}), ({})", args.join(", "));
    let if_missing = match (result, types.last().zip(args.last())) {
        ("void", _) => return format!("FORWARD_VOID({head})\n"),
        ("int32_t", _) => "INVALID_OPERATION".to_owned(),
        (_, Some((ty, status))) if ty == "int32_t *" => format!("refuse({status})"),
        _ => "NULL".to_owned(),
    };
    format!("FORWARD({result}, {head}, {if_missing})\n")
}

/// A Rust type that C has too.
trait CType {
    /// How C spells it, in a form that a parameter's name may follow.
    fn spelling() -> String;
}

macro_rules! spell {
    ($($ty:ty = $spelling:literal,)*) => {
        $(impl CType for $ty {
            fn spelling() -> String {
                $spelling.to_owned()
            }
        })*
    };
}

spell! {
    () = "void",
    c_void = "void",
    // `c_char` is one of these two, according to the processor. Both are only pointed to.
    i8 = "char",
    u8 = "char",
    // One of `ocl`'s declarations points to this where it means `c_char`.
    char = "char",
    i32 = "int32_t",
    u32 = "uint32_t",
    u64 = "uint64_t",
    isize = "intptr_t",
    usize = "size_t",
    cl_image_format = "struct cl_image_format",
    cl_image_desc = "struct cl_image_desc",
    ContextCallback = "context_callback",
    ObjectCallback = "object_callback",
    EventCallback = "event_callback",
    FreeCallback = "free_callback",
    NativeKernel = "native_kernel",
}

impl<T: CType> CType for *mut T {
    fn spelling() -> String {
        T::spelling() + " *"
    }
}

impl<T: CType> CType for *const T {
    fn spelling() -> String {
        T::spelling() + " const *"
    }
}

#[expect(non_camel_case_types, reason = "it is OpenCL's name")]
enum cl_image_format {}
#[expect(non_camel_case_types, reason = "it is OpenCL's name")]
enum cl_image_desc {}

macro_rules! signatures {
    ($($name:ident($($param:ty),*) -> $result:ty;)*) => {
        fn forwarders() -> Vec<String> {
            vec![$(
                forwarder(stringify!($name), &[$(<$param>::spelling()),*], &<$result>::spelling())
            ),*]
        }
    };
}

include!("signatures.rs");
