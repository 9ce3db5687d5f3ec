//! The audit of a device's built-ins.

use refkern::{
    Device, DeviceInfo, LaunchOptions, Program, Result,
    audit::{Audit, Builtin, Coverage, Outcome},
    backend::{Backend, Executable},
    interpreter::Interpreter,
    ir::{FunctionId, Scalar},
};

use crate::support::{Ran, Scratch, command, opencl_device, refkern};

/// The interpreter, with a definition put before every source.
struct Faulty {
    info: DeviceInfo,
    prelude: &'static str,
}

impl Faulty {
    fn new(prelude: &'static str) -> Faulty {
        Faulty { info: Interpreter::new().info().clone(), prelude }
    }

    fn audit(self, name: &str) -> Outcome {
        let mut coverage = Coverage::default();
        coverage.samples = 2000;
        let audit =
            Audit::new(&Device::new(self), Builtin::named(name).unwrap(), Scalar::F32, coverage);
        audit.unwrap().run(&LaunchOptions::new(), |_| ()).unwrap()
    }
}

impl Backend for Faulty {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, program: &Program, _: FunctionId) -> Result<Box<dyn Executable>> {
        let source = format!("{}\n{}", self.prelude, program.source().unwrap().text);
        let program = refkern::compile("faulty.cl", &source, "").unwrap();
        Interpreter::new().compile(&program, program.module().kernel("audit").unwrap())
    }
}

#[test]
fn a_wrong_zero_is_a_broken_exact_case() {
    let outcome = Faulty::new("#define cospi(x) -(0.0f - cospi(x))").audit("cospi");
    let first = &outcome.broken_exact_cases[0].first;
    let shown = [first.input[0], first.actual, first.expected].map(|number| number.to_string());
    assert_eq!(shown, ["0.5", "-0.0", "0.0"]);
    assert!(outcome.max_ulp <= 0.5 && outcome.beyond_limit.is_empty());
    assert_eq!(
        outcome.broken_exact_cases.iter().map(|kind| kind.count).sum::<u64>(),
        outcome.violations
    );
}

#[test]
fn the_worst_error_comes_with_its_input() {
    let outcome =
        Faulty::new("#define sqrt(x) (x == 4.0f ? 0x1.000008p1f : sqrt(x))").audit("sqrt");
    // Four places above 2, measured in the places below it.
    assert_eq!(outcome.max_ulp, 8.0);
    assert_eq!(outcome.worst.unwrap().input[0].to_string(), "4.0");
    assert_eq!((outcome.beyond_limit.len(), outcome.broken_exact_cases.len()), (1, 0));
}

#[test]
fn what_a_built_in_stores_is_judged_too() {
    let outcome =
        Faulty::new("#define frexp(x, p) (frexp(x, p) + 0 * (*p += x == 3.0f))").audit("frexp");
    let stored = outcome.beyond_limit.iter().find(|kind| kind.first.stored).unwrap();
    assert_eq!((stored.first.actual.bits, stored.first.expected.bits), (3, 2));
}

#[test]
fn a_device_is_held_to_what_it_promises() {
    let flushing = || Faulty::new("#define exp2(x) (exp2(x) < FLT_MIN ? 0.0f : exp2(x))");
    assert!(flushing().audit("exp2").violations > 0);
    let mut honest = flushing();
    honest.info.single.subnormals = false;
    assert_eq!(honest.audit("exp2").violations, 0);

    let mut narrow = flushing();
    narrow.info.double = None;
    let exp2 = Builtin::named("exp2").unwrap();
    assert!(Audit::new(&Device::new(narrow), exp2, Scalar::F64, Coverage::default()).is_none());
}

#[test]
fn the_reference_is_correctly_rounded_by_its_own_audit() {
    let ran = refkern(&["math", "--device", "cpu", "--samples", "500", "--json"]).exits(0);
    let lines = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap());
    let lines: Vec<serde_json::Value> = lines.collect();
    assert!(lines.len() > 2 * Builtin::all().len());
    for line in lines {
        assert!(line["max_ulp"].as_f64().unwrap() < 0.501 && line["violations"] == 0, "{line}");
    }
}

#[test]
fn the_command_prints_a_table_and_draws() {
    let scratch = Scratch::new();
    let plot = scratch.path("error.svg");
    let args = ["math", "--device", "interpreter", "--samples", "100", "--type", "float", "sin"];
    refkern(&[&args[..], &["--plot", &plot]].concat())
        .exits(0)
        .prints("1 audited, 0 with violations");
    let svg = std::fs::read_to_string(plot).unwrap();
    assert!(svg.contains("sin, float") && svg.matches("<circle").count() > 20);

    let nowhere = scratch.path("missing/error.svg");
    refkern(&[&args[..], &["--plot", &nowhere]].concat()).exits(2).warns("cannot write");
    refkern(&["math", "--device", "cpu", "sine"]).exits(2).warns("sine");
    refkern(&["math", "--device", "cpu", "--type", "double", "half_sin"]).exits(2).warns("none of");
}

#[test]
fn an_opencl_device_is_audited() {
    let Some(device) = opencl_device("the audit of an OpenCL device") else { return };
    let ran = refkern(&["math", "--device", &device, "--type", "float", "--json", "mul"]).exits(0);
    let [line] = ran.json();
    assert_eq!((&line["function"], &line["type"]), (&"mul".into(), &"float".into()));
    assert!((0.49..=0.5).contains(&line["max_ulp"].as_f64().unwrap()), "{line}");
}

#[test]
fn many_launches_add_up_whatever_the_thread_count() {
    let args =
        ["math", "--device", "cpu", "--type", "float", "--samples", "2200000", "--json", "exp"];
    let [one, three] = ["1", "3"]
        .map(|threads| Ran::of(command(&args).env("RAYON_NUM_THREADS", threads)).exits(0).stdout);
    assert!(one.contains("\"inputs\":2200041"), "{one}");
    assert_eq!(one, three);
}
