//! The front end's structuring of control flow: generated tangles, against a model that reads
//! their text and runs it as plain jumps.

use std::{
    collections::{BTreeMap, BTreeSet},
    iter::Peekable,
    str::Lines,
};

use refkern_case::Case;
use refkern_frontend::{Settings, compile_with};
use refkern_fuzz::{Features, generate};

use crate::{results, source};

const FUEL: u32 = 40;
/// `l0` to `l3` keep their numbers as the model's labels.
const GOTO_LABELS: usize = 4;
/// The value that stands for `default`.
const DEFAULT: usize = 3;

enum Step {
    Label(usize),
    Jump(usize),
    /// Draws a number below 4 with this salt, and goes to that one of the labels.
    Draw(u32, [usize; 4]),
    Burn,
}

/// Turns a tangle, which has one construct a line, into steps.
struct Reader<'a> {
    lines: Peekable<Lines<'a>>,
    steps: Vec<Step>,
    labels: usize,
    exits: Vec<usize>,
    continues: Vec<usize>,
    /// For each open `switch`, the label of each value that has a case so far.
    cases: Vec<BTreeMap<usize, usize>>,
}

fn number_after<T: std::str::FromStr>(line: &str, start: &str) -> T {
    let rest = line.split_once(start).expect(line).1;
    let digits = rest.split(|c: char| !c.is_ascii_digit()).next().unwrap();
    digits.parse().unwrap_or_else(|_| panic!("no number in {line}"))
}

impl<'a> Reader<'a> {
    fn new_labels<const N: usize>(&mut self) -> [usize; N] {
        self.labels += N;
        std::array::from_fn(|index| self.labels - 1 - index)
    }

    /// Goes on if the line's draw is not 0, and else to `otherwise`.
    fn test(&mut self, line: &str, otherwise: usize) {
        let [next] = self.new_labels();
        let draw = Step::Draw(number_after(line, "state + "), [otherwise, next, next, next]);
        self.steps.extend([draw, Step::Label(next)]);
    }

    /// Reads statements, and gives the line that closes their block.
    fn block(&mut self) -> &'a str {
        while let Some(line) = self.lines.next_if(|line| !line.starts_with('}')) {
            self.statement(line);
        }
        self.lines.next().unwrap()
    }

    fn statement(&mut self, line: &'a str) {
        let [after] = self.new_labels();
        match line.split([' ', ':', ';']).next().unwrap() {
            "if" if line.contains("--fuel") => self.steps.push(Step::Burn),
            "if" if line.contains("goto") => {
                self.test(line, after);
                self.steps.push(Step::Jump(number_after(line, "goto l")));
            }
            "if" => self.branches(line, after),
            "while" | "do" => self.repeat(line, after),
            "switch" => self.switch(line, after),
            "break" => self.steps.push(Step::Jump(*self.exits.last().unwrap())),
            "continue" => self.steps.push(Step::Jump(*self.continues.last().unwrap())),
            "case" => _ = self.cases.last_mut().unwrap().insert(number_after(line, " "), after),
            "default" => _ = self.cases.last_mut().unwrap().insert(DEFAULT, after),
            "(void)((state" => self.test(line, after),
            "return" => {}
            _ => self.steps.push(Step::Label(number_after(line, "l"))),
        }
        self.steps.push(Step::Label(after));
    }

    fn branches(&mut self, mut line: &'a str, end: usize) {
        while line != "} else {" {
            let [otherwise] = self.new_labels();
            self.test(line, otherwise);
            line = self.block();
            self.steps.extend([Step::Jump(end), Step::Label(otherwise)]);
        }
        self.block();
    }

    fn repeat(&mut self, line: &str, end: usize) {
        let ([head, next], tests_first) = (self.new_labels(), line != "do {");
        self.steps.push(Step::Label(head));
        if tests_first {
            self.test(line, end);
        }
        self.exits.push(end);
        self.continues.push(next);
        let last = self.block();
        self.exits.pop();
        self.continues.pop();
        self.steps.push(Step::Label(next));
        if !tests_first {
            self.test(last, end);
        }
        self.steps.push(Step::Jump(head));
    }

    fn switch(&mut self, line: &str, end: usize) {
        let at = self.steps.len();
        self.exits.push(end);
        self.cases.push(BTreeMap::new());
        self.block();
        self.exits.pop();
        let cases = self.cases.pop().unwrap();
        let target = |value| *cases.get(&value).or(cases.get(&DEFAULT)).unwrap_or(&end);
        let draw = Step::Draw(number_after(line, "state + "), std::array::from_fn(target));
        self.steps.insert(at, draw);
    }
}

fn steps_of(body: &str) -> Vec<Step> {
    let mut reader = Reader {
        lines: body.lines().peekable(),
        steps: Vec::new(),
        labels: GOTO_LABELS,
        exits: Vec::new(),
        continues: Vec::new(),
        cases: Vec::new(),
    };
    reader.block();
    reader.steps
}

/// What follows the declaration of the fuel, in each tangle of a generated case.
fn tangles_in(case: &Case) -> Vec<String> {
    let (start, end) = (format!("int fuel = {FUEL};\n"), "\nreturn state;\n}\n");
    let body = |rest: &str| rest.split_inclusive(end).next().unwrap().to_owned();
    source(case).split(&start).skip(1).map(body).collect()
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
    let features = Features::default().with("tangles").unwrap();
    let bodies = (0..5000).flat_map(|seed| tangles_in(&generate(seed, &features)));
    let mut irreducible = 0;
    for body in bodies.take(600) {
        let source = format!(
            "uint tangle(uint state) {{\nint fuel = {FUEL};\n{body}
            kernel void k(global uint *p) {{ p += get_global_id(0); *p = tangle(*p); }}"
        );
        let steps = steps_of(&body);
        let next = successors(&steps);
        let compiled = compile_with("flow.cl", &source, "", &Settings::default())
            .unwrap_or_else(|errors| panic!("{errors}\n{source}"));
        let is_noted = compiled.unportable.iter().any(|note| note.message.contains("irreducible"));
        assert_eq!(is_noted, !is_reducible(&next), "{source}");
        irreducible += u32::from(is_noted);

        let keys = "global = [32]\narg = [{ type = 'uint', len = 32, iota = true }]";
        let case = Case::parse("flow.toml", &format!("source = '''{source}'''\n{keys}")).unwrap();
        let expected = (0..32).flat_map(|x| model(&steps, &next, x).to_le_bytes());
        assert_eq!(results(&case), [Vec::from_iter(expected)], "{source}");
    }
    assert!((50..400).contains(&irreducible), "{irreducible} are irreducible");
}
