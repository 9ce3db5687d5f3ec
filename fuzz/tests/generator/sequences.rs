//! Host sequences: their files, their results, and a backend that gets them wrong.

use refkern_case::Case;
use refkern_fuzz::{Features, generate_sequence};
use refkern_interpreter::Interpreter;
use refkern_ir::FunctionId;
use refkern_oracle::diff::{Conclusion, Judge};
use refkern_runtime::{Device, backend::*};

/// The interpreter, perhaps with copies that leave out their last row.
struct Copier {
    inner: Interpreter,
    loses_a_row: bool,
}

impl Backend for Copier {
    fn info(&self) -> &DeviceInfo {
        self.inner.info()
    }

    fn compile(&self, program: &Program, kernel: FunctionId) -> Result<Box<dyn Executable>> {
        self.inner.compile(program, kernel)
    }

    fn copy(&self, mut copy: Copy2d<'_>) -> Result<()> {
        copy.height -= usize::from(self.loses_a_row && copy.height > 1);
        self.inner.copy(copy)
    }
}

fn conclusions(loses_a_row: bool) -> Vec<Conclusion> {
    let judge = Judge::new(Device::new(Interpreter::new()), Default::default());
    let device = Device::new(Copier { inner: Interpreter::new(), loses_a_row });
    let conclude = |seed| {
        let case = generate_sequence(seed, &Features::default());
        let read = Case::parse("sequence.toml", &case.to_string()).unwrap();
        assert_eq!(
            (&read.steps, &read.queues, &read.args),
            (&case.steps, &case.queues, &case.args)
        );
        judge.device(&read, &device).unwrap().conclusion()
    };
    (0..25).map(conclude).collect()
}

#[test]
fn a_sound_backend_agrees_on_every_sequence() {
    assert_eq!(conclusions(false), [Conclusion::Agrees; 25]);
}

#[test]
fn a_wrong_copy_is_a_violation() {
    let conclusions = conclusions(true);
    assert!(conclusions.contains(&Conclusion::Violates));
    assert!(!conclusions.contains(&Conclusion::Undecided), "{conclusions:?}");
}

#[test]
fn a_difference_is_undecided_where_floats_could_explain_it() {
    let judge = Judge::new(Device::new(Interpreter::new()), Default::default());
    let conclusion = |value: &str| {
        let text = format!(
            "source = 'kernel void k(global int *out) {{ *out = {value}; }}'\nglobal = [1]\n\
             [[arg]]\ntype = 'int'\ndata = [9]\n[[step]]\ndo = 'launch'"
        );
        let case = Case::parse("k.toml", &text).unwrap();
        judge.results(&case, &[(0, &2i32.to_le_bytes())]).unwrap().conclusion()
    };
    assert_eq!(conclusion("*out / 3"), Conclusion::Violates);
    assert_eq!(conclusion("*out / 3.0f"), Conclusion::Undecided);
}

#[test]
fn the_example_gives_what_it_expects() {
    let case = Case::read("../examples/sequence.toml").unwrap();
    let kernel = case.build(&case.compile().unwrap(), &Device::new(Interpreter::new())).unwrap();
    let loaded = case.load(&kernel).unwrap();
    assert_eq!(loaded.mismatches().unwrap().len(), 2);
    assert!(loaded.launch(&Default::default()).unwrap().report.findings.is_empty());
    assert_eq!(loaded.mismatches().unwrap(), []);
}
