//! The device, and the sub-devices that it can be partitioned into. Each uses as many of its
//! threads as it has compute units.

use std::{ffi::c_void, iter::successors, sync::Arc};

use opencl_sys::cl_device_partition_property;

use super::{
    error::Result,
    handle::{Handle, Object, Slot, object},
    platform::Platform,
};

static ROOT: Slot = Slot::new();

#[derive(Clone)]
pub enum Device {
    Root,
    Sub(Arc<SubDevice>),
}

pub struct SubDevice {
    handle: Handle<SubDevice>,
    pub parent: Device,
    compute_units: u32,
    /// The properties that it was made with, and the zero that ends them.
    pub partition: Vec<cl_device_partition_property>,
}

object!(SubDevice, "device of this platform", CL_INVALID_DEVICE);

impl Device {
    pub fn lookup(raw: *mut c_void) -> Result<Device> {
        if raw == ROOT.raw() { Ok(Device::Root) } else { SubDevice::lookup(raw).map(Device::Sub) }
    }

    pub fn raw(&self) -> *mut c_void {
        self.as_sub().map_or(ROOT.raw(), Object::raw)
    }

    pub fn as_sub(&self) -> Option<&SubDevice> {
        if let Device::Sub(sub) = self { Some(sub) } else { None }
    }

    pub fn compute_units(&self, platform: &Platform) -> u32 {
        self.as_sub().map_or(platform.device.info().compute_units, |sub| sub.compute_units)
    }

    /// The places in `devices` of itself and of those that it is a part of, the nearest first.
    pub fn places_in(&self, devices: &[Device]) -> impl Iterator<Item = usize> {
        successors(Some(self), |device| Some(&device.as_sub()?.parent))
            .filter_map(|one| devices.iter().position(|device| device == one))
    }

    pub fn part(
        &self,
        compute_units: u32,
        partition: &[cl_device_partition_property],
    ) -> Arc<SubDevice> {
        let (handle, parent, partition) = (Handle::new(), self.clone(), partition.into());
        Arc::new(SubDevice { handle, parent, compute_units, partition })
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Device) -> bool {
        self.raw() == other.raw()
    }
}
