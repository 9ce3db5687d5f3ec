//! Images and samplers, once [lowering](super::lower) has left only parameters and constants.

use refkern_ir::{ImageAccess, ImageKind, ImageQuery, ImageType, Sampler, Type, colour_suffix};

use super::{Unit, code::Code, names::OWN_PREFIX};

impl Unit<'_> {
    pub(super) fn image_type_name(&self, image: ImageType) -> String {
        if image.access == ImageAccess::ReadWrite {
            if !self.target.has_read_write_images() {
                self.refuse("a `read_write` image".into());
            }
            self.leave_1_2();
        }
        // PoCL 7.1 declares the functions of images only from OpenCL C 3.0 on.
        if self.target.has("__opencl_c_images") {
            self.leave_1_2();
        }
        if image.is_depth {
            self.enable("cl_khr_depth_images");
        }
        if image.kind == ImageKind::ThreeD && image.access.writes() {
            self.enable("cl_khr_3d_image_writes");
        }
        format!("{} {}_t", image.access.name(), image.name())
    }

    pub(super) fn sampler(&self, Sampler { normalized, addressing, filter }: Sampler) -> Code {
        let (addressing, filter) = (addressing.name(), filter.name());
        let scale = if normalized { "normalized_" } else { "" };
        Code::atom(self.define(format!("{OWN_PREFIX}{scale}{addressing}_{filter}"), |name| {
            let flags = format!(
                "CLK_NORMALIZED_COORDS_{normalized} | CLK_ADDRESS_{addressing} | CLK_FILTER_{filter}"
            );
            format!("constant sampler_t {name} =\n    {};\n", flags.to_uppercase())
        }))
    }
}

/// A call of `read_image` or `write_image`, for colours of this type.
pub(super) fn transfer(function: &str, colour: Type, args: Vec<Code>) -> Code {
    Code::call(&format!("{function}{}", colour.scalar().map_or("f", colour_suffix)), args)
}

pub(super) fn query(query: ImageQuery, image: Code) -> Code {
    let call = Code::call(&format!("get_image_{}", query.name()), [image]);
    if query == ImageQuery::Layers { call.cast("int") } else { call }
}
