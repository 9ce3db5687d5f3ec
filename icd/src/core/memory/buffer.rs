//! Memory objects: buffers, sub-buffers and images.

use std::sync::{Arc, Mutex};

use opencl_sys::{cl_mem_flags, cl_mem_properties};

use super::{Area, Image, OpenMappings, SharedKind};
use crate::core::{
    callbacks::Destructors,
    context::Context,
    error::{Result, ensure, error},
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
    Buffer {
        properties: Vec<cl_mem_properties>,
        uses_svm: bool,
        has_address: bool,
    },
    SubBuffer {
        parent: Arc<Mem>,
        offset: usize,
    },
    /// With a `parent`, it has the first of that one's bytes.
    Image {
        image: Image,
        properties: Vec<cl_mem_properties>,
        parent: Option<Arc<Mem>>,
    },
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
        self.parent().inspect(|parent| parent.note_use(turn));
    }

    /// The memory object that it was made from.
    pub fn parent(&self) -> Option<&Arc<Mem>> {
        match &self.origin {
            Origin::Buffer { .. } => None,
            Origin::SubBuffer { parent, .. } => Some(parent),
            Origin::Image { parent, .. } => parent.as_ref(),
        }
    }

    pub fn image(&self) -> Option<&Image> {
        if let Origin::Image { image, .. } = &self.origin { Some(image) } else { None }
    }

    pub fn as_image(&self) -> Result<&Image> {
        self.image().ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "{} is no image", self.sort()))
    }

    pub fn must_be_buffer(&self) -> Result {
        ensure!(self.image().is_none(), CL_INVALID_MEM_OBJECT, "{} is no buffer", self.sort());
        Ok(())
    }

    /// What it is, for a message.
    pub fn sort(&self) -> String {
        match &self.origin {
            Origin::Buffer { .. } => "a buffer".into(),
            Origin::SubBuffer { .. } => "a sub-buffer".into(),
            Origin::Image { image, .. } => format!("an {}", image.layout.kind.name()),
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
