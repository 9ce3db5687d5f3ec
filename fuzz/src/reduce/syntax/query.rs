//! Questions about a tree.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{Kind, Node};

const NUMBERS: [&str; 11] =
    ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"];
const OTHER_TYPES: &str = "void bool _Bool signed unsigned size_t ptrdiff_t intptr_t uintptr_t event_t \
    cl_mem_fence_flags __int128 __int128_t __uint128_t __auto_type memory_order memory_scope atomic_flag \
    sampler_t image1d_t image1d_buffer_t image1d_array_t image2d_t image2d_array_t image3d_t \
    image2d_depth_t image2d_array_depth_t";

/// Built-ins that give a value and touch no memory, or only read it, start with none of these.
const EFFECTS: &str = "atom barrier work_group_ sub_group_ intel_sub_group_ mem_fence read_mem_ \
    write_mem_ write_image vstore printf async_ wait_ prefetch fract modf frexp sincos remquo lgamma_r __builtin_";

pub fn is_identifier(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == '$')
        && !token.contains(['\'', '"'])
}

/// The component type and the component count that a word such as `float4` names.
pub fn vector_type(word: &str) -> Option<(&str, usize)> {
    let component = word.trim_end_matches(|last: char| last.is_ascii_digit());
    let count = word[component.len()..].parse().ok()?;
    (NUMBERS.contains(&component) && [2, 3, 4, 8, 16].contains(&count))
        .then_some((component, count))
}

pub fn is_type_word(word: &str) -> bool {
    NUMBERS.contains(&word)
        || vector_type(word).is_some()
        || word
            .strip_prefix("atomic_")
            .is_some_and(|rest| NUMBERS.contains(&rest) || rest.ends_with("_t"))
        || OTHER_TYPES.split(' ').any(|known| known == word)
}

/// How often each name is mentioned, its declaration aside.
pub struct Uses(HashMap<Arc<str>, usize>);

impl Uses {
    pub fn within(root: &Node) -> Uses {
        let mut counts = HashMap::new();
        for node in root.all().filter(|node| node.is_mention()) {
            *counts.entry(node.text.clone()).or_default() += 1;
        }
        Uses(counts)
    }

    pub fn of(&self, name: &str) -> usize {
        self.0.get(name).copied().unwrap_or(0)
    }

    /// Stops counting the mentions in a part of the root.
    pub fn forget(&mut self, part: &Node) {
        for node in part.all().filter(|node| node.is_mention()) {
            self.0.entry(node.text.clone()).and_modify(|count| *count -= 1);
        }
    }
}

/// Tells which expressions may change something. A call of the unit's own functions or macros may.
pub struct Effects(HashSet<String>);

impl Effects {
    pub fn of(unit: &Node) -> Effects {
        let functions = unit.children.iter().filter(|item| item.kind == Kind::Function);
        let lines = unit.children.iter().filter(|item| item.kind == Kind::Line);
        let macros = lines.filter_map(|line| line.text.split('(').next()?.rsplit(' ').next());
        Effects(functions.filter_map(Node::name).chain(macros).map(str::to_owned).collect())
    }

    /// Whether this node may, its operands aside.
    pub fn at(&self, node: &Node) -> bool {
        let is_builtin = || EFFECTS.split(' ').any(|start| node.text.starts_with(start));
        node.is_update()
            || node.kind == Kind::Call && (self.0.contains(&*node.text) || is_builtin())
    }

    pub fn within(&self, node: &Node) -> bool {
        node.all().any(|part| self.at(part))
    }
}

impl Node {
    fn is_mention(&self) -> bool {
        use Kind::*;
        matches!(self.kind, Name | Call | Tag | Goto | Member | Arrow)
    }

    pub fn is_expression(&self) -> bool {
        use Kind::*;
        matches!(self.kind, Name | Literal | Prefix | Postfix | Binary | Conditional | Cast)
            || matches!(self.kind, Vector | Call | Index | Member | Arrow)
    }

    pub fn is_assignment(&self) -> bool {
        self.kind == Kind::Binary
            && self.text.ends_with('=')
            && !["==", "!=", "<=", ">="].contains(&&*self.text)
    }

    /// Whether this node stores to its first child.
    pub fn is_update(&self) -> bool {
        self.is_assignment()
            || matches!(self.kind, Kind::Prefix | Kind::Postfix)
                && matches!(&*self.text, "++" | "--")
    }

    /// The first name that a function, a declaration or a parameter declares.
    pub fn name(&self) -> Option<&str> {
        Some(&self.child(Kind::Declarator)?.child(Kind::Binding)?.text)
    }

    pub fn has_specifier(&self, word: &str) -> bool {
        let is_word = |node: &Node| node.kind == Kind::Word && node.text.trim_matches('_') == word;
        self.child(Kind::Specifiers).is_some_and(|list| list.children.iter().any(is_word))
    }

    pub fn parameters(&self) -> Option<&Node> {
        self.child(Kind::Declarator)?.child(Kind::Parameters)
    }

    pub fn initializer(&self) -> Option<&Node> {
        self.child(Kind::Declarator)?.child(Kind::Initializer)?.children.first()
    }

    /// Whether this declares one name, which is no pointer, array or function.
    pub fn is_plain(&self) -> bool {
        let is_bare = |part: &Node| matches!(part.kind, Kind::Binding | Kind::Initializer);
        matches!(&self.children[..], [_, declarator] if declarator.children.iter().all(is_bare))
    }

    /// The `struct`, `union` or `enum` whose members this declaration lists.
    pub fn defined_record(&self) -> Option<&Node> {
        let record = self.child(Kind::Specifiers)?.child(Kind::Record)?;
        record.child(Kind::Members).or(record.child(Kind::Enumerators)).and(Some(record))
    }
}
