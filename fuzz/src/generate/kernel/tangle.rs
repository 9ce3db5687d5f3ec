//! A helper that is nothing but control flow, with `goto`s and `case`s that lead into loops and
//! branches. Its flow is often irreducible.
//!
//! Its `state` is a hash of the path so far, and each choice is drawn from that hash. Each label and
//! each loop burns fuel, so the helper ends. Every line holds one construct, which lets a test
//! follow the text as plain jumps.

use super::{Choices, Generator, Role, Ty, UINT};

const FUEL: u32 = 40;
const LABELS: u32 = 4;
const BURN: &str = "if (!--fuel) return state;";

struct Tangle {
    choices: Choices<'static>,
    lines: Vec<String>,
    placed_labels: u32,
    open_loops: u32,
    /// For each open `switch`, the values that have a label. 3 stands for `default`.
    open_switches: Vec<[bool; 4]>,
}

impl Generator<'_> {
    pub fn call_tangle(&mut self) -> Option<()> {
        let mut tangle = Tangle {
            choices: self.choices.fork(),
            lines: Vec::new(),
            placed_labels: 0,
            open_loops: 0,
            open_switches: Vec::new(),
        };
        let depth = self.choices.below(3);
        for _ in 0..LABELS {
            tangle.block(depth);
            tangle.label();
        }
        let (name, body) = (self.file_scope_name("tangle"), tangle.lines.join("\n"));
        self.file_scope +=
            &format!("uint {name}(uint state) {{\nint fuel = {FUEL};\n{body}\nreturn state;\n}}\n");
        let start = self.expression(UINT, 1);
        self.bind(Ty::Num(UINT), Role::Mutable, &format!("{name}({start})"));
        Some(())
    }
}

impl Tangle {
    fn line(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    /// A line around an expression that changes the state and gives a number below 4.
    fn draw(&mut self, before: &str, after: &str) {
        let salt = self.lines.len();
        self.line(format!("{before}(state = (state + {salt}) * 2654435761u) >> 30{after}"));
    }

    fn block(&mut self, depth: u32) {
        for _ in 0..self.choices.between(1, 4) {
            self.statement(depth);
        }
    }

    fn statement(&mut self, depth: u32) {
        let is_in_switch = !self.open_switches.is_empty();
        match self.choices.below(if depth == 0 { 7 } else { 11 }) {
            0 if self.choices.chance(50) => {
                let label = self.choices.below(LABELS);
                self.draw("if (", &format!(") goto l{label};"));
            }
            1 if self.choices.chance(33) => self.label(),
            2 if self.open_loops > 0 || is_in_switch => self.line("break;"),
            3 if self.open_loops > 0 => self.line("continue;"),
            4 | 5 if is_in_switch => self.case(),
            7 | 8 => self.branches(depth - 1),
            9 => self.repeat(depth - 1),
            10 => self.switch(depth - 1),
            _ => self.draw("(void)(", ");"),
        }
    }

    fn label(&mut self) {
        if self.placed_labels < LABELS {
            self.line(format!("l{}:", self.placed_labels));
            self.line(BURN);
            self.placed_labels += 1;
        }
    }

    fn case(&mut self) {
        let value = self.choices.below(4) as usize;
        let Some(labelled) = self.open_switches.last_mut() else { return };
        if !std::mem::replace(&mut labelled[value], true) {
            self.line(if value == 3 { "default:;".to_owned() } else { format!("case {value}:;") });
        }
    }

    fn branches(&mut self, depth: u32) {
        for arm in 0..self.choices.pick(&[1, 1, 2, 5]) {
            self.draw(if arm == 0 { "if (" } else { "} else if (" }, ") {");
            self.block(depth);
        }
        self.line("} else {");
        self.block(depth);
        self.line("}");
    }

    fn repeat(&mut self, depth: u32) {
        let tests_first = self.choices.chance(50);
        if tests_first {
            self.draw("while (", ") {")
        } else {
            self.line("do {")
        }
        self.line(BURN);
        self.open_loops += 1;
        self.block(depth);
        self.open_loops -= 1;
        if tests_first { self.line("}") } else { self.draw("} while (", ");") }
    }

    fn switch(&mut self, depth: u32) {
        self.draw("switch (", ") {");
        self.open_switches.push([false; 4]);
        for _ in 0..3 {
            self.case();
            self.block(depth);
        }
        self.open_switches.pop();
        self.line("}");
    }
}
