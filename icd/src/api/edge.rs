//! Crossing the edge: statuses, panics, lists and strings.

use std::{
    borrow::Cow,
    ffi::CStr,
    panic::{AssertUnwindSafe, catch_unwind},
    slice,
};

use super::prelude::*;
use crate::core::{
    callbacks::{self, Callback},
    error::{Blame, Error},
    error_callback::{self, Errand},
};

/// Does the work of the function `call`. No panic gets out, and a refusal is told.
fn guarded<T>(call: &'static str, work: impl FnOnce() -> Result<T>) -> Result<T, cl_int> {
    let _errand = Errand::begin(None);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|panic| Err(Error::panicked(&*panic))).map_err(|error| {
        catch_unwind(AssertUnwindSafe(|| tell(call, &error))).ok();
        error.code
    })
}

fn tell(call: &'static str, error: &Error) {
    let Ok(Platform { reporter, .. }) = Platform::get() else { return };
    match error.blame {
        Blame::Program | Blame::Kernel => reporter.refusal(call, error),
        Blame::Platform => reporter.trouble(format!("{call}: {}", error.reason)),
        Blame::Nobody => return,
    }
    // A program often exits on an error, and its callback should have said why by then.
    if error_callback::post(|| error.of_call(call)) {
        callbacks::catch_up();
    }
}

/// For a function that returns its status.
pub fn status(call: &'static str, work: impl FnOnce() -> Result) -> cl_int {
    guarded(call, work).err().unwrap_or(CL_SUCCESS)
}

/// For a function that returns a handle or a pointer, and stores its status.
pub fn create(
    call: &'static str,
    status: Out<cl_int>,
    work: impl FnOnce() -> Result<*mut c_void>,
) -> *mut c_void {
    let made = guarded(call, work);
    status.set(made.err().unwrap_or(CL_SUCCESS));
    made.unwrap_or(ptr::null_mut())
}

/// Where a result goes, if the program wants it. It cannot be sent, so no command can keep it.
#[derive(Clone, Copy)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub const UNWANTED: Out<T> = Out(ptr::null_mut());

    /// `to` must be null, or writable until the call returns. It may be misaligned.
    pub unsafe fn new(to: *mut T) -> Out<T> {
        Out(to)
    }

    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    pub fn set(self, value: T) {
        if self.is_wanted() {
            // SAFETY: its maker vouched for the pointer.
            unsafe { self.0.write_unaligned(value) };
        }
    }
}

/// One element of a list that may be null or misaligned.
pub unsafe fn element<T>(start: *const T, index: usize) -> Option<T> {
    // SAFETY: the caller vouches that a list which is not null has this element.
    if start.is_null() { None } else { Some(unsafe { start.add(index).read_unaligned() }) }
}

/// A list that must have elements; `name` is its parameter's.
pub unsafe fn list<'a, T>(name: &str, start: *const T, len: usize) -> Result<&'a [T]> {
    ensure!(!start.is_null(), CL_INVALID_VALUE, "{name} is null");
    ensure!(len > 0, CL_INVALID_VALUE, "{name} has no elements");
    let is_sound = start.is_aligned() && len <= isize::MAX as usize / size_of::<T>();
    ensure!(is_sound, CL_INVALID_VALUE, "{name} is misaligned, or too long to be in memory");
    // SAFETY: the caller vouches for the elements, and the rest has just been checked.
    Ok(unsafe { slice::from_raw_parts(start, len) })
}

/// A list that may be absent, if it is null and its count is 0.
pub unsafe fn optional_list<'a, T>(name: &str, start: *const T, len: cl_uint) -> Result<&'a [T]> {
    // SAFETY: the caller vouches for the elements.
    if start.is_null() && len == 0 { Ok(&[]) } else { unsafe { list(name, start, len as usize) } }
}

/// A string; null is empty.
pub unsafe fn text<'a>(start: *const c_char) -> Cow<'a, str> {
    if start.is_null() {
        "".into()
    } else {
        // SAFETY: the caller vouches that the string ends with NUL.
        refkern_ir::decode_source(unsafe { CStr::from_ptr(start) }.to_bytes())
    }
}

/// Names and values in turn, with the zero that ends them; null is no list at all.
pub unsafe fn properties<T: Copy + Default + PartialEq>(start: *const T) -> Vec<T> {
    if start.is_null() {
        return Vec::new();
    }
    // SAFETY: the caller vouches for the list, and nothing past its zero is read.
    let at = |index: usize| unsafe { start.add(index).read_unaligned() };
    let end = (0..).step_by(2).find(|&index| at(index) == T::default()).unwrap_or(0);
    (0..=end).map(at).collect()
}

/// A list's names and values, each name at most once.
pub fn pairs<T: Copy + PartialEq>(properties: &[T]) -> Option<Vec<(T, T)>> {
    let pairs: Vec<(T, T)> = properties.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect();
    let is_repeated = |at: usize| pairs[..at].iter().any(|earlier| earlier.0 == pairs[at].0);
    (!(0..pairs.len()).any(is_repeated)).then_some(pairs)
}

/// A pointer of the program's, which we only hand back.
#[derive(Clone, Copy)]
pub struct UserData(usize);

impl UserData {
    pub fn new(pointer: *mut c_void) -> UserData {
        UserData(pointer.expose_provenance())
    }

    pub fn get(self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

/// The callback of a destructor or a build: it takes a handle and the program's data.
pub type Notify = Option<unsafe extern "C" fn(*mut c_void, *mut c_void)>;

pub fn check_callback<F>(callback: &Option<F>, user_data: *mut c_void) -> Result {
    let is_stray = callback.is_none() && !user_data.is_null();
    ensure!(!is_stray, CL_INVALID_VALUE, "user_data is given without a callback");
    Ok(())
}

/// The call of `callback`, for later and on any thread.
pub unsafe fn deferred_call(
    handle: *mut c_void,
    callback: Notify,
    user_data: *mut c_void,
) -> Result<Callback> {
    let Some(callback) = callback else { refuse!(CL_INVALID_VALUE, "pfn_notify is null") };
    let (handle, user_data) = (UserData::new(handle), UserData::new(user_data));
    // SAFETY: the caller vouches that the callback takes these two, on any thread.
    Ok(Box::new(move || unsafe { callback(handle.get(), user_data.get()) }))
}

/// Defines `retain` and `release` for a type of object, given their names in OpenCL.
macro_rules! counted {
    ($type:ty, $retain:literal, $release:literal) => {
        pub extern "C" fn retain(handle: *mut c_void) -> cl_int {
            status($retain, || <$type>::retain(handle))
        }

        pub extern "C" fn release(handle: *mut c_void) -> cl_int {
            status($release, || <$type>::release(handle))
        }
    };
}
pub(crate) use counted;

/// No call is known to panic, so this cannot be tested from outside, as all else is.
#[cfg(test)]
mod tests {
    use std::{env, fs};

    use super::*;
    use crate::{
        core::order::{Manner, Request},
        record::{Content, Record},
    };

    #[test]
    fn a_panic_is_trouble() -> Result {
        let records = tempfile::NamedTempFile::new().unwrap();
        // SAFETY: this is the only test in its process.
        unsafe { env::set_var("REFKERN_RECORDS", records.path()) };
        assert_eq!(status("clFlush", || panic!("in a call")), CL_OUT_OF_RESOURCES);

        let context = Context::new(vec![Device::Root], Vec::new(), None)?;
        let (queue, gate) =
            (Queue::new(context.clone(), Device::Root, 0, Vec::new()), Event::user(&context));
        let (call, command_type) = ("clEnqueueTask", CL_COMMAND_TASK);
        let (after, manner) = (vec![gate.clone()], Manner::NonBlocking);
        let request = Request { queue, call, command_type, after, manner };
        let event = request.submit(|_| panic!("in a command"))?;
        gate.settle(CL_COMPLETE)?;
        assert_eq!(event.poll(), CL_OUT_OF_RESOURCES);

        let text = fs::read_to_string(&records).unwrap();
        let told = text.lines().map(|line| serde_json::from_str::<Record>(line).unwrap().content);
        let troubles = [
            "clFlush: refkern has a bug: in a call",
            "a command of clEnqueueTask failed: refkern has a bug: in a command",
        ];
        let troubles = troubles.map(|message| Content::Trouble { message: message.into() });
        assert_eq!(told.skip(1).collect::<Vec<_>>(), troubles);
        Ok(())
    }
}
