//! The callback through which a context tells the program of errors.
//!
//! Errors arise far from any context, so each thread notes which one it is working for: that of
//! its command, or of the first object that its call names.

use std::{cell::Cell, ffi::c_void, ptr};

use super::{callbacks, context::Context, handle::Object};

/// Takes the error's text, on any thread.
pub type ErrorCallback = Box<dyn Fn(&str) + Send + Sync>;

thread_local!(static CONTEXT: Cell<*mut c_void> = const { Cell::new(ptr::null_mut()) });

/// One call or one command. Either may run inside another.
pub struct Errand {
    outer: *mut c_void,
}

impl Errand {
    pub fn begin(context: Option<&Context>) -> Errand {
        Errand { outer: CONTEXT.replace(context.map_or(ptr::null_mut(), Object::raw)) }
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        CONTEXT.set(self.outer);
    }
}

/// Notes that the call names an object of this context.
pub fn note_named(context: &Context) {
    if CONTEXT.get().is_null() {
        CONTEXT.set(context.raw());
    }
}

/// Has the callback of this thread's context called, and gives whether there is one.
pub fn post(text: impl FnOnce() -> String) -> bool {
    let context = Context::lookup(CONTEXT.get()).ok();
    let Some(context) = context.filter(|context| context.on_error.is_some()) else { return false };
    let text = text();
    // It holds the context, whose destructor callbacks must come after it.
    callbacks::post(Box::new(move || context.on_error.iter().for_each(|tell| tell(&text))));
    true
}
