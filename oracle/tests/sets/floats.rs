//! Rounding, contraction, permitted errors, zeros and build options.

use refkern_ir::Accuracy;

use super::{Fate::*, probe, stepped};

/// Its square is 1 + 2^-11 + 2^-24, whose last term a float cannot hold.
const ROOT: f32 = 1.0 + 1.0 / 4096.0;
const UNFUSED: f32 = 1.0 / 2048.0;
const FUSED: f32 = UNFUSED + 1.0 / 16_777_216.0;

#[test]
fn sums_and_products_have_no_tolerance() {
    for (body, result) in [("f[0] = x[0] + x[1];", 5.0), ("f[0] = x[0] * x[1];", 6.0)] {
        let probe = probe(body, &[2.0, 3.0]);
        assert_eq!(
            [-1, 0, 1].map(|n| probe.f(0, stepped(result, n))),
            [Violating, Exact, Violating]
        );
    }
}

#[test]
fn a_product_may_be_fused_however_far_away() {
    let bodies = [
        "f[0] = x[0] * x[0] - 1;",
        "float p = x[0] * x[0]; f[0] = p - 1;",
        "float p[2]; p[(int)x[0]] = -(x[0] * x[0]); f[0] = -1 - p[1];",
        "f[1] = x[0] * x[0]; f[0] = fabs(f[1] * 1.0f) - 1;",
        "f[0] = mad(x[0], x[0], -1);",
        "float p = (double)x[0] * x[0]; f[0] = p - 1;",
    ];
    for body in bodies {
        let probe = probe(body, &[ROOT]);
        let fates =
            [stepped(UNFUSED, -1), UNFUSED, FUSED, stepped(FUSED, 1)].map(|x| probe.f(0, x));
        assert_eq!(fates, [Violating, Exact, Allowed, Violating], "{body}");
    }
}

#[test]
fn a_stored_product_is_rounded() {
    let probe = probe("f[0] = x[0] * x[0];", &[ROOT]);
    assert_eq!(probe.f(0, stepped(1.0 + UNFUSED, 1)), Violating);
}

#[test]
fn a_pragma_forbids_fusing_but_for_mad() {
    let off = |body| probe(&format!("#pragma OPENCL FP_CONTRACT OFF\n{body}"), &[ROOT]);
    assert_eq!(off("f[0] = x[0] * x[0] - 1;").f(0, FUSED), Violating);
    assert_eq!(off("f[0] = mad(x[0], x[0], -1);").f(0, FUSED), Allowed);
    assert_eq!(off("f[0] = x[0] * x[0] - 1;").options("-cl-mad-enable").f(0, FUSED), Allowed);
}

#[test]
fn a_double_product_may_be_fused() {
    // The square of 1 + 2^-27 has a last term of 2^-54.
    let body = "double a = 1 + (double)x[0]; f[0] = (a * a - 1 - 0x1p-26) * 0x1p54; f[1] = 1000;";
    let probe = probe(body, &[1.0 / 134_217_728.0]);
    assert_eq!([-1.0, 1.0, 5.0].map(|x| probe.f(0, x)), [Violating, Allowed, Violating]);
}

#[test]
fn a_fused_product_does_not_overflow() {
    let probe = probe("f[0] = x[0] * 2 - x[0];", &[f32::MAX]);
    assert_eq!((probe.f(0, f32::MAX), probe.f(0, 1.0)), (Undecided, Violating));
}

#[test]
fn each_function_has_its_own_error() {
    let cases = [
        ("x[0] / 2", 6.0, 3.0, 2),
        ("sqrt(x[0])", 9.0, 3.0, 3),
        ("cbrt(x[0])", 27.0, 3.0, 2),
        ("log2(x[0])", 8.0, 3.0, 3),
        ("pow(x[0], 2)", 3.0, 9.0, 16),
        ("half_sqrt(x[0])", 9.0, 3.0, 8192),
        ("length((float2)(x[0], 4))", 3.0, 5.0, 3),
        ("fma(x[0], x[0], 1)", 3.0, 10.0, 0),
    ];
    for (call, x, result, ulps) in cases {
        let probe = probe(&format!("f[0] = {call};"), &[x]);
        let within = if ulps == 0 { Exact } else { Allowed };
        let fates = [-ulps - 1, -ulps, ulps, ulps + 1].map(|n| probe.f(0, stepped(result, n)));
        assert_eq!(fates, [Violating, within, within, Violating], "{call}");
    }
}

#[test]
fn an_option_makes_division_exact() {
    let probe = probe("f[0] = x[0] / 2;", &[6.0]).options("-cl-fp32-correctly-rounded-divide-sqrt");
    assert_eq!(probe.f(0, stepped(3.0, 1)), Violating);
}

#[test]
fn a_range_may_hold_a_crest_or_a_pole() {
    // 2^20 π/2 is only known to within a half or so, so its sine may be 1 although neither end's
    // is.
    let angle = "(sqrt(x[0]) * 0x1p20f - 0x3p20f + 1.5707964f)";
    let sine = probe(&format!("f[0] = sin({angle} + 0.3f);"), &[9.0]);
    assert_eq!(
        (sine.f(0, 1.0), sine.f(0, 1.001), sine.f(0, 0.0)),
        (Undecided, Violating, Violating)
    );
    assert_eq!(probe(&format!("f[0] = tan({angle} + 0.3f);"), &[9.0]).f(0, 1e7), Undecided);
}

#[test]
fn exact_cases_keep_their_zeros() {
    assert_eq!(probe("f[0] = cospi(x[0]);", &[0.5]).f(0, -0.0), Violating);
    assert_eq!(probe("f[0] = x[0] - x[0];", &[0.5]).f(0, -0.0), Violating);
    assert_eq!(probe("f[0] = exp(x[0]);", &[0.0]).f(0, stepped(1.0, 1)), Violating);
    assert_eq!(probe("f[0] = fmax(x[0], x[1]);", &[0.0, -0.0]).f(0, -0.0), Allowed);
    assert_eq!(
        probe("f[0] = x[0] - x[0];", &[0.5]).options("-cl-no-signed-zeros").f(0, -0.0),
        Allowed
    );
}

#[test]
fn nan_is_permitted_only_where_it_may_arise() {
    assert_eq!(probe("f[0] = fmin(x[0], 1);", &[f32::NAN]).f(0, f32::NAN), Violating);
    assert_eq!(probe("f[0] = log(x[0]);", &[-1.0]).f(0, f32::from_bits(0xffc0_1234)), Exact);
    assert_eq!(probe("f[0] = log(x[0]);", &[-1.0]).f(0, 0.0), Violating);
    let signalling = f32::from_bits(0x7f80_0001);
    assert_eq!(probe("f[0] = fmin(x[0], 1);", &[signalling]).f(0, f32::NAN), Undecided);
    assert_eq!(probe("f[0] = sqrt(sqrt(x[0]) - 3);", &[9.0]).f(0, f32::NAN), Undecided);
    assert_eq!(probe("n[0] = signbit(log(x[0]));", &[-1.0]).n(0, 1), Undecided);
}

#[test]
fn subnormals_are_flushed_only_if_asked() {
    for body in [
        "f[0] = x[0] * 1e30f; f[1] = 1;",
        "f[0] = x[1] * x[1]; f[1] = 1;",
        "f[0] = fabs(x[0]); f[1] = 1;",
        "f[0] = copysign(x[0], 1); f[1] = 1;",
    ] {
        let kept = probe(body, &[1e-40, 1e-20]);
        assert_eq!(kept.f(0, 0.0), Violating, "{body}");
        let flushed = kept.options("-cl-denorms-are-zero");
        assert_eq!([0.0, -0.0, 1e-5].map(|x| flushed.f(0, x)), [Allowed, Allowed, Violating]);
    }
}

#[test]
fn what_has_no_bound_is_undecided_until_one_is_stated() {
    let mut native = probe("f[0] = native_sqrt(x[0]);", &[9.0]);
    let doubts = native.verdict(0, 0, 0).doubts;
    assert_eq!((native.f(0, 77.0), doubts[0].bound), (Undecided, Some("native_sqrt")));
    native.rules.state_bound("native", Accuracy::Absolute(0.01)).unwrap();
    assert_eq!([3.009, 3.011].map(|x| native.f(0, x)), [Allowed, Violating]);

    let mut relaxed = probe("f[0] = x[0] + 3;", &[9.0]).options("-cl-fast-relaxed-math");
    assert_eq!(relaxed.f(0, 77.0), Undecided);
    relaxed.rules.state_bound("arithmetic", Accuracy::Ulp(4.0)).unwrap();
    assert_eq!([4, 5].map(|n| relaxed.f(0, stepped(12.0, n))), [Allowed, Violating]);
    let mut loose = probe("f[0] = x[0] * x[0] - 1;", &[ROOT]);
    loose.rules.state_bound("sub", Accuracy::Ulp(4.0)).unwrap();
    assert_eq!(loose.f(0, FUSED), Allowed);
    assert!(relaxed.rules.state_bound("shl", Accuracy::Ulp(1.0)).is_err());
}

#[test]
fn open_results_may_be_anything() {
    let bodies = [
        "n[0] = (int)(x[0] * 1e20f);",
        "n[0] = 7 / (int)(x[0] - 1);",
        "n[0] = mul24((int)(x[0] * 0x1p24f), 3);",
        "n[0] = clamp(5, 9, (int)x[0]);",
    ];
    for body in bodies {
        assert_eq!(probe(body, &[1.0]).n(0, 12345), Undecided, "{body}");
    }
    assert_eq!(probe("n[0] = convert_int_sat(x[0]);", &[f32::NAN]).n(0, i32::MIN), Violating);
}
