//! Every format, sampler and kind of image, on a device with a usual texture unit.

use fastrand::Rng;
use refkern::{
    Addressing, ChannelOrder, Filter, ImageFormat, ImageKind, ImageLayout, Sampler,
    case::{Arg, Buffer, Case, Contents, Elements, Source},
    ir::Scalar,
};

use super::{Setting, Tally, seeds};
use crate::engine::number::encode;

const ITEMS: u64 = 32;

fn list(scalar: Scalar, elements: impl Iterator<Item = u64>) -> Buffer {
    let elements = Vec::from_iter(elements);
    Buffer::new(scalar, elements.len() as u64, Contents::Elements(Elements::List(elements)))
}

/// With `has_edges`, floats may be subnormal, infinite or NaN.
fn number(rng: &mut Rng, scalar: Scalar, has_edges: bool) -> u64 {
    let edges = [0.0, -0.0, 1.0, -1.0, 1e-40, -3e-6, 1e6, f64::INFINITY, f64::NAN];
    let sign = 1 << (scalar.bits() - 1);
    match (scalar.is_float(), rng.u8(..4) == 0) {
        (true, true) if has_edges => encode(scalar, rng.choice(edges).unwrap()),
        (true, _) => encode(scalar, rng.f64() * 2.4 - 1.2),
        (false, true) => rng.choice([0, sign - 1, sign, sign + 1, scalar.mask()]).unwrap(),
        (false, false) => rng.u64(..) & scalar.mask(),
    }
}

/// The name of the type of colour, and the ending of the built-ins that take it.
fn colour(rng: &mut Rng, format: ImageFormat) -> (Scalar, &'static str) {
    match format.ty.colour() {
        Scalar::I32 => (Scalar::I32, "i"),
        Scalar::U32 => (Scalar::U32, "ui"),
        _ if format.ty.suits(Scalar::F16) && rng.u8(..4) == 0 => (Scalar::F16, "h"),
        _ => (Scalar::F32, "f"),
    }
}

fn case(source: &str, args: Vec<Arg>) -> Case {
    let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}");
    let mut case = Case::new("case.toml", Source::Inline(source), [ITEMS]);
    case.args = args;
    case
}

fn reads(rng: &mut Rng, format: ImageFormat) -> Case {
    let kinds = ImageKind::ALL.into_iter().filter(|&kind| kind != ImageKind::OneDBuffer);
    let kind = rng.choice(Vec::from_iter(kinds)).unwrap();
    let size = Vec::from_iter((0..kind.axes()).map(|_| rng.u32(1..6)));
    let (layout, (scalar, ending)) = (ImageLayout::new(kind, format, &size), colour(rng, format));
    let addressing = rng.choice(&Addressing::ALL[1..]).copied().unwrap();
    let filter = if scalar.is_float() && rng.bool() { Filter::Linear } else { Filter::Nearest };
    let sampler = Sampler { normalized: addressing.repeats() || rng.bool(), addressing, filter };

    let (channel, mut image) =
        (format.ty.scalar(), Buffer::of_image(layout.unwrap(), Contents::Iota));
    let texels = (0..image.len).map(|_| number(rng, channel, filter == Filter::Nearest));
    image.contents = list(channel, texels).contents;
    let places = (0..4 * ITEMS as usize).map(|at| {
        let length = f64::from(size.get(at % 4).copied().unwrap_or(1));
        // Seams and centres, and places between those.
        let place = (rng.f64() * 3.0 - 1.0) * length;
        let place = if rng.bool() { place } else { (place * 2.0).round() / 2.0 };
        let is_scaled = sampler.normalized && at % 4 < kind.dimensions();
        encode(Scalar::F32, if is_scaled { place / length } else { place })
    });
    let source = format!(
        "kernel void k(global {}4 *out, {}_t in, sampler_t s, global float4 *at) {{
            out[get_global_id(0)] = read_image{ending}(in, s, at[get_global_id(0)].{});
        }}",
        scalar.opencl_name(),
        kind.name(),
        ["x", "xy", "xyzw"][kind.axes() - 1],
    );
    let (out, at) = (Buffer::new(scalar, 4 * ITEMS, Contents::Fill(0)), list(Scalar::F32, places));
    case(
        &source,
        vec![Arg::Buffer(out), Arg::Buffer(image), Arg::Sampler(sampler), Arg::Buffer(at)],
    )
}

fn writes(rng: &mut Rng, format: ImageFormat) -> Case {
    let layout = ImageLayout::new(ImageKind::TwoD, format, &[8, ITEMS as u32 / 8]).unwrap();
    let (scalar, ending) = colour(rng, format);
    let source = format!(
        "kernel void k(write_only image2d_t out, global {}4 *in) {{
            int i = get_global_id(0);
            write_image{ending}(out, (int2)(i % 8, i / 8), in[i]);
        }}",
        scalar.opencl_name()
    );
    let colours = list(scalar, (0..4 * ITEMS).map(|_| number(rng, scalar, true)));
    case(&source, [Buffer::of_image(layout, Contents::Unwritten), colours].map(Arg::Buffer).into())
}

#[test]
fn reads_and_writes_stay_in_their_sets() {
    let mut tally = Tally::default();
    for seed in seeds(3, 100) {
        let rng = &mut Rng::with_seed(seed);
        for format in ImageFormat::all().filter(|format| format.order != ChannelOrder::Depth) {
            for case in [reads(rng, format), writes(rng, format)] {
                let program = case.compile().unwrap_or_else(|why| panic!("{why}"));
                let setting = [Setting::Plain, Setting::WithoutSubnormals][seed as usize % 2];
                tally.try_case(&format.to_string(), &case, &program, setting, seed);
            }
        }
    }
    assert_eq!(tally.undefined, 0);
    tally.is_sound(5000, 0.97);
}
