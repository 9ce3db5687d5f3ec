//! Memory objects: buffers and sub-buffers.

use std::sync::{Arc, Mutex};

use opencl_sys::{cl_mem_flags, cl_mem_properties};

use super::{Area, Mapping, SharedKind};
use crate::core::{
    Destructors,
    context::Context,
    handle::{Handle, object},
};

// Fields are dropped in this order: a callback may free the memory, and outlives no context.
pub struct Mem {
    handle: Handle<Mem>,
    pub area: Area,
    pub flags: cl_mem_flags,
    /// The pointers that the program has been given and has not yet handed back.
    pub mappings: Mutex<Vec<Mapping>>,
    pub destructors: Destructors,
    pub origin: Origin,
    pub context: Arc<Context>,
}

object!(Mem, "memory object", CL_INVALID_MEM_OBJECT);

pub enum Origin {
    Buffer { properties: Vec<cl_mem_properties>, uses_svm: bool, has_address: bool },
    SubBuffer { parent: Arc<Mem>, offset: usize },
}

impl Mem {
    pub fn new(context: Arc<Context>, area: Area, flags: cl_mem_flags, origin: Origin) -> Arc<Mem> {
        let (mappings, destructors) = (Mutex::default(), Destructors::default());
        if let Origin::Buffer { has_address: true, .. } = origin {
            let (context, address) = (Arc::clone(&context), area.addresses.start);
            context.addressed.insert(area.clone(), SharedKind::Buffer, flags, true);
            destructors.add(Box::new(move || _ = context.addressed.free(address)));
        }
        Arc::new(Mem { handle: Handle::new(), area, flags, mappings, destructors, origin, context })
    }

    pub fn has_any(&self, flags: cl_mem_flags) -> bool {
        self.flags & flags != 0
    }
}
