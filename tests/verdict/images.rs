//! Faults in images violate where the specification has a bound, and are undecided elsewhere.

use std::fs;

use refkern::{
    case::Case,
    diff::{Conclusion, Judgement},
};

use crate::{
    assert_explained, case,
    engine::{Fault, Habits},
    judge,
};

fn stored(name: &str) -> Case {
    Case::read(format!("tests/cases/images/{name}.toml")).unwrap()
}

fn with_fault(name: &str, fault: Fault) -> Judgement {
    let device = Habits { fault: Some(fault), ..Habits::default() }.device();
    judge(|_| {}).device(&stored(name), &device).unwrap()
}

#[test]
fn a_usual_device_agrees_on_every_case() {
    let mut allowed = 0;
    let paths = fs::read_dir("tests/cases/images").unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension() == Some("toml".as_ref())) {
        let case = Case::read(path).unwrap();
        for seed in 0..4 {
            let device = Habits::erratic(seed, true, &case.options).device();
            let judgement = judge(|_| {}).device(&case, &device).unwrap();
            let name = case.path.display();
            assert_eq!(judgement.conclusion(), Conclusion::Agrees, "{name}: {judgement}");
            allowed += judgement.elements().allowed;
        }
    }
    assert!(allowed > 500, "{allowed}");
}

#[test]
fn planted_faults_violate() {
    for (name, fault) in [
        ("blur_unorm8", Fault::WrongTexel),
        ("blur_unorm8", Fault::SwappedChannels),
        ("blur_unorm8", Fault::TruncatedWrites),
        ("integers_in_layers", Fault::WrongTexel),
        ("integers_in_layers", Fault::SwappedChannels),
        ("writes_round_and_saturate", Fault::TruncatedWrites),
        ("srgb_read", Fault::WrongTexel),
        ("read_write_in_place", Fault::WrongTexel),
    ] {
        let judgement = with_fault(name, fault);
        assert_eq!(judgement.conclusion(), Conclusion::Violates, "{name}, {fault:?}: {judgement}");
    }
}

#[test]
fn outside_the_usual_set_is_undecided_and_says_how_far() {
    for (name, fault) in [
        ("resize_bilinear", Fault::CoarseWeights),
        ("resize_bilinear", Fault::WrongTexel),
        ("volume_trilinear", Fault::CoarseWeights),
        ("addressing_modes", Fault::SwappedChannels),
    ] {
        let judgement = with_fault(name, fault);
        assert_eq!(judgement.conclusion(), Conclusion::Undecided, "{name}: {judgement}");
        assert_explained(&judgement);
        let text = judgement.to_string();
        for words in ["outside the usual set", " away; usual: ", "sets no bound on linear"] {
            assert!(text.contains(words), "{name}: {text}");
        }
    }
}

/// Which of these elements are permitted as the one element of argument 0.
fn permitted<const N: usize>(case: &Case, candidates: [u32; N]) -> [bool; N] {
    let size = case.buffers().next().unwrap().1.scalar.size() as usize;
    candidates.map(|bits| {
        let judgement = judge(|_| {}).results(case, &[(0, &bits.to_le_bytes()[..size])]).unwrap();
        assert_ne!(judgement.conclusion(), Conclusion::Undecided, "{judgement}");
        judgement.conclusion() == Conclusion::Agrees
    })
}

fn write(ty: &str, value: &str) -> Case {
    case(
        &format!(
            "kernel void k(write_only image1d_t o) {{ write_imagef(o, 0, (float4)({value})); }}"
        ),
        &format!("global = [1]; [[arg]]; image = 'image1d'; format = 'R {ty}'; size = [1]"),
    )
}

fn read(ty: &str, code: i32) -> Case {
    case(
        "kernel void k(global float *p, image1d_t i) { *p = read_imagef(i, 0).x; }",
        &format!(
            "global = [1]; [[arg]]; type = 'float'; len = 1; \
             [[arg]]; image = 'image1d'; format = 'R {ty}'; size = [1]; data = [{code}]"
        ),
    )
}

#[test]
fn a_write_may_be_six_tenths_of_a_code_off() {
    // These are 100.39 and 100.42 codes.
    assert_eq!(
        permitted(&write("UNORM_INT8", "0.39368627f"), [99, 100, 101]),
        [false, true, false]
    );
    assert_eq!(permitted(&write("UNORM_INT8", "0.39380392f"), [99, 100, 101]), [false, true, true]);
    assert_eq!(permitted(&write("UNORM_INT8", "NAN"), [0, 1, 255]), [true, false, false]);
    assert_eq!(permitted(&write("SNORM_INT8", "-2.0f"), [0x80, 0x81, 0x82]), [true, true, false]);
}

#[test]
fn a_half_is_rounded_to_even_or_towards_zero() {
    // Three quarters of an ulp above 1, and a quarter.
    let halves = [0x3bff, 0x3c00, 0x3c01];
    assert_eq!(permitted(&write("HALF_FLOAT", "0x1.003p0f"), halves), [false, true, true]);
    assert_eq!(permitted(&write("HALF_FLOAT", "0x1.001p0f"), halves), [false, true, false]);
}

#[test]
fn a_read_may_be_one_and_a_half_ulp_off_but_for_its_ends() {
    // A fifth lies 0.2 ulp below the float 0x3e4ccccd.
    let near = [0x3e4c_cccb, 0x3e4c_cccc, 0x3e4c_cccd, 0x3e4c_ccce, 0x3e4c_cccf];
    assert_eq!(permitted(&read("UNORM_INT8", 51), near), [false, true, true, true, false]);
    assert_eq!(permitted(&read("UNORM_INT8", 255), [0x3f7f_ffff, 0x3f80_0000]), [false, true]);
    for lowest in [-128, -127] {
        let near = [0xbf7f_ffff, 0xbf80_0000, 0xbf80_0001];
        assert_eq!(permitted(&read("SNORM_INT8", lowest), near), [false, true, false]);
    }
}
