//! The compiler's steps, in order.

use refkern_ir::{FunctionId, Verified};
use refkern_runtime::{Error, ErrorKind, Result, backend::Launch};

use crate::{
    bindings::Bindings,
    codegen::{self, Source},
    compiled::{Assumptions, Compiled},
    exec,
    images::Forms,
    lanes::{Func, Tables},
    lower::{lower, take_turns},
    passes::{
        self, Observer, Pass,
        check::{self, Survey},
        gang,
    },
    variant::Variant,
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

impl Widened {
    /// The code is checked if it is made for a `checked` launch.
    pub fn new(
        module: &Verified,
        kernel: FunctionId,
        variant: Variant,
        forms: &Forms,
        checked: Option<&Launch<'_>>,
        observer: &mut Observer<'_>,
    ) -> Result<Widened> {
        let mut optimised = |module: &Verified| -> Result<_> {
            let (func, mut tables) = lower(module, kernel, &variant, forms, checked.is_some())?;
            observer.after(Pass::Lower, &func, &tables)?;
            Ok((passes::optimise(func, &mut tables, checked.is_none(), observer)?, tables))
        };
        let (mut func, mut tables) = optimised(module)?;
        let has_sub_groups = module.effects(kernel).observes_sub_groups;
        passes::find_waits(&func, &mut tables, has_sub_groups);
        if tables.runs_alone && tables.has_shuffles {
            let in_turns = take_turns(module, kernel);
            let in_turns = in_turns.map_err(|why| Error::new(ErrorKind::Limit, why.to_string()))?;
            (func, tables) = optimised(&in_turns)?;
            (tables.may_wait, tables.runs_alone) = (true, true);
        }
        tables.gives_way = tables.may_wait && has_sub_groups;
        tables.runs_alone |= tables.gives_way && variant.sub_group_size < variant.width;
        let mut assumptions = None;
        if let Some(launch) = checked {
            let (bindings, survey) = (Bindings::of(launch), Survey::of(&func, &tables));
            let filtered = check::filtered(&survey, &tables, variant, launch, &bindings);
            check::watch(&func, &mut tables, &bindings, &survey, &filtered);
            observer.after(Pass::Watch, &func, &tables)?;
            func = check::shadow(&func, &mut tables);
            observer.after(Pass::Shadow, &func, &tables)?;
            func = passes::optimise(func, &mut tables, true, observer)?;
            assumptions = Some(Assumptions::new(bindings, survey, filtered, launch));
        }
        if let Some(packed) = passes::pack(&func, &mut tables) {
            func = packed;
            observer.after(Pass::Pack, &func, &tables)?;
        }
        if let Some(in_turns) = gang::add_waterfalls(&func, &mut tables) {
            func = in_turns;
            observer.after(Pass::Waterfall, &func, &tables)?;
        }
        gang::place_private_objects(&func, &mut tables, variant.width);
        observer.after(Pass::Frame, &func, &tables)?;
        tables.always_meets = gang::always_meets(&func, &tables);
        let func = gang::widen(&func, &mut tables);
        observer.after(Pass::Widen, &func, &tables)?;
        let func = gang::gather_guards(&func, &mut tables);
        observer.after(Pass::Attempt, &func, &tables)?;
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

fn check_frames(bytes: u64) -> Result<()> {
    if bytes <= FRAME_BYTES {
        return Ok(());
    }
    let message =
        format!("a work-group needs {bytes} bytes of private memory; the limit is {FRAME_BYTES}");
    Err(Error::new(ErrorKind::Limit, message))
}
