//! Collectives in generated control flow, where work-items part and meet again.

use refkern_runtime::NdRange;

use super::{agrees, compile, with_sub_groups_of};
use crate::{
    peer_bugs,
    routes::{Route, in_1_2},
};

in_1_2!(the_same_work_items_are_active);

struct Generator {
    random: fastrand::Rng,
    loops: u32,
}

impl Generator {
    fn pick(&mut self, choices: &[&str]) -> String {
        let number = self.random.u32(2..5).to_string();
        choices[self.random.usize(..choices.len())].replace('#', &number)
    }

    /// One that is the same for a launch, a group or a sub-group, or for nobody.
    fn number(&mut self) -> String {
        self.pick(&["#", "get_group_id(0) % #", "get_sub_group_id() % #", "x % #", "(x >> 4) % #"])
    }

    fn block(&mut self, depth: u32, exits: &[&str]) -> String {
        (0..self.random.u32(1..4)).map(|_| self.statement(depth, exits) + "\n").collect()
    }

    fn statement(&mut self, depth: u32, exits: &[&str]) -> String {
        match self.random.u32(if depth == 0 { 0..4 } else { 0..8 }) {
            0 => self.pick(&["x = x * 31 + #;", "x ^= helper(x);", "row[#] += x;"]),
            1 | 2 => self.pick(&[
                "x += sub_group_non_uniform_reduce_add(x);",
                "x = x * 3 + sub_group_ballot(x & #).x;",
                "x += x % # && sub_group_elect() ? 5 : sub_group_broadcast_first(x);",
            ]),
            3 => format!("if ({} == 1) {}", self.number(), self.pick(exits)),
            4 => format!("if ({}) {{\n{}}}", self.number(), self.block(depth - 1, exits)),
            5 => {
                let [then, otherwise] = [(); 2].map(|()| self.block(depth - 1, exits));
                format!("if ({}) {{\n{then}}} else {{\n{otherwise}}}", self.number())
            }
            _ => {
                self.loops += 1;
                let (i, count) = (format!("i{}", self.loops), self.number());
                let leave = format!("goto after_{i};");
                let body =
                    self.block(depth - 1, &[exits, &["break;", "continue;", &leave]].concat());
                format!("for (uint {i} = {count}; {i}--;) {{\n{body}}}\nafter_{i}: ;")
            }
        }
    }
}

fn source(seed: u64, depth: u32) -> String {
    let mut generator = Generator { random: fastrand::Rng::with_seed(seed), loops: 0 };
    let body = generator.block(depth, &["return;"]);
    let source = format!(
        "uint helper(uint x) {{
            if (x % 3 == 0) return 1;
            return sub_group_non_uniform_scan_exclusive_xor(x);
        }}
        kernel void k(global long *out, global const int *in) {{
            global long *row = ROW;
            uint x = X;
            {body}
            row[0] = sub_group_non_uniform_scan_inclusive_add(x);
        }}"
    );
    with_sub_groups_of(4, &source)
}

fn the_same_work_items_are_active(route: &Route) {
    let (count, depth) = if matches!(route, Route::Device(_)) { (6, 2) } else { (100, 3) };
    let range = NdRange::new([30]).local([10]);
    let wrong = (0..count).filter_map(|seed| {
        let source = source(seed, depth);
        let outcome = agrees(route, &compile(&source), "k", &range, true);
        let complaint = peer_bugs::complaint(route, &format!("flow {seed}"), outcome)?;
        Some(format!("{complaint}\n{source}"))
    });
    let wrong = Vec::from_iter(wrong);
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
