//! Contexts.

use std::sync::{Arc, Mutex};

use opencl_sys::{cl_context_properties, cl_device_id};

use super::{
    callbacks::Destructors,
    device::Device,
    error::{Result, ensure},
    error_callback::ErrorCallback,
    handle::{Handle, object},
    lock,
    memory::SharedMemory,
    order::Clock,
    platform::Platform,
};

pub struct Context {
    handle: Handle<Context>,
    pub platform: &'static Platform,
    pub devices: Vec<Device>,
    /// As they were given.
    pub properties: Vec<cl_context_properties>,
    pub on_error: Option<ErrorCallback>,
    pub shared: SharedMemory,
    /// The buffers that `cl_ext_buffer_device_address` lets kernels reach by address.
    pub addressed: SharedMemory,
    /// The commands of its queues that are gone.
    ended: Mutex<Clock>,
    pub destructors: Destructors,
}

object!(Context, "context", CL_INVALID_CONTEXT, |context| context);

impl Context {
    pub fn new(
        devices: Vec<Device>,
        properties: Vec<cl_context_properties>,
        on_error: Option<ErrorCallback>,
    ) -> Result<Arc<Context>> {
        Ok(Arc::new(Context {
            handle: Handle::new(),
            platform: Platform::get()?,
            devices,
            properties,
            on_error,
            shared: SharedMemory::default(),
            addressed: SharedMemory::default(),
            ended: Mutex::default(),
            destructors: Destructors::default(),
        }))
    }

    /// Records the commands of a queue that is gone.
    pub fn note_ended(&self, commands: &Clock) {
        lock(&self.ended).merge(commands);
    }

    /// One of its devices, or a part of one.
    pub fn device(&self, raw: cl_device_id) -> Result<Device> {
        let device = Device::lookup(raw)?;
        let is_own = device.places_in(&self.devices).next().is_some();
        ensure!(is_own, CL_INVALID_DEVICE, "the device is not one of the context's");
        Ok(device)
    }

    /// Refuses a `thing` that belongs to another context.
    pub fn must_be(&self, owner: &Context, thing: &str) -> Result {
        ensure!(std::ptr::eq(self, owner), CL_INVALID_CONTEXT, "{thing} is of another context");
        Ok(())
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // A callback tells the host that all of the context's commands have ended.
        if !self.destructors.is_empty() {
            lock(&self.ended).note_awaited();
        }
    }
}
