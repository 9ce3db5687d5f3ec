//! OpenCL C's built-ins, from source. The JIT must give the interpreter's bits, and a device that
//! compiles the same source must come within the permitted error.

mod catalogue;
mod modern;

use fastrand::Rng;
use refkern::{
    DeviceOptions,
    ir::{Accuracy, Scalar, Type},
    opencl::KernelCode,
};

use self::catalogue::Call;
pub use self::catalogue::name;
use crate::{
    deviations, each,
    engines::{self, Engine},
    table::{Column, ITEMS, ROW, Table, real},
    tries_everything,
};

const CALLS_IN_A_KERNEL: usize = 24;
const SPACES: [&str; 3] = ["global", "local", "private"];

/// A call in a kernel.
struct Probe<'a> {
    call: &'a Call,
    code: String,
    /// Each with the number of work-items that share one value.
    operands: Vec<(Column, usize)>,
    result: Column,
}

impl<'a> Probe<'a> {
    fn new(call: &'a Call, table: &mut Table, rng: &mut Rng) -> Probe<'a> {
        let (mut code, mut operands) = (String::new(), Vec::new());
        for (&ty, variable) in call.operands.iter().zip(["a", "b", "c"]) {
            let (column, ty) = (table.operand(ty, call.domain, rng), name(ty));
            let (index, sharers) = if rng.u8(..5) == 0 { ("row", ROW) } else { ("id", 1) };
            code += &format!(
                "{ty} {variable} = ((global const {ty} *)(in + {}))[{index}]; ",
                column.offset
            );
            operands.push((column, sharers));
        }
        let (result, ty) = (table.result(call.result), name(call.result));
        let mut wait = "";
        if call.code.contains("memory") {
            let (id, count) =
                if call.code.contains("local") { ("lid", ROW) } else { ("id", ITEMS) };
            let slots = [
                id.into(),
                format!("{id} * 2"),
                format!("{count} - {id}"),
                format!("{id} * 5 % {count}"),
            ];
            let slot = rng.choice(slots).unwrap();
            code += &if call.code.contains("private") {
                format!(
                    "ulong16 memory[2]; int slot = {}; ",
                    rng.choice(["1", "id & 1", "row & 1"]).unwrap()
                )
            } else if id == "lid" {
                wait = "barrier(CLK_LOCAL_MEM_FENCE);";
                format!("local void *memory = tile; int slot = {slot}; ")
            } else {
                let scratch =
                    [(); 2].map(|()| table.result(Type::with_components(Scalar::U64, 16)));
                format!("global void *memory = out + {}; size_t slot = {slot}; ", scratch[0].offset)
            };
        }
        let guard = rng.choice(["", "", "if (id % 3) "]).unwrap();
        let store = format!("((global {ty} *)(out + {}))[id] = r;", result.offset);
        let code = format!("{guard}{{ {code}{ty} r; {} {store} }} {wait}\n", call.code);
        Probe { call, code, operands, result }
    }

    fn operands(&self, input: &[u8], item: usize, component: u8) -> Vec<f64> {
        let value = |&(c, sharers): &(Column, usize)| {
            real(c.scalar(), c.get(input, item / sharers, component))
        };
        self.operands.iter().map(value).collect()
    }

    /// Whether a device may give `got`, which is not the reference's result.
    fn permits(&self, engine: &Engine, operands: &[f64], [got, wanted]: [u64; 2]) -> bool {
        let (scalar, ty) = (self.result.scalar(), name(self.call.operands[0]));
        let (x, y) = (real(scalar, got), real(scalar, wanted));
        if deviations::is_known_of_call(engine, (&self.call.code, &ty), operands, y, x) {
            return true;
        }
        let Some(op) = self.call.op else { return false };
        let is_within_ulps = |bound: f64| {
            let bytes = |bits: u64| bits.to_le_bytes()[..scalar.size() as usize].to_vec();
            let worst = refkern_oracle::compare(scalar, &bytes(wanted), &bytes(got)).unwrap().worst;
            worst.and_then(|worst| worst.distance).is_some_and(|ulps| ulps as f64 <= bound + 0.5)
        };
        let components = f64::from(self.call.operands[0].components());
        let epsilon = if scalar == Scalar::F16 { 2f64.powi(-10) } else { f32::EPSILON.into() };
        deviations::is_known(engine, op, operands, y, x)
            || match op.accuracy(scalar) {
                Accuracy::Ulp(bound) => is_within_ulps(bound),
                // Ours is a composition too, with as much right to err.
                Accuracy::UlpByComponents(fixed, each) => {
                    is_within_ulps(2.0 * (fixed + each * components))
                }
                Accuracy::Absolute(bound) => (x - y).abs() <= bound,
                Accuracy::Products => (x - y).abs() <= 64.0 * (2.0 * components - 1.0) * epsilon,
                Accuracy::FusedOrNot => {
                    x == f64::from(
                        (operands[0] as f32).mul_add(operands[1] as f32, operands[2] as f32),
                    )
                }
                // Anything conforms, but a result this far off would be another function's.
                Accuracy::Unbounded => (x - y).abs() <= y.abs().max(1.0) / 16.0,
                _ => false,
            }
    }
}

fn agree(seed: usize, calls: &[Call], options: &str, engine: &Engine) -> Result<(), String> {
    let (mut table, mut rng) = (Table::default(), Rng::with_seed(seed as u64));
    let probes = Vec::from_iter(calls.iter().map(|call| Probe::new(call, &mut table, &mut rng)));
    let extensions = ["fp16", "fp64", "int64_base_atomics", "int64_extended_atomics"]
        .map(|e| format!("cl_khr_{e}"));
    let offered =
        extensions.iter().filter(|name| engine.is_own || engine.device.info().has_extension(name));
    let source = format!(
        "{}kernel void probes(global uchar *out, global const uchar *in) {{\n\
         int lid = get_global_id(0), row = get_global_id(1), id = row * {ROW} + lid;\n{}{}}}\n",
        String::from_iter(
            offered.map(|name| format!("#pragma OPENCL EXTENSION {name} : enable\n"))
        ),
        if calls.iter().any(|call| call.code.contains("local")) {
            format!("local ulong16 tile[{}];\n", 2 * ROW)
        } else {
            String::new()
        },
        String::from_iter(probes.iter().map(|probe| &probe.code[..])),
    );
    let program =
        refkern::compile("builtins.cl", &source, options).map_err(|error| error.to_string())?;
    let launch = table.launch();
    let (reference, outcome) =
        (launch.on(engines::interpreter(), &program)?, launch.on(engine, &program)?);
    assert_eq!((&outcome.findings, &reference.findings), (&vec![], &vec![]));
    let mut failures = String::new();
    for probe in &probes {
        let wrong = probe.result.differences(&outcome.buffers[0], &reference.buffers[0]).find_map(
            |(item, component, bits)| {
                let operands = probe.operands(&table.input, item, component);
                (engine.is_own || !probe.permits(engine, &operands, bits))
                    .then_some((operands, bits))
            },
        );
        if let Some((operands, bits)) = wrong {
            let [got, wanted] =
                bits.map(|bits| format!("{:?} ({bits:#x})", real(probe.result.scalar(), bits)));
            let (code, ty) = (
                &probe.call.code,
                name(probe.call.operands[0]) + " to " + &name(probe.call.result),
            );
            failures +=
                &format!("\n{engine}: {ty} `{code}` of {operands:?} gives {got}, not {wanted}");
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(failures) }
}

/// Some calls, and the build options that they take.
type Language = (fn() -> Vec<Call>, &'static str);
const OLDER: Language = (catalogue::calls, "");
const MODERN: Language = (modern::calls, "-cl-std=CL3.0");

/// Tries `sample` kernels' worth of the calls that `is_wanted`, or all of them.
fn check(
    engines: &[Engine],
    (calls, options): Language,
    sample: usize,
    is_wanted: impl Fn(&Call) -> bool,
) {
    let in_each_space = |call: Call| {
        let spaces = match (call.code.contains("SPACE"), call.code.contains("atom")) {
            (false, _) => 1,
            (true, true) => 2,
            (true, false) => 3,
        };
        SPACES[..spaces]
            .iter()
            .map(move |space| Call { code: call.code.replace("SPACE", space), ..call.clone() })
    };
    let mut calls = Vec::from_iter(calls().into_iter().flat_map(in_each_space).filter(is_wanted));
    Rng::with_seed(1).shuffle(&mut calls);
    let sample = if tries_everything() { usize::MAX } else { sample };
    let batches = Vec::from_iter(calls.chunks(CALLS_IN_A_KERNEL).take(sample));
    println!("{} kernels, from {} calls", batches.len(), calls.len());
    each(batches.len(), |seed| agree(seed, batches[seed], options, &engines[seed % engines.len()]));
}

#[test]
fn built_ins_agree_on_own_engines() {
    check(&engines::own()[1..5], OLDER, 16, |call| {
        call.op.is_some() || !call.code.contains("memory")
    });
}

#[test]
fn loads_stores_and_atomics_agree_on_own_engines() {
    check(&engines::own()[1..5], OLDER, 24, |call| {
        call.op.is_none() && call.code.contains("memory")
    });
}

#[test]
fn modern_built_ins_agree_on_own_engines() {
    check(&engines::own()[1..5], MODERN, 4, |call| !call.code.contains("memory"));
    check(&engines::own()[1..5], MODERN, 8, |call| call.code.contains("memory"));
}

/// The same device, given the source as it was written.
pub fn source_reader(engine: &Engine) -> Engine {
    let mut options = DeviceOptions::default();
    options.opencl.code = KernelCode::Original;
    let chosen = std::env::var("REFKERN_TEST_DEVICE").unwrap_or_else(|_| "opencl".into());
    let device = refkern::open_device_with(&chosen, &options).unwrap();
    Engine { name: engine.device.info().name.clone(), device, is_own: false }
}

/// Whether the device has all of these extensions and features.
pub fn offers(engine: &Engine, needs: &[impl AsRef<str>]) -> bool {
    let info = engine.device.info();
    let has = |need: &str| info.extensions.iter().chain(&info.features).any(|own| own == need);
    needs.iter().all(|need| has(need.as_ref()))
}

#[test]
fn built_ins_agree_with_the_device() {
    engines::with_device(module_path!(), |engines| agree_with_device(&engines[0], OLDER));
}

#[test]
fn modern_built_ins_agree_with_the_device() {
    engines::with_device(module_path!(), |engines| match engines[0].device.info().features[..] {
        [] => engines::left_out("the built-ins of OpenCL C 3.0", "it lacks that language"),
        _ => agree_with_device(&engines[0], MODERN),
    });
}

fn agree_with_device(engine: &Engine, language: Language) {
    let (info, calls) = (engine.device.info(), language.0());
    let absent = calls.iter().filter(|call| !offers(engine, &call.needs)).count();
    if absent > 0 {
        engines::left_out(format_args!("{absent} overloads"), "it lacks their features");
    }
    let lacks = [(Scalar::F16, info.half), (Scalar::F64, info.double)];
    let lacks =
        Vec::from_iter(lacks.iter().filter(|(_, support)| support.is_none()).map(|lack| lack.0));
    lacks.iter().for_each(|scalar| engines::left_out(scalar, "it lacks the type"));
    let is_offered = |ty: &Type| !lacks.contains(&ty.scalar().unwrap());
    let links = |call: &Call| {
        let types = Vec::from_iter(call.operands.iter().copied().map(name));
        !deviations::cannot_link(engine, &call.code, &types)
    };
    let unlinked = calls.iter().filter(|call| !links(call)).count();
    if unlinked > 0 {
        engines::left_out(format_args!("{unlinked} overloads"), "it cannot link them");
    }
    check(&[source_reader(engine)], language, 6, |call| {
        let has_types = call.operands.iter().chain([&call.result]).all(is_offered);
        links(call) && has_types && offers(engine, &call.needs)
    });
}
