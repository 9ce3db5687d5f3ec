//! Sampler objects.

use std::sync::Arc;

use opencl_sys::cl_sampler_properties;

use super::{
    context::Context,
    handle::{Handle, object},
};

pub struct Sampler {
    handle: Handle<Sampler>,
    pub state: refkern_ir::Sampler,
    /// As they were given.
    pub properties: Vec<cl_sampler_properties>,
    pub context: Arc<Context>,
}

object!(Sampler, "sampler", CL_INVALID_SAMPLER, |sampler| &sampler.context);

impl Sampler {
    pub fn new(
        context: Arc<Context>,
        state: refkern_ir::Sampler,
        properties: Vec<cl_sampler_properties>,
    ) -> Arc<Sampler> {
        Arc::new(Sampler { handle: Handle::new(), state, properties, context })
    }
}
