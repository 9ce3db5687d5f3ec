//! An image is its buffer's bytes, whatever its kind, its format and its pitches.

use proptest::{prelude::*, sample::select};
use refkern::{
    Addressing, ChannelOrder, ChannelType, ErrorKind, Filter, Image, ImageFormat, ImageKind,
    ImageLayout, MemoryKind, Sampler, args, compile,
};

use crate::{check, engines::Engine};

on_every_engine!(
    copies_move_texels_and_leave_the_gaps,
    samplers_address_as_specified,
    one_image_may_be_several_arguments,
);

/// Formats that every device has, and that a read and then a write must keep.
fn formats() -> Vec<ImageFormat> {
    use ChannelType::*;
    let types = [UnormInt8, UnormInt16, SignedInt8, SignedInt32, UnsignedInt16, Float];
    let mut formats = Vec::from(types.map(|ty| ImageFormat::new(ChannelOrder::Rgba, ty)));
    formats.push(ImageFormat::new(ChannelOrder::Bgra, UnormInt8));
    formats
}

/// It mirrors the first axis. It asks its images nothing, since PoCL 3.1 cannot for every kind.
fn copying(kind: ImageKind) -> String {
    let (name, parts) = (kind.name(), ["x", "xy", "xyzw"][kind.axes() - 1]);
    let extension =
        if kind == ImageKind::ThreeD { "cl_khr_3d_image_writes : enable" } else { "all : disable" };
    format!(
        "#pragma OPENCL EXTENSION {extension}
        kernel void k(write_only {name}_t out, read_only {name}_t in, uint type) {{
            int4 from = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0), to = from;
            to.x = get_global_size(0) - 1 - from.x;
            switch (type) {{
            case CLK_SIGNED_INT8: case CLK_SIGNED_INT32:
                write_imagei(out, to.{parts}, read_imagei(in, from.{parts})); break;
            case CLK_UNSIGNED_INT16:
                write_imageui(out, to.{parts}, read_imageui(in, from.{parts})); break;
            default:
                write_imagef(out, to.{parts}, read_imagef(in, from.{parts}));
            }}
        }}"
    )
}

fn copies_move_texels_and_leave_the_gaps(engines: &[Engine]) {
    let pairs = engines.iter().flat_map(|engine| ImageKind::ALL.map(|kind| (engine, kind)));
    for (engine, kind) in pairs {
        let device = &engine.device;
        if kind == ImageKind::ThreeD && !device.info().has_extension("cl_khr_3d_image_writes") {
            continue;
        }
        let kernel = engine.kernel(&compile("copy.cl", &copying(kind), "").unwrap(), "k");
        let shapes =
            (select(formats()), [1..7u32, 1..5, 1..4], [0..3u64, 0..3, 0..3], any::<u64>());
        check(12, shapes, |(format, size, gaps, seed)| {
            let packed = ImageLayout::new(kind, format, &size[..kind.axes()]).unwrap();
            let (mut spaced, texel) = (packed, format.texel_bytes());
            let [start, row_gap, slice_gap] = gaps.map(|gap| gap * texel as u64);
            spaced.pitches[0] += row_gap;
            spaced.pitches[1] = spaced.pitches[0] * u64::from(spaced.size[1]) + slice_gap;
            // With such bytes, a float is neither subnormal nor a NaN.
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut byte =
                || if format.ty == ChannelType::Float { rng.u8(1..127) } else { rng.u8(..) };
            let mut bytes = |len: u64| Vec::from_iter((0..len).map(|_| byte()));
            let (input, mut wanted) = (bytes(packed.bytes()), bytes(start + spaced.bytes() + 16));

            let from = Image::over(&device.alloc_from(MemoryKind::Shared, &input)?, packed)?;
            let whole = device.alloc_from(MemoryKind::Device, &wanted)?;
            let to = Image::over(&whole.slice(start as usize..)?, spaced)?;
            // One local size, so that a driver compiles once.
            let range = refkern::NdRange::new(packed.size.map(|size| size as usize)).local([1; 3]);
            engine.expect_clean(&device.queue().launch(
                &kernel,
                range,
                args![&to, &from, format.ty.code()],
            )?)?;
            for (index, bytes) in input.chunks(texel).enumerate() {
                let [x, y, z] = packed.texel_at((index * texel) as u64);
                let at = start + spaced.offset([packed.size[0] - 1 - x, y, z]);
                wanted[at as usize..][..texel].copy_from_slice(bytes);
            }
            engine.expect_equal(&whole.to_vec()?, &wanted)
        });
    }
}

fn samplers_address_as_specified(engines: &[Engine]) {
    let source = "kernel void k(global int *out, image2d_t in, sampler_t s, float2 at) {
        *out = read_imagei(in, s, at).x;
    }";
    let program = compile("sample.cl", source, "").unwrap();
    let format = ImageFormat::new(ChannelOrder::Rgba, ChannelType::SignedInt32);
    for engine in engines {
        let (device, kernel) = (&engine.device, engine.kernel(&program, "k"));
        let modes = select(&Addressing::ALL[1..]);
        let reads = (modes, any::<bool>(), [1..6i32, 1..6], [-9..14i32, -9..14]);
        check(60, reads, |(addressing, normalized, size, texel)| {
            let normalized = normalized || addressing.repeats();
            let texels = Vec::from_iter((0..size[0] * size[1]).flat_map(|at| [at + 1; 4]));
            let image =
                device.image_from(ImageKind::TwoD, format, &size.map(|n| n as u32), &texels)?;
            let scale = |d: usize| if normalized { size[d] as f32 } else { 1.0 };
            let centre = [0, 1].map(|d| (texel[d] as f32 + 0.5) / scale(d));
            let out = device.alloc_from(MemoryKind::Shared, &[-1])?;
            let sampler = Sampler { normalized, addressing, filter: Filter::Nearest };
            let args = args![&out, &image, sampler, refkern::Arg::value(centre)];
            engine.expect_clean(&device.queue().launch(&kernel, [1], args)?)?;

            let [x, y] = [0, 1].map(|d| match (texel[d], size[d], addressing) {
                (at, size, Addressing::Clamp) => Some(at).filter(|at| (0..size).contains(at)),
                (at, size, Addressing::Repeat) => Some(at.rem_euclid(size)),
                (at, size, Addressing::MirroredRepeat) if at.div_euclid(size) % 2 != 0 => {
                    Some(size - 1 - at.rem_euclid(size))
                }
                (at, size, Addressing::MirroredRepeat) => Some(at.rem_euclid(size)),
                (at, size, _) => Some(at.clamp(0, size - 1)),
            });
            engine.expect_equal(&out.to_vec()?, &[x.zip(y).map_or(0, |(x, y)| y * size[0] + x + 1)])
        });
    }
}

fn one_image_may_be_several_arguments(engines: &[Engine]) {
    let apart = "kernel void k(write_only image1d_t a, write_only image1d_t b) {
        write_imagei(a, 0, (int4)1);
        write_imagei(b, 1, (int4)2);
    }";
    let together = "kernel void k(read_write image1d_t a, read_write image1d_t b) {
        write_imagei(a, 0, (int4)1);
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
        write_imagei(a, 1, 2 * read_imagei(b, 0));
    }";
    let format = ImageFormat::new(ChannelOrder::Rgba, ChannelType::SignedInt32);
    for (source, options) in [(apart, ""), (together, "-cl-std=CL2.0")] {
        let program = compile("twice.cl", source, options).unwrap();
        for engine in engines {
            let device = &engine.device;
            if source == together && !device.info().has_feature("__opencl_c_read_write_images") {
                let refusal = device.kernel(&program, "k").unwrap_err();
                assert_eq!(refusal.kind(), ErrorKind::Unsupported, "{refusal}");
                continue;
            }
            let image = device.image_from(ImageKind::OneD, format, &[4], &[[9; 4]; 4]).unwrap();
            let (kernel, args) = (engine.kernel(&program, "k"), args![&image, &image]);
            engine.expect_clean(&device.queue().launch(&kernel, [1], args).unwrap()).unwrap();
            let texels = image.buffer().cast::<[i32; 4]>().unwrap().to_vec().unwrap();
            assert_eq!(texels, [[1; 4], [2; 4], [9; 4], [9; 4]], "{engine}");
        }
    }
}
