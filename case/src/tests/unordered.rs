//! The check for unordered steps, against its definition.

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use refkern_ir::Scalar;

use crate::{Action, Arg, Buffer, Case, Contents, Order, Rows, Source, Step};

const QUEUES: [Order; 3] = [Order::InOrder, Order::InOrder, Order::OutOfOrder];

/// The first step that conflicts with an earlier one which it does not follow, by trying all pairs.
fn first_unordered(steps: &[Step]) -> Option<usize> {
    let sides = |step: &Step| match step.action {
        Action::Copy { from, to, width, .. } => (from, to, width),
        _ => unreachable!(),
    };
    let mut follows: Vec<Vec<bool>> = Vec::new();
    for (later, step) in steps.iter().enumerate() {
        let mut own = vec![false; steps.len()];
        for earlier in 0..later {
            let is_in_line = steps[earlier].queue == step.queue && step.queue < 2;
            if is_in_line || step.after.contains(&earlier) {
                own.iter_mut().zip(&follows[earlier]).for_each(|(own, theirs)| *own |= theirs);
                own[earlier] = true;
            }
        }
        let (from, to, width) = sides(step);
        for earlier in (0..later).filter(|&earlier| !own[earlier]) {
            let (their_from, their_to, their_width) = sides(&steps[earlier]);
            let meet = |ours: Rows, theirs: Rows| {
                ours.buffer == theirs.buffer
                    && ours.offset < theirs.offset + their_width
                    && theirs.offset < ours.offset + width
            };
            if meet(to, their_to) || meet(from, their_to) || meet(to, their_from) {
                return Some(later);
            }
        }
        follows.push(own);
    }
    None
}

/// A copy, and how far back the steps are that it waits for.
fn copy() -> impl Strategy<Value = (Step, Vec<usize>)> {
    let rows =
        || (0..2usize, 0..150u64).prop_map(|(buffer, offset)| Rows { buffer, offset, pitch: 9 });
    let waits = prop::collection::vec(1..6usize, 1..5);
    (rows(), rows(), 1..4u64, 0..3usize, waits).prop_map(|(from, to, width, queue, waits)| {
        (Step { queue, ..Step::new(Action::Copy { from, to, width, height: 1 }) }, waits)
    })
}

proptest! {
    #![proptest_config(Config { cases: 20, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_first_unordered_step_is_the_one_refused(copies in prop::collection::vec(copy(), 1..300)) {
        let mut case = Case::new("case.toml", Source::Inline(String::new()), [1]);
        case.args = vec![Arg::Buffer(Buffer::new(Scalar::I32, 160, Contents::Iota)); 2];
        case.queues = QUEUES.into();
        for (position, (mut step, waits)) in copies.into_iter().enumerate() {
            step.after = waits.iter().filter_map(|&back| position.checked_sub(back)).collect();
            case.steps.push(step);
        }
        // Mending each fault in turn brings the later steps into play.
        while let Some(step) = first_unordered(&case.steps) {
            let error = case.check_steps(false).unwrap_err().to_string();
            prop_assert!(error.contains(&format!("step {step}: it and")), "{error}");
            case.steps[step].after = (0..step).collect();
        }
        prop_assert!(case.check_steps(false).is_ok());
    }
}
