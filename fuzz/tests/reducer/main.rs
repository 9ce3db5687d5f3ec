//! The reducer, and the planted miscompilations that measure it and the generator.

mod candidates;
mod inputs;
mod modern;
mod planted;

use refkern_case::{Arg, Buffer, Case, Contents, Source};
use refkern_ir::Scalar;
use refkern_oracle::diff::Judge;
use refkern_runtime::{LaunchOptions, Report};

/// A kernel with one buffer of `int`s that count from 0.
fn case_of(source: &str, work_items: u64) -> Case {
    let mut case = Case::new("test.toml", Source::Inline(source.to_owned()), [work_items]);
    case.local = Some(vec![work_items]);
    case.args.push(Arg::Buffer(Buffer::new(Scalar::I32, 64, Contents::Iota)));
    case
}

fn source(case: &Case) -> &str {
    let Source::Inline(text) = &case.source else { panic!("{case}\nnames a file") };
    text
}

/// A checked run's report, and the bytes of each buffer.
fn run(case: &Case) -> (Report, Vec<Vec<u8>>) {
    let judge = Judge::with_defaults().unwrap();
    let kernel = case.build(&case.compile().unwrap(), judge.reference()).unwrap();
    let loaded = case.load(&kernel).unwrap();
    let report = loaded.launch(&LaunchOptions::new()).unwrap().report;
    assert_eq!(loaded.mismatches().unwrap(), [], "{case}");
    (report, case.buffers().map(|(position, _)| loaded.read(position).unwrap().to_vec()).collect())
}
