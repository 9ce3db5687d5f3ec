//! The compiler's steps, in order.

use refkern_ir::{FunctionId, Module};
use refkern_runtime::{Error, ErrorKind, Result};

use crate::{
    codegen::{self, Code, Source},
    exec,
    lanes::{Func, Tables},
    lower::lower,
    passes,
    variant::{Bindings, Variant},
};

/// The most private memory for the work-items that one thread holds at a time: a gang, or the
/// whole of a work-group that has barriers.
const FRAME_BYTES: u64 = 1 << 30;

/// A gang's code, not yet machine code.
pub struct Widened {
    bindings: Option<Bindings>,
    pub variant: Variant,
    pub func: Func,
    pub tables: Tables,
    private_bytes: u64,
}

pub struct Compiled {
    /// Present in checked code.
    pub bindings: Option<Bindings>,
    /// How far a private object's shadow lies after it in the frame.
    pub shadow_distance: usize,
    pub variant: Variant,
    pub tables: Tables,
    pub code: Code,
}

impl Widened {
    pub fn new(
        module: &Module,
        kernel: FunctionId,
        variant: Variant,
        bindings: Option<Bindings>,
    ) -> Result<Widened> {
        let (func, mut tables) = lower(module, kernel, &variant, bindings.is_some())?;
        let mut func = passes::optimise(func, &mut tables, bindings.is_none());
        if let Some(bindings) = &bindings {
            passes::watch(&func, &mut tables, bindings);
            func = passes::optimise(passes::shadow(&func, &mut tables), &mut tables, true);
        }
        let private_bytes = passes::place_private_objects(&func, &mut tables, variant.width);
        Ok(Widened {
            func: passes::widen(&func, &tables, variant.width),
            variant,
            bindings,
            tables,
            private_bytes,
        })
    }

    pub fn compile(self, quick: bool, keep_assembly: bool) -> Result<Compiled> {
        let Widened { variant, bindings, func, tables, private_bytes } = self;
        let shadow_distance = private_bytes as usize;
        let private_bytes = private_bytes << u32::from(tables.checked);
        check_frames(private_bytes)?;
        let code = codegen::compile(&Source {
            func: &func,
            tables: &tables,
            variant: &variant,
            private_bytes: private_bytes as u32,
            serve: exec::serve,
            quick,
            keep_assembly,
        })?;
        let compiled = Compiled { variant, bindings, shadow_distance, tables, code };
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
