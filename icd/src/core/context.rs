//! Contexts.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use opencl_sys::cl_context_properties;

use super::{
    Destructors,
    error::{Result, ensure},
    handle::{Handle, object},
    memory::SharedMemory,
    platform::Platform,
};

/// What a context with one queue may spend on traces, in bytes, and the least that each takes.
const FORESIGHT: u64 = 1 << 28;
const LEAST_FORESIGHT: u64 = FORESIGHT / 64;

pub struct Context {
    handle: Handle<Context>,
    pub platform: &'static Platform,
    /// As they were given.
    pub properties: Vec<cl_context_properties>,
    pub shared: SharedMemory,
    /// The buffers that `cl_ext_buffer_device_address` lets kernels reach by address.
    pub addressed: SharedMemory,
    has_queue: AtomicBool,
    has_unordered_commands: AtomicBool,
    foresight_left: AtomicU64,
    pub destructors: Destructors,
}

object!(Context, "context", CL_INVALID_CONTEXT);

impl Context {
    pub fn new(properties: Vec<cl_context_properties>) -> Result<Arc<Context>> {
        Ok(Arc::new(Context {
            handle: Handle::new(),
            platform: Platform::get()?,
            properties,
            shared: SharedMemory::default(),
            addressed: SharedMemory::default(),
            has_queue: false.into(),
            has_unordered_commands: false.into(),
            foresight_left: FORESIGHT.into(),
            destructors: Destructors::default(),
        }))
    }

    pub fn note_queue(&self, is_in_order: bool) {
        if self.has_queue.swap(true, Relaxed) || !is_in_order {
            self.has_unordered_commands.store(true, Relaxed);
        }
    }

    /// Whether two of its commands could lack an order.
    pub fn has_unordered_commands(&self) -> bool {
        self.has_unordered_commands.load(Relaxed)
    }

    /// Whether to trace a launch in case a second queue is made before it is waited for. Tracing
    /// all would make every program with one queue many times slower.
    pub fn affords_foresight(&self, cost: u64) -> bool {
        let spend = |left: u64| left.checked_sub(cost.max(LEAST_FORESIGHT));
        self.foresight_left.fetch_update(Relaxed, Relaxed, spend).is_ok()
    }

    /// Refuses a `thing` that belongs to another context.
    pub fn must_be(&self, owner: &Context, thing: &str) -> Result {
        ensure!(std::ptr::eq(self, owner), CL_INVALID_CONTEXT, "{thing} is of another context");
        Ok(())
    }
}
