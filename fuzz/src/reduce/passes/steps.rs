//! Shrinking a sequence of copies, fills and launches. Loading a case refuses any that leaves two
//! conflicting steps unordered.

use refkern_case::{Action, Arg, Case, Contents, Order, Step};
use refkern_runtime::MemoryKind;

use super::Edit;
use crate::reduce::draft::Draft;

pub fn deleted(draft: &Draft) -> Vec<Edit<'_>> {
    let edits = draft.case.steps.iter().enumerate().map(|(position, step)| {
        Edit::fallible(format!("{:?}", step.action), move |draft| {
            // With no steps at all, a case launches its kernel.
            (draft.case.steps.len() > 1).then(|| remove_step(&mut draft.case, position))
        })
    });
    edits.collect()
}

/// The steps that waited for it then wait for what it did.
fn remove_step(case: &mut Case, position: usize) {
    let Step { queue, after: mut awaited, .. } = case.steps.remove(position);
    let is_in_order = case.queues.get(queue) == Some(&Order::InOrder);
    let (earlier, later) = case.steps.split_at_mut(position);
    let mut next_in_queue = later.iter().position(|step| step.queue == queue);
    if is_in_order {
        awaited.extend(earlier.iter().rposition(|step| step.queue == queue));
    } else {
        next_in_queue = None;
    }
    for (index, step) in later.iter_mut().enumerate() {
        if step.after.contains(&position) || next_in_queue == Some(index) {
            step.after.retain(|&other| other != position);
            step.after.extend(&awaited);
        }
        step.after.iter_mut().for_each(|other| *other -= usize::from(*other > position));
        step.after.sort_unstable();
        step.after.dedup();
    }
}

pub fn plainer(draft: &Draft) -> Vec<Edit<'_>> {
    let case = &draft.case;
    let mut edits = vec![
        Edit::fallible("one launch", |draft| only_launch(&mut draft.case)),
        Edit::new("one queue", |draft| {
            draft.case.queues = vec![Order::InOrder];
            draft.case.steps.iter_mut().for_each(|step| *step = Step::new(step.action.clone()));
        }),
    ];
    for (position, step) in case.steps.iter().enumerate() {
        let key = |what| (what, format!("{step:?}"));
        edits.push(Edit::new(key("waits"), move |draft| draft.case.steps[position].after.clear()));
        for (what, is_row_kept) in [("element", false), ("row", true)] {
            edits.push(Edit::new(key(what), move |draft| {
                match &mut draft.case.steps[position].action {
                    Action::Copy { width, height, .. } | Action::Fill { width, height, .. } => {
                        (*width, *height) = (if is_row_kept { *width } else { 1 }, 1);
                    }
                    Action::Launch { range, .. } => *range = None,
                    _ => {}
                }
            }));
        }
    }
    for (position, _) in case.buffers() {
        edits.push(Edit::new(("memory", position), move |draft| {
            if let Arg::Buffer(buffer) = &mut draft.case.args[position] {
                buffer.memory = Some(MemoryKind::Shared);
            }
        }));
    }
    edits
}

/// Makes a sequence of one launch an ordinary case.
fn only_launch(case: &mut Case) -> Option<()> {
    let [Step { action: Action::Launch { args, range }, .. }] =
        &std::mem::take(&mut case.steps)[..]
    else {
        return None;
    };
    if let Some(sizes) = range.clone() {
        (case.global, case.local, case.offset) = (sizes.global, sizes.local, sizes.offset);
    }
    case.args =
        args.iter().map(|&position| case.args.get(position).cloned()).collect::<Option<_>>()?;
    case.queues = vec![Order::InOrder];
    renumber(case, |old| args.iter().position(|&position| position == old))
}

pub fn without_arguments(draft: &Draft) -> Vec<Edit<'_>> {
    let is_spare = |&position: &usize| remove_argument(&mut draft.case.clone(), position).is_some();
    let spare =
        (0..draft.case.args.len()).filter(|_| !draft.case.steps.is_empty()).filter(is_spare);
    spare
        .map(|position| {
            Edit::fallible(("spare", position), move |draft| {
                remove_argument(&mut draft.case, position)
            })
        })
        .collect()
}

/// Takes away what the kernel's parameter at `position` was given.
pub fn remove_kernel_argument(case: &mut Case, position: usize) -> Option<()> {
    if case.steps.is_empty() {
        return remove_argument(case, position);
    }
    for step in &mut case.steps {
        if let Action::Launch { args, .. } = &mut step.action {
            (position < args.len()).then(|| args.remove(position))?;
        }
    }
    Some(())
}

/// `None` if an alias or a step names the argument.
fn remove_argument(case: &mut Case, position: usize) -> Option<()> {
    (position < case.args.len()).then(|| case.args.remove(position))?;
    renumber(case, |old| (old != position).then(|| old - usize::from(old > position)))
}

fn renumber(case: &mut Case, new: impl Fn(usize) -> Option<usize>) -> Option<()> {
    let mut mentions = Vec::new();
    for arg in &mut case.args {
        if let Arg::Buffer(buffer) = arg
            && let Contents::Alias { target, .. } = &mut buffer.contents
        {
            mentions.push(target);
        }
    }
    for step in &mut case.steps {
        match &mut step.action {
            Action::Launch { args, .. } => mentions.extend(args),
            Action::Copy { from, to, .. } => mentions.extend([&mut from.buffer, &mut to.buffer]),
            Action::Fill { to, .. } => mentions.push(&mut to.buffer),
            _ => return None,
        }
    }
    mentions.into_iter().try_for_each(|position| new(*position).map(|new| *position = new))
}
