//! Whose fault it is when a device gives no results, and results made elsewhere.

use std::time::Duration;

use refkern::{
    Device,
    backend::*,
    case::{Action, Case, Step},
    diff::{Conclusion, Judgement},
    ir::FunctionId,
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
fn a_sequence_is_decided_where_it_has_one_possible_result() {
    let conclusion = |value: &str, result: i32| {
        let mut case = one_int(&format!("p[0] = {value};"));
        case.steps = vec![Step::new(Action::Launch { args: vec![0], range: None }); 2];
        judge(|_| {}).results(&case, &[(0, &result.to_le_bytes())]).unwrap().conclusion()
    };
    assert_eq!(conclusion("p[0] + 3", 6), Conclusion::Agrees);
    assert_eq!(conclusion("p[0] + 3", 3), Conclusion::Violates);
    assert_eq!(conclusion("p[0] ? p[0] : 3 / p[0] | 1", 5), Conclusion::Undecided);
    assert_eq!(conclusion("(p[0] + 3) / 3.0f", 0), Conclusion::Undecided);
}
