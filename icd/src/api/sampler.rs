//! Making and describing samplers.

use refkern_ir::{Addressing, Filter};

use super::{
    edge::{counted, pairs},
    image,
    prelude::*,
};
use crate::core::sampler::Sampler;

counted!(Sampler, "clRetainSampler", "clReleaseSampler");

fn addressing_code(addressing: Addressing) -> cl_addressing_mode {
    match addressing {
        Addressing::None => CL_ADDRESS_NONE,
        Addressing::ClampToEdge => CL_ADDRESS_CLAMP_TO_EDGE,
        Addressing::Clamp => CL_ADDRESS_CLAMP,
        Addressing::Repeat => CL_ADDRESS_REPEAT,
        Addressing::MirroredRepeat => CL_ADDRESS_MIRRORED_REPEAT,
    }
}

fn filter_code(filter: Filter) -> cl_filter_mode {
    match filter {
        Filter::Nearest => CL_FILTER_NEAREST,
        Filter::Linear => CL_FILTER_LINEAR,
    }
}

fn decode<T: Copy>(what: &str, all: &[T], code: fn(T) -> cl_uint, value: u64) -> Result<T> {
    let found = all.iter().copied().find(|&own| u64::from(code(own)) == value);
    found.ok_or_else(|| error!(CL_INVALID_VALUE, "{value:#x} is no {what}"))
}

/// `settings` are names and values, and `properties` what the sampler will say that it was given.
fn new_sampler(
    context: cl_context,
    settings: Option<Vec<(u64, u64)>>,
    properties: Vec<cl_sampler_properties>,
) -> Result<cl_sampler> {
    let context = Context::lookup(context)?;
    image::limits(context.platform)?;
    let Some(settings) = settings else { refuse!(CL_INVALID_VALUE, "a property is given twice") };
    let (mut normalized, mut addressing, mut filter) = (true, Addressing::Clamp, Filter::Nearest);
    for (name, value) in settings {
        match name.try_into() {
            Ok(CL_SAMPLER_NORMALIZED_COORDS) => {
                normalized = decode("cl_bool", &[false, true], cl_bool::from, value)?
            }
            Ok(CL_SAMPLER_ADDRESSING_MODE) => {
                addressing = decode("addressing mode", &Addressing::ALL, addressing_code, value)?
            }
            Ok(CL_SAMPLER_FILTER_MODE) => {
                filter = decode("filter mode", &Filter::ALL, filter_code, value)?
            }
            _ => refuse!(CL_INVALID_VALUE, "{name:#x} is no property of a sampler"),
        }
    }
    let state = refkern_ir::Sampler { normalized, addressing, filter };
    Ok(Sampler::new(context, state, properties).publish())
}

pub unsafe extern "C" fn create_plain(
    context: cl_context,
    normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    code: *mut cl_int,
) -> cl_sampler {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    let settings = [
        (CL_SAMPLER_NORMALIZED_COORDS, normalized),
        (CL_SAMPLER_ADDRESSING_MODE, addressing),
        (CL_SAMPLER_FILTER_MODE, filter),
    ];
    let settings = settings.map(|(name, value)| (name.into(), value.into()));
    create("clCreateSampler", code, || new_sampler(context, Some(settings.into()), Vec::new()))
}

pub unsafe extern "C" fn create_with_properties(
    context: cl_context,
    given: *const cl_sampler_properties,
    code: *mut cl_int,
) -> cl_sampler {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    create("clCreateSamplerWithProperties", code, || {
        // SAFETY: `given` is null or ends with zero.
        let properties = unsafe { properties(given) };
        new_sampler(context, pairs(&properties), properties)
    })
}

pub unsafe extern "C" fn get_info(
    sampler: cl_sampler,
    name: cl_sampler_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetSamplerInfo", reply, || {
        let sampler = Sampler::lookup(sampler)?;
        Ok(match name {
            CL_SAMPLER_REFERENCE_COUNT => Answer::uint(sampler.references()),
            CL_SAMPLER_CONTEXT => Answer::pointer(sampler.context.raw()),
            CL_SAMPLER_NORMALIZED_COORDS => Answer::truth(sampler.state.normalized),
            CL_SAMPLER_ADDRESSING_MODE => Answer::uint(addressing_code(sampler.state.addressing)),
            CL_SAMPLER_FILTER_MODE => Answer::uint(filter_code(sampler.state.filter)),
            CL_SAMPLER_PROPERTIES => Answer::list(&sampler.properties),
            _ => return Err(unknown(name)),
        })
    })
}
