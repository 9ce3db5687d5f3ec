//! Who is active, in random nests of branches, loops, jumps and calls: JIT against interpreter.
//! The kernels are not all valid, so this compares findings too, and what faulty calls give.

use std::collections::BTreeSet;

use fastrand::Rng;
use refkern::ir::SUB_GROUP_SIZES;

use super::shape::Shape;
use crate::{each, engines, launch::Launch, tries_everything};

/// Each statement has a line of its own, and changes the work-item's hash `*h`.
struct Writer {
    rng: Rng,
    /// How many functions can be called.
    functions: usize,
    is_valid: bool,
}

impl Writer {
    /// A number that is the same for all, for a group, for a sub-group, or for nobody.
    fn number(&mut self) -> String {
        let source =
            ["*h >> 7", "*h >> 11", "LANE", "get_sub_group_id()", "get_group_id(0)", "turn"];
        format!("(({}) + {})", self.rng.choice(source).unwrap(), self.rng.u8(..8))
    }

    fn condition(&mut self) -> String {
        let (number, period) = (self.number(), self.rng.u8(2..6));
        match self.rng.u8(..8) {
            0 => "sub_group_elect()".into(),
            1 => format!("sub_group_non_uniform_any({number} % 16 == 0)"),
            2 => format!("{number} % {period} && {} % 2", self.collective()),
            3 | 4 => format!("{number} % {period} == 0"),
            _ => format!("{number} % {period}"),
        }
    }

    fn collective(&mut self) -> String {
        let x = format!("(uint){}", self.number());
        match self.rng.u8(..if self.is_valid { 6 } else { 9 }) {
            0 | 1 => "fold(sub_group_ballot(1))".into(),
            2 => format!("sub_group_non_uniform_reduce_add({x})"),
            3 => format!("sub_group_non_uniform_scan_exclusive_add({x})"),
            4 => format!("sub_group_broadcast_first({x})"),
            5 => format!("sub_group_clustered_reduce_max({x}, MAX < 4 ? MAX : 4)"),
            6 => format!("sub_group_shuffle_xor({x}, 1)"),
            7 => format!("sub_group_scan_inclusive_add({x})"),
            _ => format!("sub_group_broadcast({x}, {} % 2)", self.number()),
        }
    }

    fn block(&mut self, depth: u32, in_loop: bool) -> String {
        String::from_iter((0..self.rng.u8(1..4)).map(|_| self.statement(depth, in_loop) + "\n"))
    }

    fn statement(&mut self, depth: u32, in_loop: bool) -> String {
        let (condition, count) = (self.condition(), self.number() + " % 4");
        let choice = self.rng.u8(if depth == 0 { 6 } else { 0 }..14);
        let mut inner = |is_loop| self.block(depth - 1, in_loop || is_loop);
        match choice {
            0 => format!("if ({condition}) {{\n{}}}", inner(false)),
            1 | 2 => format!("if ({condition}) {{\n{}}} else {{\n{}}}", inner(false), inner(false)),
            3 => {
                format!("for (uint n = {count}, turn = 0; turn < n; turn++) {{\n{}}}", inner(true))
            }
            4 => format!(
                "{{ uint turn = 0; do {{\n{}}} while (++turn < 3 && ({condition})); }}",
                inner(true)
            ),
            5 => format!(
                "switch ({count}) {{\ncase 0:\n{}case 1:\n{}break;\ndefault:\n{}}}",
                inner(false),
                inner(false),
                inner(false)
            ),
            6 | 7 if in_loop => {
                let jump = self.rng.choice(["break", "continue"]).unwrap();
                format!("if ({condition}) {{ *h += {}; {jump}; }}", self.collective())
            }
            8 => format!("if ({} % 7 == 0) return;", self.number()),
            9 if self.functions > 0 => format!("f{}(h, turn);", self.rng.usize(..self.functions)),
            10 if !self.is_valid => "sub_group_barrier(CLK_LOCAL_MEM_FENCE);".into(),
            _ => format!("*h = *h * 2654435761u + {};", self.collective()),
        }
    }
}

fn source(sub_group_size: u32, rng: &mut Rng) -> String {
    let mut writer = Writer { rng: rng.fork(), functions: 0, is_valid: rng.bool() };
    let mut source = format!(
        "#define MAX {sub_group_size}\n#define LANE get_sub_group_local_id()\n\
         uint fold(uint4 bits) {{ return bits.x + 3 * bits.y; }}\n"
    );
    for (function, depth) in [1, 2, 3].into_iter().enumerate() {
        let body = writer.block(depth, false);
        source += &format!("void f{function}(private uint *h, uint turn) {{\n{body}}}\n");
        writer.functions += 1;
    }
    let between = ["", "barrier(0);", "h += work_group_scan_inclusive_add(h);"];
    format!(
        "{source}__attribute__((intel_reqd_sub_group_size(MAX))) kernel void k(global uint *out) {{\n\
         uint h = get_global_linear_id() * 2654435761u;\nf2(&h, 0);\n{}\nf1(&h, 1);\n\
         out[get_global_linear_id()] = h;\n}}\n",
        rng.choice(between).unwrap()
    )
}

#[test]
fn the_engines_agree_on_who_is_active() {
    each(if tries_everything() { 1000 } else { 30 }, |seed| {
        let mut rng = Rng::with_seed(seed as u64);
        let size = rng.choice(SUB_GROUP_SIZES).unwrap();
        let (shape, source) =
            (Shape::random(size as usize, false, &mut rng), source(size, &mut rng));
        let program = refkern::compile("flow.cl", &source, "-cl-std=CL3.0");
        let program = program.map_err(|error| format!("{error}\n{source}"))?;
        let launch = Launch { range: shape.range(), buffers: vec![vec![0; 4 * shape.items()]] };
        let jit = &engines::own()[1 + seed % 5];
        let wanted = launch.on(engines::interpreter(), &program)?.buffers;
        for is_checked in [false, true] {
            let [reference, outcome] = [engines::interpreter(), jit].map(|engine| {
                let outcome = launch.run(engine, &program, is_checked)?;
                let sites = outcome.findings.into_iter().map(|(kind, lines, _)| (kind, lines));
                Ok::<_, String>((outcome.buffers == wanted, BTreeSet::from_iter(sites)))
            });
            let (reference, outcome) = (reference?, outcome?);
            if outcome != reference || !reference.0 {
                return Err(format!(
                    "{shape:?}, checked: {is_checked}\n{source}whether results are right, and the \
                     findings: the interpreter {reference:?}, {jit} {outcome:?}"
                ));
            }
        }
        Ok(())
    });
}
