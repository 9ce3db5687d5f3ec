//! What the oracle catches, and its false alarms, beside `allclose`. The guide has this table.

use std::{env, fs, io::Write, path::Path, sync::LazyLock};

use refkern::{
    Device, DeviceOptions, LaunchOptions, Program,
    case::Case,
    diff::Conclusion,
    opencl::{KernelCode, WorkerCommand},
};

use crate::{
    assert_explained,
    engine::{Fault, Habits, number::decode},
    judge,
};

const TOLERANCES: [f64; 3] = [1e-3, 1e-5, 1e-7];

pub fn suite() -> Vec<Case> {
    let buffer = |ty: &str, len: u32, contents: &str| {
        format!("[[arg]]\ntype = '{ty}'\nlen = {len}\n{contents}\n")
    };
    let out = |len| buffer("float", len, "fill = 0");
    let within =
        |len, low: f64, high: f64| buffer("float", len, &format!("random = [{low:?}, {high:?}]"));
    let unit = |len| within(len, -1.0, 1.0);
    let doubles = |len| buffer("double", len, "random = [-1.0, 1.0]");
    let list =
        |numbers: Vec<String>| buffer("float", 64, &format!("data = [{}]", numbers.join(", ")));
    let sparse =
        list(["0.0", "2.5", "nan", "9.0"].repeat(16).into_iter().map(String::from).collect());
    let tenths = list((0..64).map(|n| format!("{:?}", f64::from(n) / 10.0)).collect());
    let kernels = [
        ("axpy", vec![unit(64), unit(64)]),
        ("gemv", vec![out(64), unit(4096), unit(64)]),
        ("gemv_double", vec![doubles(64), doubles(1024), doubles(16)]),
        ("gradient", vec![out(64), within(1024, -1e-4, 1e-4), within(16, -1e-4, 1e-4)]),
        ("softmax", vec![out(512), within(512, -4.0, 4.0)]),
        ("variance", vec![out(64), within(512, 95.0, 105.0)]),
        ("series", vec![out(64), unit(64)]),
        ("stencil", vec!["offset = [2]\n".into(), out(66), unit(68)]),
        ("twiddles", vec![out(128)]),
        ("hann", vec![out(64), unit(64)]),
        ("limit", vec![out(64), sparse]),
        ("gaussian", vec![out(64), within(64, 0.0, 10.2)]),
        ("gravity", vec![out(128), unit(128)]),
        ("reduce", vec![out(4), unit(64)]),
        ("quantize", vec![buffer("int", 64, "fill = 0"), tenths]),
        ("compact", vec![out(64), unit(64), buffer("int", 1, "fill = 0")]),
    ];
    let case = |(name, args): (&str, Vec<String>)| {
        let text = format!(
            "file = 'suite.cl'\nkernel = '{name}'\nglobal = [64]\nlocal = [16]\n{}",
            args.concat()
        );
        Case::parse(Path::new("tests/verdict/sharpness").join(name), &text).unwrap()
    };
    kernels.into_iter().map(case).collect()
}

type Results = Vec<(usize, Vec<u8>)>;

/// The suite's one program, and each case with the reference's results.
static REFERENCES: LazyLock<(Program, Vec<(Case, Results)>)> = LazyLock::new(|| {
    let (cases, judge) = (suite(), judge(|_| {}));
    let program = cases[0].compile().unwrap();
    let all = cases.iter().map(|case| (case.clone(), results(case, &program, judge.reference())));
    (program.clone(), all.collect())
});

fn results(case: &Case, program: &Program, device: &Device) -> Results {
    let kernel = case.build(program, device).unwrap();
    let loaded = case.load(&kernel).unwrap();
    // With checks the interpreter uses one thread, so its atomics always come in one order.
    assert_eq!(loaded.launch(&LaunchOptions::new().checked(true)).unwrap().report.findings, []);
    case.buffers()
        .map(|(position, _)| (position, loaded.read(position).unwrap().to_vec()))
        .collect()
}

/// The elements as numbers. The suite's integers are `int`.
fn numbers(case: &Case, results: &[(usize, Vec<u8>)]) -> Vec<f64> {
    let buffers = case.buffers().zip(results);
    let numbers = buffers.flat_map(|((_, buffer), (_, bytes))| {
        bytes.chunks(buffer.scalar.size() as usize).map(|bytes| {
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            if buffer.scalar.is_float() {
                decode(buffer.scalar, bits)
            } else {
                f64::from(bits as i32)
            }
        })
    });
    numbers.collect()
}

/// NumPy's, with `rtol = atol = tolerance` and `equal_nan`.
fn allclose(actual: &[f64], reference: &[f64], tolerance: f64) -> bool {
    let is_close = |(&a, &r): (&f64, &f64)| {
        a == r || a.is_nan() && r.is_nan() || (a - r).abs() <= tolerance + tolerance * r.abs()
    };
    actual.iter().zip(reference).all(is_close)
}

/// For how many kernels the device gives other bits, the oracle says `violates`, and `allclose`
/// fails at each tolerance.
fn alarms(device: &Device) -> [u32; 5] {
    let judge = judge(|options| options.like = Some(device.info().clone()));
    let mut counts = [0; 5];
    let (program, references) = &*REFERENCES;
    for (case, reference) in references {
        let actual = results(case, program, device);
        if actual == *reference {
            continue;
        }
        let given: Vec<_> =
            actual.iter().map(|(position, bytes)| (*position, &bytes[..])).collect();
        let judgement = judge.results(case, &given).unwrap();
        assert_explained(&judgement);
        let (actual, reference) = (numbers(case, &actual), numbers(case, reference));
        let differs = judgement.elements().exact < actual.len() as u64;
        let violates = judgement.conclusion() == Conclusion::Violates;
        let [a, b, c] = TOLERANCES.map(|tolerance| !allclose(&actual, &reference, tolerance));
        if differs {
            println!(
                "  {}: {} {:?}",
                case.kernel_name(program).unwrap(),
                judgement.conclusion(),
                [a, b, c]
            );
        }
        counts.iter_mut().zip([differs, violates, a, b, c]).for_each(|(n, is)| *n += u32::from(is));
    }
    counts
}

fn row(name: &str, counts: [u32; 5]) -> String {
    let row = format!("| {name} | {} |", counts.map(|count| count.to_string()).join(" | "));
    println!("{row}");
    row
}

#[track_caller]
fn assert_in_guide(rows: &[String]) {
    let (guide, rows) = (fs::read_to_string("docs/oracle.md").unwrap(), rows.join("\n"));
    assert!(guide.contains(&rows), "docs/oracle.md should have\n{rows}");
}

#[test]
fn planted_faults_are_caught_as_the_guide_says() {
    let (mut rows, mut all) = (Vec::new(), [0; 5]);
    for (fault, name) in Fault::ALL {
        let counts = alarms(&Habits { fault: Some(fault), ..Habits::default() }.device());
        assert!(counts[1] > 0, "no kernel shows that {name}");
        all.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        rows.push(row(name, counts));
    }
    rows.push(row("All", all));
    assert_in_guide(&rows);
}

#[test]
fn the_erratic_engine_raises_no_false_alarm() {
    let counts = alarms(&Habits::erratic(1, true, "").device());
    assert_eq!(counts[1], 0);
    assert_in_guide(&[row("The erratic engine", counts)]);
}

/// Its row depends on the driver and the processor, so it is only printed.
#[test]
fn a_real_device_raises_no_false_alarm() {
    let mut options = DeviceOptions::default();
    options.opencl.code = KernelCode::Original;
    options.opencl.worker =
        Some(WorkerCommand::new(env!("CARGO_BIN_EXE_refkern"), ["opencl-worker"]));
    let name = env::var("REFKERN_TEST_DEVICE").unwrap_or_else(|_| "opencl".into());
    match refkern::open_device_with(&name, &options) {
        Ok(device) => {
            let counts = alarms(&device);
            row(&device.info().name, counts);
            assert_eq!(counts[1], 0);
        }
        Err(error) => {
            assert!(env::var_os("REFKERN_REQUIRE_DEVICE").is_none(), "{error}");
            // Written directly, since the harness hides what a passing test prints.
            writeln!(std::io::stderr(), "LEFT OUT: a_real_device_raises_no_false_alarm: {error}")
                .unwrap();
        }
    }
}
