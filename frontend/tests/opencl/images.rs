//! What OpenCL C allows of images and samplers. `tests/differential/images.rs` runs them.

use crate::{accepted, assert_refused_for};

#[test]
fn every_way_to_declare_one_is_accepted() {
    accepted(
        "const sampler_t a = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
         __constant sampler_t b = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT;
         static const sampler_t c = 0;
         typedef __write_only image2d_t Canvas;
         float4 unused(image3d_t volume, const sampler_t s) { return read_imagef(volume, s, 0.5f * (float4)1); }
         kernel void k(image2d_t in, Canvas out, image1d_t __read_only line, sampler_t given) {
             const int flags = CLK_ADDRESS_CLAMP_TO_EDGE;
             sampler_t copy = given, own = flags, again = a;
             constant sampler_t d = flags;
             write_imagef(out, 0, read_imagef(in, copy, (int2)0) + read_imagef(in, flags, (int2)0)
                 + read_imagef(line, own, 0) + read_imagef(line, again, 0.5f) + read_imagef(line, 1u));
         }
         #if !__IMAGE_SUPPORT__
         #error
         #endif",
    );
}

#[test]
fn misuse_is_refused_with_the_reason() {
    let kernel = |body| {
        format!(
            "kernel void k(read_only image2d_t r, write_only image2d_t w, image1d_buffer_t b,
                           sampler_t s, int n) {{ {body}; }}"
        )
    };
    for (body, reason) in [
        ("read_imagef(w, (int2)0)", "cannot read a 'write_only' image"),
        ("write_imagef(r, (int2)0, 0)", "cannot write a 'read_only' image"),
        ("read_imagef(b, s, 0)", "cannot be read with a sampler"),
        ("read_imagef(r, (float2)0)", "no 'read_imagef' takes"),
        ("read_imagef(r, s, (int4)0)", "no 'read_imagef' takes"),
        ("write_imagei(w, (int2)0, (float4)0)", "no 'write_imagei' takes"),
        ("get_image_depth(r)", "no 'get_image_depth' takes"),
        ("read_imagef(r, n, (int2)0)", "constant CLK_ flags"),
        ("sampler_t both = CLK_FILTER_LINEAR | CLK_FILTER_NEAREST", "one CLK_FILTER_ flag"),
        ("image2d_t copy = r", "anything but a function's parameter"),
        ("sampler_t all[2]", "in an array"),
        ("s = s", "cannot assign to a sampler"),
        ("local sampler_t t = 0", "local address space"),
    ] {
        assert_refused_for(&kernel(body), reason);
    }
    for (source, reason) in [
        ("kernel void k(read_write image2d_t i) {}", "OpenCL C 2.0"),
        ("kernel void k(read_only global int *p) {}", "only an image can be 'read_only'"),
        ("kernel void k(read_only write_only image2d_t i) {}", "only one access qualifier"),
        ("kernel void k(global image2d_t *p) {}", "pointed to"),
        ("struct S { image2d_t i; };", "anything but a function's parameter"),
        ("struct S { sampler_t s; };", "cannot be a 'sampler_t'"),
        ("sampler_t f(void);", "cannot be returned"),
        ("constant sampler_t s;", "must be initialised"),
        ("void f(write_only image2d_t i); void g(image2d_t i) { f(i); }", "cannot convert"),
        ("kernel void k(image2d_msaa_t i) {}", "multisampled images are not supported"),
    ] {
        assert_refused_for(source, reason);
    }
}
