//! Reads and writes of images give the same on the JIT as on the interpreter, for every kind,
//! format and sampler. The two share no addressing or filtering code.

use refkern::{
    Addressing, Arg, Filter, FindingKind, Image, ImageFormat, ImageKind, ImageLayout,
    LaunchOptions, MemoryKind, Program, Sampler, ir::Scalar,
};

use crate::{
    each,
    engines::{self, Engine},
    tries_everything,
};

const WORK_ITEMS: usize = 70;
const EDGES: [f32; 12] =
    [0.0, -0.0, 0.5, 1.0, -1.0, 1e-9, -1e-9, 1e9, -3e38, 65520.0, f32::INFINITY, f32::NAN];

struct Trial {
    program: Program,
    layout: ImageLayout,
    sampler: Sampler,
    texels: Vec<u8>,
    /// Four words for each work-item: a place to read at, and a colour to write.
    places: Vec<u32>,
    colours: Vec<u32>,
}

#[derive(Debug, PartialEq)]
struct Outcome {
    read: Vec<u32>,
    written: Vec<u8>,
    findings: Vec<(FindingKind, Vec<u32>)>,
}

fn pick<T: Copy>(rng: &mut fastrand::Rng, all: &[T]) -> T {
    all[rng.usize(..all.len())]
}

fn source(kind: ImageKind, colour: Scalar, sampler: &str, is_real: bool) -> String {
    let (ty, swizzle) = (kind.name(), ["x", "xy", "xyzw"][kind.axes() - 1]);
    let (vector, coordinate) = (colour.opencl_name(), if is_real { "float" } else { "int" });
    let (suffix, wide) = match colour {
        Scalar::F16 => ("h", "float"),
        Scalar::F32 => ("f", "float"),
        Scalar::I32 => ("i", "int"),
        _ => ("ui", "uint"),
    };
    let place = match kind.axes() {
        1 => "i",
        2 => "(int2)(i % 10, i / 10)",
        _ => "(int4)(i % 10, i / 10 % 4, i / 40, 9)",
    };
    format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(read_only {ty}_t from, write_only {ty}_t to, sampler_t given,
                      global {coordinate}4 *places, global {wide}4 *colours, global {wide}4 *read) {{
            int i = get_global_id(0);
            read[i] = convert_{wide}4(read_image{suffix}(from, {sampler} places[i].{swizzle}));
            write_image{suffix}(to, {place}, convert_{vector}4(colours[i]));
        }}"
    )
}

impl Trial {
    fn new(seed: usize) -> Trial {
        let (rng, formats) =
            (&mut fastrand::Rng::with_seed(seed as u64), Vec::from_iter(ImageFormat::all()));
        let format = formats[seed % formats.len()];
        let (kind, mut layout) = loop {
            let kind = pick(rng, &ImageKind::ALL);
            let size = [rng.u32(1..12), rng.u32(1..6), rng.u32(1..4)];
            if let Ok(layout) = ImageLayout::new(kind, format, &size[..kind.axes()]) {
                break (kind, layout);
            }
        };
        layout.pitches[0] += 16 * rng.u64(..2);
        layout.pitches[1] = layout.pitches[0] * u64::from(layout.size[1] + rng.u32(..2));
        let mut colour = format.ty.colour();
        if format.ty.suits(Scalar::F16) && rng.u8(..4) == 0 {
            colour = Scalar::F16;
        }
        let sampler = Sampler {
            normalized: rng.bool(),
            addressing: pick(rng, &Addressing::ALL),
            filter: pick(rng, &Filter::ALL),
        };
        let has_sampler = kind != ImageKind::OneDBuffer && rng.u8(..8) > 0;
        let is_real = has_sampler && rng.u8(..5) > 0;
        let operand = match has_sampler {
            true if rng.bool() => "given,".to_owned(),
            true => format!("{},", sampler.bits()),
            false => String::new(),
        };
        let real = |rng: &mut fastrand::Rng, scale: f32| match rng.u8(..10) {
            0 => pick(rng, &EDGES),
            1..4 => rng.i32(-8..40) as f32 / 4.0,
            _ => (rng.f32() * 3.0 - 1.0) * scale,
        };
        let scale = if sampler.normalized { 1.0 } else { 5.0 };
        let words = 0..4 * WORK_ITEMS;
        let places = words.clone().map(|_| match is_real {
            true => real(rng, scale).to_bits(),
            false if rng.u8(..20) == 0 => rng.u32(..),
            false => rng.i32(-1..5) as u32,
        });
        let places = places.collect();
        let colours = words.map(|_| match colour.is_float() {
            true => real(rng, 0.7).to_bits(),
            false => (rng.i32(..) >> rng.u8(..32)) as u32,
        });
        let source = source(kind, colour, &operand, is_real);
        Trial {
            program: refkern::compile("images.cl", &source, "-cl-std=CL3.0").unwrap(),
            colours: colours.collect(),
            texels: (0..layout.bytes()).map(|_| rng.u8(..)).collect(),
            layout,
            sampler,
            places,
        }
    }

    fn run(&self, engine: &Engine, checked: bool) -> refkern::Result<Outcome> {
        let (device, format) = (&engine.device, self.layout.format);
        let image =
            || Image::over(&device.alloc_from(MemoryKind::Shared, &self.texels)?, self.layout);
        let words = |words: &[u32]| device.alloc_from(MemoryKind::Shared, words);
        let (from, to, read) = (image()?, image()?, words(&self.colours)?);
        let args: [Arg; 6] = [
            (&from).into(),
            (&to).into(),
            self.sampler.into(),
            words(&self.places)?.into(),
            words(&self.colours)?.into(),
            (&read).into(),
        ];
        let (kernel, options) =
            (device.kernel(&self.program, "k")?, LaunchOptions::new().checked(checked));
        let report = device.queue().launch_with(&kernel, WORK_ITEMS, &args, &options)?.wait()?;
        let (mut read, mut written) = (read.to_vec()?, to.buffer().to_vec()?);
        // A NaN's sign and payload may vary.
        if format.ty.colour().is_float() {
            read.iter_mut()
                .filter(|bits| f32::from_bits(**bits).is_nan())
                .for_each(|bits| *bits = !0);
        }
        let scalar = format.ty.scalar();
        for channel in written.chunks_mut(scalar.size() as usize).filter(|_| scalar.is_float()) {
            let bits = channel.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let wide = refkern::math::convert(scalar, Scalar::F64, Default::default(), bits);
            if f64::from_bits(wide).is_nan() {
                channel.fill(!0);
            }
        }
        let findings = report.findings.iter().map(|found| (found.kind, found.lines())).collect();
        Ok(Outcome { read, written, findings })
    }
}

#[test]
fn the_engines_agree() {
    let (own, formats) = (engines::own(), ImageFormat::all().count());
    let jits = Vec::from_iter(own.iter().filter(|&jit| !std::ptr::eq(jit, engines::interpreter())));
    each(formats * if tries_everything() { 60 } else { 3 }, |seed| {
        let (trial, jit) = (Trial::new(seed), jits[seed % jits.len()]);
        for checked in [false, true] {
            let [wanted, got] = [engines::interpreter(), jit]
                .map(|engine| trial.run(engine, checked).map_err(|error| error.to_string()));
            let (wanted, got) = (wanted?, got?);
            if wanted != got {
                let at = wanted.read.iter().zip(&got.read).position(|(x, y)| x != y);
                return Err(format!(
                    "{jit}, checked: {checked}, {:?}, {:?}: the first wrong read is {at:?}; the \
                     writes agree: {}; it finds {:?}, not {:?}",
                    trial.layout,
                    trial.sampler,
                    wanted.written == got.written,
                    got.findings,
                    wanted.findings
                ));
            }
        }
        Ok(())
    });
}

/// The specification has `read_imagef` give normalised channels in [0, 1] or [-1, 1], and a mean of
/// equal floats is that float.
#[test]
fn a_filter_keeps_channels_in_their_range() -> anyhow::Result<()> {
    let source = "kernel void k(global float *out, read_only image2d_t m) {
        int i = get_global_id(0);
        float2 at = (float2)(i % 32, i / 32) / 31.0f + 0.5f;
        out[i] = read_imagef(m, CLK_ADDRESS_NONE | CLK_FILTER_LINEAR, at).x;
    }";
    let program = refkern::compile("filter.cl", source, "")?;
    for engine in engines::own() {
        for (format, texel, most) in [
            ("R UNORM_INT8", &[255u8][..], 1.0),
            ("R SNORM_INT8", &[127], 1.0),
            ("R SNORM_INT8", &[129], 1.0),
            ("R FLOAT", &f32::MAX.to_le_bytes(), f32::MAX),
            ("R FLOAT", &f32::MIN.to_le_bytes(), f32::MAX),
        ] {
            let (device, format) = (&engine.device, format.parse().map_err(anyhow::Error::msg)?);
            let image = device.image_from(ImageKind::TwoD, format, &[2, 2], &texel.repeat(4))?;
            let out = device.alloc::<f32>(MemoryKind::Shared, 1024)?;
            let (kernel, args) = (device.kernel(&program, "k")?, refkern::args![&out, &image]);
            assert_eq!(device.queue().launch(&kernel, 1024, args)?.wait()?.findings, []);
            let range = 0.999 * most..=most;
            assert!(out.read()?.iter().all(|x| range.contains(&x.abs())), "{engine}");
        }
    }
    Ok(())
}

/// Unoptimised SPIR-V keeps its images in variables, and before 1.4 it gives integers no sign.
#[test]
fn modules_agree_with_their_source() -> anyhow::Result<()> {
    use ImageKind::{OneDArray, ThreeD, TwoD};
    let file = |name: &str| std::fs::read(format!("frontend/tests/spirv/modules/{name}"));
    let images: [(_, _, &[u32]); 6] = [
        (TwoD, "RGBA UNORM_INT8", &[4, 4]),
        (TwoD, "RG SNORM_INT16", &[4, 4]),
        (ThreeD, "RGBA SIGNED_INT8", &[4, 4, 2]),
        (OneDArray, "R UNSIGNED_INT16", &[4, 3]),
        (TwoD, "DEPTH UNORM_INT16", &[4, 4]),
        (TwoD, "BGRA UNORM_INT8", &[4, 4]),
    ];
    let run = |engine: &Engine, program: &Program| -> anyhow::Result<Vec<f32>> {
        let (device, mut rng) = (&engine.device, fastrand::Rng::with_seed(1));
        let out = device.alloc::<f32>(MemoryKind::Shared, 16 * 7 * 4)?;
        let mut args = vec![Arg::from(&out)];
        for (kind, format, size) in images {
            let image = device.image(kind, format.parse().map_err(anyhow::Error::msg)?, size)?;
            rng.fill(&mut image.buffer().write()?);
            args.push((&image).into());
        }
        let (addressing, filter) = (Addressing::MirroredRepeat, Filter::Linear);
        args.push(Sampler { normalized: true, addressing, filter }.into());
        let (kernel, range) =
            (device.kernel(program, "images")?, refkern::NdRange::from(16).local([16]));
        assert_eq!(device.queue().launch(&kernel, range, &args)?.wait()?.findings, []);
        Ok(out.to_vec()?)
    };
    let source = String::from_utf8(file("images.cl")?)?;
    let wanted =
        run(engines::interpreter(), &refkern::compile("images.cl", &source, "-cl-std=CL2.0")?)?;
    assert_eq!(wanted[16..22], [8.0, 8.0, 5.0, 0.0, 0x10b2 as f32, 0x10d7 as f32]);
    for name in ["images_O0.spv", "images_O2.spv"] {
        let program = refkern::compile_spirv(name, &file(name)?, &Default::default(), "")?;
        for engine in engines::own() {
            assert_eq!(run(engine, &program)?, wanted, "{name} on {engine}");
        }
    }
    Ok(())
}
