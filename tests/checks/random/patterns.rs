//! Random access patterns, which are free of races unless one is planted.
//!
//! Three memories are shared: `a` (global, with a part for each group), `b` (global, for the whole
//! launch) and `s` (local). Each is cut into a slot for each work-item, and is used under one
//! [`Rule`] until a barrier fences it. What is loaded from them is only summed, and they are
//! written before the start, so no schedule can change a branch, an address, a racing store's
//! value or what is defined.

use fastrand::Rng;

use super::plants;

/// The widest slot.
pub const SLOT_BYTES: usize = 16;

const PROLOGUE: &str = "\
kernel void k(global uchar *a, global uchar *b, global uint *out, global uchar *in, global uint *fresh) {
  local uint4 shared[N], fixed[N]; local uint partly[N]; local uchar *s = (local uchar *)shared;
  int l = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
  int w = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
  size_t g = (ID(2) * get_global_size(1) + ID(1)) * get_global_size(0) + ID(0); uint sum = 0;
";
const FULL_BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";

pub struct Sample {
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    pub offset: Vec<usize>,
    pub is_planted: bool,
    /// Statements, any of which can be left out.
    pub steps: Vec<String>,
    rounds: u32,
    uses_local_memory: bool,
}

impl Sample {
    pub fn new(seed: u64) -> Sample {
        let mut rng = Rng::with_seed(seed);
        let local = match rng.u32(0..4) {
            0 | 1 => vec![pick(&mut rng, &[1, 2, 5, 8, 16, 23, 32, 48, 64])],
            2 => vec![pick(&mut rng, &[1, 3, 8, 16]), rng.usize(1..5)],
            _ => vec![pick(&mut rng, &[2, 4, 5, 8]), rng.usize(1..4), rng.usize(1..4)],
        };
        let most_groups = [6, 3, 2][local.len() - 1];
        let global: Vec<_> = local.iter().map(|size| size * rng.usize(1..=most_groups)).collect();
        let offset = local.iter().map(|_| pick(&mut rng, &[0, 0, 3])).collect();
        let size = local.iter().product();
        let groups = global.iter().product::<usize>() / size;
        // With no barrier and no local memory, a gang may span groups.
        let cooperates = rng.u32(0..4) > 0;
        let rounds = if cooperates { pick(&mut rng, &[1, 1, 2]) } else { 1 };
        let is_planted = rng.u32(0..4) > 0;
        let slots = [(); 3].map(|()| 1 << rng.u32(0..5));
        let interleaved = rng.bool();
        let rules = [const { Rule::Read }; 3];
        let mut writer = Writer { rng, size, groups, cooperates, interleaved, slots, rules };
        [A, B, S].into_iter().for_each(|memory| writer.change_rule(memory));
        let count = writer.rng.usize(3..12);
        let mut step = |_| {
            let plants = is_planted && writer.rng.usize(0..count) < 2;
            writer.step(plants)
        };
        let steps = (0..count).map(&mut step).collect();
        Sample { global, local, offset, is_planted, steps, rounds, uses_local_memory: cooperates }
    }

    pub fn source(&self) -> String {
        let size: usize = self.local.iter().product();
        let mut lines: Vec<String> = vec![
            format!("#define N {size}"),
            "#define ID(d) (get_global_id(d) - get_global_offset(d))".into(),
        ];
        let is_kept = |line: &&str| self.uses_local_memory || !line.starts_with("  local");
        lines.extend(PROLOGUE.lines().filter(is_kept).map(String::from));
        if self.uses_local_memory {
            lines.push(format!("  shared[l] = 0; fixed[l] = l % 3; {FULL_BARRIER}"));
        }
        let mut body: Vec<String> = self.steps.iter().map(|step| format!("  {step}")).collect();
        if self.rounds > 1 {
            body.insert(0, format!("  for (int round = 0; round < {}; round++) {{", self.rounds));
            body.push(format!("  {FULL_BARRIER} }}"));
        }
        [lines, body, vec!["  out[g] = sum;\n}\n".into()]].concat().join("\n")
    }
}

pub fn pick<T: Clone>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.u32(..options.len() as u32) as usize].clone()
}

/// A test of the work-item's ids.
pub fn condition(rng: &mut Rng) -> String {
    let k = rng.u32(0..9);
    match rng.u32(0..7) {
        0 => format!("l < {k}"),
        1 => format!("l == {k} % N"),
        2 => format!("g % {} == 1", k + 2),
        3 => format!("w == {}", k % 3),
        4 => format!("get_local_id({}) == 0", k % 3),
        5 => format!("g != {k}"),
        _ => format!("l >= N - {k}"),
    }
}

const A: usize = 0;
const B: usize = 1;
const S: usize = 2;

/// How a memory may be used without a race.
#[derive(Clone)]
enum Rule {
    /// Each work-item does as it likes in the slot with this index.
    Own(String),
    /// All read anywhere.
    Read,
    /// All use atomics anywhere.
    Atomic,
}

struct Writer {
    rng: Rng,
    /// The work-items in a group.
    size: usize,
    groups: usize,
    cooperates: bool,
    /// Whether the groups' slots in `a` alternate.
    interleaved: bool,
    /// The size of a slot in each memory.
    slots: [usize; 3],
    rules: [Rule; 3],
}

impl Writer {
    fn step(&mut self, plants: bool) -> String {
        match self.rng.u32(0..12) {
            0 | 1 if self.cooperates => self.barrier(plants),
            2 if self.cooperates => self.copy(plants),
            3..7 if plants => plants::fault(&mut self.rng, self.cooperates),
            3 => plants::near_miss(&mut self.rng, self.cooperates),
            _ => self.access(plants),
        }
    }

    /// The work-item's id among those that share the memory, and their count.
    fn sharers(&self, memory: usize) -> (&'static str, usize) {
        if memory == B { ("g", self.size * self.groups) } else { ("l", self.size) }
    }

    fn change_rule(&mut self, memory: usize) {
        let (id, count) = self.sharers(memory);
        self.rules[memory] = match self.rng.u32(0..9) {
            0 => Rule::Read,
            1 if self.slots[memory] >= 4 => Rule::Atomic,
            2 => Rule::Own(format!("{count} - 1 - {id}")),
            3 => Rule::Own(format!("({id} + {}) % {count}", self.rng.u32(1..9))),
            // No count has either prime as a factor.
            4 => Rule::Own(format!("{id} * {} % {count}", pick(&mut self.rng, &[7, 11]))),
            _ => Rule::Own(id.into()),
        };
    }

    fn any_slot(&mut self, memory: usize) -> String {
        let ((id, count), k) = (self.sharers(memory), self.rng.u32(1..5));
        match self.rng.u32(0..6) {
            0 => format!("{k} % {count}"),
            1 => format!("{id} / {}", k + 1),
            2 => format!("({id} + {k} + i) % {count}"),
            3 => format!("{id} * {k} % {count}"),
            4 => format!("in[g + i] % {count}"),
            _ => id.into(),
        }
    }

    /// The address of a slot; one of the next group's if it `strays`.
    fn address(&self, memory: usize, slot: &str, strays: bool) -> String {
        let (groups, bytes) = (self.groups, self.slots[memory]);
        let group = if strays { format!("(w + 1) % {groups}") } else { "w".into() };
        match memory {
            A if self.interleaved => format!("a + (({slot}) * {groups} + {group}) * {bytes}"),
            A => format!("a + ({group} * N + ({slot})) * {bytes}"),
            B => format!("b + ({slot}) * {bytes}"),
            _ => format!("s + ({slot}) * {bytes}"),
        }
    }

    fn access(&mut self, plants: bool) -> String {
        let memory = self.rng.usize(0..if self.cooperates { 3 } else { 2 });
        let (space, room) = (if memory == S { "local" } else { "global" }, self.slots[memory]);
        let (slot, action) = match self.rules[memory].clone() {
            Rule::Own(slot) if !plants => (slot, self.rng.u32(0..5)),
            Rule::Read if !plants => (self.any_slot(memory), 0),
            Rule::Atomic if !plants => (self.any_slot(memory), 4),
            _ => (self.any_slot(memory), self.rng.u32(0..5)),
        };
        let strays = plants && self.rng.u32(0..4) == 0;
        let is_atomic = action == 4 && room >= 4;
        let (component, component_bytes, components) = loop {
            let components = [("uchar", 1), ("ushort", 2), ("uint", 4), ("ulong", 8)];
            let (component, bytes) =
                if is_atomic { components[2] } else { pick(&mut self.rng, &components) };
            let count = if is_atomic { 1 } else { pick(&mut self.rng, &[1, 1, 1, 2, 3, 4, 8, 16]) };
            if bytes * count <= room {
                break (component, bytes, count);
            }
        };
        let at = self.rng.usize(0..=room / component_bytes - components) * component_bytes;
        let pointer =
            format!("({space} {component} *)({} + {at})", self.address(memory, &slot, strays));
        let value = pick(&mut self.rng, &["0", "1", "1", "l", "g + 1", "w", "i", "l / 4 << 8"]);
        let access = match (action, components) {
            _ if is_atomic => {
                let op = pick(&mut self.rng, &["add", "max", "xchg", "or"]);
                format!("sum += atomic_{op}({pointer}, (uint)({value}));")
            }
            (0 | 1, 1) => format!("sum += *{pointer};"),
            (0 | 1, _) => format!("sum += vload{components}(0, {pointer}).s1;"),
            (_, 1) => format!("*{pointer} = {value};"),
            _ => format!(
                "vstore{components}(({component}{components})(({component})({value})), 0, {pointer});"
            ),
        };
        let guard = match self.rng.bool() {
            true => format!("if ({}) ", condition(&mut self.rng)),
            false => String::new(),
        };
        match pick(&mut self.rng, &["", "", "", "2", "l % 3"]) {
            "" => format!("{guard}{{ int i = 0; {access} }}"),
            trips => format!("{guard}for (int i = 0; i < {trips}; i++) {access}"),
        }
    }

    /// A planted one lets the rules change where it does not fence.
    fn barrier(&mut self, plants: bool) -> String {
        let (local, global) = (self.rng.u32(0..3) > 0, self.rng.u32(0..3) > 0);
        for (memory, is_fenced) in [(S, local), (A, global)] {
            if is_fenced || plants {
                self.change_rule(memory);
            }
        }
        let flag = |is_set, name| if is_set { name } else { "0" };
        let (local, global) =
            (flag(local, "CLK_LOCAL_MEM_FENCE"), flag(global, "CLK_GLOBAL_MEM_FENCE"));
        format!("barrier({local} | {global});")
    }

    /// Copies bytes that never change over all of `s`, or over the group's part of `a`.
    fn copy(&mut self, plants: bool) -> String {
        let memory = pick(&mut self.rng, &[A, S]);
        let ty = ["uchar", "ushort", "uint", "ulong", "uint4"][self.slots[memory].ilog2() as usize];
        let to = self.address(memory, "0", false);
        let copy = if memory == S {
            format!("async_work_group_copy((local {ty} *)({to}), (global {ty} *)in, N, 0)")
        } else {
            let stride = if self.interleaved { self.groups } else { 1 };
            let ends = format!("(global {ty} *)({to}), (local {ty} *)fixed");
            format!("async_work_group_strided_copy({ends}, N, {stride}, 0)")
        };
        let mistake = plants.then(|| self.rng.u32(0..3));
        let before = if mistake == Some(0) { "" } else { FULL_BARRIER };
        let between = if mistake == Some(1) { self.access(false) } else { String::new() };
        let wait = if mistake == Some(2) { "" } else { "wait_group_events(1, &e);" };
        format!("{{ {before} event_t e = {copy};\n    {between} {wait} }}")
    }
}
