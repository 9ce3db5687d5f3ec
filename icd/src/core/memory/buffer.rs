//! Memory objects: buffers and sub-buffers.

use std::sync::{Arc, Mutex};

use opencl_sys::{cl_mem_flags, cl_mem_properties};

use super::{Area, OpenMappings, SharedKind};
use crate::core::{
    callbacks::Destructors,
    context::Context,
    handle::{Handle, object},
    lock,
    order::{Clock, Turn},
};

// Fields are dropped in this order: a callback may free the memory, and outlives no context.
pub struct Mem {
    handle: Handle<Mem>,
    pub area: Area,
    pub flags: cl_mem_flags,
    pub mappings: OpenMappings,
    /// The commands that have used it, and all that those follow.
    used_by: Mutex<Clock>,
    pub destructors: Destructors,
    pub origin: Origin,
    pub context: Arc<Context>,
}

object!(Mem, "memory object", CL_INVALID_MEM_OBJECT, |mem| &mem.context);

pub enum Origin {
    Buffer { properties: Vec<cl_mem_properties>, uses_svm: bool, has_address: bool },
    SubBuffer { parent: Arc<Mem>, offset: usize },
}

impl Mem {
    pub fn new(context: Arc<Context>, area: Area, flags: cl_mem_flags, origin: Origin) -> Arc<Mem> {
        let (mappings, used_by, destructors) = Default::default();
        if let Origin::Buffer { has_address: true, .. } = origin {
            context.addressed.insert(area.clone(), SharedKind::Buffer, flags, None);
        }
        let handle = Handle::new();
        Arc::new(Mem { handle, area, flags, mappings, used_by, destructors, origin, context })
    }

    pub fn note_use(&self, turn: &Turn<'_>) {
        lock(&self.used_by).merge(turn.clock);
        if let Origin::SubBuffer { parent, .. } = &self.origin {
            parent.note_use(turn);
        }
    }

    pub fn has_any(&self, flags: cl_mem_flags) -> bool {
        self.flags & flags != 0
    }
}

impl Drop for Mem {
    fn drop(&mut self) {
        if let Origin::Buffer { has_address: true, .. } = self.origin {
            self.context.addressed.free(self.area.addresses.start);
        }
        // A callback tells the host that the buffer's commands have ended.
        if !self.destructors.is_empty() {
            lock(&self.used_by).note_awaited();
        }
    }
}
