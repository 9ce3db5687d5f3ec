//! `refkern math`: audits a device's built-ins.

mod plot;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{
    ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
};
use indicatif::{ProgressBar, ProgressStyle};
use refkern::{
    Device,
    audit::{Audit, Builtin, Call, Coverage, Outcome},
    ir::Scalar,
    opencl::KernelCode,
};
use serde_json::json;

use crate::{
    destination::Destination,
    options::{DEVICE_HELP, LaunchFlags, isolated},
    output::{self, Status, counted, print_line},
};

#[derive(clap::Args)]
pub struct Args {
    /// Built-ins by their OpenCL names; add, sub, mul and div are the operators [default: all]
    #[arg(value_name = "FUNCTION", value_parser = builtin_parser(), hide_possible_values = true)]
    functions: Vec<Builtin>,
    #[arg(long, value_name = "D", help = DEVICE_HELP)]
    device: String,
    /// Only these types [default: all that the device has]
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    types: Vec<FloatType>,
    /// Random inputs for each function and type, beside the special values
    #[arg(long, value_name = "N", default_value_t = Coverage::default().samples)]
    samples: u64,
    /// Try all 2^32 floats on functions of one argument
    #[arg(long)]
    exhaustive: bool,
    /// Draw error against input
    #[arg(long, value_name = "OUT.svg")]
    plot: Option<PathBuf>,
    /// Print one JSON object a line for each function and type
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    launch: LaunchFlags,
}

fn builtin_parser() -> impl TypedValueParser<Value = Builtin> {
    PossibleValuesParser::new(Builtin::all().into_iter().map(Builtin::name))
        .try_map(|name| Builtin::named(&name).ok_or("no such built-in"))
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FloatType {
    Half,
    Float,
    Double,
}

const TYPES: [(FloatType, Scalar); 3] = [
    (FloatType::Half, Scalar::F16),
    (FloatType::Float, Scalar::F32),
    (FloatType::Double, Scalar::F64),
];

pub fn main(args: &Args) -> Result<Status> {
    let device = args.launch.open(&args.device, isolated(KernelCode::Original)?)?;
    let audits = plan(args, &device)?;
    let info = device.info();
    let title = format!("{} ({} {})", info.name, info.platform, info.driver);
    let plot = args.plot.as_deref().map(|path| Destination::new("--plot", path)).transpose()?;
    if !args.json {
        print_line(heading(&title, &device))?;
    }

    let style = ProgressStyle::with_template("{msg:20} {wide_bar} {percent:>3}% {eta:>4}")?;
    let total = audits.iter().map(Audit::input_count).fold(0, u64::saturating_add);
    let bar = ProgressBar::new(total).with_style(style);
    let (mut status, mut outcomes) = (Status::Well, Vec::new());
    for audit in &audits {
        let label = format!("{}, {}", audit.function(), audit.type_name());
        bar.set_message(label.clone());
        match audit.run(&args.launch.launch_options(), |done| bar.inc(done)) {
            Ok(outcome) => {
                let text =
                    if args.json { serde_json::to_string(&outcome)? } else { rows(&outcome) };
                bar.suspend(|| print_line(text))?;
                outcomes.push(outcome);
            }
            // One built-in that a driver cannot run does not lose the others' results.
            Err(error) => {
                let error = anyhow::Error::from(error).context(label);
                if args.json {
                    let mut line =
                        json!({ "function": audit.function(), "type": audit.type_name() });
                    output::add_error(&mut line, &error);
                    bar.suspend(|| print_line(line))?;
                }
                status = status.max(bar.suspend(|| output::report_error(&error)));
            }
        }
    }
    bar.finish_and_clear();

    let failing = outcomes.iter().filter(|outcome| outcome.violations > 0).count();
    if !args.json {
        print_line(format_args!("\n{} audited, {failing} with violations", outcomes.len()))?;
    }
    if let Some(plot) = plot {
        plot.write(plot::plot(&title, &outcomes))?;
    }
    Ok(status.max(if failing > 0 { Status::Fault } else { Status::Well }))
}

fn plan(args: &Args, device: &Device) -> Result<Vec<Audit>> {
    let mut coverage = Coverage::default();
    (coverage.samples, coverage.exhaustive) = (args.samples, args.exhaustive);
    let chosen = TYPES.iter().filter(|(ty, _)| args.types.is_empty() || args.types.contains(ty));
    let builtins = if args.functions.is_empty() { Builtin::all() } else { args.functions.clone() };
    let audits_of = |builtin| {
        chosen.clone().filter_map(move |&(_, scalar)| Audit::new(device, builtin, scalar, coverage))
    };
    let audits: Vec<Audit> = builtins.into_iter().flat_map(audits_of).collect();
    let name = &device.info().name;
    ensure!(!audits.is_empty(), "{name} has none of these functions at the types of --type");
    Ok(audits)
}

fn heading(title: &str, device: &Device) -> String {
    let info = device.info();
    let types = [("half", info.half), ("float", Some(info.single)), ("double", info.double)];
    let notes = types.into_iter().filter_map(|(name, support)| match support {
        None => Some(format!("It has no {name}.\n")),
        Some(support) if !support.subnormals => {
            Some(format!("It may flush subnormals of {name}.\n"))
        }
        Some(_) => None,
    });
    let columns = row(["function", "type", "max ulp", "allowed", "violations", "worst input"]);
    format!("{title}\n{}\n{columns}", notes.collect::<String>())
}

fn row([function, ty, worst, allowed, violations, input]: [&str; 6]) -> String {
    let row = format!("{function:14}{ty:7}{worst:>10}{allowed:>9}{violations:>12}  {input}");
    row.trim_end().to_owned()
}

fn rows(outcome: &Outcome) -> String {
    let Outcome { function, max_ulp, .. } = outcome;
    let mut text = row([
        function,
        outcome.type_name,
        &if *max_ulp < 1e5 { format!("{max_ulp:.3}") } else { format!("{max_ulp:.1e}") },
        &outcome.allowed_ulp.map_or("any".to_owned(), |limit| limit.to_string()),
        &outcome.violations.to_string(),
        &outcome.worst.as_ref().map(operands).unwrap_or_default(),
    ]);
    let exact = outcome.broken_exact_cases.iter().map(|violation| ("exact case", violation));
    let inexact = outcome.beyond_limit.iter().map(|violation| ("beyond the limit", violation));
    for (kind, violation) in exact.chain(inexact) {
        let call @ Call { actual, expected, .. } = &violation.first;
        let verb = if call.stored { "stores" } else { "gives" };
        text += &format!(
            "\n    {kind}: {function}({}) {verb} {actual}, not {expected}",
            operands(call)
        );
        if violation.count > 1 {
            text += &format!(" ({} of this kind)", counted(violation.count, "input"));
        }
    }
    text
}

fn operands(call: &Call) -> String {
    call.input.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
