//! The command with an OpenCL device, and with none.

use crate::support::{ENDLESS, Ran, Scratch, cases_in, command, leave_out, opencl_device, refkern};

#[test]
fn all_but_opencl_works_with_no_platform() {
    let scratch = Scratch::new();
    let bare = |args: &[&str]| {
        Ran::of(
            command(args).env("OCL_ICD_VENDORS", scratch.path("")).env_remove("OCL_ICD_FILENAMES"),
        )
    };
    let devices = bare(&["devices", "--json"]).exits(0).json::<2>();
    assert_eq!(
        devices.each_ref().map(|line| line["device"].as_str().unwrap()),
        ["cpu", "interpreter"]
    );
    bare(&["run", "examples/saxpy.toml"]).exits(0);
    for device in ["opencl", "gpu"] {
        bare(&["run", "examples/saxpy.toml", "--device", device]).exits(2).warns("OpenCL");
    }
}

#[test]
fn a_device_runs_and_agrees() {
    let Some(device) = opencl_device("a_device_runs_and_agrees") else { return };
    for flags in [&[][..], &["--original"]] {
        refkern(&[&["run", "examples/saxpy.toml", "--device", &device], flags].concat()).exits(0);
    }
    refkern(&["diff", "bench/small/scan.toml", "--device", &device]).exits(0).prints("agrees");
    refkern(&["diff", "bench/small/gemm_tiled.toml", "--device", &device, "--pinned"]).exits(0);
    let bench = ["bench", "examples/saxpy.toml", "--device", &device, "--compiles", "1", "--json"];
    assert!(refkern(&bench).exits(0).json::<2>()[0]["devices"][1]["launch_s"].is_f64());
}

#[test]
fn a_device_is_not_blamed_for_the_extensions_that_it_lacks() {
    let test = "a_device_is_not_blamed_for_the_extensions_that_it_lacks";
    let Some(device) = opencl_device(test) else { return };
    let scratch = Scratch::new();
    let diff = |body: &str| {
        let source = format!("kernel void k(global float *p) {{\n{body}\n}}");
        let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}");
        let keys = "global = [1]; [[arg]]; type = 'float'; data = [3.0]";
        refkern(&["diff", &scratch.case("a.toml", &source, keys), "--device", &device])
    };
    diff("#ifdef cl_khr_fp16\np[0] = 1;\n#endif").exits(0);
    let arithmetic = diff("half x = p[0]; p[0] = x * x;");
    match refkern::open_device(&device).unwrap().info().half {
        Some(_) => arithmetic.exits(0),
        None => arithmetic.exits(2).warns("needs cl_khr_fp16"),
    };
}

#[test]
fn a_sound_device_is_not_blamed_for_its_own_reading() {
    let test = "a_sound_device_is_not_blamed_for_its_own_reading";
    let Some(device) = opencl_device(test) else { return };
    for case in cases_in("tests/cases/verdict") {
        let case = case.to_str().unwrap();
        let [line] = refkern(&["diff", case, "--device", &device, "--json"]).json();
        let may_be_undecided = !case.contains("macro_");
        let verdict = &line["verdict"];
        assert!(verdict == "agrees" || may_be_undecided && verdict == "undecided", "{line}");
    }
}

#[test]
fn a_device_gets_the_bytes_of_the_source() {
    let Some(device) = opencl_device("a_device_gets_the_bytes_of_the_source") else { return };
    let scratch = Scratch::new();
    scratch.write("k.cl", b"kernel void k(global uchar *p) { *p = \"\xe9\"[*p]; }");
    let keys = "file = 'k.cl'\nglobal = [1]\n[[arg]]\ntype = 'uchar'\ndata = [0]\nexpect = [233]";
    let case = scratch.write("a.toml", keys);
    refkern(&["run", &case]).exits(0);
    refkern(&["run", &case, "--device", &device, "--original"]).exits(0);
}

#[test]
fn ir_text_reaches_a_device_as_emitted_code() {
    let Some(device) = opencl_device("ir_text_reaches_a_device_as_emitted_code") else { return };
    let scratch = Scratch::new();
    scratch.write("k.rk", "kernel @k(%p: *global u64) {\n store(%p, global_size(0))\n}");
    let case = "file = 'k.rk'\nglobal = [1]\n[[arg]]\ntype = 'ulong'\nlen = 1";
    refkern(&["diff", &scratch.write("a.toml", case), "--device", &device]).exits(0);
}

/// A kernel that hangs or crashes a driver is safe to try only where the device is the CPU.
fn cpu_driver(test: &str) -> Option<String> {
    let name = opencl_device(test)?;
    if refkern::open_device(&name).unwrap().info().kind == refkern::DeviceKind::Cpu {
        return Some(name);
    }
    leave_out(test, "the OpenCL device is no CPU");
    None
}

#[test]
fn a_driver_that_hangs_or_crashes_is_a_result() {
    let Some(device) = cpu_driver("a_driver_that_hangs_or_crashes_is_a_result") else { return };
    let scratch = Scratch::new();
    let keys = "global = [1]; [[arg]]; type = 'int'; data = [0]";
    let hang = scratch.case("hang.toml", ENDLESS, keys);
    let wild = "kernel void k(global int *p) { p[(1L << 55) + p[0]] = 1; }";
    let crash = scratch.case("crash.toml", wild, keys);

    let [hung] =
        refkern(&["run", &hang, "--device", &device, "--timeout", "1s", "--json"]).exits(1).json();
    assert_eq!(hung["findings"][0]["kind"], "timeout", "{hung}");
    let args = ["run", &crash, "examples/saxpy.toml", "--device", &device, "--json"];
    let [crashed, next] = refkern(&args).exits(1).json();
    assert_eq!(crashed["failure"], "crash", "{crashed}");
    assert_eq!(next["mismatches"], 0, "{next}");
}
