//! The first release's `examples/own_backend.rs`.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicU8, Ordering::Relaxed},
};

use refkern::{
    Device,
    backend::*,
    case::Case,
    diff::{Conclusion, Judge},
    ir::{Expr, Function, FunctionId, Op, StmtKind, Type},
};

const CASE: &str = "
source = '''
kernel void saxpy(global float *y, global const float *x, float a) {
  size_t i = get_global_id(0);
  y[i] = a * x[i] + y[i];
}'''
global = [100]
arg = [
  { type = 'float', len = 100, random = [-1.0, 1.0] },
  { type = 'float', len = 100, random = [-1.0, 1.0] },
  { type = 'float', value = 1.7 },
]";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (case, judge) = (Case::parse("saxpy.toml", CASE)?, Judge::with_defaults()?);
    for (runs_tail, expected) in [(true, Conclusion::Agrees), (false, Conclusion::Violates)] {
        let toy = Toy { info: DeviceInfo::new("toy", DeviceKind::Other), runs_tail };
        let judgement = judge.device(&case, &Device::new(toy))?;
        println!("{judgement}");
        assert_eq!(judgement.conclusion(), expected);
    }
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}

struct Toy {
    info: DeviceInfo,
    runs_tail: bool,
}

struct ToyKernel {
    function: Function,
    runs_tail: bool,
}

impl Backend for Toy {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, program: &Program, kernel: FunctionId) -> Result<Box<dyn Executable>> {
        let function = program.module().functions[kernel].clone();
        Ok(Box::new(ToyKernel { function, runs_tail: self.runs_tail }))
    }
}

impl Executable for ToyKernel {
    fn run(&self, launch: &Launch<'_>) -> Result<Report> {
        let items = launch.grid.item_count();
        for id in 0..if self.runs_tail { items } else { items / 8 * 8 } {
            let ran = self.run_item(launch, launch.grid.work_item_at(id));
            ran.ok_or(Error::new(ErrorKind::Unsupported, "the toy cannot run this kernel"))?;
        }
        Ok(Report::default())
    }
}

#[derive(Clone, Copy)]
enum Register<'a> {
    Index(usize),
    /// A float, as two factors that are not yet multiplied.
    Float(f32, f32),
    Pointer(&'a [AtomicU8]),
}

impl ToyKernel {
    fn run_item(&self, launch: &Launch<'_>, item: WorkItem) -> Option<()> {
        use Register::*;
        let float = |bytes| Float(f32::from_le_bytes(bytes), 1.0);
        let (mut values, mut variables) = (HashMap::new(), HashMap::new());
        for (param, arg) in self.function.params.iter().zip(launch.args) {
            let register = match arg {
                LaunchArg::Pointer(to) => Pointer(&launch.memories[to.memory].bytes[to.offset..]),
                LaunchArg::Value(bytes) => float(bytes[..].try_into().ok()?),
                _ => return None,
            };
            values.insert(param.value, register);
        }
        for stmt in &self.function.body.0 {
            let operands: Vec<_> = stmt.kind.operands().iter().map(|value| values[value]).collect();
            match (&stmt.kind, &operands[..]) {
                (StmtKind::Declare(_), _) => {}
                (StmtKind::Set(variable, _), &[value]) => _ = variables.insert(variable, value),
                (StmtKind::Store { .. }, &[Pointer(to), Float(a, b)]) => {
                    to.iter()
                        .zip((a * b).to_le_bytes())
                        .for_each(|(to, byte)| to.store(byte, Relaxed));
                }
                (StmtKind::Let(value, expr), operands) => {
                    let is_float = self.function.type_of(*value) == Type::F32;
                    let result = match (expr, operands) {
                        (Expr::Const(bits), _) if !is_float => Index(*bits as usize),
                        (Expr::Convert(..), &[Index(n)]) if !is_float => Index(n),
                        (Expr::Get(variable), _) => *variables.get(variable)?,
                        (Expr::Op(Op::GlobalId, _), &[Index(d)]) => {
                            Index(*item.global.get(d)? as usize)
                        }
                        (Expr::Op(Op::Mul, _), &[Float(a, b), Float(c, d)]) => Float(a * b, c * d),
                        (Expr::Op(Op::Add, _), &[Float(a, b), Float(c, d)]) => {
                            Float(a.mul_add(b, c * d), 1.0)
                        }
                        (Expr::Offset { .. }, &[Pointer(to), Index(n)]) => {
                            Pointer(to.get(4 * n..)?)
                        }
                        (Expr::Load { .. }, &[Pointer(from)]) if is_float => {
                            float(from.first_chunk()?.each_ref().map(|byte| byte.load(Relaxed)))
                        }
                        _ => return None,
                    };
                    values.insert(*value, result);
                }
                _ => return None,
            }
        }
        Some(())
    }
}
