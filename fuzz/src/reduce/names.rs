//! Short names, each used for one thing only. The edits find a variable by its name alone.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{
    draft::Draft,
    syntax::{Kind, Node},
};

/// `f`, `k` and `m` are taken, and `l` and `o` look like digits.
const LETTERS: &[u8] = b"abcdeghijnpqrstuvwxyz";

type Scope = HashMap<Arc<str>, Arc<str>>;

#[derive(Default)]
struct Renamer {
    kernel: String,
    /// The functions that have a body. Any other is a built-in's prototype, and keeps its name.
    defined: HashSet<String>,
    scopes: Vec<Scope>,
    /// Tags, members and labels, each with the first letter of its new name.
    others: HashMap<(char, Arc<str>), Arc<str>>,
    counts: HashMap<char, usize>,
}

pub fn shorten(draft: &mut Draft) {
    let kernel = draft.case.kernel.replace("k".into()).unwrap_or_default();
    let functions = draft.unit.children.iter().filter(|node| node.kind == Kind::Function);
    let defined = functions.filter_map(Node::name).map(str::to_owned).collect();
    let mut renamer = Renamer { kernel, defined, ..Renamer::default() };
    renamer.visit(&mut draft.unit);
}

/// Whether a name after `.` may pick a vector's components.
pub fn is_swizzle(name: &str) -> bool {
    let is_numbered = |digits: &str| digits.chars().all(|digit| digit.is_ascii_hexdigit());
    matches!(name, "lo" | "hi" | "even" | "odd")
        || name.strip_prefix(['s', 'S']).is_some_and(is_numbered)
        || name.chars().all(|letter| "xyzwrgba".contains(letter))
}

impl Renamer {
    fn fresh(&mut self, sort: char) -> Arc<str> {
        let count = self.counts.entry(sort).or_default();
        let (index, round) = (*count, *count / LETTERS.len());
        *count += 1;
        let letter = char::from(LETTERS[index % LETTERS.len()]);
        match sort {
            'v' if round == 0 => letter.to_string().into(),
            'v' => format!("{letter}{round}").into(),
            _ => format!("{sort}{index}").into(),
        }
    }

    fn other(&mut self, sort: char, node: &mut Node) {
        let key = (sort, node.text.clone());
        node.text = self.others.get(&key).cloned().unwrap_or_else(|| self.fresh(sort));
        self.others.insert(key, node.text.clone());
    }

    fn bind(&mut self, sort: char, name: &mut Node) {
        let known = self.scopes.last().and_then(|scope| scope.get(&name.text)).cloned();
        let new = match known {
            _ if sort == 'm' && is_swizzle(&name.text) => return,
            _ if sort == 'm' => return self.other(sort, name),
            _ if sort == 'f' && *name.text == self.kernel => "k".into(),
            _ if sort == 'f' && !self.defined.contains(&*name.text) => return,
            Some(declared_before) => declared_before,
            None => self.fresh(sort),
        };
        let old = std::mem::replace(&mut name.text, new.clone());
        self.scopes.last_mut().map(|scope| scope.insert(old, new));
    }

    fn declaration(&mut self, node: &mut Node, is_member: bool) {
        let sort = match () {
            () if is_member => 'm',
            () if node.has_specifier("typedef") => 'T',
            () if node.parameters().is_some() => 'f',
            () => 'v',
        };
        let depth = self.scopes.len();
        for child in &mut node.children {
            match child.kind {
                Kind::Declarator => self.declarator(sort, child),
                _ => self.visit(child),
            }
        }
        self.scopes.truncate(depth);
    }

    fn declarator(&mut self, sort: char, node: &mut Node) {
        for part in &mut node.children {
            match part.kind {
                Kind::Binding => self.bind(sort, part),
                // Their scope lasts to the end of the declaration, which may have a body.
                Kind::Parameters => self.scopes.push(Scope::new()),
                _ => {}
            }
            self.visit(part);
        }
    }

    fn visit(&mut self, node: &mut Node) {
        use Kind::*;
        let depth = self.scopes.len();
        match node.kind {
            Function | Declaration | Type => return self.declaration(node, false),
            Members => return node.children.iter_mut().for_each(|m| self.declaration(m, true)),
            Enumerators => return node.children.iter_mut().for_each(|e| self.declarator('E', e)),
            Unit | Block | For => self.scopes.push(Scope::new()),
            Tag => self.other('S', node),
            Label | Goto => self.other('L', node),
            Member | Arrow if !is_swizzle(&node.text) => self.other('m', node),
            Name | Call => {
                let new = self.scopes.iter().rev().find_map(|scope| scope.get(&node.text));
                node.text = new.unwrap_or(&node.text).clone();
            }
            _ => {}
        }
        let mut follows_dot = false;
        for child in &mut node.children {
            match child.kind {
                Name if follows_dot && is_swizzle(&child.text) => {}
                Name if follows_dot => self.other('m', child),
                _ => self.visit(child),
            }
            follows_dot = child.is(Word, ".") || child.is(Word, "->");
        }
        self.scopes.truncate(depth);
    }
}
