//! Conversions to and from `half`.

use refkern_oracle::FloatRules;
use refkern_runtime::FloatSupport;

use super::{Fate::*, Probe, probe};

/// Three quarters of the way from the half 0x3c00 to the next.
const NEARLY: f32 = 1.0 + 0.75 / 1024.0;
/// The subnormal half 0x0010.
const TINY: f32 = 16.0 / 16_777_216.0;

fn halves(body: &str, x: f32) -> Probe {
    probe(&format!("global half *h = (global half *)n; {body}"), &[x])
        .after("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n")
}

/// On a device that promises nothing of its halves, on an unknown one, and with flushing asked for.
fn on_loose_devices(body: &str, x: f32) -> [Probe; 3] {
    [
        halves(body, x).device(|device| device.half = Some(FloatSupport::default())),
        Probe { rules: FloatRules::new(None, ""), ..halves(body, x) },
        halves(body, x).options("-cl-denorms-are-zero"),
    ]
}

#[test]
fn stores_and_loads_of_halves_neither_truncate_nor_flush() {
    let stores = [
        "vstore_half(x[0], 0, h);",
        "vstore_half_rte(x[0], 0, h);",
        "vstore_half_rtp((double)x[0], 0, h);",
        "vstore_half2((float2)(x[0], 0), 0, h);",
        "if (x[0] > 0) vstorea_half2((float2)(x[0], 0), 0, h);",
    ];
    for body in stores {
        assert_eq!(
            on_loose_devices(body, NEARLY).map(|p| p.n(0, 0x3c00)),
            [Violating; 3],
            "{body}"
        );
        assert_eq!(on_loose_devices(body, TINY).map(|p| p.n(0, 0)), [Violating; 3], "{body}");
    }
    let load = on_loose_devices("n[0] = 0x10; f[0] = vload_half(0, h);", 0.0);
    assert_eq!(load.map(|probe| probe.f(0, 0.0)), [Violating; 3]);
}

#[test]
fn a_cast_rounds_and_flushes_as_the_device_says() {
    for body in ["h[0] = (half)x[0];", "h[0] = x[0];", "h[0] = convert_half(x[0]);"] {
        let body = &format!("{body} h[2] = 1;");
        assert_eq!(halves(body, NEARLY).n(0, 0x3c00), Violating, "{body}");
        let fates = on_loose_devices(body, NEARLY).map(|probe| probe.n(0, 0x3c00));
        assert!(fates[0] != Violating && fates[1] != Violating && fates[2] == Violating, "{body}");
    }
    let named = "h[0] = convert_half_rte(x[0]);";
    assert_eq!(on_loose_devices(named, NEARLY).map(|probe| probe.n(0, 0x3c00)), [Violating; 3]);
    assert_eq!(halves(named, TINY).n(0, 0), Violating);
    assert!(on_loose_devices(named, TINY).iter().all(|probe| probe.n(0, 0) != Violating));
}

#[test]
fn the_embedded_profile_may_flush_what_it_stores() {
    let embedded = |x| halves("vstore_half(x[0], 0, h);", x).device(|d| d.is_embedded = true);
    assert_eq!([embedded(TINY).n(0, 0), embedded(NEARLY).n(0, 0x3c00)], [Undecided, Violating]);
}
