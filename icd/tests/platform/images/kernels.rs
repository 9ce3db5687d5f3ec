//! Images and samplers as arguments.

use super::*;
use crate::capture::{SAVING, replays};

const SAMPLE: &str = "kernel void k(global int *out, read_only image2d_t image, sampler_t s) {
    out[get_global_id(0)] = read_imagei(image, s, (int2)((int)get_global_id(0) - 1, 1)).x;
}";

#[test]
fn a_clone_keeps_the_image_and_the_sampler_that_were_set() {
    isolated(&[], || {
        let host = Host::new();
        let (out, image) = (host.empty(0, 16), host.numbered(0, pitched(flat(2, 2), 20, 0)));
        let kernel = host.kernel(SAMPLE, &[out, image, host.sampler(CL_ADDRESS_CLAMP)]);
        let clone = make!(clCloneKernel(kernel)).unwrap();
        set_arg(kernel, 2, host.sampler(CL_ADDRESS_CLAMP_TO_EDGE));
        for (kernel, expected) in [(kernel, [5, 5, 6, 6]), (clone, [0, 5, 6, 0])] {
            host.launch(kernel, 4);
            assert_eq!(host.read::<i32>(out, 4), expected);
        }
        assert_eq!(records(), []);
    });
}

#[test]
fn a_saved_launch_has_its_image_and_its_sampler() {
    isolated(SAVING, || {
        let host = Host::new();
        let (out, image) = (host.empty(0, 16), host.numbered(0, pitched(flat(2, 2), 20, 0)));
        host.launch(host.kernel(SAMPLE, &[out, image, host.sampler(CL_ADDRESS_CLAMP)]), 4);
        assert_eq!(host.read::<i32>(out, 4), [0, 5, 6, 0]);
        assert_eq!(replays(), [(vec![], host.read(out, 16))]);
    });
}

#[test]
fn arguments_are_described_and_checked() {
    isolated(&[], || {
        let host = Host::new();
        let source = "kernel void k(image2d_t a, write_only image2d_t b,
            read_write image2d_depth_t c, sampler_t d, global int *e) {}";
        let kernel = kernel_of(host.built(source, c"-cl-std=CL3.0 -cl-kernel-arg-info"), &[]);
        let (global, private) = (CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_PRIVATE);
        let described = [
            ("image2d_t", [global, CL_KERNEL_ARG_ACCESS_READ_ONLY]),
            ("image2d_t", [global, CL_KERNEL_ARG_ACCESS_WRITE_ONLY]),
            ("image2d_depth_t", [global, CL_KERNEL_ARG_ACCESS_READ_WRITE]),
            ("sampler_t", [private, CL_KERNEL_ARG_ACCESS_NONE]),
        ];
        for (index, (ty, qualifiers)) in (0..).zip(described) {
            let ask = |name| info!(cl_uint, clGetKernelArgInfo(kernel, index, name))[0];
            let names = [CL_KERNEL_ARG_ADDRESS_QUALIFIER, CL_KERNEL_ARG_ACCESS_QUALIFIER];
            assert_eq!(names.map(ask), qualifiers);
            assert_eq!(
                string(info!(u8, clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME))),
                ty
            );
        }
        let [input, output] =
            [CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY].map(|flags| host.image(flags, flat(1, 1)));
        let line = host.image(0, desc(CL_MEM_OBJECT_IMAGE1D, &[1]));
        for (index, mem) in
            [(0, null_mut()), (0, host.empty(0, 4)), (0, line), (2, input), (4, input)]
        {
            assert_eq!(set_arg(kernel, index, mem), CL_INVALID_MEM_OBJECT);
        }
        assert_eq!(
            [set_arg(kernel, 0, output), set_arg(kernel, 1, input)],
            [CL_INVALID_ARG_VALUE; 2]
        );
        assert_eq!([set_arg(kernel, 0, 0), set_arg(kernel, 3, 0)], [CL_INVALID_ARG_SIZE; 2]);
        assert_eq!(set_arg(kernel, 3, input), CL_INVALID_SAMPLER);
    });
}

#[test]
fn a_kernel_may_have_as_many_images_and_samplers_as_the_device_says() {
    isolated(&[], || {
        let host = Host::new();
        let [inputs, outputs, samplers] =
            [CL_DEVICE_MAX_READ_IMAGE_ARGS, CL_DEVICE_MAX_WRITE_IMAGE_ARGS, CL_DEVICE_MAX_SAMPLERS]
                .map(|name| info!(cl_uint, clGetDeviceInfo(host.device, name))[0]);
        let (mut params, mut args, mut body) = (Vec::new(), Vec::new(), String::new());
        for n in 0..samplers {
            params.push(format!("sampler_t s{n}"));
            args.push(host.sampler(CL_ADDRESS_CLAMP_TO_EDGE));
        }
        for n in 0..inputs {
            params.push(format!("read_only image2d_t i{n}"));
            args.push(host.numbered(0, flat(2, 1)));
            body += &format!("sum += read_imagei(i{n}, s{}, (int2)(5, 0));\n", n % samplers);
        }
        for n in 0..outputs {
            params.push(format!("write_only image2d_t o{n}"));
            args.push(host.image(0, flat(1, 1)));
            body += &format!("write_imagei(o{n}, (int2)(0, 0), sum++);\n");
        }
        let source = format!("kernel void k({}) {{ int4 sum = 0; {body} }}", params.join(", "));
        host.launch(host.kernel(&source, &args), 1);
        let last = host.texels(args[args.len() - 1], rectangle(0, 0, 1, 1));
        assert_eq!(last, [(inputs + outputs - 1) as i32]);
        assert_findings(&[]);
    });
}
