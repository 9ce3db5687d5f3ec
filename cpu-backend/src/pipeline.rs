//! The compiler's steps, in order.

use refkern_ir::{FunctionId, Module};
use refkern_runtime::{Error, ErrorKind, Result, backend::Launch};

use crate::{
    codegen::{self, Code, Source},
    exec,
    lanes::{Func, Tables},
    lower::lower,
    passes::{
        self,
        check::{self, Filtered, Survey},
        gang,
    },
    variant::{Bindings, Variant},
};

/// The most private memory for the work-items that one thread holds at a time: a gang, or the
/// whole of a work-group that has barriers.
const FRAME_BYTES: u64 = 1 << 30;

/// A gang's code, not yet machine code.
pub struct Widened {
    assumptions: Option<Assumptions>,
    pub variant: Variant,
    pub func: Func,
    pub tables: Tables,
}

pub struct Compiled {
    assumptions: Option<Assumptions>,
    pub variant: Variant,
    pub tables: Tables,
    pub code: Code,
}

/// What checked code takes for granted of a launch.
struct Assumptions {
    bindings: Bindings,
    survey: Survey,
    filtered: Filtered,
}

impl Widened {
    /// The code is checked if it is made for a `checked` launch.
    pub fn new(
        module: &Module,
        kernel: FunctionId,
        variant: Variant,
        checked: Option<&Launch<'_>>,
    ) -> Result<Widened> {
        let (func, mut tables) = lower(module, kernel, &variant, checked.is_some())?;
        let mut func = passes::optimise(func, &mut tables, checked.is_none());
        let assumptions = checked.map(|launch| {
            let (bindings, survey) = (Bindings::of(launch), Survey::of(&func, &tables));
            let filtered = check::filtered(&survey, &tables, variant, launch);
            check::watch(&func, &mut tables, &bindings, &survey, &filtered);
            func = passes::optimise(check::shadow(&func, &mut tables), &mut tables, true);
            Assumptions { bindings, survey, filtered }
        });
        gang::place_private_objects(&func, &mut tables, variant.width);
        tables.always_meets = gang::always_meets(&func, &tables);
        let func = gang::gather_guards(&gang::widen(&func, &tables, variant.width), &mut tables);
        Ok(Widened { func, variant, assumptions, tables })
    }

    pub fn compile(self, quick: bool, keep_assembly: bool) -> Result<Compiled> {
        let Widened { variant, assumptions, func, tables } = self;
        check_frames(tables.frame_start())?;

        let code = codegen::compile(&Source {
            func: &func,
            tables: &tables,
            variant: &variant,
            serve: exec::serve,
            quick,
            keep_assembly,
        })?;
        let compiled = Compiled { variant, assumptions, tables, code };
        check_frames(compiled.frames_bytes() as u64)?;
        Ok(compiled)
    }
}

impl Compiled {
    /// Whether the code is right for a launch of its variant.
    pub fn suits(&self, launch: &Launch<'_>) -> bool {
        self.assumptions.as_ref().map_or(
            !launch.checked,
            |Assumptions { bindings, survey, filtered }| {
                launch.checked
                    && *bindings == Bindings::of(launch)
                    && *filtered == check::filtered(survey, &self.tables, self.variant, launch)
            },
        )
    }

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
