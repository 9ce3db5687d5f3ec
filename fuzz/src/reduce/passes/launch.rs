//! Shrinking the launch, and dropping build options.

use refkern_frontend::split_options;

use super::Edit;
use crate::reduce::draft::Draft;

/// The global size, the local size and the offset of one dimension.
#[derive(Clone, Copy, Hash)]
struct Axis {
    global: u64,
    local: u64,
    offset: u64,
}

/// Launches of fewer work-items, but of no fewer than `least`.
pub fn smaller(draft: &Draft, least: u64) -> Vec<Edit<'_>> {
    let case = &draft.case;
    let at = |sizes: &Option<Vec<u64>>, axis: usize| sizes.as_ref()?.get(axis).copied();
    let axes: Vec<_> = (case.global.iter().enumerate())
        .map(|(axis, &global)| {
            let (local, offset) = (at(&case.local, axis), at(&case.offset, axis));
            Axis { global, local: local.unwrap_or(1).max(1), offset: offset.unwrap_or(0) }
        })
        .collect();
    let each = |change: fn(Axis) -> Axis| axes.iter().copied().map(change).collect::<Vec<_>>();
    let mut launches = vec![
        vec![Axis { global: 1, local: 1, offset: 0 }],
        each(|axis| Axis { global: axis.local.min(axis.global), ..axis }),
        each(|axis| Axis { offset: 0, ..axis }),
        axes[..axes.len().saturating_sub(1).max(1).min(axes.len())].to_vec(),
    ];
    for (index, &axis) in axes.iter().enumerate() {
        launches
            .extend(lesser(axis).map(|new| [&axes[..index], &[new], &axes[index + 1..]].concat()));
    }
    let items = |axes: &[Axis]| axes.iter().map(|axis| axis.global).fold(1, u64::saturating_mul);
    launches.retain(|axes| items(axes) >= least);
    launches.sort_by_key(|axes| items(axes));
    let edits = launches.into_iter().map(|axes| {
        Edit::new(axes.clone(), move |draft| {
            let sizes = |size: fn(&Axis) -> u64| axes.iter().map(size).collect::<Vec<_>>();
            draft.case.global = sizes(|axis| axis.global);
            draft.case.local = draft.case.local.as_ref().map(|_| sizes(|axis| axis.local));
            draft.case.offset =
                Some(sizes(|axis| axis.offset)).filter(|all| all.iter().any(|&o| o > 0));
        })
    });
    edits.collect()
}

fn lesser(axis: Axis) -> impl Iterator<Item = Axis> {
    let Axis { global, local, offset } = axis;
    let (groups, rest) = (global / local, global % local);
    let later = offset.saturating_add(groups / 2 * local);
    let fewer_groups = below(groups).map(move |groups| Axis { global: groups * local, ..axis });
    let smaller_groups =
        below(local).map(move |local| Axis { global: groups * local, local, offset });
    let offsets = [0].into_iter().chain(below(offset)).map(move |offset| Axis { offset, ..axis });
    let others = [
        Axis { global: 1, local: 1, offset },
        Axis { global: groups.div_ceil(2) * local, local, offset: later },
    ];
    let uniform = fewer_groups.chain(smaller_groups).chain(others).filter(|axis| axis.global > 0);
    uniform.chain((rest > 0).then(|| lesser_non_uniform(axis)).into_iter().flatten()).chain(offsets)
}

/// For an axis whose last group is smaller: the axis without that group, and ones that keep it.
fn lesser_non_uniform(axis: Axis) -> impl Iterator<Item = Axis> {
    let (groups, rest) = (axis.global / axis.local, axis.global % axis.local);
    let with = move |groups: u64, local: u64, rest: u64| Axis {
        global: groups * local + rest,
        local,
        ..axis
    };
    let fewer_groups =
        [0].into_iter().chain(below(groups)).map(move |groups| with(groups, axis.local, rest));
    let smaller_groups =
        below(axis.local).map(move |local| with(groups, local, rest.min(local - 1)));
    let smaller_last =
        [0].into_iter().chain(below(rest)).map(move |rest| with(groups, axis.local, rest));
    fewer_groups.chain(smaller_groups).chain(smaller_last).filter(|axis| axis.global > 0)
}

/// A few sizes from 1 to just under `size`, in rising order.
pub fn below(size: u64) -> impl Iterator<Item = u64> {
    let powers = (0..64).map(|power| 1 << power).take_while(move |&less| less < size);
    powers.chain((3..=32).contains(&size).then(|| size - 1))
}

/// `-cl-std` stays, since drivers differ on the version that they take without it.
pub fn without_options(draft: &Draft) -> Vec<Edit<'_>> {
    let options = split_options(&draft.case.options).into_iter().enumerate();
    let edits =
        options.filter(|(_, option)| !option.contains("-cl-std=")).map(|(index, option)| {
            Edit::new(option, move |draft| {
                let mut options = split_options(&draft.case.options);
                options.remove(index);
                draft.case.options = options.join(" ");
            })
        });
    edits.collect()
}
