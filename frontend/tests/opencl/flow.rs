//! Random control flow, against a model that runs the same program as plain jumps.

use std::collections::{BTreeMap, BTreeSet};

use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};
use refkern_frontend::{Settings, compile_with};

use crate::run;

const FUEL: u32 = 40;
const GOTO_LABELS: usize = 4;

/// The state is a hash of the path so far, and each choice is taken from it.
const PRELUDE: &str = "
uint draw(global uint *state, uint salt) { *state = (*state + salt) * 2654435761u; return *state >> 30; }
#define DRAW(salt) draw(out + get_global_id(0), salt)
#define BURN if (!--fuel) return;
";

enum Step {
    Label(usize),
    Jump(usize),
    /// Draws a number below 4 with this salt, and goes to that one of the labels.
    Draw(u32, [usize; 4]),
    Burn,
}

/// Writes one program twice: as OpenCL C, and as steps.
struct Writer {
    rng: TestRng,
    text: String,
    steps: Vec<Step>,
    labels: usize,
    /// Those below this are defined.
    goto_labels: usize,
    exits: Vec<usize>,
    continues: Vec<usize>,
    /// For each open `switch`, the label of each value that has a case so far.
    cases: Vec<BTreeMap<usize, usize>>,
}

impl Writer {
    fn below(&mut self, count: usize) -> usize {
        self.rng.next_u32() as usize % count
    }

    fn new_labels<const N: usize>(&mut self) -> [usize; N] {
        self.labels += N;
        std::array::from_fn(|index| self.labels - 1 - index)
    }

    fn write(&mut self, text: &str, step: Step) {
        self.text += text;
        self.steps.push(step);
    }

    /// Writes `before DRAW(..) after`, which goes on if the draw is not 0 and else to `otherwise`.
    fn test(&mut self, before: &str, after: &str, otherwise: Option<usize>) {
        let ([next], salt) = (self.new_labels(), self.steps.len() as u32);
        let step = Step::Draw(salt, [otherwise.unwrap_or(next), next, next, next]);
        self.write(&format!("{before}DRAW({salt}){after}\n"), step);
        self.write("", Step::Label(next));
    }

    fn block(&mut self, depth: usize) {
        for _ in 0..=self.below(4) {
            self.statement(depth);
        }
    }

    fn statement(&mut self, depth: usize) {
        match self.below(if depth == 0 { 7 } else { 11 }) {
            0 if self.below(2) == 0 => {
                let ([skip], label) = (self.new_labels(), self.below(GOTO_LABELS));
                self.test("if (", ")", Some(skip));
                self.write(&format!("goto l{label};"), Step::Jump(label));
                self.write("", Step::Label(skip));
            }
            1 if self.below(3) == 0 => self.goto_label(),
            2 if let Some(&exit) = self.exits.last() => self.write("break;", Step::Jump(exit)),
            3 if let Some(&next) = self.continues.last() => {
                self.write("continue;", Step::Jump(next))
            }
            4 | 5 if !self.cases.is_empty() => self.case_label(),
            7 | 8 => self.if_chain(depth - 1),
            9 => self.repeat(depth - 1),
            10 => self.switch(depth - 1),
            _ => self.test("", ";", None),
        }
    }

    fn goto_label(&mut self) {
        if self.goto_labels < GOTO_LABELS {
            self.write(&format!("l{}:", self.goto_labels), Step::Label(self.goto_labels));
            self.write("BURN\n", Step::Burn);
            self.goto_labels += 1;
        }
    }

    fn case_label(&mut self) {
        let ([label], value) = (self.new_labels(), self.below(4));
        if *self.cases.last_mut().unwrap().entry(value).or_insert(label) == label {
            let text = if value == 3 { "default:;".into() } else { format!("case {value}:;") };
            self.write(&text, Step::Label(label));
        }
    }

    fn if_chain(&mut self, depth: usize) {
        let [end] = self.new_labels();
        for _ in 0..[1, 1, 2, 5][self.below(4)] {
            let [otherwise] = self.new_labels();
            self.test("if (", ") {", Some(otherwise));
            self.block(depth);
            self.write("", Step::Jump(end));
            self.write("} else ", Step::Label(otherwise));
        }
        self.text += "{";
        self.block(depth);
        self.write("}\n", Step::Label(end));
    }

    fn repeat(&mut self, depth: usize) {
        let ([head, next, end], tests_first) = (self.new_labels(), self.below(2) == 0);
        self.write(if tests_first { "" } else { "do {" }, Step::Label(head));
        if tests_first {
            self.test("while (", ") {", Some(end));
        }
        self.write("BURN\n", Step::Burn);
        self.exits.push(end);
        self.continues.push(next);
        self.block(depth);
        self.exits.pop();
        self.continues.pop();
        self.write("}", Step::Label(next));
        if !tests_first {
            self.test(" while (", ");", Some(end));
        }
        self.steps.extend([Step::Jump(head), Step::Label(end)]);
    }

    fn switch(&mut self, depth: usize) {
        let ([end], at) = (self.new_labels(), self.steps.len());
        self.write(&format!("switch (DRAW({at})) {{"), Step::Burn);
        self.exits.push(end);
        self.cases.push(BTreeMap::new());
        for _ in 0..3 {
            self.case_label();
            self.block(depth);
        }
        self.exits.pop();
        let cases = self.cases.pop().unwrap();
        let target = |value| *cases.get(&value).or(cases.get(&3)).unwrap_or(&end);
        self.steps[at] = Step::Draw(at as u32, std::array::from_fn(target));
        self.write("}\n", Step::Label(end));
    }
}

fn program(seed: u16) -> (String, Vec<Step>) {
    let mut writer = Writer {
        rng: TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(16)),
        text: format!("{PRELUDE}kernel void k(global uint *out) {{ int fuel = {FUEL};\n"),
        steps: Vec::new(),
        labels: GOTO_LABELS,
        goto_labels: 0,
        exits: Vec::new(),
        continues: Vec::new(),
        cases: Vec::new(),
    };
    for _ in 0..GOTO_LABELS {
        writer.block(usize::from(seed % 3));
        writer.goto_label();
    }
    (writer.text + "}", writer.steps)
}

/// The steps that can follow each step.
fn successors(steps: &[Step]) -> Vec<Vec<usize>> {
    let find = |label: usize| {
        steps.iter().position(|s| matches!(s, Step::Label(l) if *l == label)).unwrap()
    };
    let of = |(at, step): (usize, &Step)| match step {
        Step::Label(_) | Step::Burn => vec![at + 1],
        Step::Jump(label) => vec![find(*label)],
        Step::Draw(_, labels) => labels.map(find).into(),
    };
    steps.iter().enumerate().map(of).chain([vec![]]).collect()
}

fn model(steps: &[Step], next: &[Vec<usize>], mut state: u32) -> u32 {
    let (mut at, mut fuel) = (0, FUEL);
    while let Some(step) = steps.get(at).filter(|_| fuel > 0) {
        fuel -= u32::from(matches!(step, Step::Burn));
        let mut choice = 0;
        if let Step::Draw(salt, _) = step {
            state = state.wrapping_add(*salt).wrapping_mul(2654435761);
            choice = state >> 30;
        }
        at = next[at][choice as usize];
    }
    state
}

/// Hecht and Ullman's test: drop self-loops, and merge each node that has one predecessor into it.
fn is_reducible(next: &[Vec<usize>]) -> bool {
    let mut before = BTreeMap::from([(0, BTreeSet::new())]);
    let mut pending = vec![0];
    while let Some(node) = pending.pop() {
        for &to in &next[node] {
            pending.extend((!before.contains_key(&to)).then_some(to));
            before.entry(to).or_default().insert(node);
        }
    }
    while let Some((&node, from)) = before.iter().skip(1).find(|(_, from)| from.len() == 1) {
        let into = *from.first().unwrap();
        before.remove(&node);
        for (&other, from) in &mut before {
            if from.remove(&node) && other != into {
                from.insert(into);
            }
        }
    }
    before.len() == 1
}

#[test]
fn all_flow_runs_as_plain_jumps_do_and_irreducible_flow_is_noted() {
    let inputs: Vec<u32> = (0..32).collect();
    let mut irreducible = 0;
    for seed in 0..600 {
        let (source, steps) = program(seed);
        let next = successors(&steps);
        let compiled = compile_with("flow.cl", &source, "", &Settings::default())
            .unwrap_or_else(|errors| panic!("{errors}\n{source}"));
        let is_noted = compiled.unportable.iter().any(|note| note.message.contains("irreducible"));
        assert_eq!(is_noted, !is_reducible(&next), "{source}");
        let expected: Vec<u32> = inputs.iter().map(|&x| model(&steps, &next, x)).collect();
        assert_eq!(run(compiled.module, &inputs).0, expected, "{source}");
        irreducible += u32::from(is_noted);
    }
    assert!((50..400).contains(&irreducible), "{irreducible} are irreducible");
}
