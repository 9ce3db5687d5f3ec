//! What clang makes of a source computes what the source does.

use std::fs;

use crate::{compiled, path, run};

#[test]
fn modules_agree_with_their_source() {
    let source = fs::read_to_string(path("language.cl")).unwrap();
    let reference = refkern_frontend::compile("language.cl", &source, "-cl-std=CL2.0").unwrap();
    let next = |x: &u32| Some((x ^ x >> 15).wrapping_mul(0x2c1b_3c6d).wrapping_add(12345));
    let data: Vec<u32> = std::iter::successors(Some(1), next).skip(2).take(128).collect();
    for name in ["language_O0", "language_O2"] {
        let module = compiled(name).module;
        assert_eq!(module.kernels().count(), reference.kernels().count());
        for (_, kernel) in reference.kernels() {
            let (wanted, printed) = run(&reference, &kernel.name, 16, &data);
            let (results, report) = run(&module, &kernel.name, 16, &data);
            assert_eq!(report.findings, [], "{name}: {}", kernel.name);
            assert_eq!(results, wanted, "{name}: {}", kernel.name);
            let texts = [&report.output, &printed.output].map(|text| String::from_utf8_lossy(text));
            assert_eq!(texts[0], texts[1], "{name}");
            assert!(results != data || !report.output.is_empty(), "{} does nothing", kernel.name);
        }
    }
}
