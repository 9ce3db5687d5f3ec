//! `refkern emit`: shows what a kernel becomes.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use refkern::{
    Device, Grid, LaunchOptions, NdRange, Program,
    case::Case,
    cpu::CpuOptions,
    opencl::{self, EmitOptions, SpirvOptions},
};
use refkern_cpu_backend::{Inspector, Listing, Pass};

use crate::{
    check_flags::describe,
    options::SubGroupFlag,
    output::{Status, print},
};

/// The launch whose machine code is shown for a source, which unlike a case has none of its own.
const TYPICAL_GLOBAL_SIZE: usize = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A case (.toml), IR text (.rk), SPIR-V (.spv) or OpenCL C
    #[arg(value_name = "CASE_OR_SOURCE")]
    input: PathBuf,
    /// What to show
    #[arg(long, value_enum)]
    to: Form,
    /// With `--to lanes`: lower, simplify, prune, promote, watch, shadow, pack, waterfall, frame,
    /// widen or attempt
    #[arg(long, value_name = "PASS")]
    after: Option<Pass>,
    /// Show the JIT's code for checked mode, which takes a case
    #[arg(long)]
    checked: bool,
    /// With `--to opencl` or `--to spirv`: write for this device or profile, and all that it has
    #[arg(long, value_name = "D")]
    like: Option<String>,
    #[command(flatten)]
    sub_groups: SubGroupFlag,
    /// Build options, after a case's own
    #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    options: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// refkern's IR, as text
    Ir,
    /// OpenCL C, with its rounding pinned; version 1.2 unless `--like` is given
    Opencl,
    /// A SPIR-V module, in binary
    Spirv,
    /// The JIT's lane IR, by default after its last pass
    Lanes,
    /// The JIT's machine code
    Asm,
}

pub fn main(args: &Args) -> Result<Status> {
    ensure!(args.after.is_none() || matches!(args.to, Form::Lanes), "--after needs --to lanes");
    let is_for_jit = matches!(args.to, Form::Lanes | Form::Asm);
    ensure!(is_for_jit || !args.checked, "--checked needs --to lanes or --to asm");
    let is_for_device = matches!(args.to, Form::Opencl | Form::Spirv);
    ensure!(args.like.is_none() || is_for_device, "--like needs --to opencl or --to spirv");
    ensure!(
        !matches!(args.to, Form::Spirv) || !io::stdout().is_terminal(),
        "--to spirv writes a binary module, so send it to a file or to spirv-dis"
    );
    let device = args.like.as_deref().map(describe).transpose().context("--like")?;
    let is_case = args.input.extension().is_some_and(|name| name.eq_ignore_ascii_case("toml"));
    let mut case = is_case
        .then(|| Case::read(&args.input))
        .transpose()?
        .map(|case| args.sub_groups.apply(case));
    let program = match &mut case {
        Some(case) => {
            case.options = format!("{} {}", case.options, args.options);
            case.compile()?
        }
        None => refkern_case::compile_file(&args.input, &args.options)?,
    };
    let list = |listing| {
        let inspector = Inspector::new(CpuOptions::default(), listing)?;
        if !args.checked {
            return list_fast_code(inspector, &program, case.as_ref(), &args.sub_groups);
        }
        let case =
            case.as_ref().context("checked code depends on the arguments, so give a case")?;
        let kernel = case.build(&program, &Device::new(inspector))?;
        let report = case.load(&kernel)?.launch(&LaunchOptions::new())?.report;
        Ok(String::from_utf8(report.output)?)
    };
    print(match args.to {
        Form::Ir => program.module().to_string(),
        Form::Opencl => {
            let mut options = EmitOptions::default();
            options.device = device;
            options.sub_group_size =
                case.as_ref().map_or(args.sub_groups.sub_group_size, |case| case.sub_group_size);
            opencl::emit(program.module(), &options)?
        }
        Form::Spirv => {
            let mut options = SpirvOptions::default();
            options.device = device;
            return print(opencl::emit_spirv(program.module(), &options)?).map(|()| Status::Well);
        }
        Form::Lanes => list(Listing::LaneIr(args.after.unwrap_or(Pass::Attempt)))?,
        Form::Asm => list(Listing::Assembly)?,
    })?;
    Ok(Status::Well)
}

/// The code of the case's kernel, or without a case of every kernel.
fn list_fast_code(
    inspector: Inspector,
    program: &Program,
    case: Option<&Case>,
    flag: &SubGroupFlag,
) -> Result<String> {
    let backend = Arc::new(inspector);
    let device = Device::from_arc(backend.clone());
    let only = case.map(|case| case.kernel_name(program)).transpose()?;
    let mut listings = Vec::new();
    for (id, function) in program.module().kernels() {
        let name = &function.name;
        if only.is_some_and(|only| only != name) {
            continue;
        }
        let required = function.kernel.as_ref().and_then(|kernel| kernel.required_local_size);
        let range = match (case, required) {
            (Some(case), _) => case.range(),
            (None, Some(local)) => NdRange::new(local.map(|size| size as usize * 64)),
            (None, None) => TYPICAL_GLOBAL_SIZE.into(),
        };
        let range = flag.sub_group_size.into_iter().fold(range, NdRange::sub_group_size);
        let grid = device.kernel(program, name)?.grid(range)?;
        let grid: Grid = grid.context("a launch of no work-items has no machine code")?;
        let (global, local) =
            (&grid.global[..grid.dims as usize], &grid.local[..grid.dims as usize]);
        let code = backend.list(program, id, &grid)?;
        listings.push(format!(
            "; kernel {name:?}, global size {global:?}, local size {local:?}\n{code}"
        ));
    }
    Ok(listings.join("\n"))
}
