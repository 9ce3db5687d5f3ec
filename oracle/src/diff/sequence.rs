//! A case's steps, as the commands that the sets follow.

use refkern_case::{self as case, Action, Arg, Case};
use refkern_runtime::Kernel;

use crate::{
    Doubt,
    diff::{
        Result, grouping,
        inputs::{Owners, launch_args, pointer_to},
    },
    sets::{Command, Rows},
};

/// The commands, or why the sets cannot follow them. A case with no steps is one launch.
pub(super) fn commands(
    case: &Case,
    kernel: &Kernel,
    owners: &Owners<'_>,
) -> Result<Result<Vec<Command>, Doubt>> {
    if case.steps.is_empty() {
        let args = launch_args(case, 0..case.args.len(), owners);
        let launch = kernel.grid(case.range())?.map(|grid| Command::Launch { grid, args });
        return Ok(Ok(Vec::from_iter(launch)));
    }
    let buffer = |rows: case::Rows| match &case.args[rows.buffer] {
        Arg::Buffer(buffer) => buffer,
        _ => unreachable!("the reference has run this step"),
    };
    let bytes = |rows: case::Rows, elements: u64| elements * u64::from(buffer(rows).scalar.size());
    let rows = |rows: case::Rows| {
        let start = pointer_to(case, rows.buffer, buffer(rows), owners);
        let offset = start.offset as u64 + bytes(rows, rows.offset);
        Rows { buffer: start.buffer, offset, pitch: bytes(rows, rows.pitch) }
    };
    let mut commands = Vec::new();
    for (position, step) in case.steps.iter().enumerate() {
        commands.extend(match step.action {
            Action::Launch { ref args, ref range } => {
                let sized = grouping::with_sizes(case, range.as_ref());
                if sized.local.is_none() && grouping::may_vary(kernel) {
                    let why = format!("step {position} has no local size, and the kernel can tell");
                    return Ok(Err(Doubt::new(why, None)));
                }
                let args = launch_args(case, args.iter().copied(), owners);
                kernel.grid(sized.range())?.map(|grid| Command::Launch { grid, args })
            }
            Action::Copy { from, to, width, height } => Some(Command::Copy {
                from: rows(from),
                to: rows(to),
                width: bytes(to, width),
                height,
            }),
            Action::Fill { to, bits, width, height } => {
                let scalar = buffer(to).scalar;
                Some(Command::Fill { to: rows(to), scalar, bits, width: bytes(to, width), height })
            }
            _ => {
                return Ok(Err(Doubt::new(
                    format!("the sets cannot follow step {position}"),
                    None,
                )));
            }
        });
    }
    Ok(Ok(commands))
}
