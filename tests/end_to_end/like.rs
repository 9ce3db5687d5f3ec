//! `--like`, and profiles.

use std::fs;

use crate::support::{Scratch, opencl_device, refkern};

/// Written out in full, since files that users have saved must stay readable.
pub const SMALL: &str = r#"refkern_profile = 1
name = "Small \"GPU\""
platform = "Made up"
driver = "1"
kind = "gpu"
compute_units = 2
max_work_items = 1099511627776
max_group_size = 64
max_local_size = [64, 64, 8]
preferred_group_multiple = 32
max_local_bytes = 1024
max_constant_bytes = 256
max_allocation_bytes = 4096
has_addresses = false
extensions = ["cl_khr_byte_addressable_store", "cl_made_up"]

[single]
subnormals = false
exact_divide_sqrt = false
fma = true
"#;

#[test]
fn each_limit_of_a_profile_holds_exactly() {
    let scratch = Scratch::new();
    let profile = scratch.write("small.toml", SMALL);
    let buffer = "global = [1]; [[arg]]; type = 'char'; len = #; fill = 0";
    let limits = [
        (64, "", "global = [#]; local = [#]"),
        (8, "", "global = [1, 1, #]; local = [1, 1, #]"),
        (1024, "local char *p", "global = [1]; [[arg]]; local_bytes = #"),
        (256, "constant char *p", buffer),
        (4096, "global char *p", buffer),
    ];
    for (limit, params, keys) in limits {
        let case = |size: u32| {
            let keys = keys.replace('#', &size.to_string());
            scratch.case("case.toml", &format!("kernel void k({params}) {{}}"), &keys)
        };
        refkern(&["run", &case(limit), "--like", &profile]).exits(0);
        refkern(&["run", &case(limit + 1)]).exits(0);
        let ran = refkern(&["run", &case(limit + 1), "--like", &profile]);
        ran.exits(2).warns(&format!("limit of {limit}"));
    }
}

#[test]
fn the_limits_on_parameters_hold_exactly() {
    let scratch = Scratch::new();
    let limits = "max_constant_args = 2\nmax_parameter_bytes = 40\nhas_addresses";
    let profile = scratch.write("small.toml", SMALL.replace("has_addresses", limits));
    let silent = scratch.write("silent.toml", SMALL);
    for (space, limit, told) in [("constant", 2, "limit of 2"), ("global", 5, "limit of 40")] {
        let case = |count: usize| {
            let params: Vec<_> = (0..count).map(|n| format!("{space} int *p{n}")).collect();
            let args = "; [[arg]]; type = 'int'; data = [0]".repeat(count);
            let source = format!("kernel void k({}) {{}}", params.join(", "));
            scratch.case("case.toml", &source, &format!("global = [1]{args}"))
        };
        refkern(&["run", &case(limit), "--like", &profile]).exits(0);
        refkern(&["run", &case(limit + 1), "--like", &silent]).exits(0);
        refkern(&["run", &case(limit + 1), "--like", &profile]).exits(2).warns(told);
    }
}

#[test]
fn what_a_profile_does_not_say_is_not_promised() {
    let scratch = Scratch::new();
    let read = |text: &str| refkern::profile::read(scratch.write("p.toml", text)).unwrap();
    let small = read(SMALL);
    assert!(small.is_embedded && !small.single.rounds_to_nearest);
    assert!(!small.single.infinities_and_nan);
    assert!(
        !read(&SMALL.replace("has_addresses", "is_embedded = false\nhas_addresses")).is_embedded
    );
    let doubles =
        format!("{SMALL}[double]\nsubnormals = true\nexact_divide_sqrt = true\nfma = true");
    assert!(!read(&doubles).is_embedded);
    assert!(read(&doubles.replace("cl_made_up", "cles_khr_int64")).is_embedded);
}

#[test]
fn a_profile_reads_however_an_editor_saved_it() {
    let scratch = Scratch::new();
    let marked = format!("\u{feff}{}", SMALL.replace('\n', "\r\n"));
    let forms: [Vec<u8>; 4] = [
        marked.clone().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        SMALL.replace('\n', "\r").into(),
    ];
    for bytes in forms {
        let profile = scratch.write("SMALL.TOML", bytes);
        let [shown] = refkern(&["devices", "--device", &profile, "--json"]).exits(0).json();
        assert_eq!(shown["info"]["name"], "Small \"GPU\"");
        assert_eq!(shown["info"]["max_local_bytes"], 1024);
    }
}

#[test]
fn the_source_sees_only_extensions_that_both_have() {
    let scratch = Scratch::new();
    let profile = scratch.write("small.toml", SMALL);
    let case = |body: &str| {
        let source = format!("kernel void k(global long *p) {{\n{body}\n}}");
        scratch.case("case.toml", &source, "global = [1]; [[arg]]; type = 'long'; data = [0]")
    };
    let macros = "#if defined(cl_khr_fp64) || defined(cl_made_up) || !cl_khr_byte_addressable_store\n\
                  #error the wrong extensions\n#endif";
    refkern(&["run", &case(macros), "--like", &profile]).exits(0);
    refkern(&["run", &case(macros)]).exits(2);
    let uses = [
        ("double x = p[0]; p[0] = x * x;", "cl_khr_fp64"),
        (
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nhalf x = p[0]; p[0] = x * x;",
            "cl_khr_fp16",
        ),
        ("atom_inc(p);", "cl_khr_int64_base_atomics"),
    ];
    for (body, extension) in uses {
        refkern(&["run", &case(body)]).exits(0);
        let ran = refkern(&["run", &case(body), "--like", &profile]).exits(2);
        assert!(
            ran.stderr.lines().any(|l| l.contains("error") && l.contains(extension)),
            "{ran:?}"
        );
    }
}

#[test]
fn a_saved_profile_says_what_its_device_says() {
    let scratch = Scratch::new();
    let saved = scratch.path("saved.toml");
    let small = scratch.write("small.toml", format!("\u{feff}{}", SMALL.replace('\n', "\r\n")));
    for device in ["cpu".to_owned(), small].into_iter().chain(opencl_device("a driver's profile")) {
        let direct =
            refkern(&["devices", "--device", &device, "--save", &saved, "--json"]).exits(0);
        assert_eq!(refkern(&["devices", "--device", &saved, "--json"]).json::<1>(), direct.json());
        refkern(&["run", "examples/saxpy.toml", "--like", &device]).exits(0);
    }
}

#[test]
fn a_bad_profile_is_refused_by_name() {
    let scratch = Scratch::new();
    let like = |text: &str| {
        let profile = scratch.write("bad.toml", text);
        refkern(&["run", "examples/saxpy.toml", "--like", &profile]).exits(2).warns("bad.toml")
    };
    like(&SMALL.replace("profile = 1", "profile = 2")).warns("version 2");
    like(&SMALL.replace("= 1024", "= -1")).warns("line 11");
    like(&SMALL.replace("size = 64", "size = 0")).warns("at least 1");
    like(&SMALL.replace("max_local_bytes", "local_bytes")).warns("max_local_bytes");
    like(&fs::read_to_string("examples/saxpy.toml").unwrap()).warns("no device's profile");
    refkern(&["devices", "--device", "cpu", "--save", &scratch.path("x.txt")])
        .exits(2)
        .warns(".toml");
}

#[test]
fn every_shipped_profile_is_listed_and_can_be_kept_to() {
    let listed = refkern(&["devices"]).exits(0).stdout;
    for name in refkern::profile::names() {
        assert!(listed.contains(name), "{name}");
        refkern(&["run", "examples/saxpy.toml", "--like", name]).exits(0);
    }
    refkern(&["run", "examples/sum.toml", "--like", "minimum"]).exits(2).warns("limit of 1 ");
}
