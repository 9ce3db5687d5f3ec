//! Compiled modules give the findings of their sources, and the results.

use std::{collections::BTreeSet, fs};

use anyhow::Result;
use refkern::{Device, Finding, MemoryKind, NdRange, Program, args};

use crate::{
    engines::{self, checked, judge},
    expect_none,
};

const FOLDER: &str = "frontend/tests/spirv/modules";
const ITEMS: usize = 32;

fn module(name: &str) -> Program {
    let bytes = fs::read(format!("{FOLDER}/{name}.spv")).unwrap();
    refkern::compile_spirv(name, &bytes, &Default::default(), "").unwrap()
}

fn launch(device: &Device, program: &Program, kernel: &str) -> Result<(Vec<Finding>, Vec<u32>)> {
    let out = device.alloc::<u32>(MemoryKind::Shared, ITEMS)?;
    let counting = device.alloc_from(MemoryKind::Shared, &Vec::from_iter(0..ITEMS as u32))?;
    let (kernel, range) = (device.kernel(program, kernel)?, NdRange::new([ITEMS]).local([16]));
    let event = device.queue().launch_with(&kernel, range, args![&out, &counting], &checked())?;
    Ok((event.wait()?.findings, out.to_vec()?))
}

/// `results` gives those of a sound kernel.
fn check(name: &str, results: impl Fn(&str, &str) -> Vec<u32>) {
    let (source, mut failures) =
        (fs::read_to_string(format!("{FOLDER}/{name}.cl")).unwrap(), Vec::new());
    for level in ["O0", "O2"] {
        let program = module(&format!("{name}_{level}"));
        let labels =
            source.lines().filter_map(|line| line.strip_prefix("KERNEL(")?.split_once(") { // "));
        assert_eq!(labels.clone().count(), program.kernel_names().count());
        for (kernel, label) in labels.filter(|(_, label)| level == "O0" || !label.ends_with("-O0"))
        {
            let wanted: BTreeSet<_> =
                label.split(' ').take(1).filter(|&kind| kind != "sound").collect();
            let expected = wanted.is_empty().then(|| results(&source, kernel));
            let run = |device: &Device| {
                let (found, out) = launch(device, &program, kernel)?;
                anyhow::ensure!(
                    expected.as_ref().is_none_or(|own| *own == out),
                    "it gives {out:?}"
                );
                Ok(found)
            };
            failures.extend(judge(&format!("{kernel} at {level}"), run, |found| {
                wanted == found.iter().map(|finding| finding.kind.name()).collect()
            }));
        }
    }
    expect_none(failures);
}

#[test]
fn twins() {
    check("twins", |source, kernel| {
        let program = refkern::compile("twins.cl", source, "-cl-std=CL2.0").unwrap();
        launch(&engines::INTERPRETER.device, &program, kernel).unwrap().1
    });
}

#[test]
fn bit_fields() {
    check("bit_fields", |_, kernel| {
        (0..ITEMS as u32).map(|id| if kernel == "assigned" { id + id % 2 } else { id }).collect()
    });
}

#[test]
fn arguments_have_their_names_without_an_optimiser() {
    let program = module("twins_O0");
    for (_, kernel) in program.module().kernels() {
        let names = kernel.params.iter().map(|param| kernel.values[param.value].name.as_deref());
        assert_eq!(Vec::from_iter(names), [Some("out"), Some("in")]);
    }
}
