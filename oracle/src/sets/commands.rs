//! The sets after a sequence of commands, each of which starts from those that the last one left.

use std::{borrow::Cow, collections::TryReserveError};

use refkern_ir::{Scalar, Span};
use refkern_runtime::{
    Result,
    backend::{Grid, LaunchArg, Watchdog},
};

use super::{
    Buffer, Cause, Ending, Set,
    memory::{Placed, Variables},
    out_of_memory, search,
};
use crate::{BufferPointer, FloatRules, JudgeOptions, JudgedLaunch};

/// One thing that is done to a launch's buffers. Sizes are in bytes.
pub(crate) enum Command {
    Launch { grid: Grid, args: Vec<LaunchArg<BufferPointer>> },
    Copy { from: Rows, to: Rows, width: u64, height: u64 },
    Fill { to: Rows, scalar: Scalar, bits: u64, width: u64, height: u64 },
}

#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub buffer: usize,
    pub offset: u64,
    pub pitch: u64,
}

/// What the commands may leave behind.
#[derive(Default)]
pub(crate) struct Results<'a> {
    /// Each of the buffers, unless nothing is known of any.
    pub buffers: Option<Vec<Buffer<'a>>>,
    /// The gravest first.
    pub doubts: Vec<(Cause, Span)>,
    /// Where each of the kernel's steps is in the source.
    pub spans: Vec<Span>,
}

impl<'a> Command {
    /// The launch that this is, of the kernel and on the buffers that `whole` has.
    pub fn launch(&self, whole: &JudgedLaunch<'a>) -> Option<JudgedLaunch<'a>> {
        let Command::Launch { grid, args } = self else { return None };
        Some(JudgedLaunch { grid: *grid, args: args.clone(), ..whole.clone() })
    }
}

/// `whole` has the kernel and the buffers.
pub(crate) fn explore<'a>(
    whole: &JudgedLaunch<'a>,
    commands: &[Command],
    rules: &FloatRules,
    options: &JudgeOptions<'_>,
) -> Result<Results<'a>> {
    let watchdog = Watchdog::start(options.time_limit)?;
    let initial = whole.buffers.iter().map(|own| own.initial.map(Cow::Borrowed));
    let mut buffers = Vec::from_iter(initial.map(|bytes| Buffer::new(bytes, false)));
    let (mut results, mut variables, mut is_known) =
        (Results::default(), Variables::default(), true);
    for (position, command) in commands.iter().enumerate() {
        if let Some(launch) = command.launch(whole) {
            let settings = (rules, options, &watchdog);
            let Ending { changed, doubts, spans } =
                search(&launch, settings, &buffers, &mut variables)?;
            results.doubts.extend(doubts);
            results.doubts.sort_by_key(|&(cause, span)| (cause, span));
            results.doubts.dedup();
            results.spans = spans;
            is_known = changed.is_some();
            for (index, mut buffer) in changed.into_iter().flatten() {
                if position + 1 < commands.len() {
                    buffer.end_launch();
                }
                buffers[index] = buffer;
            }
        } else {
            transfer(whole, command, &mut buffers, &watchdog).map_err(|_| out_of_memory())?;
        }
        if buffers.iter().any(Buffer::lacks_memory) {
            return Err(out_of_memory());
        }
        // Only a last launch can keep what its finished groups stored.
        let is_last_launch =
            position + 1 == commands.len() && matches!(command, Command::Launch { .. });
        if watchdog.expired() && !is_last_launch {
            results.doubts.retain(|doubt| doubt.0 != Cause::TimeLimit);
            results.doubts.insert(0, (Cause::TimeLimit, whole.module.functions[whole.kernel].span));
            is_known = false;
        }
        if !is_known {
            break;
        }
    }
    Ok(Results { buffers: is_known.then_some(buffers), ..results })
}

fn transfer(
    whole: &JudgedLaunch<'_>,
    command: &Command,
    buffers: &mut [Buffer<'_>],
    watchdog: &Watchdog,
) -> Result<(), TryReserveError> {
    let (Command::Copy { to, width, height, .. } | Command::Fill { to, width, height, .. }) =
        *command
    else {
        return Ok(());
    };
    let target = &whole.buffers[to.buffer];
    let size = target.scalar.size() as u8;
    buffers[to.buffer].add_pages(target.reference.len())?;
    for row in 0..height {
        let mut done = 0;
        while done < width && !watchdog.expired() {
            let (value, store) = match *command {
                Command::Copy { from, .. } => {
                    let at = from.offset + row * from.pitch + done;
                    let rest_of_element = size - (done % u64::from(size)) as u8;
                    buffers[from.buffer].value_at(at, rest_of_element, width - done)
                }
                Command::Fill { scalar, bits, .. } => {
                    let (set, size) = (Set::exactly(scalar, bits), scalar.size() as u8);
                    (Placed { offset: 0, size, scalar: None, set }, None)
                }
                Command::Launch { .. } => return Ok(()),
            };
            let offset = to.offset + row * to.pitch + done;
            buffers[to.buffer].put(Placed { offset, ..value }, store);
            done += u64::from(value.size);
        }
    }
    Ok(())
}
