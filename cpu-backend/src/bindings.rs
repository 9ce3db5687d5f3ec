//! Which of a launch's memories a kernel's objects lie in.
//!
//! A SYCL kernel *captures* its pointers: they arrive as words of a by-value argument, beside a list
//! of every allocation that it may reach. Code is compiled for the memories that arguments, captured
//! words and variables *name*. All the others count as one, so that the code does not depend on how
//! many allocations the program has.

use std::borrow::Cow;

use refkern_runtime::backend::{Launch, LaunchArg};

use crate::{images::layout_bytes, lanes::ObjectKind};

/// No allocation lies this low, and most words that are not pointers do.
const LEAST_ADDRESS: u64 = 1 << 12;

/// What checked code takes for granted of a launch's arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bindings {
    /// The memory that each argument points into.
    memory_of: Vec<Option<usize>>,
    /// The argument and the offset of each captured pointer, and its memory.
    captured: Vec<((usize, u32), usize)>,
    /// The memory that holds the program's variables.
    resident: Option<usize>,
    /// Whether every bit of each named memory is initialised, and then of the others if there are any.
    pub is_clean: Vec<bool>,
}

impl Bindings {
    /// The launch must be [`arranged`].
    pub fn of(launch: &Launch<'_>) -> Bindings {
        let memory_of: Vec<_> = launch.args.iter().map(|arg| Some(arg.pointer()?.memory)).collect();
        let captured: Vec<_> = captured(launch).map(|own| (own.word, own.memory)).collect();
        let resident = launch.resident;
        let named = memory_of.iter().flatten().chain(captured.iter().map(|own| &own.1));
        let (named, others) =
            launch.memories.split_at(named.chain(&resident).max().map_or(0, |last| last + 1));
        let mut is_clean: Vec<bool> = named.iter().map(|own| own.shadow.is_clean()).collect();
        if !others.is_empty() {
            is_clean.push(others.iter().all(|own| own.shadow.is_clean()));
        }
        Bindings { memory_of, captured, resident, is_clean }
    }

    /// The memory that holds an object, if the launch has one that does.
    pub fn memory(&self, kind: ObjectKind) -> Option<usize> {
        match kind {
            ObjectKind::Argument(position, _) => self.memory_of[position],
            ObjectKind::Captured(position, at) => {
                self.captured.iter().find(|own| own.0 == (position, at)).map(|own| own.1)
            }
            ObjectKind::Resident(..) => self.resident,
            _ => None,
        }
    }

    /// The number under which code knows one of the launch's memories.
    pub fn number(&self, memory: usize) -> usize {
        memory.min(self.is_clean.len() - 1)
    }
}

/// What the context holds of an argument, if the code has a place for it there.
pub fn context_bytes(arg: &LaunchArg) -> Cow<'_, [u8]> {
    match arg {
        LaunchArg::Value(bytes) => bytes.into(),
        LaunchArg::Image(_, layout) => layout_bytes(layout).into(),
        _ => Cow::default(),
    }
}

/// The word at an offset of a by-value argument.
pub fn word(launch: &Launch<'_>, position: usize, at: u32) -> u64 {
    let LaunchArg::Value(bytes) = &launch.args[position] else { return 0 };
    let word = bytes.get(at as usize..).and_then(|rest| rest.first_chunk());
    word.map_or(0, |word| u64::from_le_bytes(*word))
}

/// The memory that holds an address, or else one that ends just before it; and the offset there.
pub fn locate(launch: &Launch<'_>, address: u64) -> Option<(usize, usize)> {
    let all = || {
        let offsets = launch.memories.iter().map(|own| address.wrapping_sub(own.address) as usize);
        offsets.enumerate().filter(|_| address >= LEAST_ADDRESS)
    };
    let len = |memory: usize| launch.memories[memory].len;
    let inside = all().find(|&(memory, offset)| offset < len(memory));
    inside.or_else(|| all().find(|&(memory, offset)| offset == len(memory)))
}

/// A word of a by-value argument that is an address in one of the launch's memories.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Captured {
    /// The argument's position, and the word's offset in it.
    word: (usize, u32),
    memory: usize,
    offset: usize,
}

pub fn captured(launch: &Launch<'_>) -> impl Iterator<Item = Captured> {
    launch.args.iter().enumerate().flat_map(move |(position, arg)| {
        let bytes = if let LaunchArg::Value(bytes) = arg { &bytes[..] } else { &[] };
        (0..).step_by(8).zip(bytes.as_chunks().0).filter_map(move |(at, word)| {
            let address = Some(u64::from_le_bytes(*word)).filter(|&word| word >= LEAST_ADDRESS)?;
            let (memory, offset) = locate(launch, address)?;
            Some(Captured { word: (position, at), memory, offset })
        })
    })
}

/// Acts on the launch with its named memories first, in the order that they are named.
pub fn arranged<R>(launch: &Launch<'_>, act: impl FnOnce(&Launch<'_>) -> R) -> R {
    let of_arguments = launch.args.iter().filter_map(LaunchArg::pointer).map(|own| own.memory + 1);
    let first_free = of_arguments.max().unwrap_or(0);
    if launch.memories.len() <= first_free + 1 {
        return act(launch);
    }
    let mut is_taken = vec![false; launch.memories.len()];
    let order: Vec<usize> = (0..first_free)
        .chain(launch.resident)
        .chain(captured(launch).map(|own| own.memory))
        .chain(0..launch.memories.len())
        .filter(|&memory| !std::mem::replace(&mut is_taken[memory], true))
        .collect();
    let memories: Vec<_> = order.iter().map(|&memory| launch.memories[memory]).collect();
    let mut arranged = *launch;
    arranged.memories = &memories;
    arranged.resident = order.iter().position(|&memory| Some(memory) == launch.resident);
    act(&arranged)
}
