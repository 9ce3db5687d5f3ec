//! Guilty kernels and their innocent twins, which differ by as little as they can.
//!
//! Each source file here is built with `GUILTY` as 1 and as 0. A comment such as `//! data-race`
//! marks a line of the guilty twin's finding. Marks belong to the kernel whose closing brace comes
//! next, and those with the same text make one finding; a further word tells two of a kind apart,
//! or is `hand-off`. Nothing else may be found. The labels are model-labelled, from the source.
//!
//! Three groups of 40 run each kernel, so the last gang of a group is ragged at most widths. A
//! parameter's name says what it is given; see [`launch`].

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, bail};
use refkern::{
    Addressing, Arg, Device, Filter, Finding, FindingKind,
    ImageKind::{OneDArray, TwoD},
    LaunchOptions, MemoryKind, NdRange, Program, Sampler,
};

use crate::{
    engines::{self, Labels, checked, judge, judge_labels},
    expect_none,
};

const GROUP_SIZE: usize = 40;
const WORK_ITEMS: usize = 3 * GROUP_SIZE;
/// The `int`s in each buffer.
const LENGTH: usize = 1024;
const IMAGE_SIZE: [u32; 2] = [GROUP_SIZE as u32, 3];

/// Each kernel's name, and what its guilty twin gives.
fn labels(source: &str) -> Vec<(&str, Labels)> {
    let (mut kernels, mut name, mut marks) = (Vec::new(), None, BTreeMap::<_, Vec<u32>>::new());
    for (number, line) in (1..).zip(source.lines()) {
        if let Some(rest) = line.strip_prefix("kernel void ").or(line.strip_prefix("kernel @")) {
            name = rest.split('(').next();
        }
        for mark in line.split_once("//! ").into_iter().flat_map(|(_, marks)| marks.split("; ")) {
            marks.entry(mark.split_once(' ').unwrap_or((mark, ""))).or_default().push(number);
        }
        if let Some(name) = name.take_if(|_| line == "}") {
            let marks = std::mem::take(&mut marks).into_iter();
            let labels =
                marks.map(|((kind, tag), at)| (kind.parse().unwrap(), at, tag == "hand-off"));
            kernels.push((name, labels.collect()));
        }
    }
    kernels
}

fn launch(
    device: &Device,
    program: &Program,
    name: &str,
    options: &LaunchOptions,
) -> Result<Vec<Finding>> {
    let module = program.module();
    let function = &module.functions[module.kernel(name).unwrap()];
    let out = device.alloc_from(MemoryKind::Shared, &[0i32; LENGTH])?;
    let counting = device.alloc_from(MemoryKind::Shared, &Vec::from_iter(0..LENGTH as i32))?;
    let image = |kind, format: &str, texels: &[f32]| {
        device.image_from(kind, format.parse().unwrap(), &IMAGE_SIZE, texels)
    };
    let texels = &Vec::from_iter((0..WORK_ITEMS).rev().map(|left| 1.0 / left as f32))[..];
    let canvas = image(TwoD, "RGBA UNORM_INT8", texels)?;
    let argument = |name: &str| {
        Ok(match name {
            "out" | "also_out" => Arg::from(&out),
            "in" => Arg::from(&counting),
            "locked" => Arg::from(&counting.read_only()),
            "fresh" => Arg::from(&device.alloc::<i32>(MemoryKind::Shared, LENGTH)?),
            "scratch" => Arg::local_bytes(4 * GROUP_SIZE),
            "picture" => Arg::from(&image(TwoD, "RGBA UNORM_INT8", texels)?),
            "layers" => Arg::from(&image(OneDArray, "RGBA UNORM_INT8", texels)?),
            "canvas" | "also_canvas" => Arg::from(&canvas),
            "numbers" => Arg::from(&image(TwoD, "R SIGNED_INT32", texels)?),
            "reals" => Arg::from(&image(TwoD, "R FLOAT", texels)?),
            "blank" => Arg::from(&device.image(TwoD, canvas.layout().format, &IMAGE_SIZE)?),
            "linear" => Arg::from(Sampler {
                normalized: false,
                addressing: Addressing::ClampToEdge,
                filter: Filter::Linear,
            }),
            "zero" => Arg::value(0i32),
            _ => bail!("nothing is given to a parameter called `{name}`"),
        })
    };
    let names = function.params.iter().map(|p| function.values[p.value].name.as_deref().unwrap());
    let args = names.map(argument).collect::<Result<Vec<Arg>>>()?;
    let (kernel, range) = (device.kernel(program, name)?, NdRange::new([WORK_ITEMS]));
    let event = device.queue().launch_with(&kernel, range.local([GROUP_SIZE]), &args, options)?;
    Ok(event.wait()?.findings)
}

/// IR text has no preprocessor, so `GUILTY` is replaced there.
fn compile(file: &str, source: &str, options: &str, guilty: u8) -> Program {
    if file.ends_with(".rk") {
        let module =
            refkern::frontend::parse_ir(file, &source.replace("GUILTY", &guilty.to_string()));
        return module.unwrap_or_else(|error| panic!("{error}")).into();
    }
    let options = format!(
        "{options} -DGUILTY={guilty} -DN={GROUP_SIZE} -DALL={WORK_ITEMS} -DLENGTH={LENGTH} \
         -DG=((int)get_global_id(0)) -DL=((int)get_local_id(0)) -DGROUP=((int)get_group_id(0))"
    );
    refkern::compile(file, source, &options).unwrap_or_else(|error| panic!("{error}"))
}

fn check(file: &str, options: &str) {
    let source = &std::fs::read_to_string(format!("tests/checks/twins/{file}")).unwrap();
    let kernels = labels(source);
    let mut failures = Vec::new();
    for guilty in [1, 0] {
        let program = compile(file, source, options, guilty);
        assert_eq!(program.kernel_names().count(), kernels.len());
        for (name, labels) in &kernels {
            let wanted = if guilty == 1 { labels } else { &Labels::new() };
            let mut options = checked();
            if wanted.iter().any(|(kind, ..)| *kind == FindingKind::Timeout) {
                options = options.time_limit(Duration::from_millis(500));
            }
            let title = format!("{file}: {name} with GUILTY={guilty}");
            let launch = |device: &Device| launch(device, &program, name, &options);
            failures.extend(if file == "scheduled.cl" {
                judge_labels(&title, launch, wanted)
            } else {
                judge(&title, launch, |found| engines::labels(found) == *wanted)
            });
        }
    }
    expect_none(failures);
}

macro_rules! files {
    ($options:literal: $($name:ident),*) => {$(
        #[test]
        fn $name() {
            check(concat!(stringify!($name), ".cl"), $options);
        }
    )*};
}

files!(
    "": arithmetic,
    conversions,
    groups,
    memory,
    parts,
    pointers,
    races,
    scheduled,
    traps,
    uninitialized
);
files!("-cl-std=CL3.0": collectives, images, spaces);

#[test]
fn speculative() {
    check("speculative.rk", "");
}
