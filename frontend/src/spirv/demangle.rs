//! C++ names, as people write them.

use std::{borrow::Cow, fmt};

use cpp_demangle::{DemangleOptions, Symbol};

/// A short mangled name can stand for a vast one.
const LONGEST: usize = 4096;

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST { Err(fmt::Error) } else { Ok(()) }
    }
}

/// The C++ name that a mangled one stands for; any other name stays as it is. A SYCL kernel is
/// named by a type.
///
/// ```
/// use refkern_frontend::spirv::demangle;
///
/// assert_eq!(demangle("_ZTSN4blas4gemvIfEE"), "blas::gemv<float>");
/// assert_eq!(demangle("saxpy"), "saxpy");
/// ```
pub fn demangle(name: &str) -> Cow<'_, str> {
    let is_mangled = name.starts_with("_Z") && name.len() <= LONGEST;
    let Some(symbol) = is_mangled.then(|| Symbol::new(name).ok()).flatten() else {
        return name.into();
    };
    let mut text = Bounded(String::new());
    match symbol.structured_demangle(&mut text, &DemangleOptions::new().no_return_type()) {
        Ok(()) => {}
        Err(_) if text.0.len() > LONGEST => text.0.push_str("..."),
        Err(_) => return name.into(),
    }
    text.0.trim_start_matches("typeinfo name for ").replace("sycl::_V1::", "sycl::").into()
}
