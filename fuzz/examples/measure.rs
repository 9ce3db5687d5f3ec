//! Measures what `docs/generator.md` reports of generated kernels: `measure [COUNT]`.

use std::time::Duration;

use refkern_case::{Case, Number};
use refkern_fuzz::{Features, generate};
use refkern_interpreter::Interpreter;
use refkern_ir::{Block, Expr, FunctionId, Module, Op, Stmt, StmtKind, Value};
use refkern_oracle::compare;
use refkern_oracle::diff::{DiffOptions, Judge};
use refkern_runtime::{Device, LaunchOptions, Program};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// How many of each kernel's values are tried for an effect.
const SAMPLES: usize = 4;

fn main() -> Result<()> {
    let count = std::env::args().nth(1).map_or(Ok(1000), |count| count.parse())?;
    let device = Device::new(Interpreter::new());
    let mut options = DiffOptions::default();
    options.always = true;
    let judge = Judge::new(device.clone(), options);
    let (mut sizes, mut computing_sizes) = (Vec::new(), Vec::new());
    let [mut discarded, mut dead, mut nans, mut undecided] = [Share::default(); 4];
    for seed in 0..count {
        let case = generate(seed, &Features::default());
        let program = case.compile()?;
        let (size, computing, values) = survey(program.module());
        sizes.push(size);
        computing_sizes.push(computing);

        let expected = run(&case, &program, &device, true)?;
        discarded.add(expected.is_none().into(), 1);
        let Some(expected) = expected else { continue };
        for sample in 0..SAMPLES.min(values.len()) {
            let chosen = values[(seed as usize + sample * values.len() / SAMPLES) % values.len()];
            let got = run(&case, &spoil(program.module(), chosen)?, &device, false)?;
            dead.add(got.is_some_and(|got| is_same(&case, &expected, &got)).into(), 1);
        }

        let verdict = judge.program(&case, &program, &device)?.verdict().cloned();
        for (((position, buffer), bytes), judged) in
            case.buffers().zip(&expected).zip(verdict.unwrap_or_default().buffers)
        {
            let is_output = matches!(buffer.contents, refkern_case::Contents::Fill(_));
            if is_output && buffer.scalar.is_float() && judged.buffer == position {
                let bits =
                    |bytes: &[u8]| bytes.iter().rfold(0, |bits, &b| bits << 8 | u64::from(b));
                let numbers = bytes.chunks(buffer.scalar.size() as usize).map(bits);
                let numbers = numbers.map(|bits| Number::from_bits(buffer.scalar, bits));
                let is_nan = |number: &Number| matches!(number, Number::Float(x) if x.is_nan());
                let (decided, written) = judged.decided.unwrap_or_default();
                nans.add(numbers.filter(is_nan).count() as u64, written);
                undecided.add(written - decided, written);
            }
        }
    }
    for (name, mut sizes) in [("IR instructions", sizes), ("those that do work", computing_sizes)] {
        sizes.sort_unstable();
        let [low, median, high] = [1, 5, 9].map(|tenths| sizes[sizes.len() * tenths / 10]);
        println!("{name}: median {median}, first and last deciles {low} and {high}");
    }
    for (name, Share(part, whole)) in [
        ("kernels discarded", discarded),
        ("values dead", dead),
        ("float results NaN", nans),
        ("float results undecided", undecided),
    ] {
        println!("{name}: {part} of {whole}, {:.1}%", 100.0 * part as f64 / whole as f64);
    }
    Ok(())
}

#[derive(Clone, Copy, Default)]
struct Share(u64, u64);

impl Share {
    fn add(&mut self, part: u64, whole: u64) {
        *self = Share(self.0 + part, self.1 + whole);
    }
}

/// Counts the instructions, and those that are no constant and no plain use of a variable; and
/// lists the numbers that the latter give.
fn survey(module: &Module) -> (u32, u32, Vec<(FunctionId, Value)>) {
    let (mut all, mut computing, mut values) = (0, 0, Vec::new());
    for (id, function) in &module.functions {
        function.body.visit(&mut |stmt| {
            all += 1;
            match stmt.kind {
                StmtKind::Declare(_)
                | StmtKind::Set(..)
                | StmtKind::Let(_, Expr::Const(_) | Expr::Zero | Expr::Get(_) | Expr::Address(_)) => return,
                StmtKind::Let(_, Expr::Atomic { .. }) => {}
                StmtKind::Let(value, _) if function.type_of(value).scalar().is_some() => {
                    values.push((id, value));
                }
                _ => {}
            }
            computing += 1;
        });
    }
    (all, computing, values)
}

/// The program with one value inverted: an integer's every bit, or a float's sign.
fn spoil(module: &Module, (id, value): (FunctionId, Value)) -> Result<Program> {
    fn insert(block: &mut Block, value: Value, right: Value, op: Op) {
        let defines = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Let(own, _) if own == value);
        if let Some(at) = block.0.iter().position(defines) {
            let kind = StmtKind::Let(value, Expr::Op(op, [right][..].into()));
            block.0.insert(at + 1, Stmt { kind, span: block.0[at].span });
            if let StmtKind::Let(own, _) = &mut block.0[at].kind {
                *own = right;
            }
        }
        let nested = block.0.iter_mut().flat_map(|stmt| stmt.kind.blocks_mut());
        nested.for_each(|block| insert(block, value, right, op));
    }
    let mut module = module.clone();
    let function = &mut module.functions[id];
    let ty = function.type_of(value);
    let op =
        if ty.scalar().is_some_and(|component| component.is_float()) { Op::Neg } else { Op::Not };
    let right = function.new_value(ty);
    insert(&mut function.body, value, right, op);
    Ok(Program::new(module.verify()?))
}

/// Every buffer's bytes, unless there was a finding.
fn run(
    case: &Case,
    program: &Program,
    device: &Device,
    checked: bool,
) -> Result<Option<Vec<Vec<u8>>>> {
    let loaded = case.load(&case.build(program, device)?)?;
    let limit = Duration::from_millis(if checked { 60_000 } else { 200 });
    let report = loaded.launch(&LaunchOptions::new().checked(checked).time_limit(limit))?.report;
    let buffers = case.buffers().map(|(position, _)| Ok(loaded.read(position)?.to_vec()));
    report.findings.is_empty().then(|| buffers.collect()).transpose()
}

fn is_same(case: &Case, expected: &[Vec<u8>], got: &[Vec<u8>]) -> bool {
    case.buffers().zip(expected.iter().zip(got)).all(|((_, buffer), (expected, got))| {
        compare(buffer.scalar, expected, got).is_ok_and(|comparison| comparison.is_equal())
    })
}
