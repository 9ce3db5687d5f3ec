//! Whose fault it is when a device gives no results, and results made elsewhere.

use std::time::Duration;

use refkern::{
    Device,
    backend::*,
    case::{Action, Case, Step},
    diff::{Conclusion, Judgement},
    ir::FunctionId,
    opencl::KernelCode,
};

use crate::{case, judge};

type Run = fn() -> Result<Report>;

/// A backend that builds and runs as it is told, and computes nothing.
struct Failing(DeviceInfo, Result<Run>);

struct Launcher(Run);

impl Backend for Failing {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn compile(&self, _: &Program, _: FunctionId) -> Result<Box<dyn Executable>> {
        Ok(Box::new(Launcher(self.1.clone()?)))
    }
}

impl Executable for Launcher {
    fn run(&self, _: &Launch<'_>) -> Result<Report> {
        self.0()
    }
}

fn one_int(body: &str) -> Case {
    let source = format!("kernel void k(global int *p) {{ {body} }}");
    case(&source, "global = [1]; [[arg]]; type = 'int'; data = [0]")
}

fn judged(body: &str, limit: Duration, built: Result<Run>) -> Judgement {
    let device = Device::new(Failing(DeviceInfo::new("failing", DeviceKind::Other), built));
    judge(|options| options.time_limit = Some(limit)).device(&one_int(body), &device).unwrap()
}

const DAY: Duration = Duration::from_secs(86_400);

#[test]
fn a_refusal_or_a_crash_violates_unless_the_kernel_is_faulty() {
    let refusal = Err(Error::new(ErrorKind::Build, "the log"));
    let crash: Run = || Err(Error::new(ErrorKind::Crash, "the log"));
    let invention: Run =
        || Ok(Report::new(vec![Finding::new(FindingKind::OutOfBounds, "the log")], Vec::new()));
    for built in [refusal, Ok(crash), Ok(invention)] {
        let judgement = judged("p[0] = 1;", DAY, built.clone());
        assert_eq!(judgement.conclusion(), Conclusion::Violates);
        assert!(judgement.to_string().contains("the log"), "{judgement}");
        assert_eq!(judged("p[1] = 1;", DAY, built).conclusion(), Conclusion::Undefined);
    }
}

#[test]
fn a_crash_is_undecided_where_another_rounding_leads_out_of_bounds() {
    let crash: Run = || Err(Error::new(ErrorKind::Crash, "the log"));
    let body = "p[cos(1e-9f * (p[0] + 1)) < 1 ? 1000 : 0] = 1;";
    assert_undecided(&judged(body, DAY, Ok(crash)), "out of bounds");
}

/// The judgement of a case on a device that refuses to build anything.
fn refused(case: &Case, change: impl FnOnce(&mut DeviceInfo)) -> Judgement {
    let mut info = DeviceInfo::new("failing", DeviceKind::Other);
    change(&mut info);
    let device = Device::new(Failing(info, Err(Error::new(ErrorKind::Build, "the log"))));
    judge(|_| {}).device(case, &device).unwrap()
}

#[track_caller]
fn assert_undecided(judgement: &Judgement, reason: &str) {
    assert_eq!(judgement.conclusion(), Conclusion::Undecided, "{judgement}");
    assert!(judgement.doubts().iter().any(|doubt| doubt.message.contains(reason)), "{judgement}");
}

#[test]
fn a_refusal_of_what_is_not_valid_is_undecided() {
    for (name, reason, line) in [
        ("invalid_atomic_long", "not portable", Some(2)),
        ("invalid_float4_increment", "not portable", Some(2)),
        ("invalid_size_t_param", "not portable", Some(1)),
        ("invalid_static_local", "not portable", Some(1)),
        ("invalid_option_O2", "-O2", None),
        ("invalid_werror", "-Werror", None),
    ] {
        let case = Case::read(format!("tests/cases/verdict/{name}.toml")).unwrap();
        let judgement = refused(&case, |_| {});
        assert_undecided(&judgement, reason);
        assert_eq!(judgement.doubts()[0].location.as_ref().map(|place| place.line), line);
    }
}

#[test]
fn wrong_results_prove_nothing_of_what_is_not_valid_unless_code_was_emitted() {
    let idle: Run = || Ok(Report::default());
    let device = Device::new(Failing(DeviceInfo::new("idle", DeviceKind::Other), Ok(idle)));
    let judged = |options: &str, code| {
        let mut case = one_int("p[0] = 1;");
        case.options = options.into();
        judge(|options| options.code = code).device(&case, &device).unwrap()
    };
    assert_undecided(&judged("-U X -w", KernelCode::Original), "-U");
    assert_eq!(judged("-O2 -g", KernelCode::Original).conclusion(), Conclusion::Violates);
    assert_eq!(judged("-U X", KernelCode::Pinned).conclusion(), Conclusion::Violates);
    assert_eq!(judged("-Werror", KernelCode::Original).conclusion(), Conclusion::Violates);
}

#[test]
fn a_device_may_refuse_past_its_limits_and_for_lack_of_resources() {
    let lacking: Run = || Err(Error::new(ErrorKind::OutOfResources, "the log"));
    for built in [Ok(lacking), Err(Error::new(ErrorKind::OutOfResources, "the log"))] {
        assert_undecided(&judged("p[0] = 1;", DAY, built), "resources");
    }
    let source = "constant int t[4] = {1};
        kernel void k(global int *p, constant int *c) { *p = *c + t[*c]; }
        kernel void other(void) { local int big[64]; big[0] = 1; }";
    let buffer = "[[arg]]; type = 'int'; data = [0]";
    let mut case = case(source, &format!("kernel = 'k'; global = [1]; {buffer}; {buffer}"));
    assert_undecided(&refused(&case, |info| info.max_constant_args = 1), "constant arguments");
    assert_undecided(&refused(&case, |info| info.max_constant_bytes = 8), "bytes of constants");
    assert_undecided(&refused(&case, |info| info.max_parameter_bytes = 8), "bytes of parameters");
    assert_undecided(&refused(&case, |info| info.max_local_bytes = 64), "`other`");
    case.options = "-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt".into();
    assert_undecided(&refused(&case, |info| info.single.exact_divide_sqrt = false), "not support");
    assert_eq!(refused(&case, |_| {}).conclusion(), Conclusion::Violates);
}

#[test]
fn a_time_out_violates_only_where_slowness_cannot_explain_it() {
    let stopped: Run = || Ok(Report::new(vec![Finding::new(FindingKind::Timeout, "")], Vec::new()));
    let conclusion = |body, limit| judged(body, limit, Ok(stopped)).conclusion();
    assert_eq!(conclusion("p[0] = 1;", DAY), Conclusion::Violates);
    assert_eq!(conclusion("p[0] = 1;", Duration::from_millis(900)), Conclusion::Undecided);
    let unsure = "while (native_cos((float)p[0]) != 1) {}";
    assert_eq!(conclusion(unsure, DAY), Conclusion::Undecided);
    let endless = "while (*(volatile global int *)p == 0) {}";
    assert_eq!(conclusion(endless, Duration::from_millis(20)), Conclusion::Undecided);
}

#[test]
fn results_must_fit_the_case() {
    let case = one_int("p[0] = 1;");
    let one = &1i32.to_le_bytes()[..];
    let judge = judge(|_| {});
    assert_eq!(judge.results(&case, &[(0, one)]).unwrap().conclusion(), Conclusion::Agrees);
    for (results, words) in [
        (&[(0, &one[..2])][..], "has 4 bytes, but its results have 2"),
        (&[(1, one)], "argument 1 has results, but is no buffer"),
        (&[(0, one), (0, one)], "twice"),
        (&[], "no array"),
    ] {
        let error = judge.results(&case, results).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_violation_is_named_by_its_argument_even_through_an_alias() {
    let case = case(
        "kernel void k(int n, global int *whole, global int *part) { part[1] = n; }",
        "global = [1]; [[arg]]; type = 'int'; value = 7; [[arg]]; type = 'int'; len = 4; fill = 0; \
         [[arg]]; type = 'int'; len = 2; alias = 1; offset = 2",
    );
    let judgement =
        judge(|_| {}).results(&case, &[(1, bytemuck::cast_slice(&[0, 0, 0, 8]))]).unwrap();
    let buffer = &judgement.verdict().unwrap().buffers[0];
    let violation = &buffer.violations[0];
    assert_eq!(
        (buffer.buffer, violation.index, violation.actual, violation.reference),
        (1, 3, 8, 7)
    );
}

#[test]
fn a_sequence_carries_its_sets_from_step_to_step() {
    let conclusion = |value: &str, result: i32| {
        let mut case = one_int(&format!("p[0] = {value};"));
        case.steps = vec![Step::new(Action::Launch { args: vec![0], range: None }); 2];
        let judgement = judge(|_| {}).results(&case, &[(0, &result.to_le_bytes())]).unwrap();
        assert_eq!(judgement.doubts().is_empty(), judgement.elements().undecided == 0);
        judgement.conclusion()
    };
    assert_eq!(conclusion("p[0] + 3", 6), Conclusion::Agrees);
    assert_eq!(conclusion("p[0] + 3", 3), Conclusion::Violates);
    assert_eq!(conclusion("p[0] ? p[0] : 3 / p[0] | 1", 5), Conclusion::Undecided);
    assert_eq!(conclusion("(p[0] + 3) / 2.0f", 40), Conclusion::Violates);
}
