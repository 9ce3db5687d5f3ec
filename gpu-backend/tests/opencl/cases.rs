//! The project's case files, and the emitter's own in `tests/cases`, as emitted code.

use std::{fs, path::Path, time::Duration};

use refkern_case::Case;
use refkern_gpu_backend::{EmitOptions, emit};
use refkern_ir::Scalar;
use refkern_oracle::compare;
use refkern_runtime::{Device, DeviceKind};

use crate::{
    peer_bugs,
    routes::{Outcome, Route, left_out, on_both_routes, on_every_route, patiently, reference},
};

on_both_routes!(cases_give_what_they_expect, benchmarks_agree_with_the_interpreter);
on_every_route!(modern_cases_give_what_they_expect);

pub fn cases_in(folder: &str, route: &Route) -> Vec<Case> {
    let root = std::env::var("CARGO_MANIFEST_DIR").unwrap();
    let files = fs::read_dir(Path::new(&root).join(folder)).unwrap();
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    assert!(!paths.is_empty());
    paths.retain(|path| suits(route, path.file_stem().unwrap().to_str().unwrap()));
    paths.iter().map(|path| Case::read(path).unwrap()).collect()
}

fn suits(route: &Route, case: &str) -> bool {
    let is_cpu = |device: &Device| device.info().kind == DeviceKind::Cpu;
    let may_not_end = case == "barrier_in_ragged_loop" || case.starts_with("lock_");
    if may_not_end && matches!(route, Route::Device(d) if !is_cpu(d)) {
        left_out(&format!("{case}, which can hang a GPU"));
        return false;
    }
    true
}

pub fn gives_what_it_expects(route: &Route, name: &str, case: &Case) -> Outcome {
    let mut options = patiently();
    if peer_bugs::is_known(route, name) {
        // The known bug may be a hang.
        options = options.time_limit(Duration::from_secs(10));
    }
    let program = case.compile().unwrap_or_else(|error| panic!("{error}"));
    let kernel = route.try_kernel(program.module(), case.kernel_name(&program).unwrap())?;
    let loaded = case.load(&kernel)?;
    let (findings, mismatches) = (loaded.launch(&options)?.report.findings, loaded.mismatches()?);
    if !findings.is_empty() || !mismatches.is_empty() {
        return Err(format!("{findings:?} {mismatches:?}").into());
    }
    Ok(())
}

fn cases_give_what_they_expect(route: &Route) {
    let mut folders = vec!["tests/cases", "../tests/cases/valid", "../tests/cases/clean"];
    // Each of these checks so much at once that one bug of a driver's would hide the rest.
    folders.extend(matches!(route, Route::FrontEnd).then_some("../tests/cases/language"));
    let mut wrong = Vec::new();
    for case in folders.iter().flat_map(|folder| cases_in(folder, route)) {
        let name = case.path.file_stem().unwrap().to_str().unwrap();
        wrong.extend(peer_bugs::complaint(route, name, gives_what_it_expects(route, name, &case)));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn modern_cases_give_what_they_expect(route: &Route) {
    let is_valid = |case: &Case| !fs::read_to_string(&case.path).unwrap().starts_with("# finding");
    let mut wrong = Vec::new();
    for case in cases_in("../tests/cases/modern", route).into_iter().filter(is_valid) {
        let name = case.path.file_stem().unwrap().to_str().unwrap();
        if !matches!(route, Route::FrontEnd1_2) || !needs_a_driver(&case) {
            wrong.extend(peer_bugs::complaint(
                route,
                name,
                gives_what_it_expects(route, name, &case),
            ));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// Whether the case, in OpenCL C 1.2, needs a hidden argument, several launches or a driver's fence.
fn needs_a_driver(case: &Case) -> bool {
    let program = case.compile().unwrap();
    let kernel = reference(program.module(), case.kernel_name(&program).unwrap());
    program.module().resident_layout().size > 0
        || !kernel.grid(case.range()).unwrap().unwrap().is_uniform()
        || emit(program.module(), &EmitOptions::default()).unwrap().contains("rk_device_fence")
}

fn benchmarks_agree_with_the_interpreter(route: &Route) {
    for case in cases_in("../bench/small", route) {
        let program = case.compile().unwrap_or_else(|error| panic!("{error}"));
        let (module, name) = (program.module(), case.kernel_name(&program).unwrap());
        let [wanted, got] = [reference(module, name), route.kernel(module, name)].map(|kernel| {
            let loaded = case.load(&kernel).unwrap();
            loaded.launch(&patiently().checked(false)).unwrap();
            loaded
        });
        // These call `exp`, `log`, `cospi` or `dot`, which a device need not round as we do.
        let is_inexact = ["black_scholes", "five_ops", "nbody"].contains(&name);
        for (position, buffer) in case.buffers() {
            let (wanted, got) = (wanted.read(position).unwrap(), got.read(position).unwrap());
            if is_inexact && matches!(route, Route::Device(_)) && buffer.scalar == Scalar::F32 {
                expect_close(name, bytemuck::cast_slice(&wanted), bytemuck::cast_slice(&got));
            } else {
                assert_eq!(compare(buffer.scalar, &wanted, &got).unwrap().worst, None, "{name}");
            }
        }
    }
}

fn expect_close(name: &str, wanted: &[f32], got: &[f32]) {
    let tolerance = 1e-5 * wanted.iter().fold(0.0, |largest: f32, x| largest.max(x.abs()));
    for (wanted, got) in wanted.iter().zip(got) {
        assert!((wanted - got).abs() <= tolerance, "{name}: {got} is not {wanted}");
    }
}
