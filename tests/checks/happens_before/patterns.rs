//! Random kernels of locks, tickets and exchanges, which run in any order that the schedule likes.
//!
//! Each pattern has memory of its own, and all who take part in it do the same. So it races, or
//! not, in the same way whoever comes first.

use fastrand::Rng;
use refkern::ir::SUB_GROUP_SIZES;

use super::{Sample, WORDS};
use crate::random::pick;

/// The words of each memory that one pattern has.
const ROOM: usize = 512;

pub const SCOPES: [&str; 5] = ["work_item", "sub_group", "work_group", "device", "all_devices"];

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
            1 => fence_scope = pick(rng, &SCOPES),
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

type Pattern = fn(&mut Rng, Style) -> String;

pub fn sample(rng: &mut Rng) -> Sample {
    let (groups, group_size) = (rng.usize(2..6), pick(rng, &[2, 5, 8, 19, 36]));
    let patterns: [Pattern; 4] = [
        |rng, style| lock(team(rng), rng, style),
        |rng, style| ticket(team(rng), rng, style),
        last_group,
        exchange,
    ];
    let text = kernel(&patterns, rng);
    Sample { text, items: groups * group_size, group_size, sub_group_size: 16 }
}

/// The last group is short as often as not.
pub fn sample_with_sub_groups(rng: &mut Rng) -> Sample {
    let (groups, group_size) = (rng.usize(2..5), pick(rng, &[5, 8, 19, 36, 48]));
    let items = groups * group_size - if rng.bool() { 0 } else { rng.usize(1..group_size) };
    let patterns: [Pattern; 8] = [
        |rng, style| lock(sub_group_team(rng), rng, style),
        |rng, style| ticket(sub_group_team(rng), rng, style),
        |rng, style| ticket(team(rng), rng, style),
        last_group,
        last_sub_group,
        exchange,
        sub_group_exchange,
        sub_group_exchange,
    ];
    let text = kernel(&patterns, rng).replacen(" {", " non_uniform {", 1);
    Sample { text, items, group_size, sub_group_size: pick(rng, &SUB_GROUP_SIZES) }
}

fn kernel(patterns: &[Pattern], rng: &mut Rng) -> String {
    let (style, count) = (pick(rng, &Style::ALL), rng.usize(1..4));
    let zeros = (0..count).flat_map(|pattern| [pattern * ROOM, pattern * ROOM + 1]);
    let mut text = format!(
        "kernel @k(%all: *global u32) {{
local $all: [u32; {}]
%me = local_id(0)  %size = local_size(0)  %start = sub(global_id(0), %me)
{}
barrier(local)\n",
        count * ROOM,
        String::from_iter(
            zeros.map(|at| format!("store(element(&$all, add(mul(%me, 2), {at})), 0) "))
        ),
    );
    for pattern in 0..count {
        text += &format!(
            "block {{\n%global = offset(%all, {0})  %local = element(&$all, {0})\n{1}\n}}\n",
            pattern * ROOM,
            pick(rng, patterns)(rng, style),
        );
    }
    text + "}\n"
}

/// Who shares a lock or a ticket: some work-groups, or one sub-group.
struct Team {
    /// Defines `%word`; how many `%groups` the team has, and which of them is `%mine`; the size of
    /// a `%full` one and of the `%last`; and the work-item's `%rank` in its own.
    setup: String,
    scope: &'static str,
    memory: &'static str,
}

fn team(rng: &mut Rng) -> Team {
    let one = "%groups = 1u64  %mine = 0u64  %full = add(%size, 0)  %last = add(%size, 0)";
    let all = "%groups = num_groups(0)  %mine = group_id(0)  %full = enqueued_local_size(0)  \
               %last = sub(global_size(0), mul(sub(%groups, 1), %full))";
    let (word, groups, scope, memory) = match rng.u8(..4) {
        0 => ("%local, 0", one, "work_group", "local"),
        1 => ("%global, mul(%start, 2)", one, pick(rng, &["work_group", "device"]), "global"),
        _ => ("%global, 0", all, "device", "global"),
    };
    Team { setup: format!("%word = offset({word})  {groups}  %rank = add(%me, 0)"), scope, memory }
}

/// Defines the work-item's `%rank` in its sub-group, and that one's `%first` local id and size.
const SUB_GROUP: &str = "%rank = convert<u64>(sub_group_local_id())  %first = sub(%me, %rank)  \
                         %full = convert<u64>(sub_group_size())";

fn sub_group_team(rng: &mut Rng) -> Team {
    let (memory, first) = pick(rng, &[("local", "%first"), ("global", "add(%start, %first)")]);
    let setup = format!(
        "{SUB_GROUP}  %word = offset(%{memory}, mul({first}, 2))  %groups = 1u64  %mine = 0u64  \
         %last = add(%full, 0)"
    );
    Team { setup, scope: pick(rng, &["sub_group", "sub_group", "all_devices"]), memory }
}

/// At most how many of each group's work-items take part.
fn members(rng: &mut Rng) -> &'static str {
    pick(rng, &["1u64", "2u64", "64u64"])
}

fn lock(Team { setup, scope, memory }: Team, rng: &mut Rng, style: Style) -> String {
    let [lock, unlock] = ["acquire", "release"].map(|order| style.end(rng, order, scope, memory));
    format!(
        "{setup}  %data = offset(%word, 1)
if lt(%rank, {}) {{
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
fn ticket(Team { setup, scope, memory }: Team, rng: &mut Rng, style: Style) -> String {
    let [before, options, after] = both_ends(rng, style, scope, memory);
    format!(
        "{setup}  %data = offset(%word, 1)  %members = min(%full, {})
%count = add(mul(%members, sub(%groups, 1)), min(%members, %last))
if lt(%rank, %members) {{
    store(offset(%data, add(mul(%mine, %members), %rank)), 7)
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
    let (memory, first) =
        pick(rng, &[("local", "offset(%local, 0)"), ("global", "offset(%global, %start)")]);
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

fn sub_group_barrier(rng: &mut Rng, memory: &str) -> String {
    let flags = pick(rng, &[memory, memory, memory, memory, "local | global", "local"]);
    match rng.u8(..12) {
        0 => "sub_group.reduce.add(1u32)".into(),
        _ => {
            format!("sub_group_barrier{}({flags})", pick(rng, &["", "", ".work_group", ".device"]))
        }
    }
}

/// Each sub-group has its own number of rounds, and now and then reads into the next one.
fn sub_group_exchange(rng: &mut Rng, _: Style) -> String {
    let (memory, first) = pick(rng, &[("local", "0"), ("global", "%start")]);
    let neighbour = match rng.u8(..8) {
        0 => "rem(add(%me, 1), %size)",
        _ => "add(%first, rem(add(%rank, 1), %full))",
    };
    format!(
        "{SUB_GROUP}  %data = offset(%{memory}, {first})
var $round: u32 = 0
loop {{
    store(offset(%data, %me), $round)
    {}
    load(offset(%data, {neighbour}))
    {}
    $round = add($round, 1)  if gt($round, rem(add(sub_group_id(), 1), 3)) {{ break }}
}}",
        sub_group_barrier(rng, memory),
        sub_group_barrier(rng, memory),
    )
}

/// One work-item takes the ticket for its sub-group, and the whole of its group's last one reads.
fn last_sub_group(rng: &mut Rng, style: Style) -> String {
    let (memory, first) = pick(rng, &[("local", "0"), ("global", "mul(%start, 2)")]);
    let [before, options, after] = both_ends(rng, style, "work_group", memory);
    format!(
        "%word = offset(%{memory}, {first})  %data = offset(%word, 1)
store(offset(%data, %me), 7)
{}
var $ticket: u32 = 0
if active.elect() {{ {before}  $ticket = atomic.add{options}(%word, 1)  {after} }}
{}
if eq(sub_group.broadcast($ticket, 0u32), sub(num_sub_groups(), 1)) {{
    var $i: u64 = 0
    loop {{ load(offset(%data, $i))  $i = add($i, 1)  if eq($i, %size) {{ break }} }}
}}",
        sub_group_barrier(rng, memory),
        sub_group_barrier(rng, memory),
    )
}
