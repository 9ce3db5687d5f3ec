//! A tree as OpenCL C, with one statement a line.

use super::{
    Kind, Node,
    expression::{ASSIGNMENT, CONDITIONAL, precedence},
};

const COLUMNS: usize = 100;
const UNARY: u8 = 13;
const POSTFIX: u8 = 14;
/// Marks a space where a long line may be broken. No token holds this character.
const BREAK: char = '\r';

impl Node {
    /// The source of a unit.
    pub fn source(&self) -> String {
        let mut text = String::new();
        statements(&self.children, 0, &mut text);
        text
    }

    /// Anything less than a statement, on one line.
    pub fn spelled(&self) -> String {
        inline(self, 0).replace(BREAK, " ")
    }
}

fn line(text: &str, depth: usize, out: &mut String) {
    let mut current = "  ".repeat(depth);
    for (index, piece) in text.split(BREAK).enumerate() {
        if index > 0 && current.len() + 1 + piece.len() > COLUMNS {
            out.extend([&current, "\n"]);
            current = "  ".repeat(depth + 2);
        } else if index > 0 {
            current.push(' ');
        }
        current.push_str(piece);
    }
    out.extend([&current, "\n"]);
}

fn statements(list: &[Node], depth: usize, out: &mut String) {
    for (index, node) in list.iter().enumerate() {
        if matches!(node.kind, Kind::Label | Kind::Case) {
            let is_bare = list.get(index + 1).is_none_or(|next| next.kind == Kind::Declaration);
            let value = node.children.first().map(|value| format!(" {}", operand(value, 3, depth)));
            let (value, end) = (value.unwrap_or_default(), if is_bare { ":;" } else { ":" });
            line(&format!("{}{value}{end}", node.text), depth.saturating_sub(1), out);
        } else {
            statement(node, depth, out);
        }
    }
}

fn statement(node: &Node, depth: usize, out: &mut String) {
    let text = |node| inline(node, depth);
    match (node.kind, &node.children[..]) {
        (Kind::Line, _) => out.extend([&node.text, "\n"]),
        (Kind::Tokens, _) => line(&text(node), depth, out),
        (Kind::Block, _) => braced("", node, "", depth, out),
        (Kind::Function, [specifiers, declarator, body]) => {
            braced(&format!("{} {} ", text(specifiers), text(declarator)), body, "", depth, out);
        }
        (Kind::If, _) => branches(node, depth, out),
        (Kind::Headed, [value, body]) => {
            controlled(&format!("{} ({})", node.text, text(value)), body, depth, out);
        }
        (Kind::For, [first, test, step, body]) => {
            let spaced = |part| format!(" {}", text(part)).trim_end().to_owned();
            let head = format!("for ({};{};{})", text(first), spaced(test), spaced(step));
            controlled(&head, body, depth, out);
        }
        (Kind::Do, [body, test]) => {
            braced("do ", body, &format!(" while ({});", text(test)), depth, out);
        }
        (Kind::Goto, _) => line(&format!("goto {};", node.text), depth, out),
        (Kind::Jump, [value]) => line(&format!("return {};", text(value)), depth, out),
        _ => line(&format!("{};", text(node)), depth, out),
    }
}

fn braced(head: &str, body: &Node, tail: &str, depth: usize, out: &mut String) {
    if body.children.is_empty() {
        return line(&format!("{head}{{}}{tail}"), depth, out);
    }
    line(&format!("{head}{{"), depth, out);
    statements(&body.children, depth + 1, out);
    line(&format!("}}{tail}"), depth, out);
}

fn is_simple(body: &Node) -> bool {
    matches!(body.children[..], [Node { kind: Kind::Statement | Kind::Jump | Kind::Goto, .. }])
}

fn controlled(head: &str, body: &Node, depth: usize, out: &mut String) {
    if is_simple(body) {
        line(head, depth, out);
        statements(&body.children, depth + 1, out);
    } else {
        braced(&format!("{head} "), body, "", depth, out);
    }
}

/// An `if` with its chain of `else if`s. Either all arms have braces, or none.
fn branches(mut node: &Node, depth: usize, out: &mut String) {
    let mut arms = Vec::new();
    loop {
        let word = if arms.is_empty() { "if" } else { "else if" };
        arms.push((format!("{word} ({})", inline(&node.children[0], depth)), &node.children[1]));
        let Some(otherwise) = node.children.get(2) else { break };
        match &otherwise.children[..] {
            [only] if only.kind == Kind::If => node = only,
            _ => break arms.push(("else".to_owned(), otherwise)),
        }
    }
    if arms.len() == 1 || arms.iter().all(|(_, body)| is_simple(body)) {
        return arms.iter().for_each(|(head, body)| controlled(head, body, depth, out));
    }
    for (index, (head, body)) in arms.iter().enumerate() {
        line(&format!("{}{head} {{", if index > 0 { "} " } else { "" }), depth, out);
        statements(&body.children, depth + 1, out);
    }
    line("}", depth, out);
}

fn level(node: &Node) -> u8 {
    match node.kind {
        Kind::Binary => precedence(&node.text).unwrap_or(0),
        Kind::Conditional => CONDITIONAL,
        Kind::Prefix | Kind::Cast | Kind::Vector => UNARY,
        _ => POSTFIX,
    }
}

fn operand(node: &Node, loosest: u8, depth: usize) -> String {
    if level(node) < loosest { format!("({})", inline(node, depth)) } else { inline(node, depth) }
}

fn listed(nodes: &[Node], depth: usize) -> String {
    let items: Vec<_> = nodes.iter().map(|node| operand(node, ASSIGNMENT, depth)).collect();
    items.join(&format!(",{BREAK}"))
}

fn binary(node: &Node, left: &Node, right: &Node, depth: usize) -> String {
    let (own, operator) = (level(node), &*node.text);
    // Few readers know how these bind, so operands of another operator get parentheses.
    let is_obscure = matches!(operator, "&" | "|" | "^" | "<<" | ">>" | "==" | "!=");
    let (left_level, right_level) = match own {
        ASSIGNMENT => (UNARY, ASSIGNMENT),
        _ if is_obscure && left.text == node.text && operator.len() == 1 => (own, UNARY),
        _ if is_obscure => (UNARY, UNARY),
        _ if operator == "||" => (if left.text == node.text { own } else { own + 2 }, own + 2),
        _ => (own, own + 1),
    };
    let (left, right) = (operand(left, left_level, depth), operand(right, right_level, depth));
    format!("{left}{}{operator}{BREAK}{right}", if operator == "," { "" } else { " " })
}

/// Parts side by side, with spaces where C is usually written with them.
fn spaced(parts: &[Node], depth: usize) -> String {
    let mut text = String::new();
    for part in parts {
        let next = match part.kind {
            Kind::Line => format!("\n{}\n", part.text),
            _ => inline(part, depth),
        };
        let is_tight = text.is_empty()
            || next.is_empty()
            || text.ends_with(['(', '[', '.'])
            || text.ends_with('*') && !next.starts_with(['=', '/'])
            || next.starts_with([')', '[', ']', ',', ';'])
            || next.starts_with('(') && text.ends_with(|c: char| c.is_alphanumeric() || c == '_');
        text.extend([if is_tight { "" } else { " " }, &next]);
    }
    text
}

fn inline(node: &Node, depth: usize) -> String {
    let (text, parts) = (&*node.text, &node.children[..]);
    let at = |node, loosest| operand(node, loosest, depth);
    match (node.kind, parts) {
        (Kind::Declaration | Kind::Type, [specifiers, declarators @ ..]) => {
            let both = format!("{} {}", inline(specifiers, depth), listed(declarators, depth));
            both.trim_end().to_owned()
        }
        (Kind::Specifiers | Kind::Declarator | Kind::Tokens, _) => spaced(parts, depth),
        (Kind::Record, _) => format!("{text} {}", spaced(parts, depth)),
        (Kind::Members, _) => {
            let mut members = String::new();
            statements(parts, depth + 1, &mut members);
            format!("{{\n{members}{}}}", "  ".repeat(depth))
        }
        (Kind::Enumerators | Kind::List, _) => format!("{{{}}}", listed(parts, depth)),
        (Kind::Dimension, _) => format!("[{}]", listed(parts, depth)),
        (Kind::Parameters, []) => "(void)".to_owned(),
        (Kind::Parameters, _) => format!("({})", listed(parts, depth)),
        (Kind::Initializer, [value]) => format!("={BREAK}{}", at(value, ASSIGNMENT)),
        (Kind::Designated, [to, value]) => format!("{} = {}", at(to, 0), at(value, ASSIGNMENT)),
        (Kind::Statement, [value]) => at(value, 0),
        (Kind::Prefix, [value]) if value.kind == Kind::Prefix && value.text[..1] == text[..1] => {
            format!("{text}({})", at(value, 0))
        }
        (Kind::Prefix, [value]) => format!("{text}{}", at(value, UNARY)),
        (Kind::Postfix, [value]) => format!("{}{text}", at(value, POSTFIX)),
        (Kind::Binary, [left, right]) => binary(node, left, right, depth),
        (Kind::Conditional, [test, then, otherwise]) => {
            let [test, then] = [test, then].map(|part| at(part, CONDITIONAL + 1));
            format!("{test} ?{BREAK}{then} :{BREAK}{}", at(otherwise, CONDITIONAL))
        }
        (Kind::Cast, [ty, value]) => format!("({}){}", at(ty, 0), at(value, UNARY)),
        (Kind::Vector, [ty, components @ ..]) => {
            format!("({})({})", at(ty, 0), listed(components, depth))
        }
        (Kind::Call, _) => format!("{text}({})", listed(parts, depth)),
        (Kind::Index, [base, index]) => format!("{}[{}]", at(base, POSTFIX), at(index, 0)),
        (Kind::Member, [base]) => format!("{}.{text}", at(base, POSTFIX)),
        (Kind::Arrow, [base]) => format!("{}->{text}", at(base, POSTFIX)),
        _ => text.to_owned(),
    }
}
