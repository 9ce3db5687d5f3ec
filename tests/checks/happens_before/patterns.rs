//! Random kernels of locks, tickets and exchanges, which run in any order that the schedule likes.
//!
//! Each pattern has memory of its own, and all who take part in it do the same. So it races, or
//! not, in the same way whoever comes first.

use fastrand::Rng;

use super::{Sample, WORDS};
use crate::random::pick;

/// The words of each memory that one pattern has.
const ROOM: usize = 256;

/// How a kernel synchronises, where it makes no mistake.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Atomics,
    Fences,
    /// As OpenCL C 1.x must.
    Implicit,
}

/// The options of an atomic, and the fence beside it, if there is one.
pub struct End {
    pub options: String,
    pub fence: String,
}

impl Style {
    pub const ALL: [Style; 3] = [Style::Atomics, Style::Fences, Style::Implicit];

    /// A `release` or an `acquire` through an atomic of this scope and memory. Now and then it is
    /// planted with a mistake, or of another style.
    pub fn end(self, rng: &mut Rng, order: &str, scope: &str, memory: &str) -> End {
        let style = if rng.u8(..12) == 0 { pick(rng, &Style::ALL) } else { self };
        let mut order = pick(rng, &[order, order, "seq_cst"]);
        let (mut fence_scope, mut flags) = (scope, pick(rng, &[memory, "local | global"]));
        match rng.u8(..24) {
            0 => order = "relaxed",
            1 => fence_scope = pick(rng, &["work_group", "device"]),
            2 => flags = pick(rng, &["local", "global", "0u32"]),
            _ => {}
        }
        // An implicit atomic has device scope, and would race with a narrower one.
        let relaxed = format!(".relaxed.{scope}");
        let implicit = if scope == "device" { String::new() } else { relaxed.clone() };
        let (options, fence) = match style {
            Style::Atomics => (format!(".{order}.{scope}"), String::new()),
            Style::Fences => (relaxed, format!("fence.{order}.{fence_scope}({flags})")),
            Style::Implicit => {
                let fence = match order {
                    "relaxed" => String::new(),
                    "release" => format!("fence.stores({flags})"),
                    "acquire" => format!("fence.loads({flags})"),
                    _ => format!("fence.loads.stores({flags})"),
                };
                (implicit, fence)
            }
        };
        End { options, fence }
    }
}

pub fn sample(rng: &mut Rng) -> Sample {
    let (groups, group_size) = (rng.usize(2..6), pick(rng, &[2, 5, 8, 19, 36]));
    let (style, patterns) = (pick(rng, &Style::ALL), rng.usize(1..4));
    let mut text = format!(
        "kernel @k(%all: *global u32) {{
local $all: [u32; {}]
%me = local_id(0)  %size = local_size(0)
if eq(%me, 0) {{ {} }}
barrier(local)\n",
        patterns * ROOM,
        String::from_iter((0..patterns).flat_map(|pattern| {
            [0, 1].map(|word| format!("store(element(&$all, {}), 0) ", pattern * ROOM + word))
        })),
    );
    for pattern in 0..patterns {
        let write = pick(rng, &[lock, ticket, last_group, exchange]);
        text += &format!(
            "block {{\n%global = offset(%all, {0})  %local = element(&$all, {0})\n{1}\n}}\n",
            pattern * ROOM,
            write(rng, style),
        );
    }
    Sample { text: text + "}\n", groups, group_size }
}

/// Who shares a lock or a ticket.
struct Team {
    /// Defines `%word`, how many `%groups` the team has, and which of them is `%mine`.
    setup: &'static str,
    scope: &'static str,
    memory: &'static str,
}

fn team(rng: &mut Rng) -> Team {
    match rng.u8(..4) {
        0 => Team {
            setup: "%word = offset(%local, 0)  %groups = 1u64  %mine = 0u64",
            scope: "work_group",
            memory: "local",
        },
        1 => Team {
            setup: "%word = offset(%global, mul(group_id(0), 40))  %groups = 1u64  %mine = 0u64",
            scope: pick(rng, &["work_group", "device"]),
            memory: "global",
        },
        _ => Team {
            setup: "%word = offset(%global, 0)  %groups = num_groups(0)  %mine = group_id(0)",
            scope: "device",
            memory: "global",
        },
    }
}

/// How many of each group's work-items take part.
fn members(rng: &mut Rng) -> &'static str {
    pick(rng, &["1u64", "2u64", "local_size(0)"])
}

fn lock(rng: &mut Rng, style: Style) -> String {
    let Team { setup, scope, memory } = team(rng);
    let [lock, unlock] = ["acquire", "release"].map(|order| style.end(rng, order, scope, memory));
    format!(
        "{setup}  %data = offset(%word, 1)
if lt(%me, {}) {{
    loop {{ if eq(atomic.cmpxchg{}(%word, 0, 1), 0) {{ break }} }}  {}
    %count = load(%data)
    store(%data, convert<u32>(add(global_id(0), 1)))
    {}  atomic.xchg{}(%word, 0)
}}",
        members(rng),
        lock.options,
        lock.fence,
        unlock.fence,
        unlock.options,
    )
}

/// An atomic that both releases and acquires, with the fences before and after it.
fn both_ends(rng: &mut Rng, style: Style, scope: &str, memory: &str) -> [String; 3] {
    let [release, acquire] =
        ["release", "acquire"].map(|order| style.end(rng, order, scope, memory));
    [release.fence, release.options.replace("release", "acq_rel"), acquire.fence]
}

/// Whoever comes last reads what all have written.
fn ticket(rng: &mut Rng, style: Style) -> String {
    let Team { setup, scope, memory } = team(rng);
    let [before, options, after] = both_ends(rng, style, scope, memory);
    format!(
        "{setup}  %data = offset(%word, 1)  %members = {}  %count = mul(%members, %groups)
if lt(%me, %members) {{
    store(offset(%data, add(mul(%mine, %members), %me)), 7)
    {before}
    if eq(convert<u64>(atomic.add{options}(%word, 1)), sub(%count, 1)) {{
        {after}
        var $i: u64 = 0
        loop {{ load(offset(%data, $i))  $i = add($i, 1)  if eq($i, %count) {{ break }} }}
    }}
}}",
        members(rng),
    )
}

fn barrier(rng: &mut Rng, memory: &str) -> String {
    let flags = pick(rng, &[memory, memory, memory, "local | global", "local | global", "local"]);
    format!("barrier{}({flags})", pick(rng, &["", "", ".device"]))
}

/// One work-item takes the ticket for its group, and the whole of the last group reads.
fn last_group(rng: &mut Rng, style: Style) -> String {
    let [before, options, after] = both_ends(rng, style, "device", "global");
    format!(
        "%data = offset(%global, 1)
store(offset(%data, global_id(0)), 7)
{}
if eq(%me, 0) {{ {before}  store(%local, atomic.add{options}(%global, 1))  {after} }}
barrier(local)  {}
if eq(convert<u64>(load(%local)), sub(num_groups(0), 1)) {{
    var $i: u64 = rem(add(%me, 1), %size)
    loop {{ load(offset(%data, $i))  $i = add($i, %size)  if ge($i, global_size(0)) {{ break }} }}
}}",
        barrier(rng, "global"),
        barrier(rng, "global"),
    )
}

/// Each work-item reads its neighbour's word, with a barrier between or a planted race.
fn exchange(rng: &mut Rng, _: Style) -> String {
    let (memory, first) = pick(
        rng,
        &[("local", "offset(%local, 0)"), ("global", "offset(%global, mul(group_id(0), %size))")],
    );
    let between = match rng.u8(..8) {
        0 => format!("fence.seq_cst.device({memory})"),
        _ => barrier(rng, memory),
    };
    format!(
        "%data = {first}
store(offset(%data, %me), 7)
{between}
store(offset(%all, add(global_id(0), {})), load(offset(%data, rem(add(%me, 1), %size))))",
        WORDS - ROOM,
    )
}
