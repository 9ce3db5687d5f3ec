//! Prints a tree of statements, in C's own loop forms wherever the shape allows.

use std::collections::{HashMap, HashSet};

use refkern_ir::{Function, Label, with_stack};

use super::names::Namer;

/// Compilers limit the nesting of braces (clang to 256); deeper code is written flat, with `goto`.
const DEEPEST_BRACES: usize = 100;

pub(super) enum Node {
    /// An expression, evaluated for its effect.
    Effect(String),
    /// `last_use` is given for a variable that may move into a `for`.
    Declaration {
        name: String,
        text: String,
        last_use: Option<u32>,
    },
    Return(String),
    Break(Label),
    If {
        condition: Condition,
        then: Vec<Node>,
        otherwise: Vec<Node>,
    },
    Block {
        label: Label,
        body: Vec<Node>,
    },
    /// `end` counts as a declaration's `last_use` does.
    Loop {
        label: Label,
        body: Vec<Node>,
        end: u32,
    },
}

pub(super) struct Condition {
    pub holds: String,
    pub fails: String,
}

/// What C's own ways of leaving a place stand for.
#[derive(Clone, Copy, Default)]
struct Exits {
    /// `break`: the loop, and a block that ends with it.
    breaks: [Option<Label>; 2],
    continues: Option<Label>,
    /// The block that running off the end leaves.
    falls_out_of: Option<Label>,
}

/// The statements of a function's body, one level in.
pub(super) fn print(function: &Function, body: &[Node]) -> String {
    let mut printer = Printer {
        function,
        text: String::new(),
        depth: 1,
        namer: Namer::default(),
        targets: HashMap::new(),
    };
    printer.nodes(body, Exits::default());
    printer.text
}

/// Whether control may run off the end of these statements.
pub(super) fn falls_through(nodes: &[Node]) -> bool {
    match nodes.last() {
        Some(Node::Return(_)) => false,
        Some(Node::If { then, otherwise, .. }) => {
            with_stack(|| falls_through(then) || falls_through(otherwise))
        }
        _ => true,
    }
}

struct Printer<'f> {
    function: &'f Function,
    text: String,
    depth: usize,
    namer: Namer<'static>,
    /// The labels that some `goto` names.
    targets: HashMap<Label, String>,
}

impl Printer<'_> {
    fn line(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("    ", self.depth).chain([line, "\n"]));
    }

    fn indented(&mut self, nodes: &[Node], exits: Exits) {
        self.depth += 1;
        self.nodes(nodes, exits);
        self.depth -= 1;
    }

    fn nodes(&mut self, mut nodes: &[Node], exits: Exits) {
        while let [node, rest @ ..] = nodes {
            let at_end = |rest: &[Node]| Exits {
                falls_out_of: exits.falls_out_of.filter(|_| rest.is_empty()),
                ..exits
            };
            nodes = rest;
            match (node, rest) {
                (
                    Node::Declaration { text, last_use: Some(last_use), .. },
                    [Node::Loop { label, body, end }, rest @ ..],
                ) if last_use < end && self.depth < DEEPEST_BRACES => {
                    with_stack(|| self.repeat(*label, body, Some(text), at_end(rest)));
                    nodes = rest;
                }
                _ => with_stack(|| self.node(node, at_end(rest))),
            }
        }
    }

    fn node(&mut self, node: &Node, exits: Exits) {
        let is_flat = self.depth >= DEEPEST_BRACES;
        match node {
            Node::Effect(text) | Node::Declaration { text, .. } | Node::Return(text) => {
                self.line(&format!("{text};"));
            }
            Node::Break(label) if exits.falls_out_of == Some(*label) => {}
            Node::Break(label) => {
                let jump = self.jump(*label, exits);
                self.line(&jump);
            }
            Node::If { condition, then, otherwise } if is_flat => {
                self.flat_branch(condition, then, otherwise, exits);
            }
            Node::If { condition, then, otherwise } => {
                self.branch(condition, then, otherwise, exits)
            }
            Node::Block { label, body } => {
                let exits = Exits { falls_out_of: Some(*label), ..exits };
                if declared(body).next().is_some() && !is_flat {
                    self.line("{");
                    self.indented(body, exits);
                    self.line("}");
                } else {
                    self.nodes(body, exits);
                }
                self.land(*label);
            }
            Node::Loop { label, body, .. } if is_flat => {
                let again = self.namer.fresh("again", "");
                self.line(&format!("{again}: ;"));
                self.nodes(body, Exits { falls_out_of: None, ..exits });
                self.line(&format!("goto {again};"));
                self.land(*label);
            }
            Node::Loop { label, body, .. } => self.repeat(*label, body, None, exits),
        }
    }

    fn jump(&mut self, label: Label, exits: Exits) -> String {
        if exits.breaks.contains(&Some(label)) {
            return "break;".to_owned();
        }
        if exits.continues == Some(label) {
            return "continue;".to_owned();
        }
        let fresh = || self.namer.fresh(&self.function.labels[label], "done");
        format!("goto {};", self.targets.entry(label).or_insert_with(fresh))
    }

    fn land(&mut self, label: Label) {
        if let Some(name) = self.targets.remove(&label) {
            self.line(&format!("{name}: ;"));
        }
    }

    fn branch(&mut self, condition: &Condition, then: &[Node], otherwise: &[Node], exits: Exits) {
        if let ([Node::Break(label)], []) = (then, otherwise) {
            let jump = self.jump(*label, exits);
            return self.line(&format!("if ({}) {jump}", condition.holds));
        }
        self.line(&format!("if ({}) {{", condition.holds));
        self.indented(then, exits);
        let mut rest = otherwise;
        while let [Node::If { condition, then, otherwise }] = rest {
            self.line(&format!("}} else if ({}) {{", condition.holds));
            self.indented(then, exits);
            rest = otherwise;
        }
        if !rest.is_empty() {
            self.line("} else {");
            self.indented(rest, exits);
        }
        self.line("}");
    }

    fn flat_branch(&mut self, test: &Condition, then: &[Node], otherwise: &[Node], exits: Exits) {
        let mut target = self.namer.fresh("skip", "");
        self.line(&format!("if ({}) goto {target};", test.fails));
        self.nodes(then, exits);
        if !otherwise.is_empty() {
            let end = self.namer.fresh("skip", "");
            self.line(&format!("goto {end};"));
            self.line(&format!("{target}: ;"));
            self.nodes(otherwise, exits);
            target = end;
        }
        self.line(&format!("{target}: ;"));
    }

    fn repeat(&mut self, label: Label, body: &[Node], start: Option<&str>, outer: Exits) {
        let breaks = [Some(label), outer.falls_out_of];
        let stays_while = |node: &Node| match node {
            Node::If { condition, then, otherwise } if otherwise.is_empty() => {
                let leaves = matches!(then[..], [Node::Break(to)] if breaks.contains(&Some(to)));
                leaves.then(|| condition.fails.clone())
            }
            _ => None,
        };
        let head = body.first().and_then(stays_while);
        let mut body = &body[usize::from(head.is_some())..];
        // What leaves the braces must not name anything that is declared within them.
        let inner: HashSet<&str> = declared(body).collect();
        let may_leave = |code: &str| {
            !code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|w| inner.contains(w))
        };
        let tail =
            body.last().and_then(stays_while).filter(|tail| head.is_none() && may_leave(tail));
        body = &body[..body.len() - usize::from(tail.is_some())];
        let most_steps = match body {
            _ if tail.is_some() => 0,
            [Node::Block { .. }, rest @ ..] => rest.len(),
            _ => usize::from(start.is_some() && body.len() > 1),
        };
        let mut steps = Vec::new();
        while let [rest @ .., Node::Effect(step)] = body
            && steps.len() < most_steps
            && may_leave(step)
        {
            steps.push(step.as_str());
            body = rest;
        }
        steps.reverse();
        let continues = match body.last() {
            Some(Node::Block { label, .. }) => Some(*label),
            _ => None,
        };
        if let [Node::Block { body: inner, .. }] = body {
            body = inner;
        }
        let before = |text: &str| if text.is_empty() { String::new() } else { format!(" {text}") };
        let header = match (start, head) {
            _ if tail.is_some() => {
                start.into_iter().for_each(|start| self.line(&format!("{start};")));
                "do {".to_owned()
            }
            (None, Some(head)) if steps.is_empty() => format!("while ({head}) {{"),
            (start, head) => {
                let (head, steps) = (before(&head.unwrap_or_default()), before(&steps.join(", ")));
                format!("for ({};{head};{steps}) {{", start.unwrap_or(""))
            }
        };
        self.line(&header);
        self.indented(body, Exits { breaks, continues, falls_out_of: continues });
        // An inner loop reaches this one's `continue` only by `goto`.
        self.depth += 1;
        continues.into_iter().for_each(|label| self.land(label));
        self.depth -= 1;
        self.line(&tail.map_or("}".to_owned(), |tail| format!("}} while ({tail});")));
        self.land(label);
    }
}

fn declared(nodes: &[Node]) -> impl Iterator<Item = &str> {
    nodes.iter().filter_map(|node| match node {
        Node::Declaration { name, .. } => Some(name.as_str()),
        _ => None,
    })
}
