//! Kernels whose steps run in one order under any schedule, though nothing synchronises them.
//!
//! A step such as `B1: load(%x)` is made by work-item 1 of group B, and `B: barrier(local)` by all
//! of that group. Sub-groups have two work-items, and `Bs0` is the first sub-group of B.
//! `%x`, `%f` and `%g` point to global words, and `%y` and `%l` to local ones.
//!
//! A barrier with no flags follows each step. It orders nothing, though like any barrier it can be
//! a link in a hand-off.
//!
//! Groups take their letters from a ticket, so each waits only for groups that have started. It
//! waits with relaxed atomics, which a barrier in a step could turn into a release or an acquire.
//! So between every two letters comes an idle group, which passes on the turn and nothing else.

use super::Sample;

/// The work-items of a group that can have steps. One more waits for the group's turn.
pub const ACTORS: usize = 3;

const START: &str = "kernel @k(%x: *global u32) {
    local $words: [u32; 3]
    %y = element(&$words, 0)  %l = element(&$words, 1)  %drawn = element(&$words, 2)
    %f = offset(%x, 1)  %g = offset(%x, 2)  %tickets = offset(%x, 3)  %turns = offset(%x, 4)
    %me = local_id(0)
    %keeps_time = eq(%me, sub(local_size(0), 1))
    if %keeps_time { store(%y, 0)  store(%l, 0) }
    barrier(local)
    if %keeps_time {
        %mine = atomic.add.relaxed.device(%tickets, 1)
        atomic_store.relaxed.work_group(%drawn, %mine)
        loop { if eq(atomic_load.relaxed.device(offset(%turns, %mine)), %mine) { break } }
    }
    barrier(0u32)
    %ticket = atomic_load.relaxed.work_group(%drawn)
";

const END: &str = "    %next = add(%ticket, 1)
    if %keeps_time { atomic_store.relaxed.device(offset(%turns, %next), %next) }
}
";

/// The line of the kernel that a step is on.
pub fn line_of(step: usize) -> u32 {
    (START.lines().count() + 1 + step) as u32
}

pub fn sample(steps: &[impl AsRef<str>]) -> Sample {
    let (mut text, mut last_ticket) = (START.to_owned(), 0);
    for step in steps {
        let (who, action) = step.as_ref().trim().split_once(": ").expect("a step has an actor");
        let ticket = 2 * usize::from(who.as_bytes()[0] - b'A');
        assert!(ticket >= last_ticket, "groups take their turns in order");
        last_ticket = ticket;
        let action = match &who[1..] {
            "" => action.to_owned(),
            own if own.starts_with('s') => {
                format!("if eq(sub_group_id(), {}) {{ {action} }}", &own[1..])
            }
            item => format!("if eq(%me, {item}) {{ {action} }}"),
        };
        text += &format!("    if eq(%ticket, {ticket}) {{ {action} }}  barrier(0u32)\n");
    }
    Sample {
        text: text + END,
        items: (last_ticket + 1) * (ACTORS + 1),
        group_size: ACTORS + 1,
        sub_group_size: 2,
    }
}
