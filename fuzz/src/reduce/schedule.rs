//! The order of the passes. Those that cut most for each question to the device come first.

use super::{
    names,
    passes::{
        data, declarations, expressions, functions, launch, statements, steps, types, values,
    },
    search::Search,
    sweep::sweep,
};

/// Until the code is small, some hundreds of work-items give its edits more chances to fail.
const EARLY_WORK_ITEMS: u64 = 256;

/// Reduces until no edit is kept, and says whether it got that far.
pub fn reduce(search: &mut Search<'_>, may_need_dead_code: bool) -> bool {
    search.one_by_one(|draft| launch::smaller(draft, EARLY_WORK_ITEMS));
    search.sweeps = search.change(sweep);
    search.change(names::shorten);
    to_the_end(search, true);
    if may_need_dead_code {
        search.sweeps = false;
        to_the_end(search, false);
    }
    let is_complete = !search.examiner.must_stop();
    search.change(names::shorten);
    is_complete
}

fn to_the_end(search: &mut Search<'_>, may_sweep: bool) {
    loop {
        let mut any = false;
        while round(search) {
            any = true;
            search.sweeps = may_sweep && search.change(sweep);
        }
        if !(search.resume_postponed() && any) {
            return;
        }
    }
}

fn round(search: &mut Search<'_>) -> bool {
    let mut any = search.by_halves(steps::deleted);
    any |= search.one_by_one(steps::plainer);
    any |= search.by_halves(steps::without_arguments);
    any |= cut(search);
    any |= search.one_by_one(|draft| launch::smaller(draft, 1));
    any |= search.one_by_one(data::shorter);
    if search.one_by_one(expressions::simpler) {
        any = true;
        cut(search);
    }
    any |= search.one_by_one(functions::inlined);
    any |= search.one_by_one(declarations::merged);
    any |= search.one_by_one(values::known);
    any |= search.by_halves(functions::without_parameters);
    any |= search.by_halves(types::without_qualifiers);
    any |= search.by_halves(types::without_members);
    any |= search.one_by_one(types::plainer);
    any |= search.one_by_one(functions::without_results);
    any |= search.one_by_one(expressions::smaller_numbers);
    any |= search.by_halves(launch::without_options);
    any |= search.one_by_one(data::plainer);
    any | search.by_halves(data::zeroed)
}

/// Removes whole statements, from the outside in.
fn cut(search: &mut Search<'_>) -> bool {
    let (mut any, mut depth) = (false, 0);
    while depth <= statements::greatest_depth(&search.best.draft) {
        for in_kernel in [true, false] {
            any |= search.by_halves(|draft| statements::deleted(draft, depth, in_kernel));
        }
        depth += 1;
    }
    any |= search.by_halves(declarations::zeroed);
    any | search.one_by_one(statements::unwrapped)
}
