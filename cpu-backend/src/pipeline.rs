//! The compiler's steps, in order.

use refkern_ir::{FunctionId, Module};
use refkern_runtime::{Error, ErrorKind, Result};

use crate::{
    codegen::{self, Code, Source},
    exec,
    lanes::{Func, Tables},
    lower::lower,
    passes,
    variant::Variant,
};

/// The most private memory for the work-items that one thread holds at a time: a gang, or the
/// whole of a work-group that has barriers.
const FRAME_BYTES: u64 = 1 << 30;

/// A gang's code, not yet machine code.
pub struct Widened {
    pub variant: Variant,
    pub func: Func,
    pub tables: Tables,
    private_bytes: u64,
}

pub struct Compiled {
    pub variant: Variant,
    pub tables: Tables,
    pub code: Code,
}

impl Widened {
    pub fn new(module: &Module, kernel: FunctionId, variant: Variant) -> Widened {
        let (func, mut tables) = lower(module, kernel, &variant);
        let func = passes::optimise(func, &mut tables);
        let private_bytes = passes::place_private_objects(&func, &mut tables, variant.width);
        Widened {
            func: passes::widen(&func, &tables, variant.width),
            variant,
            tables,
            private_bytes,
        }
    }

    pub fn compile(self, keep_assembly: bool) -> Result<Compiled> {
        let Widened { variant, func, tables, private_bytes } = self;
        check_frames(private_bytes)?;
        let code = codegen::compile(&Source {
            func: &func,
            tables: &tables,
            variant: &variant,
            private_bytes: private_bytes as u32,
            serve: exec::serve,
            keep_assembly,
        })?;
        let compiled = Compiled { variant, tables, code };
        check_frames(compiled.frames_bytes() as u64)?;
        Ok(compiled)
    }
}

impl Compiled {
    /// The bytes of all the frames that one thread needs.
    pub fn frames_bytes(&self) -> usize {
        let gangs = if self.code.barriers.is_empty() {
            1
        } else {
            self.variant.gangs_in(self.variant.local)
        };
        self.code.frame_bytes * gangs as usize
    }
}

fn check_frames(bytes: u64) -> Result<()> {
    if bytes <= FRAME_BYTES {
        return Ok(());
    }
    let message =
        format!("a work-group needs {bytes} bytes of private memory; the limit is {FRAME_BYTES}");
    Err(Error::new(ErrorKind::Limit, message))
}
