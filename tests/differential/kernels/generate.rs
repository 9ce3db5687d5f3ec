//! Writes random kernels that end, and whose results do not depend on the schedule.

use fastrand::Rng;

use super::grammar::{OWN_INDICES, PRELUDE, RULES, VARIABLES};

const EXPRESSION_DEPTH: u32 = 4;
const STATEMENT_DEPTH: u32 = 4;
const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";
const ARGUMENTS: &str = "out, in, other, own0, own1, rows, counts, n, m, huge, given";

/// What a statement may do where it stands.
#[derive(Clone, Copy, Default)]
struct Scope {
    depth: u32,
    /// The whole work-group is here.
    converged: bool,
    /// Whether `break`, `continue` and `return` may stand here: `Some(true)` if a barrier
    /// relies on all work-items taking them together.
    can_break: Option<bool>,
    can_continue: Option<bool>,
    can_return: Option<bool>,
    /// The loops around this place, whose counters are `k0` and on.
    loops: u32,
    reads_tile: bool,
    in_tangle: bool,
}

pub struct Generator {
    rng: Rng,
    /// For each rule, the texts that this kernel uses. Leaving many out makes the rest meet.
    menus: Vec<Vec<&'static str>>,
    cooperates: bool,
    may_diverge: bool,
    own_indices: [&'static str; 4],
    /// Whether each helper so far has barriers.
    helpers: Vec<bool>,
    in_helper: bool,
    /// The labels of the open tangle, and whether each has been placed.
    labels: Vec<(u32, bool)>,
    statements_left: i32,
}

impl Generator {
    pub fn new(mut rng: Rng) -> Generator {
        let share = 0.25 + 0.6 * rng.f32();
        let mut menu = |texts: &[&'static str]| {
            let rest = texts[1..].iter().filter(|_| rng.f32() < share);
            texts[..1].iter().chain(rest).copied().collect()
        };
        Generator {
            menus: RULES.iter().map(|(_, texts)| menu(texts)).collect(),
            cooperates: rng.u8(..5) < 2,
            may_diverge: rng.u8(..5) == 0,
            own_indices: [(); 4].map(|()| OWN_INDICES[rng.usize(..OWN_INDICES.len())]),
            helpers: Vec::new(),
            in_helper: true,
            labels: Vec::new(),
            statements_left: 0,
            rng,
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// A kernel for work-groups of this size.
    pub fn kernel(mut self, group_size: usize) -> String {
        let types = ["int", "uchar", "short", "long", "uint", "char", "ushort"];
        let [own0, own1, tile] = [(); 3].map(|()| self.pick(&types));
        let rows = self.pick(&["int", "int", "char", "ushort", "long", "float", "double"]);
        let parameters = format!(
            "global uint *out, global const uchar *in, global const int *other, global {own0} *own0, \
             global {own1} *own1, global {rows} *rows, global uint *counts, int n, uint m, long huge, Small given"
        );
        let mut text =
            format!("{PRELUDE}#define ROW(n) {rows}##n\n#define TO_ROW(n) convert_{rows}##n\n");
        let locals = format!(", local {tile} *tile, local uint *tally");
        let locals = if self.cooperates { &locals } else { "" };
        for number in 0..self.rng.usize(..3) {
            let has_barriers = self.cooperates && self.rng.bool();
            let body = self.body(has_barriers, 8, "");
            text += &format!(
                "uint helper{number}({parameters}{locals}, uint sum, int *outer) {{\n{body}return sum;\n}}\n"
            );
            self.helpers.push(has_barriers);
        }
        self.in_helper = false;
        text += &format!(
            "kernel void fuzz({parameters}) {{\nuint sum = 0;\nint spare = 4, *outer = &spare;\n"
        );
        let mut last = String::new();
        if self.cooperates {
            let len = group_size * self.pick(&[1, 3, 3]);
            text += &format!("local {tile} tile[{len}];\nlocal uint tally[4];\n");
            last = format!("{BARRIER}\nsum += tally[id & 3];\n");
        }
        let size = self.rng.i32(3..30);
        text + &self.body(self.cooperates, size, &last) + "out[id] = sum + spare;\n}\n"
    }

    fn body(&mut self, has_barriers: bool, size: i32, last: &str) -> String {
        let scope =
            Scope { converged: has_barriers, can_return: Some(has_barriers), ..Scope::default() };
        self.statements_left = size;
        let mut body = String::new();
        while self.statements_left > 0 {
            body += &self.statement(scope);
        }
        body += last;
        let mut declarations = String::new();
        let mut hashes = String::new();
        let mut used = Vec::new();
        for &(name, declaration, hash) in VARIABLES {
            let mentions =
                |text: &str| text.split(|c: char| !c.is_alphanumeric()).any(|word| word == name);
            if mentions(&body) || used.iter().any(|&(_, declaration)| mentions(declaration)) {
                used.push((name, declaration));
                hashes += &format!("sum = sum * 31 + ({hash});\n");
            }
        }
        used.iter().rev().for_each(|(_, declaration)| declarations += &format!("{declaration}\n"));
        let id = self.pick(&[
            "get_global_id(0) - get_global_offset(0) + get_global_size(0) * (get_global_id(1) - get_global_offset(1) + get_global_size(1) * (get_global_id(2) - get_global_offset(2)))",
            "get_global_id(0) - get_global_offset(0) + get_global_size(0) * (get_global_id(1) - get_global_offset(1)) + get_global_size(0) * get_global_size(1) * (get_global_id(2) - get_global_offset(2))",
        ]);
        let id_type = self.pick(&["size_t", "int", "uint"]);
        let lid = match self.cooperates {
            true => {
                "int lid = get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));\n"
            }
            false => "",
        };
        format!(
            "{id_type} id = {id};\n{lid}size_t items = get_global_size(0) * get_global_size(1) * get_global_size(2);\n\
             global const int *ints = (global const int *)in;\nglobal const float *floats = (global const float *)in;\n\
             int fuel = 6, k0 = 0, k1 = 0, k2 = 0, k3 = 0;\n{declarations}{body}{hashes}"
        )
    }

    /// Replaces each `$name` of the template.
    fn expand(&mut self, template: &str, scope: Scope, depth: u32) -> String {
        let mut pieces = template.split('$');
        let mut text = pieces.next().unwrap_or("").to_owned();
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_lowercase() && c != '_');
            let (name, rest) = piece.split_at(end.unwrap_or(piece.len()));
            let chosen = self.choose(name, scope, depth);
            let inner = self.expand(
                &chosen,
                scope,
                depth + u32::from(chosen.matches('$').count() > 1 || name.len() == 1),
            );
            let is_operand = matches!(
                name,
                "c" | "i" | "p" | "e" | "u" | "k" | "wild" | "id" | "components" | "uniform"
            );
            text += &if is_operand && !inner.chars().all(char::is_alphanumeric) {
                format!("({inner})")
            } else {
                inner
            };
            text += rest;
        }
        text
    }

    fn own_index(&self, which: usize, id: &str) -> String {
        self.own_indices[which].replace("ID", id)
    }

    fn choose(&mut self, name: &str, scope: Scope, depth: u32) -> String {
        match name {
            "counter" => format!("k{}", self.rng.u32(..scope.loops.max(1))),
            "slot" => self.pick(&["0", "1", "2", "(uint)$e % 3", "(uint)$counter % 3"]).into(),
            "own" => {
                let which = self.rng.usize(..2);
                format!("own{which}[{}]", self.own_index(which, "id"))
            }
            "vector_store" => {
                let index = self.own_index(2, "id");
                // The width follows from the index, so that the kernel has only one.
                match index.len() % 4 {
                    0 => format!("vstore4(TO_ROW(4)($components), {index}, rows);"),
                    1 => format!("vstore3(TO_ROW(4)($components).xyz, {index}, rows);"),
                    2 => format!("((global ROW(2) *)rows)[{index}] = TO_ROW(4)($components).zw;"),
                    _ => format!(
                        "((global ROW(8) *)rows)[{index}] = TO_ROW(8)((int8)($components, $components));"
                    ),
                }
            }
            "tile" if scope.reads_tile => {
                self.pick(&["tile[$i]", "tile[lid ^ 1]", "tile[0]", "tile[lid + 1]"]).into()
            }
            "tile" => "$variable".into(),
            "tally" if self.cooperates => "atomic_add(tally + $p, $e);".into(),
            "tally" => "sum++;".into(),
            _ => {
                let rule = RULES.iter().position(|&(rule, _)| rule == name).expect(name);
                let menu = &self.menus[rule];
                let text = menu[self.rng.usize(..menu.len())];
                let is_leaf =
                    !text.contains('$') || ["$variable", "$k", "$counter"].contains(&text);
                if depth < EXPRESSION_DEPTH || is_leaf { text } else { menu[0] }.into()
            }
        }
    }

    fn line(&mut self, template: &str, scope: Scope) -> String {
        let depth = self.rng.u32(..3);
        self.expand(template, scope, depth) + "\n"
    }

    fn block(&mut self, scope: Scope) -> String {
        let scope = Scope { depth: scope.depth + 1, ..scope };
        let mut text = String::from_iter((0..self.rng.u8(..4)).map(|_| self.statement(scope)));
        if self.rng.u8(..4) == 0 {
            text += &self.jump(scope);
        }
        format!("{{\n{text}}}\n")
    }

    /// A condition, and the scope that it guards.
    fn condition(&mut self, scope: Scope) -> (String, Scope) {
        let is_uniform = self.rng.u8(..4) < if scope.converged { 2 } else { 1 };
        let text = self.expand(if is_uniform { "$uniform" } else { "$c" }, scope, 0);
        (text, Scope { converged: scope.converged && is_uniform, ..scope })
    }

    /// A statement that leaves its block, or nothing.
    fn jump(&mut self, scope: Scope) -> String {
        let leave = if self.in_helper { "return sum + 1;" } else { "{ out[id] = sum; return; }" };
        let (permit, text) = match self.rng.u8(..8) {
            0..4 if scope.in_tangle => {
                let (label, is_behind) = self.labels[self.rng.usize(..self.labels.len())];
                let guard = if is_behind { "if (fuel-- > 0) " } else { "" };
                return format!("{guard}goto label{label};\n");
            }
            0 => (scope.can_return, leave),
            1 | 2 | 4 | 5 => (scope.can_break, "break;"),
            _ => (scope.can_continue, "continue;"),
        };
        let is_allowed =
            permit.is_some_and(|together| !together || scope.converged || self.may_diverge);
        if is_allowed { format!("{text}\n") } else { String::new() }
    }

    fn statement(&mut self, scope: Scope) -> String {
        self.statements_left -= 1;
        let unplaced = self.labels.iter_mut().find(|(_, is_placed)| !is_placed);
        if let Some((label, is_placed)) = unplaced.filter(|_| self.rng.u8(..4) == 0) {
            *is_placed = true;
            return format!("label{label}: sum += 5;\n");
        }
        let may_wait = self.cooperates
            && (scope.converged || self.may_diverge && self.rng.u8(..4) == 0)
            && !scope.reads_tile
            && !scope.in_tangle;
        let may_nest = scope.depth < STATEMENT_DEPTH && self.statements_left > 0;
        match self.rng.u8(..24) {
            0..4 if may_nest => {
                let (condition, inner) = self.condition(scope);
                let then = self.block(inner);
                let otherwise = if self.rng.bool() {
                    format!("else {}", self.block(inner))
                } else {
                    String::new()
                };
                format!("if ({condition}) {then}{otherwise}")
            }
            4..8 if may_nest => self.repeat(scope),
            8 if may_nest => self.switch(scope),
            9 if may_nest && !scope.in_tangle => self.tangle(scope),
            10..13 => {
                let (condition, inner) = self.condition(scope);
                format!("if ({condition}) {{\n{}}}\n", self.jump(inner))
            }
            13 | 14 if may_wait => self.exchange(scope),
            15 if may_wait => format!("{BARRIER}\n"),
            16 if scope.converged || !self.cooperates => {
                let template = self.pick(&["u0 = $u;", "u1 += $u;"]);
                self.line(template, scope)
            }
            17 if !self.helpers.is_empty() => {
                let number = self.rng.usize(..self.helpers.len());
                if (self.helpers[number] || self.may_diverge && self.cooperates) && !may_wait {
                    return String::new();
                }
                let locals = if self.cooperates { ", tile, tally" } else { "" };
                self.line(
                    &format!("sum += helper{number}({ARGUMENTS}{locals}, $e, $pointer);"),
                    scope,
                )
            }
            18 if !scope.in_tangle && may_nest => {
                let first =
                    self.line("{\nint fresh[5] = {$e}, bare = $e;\nfresh[$p] += $e;", scope);
                first + &self.block(scope) + &self.line("sum += fresh[$p] + bare;\n}", scope)
            }
            _ => self.line("$simple", scope),
        }
    }

    fn repeat(&mut self, scope: Scope) -> String {
        let is_uniform = self.rng.u8(..4) < if scope.converged { 3 } else { 2 };
        let bound = self.pick(if is_uniform {
            &["$small", "($u & 3)"]
        } else {
            &["($e & 3)", "(int)($id % 5)"]
        });
        let bound = self.expand(bound, scope, 1);
        let converged = scope.converged && is_uniform && self.rng.u8(..4) > 0;
        let (can_break, can_continue) = (Some(converged), Some(converged));
        let body = self.block(Scope {
            converged,
            can_break,
            can_continue,
            loops: scope.loops + 1,
            ..scope
        });
        let k = format!("k{}", scope.loops);
        match self.rng.u8(..6) {
            0 => format!("{k} = 0;\nwhile ({k}++ < (int){bound}) {body}"),
            1 => format!("{k} = 0;\ndo {body}while (++{k} < (int){bound});\n"),
            2 => format!("for ({k} = {bound}; {k} > 0; {k}--) {body}"),
            _ => format!("for ({k} = 0; {k} < (int){bound}; {k}++) {body}"),
        }
    }

    fn switch(&mut self, scope: Scope) -> String {
        let is_uniform = self.rng.u8(..3) == 0;
        let converged = scope.converged && is_uniform;
        let mut text =
            self.line(if is_uniform { "switch ($u & 3) {" } else { "switch ($e % 5) {" }, scope);
        let mut cases = ["case 0", "case 1", "case 2", "case 3", "default"];
        self.rng.shuffle(&mut cases);
        for case in &cases[..self.rng.usize(1..5)] {
            let body = self.block(Scope { converged, can_break: Some(converged), ..scope });
            text += &format!("{case}: {body}{}", self.pick(&["break;\n", "break;\n", ""]));
        }
        text + "}\n"
    }

    /// Statements with `goto`s among them, into and out of loops too. Backward ones burn fuel.
    fn tangle(&mut self, scope: Scope) -> String {
        self.labels = (0..self.rng.u8(1..4)).map(|_| (self.rng.u32(..), false)).collect();
        let inner = Scope { in_tangle: true, converged: false, ..scope };
        let mut text = String::new();
        for _ in 0..3 {
            text += &self.statement(Scope { depth: scope.depth + 1, ..inner });
            text += &format!("if ({}) {{\n{}}}\n", self.condition(inner).0, self.jump(inner));
        }
        let unplaced = self.labels.drain(..).filter(|(_, is_placed)| !is_placed);
        text + &String::from_iter(unplaced.map(|(label, _)| format!("label{label}: ;\n")))
    }

    /// Each work-item writes its own part of the tile, and then all read any of it.
    fn exchange(&mut self, scope: Scope) -> String {
        let write = self.line(&format!("tile[{}] = $e;", self.own_index(3, "lid")), scope);
        let reading = Scope {
            reads_tile: true,
            can_break: None,
            can_continue: None,
            can_return: None,
            ..scope
        };
        let read = self.line("sum = sum * 7 + $tile;", reading);
        let more = if scope.depth < STATEMENT_DEPTH { self.block(reading) } else { String::new() };
        format!("{write}{BARRIER}\n{read}{more}{BARRIER}\n")
    }
}
