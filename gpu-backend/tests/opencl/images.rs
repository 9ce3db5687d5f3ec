//! Images and samplers in emitted code, and on a device in a worker.

use refkern_gpu_backend::{EmitOptions, emit};
use refkern_ir::{ChannelOrder, ChannelType, ImageFormat};

use crate::{
    cases::{cases_in, gives_what_it_expects},
    routes::{Route, device, on_both_routes},
};

on_both_routes!(cases_give_what_they_expect);

/// Those with one right result, in formats that every device has.
const EXACT: [&str; 3] = ["buffer_and_image_in_turn", "handles_in_memory", "integers_in_layers"];

fn cases_give_what_they_expect(route: &Route) {
    for case in cases_in("../tests/cases/images", route) {
        let name = case.path.file_stem().unwrap().to_str().unwrap();
        if matches!(route, Route::FrontEnd) || EXACT.contains(&name) {
            gives_what_it_expects(route, name, &case).unwrap_or_else(|why| panic!("{name}: {why}"));
        }
    }
}

#[test]
fn a_device_lists_the_formats_that_opencl_requires() {
    let Some(device) = device() else { return };
    let limits = device.info().images.as_ref().expect("the device has images");
    for ty in [ChannelType::UnormInt8, ChannelType::SignedInt32, ChannelType::Float] {
        assert!(limits.formats.contains(&ImageFormat::new(ChannelOrder::Rgba, ty)), "{limits:?}");
    }
    assert!(limits.max_2d_size[1] >= 8192 && limits.max_layers >= 2048, "{limits:?}");
}

#[test]
fn a_helper_keeps_its_image_and_its_sampler() {
    let source =
        "float4 at(image2d_t image, sampler_t s, float2 p) { return read_imagef(image, s, p); }
    kernel void k(global float4 *out, image2d_t in) {
        const sampler_t s = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
        *out = at(in, s, out->xy);
    }";
    let module = refkern_frontend::compile("k.cl", source, "").unwrap();
    let text = emit(&module, &EmitOptions::default()).unwrap();
    for wanted in [
        "CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR",
        "static float4 at(read_only image2d_t image, sampler_t s, float2 p)",
        "return read_imagef(image, s, p);",
        "at(in, rk_clamp_linear, ",
    ] {
        assert!(text.contains(wanted), "{text}");
    }
}

#[test]
fn what_has_no_form_is_refused_by_name() {
    let programs = [
        ("kernel @k(%image: image2d.read_write) {}", "a `read_write` image"),
        (
            "kernel @k(%out: *global i32, %images: *global image2d.read_only) {
                store(%out, query_image.width(load(%images)))
            }",
            "an image or a sampler that comes from no argument or constant",
        ),
    ];
    for (text, wanted) in programs {
        let module = refkern_frontend::parse_ir("k.rk", text).unwrap();
        let refusal = emit(&module, &EmitOptions::default()).unwrap_err().to_string();
        assert!(refusal.contains(wanted) && refusal.contains("k.rk:"), "{refusal}");
    }
}
