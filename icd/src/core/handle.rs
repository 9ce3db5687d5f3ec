//! Handles, which are looked up and never trusted.
//!
//! The loader reads the dispatch table through a handle before we see it, even through one that
//! was released. So a handle points to a slot that is never freed, and that serves a new object
//! only after thousands of others have.

use std::{
    collections::VecDeque,
    ffi::c_void,
    ptr,
    sync::{Arc, Mutex, Weak},
};

use opencl_sys::cl_icd::_cl_icd_dispatch;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{
    callbacks,
    context::Context,
    error::{Error, Result},
    error_callback, lock,
};
use crate::api::DISPATCH;

/// How many released handles of a type are sure to be known as such.
const RESTING_SLOTS: usize = 4096;

/// What a handle points to.
#[repr(C)]
pub struct Slot(&'static _cl_icd_dispatch);

impl Slot {
    pub const fn new() -> Slot {
        Slot(&DISPATCH)
    }

    pub fn raw(&'static self) -> *mut c_void {
        ptr::from_ref(self).cast_mut().cast()
    }
}

/// All the objects of one type.
pub struct Registry<T>(Mutex<Slots<T>>);

struct Slots<T> {
    live: FxHashMap<usize, Entry<T>>,
    resting: VecDeque<&'static Slot>,
}

/// An object outlives the program's references while other objects or commands use it.
struct Entry<T> {
    object: Weak<T>,
    retained: Option<Arc<T>>,
    references: u32,
}

impl<T> Registry<T> {
    pub const fn new() -> Registry<T> {
        let live = FxHashMap::with_hasher(FxBuildHasher);
        Registry(Mutex::new(Slots { live, resting: VecDeque::new() }))
    }
}

/// An object's slot, which it gives back when it is dropped.
pub struct Handle<T: Object>(&'static Slot, &'static Registry<T>);

impl<T: Object> Handle<T> {
    pub fn new() -> Handle<T> {
        let resting = &mut lock(&T::registry().0).resting;
        let rested = (resting.len() > RESTING_SLOTS).then(|| resting.pop_front()).flatten();
        Handle(rested.unwrap_or_else(|| Box::leak(Box::new(Slot::new()))), T::registry())
    }
}

impl<T: Object> Drop for Handle<T> {
    fn drop(&mut self) {
        let mut slots = lock(&self.1.0);
        slots.live.remove(&self.0.raw().addr());
        slots.resting.push_back(self.0);
    }
}

/// What a handle can stand for. Implement it with [`object!`].
pub trait Object: Sized + Send + Sync + 'static {
    fn registry() -> &'static Registry<Self>;
    fn handle(&self) -> &Handle<Self>;
    fn invalid(raw: *mut c_void) -> Error;

    /// The context that it belongs to, or is.
    fn owner(&self) -> Option<&Context> {
        None
    }

    fn raw(&self) -> *mut c_void {
        self.handle().0.raw()
    }

    /// Gives the program its first reference.
    fn publish(self: Arc<Self>) -> *mut c_void {
        let raw = self.raw();
        let entry = Entry { object: Arc::downgrade(&self), retained: Some(self), references: 1 };
        lock(&Self::registry().0).live.insert(raw.addr(), entry);
        raw
    }

    fn lookup(raw: *mut c_void) -> Result<Arc<Self>> {
        let slots = lock(&Self::registry().0);
        let found = slots.live.get(&raw.addr()).and_then(|entry| entry.object.upgrade());
        let found = found.ok_or_else(|| Self::invalid(raw))?;
        found.owner().into_iter().for_each(error_callback::note_named);
        Ok(found)
    }

    fn references(&self) -> u32 {
        let slots = lock(&Self::registry().0);
        slots.live.get(&self.raw().addr()).map_or(0, |entry| entry.references)
    }

    fn retain(raw: *mut c_void) -> Result {
        let object = Self::lookup(raw)?;
        if let Some(entry) = lock(&Self::registry().0).live.get_mut(&raw.addr()) {
            entry.references = entry.references.saturating_add(1);
            entry.retained = Some(Arc::clone(&object));
        }
        Ok(())
    }

    fn release(raw: *mut c_void) -> Result {
        let mut slots = lock(&Self::registry().0);
        let entry = slots.live.get_mut(&raw.addr()).filter(|entry| entry.references > 0);
        let entry = entry.ok_or_else(|| Self::invalid(raw))?;
        entry.references -= 1;
        let last = entry.retained.take_if(|_| entry.references == 0);
        // Its handle takes this lock as it goes.
        drop(slots);
        callbacks::release(last);
        Ok(())
    }
}

/// Makes a type with a field `handle` an [`Object`], given its name, its error code, and the way
/// to its context.
macro_rules! object {
    ($type:ident, $name:literal, $code:ident $(, |$own:ident| $owner:expr)?) => {
        impl $crate::core::handle::Object for $type {
            fn registry() -> &'static $crate::core::handle::Registry<$type> {
                static ALL: $crate::core::handle::Registry<$type> =
                    $crate::core::handle::Registry::new();
                &ALL
            }

            fn handle(&self) -> &$crate::core::handle::Handle<$type> {
                &self.handle
            }

            $(fn owner(&self) -> Option<&$crate::core::context::Context> {
                let $own = self;
                Some($owner)
            })?

            fn invalid(raw: *mut std::ffi::c_void) -> $crate::core::error::Error {
                $crate::core::error::error!($code, "{raw:?} is no {}, or was released", $name)
            }
        }
    };
}
pub(crate) use object;
