//! What generated kernels hold, and what they can be told to leave out.

use std::collections::BTreeSet;

use refkern_frontend::{Settings, compile_with};
use refkern_fuzz::{Features, generate};
use refkern_ir::{AtomicOp, Expr, Op, StmtKind};
use refkern_runtime::{DeviceInfo, DeviceKind, FindingKind::*};

use crate::{run, source};

fn sources(features: &Features, count: u64) -> String {
    (0..count).map(|seed| source(&generate(seed, features)).to_owned()).collect()
}

#[test]
fn every_op_and_every_atomic_is_generated() {
    let mut ops = BTreeSet::from_iter(Op::ALL.iter().copied());
    // The front end writes it only for clang's extensions, which the generator does not use.
    ops.remove(&Op::Choose);
    // Devices differ on it.
    ops.retain(|op| op.name() != "enqueued_num_sub_groups");
    let mut atomics = AtomicOp::ALL.to_vec();
    for seed in 0..30_000 {
        let case = generate(seed, &Features::default());
        // Compiling is dear, so once only rare built-ins are left, it waits for one of them.
        if seed > 300 && !ops.iter().any(|op| source(&case).contains(stem(*op))) {
            continue;
        }
        for function in case.compile().unwrap().module().functions.values() {
            function.body.visit(&mut |stmt| match &stmt.kind {
                StmtKind::Let(_, Expr::Op(op, _)) => _ = ops.remove(op),
                StmtKind::Let(_, Expr::Atomic { op, .. }) => atomics.retain(|other| other != op),
                _ => {}
            });
        }
        if ops.is_empty() && atomics.is_empty() {
            return;
        }
    }
    panic!("never generated: {ops:?} {atomics:?}");
}

/// A driver is not blamed for refusing a kernel that is not portable.
#[test]
fn kernels_are_portable() {
    let features = Features::default();
    for seed in 0..300 {
        let case = generate(seed, &features);
        let compiled = compile_with("k.cl", source(&case), &case.options, &Settings::default());
        let notes = compiled.unwrap().unportable;
        assert!(notes.is_empty(), "seed {seed}: {notes}");
    }
}

/// A part of the source that has this op.
fn stem(op: Op) -> &'static str {
    match op {
        Op::RemquoQuotient => "remquo",
        Op::FrexpExponent => "frexp",
        Op::LgammaSign => "lgamma_r",
        Op::PtrDiff => "(int)(p",
        Op::DotBytes | Op::DotMixedBytes => "dot",
        _ => op.name(),
    }
}

#[test]
fn each_group_is_generated_and_can_be_left_out() {
    let all = sources(&Features::default(), 1500);
    for (name, sign) in [
        ("vectors", "uint2"),
        ("floats", "float"),
        ("doubles", "double"),
        ("halves", "cl_khr_fp16"),
        ("half-storage", "vstore_half"),
        ("structs", "struct"),
        ("unions", "union"),
        ("volatile", "volatile"),
        ("calls", "noinline"),
        ("switches", "switch"),
        ("gotos", "goto"),
        ("jumps", "continue"),
        ("work-groups", "get_local"),
        ("barriers", "barrier"),
        ("ragged-barriers", "const uint n"),
        ("async-copies", "async_work_group"),
        ("atomics", "atom"),
        ("wide-atomics", "atom_"),
        ("linear-ids", "linear_id"),
        ("images", "read_image"),
        ("opencl-c-3", "ctz("),
        ("generic-pointers", "_both[2]"),
        ("sub-groups", "sub_group"),
        ("collectives", "work_group_scan"),
        ("scoped-atomics", "memory_order_acq_rel"),
        ("program-variables", "static global"),
        ("sub_group_shuffle", "= sub_group_shuffle("),
        ("fmax", "fmax("),
        ("rotate", "rotate("),
        ("convert_uint_sat", "convert_uint2_sat"),
        ("convert_sat", "convert_uint2_sat"),
    ] {
        assert!(all.contains(sign), "no kernel has {sign}");
        let without = sources(&Features::default().without(name).unwrap(), 200);
        assert!(!without.contains(sign), "without {name}, a kernel has {sign}");
    }
    let error = Features::default().without("cospy").unwrap_err().to_string();
    assert!(error.contains("\"cospy\"") && error.contains("barriers"), "{error}");
}

#[test]
fn each_extra_group_is_generated_only_on_request() {
    let usual = sources(&Features::default(), 400);
    for (name, signs) in [
        ("large-structs", &["[40]; }", "_copy.m1"][..]),
        ("tangles", &[") goto l0;", "} else if ((state", "} while ((state", "default:;"]),
        ("printf", &["printf("]),
        ("side-effects", &[" - ( {", "++ - ( {", "gid + 3) - ( {"]),
        ("inexact-flow", &["FP_CONTRACT OFF", ") < exp(", ") == fabs("]),
        ("ordered-atomics", &["), atomic_min(", "[atomic_inc(count", "if (t"]),
        ("out-of-bounds", &["0x7ffffff9)", "0xfffffffffffffffcul)", " = sum;\n    p"]),
        ("divergent-barriers", &["return;\n  {\n    barrier"]),
        ("shortcuts", &["from)[end - 1 - i]", "q[i - 2]", "[l] = (", "to[128 * 7 + i] = 1"]),
        ("shortcuts", &["quotients[i]", "half rounded", "cells + 1, (", "local int edge"]),
    ] {
        let with = sources(&Features::default().with(name).unwrap(), 400);
        for sign in signs {
            assert!(with.contains(sign), "with {name}, no kernel has {sign}");
            assert!(!usual.contains(sign), "without {name}, a kernel has {sign}");
        }
    }
    let error = Features::default().with("vectors").unwrap_err().to_string();
    assert!(error.contains("\"vectors\"") && error.contains("tangles"), "{error}");
}

#[test]
fn each_faulty_group_gives_its_findings() {
    for (name, kinds) in [
        ("overflows", &[SignedOverflow, DivideByZero, InvalidConversion][..]),
        ("out-of-bounds", &[OutOfBounds]),
        ("divergent-barriers", &[BarrierDivergence]),
    ] {
        let features = Features::default().with(name).unwrap();
        for kind in kinds {
            let has_it = |seed| run(&generate(seed, &features)).0.iter().any(|f| f.kind == *kind);
            assert!((0..300).any(has_it), "with {name}, no kernel has {kind:?}");
        }
    }
}

#[test]
fn wide_launches_fill_the_widest_gang() {
    let features = Features::default().with("wide-launches").unwrap();
    let is_wide = |&seed: &u64| generate(seed, &features).global[0] >= 64;
    assert!((0..100).filter(is_wide).count() >= 30);
}

#[test]
fn inputs_hold_nans_unless_edges_are_left_out() {
    let has_nan = |features: Features| {
        (0..40).any(|seed| generate(seed, &features).to_string().contains(" nan,"))
    };
    assert!(has_nan(Features::default()));
    assert!(!has_nan(Features::default().without("float-edges").unwrap()));
}

fn is_non_uniform(case: &refkern_case::Case) -> bool {
    case.local.iter().flatten().zip(&case.global).any(|(local, global)| global % local != 0)
}

#[test]
fn some_groups_are_not_uniform() {
    assert!((0..100).any(|seed| is_non_uniform(&generate(seed, &Features::default()))));
}

#[test]
fn a_device_gets_only_what_it_can_take() {
    let mut gpu = DeviceInfo::new("gpu", DeviceKind::Gpu);
    gpu.extensions.retain(|name| !name.contains("fp"));
    gpu.features.clear();
    (gpu.images, gpu.has_non_uniform_groups) = (None, false);
    (gpu.platform, gpu.max_group_size) = ("other".to_owned(), 4);
    for seed in 0..200 {
        let case = generate(seed, &Features::for_device(&gpu));
        for sign in ["double", "cl_khr_fp", "const uint n", "image", "sub_group", "scope_device"] {
            assert!(!source(&case).contains(sign), "{sign} in\n{case}");
        }
        assert!(!is_non_uniform(&case), "{case}");
        assert!(case.local.is_none_or(|local| local.iter().product::<u64>() <= 4));
    }
}

#[test]
fn the_median_kernel_has_200_instructions() {
    let size = |seed| {
        let (program, mut count) = (generate(seed, &Features::default()).compile().unwrap(), 0);
        program.module().functions.values().for_each(|f| f.body.visit(&mut |_| count += 1));
        count
    };
    let mut sizes = Vec::from_iter((0..301).map(size));
    sizes.sort_unstable();
    assert!(sizes[150] >= 200, "the median is {}", sizes[150]);
}
