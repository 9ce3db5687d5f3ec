//! What build options and the embedded profile permit.

use refkern_ir::Accuracy;

use super::{Fate::*, Probe, probe, stepped};

const UNSAFE: &str = "-cl-std=CL3.0 -cl-unsafe-math-optimizations";

fn embedded(body: &str, x: &[f32]) -> Probe {
    probe(body, x).device(|device| device.is_embedded = true)
}

#[test]
fn relaxed_math_has_bounds_only_from_version_2() {
    let log = |options: &str| probe("f[0] = log2(x[0]);", &[8.0]).options(options);
    for options in ["-cl-fast-relaxed-math", "-cl-std=CL1.2 -cl-unsafe-math-optimizations"] {
        let mut probe = log(options);
        assert_eq!(probe.f(0, 3.5), Undecided, "{options}");
        probe.rules.state_bound("log2", Accuracy::Ulp(9.0)).unwrap();
        assert_eq!([9, 10].map(|n| probe.f(0, stepped(3.0, n))), [Allowed, Violating]);
    }
    assert_eq!([3, 4].map(|n| log(UNSAFE).f(0, stepped(3.0, n))), [Allowed, Violating]);
    assert_eq!(log(&format!("{UNSAFE} -cl-std=CL1.2")).f(0, 3.5), Undecided);
}

#[test]
fn an_option_inside_a_value_does_not_count() {
    for options in ["-DNOTE=\"not -cl-fast-relaxed-math here\"", "-I -cl-fast-relaxed-math"] {
        assert_eq!(probe("f[0] = x[0] + 1;", &[8.0]).options(options).f(0, 3.5), Violating);
    }
}

#[test]
fn unsafe_math_waives_the_edge_cases() {
    let cases = [
        ("log(x[0])", 0.0),
        ("log(x[0])", -1.0),
        ("sqrt(x[0])", 0.0),
        ("rsqrt(x[0])", 0.0),
        ("exp(x[0])", f32::NEG_INFINITY),
        ("fmax(x[0], 1)", f32::NAN),
        ("isnan(x[0]) ? 1 : -88", f32::NAN),
    ];
    for (call, x) in cases {
        let strict = probe(&format!("f[0] = {call};"), &[x]);
        assert_eq!(strict.f(0, -88.0), Violating, "{call}");
        assert_eq!(strict.options(UNSAFE).f(0, -88.0), Undecided, "{call}");
    }
}

#[test]
fn mad_enable_frees_what_mad_frees() {
    let mad = |body: &str| probe(body, &[1.0]).options("-cl-mad-enable");
    let freed = [
        "double a = x[0]; f[0] = a * a + a;",
        "double a = x[0], p[1] = { -(a * 3) }; f[0] = -1 - p[0];",
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nhalf a = x[0]; f[0] = a * a + a;",
    ];
    for body in freed {
        assert_eq!([probe(body, &[1.0]).f(0, 2.5), mad(body).f(0, 2.5)], [Violating, Undecided]);
    }
    let kept = [
        "f[0] = x[0] * x[0] + x[0];",
        "double a = x[0]; f[0] = a + a;",
        "double a = x[0]; f[0] = (a + a) * a;",
        "double a = x[0]; f[0] = fma(a, a, a);",
    ];
    for body in kept {
        assert_eq!(mad(body).f(0, stepped(2.0, 1)), Violating, "{body}");
    }
    let mut stated = mad(freed[0]);
    stated.rules.state_bound("mad", Accuracy::Absolute(0.001)).unwrap();
    assert_eq!([2.0009, 2.0011].map(|x| stated.f(0, x)), [Allowed, Violating]);
}

#[test]
fn a_chosen_subnormal_may_be_flushed() {
    let bodies = [
        "f[0] = x[0] < x[1] ? x[0] : x[1];",
        "f[0] = n[5] ? x[1] : x[0];",
        "f[0] = select(x[0], x[1], n[5]);",
        "f[0] = min(x[0], x[1]);",
        "float m = x[0]; if (x[1] < m) m = x[1]; f[0] = m;",
        "if (x[0] < x[1]) f[0] = x[0]; else f[0] = x[1];",
        "if (x[0] < 0.5) f[0] = x[0]; else f[0] = 0.5f;",
        "if (fabs(x[0]) < fabs(x[1])) f[0] = x[0]; else f[0] = x[1];",
        "f[0] = x[0]; if (x[1] < f[0]) f[0] = x[1];",
        "float2 a = x[0], b = x[1]; f[0] = (a < b ? a : b).y;",
        "typedef struct { float v; } S; global const S *s = (global const S *)x; \
         *(global S *)f = s[0].v < s[1].v ? s[0] : s[1];",
    ];
    for body in bodies {
        let kept = || probe(&format!("{body} f[1] = 1;"), &[1e-40, 1.0]);
        assert_eq!(kept().f(0, 0.0), Violating, "{body}");
        let asked = kept().options("-cl-denorms-are-zero");
        for probe in [asked, kept().device(|device| device.single.subnormals = false)] {
            assert_eq!([0.0, 1e-30].map(|x| probe.f(0, x)), [Allowed, Violating], "{body}");
        }
    }
}

#[test]
fn a_subnormal_that_is_only_copied_is_kept() {
    for body in ["f[0] = x[0];", "if (x[1] > 0) { float v = x[0]; f[0] = v; }"] {
        let probe = probe(body, &[1e-40, 1.0]).options("-cl-denorms-are-zero");
        assert_eq!(probe.f(0, 0.0), Violating, "{body}");
    }
}

#[test]
fn the_embedded_profile_has_its_own_bounds() {
    let cases = [("x[0] / 2", 6.0, 3), ("sqrt(x[0])", 9.0, 4), ("cbrt(x[0])", 27.0, 4)];
    for (call, x, ulps) in cases {
        let probe = embedded(&format!("f[0] = {call};"), &[x]);
        let fates = [ulps, ulps + 1].map(|n| probe.f(0, stepped(3.0, n)));
        assert_eq!(fates, [Allowed, Violating], "{call}");
    }
    for call in ["mad(x[0], 2, 1)", "dot(x[0], 2.0f)", "length(x[0])"] {
        assert_eq!(embedded(&format!("f[0] = {call};"), &[1.0]).f(0, 77.0), Undecided, "{call}");
    }
    assert_eq!(embedded("f[0] = x[0] * -2;", &[0.0]).f(0, 0.0), Allowed);
}

#[test]
fn an_embedded_device_rounds_and_overflows_as_it_says() {
    let least = |body: &str, x: &[f32]| {
        probe(body, x).device(|device| {
            device.is_embedded = true;
            (device.single.rounds_to_nearest, device.single.infinities_and_nan) = (false, false);
        })
    };
    // 2^24 + 3 lies between two floats, and the nearest is above it.
    for call in ["x[0] + 3", "fma(x[0], 1, 3)", "(int)x[0] + 3"] {
        let (body, x) = (&format!("f[0] = {call};"), &[16_777_216.0]);
        assert_eq!(embedded(body, x).f(0, 16_777_218.0), Violating, "{call}");
        let fates = [16_777_218.0, 16_777_216.0, 16_777_222.0].map(|sum| least(body, x).f(0, sum));
        assert_eq!(fates, [Allowed, Violating, Violating], "{call}");
    }
    let (body, x) = ("f[0] = x[0] * x[0];", &[1e30]);
    assert_eq!([embedded(body, x).f(0, 7.0), least(body, x).f(0, 7.0)], [Violating, Undecided]);
}
