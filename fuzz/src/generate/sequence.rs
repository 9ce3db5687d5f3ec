//! Host sequences: copies, fills and launches of a generated kernel, tied by events.

use refkern_case::{Action, Arg, Buffer, Case, Contents, Number, Order, Rows, Sizes, Step};
use refkern_runtime::MemoryKind;

use super::{Choices, Features, kernel};

/// The sequence with this seed: a case with [steps](Case::steps), whose buffers are in every kind
/// of memory.
///
/// Its kernel has no floats and no atomics, so every device must give the same bits. Its names end
/// in the seed, as those of [`generate`](super::generate()) do.
pub fn generate_sequence(seed: u64, features: &Features) -> Case {
    let choices = &mut Choices::seeded(seed ^ 1 << 63);
    let features = features.for_sequences();
    let mut case = kernel::draw(choices, seed, &features, None).case;
    case.path = format!("sequence-{seed}.toml").into();
    let params = case.args.len();
    add_spare_buffers(choices, &mut case);
    let queue = |_| choices.pick(&[Order::InOrder, Order::OutOfOrder]);
    case.queues = (0..1 + seed % 3).map(queue).collect();

    let count = choices.between(4, 12);
    let launch_at = choices.below(count);
    for position in 0..count {
        let action = match choices.below(5) {
            kind if kind == 0 || position == launch_at => launch(choices, &case, params),
            1 | 2 => copy(choices, &case).unwrap_or_else(|| fill(choices, &case)),
            _ => fill(choices, &case),
        };
        let mut step = Step::new(action);
        step.queue = choices.below(case.queues.len() as u32) as usize;
        step.after = needed_events(&case, &step);
        case.steps.push(step);
    }
    case
}

fn add_spare_buffers(choices: &mut Choices, case: &mut Case) {
    let models = Vec::from_iter(case.buffers().map(|(_, buffer)| (buffer.scalar, buffer.len)));
    for arg in &mut case.args {
        if let Arg::Buffer(buffer) = arg {
            buffer.memory = Some(choices.pick(&MemoryKind::ALL));
        }
    }
    for _ in 0..choices.between(2, 4) {
        let (scalar, len) = choices.pick(&models);
        let random = Contents::Random(Number::Integer(0), Number::Integer(127));
        let contents = choices.pick(&[Contents::Iota, random]);
        let mut spare = Buffer::new(scalar, len + u64::from(choices.below(40)), contents);
        spare.memory = choices.chance(65).then(|| choices.pick(&MemoryKind::ALL));
        case.args.push(Arg::Buffer(spare));
    }
}

/// A launch in which spare buffers may stand in for the kernel's own.
fn launch(choices: &mut Choices, case: &Case, params: usize) -> Action {
    let mut args = Vec::from_iter(0..params);
    for (position, own) in case.buffers().filter(|&(position, _)| position < params) {
        let fits = |&(other, spare): &(usize, &Buffer)| {
            let is_like = spare.scalar == own.scalar && spare.len >= own.len;
            other >= params && is_like && spare.memory.is_some() && !args.contains(&other)
        };
        if let Some((other, _)) = choices.pick_any(case.buffers().filter(fits))
            && choices.chance(40)
        {
            args[position] = other;
        }
    }
    let one_group = case.local.clone().filter(|_| choices.chance(30));
    let range = one_group.map(|global| Sizes { global, local: case.local.clone(), offset: None });
    Action::Launch { args, range }
}

/// A width and a height that fit in `len` elements.
fn extent(choices: &mut Choices, len: u64) -> (u64, u64) {
    let height = if choices.chance(60) { choices.between(1, len.min(6) as u32).into() } else { 1 };
    (choices.between(1, (len / height) as u32).into(), height)
}

fn place(choices: &mut Choices, buffer: usize, len: u64, (width, height): (u64, u64)) -> Rows {
    let gap = (len - width * height).checked_div(height - 1).unwrap_or(0);
    let pitch = width + u64::from(choices.between(0, gap as u32));
    let room = len - (pitch * (height - 1) + width);
    Rows { buffer, offset: choices.between(0, room as u32).into(), pitch }
}

fn fill(choices: &mut Choices, case: &Case) -> Action {
    let (position, buffer) = choices.pick(&Vec::from_iter(case.buffers()));
    let (width, height) = extent(choices, buffer.len);
    let to = place(choices, position, buffer.len, (width, height));
    Action::Fill { to, bits: choices.word() & buffer.scalar.mask(), width, height }
}

fn copy(choices: &mut Choices, case: &Case) -> Option<Action> {
    let (to, target) = choices.pick_any(case.buffers())?;
    let others = case.buffers().filter(|&(at, other)| at != to && other.scalar == target.scalar);
    let (from, source) = choices.pick_any(others)?;
    let size @ (width, height) = extent(choices, source.len.min(target.len));
    let (from, to) = (place(choices, from, source.len, size), place(choices, to, target.len, size));
    Some(Action::Copy { from, to, width, height })
}

/// The buffers that an action reads and those that it writes.
fn uses(case: &Case, action: &Action) -> (Vec<usize>, Vec<usize>) {
    match action {
        Action::Copy { from, to, .. } => (vec![from.buffer], vec![to.buffer]),
        Action::Fill { to, .. } => (Vec::new(), vec![to.buffer]),
        Action::Launch { args, .. } => {
            let buffers = case.buffers().map(|(position, _)| position);
            (Vec::new(), buffers.filter(|position| args.contains(position)).collect())
        }
        _ => Default::default(),
    }
}

/// The fewest events that order `step` after every step that it conflicts with, so that a device
/// which loses one is likely to show it.
fn needed_events(case: &Case, step: &Step) -> Vec<usize> {
    let (reads, writes) = uses(case, &step.action);
    let follows = |later: &Step, earlier: &Step| {
        later.queue == earlier.queue && case.queues[later.queue] == Order::InOrder
    };
    let (mut after, mut awaited) = (Vec::new(), Vec::<&Step>::new());
    for (position, earlier) in case.steps.iter().enumerate().rev() {
        let (their_reads, their_writes) = uses(case, &earlier.action);
        let conflicts = their_writes.iter().any(|at| reads.contains(at) || writes.contains(at))
            || their_reads.iter().any(|at| writes.contains(at));
        let is_implied = follows(step, earlier)
            || awaited
                .iter()
                .any(|later| follows(later, earlier) || later.after.contains(&position));
        if conflicts && !is_implied {
            after.insert(0, position);
        }
        if conflicts || is_implied {
            awaited.push(earlier);
        }
    }
    after
}
